"""What a store has to say, read once for an export."""

from collections import Counter
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from ....infra.store import Store
from ....schemas.assets import ASSETS
from ....schemas.coverage import overall_limit_mm
from ....schemas.inventory import LINING, SET_ASIDE
from ....schemas.reporting import Written
from ...geometry.earth import box_around
from ...history.assets.kept import kept_assets
from ...history.track.current import (
    read_flights,
    read_inventory,
    read_reaches,
    read_table,
    to_frame,
)
from ...history.track.flights import flight_notes
from ...history.track.reaches import awaits_check
from ..report.repairs import repair_order

_PLACE_COLUMNS = ("cause", "flight", "area_m2", "lon", "lat", "from_m", "to_m", "bank", "canal")


def _read_repairs(store: Store, flight: str | None) -> gpd.GeoDataFrame:
    """Read the inventory, most urgent first. `priority` counts from 1, and is null if set aside."""
    cracks = read_inventory(store, flight)
    cracks = gpd.GeoDataFrame(cracks.iloc[repair_order(cracks)].reset_index(drop=True))
    numbers = pd.Series(np.arange(1, len(cracks) + 1), dtype="Int64")
    cracks.insert(0, "priority", numbers.mask(cracks["verdict"].isin(SET_ASIDE)))
    return cracks


class StoreContents:
    """Reads the cracks, reaches, assets and lining of a whole store, or of one flight."""

    def __init__(self, store: Store, flight: str | None) -> None:
        self.cracks = _read_repairs(store, flight)
        self.reaches = read_reaches(store, flight)
        self.assets = kept_assets(store)
        self.asset_rows = self.assets and to_frame(ASSETS, read_table(store, ASSETS, flight))

        lining = to_frame(LINING, read_table(store, LINING, flight))
        lining = lining.sort_values("area_m2", ascending=False, kind="stable")
        self.ground = lining.loc[lining["patch_id"].isna()]
        unseen = self.ground.loc[~self.ground["status"].isin(["inspected", "not_lining"])]
        patches = lining.dropna(subset="patch_id")
        patches = patches.sort_values("cause", key=lambda cause: cause != "opening", kind="stable")
        self.unseen, self.patches = (
            gpd.GeoDataFrame(table[[first, *_PLACE_COLUMNS, "geometry"]].reset_index(drop=True))
            for table, first in ((unseen, "status"), (patches, "patch_id"))
        )

        self._flights = [flown for flown in read_flights(store) if flight in (None, flown.name)]
        self.bounds = box_around(np.array([flown.box for flown in self._flights]))
        self.pose_crs = {flown.name: flown.pose_crs for flown in self._flights}

    def written(
        self,
        url: str,
        listed: pd.DataFrame,
        unseen: pd.DataFrame,
        patches: pd.DataFrame,
        closed: int,
        notes: Sequence[str] = (),
    ) -> Written:
        """Sum up what was written, for the user."""
        ground = self.ground
        if set(ground["status"]) == {"not_lining"}:
            notes = [*notes, "No lining was found. If there is some, run again with --lining."]
        return Written(
            url=url,
            cracks=Counter(listed["hazard"]),
            closed=closed,
            needs_check=int(awaits_check(listed).sum()),
            unseen_m2=sum(unseen["area_m2"]),
            unseen_places=len(unseen),
            patches=Counter(patches["cause"].fillna("unknown")),
            min_width_mm=overall_limit_mm(*ground[["min_width_mm", "area_m2"]].to_numpy(float).T),
            notes=[*notes, *flight_notes(self._flights)],
        )
