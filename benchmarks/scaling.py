"""How time and memory grow with the number of photos. Small photos keep the rendering short."""

import sys
import tempfile
from pathlib import Path

from commands import measure_run

from canalscan.tasks.render.flight import render_flight
from canalscan.tasks.render.spec import FlightSpec


def main() -> None:
    print("| Photos | Read | Seconds | ms a photo | Of which calibration | Flow's memory, GB |")
    print("|---" * 6 + "|")
    for count in map(int, sys.argv[1:] or (500, 2000)):
        spec = FlightSpec(
            seed=901,
            width_px=900,
            height_px=600,
            gsd_mm=9,
            strips=10,
            photos_per_strip=count // 10,
            cracks=count // 50,
            widths_mm=(9, 14, 20),
        )
        with tempfile.TemporaryDirectory() as folder:
            run = measure_run(render_flight(spec, folder), Path(folder, "store"))
        each_ms = [
            f"{1000 * s / count:.1f}" for s in (run.working_s, run.manifest.timings_s["calibrate"])
        ]
        cells = (
            count,
            run.manifest.photos_read,
            f"{run.working_s:.1f}",
            *each_ms,
            f"{run.flow_gb:.2f}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
