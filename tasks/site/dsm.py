"""A DSM, in any projection and unit, as terrain on the site grid."""

import threading
from collections.abc import Generator
from contextlib import contextmanager
from warnings import catch_warnings

import numpy as np
import rasterio
from pyproj import CRS, Transformer
from rasterio.errors import RasterioError, WindowError
from rasterio.io import DatasetReader
from rasterio.transform import Affine
from rasterio.warp import Resampling, reproject
from rasterio.windows import Window

from ...infra import storage
from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..geometry.datum import datum_for, horizontal
from ..geometry.grid import SiteGrid
from ..geometry.terrain import Terrain, empty_heights

_MAX_CELLS = 16e6
# Finer adds nothing to a ray's landing; coarser leaves tie points no room to correct it.
_CELL_M = (0.1, 0.5)
EARTH_HEIGHTS_M = (-500, 9000)  # anything else is a hole whose marker was not declared
_ONE_AT_A_TIME = threading.RLock()  # warning filters, ours and rasterio's, are not thread-safe


@contextmanager
def open_dsm(url: str) -> Generator[DatasetReader]:
    fs, path = storage.filesystem(url)
    opener = None if storage.is_local(url) else fs
    try:
        with (
            _ONE_AT_A_TIME,
            catch_warnings(action="ignore"),
            rasterio.open(path, opener=opener) as dataset,
        ):
            if dataset.crs is None:
                raise InputError(f"The DSM {url} has no coordinate system.")
            if dataset.count > 2:
                raise InputError(f"{url} has {dataset.count} bands. Is it a picture, not a DSM?")
            yield dataset
    except RasterioError as error:
        raise InputError(f"The DSM {url} cannot be read: {error}") from error


def read_dsm(
    url: str, grid: SiteGrid, bounds_xy: Array, pose_crs: CRS | None, max_cells: float = _MAX_CELLS
) -> Terrain:
    """Reads only the part inside `bounds_xy`."""
    with open_dsm(url) as dataset:
        crs = CRS.from_wkt(dataset.crs.to_wkt())
        site_crs = grid.crs_on(datum_for(crs, pose_crs, f"The DSM {url}", (grid.lon, grid.lat)))
        to_dsm = Transformer.from_crs(site_crs, horizontal(crs), always_xy=True)
        x, y = to_dsm.transform(bounds_xy[[0, 2, 0, 2]], bounds_xy[[1, 1, 3, 3]])
        columns, rows = ~dataset.transform @ (x, y)
        elsewhere = InputError(f"The DSM {url} has no heights under this flight.")
        if not np.isfinite([columns, rows]).all():
            raise elsewhere
        dsm_cell_m = (bounds_xy[2] - bounds_xy[0]) / np.hypot(np.diff(columns), np.diff(rows))[0]
        heights = empty_heights(bounds_xy, float(np.clip(dsm_cell_m, *_CELL_M)), max_cells)
        cell_m = float(heights["x"][1] - heights["x"][0])
        spans = [(int(v.min()) - 2, int(v.max()) + 4) for v in (rows, columns)]
        try:
            window = Window.from_slices(spans[0], spans[1], boundless=True).intersection(
                Window.from_slices((0, dataset.height), (0, dataset.width))
            )
        except WindowError:
            raise elsewhere from None
        shrink = max(1.0, cell_m / dsm_cell_m / 1.5)
        shape = (max(1, round(window.height / shrink)), max(1, round(window.width / shrink)))
        stored = dataset.read(1, window=window, out_shape=shape, masked=True, out_dtype="float32")
        source_m = (stored.filled(np.nan) * dataset.scales[0] + dataset.offsets[0]).astype(
            "float32"
        )
        source_m *= metres_per_unit(crs, dataset.units[0])
        source_m[~((source_m > EARTH_HEIGHTS_M[0]) & (source_m < EARTH_HEIGHTS_M[1]))] = np.nan
        scale = Affine.scale(window.width / shape[1], window.height / shape[0])
        corner_xy = [float(heights[axis][0]) - cell_m / 2 for axis in "xy"]
        reproject(
            source_m,
            heights.values,
            src_transform=dataset.window_transform(window) @ scale,
            src_crs=horizontal(crs).to_wkt(),
            dst_transform=Affine.translation(*corner_xy) @ Affine.scale(cell_m),
            dst_crs=site_crs.to_wkt(),
            src_nodata=np.nan,
            dst_nodata=np.nan,
            resampling=Resampling.bilinear,
        )
    if heights.isnull().all():
        raise elsewhere
    # A cell hides the relief inside it.
    return Terrain.from_heights(heights, sigma_m=0.02 + 0.05 * max(dsm_cell_m, cell_m))


def dsm_extent(url: str) -> tuple[CRS, Array]:
    """Its horizontal system, and points in that system that are spread over it."""
    with open_dsm(url) as dataset:
        columns, rows = np.mgrid[0:1:10j, 0:1:10j].reshape(2, -1)
        points = dataset.transform @ (columns * dataset.width, rows * dataset.height)
        return horizontal(CRS.from_wkt(dataset.crs.to_wkt())), np.column_stack(points)


def metres_per_unit(crs: CRS, band_unit: str | None) -> float:
    """The vertical axis' unit, else the band's, else that of the grid."""
    for axis in crs.axis_info:
        if axis.direction == "up":
            return axis.unit_conversion_factor
    unit = (band_unit or "").lower()
    if any(word in unit for word in ("ft", "foot", "feet")):
        return 1200 / 3937 if "us" in unit else 0.3048
    if unit:
        return {"cm": 0.01, "mm": 0.001}.get(unit, 1.0)
    return crs.axis_info[0].unit_conversion_factor if crs.is_projected else 1.0
