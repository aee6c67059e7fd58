"""`canalscan run` beside YOLOv5x and YOLO11n, on the same rendered flight. Use a quiet machine."""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import peers
import yolo11
from commands import Measured, measure_run
from kept_flights import DENSE, SPARSE, kept_flight, photo_paths
from slow_s3 import served_late

from canalscan.tasks.render.flight import RenderedFlight

PARTS = ("peers", "dense", "s3", "workers")
_DELAY_S = 0.03
_PEER_PHOTOS = {"YOLOv5x": 40, "YOLO11n": 300}


def median_run(
    flight: RenderedFlight, runs: int, *options: str, environment: dict[str, str] | None = None
) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        stores = (Path(folder, f"store{n}") for n in range(runs))
        measured = [measure_run(flight, store, options, environment) for store in stores]
    return sorted(measured, key=lambda run: run.working_s)[runs // 2]


def report(label: str, run: Measured, count: int) -> float:
    rate, summary = count / run.working_s, run.manifest.summary
    hectares_an_hour = summary.coverage_m2["inspected"] / 1e4 / run.working_s * 3600
    print(
        f"{label}: {rate:.1f} photos/s after start-up, {hectares_an_hour:.0f} ha/h, "
        f"{run.manifest.photos_read / count:.0%} of photos read, "
        f"{sum(summary.cracks.values())} cracks found\n"
        f"  whole command {run.command_s:.1f} s; peak memory {run.worker_gb:.2f} GB a worker and "
        f"{run.flow_gb:.2f} GB for the flow\n  seconds by stage: {run.manifest.timings_s}",
        flush=True,
    )
    return rate


def benchmark(folder: Path, parts: list[str], runs: int) -> None:
    flight = kept_flight(SPARSE, folder / "sparse")
    dense = kept_flight(DENSE, folder / "dense") if "dense" in parts else None
    paths = photo_paths(flight)
    # Reading them also puts them in the page cache, for all alike.
    count, megabytes = len(paths), sum(len(path.read_bytes()) for path in paths) / 1e6
    print(f"Rendered: {count} photos of {megabytes / count:.1f} MB, {SPARSE.cracks} cracks.")
    print(f"Runs of canalscan are the median of {runs}.")
    rate = report("canalscan run", median_run(flight, runs), count)
    if "peers" in parts:
        print(f"YOLO11n as built here has {yolo11.check_size()}, as published.")
        for runtime in peers.RUNTIMES:
            for name, most in _PEER_PHOTOS.items():
                theirs = peers.photos_per_second(name, runtime, paths[:most])
                print(f"{name} on {runtime}: {theirs:.2f} photos/s; we are {rate / theirs:.2f} x")
    if dense:
        photos = len(photo_paths(dense))
        report(f"{DENSE.cracks} cracks in {photos} photos", median_run(dense, runs), photos)
    if "s3" in parts:
        with served_late(Path(flight.photos), _DELAY_S) as (url, environment):
            run = median_run(replace(flight, photos=url), runs, environment=environment)
        late = report(f"From S3, {1000 * _DELAY_S:.0f} ms late", run, count)
        print(f"  {late / rate:.0%} of the local rate, with the server on the same cores")
    if "workers" in parts:
        one, two = (
            report(f"--workers {n}", median_run(flight, runs, "--workers", n), count) for n in "12"
        )
        # Or the flow, Dask and Prefect have a free core beside one worker, and none beside two.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        alone = report(
            "--workers 1, on one core", median_run(flight, runs, "--workers", "1"), count
        )
        os.sched_setaffinity(0, cores)
        print(f"  two workers give {two / one:.2f} times one, and {two / alone:.2f} times one core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="folder that keeps the 3 GB of rendered flights")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmark(options.keep or Path(folder), options.parts, options.runs)


if __name__ == "__main__":
    main()
