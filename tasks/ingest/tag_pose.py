"""Pose from a photo's own tags: DJI's XMP, Pix4D's `Camera:` XMP, or plain EXIF."""

import math
import re
from collections.abc import Sequence

from ...schemas.frames import Gnss
from .evidence import Angles, Evidence, Position, gnss_of_accuracy, gnss_of_flag
from .header import Header

_XMP_DEGREES = re.compile(r"(\d{1,3}),(\d{1,2}(?:\.\d+)?)(?:,(\d{1,2}(?:\.\d+)?))?([NSEW])")
_AXES = ("Yaw", "Pitch", "Roll")
_MAX_HEIGHT_M = 20_000


def tag_evidence(header: Header, facing_wall: bool = False) -> Evidence:
    angles = _angles(header, facing_wall)
    heading_deg = header.number("FlightYawDegree", "DroneYawDegree", "GPSImgDirection")
    # A laser can report status Normal and a distance of 0.
    range_m = header.number("LRFTargetDistance") or 0
    ranged = header.text("LRFStatus") == "Normal" and range_m > 0.5
    return Evidence(
        _position(header, angles is not None),
        angles,
        heading_deg,
        range_m=range_m if ranged else None,
        above_takeoff_m=header.number("RelativeAltitude", "Camera:AboveGroundAltitude"),
    )


def _position(header: Header, has_angles: bool) -> Position | None:
    height_m = header.number("AbsoluteAltitude")
    source = "xmp" if has_angles or height_m is not None else "exif"
    if height_m is None and (height_m := header.number("GPSAltitude")):
        below = (header.exif.get("GPSAltitudeRef") or header.xmp.get("GPSAltitudeRef")) in (
            (1, b"\1", b"1", "1")
        )
        height_m = -abs(height_m) if below else height_m
    if height_m is not None and abs(height_m) > _MAX_HEIGHT_M:
        height_m = None
    # XMP comes first: where the two differ, it is the one that RTK corrects.
    lon = header.number("GpsLongitude", "GpsLongtitude", "Longitude")
    lat = header.number("GpsLatitude", "Latitude")
    if not _on_earth(lon, lat):
        lon, lat = _degrees(header, "GPSLongitude", "EW"), _degrees(header, "GPSLatitude", "NS")
    if lon is None or lat is None or not _on_earth(lon, lat):
        return None
    return Position(lon, lat, height_m, source, _gnss(header))


def _on_earth(lon: float | None, lat: float | None) -> bool:
    return (
        lon is not None and lat is not None and bool(lon or lat) and abs(lon) <= 180 > abs(lat) * 2
    )


def _angles(header: Header, facing_wall: bool) -> Angles | None:
    for form, nadir_at_zero in (
        ("Gimbal{}Degree", False),
        ("Camera{}Degree", False),  # Parrot
        ("Camera:{}", True),
    ):
        yaw, pitch, roll = (header.number(form.format(axis)) for axis in _AXES)
        if yaw is None or pitch is None or max(abs(yaw), abs(pitch), abs(roll or 0)) > 720:
            continue
        # All zeros mean missing, unless the aircraft does face north at a wall.
        northward = facing_wall and abs(header.number("FlightYawDegree") or 0) < 15
        if yaw or pitch or roll or (northward and not nadir_at_zero):
            mount = "rigid" if nadir_at_zero else "gimbal"
            return Angles(yaw, pitch, roll or 0.0, mount, nadir_at_zero)
    return None


def _gnss(header: Header) -> Gnss:
    if (flag := header.number("RtkFlag")) is not None:
        return gnss_of_flag(flag) or "single"
    return gnss_of_accuracy(header.number("Camera:GPSXYAccuracy") or 0) or "single"


def _degrees(header: Header, name: str, hemispheres: str) -> float | None:
    parts: Sequence[float] = header.exif.get(name, ())
    hemisphere = header.text(f"{name}Ref").upper()[:1]
    if not parts and (written := _XMP_DEGREES.fullmatch(header.xmp.get(name, ""))):
        parts, hemisphere = tuple(float(part or 0) for part in written.groups()[:3]), written[4]
    if type(parts) is not tuple or len(parts) != 3 or hemisphere not in tuple(hemispheres):
        return None
    value = abs(parts[0]) + parts[1] / 60 + parts[2] / 3600
    if not math.isfinite(value):
        return None
    return value if hemisphere == hemispheres[0] else -value
