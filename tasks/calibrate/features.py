"""Tie-point candidates in one photo."""

import cv2
import numpy as np

from ...schemas.looks import Features
from ..detect.thumbnail import Thumbnail

_MAX_FEATURES = 1500


def find_features(thumbnail: Thumbnail) -> Features:
    # Plain concrete has little contrast and grass a great deal, so it is evened out. Otherwise
    # the strongest features would crowd into one corner, and photos share only their edges.
    grey = thumbnail.grey.astype(np.float32)
    detail = grey - cv2.blur(grey, (25, 25))
    even = np.clip(128 + 32 * detail / (cv2.blur(np.abs(detail), (35, 35)) + 1), 0, 255)
    sift = cv2.SIFT.create(_MAX_FEATURES, 3, 0.05, 8, 1.6, cv2.CV_8U, True)
    keypoints, descriptors = sift.detectAndCompute(even.astype(np.uint8), None)
    if not keypoints:
        return Features(np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8))
    points_px = thumbnail.to_photo_px(np.array([keypoint.pt for keypoint in keypoints]))
    return Features(points_px.astype(np.float32), descriptors)
