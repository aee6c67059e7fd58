from ...infra.cluster import Cluster
from ...infra.progress import progress_bar
from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.looks import Look, Request
from ..survey import Survey
from .worker import LookAtPhotos


@stage
def detect(survey: Survey, requests: Batch[Request], cluster: Cluster, work: LookAtPhotos) -> None:
    # The largest first, so that no worker is left with a long one at the end.
    ordered = sorted(requests, key=lambda r: -sum((w[2] - w[0]) * (w[3] - w[1]) for w in r.windows))
    looks: list[Look] = []
    label = "Looking for cracks" if any(r.windows for r in ordered) else "Finding tie points"
    with progress_bar(label, len(ordered)) as advance:
        for batch in cluster.map_batches(work, ordered):
            looks += batch
            advance(len(batch))
    survey.record(looks)
