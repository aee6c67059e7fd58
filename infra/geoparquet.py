"""Layers as GeoParquet 1.1 bytes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from ..schemas.layers import Layer

Row = Mapping[str, Any]


def encode_layer(layer: Layer, rows: Sequence[Row]) -> bytes:
    """Rows hold a shapely `geometry` in longitude and latitude, or None."""
    shapes = np.array([row.get("geometry") for row in rows], dtype=object)
    sides = ("xmin", "ymin", "xmax", "ymax")
    records = [
        {**row, "geometry": wkb, "bbox": dict(zip(sides, box, strict=True)) if wkb else None}
        for row, wkb, box in zip(
            rows, shapely.to_wkb(shapes, flavor="iso"), shapely.bounds(shapes), strict=True
        )
    ]
    if unknown := {column for record in records for column in record} - set(layer.schema.names):
        raise KeyError(f"{layer.name} has no column {unknown}")
    # No file-wide bbox: readers of a folder take the first file's for the whole layer.
    # No crs either, which by the specification means OGC:CRS84.
    column = {
        "encoding": "WKB",
        "geometry_types": layer.geometry_types,
        "covering": {"bbox": {side: ["bbox", side] for side in sides}},
    }
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    schema = layer.schema.with_metadata({**layer.schema.metadata, b"geo": json.dumps(geo)})
    table = pa.Table.from_pylist([records[i] for i in _spatial_order(shapes)], schema)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        if rows:  # an empty row group has no bbox statistics, which validators object to
            writer.write_table(table, row_group_size=20_000)
    return sink.getvalue().to_pybytes()


def decode_layer(data: bytes) -> gpd.GeoDataFrame:
    return gpd.read_parquet(pa.BufferReader(data))


def _spatial_order(shapes: np.ndarray) -> list[int]:
    present = ~shapely.is_missing(shapes)
    rank = np.full(len(shapes), np.inf)
    if present.any():
        rank[present] = gpd.GeoSeries(shapes[present]).hilbert_distance()
    return np.argsort(rank, kind="stable").tolist()
