"""Commands that give people something to look at."""

import re
from typing import TYPE_CHECKING, Any

import click

from .options import INPUT, OUTPUT, OUTPUT_FOLDER

if TYPE_CHECKING:
    from ...schemas.reporting import Written


class Chainage(click.ParamType):
    """Metres, from 12345 or K12+345."""

    name = "chainage"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        found = re.fullmatch(r"(?:K?(-?)(\d+)\+|(-?))(\d+(?:\.\d*)?)", str(value).strip(), re.I)
        if not found:
            self.fail(f"{value} is not a chainage. Write it as K12+345 or 12345.", param, ctx)
        metres = 1000 * float(found[2] or 0) + float(found[4])
        return -metres if found[1] or found[3] else metres


flight_option = click.option("--flight", help="Only this flight, as it saw things.")


def _summary(what: str, written: "Written") -> str:
    from .summaries import OPENING_WORDS, area_text, counts_text, cracks_text, limit_lines

    cracks = cracks_text(written.cracks, written.needs_check)
    lines = [f"{what} written to {written.url}", f"  Cracks       {cracks}"]
    if written.closed:
        lines.append(f"  Left out     {written.closed} rejected or repaired")
    if openings := written.patches.get("opening"):
        lines.append(f"  OPENINGS     {openings}: each a {OPENING_WORDS}")
    if written.patches:
        lines.append(f"  Patches      {counts_text(written.patches, tuple(written.patches))}")
    if places := written.unseen_places:
        lines.append(
            f"  NOT SEEN     {area_text(written.unseen_m2)} in {places} place{'s' * (places > 1)}"
        )
    lines += limit_lines(written.min_width_mm)
    return "\n".join(lines + [f"  Note         {note}" for note in written.notes])


@click.command()
@click.argument("store", type=INPUT)
@click.option("--out", required=True, type=OUTPUT_FOLDER, help="Folder for the page and its chips.")
@flight_option
@click.option("--title", help="The page's heading.  [default: Crack inspection]")
def report(store: str, out: str, flight: str | None, title: str | None) -> None:
    """Write a map and repair list that opens from disk, with no network."""
    from .. import write_report

    click.echo(_summary("Report", write_report.report(store, out, flight, title)))


@click.command()
@click.argument("store", type=INPUT)
@click.option(
    "--out", required=True, type=OUTPUT, help="A .gpkg, .geojson, .kml, .csv or .xlsx file."
)
@flight_option
@click.option("--crs", metavar="CRS", help="Such as EPSG:4546.  [default: longitude and latitude]")
@click.option("--pose-crs", metavar="CRS", help="The photos' datum, for a --crs on another.")
@click.option(
    "--hazard",
    "hazards",
    multiple=True,
    metavar="CLASSES",
    help="Only these, such as high,critical.",
)
@click.option("--from", "from_m", type=Chainage(), help="Only from here, as K12+300 or 12300.")
@click.option("--to", "to_m", type=Chainage(), help="Only up to here.")
@click.option("--all", "include_closed", is_flag=True, help="Rejected and repaired cracks too.")
def export(store: str, out: str, hazards: tuple[str, ...], **options: Any) -> None:
    """Write the cracks to a file for a GIS or a spreadsheet, most urgent first."""
    from ...schemas.reporting import ExportSettings
    from .config import checked

    classes = [name.strip().lower() for listed in hazards for name in listed.split(",")]
    settings = checked(ExportSettings, options | {"hazards": classes})
    from .. import export_cracks

    click.echo(_summary("Export", export_cracks.export(store, out, settings)))


@click.command()
@click.option("--out", default="demo", show_default=True, type=OUTPUT_FOLDER, help="Where to work.")
def demo(out: str) -> None:
    """Render a small canal flight, run it, validate it and write its report."""
    click.echo("Rendering a small canal flight. Its photos are computer-drawn, not real.")
    from .. import demo_flight
    from .summaries import run_summary
    from .validation_summary import validation_summary

    result = demo_flight.demo(out)
    click.echo(run_summary(result.summary, result.store))
    click.echo(validation_summary(result.metrics, result.validation))
    click.echo(f"Open the report (rendered data) in a browser: {result.report}")


COMMANDS = (demo, report, export)
