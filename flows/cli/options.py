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


class Chainage(click.ParamType):
    """Metres, from 12345 or K12+345."""

    name = "chainage"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        from ...tasks.geometry.chainage import parse_chainage

        try:
            return parse_chainage(str(value))
        except ValueError as error:
            self.fail(f"{value} {error}.", param, ctx)


INPUT, OUTPUT, OUTPUT_FOLDER = Address(True), Address(False), Folder(False)

model_option = click.option(
    "--model", type=INPUT, help="A model to use instead of the shipped one."
)

config_option = click.option(
    "--config", type=INPUT, help="A TOML file of settings; options win over it."
)
date_option = click.option(
    "--date",
    metavar="YYYY-MM-DD",
    help="When an orthomosaic was flown, if its tags and name do not say.",
)
canal_filter_option = click.option("--canal", metavar="NAME", help="Only this canal.")

_CANAL_OPTIONS = (
    click.option(
        "--centerline", type=INPUT, help="The canals' centrelines, for chainage and offset."
    ),
    click.option(
        "--canal", metavar="NAME", help="Chooses one of the centrelines, or names an unnamed one."
    ),
    click.option(
        "--chainage-start",
        "chainage_start_m",
        type=Chainage(),
        help="Chainage of the centreline's first point, as K12+300.",
    ),
    click.option("--chainage-posts", type=INPUT, help="Points of known chainage."),
)
_ASSET_OPTIONS = (
    click.option("--assets", type=INPUT, help="Polygons of panels or structures, with ids."),
    click.option("--asset-id", metavar="FIELD", help="The field that holds their ids."),
)
_SITE_OPTIONS = (
    click.option("--dsm", type=INPUT, help="Surface model, as a GeoTIFF."),
    *_CANAL_OPTIONS,
    *_ASSET_OPTIONS,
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
    click.option(
        "--accuracy",
        "accuracy_m",
        type=float,
        metavar="METRES",
        help="How well an orthomosaic is placed: one sigma, per axis.",
    ),
    click.option(
        "--ortho-gsd",
        "gsd_mm",
        type=float,
        metavar="MM",
        help="The orthophoto's pixel; finer reads the photos again.  [default: 40; 10 on a wall]",
    ),
)
_CLUSTER_OPTIONS = (
    model_option,
    click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        help="Where the crack model runs.  [default: auto, which is a GPU if one works]",
    ),
    click.option("--workers", type=int, help="Local Dask workers.  [default: one a core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Use this Dask scheduler."),
    config_option,
)


def with_options(options: tuple[Callable[[Any], Any], ...], command: Command) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def canal_options(command: Command) -> Command:
    return with_options(_CANAL_OPTIONS, command)


def asset_options(command: Command) -> Command:
    return with_options(_ASSET_OPTIONS, command)


def cluster_options(command: Command) -> Command:
    return with_options(_CLUSTER_OPTIONS, command)


def site_options(command: Command) -> Command:
    return with_options(_SITE_OPTIONS + _CLUSTER_OPTIONS, command)
