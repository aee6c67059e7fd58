"""Located marks against the ground coordinates that their list gives."""

import numpy as np
from pyproj import CRS

from ....schemas.errors import InputError
from ....schemas.metrics import Accuracy
from ...flight.locate.gcp_list import Mark
from ...readers.tables.positions import is_near
from ...readers.tables.reader import POSITION, Table
from .figures import accuracy
from .outcome import Pairs
from .point_files import PointFile, one_for_each_target, table_points
from .points import PointComparison, Points, settled


def surveyed_targets(table: Table, marks: list[Mark], pose_crs: CRS | None) -> PointFile | None:
    """Read each label's ground coordinates, leaving out those that are empty or zero."""
    axes = next((pair for pair in POSITION if table.has(*pair) and any(table.cells[pair[0]])), None)
    if axes is None:
        return None
    x, y = (np.nan_to_num(table.as_written(axis)) for axis in axes)
    given = (x != 0) | (y != 0)
    if not given.any():
        return None
    rows = table_points(table, None, pose_crs)
    labels = np.array([mark.label for mark in marks], object)
    given &= np.isfinite(rows.readings[0].lonlat).all(axis=1)
    return one_for_each_target(
        PointFile(rows.url, labels, rows.readings, rows.measures).take(given)
    )


def mark_errors(
    table: Table, marks: list[Mark], located: Points, pose_crs: CRS | None
) -> tuple[Accuracy | None, dict[str, float], list[str]]:
    """Return the accuracy, each label's horizontal error, and any notices.

    The coordinates are optional, so ones that cannot be used give a notice and stop nothing.
    """
    notices: list[str] = []
    try:
        if not (len(located.labels) and (targets := surveyed_targets(table, marks, pose_crs))):
            return None, {}, notices
        truth = settled(targets, located.lonlat, notices)
    except InputError as error:
        return None, {}, [f"No errors were worked out. {error}"]
    places = {label: row for row, label in enumerate(located.labels)}
    rows = [(row, places[label]) for row, label in enumerate(truth.labels) if label in places]
    if not (rows and is_near(truth.lonlat, located.lonlat)):
        return None, {}, ["The list's coordinates lie nowhere near the marks. Is its CRS right?"]
    pairs = Pairs.of(PointComparison(located, truth), np.array(rows))
    errors_m = dict(zip(truth.labels[pairs.checkpoints], pairs.error_m.tolist(), strict=True))
    return accuracy(pairs, np.full(len(rows), np.nan)), errors_m, notices
