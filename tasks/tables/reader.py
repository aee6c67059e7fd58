"""The one reader of surveyors' tables: delimited text or xlsx, with a row of column names."""

import csv
import io
import math
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from zipfile import BadZipFile

import numpy as np
from charset_normalizer import from_bytes

from ...infra import storage
from ...schemas.arrays import Array
from ...schemas.errors import InputError
from .columns import recognise
from .numbers import decimal_mark, parse_degrees, parse_number

MAX_TABLE_BYTES = 200 * 2**20
_HEADER_WITHIN_ROWS = 50
_UNIT_FACTORS = {"ft": 0.3048, "feet": 0.3048, "rad": 180 / math.pi, "gon": 0.9}
_UNIT_FACTORS |= {"mm": 0.001, "cm": 0.01, "km": 1000.0}
_UNIT_WORDS = {*_UNIT_FACTORS, "", "-", "m", "metres", "meters", "deg", "degrees", "°"}
_SUMMARY_WORDS = {"total", "sum", "mean", "average", "合计", "总计", "平均"}
_NO_VALUE = {"", "-", "nan", "na", "n/a", "#n/a", "null"}
_TEXT_COLUMNS = ("id", "photo")

_Row = tuple[int, list[str]]  # line number and cells


@dataclass(frozen=True)
class Table:
    url: str
    lines: list[int]
    cells: dict[str, list[str]]
    units: dict[str, str]
    mark: str | None

    def has(self, *columns: str) -> bool:
        return all(column in self.cells for column in columns)

    def numbers(self, column: str) -> Array:
        """In metres or degrees. NaN where a cell is empty."""
        factor = _UNIT_FACTORS.get(self.units[column], 1.0)
        return self.as_written(column) * factor

    def as_written(self, column: str) -> Array:
        return self._parse(column, lambda cell: parse_number(cell, self.mark))

    def degrees(self, column: str) -> Array:
        return self._parse(column, parse_degrees)

    def _parse(self, column: str, parse: Callable[[str], float]) -> Array:
        values = []
        for line, cell in zip(self.lines, self.cells[column], strict=True):
            try:
                values.append(math.nan if cell.casefold() in _NO_VALUE else parse(cell))
            except ValueError as error:
                message = f"{self.url}, line {line}: the {column} {cell[:40]!r} {error}."
                raise InputError(message) from error
        return np.array(values, float)


def read_text(url: str) -> str:
    match = from_bytes(_read_limited(url), cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"])
    if (best := match.best()) is None:
        raise InputError(f"{url} is not a text file. Save it as CSV (UTF-8) or xlsx.")
    return str(best).removeprefix("\ufeff")


def read_table(url: str) -> Table:
    """Finds the row that names a pair of coordinates, and reads the rows below it."""
    readings = [_sheet_rows(url)] if url.lower().endswith(".xlsx") else _text_rows(url)
    best: tuple[dict[str, tuple[int, str]], list[str], Iterator[_Row]] | None = None
    try:
        for rows in readings:
            for _, cells in islice(rows, _HEADER_WITHIN_ROWS):
                columns = _columns(url, cells)
                if any(
                    {a, b} <= set(columns) for a, b in (("lat", "lon"), ("east", "north"), "xy")
                ):
                    if best is None or len(columns) > len(best[0]):
                        best = columns, cells, rows
                    break
        if best is None:
            raise InputError(
                f"{url} has no row of column names with a position. "
                "Name them lat and lon, easting and northing, or x and y."
            )
        return _body(url, *best)
    except csv.Error as error:
        raise InputError(f"{url} is not a readable table: {error}.") from error


def _body(
    url: str, columns: dict[str, tuple[int, str]], header: list[str], rows: Iterator[_Row]
) -> Table:
    body, units = [], {name: unit for name, (_, unit) in columns.items()}
    for line, cells in rows:
        if not any(cells) or cells == header or cells[0].startswith("#"):
            continue
        if cells[0].casefold().rstrip(":") in _SUMMARY_WORDS:
            continue
        bare = [cell.strip("()[]").casefold() for cell in cells] + [""] * len(header)
        if not body and set(bare) <= _UNIT_WORDS:
            units = {name: bare[index] or unit for name, (index, unit) in columns.items()}
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{url}, line {line}: more values than column names. "
                "Is a comma used both between values and inside a number?"
            )
        body.append((line, cells + [""] * (len(header) - len(cells))))
    cells = {name: [row[index] for _, row in body] for name, (index, _) in columns.items()}
    numeric = (cell for name in cells if name not in _TEXT_COLUMNS for cell in cells[name])
    return Table(url, [line for line, _ in body], cells, units, decimal_mark(numeric))


def _columns(url: str, headings: list[str]) -> dict[str, tuple[int, str]]:
    found: dict[str, tuple[int, int, str]] = {}
    for index, heading in enumerate(headings):
        if known := recognise(heading):
            column, rank, unit = known
            if column in found and found[column][0] == rank and column not in _TEXT_COLUMNS:
                if len(found) > 1:
                    raise InputError(f"{url} has two columns named {heading!r}. Remove one.")
            elif column not in found or rank < found[column][0]:
                found[column] = rank, index, unit
    return {column: (index, unit) for column, (_, index, unit) in found.items()}


def _read_limited(url: str) -> bytes:
    if storage.size_bytes(url) > MAX_TABLE_BYTES:
        raise InputError(
            f"{url} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table."
        )
    return storage.read_bytes(url)


def _clean(cell: object) -> str:
    return "" if cell is None else unicodedata.normalize("NFKC", str(cell)).strip().lstrip("'")


def _text_rows(url: str) -> list[Iterator[_Row]]:
    """The file split at each separator in use."""
    lines = read_text(url).replace("，", ",").splitlines()

    def split(separator: str) -> Iterator[_Row]:
        source = (" ".join(line.split()) for line in lines) if separator == " " else lines
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
        return ((reader.line_num, [_clean(cell) for cell in cells]) for cells in reader)

    return [split(separator) for separator in ",;\t| "]


def _sheet_rows(url: str) -> Iterator[_Row]:
    import openpyxl  # slow to import, and most tables are text

    try:
        book = openpyxl.load_workbook(
            io.BytesIO(_read_limited(url)), read_only=True, data_only=True
        )
    except (BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{url} is not an xlsx workbook.") from error
    rows = book.worksheets[0].iter_rows(values_only=True)
    return ((line, [_clean(cell) for cell in cells]) for line, cells in enumerate(rows, 1))
