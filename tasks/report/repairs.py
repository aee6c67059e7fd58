"""The cracks in the order in which to repair them."""

import geopandas as gpd
import numpy as np
import pandas as pd

from ...infra.store import Store
from ..track.current import read_inventory
from ..track.standing import SET_ASIDE
from .palette import HAZARD_COLOURS


def read_repairs(store: Store, flight: str | None) -> gpd.GeoDataFrame:
    """The inventory, most urgent first. `priority` counts from 1, and is null once set aside.

    A crack that was not found again goes last but stays: only a reviewer takes one off the list.
    """
    cracks = read_inventory(store, flight)
    hazard_ranks = {name: rank for rank, name in enumerate(HAZARD_COLOURS)}
    keys = pd.DataFrame(
        {
            "closed": cracks["verdict"].isin(SET_ASIDE),
            "gone": cracks["change"] == "not_found",
            "hazard": cracks["hazard"].map(hazard_ranks.get),
            "quiet": (cracks["change"] != "grown") & ~cracks["reopened"].astype(bool),
            "narrow": -cracks["width_mm"],
            "short": -cracks["length_m"],
            "id": cracks["crack_id"],
        }
    )
    keys = keys.sort_values(list(keys))
    cracks = cracks.loc[keys.index].reset_index(drop=True)
    numbers = pd.Series(np.arange(1, len(cracks) + 1), dtype="Int64")
    cracks.insert(0, "priority", numbers.mask(keys["closed"].to_numpy()))
    return cracks
