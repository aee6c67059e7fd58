from pyproj import CRS

from ...infra import storage
from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.results import LocateSummary
from ..geometry.datum import stated_crs, to_lonlat
from ..survey import Survey
from ..tables.writer import csv_bytes
from .marks import MarkedViews, locate_mark
from .pieces import Piece, locate_pieces
from .triangulate import triangulate_pieces


@stage
def locate(survey: Survey) -> Batch[Piece]:
    return Batch(triangulate_pieces(survey, locate_pieces(survey)))


@stage
def write_marks(survey: Survey, views: MarkedViews, crs: CRS, out: str) -> LocateSummary:
    pose_crs = stated_crs(survey.settings.pose_crs)
    transformer, decimals = to_lonlat(crs, pose_crs, "The mark list"), 9 if crs.is_geographic else 3
    rows, problems = [], list(views.problems)
    for label, seen in views.by_label.items():
        if located := locate_mark(survey, seen):
            point_xyz, count = located
            x, y = transformer.transform(
                *survey.grid.to_lonlat(point_xyz[None])[0], direction="INVERSE"
            )
            rows.append(
                (
                    label,
                    round(x, decimals),
                    round(y, decimals),
                    round(float(point_xyz[2]), 3),
                    count,
                )
            )
        else:
            problems.append(f"{label}: none of its rays meets the ground")
    storage.write_bytes(out, csv_bytes(("id", "x", "y", "z", "views"), rows))
    return LocateSummary(located=len(rows), problems=problems, calibration=survey.calibration)
