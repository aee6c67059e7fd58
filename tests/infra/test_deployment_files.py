"""What can be checked of the deployment files with no container engine."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from distributed.cli import dask_scheduler, dask_worker
from prefect.flows import load_flow_from_entrypoint
from prefect.settings import Settings

from canalscan.flows.cli.campaign_commands import serve

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "infra/compose.yaml").read_text())["services"]
PROGRAMS = {
    ("dask", "scheduler"): dask_scheduler.main,
    ("dask", "worker"): dask_worker.main,
    ("canalscan", "serve"): serve,
}


def found_under(key, value):
    if isinstance(value, dict) and key in value:
        yield value[key]
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict | list):
            yield from found_under(key, part)


def test_compose_opens_only_loopback_and_holds_no_password():
    assert all(
        port.startswith("127.0.0.1:") for ports in found_under("ports", SERVICES) for port in ports
    )
    secrets = [
        value
        for variables in found_under("environment", SERVICES)
        for name, value in variables.items()
        if re.search("PASSWORD|KEY", name)
    ]
    assert secrets and all(re.fullmatch(r"\$\{\w+:\?.*}", value) for value in secrets)


def test_each_command_line_is_accepted_by_its_program():
    files = (ROOT / "infra/kubernetes").glob("*.yaml")
    manifests = [manifest for path in files for manifest in yaml.safe_load_all(path.read_text())]
    lines = [*found_under("command", SERVICES), *found_under("args", manifests)]
    lines = [shlex.split(line) if isinstance(line, str) else line for line in lines]
    ours = [line for line in lines if tuple(line[:2]) in PROGRAMS]
    assert len(ours) == 8
    for line in ours:
        PROGRAMS[tuple(line[:2])].make_context(line[1], line[2:])


def test_prefect_is_given_a_ui_folder_that_the_images_user_can_write():
    user = re.search(r"^USER (\w+)", (ROOT / "infra/Dockerfile").read_text(), re.MULTILINE)[1]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SERVICES["prefect"]["environment"].items():
            patch.setenv(name, value)
        assert str(Settings().server.ui.static_directory).startswith(f"/home/{user}/")


def test_prefect_yaml_names_flows_that_take_its_parameters():
    for deployment in yaml.safe_load((ROOT / "prefect.yaml").read_text())["deployments"]:
        assert "concurrency_limit" not in deployment  # a power cut would leave its slot taken
        flow = load_flow_from_entrypoint(deployment["entrypoint"])
        assert flow.retries == 2 and set(deployment["parameters"]) <= set(
            flow.parameters.properties
        )
