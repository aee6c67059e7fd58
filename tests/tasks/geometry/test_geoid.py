import numpy as np
import pytest

from canalscan.tasks.geometry.geoid import egm96_m


def test_the_geoid_is_the_one_in_djis_own_missions():
    """DJI's software wrote 327.372 m over the ellipsoid and 330.868 m over EGM96 here."""
    assert egm96_m(np.array([(113.938, 22.5795)])) == pytest.approx([-3.496], abs=0.03)


def test_the_grid_goes_round_the_earth():
    west_m, east_m = egm96_m(np.array([(179.999, -17), (-179.999, -17)]))
    assert west_m == pytest.approx(east_m, abs=0.02) and 45 < west_m < 60
