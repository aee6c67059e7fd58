"""Detection on a whole picture that has no pose."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...schemas.arrays import Array
from ...schemas.looks import Window
from .blobs import find_blobs
from .detector import Box, Detector
from .step_back import mark_from_afar

_RED, _AMBER = (255, 40, 40), (255, 190, 0)


@dataclass(frozen=True)
class Findings:
    probability: Array
    mask: Array
    boxes: list[Box]  # a box model's own; none for a segmenter


def detect_picture(rgb: Array, detector: Detector, mm_per_px: float | None = None) -> Findings:
    height, width = rgb.shape[:2]
    probability, mask = np.zeros((height, width), np.uint8), np.zeros((height, width), bool)
    whole = Window(0, 0, width, height)
    boxes = detector.mark(rgb, whole, probability)
    mark_from_afar(rgb, [whole], mm_per_px or 0, detector, probability)
    for blob in find_blobs(probability):
        (left, top), (tall, wide) = blob.corner_px, blob.mask.shape
        mask[top : top + tall, left : left + wide] |= blob.mask
    return Findings(probability, mask, boxes)


def overlay(rgb: Array, findings: Findings) -> Array:
    """Outlined and not filled, so that the crack itself can still be judged."""
    picture, line_px = rgb.copy(), max(1, round(max(rgb.shape[:2]) / 2000))
    grown = cv2.dilate(findings.mask.view(np.uint8), np.ones((5 + 2 * line_px,) * 2))
    outlines, _ = cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, _RED, line_px)
    for box in findings.boxes:
        left, top, right, bottom = (round(side) for side in box[:4])
        cv2.rectangle(picture, (left, top), (right, bottom), _AMBER, line_px)
        text, corner = f"{box.label} {box.score:.2f}", (left + 3, top + 14 * line_px)
        cv2.putText(
            picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line_px, _AMBER, line_px
        )
    return picture


def encode(image: Array, suffix: str) -> bytes:
    return cv2.imencode(
        suffix, image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    )[1].tobytes()
