"""Real photos with no concrete, each judged alone: how much is called inspected, and how cracked.

The photos have no pose, so the size of a pixel is assumed, and no neighbour can outvote a mistake.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from canalscan.schemas.photo_results import Request, Window
from canalscan.tasks.flight.fuse.cracks import MIN_LENGTH_PX
from canalscan.tasks.geometry.lines import line_length
from canalscan.tasks.readers.photos.decode import jpeg_shape
from canalscan.tasks.vision.detect.models import load_detector
from canalscan.tasks.vision.process_photo import process_photo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--gsd-mm", type=float, required=True)
    given, detector = parser.parse_args(), load_detector(None, "")
    lining, clear, cracks, hectares = [], [], 0, 0.0
    for path in given.photos:
        rows, columns = jpeg_shape(data := path.read_bytes())
        request = Request(0, "", (Window(0, 0, columns, rows),), False, given.gsd_mm)
        look = process_photo(request, data, detector)
        lining.append(np.mean(look.surface.lining > 127))
        clear.append(np.mean(look.surface.clear_lining))
        lengths_px = Counter()
        for trace in look.traces:
            lengths_px[trace.blob] += line_length(trace.line_px) * (not trace.joint)
        cracks += sum(length_px >= MIN_LENGTH_PX for length_px in lengths_px.values())
        hectares += rows * columns * given.gsd_mm**2 / 1e10
    print(
        f"{len(clear)} photos, {hectares:.2f} ha: {np.mean(lining):.1%} taken for lining, "
        f"{np.mean(clear):.1%} inspected, {cracks / hectares:.1f} cracks a hectare"
    )


if __name__ == "__main__":
    main()
