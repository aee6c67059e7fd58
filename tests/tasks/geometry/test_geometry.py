import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canalscan.schemas.frames import Lens
from canalscan.tasks.geometry import attitude
from canalscan.tasks.geometry.camera import Camera
from canalscan.tasks.geometry.grid import SiteGrid
from canalscan.tasks.geometry.lens import pixels_to_rays, rays_to_pixels, turned_lens, turned_pixels
from canalscan.tasks.geometry.surface import LevelPlane
from canalscan.tasks.geometry.terrain import Terrain, empty_heights, grid_points_xy

PINHOLE = Lens(6000, 4000, 6000, 6000, 2999.5, 1999.5)
WIDE = Lens(5472, 3648, 3657, 3650, 2731, 1847, (-0.267, 0.112, 0.0009, 0.0001, -0.033))
angles = st.floats(-180, 180)


def ground(rotation, pixel=(2999.5, 1999.5)):
    camera = Camera(PINHOLE, np.array([0, 0, 30.0]), rotation)
    return camera.to_ground(np.array([pixel]), LevelPlane(0))[0, :2]


def test_the_top_of_a_nadir_photo_faces_its_yaw():
    east_up = attitude.from_gimbal(np.array([90, -90, 0]))
    assert ground(east_up, (2999.5, -0.5)) == pytest.approx((10, 0))
    assert ground(east_up, (5999.5, 1999.5)) == pytest.approx((0, -15))


def test_a_fixed_camera_looks_ahead_nose_up_and_left_with_the_right_wing_down():
    reach_m = 30 * np.tan(np.radians(8))
    assert ground(attitude.from_aircraft(np.array([0, 8, 0]))) == pytest.approx((0, reach_m))
    assert ground(attitude.from_aircraft(np.array([0, 0, 8]))) == pytest.approx((-reach_m, 0))


def test_roll_180_with_yaw_reversed_is_the_same_view():
    a, b = attitude.from_gimbal(np.array([[30, -90, 0], [-150, -90, 180]]))
    assert a == pytest.approx(b)


@given(angles, angles, angles)
def test_any_attitude_goes_to_gimbal_angles_and_back(yaw, pitch, roll):
    rotation = attitude.from_gimbal(np.array([yaw, pitch, roll]))
    assert attitude.from_gimbal(attitude.to_gimbal(rotation)) == pytest.approx(rotation, abs=1e-6)


@given(st.floats(0, 5471), st.floats(0, 3647))
def test_pixels_go_out_and_back_through_a_strong_lens(column, row):
    pixel = np.array([[column, row]])
    ray = pixels_to_rays(WIDE, pixel)
    assert rays_to_pixels(WIDE, ray) == pytest.approx(pixel, abs=0.05)
    assert pixels_to_rays(turned_lens(WIDE), turned_pixels(WIDE, pixel)) == pytest.approx(
        ray * [-1, -1, 1], abs=1e-5
    )


def test_rays_far_outside_the_frame_do_not_fold_back_into_it():
    assert np.isnan(rays_to_pixels(WIDE, np.array([[1.9, 0, 1], [0, 0, -1.0]]))).all()


def terrain_of(height_m):
    grid = empty_heights(np.array([-60, -60, 60, 60]), 0.25, 1e7)
    return Terrain.from_heights(
        grid.copy(data=height_m(*grid_points_xy(grid).transpose(2, 0, 1))), 0.03
    )


SLOPE = terrain_of(lambda x, y: 0.5 * x - 0.1 * y)


@given(st.floats(-0.6, 0.6), st.floats(-0.6, 0.6))
def test_rays_land_on_a_slope_exactly(east, north):
    ray = np.array([east, north, -1])
    expected = [0, 0, 30] + ray * 30 / (1 + 0.5 * east - 0.1 * north)
    assert SLOPE.land(np.array([0, 0, 30.0]), ray[None] / np.linalg.norm(ray))[0] == pytest.approx(
        expected, abs=1e-3
    )


def test_a_ray_stops_at_a_bridge_and_one_to_the_sky_never_lands():
    bridge = terrain_of(lambda x, y: np.where(np.abs(x - 10) < 1, 10.0, 0))
    points = bridge.land(np.array([0, 0, 30.0]), np.array([[0.4472, 0, -0.8944], [1, 0, 0]]))
    assert points[0] == pytest.approx((10, 0, 10), abs=0.01) and np.isnan(points[1]).all()


def test_the_site_grid_is_true_to_scale_across_the_antimeridian():
    lonlat = np.array([[179.9995, -17], [-179.9995, -17]])
    grid = SiteGrid.around(lonlat)
    assert np.linalg.norm(np.diff(grid.to_xy(lonlat), axis=0)) == pytest.approx(106.49, abs=0.01)
    assert grid.to_lonlat(grid.to_xy(lonlat)) == pytest.approx(lonlat, abs=1e-10)
