"""What a network trained on the general mix still takes for cracks, drawn in close detail."""

import cv2
import numpy as np

from ..render.noise import fractal_field, log_uniform, wandering_line, wobble
from ..render.stroke import stroke_cover
from .confusers import line_axes, patchiness, random_heading
from .photos import Photos, random_view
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
    count, width_px = int(log_uniform(rng, 70, 500)), log_uniform(rng, 1.6, 20)
    swing_rad = rng.uniform(0, 0.25) * (rng.random() < 0.85)
    turns = {rng.uniform(16 + width_px, 70): swing_rad, 150.0: swing_rad * rng.random()}
    line = place(rng, wandering_line(rng, count, random_heading(rng), turns))
    widths_px = (
        width_px * np.linspace(1, rng.uniform(0.2, 1), count) * np.exp(0.1 * wobble(rng, count, 50))
    )
    cover = blur(stroke_cover(SHAPE, line, widths_px), log_uniform(rng, 0.85, 4))
    scene.shade(cover * log_uniform(rng, 0.08, 0.55))
    if rng.random() < 0.4:
        hole = cv2.circle(
            np.zeros(SHAPE, np.float32),
            line[0].astype(int).tolist(),
            int(rng.uniform(3, 12)),
            1,
            -1,
        )
        scene.shade(blur(hole, 0.8) * rng.uniform(0.6, 0.95))


_SHADE_RGB = np.array([0, 0.015, 0.06])  # what the sky adds


def branch_shadows(rng: Rng, scene: Scene) -> None:
    """Shadows of a bare tree: they fork as cracks do, but are smooth, soft and thin out."""
    layer = np.zeros(SHAPE, np.uint8)
    limbs = [(rng.uniform(0, SCENE_PX, 2), rng.uniform(0, 2 * np.pi), log_uniform(rng, 2, 14))]
    for _ in range(rng.integers(4, 40)):
        if not limbs:
            break
        root, heading_rad, width_px = limbs.pop(0)
        line = root + wandering_line(rng, int(rng.integers(25, 120)), heading_rad, {35.0: 0.18})
        level, thickness = min(255, int(200 * width_px)), max(1, round(width_px))
        cv2.polylines(layer, [(line[::4] * 8).astype(np.int32)], False, level, thickness, 16, 3)
        for at in (-1, rng.integers(len(line)))[: 2 * (width_px > 0.9)]:
            limbs.append((line[at], heading_rad + rng.normal(0, 0.55), width_px * 0.7))
    cover = blur(layer.astype(np.float32) / 255, log_uniform(rng, 0.9, 4))
    scene.paint(cover * rng.uniform(0.25, 0.7), _SHADE_RGB)


def beam_shadows(rng: Rng, scene: Scene) -> None:
    """Shadows of a railing, a truss or a row of beams: straight, crossing, and often sharp."""
    cover = np.zeros(SHAPE, np.float32)
    for _ in range(rng.integers(1, 4)):
        _, across = line_axes(rng, random_heading(rng))
        width_px = log_uniform(rng, 1.5, 45)
        spacing_px = width_px * 2 + log_uniform(rng, 12, 400)
        across += fractal_field(rng, SCENE_PX, 24, 3) * rng.uniform(0, 0.7)  # on rough ground
        cover = np.maximum(
            cover, np.clip(width_px / 2 - np.abs(across % spacing_px - width_px), 0, 1)
        )
    scene.paint(blur(cover, log_uniform(rng, 0.5, 3)) * rng.uniform(0.3, 0.85), _SHADE_RGB)


def broad_shadow(rng: Rng, scene: Scene) -> None:
    """The shadow of a post or a pier: as broad as a fissure, but its edges are straight."""
    along, across = line_axes(rng, random_heading(rng))
    inside_px = np.minimum(log_uniform(rng, 8, 60) - np.abs(across), along + rng.uniform(0, 300))
    scene.shade(blur(np.clip(inside_px, 0, 1), log_uniform(rng, 0.7, 3)) * rng.uniform(0.25, 0.65))


def dappled_shade(rng: Rng, scene: Scene, photos: Photos) -> None:
    """The light and dark of a real canopy or yard, cast on the surface as shade."""
    photo = photos.aerial[rng.integers(len(photos.aerial))]
    (rgb,) = random_view(rng, [photo.rgb], log_uniform(rng, 1, 4), cv2.BORDER_REFLECT)
    light = np.ascontiguousarray(rgb[..., 1])
    edge = np.quantile(light[::4, ::4], rng.uniform(0.2, 0.7))
    cover = np.clip((edge - light) / (0.3 * light.std() + 1e-3) + 0.5, 0, 1)
    scene.paint(blur(cover, log_uniform(rng, 1, 4)) * rng.uniform(0.3, 0.8), _SHADE_RGB)


def fittings(rng: Rng, scene: Scene) -> None:
    """Plates, discs, brackets and pipes with their shadows: dark and thin in places, but made."""
    layer, size_px = np.zeros(SHAPE, np.uint8), log_uniform(rng, 8, 70)
    for centre in rng.uniform(0, SCENE_PX, (rng.integers(1, 4), 2)):
        sides = (size_px * rng.uniform(1, 1.5), size_px * rng.uniform(0.3, 1.5))
        turn_deg, thickness = np.degrees(random_heading(rng)), int(log_uniform(rng, 2, 14))
        box, kind = (centre.tolist(), sides, float(turn_deg)), rng.integers(3)
        if kind == 0:
            cv2.ellipse(layer, box, 255, int(rng.choice([-1, thickness])), cv2.LINE_AA)
        elif kind == 1:
            cv2.fillConvexPoly(layer, cv2.boxPoints(box).astype(np.int32), 255, cv2.LINE_AA)
        else:
            bends = cv2.boxPoints((box[0], (2 * sides[0], 3 * sides[1]), box[2]))[:3]
            cv2.polylines(layer, [bends.astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
        if rng.random() < 0.4:
            corner = (centre + size_px * np.array([-0.4, 0.2])).astype(int).tolist()
            cv2.putText(layer, f"{rng.integers(99)}", corner, 0, size_px / 50, 0, 2, cv2.LINE_AA)
    cover = np.clip(3 * blur(layer / np.float32(255), rng.uniform(0.5, 2.5)) - 1, 0, 1)
    shadow = np.roll(cover, rng.integers(-5, 6, 2), (0, 1))
    scene.shade(blur(shadow, rng.uniform(0.5, 2.5)) * rng.uniform(0, 0.75))
    scene.hide(cover, log_uniform(rng, 0.06, 0.8) * (1 + rng.normal(0, 0.1, 3)))
    scene.shade(cover * fractal_field(rng, SCENE_PX, 40, 2) * rng.uniform(0, 0.15))
