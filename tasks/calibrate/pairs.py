"""Which photos to match with which."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ...schemas.arrays import Array
from ...schemas.looks import Features
from ..geometry.camera import Camera
from ..geometry.lens import inset_px
from ..survey import Survey, Ties
from .matching import MIN_TIES, match_pair

_NEAREST = 16
_PARTNERS = 5
_MIN_OVERLAP = 0.02
_MIN_BASELINE = 0.04  # flying heights; a hover gives no depth
_UNGUIDED_MIN_TIES = 20
_MISGUIDED = 0.12  # flying heights on the ground


def match_unguided(survey: Survey, a: int, b: int) -> Ties | None:
    """Trusts nothing but the tags' tilt, so it also finds turned photos and wrong headings."""
    found = match_pair((survey.tagged[a], survey.tagged[b]), survey.features[a], survey.features[b])
    return Ties(a, b, *found) if found and len(found[0]) >= _UNGUIDED_MIN_TIES else None


def match_new_photos(survey: Survey) -> None:
    """Match each photo that has been read, and not yet matched, with those it overlaps most."""
    read = sorted(survey.features)
    if len(read) < 2:
        return
    centres, heights_m = survey.centres_xyz(), np.abs(survey.flying_heights_m())
    tree = KDTree(centres[read, :2])

    @cache
    def ground(frame: int) -> Array:
        return survey.cameras[frame].to_ground(survey.features[frame].points_px, survey.terrain)

    def overlap(a: int, b: int) -> float:
        if np.linalg.norm(centres[a] - centres[b]) < _MIN_BASELINE * heights_m[a]:
            return 0.0
        camera, sample = survey.cameras[b], ground(a)[::5]
        return (inset_px(camera.lens, camera.to_pixels(sample)) > 0).sum() / max(1, len(sample))

    for a in sorted(set(read) - survey.matched):
        nearest = [
            read[i] for i in np.ravel(tree.query(centres[a, :2], min(_NEAREST, len(read)))[1])
        ]
        overlaps = sorted(((overlap(a, b), b) for b in nearest if b != a), reverse=True)
        tied = False
        for share, b in overlaps[:_PARTNERS]:
            pair = (min(a, b), max(a, b))
            if share >= _MIN_OVERLAP and pair not in survey.ties:
                ties = _match_guided(survey, pair, (ground(pair[0]), ground(pair[1])), heights_m[a])
                # Few ties in a wide overlap: one of the two may not be where it was expected.
                count = len(ties.a_px) if ties else 0
                if (share > 0.2 and count < _UNGUIDED_MIN_TIES) or not (count or tied):
                    ties = match_unguided(survey, *pair) or ties
                survey.ties[pair] = ties
            tied |= survey.ties.get(pair) is not None
        survey.matched.add(a)


def forget_misguided(survey: Survey, guides: list[Camera]) -> bool:
    """Have photos matched again if they turned out to be far from where matching expected them."""
    heights_m = np.abs(survey.flying_heights_m())
    misguided = {
        frame
        for frame in survey.matched
        for old, new in [(guides[frame], survey.cameras[frame])]
        if np.linalg.norm(new.centre_xyz - old.centre_xyz) / heights_m[frame]
        + np.linalg.norm(new.camera_to_xyz - old.camera_to_xyz) / 2
        > _MISGUIDED
    }
    survey.matched -= misguided
    survey.ties = {
        pair: ties for pair, ties in survey.ties.items() if ties or misguided.isdisjoint(pair)
    }
    return bool(misguided)


def _match_guided(
    survey: Survey, pair: tuple[int, int], grounds: tuple[Array, Array], height_m: float
) -> Ties | None:
    """Only features that land near each other may pair, which tells one slab from the next."""
    a, b = pair
    baseline_m = np.linalg.norm(survey.cameras[a].centre_xyz - survey.cameras[b].centre_xyz)
    relief_m = np.median(survey.terrain.sigma_m(grounds[0][::10])) if len(grounds[0]) else 0
    gate_m = 0.04 * height_m + 2 * (survey.sigma_m[[a, b]].sum() + relief_m * baseline_m / height_m)
    subsets, points = [], []
    for own, other, ground in ((a, b, grounds[0]), (b, a, grounds[1])):
        camera, features = survey.cameras[other], survey.features[own]
        slack_px = gate_m / height_m * camera.lens.fx_px
        shared = inset_px(camera.lens, camera.to_pixels(ground)) > -slack_px
        subsets.append(Features(features.points_px[shared], features.descriptors[shared]))
        points.append(ground[shared, :2])
    if min(map(len, points)) < MIN_TIES:
        return None
    allowed = cdist(points[0], points[1], "sqeuclidean") < gate_m**2
    found = match_pair((survey.cameras[a], survey.cameras[b]), subsets[0], subsets[1], allowed)
    return Ties(a, b, *found) if found else None
