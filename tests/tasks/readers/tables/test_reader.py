import io
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from marks import read_marks
from pose_files import saved_again, workbook
from pyproj import CRS

from canalscan.schemas.errors import InputError
from canalscan.tasks.flight.locate.gcp_list import Mark
from canalscan.tasks.readers.tables.numbers import parse_degrees, parse_number, parse_time_of_day_s
from canalscan.tasks.readers.tables.positions import read_positions, settle
from canalscan.tasks.readers.tables.reader import read_table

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
    "Windows-1252 with degree signs": CLEAN.replace("32.5125", "32°30'45\"").encode("cp1252"),
    "GBK with degrees in words": CHINESE.replace("32.5125", "北纬32度30分45秒").encode("gbk"),
    "packed degrees": CLEAN.replace("lat", "lat (dd.mmss)")
    .replace("32.5125", "32.3045")
    .replace("32.25", "32.15")
    .encode(),
    "units between spaces": CLEAN.replace("height", "height (m)").replace(",", " ").encode(),
    "typographic minus": CLEAN.replace("-", "−", 1).encode(),
    "a remark below": (CLEAN + "Surveyed by crew 2\n").encode(),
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
        ("x y z id\n1 2 A\n", "line 2: fewer values"),
        ('x,y,z,note\n1.000,2,3,"a\n4.000,5,6,b\n', "line 2: a quotation is not closed"),
        ("", "is empty"),
        ("Rechts,Hoch,Höhe\n1.25,2.25,3\n", r"starts 'Rechts.*\[columns\]"),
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


@pytest.mark.parametrize(
    "cell", ["13:05:09.5", "5/14/2026 1:05:09.5 PM", "2026.05.14 13.05.09,5", "306309.5"]
)
def test_times_of_day(cell):
    assert parse_time_of_day_s(cell) == 13 * 3600 + 5 * 60 + 9.5


@pytest.mark.parametrize("name", ["table5-checkpoints.csv", "table5-detections.csv"])
def test_table_5_saved_again(name, data, tmp_path):
    def points(path):
        table, crs = read_table(str(path)), CRS("+proj=tmerc +lon_0=120 +x_0=1000000 +ellps=WGS84")
        readings = read_positions(table, crs, None, "--crs")
        return table.cells["id"], settle("", readings, np.array([[111.8, 32.7]])).lonlat.tolist()

    text, expected = (data / "paper" / name).read_text(), points(data / "paper" / name)
    assert len(expected[0]) == 12
    for form, content in (saved_again(text) | {"bare": text.partition("\n")[2].encode()}).items():
        (tmp_path / form).write_bytes(content)
        assert points(tmp_path / form) == expected, form


def test_coordinates_that_a_spreadsheet_rounded_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("id,northing,easting\nA,3.64813E+06,228722.356\n")
    with pytest.raises(InputError, match=r"line 2.*lost its digits"):
        read_positions(read_table(str(tmp_path / "t.csv")), CRS(32650), None, "--crs")


def test_names_that_start_with_a_hash_are_not_comments(tmp_path):
    (tmp_path / "t.csv").write_text("id,lat,lon\n#1,32.5,111.5\n#2,32.6,111.6\n")
    assert read_table(str(tmp_path / "t.csv")).cells["id"] == ["#1", "#2"]


def test_tables_on_two_sheets_are_refused(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook([["lat", "lon"], [1.5, 2.5]])))
    book.copy_worksheet(book.active)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="'Sheet' and on sheet 'Sheet Copy'"):
        read_table(str(tmp_path / "t.xlsx"))


@pytest.mark.parametrize(
    "content",
    [
        b"EPSG:32633;;;;;;\r\n1,5;2,5;3;10,5;20,5;a b.jpg;A\r\n",
        b"EPSG:32633\nlabel,photo,column,row\nA,a b.jpg,10.5,20.5\n",
        workbook([["EPSG:32633"], [1.5, 2.5, 3, 10.5, 20.5, "a b.jpg", "A"]]),
    ],
    ids=["through Excel", "with headings", "xlsx"],
)
def test_marks_go_through_the_same_reader(content, tmp_path):
    (tmp_path / "marks").write_bytes(content)
    assert read_marks(str(tmp_path / "marks")) == (CRS(32633), [Mark("A", "a b.jpg", 10, 20)])


def with_sheet_xml(change):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook([["lat", "lon"], [1.5, 2.5]]))) as source,
        zipfile.ZipFile(file, "w") as target,
    ):
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, change(data) if "sheet1" in name else data)
    return file.getvalue()


def test_limits(tmp_path):
    stated_huge = bytearray(with_sheet_xml(lambda xml: xml))
    size_at = stated_huge.rindex(b"PK\1\2") + 24
    stated_huge[size_at : size_at + 4] = (2**31).to_bytes(4, "little")
    for content, words in (
        (b"lat,lon\n" + b"1,2\n" * 1_200_000, "1,100,000 rows"),
        (b"lat,lon\n" + b"1," * 100_000, "100,000 characters"),
        (with_sheet_xml(lambda _: b"<a>" * 10_000), "100 levels"),
        (with_sheet_xml(lambda xml: b'<!DOCTYPE a [<!ENTITY a "b">]>' + xml), "entities"),
        (stated_huge, "unpacks to more than"),
    ):
        (tmp_path / "t").write_bytes(content)
        with pytest.raises(InputError, match=words):
            read_table(str(tmp_path / "t"))
    with (tmp_path / "t").open("wb") as file:
        file.truncate(201 * 2**20)
    with pytest.raises(InputError, match="limit of 200 MB"):
        read_table(str(tmp_path / "t"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.integers(0, 700), st.integers(0, 30), st.text('<>/"= rcvA19', max_size=6), st.booleans())
def test_a_damaged_workbook_gives_rows_or_our_own_error(tmp_path, start, length, piece, in_xml):
    def spoil(data):
        return data[:start] + piece.encode() + data[start + length :]

    (tmp_path / "t.xlsx").write_bytes(with_sheet_xml(spoil) if in_xml else spoil(workbook([[1]])))
    with suppress(InputError):
        table = read_table(str(tmp_path / "t.xlsx"))
        assert len(table.degrees("lat")) == len(table.lines)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.sampled_from([*' ,;\t\n"#', "12.125", "7", "a.jpg", "EPSG:4326\n"]), max_size=30)
)
def test_any_mark_list_gives_marks_or_our_own_error(tmp_path, pieces):
    (tmp_path / "t").write_text("".join(pieces))
    with suppress(InputError):
        assert all(mark.label and mark.photo for mark in read_marks(str(tmp_path / "t"))[1])


def test_a_space_after_each_comma_is_not_the_separator(tmp_path):
    (path := tmp_path / "posts.csv").write_text(
        "name, chainage, lat, lon, canal\nP1, K12+000, 33.00014, 112.49037, Main canal\n"
    )
    table = read_table(str(path), {"id": "chainage", "camera": "canal"})
    assert (table.cells["id"], table.cells["camera"]) == (["K12+000"], ["Main canal"])
