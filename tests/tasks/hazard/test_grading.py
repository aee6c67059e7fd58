import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canalscan.schemas.hazard import HazardSettings
from canalscan.schemas.looks import Trace
from canalscan.tasks.fuse.cracks import Crack, centre_xyz
from canalscan.tasks.fuse.grouping import group_pieces
from canalscan.tasks.fuse.merge import merge_pieces
from canalscan.tasks.fuse.stretches import even_stretches, same_stretch
from canalscan.tasks.geometry.grid import SiteGrid
from canalscan.tasks.hazard.grade import grade_cracks
from canalscan.tasks.hazard.place import chainage_text
from canalscan.tasks.locate.pieces import Piece
from canalscan.tasks.site.centerline import Centerline

GRID = SiteGrid(112.5, 33.0)
EASTWARD = Centerline(GRID.to_lonlat(np.array([[-12_000.0, 0], [0, 0], [1000, 0]])), GRID)


def piece(start, end, width_mm, joint=True, frame=0, blob=0):
    count = int(np.linalg.norm(np.subtract(end, start)) / 0.03) + 2
    line_xyz, ones = np.linspace(start, end, count), np.ones(count)
    widths_mm = width_mm(line_xyz[:, 0]) if callable(width_mm) else width_mm * ones
    trace = Trace(blob, line_xyz[:, :2] / 0.005, widths_mm / 5, ones, joint)
    return Piece(frame, (frame, blob), trace, line_xyz, 5 * ones, 0.02, 0.04)


def rows(pieces, **settings):
    groups = [
        stretch
        for group in group_pieces(pieces)
        for stretch in (even_stretches(group) if group[0].trace.joint else [group])
    ]
    cracks = [Crack(g, b, centre_xyz(b), 0.03, 1) for g in groups for b in [merge_pieces(g)]]
    return grade_cracks(cracks, HazardSettings(**settings), None)


def test_crossing_joints_and_a_crack_over_them_are_separate_rows():
    found = rows(
        [
            piece((0, 2, 0), (5, 2, 0), 60, blob=1),
            piece((4, 2.01, 0), (8, 2.01, 0), 61, frame=1),
            piece((3, 0, 0), (3, 4, 0), 60, blob=2),
            piece((6, 0, 0), (6, 4, 0), 35, blob=3),
            piece((1, 1.9, 0), (2, 2.1, 0), 6, joint=False, blob=4),
        ]
    )
    assert [(g.kind, round(c.length_m)) for c, g in found] == [
        ("open_joint", 8),
        ("open_joint", 4),
        ("crack", 1),
    ]
    assert {(g.chainage, g.bank, g.direction, g.direction_deg) for _, g in found} == {(None,) * 4}


@given(st.floats(1, 35), st.floats(0.8, 4), st.integers(0, 99))
def test_one_open_slab_in_a_long_joint_is_found(start_m, length_m, seed):
    def width_mm(x):
        noise_mm = np.random.default_rng(seed).normal(0, 1.5, len(x))
        return np.where((x > start_m) & (x < start_m + length_m), 60, 35) + noise_mm

    ((crack, grade),) = rows([piece((0, 0, 0), (40, 0, 0), width_mm)])
    assert crack.centre_xyz[0] == pytest.approx(start_m + length_m / 2, abs=0.1)
    assert crack.length_m == pytest.approx(length_m, abs=0.25)
    assert grade.width_mm == pytest.approx(60, abs=3) and grade.hazard == "critical"


def test_the_joint_limit_is_a_setting():
    joint = [piece((0, 0, 0), (3, 0, 0), 35)]
    assert rows(joint) == []
    assert rows(joint, joint_limit_mm=32)[0][1].hazard_rule == "joint past its limit"


def test_stretches_are_one_only_if_parallel_and_equally_wide():
    joint = [piece((0, 0, 0), (3, 0, 0), 60)]
    assert same_stretch(joint, [piece((5, 0, 0), (2, 0.1, 0), 58)])
    assert not same_stretch(joint, [piece((2, 0, 0), (5, 0, 0), 35)])
    assert not same_stretch(joint, [piece((2, -1, 0), (2, 1, 0), 60)])


@pytest.mark.parametrize(
    ("step_xyz", "direction", "angle_deg"),
    [
        ((-2, 0, 0), "along", 0),
        ((0, 2, 1), "across", 90),
        ((1, 0.8, 0.6), "diagonal", 45),  # on a slope, where the plan shows 39
        ((0, 0, 2), "across", 90),  # up a wall
    ],
)
def test_place_and_direction_against_the_canal(step_xyz, direction, angle_deg):
    middle, half = np.array([345.0, 9, 0]), np.array(step_xyz) / 2
    one = piece(middle - half, middle + half, 6, joint=False)
    crack = Crack([one], [one.line_xyz], middle, 0.03, 1)
    ((_, grade),) = grade_cracks([crack], HazardSettings(), EASTWARD)
    assert (grade.chainage, grade.bank, grade.direction) == ("K12+345", "left", direction)
    assert grade.direction_deg == pytest.approx(angle_deg, abs=0.5)


def test_chainage_as_surveyors_write_it():
    texts = [chainage_text(m) for m in (0, -0.2, 7.4, 999.6, -12)]
    assert texts == ["K0+000", "K0+000", "K0+007", "K1+000", "K-0+012"]
