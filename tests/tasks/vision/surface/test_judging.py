"""What one photo is judged to show, and how well."""

import cv2
import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from pictures import concrete, crack_line, darken, to_rgb

from canalscan.schemas.coverage import FAULTS, MATERIALS
from canalscan.schemas.photo_results import Request, SurfaceMap, Window
from canalscan.tasks.geometry.lines import line_length
from canalscan.tasks.render.faults import spoil
from canalscan.tasks.render.spec import Faults
from canalscan.tasks.vision.detect.models import load_detector
from canalscan.tasks.vision.process_photo import process_photo
from canalscan.tasks.vision.pyramid import Pyramid
from canalscan.tasks.vision.surface import materials
from canalscan.tasks.vision.surface.judge import frame_fault, judge_photo
from canalscan.tasks.vision.surface.lining import lining_windows
from canalscan.tasks.vision.surface.materials import map_materials

GSD_MM, CONCRETE = 4.7, ("concrete",)
LINE = crack_line(5, 700, np.array([150, 500]), 0.3)


def slabs(*widths_px):
    """A lining with joints, a drain hole, and a crack of each width."""
    grey = concrete(4, 1600, 2400)
    for step in range(4):
        grey[400 + step :: 800] *= 0.4
        grey[:, 300 + step :: 800] *= 0.4
    cv2.circle(grey, (1500, 150), 10, 12, -1)
    for number, width_px in enumerate(widths_px):
        grey = darken(grey, LINE + (0, 190 * number), width_px, blur_px=0.5)
    return to_rgb(grey + np.random.default_rng(0).normal(0, 3, grey.shape))


def look(rgb, detector=None, lining=CONCRETE):
    request = Request(0, "", (Window(0, 0, *rgb.shape[1::-1]),), False, GSD_MM, lining)
    jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), 92)
    return process_photo(request, jpeg, detector or load_detector(None, ""))


@pytest.fixture(scope="module")
def trees(data):
    photo = cv2.imread(str(data / "flights/brighton/images/DJI_0019.JPG"), cv2.IMREAD_COLOR_RGB)
    return cv2.resize(photo[600:1200, 600:1050], (1200, 1600), interpolation=cv2.INTER_CUBIC)


def test_plain_mottled_concrete_is_lining_far_from_any_joint():
    assert np.mean(judge_photo(Pyramid(slabs()), GSD_MM, CONCRETE)[0].lining > 127) > 0.99


def test_only_lining_is_searched_and_a_crack_ends_where_it_does(trees):
    rgb, searched = slabs(), []
    rgb[:, 1200:] = trees
    line = crack_line(2, 1000, np.array([800, 700]), 0)
    rgb = (
        darken(rgb.transpose(2, 0, 1)[1].astype(np.float32), line, 3)[..., None]
        / (rgb[..., 1:2] + 1e-3)
        * rgb
    )

    class Counting:
        line_check = None

        def mark(self, rgb, window, probability):
            searched.append(window)
            return load_detector(None, "").mark(rgb, window, probability)

    found = look(rgb.astype(np.uint8), Counting())
    assert 1200 <= max(window.right for window in searched) <= 1500
    assert max(trace.line_px[:, 0].max() for trace in found.traces) == pytest.approx(1200, abs=60)
    assert MATERIALS[np.bincount(found.surface.material[:, -15:].ravel()).argmax()] == "vegetation"
    assert found.patches


def test_an_owner_can_call_other_ground_lining(trees):
    def share(lining):
        return np.mean(judge_photo(Pyramid(trees), GSD_MM, lining)[0].lining > 127)

    assert (share(CONCRETE), share(("concrete", "vegetation")), share("all")) == pytest.approx(
        (0, 1, 1), abs=0.02
    )


def test_a_wide_crack_full_of_weeds_is_still_a_crack(trees):
    rgb, line = slabs(), crack_line(3, 500, np.array([100, 250]), 0.2) * 3
    gap = (
        cv2.polylines(np.zeros(rgb.shape[:2], np.uint8), [line.astype(np.int32)], False, 1, 28) > 0
    )
    rgb[gap] = np.tile(trees, (1, 2, 1))[gap] * 0.5
    found = look(rgb)
    assert sum(line_length(trace.line_px) for trace in found.traces) > 0.8 * line_length(line)


@pytest.mark.parametrize(
    ("faults", "fault", "inside", "outside"),
    [
        (Faults(glare=0.1), "dazzled", (0.47, 0.53), (0.1, 0.1)),
        (Faults(smudge=0.1), None, (0.47, 0.53), (0.1, 0.1)),
        (Faults(shade=0.5, exposure=0.5), "dark", (0.5, 0.2), (0.5, 0.8)),
    ],
)
def test_a_spoilt_part_is_poor_and_the_rest_is_not(faults, fault, inside, outside):
    surface = look(spoil(slabs(), faults)).surface
    spoilt, clear = (
        tuple((np.array(at) * surface.fault.shape).astype(int)) for at in (inside, outside)
    )
    assert surface.fault[spoilt] and surface.clear_lining[clear]
    assert fault in (None, FAULTS[surface.fault[spoilt] - 1])


@pytest.mark.parametrize("faults", [Faults(), Faults(defocus_px=1.5), Faults(contrast=0.5)])
def test_a_crack_as_wide_as_the_stated_limit_is_found(faults):
    limit_px = float(np.median(look(spoil(slabs(), faults)).surface.thinnest_px))

    def found_share(width_px):
        traces = look(spoil(slabs(*[width_px] * 4), faults)).traces
        return sum(line_length(trace.line_px) for trace in traces) / 4 / line_length(LINE)

    assert found_share(limit_px) > 0.9
    assert limit_px < 1 if faults == Faults() else 1 < limit_px < 3


@pytest.mark.parametrize("faults", [Faults(defocus_px=2), Faults(contrast=0.75)])
def test_widths_are_corrected_for_blur_and_haze(faults):
    trace = max(look(spoil(slabs(1.6), faults)).traces, key=lambda trace: len(trace.line_px))
    assert trace.width_px.mean() == pytest.approx(1.6, rel=0.2) and trace.width_doubt > 0.05


def test_a_small_heap_is_outlined_in_a_large_photo(trees):
    rgb, heap = np.tile(slabs(), (2, 2, 1)), np.hypot(*np.mgrid[-160:160, -160:160]) < 160
    rgb[1000:1320, 2000:2320][heap] = trees[:320, :320][heap]
    surface = judge_photo(Pyramid(rgb), GSD_MM, CONCRETE)[0]
    other = (surface.lining <= 127).repeat(surface.cell_px, 0).repeat(surface.cell_px, 1)
    assert other[1000:1320, 2000:2320][heap].mean() > 0.95 and other.sum() < 1.7 * heap.sum()


def test_a_large_picture_has_no_seam(trees):
    rgb = np.hstack([slabs()[::4, ::4], trees[::4, ::4]] * 2)
    lining = map_materials(Pyramid(rgb), 56)[1][..., 0] > 0.5
    assert lining.shape == (58, 258)
    assert np.mean(lining == (np.arange(258) * 7 % 900 < 600)) > 0.97


def test_a_glance_settles_plain_lining_but_not_something_on_it(monkeypatch):
    looks, closely = [], materials.material_shares
    monkeypatch.setattr(materials, "material_shares", lambda *a: looks.append(a) or closely(*a))
    rgb = np.tile(slabs(), (2, 2, 1))
    assert map_materials(Pyramid(rgb), GSD_MM)[1][..., 0].min() > 0.75 and not looks
    cv2.ellipse(rgb, ((2000, 1500), (330, 240), 30), (96, 92, 84), -1)
    assert map_materials(Pyramid(rgb), GSD_MM)[1][..., 0].min() < 0.5 and looks


@given(st.integers(0, 999), st.sampled_from([8, 24, 64]), st.floats(0, 0.2))
def test_search_windows_hold_all_the_lining_of_a_window_once(seed, cell_px, share):
    rng = np.random.default_rng(seed)
    lining = (rng.random((1500 // cell_px, 1700 // cell_px)) < share**3) * np.uint8(255)
    window = Window(*rng.integers(0, 700, 2).tolist(), 1700, int(rng.integers(701, 1501)))
    hits = np.zeros((1500, 1700), int)
    for left, top, right, bottom in lining_windows(SurfaceMap(cell_px, *[lining] * 7), [window]):
        hits[top:bottom, left:right] += 1
    inside = np.s_[window.top : window.bottom, window.left : window.right]
    wanted = lining.repeat(cell_px, 0).repeat(cell_px, 1)[inside] > 0
    assert hits.max() <= 1 and hits.sum() == hits[inside].sum()
    assert hits[inside][: wanted.shape[0], : wanted.shape[1]][wanted].all()


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda grey: grey, None),
        (lambda grey: cv2.GaussianBlur(grey, (0, 0), 1), None),
        (lambda grey: concrete(4, 1200, 1200), None),
        (lambda grey: cv2.GaussianBlur(concrete(4, 1200, 1200), (0, 0), 25), "blurred"),
        (lambda grey: cv2.GaussianBlur(grey, (0, 0), 4), "blurred"),
        (lambda grey: cv2.blur(grey, (1, 15)), "blurred"),
        (lambda grey: grey / 20, "black"),
        (lambda grey: grey * 5, "burnt out"),
    ],
)
def test_only_photos_that_would_hide_a_crack_are_rejected(spoil, fault):
    grey = concrete(4, 1200, 1200)
    grey[np.arange(1200) % 400 > 250] *= 0.6  # shadows
    grey[100::400] = grey[101::400] = grey[102::400] = grey[:, 200::400] = grey[:, 201::400] = 60
    rgb = to_rgb(spoil(grey) + np.random.default_rng(0).normal(0, 1.5, grey.shape))
    assert frame_fault(rgb) == (fault and f"the frame is {fault}")


def test_calm_water_is_not_taken_for_blur():
    grey = cv2.GaussianBlur(concrete(4, 1200, 1200), (0, 0), 25)
    rgb = (to_rgb(grey) * (0.4, 0.6, 0.55)).astype(np.uint8)
    assert frame_fault(rgb) is None
