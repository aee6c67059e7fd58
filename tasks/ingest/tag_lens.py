"""The lens from a photo's tags: a calibration, then the sensor's pitch, then the 35 mm value."""

import math

from ...schemas.errors import PhotoError
from ...schemas.frames import Lens
from .header import Header

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_RESOLUTION_UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_FOCAL_SHARES = (0.15, 200)  # of the long side; a tag outside them is a placeholder


def tag_lens(header: Header, focal_length_px: float | None) -> Lens:
    """`focal_length_px` serves the photos that carry no factory calibration."""
    if header.text("Camera:ModelType").lower() == "fisheye":
        raise PhotoError("taken with a fisheye lens, which is not supported")
    width, height = header.width_px, header.height_px
    rough_px = (header.number("FocalLengthIn35mmFilm") or 0) / _FULL_FRAME_DIAGONAL_MM
    rough_px *= math.hypot(width, height)
    unit_mm = _RESOLUTION_UNIT_MM.get(int(header.number("FocalPlaneResolutionUnit") or 2), 25.4)
    px_per_mm = (header.number("FocalPlaneXResolution") or 0) / unit_mm
    lens = _dji_calibration(header, rough_px) or _pix4d_calibration(header, px_per_mm, rough_px)
    if lens and is_plausible(lens):
        return lens

    focal_mm = header.number("FocalLength") or 0
    # The design value is in pixels only where a centre comes with it.
    design_px = header.number("CalibratedFocalLength") if _full_side_px(header) else None
    full_px = focal_mm * px_per_mm or design_px or 0
    exact_px = full_px * _resize_scale(header, full_px, rough_px) if full_px > 0 else 0
    for focal_px in (focal_length_px,) if focal_length_px else (exact_px, rough_px):
        lens = Lens(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
        if is_plausible(lens):
            return lens
    if focal_length_px:
        raise PhotoError(f"a focal length of {focal_length_px:g} px does not fit its size")
    lack = f"a focal length of {focal_mm:g} mm but no sensor size" if focal_mm > 0 else None
    raise PhotoError(f"{lack or 'no usable focal length'} in its tags; give --focal-length-px")


def is_plausible(lens: Lens) -> bool:
    low, high = (share * max(lens.width_px, lens.height_px) for share in _FOCAL_SHARES)
    centred = 0 < lens.cx_px + 0.5 < lens.width_px and 0 < lens.cy_px + 0.5 < lens.height_px
    mild = all(abs(term) < 1e4 for term in lens.distortion)
    return centred and mild and all(low <= focal <= high for focal in (lens.fx_px, lens.fy_px))


def _dji_calibration(header: Header, rough_px: float) -> Lens | None:
    dewarp = header.numbers("DewarpData")
    if len(dewarp) != 9 or min(dewarp[:2]) <= 0:
        return None
    scale = _resize_scale(header, dewarp[0], rough_px)
    undistorted = header.number("DewarpFlag") == 1
    distortion = (0.0,) * 5 if undistorted else dewarp[4:]
    return _lens(header, [value * scale for value in dewarp[:4]], distortion, not undistorted)


def _pix4d_calibration(header: Header, px_per_mm: float, rough_px: float) -> Lens | None:
    """Lengths are millimetres, and the principal point counts from the sensor's corner."""
    focal_px = (header.number("Camera:PerspectiveFocalLength") or 0) * px_per_mm
    centre_mm = header.numbers("Camera:PrincipalPoint")
    terms = header.numbers("Camera:PerspectiveDistortion")
    if focal_px <= 0 or len(centre_mm) != 2 or len(terms) != 5:
        return None
    scale = _resize_scale(header, focal_px, rough_px)
    sides = sorted((header.width_px, header.height_px), reverse=True)
    offsets = [mm * px_per_mm * scale - side / 2 for mm, side in zip(centre_mm, sides, strict=True)]
    k1, k2, k3, p1, p2 = terms
    return _lens(header, [focal_px * scale] * 2 + offsets, (k1, k2, p1, p2, k3), any(terms))


def _lens(header: Header, px: list[float], distortion: tuple[float, ...], measured: bool) -> Lens:
    """`px` is fx, fy and the principal point's offset from the centre."""
    width, height = header.width_px, header.height_px
    (fx, fy, dx, dy), cx, cy = px, (width - 1) / 2, (height - 1) / 2
    if height > width:  # turned on its side by a viewer, which way is not recorded
        return Lens(width, height, fy, fx, cx, cy, (*distortion[:2], 0.0, 0.0, distortion[4]))
    return Lens(width, height, fx, fy, cx + dx, cy + dy, distortion, calibrated=measured)


def _full_side_px(header: Header) -> float:
    return 2 * (header.number("CalibratedOpticalCenterX") or 0)


def _resize_scale(header: Header, full_focal_px: float, rough_px: float) -> float:
    """Lens tags keep their full-size values when a photo is resized."""
    full_px = _full_side_px(header) or max(
        header.number("ExifImageWidth") or 0, header.number("ExifImageHeight") or 0
    )
    scale = max(header.width_px, header.height_px) / full_px if full_px > 0 else 1.0
    # Some editors update the size tags too, and then only the 35 mm value gives it away.
    if rough_px > 0 and not 0.8 < full_focal_px * scale / rough_px < 1.25:
        return rough_px / full_focal_px
    return scale
