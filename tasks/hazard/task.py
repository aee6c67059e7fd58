from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.settings import Settings
from ..fuse.cracks import Crack
from .grade import Grade, grade_crack


@stage
def grade(cracks: Batch[Crack], settings: Settings) -> Batch[tuple[Crack, Grade]]:
    confirmed = (c for c in cracks if c.confidence >= settings.detection.min_confidence)
    return Batch((crack, grade_crack(crack, settings.hazard)) for crack in confirmed)
