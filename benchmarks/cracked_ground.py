"""`canalscan run` where cracks are dense: over real slabs, and over ever larger drawn networks."""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import peers
import shapely
from kept_flights import kept_flight, photo_paths
from real_pictures import PictureSet
from throughput import median_run, report

from canalscan.tasks.geometry.lines import line_length, resample, unit_normals
from canalscan.tasks.render.canal import Canal
from canalscan.tasks.render.collage import Collage, Pictures, render_collage
from canalscan.tasks.render.flight import RenderedFlight, render_flight
from canalscan.tasks.render.marks import Stroke
from canalscan.tasks.render.noise import wobble
from canalscan.tasks.render.spec import FlightSpec

SLABS = FlightSpec(seed=902, strips=4, photos_per_strip=16, cracks=0, jpeg_quality=96)
NETWORK = FlightSpec(seed=903, strips=2, photos_per_strip=6, cracks=0)
_CELL_M = 0.7


def over_slabs(pictures: PictureSet, spec: FlightSpec, folder: str) -> RenderedFlight:
    """Three slabs in five are cracked."""
    slabs = Pictures([*pictures.cracked, *pictures.sound], pictures.water)
    return render_collage(spec, Collage(spec, slabs), folder)


def network(spec: FlightSpec, area_m2: float) -> list[Stroke]:
    """One patch of map cracking, in the middle of the flight."""
    rng, side_m = np.random.default_rng(spec.seed), area_m2**0.5
    middle = Canal(spec).canvas_box_m().mean(axis=0)
    low, high = middle - side_m / 2, middle + side_m / 2
    centres = shapely.multipoints(rng.uniform(low, high, (round(area_m2 / _CELL_M**2), 2)))
    edges = shapely.voronoi_polygons(centres, only_edges=True) & shapely.box(*low, *high)
    strokes = []
    for edge in shapely.get_parts(edges):
        line = resample(shapely.get_coordinates(edge), 0.01)
        sideways_m = 0.004 * wobble(rng, len(line), 3) + 0.012 * wobble(rng, len(line), 12)
        line += unit_normals(line, 10) * sideways_m[:, None]
        strokes.append(Stroke(line, np.full(len(line), 0.008), 0.8))
    return strokes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder holding cracks/")
    parser.add_argument("large", type=Path, help="folder holding a checkout of each larger set")
    parser.add_argument("--keep", type=Path, help="folder that keeps the rendered flights")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        pictures = PictureSet("test", options.data / "cracks", options.large)
        flight = kept_flight(SLABS, folder / "slabs", partial(over_slabs, pictures))
        paths = photo_paths(flight)
        rate = report("Real slabs", median_run(flight, options.runs), len(paths))
        theirs = peers.photos_per_second("YOLOv5x", "torch", paths[:24])
        print(f"YOLOv5x on torch: {theirs:.2f} photos/s; we are {rate / theirs:.2f} x")
        for area_m2 in (20, 200):
            spec = replace(NETWORK, seed=NETWORK.seed + area_m2)
            strokes = network(spec, area_m2)
            render = partial(render_flight, cracks=strokes)
            flight = kept_flight(spec, folder / f"network-{area_m2}", render)
            run = median_run(flight, options.runs)
            length_m = sum(line_length(stroke.line_m) for stroke in strokes)
            print(f"A network of {length_m:.0f} m: {run.working_s:.1f} s, {run.manifest.timings_s}")


if __name__ == "__main__":
    main()
