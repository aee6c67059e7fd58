"""Pixel marks: OpenDroneMap's GCP list, or a table with the same columns under headings."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from ....schemas.errors import InputError
from ...geometry.datum import LONLAT
from ...readers.tables.columns import Names
from ...readers.tables.positions import own_crs
from ...readers.tables.reader import Table, read_table

_NEEDS = (("photo", "column", "row"),)
_FORM = "a coordinate system on line 1, then X Y Z column row photo label from line 2"


@dataclass(frozen=True)
class Mark:
    label: str
    photo: str
    column_px: float  # the first pixel's centre is at 0
    row_px: float


def read_mark_table(url: str, names: Names | None) -> Table:
    try:
        return read_table(url, names, _NEEDS)
    except InputError as error:
        raise InputError(f"{error} A GCP list has {_FORM}.") from error


def table_marks(table: Table) -> tuple[CRS, list[Mark]]:
    """Take one mark a row. The ground coordinates serve only to tell unlabelled marks apart."""
    url = table.url
    crs = own_crs(table)
    if crs is None and (table.has("x") or table.has("east")):
        raise InputError(f"{url} names no grid. Put one on its first line, such as EPSG:4546.")
    if not table.lines:
        raise InputError(f"{url} holds no marks.")
    pixels = np.column_stack([table.numbers("column"), table.numbers("row")]) - 0.5
    ground = [table.cells[c] for c in ("x", "y", "east", "north", "lon", "lat") if table.has(c)]
    labels = table.cells.get("id", [""] * len(table.lines))
    marks, unlabelled = [], {}
    for n, (line, label, photo) in enumerate(
        zip(table.lines, labels, table.cells["photo"], strict=True)
    ):
        place = tuple(cells[n] for cells in ground)
        if not (photo and np.isfinite(pixels[n]).all() and (label or any(place))):
            raise InputError(f"{url}, line {line}: a mark needs a column, row, photo and label.")
        label = label or unlabelled.setdefault(place, f"GCP{len(unlabelled) + 1}")
        marks.append(Mark(label, photo, *pixels[n].tolist()))
    return crs or LONLAT, marks
