"""Wide joints between slabs. The network is trained to pass over joints, so geometry finds them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ...schemas.hazard import NARROWEST_JOINT_MM
from ...schemas.looks import Trace, Window
from ..geometry.lines import line_length, resample, runs, smooth, unit_normals
from .joint_lines import CELL_MM, band_axes, find_ridges
from .joint_sections import cut_sections
from .thumbnail import Thumbnail

VERTEX_PX = 8.0
_SHORTEST_MM = 800.0
_COARSEST_MM = 15.0  # a pixel; beyond it a joint's floor does not show
_CUTS = 20  # along the shortest joint
_PROBE_EVERY = 4
_END_CELLS = 3
_LONGEST_BREAK_MM = 250.0  # a crossing joint, a tuft or a stone
_GAP_SHARE = 0.6
# How far a joint's centre may stray from straight, and its width from even, within a stretch.
_STRAY_PX, _STRAY_SHARE, _UNEVEN_SHARE = 0.3, 0.03, 0.08
# An open joint's edges spall. Below this width the test stays strict, since a crack that passed
# for a joint would not be reported.
_RAGGED_MM, _RAGGED_LEEWAY = 52.0, 2.0
_RULED_PX, _RULED_MM = 200, 80.0
_LEAST_VERTICES = 5


def find_joints(
    rgb: Array, thumbnail: Thumbnail, mm_per_px: float, windows: Sequence[Window]
) -> list[Trace]:
    """Candidates come from the thumbnail; only they are measured at full resolution."""
    if not 0 < mm_per_px <= _COARSEST_MM or min(thumbnail.grey.shape) < 4:
        return []
    # A close-up cannot show the usual length, so there a joint has to cross most of the frame.
    shortest_px = min(_SHORTEST_MM / mm_per_px, 0.6 * min(rgb.shape[:2]))
    boxes = np.array(windows).reshape(-1, 2, 2)
    if min(rgb.shape[:2]) * mm_per_px < _SHORTEST_MM:
        lines = [thumbnail.to_photo_px(ends) for ends in band_axes(thumbnail.grey)]
    else:
        # A joint is judged beyond the windows too, or a small window would never show one.
        box = np.array([boxes[:, 0].min(0) - shortest_px, boxes[:, 1].max(0) + shortest_px])
        lines = _ridge_lines(rgb, thumbnail, box, mm_per_px, shortest_px)
    found = []
    for line in lines:
        for joint in _neat_stretches(rgb, line, mm_per_px, shortest_px):
            points = joint.line_px[:, None]
            inside: Array = (points >= boxes[:, 0]) & (points < boxes[:, 1])
            found += _parts(joint, np.asarray(inside.all(axis=2)).max(axis=1))
    return [replace(trace, blob=-number) for number, trace in enumerate(found, 1)]


def _ridge_lines(
    rgb: Array, thumbnail: Thumbnail, box_px: Array, mm_per_px: float, shortest_px: float
) -> list[Array]:
    shrink = max(1, round(CELL_MM / (thumbnail.scale * mm_per_px)))
    cell_px, cells = shrink * thumbnail.scale, np.array(thumbnail.grey.shape[::-1]) // shrink
    low, high = (box_px // cell_px).astype(int).clip(0, cells)
    (left, top), (right, bottom) = low * shrink, high * shrink
    grey = thumbnail.grey[top:bottom, left:right]
    grey = cv2.resize(grey, (high - low).tolist(), interpolation=cv2.INTER_AREA)
    ridges = find_ridges(grey, cell_px * mm_per_px, shortest_px / cell_px)
    if not len(ridges.lines):
        return []
    points_px = thumbnail.to_photo_px((ridges.points + low) * shrink + (shrink - 1) / 2)

    # A few cuts across all candidates at once dismiss shadows, stains and ordinary joints.
    probes = np.argsort(ridges.lines, kind="stable")[::_PROBE_EVERY]
    cuts = cut_sections(rgb, points_px[probes], ridges.normals[probes], mm_per_px)
    wide = cuts.is_gap & (cuts.width_px * mm_per_px > NARROWEST_JOINT_MM)
    lines = []
    for number in np.flatnonzero(np.bincount(ridges.lines[probes], wide) >= 2):
        own = points_px[ridges.lines == number]
        along = own @ np.linalg.eigh(np.cov(own.T))[1][:, 1]
        steps = np.arange(along.min(), along.max() + cell_px, cell_px)
        order = np.argsort(along)
        line = smooth(np.column_stack([np.interp(steps, along[order], v) for v in own[order].T]), 3)
        lines.append(_extended(line, _END_CELLS))
    return lines


def _extended(line: Array, vertices: int) -> Array:
    return np.pad(line, ((vertices, vertices), (0, 0)), "reflect", reflect_type="odd")


def _neat_stretches(
    rgb: Array, guess_px: Array, mm_per_px: float, shortest_px: float
) -> Iterator[Trace]:
    """The stretches that are straight and of even width, as no crack is."""
    step_px = shortest_px / _CUTS
    guess_px = resample(guess_px, step_px)
    normals = unit_normals(guess_px, 6)
    cuts = cut_sections(rgb, guess_px, normals, mm_per_px, lanes=3)
    centres_px = guess_px + cuts.shift_px[:, None] * normals
    good = cuts.is_gap & (cuts.width_px * mm_per_px > 0.9 * NARROWEST_JOINT_MM)
    for side in (-0.7, 0.7):  # both edges must be in the picture
        edge_px = centres_px + side * cuts.width_px[:, None] * normals
        good &= ((edge_px >= 0) & (edge_px <= np.array(rgb.shape[1::-1]) - 1)).all(axis=1)
    at = np.flatnonzero(good)
    for own in np.split(
        at, 1 + np.flatnonzero(np.diff(at) * step_px * mm_per_px > _LONGEST_BREAK_MM)
    ):
        if len(own) < _GAP_SHARE * _CUTS:
            continue
        steps = np.arange(own[0], own[-1] + 1)
        measured = np.column_stack([centres_px, cuts.width_px])[own]
        values = np.column_stack([np.interp(steps, own, v) for v in measured.T])
        width_px = ndimage.median_filter(values[:, 2], 5, mode="mirror")
        for run in runs(_neat(values, good[steps], _RAGGED_MM / mm_per_px)):
            line_px = smooth(values[run, :2], 1.5)
            if np.median(width_px[run]) * mm_per_px > NARROWEST_JOINT_MM:
                dense = resample(line_px, VERTEX_PX, np.column_stack([line_px, width_px[run]]))
                dense = dense.astype(np.float32)
                yield Trace(0, dense[:, :2], dense[:, 2], np.ones(len(dense), np.float32), True)


def _neat(values: Array, good: Array, ragged_px: float = np.inf) -> Array:
    """Whether each vertex lies in some straight, even window of the shortest length. Windows are
    judged alone, so a lens or a bend in the bank may curve the whole."""
    if len(values) < _CUTS:
        return np.zeros(len(values), bool)
    windows = np.lib.stride_tricks.sliding_window_view(values, _CUTS, axis=0)
    chords = windows[:, :2, -1] - windows[:, :2, 0]
    normals = chords[:, ::-1] * [-1, 1] / (np.linalg.norm(chords, axis=1, keepdims=True) + 1e-9)
    series = np.stack([np.einsum("wcv,wc->wv", windows[:, :2], normals), windows[:, 2]])
    ramp = np.linspace(-1, 1, _CUTS)
    series = series - series.mean(axis=2, keepdims=True)
    series -= (series @ ramp / (ramp @ ramp))[..., None] * ramp
    stray_px, uneven_px = np.sort(np.abs(series), axis=2)[..., 2 * _CUTS // 3]  # chips are allowed
    width_px = windows[:, 2].mean(axis=1)
    leeway_px = width_px * np.where(width_px > ragged_px, _RAGGED_LEEWAY, 1)
    neat = stray_px < _STRAY_PX + _STRAY_SHARE * leeway_px
    neat &= uneven_px < _UNEVEN_SHARE * leeway_px
    neat &= np.convolve(good, np.ones(_CUTS), "valid") >= _GAP_SHARE * _CUTS
    return np.convolve(neat, np.ones(_CUTS)) > 0


def is_ruled(trace: Trace, mm_per_px: float) -> bool:
    """Whether a line that the network marked is as straight and even as a joint throughout."""
    length_px = line_length(trace.line_px)
    if length_px < max(_RULED_PX, _RULED_MM / mm_per_px, 10 * float(trace.width_px.mean())):
        return False
    values = np.column_stack([trace.line_px, trace.width_px])
    return bool(
        _neat(resample(trace.line_px, length_px / (_CUTS - 1), values), np.ones(_CUTS)).any()
    )


def off_joints(cracks: Sequence[Trace], joints: Sequence[Trace]) -> list[Trace]:
    """Cracks, less what the network marked along a joint. One that only crosses it stays whole."""
    if not joints:
        return list(cracks)
    # A joint's line stops short of the frame, where one of its edges leaves the picture.
    beyond = [round(2 * float(joint.width_px.mean()) / VERTEX_PX) + 1 for joint in joints]
    pairs = list(zip(joints, beyond, strict=True))
    tree = KDTree(np.concatenate([_extended(joint.line_px, n) for joint, n in pairs]))
    widths_px = np.concatenate([np.pad(joint.width_px, n, "edge") for joint, n in pairs])
    kept = []
    for crack in cracks:
        apart_px, nearest = map(np.asarray, tree.query(crack.line_px))
        beside_px = apart_px - widths_px[nearest] / 2
        keep, width_px = beside_px > VERTEX_PX / 2, crack.width_px
        # Near a joint, a cut across the crack takes in the joint's darkness too.
        clear = np.flatnonzero(beside_px > VERTEX_PX + np.median(width_px) / 2)
        if len(clear) >= _LEAST_VERTICES:
            width_px = np.interp(np.arange(len(keep)), clear, width_px[clear]).astype(np.float32)
        for run in runs(~keep):
            crosses = line_length(crack.line_px[run]) < 3 * (
                widths_px[nearest[run]].max() + VERTEX_PX
            )
            keep[run] = crosses and run.start > 0 and run.stop < len(keep)
        kept += _parts(replace(crack, width_px=width_px), keep)
    return kept


def _parts(trace: Trace, keep: Array) -> list[Trace]:
    return [trace_part(trace, run) for run in runs(keep) if run.stop - run.start >= _LEAST_VERTICES]


def trace_part(trace: Trace, span: slice) -> Trace:
    names = ("line_px", "width_px", "probability")
    return replace(trace, **{name: getattr(trace, name)[span] for name in names})
