"""The layers that span flights: one row a physical crack, and one a stretch of bank."""

from typing import get_args

import pyarrow as pa
from pydantic import BaseModel, Field

from .hazard import Hazard
from .layers import CRACKS, make_layer
from .section import Section

_TEXT, _REAL, _COUNT, _TIME = pa.string(), pa.float64(), pa.int32(), pa.timestamp("us")

REACH_M = 100.0

SIGHTING = pa.struct(
    [
        ("flight", _TEXT),
        ("crack_id", _TEXT),
        ("seen", _TIME),
        ("length_m", _REAL),
        ("width_mm", _REAL),
    ]
)

_MEASURED = [
    (field.name, field.type, *(field.metadata[key].decode() for key in (b"unit", b"description")))
    for field in CRACKS.schema
    if field.name not in ("flight", "run_id", "geometry", "bbox")
]

INVENTORY = make_layer(
    "inventory",
    CRACKS.geometry_types,
    ("inventory_id", _TEXT, "", "Lasts across flights and reprocessing"),
    *_MEASURED,
    ("first_seen", _TIME, "", "When the first flight that found it was flown"),
    ("last_seen", _TIME, "", "When the last flight that found it was flown"),
    ("last_absent", _TIME, "", "When its place was last inspected before it was first seen"),
    ("change", _TEXT, "", "new, grown, stable, not_found or not_covered"),
    ("width_growth_mm", _REAL, "mm", "Since the survey before; 0 within noise, null with none"),
    ("length_growth_m", _REAL, "m", "Since the survey before; 0 within noise, null with none"),
    ("verdict", _TEXT, "", "A reviewer's: confirmed, rejected or repaired"),
    ("verdict_note", _TEXT, "", "The reviewer's words"),
    ("reopened", pa.bool_(), "", "Found again since it was repaired, or grown since rejected"),
    ("former_ids", pa.list_(_TEXT), "", "Ids of cracks that have become part of this one"),
    ("history", pa.list_(SIGHTING), "", "Every sighting, oldest first"),
)

REACHES = make_layer(
    "reaches",
    ("MultiPolygon",),
    ("alignment", _TEXT, "", "The centreline or wall that it is measured along, or grid"),
    ("reach", _TEXT, "", "Its name, as K12+300 to K12+400"),
    ("bank", _TEXT, "", "left or right; null on a wall or with no centreline"),
    ("start_m", _REAL, "m", "Chainage, or station along a wall; null with no centreline"),
    ("end_m", _REAL, "m", "Chainage, or station along a wall; null with no centreline"),
    ("cracks", _COUNT, "", "Open cracks: not rejected, repaired or not_found"),
    *((name, _COUNT, "", "Open cracks of this class") for name in get_args(Hazard)),
    ("new", _COUNT, "", "Open cracks that are new"),
    ("grown", _COUNT, "", "Open cracks that have grown"),
    ("not_found", _COUNT, "", "Cracks seen before, and not by the last flight to look"),
    ("needs_check", _COUNT, "", "Open cracks that need a check, and are not yet confirmed"),
    ("crack_length_m", _REAL, "m", "Of the open cracks"),
    ("worst_hazard", _TEXT, "", "Null with no open crack"),
    ("area_m2", _REAL, "m2", "Of lining that any flight was to inspect"),
    ("inspected_m2", _REAL, "m2", "That its latest survey inspected"),
    ("obscured_m2", _REAL, "m2", "Of lining that something hid from its latest survey"),
    ("not_lining_m2", _REAL, "m2", "Of other ground that was flown over; not part of area_m2"),
    ("share_inspected", _REAL, "", "inspected_m2 over area_m2; null with no lining"),
    ("min_width_mm", _REAL, "mm", "Thinnest crack that would show on 90 % of what was inspected"),
    ("last_flown", _TIME, "", "When its latest flight, named in `flight`, was flown"),
)


class TrackSettings(Section):
    """Kept in the store, so that whoever reads it gets the history that `track` writes."""

    survey_days: float = Field(default=14.0, ge=0, le=180)


class TrackSummary(BaseModel):
    flights: int
    cracks: dict[str, int]  # by change
    reaches: int
    notes: list[str]
    reused: bool = False
