"""Commands for the history of cracks."""

import sys

import click

from ...schemas.errors import InputError
from .options import INPUT, OUTPUT_FOLDER
from .status import DONE, INCOMPLETE


@click.command()
@click.argument("store", type=INPUT)
@click.option(
    "--survey-days",
    type=float,
    metavar="DAYS",
    help="Flights this close are one survey. The store remembers it.  [default: 14]",
)
def track(store: str, survey_days: float | None) -> None:
    """Bring the inventory and reaches up to date: one row a crack, and what became of it."""
    from ...schemas.inventory import TrackSettings
    from .config import checked

    settings = None if survey_days is None else checked(TrackSettings, {"survey_days": survey_days})
    from .. import track_cracks

    summary = track_cracks.track(store, settings)
    if summary.reused and not summary.flights:
        raise InputError(f"{store} holds no flights.")
    changes = ", ".join(f"{count} {change}" for change, count in summary.cracks.items())
    lines = [
        f"{'Already up to date' if summary.reused else 'Updated'}: {store}",
        f"  Flights  {summary.flights}",
        f"  Cracks   {sum(summary.cracks.values())}" + (f": {changes}" if changes else ""),
        f"  Reaches  {summary.reaches}",
        *(f"  Note     {note}" for note in summary.notes),
    ]
    click.echo("\n".join(lines))


@click.command()
@click.argument("store", type=INPUT)
@click.argument("files", nargs=-1, type=INPUT)
@click.option("--export", type=OUTPUT_FOLDER, help="Write all verdicts here as training data.")
def verdicts(store: str, files: tuple[str, ...], export: str | None) -> None:
    """Take verdict FILES saved from a report into the store, or export them for `train`.

    Exits 3 if some verdicts are about cracks that the store does not know.
    """
    if not files and not export:
        raise click.UsageError("Give verdict files to take in, or --export.")
    from .. import take_verdicts

    summary = take_verdicts.verdicts(store, list(files), export)
    if files:
        click.echo(f"Verdicts taken: {summary.taken}. Already held: {summary.already_held}.")
    if summary.unknown:
        names = ", ".join(map(repr, summary.unknown[:10])) + ", ..." * (len(summary.unknown) > 10)
        click.echo(f"Left out, as no such crack is known: {len(summary.unknown)} ({names}).")
    if counts := summary.exported:
        click.echo(f"Pictures in {export}: {counts['crack']} of cracks, {counts['sound']} of none.")
    sys.exit(INCOMPLETE if summary.unknown else DONE)


COMMANDS = (track, verdicts)
