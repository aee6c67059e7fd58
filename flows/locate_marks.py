"""Ground control marks, placed through the same calibration as cracks."""

from functools import partial

import numpy as np

from ..infra import storage
from ..infra.cluster import open_cluster
from ..infra.stages import pipeline
from ..schemas.metrics import LocateReport
from ..schemas.observations import Probes
from ..schemas.photo_results import PhotoWork
from ..schemas.settings import Settings
from ..tasks.deliver.validate.mark_errors import mark_errors
from ..tasks.deliver.validate.points import Points
from ..tasks.flight.calibrate.calibrate import calibrate, orient
from ..tasks.flight.calibrate.choose import supporting_photos, tie_requests
from ..tasks.flight.locate.gcp_list import read_mark_table, table_marks
from ..tasks.flight.locate.marks import find_views, write_marks
from ..tasks.flight.sections.photo_processor import PhotoProcessor
from ..tasks.geometry.block import Block
from ..tasks.geometry.datum import stated_crs
from ..tasks.geometry.orientation import Orientation, Site
from ..tasks.vision.worker import ModelOnWorker, ProcessPhotos
from .ingest_flight import ingest
from .inspect_section import probe_site

_ROUNDS = 3


@pipeline
def locate(flight: str, marks: str, out: str, settings: Settings | None = None) -> LocateReport:
    """Write each label's position, from its pixels alone, to the CSV file `out`."""
    settings = settings or Settings()
    table = read_mark_table(storage.absolute(marks), settings.columns)
    crs, marked = table_marks(table)
    with open_cluster(settings.workers, settings.scheduler) as cluster:
        block = Block.of(ingest(cluster, flight, settings), settings)
        views = find_views(block, marked)
        photos = PhotoProcessor(
            cluster, ProcessPhotos(ModelOnWorker(device="cpu"), block.url, False)
        )
        orientation = photos.run(partial(_calibrate, views.frames, *probe_site(block, photos)))
    labels, xyz = write_marks(orientation, views, crs, storage.absolute(out))
    lost = [label for label in views.by_label if label not in labels]
    lonlat, code = block.grid.to_lonlat(xyz), crs.to_authority()
    points = Points.placed(np.array(labels, object), lonlat, {"height_m": xyz[:, 2]})
    accuracy, errors_m, notices = mark_errors(table, marked, points, stated_crs(settings.pose_crs))
    return LocateReport(
        located=len(labels),
        problems=views.problems + [f"{label}: none of its rays meets the ground" for label in lost],
        calibration=orientation.report,
        crs=f"{':'.join(code)} ({crs.name})" if code else crs.srs,
        accuracy=accuracy,
        errors_m=errors_m,
        notices=notices,
    )


def _calibrate(
    frames: list[int], block: Block, site: Site, probes: Probes
) -> PhotoWork[Orientation]:
    """Calibrate the marked photos, with as many of their neighbours as they need for ties."""
    orientation, observations = orient(block, site, probes), probes.observations
    wanted = [frame for frame in frames if frame not in observations.features]
    for _ in range(_ROUNDS):
        observations = observations.adding((yield tie_requests(block, wanted)))
        orientation = calibrate(orientation, observations)
        if not (wanted := supporting_photos(orientation, observations, frames)):
            break
    return orientation
