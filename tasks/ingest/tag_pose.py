"""Pose from DJI's XMP, or failing that from EXIF."""

import math
from dataclasses import replace

from ...schemas.errors import PhotoError
from ...schemas.frames import Gnss, Pose
from .header import Header


def tag_lonlat(header: Header) -> tuple[float, float] | None:
    # XMP comes first: where the two differ, it is the one that RTK corrects.
    for lon, lat in (
        (header.number("GpsLongitude", "GpsLongtitude"), header.number("GpsLatitude")),
        (_exif_degrees(header, "GPSLongitude", "EW"), _exif_degrees(header, "GPSLatitude", "NS")),
    ):
        if lon is not None and lat is not None and (lon or lat) and abs(lon) <= 180 > abs(lat) * 2:
            return lon, lat
    return None


def tag_pose(header: Header) -> Pose:
    lonlat = tag_lonlat(header)
    if lonlat is None:
        raise PhotoError("no usable position in its tags")
    height_m = header.number("AbsoluteAltitude")
    if height_m is None:
        if (height_m := header.number("GPSAltitude")) is None:
            raise PhotoError("no altitude in its tags")
        if header.exif.get("GPSAltitudeRef") in (1, b"\1"):
            height_m = -height_m

    source = "xmp" if "AbsoluteAltitude" in header.xmp else "exif"
    yaw, pitch, roll = (header.number(f"Gimbal{axis}Degree") for axis in ("Yaw", "Pitch", "Roll"))
    if yaw is None or pitch is None or not (yaw or pitch or roll):
        # A first guess only: the photo is rejected unless tie points bear it out.
        heading_deg = header.number("FlightYawDegree", "GPSImgDirection") or 0.0
        return Pose(*lonlat, height_m, heading_deg, -90.0, 0.0, source, _gnss(header), "unknown")
    pose = Pose(*lonlat, height_m, yaw, pitch, roll or 0.0, source, _gnss(header), "gimbal")
    range_m = header.number("LRFTargetDistance") or 0
    if header.text("LRFStatus") != "Normal" or range_m < 0.5:  # Normal can come with 0
        return pose
    # A flatter beam may have met a wall, which says nothing of the ground.
    above_m = range_m * math.sin(math.radians(-pitch)) if -135 <= pitch <= -45 else None
    return replace(pose, above_ground_m=above_m, range_m=range_m)


def _gnss(header: Header) -> Gnss:
    flag = header.number("RtkFlag") or 0
    return "fixed" if flag == 50 else "float" if 32 <= flag < 50 else "single"


def _exif_degrees(header: Header, name: str, hemispheres: str) -> float | None:
    hemisphere = header.text(f"{name}Ref").upper()[:1]
    try:
        degrees, minutes, seconds = (float(part) for part in header.exif[name])
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    value = degrees + minutes / 60 + seconds / 3600
    if not hemisphere or hemisphere not in hemispheres or not math.isfinite(value):
        return None
    return value if hemisphere == hemispheres[0] else -value
