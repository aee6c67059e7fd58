"""Vector files of any format and CRS, in longitude and latitude."""

import io
import tempfile
from pathlib import Path, PurePosixPath
from warnings import catch_warnings

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS
from shapely.errors import ShapelyError
from shapely.geometry.base import BaseGeometry

from ...infra import storage
from ...schemas.errors import InputError
from ..geometry.datum import LONLAT, datum_for, to_lonlat
from ..tables.markup import check_xml, check_zip
from ..tables.sheets import read_limited

MAX_VECTOR_BYTES = 2**30
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")


def read_vectors(url: str, pose_crs: CRS | None, crs: CRS | None = None) -> pd.DataFrame:
    """All layers' features, with a 2D `geometry`. `crs` serves a file that names none."""
    frames = []
    for layer in _read_layers(url):
        layer = layer[~(layer.geometry.isna() | layer.geometry.is_empty)]
        shapes = np.asarray(layer.geometry)
        in_degrees = (np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all()
        source = layer.crs or crs or LONLAT
        # A GeoJSON file with no crs member is reported as WGS 84, whatever it holds.
        if source.is_geographic and not in_degrees:
            if crs is None or crs.is_geographic:
                raise InputError(
                    f"{url} names no grid, and its coordinates are not longitude and latitude."
                )
            source = crs
        transformer = to_lonlat(source, pose_crs, url)
        lonlat = shapely.transform(shapes, transformer.transform, interleaved=False)  # pyright: ignore[reportArgumentType, reportCallIssue]
        if len(points := shapely.get_coordinates(lonlat)) and np.isfinite(points[0]).all():
            datum_for(source, pose_crs, url, tuple(points[0].tolist()))
        frames.append(pd.DataFrame(layer.drop(columns=layer.geometry.name)).assign(geometry=lonlat))
    if not frames:
        raise InputError(f"{url} holds no geometry.")
    return pd.concat(frames, ignore_index=True)


def _checked_bytes(url: str) -> bytes:
    data = read_limited(url, MAX_VECTOR_BYTES)
    if data.startswith(b"PK\3\4"):
        check_zip(url, data)
    else:
        check_xml(url, io.BytesIO(data))
    return data


def _read_layers(url: str) -> list[gpd.GeoDataFrame]:
    suffix = PurePosixPath(url).suffix
    with tempfile.TemporaryDirectory() as folder, catch_warnings(action="ignore"):
        path = Path(folder, f"vectors{suffix}")
        path.write_bytes(_checked_bytes(url))
        for part in _SHAPEFILE_PARTS if suffix.lower() == ".shp" else ():
            for sibling in (url.removesuffix(suffix) + s for s in (part, part.upper())):
                if storage.exists(sibling):
                    path.with_suffix(part).write_bytes(storage.read_bytes(sibling))
        try:
            if suffix.lower() == ".parquet":
                return [gpd.read_parquet(path)]
            names = gpd.list_layers(path).dropna()["name"]
            layers = [gpd.read_file(path, layer=name) for name in names]
            # A placemark's id is made up by the program that wrote it; people use its name.
            made_up = ["id"] if suffix.lower() in (".kml", ".kmz") else []
            return [
                gpd.GeoDataFrame(layer.drop(columns=made_up, errors="ignore")) for layer in layers
            ]
        except (DataSourceError, DataLayerError, ShapelyError, ValueError) as error:
            raise InputError(f"{url} is not a vector file that GDAL can read.") from error


def parts_of(shapes: object, dimensions: int) -> list[BaseGeometry]:
    """The single points (0), lines (1) or polygons (2) among any shapes or collections."""
    parts = shapely.get_parts(shapely.get_parts(np.asarray(shapes, object).ravel()))
    return parts[(shapely.get_dimensions(parts) == dimensions) & ~shapely.is_empty(parts)].tolist()


def read_area(url: str, pose_crs: CRS | None) -> BaseGeometry:
    shapes = read_vectors(url, pose_crs)["geometry"]
    # CAD exports draw an outline as a closed line.
    polygons = parts_of(shapes, 2) or [shapely.build_area(shapely.union_all(parts_of(shapes, 1)))]
    area = shapely.union_all(parts_of(shapely.make_valid(polygons), 2))
    if area.is_empty:
        raise InputError(f"The area {url} holds no polygon.")
    return area
