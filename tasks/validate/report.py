"""The QA report: one HTML page that needs nothing else."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from .charts import charts
from .compare import NEAR_MISS_GATES, Outcome
from .tables import pair_rows, unmatched_rows

_LISTED_ROWS = 1000


def report_html(outcome: Outcome, detections: str, checkpoints: str) -> str:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    pairs, near_misses = (
        sorted(rows, key=lambda row: -row[9]) if len(rows) > _LISTED_ROWS else rows
        for rows in (pair_rows(outcome, p) for p in (outcome.pairs, outcome.near_misses))
    )
    page = environment.from_string(source).render(
        m=outcome.metrics,
        detections=detections,
        checkpoints=checkpoints,
        charts=charts(outcome),
        pairs=pairs,
        near_misses=near_misses,
        near_miss_m=NEAR_MISS_GATES * outcome.metrics.gate_m,
        unmatched=unmatched_rows(outcome),
        listed=_LISTED_ROWS,
    )
    return page.lstrip()
