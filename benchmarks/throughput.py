"""`canalscan run` beside the paper's recipe, on the same rendered flight. Use a quiet machine."""

import argparse
import tempfile
from pathlib import Path

import paper_recipe
from commands import measure_run

from canalscan.tasks.render.flight import render_flight
from canalscan.tasks.render.spec import FlightSpec


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strips", type=int, default=5)
    parser.add_argument("--photos-per-strip", type=int, default=24)
    parser.add_argument("--photos-per-crack", type=float, default=15)
    parser.add_argument("--seed", type=int, default=900)
    options = parser.parse_args()
    count = options.strips * options.photos_per_strip
    spec = FlightSpec(
        seed=options.seed,
        strips=options.strips,
        photos_per_strip=options.photos_per_strip,
        cracks=round(count / options.photos_per_crack),
        jpeg_quality=96,
    )
    with tempfile.TemporaryDirectory() as folder:
        flight = render_flight(spec, folder)
        paths = sorted(Path(flight.photos).iterdir())
        megabytes = sum(path.stat().st_size for path in paths) / count / 1e6
        runs = sorted(
            (measure_run(flight, Path(folder, f"store{n}")) for n in range(3)),
            key=lambda run: run.working_s,
        )
        paper_rate = paper_recipe.photos_per_second(paths[::2])

    ours, summary = runs[1], runs[1].manifest.summary
    rate, hectares = count / ours.working_s, summary.coverage_m2["inspected"] / 1e4
    read, worker_gb = ours.manifest.photos_read / count, max(run.worker_gb for run in runs)
    print(f"Rendered flight: {count} photos of {megabytes:.1f} MB, {spec.cracks} cracks")
    print(f"canalscan run:   {rate:.1f} photos/s after start-up (median of 3)")
    print(f"Whole command:   {ours.command_s:.1f} s")
    print(f"Paper's recipe:  {paper_rate:.2f} photos/s, so {rate / paper_rate:.1f} times as fast")
    print(
        f"Ground:          {hectares / ours.working_s * 3600:.1f} ha/h, {read:.0%} of photos read"
    )
    print(f"Cracks found:    {sum(summary.cracks.values())}")
    print(f"Peak memory:     {worker_gb:.2f} GB a worker, {ours.flow_gb:.2f} GB for the flow")
    print("Seconds by stage:", ours.manifest.timings_s)


if __name__ == "__main__":
    main()
