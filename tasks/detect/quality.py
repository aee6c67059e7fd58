"""Photos that would show no crack even if there were one."""

import cv2
import numpy as np

from ...schemas.arrays import Array
from .thumbnail import Thumbnail

_PATCH_PX, _SPAN_PX, _GRID = 96, 12, 6
_EDGE_LEVELS = 14  # grey levels across the span that count as an edge, not as noise
# An edge blurred by sigma s rises by about 0.8 / s of its height in two pixels.
_SHARP_SHARE = 0.33


def quality_fault(rgb: Array, thumbnail: Thumbnail) -> str | None:
    darkest, brightest = np.percentile(thumbnail.grey[::4, ::4], (5, 95))
    if brightest < 20:
        return "the frame is black"
    if darkest > 250:
        return "the frame is burnt out"
    if np.ptp(thumbnail.grey) < 4:
        return "the frame is blank"
    if sharpness(rgb, thumbnail) < _SHARP_SHARE:
        return "the frame is blurred"
    return None


def sharpness(rgb: Array, thumbnail: Thumbnail) -> float:
    """The share of their height that the crispest edges gain in two pixels, the worst way.

    Only edges are judged, so smooth water or plain concrete is not mistaken for blur.
    """
    if min(rgb.shape[:2]) < 2 * _PATCH_PX:
        return 1.0
    patches = np.stack([_patch(rgb, centre) for centre in _busiest_points(thumbnail)])
    worst = 1.0
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        far = _SPAN_PX // 2 if not (down and right) else _SPAN_PX // 3
        fine, coarse = (_largest_rise(patches, down * n, right * n) for n in (1, far))
        shares = (fine / np.maximum(coarse, 1) / np.hypot(down, right))[coarse > _EDGE_LEVELS]
        if len(shares) >= 4:
            worst = min(worst, float(np.quantile(shares, 0.8)))
    return worst


def _busiest_points(thumbnail: Thumbnail) -> Array:
    detail = np.abs(cv2.Laplacian(thumbnail.grey, cv2.CV_16S))
    tall, wide = (max(1, side // _GRID) for side in detail.shape)
    points = [
        np.add(cv2.minMaxLoc(detail[top : top + tall, left : left + wide])[3], (left, top))
        for top in range(0, detail.shape[0] - tall + 1, tall)
        for left in range(0, detail.shape[1] - wide + 1, wide)
    ]
    return thumbnail.to_photo_px(np.array(points))


def _patch(rgb: Array, centre_px: Array) -> Array:
    limit = np.array(rgb.shape[1::-1]) - _PATCH_PX
    left, top = np.clip(centre_px.astype(int) - _PATCH_PX // 2, 0, limit)
    green = rgb[top : top + _PATCH_PX, left : left + _PATCH_PX, 1].astype(np.float32)
    return cv2.GaussianBlur(green, (0, 0), 0.7)  # or sensor noise would pass for detail


def _largest_rise(patches: Array, down: int, right: int) -> Array:
    def shifted(sign: int) -> Array:
        top, left = _SPAN_PX + sign * down, _SPAN_PX + sign * right
        size = _PATCH_PX - 2 * _SPAN_PX
        return patches[:, top : top + size, left : left + size]

    return np.abs(shifted(1) - shifted(-1)).max(axis=(1, 2))
