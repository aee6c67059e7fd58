"""A window's pixels, and which of them show ground."""

import cv2
import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window as RasterWindow

from ....infra import storage
from ....schemas.arrays import Array
from ....schemas.errors import PhotoError
from .mosaic import MosaicWindow, PixelGrid, boxes_in
from .tiles import MosaicFile, open_geotiff

_FRINGE_PX = 8  # beside a mask, which compression and resampling have mixed with the collar
_SPECK_PX = 32  # fewer masked pixels together are a crack's floor or a glint that hit nodata
_BLACK, _WHITE = 6, 250
_COLLAR_MM = 300  # across; twice the widest crack
_KERNEL_PX = 4  # that cubic resampling reaches


def read_window(window: MosaicWindow) -> tuple[Array, Array]:
    """Read a window from its tiles. Returns RGB, and 1 for each pixel that shows ground."""
    left, top, right, bottom = window.box
    rgb = np.zeros((bottom - top, right - left, 3), np.uint8)
    best = np.zeros(rgb.shape[:2], np.uint8)
    for tile in window.tiles:
        try:
            _lay_tile(window, tile, rgb, best)
        except RasterioError as error:
            storage.size_bytes(tile.url)  # raises if it is the storage that has failed
            raise PhotoError(f"{tile.file.path} is damaged here") from error
    return rgb, _eroded(best.clip(max=1), _FRINGE_PX)


def _lay_tile(window: MosaicWindow, tile: MosaicFile, rgb: Array, best: Array) -> None:
    """Copy in the tile's pixels that rank above those in `best`: 2 is sound, and 1 a fringe."""
    grid, own = window.grid, PixelGrid.of(tile, window.grid.pose_crs)
    wanted = boxes_in(own, grid, np.array([window.box]))[0].reshape(2, 2)
    low, high = (wanted + np.array([[-_KERNEL_PX], [_KERNEL_PX]])).clip(0, tile.size_px)
    if (low >= high).any():
        return
    with open_geotiff(tile.url) as dataset:
        part = RasterWindow.from_slices((low[1], high[1]), (low[0], high[0]))
        pixels, shown = _read_masked(dataset, tile, part, window.white)
    shown &= 1 - _collar(pixels, round(_COLLAR_MM / window.gsd_mm) + 1)
    rank = shown + _eroded(shown, _FRINGE_PX)

    # From pixel centres of the part that was read, to those of the window.
    corners = np.array([(0, 0), (1, 0), (0, 1)]) * (high - low)
    placed = grid.pixels_from(own, corners + low + 0.5) - 0.5 - window.box[:2]
    matrix = np.linalg.solve(np.column_stack([corners, np.ones(3)]), placed).T
    if np.abs(placed - placed[0] - corners).max() < 0.5:  # a whole-pixel shift blurs nothing
        offset = np.rint(placed[0]).astype(int)
    else:
        size, offset = best.shape[::-1], np.zeros(2, int)
        pixels = cv2.warpAffine(pixels, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        rank = cv2.warpAffine(rank, matrix, size, None, cv2.INTER_NEAREST)
    start, stop = np.clip([offset, offset + rank.shape[::-1]], 0, best.shape[::-1])
    if (start < stop).all():
        source = tuple(map(slice, (start - offset)[::-1], (stop - offset)[::-1]))
        target = tuple(map(slice, start[::-1], stop[::-1]))
        better = (rank[source] > best[target]).view(np.uint8)
        cv2.copyTo(pixels[source], better, rgb[target])
        np.maximum(best[target], rank[source], out=best[target])


def _read_masked(
    dataset: DatasetReader, tile: MosaicFile, part: RasterWindow, white: float
) -> tuple[Array, Array]:
    """Read 8-bit RGB, and 0 wherever the file's alpha, nodata value or mask band says blank."""
    meanings = dataset.colorinterp
    alpha = [meanings.index(ColorInterp.alpha) + 1] if ColorInterp.alpha in meanings else []
    stored = dataset.read([*tile.bands, *alpha], window=part)
    planes = stored[: len(tile.bands)]
    blank = stored[-1] == 0 if alpha else np.zeros(stored.shape[1:], bool)
    if dataset.nodata is not None:
        blank |= (planes == dataset.nodata).all(axis=0)
    if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
        blank |= dataset.read_masks(1, window=part) == 0
    if meanings[0] == ColorInterp.palette:
        palette = np.array(list(dataset.colormap(1).values()), np.uint8)
        planes = [palette[:, channel][planes[0]] for channel in range(3)]
    elif planes.dtype != np.uint8:
        planes = [cv2.convertScaleAbs(np.fmax(plane, 0), alpha=255 / white) for plane in planes]
    shown = 1 - _without_specks(blank.view(np.uint8))
    return cv2.merge([*planes] * (3 // len(planes))), shown


def _without_specks(blank: Array) -> Array:
    if not blank.any():
        return blank
    _, labels, stats, _ = cv2.connectedComponentsWithStats(blank)
    specks = stats[:, cv2.CC_STAT_AREA] < _SPECK_PX
    return blank & ~specks.take(np.asarray(labels, np.int32)) if specks.any() else blank


def _collar(rgb: Array, side_px: int) -> Array:
    """Mark white or black that fills a square of `side_px`, or runs that far along the border."""
    collar, square = np.zeros(rgb.shape[:2], np.uint8), np.ones((side_px, side_px), np.uint8)
    pad = side_px - 1
    for least, most in ((0, _BLACK), (_WHITE, 255)):
        flat: Array = cv2.inRange(rgb, np.full(3, least), np.full(3, most))
        if cv2.countNonZero(flat) >= side_px:
            padded = np.pad(flat, pad, constant_values=255)
            seeds = cv2.erode(padded, square, borderValue=[0])
            near: Array = cv2.dilate(seeds, square, iterations=3)  # takes in the tips of its wedges
            collar |= near[pad : pad + len(flat), pad : pad + flat.shape[1]] & flat & 1
    return collar


def _eroded(mask: Array, by_px: int) -> Array:
    return mask if mask.all() else cv2.erode(mask, np.ones((2 * by_px + 1,) * 2, np.uint8))
