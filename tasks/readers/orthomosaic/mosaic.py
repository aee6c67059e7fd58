"""An orthomosaic as one grid of square pixels, cut into windows."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from pyproj import CRS, Transformer
from rasterio.transform import Affine

from ....schemas.arrays import Array
from ....schemas.photo_results import Window
from ...geometry.datum import stated_crs, to_lonlat
from ...geometry.grid import SiteGrid
from .tiles import WHAT, MosaicFile

# A window answers for one square of the grid. It searches a margin beyond, so that the parts of
# a crack overlap and are joined as those from two photos are.
SQUARE_PX, MARGIN_PX = 3072, 96
_STEP_PX = 1000


@dataclass(frozen=True)
class PixelGrid:
    """A raster's pixels on the Earth. Here the first pixel's corner is at (0, 0)."""

    crs_wkt: str
    transform: tuple[float, ...]
    pose_crs: str | None

    @classmethod
    def of(cls, tile: MosaicFile, pose_crs: str | None) -> "PixelGrid":
        return cls(tile.crs_wkt, tile.transform, pose_crs)

    def to_lonlat(self, pixels: Array) -> Array:
        x, y = Affine(*self.transform) @ tuple(pixels.T.astype(float))
        return np.column_stack(_transformer(self.crs_wkt, self.pose_crs).transform(x, y))

    def pixels_from(self, other: "PixelGrid", pixels: Array) -> Array:
        """Give the place in this grid of another's pixels."""
        if other.crs_wkt == self.crs_wkt:
            x, y = Affine(*other.transform) @ tuple(pixels.T.astype(float))
        else:
            transformer = _transformer(self.crs_wkt, self.pose_crs)
            x, y = transformer.transform(*other.to_lonlat(pixels).T, direction="INVERSE")
        return np.column_stack(~Affine(*self.transform) @ (x, y))

    def steps_m(self, pixels: Array, site: SiteGrid) -> tuple[Array, Array]:
        """Measure, at each pixel, one step right and one step down on the site grid."""
        here, right, down = (
            site.to_xy(self.to_lonlat(pixels + _STEP_PX * np.array(step)))
            for step in ((0, 0), (1, 0), (0, 1))
        )
        return (right - here) / _STEP_PX, (down - here) / _STEP_PX


@dataclass(frozen=True)
class MosaicWindow:
    """What is read, and searched, in place of one photo."""

    grid: PixelGrid
    box: Window  # in the grid
    searched: Window  # in the box; the rest only shows the surface model what lies around
    tiles: tuple[MosaicFile, ...]  # those that reach into it; the first to show a pixel gives it
    white: float  # the stored value
    gsd_mm: float


def square_grid(tile: MosaicFile, pose_crs: str | None) -> PixelGrid:
    """Choose the grid to search on: the tile's own, since resampling blurs thin cracks, unless
    its pixels are oblong, skewed or mirrored on the ground."""
    own, middle_px = PixelGrid.of(tile, pose_crs), np.array([tile.size_px]) / 2
    site = SiteGrid.around(own.to_lonlat(middle_px))
    right, down = (complex(*step[0]) for step in own.steps_m(middle_px, site))
    ratio = 1j * down / right  # 1 for square pixels
    if abs(ratio.real - 1) < 0.02 and abs(ratio.imag) < 2e-4:
        return own
    pixel_m = min(abs(right), abs(down))
    crs_wkt = site.crs_on(CRS.from_epsg(4326)).to_wkt()
    return replace(own, crs_wkt=crs_wkt, transform=(pixel_m, 0, 0, 0, -pixel_m, 0))


def boxes_in(grid: PixelGrid, other: PixelGrid, boxes: Array) -> Array:
    """Give the whole-pixel bounds in `grid` of boxes in `other`."""
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
    moved = grid.pixels_from(other, corners).reshape(-1, 4, 2).round(3)
    return np.hstack([np.floor(moved.min(axis=1)), np.ceil(moved.max(axis=1))]).astype(int)


def plan_windows(painted: Array) -> list[tuple[Window, Window]]:
    """Give the box to read and the part of it to search, for each square that holds any of the
    `painted` boxes. Row by row."""
    origin = painted[:, :2].min(axis=0)
    painted = painted - np.tile(origin, 2)
    first, last = painted[:, :2] // SQUARE_PX, (painted[:, 2:] - 1) // SQUARE_PX
    spans = last - first + 1
    owners = np.repeat(np.arange(len(painted)), counts := spans.prod(axis=1))
    within = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    squares = first[owners] + np.column_stack(np.divmod(within, spans[owners, 0])[::-1])
    order = np.lexsort(squares.T)
    owners, squares = owners[order], squares[order]
    starts = np.flatnonzero(np.r_[True, np.diff(squares, axis=0).any(axis=1)])
    low = np.minimum.reduceat(np.maximum(painted[owners, :2], squares * SQUARE_PX), starts)
    high = np.maximum.reduceat(np.minimum(painted[owners, 2:], (squares + 1) * SQUARE_PX), starts)

    most = painted[:, 2:].max(axis=0)
    low, high = np.maximum(low - MARGIN_PX, 0), np.minimum(high + MARGIN_PX, most)
    size = np.minimum(SQUARE_PX + 2 * MARGIN_PX, most)
    corners = np.clip((low + high - size) // 2, 0, most - size)
    boxes = np.hstack([corners, corners + size]) + np.tile(origin, 2)
    searched = np.hstack([low, high]) - np.tile(corners, 2)
    return [
        (Window(*box), Window(*own))
        for box, own in zip(boxes.tolist(), searched.tolist(), strict=True)
    ]


@lru_cache(maxsize=16)
def _transformer(crs_wkt: str, pose_crs: str | None) -> Transformer:
    return to_lonlat(CRS.from_wkt(crs_wkt), stated_crs(pose_crs), WHAT)
