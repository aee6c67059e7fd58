"""The one reader of surveyors' tables: poses, checkpoints and marks, as text or xlsx."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ....schemas.arrays import Array
from ....schemas.errors import InputError
from .columns import TEXT_COLUMNS, Names, find_columns, letters, recognise
from .layouts import Form, Layout, Needs, find_layout, has_all, named_crs, with_whole_name
from .numbers import (
    decimal_mark,
    is_number,
    parse_coordinate,
    parse_degrees,
    parse_number,
    parse_packed_degrees,
    parse_time_of_day_s,
)
from .sheets import SPACES, Worksheet, clean, read_sheets
from .sheets import read_text as read_text

POSITION: Needs = (("lat", "lon"), ("east", "north"), ("x", "y"))
UNIT_FACTORS: dict[str, float] = dict.fromkeys(("ft", "feet", "foot"), 0.3048)
UNIT_FACTORS |= dict.fromkeys(("ftus", "usft", "us ft", "us survey foot"), 1200 / 3937)
UNIT_FACTORS |= dict.fromkeys(("rad", "radians", "弧度"), 180 / math.pi)
UNIT_FACTORS |= {"gon": 0.9, "grad": 0.9, "mm": 0.001, "cm": 0.01, "m": 1.0, "km": 1000.0}
_PACKED_UNITS = ("dms", "dd.mmss", "ddd.mmss", "度分秒")
_UNIT_WORDS = {*UNIT_FACTORS, *_PACKED_UNITS, "", "-", "metres", "meters", "deg", "degrees", "°"}
_UNIT_WORDS |= {"米", "度", "s", "px"}
_SUMMARY_WORDS = {"total", "totals", "sum", "mean", "average", "rmse", "合计", "总计", "平均"}
_NO_VALUE = {"", "-", "--", "—", "nan", "na", "n/a", "#n/a", "null", "none", "undef"}
_RULE = re.compile(r"[-=_:+|` ]*")


@dataclass(frozen=True)
class Table:
    """A table's known columns as text, parsed on demand."""

    url: str
    lines: list[int]
    cells: dict[str, list[str]]
    units: dict[str, str]
    mark: str | None
    form: Form
    headings: dict[str, str]  # as the file has them
    crs: str | None  # if the file names one
    unread: tuple[str, ...] = ()  # headings that were not understood

    def has(self, *columns: str) -> bool:
        """Whether it has all these columns."""
        return all(column in self.cells for column in columns)

    def numbers(self, column: str) -> Array:
        """Parse a column into metres or degrees. NaN where a cell is empty."""
        values = self._parse(column, lambda cell: parse_number(cell, self.mark))
        return values * UNIT_FACTORS.get(self.units[column], 1.0)

    def as_written(self, column: str) -> Array:
        """Parse a column of coordinates, in its own unit."""
        return self._parse(column, lambda cell: parse_coordinate(cell, self.mark))

    def degrees(self, column: str) -> Array:
        """Parse a column of angles into degrees."""
        unit = self.units[column]
        values = self._parse(
            column, parse_packed_degrees if unit in _PACKED_UNITS else parse_degrees
        )
        return values * UNIT_FACTORS[unit] if unit.startswith("rad") else values

    def times_of_day_s(self) -> Array:
        """Parse the time column. NaN where there is no time."""
        cells = self.cells.get("time", [""] * len(self.lines))
        return np.array([parse_time_of_day_s(cell) for cell in cells], float)

    def _parse(self, column: str, parse: Callable[[str], float]) -> Array:
        values = []
        for line, cell in zip(self.lines, self.cells[column], strict=True):
            try:
                values.append(math.nan if cell.casefold() in _NO_VALUE else parse(cell))
            except ValueError as error:
                name = self.headings.get(column) or column
                message = f"{self.url}, line {line}: the {name} {cell[:40]!r} {error}."
                raise InputError(message) from error
        return np.array(values, float)


def read_table(
    url: str, names: Names | None = None, needs: Needs = POSITION, head_only: bool = False
) -> Table:
    """Find the columns that it `needs`, and read the rows below. `names` is `[columns]`."""
    sheets = read_sheets(url, head_only)
    found = [(sheet, find_layout(url, sheet, names or {}, needs)) for sheet in sheets]
    found = [(s, layout) for s, layout in found if layout and has_all(layout.columns, needs)]
    found = [(s, layout) for s, layout in found if layout.form != "bare"] or found
    if not found:
        raise InputError(f"{url} {_what_is_missing(sheets, needs)}")
    tables = [_filled(url, sheet, layout, names or {}) for sheet, layout in found]
    filled = [(sheet.name, t) for (sheet, _), t in zip(found, tables, strict=True) if t.lines]
    if len(filled) > 1:
        raise InputError(
            f"{url} has a table on sheet {filled[0][0]!r} and on sheet {filled[1][0]!r}. Keep one."
        )
    return filled[0][1] if filled else tables[0]


def _what_is_missing(sheets: list[Worksheet], needs: Needs) -> str:
    """Say why a file is not the table that was needed."""
    first = next((line.strip() for sheet in sheets for line in sheet.head if line.strip()), "")
    if not first:
        return "is empty."
    if first.startswith(("<", "{")):
        return f"is {'XML or HTML' if first[0] == '<' else 'JSON'}, not a table."
    choices = ", or ".join(" and ".join(group) for group in needs)
    return (
        f"has no row of column names with {choices}; it starts {first[:60]!r}. "
        "Rename its columns, or give their names under [columns] in the config."
    )


def _filled(url: str, sheet: Worksheet, layout: Layout, names: Names) -> Table:
    """Read the rows, letting a column that is empty throughout give way to the next best.

    Receivers export every column that they know, and fill only those of the point's own system.
    """
    table = _body(url, sheet, layout)
    empty = {
        layout.columns[name][0]
        for name, cells in table.cells.items()
        if name not in TEXT_COLUMNS and name in table.headings and cells and not any(cells)
    }
    headings = ["" if place in empty else text for place, text in enumerate(layout.headings)]
    columns = layout.columns | (find_columns(url, headings, names) if empty else {})
    if columns == layout.columns:
        return table
    kept = {place for place, _ in columns.values()}
    headings = [layout.headings[p] if p in kept else text for p, text in enumerate(headings)]
    return _filled(url, sheet, replace(layout, headings=headings, columns=columns), names)


def _body(url: str, sheet: Worksheet, layout: Layout) -> Table:
    """Collect the rows of values, leaving out units, comments, totals and repeated headings."""
    places = {name: place for name, (place, _) in layout.columns.items()}
    units = {name: unit for name, (_, unit) in layout.columns.items()}
    headings = {name: layout.headings[p] for name, p in places.items() if p < len(layout.headings)}
    as_header = [heading.casefold() for heading in headings.values()]
    numeric = [n for n, name in enumerate(places) if name not in TEXT_COLUMNS]
    body, commented = [], []
    for line, raw in sheet.splittings[layout.separator]():
        if line < layout.first_line:
            continue
        if layout.separator == SPACES and "photo" in places:
            raw = with_whole_name(raw, places["photo"])
        cells = [clean(raw[place]) if place < len(raw) else "" for place in places.values()]
        first = next(filter(None, map(clean, raw)), "")
        if first.startswith("#"):
            commented.append((line, cells))
        elif not body and {_unit(cell) for cell in cells} <= _UNIT_WORDS:
            units = {n: _unit(c).strip("-") or units[n] for n, c in zip(places, cells, strict=True)}
        elif not (
            _is_remark(first, raw, layout)
            or (first[:1] > "9" and [cell.casefold() for cell in cells] == as_header)
        ):
            if len(raw) != len(layout.headings) and layout.headings:
                _check_width(url, line, raw, layout)
            body.append((line, cells))
    if not body:  # then # is part of the names, as in #12
        body = [row for row in commented if any(is_number(row[1][n]) for n in numeric)]
    columns = {name: [row[n] for _, row in body] for n, name in enumerate(places)}
    if layout.form == "geo":  # all after x and y is optional
        columns = {name: cells for name, cells in columns.items() if any(cells)}
    if all(re.fullmatch(r"\d+[.,]0", name) for name in columns.get("id", [""])):  # saved as floats
        columns["id"] = [name[:-2] for name in columns["id"]]
    mark = decimal_mark([row[n] for _, row in body for n in numeric])
    lines = [line for line, _ in body]
    others = (text for place, text in enumerate(layout.headings) if place not in places.values())
    unread = tuple(text for text in others if letters(text) and not recognise(text))
    return Table(url, lines, columns, units, mark, layout.form, headings, named_crs(sheet), unread)


def _unit(cell: str) -> str:
    return cell.strip("()[]").casefold()


def _is_remark(first: str, raw: list[str], layout: Layout) -> bool:
    """Whether a row is a total, a rule drawn with dashes, or a sentence under the table."""
    if first.casefold().rstrip(":") in _SUMMARY_WORDS or all(map(_RULE.fullmatch, raw)):
        return True
    if layout.separator == SPACES:
        return first[:1] > "9" and sum(map(is_number, raw)) < 2 and raw[0].endswith(":")
    is_prose = " " in first or ":" in first
    return is_prose and sum(map(bool, raw)) == 1 and not re.search(r"\d[.,]\d{3}", first)


def _check_width(url: str, line: int, raw: list[str], layout: Layout) -> None:
    """Refuse a row whose extra or missing value would put the rest under the wrong names."""
    count = len(layout.headings)
    if len(raw) < count and layout.separator == SPACES:
        raise InputError(
            f"{url}, line {line}: fewer values than column names. With spaces between values, "
            "none can be left empty and no name can hold a space."
        )
    if "".join(raw[count:]).strip():
        last = clean(raw[count - 1])
        last_is_read = any(place == count - 1 for place, _ in layout.columns.values())
        if last_is_read or not last or is_number(last) or "." not in "".join(raw[: count - 1]):
            raise InputError(
                f"{url}, line {line}: more values than column names. "
                "Is the same mark used both between values and inside one?"
            )
