"""Ctrl-C, sent as a terminal sends it: to the command and all that it started."""

import os
import signal
import subprocess
import sys

import geopandas as gpd
import psutil
from flights import link_photos, site_options
from services import wait_for

from canalscan import flows
from canalscan.schemas.campaign import CampaignSettings


def test_ctrl_c_ends_a_campaign_cleanly_and_the_next_resumes_it(tiny, scheduler, tmp_path):
    root, store = link_photos(tiny.photos, tmp_path / "flights/reach").parent, tmp_path / "store"
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    arguments = ["campaign", root, "--out", store, "--settle=0", "--workers=1"]
    with subprocess.Popen(
        [sys.executable, "-m", "canalscan.flows.cli", *arguments, *site_options(tiny.settings)],
        env=env | {"PREFECT_HOME": str(tmp_path / "prefect")},
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as command:
        try:
            wait_for(lambda: list(store.glob("findings/**/*.msgpack")))
            children = psutil.Process(command.pid).children(recursive=True)
            os.killpg(command.pid, signal.SIGINT)
            _, said = command.communicate(timeout=30)  # only to tell an end from a hang
        finally:
            command.kill()
    assert (command.returncode, said.strip()) == (
        1,
        "Interrupted. Run the same command again to go on.",
    )
    wait_for(lambda: not any(map(is_alive, children)))
    assert not (store / "cracks").exists()
    settings = tiny.settings.model_copy(update={"scheduler": scheduler})
    done = flows.campaign(str(root), str(store), settings, CampaignSettings(settle_s=0))
    assert done.counts == {"processed": 1} and len(gpd.read_parquet(store / "cracks")) == 4


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
