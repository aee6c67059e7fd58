"""A training picture while it is being drawn."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...schemas.arrays import Array

SCENE_PX = 256
SHAPE = (SCENE_PX, SCENE_PX)


@dataclass
class Scene:
    rgb: Array  # float32, 0 to 1
    crack: Array = field(default_factory=lambda: np.zeros(SHAPE, bool))
    joint: Array = field(default_factory=lambda: np.zeros(SHAPE, bool))
    unsure: Array = field(default_factory=lambda: np.zeros(SHAPE, bool))  # left out of the loss

    def shade(self, darkness: Array) -> None:
        """Darken by a share from 0 to 1, or lighten where it is negative."""
        self.rgb *= cv2.cvtColor((1 - darkness).astype(np.float32), cv2.COLOR_GRAY2RGB)

    def paint(self, opacity: Array, colour: Array) -> None:
        alpha = cv2.cvtColor(opacity.astype(np.float32), cv2.COLOR_GRAY2RGB)
        self.rgb += alpha * (colour.astype(np.float32) - self.rgb)

    def hide(self, opacity: Array, colour: Array) -> None:
        """Paint over the surface, and over its labels."""
        self.paint(opacity, colour)
        self.crack &= opacity < 0.6
        self.joint &= opacity < 0.6

    def roughness(self) -> float:
        """Fine texture as a share of brightness: what a thin crack has to stand out from."""
        green = np.ascontiguousarray(self.rgb[..., 1])
        local = blur(green, 4) + 0.02
        return float(1.25 * np.abs(blur(green, 0.7) - local + 0.02)[::2, ::2].mean() / local.mean())


def blur(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def grow(mask: Array, radius_px: int) -> Array:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return cv2.dilate(mask.astype(np.uint8), disc) > 0


def place(rng: np.random.Generator, line_px: Array) -> Array:
    """Move a line so that a random one of its points lies somewhere in the scene."""
    return line_px - line_px[rng.integers(len(line_px))] + rng.uniform(16, SCENE_PX - 16, 2)
