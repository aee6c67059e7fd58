"""Rendered walls flown from 5 m with RTK's errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from flights import link_photos, run
from pyproj import Geod

from canalscan.schemas.errors import InputError
from canalscan.schemas.wall import WallSettings
from canalscan.tasks.render.marks import Stroke
from canalscan.tasks.render.spec import FlightSpec
from canalscan.tasks.render.wall import CANVAS_FOOT_M, FOOT_HEIGHT_M, render_wall

SPEC = FlightSpec(
    seed=201, width_px=2400, height_px=1600, gsd_mm=1.96, strips=4, photos_per_strip=9, cracks=8
)
JOINTS_MM = {2.0: 60, 6.0: 35}  # by station
UNDESCRIBED = {"wall": None, "face": WallSettings()}


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    joints = [
        Stroke(
            CANVAS_FOOT_M + np.array([[station_m, -3], [station_m, 7]]), np.full(2, mm / 1000), 0.75
        )
        for station_m, mm in JOINTS_MM.items()
    ]
    return render_wall(SPEC, str(tmp_path_factory.mktemp("wall")), others=joints)


def beside_truth(result, wall):
    """Each true crack with the nearest that was found, and their distance in 3D."""
    found, truth = result.layer("cracks").query("kind == 'crack'"), pd.read_csv(wall.checkpoints)
    pairs = found.merge(truth, how="cross", suffixes=("", "_true"))
    level_m = Geod(ellps="WGS84").inv(pairs.lon, pairs.lat, pairs.lon_true, pairs.lat_true)[2]
    pairs["error_m"] = np.hypot(level_m, pairs.height_m - pairs.height_m_true)
    pairs = pairs.sort_values("error_m").drop_duplicates("id")
    assert len(found) == len(truth) == pairs.crack_id.nunique()
    assert np.sqrt((pairs.error_m**2).mean()) <= 0.07
    assert (pairs.width_mm - pairs.width_mm_true).abs().mean() <= 1.5
    assert (pairs.length_m / pairs.length_m_true - 1).abs().median() <= 0.08
    return pairs


def test_a_wall_given_by_its_foot_line(wall, scheduler, tmp_path):
    result = run(wall, tmp_path, scheduler)
    pairs = beside_truth(result, wall)
    assert (pairs.station_m - pairs.station_m_true).abs().max() < 0.1
    for crack in pairs.itertuples():
        heights_m = shapely.get_coordinates(crack.geometry, include_z=True)[:, 2]
        elevation = shapely.from_wkt(crack.face_wkt)
        assert shapely.get_coordinates(elevation)[:, 1] == pytest.approx(heights_m, abs=0.002)
        assert elevation.length == pytest.approx(crack.length_m, rel=0.03)

    joints = result.layer("cracks").query("kind == 'open_joint'")
    assert joints.station_m.tolist() == pytest.approx([2.0], abs=0.1)
    assert joints.width_mm.tolist() == pytest.approx([60], abs=5)

    seen = shapely.union_all(shapely.from_wkt(result.layer("coverage").face_wkt))
    top_m = wall.settings.face.top_height_m
    assert result.summary.complete and seen.bounds[1::2] == pytest.approx(
        (FOOT_HEIGHT_M, top_m), abs=0.001
    )


def test_a_missed_top_row_is_a_gap(wall, scheduler, tmp_path):
    photos = link_photos(wall.photos, tmp_path / "low", slice(9))
    coverage = run(wall, tmp_path / "store", scheduler, photos).layer("coverage")
    gap = shapely.union_all(shapely.from_wkt(coverage.query("status == 'gap'").face_wkt))
    assert gap.area > 8 and gap.bounds[1] > FOOT_HEIGHT_M + 1.5


def test_a_leaning_face_is_fitted_from_tie_points(scheduler, tmp_path):
    spec = replace(SPEC, seed=202, strips=3, photos_per_strip=7, cracks=5, bearing_deg=200)
    dam = render_wall(spec, str(tmp_path / "dam"), lean_deg=25, pitch_deg=-15)
    beside_truth(run(dam, tmp_path / "store", scheduler, **UNDESCRIBED), dam)


def test_a_curved_wall_is_worked_in_stretches(scheduler, tmp_path):
    spec = replace(SPEC, seed=203, strips=2, photos_per_strip=12, cracks=5)
    arch = render_wall(spec, str(tmp_path / "arch"), radius_m=25)
    pairs = beside_truth(run(arch, tmp_path / "store", scheduler), arch)
    assert (pairs.station_m - pairs.station_m_true).abs().max() < 0.1
    assert len(list(tmp_path.glob("store/findings/*/*/0*.msgpack"))) == 2


def test_one_level_photo_needs_a_laser_range_or_a_foot_line(wall, scheduler, tmp_path):
    photos = link_photos(wall.photos, tmp_path / "one", slice(13, 14))
    with pytest.raises(InputError, match="--wall"):
        run(wall, tmp_path / "store", scheduler, photos, **UNDESCRIBED)
    spec = replace(SPEC, seed=204, strips=1, photos_per_strip=1, cracks=1, laser=True)
    ranged = render_wall(replace(spec, forward_overlap=0.3, side_overlap=0.3), str(tmp_path / "r"))
    (crack,) = (
        run(ranged, tmp_path / "store", scheduler, **UNDESCRIBED).layer("cracks").itertuples()
    )
    truth = pd.read_csv(ranged.checkpoints).iloc[0]
    assert crack.height_m == pytest.approx(truth.height_m, abs=0.2)
    assert crack.length_m == pytest.approx(truth.length_m, rel=0.08)
