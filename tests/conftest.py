"""Real parts that the tests share: one Prefect server, one Dask cluster and one S3 server."""

import logging
import os
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings
from services import listens, wait_for

# Before anything imports Prefect or botocore: loopback only, and never the user's own accounts.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "AWS_"))]:
    del os.environ[name]
_HOME = tempfile.TemporaryDirectory()
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_HOME=_HOME.name,
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_LOGGING_LEVEL="CRITICAL",
    AWS_ACCESS_KEY_ID="canalscan-test",
    AWS_SECRET_ACCESS_KEY="canalscan-test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    HF_HUB_OFFLINE="1",
    PROJ_NETWORK="OFF",
    OPENBLAS_NUM_THREADS="1",
    OMP_NUM_THREADS="1",
)
if _PREFECT_URL := os.environ.get("CANALSCAN_TEST_PREFECT"):
    os.environ["PREFECT_API_URL"] = _PREFECT_URL
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("CANALSCAN_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        problem = f"no sample data in {folder}; set CANALSCAN_TEST_DATA"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(problem)
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def s3_endpoint():
    """The server named by CANALSCAN_TEST_S3, or else moto's. Set first, for workers to inherit."""
    server, endpoint = None, os.environ.get("CANALSCAN_TEST_S3")
    if not endpoint:
        from moto.server import ThreadedMotoServer

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
    os.environ["AWS_ENDPOINT_URL"] = endpoint
    yield endpoint
    if server:
        server.stop()


@pytest.fixture
def bucket(s3_endpoint):
    import s3fs

    name, deadline = f"test-{uuid.uuid4().hex[:12]}", time.monotonic() + 60
    while True:
        try:
            s3fs.S3FileSystem().mkdir(name)
            return f"s3://{name}"
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)  # the server is still starting


@pytest.fixture(scope="session")
def prefect_server():
    """The server named by CANALSCAN_TEST_PREFECT, or else a temporary one."""
    if _PREFECT_URL:
        wait_for(lambda: listens(urlsplit(_PREFECT_URL).port))
        yield
        return
    from prefect.settings import PREFECT_API_URL
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=180):
        os.environ["PREFECT_API_URL"] = PREFECT_API_URL.value()
        yield
        del os.environ["PREFECT_API_URL"]


@pytest.fixture(scope="session")
def scheduler(prefect_server, s3_endpoint):
    from canalscan.infra.local_cluster import start_local_cluster

    with ExitStack() as resources:
        yield start_local_cluster(resources, 2)


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    from flights import SMALL, render

    return render(SMALL, tmp_path_factory.mktemp("flight"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from flights import TINY, render

    return render(TINY, tmp_path_factory.mktemp("tiny"))
