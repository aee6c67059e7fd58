"""Errors of detections against checkpoints."""

from dataclasses import dataclass

import numpy as np
import shapely

from ...schemas.arrays import Array
from ...schemas.metrics import Accuracy, Check, Metrics
from ...schemas.validation import ValidationSettings
from ..tables.positions import GEOD
from ..track.earth import earth_centred_m
from .matching import match_points
from .points import Comparison

NEAR_MISS_GATES = 5
MIN_CHECKPOINTS = 30
_RADIUS_95 = 2.4477  # sigmas; of a round normal error


@dataclass(frozen=True)
class Pairs:
    checkpoints: Array
    detections: Array
    east_m: Array  # detection minus checkpoint
    north_m: Array

    @property
    def error_m(self) -> Array:
        """Eq. 8."""
        return np.hypot(self.east_m, self.north_m)


class Outcome:
    def __init__(self, comparison: Comparison, settings: ValidationSettings) -> None:
        self.comparison = comparison
        truth, found = comparison.checkpoints, comparison.detections
        everything = np.arange(len(truth.ids)), np.arange(len(found.ids))
        self.pairs = _pairs(comparison, *everything, settings.gate_m)
        unmatched = np.setdiff1d(everything[0], self.pairs.checkpoints)
        self.extra = np.setdiff1d(everything[1], self.pairs.detections)
        self.outside = unmatched[:0]
        if comparison.inspected is not None:
            points = shapely.points(truth.lonlat[unmatched])
            inside = shapely.STRtree(comparison.inspected).query(points, "dwithin", 1e-8)[0]
            self.outside = np.delete(unmatched, inside)
        self.missed = np.setdiff1d(unmatched, self.outside)
        self.near_misses = _pairs(
            comparison, self.missed, self.extra, NEAR_MISS_GATES * settings.gate_m
        )
        self.metrics = _metrics(self, settings)


def _pairs(comparison: Comparison, checkpoints: Array, detections: Array, gate_m: float) -> Pairs:
    truth, found = (
        comparison.checkpoints.lonlat[checkpoints],
        comparison.detections.lonlat[detections],
    )
    a, b = match_points(earth_centred_m(truth), earth_centred_m(found), gate_m)
    bearing_deg, _, distance_m = GEOD.inv(*truth[a].T.tolist(), *found[b].T.tolist())
    east_m, north_m = (np.array(distance_m) * f(np.radians(bearing_deg)) for f in (np.sin, np.cos))
    return Pairs(checkpoints[a], detections[b], east_m, north_m)


def _rms(values: Array) -> float | None:
    return float(np.sqrt(np.mean(values**2))) if len(values) else None


def _accuracy(pairs: Pairs, sigma_m: Array, own: Array) -> Accuracy:
    errors_m, sigma_m = pairs.error_m[own], sigma_m[own]
    if not len(errors_m):
        return Accuracy(matched=0)
    inside = errors_m <= _RADIUS_95 * sigma_m
    return Accuracy(
        matched=len(errors_m),
        rmse_m=_rms(errors_m),
        mean_m=errors_m.mean(),
        median_m=float(np.median(errors_m)),
        max_m=errors_m.max(),
        share_within_0_3_m=float(np.mean(errors_m <= 0.3)),
        bias_east_m=pairs.east_m[own].mean(),
        bias_north_m=pairs.north_m[own].mean(),
        ce90_m=float(np.quantile(errors_m, 0.9)),
        ce95_m=float(np.quantile(errors_m, 0.95)),
        share_inside_own_95=inside.mean() if np.isfinite(sigma_m).all() else None,
    )


def _metrics(outcome: Outcome, settings: ValidationSettings) -> Metrics:
    pairs, found = outcome.pairs, outcome.comparison.detections
    sigma_m = np.hypot(found.sigma_m[pairs.detections], settings.checkpoint_sigma_m / np.sqrt(2))
    flights = found.flights[pairs.detections]
    overall = _accuracy(pairs, sigma_m, np.ones(len(flights), bool))
    matched, missed, extra = overall.matched, len(outcome.missed), len(outcome.extra)
    recall = matched / (matched + missed) if matched + missed else None
    precision = matched / (matched + extra) if matched + extra else None
    widened_m = np.r_[pairs.error_m, outcome.near_misses.error_m]
    total_m = (
        None
        if overall.rmse_m is None
        else float(np.hypot(overall.rmse_m, settings.checkpoint_sigma_m))
    )

    # A flight that is a little too far off would otherwise be judged by its few lucky pairs.
    near_misses = len(outcome.near_misses.checkpoints)
    slipped = near_misses > max(1, 0.2 * matched)
    judged_m = widened_m if slipped else pairs.error_m
    judged_rmse_m = _rms(np.hypot(judged_m, settings.checkpoint_sigma_m))
    suffix = ", near misses included" if slipped else ""
    limits = (
        (f"RMSE (m{suffix})", judged_rmse_m, settings.max_rmse_m, True),
        (f"largest error (m{suffix})", max(judged_m, default=None), settings.max_error_m, True),
        ("recall", recall, settings.min_recall, False),
        ("precision", precision, settings.min_precision, False),
    )
    checks = [
        Check(
            name=name,
            value=value,
            limit=limit,
            at_most=at_most,
            passed=value is not None and bool(value <= limit if at_most else value >= limit),
        )
        for name, value, limit, at_most in limits
        if limit is not None
    ]
    notices = list(outcome.comparison.notices)
    if matched < MIN_CHECKPOINTS:
        notices.append(
            f"Only {matched} checkpoints matched; an accuracy claim needs {MIN_CHECKPOINTS}."
        )
    if near_misses:
        notices.append(
            f"{near_misses} missed checkpoints have an unmatched detection within "
            f"{NEAR_MISS_GATES * settings.gate_m:g} m. "
            f"With them the RMSE is {_rms(widened_m):.3f} m."
        )
    return Metrics(
        **overall.model_dump(),
        missed=missed,
        extra=extra,
        outside=len(outcome.outside),
        recall=recall,
        precision=precision,
        gate_m=settings.gate_m,
        near_misses=near_misses,
        rmse_with_near_misses_m=_rms(widened_m),
        checkpoint_sigma_m=settings.checkpoint_sigma_m,
        rmse_with_checkpoint_error_m=total_m,
        by_flight={
            f: _accuracy(pairs, sigma_m, flights == f) for f in sorted(set(found.flights) - {""})
        },
        checks=checks,
        notices=notices,
    )
