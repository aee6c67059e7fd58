"""The table of docs/accuracy.md: the default method beside the paper's, on the same flights."""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from canalscan import flows
from canalscan.schemas.settings import Settings
from canalscan.tasks.geometry.grid import SiteGrid
from canalscan.tasks.render.flight import RenderedFlight, render_flight
from canalscan.tasks.render.marks import Stroke
from canalscan.tasks.render.spec import FlightSpec
from canalscan.tasks.render.wall import CANVAS_FOOT_M, render_wall

BASE = FlightSpec(strips=3, photos_per_strip=6, cracks=36)
RENDERED = {
    "Gimbal, RTK": replace(BASE, seed=501),
    "POS table, tilts of 8°, CGCS2000 DSM": replace(
        BASE, seed=502, mount="rigid", dsm_crs="EPSG:4547"
    ),
    "South, zone edge, roll 180, GDA2020 DSM 20 m off": replace(
        BASE,
        seed=503,
        lon=149.99995,
        lat=-35.2,
        roll_180=True,
        dsm_offset_m=-20,
        dsm_crs="EPSG:7856",
    ),
    "Coarse DSM (3 m), up to 0.8 m wrong": replace(BASE, seed=504, dsm_cell_m=3, dsm_error_m=0.8),
}
# The paper's camera from 5 m.
WALL = FlightSpec(gsd_mm=0.783, strips=5, photos_per_strip=9, forward_overlap=0.7, cracks=16)
WALLS = {
    "Upright": (505, {}),
    "Leaning 20°": (506, {"lean_deg": 20, "pitch_deg": -10}),
}
_COLUMNS = (
    "Flight",
    "Method",
    "Found",
    "False",
    "RMSE",
    "Worst",
    "Line",
    "In own 95 %",
    "Median sigma",
)


def score(name: str, flight: RenderedFlight, **changes: object) -> None:
    settings = flight.settings.model_copy(update=changes)
    with tempfile.TemporaryDirectory() as store:
        flows.run(flight.photos, store, "flight", settings)
        m = flows.validate(store, flight.checkpoints, store)
        cracks = gpd.read_parquet(f"{store}/cracks")
    crs = cracks.estimate_utm_crs()
    points = shapely.points(cracks.to_crs(crs).segmentize(0.05).get_coordinates())
    apart_m = shapely.distance(points, gpd.read_file(flight.true_lines).to_crs(crs).union_all())
    line_m = np.sqrt(np.mean(apart_m[apart_m < 1] ** 2))
    method = settings.method + ("" if settings.dsm else ", no DSM")
    counts = f"{m.within_gate} of {m.matched + m.missed + m.outside} | {m.extra}"
    errors = f"{m.rmse_m:.3f} | {m.max_m:.3f} | {line_m:.3f} | {m.share_inside_own_95:.0%}"
    print(
        f"| {name} | {method} | {counts} | {errors} | {cracks.position_sigma_m.median():.3f} |",
        flush=True,
    )


def score_walls() -> None:
    print(
        "| Wall | Face from | Found | False | 3D RMSE | Worst | Open joints, mm |\n"
        + "|---" * 7
        + "|"
    )
    joints = [
        Stroke(CANVAS_FOOT_M + np.array([[x_m, 0], [x_m, 9]]), np.full(2, mm / 1000), 0.75)
        for x_m, mm in ((2, 60), (6, 35))
    ]
    for name, (seed, shape) in WALLS.items():
        with tempfile.TemporaryDirectory() as folder:
            wall = render_wall(replace(WALL, seed=seed), folder, others=joints, **shape)
            truth = pd.read_csv(wall.checkpoints)
            for source, settings in (("Foot line", wall.settings), ("Tie points", Settings())):
                flows.run(wall.photos, store := f"{folder}/{source}", "wall", settings)
                found = gpd.read_parquet(f"{store}/cracks")
                cracks, grid = found[found.kind == "crack"], SiteGrid(WALL.lon, WALL.lat)
                ours, true = (
                    np.column_stack([grid.to_xy(t[["lon", "lat"]].to_numpy()), t.height_m])
                    for t in (cracks, truth)
                )
                errors_m = (apart_m := cdist(ours, true))[linear_sum_assignment(apart_m)]
                errors_m = errors_m[errors_m < 1]
                joints_mm = found[found.kind != "crack"].width_mm.round().tolist()
                print(
                    f"| {name} | {source} | {len(errors_m)} of {len(true)} | "
                    f"{len(ours) - len(errors_m)} | {np.sqrt(np.mean(errors_m**2)):.3f} | "
                    f"{errors_m.max():.3f} | {joints_mm} |",
                    flush=True,
                )


def score_marks(folder: Path, focal_length_px: float | None) -> None:
    marks = folder / "truth/gcp_list.txt"
    settings = Settings(dsm=str(folder / "dsm.tif"), focal_length_px=focal_length_px)
    with tempfile.TemporaryDirectory() as out:
        flows.locate(str(folder / "images"), str(marks), f"{out}/marks.csv", settings)
        located = pd.read_csv(f"{out}/marks.csv", index_col="id")[["x", "y"]]
    truth = pd.read_csv(marks, sep=r"\s+", skiprows=1, header=None).groupby(6)[[0, 1]].first()
    rmse_m = np.sqrt(((located - truth.loc[located.index].to_numpy()) ** 2).sum(axis=1).mean())
    print(f"locate on {folder.name}: {len(located)} marks, RMSE {rmse_m:.2f} m")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="folder holding flights/canal, brighton and guangzhou"
    )
    flights = parser.parse_args().data.absolute() / "flights"
    print("|", " | ".join(_COLUMNS), "|\n" + "|---" * len(_COLUMNS) + "|")
    names = ("images", "truth/checkpoints.csv", "truth/cracks.geojson", "truth/gcp_list.txt")
    site = {"dsm": "dsm.tif", "centerline": "centerline.geojson", "area": "area.geojson"}
    settings = Settings(**{key: str(flights / "canal" / name) for key, name in site.items()})
    canal = RenderedFlight(*(str(flights / "canal" / name) for name in names), settings)
    for changes in ({}, {"dsm": None}, {"method": "paper"}):
        score("Sample canal", canal, **changes)
    for name, spec in RENDERED.items():
        with tempfile.TemporaryDirectory() as folder:
            flight = render_flight(spec, folder)
            score(name, flight)
            score(name, flight, method="paper", height_above_ground_m=spec.height_m)
    score_walls()
    score_marks(flights / "brighton", None)
    score_marks(flights / "guangzhou", 750)


if __name__ == "__main__":
    os.environ.update(
        DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", PREFECT_LOGGING_LEVEL="ERROR"
    )
    main()
