"""Everything that is done with one photo's pixels."""

import numpy as np

from ...schemas.errors import PhotoError
from ...schemas.looks import Look, Request
from ..calibrate.features import find_features
from .chips import cut_chips
from .decode import decode_rgb
from .detector import Detector
from .quality import quality_fault
from .step_back import mark_from_afar
from .thumbnail import decode_thumbnail, make_thumbnail
from .trace import trace_photo


def look_at(request: Request, data: bytes, detector: Detector) -> Look:
    """One decode serves the quality check, tie points and detection."""
    try:
        rgb = decode_rgb(data, borrow=True) if request.windows else None
        thumbnail = decode_thumbnail(data) if rgb is None else make_thumbnail(rgb)
    except PhotoError as error:
        return Look(request.frame, fault=str(error))
    features = find_features(thumbnail) if request.wants_features else None
    if rgb is None:
        return Look(request.frame, features=features)
    if fault := quality_fault(rgb, thumbnail):
        return Look(request.frame, features=features, fault=fault)
    probability = np.zeros(rgb.shape[:2], np.uint8)
    for window in request.windows:
        detector.mark(rgb, window, probability)
    mark_from_afar(rgb, request.windows, request.gsd_mm, detector, probability)
    traces = trace_photo(rgb, probability, thumbnail, request)
    return Look(request.frame, request.windows, traces, features, chips=cut_chips(rgb, traces))
