"""The lens from a photo's tags: factory calibration, then sensor pitch, then the 35 mm value."""

import math

from ...schemas.errors import PhotoError
from ...schemas.frames import Lens
from .header import Header

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_RESOLUTION_UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}


def tag_lens(header: Header, focal_length_px: float | None) -> Lens:
    """`focal_length_px` serves the photos that carry no factory calibration."""
    width, height = header.width_px, header.height_px
    centre_px = ((width - 1) / 2, (height - 1) / 2)
    rough_px = (header.number("FocalLengthIn35mmFilm") or 0) / _FULL_FRAME_DIAGONAL_MM
    rough_px *= math.hypot(width, height)

    if dewarp := _dewarp_data(header):
        scale = _resize_scale(header, dewarp[0], rough_px)
        fx, fy, dx, dy = (value * scale for value in dewarp[:4])
        if height > width:  # turned on its side by a viewer, which way is not recorded
            return Lens(width, height, fy, fx, *centre_px, (*dewarp[4:6], 0.0, 0.0, dewarp[8]))
        undistorted = header.number("DewarpFlag") == 1
        distortion = (0.0,) * 5 if undistorted else dewarp[4:]
        cx, cy = centre_px[0] + dx, centre_px[1] + dy
        return Lens(width, height, fx, fy, cx, cy, distortion, calibrated=not undistorted)

    unit_mm = _RESOLUTION_UNIT_MM.get(int(header.number("FocalPlaneResolutionUnit") or 2), 25.4)
    px_per_mm = (header.number("FocalPlaneXResolution") or 0) / unit_mm
    pitch_px = (header.number("FocalLength") or 0) * px_per_mm
    if pitch_px > 0:
        pitch_px *= _resize_scale(header, pitch_px, rough_px)
    focal_px = focal_length_px or pitch_px or rough_px
    if focal_px < 0.15 * max(width, height):
        raise PhotoError("no usable focal length in its tags; give --focal-length-px")
    return Lens(width, height, focal_px, focal_px, *centre_px)


def _dewarp_data(header: Header) -> tuple[float, ...] | None:
    try:
        values = tuple(map(float, header.xmp["DewarpData"].rpartition(";")[2].split(",")))
    except (KeyError, ValueError):
        return None
    usable = len(values) == 9 and all(map(math.isfinite, values)) and min(values[:2]) > 0
    return values if usable else None


def _resize_scale(header: Header, full_focal_px: float, rough_px: float) -> float:
    """Lens tags keep their full-size values when a photo is resized."""
    full_px = 2 * (header.number("CalibratedOpticalCenterX") or 0) or max(
        header.number("ExifImageWidth") or 0, header.number("ExifImageHeight") or 0
    )
    scale = max(header.width_px, header.height_px) / full_px if full_px > 0 else 1.0
    # Some editors update the size tags too, and then only the 35 mm value gives it away.
    if rough_px > 0 and not 0.8 < full_focal_px * scale / rough_px < 1.25:
        return rough_px / full_focal_px
    return scale
