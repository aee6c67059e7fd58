"""A user's graded samples, from a table."""

import csv
import io
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ...infra import storage
from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..tables.numbers import decimal_mark, parse_number
from ..tables.reader import MAX_TABLE_BYTES, read_text

_FIGURES = ("gap_mm", "residual_mm", "ripple_mm")
_VERDICTS = dict.fromkeys(("safe", "low", "moderate"), False)
_VERDICTS |= dict.fromkeys(("danger", "dangerous", "high", "critical"), True)


@dataclass(frozen=True)
class Samples:
    figures_mm: Array  # D, R and H, a row for each
    grades: Array  # True for dangerous, or else the danger factor that each should have


def read_samples(url: str) -> Samples:
    """Rows with no grade are passed over, so a whole list of cracks may be graded in part."""
    table = _cells(url).rename(columns=lambda name: str(name).strip().casefold())
    if any(list(table.columns).count(name) != 1 for name in (*_FIGURES, "grade")):
        raise InputError(
            f"{url} needs one column each named {', '.join(_FIGURES)} and grade. "
            "`detect --scale` writes the first three; grade is yours."
        )
    table = table[[*_FIGURES, "grade"]].fillna("").map(lambda cell: cell.strip().casefold())
    rows = {int(n) + 2: cells for n, *cells in table.itertuples() if cells[-1]}
    mark = decimal_mark(cell for cells in rows.values() for cell in cells)

    def number(line: int, name: str, cell: str) -> float:
        try:
            if (value := parse_number(cell, mark)) < 0:
                raise ValueError("is negative")
        except ValueError as error:
            hint = " Grade all rows as safe or danger, or all with a number." * (name == "grade")
            raise InputError(f"{url}, line {line}: {name} {cell[:40]!r} {error}.{hint}") from error
        return value

    figures_mm = [
        [number(line, *cell) for cell in zip(_FIGURES, cells, strict=False)]
        for line, cells in rows.items()
    ]
    in_words = any(cells[-1] in _VERDICTS for cells in rows.values())
    grades = []
    for line, (*_, grade) in rows.items():
        if in_words and grade not in _VERDICTS:
            raise InputError(
                f"{url}, line {line}: the grade {grade[:40]!r} is none of {', '.join(_VERDICTS)}."
            )
        grades.append(_VERDICTS[grade] if in_words else number(line, "grade", grade))
    return Samples(np.reshape(figures_mm, (-1, 3)), np.array(grades))


def _cells(url: str) -> pd.DataFrame:
    if storage.size_bytes(url) > MAX_TABLE_BYTES:
        raise InputError(f"{url} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB.")
    try:
        if url.lower().endswith(".xlsx"):
            return pd.read_excel(io.BytesIO(storage.read_bytes(url)), dtype=str, engine="openpyxl")
        text = io.StringIO(read_text(url))
        return pd.read_csv(text, sep=None, engine="python", dtype=str, skip_blank_lines=False)
    except (ValueError, KeyError, BadZipFile, csv.Error) as error:
        raise InputError(f"{url} is not a CSV or xlsx table: {error}") from error
