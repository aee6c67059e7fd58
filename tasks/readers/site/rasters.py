"""A DSM's files: one raster or a folder of tiles, read as one grid of heights."""

import posixpath
import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from warnings import catch_warnings

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.transform import Affine
from rasterio.windows import Window

from ....infra import storage
from ....schemas.arrays import Array
from ....schemas.errors import CanalscanError, InputError
from .fill import undeclared_fill
from .sidecars import prj_crs, world_transform
from .units import possible_units_m, stated_units_m

EARTH_HEIGHTS_M = (-500, 9000)  # anything else is a hole whose marker was not declared
MAX_TILES = 5000
# Formats that hold their own cells. Left to choose, GDAL would follow a VRT to any file or host.
_DRIVERS = {
    ".tif": "GTiff",
    ".tiff": "GTiff",
    ".img": "HFA",
    ".asc": "AAIGrid",
    ".hgt": "SRTMHGT",
    ".dem": "USGSDEM",
    ".bil": "EHdr",
    ".flt": "EHdr",
}
COMPANIONS = (".ovr", ".msk", ".OVR", ".MSK")  # overviews and masks, which GDAL opens unasked
_OPEN_AT_ONCE = 16
OPENING = threading.RLock()  # warning filters, ours and rasterio's, are not thread-safe


@dataclass(frozen=True)
class DsmFile:
    url: str
    crs: CRS
    transform: Affine
    width: int
    height: int
    stated_units_m: tuple[float, ...]


class Dsm:
    """Tiles on the grid of the finest. Where they overlap, the higher surface counts."""

    def __init__(self, url: str, tiles: list[DsmFile], opened: ExitStack) -> None:
        self.url, self.crs, self.stated_units_m = url, tiles[0].crs, tiles[0].stated_units_m
        self.units_m = possible_units_m(self.crs, self.stated_units_m)
        self._tiles, self._opened = tiles, opened
        self._datasets: dict[str, DatasetReader] = {}
        finest = min(tiles, key=lambda tile: abs(tile.transform.determinant)).transform
        placed = [~finest @ tile.transform for tile in tiles]
        for tile, at in zip(tiles, placed, strict=True):
            parallel = abs(at.b) + abs(at.d) < 1e-6 and min(at.a, at.e) > 0
            if not parallel or (tile.crs, tile.stated_units_m) != (self.crs, self.stated_units_m):
                raise InputError(
                    f"The DSM's tiles {tiles[0].url} and {tile.url} differ in coordinate system, "
                    "unit or rotation. Keep one DSM in the folder."
                )
        # Left, top, right and bottom, in cells.
        boxes = np.array(
            [
                (at.c, at.f, *(at @ (tile.width, tile.height)))
                for tile, at in zip(tiles, placed, strict=True)
            ]
        ).round(6)
        corner = np.floor(boxes[:, :2].min(axis=0))
        self._boxes = boxes - np.tile(corner, 2)
        self.transform = finest @ Affine.translation(*corner.tolist())
        self.width, self.height = np.ceil(self._boxes[:, 2:].max(axis=0)).astype(int).tolist()
        self.coarsest_cells = max(max(at.a, at.e) for at in placed)

    def read_m(self, window: Window, shape: tuple[int, int], unit_m: float) -> Array:
        """The heights in a window, in `shape` rows and columns; NaN where they are unknown."""
        heights_m = np.full(shape, np.nan, np.float32)
        origin = np.tile([window.col_off, window.row_off], 2)
        cell = np.tile([window.width / shape[1], window.height / shape[0]], 2)
        parts = np.floor((self._boxes - origin) / cell + 0.5).clip(0, np.tile(shape[::-1], 2))
        for n in np.flatnonzero((parts[:, 2:] > parts[:, :2]).all(axis=1)):
            tile, box = self._tiles[n], self._boxes[n]
            left, top, right, bottom = parts[n].astype(int).tolist()
            share = ((parts[n] * cell + origin).reshape(2, 2) - box[:2]) / (box[2:] - box[:2])
            start, stop = (share.clip(0, 1) * (tile.width, tile.height)).round(6).tolist()
            own = Window.from_slices((start[1], stop[1]), (start[0], stop[0]))
            part = heights_m[top:bottom, left:right]
            np.fmax(part, _read_m(self._dataset(tile), own, part.shape, unit_m), out=part)
        return heights_m

    def _dataset(self, tile: DsmFile) -> DatasetReader:
        if tile.url not in self._datasets:
            if len(self._datasets) == _OPEN_AT_ONCE:
                self._datasets.pop(next(iter(self._datasets))).close()
            self._datasets[tile.url] = dataset = open_raster(tile.url)
            self._opened.callback(dataset.close)
        return self._datasets[tile.url]


@contextmanager
def open_dsm(url: str) -> Generator[Dsm]:
    try:
        with (
            OPENING,
            catch_warnings(action="ignore"),
            # Without this, GDAL drops an older GeoTIFF's vertical system.
            rasterio.Env(GTIFF_REPORT_COMPD_CS="YES"),
            ExitStack() as opened,
        ):
            yield Dsm(url, _tiles(url), opened)
    except RasterioError as error:
        raise InputError(f"The DSM {url} cannot be read: {error}") from error


def _tiles(url: str) -> list[DsmFile]:
    if storage.is_file(url):
        return [_tile(url, neighbours_of(url))]
    return _folder_tiles(url, tuple((file.path, file.version) for file in storage.list_files(url)))


@lru_cache(maxsize=4)  # a long flight opens its DSM for every section
def _folder_tiles(url: str, versions: tuple[tuple[str, str], ...]) -> list[DsmFile]:
    urls = [storage.join(url, path) for path, _ in versions]
    rasters = [u for u in urls if _suffix(u) in _DRIVERS and posixpath.basename(u)[0] != "."]
    if not 0 < len(rasters) <= MAX_TILES:
        raise InputError(
            f"The DSM's folder {url} holds {len(rasters)} rasters. It needs 1 to {MAX_TILES}."
        )
    companions = [u for u in urls if _suffix(u) in COMPANIONS]
    return [_tile(raster, companions) for raster in rasters]


def neighbours_of(url: str) -> list[str]:
    """List the files beside a raster."""
    folder = posixpath.dirname(url := storage.absolute(url))
    try:
        return [storage.join(folder, name) for name in storage.list_level(folder)[1]]
    except CanalscanError:  # where a folder cannot be listed, GDAL tries these names
        return [url + suffix for suffix in COMPANIONS if storage.exists(url + suffix)]


def _tile(url: str, neighbours: list[str]) -> DsmFile:
    check_companions(url, neighbours)
    with open_raster(url) as dataset:
        crs = CRS.from_wkt(dataset.crs.to_wkt()) if dataset.crs else prj_crs(url)
        if crs is None:
            raise InputError(f"The DSM {url} has no coordinate system, and no .prj file beside it.")
        # GDAL finds a world file by itself on a disk only.
        transform = world_transform(url) if dataset.transform.is_identity else dataset.transform
        if transform is None or transform.is_degenerate:
            raise InputError(f"The DSM {url} has no position, and no world file (.tfw) beside it.")
        if dataset.count > 2:
            raise InputError(f"{url} has {dataset.count} bands. Is it a picture, not a DSM?")
        units_m = stated_units_m(crs, dataset.units[0])
        return DsmFile(url, crs, transform, dataset.width, dataset.height, units_m)


def check_companions(url: str, neighbours: list[str], what: str = "The DSM") -> None:
    """Refuse a raster whose overview or mask file names other files."""
    prefix = storage.absolute(url).lower() + "."
    for other in neighbours:
        if storage.absolute(other).lower().startswith(prefix) and _suffix(other) in COMPANIONS:
            open_raster(other, what).close()


def open_raster(url: str, what: str = "The DSM") -> DatasetReader:
    """Open a raster that holds its own cells, and refuse one that names other files."""
    fs, path = storage.filesystem(url)
    opener = None if storage.is_local(url) else fs
    try:
        dataset = rasterio.open(path, driver=_DRIVERS.get(_suffix(url), "GTiff"), opener=opener)
    except RasterioError as error:
        if b"<VRTDataset" not in storage.read_bytes(url, 0, 1024):
            raise InputError(f"{what} {url} cannot be read as a GeoTIFF: {error}") from error
    else:
        if not dataset.tags(ns="OVERVIEWS"):
            return dataset
        dataset.close()
    raise InputError(
        f"{what} {url} names other files, as a VRT does, and those are not read. "
        "Give the GeoTIFF itself, or the folder of its tiles."
    )


def _read_m(dataset: DatasetReader, window: Window, shape: tuple[int, ...], unit_m: float) -> Array:
    stored = dataset.read(1, window=window, out_shape=shape, masked=True, out_dtype="float32")
    stored, scale_m = stored.filled(np.nan), dataset.scales[0] * unit_m
    heights_m = stored * scale_m + dataset.offsets[0] * unit_m
    known = (heights_m > EARTH_HEIGHTS_M[0]) & (heights_m < EARTH_HEIGHTS_M[1])
    known &= ~undeclared_fill(np.where(known, stored, np.nan), dataset.dtypes[0], scale_m)
    return np.where(known, heights_m, np.nan)


def _suffix(url: str) -> str:
    return posixpath.splitext(url)[1].lower()
