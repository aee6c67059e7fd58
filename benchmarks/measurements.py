"""The tables of docs/hazard.md: measurements against the truth, and what finding joints costs."""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd

from canalscan import flows
from canalscan.schemas.photo_results import Window
from canalscan.schemas.settings import Settings
from canalscan.tasks.geometry.attitude import turn_about_vertical
from canalscan.tasks.readers.photos.decode import decode_rgb
from canalscan.tasks.render.canal import Canal
from canalscan.tasks.render.flight import render_flight
from canalscan.tasks.render.marks import scatter_cracks
from canalscan.tasks.render.shots import Shot, plan_shots
from canalscan.tasks.render.spec import FlightSpec
from canalscan.tasks.vision.detect.joints import find_joints
from canalscan.tasks.vision.detect.thumbnail import make_thumbnail
from canalscan.tasks.vision.pyramid import Pyramid

# A smaller sensor over less ground than the paper's, with the same pixels on the ground.
SITE = FlightSpec(width_px=2400, height_px=1600, strips=3, photos_per_strip=10, cracks=42)
SITE = replace(SITE, side_overlap=0.6, forward_overlap=0.7)
_COLUMNS = (
    "Flight | Cracks | Width, mean | Length, median | Chainage and offset within 0.1 m | Worst"
)


def lower(spec: FlightSpec, gsd_mm: float) -> FlightSpec:
    """The same camera over the same places, flown lower."""
    side, forward = (
        1 - (1 - o) * spec.gsd_mm / gsd_mm for o in (spec.side_overlap, spec.forward_overlap)
    )
    return replace(spec, gsd_mm=gsd_mm, side_overlap=side, forward_overlap=forward)


def turned(shots: list[Shot], angle_deg: float) -> list[Shot]:
    turn = turn_about_vertical(angle_deg)
    return [
        replace(
            shot,
            camera=replace(shot.camera, camera_to_xyz=turn @ shot.camera.camera_to_xyz),
            told_deg=np.add(shot.told_deg, (angle_deg, 0, 0)),
        )
        for shot in shots
    ]


def measured(name: str, photos: str, checkpoints: str, settings: Settings) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as store:
        flows.run(photos, store, "flight", settings)
        flows.validate(store, checkpoints, store)
        pairs = pd.read_csv(f"{store}/pairs.csv", dtype={"detection_id": str})
        cracks = gpd.read_parquet(f"{store}/cracks")
    truth = pd.read_csv(checkpoints).dropna(subset="width_mm").set_index("id")
    rows = cracks.merge(pairs, left_on="crack_id", right_on="detection_id").set_index(
        "checkpoint_id"
    )
    rows = rows[rows.index.isin(truth.index)]
    names = ["width_mm", "length_m", "chainage_m", "offset_m"]
    errors = (rows[names] - truth[names]).dropna().abs()
    place_m = errors[["chainage_m", "offset_m"]].max(axis=1)
    print(
        f"| {name} | {len(rows)} of {len(truth)} | {errors.width_mm.mean():.2f} mm | "
        f"{(errors.length_m / truth.length_m).median():.1%} | {(place_m <= 0.1).sum()} | "
        f"{place_m.max():.2f} m | {(cracks.kind == 'open_joint').sum()} |",
        flush=True,
    )
    return rows


def same_site(seed: int) -> None:
    site = replace(SITE, seed=seed)
    cracks, results = scatter_cracks(site, Canal(site)), {}
    for name, spec, angle_deg in (
        ("4.7 mm a pixel", site, 0),
        ("4.7 mm, turned 50°", site, 50),
        ("3.1 mm, flown a third lower", lower(site, 3.1), 0),
    ):
        with tempfile.TemporaryDirectory() as folder:
            flight = render_flight(
                spec, folder, cracks, turned(plan_shots(spec, Canal(spec)), angle_deg)
            )
            results[name] = measured(name, flight.photos, flight.checkpoints, flight.settings)
    first = results.pop("4.7 mm a pixel")
    for name, rows in results.items():
        both = first.join(rows.add_suffix("_2"), how="inner")
        ratios = both.danger_factor_2 / both.danger_factor
        print(
            f"{name}: same class for {(both.hazard == both.hazard_2).sum()} of {len(both)}; "
            f"danger factor x {ratios.quantile([0.1, 0.5, 0.9]).round(2).tolist()} (10, 50, 90 %)"
        )


def joints_in(name: str, paths: list[Path], mm_per_px: float) -> None:
    seconds, widths_mm = [], []
    for path in paths:
        rgb = decode_rgb(path.read_bytes())
        thumbnail, started = make_thumbnail(Pyramid(rgb)), time.process_time()
        joints = find_joints(rgb, thumbnail, mm_per_px, [Window(0, 0, *rgb.shape[1::-1])])
        seconds.append(time.process_time() - started)
        widths_mm += [joint.width_px.mean() * mm_per_px for joint in joints]
    print(
        f"{name} at {mm_per_px} mm a pixel: {sum(w > 50 for w in widths_mm)} joints over 50 mm in "
        f"{len(paths)} whole photos, {1000 * np.median(seconds):.1f} ms each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder holding flights/ and cracks/")
    parser.add_argument("--seed", type=int, default=611, help="of the rendered site")
    arguments = parser.parse_args()
    data = arguments.data.absolute()
    canal = data / "flights/canal"
    print(f"| {_COLUMNS} | Open joints |\n" + "|---" * 7 + "|")
    site = {"dsm": "dsm.tif", "centerline": "centerline.geojson", "area": "area.geojson"}
    settings = Settings(**{key: str(canal / name) for key, name in site.items()})
    measured("Sample canal", str(canal / "images"), str(canal / "truth/checkpoints.csv"), settings)
    same_site(arguments.seed)
    cv2.setNumThreads(1)
    for folder, scales in (
        ("flights/canal", (4.7,)),
        ("flights/brighton", (14,)),
        ("cracks/restricted/omu-quay/train", (1, 4.7)),
        ("cracks/restricted/khanh-sound/test", (1, 4.7)),
    ):
        for mm_per_px in scales:
            joints_in(folder, sorted((data / folder / "images").iterdir()), mm_per_px)


if __name__ == "__main__":
    os.environ.update(
        DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", PREFECT_LOGGING_LEVEL="ERROR"
    )
    main()
