"""Straight bands drawn on small pictures."""

import cv2
import numpy as np


def band(grey, middle_px, angle_deg, width_px, darkness=0.62, blur_px=0.9):
    """Right across the picture."""
    rows, columns = np.indices(grey.shape, np.float32)
    sin, cos = np.sin(np.radians(angle_deg)), np.cos(np.radians(angle_deg))
    apart_px = np.abs((columns - middle_px[0]) * sin - (rows - middle_px[1]) * cos)
    cover = np.clip(width_px / 2 + 0.5 - apart_px, 0, 1).astype(np.float32)
    return grey * (1 - darkness * cv2.GaussianBlur(cover, (0, 0), blur_px))
