"""What a camera, on a good day or a bad one, does to a training scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...schemas.arrays import Array
from ..render.noise import log_uniform
from .scene import blur


@dataclass(frozen=True)
class Exposure:
    blur_px: float  # sigma
    motion_px: tuple[float, float]
    contrast: float  # the share that haze leaves
    veil_rgb: Array
    gain: float
    noise: float
    sharpening: tuple[float, float]  # sigma in pixels, and amount
    softening_px: float  # after the noise, as by noise reduction or resampling
    quality: int
    seed: int

    @property
    def total_blur_px(self) -> float:
        """Sigma along the worst direction, the pixel's own width included."""
        motion = np.sum(np.square(self.motion_px)) / 12
        return float(np.sqrt(0.3 + self.blur_px**2 + self.softening_px**2 + motion))


def random_exposure(rng: np.random.Generator, faulty: float, softest_px: float = 2.6) -> Exposure:
    """Each kind of fault comes with the chance `faulty`."""
    soft, shaken, hazy, dark = rng.random(4) < faulty
    blur_px = log_uniform(rng, 1.1, softest_px) if soft else log_uniform(rng, 0.25, 1.1)
    smear_px, heading_rad = log_uniform(rng, 2, 3 * softest_px) * shaken, rng.uniform(0, np.pi)
    late = rng.random() < 0.25
    return Exposure(
        blur_px=0.2 if late else blur_px,
        motion_px=(smear_px * np.cos(heading_rad), smear_px * np.sin(heading_rad)),
        contrast=log_uniform(rng, 1 / softest_px, 1) if hazy else 1.0,
        veil_rgb=rng.uniform(0.5, 1) * (1 + rng.normal(0, 0.02, 3)),
        gain=log_uniform(rng, 0.45 / softest_px, 1) if dark else 1.0,
        noise=log_uniform(rng, 0.001, 0.018) * (0.6 if dark else 1),
        sharpening=(rng.uniform(0.8, 2), rng.uniform(0.3, 1.6) * (rng.random() < 0.3)),
        softening_px=blur_px * late,
        quality=int(rng.uniform(50, 99)),
        seed=int(rng.integers(2**31)),
    )


def photograph(rgb: Array, exposure: Exposure) -> Array:
    """From floats of 0 to 1 to the pixels of a JPEG. The same exposure gives the same noise."""
    rgb = blur(rgb.astype(np.float32), exposure.blur_px)
    if any(exposure.motion_px):
        side = 2 * int(np.abs(exposure.motion_px).max() / 2) + 3
        steps = np.outer(np.linspace(-0.5, 0.5, 32), exposure.motion_px[::-1]) + side / 2
        kernel = np.histogramdd(steps, side, [(0, side)] * 2)[0]
        rgb = cv2.filter2D(rgb, -1, kernel / kernel.sum())
    veil = (1 - exposure.contrast) * exposure.veil_rgb
    rgb = cv2.transform(rgb, exposure.gain * np.column_stack([exposure.contrast * np.eye(3), veil]))
    noise = np.random.default_rng(exposure.seed).standard_normal(rgb.shape[:2], dtype=np.float32)
    rgb += cv2.cvtColor(noise * exposure.noise, cv2.COLOR_GRAY2RGB)
    if exposure.softening_px:
        rgb = blur(rgb, exposure.softening_px)
    if amount := exposure.sharpening[1]:
        rgb += (rgb - blur(rgb, exposure.sharpening[0])) * amount
    bgr = (np.clip(rgb[..., ::-1], 0, 1) * 255 + 0.5).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, exposure.quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
