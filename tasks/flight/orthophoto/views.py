"""A photo as the orthophoto sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from ....schemas.arrays import Array
from ....schemas.photo_results import Preview, Window
from ...geometry.camera import Camera
from ...geometry.terrain import Terrain
from ...vision.pyramid import shrunk

_FLATTEST = 4.0  # a ray's run over its fall


@dataclass(frozen=True)
class View:
    camera: Camera
    preview: Preview
    read: Callable[[], Array]  # all its pixels, again
    shown: tuple[Window, ...] | None = None  # the parts that show ground, if not all of it does

    @property
    def box(self) -> Array:
        """The first and last corner of what it shows, in its pixels."""
        lens = self.camera.lens
        shown = np.array(self.shown or [(0, 0, lens.width_px, lens.height_px)])
        return np.array([shown[:, :2].min(axis=0), shown[:, 2:].max(axis=0)]) - 0.5

    def ground_xyz(self, terrain: Terrain) -> Array:
        """Land an even spread of its pixels, less those that look too flat to be of use."""
        steps = np.mgrid[0:1:7j, 0:1:7j].reshape(2, -1).T
        points = self.camera.to_ground(self.box[0] + steps * np.ptp(self.box, axis=0), terrain)
        return points[self.looks_down_at(points)]

    def looks_down_at(self, points_xyz: Array) -> Array:
        back = self.camera.centre_xyz - points_xyz
        return np.hypot(back[:, 0], back[:, 1]) < _FLATTEST * back[:, 2]

    def rgba(self, shrink: int) -> tuple[Array, int]:
        """Give its picture about `shrink` times smaller, all zero where it shows no ground, and
        how much smaller it is. Only a picture finer than the preview needs the photo itself."""
        if shrink < self.preview.shrink:
            rgba = cv2.cvtColor(shrunk(self.read(), shrink), cv2.COLOR_RGB2RGBA)
        else:
            rgba = simplejpeg.decode_jpeg(self.preview.jpeg, "RGBA", fastdct=True)
            further = min(shrink // self.preview.shrink, *rgba.shape[:2])
            rgba = shrunk(rgba, further) if further > 1 else rgba
            shrink = further * self.preview.shrink
        if self.shown:
            mask = np.zeros(rgba.shape[:2], np.uint8)
            for left, top, right, bottom in np.rint(np.divide(self.shown, shrink)).astype(int):
                mask[top:bottom, left:right] = 1
            rgba = cv2.bitwise_and(rgba, rgba, mask=mask)
        return rgba, shrink
