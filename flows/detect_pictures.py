"""Cracks in pictures and videos that have no pose."""

import logging

from ..infra import storage
from ..infra.cluster import open_cluster
from ..infra.stages import pipeline
from ..schemas.errors import InputError
from ..schemas.models import SCALES_MM_PER_PX, DetectSummary
from ..schemas.settings import Settings
from ..tasks.vision.pictures import DetectPictures, list_pictures, mask_pictures
from ..tasks.vision.video.detect import detect_videos
from ..tasks.vision.video.worker import DetectVideos, list_videos
from ..tasks.vision.worker import ModelOnWorker
from .devices_used import devices_used


@pipeline
def detect(
    images: str, out: str, settings: Settings | None = None, mm_per_px: float | None = None
) -> DetectSummary:
    """Mark the cracks in a picture or video, or in each under a folder, and write them into `out`.

    With `mm_per_px`, cracks and wide joints are also measured and graded.
    """
    settings, images, out = settings or Settings(), storage.absolute(images), storage.absolute(out)
    finest, coarsest = SCALES_MM_PER_PX
    if mm_per_px is not None and not finest <= mm_per_px <= coarsest:
        raise InputError(f"The scale must be from {finest:g} to {coarsest:g} mm a pixel.")
    pictures, videos = list_pictures(images, out), list_videos(images)
    if not pictures and not videos:
        raise InputError(f"{images} holds no photos (JPEG, TIFF or PNG) and no videos.")
    model = ModelOnWorker.of(settings.model, settings.device)
    with open_cluster(settings.workers, settings.scheduler) as cluster:
        work = DetectPictures(model, out, settings.hazard, mm_per_px)
        summary = mask_pictures(pictures, cluster, work) if pictures else DetectSummary()
        video = detect_videos(videos, cluster, DetectVideos(model, out, settings, mm_per_px))
        for note in devices_used(cluster, model)[1]:
            logging.getLogger(__name__).warning(note)
    return summary.model_copy(update={"video": video})
