import json
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pytest
import shapely
from pictures import DJI, tagged_photo
from pose_files import taken

from canalscan.schemas.settings import Settings
from canalscan.tasks.geometry.grid import SiteGrid
from canalscan.tasks.inspect.preview import preview_flight

GRID = SiteGrid(112.5, 33)
# At 30 m these pictures take in 45 m across and 30 m along the track, at 75 mm a pixel.
COARSE = {"focal_length_px": 400, "detection": {"max_gsd_mm": 100}}


def fly(folder, strips_x=(0, 13.5, 27), **tags):
    """Northward and back, with a photo every 6 m."""
    for strip, x in enumerate(strips_x):
        for step in range(6):
            n, y = 6 * strip + step, 6 * (5 - step if strip % 2 else step)
            lon, lat = GRID.to_lonlat(np.array([[x, y]]))[0]
            xmp = {"GpsLongitude": lon, "GpsLatitude": lat, "GimbalYawDegree": 180 * (strip % 2)}
            exif = taken(2 * n) | {"Make": "DJI", "Model": "M3E"}
            tagged_photo(folder / f"{n}.jpg", DJI | xmp | tags, exif, size=(600, 400))
    return str(folder)


def test_resolution_overlap_and_cameras(tmp_path):
    preview = preview_flight(fly(tmp_path), Settings(height_above_ground_m=30, **COARSE))
    expected, (camera,) = preview.expected, preview.cameras
    assert (expected.gsd_mm.median, expected.forward_overlap, expected.side_overlap) == (
        75,
        0.8,
        0.7,
    )
    assert (camera.name, camera.photos, preview.spacing_m) == ("DJI M3E", 18, 6)
    assert (preview.pose_sources, preview.gnss) == ({"xmp": 18}, {"fixed": 18})
    assert str(preview.last_captured_at) == "2026-05-14 12:00:34" and preview.complete

    too_high = preview_flight(str(tmp_path), Settings(height_above_ground_m=60, **COARSE))
    assert too_high.expected.too_coarse_m2 == too_high.expected.area_m2 and not too_high.complete


def test_a_missed_strip_is_an_expected_gap(tmp_path):
    preview = preview_flight(fly(tmp_path, (0, 55)), Settings(height_above_ground_m=30, **COARSE))
    (gap,) = preview.expected.gaps
    assert gap.area_m2 == pytest.approx(10 * 51, rel=0.03) and not preview.complete
    assert GRID.to_xy(np.array([[gap.lon, gap.lat]]))[0] == pytest.approx([27.5, 15], abs=5)


def test_with_no_height_it_says_what_it_can(tmp_path):
    unknown = preview_flight(fly(tmp_path / "a", [0]), Settings(**COARSE))
    assert (unknown.expected, unknown.gsd_mm_per_m, unknown.complete) == (None, 2.5, True)
    assert "--height-above-ground" in unknown.notes[0]
    hinted = preview_flight(fly(tmp_path / "b", [0], RelativeAltitude=20), Settings(**COARSE))
    assert (hinted.expected.height_source, hinted.expected.gsd_mm.median) == ("take_off", 50)
    assert hinted.expected.side_overlap is None and "take-off" in hinted.notes[0]


def test_a_wall_by_its_foot_line_or_by_laser(tmp_path):
    level = {"GimbalPitchDegree": 0, "GimbalYawDegree": 90}
    photos = fly(tmp_path / "photos", [0], **level)
    assert "--wall" in preview_flight(photos, Settings(**COARSE)).notes[0]
    foot = GRID.shape_to_lonlat(shapely.LineString([(10, -5), (10, 35)]))
    gpd.GeoSeries([foot], crs=4326).to_file(tmp_path / "foot.geojson")
    drawn = preview_flight(photos, Settings(wall=str(tmp_path / "foot.geojson"), **COARSE))
    fly(tmp_path / "photos", [0], LRFStatus="Normal", LRFTargetDistance=10, **level)
    for wall in (drawn.expected, preview_flight(photos, Settings(**COARSE)).expected):
        assert (wall.surface, wall.gsd_mm.median, wall.forward_overlap) == ("wall", 25, 0.6)


def test_a_dsm_in_another_datum_is_pointed_out(flight):
    expected = preview_flight(flight.photos, flight.settings).expected
    assert (expected.height_source, expected.gap_m2) == ("dsm", 0)
    lower = flight.settings.model_copy(
        update={"height_above_ground_m": expected.height_m.median / 2}
    )
    preview = preview_flight(flight.photos, lower)
    assert preview.expected.gsd_mm.median == pytest.approx(expected.gsd_mm.median / 2, rel=0.03)
    assert "height datums differ" in preview.notes[0]


def test_the_command_prints_json_and_loads_neither_prefect_nor_dask(tmp_path):
    fly(tmp_path, [0], RelativeAltitude=30)
    (tmp_path / "empty.jpg").touch()
    program = [sys.executable, "-X", "importtime", "-m", "canalscan.flows.cli"]
    done = subprocess.run([*program, "inspect", tmp_path, "--json"], capture_output=True, text=True)
    assert done.returncode == 3
    assert json.loads(done.stdout)["rejected"] == {"empty.jpg": "the file is empty"}
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "shapely" in loaded and not loaded & {"prefect", "dask", "distributed", "torch"}
