from prefect.artifacts import create_markdown_artifact, create_table_artifact

from ...infra import storage
from ...infra.stages import stage
from ...schemas.metrics import Metrics
from ...schemas.validation import ValidationSettings
from ..tables.writer import csv_bytes
from .compare import Outcome
from .points import read_comparison
from .report import report_html
from .tables import PAIR_COLUMNS, UNMATCHED_COLUMNS, pair_rows, unmatched_rows


@stage
def compare(detections: str, checkpoints: str, settings: ValidationSettings) -> Outcome:
    return Outcome(read_comparison(detections, checkpoints, settings), settings)


@stage
def write_report(outcome: Outcome, detections: str, checkpoints: str, out: str) -> None:
    files = {
        "pairs.csv": csv_bytes(PAIR_COLUMNS, pair_rows(outcome, outcome.pairs)),
        "unmatched.csv": csv_bytes(UNMATCHED_COLUMNS, unmatched_rows(outcome)),
        "report.html": report_html(outcome, detections, checkpoints).encode(),
        "metrics.json": outcome.metrics.model_dump_json(indent=2).encode(),
    }
    for name, data in files.items():
        storage.write_bytes(storage.join(out, name), data)


@stage
def post_artifacts(metrics: Metrics) -> None:
    verdict = {True: "PASS", False: "FAIL", None: "No limits stated"}[metrics.passed]
    checks = [f"- {'Met' if c.passed else 'Not met'}: {c.describe()}" for c in metrics.checks]
    figures = metrics.model_dump(exclude={"by_flight", "checks", "notices", "passed"})
    rows = [f"| {name} | {value:.4g} |" for name, value in figures.items() if value is not None]
    lines = [f"# Validation: {verdict}", *checks, "", "| Figure | Value |", "|---|---|", *rows]
    create_markdown_artifact("\n".join(lines), key="canalscan-validation")
    if metrics.by_flight:
        flights = [{"flight": name, **a.model_dump()} for name, a in metrics.by_flight.items()]
        create_table_artifact(flights, key="canalscan-validation-by-flight")
