"""Photos that would show no crack even if there were one."""

import cv2
import numpy as np

from ...schemas.arrays import Array
from .thumbnail import Thumbnail

_PATCH_PX, _SPAN_PX, _GRID = 96, 12, 5
_EDGE_LEVELS = 14  # grey levels across the span that count as an edge, not as noise
# An edge blurred by sigma s rises by about 0.8 / s of its height in two pixels.
_SHARP_SHARES = (0.29, 0.43)
_GRAIN_LEVELS = 0.6  # concrete in focus shows more, between 2 and 5 px


def quality_fault(rgb: Array, thumbnail: Thumbnail) -> str | None:
    darkest, brightest = np.percentile(thumbnail.grey[::4, ::4], (5, 95))
    if brightest < 20:
        return "the frame is black"
    if darkest > 250:
        return "the frame is burnt out"
    if min(rgb.shape[:2]) < 2 * _PATCH_PX:
        return None
    patches = np.stack([_patch(rgb, centre) for centre in _busiest_points(thumbnail)])
    if len(shares := _sharpness(patches)):
        # Stains and shadows have soft edges too, but in a sharp photo the texture is crisp.
        blurred = (shares < _SHARP_SHARES).all(axis=1).any()
    else:  # far out of focus, or calm water, which has a colour
        blurred = _is_grey(rgb) and not _has_grain(patches)
    return "the frame is blurred" if blurred else None


def _is_grey(rgb: Array) -> bool:
    colour = np.median(rgb[::64, ::64], axis=(0, 1))
    return bool(np.ptp(colour) < 0.2 * colour.max())


def _has_grain(patches: Array) -> bool:
    bands = [cv2.GaussianBlur(p, (0, 0), 1.3) - cv2.GaussianBlur(p, (0, 0), 5) for p in patches]
    return bool(np.median(np.std(bands, axis=(1, 2))) > _GRAIN_LEVELS)


def _sharpness(patches: Array) -> Array:
    """For each direction that has edges: the share of their height that the strongest gain in two
    pixels, and the same for the texture around them."""
    shares = []
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        far = _SPAN_PX // 3 if down and right else _SPAN_PX // 2
        fine, coarse = (_rises(patches, down * n, right * n) for n in (1, far))
        if coarse[0] > _EDGE_LEVELS:
            shares.append(np.divide(fine, np.maximum(coarse, 0.1)) / np.hypot(down, right))
    return np.reshape(shares, (-1, 2))


def _busiest_points(thumbnail: Thumbnail) -> Array:
    """In each part of the photo, its strongest upright detail and its strongest level one."""
    details = [np.abs(cv2.Sobel(thumbnail.grey, cv2.CV_16S, *order)) for order in ((2, 0), (0, 2))]
    tall, wide = (max(1, side // _GRID) for side in thumbnail.grey.shape)
    points = [
        np.add(cv2.minMaxLoc(detail[top : top + tall, left : left + wide])[3], (left, top))
        for detail in details
        for top in range(0, detail.shape[0] - tall + 1, tall)
        for left in range(0, detail.shape[1] - wide + 1, wide)
    ]
    return thumbnail.to_photo_px(np.array(points))


def _patch(rgb: Array, centre_px: Array) -> Array:
    limit = np.array(rgb.shape[1::-1]) - _PATCH_PX
    left, top = np.clip(centre_px.astype(int) - _PATCH_PX // 2, 0, limit)
    green = rgb[top : top + _PATCH_PX, left : left + _PATCH_PX, 1].astype(np.float32)
    return cv2.GaussianBlur(green, (0, 0), 0.7)  # or sensor noise would pass for detail


def _rises(patches: Array, down: int, right: int) -> tuple[float, float]:
    """The strongest rise that a tenth of the patches reach, and the median of all rises."""
    size = _PATCH_PX - 2 * _SPAN_PX
    ahead, behind = (
        patches[:, _SPAN_PX + way * down :, _SPAN_PX + way * right :][:, :size, :size]
        for way in (1, -1)
    )
    strongest = np.sort([cv2.norm(*pair, cv2.NORM_INF) for pair in zip(ahead, behind, strict=True)])
    sample = np.abs(ahead[:, ::5, ::3] - behind[:, ::5, ::3]).ravel()
    middle, rank = len(sample) // 2, 0.9 * (len(strongest) - 1)
    return np.interp(rank, range(len(strongest)), strongest), np.partition(sample, middle)[middle]
