"""One flight, from photos to published layers."""

import posixpath

from ..infra.cluster import Cluster, open_cluster
from ..infra.stages import pipeline, timed_stages
from ..infra.store import Store
from ..schemas.batch import Batch
from ..schemas.results import RunSummary
from ..schemas.settings import Settings
from ..tasks.calibrate.task import calibrate
from ..tasks.cover.coverage import Patch
from ..tasks.cover.task import cover, crop_as_paper, look_again, measure_coverage
from ..tasks.detect.task import detect
from ..tasks.detect.worker import LookAtPhotos, ModelOnWorker
from ..tasks.fuse.cracks import Crack
from ..tasks.fuse.task import fuse
from ..tasks.hazard.task import grade
from ..tasks.ingest.task import ingest
from ..tasks.locate.task import locate
from ..tasks.publish.identity import identify_run
from ..tasks.publish.task import keep_result, publish
from ..tasks.survey import Survey
from .orient import orient

_MAX_ROUNDS = 10

Findings = tuple[Batch[Crack], Batch[Patch]]


@pipeline
def run(
    flight: str, out: str, name: str | None = None, settings: Settings | None = None
) -> RunSummary:
    """Inspect the photos under `flight`, and publish the flight's layers in the store `out`."""
    settings, store = settings or Settings(), Store(out)
    with timed_stages() as clock:
        photos = ingest(flight, settings)
        identity = identify_run(store, photos, name or posixpath.basename(photos.url), settings)
        if kept := store.manifest(identity.flight, identity.run_id):
            publish(store, identity, photos)
            return kept.summary.model_copy(update={"reused": True})

        survey = Survey(photos, settings)
        work = LookAtPhotos(ModelOnWorker.of(settings.model))
        with open_cluster(settings.workers, settings.scheduler) as cluster:
            orient(survey, cluster, work)
            inspect = _inspect_as_paper if settings.method == "paper" else _inspect
            cracks, coverage = inspect(survey, cluster, work)
            clock.seconds["detect"] -= cluster.startup_s
            clock.seconds["start_workers"] = cluster.startup_s
            graded = grade(cracks, settings, survey.site.centerline)
            summary = keep_result(store, identity, survey, graded, coverage, clock)
            publish(store, identity, photos)
    return summary


def _inspect(survey: Survey, cluster: Cluster, work: LookAtPhotos) -> Findings:
    """Look once everywhere, then again where it matters.

    Each round's calibration moves the footprints, and a broken photo leaves a hole, so the cover
    is topped up until nothing more can be seen. Second looks go with the top-ups, which often
    read the same photos.
    """
    requests, rounds = cover(survey), 0
    while True:
        detect(survey, requests, cluster, work)
        calibrate(survey)
        cracks, coverage = fuse(survey, locate(survey)), measure_coverage(survey)
        rounds += 1
        if rounds == _MAX_ROUNDS or not (requests := look_again(survey, coverage, cracks)):
            return cracks, coverage


def _inspect_as_paper(survey: Survey, cluster: Cluster, work: LookAtPhotos) -> Findings:
    detect(survey, crop_as_paper(survey), cluster, work)
    return fuse(survey, locate(survey)), measure_coverage(survey)
