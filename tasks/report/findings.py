"""What a store has to say, read once for a report or an export."""

from collections import Counter
from collections.abc import Sequence

import geopandas as gpd
import pandas as pd

from ...infra.store import Store
from ...schemas.reporting import Written
from ..track.current import read_reaches
from .ground import Ground
from .repairs import read_repairs

_UNSEEN_TYPES = {
    **dict.fromkeys(("status", "flight"), "string"),
    **dict.fromkeys(("area_m2", "lon", "lat", "from_m", "to_m"), "float"),
    "bank": "string",
}


class Findings:
    def __init__(self, store: Store, flight: str | None) -> None:
        self.cracks = read_repairs(store, flight)
        self.reaches = read_reaches(store, flight)
        self.ground = Ground(store, flight)
        pieces = self.ground.unseen
        rows = [(p.status, p.flight, p.area_m2, p.lon, p.lat, *p.span) for p in pieces]
        table = pd.DataFrame(rows, columns=list(_UNSEEN_TYPES)).astype(_UNSEEN_TYPES)
        self.unseen = gpd.GeoDataFrame(table, geometry=[p.plan for p in pieces], crs="OGC:CRS84")

    def written(
        self,
        url: str,
        listed: pd.DataFrame,
        unseen: pd.DataFrame,
        closed: int,
        notes: Sequence[str] = (),
    ) -> Written:
        return Written(
            url=url,
            cracks=Counter(listed["hazard"]),
            closed=closed,
            unseen_m2=sum(unseen["area_m2"]),
            unseen_places=len(unseen),
            notes=[*notes, *self.ground.notes],
        )
