"""A finished survey as the rows of each layer."""

from dataclasses import asdict
from hashlib import sha256
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ...schemas.frames import Frame
from ..cover.coverage import Patch
from ..cover.footprints import outlines_xy
from ..fuse.cracks import Crack, mean_probability
from ..geometry.attitude import to_gimbal, wrap_deg
from ..hazard.grade import Grade, mean_width_mm
from ..locate.pieces import Piece
from ..survey import Survey

Row = dict[str, Any]
_SIMPLIFY_M = 0.001


def crack_ids(flight: str, survey: Survey, cracks: list[Crack]) -> list[str]:
    """From the flight and a crack's first sighting, so equal inputs give equal ids."""
    sightings = ((survey.frames[c.pieces[0].frame].key, c.pieces[0].trace.line_px) for c in cracks)
    return [
        sha256(f"{flight} {key}".encode() + px.tobytes()).hexdigest()[:12] for key, px in sightings
    ]


def _lines_lonlat(survey: Survey, lines_xyz: list[Array]) -> BaseGeometry:
    lines = shapely.simplify(
        shapely.MultiLineString(lines_xyz), _SIMPLIFY_M, preserve_topology=False
    )
    return shapely.transform(
        shapely.multilinestrings(shapely.get_parts(lines)),
        lambda xyz: np.column_stack([survey.grid.to_lonlat(xyz), xyz[:, 2].round(3)]),
        include_z=True,
    )


def crack_row(survey: Survey, crack_id: str, crack: Crack, grade: Grade) -> Row:
    lon, lat = survey.grid.to_lonlat(crack.centre_xyz[None])[0]
    return {
        "crack_id": crack_id,
        "lon": lon,
        "lat": lat,
        "height_m": crack.centre_xyz[2],
        "position_sigma_m": crack.position_sigma_m,
        "length_m": crack.length_m,
        **asdict(grade),
        "confidence": crack.confidence,
        "views": len({piece.frame for piece in crack.pieces}),
        "geometry": _lines_lonlat(survey, crack.branches_xyz),
    }


def observation_rows(survey: Survey, crack_id: str, crack: Crack) -> list[Row]:
    frames = sorted({piece.frame for piece in crack.pieces})
    views = [[piece for piece in crack.pieces if piece.frame == frame] for frame in frames]
    rows = [{"crack_id": crack_id, **_observation(survey, pieces)} for pieces in views]
    best = max(range(len(views)), key=lambda n: sum(p.length_m for p in views[n]))
    px = np.concatenate([piece.trace.line_px for piece in views[best]])
    chips = [chip for look in survey.looks if look.frame == frames[best] for chip in look.chips]
    chip = max(chips, key=lambda c: ((px >= c.box[:2]) & (px < c.box[2:])).all(axis=1).sum())
    rows[best] |= {"chip_jpeg": chip.jpeg, "chip_box_px": list(chip.box)}
    return rows


def _observation(survey: Survey, pieces: list[Piece]) -> Row:
    lines_px = [(piece.trace.line_px.astype(float) + 0.5).round(2) for piece in pieces]
    pixels = np.concatenate(lines_px)
    box = np.r_[pixels.min(axis=0), pixels.max(axis=0)]
    return {
        "path": survey.frames[pieces[0].frame].file.path,
        **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), box, strict=True)),
        "line_px": [line.tolist() for line in lines_px],
        "width_mm": mean_width_mm(pieces),
        "gsd_mm": float(np.median(np.concatenate([piece.gsd_mm for piece in pieces]))),
        "confidence": mean_probability(pieces),
        "geometry": _lines_lonlat(survey, [piece.line_xyz for piece in pieces]),
    }


def frame_rows(survey: Survey) -> list[Row]:
    centres = survey.centres_xyz()
    lonlat = survey.grid.to_lonlat(centres)
    angles_deg = to_gimbal(np.array([camera.camera_to_xyz for camera in survey.cameras]))
    angles_deg[:, 0] = wrap_deg(angles_deg[:, 0] - survey.grid.true_north_deg(lonlat))
    refined = np.column_stack([lonlat, centres[:, 2], angles_deg])
    footprints = np.asarray(shapely.polygons(outlines_xy(survey, range(len(centres)), 8)))
    crossed = ~shapely.is_valid(footprints)
    footprints[crossed] = shapely.convex_hull(footprints[crossed])
    footprints = shapely.transform(footprints, survey.grid.to_lonlat)

    rows = [_as_read(frame) for frame in survey.flight.frames if frame.excluded]
    for n, frame in enumerate(survey.frames):
        windows = survey.windows.get(n, [])
        status, reason = (
            "spare",
            "read for tie points only" if n in survey.features else "not needed",
        )
        if windows or n in survey.rejected:
            status, reason = "inspected" if windows else "rejected", survey.rejected.get(n)
        rows.append(
            _as_read(frame)
            | {f"refined_{name}": value for name, value in zip(_POSE, refined[n], strict=True)}
            | {
                "status": status,
                "reason": reason,
                "tie_points": int(survey.tie_counts[n]),
                "position_sigma_m": survey.sigma_m[n],
                "windows_px": [list(window) for window in windows],
                "geometry": footprints[n] if footprints[n].geom_type == "Polygon" else None,
            }
        )
    return rows


_POSE = ("lon", "lat", "height_m", "yaw_deg", "pitch_deg", "roll_deg")


def _as_read(frame: Frame) -> Row:
    row = {
        "path": frame.file.path,
        "photo_key": frame.key or None,
        "status": frame.excluded,
        "reason": frame.reason,
        "camera": frame.camera or None,
        "captured_at": frame.captured_at,
    }
    if pose := frame.pose:
        names = _POSE[:3] if pose.mount == "unknown" else _POSE
        row |= {"pose_source": pose.source, "gnss": pose.gnss} | {
            n: getattr(pose, n) for n in names
        }
    return row


def coverage_row(survey: Survey, patch: Patch) -> Row:
    shape = survey.grid.shape_to_lonlat(patch.shape)
    if not shape.is_valid:  # rounding can pinch a sliver
        shape = max(shapely.get_parts(shape.buffer(0)), key=lambda part: part.area, default=shape)
    return {
        "status": patch.status,
        "area_m2": patch.shape.area,
        "gsd_mm": patch.gsd_mm,
        "path": None if patch.frame is None else survey.frames[patch.frame].file.path,
        "geometry": shapely.orient_polygons(shape),
    }
