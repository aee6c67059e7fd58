"""Everything that is done with one photo's pixels."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...schemas.arrays import Array
from ...schemas.errors import PhotoError
from ...schemas.photo_results import PhotoResult, Request, SurfaceMap
from ..readers.photos.decode import decode_rgb
from .detect.chips import cut_chip, cut_chips
from .detect.detector import Detector
from .detect.profile import Clarity
from .detect.search import search_windows
from .detect.thumbnail import decode_thumbnail, make_thumbnail
from .features import find_features
from .preview import make_preview
from .pyramid import Pyramid
from .surface.judge import judge_photo
from .surface.lining import at_pixels, lining_windows, on_lining, patch_boxes
from .surface.own_surface import OwnSurface


def process_photo(
    request: Request, data: bytes, detector: Detector, taught: OwnSurface | None = None
) -> PhotoResult:
    """Find a photo's tie features, its lining and its cracks, from one decode."""
    try:
        if request.windows:
            return process_pixels(request, decode_rgb(data, borrow=True), detector, taught)
        thumbnail = decode_thumbnail(data)
    except PhotoError as error:
        return PhotoResult(request.frame, fault=str(error))
    features = find_features(thumbnail) if request.wants_features else None
    return PhotoResult(request.frame, features=features)


def process_pixels(
    request: Request, rgb: Array, detector: Detector, taught: OwnSurface | None = None
) -> PhotoResult:
    """Do all that a request asks with a decoded photo, or with a window of an orthomosaic."""
    result = _search(request, photo := Pyramid(rgb), detector, taught)
    if result.fault or not request.preview_mm:
        return result
    return replace(result, preview=make_preview(photo, request.gsd_mm, request.preview_mm))


def _search(
    request: Request, photo: Pyramid, detector: Detector, taught: OwnSurface | None
) -> PhotoResult:
    rgb, thumbnail = photo.rgb, make_thumbnail(photo)
    features = find_features(thumbnail) if request.wants_features else None
    search = partial(search_windows, rgb, detector, mm_per_px=request.gsd_mm, thumbnail=thumbnail)
    if request.lining is None:
        traces = search(request.windows).traces
        return PhotoResult(
            request.frame, request.windows, traces, features, chips=cut_chips(rgb, traces)
        )

    surface, patches = request.surface, ()
    if surface is None:
        surface, fault = judge_photo(photo, request.gsd_mm, request.lining, taught)
        if fault:
            return PhotoResult(request.frame, features=features, fault=fault, surface=surface)
        patches = tuple(cut_chip(rgb, box) for box in patch_boxes(surface))
    windows = list(lining_windows(surface, request.windows))
    found = search(windows, clarity_at=partial(_clarity_at, surface)).traces if windows else ()
    traces, fresh = tuple(on_lining(surface, found)), None if request.surface else surface
    chips = cut_chips(rgb, traces)
    return PhotoResult(
        request.frame, request.windows, traces, features, None, chips, fresh, patches
    )


def _clarity_at(surface: SurfaceMap, line_px: Array) -> Clarity:
    maps = surface.blur_px, surface.contrast
    return Clarity(*(float(np.median(at_pixels(m, surface.cell_px, line_px))) for m in maps))
