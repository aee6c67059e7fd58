"""Files from real surveys. Each expected value is read off the file itself."""

import shutil

import geopandas as gpd
import numpy as np
import pytest
from marks import read_marks
from pictures import tagged_photo
from pose_files import flight_in, frames_of
from pyproj import CRS, Geod, Transformer

from canalscan.schemas.errors import InputError
from canalscan.schemas.settings import Settings
from canalscan.tasks.flight.locate.gcp_list import Mark
from canalscan.tasks.geometry.attitude import from_aircraft, from_gimbal
from canalscan.tasks.readers.site.canals import read_canals
from canalscan.tasks.readers.tables.positions import read_positions
from canalscan.tasks.readers.tables.reader import read_table

GEO_LONLAT = Transformer.from_crs(2154, 4171, always_xy=True).transform(
    372319.83371935535, 6787122.637496997
)
# A photo that the file names; its position and source; and its angles, if the file has any.
POSE_FILES = {
    "mrk/DJI_202211061253_001_Timestamp.MRK": (
        "DJI_20221106131302_0003.JPG", (101.02308786, 14.51620816, 173.622), "mrk single", None,
    ),
    "mrk/autel_101FTASK_Timestamp.mrk": (
        "MAX_0002.JPG", (16.4759271684, 47.6436873208, 512.998), "mrk fixed", None,
    ),
    "pos/exiftool_export_agung.csv": (
        "DJI_20251002120847_0345_D.JPG",
        (115 + 27 / 60 + 42.59 / 3600, -8 - 17 / 60 - 39.3 / 3600, 1131.876),
        "exiftool single",
        from_gimbal(np.array([-90.1, -80, 0])),
    ),
    "pos/odm_geo.txt": (
        "e4a3e19e-7cd8-4906-b536-b9d2c3bb843a.JPG",
        (*GEO_LONLAT, 65.2723463138085),
        "geo table",
        from_aircraft(np.array([161.50097472244306, 27.73679716277482, 1.8770540181260982])),
    ),
    "pos/share_TransformedPOS3_CC.txt": (
        "X00002.JPG", (100.80371016, 13.79502051, 0), "pos table",
        from_gimbal(np.array([147.44, -89.98, -0.56])),
    ),
    "pos/share_raw_0317_0003.txt": (
        "X00002.JPG", (100.80371008, 13.7950205, -7.305706), "pos single", None,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", POSE_FILES)
def test_pose_files_are_found_and_read(name, data, tmp_path):
    photo, position, source, rotation = POSE_FILES[name]
    tagged_photo(tmp_path / photo, {})
    shutil.copy(data / "sidecars" / name, tmp_path)
    pose = frames_of(tmp_path)[photo].pose
    assert (pose.lon, pose.lat, pose.height_m) == pytest.approx(position, abs=1e-9)
    assert f"{pose.source} {pose.gnss}" == source
    if rotation is None:
        assert pose.mount == "unknown"
    else:
        angles_deg = np.array([pose.yaw_deg, pose.pitch_deg, pose.roll_deg])
        assert from_gimbal(angles_deg) == pytest.approx(rotation)


def test_a_headerless_file_needs_one_tag_to_settle_it(data, tmp_path):
    tagged_photo(tmp_path / "DJI_0570.JPG", {})
    shutil.copy(data / "sidecars/pos/imageData_headerless.txt", tmp_path)
    with pytest.raises(InputError, match="longitude before latitude or"):
        flight_in(tmp_path)
    tagged_photo(tmp_path / "DJI_0571.JPG", {"GpsLatitude": 22.79267, "GpsLongitude": 86.18922})
    pose = frames_of(tmp_path)["DJI_0570.JPG"].pose
    assert (pose.lon, pose.lat, pose.height_m) == pytest.approx((86.189225, 22.7926734, 260.45))
    angles_deg = np.array([pose.yaw_deg, pose.pitch_deg, pose.roll_deg])
    assert from_gimbal(angles_deg) == pytest.approx(from_aircraft(np.array([118.3, -1.5, 0.3])))


@pytest.mark.parametrize(("name", "limit_deg"), [("odm_lla_rpy.csv", 1e-6), ("odm_xyz_opk.csv", 3)])
def test_opendronemaps_exports_agree_with_the_tags(name, limit_deg, data):
    folder = data / "flights/tuniu"
    tagged = frames_of(folder / "images")
    for path, frame in frames_of(folder / "images", pos=folder / "truth" / name).items():
        a, b = frame.pose, tagged[path].pose
        assert a.source != "xmp" and (a.lon, a.lat) == pytest.approx((b.lon, b.lat), abs=1e-6)
        apart_deg = np.subtract(*((p.yaw_deg, p.pitch_deg, p.roll_deg) for p in (a, b)))
        assert np.abs((apart_deg + 180) % 360 - 180).max() < limit_deg


def test_metashapes_calibration_is_the_lens_of_photos_of_its_size(data, tmp_path):
    shutil.copy(data / "cameras/dji_xtr.jpg", tmp_path)
    shutil.copy(data / "sidecars/metashape/xt_calibration.xml", tmp_path)
    flight = flight_in(tmp_path)
    lens = flight.frames[0].lens
    assert not flight.frames[0].excluded and len(flight.sidecars) == 1
    assert (lens.fx_px, lens.cx_px, lens.cy_px) == pytest.approx((741.153116, 329.590, 264.038728))
    assert lens.distortion == pytest.approx(
        (-0.02603, 0.23460, 0.00385, 0.00866, 0.18332), abs=1e-5
    )


def test_metashapes_markers_are_checkpoints_on_an_old_datum(data):
    table = read_table(str(data / "sidecars/metashape/xt_markers.txt"))
    assert (len(table.lines), table.cells["id"][0]) == (30, "Cross_top")
    with pytest.raises(InputError, match=r"CH1903\+, an old datum"):
        read_positions(table, None, None, "--crs")
    (reading,) = [r for r in read_positions(table, None, CRS(4326), "--crs") if r.as_headed]
    to_lonlat = Transformer.from_crs(2056, 4326, always_xy=True)
    expected = to_lonlat.transform(2507653.778653, 1139211.545965)
    assert reading.lonlat[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "epsg", "count", "first"),
    [
        ("copr", 32611, 27, Mark("gcp02", "IMG_0037.jpg", 3608.8727839973153, 2293.2951481487607)),
        (
            "helenenschacht",
            4326,
            35,
            Mark("1", "MAX_0029.JPG", 2500.595418408543, 2451.5052112575277),
        ),
    ],
)
def test_gcp_lists_are_marks_and_not_poses(name, epsg, count, first, data, tmp_path):
    path = data / f"sidecars/gcp/{name}_gcp_list.txt"
    crs, marks = read_marks(str(path))
    assert (crs.to_epsg(), len(marks), marks[0]) == (epsg, count, first)
    with pytest.raises(InputError, match="list of marks"):
        flight_in(tagged_photo(tmp_path / first.photo).parent, pos=path)


def test_the_flights_canal_is_taken_from_a_map_of_four_and_its_pieces_merged(data):
    url = str(data / "sidecars/canal/dengzhou_canals.geojson")
    ends = np.array([[111.847348, 32.720847], [112.048761, 32.864733]])
    canals = read_canals(Settings(centerline=url), np.r_[ends, [[111.9164, 32.8795]]], 50)
    length_m = Geod(ellps="WGS84").geometry_length(gpd.read_file(url).geometry[0])
    chainages_m = canals.lines[0].measure(ends)[:, 0].tolist()
    assert chainages_m == pytest.approx([0, length_m], abs=0.01)
