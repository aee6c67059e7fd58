"""Options that several commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class Address(click.ParamType):
    """A local path or an fsspec URL."""

    name = "path"

    def __init__(self, must_exist: bool) -> None:
        self.must_exist = must_exist

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from ...infra import storage
        from ...schemas.section import without_credentials

        try:
            url = storage.absolute(without_credentials(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)
        # Checked here for local paths, so that a typo does not wait for Prefect to start.
        if self.must_exist and storage.is_local(url) and not storage.exists(url):
            self.fail(f"{value} does not exist", param, ctx)
        if (
            not self.must_exist
            and storage.is_local(url)
            and self.name == "folder"
            and storage.is_file(url)
        ):
            self.fail(f"{value} is a file, where a folder was expected", param, ctx)
        return url


class Folder(Address):
    name = "folder"


INPUT, OUTPUT, OUTPUT_FOLDER = Address(True), Address(False), Folder(False)

model_option = click.option(
    "--model", type=INPUT, help="A model to use instead of the shipped one."
)

_SITE_OPTIONS = (
    click.option("--dsm", type=INPUT, help="Surface model, as a GeoTIFF."),
    click.option(
        "--centerline", type=INPUT, help="The canal's centreline, for chainage and offset."
    ),
    click.option("--area", type=INPUT, help="Polygon to inspect.  [default: the corridor flown]"),
    click.option(
        "--lining",
        metavar="MATERIALS",
        callback=lambda _, __, text: text if text in (None, "all") else re.findall(r"\w+", text),
        help="What counts as lining, such as concrete,rock; or all.  [default: concrete]",
    ),
    click.option("--wall", type=INPUT, help="Foot line of a wall or dam face."),
    click.option("--wall-lean", "lean_deg", type=float, metavar="DEGREES", help="From upright."),
    click.option(
        "--wall-foot", "foot_height_m", type=float, metavar="METRES", help="Its altitude."
    ),
    click.option("--wall-top", "top_height_m", type=float, metavar="METRES", help="Its altitude."),
    click.option("--pos", type=INPUT, help="POS table; its poses win over the photos' tags."),
    click.option(
        "--pos-angles",
        type=click.Choice(["aircraft", "gimbal", "opk"]),
        help="What the POS table's angles are, where it leaves that open.",
    ),
    click.option("--pose-crs", metavar="CRS", help="Datum or grid of the photos' positions."),
    click.option(
        "--tag-position",
        type=click.Choice(["exif", "xmp"]),
        help="Which of a photo's two positions to use, where they disagree.",
    ),
    click.option(
        "--one-survey",
        is_flag=True,
        default=None,
        help="Take all the photos as one survey, whatever their dates.",
    ),
    click.option(
        "--height-above-ground",
        "height_above_ground_m",
        type=float,
        metavar="METRES",
        help="Flying height, for flights with no DSM.",
    ),
    click.option("--focal-length-px", type=float, help="For photos with no lens calibration."),
)
_CLUSTER_OPTIONS = (
    model_option,
    click.option("--workers", type=int, help="Local Dask workers.  [default: one a core or GPU]"),
    click.option("--scheduler", metavar="ADDRESS", help="Use this Dask scheduler."),
    click.option("--config", type=INPUT, help="A TOML file of settings; options win over it."),
)


def with_options(options: tuple[Callable[[Any], Any], ...], command: Command) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def cluster_options(command: Command) -> Command:
    return with_options(_CLUSTER_OPTIONS, command)


def site_options(command: Command) -> Command:
    return with_options(_SITE_OPTIONS + _CLUSTER_OPTIONS, command)
