import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from flights import SMALL, block_of, run
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from canalscan.schemas.frames import Lens
from canalscan.tasks.flight.calibrate.matching import match_pair
from canalscan.tasks.flight.calibrate.unknowns import changed_lens, lens_gradients
from canalscan.tasks.geometry.crossing import Crossing
from canalscan.tasks.geometry.lens import pixels_to_rays
from canalscan.tasks.readers.photos.decode import decode_rgb
from canalscan.tasks.vision.detect.thumbnail import make_thumbnail
from canalscan.tasks.vision.features import find_features
from canalscan.tasks.vision.pyramid import Pyramid

LENS = Lens(6000, 4000, 5000, 5000, 3010, 1990, (-0.1, 0.05, 0, 0, -0.01))


@given(st.floats(0, 5999), st.floats(0, 3999))
def test_lens_gradients_match_finite_differences(column, row):
    pixel, step = np.array([[column, row]]), 1e-3
    moved = [
        pixels_to_rays(changed_lens(LENS, step * u), pixel)
        - pixels_to_rays(changed_lens(LENS, -step * u), pixel)
        for u in np.eye(9)
    ]
    analytic = lens_gradients(np.array(LENS.distortion), pixels_to_rays(LENS, pixel)[0])
    assert analytic == pytest.approx(np.concatenate(moved).T / (2 * step), abs=2e-3)


def test_crossing_gradients_match_finite_differences():
    point, centres = np.array([3.0, 5, 1]), np.array([[0.0, 0, 30], [6, 1, 31]])
    rays = (point - centres) / np.linalg.norm(point - centres, axis=1, keepdims=True)
    values, uphill = np.array([rays[0], centres[0], rays[1], centres[1]]), np.array([-0.5, 0.1, 1])

    def crossing(v):
        return Crossing.of(v[1], v[0], v[3], v[2])

    for index in np.ndindex(4, 3):
        nudged = values.copy()
        nudged[index] += 1e-6
        miss = crossing(nudged).miss_rad()[0] / 1e-6
        assert crossing(values).miss_rad()[1][index[0]][index[1]] == pytest.approx(miss, abs=1e-3)
        if index[0] % 2:
            rise = (crossing(nudged).point_xyz - crossing(values).point_xyz) @ uphill / 1e-6
            assert crossing(values).rise_gradients(uphill)[index[0]][index[1]] == pytest.approx(
                rise, abs=0.6
            )


def test_things_that_move_give_no_ties(flight):
    block = block_of(flight.photos, flight.settings)
    a, b = (decode_rgb(Path(flight.photos, block.frames[n].file.path).read_bytes()) for n in (8, 9))
    barge = cv2.resize(np.random.default_rng(0).integers(0, 255, (40, 40, 3), np.uint8), (500, 500))
    a[500:1000, 300:800], b[600:1100, 900:1400] = barge, barge
    a_px, _ = match_pair(
        block.tagged[8:10], *(find_features(make_thumbnail(Pyramid(rgb))) for rgb in (a, b))
    )
    on_barge = ((a_px > (320, 520)) & (a_px < (780, 980))).all(axis=1)
    assert len(a_px) > 200 and not on_barge.any()


def test_attitude_is_recovered_where_the_tags_have_none(flight, scheduler, tmp_path):
    photos = Path(shutil.copytree(flight.photos, tmp_path / "photos"))
    for path in photos.iterdir():
        path.write_bytes(path.read_bytes().replace(b"drone-dji:Gimbal", b"drone-dji:Absent"))
    with Image.open(photos / "DJI_0009.JPG") as image:  # sharp, but of nothing in this flight
        noise = np.random.default_rng(0).integers(60, 200, (1600, 2400), np.uint8)
        Image.fromarray(noise).convert("RGB").save(
            image.filename, exif=image.info["exif"], xmp=image.info["xmp"]
        )
    result = run(flight, tmp_path / "store", scheduler, photos)
    metrics = result.validate(flight.checkpoints)
    assert metrics.matched == SMALL.cracks and metrics.rmse_m < 0.1
    assert "DJI_0009.JPG" not in set(result.layer("coverage").path)
