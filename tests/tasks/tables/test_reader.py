from contextlib import suppress

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from canalscan.schemas.errors import InputError
from canalscan.tasks.tables.numbers import parse_degrees, parse_number
from canalscan.tasks.tables.reader import read_table

CLEAN = "id,lat,lon,height\nA,32.5125,-111.75,1171.845\nB,32.25,-111.5,171.845\n"
CHINESE = CLEAN.replace("id,lat,lon,height", "点号,纬度,经度,高程（m）")
SAVED = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "aligned with spaces": CLEAN.replace(",", "    ").encode(),
    "title and empty rows": ("Survey, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n")).encode(),
    "units row and total row": (
        CLEAN.replace("\n", "\n,deg,deg,[m]\n", 1) + "Total,1,2,3"
    ).encode(),
    "GBK": CHINESE.encode("gbk"),
    "units and case": CLEAN.replace("id,lat,lon,height", "No.,B,L,ALTITUDE (m)").encode(),
    "thousands": CLEAN.replace("1171.845", '"1,171.845"').encode(),
    "degrees, minutes, seconds": CLEAN.replace("32.5125,-111.75", "32°30'45″N,111°45'W").encode(
        "utf-8"
    ),
}


def assert_clean_values(table):
    assert table.cells["id"] == ["A", "B"]
    assert table.degrees("lat") == pytest.approx([32.5125, 32.25])
    assert table.degrees("lon") == pytest.approx([-111.75, -111.5])
    assert table.numbers("height") == pytest.approx([1171.845, 171.845])


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "t.csv").write_bytes(SAVED[form])
    assert_clean_values(read_table(str(tmp_path / "t.csv")))


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Title"],
        [],
        ["ID", "Lat", "Lon", "Height"],
        ["A", 32.5125, -111.75, 1171.845],
        ["B", 32.25, -111.5, 171.845],
    ):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert_clean_values(read_table(str(tmp_path / "t.xlsx")))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x;y;z\n1;2;1,234\n", "line 2.*decimal comma or a thousands comma"),
        ("x,y,z\n1,5,2,5,3\n", "line 2: more values"),
        ("x,y,z\n1,2,tall\n", "line 2.*'tall' is not a number"),
        ("x,y,z,z\n1,2,3,4\n", "two columns"),
        ("1,2,3\n4,5,6\n", "no row of column names"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(text, words, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_table(str(tmp_path / "t.csv")).numbers("height")


@given(st.decimals(-(10**7), 10**7, places=3), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers(value, marks):
    text = f"{value:,}".translate(str.maketrans(",.", marks))
    assert parse_number(text, marks[1]) == float(value)


@given(st.floats(-180, 180))
def test_decimal_degrees(value):
    assert parse_degrees(f"{value:.8f}") == pytest.approx(value, abs=1e-8)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("0123456789.,;\t\n\"'-°NSe ", max_size=40).map(str.encode) | st.binary(max_size=40))
def test_any_content_gives_rows_or_our_own_error(tmp_path, body):
    (tmp_path / "t.csv").write_bytes(b"lat,lon,z\n" + body)
    with suppress(InputError):
        table = read_table(str(tmp_path / "t.csv"))
        assert len(table.degrees("lat")) == len(table.numbers("height")) == len(table.lines)
