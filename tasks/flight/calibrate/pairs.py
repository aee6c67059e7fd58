"""Chooses which photos to match with which, and matches them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from ....schemas.arrays import Array
from ....schemas.observations import Observations, Pair, Ties
from ....schemas.photo_results import Features
from ...geometry.block import Block
from ...geometry.camera import Camera
from ...geometry.lens import inset_px
from ...geometry.orientation import Orientation
from .matching import MIN_TIES, match_pair
from .refine import Calibration

_NEAREST = 16
_PARTNERS = 5
_MIN_OVERLAP = 0.02
_MIN_BASELINE = 0.04  # flying heights; a hover gives no depth
UNGUIDED_MIN_TIES = 20
_MISGUIDED = 0.12  # flying heights on the ground


def match_unguided(block: Block, observations: Observations, pair: Pair) -> Ties | None:
    """Match two photos by the tags' tilt alone, which also finds wrong headings and turns."""
    a, b = map(observations.features.get, pair)
    found = a and b and match_pair((block.tagged[pair[0]], block.tagged[pair[1]]), a, b)
    return Ties(*pair, *found) if found and len(found[0]) >= UNGUIDED_MIN_TIES else None


def match_new_photos(orientation: Calibration, observations: Observations) -> Calibration:
    """Match each photo that has been read, and not yet matched, with those it overlaps most."""
    read, tried = sorted(observations.features), dict(orientation.pairs)
    if len(read) < 2:
        return orientation
    centres, heights_m = orientation.centres_xyz, np.abs(orientation.flying_heights_m)
    tree = KDTree(centres[read, :2])

    @cache
    def ground(frame: int) -> Array:
        return orientation.cameras[frame].to_ground(
            observations.features[frame].points_px, orientation.terrain
        )

    def overlap(a: int, b: int) -> float:
        if np.linalg.norm(centres[a] - centres[b]) < _MIN_BASELINE * heights_m[a]:
            return 0.0
        camera, sample = orientation.cameras[b], ground(a)[::5]
        return (inset_px(camera.lens, camera.to_pixels(sample)) > 0).sum() / max(1, len(sample))

    partners, shares = {}, {}
    for a in sorted(set(read) - orientation.matched):
        found = np.ravel(tree.query(centres[a, :2], min(_NEAREST, len(read)))[1])
        overlaps = sorted(
            ((overlap(a, read[i]), read[i]) for i in found if read[i] != a), reverse=True
        )
        best = {(min(a, b), max(a, b)): s for s, b in overlaps[:_PARTNERS] if s >= _MIN_OVERLAP}
        partners[a] = list(best)
        shares |= {pair: share for pair, share in best.items() if pair not in tried}
    guides = [((a, b), (ground(a), ground(b)), float(heights_m[a])) for a, b in shares]
    with ThreadPoolExecutor(2) as pool:  # on a short flight, the other cores wait for this
        matches = pool.map(lambda guide: _match_guided(orientation, observations, *guide), guides)
        tried |= zip(shares, matches, strict=True)
    # Few ties in a wide overlap, or none at all: a photo may not be where it was expected.
    counts = {pair: len(ties.a_px) if (ties := tried[pair]) else 0 for pair in shares}
    doubtful = {p for p in shares if shares[p] > 0.2 and counts[p] < UNGUIDED_MIN_TIES}
    for pairs in partners.values():
        if not any(tried[pair] for pair in pairs):
            doubtful |= set(pairs) & set(shares)
    for pair in doubtful:
        tried[pair] = match_unguided(orientation.block, observations, pair) or tried[pair]
    return replace(orientation, pairs=tried, matched=orientation.matched | set(partners))


def forget_misguided(orientation: Calibration, guides: list[Camera]) -> Calibration:
    """Mark photos as unmatched if they turned out to be far from where matching expected them."""
    heights_m = np.abs(orientation.flying_heights_m)
    misguided = {
        frame
        for frame in orientation.matched
        for old, new in [(guides[frame], orientation.cameras[frame])]
        if np.linalg.norm(new.centre_xyz - old.centre_xyz) / heights_m[frame]
        + np.linalg.norm(new.camera_to_xyz - old.camera_to_xyz) / 2
        > _MISGUIDED
    }
    pairs = {p: ties for p, ties in orientation.pairs.items() if ties or misguided.isdisjoint(p)}
    return replace(orientation, pairs=pairs, matched=orientation.matched - misguided)


def _match_guided(
    orientation: Orientation,
    observations: Observations,
    pair: Pair,
    grounds: tuple[Array, Array],
    height_m: float,
) -> Ties | None:
    """Match only features that land near each other, which tells one slab from the next."""
    a, b = pair
    baseline_m = np.linalg.norm(
        orientation.cameras[a].centre_xyz - orientation.cameras[b].centre_xyz
    )
    relief_m = np.median(orientation.terrain.sigma_m(grounds[0][::10])) if len(grounds[0]) else 0
    gate_m = 0.04 * height_m + 2 * (
        orientation.sigma_m[[a, b]].sum() + relief_m * baseline_m / height_m
    )
    subsets, points = [], []
    for own, other, ground in ((a, b, grounds[0]), (b, a, grounds[1])):
        camera, features = orientation.cameras[other], observations.features[own]
        slack_px = gate_m / height_m * camera.lens.fx_px
        shared = inset_px(camera.lens, camera.to_pixels(ground)) > -slack_px
        subsets.append(Features(features.points_px[shared], features.descriptors[shared]))
        points.append(ground[shared, :2])
    if min(map(len, points)) < MIN_TIES:
        return None
    # |p - q|^2 < gate^2 as one product, about a middle that keeps single precision enough.
    p, q = ((own - points[0][0]).astype(np.float32) for own in points)
    left = np.column_stack([p, np.ones(len(p), np.float32)])
    right = np.column_stack([2 * q, -np.sum(q * q, axis=1)])
    allowed = left @ right.T > (np.sum(p * p, axis=1) - np.float32(gate_m**2))[:, None]
    found = match_pair(
        (orientation.cameras[a], orientation.cameras[b]), subsets[0], subsets[1], allowed
    )
    return Ties(a, b, *found) if found else None
