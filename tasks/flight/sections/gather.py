"""Gathers what a finished section found, numbered and placed as in the whole flight."""

from collections import defaultdict
from dataclasses import replace
from hashlib import sha256

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ....schemas.arrays import Array
from ....schemas.observations import Observations
from ....schemas.photo_results import Chip
from ...geometry.attitude import to_gimbal, wrap_deg
from ...geometry.footprints import outlines_xy
from ...geometry.orientation import Orientation
from ...vision.detect.chips import framing
from ..cracks import Crack
from ..findings import CoveragePiece, PhotoOutcome, SectionCrack, SectionFindings, Tract
from ..sights import sights_of


def gather_findings(
    orientation: Orientation, observations: Observations, cracks: list[Crack], tracts: list[Tract]
) -> SectionFindings:
    """Give each crack and patch its picture, and each photo its outcome."""
    chips, pictures = defaultdict(list), defaultdict(list)
    for search in observations.searches:
        chips[search.frame] += search.chips
        pictures[search.frame] += search.chips + search.patches
    index = {n: shapely.STRtree([shapely.box(*c.box) for c in own]) for n, own in chips.items()}
    return SectionFindings(
        [
            _section_crack(orientation, crack, chips, index)
            for crack in cracks
            if not crack.is_opening
        ],
        _photos(orientation, observations),
        [_coverage(orientation, tract, pictures) for tract in tracts],
        orientation.report.model_dump_json(),
    )


def _section_crack(
    orientation: Orientation,
    crack: Crack,
    chips: dict[int, list[Chip]],
    index: dict[int, shapely.STRtree],
) -> SectionCrack:
    section = orientation.block.section
    pixels = {
        frame: np.concatenate([p.trace.line_px for p in crack.pieces if p.frame == frame])
        for frame in sorted({piece.frame for piece in crack.pieces})
    }
    choices = [
        (frame, chips[frame][n])
        for frame, own in pixels.items()
        for n in sorted(index[frame].query_nearest(shapely.box(*own.min(0), *own.max(0))))
    ]
    frame, chip = max(choices, key=lambda choice: framing(choice[1], pixels[choice[0]]))
    lines = shapely.MultiLineString(crack.branches_xyz)
    # The next section's windows reach less than a flying height, or a photo, past the border.
    camera = orientation.cameras[frame]
    across = np.hypot(camera.lens.width_px, camera.lens.height_px) / camera.lens.fx_px
    reach_m = min(1, across) * np.linalg.norm(camera.centre_xyz - crack.centre_xyz)
    at_border = section.face.is_wall or (
        section.cell is not None and section.cell.boundary.dwithin(lines, reach_m)
    )
    pieces = [replace(piece, frame=int(section.frames[piece.frame])) for piece in crack.pieces]
    numbered = replace(crack, pieces=pieces)
    return SectionCrack(numbered, section.face, chip, int(section.frames[frame]), bool(at_border))


def _to_lonlat(orientation: Orientation, points_xy: Array) -> Array:
    """Place points on the earth, with heights on a wall, where shapes would else be slivers."""
    if not (face := orientation.block.section.face).is_wall:
        return orientation.block.grid.to_lonlat(points_xy)
    site_xyz = face.to_site(orientation.terrain.drape(points_xy))
    return np.column_stack([orientation.block.grid.to_lonlat(site_xyz), site_xyz[:, 2].round(3)])


def _photos(orientation: Orientation, observations: Observations) -> list[PhotoOutcome]:
    face, count = orientation.block.section.face, len(orientation.block.frames)
    centres = face.to_site(orientation.centres_xyz)
    lonlat = orientation.block.grid.to_lonlat(centres)
    angles_deg = to_gimbal(face.axes.T @ [camera.camera_to_xyz for camera in orientation.cameras])
    angles_deg[:, 0] = wrap_deg(angles_deg[:, 0] - orientation.block.grid.true_north_deg(lonlat))
    refined = np.column_stack([lonlat, centres[:, 2], angles_deg]).tolist()
    outlines = _to_lonlat(orientation, outlines_xy(orientation, range(count), 8).reshape(-1, 2))
    outlines = outlines[:, :2].reshape(count, -1, 2)
    if face.is_wall:  # in plan, the wedge from the camera to the wall
        outlines = np.concatenate([outlines, lonlat[:, None]], axis=1)
    footprints = np.asarray(shapely.polygons(outlines))
    crossed = ~shapely.is_valid(footprints) | face.is_wall
    footprints[crossed] = shapely.convex_hull(footprints[crossed])
    return [
        PhotoOutcome(
            frame,
            tuple(refined[n]),
            footprints[n] if footprints[n].geom_type == "Polygon" else None,
            int(orientation.tie_counts[n]),
            float(orientation.sigma_m[n]),
            n in observations.features or n in observations.windows or n in observations.rejected,
            tuple(observations.windows.get(n, ())),
            observations.rejected.get(n),
        )
        for n, frame in enumerate(orientation.block.section.frames.tolist())
    ]


def _coverage(
    orientation: Orientation, tract: Tract, pictures: dict[int, list[Chip]]
) -> CoveragePiece:
    face, face_wkt = orientation.block.section.face, None
    if face.is_wall:
        shape = shapely.transform(
            shapely.force_3d(tract.shape), lambda xyz: _to_lonlat(orientation, xyz), include_z=True
        )
        elevation = shapely.transform(
            tract.shape, lambda xy: face.elevation_m(orientation.terrain.drape(xy))
        )
        face_wkt = shapely.to_wkt(elevation, 3)
    else:
        shape = orientation.block.grid.shape_to_lonlat(tract.shape)
        if not shape.is_valid:  # rounding can pinch a sliver
            parts = shapely.get_parts(shape.buffer(0))
            shape = max(parts, key=lambda part: part.area, default=shape)
        shape = shapely.orient_polygons(shape)
    frame, patch_id, jpeg = tract.frame, None, None
    if tract.is_patch:
        patch_id = sha256(shapely.to_wkt(shape, 8).encode()).hexdigest()[:12]
        frame, jpeg = _picture_of(orientation, tract.shape, pictures)
    frame = None if frame is None else int(orientation.block.section.frames[frame])
    figures = (tract.gsd_mm, face_wkt, tract.cause, tract.min_width_mm)
    return CoveragePiece(tract.status, shape, tract.shape.area, frame, *figures, patch_id, jpeg)


def _picture_of(
    orientation: Orientation, shape: BaseGeometry, pictures: dict[int, list[Chip]]
) -> tuple[int | None, bytes | None]:
    """Find the photo and the chip that frame a patch best."""
    outline = shapely.segmentize(shape.convex_hull, shape.length / 16)
    outline_xyz = orientation.terrain.drape(shapely.get_coordinates(outline))
    choices = [
        (framing(chip, sight.pixels), sight.frame, chip.jpeg)
        for sight in sights_of(orientation, outline_xyz, [*pictures])
        for chip in pictures[sight.frame]
    ]
    fit, frame, jpeg = max(choices, default=(0, 0, b""))
    return (frame, jpeg) if fit else (None, None)
