"""A validation's point-by-point results."""

from typing import Any

from .compare import Outcome, Pairs

PAIR_COLUMNS = (
    "checkpoint_id",
    "detection_id",
    "flight",
    "checkpoint_lon",
    "checkpoint_lat",
    "detection_lon",
    "detection_lat",
    "east_m",
    "north_m",
    "error_m",
    "position_sigma_m",
)
UNMATCHED_COLUMNS = ("status", "id", "flight", "lon", "lat")


def pair_rows(outcome: Outcome, pairs: Pairs) -> list[tuple[Any, ...]]:
    truth, found = outcome.comparison.checkpoints, outcome.comparison.detections
    a, b = pairs.checkpoints, pairs.detections
    degrees = (*truth.lonlat[a].round(9).T, *found.lonlat[b].round(9).T)
    metres = (
        values.round(4) for values in (pairs.east_m, pairs.north_m, pairs.error_m, found.sigma_m[b])
    )
    columns = (truth.ids[a], found.ids[b], found.flights[b], *degrees, *metres)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def unmatched_rows(outcome: Outcome) -> list[tuple[Any, ...]]:
    truth, found = outcome.comparison.checkpoints, outcome.comparison.detections
    kinds = (
        ("missed", truth, outcome.missed),
        ("extra", found, outcome.extra),
        ("outside", truth, outcome.outside),
    )
    return [
        (status, str(points.ids[n]), str(points.flights[n]), *points.lonlat[n].round(9).tolist())
        for status, points, numbers in kinds
        for n in numbers
    ]
