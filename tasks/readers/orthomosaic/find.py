"""Whether a file or a folder is an orthomosaic, and which files are its tiles."""

import posixpath
import re
from collections.abc import Sequence

from ....infra import storage
from ....infra.store_files import in_threads
from ....schemas.errors import InputError, PhotoError
from ....schemas.frames import StoredFile
from ....schemas.settings import FILE_SETTINGS, Settings
from ..photos.decode import is_photo
from ..photos.header import read_header
from ..site.rasters import COMPANIONS, MAX_TILES, neighbours_of
from ..video.capture import is_video
from .tiles import WHAT, MosaicFile, read_tile

_SAMPLED = 6
# More pictures than this, and this large, are photos that have lost their tags.
_MOST_PREVIEWS, _PHOTO_BYTES = 20, 200_000
_STORE_FILE = re.compile(r"(|.*/)(ortho/[^/]+\.tif|runs/[^/]+/[^/]+/(ortho\.tif|manifest\.json))")
_SIDECAR = re.compile(r"(.+)\.(tfw|tifw|wld|prj|tiff?\.(msk|aux\.xml))")
_OTHER_FORMATS = (".ecw", ".jp2", ".sid", ".img", ".vrt", ".mbtiles", ".gpkg", ".kmz")


def is_tiff(path: str) -> bool:
    return is_photo(path) and path.lower().endswith((".tif", ".tiff"))


def source_folder(url: str) -> str:
    """Give the folder that a flight's paths start at: the flight itself, unless that is a file."""
    suffix = posixpath.splitext(url)[1]
    return posixpath.dirname(url) if suffix and storage.is_file(url) else url


def list_source(url: str, folder: str) -> storage.Listing:
    """List a flight: its folder at any depth, or its file with the sidecars of that."""
    if url == folder:
        listing = storage.list_folder(url)
        return listing._replace(files=_without_orthophotos(listing.files))
    name = posixpath.basename(url)
    beside = [posixpath.basename(other) for other in neighbours_of(url)]
    sidecars = [other for other in beside if sidecar_stem(other) == stem_of(name)]
    return storage.list_named(folder, {name, *sidecars})


def _without_orthophotos(files: list[StoredFile]) -> list[StoredFile]:
    """Drop the orthophotos of any store that lies inside the flight's folder."""
    fits = (_STORE_FILE.fullmatch(file.path) for file in files if "/" in file.path)
    found = [match for match in fits if match]
    stores = {match[1] for match in found if match[3]}
    ours = {match[0] for match in found if match[1] in stores and is_tiff(match[0])}
    return [file for file in files if file.path not in ours]


def stem_of(path: str) -> str:
    return posixpath.splitext(path)[0].lower()


def sidecar_stem(path: str) -> str | None:
    """Name the raster that a file gives the position or the mask of, if it is such a file."""
    return match[1] if (match := _SIDECAR.fullmatch(path.lower())) else None


def find_tiles(
    url: str, folder: str, files: Sequence[StoredFile], settings: Settings
) -> tuple[list[MosaicFile], dict[str, str]]:
    """Find the tiles among a flight's files, and say why each other TIFF is none.

    There are no tiles where there are photos or videos, since those show more.
    """
    named = [storage.absolute(path) for key in FILE_SETTINGS if (path := getattr(settings, key))]
    inside = tuple(f"{path}/" for path in named)
    files = [f for f in files if not f"{storage.join(folder, f.path)}/".startswith(inside)]
    tiffs = [file for file in files if is_tiff(file.path)]
    if url != folder:
        return [_only_tile(url, folder, tiffs)], {}
    plain = [file for file in files if is_photo(file.path) and not is_tiff(file.path)]
    large = sum(file.size_bytes > _PHOTO_BYTES for file in plain)
    if not tiffs or large > _MOST_PREVIEWS or any(is_video(file.path) for file in files):
        return [], {}
    sample = [*_sample(plain), *_sample(tiffs)]
    if any(_is_from_camera(folder, file) for file in sample):
        return [], {}
    others = [storage.join(folder, f.path) for f in files if f.path.lower()[-4:] in COMPANIONS]
    if len(tiffs) > MAX_TILES:
        if any(isinstance(read_tile(folder, file, others), MosaicFile) for file in _sample(tiffs)):
            raise InputError(f"{WHAT} {url} has {len(tiffs)} tiles. The limit is {MAX_TILES}.")
        return [], {}

    def describe(file: StoredFile) -> MosaicFile | str | InputError:
        try:
            return read_tile(folder, file, others)
        except InputError as error:
            return error

    found = dict(zip(tiffs, in_threads(describe, tiffs), strict=True))
    tiles = [tile for tile in found.values() if isinstance(tile, MosaicFile)]
    errors = [error for error in found.values() if isinstance(error, InputError)]
    # A tile that was passed over would be ground that nobody knows to be missing.
    if errors and (tiles or (len(errors) == len(found) and not plain)):
        raise errors[0]
    reasons = {file.path: f"it {why}" for file, why in found.items() if isinstance(why, str)}
    if any(len(tile.bands) == 3 for tile in tiles):
        reasons |= {t.file.path: "it is grey, beside colour" for t in tiles if len(t.bands) == 1}
    return [tile for tile in tiles if tile.file.path not in reasons], reasons


def _only_tile(url: str, folder: str, tiffs: list[StoredFile]) -> MosaicFile:
    if not tiffs:
        hint = " Convert it with: gdal_translate -of COG" * url.lower().endswith(_OTHER_FORMATS)
        raise InputError(f"{url} is neither a folder of photos nor a GeoTIFF orthomosaic.{hint}")
    if isinstance(tile := read_tile(folder, tiffs[0], neighbours_of(url)), str):
        raise InputError(f"{url} is no orthomosaic: it {tile}. For photos, give their folder.")
    return tile


def _sample(files: list[StoredFile]) -> list[StoredFile]:
    return files[:: -(-len(files) // _SAMPLED) or 1]


def _is_from_camera(folder: str, file: StoredFile) -> bool:
    try:
        header = read_header(storage.join(folder, file.path), file.size_bytes)
    except PhotoError:
        return False
    return not header.is_map and bool({"Make", "GPSLatitude"} & header.exif.keys())
