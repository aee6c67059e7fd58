import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joints import band
from pictures import concrete, crack_line, darken, to_rgb

from canalscan.schemas.hazard import HazardSettings
from canalscan.schemas.photo_results import Window
from canalscan.tasks.geometry.lines import line_length
from canalscan.tasks.readers.photos.decode import decode_rgb
from canalscan.tasks.vision.detect.joints import find_joints
from canalscan.tasks.vision.detect.models import load_detector
from canalscan.tasks.vision.detect.search import detect_picture
from canalscan.tasks.vision.detect.thumbnail import make_thumbnail
from canalscan.tasks.vision.measure.close_up import grade_close_up
from canalscan.tasks.vision.pyramid import Pyramid

SLAB, MIDDLE = concrete(1, 900, 1000), (500, 450)


def joints_of(rgb, mm_per_px, window=None):
    return find_joints(
        rgb, make_thumbnail(Pyramid(rgb)), mm_per_px, [window or (0, 0, *rgb.shape[1::-1])]
    )


def marked(*lines, thickness=3):
    probability = np.zeros(SLAB.shape, np.uint8)
    lines = [np.round(line).astype(np.int32) for line in lines]
    return cv2.polylines(probability, lines, False, 255, thickness)


def graded(rgb, probability, mm_per_px):
    class Given:
        line_check = None

        def mark(self, rgb, window, target):
            if target.shape == probability.shape:
                target[:] = probability
            return []

    groups = detect_picture(rgb, Given(), mm_per_px).groups()
    return [grade_close_up(traces, mm_per_px, HazardSettings()) for traces in groups]


@pytest.mark.parametrize(("mm_per_px", "angle_deg"), [(4.7, 0), (4.7, 38), (1.4, 95), (0.25, 70)])
def test_a_60_mm_joint_is_open_and_a_35_mm_one_is_not(mm_per_px, angle_deg):
    for width_mm, kind, hazard in ((60, "open_joint", "critical"), (35, "joint", "low")):
        rgb = to_rgb(band(SLAB, MIDDLE, angle_deg, width_mm / mm_per_px))
        (grade,) = graded(rgb, marked(), mm_per_px)
        assert (grade.kind, grade.hazard) == (kind, hazard)
        assert grade.width_mm == pytest.approx(width_mm, abs=1.5)
        assert grade.length_m > 0.6 * 0.9 * mm_per_px


def sky_lit(mm_per_px):
    shade = band(np.ones_like(SLAB), MIDDLE, 20, 70 / mm_per_px, 1)[..., None]
    return (to_rgb(SLAB) * (shade + (1 - shade) * (0.35, 0.4, 0.48))).astype(np.uint8)


def waterline(mm_per_px):
    rgb = to_rgb(band(SLAB, MIDDLE, 0, 70 / mm_per_px, 0.7))
    rgb[MIDDLE[1] :] = rgb[MIDDLE[1] :] * (0.6, 0.85, 0.8)
    return rgb


LOOKALIKES = {
    "an ordinary joint": lambda mm: to_rgb(band(SLAB, MIDDLE, 20, 18 / mm)),
    "a pole's shadow": lambda mm: to_rgb(band(SLAB, MIDDLE, 20, 90 / mm, 0.6, 12 / mm)),
    "a rail's sharp shadow": sky_lit,
    "a water trail": lambda mm: to_rgb(band(SLAB, MIDDLE, 80, 70 / mm, 0.4)),
    "the waterline": waterline,
    "a wide crack": lambda mm: to_rgb(
        darken(SLAB, crack_line(3, 300, np.zeros(2), 0.7) * 10 / mm + 40, 40 / mm)
    ),
}


@pytest.mark.parametrize("mm_per_px", [4.7, 1.2])
@pytest.mark.parametrize("name", LOOKALIKES)
def test_other_dark_bands_are_no_wide_joints(name, mm_per_px):
    assert joints_of(LOOKALIKES[name](mm_per_px), mm_per_px) == []


@pytest.mark.parametrize("angle_deg", [0, 17, 45])
def test_joints_that_cross_are_separate_and_whole(angle_deg):
    grey = np.minimum(band(SLAB, MIDDLE, angle_deg, 13), band(SLAB, MIDDLE, angle_deg + 90, 7.5))
    joints = joints_of(to_rgb(grey), 4.7)
    assert sorted(j.width_px.mean() for j in joints) == pytest.approx([7.5, 13], abs=0.3)
    assert min(line_length(j.line_px) for j in joints) > 850


def test_a_window_shorter_than_a_joint_still_shows_its_part():
    (joint,) = joints_of(to_rgb(band(SLAB, MIDDLE, 0, 13)), 4.7, Window(450, 400, 550, 500))
    assert joint.line_px[:, 0].min() >= 450 and 80 < line_length(joint.line_px) <= 100


def test_a_joint_that_the_network_marks_is_no_crack():
    rgb, probability = to_rgb(band(SLAB, MIDDLE, 0, 7.5)), marked([(300, 450), (700, 450)])
    assert [grade.kind for grade in graded(rgb, probability, 4.7)] == ["joint"]


def test_a_narrow_joint_is_told_from_a_crack_by_its_straightness():
    crack, groove = (
        crack_line(2, 400, np.array([100, 500]), 0.3),
        np.array([[99.0, 99], [600, 200]]),
    )
    rgb = to_rgb(darken(darken(SLAB, crack, 5), groove, 5))
    assert [grade.kind for grade in graded(rgb, marked(crack, groove), 1)] == ["joint", "crack"]


def test_a_crossing_joint_does_not_widen_a_crack():
    line = crack_line(4, 400, np.array([330, 350]), 0.5)
    rgb = to_rgb(darken(band(SLAB, line[200], 5, 3.8), line, 4 / 4.7))
    (grade,) = graded(rgb, marked(line), 4.7)
    assert grade.width_mm == pytest.approx(4, abs=0.6) and grade.max_width_mm < 7
    assert not grade.width_resolved


@pytest.mark.parametrize("width_mm", [4, 20])
def test_a_crack_measures_the_same_from_near_and_far(width_mm):
    line_mm, grades = crack_line(7, 90, np.zeros(2), 0.7) * 10, []
    for mm_per_px in (4.7, 1.0):
        rgb = to_rgb(darken(SLAB, line_mm / mm_per_px + 70, width_mm / mm_per_px))
        findings = detect_picture(rgb, load_detector(None, ""), mm_per_px)
        grades += graded(rgb, findings.probability, mm_per_px)
    far, near = grades
    for grade in grades:
        assert grade.width_mm == pytest.approx(width_mm, abs=1)
        assert grade.length_m == pytest.approx(line_length(line_mm) / 1000, rel=0.05)
    assert near.danger_factor == pytest.approx(far.danger_factor, rel=0.2)
    assert near.hazard == far.hazard


def test_real_quays_have_no_open_joints(data):
    paths = sorted((data / "cracks/restricted/omu-quay/train/images").iterdir())[::3]
    photos = [decode_rgb(path.read_bytes()) for path in paths]
    widths_mm = [
        j.width_px.mean() * mm for p in photos for mm in (1, 4.7) for j in joints_of(p, mm)
    ]
    assert len(photos) > 50 and sum(width_mm > 50 for width_mm in widths_mm) <= 2


@given(
    st.integers(1, 400),
    st.integers(1, 400),
    st.sampled_from([0.01, 0.25, 2.5, 4.7, 15, 100]),
    st.floats(0, 180),
    st.floats(2, 200),
)
def test_any_picture_at_any_scale_gives_joints_inside_it(rows, columns, mm_per_px, angle_deg, px):
    rgb = to_rgb(band(SLAB[:rows, :columns], (columns / 3, rows / 2), angle_deg, px, 0.9))
    for joint in joints_of(rgb, mm_per_px):
        assert (joint.line_px >= 0).all() and (joint.line_px < (columns, rows)).all()
        assert np.median(joint.width_px) == pytest.approx(px, rel=0.15, abs=1)
