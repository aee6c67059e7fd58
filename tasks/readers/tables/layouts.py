"""Where a sheet's columns are: from its headings, from its format, or from its values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ....schemas.errors import InputError
from .columns import Columns, Names, by_heading, find_columns
from .numbers import is_number
from .sheets import HEAD_ROWS, SPACES, Row, Worksheet, clean

# geo and marks are OpenDroneMap's geo.txt and GCP list; bare has neither headings nor a format.
Form = Literal["headed", "geo", "marks", "bare"]
Needs = Sequence[Sequence[str]]  # a table must have all the columns of any one of these

PHOTO_NAME = re.compile(r"\.(jpe?g|tiff?|png|dng|arw|cr[23]|nef|iiq)$", re.IGNORECASE)
_CRS = re.compile(
    r"""[#"\s]*(?:(?:coordinate ?system|crs|坐标系)\s*[:=：]\s*)?"""
    r"""((?:EPSG:\d|\+proj=|WGS ?84\s+UTM|(?:PROJ|GEOG|COMPD_|COMPOUND)CR?S\[).*)""",
    re.IGNORECASE | re.DOTALL,
)
_LISTS: dict[Form, tuple[str, ...]] = {
    "marks": ("x", "y", "height", "column", "row", "photo", "id"),
    "geo": ("photo", "x", "y", "height", "yaw", "pitch", "roll", "accuracy", "accuracy_up"),
}
_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class Layout:
    """Where a sheet's values start, how they are separated, and which column is which."""

    form: Form
    separator: str
    first_line: int  # of values
    columns: Columns
    headings: list[str]


def named_crs(sheet: Worksheet) -> str | None:
    """Return the coordinate system on a line of its own above the values."""
    for line in sheet.head[:10]:
        if crs := _CRS.fullmatch(line):
            return crs[1].rstrip('",;|\t\r\n ').replace('""', '"')
    return None


def find_layout(url: str, sheet: Worksheet, names: Names, needs: Needs) -> Layout | None:
    """Find a sheet's columns by their headings, or else by its format or its values."""
    heads = {}
    for separator, rows in sheet.splittings.items():
        heads[separator] = []
        with suppress(InputError):  # a stray quotation mark under the wrong separator
            for line, cells in islice(rows(), HEAD_ROWS):
                heads[separator].append((line, [clean(cell) for cell in cells]))
    if layout := _headed(url, heads, names, needs) or _headed(url, heads, by_heading(names), needs):
        return layout
    if named_crs(sheet) and (layout := _listed(heads)):
        return layout
    return _bare(url, heads, names, needs)


def has_all(columns: Columns, needs: Needs) -> bool:
    """Whether the columns meet any one of the `needs`."""
    return any(all(name in columns for name in group) for group in needs)


def _headed(url: str, heads: dict[str, list[Row]], names: Names, needs: Needs) -> Layout | None:
    """Find the row of headings, under the separator that gives the most known columns."""
    layouts, faults = [], []
    for separator, rows in heads.items():
        for number, (line, cells) in enumerate(rows):
            headings = _with_units(cells) if separator == SPACES else cells
            try:
                columns = find_columns(url, headings, names)
            except InputError as error:  # split at spaces, "Easting RMS" is a second Easting
                faults.append(error)
                break
            if has_all(columns, needs) and not any(
                is_number(cells[p]) for p, _ in columns.values()
            ):
                # Metashape puts commas between its headings and tabs between its values.
                lone = all(len(cells) == 1 for _, cells in rows[number + 1 :])
                if lone and cells[0].startswith("#") and separator:
                    separator = "\t" if "\t" in "".join(rows[-1][1]) else SPACES
                layouts.append(Layout("headed", separator, line + 1, columns, headings))
                break
    if faults and not layouts:
        raise faults[0]
    # Split at its spaces, "a, b" also gives known headings.
    whole = [one for one in layouts if not any(h.endswith((",", ";")) for h in one.headings)]
    return max(whole or layouts, key=lambda layout: len(layout.columns), default=None)


def _with_units(words: list[str]) -> list[str]:
    """Rejoin headings such as `Altitude (m)`, where spaces separate the columns."""
    headings: list[str] = []
    for word in words[words[0] == "#" :]:
        if headings and word.startswith(("(", "[")):
            word = f"{headings.pop()} {word}"
        headings.append(word)
    return headings


def with_whole_name(cells: list[str], place: int) -> list[str]:
    """Rejoin a photo's name where the spaces in it were taken for separators."""
    for end in range(place, min(len(cells), place + 8)):
        if PHOTO_NAME.search(cells[end]):
            return [*cells[:place], " ".join(cells[place : end + 1]), *cells[end + 1 :]]
    return cells


def _values(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row[1][0].startswith("#")]


def _listed(heads: dict[str, list[Row]]) -> Layout | None:
    """Recognise OpenDroneMap's GCP list or geo.txt."""
    best, most = None, 0
    for separator in sorted(heads, key=lambda separator: separator == ","):
        rows = [row for row in _values(heads[separator]) if not _CRS.match(" ".join(row[1]))]
        marks = sum(len(c) > 5 and all(map(is_number, c[:5])) and _is_name(c[5]) for _, c in rows)
        named = (with_whole_name(cells, 0) for _, cells in rows)
        geo = sum(len(c) > 2 and _is_name(c[0]) and all(map(is_number, c[1:3])) for c in named)
        for form, fitting in zip(_LISTS, (marks, geo), strict=True):
            if fitting > most:
                columns = {name: (place, "") for place, name in enumerate(_LISTS[form])}
                best, most = Layout(form, separator, rows[0][0], columns, []), fitting
    return best


def _is_name(cell: str) -> bool:
    return bool(cell) and not is_number(cell)


def _bare(url: str, heads: dict[str, list[Row]], names: Names, needs: Needs) -> Layout | None:
    """Lay out a table with no headings as a name, two coordinates and a height.

    Any further numbers are left for the caller.
    """
    for separator in sorted(heads, key=lambda separator: separator == ","):
        rows = _values(heads[separator])
        start = next((n for n, (_, cells) in enumerate(rows) if _pair_at(cells) is not None), None)
        if start is None:
            continue
        line, sample = rows[start][0], [cells for _, cells in rows[start : start + _SAMPLE_ROWS]]
        by_place = {column: name for column, name in names.items() if isinstance(name, int)}
        if has_all(stated := find_columns(url, [""] * len(sample[0]), by_place), needs):
            return Layout("headed", separator, line, stated, [""] * len(sample[0]))
        above = [cells for n, cells in heads[separator] if n < line][-1:]
        if above and sum(map(bool, above[0])) >= sum(map(bool, sample[0])):
            return None  # it has headings, and a guess might contradict them
        x = min(place for cells in sample if (place := _pair_at(cells)) is not None)
        filled = [p for p in range(len(sample[0])) if any(any(c[p : p + 1]) for c in sample)]
        numeric = [p for p in filled if p > x + 1 and is_number(sample[0][p])]
        places = {"x": x, "y": x + 1} | ({"height": numeric.pop(0)} if x + 2 in numeric else {})
        for place in reversed([p for p in filled if p < x or PHOTO_NAME.search(sample[0][p])]):
            places["photo" if PHOTO_NAME.search(sample[0][place]) else "id"] = place
        places |= {f"unnamed_{n}": place for n, place in enumerate(numeric)}
        columns = {name: (place, "") for name, place in places.items()}
        return Layout("bare", separator, line, columns, [""] * len(sample[0]))
    return None


def _pair_at(cells: list[str]) -> int | None:
    """Find the first two neighbouring numbers that are fine enough to be coordinates."""
    fine = [is_number(c) and bool(re.search(r"[.,]\d|°|\d{6}", c)) for c in cells[:6]]
    return next((n for n in range(len(fine) - 1) if fine[n] and fine[n + 1]), None)
