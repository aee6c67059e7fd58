"""Which frames of a video stand in for photos."""

from itertools import islice

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, percentile_filter

from ....schemas.arrays import Array
from ....schemas.errors import PhotoError
from .capture import Capture
from .motion import Motion, MotionMeter
from .path import CameraPath
from .samples import PoseSamples

_STEP_SHARE = 0.2  # of the frame's short side: the usual 80 % overlap
_LEEWAY = 0.3  # of a step, to either side
_PROBES, _PROBE_S = (0.2, 0.5, 0.8), 0.25
_MIN_SPEED_MS = 0.15
_USUAL_SHUTTER_S = 1 / 200
_KEY_GAIN = 1.5  # a key frame is at least this much larger than the frames around it


def flown_m(path: CameraPath, level: Array) -> Array:
    """Return the distance flown at each frame. Climbing counts only for a `level` camera."""
    steps = np.diff(path.xyz, axis=0)
    steps[~level[1:], 2] = 0
    moving = path.placed[1:] & path.placed[:-1] & (path.speed_ms[1:] > _MIN_SPEED_MS)
    return np.r_[0, np.cumsum(np.linalg.norm(steps, axis=1) * moving)]


def measured_step_m(
    capture: Capture, samples: PoseSamples, path: CameraPath, along_m: Array
) -> float:
    """Measure the step between frames that gives 80 % overlap, from how fast the picture moves.

    The subtitles' height cannot tell, since it counts from take-off, which in a cutting may lie
    above the aircraft.
    """
    size_px, count = (capture.width_px, capture.height_px), max(1, round(_PROBE_S * capture.fps))
    steps_m, speeds_ms = [], []
    for share in _PROBES:
        # Of the frames nearby, the steadiest: a turn moves the picture as well.
        start, stop = np.searchsorted(along_m, along_m[-1] * (share + np.array([-0.1, 0.1])))
        unrest = (path.turn_rad_s + 0.1) / (path.speed_ms + 1e-3)
        row = start + int(unrest[start : stop + 1].argmin())
        speeds_ms.append(path.speed_ms[row])
        meter, motion, seen = MotionMeter(size_px), Motion.still(size_px), 0
        try:
            meter.step(capture.frame_bgr(int(samples.numbers[row])))
        except PhotoError:
            continue
        for bgr in islice(capture.frames_bgr(), count):
            motion, seen = motion.then(meter.step(bgr)), seen + 1
        centre = np.array([size_px]) / 2
        if motion.known and (slid_px := np.linalg.norm(motion.carry(centre) - centre)) > 1:
            steps_m.append(
                _STEP_SHARE * min(size_px) * speeds_ms[-1] * seen / capture.fps / slid_px
            )
    if not steps_m:  # nothing but water: two frames a second
        return max(0.1, 0.5 * float(np.median(speeds_ms)))
    # Two figures, so that another machine's rounding chooses the same frames.
    return max(0.1, float(f"{np.quantile(steps_m, 0.5, method='lower'):.2g}"))


def blur_costs(samples: PoseSamples, path: CameraPath, shutter_s: Array, focal_px: Array) -> Array:
    """Score how likely each frame is to be blurred, without decoding any.

    A blurred frame lacks detail, so it is stored in fewer bytes than its neighbours, and the frames
    next to it are suspect too. A sound key frame has the best quality of all.
    """
    sizes, is_key = samples.size_bytes.astype(float), samples.is_key
    usual = median_filter(sizes, 31, mode="mirror")
    if is_key.any() and not is_key.all():
        keys = percentile_filter(sizes[is_key], 75, 9, mode="mirror")
        usual[is_key] = np.maximum(keys, _KEY_GAIN * usual[is_key])
    lack = np.clip(np.log(usual / sizes), 0, 1)
    suspect = np.maximum(lack, 0.7 * maximum_filter1d(lack, 3))
    smear_px = path.turn_rad_s * np.nan_to_num(shutter_s, nan=_USUAL_SHUTTER_S) * focal_px
    # Poses are least sure in a turn, whatever the shutter.
    return 4 * suspect - 0.3 * is_key + smear_px + 2 * path.turn_rad_s


def choose_rows(along_m: Array, usable: Array, costs: Array, step_m: float) -> list[int]:
    """Choose the cheapest usable frame about every `step_m`, from end to end of the flight."""
    rows = np.flatnonzero(usable)
    at_m = along_m[rows]
    count = int(min(len(rows), np.ceil(np.ptp(at_m) / step_m) + 1))
    chosen = set()
    for target_m in np.linspace(at_m[0], at_m[-1], count):
        start, stop = np.searchsorted(at_m, target_m + step_m * _LEEWAY * np.array([-1, 1]))
        near = slice(min(start, len(rows) - 1), max(stop, start + 1))
        off = np.abs(at_m[near] - target_m) / step_m
        chosen.add(int(rows[near][np.argmin(costs[rows[near]] + 0.3 * off)]))
    return sorted(chosen)
