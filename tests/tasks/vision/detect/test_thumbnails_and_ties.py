import cv2
import numpy as np
import pytest
import simplejpeg
from pictures import concrete, to_rgb

from canalscan.schemas.frames import Lens
from canalscan.schemas.photo_results import Request, Window
from canalscan.tasks.flight.calibrate.matching import match_pair
from canalscan.tasks.geometry.attitude import from_gimbal
from canalscan.tasks.geometry.camera import Camera
from canalscan.tasks.readers.photos.decode import decode_rgb
from canalscan.tasks.vision.detect.thumbnail import decode_thumbnail, make_thumbnail
from canalscan.tasks.vision.features import find_features
from canalscan.tasks.vision.process_photo import process_photo
from canalscan.tasks.vision.pyramid import Pyramid

GREY = concrete(11, 800, 1200)


@pytest.mark.parametrize("shape", [(640, 480), (1001, 1803), (2003, 4001), (700, 6000)])
def test_both_kinds_of_thumbnail_put_a_spot_where_it_is(shape):
    spot_px, grey = np.array([301.0, 333]), np.zeros(shape, np.uint8)
    near = np.indices((480, 480))[::-1].T - spot_px
    grey[:480, :480] = 250 * np.exp(-(near**2).sum(axis=2).T / 2 / 30**2)
    jpeg = simplejpeg.encode_jpeg(to_rgb(grey), 95)
    whole, reduced = make_thumbnail(Pyramid(decode_rgb(jpeg))), decode_thumbnail(jpeg)
    assert (whole.grey.shape, whole.scale) == (reduced.grey.shape, reduced.scale)
    for thumbnail in (whole, reduced):
        moments = cv2.moments(np.ascontiguousarray(thumbnail.grey))
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        assert thumbnail.to_photo_px(centre) == pytest.approx(spot_px, abs=0.15)


@pytest.mark.parametrize("windows", [(), (Window(0, 0, 300, 200),)])
@pytest.mark.parametrize(
    "spoil", [lambda d: d[:-9000], lambda d: d[:9000] + d[20000:], lambda d: d[:90]]
)
def test_a_damaged_jpeg_is_never_filled_in_from_the_photo_before(windows, spoil):
    jpeg = simplejpeg.encode_jpeg(to_rgb(GREY), 90)
    decode_rgb(jpeg, borrow=True)
    look = process_photo(Request(0, "", windows, True), spoil(jpeg), None)
    assert "cut short or damaged" in look.fault and not look.windows


def test_a_jpeg_with_rare_chroma_sampling_is_read():
    jpeg = simplejpeg.encode_jpeg(to_rgb(GREY[:, :800]), 90, "RGB", "411")
    sampling = jpeg.index(b"\xff\xc0") + 11
    turned = jpeg[:sampling] + b"\x14" + jpeg[sampling + 1 :]  # 4:4:1, as a lossless turn leaves it
    assert decode_rgb(turned, borrow=True).shape[:2] == decode_thumbnail(turned).grey.shape


@pytest.mark.parametrize(("turn_deg", "scale"), [(180, 1), (37, 1), (90, 0.82), (-120, 0.6)])
def test_ties_survive_any_turn_and_another_flying_height(turn_deg, scale):
    motion = cv2.getRotationMatrix2D((600, 400), turn_deg, scale) + [[0, 0, 40.3], [0, 0, -21.7]]
    moved = cv2.warpAffine(
        cv2.GaussianBlur(GREY, (0, 0), 0.6), motion, (1200, 800), borderValue=160
    )
    lens = Lens(1200, 800, 1200, 1200, 599.5, 399.5, (0, 0, 0, 0, 0))
    camera = Camera(lens, np.zeros(3), from_gimbal(np.array([[0.0, -90, 0]]))[0])
    features = [
        find_features(make_thumbnail(Pyramid(to_rgb(grey)))) for grey in (GREY, moved * 0.8)
    ]
    a_px, b_px = match_pair((camera, camera), *features)
    errors_px = a_px @ motion[:, :2].T + motion[:, 2] - b_px
    assert len(a_px) > 100 and np.median(np.linalg.norm(errors_px, axis=1)) < 0.8
    assert np.abs(np.median(errors_px, axis=0)).max() < 0.1
    other = find_features(make_thumbnail(Pyramid(to_rgb(concrete(12, 800, 1200)))))
    assert match_pair((camera, camera), features[0], other) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (20, 30), (400, 600)])
def test_a_blank_or_tiny_photo_has_no_features(shape):
    features = find_features(make_thumbnail(Pyramid(np.full((*shape, 3), 90, np.uint8))))
    assert features.points_px.shape == (0, 2) and len(features.descriptors) == 0
