"""Cracks for training scenes: drawn, lifted from photos, or whole photos."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial import Voronoi

from ...schemas.arrays import Array
from ..render.noise import fractal_field, log_uniform, wandering_line, wobble
from ..render.stroke import stroke_cover
from .photos import CrackPhoto, Photos, random_view
from .scene import SCENE_PX, SHAPE, Scene, blur, grow, place

# Thinner cracks are labelled this wide, so that the network's lines come out unbroken.
LABEL_PX = 2.8


def crack_line(rng: np.random.Generator, count: int, heading_rad: float) -> Array:
    jagged = log_uniform(rng, 0.08, 0.65)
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
    if rng.random() < 0.06:
        return _map_cracking(rng, scene)
    heading_rad = rng.uniform(0, 2 * np.pi)
    line = place(rng, crack_line(rng, int(log_uniform(rng, 90, 700)), heading_rad))
    if rng.random() < 0.15 and scene.joint.any():  # from a joint, or grazing one
        line += rng.choice(np.argwhere(scene.joint))[::-1] - line[rng.choice([0, len(line) // 2])]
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


def plain_crack(rng: np.random.Generator, scene: Scene) -> None:
    """Draw a short, dark crack that hardly wanders. It is costly to take one for a scrape."""
    turns = {rng.uniform(4, 9): rng.uniform(0.06, 0.3), rng.uniform(20, 130): rng.uniform(0, 0.25)}
    line = wandering_line(rng, int(log_uniform(rng, 80, 300)), rng.uniform(0, 2 * np.pi), turns)
    width_px = max(log_uniform(rng, 0.5, 12), 0.15 + 6 * scene.roughness())
    swell = np.exp(0.2 * wobble(rng, len(line), 40))
    line = place(rng, line)
    scene.shade(stroke_cover(SHAPE, line, width_px * swell) * rng.uniform(0.7, 0.92))
    scene.crack |= stroke_cover(SHAPE, line, max(width_px, LABEL_PX)) > 0.5


def map_lines(rng: np.random.Generator) -> Iterator[Array]:
    """Yield the sides of the cells of map cracking."""
    cells = Voronoi(rng.uniform(-0.6, 0.6, (14, 2)) * rng.uniform(160, 420) + SCENE_PX / 2)
    for ridge in cells.ridge_vertices:
        start, way = cells.vertices[ridge[0]], np.diff(cells.vertices[ridge], axis=0)[0]
        if min(ridge) >= 0 and 8 < (count := int(np.hypot(*way))) < 300 and rng.random() < 0.85:
            line = crack_line(rng, count, np.arctan2(way[1], way[0]))
            yield line + start + np.outer(np.linspace(0, 1, count), way - line[-1])


def _map_cracking(rng: np.random.Generator, scene: Scene) -> None:
    darkness = rng.uniform(0.4, 0.9)
    width_px = max(log_uniform(rng, 0.4, 4), (0.12 + 5 * scene.roughness()) / darkness)
    for line in map_lines(rng):
        _add_branch(rng, scene, line, width_px * rng.uniform(0.9, 1.5), darkness, taper_px=2)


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
    if rng.random() < 0.35:  # soil or weeds in it
        filled = np.clip(fractal_field(rng, SCENE_PX, 40, 2, 0.7) + rng.uniform(-0.5, 1), 0, 1)
        colour = rng.uniform([0.15, 0.2, 0.08], [0.45, 0.4, 0.25])
        scene.paint(blur(cover, 1.5) ** 4 * filled, colour)
    scene.crack |= cover > 0.5


def _add_branch(
    rng: np.random.Generator,
    scene: Scene,
    line: Array,
    width_px: float,
    darkness: float,
    taper_px: float = 70,
) -> None:
    count, uneven = len(line), rng.uniform(0, 0.4)
    swell = np.exp(uneven * (wobble(rng, count, 4 + width_px) + wobble(rng, count, 40)) * 0.8)
    from_end = np.minimum(np.arange(count), np.arange(count)[::-1])
    widths = width_px * swell * np.clip(0.4 + from_end / rng.uniform(1, taper_px), 0, 1)
    cover = stroke_cover(SHAPE, line, widths)
    if rng.random() < 0.3:  # damp or efflorescence along the crack
        halo = blur(stroke_cover(SHAPE, line, width_px + rng.uniform(3, 10)), rng.uniform(2, 5))
        patchy = 1 + 0.5 * fractal_field(rng, SCENE_PX, 32, 4)
        scene.shade(halo * patchy * rng.uniform(-0.25, 0.25))
    if rng.random() < 0.2:  # the lip that faces the sun
        lip = stroke_cover(SHAPE, line + rng.normal(0, 0.8 + width_px / 2, 2), widths)
        scene.shade(-lip * rng.uniform(0.05, 0.3))
    scene.shade(cover * darkness)
    scene.crack |= stroke_cover(SHAPE, line, np.maximum(widths, LABEL_PX)) > 0.5


def lifted_crack(rng: np.random.Generator, scene: Scene, photos: Photos) -> None:
    """A photographed crack's darkness, shrunk and laid over another surface."""
    scale = log_uniform(rng, 0.25, 1.1)
    photo = _pick(rng, photos)
    (planes,) = random_view(rng, [photo.planes], scale, cv2.BORDER_CONSTANT, _on_crack(rng, photo))
    core, outline, darkness = cv2.split(planes)
    label = _thickened(core, scale)
    if not label.any():
        return
    gain = max(rng.uniform(0.6, 1.5), (0.04 + 1.8 * scene.roughness()) / darkness[label].mean())
    scene.shade(np.clip(darkness * min(gain, 4), 0, 0.93))
    scene.crack |= label
    scene.unsure |= (outline > 0.5) & ~label & grow(label, 4)


def photographed_crack(rng: np.random.Generator, photos: Photos) -> Scene:
    photo = _pick(rng, photos, traced=0)
    return _photo_scene(rng, photo, log_uniform(rng, 0.45, 2), None)


def traced_concrete(rng: np.random.Generator, photos: Photos, cracked: float) -> Scene:
    """Part of a large photo, which shows one of its cracks with the chance `cracked`."""
    photo = photos.traced[rng.integers(len(photos.traced))]
    near_px = _on_crack(rng, photo) if rng.random() < cracked else None
    scene = _photo_scene(rng, photo, log_uniform(rng, 0.25, 1.6), near_px)
    mean = scene.rgb.mean((0, 1))
    scene.rgb = (mean + (scene.rgb - mean) * log_uniform(rng, 0.8, 2)).clip(0.01, 1)
    scene.rgb *= rng.uniform(0.65, 1.1)
    return scene


def _photo_scene(
    rng: np.random.Generator, photo: CrackPhoto, scale: float, near_px: Array | None
) -> Scene:
    rgb, planes = random_view(rng, [photo.rgb, photo.planes], scale, cv2.BORDER_REFLECT, near_px)
    label = _thickened(np.ascontiguousarray(planes[..., 0]), scale)
    return Scene(rgb, crack=label, unsure=(planes[..., 1] > 0.5) & ~label)


def _pick(rng: np.random.Generator, photos: Photos, traced: float = 0.4) -> CrackPhoto:
    odds = np.array([traced, 0.25 * (1 - traced), 0.75 * (1 - traced)])
    source = (photos.traced, photos.tight, photos.coarse)[rng.choice(3, p=odds)]
    return source[rng.integers(len(source))]


def _on_crack(rng: np.random.Generator, photo: CrackPhoto) -> Array | None:
    return rng.choice(photo.crack_px) if len(photo.crack_px) else None


def _thickened(core: Array, scale: float) -> Array:
    soft = blur(core, 0.6 + 0.6 * scale)
    # Shrinking makes a thin core faint, so it is judged against its own ridge.
    label = soft > np.clip(0.5 * cv2.dilate(soft, np.ones((5, 5))), 0.3 * min(1, scale), 0.3)
    thick = cv2.morphologyEx(label.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    return label | grow(label & ~grow(thick, 1), 1)
