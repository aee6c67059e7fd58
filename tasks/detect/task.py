from collections import Counter
from collections.abc import Callable
from typing import get_args

from ...infra import storage
from ...infra.cluster import Cluster, Item, Result
from ...infra.progress import progress_bar
from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.hazard import Hazard
from ...schemas.looks import Request
from ...schemas.models import DetectSummary
from ..survey import Survey
from ..tables.writer import csv_bytes
from .pictures import BOX_COLUMNS, DetectPictures, Picture
from .worker import LookAtPhotos


def _spread(
    label: str, cluster: Cluster, work: Callable[[list[Item]], list[Result]], items: list[Item]
) -> list[Result]:
    results: list[Result] = []
    with progress_bar(label, len(items)) as advance:
        for batch in cluster.map_batches(work, items):
            results += batch
            advance(len(batch))
    return results


@stage
def detect(survey: Survey, requests: Batch[Request], cluster: Cluster, work: LookAtPhotos) -> None:
    # The largest first, so that no worker is left with a long one at the end.
    ordered = sorted(requests, key=lambda r: -sum((w[2] - w[0]) * (w[3] - w[1]) for w in r.windows))
    label = "Looking for cracks" if any(r.windows for r in ordered) else "Finding tie points"
    survey.record(_spread(label, cluster, work, ordered))


@stage
def mask_pictures(
    pictures: Batch[Picture], cluster: Cluster, work: DetectPictures
) -> DetectSummary:
    def write_table(name: str, columns: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
        storage.write_bytes(storage.join(work.out, name), csv_bytes(columns, rows))

    write_table("cracks.csv", work.columns, [])  # marks the folder as ours, should the run be cut
    results = _spread("Looking for cracks", cluster, work, pictures.items)
    results.sort(key=lambda result: result.name)
    write_table("cracks.csv", work.columns, [row for result in results for row in result.rows])
    write_table("boxes.csv", BOX_COLUMNS, [row for result in results for row in result.boxes])
    hazards = Counter(hazard for result in results for hazard in result.hazards)
    return DetectSummary(
        photos=len(results),
        photos_with_cracks=sum(bool(result.cracks) for result in results),
        cracks=sum(result.cracks for result in results),
        hazards={name: hazards[name] for name in get_args(Hazard)[::-1] if hazards[name]},
        rejected={result.name: result.fault for result in results if result.fault},
    )
