"""The GeoTIFFs that make up an orthomosaic, described from their headers."""

import re
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from warnings import catch_warnings

import numpy as np
import rasterio
import tifffile
from pyproj import CRS
from rasterio.enums import ColorInterp
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ....infra import storage
from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ....schemas.frames import StoredFile
from ...geometry.datum import horizontal
from ..site.rasters import OPENING, check_companions, open_raster
from ..site.sidecars import prj_crs, world_transform

WHAT = "The orthomosaic"
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_HEIGHTS = re.compile(r"(?<![a-z])(d[set]m|chm|hillshade|elevation)(?![a-z])", re.IGNORECASE)
_DIGESTED_BYTES = 2**14
_CACHE_BYTES = 2**26  # GDAL's own default is a twentieth of the machine's memory
_SAMPLES, _SAMPLE_PX = 8, 256
_LARGEST_BLOCK_PX = 2**22  # that is read to see if it is blank


@dataclass(frozen=True)
class MosaicFile:
    """One picture with a place on the map."""

    file: StoredFile
    url: str
    crs_wkt: str
    transform: tuple[float, ...]  # from column and row to coordinates, as Affine's six numbers
    size_px: tuple[int, int]  # width and height
    bands: tuple[int, ...]  # red, green and blue, or the only one
    tags: dict[str, str]

    @property
    def crs_name(self) -> str:
        return CRS.from_wkt(self.crs_wkt).name


@contextmanager
def open_geotiff(url: str) -> Generator[DatasetReader]:
    """Open a GeoTIFF, local or remote, with a small cache."""
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        with OPENING, catch_warnings(action="ignore"):
            dataset = open_raster(url, WHAT)
        with dataset:
            yield dataset


def read_tile(folder: str, file: StoredFile, neighbours: list[str]) -> MosaicFile | str:
    """Describe a TIFF as a tile, or say why it is none."""
    url = storage.join(folder, file.path)
    with OPENING, catch_warnings(action="ignore"):
        check_companions(url, neighbours, WHAT)
    with open_geotiff(url) as dataset:
        meanings = dataset.colorinterp
        colours = [n for n, meaning in enumerate(meanings, 1) if meaning != ColorInterp.alpha]
        if len(colours) >= 3:
            named = set(_RGB) <= set(meanings)
            bands = [meanings.index(colour) + 1 for colour in _RGB] if named else colours[:3]
        else:
            bands = colours[:1]
        is_grey_level = len(bands) == 3 or dataset.dtypes[0] in ("uint8", "uint16")
        if not is_grey_level or (_HEIGHTS.search(file.path.rpartition("/")[2]) and len(bands) == 1):
            return "holds heights, not a picture"
        transform = world_transform(url) if dataset.transform.is_identity else dataset.transform
        if transform is None or transform.is_degenerate:
            return "has no position, and no world file (.tfw) beside it"
        crs = CRS.from_wkt(dataset.crs.to_wkt()) if dataset.crs else prj_crs(url)
        if crs is None:
            raise InputError(f"{WHAT} {url} has no coordinate system, and no .prj file beside it.")
        tags = {k.upper(): v for k, v in (dataset.tags() | dataset.tags(ns="IMAGERY")).items()}
        dated = {name: text for name, text in tags.items() if "DATE" in name}
        size_px = dataset.width, dataset.height
    return MosaicFile(
        file, url, horizontal(crs).to_wkt(), transform[:6], size_px, tuple(bands), dated
    )


def content_digest(tile: MosaicFile) -> str:
    """Digest a tile's place and a sample of its bytes, to recognise it under any name."""
    digest, size = sha256(repr((tile.transform, tile.size_px)).encode()), tile.file.size_bytes
    for start in (0, size // 3, size // 2):
        digest.update(storage.read_bytes(tile.url, start, min(size, start + _DIGESTED_BYTES)))
    return digest.hexdigest()[:16]


def painted_boxes(tile: MosaicFile) -> Array:
    """List the blocks that may show something, as left, top, right and bottom pixels.

    Blank blocks are either not stored, or all packed to one size, which is then the commonest.
    """
    size_bytes = tile.file.size_bytes
    with tifffile.TiffFile(storage.open_header(tile.url, size_bytes), name="tile") as tiff:
        page = tiff.pages.first
        offsets, counts = np.array(page.dataoffsets), np.array(page.databytecounts)
        block = np.array(page.tile[::-1] if page.tile else (tile.size_px[0], page.rowsperstrip))
        packed = page.compression != tifffile.COMPRESSION.NONE
    if (offsets + counts).max() > size_bytes:
        raise InputError(f"{WHAT} {tile.url} is cut short. Is it still being copied?")
    columns, rows = -(-np.array(tile.size_px) // block)
    counts = counts.reshape(-1, rows * columns).sum(axis=0)  # bands may be stored apart
    stored = np.flatnonzero(counts)
    corners = np.column_stack(np.divmod(stored, columns)[::-1]) * block
    boxes = np.hstack([corners, np.minimum(corners + block, tile.size_px)])
    if not (packed and len(stored) and block.prod() <= _LARGEST_BLOCK_PX):
        return boxes
    sizes, repeats = np.unique(counts[stored], return_counts=True)
    usual = counts[stored] == sizes[repeats.argmax()]
    left, top, right, bottom = boxes[usual.argmax()].tolist()
    sample = _read(tile, Window.from_slices((top, bottom), (left, right)))
    return boxes if np.ptp(sample, axis=(1, 2)).any() else boxes[~usual]


def white_level(tiles: list[MosaicFile], boxes: list[Array]) -> float:
    """Find the stored value that means white: a 16-bit file may hold 8, 12 or 16 bits."""
    with open_geotiff(tiles[0].url) as dataset:
        kind = np.dtype(dataset.dtypes[0])
    if kind == np.uint8:
        return 255
    places = [(tile, box) for tile, own in zip(tiles, boxes, strict=True) for box in _spread(own)]
    levels = [0.0]
    for number in _spread(np.arange(len(places))):
        tile, (left, top, right, bottom) = places[number]
        step = max(1, (right - left) // _SAMPLE_PX)
        window = Window.from_slices((top, min(bottom, top + _SAMPLE_PX)), (left, right))
        values = _read(tile, window)[..., ::step]
        values = values[(values > 0) & (values < 65535)]  # collars and nodata are at the ends
        levels += [float(np.quantile(values, 0.9))] if values.size else []
    usual = (1, 255, 1023, 4095, 16383, 32767)
    return next((level for level in usual if max(levels) <= level), 65535)


def _spread(items: Array) -> list:
    return items[len(items) // (2 * _SAMPLES) :: max(1, len(items) // _SAMPLES)].tolist()


def _read(tile: MosaicFile, window: Window) -> Array:
    try:
        with open_geotiff(tile.url) as dataset:
            return dataset.read(tile.bands, window=window)
    except RasterioError as error:
        raise InputError(f"{WHAT} {tile.url} is damaged: {error.__cause__ or error}") from error
