"""What a network trained on the general mix still takes for cracks, drawn in close detail."""

import cv2
import numpy as np

from ..draw.noise import fractal_field, log_uniform, wandering_line, wobble
from ..draw.stroke import stroke_cover
from .confusers import line_axes, patchiness, random_heading
from .scene import SCENE_PX, SHAPE, Scene, blur, place

Rng = np.random.Generator


def worn_joint(rng: Rng, scene: Scene) -> None:
    """As ragged as a crack from close by, and straight only when seen from end to end."""
    heading_rad, half_px = random_heading(rng), log_uniform(rng, 1.8, 18)
    for turn_rad in (0, np.pi / 2)[: 1 + (rng.random() < 0.25)]:
        along, across = line_axes(rng, heading_rad + turn_rad)
        across += np.sin(along / rng.uniform(20, 70)) * rng.uniform(0, 0.1) * half_px
        ragged = fractal_field(rng, SCENE_PX, log_uniform(rng, 6, 40), 1.5, rng.uniform(0.6, 0.9))
        across += ragged * rng.uniform(0.2, 0.6 + 0.12 * half_px)
        fill = fractal_field(rng, SCENE_PX, log_uniform(rng, 3, 20), 1, 0.8) * rng.uniform(0, 0.25)
        inside = np.clip(half_px + 0.5 - np.abs(across), 0, 1)
        if rng.random() < 0.5:  # sealant, soil or moss
            colour = rng.uniform(0.08, 0.6) * (1 + rng.normal(0, 0.1, 3) + [0.1, 0.05, -0.1])
            scene.paint(inside * rng.uniform(0.3, 0.9), colour)
        scene.shade(inside * np.clip(rng.uniform(0, 0.8) + fill, -0.3, 0.95))
        for side in (-1, 1)[
            : rng.integers(3) if half_px > 2 else 0
        ]:  # where the filling has parted
            edge_px = rng.uniform(0.5, 2.2) * patchiness(rng, rng.uniform(10, 60), 0.6)
            edge = np.clip(edge_px + 0.3 - np.abs(across - side * half_px), 0, 1)
            scene.shade(edge * rng.uniform(0.4, 0.9))
        scene.joint |= np.abs(across) < half_px + 2


def soft_line(rng: Rng, scene: Scene) -> None:
    """A trickle or a thin shadow: it meanders and ends as a crack does, but has no sharp turn."""
    count, width_px = int(log_uniform(rng, 70, 500)), log_uniform(rng, 2.5, 24)
    swing_rad = rng.uniform(0, 0.28) * (rng.random() < 0.8)
    turns = {rng.uniform(22, 70): swing_rad, 150.0: swing_rad}
    line = place(rng, wandering_line(rng, count, random_heading(rng), turns))
    widths_px = (
        width_px * np.linspace(1, rng.uniform(0.2, 1), count) * np.exp(0.1 * wobble(rng, count, 50))
    )
    cover = blur(stroke_cover(SHAPE, line, widths_px), log_uniform(rng, 1.1, 4))
    scene.shade(cover * log_uniform(rng, 0.08, 0.55))
    if rng.random() < 0.4:
        hole = cv2.circle(
            np.zeros(SHAPE, np.float32),
            line[0].astype(int).tolist(),
            int(rng.uniform(4, 12)),
            1,
            -1,
        )
        scene.shade(blur(hole, 0.8) * rng.uniform(0.6, 0.95))
