import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from canalscan.tasks.geometry.lines import smooth


@given(st.integers(1, 60), st.floats(0.01, 30))
def test_a_line_is_smoothed_as_if_it_went_on_mirrored_through_its_ends(count, sigma):
    line = np.random.default_rng(count).normal(size=(count, 3)).cumsum(axis=0)
    longer = line
    while count > 1 and len(longer) < count + 2 * (4 * sigma + 1):
        longer = np.pad(longer, ((len(longer) - 1,) * 2, (0, 0)), "reflect", reflect_type="odd")
    start = (len(longer) - count) // 2
    expected = gaussian_filter1d(longer, sigma, axis=0)[start : start + count]
    np.testing.assert_allclose(smooth(line, sigma), expected, atol=1e-9)
    np.testing.assert_allclose(smooth(line, sigma)[[0, -1]], line[[0, -1]], atol=1e-9)
