"""Cracks for training scenes: drawn, lifted from photos, or whole photos."""

import cv2
import numpy as np

from ...schemas.arrays import Array
from ..draw.noise import fractal_field, log_uniform, wandering_line, wobble
from ..draw.stroke import stroke_cover
from .photos import CrackPhoto, Photos, random_view
from .scene import SCENE_PX, SHAPE, Scene, blur, grow, place

# Thinner cracks are labelled this wide, so that the network's lines come out unbroken.
_LABEL_PX = 2.8


def crack_line(rng: np.random.Generator, count: int, heading_rad: float) -> Array:
    jagged = log_uniform(rng, 0.1, 0.65)
    turns = {
        rng.uniform(1.5, 5): jagged * rng.uniform(0.2, 1.3),
        rng.uniform(6, 16): jagged,
        rng.uniform(20, 50): rng.uniform(0.1, 0.45),
        rng.uniform(70, 200): rng.uniform(0, 0.45),
    }
    return wandering_line(rng, count, heading_rad, turns)


def drawn_crack(rng: np.random.Generator, scene: Scene) -> None:
    if rng.random() < 0.07:
        return _open_fissure(rng, scene)
    heading_rad = rng.uniform(0, 2 * np.pi)
    line = place(rng, crack_line(rng, int(log_uniform(rng, 90, 700)), heading_rad))
    width_px = log_uniform(rng, 0.25, 3) if rng.random() < 0.72 else log_uniform(rng, 3, 14)
    darkness = rng.uniform(0.4, 0.92)
    # A crack that nobody could see would teach the network to guess.
    faintest_px = (0.09 + 4.5 * scene.roughness()) / darkness
    width_px = max(width_px, faintest_px)
    _add_branch(rng, scene, line, width_px, darkness)
    while rng.random() < 0.25:
        turn_rad = rng.choice([-1, 1]) * rng.uniform(0.4, 1.5)
        branch = crack_line(rng, int(rng.uniform(25, 250)), heading_rad + turn_rad)
        branch_px = max(faintest_px, width_px * rng.uniform(0.35, 0.9))
        _add_branch(rng, scene, branch + line[rng.integers(len(line))], branch_px, darkness)


def _open_fissure(rng: np.random.Generator, scene: Scene) -> None:
    """The rarest kind and the worst to miss: tens of pixels wide, with broken edges."""
    width_px = log_uniform(rng, 10, 64)
    line = place(rng, crack_line(rng, 300, rng.uniform(0, 2 * np.pi)) * (1.5 + width_px / 20))
    canvas = np.full(SHAPE, 255, np.uint8)
    cv2.polylines(canvas, [line.astype(np.int32)], False, 0)
    away_px = cv2.distanceTransform(canvas, cv2.DIST_L2, 5)
    ragged = fractal_field(rng, SCENE_PX, 3 * width_px, 3, 0.6) * rng.uniform(0.12, 0.3)
    cover = np.clip(width_px / 2 * np.exp(ragged) - away_px, 0, 1)
    floor = rng.uniform(0.65, 0.95) + fractal_field(rng, SCENE_PX, 24, 3) * rng.uniform(0, 0.1)
    scene.shade(cover * np.clip(floor, 0.3, 0.98))
    scene.crack |= cover > 0.5


def _add_branch(
    rng: np.random.Generator, scene: Scene, line: Array, width_px: float, darkness: float
) -> None:
    count, uneven = len(line), rng.uniform(0, 0.4)
    swell = np.exp(uneven * (wobble(rng, count, 4 + width_px) + wobble(rng, count, 40)) * 0.8)
    from_end = np.minimum(np.arange(count), np.arange(count)[::-1])
    widths = width_px * swell * np.clip(0.4 + from_end / rng.uniform(1, 70), 0, 1)
    cover = stroke_cover(SHAPE, line, widths)
    if rng.random() < 0.3:  # damp or efflorescence along the crack
        halo = blur(stroke_cover(SHAPE, line, width_px + rng.uniform(3, 10)), rng.uniform(2, 5))
        patchy = 1 + 0.5 * fractal_field(rng, SCENE_PX, 32, 4)
        scene.shade(halo * patchy * rng.uniform(-0.25, 0.25))
    if rng.random() < 0.2:  # the lip that faces the sun
        lip = stroke_cover(SHAPE, line + rng.normal(0, 0.8 + width_px / 2, 2), widths)
        scene.shade(-lip * rng.uniform(0.05, 0.3))
    scene.shade(cover * darkness)
    scene.crack |= stroke_cover(SHAPE, line, np.maximum(widths, _LABEL_PX)) > 0.5


def lifted_crack(rng: np.random.Generator, scene: Scene, photos: Photos) -> None:
    """A photographed crack's darkness, shrunk and laid over another surface."""
    scale = log_uniform(rng, 0.25, 1.1)
    (planes,) = random_view(rng, [_pick(rng, photos).planes], scale, cv2.BORDER_CONSTANT)
    core, outline, darkness = cv2.split(planes)
    label = _thickened(core, scale)
    if not label.any():
        return
    gain = max(rng.uniform(0.6, 1.5), (0.04 + 1.8 * scene.roughness()) / darkness[label].mean())
    scene.shade(np.clip(darkness * min(gain, 4), 0, 0.93))
    scene.crack |= label
    scene.unsure |= (outline > 0.5) & ~label


def photographed_crack(rng: np.random.Generator, photos: Photos) -> Scene:
    photo, scale = _pick(rng, photos), log_uniform(rng, 0.45, 2)
    rgb, planes = random_view(rng, [photo.rgb, photo.planes], scale, cv2.BORDER_REFLECT)
    label = _thickened(np.ascontiguousarray(planes[..., 0]), scale)
    return Scene(rgb, crack=label, unsure=(planes[..., 1] > 0.5) & ~label)


def _pick(rng: np.random.Generator, photos: Photos) -> CrackPhoto:
    source = photos.tight if rng.random() < 0.25 else photos.coarse
    return source[rng.integers(len(source))]


def _thickened(core: Array, scale: float) -> Array:
    label = blur(core, 0.6 + 0.6 * scale) > 0.3
    thick = cv2.morphologyEx(label.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    return label | grow(label & ~grow(thick, 1), 1)
