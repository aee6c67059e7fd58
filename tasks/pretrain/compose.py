"""One finished training example: surface, cracks, confusers, then a camera."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from ...schemas.arrays import Array
from ..render.noise import log_uniform
from . import backgrounds, confusers, cracks, hard_negatives
from .camera import photograph, random_exposure
from .paving import worn_paving
from .photos import Photos
from .scene import Scene, blur, grow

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
    (hard_negatives.fittings, 0.1),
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
    (hard_negatives.worn_joint, 0.22),
    (hard_negatives.soft_line, 0.25),
    (hard_negatives.soft_line, 0.1),
)
_SHADOWS = (
    (hard_negatives.branch_shadows, 0.06),
    (hard_negatives.beam_shadows, 0.06),
    (hard_negatives.broad_shadow, 0.08),
)


def compose_example(rng: np.random.Generator, photos: Photos, hard: bool = False) -> Array:
    """Draw a uint8 picture of four planes: red, green, blue and the label bits.

    With `hard`, and now and then without, it is of lining with all its look-alikes, and at most
    a short crack.
    """
    hard = hard or rng.random() < 0.2
    scene = _drawn_lining(rng, photos, 0) if hard else _any_scene(rng, photos)
    if hard and rng.random() < 0.6:
        cracks.plain_crack(rng, scene)
    if rng.random() < 0.1:
        _next_slab(rng, scene, _any_scene(rng, photos))
    _draw_some(rng, scene, _SHADOWS)
    if rng.random() < 0.06:
        hard_negatives.dappled_shade(rng, scene, photos)
    return _photographed(rng, scene)


def drawn_example(rng: np.random.Generator, surface: Array | None = None) -> Array:
    """Draw such a picture with no pack of photos. On a given `surface`, only cracks are drawn."""
    scene = Scene(backgrounds.concrete(rng, None) if surface is None else surface)
    drawn_cracks = [(cracks.drawn_crack, share) for share in (0.75, 0.3)]
    look_alikes = (*_UNDER_CRACKS, *_HARD, *drawn_cracks, *_OVER_CRACKS, *_SHADOWS)
    _draw_some(rng, scene, look_alikes if surface is None else [(cracks.drawn_crack, 1)] * 2)
    return _photographed(rng, scene)


def _photographed(rng: np.random.Generator, scene: Scene) -> Array:
    rgb = photograph(scene.rgb, random_exposure(rng, faulty=0.1))
    lost = _too_faint(rgb, scene.crack)
    crack, unsure = scene.crack & ~lost, scene.unsure | grow(lost, 2)
    label = crack * CRACK_BIT + scene.joint * JOINT_BIT + (unsure & ~crack) * UNSURE_BIT
    return np.dstack([rgb, label.astype(np.uint8)])


def _any_scene(rng: np.random.Generator, photos: Photos) -> Scene:
    kind = rng.random()
    if kind < 0.05:
        return backgrounds.outdoors(rng, photos)
    if kind > 0.6:
        return _drawn_lining(rng, photos, rng.choice(3, p=[0.27, 0.55, 0.18]))
    if kind < 0.23:
        scene = cracks.photographed_crack(rng, photos)
    elif kind < 0.37:
        scene = worn_paving(rng, photos)
    else:
        scene = cracks.traced_concrete(rng, photos, cracked=0.6)
    if rng.random() < 0.6:
        _draw_some(rng, scene, _ON_PHOTOS + _HARD[:2])
    return scene


def _draw_some(rng: np.random.Generator, scene: Scene, mix: Iterable[tuple[_Draw, float]]) -> None:
    for draw, share in mix:
        if rng.random() < share:
            draw(rng, scene)


def bare_lining(rng: np.random.Generator, photos: Photos) -> Scene:
    """Concrete with its joints and stains, before any crack is drawn on it."""
    if rng.random() < 0.3:
        scene = cracks.traced_concrete(rng, photos, cracked=0)
    else:
        scene = Scene(backgrounds.concrete(rng, photos))
    # Clutter hides a faint line, so some hard negatives get a plain surface to themselves.
    _draw_some(rng, scene, (_UNDER_CRACKS[:1] if rng.random() < 0.3 else _UNDER_CRACKS) + _HARD)
    return scene


def _drawn_lining(rng: np.random.Generator, photos: Photos, count: int) -> Scene:
    scene = bare_lining(rng, photos)
    for _ in range(count):
        if rng.random() < 0.35:
            cracks.lifted_crack(rng, scene, photos)
        else:
            cracks.drawn_crack(rng, scene)
    _draw_some(rng, scene, _OVER_CRACKS)
    if rng.random() < 0.1:
        wet = rng.random() < 0.4
        beyond = backgrounds.water(rng) if wet else backgrounds.outdoors(rng, photos).rgb
        confusers.edge_of_lining(rng, scene, beyond)
    return scene


def _next_slab(rng: np.random.Generator, scene: Scene, other: Scene) -> None:
    """Put another scene beyond a straight joint, where cracks end."""
    _, across = confusers.line_axes(rng, confusers.random_heading(rng))
    beyond, half_px = across > 0, log_uniform(rng, 0.3, 4)
    for name in ("rgb", "crack", "joint", "unsure"):
        getattr(scene, name)[beyond] = getattr(other, name)[beyond]
    scene.shade(np.clip(half_px + 0.5 - np.abs(across), 0, 1) * rng.uniform(0, 0.8))
    scene.joint |= np.abs(across) < half_px + 1


def _too_faint(rgb: Array, crack: Array) -> Array:
    """The labelled stretches that no longer stand out. They would teach the network to guess."""
    if not crack.any():
        return crack
    grey = blur(rgb[..., 1].astype(np.float32), 0.9)
    dip = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((11, 11)))
    dip = cv2.dilate(dip, np.ones((3, 3))) / (blur(grey, 4) + 10)
    line = crack.astype(np.float32)
    along = blur(dip * line, 10) / (blur(line, 10) + 1e-6)
    wide = grow(cv2.erode(line, np.ones((7, 7))) > 0, 10)
    return crack & ~wide & (along < 1.3 * np.median(dip[::3, ::3]) + 0.008)
