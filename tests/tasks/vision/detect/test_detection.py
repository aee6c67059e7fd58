from functools import partial
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import concrete, crack_line, darken, to_rgb

from canalscan.schemas.photo_results import Window
from canalscan.tasks.geometry.lines import line_length
from canalscan.tasks.vision.detect.blobs import Blob
from canalscan.tasks.vision.detect.line_check import TracedLine, checked
from canalscan.tasks.vision.detect.models import load_detector
from canalscan.tasks.vision.detect.profile import Clarity
from canalscan.tasks.vision.detect.search import detect_picture
from canalscan.tasks.vision.detect.tiles import Tiling
from canalscan.tasks.vision.detect.trace import trace_blob
from canalscan.tasks.vision.networks.weights_file import shipped_line_check

LINE = crack_line(5, 400, np.array([60, 80]), 0.6)


def shipped(grey):
    return detect_picture(to_rgb(grey), load_detector(None, ""))


@pytest.mark.parametrize("width_px", [0.6, 1.3, 4, 12, 30])
def test_width_is_measured_below_a_pixel_and_far_above(width_px):
    line = LINE * (1 + width_px // 10)
    grey = darken(concrete(1, *[500 * (1 + int(width_px) // 10)] * 2), line, width_px)
    trace = max(shipped(grey).traces, key=lambda t: len(t.line_px))
    assert trace.width_px.mean() == pytest.approx(width_px, rel=0.15)
    assert line_length(trace.line_px) == pytest.approx(line_length(line), rel=0.12)


def test_short_wide_cracks_are_found():
    found = 0
    for seed, width_px in product(range(4), (5, 8, 14)):
        line = crack_line(seed, 140, np.array([50, 50]), 0.55 + 0.12 * seed)
        traces = shipped(darken(concrete(seed, 200, 200), line, width_px)).traces
        found += sum(line_length(trace.line_px) for trace in traces) > 100
    assert found >= 11  # of 12; one is so straight that it passes for a scrape


def test_joints_water_trails_and_shadows_are_not_cracks():
    grey = darken(concrete(2, 500, 500), np.array([[0, 100.0], [499, 130]]), 3.5, 0.65)
    grey = darken(grey, np.array([[300.0, 0], [280, 499]]), 1.2, 0.6)
    trail = np.column_stack([120 + 9 * np.sin(np.arange(300) / 45), 170 + np.arange(300)])
    grey = darken(grey, trail, 9, 0.3, blur_px=3)
    grey = darken(grey, np.array([[380.0, 499], [499, 250]]), 70, 0.45, blur_px=1.5)
    assert not shipped(grey).mask.any()


@given(
    st.integers(1, 900),
    st.integers(1, 900),
    st.floats(0, 0.9),
    st.sampled_from([32, None]),
    st.sampled_from([1, 0.36, 1.5]),
)
def test_tile_cores_fill_a_window_exactly_once(rows, columns, start, step_px, scale):
    window, tiling = (
        Window(int(columns * start), int(rows * start), columns, rows),
        Tiling((256, 192), 32, step_px, scale),
    )
    hits = np.zeros((rows, columns), int)
    for tile in tiling.cut(np.zeros((rows, columns, 3), np.uint8), window):
        own = np.zeros_like(hits)
        where = np.indices(tile.pixels.shape[:2]).reshape(2, -1)
        tile.write(*where, np.ones(where.shape[1]), own)
        hits += own
        assert all(side % 32 == 0 and side <= 256 for side in tiling.shrunk(tile).shape[:2])
    assert (hits[window.top :, window.left :] == 1).all() and hits.sum() == hits[
        window.top :, window.left :
    ].size


def test_a_joint_that_a_crack_runs_into_is_not_part_of_it():
    joint = np.array([[300.0, 0], [300, 499]])
    crack = crack_line(8, 200, np.array([300, 250]), -2.1)
    (trace,) = shipped(darken(darken(concrete(5, 500, 500), joint, 3.5, 0.65), crack, 2)).traces
    assert line_length(trace.line_px) == pytest.approx(line_length(crack), rel=0.12)
    assert trace.line_px[:, 1].max() == pytest.approx(250, abs=8)


class MarksEveryDarkLine:
    """Stands in for a model that cannot tell a crack from anything else."""

    line_check = shipped_line_check()

    def mark(self, rgb, window, probability):
        grey = cv2.GaussianBlur(rgb[..., 1], (0, 0), 1.2)
        probability[grey < 0.85 * cv2.medianBlur(grey, 31)] = 170
        return []


def test_the_line_check_drops_a_joint_and_a_trail_that_a_model_marked():
    trail = np.column_stack([60 + 9 * np.sin(np.arange(260) / 45), 220 + np.arange(260)])
    grey = darken(concrete(3, 500, 500), np.array([[470.0, 0], [450, 499]]), 3.5, 0.65)
    grey = darken(darken(grey, trail, 6, 0.4, blur_px=2), LINE, 2)
    (trace,) = detect_picture(to_rgb(grey), MarksEveryDarkLine()).traces
    assert line_length(trace.line_px) == pytest.approx(line_length(LINE), rel=0.12)


def test_the_check_of_a_line_does_not_depend_on_the_lines_beside_it():
    lines = [crack_line(n, 400, np.array([60, 80 + 250 * n]), 0.2) for n in range(6)]
    grey = concrete(3, 1700, 600)
    for line in lines:
        grey = darken(grey, line, 1.5)
    rgb, found = to_rgb(grey), shipped(grey)
    traced = [TracedLine(trace, found.blobs[trace.blob].evidence, 1.0) for trace in found.traces]
    check = partial(checked, shipped_line_check(), rgb, found.probability)
    alone = [part for one in traced for part in check([one])]
    assert len(alone) >= len(lines)
    for a, b in zip(alone, check(traced), strict=True):
        np.testing.assert_allclose(a.probability, b.probability, atol=0.02)


def test_a_network_with_loops_is_traced_whole_and_once():
    mask = np.zeros((420, 420), np.uint8)
    for place in range(10, 420, 50):
        mask[place : place + 3, 10:413] = mask[10:413, place : place + 3] = 1
    blob, rgb = Blob(mask > 0, np.zeros(2, int), 1e4), to_rgb(150.0 - 100 * mask)
    traces = [trace for trace, _ in trace_blob(rgb, 250 * mask, blob, 0, lambda _: Clarity())]
    assert sum(line_length(t.line_px) for t in traces) == pytest.approx(18 * 400, rel=0.05)
