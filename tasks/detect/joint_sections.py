"""Cuts across a dark band at full resolution: how wide it is, and whether it is a gap at all."""

from typing import NamedTuple

import cv2
import numpy as np

from ...schemas.arrays import Array

WIDEST_JOINT_MM = 200.0
_REACH_MM, _SEARCH_MM, _FLANK_MM = 190.0, 40.0, 20.0
_LEAST_WIDTH_PX = 3.4  # any thinner line is blurred to about 3 px, and cannot be measured
_LANE_PX = 3.0
_LEAST_DARKNESS = 0.5
# The sun's disc blurs a shadow by 9 mm for each metre from what casts it. A gap's edge makes
# this share of its rise within this distance.
_EDGE_SHARE, _EDGE_PX, _EDGE_MM = 0.6, 3.0, 10.0
# Shade is lit by the sky alone. So is a gap's floor, but little light gets there.
_SHADE_BLUE, _SHADE_DARKNESS = 1.15, 0.78
_SIDES_BRIGHTNESS, _SIDES_COLOUR, _MOST_SATURATION = 0.7, 0.12, 0.35
_REMAP_LIMIT = 32_000  # OpenCV's, on any side


class Sections(NamedTuple):
    """A value for each cut."""

    shift_px: Array  # of the band's centre, along the normal
    width_px: Array
    is_gap: Array  # dark, sharp-edged, and with like concrete on both sides


def cut_sections(
    rgb: Array, points_px: Array, normals: Array, mm_per_px: float, lanes: int = 1
) -> Sections:
    """Each cut is the mean of `lanes` side by side, which calms coarse aggregate."""
    step_px = 1.0 if mm_per_px > 2 else 2.0
    step_mm = step_px * mm_per_px
    middle = int(_REACH_MM / step_mm) + 4
    offsets_px = step_px * np.arange(-middle, middle + 1)
    sideways = normals[:, ::-1] * [-1, 1] * _LANE_PX
    samples = (
        _sample(rgb, points_px + n * sideways, normals, offsets_px)
        for n in np.arange(lanes) - (lanes - 1) / 2
    )
    colours = np.stack(list(samples)).mean(axis=0, dtype=np.float32)
    green, rows, index = (
        colours[..., 1],
        np.arange(len(colours)),
        np.arange(len(offsets_px)),
    )

    search = int(_SEARCH_MM / step_mm) + 1
    darkest = middle - search + green[:, middle - search : middle + search + 1].argmin(axis=1)
    far = middle // 3
    surface = np.minimum(green[:, :far].mean(axis=1), green[:, -far:].mean(axis=1))
    light = green > ((surface + green[rows, darkest]) / 2)[:, None]
    start = np.where(light & (index < darkest[:, None]), index, 0).max(axis=1) + 1
    stop = np.where(light & (index > darkest[:, None]), index, index[-1]).min(axis=1)

    # All cuts end to end as one row, so that any stretch's sum is one subtraction.
    sums, firsts = cv2.integral(colours.reshape(1, -1, 3), sdepth=cv2.CV_64F)[1], rows * len(index)

    def mean(low: Array, high: Array) -> Array:
        low = np.minimum(np.maximum(low, 0), len(index) - 1)
        high = np.minimum(np.maximum(high, low + 1), len(index))
        return (sums[firsts + high] - sums[firsts + low]) / (high - low)[:, None] + 1

    edge, flank = max(3, round(10 / step_mm)), max(3, round(_FLANK_MM / step_mm))
    inset, centre = (stop - start + 1) // 3, (start + stop) // 2
    floor = mean(start + inset, stop - inset)
    left, right = mean(start - edge - flank, start - edge), mean(stop + edge, stop + edge + flank)
    # Each half's darkness over its floor's is that half's width, which blur does not change.
    halves, depths = [], [np.maximum(side[:, 1] - floor[:, 1], 1) for side in (left, right)]
    spans = (start - edge, centre), (centre, stop + edge)
    for side, depth, (low, high) in zip((left, right), depths, spans, strict=True):
        halves.append((side[:, 1] - mean(low, high)[:, 1]) * (high - low) / depth)
    width_px = step_px * (halves[0] + halves[1])
    shift_px = step_px * (centre - 0.5 - middle + (halves[1] - halves[0]) / 2)

    across_px = max(_EDGE_PX, _EDGE_MM / mm_per_px) * np.array([-1, 1]) / 2
    places_px = shift_px + np.array([-1, 1])[:, None, None] * (width_px / 2 + across_px[:, None])
    at = (places_px / step_px + middle).clip(0, len(index) - 1) + firsts
    inner, outer = np.interp(at, np.arange(green.size), green.ravel()).sum(axis=0)
    sharp = outer - inner > _EDGE_SHARE * (depths[0] + depths[1])
    is_gap = sharp & _looks_like_gap(left, floor, right)
    is_gap &= (width_px > _LEAST_WIDTH_PX) & (width_px < WIDEST_JOINT_MM / mm_per_px)
    return Sections(shift_px, width_px, is_gap)


def _sample(rgb: Array, points_px: Array, normals: Array, offsets_px: Array) -> Array:
    reach_px, last_px = offsets_px[-1] + 2, np.array(rgb.shape[1::-1]) - 1
    low = (points_px.min(axis=0) - reach_px).clip(0, last_px).astype(int)
    high = (points_px.max(axis=0) + reach_px).clip(0, last_px).astype(int) + 1
    if len(points_px) > 1 and max(*(high - low), len(points_px)) > _REMAP_LIMIT:
        halves = zip(np.array_split(points_px, 2), np.array_split(normals, 2), strict=True)
        return np.concatenate([_sample(rgb, *half, offsets_px) for half in halves])
    x, y = (
        (points_px[:, n, None] - low[n] + normals[:, n, None] * offsets_px).astype(np.float32)
        for n in (0, 1)
    )
    crop = rgb[low[1] : high[1], low[0] : high[0]]
    return cv2.remap(crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _looks_like_gap(left: Array, floor: Array, right: Array) -> Array:
    """From mean colours. A waterline or a kerb has unlike sides, and grass is no concrete."""
    dimmer = np.minimum(left[:, 1], right[:, 1])
    darkness, sides = 1 - floor[:, 1] / dimmer, left + right
    blue = floor[:, 2] / floor[:, 0] > _SHADE_BLUE * sides[:, 2] / sides[:, 0]
    return (
        (darkness > np.where(blue, _SHADE_DARKNESS, _LEAST_DARKNESS))
        & (dimmer > _SIDES_BRIGHTNESS * np.maximum(left[:, 1], right[:, 1]))
        & (np.abs(left / left[:, 1:2] - right / right[:, 1:2]).max(axis=1) < _SIDES_COLOUR)
        & (sides.min(axis=1) > (1 - _MOST_SATURATION) * sides.max(axis=1))
    )
