"""A file as rows of cells, before anything is known of what they mean."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any
from warnings import catch_warnings

from charset_normalizer import from_bytes

from ....infra import storage
from ....schemas.errors import InputError
from .markup import check_zip

MAX_TABLE_BYTES = 200 * 2**20
MAX_ROWS = 1_100_000  # a full Excel sheet passes
MAX_LINE_CHARS = 100_000
HEAD_ROWS = 100
HEAD_BYTES = 64 * 1024
SPACES = " "
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SWALLOWED_ROW = re.compile(r"\n.*\d[.,]\d{3}")  # a note may run over lines, but not coordinates

Row = tuple[int, list[str]]  # line number and cells


@dataclass(frozen=True)
class Worksheet:
    """A text file, or one sheet of a workbook."""

    name: str
    head: list[str]  # the first lines, unsplit
    splittings: dict[str, Callable[[], Iterator[Row]]]  # the filled rows, by separator


def clean(cell: str) -> str:
    """Strip a cell of invisible characters, and of the quoting that spreadsheets add."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u200b", "").replace("\ufeff", "")
    cell = cell.strip()
    if cell.startswith('="') and cell.endswith('"'):  # how exports keep leading zeros from Excel
        return cell[2:-1]
    return cell[1:].removesuffix("'") if cell.startswith("'") else cell


def read_limited(url: str, limit_bytes: int = MAX_TABLE_BYTES) -> bytes:
    """Read a file, refusing one that is past a size limit."""
    if storage.size_bytes(url) > limit_bytes:
        raise InputError(f"{url} is larger than the limit of {limit_bytes >> 20} MB.")
    return storage.read_bytes(url)


def read_text(url: str, limit_bytes: int = MAX_TABLE_BYTES) -> str:
    """Read a text file in whichever encoding it has."""
    data = read_limited(url, limit_bytes)
    return data.decode(detect_encoding(url, data), "replace").removeprefix("\ufeff")


def read_lines(url: str) -> Iterator[str]:
    """Read a text file's lines, within the limits for tables."""
    return _text_lines(url, read_limited(url))()


def read_sheets(url: str, head_only: bool = False) -> list[Worksheet]:
    """Open a text file or workbook. `head_only` fetches only the start of a text file."""
    is_workbook = url.lower().endswith((".xlsx", ".xlsm"))
    if head_only and not is_workbook:
        data = storage.read_bytes(url, 0, HEAD_BYTES)
        if len(data) == HEAD_BYTES:
            end = max(data.rfind(b"\n"), data.rfind(b"\r"), 0) + 1
            data = data[: end + data.startswith(b"\xff\xfe")]
    else:
        data = read_limited(url)
    if data.startswith(b"PK\3\4"):
        return _workbook_sheets(url, data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{url} is an old or encrypted Excel file. Save it as xlsx or CSV.")
    lines = _text_lines(url, data)
    splittings = {mark: partial(_split, url, lines, mark) for mark in (*",;\t|", SPACES)}
    return [Worksheet("", list(islice(lines(), HEAD_ROWS)), splittings)]


def _text_lines(url: str, data: bytes) -> Callable[[], Iterator[str]]:
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
        raise _too_many_rows(url)
    return partial(_lines, url, data, detect_encoding(url, data))


def _too_many_rows(url: str) -> InputError:
    return InputError(f"{url} has more than the limit of {MAX_ROWS:,} rows.")


def detect_encoding(url: str, data: bytes) -> str:
    """Detect a text's encoding, preferring UTF-8."""
    sample = data if len(data) < 2**22 else data[: data.rfind(b"\n", 0, 2**22) & (2**22 - 2)]
    # Columns of digits look like noise in any encoding, so none is dropped for that.
    if not (matches := from_bytes(sample, threshold=math.inf, cp_isolation=_ENCODINGS)):
        raise InputError(f"{url} is not a text file. Save it as CSV (UTF-8) or xlsx.")
    return min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset).encoding


def _lines(url: str, data: bytes, encoding: str) -> Iterator[str]:
    file = io.TextIOWrapper(io.BytesIO(data), encoding, "replace")
    while line := file.readline(MAX_LINE_CHARS + 1):
        if len(line) > MAX_LINE_CHARS:
            raise InputError(f"{url} has a line past the limit of {MAX_LINE_CHARS:,} characters.")
        yield line.replace("，", ",").replace("；", ";").strip("\ufeff\x1a")


def _split(url: str, lines: Callable[[], Iterator[str]], separator: str) -> Iterator[Row]:
    """Split lines into cells at one separator, leaving out empty rows."""
    source = map(_single_spaced, lines()) if separator == SPACES else lines()
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            text = "".join(cells)
            if reader.line_num > line and _SWALLOWED_ROW.search(text):
                raise csv.Error
            if text.strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{url}, line {line}: a quotation is not closed.") from error


def _single_spaced(line: str) -> str:
    line = " ".join(line.split())
    return line.replace("'", '"') if line.startswith("'") else line


def _workbook_sheets(url: str, data: bytes) -> list[Worksheet]:
    import openpyxl  # slow to import, and most tables are text

    check_zip(url, data)
    try:
        with catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:  # openpyxl raises many kinds on damaged files
        raise InputError(f"{url} is not an xlsx workbook. Save it as xlsx or CSV.") from error
    sheets = []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            rows = partial(_sheet_rows, url, sheet)
            head = [" ".join(cells) for _, cells in islice(rows(), HEAD_ROWS)]
            sheets.append(Worksheet(sheet.title, head, {"": rows}))
    return sheets


def _sheet_rows(url: str, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size
    try:
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if line > MAX_ROWS:
                raise _too_many_rows(url)
            cells = [_cell_text(value) for value in values]
            if "".join(cells).strip():
                yield line, cells
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{url} is a damaged workbook.") from error


def _cell_text(value: object) -> str:
    # In full, so that neither a decimal point nor an exponent can be taken for anything else.
    if isinstance(value, float):
        return f"{value:.10f}" if value % 1 else f"{value:.0f}"
    return "" if value is None else str(value)
