"""The figures of the headline and of the inspection report."""

from typing import Any

import pandas as pd
import pyarrow as pa

from ....schemas.coverage import overall_limit_mm
from ...history.track.periods import coverage_by_period
from ...history.track.reaches import awaits_check
from .rows import PageRows


def summarise(rows: PageRows, axis: int | None, period_days: float) -> dict[str, Any]:
    """Sum up one canal or wall, or with no `axis` all of them."""
    cracks, places, lining = rows.cracks, rows.places, rows.lining
    if axis is not None:
        lining = lining.filter(pa.array(places["axis"] == axis))
        cracks, places = (own.loc[own["axis"] == axis] for own in (cracks, places))
    listed = cracks.loc[cracks["priority"].notna(), ["hazard", "change", "needs_check", "verdict"]]
    patches, ground = places.loc[places["is_patch"]], places.loc[~places["is_patch"]]
    inspected = ground.loc[ground["status"] == "inspected", ["min_width_mm", "area_m2"]]
    return {
        "cracks": len(cracks),
        "hazards": _counts(listed["hazard"]),
        "changes": _counts(listed["change"]),
        "verdicts": _counts(cracks["verdict"]),
        "needs_check": int(awaits_check(listed).sum()),
        "area_m2": {
            status: float(own["area_m2"].sum()) for status, own in ground.groupby("status")
        },
        "unseen_places": int(ground["is_unseen"].sum()),
        "patches": _counts(patches["cause"].fillna("unknown")),
        "min_width_mm": overall_limit_mm(*inspected.to_numpy(float).T),
        "periods": [
            {
                "start": str(period.start)[:10],
                "end": str(period.end)[:10],
                "inspected_m2": float(period.inspected_m2),
                "lining_m2": float(period.lining_m2),
            }
            for period in coverage_by_period(lining, period_days)
        ],
    }


def _counts(values: pd.Series | Any) -> dict[str, int]:
    return values.value_counts().to_dict()
