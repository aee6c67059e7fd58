"""A lens at a place, in the site grid."""

from dataclasses import dataclass

import numpy as np

from ...schemas.arrays import Array
from ...schemas.frames import Lens
from .lens import pixels_to_rays, rays_to_pixels
from .surface import Surface


@dataclass(frozen=True, slots=True)
class Camera:
    lens: Lens
    centre_xyz: Array
    camera_to_xyz: Array

    def rays_xyz(self, pixels: Array) -> Array:
        return pixels_to_rays(self.lens, pixels) @ self.camera_to_xyz.T

    def to_ground(self, pixels: Array, surface: Surface) -> Array:
        """NaN where the ray never lands."""
        return surface.land(self.centre_xyz, self.rays_xyz(pixels))

    def to_pixels(self, points_xyz: Array) -> Array:
        return rays_to_pixels(self.lens, (points_xyz - self.centre_xyz) @ self.camera_to_xyz)

    def gsd_m(self, points_xyz: Array, normals_xyz: Array) -> Array:
        """A pixel's size on the surface, the long way. Infinite where the surface faces away."""
        sight = points_xyz - self.centre_xyz
        depth_m = sight @ self.camera_to_xyz[:, 2]
        facing_m = -np.einsum("ij,ij->i", sight, normals_xyz)
        stretch = np.where(facing_m > 0, depth_m / np.maximum(facing_m, 1e-9), np.inf)
        return depth_m / self.lens.fx_px * np.maximum(stretch, 1)
