import numpy as np
import pytest
from pictures import concrete, crack_line, darken, to_rgb

from canalscan.schemas.looks import Trace
from canalscan.tasks.detect.follow import follow_on
from canalscan.tasks.geometry.lines import line_length, resample

JOINT = np.array([[0.0, 200], [900, 200]])


def traced(blob, line):
    line = resample(line, 2.0).astype(np.float32)
    return Trace(blob, line, np.full(len(line), 1.5, np.float32), np.ones(len(line), np.float32))


def picture(*cracks):
    grey = darken(concrete(3, 400, 900), JOINT, 4, 0.6)
    for line in cracks:
        grey = darken(grey, resample(line, 1.0), 1.5)
    return to_rgb(grey)


def test_a_smooth_end_that_the_network_left_is_followed_to_where_it_fades():
    line = crack_line(1, 150, np.array([100.0, 90]), 0)
    whole = np.r_[line, [line[-1] + (100, 5)]]
    (found,) = follow_on(picture(whole), (traced(0, line),))
    assert line_length(found.line_px) == pytest.approx(line_length(whole), abs=10)


def test_a_crack_is_carried_along_a_joint_only_if_it_comes_out_again():
    first, second = np.array([[100.0, 160], [250, 198]]), np.array([[400.0, 202], [550, 240]])
    (alone,) = follow_on(picture(first), (traced(0, first),))
    assert line_length(alone.line_px) == pytest.approx(line_length(first), abs=10)
    joined = follow_on(picture(first, second), (traced(0, first), traced(1, second)))
    total_px = sum(line_length(trace.line_px) for trace in joined)
    assert total_px == pytest.approx(line_length(np.r_[first, second]), abs=12)


def test_two_cracks_that_end_steeply_on_one_joint_stay_two():
    first, second = np.array([[150.0, 100], [250, 198]]), np.array([[400.0, 198], [500, 100]])
    apart = follow_on(picture(first, second), (traced(0, first), traced(1, second)))
    lengths_px = [line_length(trace.line_px) for trace in apart]
    assert lengths_px == pytest.approx([line_length(first), line_length(second)], abs=10)
