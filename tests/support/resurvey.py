"""A rendered site flown twice, a year apart, where it is known what became of each crack."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from canalscan.tasks.render.canal import Canal, to_offset_m
from canalscan.tasks.render.flight import render_flight
from canalscan.tasks.render.marks import scatter_cracks

FATES = ("same", "longer", "wider", "new", "same", "longer", "wider", "same", "new", "gone")
CHANGE_OF = {
    "same": "stable",
    "longer": "grown",
    "wider": "grown",
    "new": "new",
    "gone": "not_found",
}


def _cracks(spec):
    cracks = scatter_cracks(spec, Canal(spec))
    return cracks, np.random.default_rng(spec.seed).permutation(np.resize(FATES, len(cracks)))


def render_twice(spec, folder, **second_flight):
    before, after = [], []
    for crack, fate in zip(*_cracks(spec), strict=True):
        part = slice(int(0.6 * len(crack.line_m)) if fate == "longer" else None)
        if fate != "new":
            before.append(replace(crack, line_m=crack.line_m[part], width_m=crack.width_m[part]))
        if fate != "gone":
            after.append(replace(crack, width_m=crack.width_m * (2 if fate == "wider" else 1)))
    later = replace(spec, seed=spec.seed + 365, **second_flight)
    return render_flight(spec, f"{folder}/1", before), render_flight(later, f"{folder}/2", after)


def beside_fates(spec, inventory):
    """Each drawn crack's fate, and the inventory row that lies along most of it, if one does."""
    canal, (cracks, fates) = Canal(spec), _cracks(spec)
    found = gpd.GeoSeries(canal.grid.shape_to_xy(np.asarray(inventory.geometry))).buffer(0.3)
    rows = []
    for crack, fate in zip(cracks, fates, strict=True):
        places_m = np.column_stack([crack.line_m[:, 0], to_offset_m(crack.line_m[:, 1])])
        line = shapely.LineString(canal.to_xyz(places_m))
        shares = shapely.length(shapely.intersection(found.values, line)) / line.length
        row = dict(inventory.iloc[shares.argmax()]) if shares.max() > 0.3 else {"change": None}
        rows.append(row | {"fate": fate, "true_mm": 1000 * crack.width_m.mean()})
    table = pd.DataFrame(rows)
    return table.assign(right=table["change"] == table["fate"].map(CHANGE_OF))
