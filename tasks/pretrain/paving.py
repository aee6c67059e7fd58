"""Rough, worn paving in sunlight, where a crack is a crumbled groove more than a dark line."""

import cv2
import numpy as np

from ...schemas.arrays import Array
from ..render.noise import fractal_field, log_uniform, wobble
from ..render.stroke import stroke_cover
from .backgrounds import concrete
from .cracks import LABEL_PX, crack_line, map_lines
from .photos import Photos
from .scene import SCENE_PX, SHAPE, Scene, blur, grow, place


def worn_paving(rng: np.random.Generator, photos: Photos | None) -> Scene:
    """Draw stones and grooves as heights, and light them from one side."""
    scene, stone_px = Scene(concrete(rng, photos)), log_uniform(rng, 2, 8)
    sun = rng.uniform(0, 2 * np.pi)
    stones = fractal_field(rng, SCENE_PX, stone_px, 1, rng.uniform(0.3, 0.9))
    lit = _facing(blur(stones, 0.5), sun)
    pores = np.clip(-stones - rng.uniform(0.5, 2), 0, 2) * rng.uniform(0, 1.5)
    scene.shade(np.clip((lit / lit.std() + pores) * log_uniform(rng, 0.015, 0.14), -0.6, 0.8))
    if rng.random() < 0.25:
        return scene

    lines = list(map_lines(rng)) if rng.random() < 0.45 else []
    for _ in range(rng.integers(not lines, 3)):
        count = int(log_uniform(rng, 120, 600))
        lines.append(place(rng, crack_line(rng, count, rng.uniform(0, 2 * np.pi))))
    groove, width_px = np.zeros(SHAPE, np.float32), log_uniform(rng, 1, 6)
    for line in lines:
        swell = np.exp(0.25 * (wobble(rng, len(line), 12) + wobble(rng, len(line), 60)))
        groove = np.maximum(groove, stroke_cover(SHAPE, line, width_px * swell))
        scene.crack |= stroke_cover(SHAPE, line, max(LABEL_PX, 0.7 * width_px)) > 0.5
    scene.unsure |= grow(groove > 0.3, 1) & ~scene.crack

    crumbs = fractal_field(rng, SCENE_PX, stone_px * rng.uniform(1, 4), 1.5, 0.8)
    groove = blur(groove, log_uniform(rng, 0.4, 1.2))
    groove *= np.clip(1 + crumbs * rng.uniform(0.2, 0.9), 0, 2.2)
    darkness = (0.06 + 1.5 * scene.roughness()) * rng.uniform(1, 3.5) * (2.5 / width_px) ** 0.5
    walls = _facing(blur(groove, 0.3 * width_px), sun) * width_px * rng.uniform(0, 1.3)
    scene.shade(np.clip(darkness * (groove * rng.uniform(0.6, 1) + walls), -0.5, 0.9))
    return scene


def _facing(heights: Array, sun_rad: float) -> Array:
    """Give the slope toward the sun."""
    x, y = (cv2.Sobel(heights, cv2.CV_32F, *order, ksize=1) / 2 for order in ((1, 0), (0, 1)))
    return x * float(np.cos(sun_rad)) + y * float(np.sin(sun_rad))
