"""Where each rendered photo is really taken, and what the aircraft believes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...schemas.arrays import Array
from ...schemas.frames import Lens
from ..geometry.attitude import from_aircraft, from_gimbal, wrap_deg
from ..geometry.camera import Camera
from .canal import START_M, Canal
from .spec import FlightSpec


@dataclass(frozen=True)
class Shot:
    name: str
    strip: int
    camera: Camera  # the truth
    told_xyz: Array
    told_deg: Array  # yaw, pitch and roll of the gimbal, or of the airframe for a rigid mount


def told_lens(spec: FlightSpec) -> Lens:
    scale = spec.width_px / 6000
    cx_px, cy_px = (spec.width_px - 1) / 2 - 11 * scale, (spec.height_px - 1) / 2 + 14 * scale
    distortion = (-0.06, 0.03, -0.0003, 0.0005, 0.0)
    return Lens(
        spec.width_px, spec.height_px, spec.focal_px, spec.focal_px, cx_px, cy_px, distortion
    )


def plan_shots(spec: FlightSpec, canal: Canal) -> list[Shot]:
    rng, lens, error = np.random.default_rng([spec.seed, 4]), told_lens(spec), spec.lens_error
    lens = replace(
        lens,
        fx_px=lens.fx_px * (1 + error),
        fy_px=lens.fy_px * (1 + 1.8 * error),
        cx_px=lens.cx_px + 0.6 * error * lens.fx_px,
        cy_px=lens.cy_px - 0.4 * error * lens.fx_px,
    )
    flight_deg = rng.normal(0, (0.5, 0.5, 1.5))
    gnss_m = np.array([0.02, 0.02, 0.03]) if spec.rtk else np.array([0.4, 0.4, 0.4])
    shots = []
    for strip, offset_m in enumerate(canal.strip_offsets_m):
        back = strip % 2
        strip_deg = rng.normal(0, (0.2, 0.2, 0.4))
        for step in range(spec.photos_per_strip)[:: -1 if back else 1]:
            place_m = np.array([[START_M + step * spec.forward_m, offset_m]])
            centre = (
                canal.to_xyz(place_m)[0]
                + (0, 0, spec.height_m)
                + rng.normal(0, spec.height_m / 300, 3)
            )
            yaw_deg = spec.bearing_deg + 180 * back + rng.normal(0, 0.4)
            if spec.mount == "rigid":
                told_deg = np.array(
                    [yaw_deg, rng.normal(-7, 0.8), rng.normal(4 if back else -4, 2)]
                )
                rotation = from_aircraft(told_deg)
            else:
                told_deg = np.array([yaw_deg, -89.9, 0.0])
                rotation = from_gimbal(told_deg)
                if spec.roll_180 and step % 2:
                    told_deg = np.array([yaw_deg + 180, -90.1, 180.0])
            wrong_deg = flight_deg + strip_deg + rng.normal(0, 0.1, 3)
            rotation = rotation @ Rotation.from_rotvec(wrong_deg, degrees=True).as_matrix()
            told_deg[0] = wrap_deg(told_deg[0] + spec.yaw_error_deg)
            name = f"DJI_{len(shots) + 1:04}.JPG"
            shots.append(
                Shot(
                    name,
                    strip,
                    Camera(lens, centre, rotation),
                    centre + rng.normal(0, gnss_m),
                    told_deg,
                )
            )
    return shots
