"""Where a cluster's workers run the model."""

from ..infra.cluster import Cluster
from ..tasks.vision.worker import ModelOnWorker


def devices_used(cluster: Cluster, model: ModelOnWorker) -> tuple[list[str], list[str]]:
    """List the workers' devices, and their reasons for leaving a card idle."""
    answers = cluster.ask_each(model.whereabouts)
    return sorted({device for device, _ in answers}), sorted({note for _, note in answers if note})
