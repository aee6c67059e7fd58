"""Poses from a POS table, joined to photos by name or number and never by row order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
from pyproj import CRS, Proj

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ...schemas.frames import Mount, Pose
from ...schemas.settings import PosAngles
from ..geometry import attitude
from ..tables.positions import read_positions, settle
from ..tables.reader import Table, read_table

_LISTED = 5


def pos_poses(
    url: str, paths: Sequence[str], tag_lonlat: Array, angles: PosAngles | None, crs: CRS | None
) -> tuple[dict[str, Pose], list[str]]:
    """Poses by photo path, and notes for the user. `tag_lonlat` is NaN for untagged photos."""
    table = read_table(url)
    if not (table.has("photo") or table.has("id")):
        raise InputError(f"{url} has no column of photo names or numbers. Name it photo or No.")
    if not table.has("height"):
        raise InputError(f"{url} has no altitude column.")
    names = table.cells["photo" if table.has("photo") else "id"]
    reading = settle(url, read_positions(table, crs, crs, "--pose-crs"), tag_lonlat)
    gimbal_deg, mount = _angles(table, angles, reading.lonlat, crs)
    rows = np.column_stack([reading.lonlat, table.numbers("height"), gimbal_deg])
    above_m = table.numbers("above_ground") if table.has("above_ground") else np.zeros(len(rows))

    whole = np.flatnonzero(np.isfinite(rows).all(axis=1) & reading.lonlat.any(axis=1)).tolist()
    row_of = _join(table, names, whole, rows, paths, tag_lonlat)
    if not row_of:
        raise InputError(f"No complete row of {url} names or numbers a photo of this flight.")
    poses = {
        path: Pose(
            *rows[row].tolist(),
            source="pos",
            gnss="table",
            mount=mount,
            above_ground_m=float(above_m[row]) if above_m[row] > 0 else None,
        )
        for path, row in row_of.items()
    }
    notes = [] if reading.as_headed else [f"The POS table was read with {reading.meaning}."]
    if left := sorted(set(range(len(rows))) - set(row_of.values())):
        lines = ", ".join(str(table.lines[row]) for row in left[:_LISTED])
        notes.append(
            f"{len(left)} POS rows are incomplete or match no photo (first: line {lines})."
        )
    return poses, notes


def _angles(
    table: Table, stated: PosAngles | None, lonlat: Array, crs: CRS | None
) -> tuple[Array, Mount]:
    """Yaw, pitch and roll in the gimbal convention."""
    if stated == "opk" or (stated is None and table.has("omega", "phi", "kappa")):
        if not table.has("omega", "phi", "kappa"):
            raise InputError(f"{table.url} has no omega, phi and kappa columns.")
        opk_deg = np.column_stack([table.numbers(c) for c in ("omega", "phi", "kappa")])
        to_enu = attitude.from_opk(np.nan_to_num(opk_deg))
        if crs is not None and crs.is_projected:
            factors = Proj(crs).get_factors(*np.nan_to_num(lonlat).T)
            to_enu = attitude.turn_about_vertical(factors.meridian_convergence) @ to_enu
        return attitude.to_gimbal(to_enu) + 0 * opk_deg.sum(axis=1, keepdims=True), "gimbal"

    found = [
        next((c for c in (f"gimbal_{axis}", axis) if table.has(c)), None)
        for axis in ("yaw", "pitch", "roll")
    ]
    zeros = np.zeros(len(table.lines))
    angles_deg = np.column_stack([table.numbers(c) if c else zeros for c in found])
    if None in found[:2]:
        return angles_deg * [1, 0, 0] + [0, -90, 0], "unknown"
    pitch_deg = float(np.median(np.nan_to_num(angles_deg[:, 1]))) if len(zeros) else 0.0
    if stated is None and found[1] == "pitch" and pitch_deg > -50 and abs(pitch_deg) > 25:
        raise InputError(
            f"{table.url} has a pitch of about {pitch_deg:.0f} degrees, which could be the "
            "aircraft's or the gimbal's. Say which with --pos-angles."
        )
    if stated == "gimbal" or (stated is None and (found[1] != "pitch" or pitch_deg <= -50)):
        return angles_deg, "gimbal"
    gimbal_deg = attitude.to_gimbal(attitude.from_aircraft(np.nan_to_num(angles_deg)))
    return gimbal_deg + 0 * angles_deg.sum(axis=1, keepdims=True), "rigid"


def _join(
    table: Table,
    names: list[str],
    whole: list[int],
    rows: Array,
    paths: Sequence[str],
    tag_lonlat: Array,
) -> dict[str, int]:
    photos_by_key: dict[str, list[int]] = defaultdict(list)
    for photo, path in enumerate(paths):
        parts = _without_suffix(path).split("/")
        keys = {"/".join(parts[-2:]), parts[-1]}
        keys |= {f"#{int(digits)}" for digits in re.findall(r"\d{1,18}", parts[-1])[-1:]}
        for key in keys:
            photos_by_key[key].append(photo)

    row_of: dict[str, int] = {}
    for row in whole:
        parts = _without_suffix(names[row]).split("/")
        keys = ["/".join(parts[-2:]), parts[-1]]
        if number := re.fullmatch(r"(\d{1,18})([.,]0*)?", parts[-1]):
            keys.append(f"#{int(number[1])}")
        photos = next((photos_by_key[key] for key in keys if key in photos_by_key), [])
        if not photos:
            continue
        where = f"{table.url}, line {table.lines[row]}"
        if len(photos) > 1:
            apart = np.hypot(*(tag_lonlat[photos] - rows[row, :2]).T)
            if not np.sort(apart)[1] > 3 * apart.min():
                raise InputError(
                    f"{where}: {names[row]!r} could be {paths[photos[0]]} or {paths[photos[1]]}. "
                    "Write the folder before the name."
                )
            photos = [photos[int(apart.argmin())]]
        earlier = row_of.setdefault(paths[photos[0]], row)
        if (rows[earlier] != rows[row]).any():
            raise InputError(f"{where}: a second, different pose for {paths[photos[0]]}.")
    return row_of


def _without_suffix(name: str) -> str:
    path = PurePosixPath(name.casefold().replace("\\", "/"))
    is_photo = path.suffix in (".jpg", ".jpeg", ".tif", ".tiff", ".png", ".dng")
    return str(path.with_suffix("") if is_photo else path)
