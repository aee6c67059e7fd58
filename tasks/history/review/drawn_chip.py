"""Finds a drawn crack in a source photo, so that it can be learnt from at the photos' own scale.

The line is carried from the orthophoto to the photo by matching the two pictures, which needs no
lens or terrain. It is then moved onto the darkest path nearby, since a click is several pixels out.
"""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import shapely
import simplejpeg
from rasterio.transform import Affine
from skimage.graph import route_through_array

from ....infra.store import Store
from ....schemas.arrays import Array
from ....schemas.errors import InputError, PhotoError
from ....schemas.layers import COVERAGE
from ....schemas.results import Pointer
from ...flight.orthophoto.read import Orthophoto
from ...geometry.earth import metres_per_degree
from .source_photo import read_source_photo

_AROUND_PX, _LARGEST_PX = 128, 2000  # of the orthophoto
_CHIP_MARGIN_PX = 128
_LEAST_MATCHES = 15
_CLICK_PX = 2  # how far out a click on the orthophoto may be


def drawn_chip(store: Store, pointer: Pointer, line: Array, width_mm: float) -> dict[str, Any]:
    """Cut the picture columns of a drawn crack. There are none where no picture would show it."""
    if not (url := store.orthophoto_url(pointer)):
        return {}
    with Orthophoto(url) as orthophoto:
        on_wall, gsd_mm = orthophoto.is_elevation, 1000 * orthophoto.gsd_m
        pixel = orthophoto.gsd_m / (np.ones(2) if on_wall else metres_per_degree(line[0, 1]))
        pixel *= (1, -1)
        corner = (line / pixel).min(axis=0) - _AROUND_PX
        line_px = line / pixel - corner
        columns, rows = np.minimum(line_px.max(axis=0) + _AROUND_PX, _LARGEST_PX).astype(int)
        grid = Affine.scale(*pixel) @ Affine.translation(*corner)
        rgb = orthophoto.read_grid(grid, (rows, columns), "EPSG:4326")[..., :3].copy()

    path, photo_gsd_mm = _photo_of(store, pointer, line, on_wall)
    manifest = store.manifest(pointer.flight, pointer.run_id)
    with suppress(InputError, PhotoError):  # the photos may be gone, or there never were any
        if manifest and path:
            photo = read_source_photo(manifest.source, path)
            if (found_px := _carried(rgb, line_px, photo, gsd_mm / photo_gsd_mm)) is not None:
                reach_px = _CLICK_PX * gsd_mm / photo_gsd_mm
                return _chip(photo, found_px, reach_px, width_mm, photo_gsd_mm) | {"path": path}
    return _chip(rgb, line_px, _CLICK_PX, width_mm, gsd_mm) if gsd_mm <= 2 * width_mm else {}


def _photo_of(store: Store, pointer: Pointer, line: Array, on_wall: bool) -> tuple[str, float]:
    """Name the photo that shows the ground under a line, and give the size of its pixels."""
    frame = "face_wkt" if on_wall else "geometry"
    pieces = store.read_table(pointer, COVERAGE, ["path", "gsd_mm", frame]).drop_null()
    if not len(pieces):
        return "", 0.0
    shapes = (shapely.from_wkt if on_wall else shapely.from_wkb)(pieces[frame].to_numpy())
    nearest = shapely.distance(shapes, shapely.LineString(line).centroid).argmin()
    return pieces["path"][nearest].as_py(), pieces["gsd_mm"][nearest].as_py()


def _carried(rgb: Array, line_px: Array, photo: Array, finer: float) -> Array | None:
    """Carry a line onto a photo that is `finer` times as fine. None if they do not match."""
    small = cv2.resize(photo, None, fx=1 / finer, fy=1 / finer, interpolation=cv2.INTER_AREA)
    sift = cv2.SIFT.create(20_000, contrastThreshold=0.004)  # concrete has little contrast
    (points, own), (targets, other) = (sift.detectAndCompute(p, None) for p in (rgb, small))
    if min(len(points), len(targets)) < _LEAST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(own, other, 2)
    matches = [best for best, second in pairs if best.distance < 0.75 * second.distance]
    if len(matches) < _LEAST_MATCHES:
        return None
    ends = np.array([(points[m.queryIdx].pt, targets[m.trainIdx].pt) for m in matches]) + 0.5
    homography, agreed = cv2.findHomography(ends[:, 0], finer * ends[:, 1], cv2.RANSAC, 2 * finer)
    if homography is None or agreed.sum() < _LEAST_MATCHES:
        return None
    found_px = cv2.perspectiveTransform(line_px[None], homography)[0]
    return found_px if ((found_px > 0) & (found_px < photo.shape[1::-1])).all() else None


def _chip(
    rgb: Array, line_px: Array, reach_px: float, width_mm: float, gsd_mm: float
) -> dict[str, Any]:
    size = rgb.shape[1::-1]
    low = (line_px.min(axis=0) - _CHIP_MARGIN_PX).clip(0, size).astype(int)
    high = (line_px.max(axis=0) + _CHIP_MARGIN_PX).clip(0, size).astype(int)
    chip = rgb[low[1] : high[1], low[0] : high[0]].copy()
    vertices = np.minimum(line_px - low, high - low - 1).astype(np.int32)
    near = cv2.polylines(
        np.zeros(chip.shape[:2], np.uint8), [vertices], False, (1,), 1 + 2 * round(reach_px)
    )
    grey = cv2.GaussianBlur(chip.mean(axis=2), (0, 0), max(1, width_mm / gsd_mm / 2))
    cost = np.where(near, (grey - grey[near > 0].min() + 1) ** 2, -1)
    route, _ = route_through_array(cost, tuple(vertices[0, ::-1]), tuple(vertices[-1, ::-1]))
    hook = min(round(reach_px / 2), len(route) // 4)  # from each end's click to the crack
    route = route[hook : len(route) - hook]
    return {
        "chip_jpeg": simplejpeg.encode_jpeg(chip, 92),
        "chip_box_px": [*low.tolist(), *high.tolist()],
        "line_px": [(np.array(route)[:, ::-1] + low + 0.5).tolist()],
        "others_px": [],
        "width_mm": width_mm,
        "gsd_mm": gsd_mm,
    }
