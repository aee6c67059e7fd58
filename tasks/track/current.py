"""The inventory and reaches as they stand now."""

import geopandas as gpd
import pandas as pd

from ...infra.geoparquet import decode_layer, encode_layer
from ...infra.store import Store
from ...schemas.errors import InputError
from ...schemas.inventory import INVENTORY, REACHES
from ...schemas.layers import CRACKS, FRAMES


def read_inventory(store: Store, flight: str | None = None) -> gpd.GeoDataFrame:
    """One row a physical crack, or with `flight` one row for each of that flight's own cracks."""
    pointers = [pointer for pointer in store.pointers() if flight in (None, pointer.flight)]
    if not pointers:
        named = f" named {flight!r}." if flight else "s."
        raise InputError(f"{store.url} holds no flight{named}")
    rows = []
    for pointer in pointers:
        seen = store.read(pointer, FRAMES)["captured_at"].min()
        seen = None if pd.isna(seen) else seen
        cracks = pd.DataFrame(store.read(pointer, CRACKS)).astype(object)
        for row in cracks.where(cracks.notna(), None).to_dict("records"):
            sighting = {k: row[k] for k in ("flight", "crack_id", "length_m", "width_mm")}
            row |= {"inventory_id": row["crack_id"], "first_seen": seen, "last_seen": seen}
            row |= {"change": "new", "reopened": False, "former_ids": []}
            rows.append(row | {"history": [sighting | {"seen": seen}]})
    return decode_layer(encode_layer(INVENTORY, rows))


def read_reaches(store: Store, flight: str | None = None) -> gpd.GeoDataFrame:
    return decode_layer(encode_layer(REACHES, []))
