"""How time and memory grow with the number of photos. Small photos keep the rendering short."""

import argparse
import tempfile
from pathlib import Path

from commands import measure_run
from kept_flights import kept_flight

from canalscan.tasks.render.spec import FlightSpec


def corridor(count: int) -> FlightSpec:
    """Ten strips, with the canal paper's one crack to 80 photos."""
    return FlightSpec(
        seed=901,
        bearing_deg=90,
        width_px=600,
        height_px=400,
        gsd_mm=9,
        strips=10,
        photos_per_strip=count // 10,
        cracks=count // 80,
        widths_mm=(9, 14, 20),
        dsm_cell_m=0.5,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[6000, 60000])
    parser.add_argument("--flights", type=Path, help="keep the rendered flights in this folder")
    options = parser.parse_args()
    print(
        "| Photos | Read | Cracks | Seconds | ms a photo | Flow's memory, GB |\n" + "|---" * 6 + "|"
    )
    for count in options.counts:
        with tempfile.TemporaryDirectory() as scratch:
            spec = corridor(count)
            flight = kept_flight(spec, (options.flights or Path(scratch)) / f"corridor-{count}")
            run = measure_run(flight, Path(scratch, "store"))
        found = f"{sum(run.manifest.summary.cracks.values())} of {spec.cracks}"
        times = f"{run.working_s:.0f} | {1000 * run.working_s / count:.1f}"
        print(
            f"| {count} | {run.manifest.photos_read} | {found} | {times} | {run.flow_gb:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
