"""An orthomosaic as a flight: each of its windows is a photo taken from very far above."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from hashlib import sha256

import numpy as np
import shapely

from ....infra.store_files import in_threads
from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ....schemas.frames import Flight, Frame, Lens, Pose, StoredFile
from ....schemas.ortho import ORTHOMOSAIC
from ....schemas.photo_results import Window
from ....schemas.settings import Settings
from ...geometry.grid import SiteGrid
from ..poses.rows import listed
from .dates import date_of
from .find import find_tiles, sidecar_stem, stem_of
from .mosaic import MosaicWindow, PixelGrid, boxes_in, plan_windows, square_grid
from .tiles import WHAT, MosaicFile, content_digest, painted_boxes, white_level

# So long that ten metres of relief move a point by a quarter of a millimetre.
_FOCAL_PX = 1e8
_UNSTATED_SIGMA_M = 1.5  # as of a mosaic made from plain GNSS, with no control points
_COARSER = 1.5  # than the finest tile
_ONE_SURVEY_DAYS = 14
_MAX_WINDOWS, _MAX_GSD_MM, _MAX_RADIUS_M = 200_000, 1000, 300_000


@dataclass(frozen=True)
class Orthomosaic(Flight):
    windows: dict[str, MosaicWindow] = field(default_factory=dict)  # by frame path


def read_orthomosaic(
    url: str, folder: str, files: Sequence[StoredFile], settings: Settings
) -> Orthomosaic | None:
    """Date an orthomosaic and cut it into windows, reading next to no pixels.

    `files` lie in `folder`, which is `url` or holds it. None if they are no orthomosaic.
    """
    tiles, reasons = find_tiles(url, folder, files, settings)
    if not tiles:
        return None
    if settings.wall or settings.method == "paper":
        raise InputError(f"{url} is an orthomosaic, and --wall and --method paper need photos.")
    grids = [PixelGrid.of(tile, settings.pose_crs) for tile in tiles]
    sizes_m = [_pixel_m(tile, grid) for tile, grid in zip(tiles, grids, strict=True)]
    order = np.argsort(np.round(np.divide(sizes_m, min(sizes_m)), 2), kind="stable").tolist()
    grid = square_grid(tiles[order[0]], settings.pose_crs)
    boxes = {n: boxes_in(grid, grids[n], np.array([(0, 0, *tiles[n].size_px)]))[0] for n in order}
    outlines = {tiles[n].url: shapely.box(*box) for n, box in boxes.items()}
    day, notes = _date(url, tiles, outlines, settings.orthomosaic.date)

    fine = [n for n in order if sizes_m[n] <= _COARSER * min(sizes_m)]
    covered = shapely.union_all([outlines[tiles[n].url] for n in fine])
    copies = [tiles[n] for n in order[len(fine) :]]
    for tile in copies:
        if (outlines[tile.url] & covered).area < 0.5 * min(outlines[tile.url].area, covered.area):
            raise InputError(
                f"{tile.url} is much coarser than {tiles[fine[0]].url}, and shows other ground. "
                "Give each a folder of its own."
            )
    tiles, grids = [tiles[n] for n in fine], [grids[n] for n in fine]
    blocks = in_threads(painted_boxes, tiles)
    painted = np.concatenate(
        [boxes_in(grid, own, some) for own, some in zip(grids, blocks, strict=True) if len(some)]
        or [np.empty((0, 4), int)]
    )
    planned = _planned(url, painted)
    white, index = white_level(tiles, blocks), shapely.STRtree([outlines[t.url] for t in tiles])
    gsd_mm = float(f"{1000 * min(sizes_m):.3g}")
    windows = [
        MosaicWindow(grid, box, searched, tuple(tiles[n] for n in near), white, gsd_mm)
        for box, searched in planned
        if (near := sorted(index.query(shapely.box(*box))))
    ]
    digests = dict(zip((t.url for t in tiles), in_threads(content_digest, tiles), strict=True))
    stated_m = settings.orthomosaic.accuracy_m
    frames = _frames(url, windows, outlines, digests, day, stated_m or _UNSTATED_SIGMA_M)
    if not stated_m:
        notes.append(f"Its place is taken as good to {_UNSTATED_SIGMA_M} m; see --accuracy.")
    if not settings.dsm:
        notes.append("With no DSM, cracks have no heights, and are measured as if level.")
    reasons |= {tile.file.path: "it is a coarser copy" for tile in copies}
    if reasons:
        notes.append(f"Other files skipped: {len(reasons)} ({listed(list(reasons), 3)}).")
    stems = {stem_of(tile.file.path) for tile in tiles}
    sidecars = [file for file in files if sidecar_stem(file.path) in stems]
    by_path = {frame.file.path: window for frame, window in zip(frames, windows, strict=True)}
    return Orthomosaic(folder, frames, notes, sidecars, reasons, by_path)


def _pixel_m(tile: MosaicFile, grid: PixelGrid) -> float:
    """Measure the shorter side of a pixel on the ground."""
    lonlat = grid.to_lonlat(middle_px := np.array([tile.size_px]) / 2)
    if not (np.abs(lonlat) <= (360, 90)).all():
        raise InputError(f"{WHAT} {tile.url} lies off the Earth. Is its coordinate system right?")
    pixel_m = float(np.linalg.norm(grid.steps_m(middle_px, SiteGrid.around(lonlat)), axis=2).min())
    if not 0.01 < 1000 * pixel_m < _MAX_GSD_MM:
        raise InputError(f"{WHAT} {tile.url} has pixels of {pixel_m:.3g} m, which show no crack.")
    return pixel_m


def _planned(url: str, painted: Array) -> list[tuple[Window, Window]]:
    if not len(painted):
        raise InputError(f"{WHAT} {url} is blank.")
    if len(planned := plan_windows(painted)) > _MAX_WINDOWS:
        raise InputError(f"{WHAT} {url} has over {_MAX_WINDOWS:,} windows. Give it in parts.")
    return planned


def _date(
    url: str, tiles: list[MosaicFile], outlines: dict[str, shapely.Polygon], stated: date | None
) -> tuple[date, list[str]]:
    """Give the date of the whole, and a note on where it comes from. Refuses several surveys."""
    dates = {tile.url: dated for tile in tiles if (dated := date_of(tile))}
    if len({dated.day for dated in dates.values()}) > 1:
        first, last = (pick(dates, key=lambda key: dates[key].day) for pick in (min, max))
        overlap = (outlines[first] & outlines[last]).area > 0.5 * outlines[last].area
        if not overlap and "year" in (dates[first].known_to, dates[last].known_to):
            # Tiles are often named by coordinates, which may look like years.
            dates = {tile.url: dated for tile in tiles if (dated := date_of(tile, named=False))}
            first, last = (
                pick(dates, key=lambda k: dates[k].day, default="") for pick in (min, max)
            )
        apart = dates and (dates[last].day - dates[first].day).days > _ONE_SURVEY_DAYS
        if apart and (overlap or not stated):
            raise InputError(
                f"{first} is dated {dates[first].day}, and {last} {dates[last].day}. "
                "Give each survey a folder of its own."
            )
    if stated:
        if stated > date.today():
            raise InputError(f"The orthomosaic's date, {stated}, is in the future.")
        return stated, []
    if not dates:
        raise InputError(
            f"{WHAT} {url} has no date in its tags or its name. Give --date YYYY-MM-DD, "
            "or put the date in its name, as in canal-2022-05-01.tif."
        )
    day, known_to, source = min(dates.values())
    rough = "" if known_to == "day" else f", which gives only the {known_to}"
    return day, [f"The orthomosaic is dated {day} by {source}{rough}; see --date."]


def _frames(
    url: str,
    windows: list[MosaicWindow],
    outlines: dict[str, shapely.Polygon],
    digests: dict[str, str],
    day: date,
    sigma_m: float,
) -> list[Frame]:
    """Give each window the lens and pose of a camera that would take just that picture."""
    grid, boxes = windows[0].grid, np.array([window.box for window in windows])
    lonlat = grid.to_lonlat(middles_px := (boxes[:, :2] + boxes[:, 2:]) / 2)
    site = SiteGrid.around(lonlat)
    if not np.hypot(*site.to_xy(lonlat).T).max() <= _MAX_RADIUS_M:
        raise InputError(f"{WHAT} {url} reaches over {_MAX_RADIUS_M // 1000} km from its middle.")
    right, down = grid.steps_m(middles_px, site)
    heights_m, downs_m = _FOCAL_PX * np.hypot(*right.T), np.hypot(*down.T)
    yaws_deg = np.degrees(np.arctan2(*-down.T)) - site.true_north_deg(lonlat)
    frames, counts = [], Counter[str]()
    for n, window in enumerate(windows):
        searched = shapely.box(*np.add(window.searched, window.box[:2] * 2))
        tile = max(window.tiles, key=lambda tile: (outlines[tile.url] & searched).area)
        counts[tile.url] += 1
        width, height = (boxes[n, 2:] - boxes[n, :2]).tolist()
        fy_px = round(float(heights_m[n] / downs_m[n]), -3)
        lens = Lens(width, height, _FOCAL_PX, fy_px, (width - 1) / 2, (height - 1) / 2)
        lon, lat, height_m, yaw_deg = np.r_[lonlat[n], heights_m[n], yaws_deg[n]].tolist()
        pose = Pose(lon, lat, height_m, yaw_deg, -90, 0, ORTHOMOSAIC, "table", "gimbal")
        pose = replace(pose, stated_sigma_m=(sigma_m, 0))
        file, number = tile.file, counts[tile.url]
        key = sha256(f"{digests[tile.url]} {number}".encode()).hexdigest()[:16]
        own = StoredFile(f"{file.path}#{number}", file.size_bytes, f"{file.version} {day}")
        frames.append(Frame(own, key, ORTHOMOSAIC, datetime.combine(day, time(12)), lens, pose))
    return frames
