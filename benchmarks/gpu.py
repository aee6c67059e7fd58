"""`canalscan run` on a GPU and on the CPU, through Dask: their rates, and whether they agree."""

import argparse
import tempfile
from pathlib import Path

import geopandas as gpd
from commands import measure_run
from kept_flights import DENSE, SPARSE, kept_flight, photo_paths
from throughput import report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="folder that keeps the rendered flights")
    parser.add_argument("--devices", nargs=2, default=["cuda", "cpu"])
    options = parser.parse_args()
    for name, spec in (("sparse", SPARSE), ("dense", DENSE)):
        with tempfile.TemporaryDirectory() as folder:
            flight, found = kept_flight(spec, (options.keep or Path(folder)) / name), []
            for number, device in enumerate(options.devices):
                run = measure_run(flight, store := Path(folder, str(number)), ("--device", device))
                report(f"{name}, on {run.manifest.devices}", run, len(photo_paths(flight)))
                cracks = gpd.read_parquet(store / "cracks")
                found.append(cracks.to_crs(cracks.estimate_utm_crs()))
        pairs = found[0].sjoin_nearest(found[1], max_distance=0.05)
        apart_mm = (pairs.width_mm_left - pairs.width_mm_right).abs().max()
        print(f"{pairs.index.nunique()} lie within 5 cm, with widths within {apart_mm:.2f} mm.")


if __name__ == "__main__":
    main()
