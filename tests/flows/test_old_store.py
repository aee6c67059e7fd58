"""A store of version 1, as commit 7db16c7 wrote it from two rendered surveys a year apart.

It holds a campaign, two verdicts, and a backfill that graded the first survey again.
"""

import re
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import duckdb
import geopandas as gpd
import httpx
import numpy as np
import pyarrow.parquet as pq
import pytest
import rasterio
from flights import TINY, render, run
from rasterio.transform import Affine
from reports import served
from stores import Site, call, contents, verdict_file

import canalscan
from canalscan.schemas.inventory import INVENTORY, LINING, REACHES
from canalscan.schemas.layers import LAYERS
from canalscan.tasks.render.orthomosaic import render_orthomosaic

pytestmark = pytest.mark.usefixtures("prefect_server")
FIRST = "spring-2026"


@pytest.fixture
def store(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "data/store-version-1.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    return tmp_path / "store"


def verdicts(inventory):
    return dict(zip(inventory["inventory_id"], inventory["verdict"].fillna(""), strict=True))


@pytest.fixture
def known(store):
    """Each id, and its verdict, as the old release published them."""
    known = verdicts(gpd.read_parquet(store / "inventory"))
    assert sorted(known.values()) == ["", "", "", "", "confirmed", "rejected"]
    return known


def assert_each_layer_is_one_table(store, tracked=True):
    for layer in (*LAYERS, INVENTORY, REACHES, *[LINING] * tracked):
        folder, names = store / layer.name, layer.schema.names
        rows = sum(pq.read_metadata(path).num_rows for path in folder.iterdir())
        # GDAL and these two take a folder's columns from one file, so every file must have them.
        assert all(pq.read_schema(path).equals(layer.schema) for path in folder.iterdir())
        assert gpd.read_parquet(folder).shape == (rows, len(names) - 1)  # without bbox
        query = duckdb.sql(f"select * from '{folder}/**/*.parquet'")
        assert (query.columns, len(query)) == (names, rows)


def write_level_dsm(path, lon, lat):
    grid = {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, lon - 0.002, 0, -1e-5, lat + 0.002)}
    with rasterio.open(path, "w", "GTiff", 400, 400, 1, dtype="float32", **grid) as dsm:
        dsm.write(np.full((1, 400, 400), 140, "float32"))
    return path


def test_it_is_read_as_it_stands(store, known, tmp_path):
    before, site = contents(store), Site(store)
    assert verdicts(site.inventory()) == known
    assert site.inventory()["area_m2"].isna().all()
    assert "sound (2 flights, 3 results)" in call("check", store)
    assert call("status", store).count("current") == 2
    site.inventory()[["lon", "lat"]].to_csv(tmp_path / "truth.csv", index_label="id")
    call("validate", store, "--checkpoints", tmp_path / "truth.csv", "--out", tmp_path / "qa")
    call("report", store, "--out", tmp_path / "report")
    call("export", store, "--out", tmp_path / "cracks.gpkg")
    call("verdicts", store, "--export", tmp_path / "pictures")
    assert len(list(tmp_path.glob("pictures/images/*"))) == 2
    opened = canalscan.open_store(store)
    assert verdicts(opened.inventory()) == known and len(opened.cracks(dates=("2027", None)))
    assert opened.condition()["cracks"].sum("reach").values.all()
    west, south, *_ = opened.lining().total_bounds
    dsm = write_level_dsm(tmp_path / "dsm.tif", west, south)
    flying = "--dsm", dsm, "--height", 30, "--datum-offset", 0, "--out", tmp_path / "a.kmz"
    assert "not been flown since 2030" in call(
        "plan", "--store", store, "--since", "2030-01-01", *flying
    )
    assert contents(store) == before


@pytest.mark.parametrize(
    "command",
    [
        "track {}",
        f"promote {{}} {FIRST}",
        f"remove {{}} {FIRST}",
        "check {} --repair",
        "campaign {}/../root --out {}",
    ],
)
def test_the_next_write_adds_the_columns_and_keeps_ids_and_verdicts(store, known, command):
    old = {path: data for path, data in contents(store).items() if path.startswith("runs/")}
    (store.parent / "root").mkdir()
    call(*(word.format(store) for word in command.split()))
    assert_each_layer_is_one_table(store)
    assert verdicts(gpd.read_parquet(store / "inventory")) == known
    now = contents(store)
    assert all(now[path] == data for path, data in old.items() if path.endswith(".parquet"))
    call("check", store)
    assert "Already up to date" in call("track", store) and contents(store) == now


def test_it_takes_a_new_result_and_a_verdict_and_can_be_pruned(store, known, scheduler, tmp_path):
    run(render(TINY, tmp_path / "flight", seed=100, lon=112.6), store, scheduler, name="summer")
    assert_each_layer_is_one_table(store, tracked=False)
    row = Site(store).inventory().query("inventory_id not in @known").iloc[0]
    call("verdicts", store, verdict_file(tmp_path / "v.json", (row, {"verdict": "confirmed"})))
    assert "Deleted 1 results" in call("prune", store)
    assert_each_layer_is_one_table(store)
    now = verdicts(gpd.read_parquet(store / "inventory"))
    assert (known | {row["inventory_id"]: "confirmed"}).items() <= now.items()
    call("check", store)


def test_it_is_viewed_and_takes_a_verdict_there(store, known, tmp_path):
    row = Site(store).inventory().query("verdict.isna()").iloc[0]
    verdict = verdict_file(tmp_path / "v.json", (row, {"verdict": "repaired"}))
    with served(store) as url:
        key = re.search(r'"key": ?"(\w+)"', httpx.get(url, timeout=60).text)[1]
        listed = httpx.get(f"{url}canalscan-files/urgent-{key}.js", timeout=60).text
        assert all(name in listed for name in known)
        posted = httpx.post(f"{url}entries/{key}", content=Path(verdict).read_bytes(), timeout=60)
        assert posted.is_success
    assert_each_layer_is_one_table(store)
    now = verdicts(gpd.read_parquet(store / "inventory"))
    assert now == known | {row["inventory_id"]: "repaired"}


def test_it_takes_a_backfill_of_an_orthomosaic(store, known, scheduler, tmp_path):
    (root := tmp_path / "root/mosaic").mkdir(parents=True)
    render_orthomosaic(replace(TINY, seed=100, lon=112.6), str(root / "reach.tif"))
    call("backfill", root.parent, "--out", store, "--scheduler", scheduler, "--settle", 0)
    assert_each_layer_is_one_table(store)
    now = verdicts(gpd.read_parquet(store / "inventory"))
    assert known.items() < now.items()
    call("check", store)


def test_it_takes_a_register_and_assets(store, known, tmp_path):
    cracks = gpd.read_parquet(store / "inventory")
    book = cracks[["lon", "lat", "width_mm", "length_m"]].assign(date=2018)
    book.to_csv(tmp_path / "book.csv", index_label="id")
    assert "flights have seen 6" in call("register", tmp_path / "book.csv", "--out", store)
    panel = gpd.GeoDataFrame({"id": ["P1"]}, geometry=[cracks.union_all().envelope], crs=4326)
    panel.to_file(tmp_path / "panels.gpkg")
    call("track", store, "--assets", tmp_path / "panels.gpkg")
    assert_each_layer_is_one_table(store)
    now = gpd.read_parquet(store / "inventory")
    assert verdicts(now) == known and set(now["asset"]) == {"P1"}
    assert dict(zip(now["inventory_id"], now["register_id"].astype(int), strict=True)) == dict(
        zip(cracks["inventory_id"], cracks.index, strict=True)
    )
    assert (
        gpd.read_parquet(store / "assets")["cracks"][0]
        == gpd.read_parquet(store / "reaches")["cracks"].sum()
    )
    call("report", store, "--out", tmp_path / "report")
    assert "register" in call("status", store) and "sound" in call("check", store)


def test_damage_is_mended_though_it_has_no_checksums_or_second_copies(store, known):
    cracks = gpd.read_parquet(store / "cracks")
    for path in store.glob("runs/Spring*/*/cracks.parquet"):
        path.write_bytes(path.read_bytes()[:-10])
    for folder in ("flights", "track"):
        shutil.rmtree(store / folder)
    assert "4 faults" in call("check", store, status=1)
    assert verdicts(Site(store).track()) == known
    assert gpd.read_parquet(store / "cracks")[cracks.columns].equals(cracks)
    call("check", store)
