"""The flows as deployed: with retries, which a command at a terminal should not wait for."""

import copy
import posixpath
import re
from typing import Any

import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType

from ..schemas.campaign import CampaignSettings
from ..schemas.settings import Settings
from ..tasks.publish.identity import digest
from . import backfill_flights, run_campaign, validate_positions


def _retried(flow: prefect.Flow[..., Any]) -> prefect.Flow[..., Any]:
    retried = copy.copy(flow)  # with_options would drop the guard against credentials
    retried.retries, retried.retry_delay_seconds = 2, 30
    return retried


campaign = _retried(run_campaign.campaign)
backfill = _retried(backfill_flights.backfill)
validate = _retried(validate_positions.validate)


def deployment_name(store: str) -> str:
    """Two stores on one server must not replace each other's deployments."""
    readable = re.sub(r"\W+", "-", posixpath.basename(store)).strip("-")[:40]
    return f"{readable or 'store'}-{digest(store)[:6]}"


def serve(
    root: str,
    out: str,
    settings: Settings,
    plan: CampaignSettings,
    schedule: Schedule,
    validation: dict[str, str],
    name: str,
) -> None:
    """Runs until it is stopped, one flow at a time."""
    shared = {"root": root, "out": out} | {
        key: value.model_dump(mode="json", exclude_defaults=True)
        for key, value in (("settings", settings), ("plan", plan))
    }
    # A campaign that falls due during the last one is dropped: the next will find its flights.
    skip, wait = ConcurrencyLimitStrategy.CANCEL_NEW, ConcurrencyLimitStrategy.ENQUEUE
    deployments = []
    for flow, parameters, own_schedule, collision in (
        (campaign, shared, schedule, skip),
        (backfill, shared, None, wait),
        (validate, {"detections": out, **validation}, None, wait),
    ):
        deployment = RunnerDeployment.from_flow(
            flow,
            name,
            parameters=parameters,
            schedule=own_schedule,
            concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=collision),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        deployment.entrypoint = f"{__name__}.{flow.fn.__name__}"
        deployments.append(deployment)
    # Schedules stay on through a restart, so that a night's run is late and not lost.
    prefect.serve(*deployments, limit=1, pause_on_shutdown=False, print_starting_message=False)
