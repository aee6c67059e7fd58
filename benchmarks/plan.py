"""How long `canalscan plan` takes over a winding 10 km corridor, 80 m wide, on a 0.5 m DSM."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from missions import write_dsm, write_shapes


def corridor(folder: Path, length_m: float) -> dict[str, list[str]]:
    """It runs diagonally, so that its bounding box is far larger than itself."""
    x = np.linspace(0, length_m / 2**0.5, 200)
    line = shapely.LineString(np.column_stack([x, x + 300 * np.sin(x / 600)]))

    def height_m(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        offset_m = np.abs(y - x - 300 * np.sin(x / 600)) / np.hypot(1, 1 + np.cos(x / 600) / 2)
        return 140 + np.clip(offset_m - 6, 0, 60) * (0.3 + 0.2 * np.sin(x / 90))

    reach = line.buffer(70)
    shapely.prepare(reach)
    dsm = ["--dsm", write_dsm(folder / "dsm.tif", height_m, reach.bounds, only=reach)]
    area = write_shapes(folder / "area.geojson", line.buffer(40, cap_style="flat"))
    centerline = write_shapes(folder / "line.geojson", line)
    return {
        "area": [*dsm, "--area", area],
        "centreline": [*dsm, "--centerline", centerline, "--corridor", "-40,40"],
    }


def main() -> None:
    for length_m in (1_000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            for name, options in corridor(Path(folder), length_m).items():
                command = [sys.executable, "-m", "canalscan.flows.cli", "plan", *options]
                command += ["--height", "30", "--datum-offset", "-20", "--out", f"{folder}/a.kmz"]
                started = time.perf_counter()
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                seconds, sorties = (
                    time.perf_counter() - started,
                    len(list(Path(folder).glob("*.kmz"))),
                )
                print(f"{length_m / 1000:g} km by {name}: {sorties} sorties in {seconds:.1f} s")


if __name__ == "__main__":
    main()
