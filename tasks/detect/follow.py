"""Carrying a crack on from where the network lets go of it.

The network takes a smooth, straight stretch for a joint, and loses a crack that runs beside one.
The dark line is followed from each end, and kept only if it ends as a crack does: by fading out, or
at the next piece. A joint does neither.
"""

from dataclasses import replace

import cv2
import numpy as np

from ...schemas.arrays import Array
from ...schemas.looks import Trace
from ..geometry.lines import resample, smooth
from .profile import measure_across

_LEAST_VERTICES, _SURE = 20, 0.8  # a scrap is not worth believing further
_STEP_PX, _MOST_STEPS, _LEAST_STEPS = 4.0, 70, 3
_TURNS_RAD = np.radians(np.arange(-42, 43, 6))
_AHEAD_PX = np.arange(2.0, 10.1, 2)
_FADED, _FAINTEST, _DARKER = 0.55, 0.12, 1.5  # of the crack's own darkness; the middle one absolute
_BEYOND_PX = np.arange(8.0, 48, 2)
_MEETS_PX, _FACING = 7.0, np.cos(np.radians(25))


def follow_on(rgb: Array, traces: tuple[Trace, ...]) -> tuple[Trace, ...]:
    lines = list(traces)
    ends = [(n, side) for n, trace in enumerate(lines) if _is_sure(trace) for side in (0, -1)]
    tips_px = np.reshape([lines[n].line_px[side] for n, side in ends], (-1, 2))
    inner_px = [_ending_at(lines[n], side).line_px[-_LEAST_VERTICES] for n, side in ends]
    ways = tips_px - np.reshape(inner_px, (-1, 2))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-9
    owners, free = np.array([n for n, _ in ends]), np.ones(len(ends), bool)
    for end, (number, side) in enumerate(ends):
        if not free[end]:
            continue
        trace, targets = _ending_at(lines[number], side), np.flatnonzero(free & (owners != number))
        # Two cracks may both end on one joint. They are one only if each points at the other.
        chords = tips_px[targets] - tips_px[end]
        facing_px = np.minimum(chords @ ways[end], np.sum(-chords * ways[targets], axis=1))
        targets = targets[facing_px > _FACING * np.hypot(*chords.T)]
        path_px, met = _follow(rgb, trace, tips_px[targets])
        if path_px is None or (met is None and _retraces(path_px, lines)):
            continue
        free[[end] if met is None else [end, targets[met]]] = False
        lines[number] = _ending_at(_extended(rgb, trace, path_px, met is not None), side)
    return tuple(lines)


def _is_sure(trace: Trace) -> bool:
    return len(trace.line_px) >= _LEAST_VERTICES and trace.probability.mean() > _SURE


def _ending_at(trace: Trace, side: int) -> Trace:
    if side:
        return trace
    parts = {name: getattr(trace, name)[::-1] for name in ("line_px", "width_px", "probability")}
    return replace(trace, **parts)


def _follow(rgb: Array, trace: Trace, tips_px: Array) -> tuple[Array | None, int | None]:
    """The way on from the trace's last vertex, and which of the tips it came to."""
    tail_px, flank_px = trace.line_px[-_LEAST_VERTICES:], 3 + float(np.median(trace.width_px))
    headings = np.arctan2(*np.gradient(smooth(tail_px, 2), axis=0).T[::-1])
    own = float(np.median(_darkness(rgb, tail_px, headings, flank_px)))
    path, heading, darks = [tail_px[-1].astype(float)], float(headings[-4]), []
    margin_px = _AHEAD_PX[-1] + flank_px
    for _ in range(_MOST_STEPS):
        if (path[-1] < margin_px).any() or (
            path[-1] > np.subtract(rgb.shape[1::-1], margin_px)
        ).any():
            break
        turned = heading + _TURNS_RAD
        ways = np.column_stack([np.cos(turned), np.sin(turned)])
        fan_px = path[-1] + ways[:, None] * _AHEAD_PX[:, None]
        darkness = _darkness(rgb, fan_px, turned[:, None], flank_px).mean(axis=1)
        best = int(np.argmax(darkness - 0.15 * own * _TURNS_RAD**2))
        if len(tips_px) and len(path) > 1:
            apart_px = np.hypot(*(tips_px - path[-1]).T)
            if apart_px.min() < _MEETS_PX:
                return np.array([*path, tips_px[apart_px.argmin()]]), int(apart_px.argmin())
        if darkness[best] < max(_FADED * own, _FAINTEST):
            if len(darks) < _LEAST_STEPS or np.median(darks) > _DARKER * own:
                break
            # A joint also seems to fade where a shadow or another joint crosses, but comes back.
            way = path[-1] - path[max(0, len(path) - 9)]
            beyond_px = path[-1] + np.outer(_BEYOND_PX, way / np.hypot(*way))
            beyond_px = beyond_px.clip(0, np.subtract(rgb.shape[1::-1], 1))
            beyond = _darkness(rgb, beyond_px, np.arctan2(*way[::-1, None]), flank_px)
            return None if np.quantile(beyond, 0.7) > _FADED * own else np.array(path), None
        darks.append(darkness[best])
        path.append(path[-1] + _STEP_PX * ways[best])
        heading += 0.6 * _TURNS_RAD[best]
    return None, None


def _darkness(rgb: Array, points_px: Array, headings_rad: Array, flank_px: float) -> Array:
    """Against the darker of the two sides, so that a shadow's edge has none."""
    across = flank_px * np.stack([-np.sin(headings_rad), np.cos(headings_rad)], axis=-1)
    where = np.array([points_px, points_px + across, points_px - across], np.float32)
    left, top = np.maximum(where.reshape(-1, 2).min(axis=0) - 1, 0).astype(int)
    right, bottom = np.maximum(where.reshape(-1, 2).max(axis=0) + 2, 2).astype(int)
    green = rgb[top:bottom, left:right, 1].astype(np.float32)
    inside = (where - np.array([left, top], np.float32)).reshape(3, -1, 2)
    middle, *sides = cv2.remap(green, inside, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # pyright: ignore[reportArgumentType, reportCallIssue]
    return (1 - middle / np.maximum(np.minimum(*sides), 1)).reshape(points_px.shape[:-1])


def _retraces(path_px: Array, traces: list[Trace]) -> bool:
    """As the way on from a branch's root does, along its trunk."""
    known_px = np.concatenate([trace.line_px for trace in traces])
    low, high = path_px.min(axis=0) - _STEP_PX, path_px.max(axis=0) + _STEP_PX
    near_px = known_px[((known_px > low) & (known_px < high)).all(axis=1)]
    return bool((np.linalg.norm(path_px[2:, None] - near_px, axis=2) < _STEP_PX).any())


def _extended(rgb: Array, trace: Trace, path_px: Array, bridges: bool) -> Trace:
    line_px = smooth(resample(path_px, 2.0), 1.5)
    width_px = np.full(len(line_px), np.median(trace.width_px[-_LEAST_VERTICES:]))
    if not bridges:  # a bridge may lie in a joint, whose width is not the crack's
        line_px, width_px, _, _ = measure_across(rgb, line_px, 2 + width_px / 2)
    added = (line_px, width_px, np.full(len(line_px), trace.probability.mean()))
    old = (trace.line_px, trace.width_px, trace.probability)
    line_px, width_px, probability = (
        np.concatenate([a, b[1:]], dtype=np.float32) for a, b in zip(old, added, strict=True)
    )
    return Trace(trace.blob, line_px, width_px, probability)
