"""Stores whose ground is not all bare, well seen lining."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
import simplejpeg
from stores import Site


def piece(box, status, cause=None, min_width_mm=None):
    return {"box": box, "status": status, "cause": cause, "min_width_mm": min_width_mm}


def patch(box, cause):
    pixels = np.random.default_rng(int(box[0])).integers(0, 90, (48, 64, 3), np.uint8)
    named = {"patch_id": f"{cause}-{box[0]}", "chip_jpeg": simplejpeg.encode_jpeg(pixels)}
    return piece(box, "obscured", cause) | named


@dataclass(frozen=True)
class Ground(Site):
    """Inspected down to 3 mm, except in `pieces`. `columns` are set on its cracks."""

    pieces: tuple = ()
    columns: tuple = ()

    def with_(self, *pieces, **columns):
        return replace(self, pieces=pieces, columns=tuple(columns.items()))

    def _cracks(self, *arguments):
        return super()._cracks(*arguments) | dict(self.columns)

    def _coverage(self, area, gaps, shift_m):
        boxes = [own["box"] for own in self.pieces]
        for row in super()._coverage(area, [*gaps, *boxes], shift_m):
            if row["status"] == "inspected":
                yield self._as_run_writes(row) | {"min_width_mm": 3.0}
        for own in (*(piece(box, "gap") for box in gaps), *self.pieces):
            said = {name: value for name, value in own.items() if name != "box"}
            for number, row in enumerate(super()._coverage(own["box"], [], shift_m)):
                yield self._as_run_writes(row) | said | ({"chip_jpeg": None} if number else {})

    def _as_run_writes(self, row):
        """With the same corners in a wall's elevation as in plan."""
        face = row["face_wkt"] and shapely.from_wkt(row["face_wkt"]).segmentize(1).wkt
        return row | {"face_wkt": face}
