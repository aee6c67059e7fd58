"""How two rays to the same ground point miss each other, and where they come closest."""

from dataclasses import dataclass

import numpy as np

from ...schemas.arrays import Array
from .unknowns import LENS, PER_PHOTO, lens_gradients


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


@dataclass(frozen=True)
class Crossing:
    """Arrays share their leading axes. Gradients are by ray a, centre a, ray b and centre b."""

    centres: tuple[Array, Array]
    rays: tuple[Array, Array]
    ranges_m: tuple[Array, Array]
    parallax: Array  # sine of the angle between the rays
    point_xyz: Array

    @classmethod
    def of(cls, centre_a: Array, ray_a: Array, centre_b: Array, ray_b: Array) -> "Crossing":
        normal, baseline = np.cross(ray_a, ray_b), centre_b - centre_a
        squared = dot(normal, normal) + 1e-12
        range_a, range_b = (
            dot(np.cross(baseline, ray), normal) / squared for ray in (ray_b, ray_a)
        )
        point = (centre_a + ray_a * range_a[..., None] + centre_b + ray_b * range_b[..., None]) / 2
        return cls(
            (centre_a, centre_b), (ray_a, ray_b), (range_a, range_b), np.sqrt(squared), point
        )

    def miss_rad(self) -> tuple[Array, tuple[Array, ...]]:
        """The angle out of the plane through the baseline. No surface comes into it."""
        (ray_a, ray_b), baseline = self.rays, self.centres[1] - self.centres[0]
        length_m = np.linalg.norm(baseline, axis=-1, keepdims=True) + 1e-9
        along, normal = baseline / length_m, np.cross(ray_a, ray_b)
        by_a, by_b = np.cross(ray_b, along), np.cross(along, ray_a)
        scale = np.sqrt(dot(by_a, by_a) + dot(by_b, by_b) + 1e-12)[..., None]
        miss = dot(along, normal)[..., None]
        by_baseline = (normal - miss * along) / length_m / scale
        return (miss / scale)[..., 0], (by_a / scale, -by_baseline, by_b / scale, by_baseline)

    def rise_gradients(self, uphill: Array, by_range: Array | float = 0.0) -> tuple[Array, ...]:
        """Of the point's height over a surface, given that height's gradient by position, and
        any further gradient by the range from a."""
        ray_a, ray_b = self.rays
        across_b = np.cross(np.cross(ray_a, ray_b), ray_b)
        slide = (
            across_b * ((dot(uphill, ray_a) + by_range) / (dot(across_b, ray_a) - 1e-12))[..., None]
        )
        range_a, range_b = (range_m[..., None] for range_m in self.ranges_m)
        return (uphill - slide) * range_a, uphill - slide, slide * range_b, slide

    def height_sigma_m(self, ray_sigma_rad: float) -> Array:
        return np.sqrt(2) * ray_sigma_rad * np.abs(self.ranges_m[0]) / self.parallax


# Of a pair's corrections, each side's principal point. Moving it is moving the pixel back.
PRINCIPAL_POINTS = np.add.outer([0, PER_PHOTO], LENS.start + np.array([2, 3]))


class PairViews:
    """The rays of every pair. Leading axes are pair, side and tie."""

    def __init__(
        self, centres: Array, rotations: Array, distortion: Array, local_rays: Array
    ) -> None:
        self._parts = centres, rotations, distortion
        self._rotations, self._local_rays = rotations, local_rays
        self._by_lens = lens_gradients(distortion, local_rays)
        rays = local_rays @ rotations.mT
        self.crossing = Crossing.of(centres[:, 0], rays[:, 0], centres[:, 1], rays[:, 1])

    def nudged(self, principal_shifts: Array) -> "PairViews":
        """With each ray moved as by its own shift (pair, tie, side, xy) of the principal point."""
        rays = (
            self._local_rays
            + (self._by_lens[..., 2:4] @ principal_shifts.swapaxes(1, 2)[..., None])[..., 0]
        )
        return PairViews(*self._parts, rays / np.linalg.norm(rays, axis=-1, keepdims=True))

    def by_corrections(self, gradients: tuple[Array, ...]) -> Array:
        """A crossing's gradients, carried on to both photos' corrections: pair, tie, correction."""
        parts = []
        for side in (0, 1):
            by_ray = gradients[2 * side] @ self._rotations[:, side]
            by_lens = np.einsum("pti,ptiu->ptu", by_ray, self._by_lens[:, side])
            parts += [np.cross(self._local_rays[:, side], by_ray), gradients[2 * side + 1], by_lens]
        return np.concatenate(parts, axis=-1)
