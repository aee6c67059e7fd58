from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.settings import Settings
from ..fuse.cracks import Crack
from ..site.centerline import Centerline
from .grade import Grade, grade_crack


@stage
def grade(
    cracks: Batch[Crack], settings: Settings, centerline: Centerline | None
) -> Batch[tuple[Crack, Grade]]:
    confirmed = (c for c in cracks if c.confidence >= settings.detection.min_confidence)
    graded = ((crack, grade_crack(crack, settings.hazard, centerline)) for crack in confirmed)
    return Batch((crack, grade) for crack, grade in graded if grade)
