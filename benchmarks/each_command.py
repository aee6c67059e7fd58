"""Every command that the other benchmarks leave out, on a small and a large input."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kept_flights import SPARSE, kept_flight, photo_paths
from scaling import corridor


def timed(label: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "canalscan.flows.cli", *map(str, arguments)]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    print(f"| `{arguments[0]}` | {label} | {time.perf_counter() - started:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="folder that keeps the rendered flights")
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        large = kept_flight(SPARSE, (keep or out) / "sparse")
        many = kept_flight(corridor(6000), (keep or out) / "corridor-6000")
        for name, count in (("three", 3), ("thirty", 30)):
            (out / name).mkdir()
            for path in photo_paths(large)[:count]:
                (out / name / path.name).symlink_to(path)
        dsm, store = ("--dsm", large.settings.dsm), out / "store"
        print("| Command | Input | Seconds |\n|---|---|---|")
        timed("", "--help")
        timed("3 photos", "inspect", out / "three", *dsm)
        timed("6,000 small photos", "inspect", many.photos, "--dsm", many.settings.dsm)
        timed("3 photos", "run", out / "three", *dsm, "--out", out / "small")
        timed("300 photos", "run", large.photos, *dsm, "--out", store)
        timed("The same again", "run", large.photos, *dsm, "--out", store)
        timed("20 checkpoints", "validate", store, "--checkpoints", large.checkpoints, "--out", out)
        timed(
            "20 marks", "locate", large.photos, *dsm, "--marks", large.marks, "--out", out / "m.csv"
        )
        timed("3 photos", "detect", out / "three", "--out", out / "d3")
        timed("30 photos", "detect", out / "thirty", "--out", out / "d30")
        timed("One flight", "track", store)
        timed("One flight", "report", store, "--out", out / "report")
        timed("One flight", "export", store, "--out", out / "cracks.gpkg")
        for command in (("status",), ("remove", "images"), ("promote", "images"), ("prune",)):
            timed("One flight", command[0], store, *command[1:])


if __name__ == "__main__":
    main()
