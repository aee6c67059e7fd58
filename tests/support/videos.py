"""Cheap videos: a window that slides over one rendered stretch of lining."""

import numpy as np

from canalscan.tasks.render.canal import Canal
from canalscan.tasks.render.lining import Lining
from canalscan.tasks.render.marks import scatter_cracks
from canalscan.tasks.render.spec import FlightSpec, PlacedCrack
from canalscan.tasks.render.video import write_video

MM_PER_PX = 4.7


def lining(cracks, length_m, height_px):
    """Each crack is its corners, in metres from the top left, and its width in millimetres."""
    placed = tuple(
        PlacedCrack(tuple((100 + x, 20.2 + y) for x, y in corners), width_mm)
        for corners, width_mm in cracks
    )
    spec = FlightSpec(seed=5, cracks=0, placed_cracks=placed, gsd_mm=MM_PER_PX)
    low_m = np.array([100, 21.85])  # on the first berm
    size_m = (length_m, height_px * MM_PER_PX / 1000)
    rgb, _ = Lining(spec, scatter_cracks(spec, Canal(spec))).canvas(low_m, low_m + size_m)
    return rgb[:height_px]


def write_pan(path, rgb, lefts_px, width_px, fps=25):
    """A left edge of None is a black frame."""
    frames = (
        0 * rgb[:, :width_px] if left is None else rgb[:, left : left + width_px]
        for left in lefts_px
    )
    write_video(path, frames, fps, (width_px, len(rgb)))
    return path
