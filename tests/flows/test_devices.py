"""Runs on a real cluster whose workers have stand-in GPUs."""

import json
from contextlib import ExitStack
from pathlib import Path

import dask.config
import geopandas as gpd
import pytest
from distributed import Client, LocalCluster

from canalscan import flows
from canalscan.infra.cluster import open_cluster
from canalscan.infra.local_cluster import start_local_cluster
from canalscan.schemas.errors import InputError
from canalscan.tasks.vision.worker import computing_turns

PRELOAD = str(Path(__file__).parents[1] / "support/stand_in_gpu.py")


@pytest.fixture
def cluster_with(prefect_server, monkeypatch):
    def start(cards, workers):
        monkeypatch.setenv("STAND_IN_GPU", cards)
        with dask.config.set({"distributed.worker.preload": [PRELOAD]}):
            return start_local_cluster(resources, workers)

    with ExitStack() as resources:
        yield start


def run(flight, store, scheduler, device="auto"):
    settings = flight.settings.model_copy(update={"scheduler": scheduler, "device": device})
    summary = flows.run(flight.photos, str(store), "flight", settings)
    manifest = json.loads(next(store.glob("runs/*/*/manifest.json")).read_text())
    return summary, manifest["devices"], gpd.read_parquet(store / "cracks").sort_values("lat")


def test_workers_share_the_cards_and_find_what_the_cpu_does(tiny, cluster_with, tmp_path):
    scheduler = cluster_with("new", 2)
    summary, devices, cracks = run(tiny, tmp_path / "cuda", scheduler)
    assert devices == ["cuda:0 Stand-in", "cuda:1 Stand-in"]
    assert not any("NVIDIA" in note for note in summary.notes)
    with Client(scheduler, set_as_default=False) as client:
        assert min(client.run(lambda dask_worker: dask_worker.batches_on_card).values()) > 1

    _, devices, on_cpu = run(tiny, tmp_path / "cpu", scheduler, "cpu")
    assert devices == ["cpu"]
    assert len(cracks) == len(on_cpu) > 0
    for column, apart in (("lon", 3e-7), ("lat", 3e-7), ("width_mm", 0.5)):
        assert list(cracks[column]) == pytest.approx(list(on_cpu[column]), abs=apart)


def test_a_card_that_is_too_old_is_passed_over_unless_asked_for(tiny, cluster_with, tmp_path):
    scheduler = cluster_with("old", 1)
    summary, devices, cracks = run(tiny, tmp_path / "auto", scheduler)
    assert devices == ["cpu"] and len(cracks)
    assert sum(note.endswith("no kernel image is available") for note in summary.notes) == 1
    with pytest.raises(InputError, match=r"cuda cannot be used.*no kernel image"):
        run(tiny, tmp_path / "cuda", scheduler, "cuda")
    assert not (tmp_path / "cuda").exists()


def test_warming_up_leaves_all_threads_but_one_free_to_compute():
    options = {"n_workers": 1, "threads_per_worker": 4, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", **options) as dask_cluster,
        open_cluster(None, dask_cluster.scheduler_address) as cluster,
    ):
        assert list(cluster.map_batches(lambda _: [computing_turns()._value], [None])) == [[3]]
