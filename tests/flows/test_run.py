import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import fsspec
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from flights import SMALL, command, link_photos, render, run, site_options
from PIL import Image, ImageFilter
from prefect import get_client

from canalscan import flows
from canalscan.schemas.errors import InputError
from canalscan.schemas.layers import LAYERS
from canalscan.tasks.render.spec import PlacedCrack


@pytest.fixture(scope="module")
def result(flight, scheduler, tmp_path_factory):
    return run(flight, tmp_path_factory.mktemp("store"), scheduler)


def assert_layers_open_everywhere(store):
    validator = Path(sys.executable).with_name("geoparquet-validator")
    for layer in LAYERS:
        table = gpd.read_parquet(store / layer.name)
        assert table.crs == "OGC:CRS84"
        assert list(table.columns) == [name for name in layer.schema.names if name != "bbox"]
        assert table.geometry.dropna().is_valid.all()
        query = f"select count(*) from '{store}/{layer.name}/**/*.parquet'"
        assert duckdb.sql(query).fetchall() == [(len(table),)]
        for path in (store / layer.name).iterdir():
            check = subprocess.run([validator, "check", path], capture_output=True, text=True)
            assert check.returncode == 0, check.stdout + check.stderr


def test_each_crack_is_found_once_and_measured(flight, result):
    metrics = result.validate(flight.checkpoints)
    assert (metrics.matched, metrics.missed, metrics.extra) == (SMALL.cracks, 0, 0)
    assert metrics.rmse_m < 0.07
    rows = result.beside_truth(flight.checkpoints)
    assert (rows.width_mm - rows.width_mm_true).abs().mean() < 1.5
    assert (rows.length_m / rows.length_m_true - 1).abs().median() < 0.08
    for column in ("chainage_m", "offset_m", "height_m"):
        assert (rows[column] - rows[f"{column}_true"]).abs().max() < 0.15
    assert (rows.views >= 2).all()
    assert set(rows[rows.width_mm_true >= 14].hazard) <= {"high", "critical"}


def test_layers_agree_with_each_other(flight, result):
    assert_layers_open_everywhere(result.store)
    cracks, observations = result.layer("cracks"), result.layer("observations")
    frames, coverage = result.layer("frames"), result.layer("coverage")
    assert observations.groupby("crack_id").size().to_dict() == dict(
        zip(cracks.crack_id, cracks.views, strict=True)
    )
    assert set(observations.path) <= set(frames[frames.status == "inspected"].path)
    assert len(frames) == 18 and (frames.status == "spare").sum() >= 5
    crs = coverage.estimate_utm_crs()
    area = gpd.read_file(flight.settings.area).to_crs(crs).union_all()
    assert set(coverage.status) == {"inspected"} and result.summary.complete
    assert coverage.area_m2.sum() == pytest.approx(area.area, rel=0.002)
    assert area.symmetric_difference(coverage.to_crs(crs).union_all()).area < 0.01


def test_a_second_run_rewrites_nothing_and_repairs_a_lost_layer(
    flight, result, scheduler, tmp_path
):
    store = Path(shutil.copytree(result.store, tmp_path / "store"))
    (store / "frames/reach.parquet").unlink()
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*.parquet")}
    again = run(flight, store, "tcp://127.0.0.1:1")  # no photo is read, so no cluster is needed
    assert again.summary.reused and len(again.layer("frames")) == 18
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_a_moved_flight_is_recognised_and_a_used_name_is_refused(
    flight, result, scheduler, tmp_path
):
    store = Path(shutil.copytree(result.store, tmp_path / "store"))
    moved = run(
        flight, store, scheduler, link_photos(flight.photos, tmp_path / "elsewhere"), name=None
    )
    assert moved.summary.flight == "reach" and len(moved.layer("cracks")) == SMALL.cracks
    other = render(SMALL, tmp_path / "other", seed=7, strips=1, photos_per_strip=2, cracks=0)
    with pytest.raises(InputError, match="different flight named 'reach'"):
        run(other, store, scheduler)


def test_s3_gives_the_same_cracks_as_a_folder(flight, result, scheduler, bucket):
    fs, source = fsspec.filesystem("s3"), str(Path(flight.photos).parent)
    fs.put(f"{source}/", f"{bucket}/in", recursive=True)
    site = {
        k: getattr(flight.settings, k).replace(source, f"{bucket}/in")
        for k in ("dsm", "area", "centerline")
    }
    run(flight, f"{bucket}/store", scheduler, f"{bucket}/in/images", **site)
    remote = gpd.read_parquet(io.BytesIO(fs.cat(f"{bucket}/store/cracks/reach.parquet")))
    pd.testing.assert_frame_equal(
        remote.drop(columns="run_id"), result.layer("cracks").drop(columns="run_id")
    )


def test_the_command_with_one_worker_gives_the_same_rows(flight, result, tmp_path):
    options = ("--name", "reach", "--workers", 1, *site_options(flight.settings))
    done = command("run", flight.photos, "--out", tmp_path, *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Cracks       {SMALL.cracks} (" in done.stdout
    for layer in LAYERS:
        pd.testing.assert_frame_equal(
            gpd.read_parquet(tmp_path / layer.name), result.layer(layer.name)
        )
    manifest = json.loads(next(tmp_path.glob("runs/*/*/manifest.json")).read_text())
    assert manifest["settings"]["workers"] == 1 and "share one modern datum" in manifest["datum"]


def test_broken_photos_are_named_and_neighbours_take_their_ground(
    flight, result, scheduler, tmp_path
):
    photos = Path(shutil.copytree(flight.photos, tmp_path / "photos"))
    frames = result.layer("frames").query("status == 'inspected'")
    pixels = frames.windows_px.map(lambda boxes: sum((b[2] - b[0]) * (b[3] - b[1]) for b in boxes))
    cut, blurred, black = (photos / path for path in frames.path[pixels.nlargest(3).index])
    cut.write_bytes(cut.read_bytes()[:-200_000])
    for path, spoil in (
        (blurred, lambda i: i.filter(ImageFilter.GaussianBlur(4))),
        (black, lambda i: i.point(lambda v: v // 30)),
    ):
        with Image.open(path) as image:
            spoil(image).save(path, exif=image.info["exif"], xmp=image.info["xmp"], quality=90)
    (photos / "empty.jpg").touch()
    (photos / "._DJI_0001.JPG").write_text("resource fork")
    shutil.copy(photos / "DJI_0002.JPG", photos / "DJI_0002 - Copy.JPG")

    spoilt = run(flight, tmp_path / "store", scheduler, photos)
    reasons = spoilt.summary.rejected
    assert set(reasons) == {cut.name, blurred.name, black.name, "empty.jpg"}
    assert (
        "cut short" in reasons[cut.name]
        and "blurred" in reasons[blurred.name]
        and "black" in reasons[black.name]
    )
    assert spoilt.summary.photos["skipped"] == 1 and not spoilt.summary.complete
    assert set(spoilt.summary.coverage_m2) == {"inspected"}
    assert not set(spoilt.layer("coverage").path) & set(reasons)
    metrics = spoilt.validate(flight.checkpoints)
    assert (metrics.matched, metrics.extra) == (SMALL.cracks, 0)


def test_a_missed_strip_is_a_gap_even_with_no_area_given(scheduler, tmp_path):
    wide = render(
        SMALL, tmp_path / "flight", width_px=1200, height_px=800, side_overlap=0.35, cracks=0
    )
    whole = run(wide, tmp_path / "store", scheduler, area=None)
    assert whole.summary.complete and whole.layer("cracks").empty
    assert_layers_open_everywhere(whole.store)

    for path in sorted(Path(wide.photos).iterdir())[6:12]:
        path.unlink()
    missed = run(wide, tmp_path / "missed", scheduler, area=None)
    gap = missed.layer("coverage").query("status == 'gap'").union_all()
    assert not missed.summary.complete
    frames = missed.layer("frames")
    between_strips = shapely.multipoints(frames[["lon", "lat"]]).convex_hull
    assert (gap & between_strips).area > 0.1 * between_strips.area


def test_seams_neighbours_branches_and_joints(scheduler, tmp_path):
    cracks = (
        PlacedCrack(((99.5, 8.0), (107.5, 14.0)), 6),  # crosses several windows and joints
        PlacedCrack(((99.5, 8.4), (107.5, 14.4)), 6),  # 0.32 m beside it
        PlacedCrack(((100.8, 14.5), (101.5, 15.5), (103.0, 16.3)), 9),
        PlacedCrack(((101.5, 15.5), (100.7, 16.4)), 6),  # a branch of the last
        PlacedCrack(((106.6, 9.0), (108.0, 9.8)), 9),  # ends on a joint
    )
    placed = render(SMALL, tmp_path / "flight", cracks=0, placed_cracks=cracks)
    found = run(placed, tmp_path / "store", scheduler).layer("cracks")
    a, b, trunk, branch, short = pd.read_csv(placed.checkpoints).length_m
    assert sorted(found.length_m) == pytest.approx(sorted([a, b, trunk + branch, short]), rel=0.06)
    assert np.sort(shapely.get_num_geometries(found.geometry.values))[-1] >= 2


def test_the_papers_method_is_the_weaker_baseline(flight, result, scheduler, tmp_path):
    paper = run(flight, tmp_path, scheduler, method="paper")
    frames = paper.layer("frames")
    assert all(boxes[0].tolist() == [840, 560, 1560, 1040] for boxes in frames.windows_px)
    assert (paper.layer("cracks").views == 1).all() and not frames.tie_points.any()
    metrics = paper.validate(flight.checkpoints)
    assert metrics.matched >= 5
    assert metrics.rmse_m > 2 * result.validate(flight.checkpoints).rmse_m


def test_a_secret_in_an_address_never_reaches_prefect(prefect_server, tmp_path):
    with pytest.raises(InputError, match="credentials"):
        flows.run("s3://key:hunter2@bucket/flight", str(tmp_path))
    with get_client(sync_client=True) as client:
        assert not any("hunter2" in str(run.parameters) for run in client.read_flow_runs())
