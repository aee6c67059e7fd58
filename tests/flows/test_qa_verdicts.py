"""QA passes a good flight, and never a bad one or one that it cannot judge."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer
from stores import Site, apart, scattered, stroke

from canalscan import flows
from canalscan.infra.store import Store
from canalscan.schemas.errors import InputError
from canalscan.schemas.validation import ValidationSettings

pytestmark = pytest.mark.usefixtures("prefect_server")
AREA = (0, 2, 24, 22)
LINES = apart(scattered(np.random.default_rng(3), 60, AREA), 0.3)[:33]
PLACES = LINES.mean(axis=1)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "store", area=AREA)
    site.fly("a", 0, LINES)
    return site


def points_file(path, site, places=PLACES, **columns):
    noise_m = np.random.default_rng(1).normal(0, 0.03, np.shape(places))
    lon, lat, height_m = site.placed(places + noise_m).T
    pd.DataFrame({"lon": lon, "lat": lat, "height_m": height_m} | columns).to_csv(path, index=False)
    return path


@pytest.fixture
def validate(tmp_path):
    def validate(site, places=PLACES, file=None, detections=None, **limits):
        file = file or points_file(tmp_path / "true.csv", site, places)
        found, out = str(detections or site.url), str(tmp_path / "qa")
        return flows.validate(found, str(file), out, ValidationSettings(**limits))

    return validate


@pytest.fixture
def edit_layer(monkeypatch):
    """Changes a layer's rows as they are read."""

    def edit_layer(name, change):
        read = Store.read

        def changed(store, pointer, layer, *rest, **options):
            rows = read(store, pointer, layer, *rest, **options)
            return change(rows) if layer.name == name else rows

        monkeypatch.setattr(Store, "read", changed)

    return edit_layer


@pytest.mark.parametrize("shift_m", [(3, 0), (13.2, 17.6), (-195, 260)])
def test_a_shifted_flight_is_judged_by_its_shift(shift_m, site, validate, tmp_path):
    metrics = validate(site, PLACES + shift_m, max_rmse_m=2)
    assert metrics.passed is False and (metrics.matched, metrics.outside) == (33, 0)
    assert metrics.rmse_m == metrics.checks[0].value == pytest.approx(np.hypot(*shift_m), abs=0.05)
    assert f'<b id="rmse">{metrics.rmse_m:.3f} m' in (tmp_path / "qa/report.html").read_text()
    assert metrics.recall == 0


def test_half_a_flight_that_is_shifted_is_found(site, validate):
    metrics = validate(site, np.r_[PLACES[:20], PLACES[20:] + (0, -6)], max_rmse_m=1)
    assert metrics.passed is False and metrics.max_m == pytest.approx(6, abs=0.2)


def test_checkpoints_that_fit_no_shift_do_not_pass_on_lucky_pairs(site, validate):
    metrics = validate(site, (24, 24) - PLACES, max_rmse_m=5)
    assert metrics.passed is False and metrics.verdict == "cannot be judged"


def test_too_few_pairs_cannot_be_judged(site, validate):
    far = np.random.default_rng(0).uniform((40, 0), (400, 20), (32, 2))
    for near in (1, 4):
        metrics = validate(site, np.r_[PLACES[:near], far], max_rmse_m=1, min_recall=0.9)
        assert metrics.passed is False and metrics.verdict == "cannot be judged"
    assert validate(site, np.r_[PLACES, far, far + 500], max_rmse_m=0.1, min_recall=0.9).passed


def test_labels_pair_points_however_far_apart(site, validate, tmp_path):
    labels = [f"T{n}" for n in range(33)]
    found = points_file(tmp_path / "found.csv", site, id=labels)
    swapped = points_file(tmp_path / "true.csv", site, id=[labels[1], labels[0], *labels[2:]])
    metrics = validate(site, file=swapped, detections=found, max_error_m=0.5)
    assert metrics.passed is False
    assert metrics.max_m == pytest.approx(np.linalg.norm(PLACES[0] - PLACES[1]), abs=0.2)


def test_row_numbers_are_not_taken_for_labels(site, validate, tmp_path):
    found = points_file(tmp_path / "found.csv", site, id=range(33))
    truth = points_file(tmp_path / "true.csv", site, PLACES[::-1], id=range(33))
    assert validate(site, file=truth, detections=found, max_error_m=0.3).passed


@pytest.mark.parametrize("labelled", [True, False])
def test_a_gcp_list_gives_one_checkpoint_a_target(labelled, site, validate, tmp_path):
    x, y = Transformer.from_crs(4326, 32649, always_xy=True).transform(*site.placed(PLACES).T[:2])
    rows = [
        f"{x[n]:.3f} {y[n]:.3f} 100.0 {10 + photo}.5 20.5 DJI_{photo}.JPG" + f" C{n}" * labelled
        for photo in range(4)
        for n in range(33)
    ]
    (file := tmp_path / "gcp_list.txt").write_text("\n".join(["EPSG:32649", *rows]))
    metrics = validate(site, file=file)
    assert (metrics.matched, metrics.missed, metrics.extra) == (33, 0, 0)
    if labelled:
        file.write_text("\n".join(["EPSG:32649", *rows, rows[0].replace(" C0", " C1")]))
        with pytest.raises(InputError, match="C1 more than one position"):
            validate(site, file=file)


@pytest.mark.parametrize("suffix", ["csv", "gpkg"])
def test_height_width_and_length_errors(suffix, site, validate, tmp_path):
    lengths_m = shapely.length(shapely.linestrings(LINES))
    sizes = {"Width (cm)": ["<0.02"] + ["0.5"] * 32, "长度": lengths_m + 0.25, "height_m": 99.5}
    file = points_file(tmp_path / "true.csv", site, **sizes)
    if suffix == "gpkg":
        rows, file = pd.read_csv(file), tmp_path / "true.gpkg"
        gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(rows.lon, rows.lat), crs=4326).to_file(
            file
        )
    metrics = validate(site, file=file, max_height_rmse_m=0.4)
    errors = metrics.height_error_m, metrics.width_error_mm, metrics.length_error_m
    assert [e.bias for e in errors] == pytest.approx([0.5, 1, -0.25])
    assert [e.count for e in errors] == [33, 32, 33] and metrics.verdict == "fail"
    assert pd.read_csv(tmp_path / "qa/pairs.csv").width_error_mm.median() == 1


@pytest.mark.parametrize(
    ("status", "missed", "verdict"),
    [
        ("poor_image", 6, "fail"),
        ("not_lining", 6, "fail"),
        ("obscured", 0, "cannot be judged"),
        ("gap", 0, "cannot be judged"),
    ],
)
def test_ground_that_was_not_inspected_does_not_help_recall(
    status, missed, verdict, tmp_path, validate, edit_layer
):
    site = Site(tmp_path / "store", area=(0, 2, 40, 22))
    site.fly("a", 0, LINES, gaps=[(30, 2, 40, 22)])
    edit_layer("coverage", lambda rows: rows.replace({"status": {"gap": status}}))
    hidden = [(31 + n, 3 + n**2 / 2) for n in range(6)]
    metrics = validate(site, np.r_[PLACES, hidden], min_recall=0.9)
    assert metrics.passed is False and (metrics.missed, metrics.verdict) == (missed, verdict)
    assert metrics.unmatched_by_ground == {status: 6}


def test_a_checkpoint_on_a_pattern_is_found_and_has_no_error(tmp_path, validate, edit_layer):
    site = Site(tmp_path / "store", area=(0, 2, 60, 22))
    site.fly("a", 0, [*LINES, stroke((30, 10), (38, 10)), stroke((50, 10), (55, 10))])
    edit_layer("cracks", lambda rows: rows.assign(kind=["crack"] * 33 + ["pattern"] * 2))
    metrics = validate(site, np.r_[PLACES, [(30.5, 10), (34.8, 10)]], max_error_m=0.2, min_recall=1)
    assert metrics.passed and (metrics.matched, metrics.in_patterns, metrics.extra) == (33, 2, 1)


def test_on_a_wall_cracks_pair_by_height_too_and_a_miss_is_a_miss(tmp_path, validate):
    wall = Site(tmp_path / "store", wall=True, area=(0, 0, 30, 12))
    places = np.array([(along, up) for along in (3, 9.5, 14, 22) for up in (2, 5.5, 10)])
    wall.fly("a", 0, [stroke(place - 0.3, place + 0.3) for place in places[:-1]])
    rows = pd.read_csv(file := points_file(tmp_path / "true.csv", wall, places))
    rows.assign(lat=rows.lat + 3e-7).to_csv(file, index=False)  # 3 cm off the face
    metrics = validate(wall, file=file)
    assert (metrics.matched, metrics.missed, metrics.outside) == (11, 1, 0)
    assert metrics.height_error_m.max < 0.1


def test_checkpoints_on_an_old_datum_are_refused_or_shifted(validate, tmp_path):
    lonlat = np.array([(23.7 + 1e-4 * n, 38 + 1e-5 * n**2) for n in range(8)])
    pd.DataFrame(lonlat, columns=["lon", "lat"]).to_csv(found := tmp_path / "found.csv")
    x, y = Transformer.from_crs(4326, 2100, always_xy=True).transform(*lonlat.T)
    rows = [f"{east:.3f},{north:.3f}" for east, north in zip(x, y, strict=True)]
    (file := tmp_path / "true.csv").write_text("\n".join(["EPSG:2100", "easting,northing", *rows]))
    with pytest.raises(InputError, match="--pose-crs"):
        validate(None, file=file, detections=found)
    assert validate(None, file=file, detections=found, pose_crs="EPSG:4326").max_m < 0.01
