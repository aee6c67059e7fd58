"""What each part of a photo shows, and how well."""

import cv2
import numpy as np

from ....schemas.arrays import Array
from ....schemas.coverage import FAULTS, MATERIALS, Lining
from ....schemas.photo_results import SurfaceMap
from ..networks.weights_file import SURFACE_CELL_PX
from ..pyramid import Pyramid, quick_shrink
from .materials import LEAST_SIDE_PX, map_materials
from .networks import patch_clarity
from .own_surface import OwnSurface

_CAUTION = 3  # times worse to call other ground lining, than lining other ground
_PATCHES = 28  # judged for clarity, along a photo
# A part is poor if it has one of these faults, and they would hide a crack this wide.
_WANTED_MM = 3.0
_SOFT_PX, _DIM_LEVEL, _VEILED, _HAZY = 1.7, 40, 0.25, 0.45
# Beyond these, nothing is believed.
_BLURRED_PX = (2.7, 4.0)  # the blur, and the thinnest crack
_BLACK_LEVEL, _BURNT_LEVEL, _BLINDED = 14, 251, 0.6
_DARKEST_SHARE = 0.12  # of the lining's brightness: a clear photo has something this dark


def judge_photo(
    photo: Pyramid, gsd_mm: float, lining: Lining, taught: OwnSurface | None = None
) -> tuple[SurfaceMap, str | None]:
    """Map a photo's materials and how clearly it shows them. Also say if all of it is useless."""
    shrink, shares = map_materials(photo, gsd_mm, taught)
    rgb, small = photo.rgb, photo.shrunk(shrink)
    *_, veil = planes = np.moveaxis(shares, -1, 0)
    wanted = np.isin(MATERIALS, MATERIALS if lining == "all" else lining)
    is_lining = planes[:-1][wanted].sum(axis=0)
    is_lining /= is_lining + _CAUTION * planes[:-1][~wanted].sum(axis=0)
    material = np.where(wanted[:, None, None], -1, planes[:-1]).argmax(axis=0)
    level = cv2.resize(small[..., 1], veil.shape[::-1], interpolation=cv2.INTER_AREA)

    cell_px = shrink * SURFACE_CELL_PX
    patches = patch_clarity(rgb, max(rgb.shape) / _PATCHES, is_lining + veil)
    blur_px, thinnest_px = _spread(patches, is_lining)
    contrast = (1 - veil) * (1 - _haze(rgb, level, is_lining))
    # A patch shows haze and shade by itself, but not always a glare's soft edge.
    thinnest_px /= np.maximum(1 - veil, 0.01)
    blind = (veil > _BLINDED) | (level > _BURNT_LEVEL) | (level < _BLACK_LEVEL)
    faults = {
        "dark": level < _DIM_LEVEL,
        "dazzled": (veil > _VEILED) | (contrast < 1 - _HAZY) | blind,
    }
    faults["blurred"] = blur_px > _SOFT_PX
    poor = blind | (thinnest_px * gsd_mm > _WANTED_MM)
    fault = np.select(list(faults.values()), [FAULTS.index(name) + 1 for name in faults]) * poor
    unknown = veil > _BLINDED

    if whole := _whole_fault(small, level, patches):
        fault[:], unknown[:] = FAULTS.index(whole[0]) + 1, True
    surface = SurfaceMap(
        cell_px,
        np.rint(255 * is_lining.clip(0, 1)).astype(np.uint8),
        material.astype(np.uint8),
        unknown,
        fault.astype(np.uint8),
        *(cells.clip(max=1e4).astype(np.float16) for cells in (thinnest_px, blur_px, contrast)),
    )
    return surface, whole and f"the frame is {whole[1]}"


def frame_fault(rgb: Array) -> str | None:
    """Why a whole picture would show no crack, if so."""
    small = Pyramid(rgb).shrunk(quick_shrink(rgb.shape, max(rgb.shape) / LEAST_SIDE_PX))
    whole = _whole_fault(small, small[..., 1], patch_clarity(rgb, max(rgb.shape) / 16))
    return whole and f"the frame is {whole[1]}"


def _spread(patches: Array, is_lining: Array) -> Array:
    """Each cell's figures, from the patches around it that lie on lining. One patch may be blank
    or all joint, so none is believed alone."""
    weights = cv2.resize(is_lining, patches.shape[1::-1], interpolation=cv2.INTER_AREA) ** 4 + 1e-4
    weights *= np.isfinite(patches[..., 0])
    logs = np.nan_to_num(np.log(patches))
    sums = cv2.blur(np.dstack([logs * weights[..., None], weights]), (3, 3))
    logs = cv2.resize(
        np.divide(sums[..., :2], sums[..., 2:], dtype=np.float32), is_lining.shape[::-1]
    )
    return np.exp(np.moveaxis(logs, -1, 0))


def _haze(rgb: Array, level: Array, is_lining: Array) -> Array:
    """The share of each cell's brightness that is haze, which lifts the photo's darkest pixels."""
    darkest = cv2.blur(np.ascontiguousarray(rgb[::6, :, 1]), (3, 1)).min()
    usual = np.average(level, weights=is_lining + 1e-6)
    lifted = max(0, darkest - _DARKEST_SHARE * usual) / (1 - _DARKEST_SHARE)
    return np.minimum(lifted / np.maximum(level, 1), 0.9)


def _whole_fault(small: Array, level: Array, patches: Array) -> tuple[str, str] | None:
    """The fault of all its cells, and a word for it."""
    darkest, brightest = np.percentile(level, (5, 95))
    if brightest < _BLACK_LEVEL:
        return "dark", "black"
    if darkest > _BURNT_LEVEL:
        return "dazzled", "burnt out"
    # Calm water has nothing sharp in it either, but it has a colour.
    colour = np.median(small[::8, ::8], axis=(0, 1))
    blurred = (np.percentile(patches[np.isfinite(patches[..., 0])], 35, axis=0) > _BLURRED_PX).all()
    if blurred and np.ptp(colour) < 0.2 * colour.max():
        return "blurred", "blurred"
    return None
