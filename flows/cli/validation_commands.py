"""Commands for QA staff."""

import sys
from typing import Any

import click

from .options import INPUT, OUTPUT_FOLDER
from .status import DONE, FAILED


@click.command()
@click.argument("detections", type=INPUT)
@click.option("--checkpoints", required=True, type=INPUT, help="A table, or any vector file.")
@click.option("--out", required=True, type=OUTPUT_FOLDER, help="Folder for the metrics and report.")
@click.option("--crs", metavar="CRS", help="For files with grid coordinates that name none.")
@click.option("--pose-crs", metavar="CRS", help="The photos' datum, for checkpoints on another.")
@click.option("--flight", help="Validate only this flight of the store.")
@click.option(
    "--gate", "gate_m", type=float, metavar="METRES", help="Farthest match.  [default: 1]"
)
@click.option(
    "--checkpoint-sigma",
    "checkpoint_sigma_m",
    type=float,
    metavar="METRES",
    help="The checkpoints' own horizontal RMSE.",
)
@click.option(
    "--max-rmse", "max_rmse_m", type=float, metavar="METRES", help="Fail above this RMSE."
)
@click.option(
    "--max-error", "max_error_m", type=float, metavar="METRES", help="Fail on any larger error."
)
@click.option("--min-recall", type=float, help="Fail if a smaller share of checkpoints is found.")
@click.option(
    "--min-precision", type=float, help="Fail if a smaller share of detections is matched."
)
def validate(detections: str, checkpoints: str, out: str, **options: Any) -> None:
    """Compare crack positions with surveyed checkpoints.

    DETECTIONS is a store or a table of points. Exits 1 if a stated limit is not met.
    """
    from ...schemas.settings import ValidationSettings
    from .config import checked
    from .summaries import validation_summary

    settings = checked(ValidationSettings, {k: v for k, v in options.items() if v is not None})
    from .. import validate_positions

    metrics = validate_positions.validate(detections, checkpoints, out, settings)
    click.echo(validation_summary(metrics, out))
    sys.exit(FAILED if metrics.passed is False else DONE)


COMMANDS = (validate,)
