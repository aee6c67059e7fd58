"""One finished training example: surface, cracks, confusers, then a camera."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from ...schemas.arrays import Array
from ..draw.noise import log_uniform
from . import backgrounds, confusers, cracks, hard_negatives
from .photos import Photos
from .scene import SHAPE, Scene, blur

CRACK_BIT, JOINT_BIT, UNSURE_BIT = 1, 2, 4
_Draw = Callable[[np.random.Generator, Scene], None]

_UNDER_CRACKS = (
    (confusers.joints, 0.5),
    (confusers.water_trail, 0.3),
    (confusers.water_trail, 0.1),
    (confusers.streaks, 0.18),
    (confusers.stain, 0.3),
    (confusers.pits, 0.35),
    (confusers.scuffs, 0.2),
    (confusers.ledge, 0.1),
    (confusers.pale_line, 0.08),
)
_OVER_CRACKS = (
    (confusers.shadow, 0.2),
    (confusers.cable, 0.14),
    (confusers.paint_marks, 0.05),
    (confusers.weeds, 0.08),
)
# Drawn things on real surfaces too, or being drawn would itself tell the two classes apart.
_ON_PHOTOS = (
    (confusers.joints, 0.35),
    (confusers.water_trail, 0.12),
    (confusers.streaks, 0.1),
    (confusers.stain, 0.1),
    (cracks.drawn_crack, 0.2),
)


_HARD = (
    (hard_negatives.worn_joint, 0.3),
    (hard_negatives.soft_line, 0.3),
    (hard_negatives.soft_line, 0.1),
)


def compose_example(rng: np.random.Generator, photos: Photos, hard: bool) -> Array:
    """A uint8 picture of four planes: red, green, blue and the label bits."""
    kind = rng.random()
    if kind < 0.06:
        scene = Scene(backgrounds.outdoors(rng, photos))
    elif kind < 0.26:
        scene = cracks.photographed_crack(rng, photos)
        _draw_some(rng, scene, _ON_PHOTOS + _HARD[:2] * hard)
    else:
        scene = _drawn_lining(rng, photos, hard)
    label = scene.crack * CRACK_BIT + scene.joint * JOINT_BIT
    label += (scene.unsure & ~scene.crack) * UNSURE_BIT
    return np.dstack([_photograph(rng, scene.rgb), label.astype(np.uint8)])


def _draw_some(rng: np.random.Generator, scene: Scene, mix: Iterable[tuple[_Draw, float]]) -> None:
    for draw, share in mix:
        if rng.random() < share:
            draw(rng, scene)


def _drawn_lining(rng: np.random.Generator, photos: Photos, hard: bool) -> Scene:
    scene = Scene(backgrounds.concrete(rng, photos))
    # Clutter hides a faint line, so some hard negatives get a plain surface to themselves.
    usual = _UNDER_CRACKS[:1] if hard and rng.random() < 0.3 else _UNDER_CRACKS
    _draw_some(rng, scene, usual + _HARD * hard)
    for _ in range(rng.choice(3, p=[0.27, 0.55, 0.18])):
        if rng.random() < 0.3:
            cracks.lifted_crack(rng, scene, photos)
        else:
            cracks.drawn_crack(rng, scene)
    _draw_some(rng, scene, _OVER_CRACKS)
    if rng.random() < 0.1:
        wet = rng.random() < 0.5
        beyond = backgrounds.water(rng) if wet else backgrounds.outdoors(rng, photos)
        confusers.edge_of_lining(rng, scene, beyond)
    return scene


def _photograph(rng: np.random.Generator, rgb: Array) -> Array:
    rgb = blur(rgb.astype(np.float32), log_uniform(rng, 0.3, 1.4))
    if rng.random() < 0.12:
        motion = np.zeros((5, 5), np.float32)
        dx, dy = (int(step) for step in rng.integers(-1, 2, 2))
        cv2.line(motion, (2 - dx, 2 - dy), (2 + dx, 2 + dy), 1)
        rgb = cv2.filter2D(rgb, -1, motion / motion.sum())
    noise = rng.standard_normal(SHAPE, dtype=np.float32) * log_uniform(rng, 0.002, 0.02)
    rgb += cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.3:  # in-camera sharpening
        rgb += (rgb - blur(rgb, rng.uniform(0.8, 2))) * rng.uniform(0.3, 1.3)
    bgr = (np.clip(rgb[..., ::-1], 0, 1) * 255 + 0.5).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(45, 98))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
