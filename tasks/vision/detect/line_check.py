"""The learned check that keeps the stretches of a traced line that are crack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from ....schemas.arrays import Array
from ....schemas.photo_results import Trace
from ...geometry.lines import resample, runs, smooth, unit_normals
from ..networks.weights_file import STRIP_GAP, STRIP_SAMPLES
from .cpu import CpuGraph

# Changing any of these means training the network again.
_THIN_PX = 6.0  # a wider line is shown shrunk to this
_BEYOND_CUTS = 24  # past each end, to show whether a joint carries on there
_MIDDLE = slice(STRIP_SAMPLES // 2 - 1, STRIP_SAMPLES // 2 + 1)
_SMOOTHING_CUTS = (2, 6, 24)
_OFFSETS = (np.arange(STRIP_SAMPLES) - STRIP_SAMPLES / 2 + 0.5)[:, None]

_REACH_CUTS = 2 * STRIP_GAP + 4  # how far the network sees each way
_RUN_CUTS = 512
_LEAST_VERTICES = 8
_HEDGE, _BLUR_HEDGE = 1.5, 5.0
_EVEN = 0.5  # the strength of blob that speaks neither for its lines nor against them


class Straightened(NamedTuple):
    """The picture along a line, as an even number of cuts across it."""

    values: Array  # bytes for each cut: figures of the line's shape, then three planes of samples
    vertices: Array  # where each cut lies among the trace's vertices


class TracedLine(NamedTuple):
    trace: Trace
    evidence: float  # of the blob that it was traced in
    softness: float  # of the picture there


_compiled = lru_cache(2)(CpuGraph)


def checked(
    graph: bytes, rgb: Array, probability: Array, candidates: Sequence[TracedLine]
) -> Iterator[Trace]:
    """Keep the stretches of each trace that are crack, and give each vertex its probability.

    The check has seen few kinds of real ground, so the blob's own evidence counts too. It counts
    for more in a soft picture, since blur makes a crack as smooth as a water trail.
    """
    strips = [straighten(rgb, probability, one.trace, one.evidence) for one in candidates]
    for (trace, evidence, softness), strip, logits in zip(
        candidates, strips, _logits(graph, strips), strict=True
    ):
        strength = _strength(evidence)
        logits += _HEDGE * (strength - _EVEN) + _BLUR_HEDGE * (softness - 1) * max(0, strength)
        logits = np.interp(np.arange(len(trace.line_px)), strip.vertices, logits)
        trace = replace(trace, probability=expit(logits).astype(np.float32))
        yield from (
            trace.part(run) for run in runs(logits > 0) if run.stop - run.start >= _LEAST_VERTICES
        )


def _logits(graph: bytes, strips: Sequence[Straightened]) -> Iterator[Array]:
    """Run the check on strips laid end to end, in pieces of one length, since each new length
    would cost more to prepare for than to run."""
    if not strips:
        return
    gap = np.zeros((STRIP_GAP, strips[0].values.shape[1]), np.uint8)
    cuts = np.concatenate([part for strip in strips for part in (strip.values, gap)])
    cuts = np.pad(cuts, ((_REACH_CUTS, _REACH_CUTS + -len(cuts) % _RUN_CUTS), (0, 0)))
    pieces = sliding_window_view(cuts, _RUN_CUTS + 2 * _REACH_CUTS, axis=0)[::_RUN_CUTS].mT
    answers = (_compiled(graph).run(piece[None])[0].repeat(2) for piece in pieces)
    logits, start = np.concatenate([own[_REACH_CUTS:-_REACH_CUTS] for own in answers]), 0
    for strip in strips:
        yield logits[start : start + len(strip.values)]
        start += len(strip.values) + STRIP_GAP


def _strength(evidence: float) -> float:
    return float(np.log(evidence)) / 2 - 3


def straighten(rgb: Array, probability: Array, trace: Trace, evidence: float) -> Straightened:
    """Sample the picture along a trace. `evidence` is that of the blob that it was traced in."""
    scale = max(1.0, float(np.median(trace.width_px)) / _THIN_PX)
    own = resample(trace.line_px, 2 * scale)
    smoothed = [smooth(own, sigma) for sigma in _SMOOTHING_CUTS]
    wander = np.linalg.norm(own - np.array(smoothed), axis=2).T / scale
    pad = (_BEYOND_CUTS, _BEYOND_CUTS + len(own) % 2)
    axis = smoothed[1]
    ways = [axis[0] - axis[1], axis[-1] - axis[-2]]
    before, after = (
        end + np.outer(np.arange(1, count + 1), way) / (np.linalg.norm(way) + 1e-9) * 2 * scale
        for end, way, count in zip(axis[[0, -1]], ways, pad, strict=True)
    )
    axis = np.vstack([before[::-1], axis, after])
    where = (axis[:, None] + scale * _OFFSETS * unit_normals(axis, 2)[:, None]).astype(np.float32)

    # Cropped first, since OpenCV samples only pictures of under 32,768 px.
    (left, top), (right, bottom) = where.min((0, 1)).clip(0).astype(int), where.max((0, 1)) + 2
    part, where = (
        np.s_[top : int(bottom), left : int(right)],
        where - np.array([left, top], np.float32),
    )
    colour = cv2.remap(rgb[part], where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    logs = np.log(colour + np.float32(8))
    detail = np.dstack([logs[..., 1], logs[..., 0] - logs[..., 2]])
    detail -= cv2.blur(np.sort(detail, axis=1)[:, _MIDDLE].mean(axis=1, keepdims=True), (1, 9))
    marked = cv2.remap(probability[part], where, None, cv2.INTER_LINEAR) / np.float32(255)
    samples = np.dstack([3 * detail / (np.abs(detail) + 0.15), marked]).reshape(len(axis), -1)

    in_picture = ((axis >= 0) & (axis < rgb.shape[1::-1])).all(axis=1)
    on_line = np.pad(np.c_[np.ones(len(own)), np.log1p(2 * wander)], (pad, (0, 0)))
    whole = np.tile([1, np.log(scale), _strength(evidence)], (len(axis), 1))
    vertices = np.arange(-pad[0], len(own) + pad[1]) * (len(trace.line_px) - 1) / (len(own) - 1)
    values = np.c_[whole, in_picture, on_line, samples] * 32 + 128.5
    return Straightened(values.clip(0, 255).astype(np.uint8), vertices)
