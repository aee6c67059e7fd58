"""Cracks in pictures that have no pose."""

from ..infra import storage
from ..infra.cluster import open_cluster
from ..infra.stages import pipeline
from ..schemas.batch import Batch
from ..schemas.models import DetectSummary
from ..schemas.settings import Settings
from ..tasks.detect.pictures import DetectPictures, list_pictures
from ..tasks.detect.task import mask_pictures
from ..tasks.detect.worker import ModelOnWorker


@pipeline
def detect(images: str, out: str, settings: Settings | None = None) -> DetectSummary:
    """Write a mask and an overlay for a picture, or for each under a folder, into `out`."""
    settings, out = settings or Settings(), storage.absolute(out)
    pictures = list_pictures(storage.absolute(images), out)
    work = DetectPictures(ModelOnWorker.of(settings.model), out)
    with open_cluster(settings.workers, settings.scheduler) as cluster:
        return mask_pictures(Batch(pictures), cluster, work)
