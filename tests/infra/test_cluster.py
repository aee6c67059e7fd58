import os
import pickle
import socket

import pytest
from services import dask_cluster, dask_worker

from canalscan.infra import cluster as module
from canalscan.infra.cluster import open_cluster
from canalscan.infra.worker_access import StorageAccess
from canalscan.schemas.errors import ServiceError


def test_every_item_is_worked_once_in_batches(scheduler):
    with open_cluster(None, scheduler) as cluster:
        batches = list(cluster.map_batches(sorted, range(200)))
    assert sorted(item for batch in batches for item in batch) == list(range(200))
    assert max(map(len, batches)) == 8 and min(map(len, batches)) == 1


def test_a_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_S", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with open_cluster(None, address) as cluster, pytest.raises(ServiceError, match=address):
            list(cluster.map_batches(sorted, [1]))


def test_an_item_that_raises_is_set_aside_and_workers_that_always_fail_are_named(scheduler):
    def work(numbers):
        return [1 / n for n in numbers]

    with open_cluster(None, scheduler) as cluster:
        batches = cluster.map_batches(work, range(-20, 20), lambda _, why: why)
        results = [result for batch in batches for result in batch]
        assert len(results) == 40 and sum("ZeroDivision" in str(r) for r in results) == 1
        with pytest.raises(ServiceError, match="keep failing"):
            list(cluster.map_batches(work, [0] * 9, lambda _, why: why))


def test_no_workers_and_a_worker_of_another_version_are_named(tmp_path, monkeypatch):
    (tmp_path / "canalscan-0.0.1.dist-info").mkdir()
    (tmp_path / "canalscan-0.0.1.dist-info/METADATA").write_text("Name: canalscan\nVersion: 0.0.1")
    with dask_cluster(tmp_path, 0) as address:
        monkeypatch.setenv("CANALSCAN_WORKER_WAIT_S", "0.5")
        with (
            open_cluster(None, address) as cluster,
            pytest.raises(ServiceError, match="no workers"),
        ):
            list(cluster.map_batches(sorted, [1]))
        monkeypatch.delenv("CANALSCAN_WORKER_WAIT_S")
        with (
            dask_worker(address, tmp_path / "log", PYTHONPATH=str(tmp_path)),
            open_cluster(None, address) as cluster,
            pytest.raises(ServiceError, match=r"has canalscan 0\.0\.1, and this flow has"),
        ):
            list(cluster.map_batches(sorted, [1]))


@pytest.mark.parametrize(
    ("address", "lent"),
    [("tcp://127.0.0.1:1", True), ("tls://gpu:1", True), ("tcp://gpu:1", False)],
)
def test_keys_are_lent_only_where_nobody_can_listen(address, lent):
    access = StorageAccess(["tcp://127.0.0.1:2", address])
    secret = os.environ["AWS_SECRET_ACCESS_KEY"]
    assert (secret.encode() in pickle.dumps(access)) == lent and secret not in repr(access)
    assert os.environ["AWS_ENDPOINT_URL"].encode() in pickle.dumps(access)
