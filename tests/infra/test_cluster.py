import socket

import pytest

from canalscan.infra import cluster as module
from canalscan.infra.cluster import open_cluster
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
