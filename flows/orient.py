"""The opening that every flow with poses shares."""

from ..infra.cluster import Cluster
from ..schemas.batch import Batch
from ..tasks.calibrate.choose import match_probes, probe_pairs
from ..tasks.calibrate.task import calibrate
from ..tasks.detect.task import detect
from ..tasks.detect.worker import LookAtPhotos
from ..tasks.site.task import read_site
from ..tasks.survey import Survey

_PROBE_ATTEMPTS = 4


def orient(survey: Survey, cluster: Cluster, work: LookAtPhotos) -> None:
    """Match a few neighbours, load the ground that they turn out to see, and solve a first time."""
    for _ in range(0 if survey.settings.method == "paper" else _PROBE_ATTEMPTS):
        if not (pairs := probe_pairs(survey)):
            break
        unread = {frame for pair in pairs for frame in pair} - set(survey.features)
        detect(survey, Batch(map(survey.request, sorted(unread))), cluster, work)
        match_probes(survey, pairs)
    read_site(survey)
    calibrate(survey)
