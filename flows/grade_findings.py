"""Grades findings into the rows of the layers. Workers run it, so it has no Prefect."""

import pickle
import zlib
from collections.abc import Iterable
from dataclasses import replace

from ..infra.clock import timed
from ..schemas.frames import Flight
from ..tasks.flight.cracks import moved
from ..tasks.flight.findings import SectionCrack, SectionFindings
from ..tasks.flight.fuse.seams import join_across_sections
from ..tasks.flight.grade.grade import grade_cracks
from ..tasks.flight.publish.identity import RunIdentity
from ..tasks.flight.publish.result import Result, assemble
from ..tasks.flight.publish.rows import RowContext, Rows, coverage_row, crack_rows


def graded_section(context: RowContext, findings: SectionFindings) -> tuple[int, bytes]:
    """List a section's coverage, and those of its cracks that no other section can add to.

    Returns their number, and all that `flight_result` needs. That is packed, since the flow holds
    it to the end, and as objects it would take ten times the memory.
    """
    rows = _graded(context, (one for one in findings.cracks if not one.at_border))
    rows = rows._replace(coverage=[coverage_row(context, piece) for piece in findings.coverage])
    rest = replace(findings, cracks=findings.at_borders, coverage=[])
    return len(rows.cracks), zlib.compress(pickle.dumps((rest, rows)), 1)


def flight_result(
    identity: RunIdentity,
    flight: Flight,
    context: RowContext,
    graded: list[bytes],
    uses_ties: bool,
) -> Result:
    """Join the cracks that cross borders, and put them together with each section's rows."""
    sections: list[tuple[SectionFindings, Rows]] = [
        pickle.loads(zlib.decompress(g)) for g in graded
    ]
    findings, parts = [one for one, _ in sections], [rows for _, rows in sections]
    joined = join_across_sections([one.at_borders for one in findings])
    parts.append(_graded(replace(context, frames=dict(enumerate(flight.usable))), joined))
    photos = [photo for one in findings for photo in one.photos]
    calibrations = [one.calibration for one in findings]
    return assemble(identity, flight, context.canals, parts, photos, calibrations, uses_ties)


@timed("grade")
def _graded(context: RowContext, cracks: Iterable[SectionCrack]) -> Rows:
    rows, settings = Rows([], [], []), context.settings
    for one in cracks:
        if one.crack.confidence >= settings.detection.min_confidence:
            on_site = moved(one.crack, one.face.to_site)
            for _, grade in grade_cracks([on_site], settings, context.canals):
                crack, observations = crack_rows(context, one, grade)
                rows.cracks.append(crack)
                rows.observations.extend(observations)
    return rows
