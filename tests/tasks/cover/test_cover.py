from dataclasses import replace

import numpy as np
import pytest
import shapely
from flights import SMALL, render, survey_of
from hypothesis import given
from hypothesis import strategies as st

from canalscan.schemas.looks import Look
from canalscan.schemas.settings import DetectionSettings
from canalscan.tasks.cover.coverage import find_coverage, unseen_ground
from canalscan.tasks.cover.plan import plan_cover, plan_second_look
from canalscan.tasks.cover.selection import choose_sets
from canalscan.tasks.geometry.terrain import Terrain, grid_points_xy


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    spec = replace(SMALL, width_px=900, height_px=600, strips=6, photos_per_strip=16, cracks=0)
    return render(spec, tmp_path_factory.mktemp("block"))


def inspect(survey, requests):
    survey.record(Look(request.frame, request.windows) for request in requests)


def area_m2(patches, status):
    return sum(patch.shape.area for patch in patches if patch.status == status)


@given(st.lists(st.sets(st.integers(0, 29), min_size=1), min_size=1, max_size=12))
def test_chosen_sets_hold_every_point_and_none_is_spare(sets):
    arrays = [np.array(sorted(points)) for points in sets]
    chosen = [
        sets[n] for n in choose_sets(arrays, [np.ones(len(a)) for a in arrays], [np.arange(30)])
    ]
    assert set().union(*chosen) == set().union(*sets)
    assert all(
        points - set().union(*chosen[:n], *chosen[n + 1 :]) for n, points in enumerate(chosen)
    )


def test_few_photos_cover_the_area(block):
    survey = survey_of(block.photos, block.settings)
    requests = plan_cover(survey, survey.site.area)
    inspect(survey, requests)
    assert len(requests) <= 96 // 4
    assert area_m2(find_coverage(survey), "inspected") == pytest.approx(survey.site.area.area)


def test_a_second_look_comes_from_the_opposite_heading(block):
    survey = survey_of(block.photos, block.settings)
    point = survey.terrain.drape(survey.cameras[40].centre_xyz[None])
    inspect(survey, plan_cover(survey, shapely.Point(point[0]).buffer(0.01)))
    (first,), (second,) = survey.windows, plan_second_look(survey, point)
    assert (first // 16 - second.frame // 16) % 2 == 1
    inspect(survey, [second])
    assert plan_second_look(survey, point) == []
    assert plan_second_look(survey, point, views=3)[0].frame not in (first, second.frame)


def test_ground_behind_a_wall_is_a_gap_until_a_photo_sees_it(block):
    survey = survey_of(block.photos, block.settings)
    heights, below = survey.terrain.grid["height_m"], survey.cameras[40].centre_xyz[:2]
    wall = np.abs(grid_points_xy(heights)[..., 0] - below[0] - 0.7) < 0.26
    survey.terrain = Terrain.from_heights(heights + 2.4 * wall, 0.03)
    survey.record([Look(40, ((0, 0, 900, 600),))])
    behind = shapely.Point(below + (1.15, 0))
    survey.site = replace(survey.site, area=behind.buffer(0.15) | shapely.Point(below).buffer(0.3))
    assert unseen_ground(find_coverage(survey)).contains(behind)
    inspect(survey, plan_cover(survey, unseen_ground(find_coverage(survey))))
    assert area_m2(find_coverage(survey), "gap") == 0


def test_ground_seen_too_coarsely_is_not_called_inspected(block):
    survey = survey_of(
        block.photos,
        block.settings.model_copy(update={"detection": DetectionSettings(max_gsd_mm=2)}),
    )
    inspect(survey, plan_cover(survey, survey.site.area))
    assert area_m2(find_coverage(survey), "too_coarse") == pytest.approx(survey.site.area.area)
