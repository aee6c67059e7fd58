from dataclasses import replace

import numpy as np

from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.looks import Request
from ..calibrate.choose import supporting_photos
from ..fuse.cracks import Crack
from ..survey import Survey
from .coverage import Patch, find_coverage, unseen_ground
from .footprints import area_to_inspect
from .plan import plan_cover, plan_second_look, plan_stereo
from .windows import paper_crop


@stage
def cover(survey: Survey) -> Batch[Request]:
    """What to read next: windows over ground not yet seen, and photos for missing ties."""
    if not survey.windows:
        return Batch(plan_cover(survey, area_to_inspect(survey)))
    wanted = supporting_photos(survey, sorted(survey.windows))
    wanted += plan_stereo(survey, area_to_inspect(survey))
    wanted += plan_cover(survey, unseen_ground(find_coverage(survey)))
    return _by_photo(wanted)


@stage
def crop_as_paper(survey: Survey) -> Batch[Request]:
    return Batch(survey.request(n, [paper_crop(c.lens)]) for n, c in enumerate(survey.cameras))


@stage
def look_again(survey: Survey, candidates: Batch[Crack], planned: Batch[Request]) -> Batch[Request]:
    """`planned`, with a second view of each candidate added."""
    points_xyz = np.concatenate([np.empty((0, 3)), *(crack.samples_xyz() for crack in candidates)])
    return _by_photo([*planned, *plan_second_look(survey, points_xyz)])


@stage
def measure_coverage(survey: Survey) -> Batch[Patch]:
    return Batch(find_coverage(survey))


def _by_photo(requests: list[Request]) -> Batch[Request]:
    """No photo is decoded twice in a round."""
    merged: dict[int, Request] = {}
    for request in requests:
        earlier = merged[request.frame].windows if request.frame in merged else ()
        merged[request.frame] = replace(request, windows=earlier + request.windows)
    return Batch(merged.values())
