"""Where does this ray land?"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...schemas.arrays import Array


class Surface(Protocol):
    def land(self, origins_xyz: Array, rays_xyz: Array) -> Array:
        """The first point that each unit ray meets, or NaN. One origin may serve all rays."""
        ...


@dataclass(frozen=True)
class LevelPlane:
    height_m: float | Array  # or one for each ray

    def land(self, origins_xyz: Array, rays_xyz: Array) -> Array:
        fall = np.where(rays_xyz[:, 2] < 0, rays_xyz[:, 2], np.nan)
        range_m = (self.height_m - origins_xyz[..., 2]) / fall
        return origins_xyz + rays_xyz * np.where(range_m > 0, range_m, np.nan)[:, None]
