"""Tie points between two photos."""

import cv2
import numpy as np

from ...schemas.arrays import Array
from ...schemas.looks import Features
from ..geometry.camera import Camera
from ..geometry.lens import pixels_to_rays

MIN_TIES = 10
_FEW = 30
_LOOSE = 0.07  # flying heights; what relief may displace a point by
_RATIO = 0.82
_MIN_FALL = 0.15  # flatter rays say little about the ground


def levelled(camera: Camera, pixels: Array) -> Array:
    """Where rays meet a level plane one unit below the camera, as east + i north."""
    rays = camera.rays_xyz(pixels)
    return (rays[:, 0] + 1j * rays[:, 1]) / np.maximum(-rays[:, 2], _MIN_FALL)


def match_pair(
    cameras: tuple[Camera, Camera], a: Features, b: Features, allowed: Array | None = None
) -> tuple[Array, Array] | None:
    """Matched pixels in each photo. `allowed` says which feature may pair with which."""
    if min(len(a.points_px), len(b.points_px)) < MIN_TIES:
        return None
    in_a, in_b = _nearest_descriptors(a.descriptors, b.descriptors, allowed)
    # SIFT reports a point once for each of its orientations.
    a_px, first = np.unique(a.points_px[in_a], axis=0, return_index=True)
    b_px = b.points_px[in_b[first]]
    if len(a_px) < MIN_TIES:
        return None

    # First loosely, as a shift and turn of the ground: that rules out drifting water and
    # neighbouring slabs, which a flat scene's epipolar geometry would let through.
    flat = [
        levelled(c, px).view(float).reshape(-1, 2)
        for c, px in zip(cameras, (a_px, b_px), strict=True)
    ]
    # Each patch of the photo has one vote, or a boat rich in features could outvote the ground.
    patches = a_px // (max(cameras[0].lens.width_px, cameras[0].lens.height_px) / 24) @ [1, 100]
    voters = np.unique(patches, return_index=True)[1]
    if len(voters) < MIN_TIES / 2:
        return None
    shift, _ = cv2.estimateAffinePartial2D(
        flat[0][voters], flat[1][voters], ransacReprojThreshold=_LOOSE
    )
    if shift is None:
        return None
    agree = np.linalg.norm(flat[0] @ shift[:, :2].T + shift[:, 2] - flat[1], axis=1) < _LOOSE
    a_px, b_px = a_px[agree], b_px[agree]
    if len(a_px) < MIN_TIES:
        return None
    lens = cameras[0].lens
    limit_px = max(lens.width_px, lens.height_px) / 400
    rays = [pixels_to_rays(c.lens, px) for c, px in zip(cameras, (a_px, b_px), strict=True)]
    ideal_a, ideal_b = (lens.fx_px * r[:, :2] / r[:, 2:] for r in rays)
    if len(a_px) >= _FEW:
        model, inliers = cv2.findFundamentalMat(ideal_a, ideal_b, cv2.FM_RANSAC, limit_px, 0.999)
    else:  # epipolar geometry fits a handful of chance matches too easily
        model, inliers = cv2.findHomography(ideal_a, ideal_b, cv2.RANSAC, 2 * limit_px)
    if model is None:
        return None
    a_px, b_px = a_px[inliers.ravel() > 0], b_px[inliers.ravel() > 0]
    return (a_px.astype(float), b_px.astype(float)) if len(a_px) >= MIN_TIES else None


def _nearest_descriptors(a: Array, b: Array, allowed: Array | None) -> tuple[Array, Array]:
    """Mutual nearest neighbours that are clearly better than the runner-up."""
    unit_a, unit_b = (np.sqrt(d / (d.sum(1, np.float32, keepdims=True) + 1)) for d in (a, b))
    similarity = unit_a @ unit_b.T
    if allowed is not None:
        similarity *= allowed
    rows, best = np.arange(len(a)), similarity.argmax(axis=1)
    top = similarity[rows, best]
    mutual = top >= similarity.max(axis=0)[best]
    similarity[rows, best] = 0
    # Among few candidates the runner-up is poor by chance, so assume one of usual likeness.
    runner_up = np.maximum(similarity.max(axis=1), 0.84)
    clear = mutual & (1 - top < _RATIO**2 * (1 - runner_up))
    return rows[clear], best[clear]
