import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from canalscan.tasks.vision.pyramid import Pyramid, quick_shrink


@given(st.integers(1, 90), st.integers(1, 90), st.floats(0, 30))
def test_a_copy_is_the_mean_of_whole_blocks(rows, columns, wanted):
    rgb = np.random.default_rng(rows).integers(0, 256, (rows, columns, 3), np.uint8)
    n = quick_shrink(rgb.shape, wanted)
    blocks = rgb[: rows // n * n, : columns // n * n].reshape(rows // n, n, columns // n, n, 3)
    assert blocks.size and n <= max(wanted, 1)
    np.testing.assert_allclose(Pyramid(rgb).shrunk(n), blocks.mean((1, 3)), atol=1.5)
