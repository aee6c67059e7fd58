"""Frames a second of `canalscan detect` on rendered 720p video, decoding and encoding included.

The camera pans at 3 m/s over lining with a crack every two metres.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from videos import MM_PER_PX, lining, write_pan

_STEP_PX = 25


def main() -> None:
    for frames in (250, 1500):
        length_m = (frames * _STEP_PX + 1280) * MM_PER_PX / 1000
        cracks = [
            (
                ((x, 0.3 + x % 3 / 2), (x + 0.6, 1.0 + x % 3 / 2), (x + 0.8, 1.8 + x % 3 / 2)),
                6 + x % 14,
            )
            for x in range(1, int(length_m) - 2, 2)
        ]
        with tempfile.TemporaryDirectory() as folder:
            lefts_px = range(0, frames * _STEP_PX, _STEP_PX)
            path = write_pan(Path(folder, "a.mp4"), lining(cracks, length_m, 720), lefts_px, 1280)
            command = [sys.executable, "-m", "canalscan.flows.cli", "detect", path, "--out", folder]
            started = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - started
            listed = len(Path(folder, "video_cracks.csv").read_text().splitlines()) - 1
            print(
                f"{frames} frames in {seconds:.1f} s, start-up included: {frames / seconds:.0f} a "
                f"second; {listed} cracks listed, {len(cracks)} drawn"
            )


if __name__ == "__main__":
    main()
