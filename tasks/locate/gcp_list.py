"""OpenDroneMap's GCP list: a CRS, then `X Y Z column row photo label` on each line."""

import re
from dataclasses import dataclass

from pyproj import CRS

from ...schemas.errors import InputError
from ..geometry.datum import parse_crs
from ..tables.numbers import parse_number
from ..tables.reader import read_text

_UTM = re.compile(r"WGS ?84 UTM (\d{1,2}) ?([NS])", re.IGNORECASE)
_PHOTO = re.compile(r"(.+?\.(?:jpe?g|tiff?|png))(?:\s+(\S+).*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Mark:
    label: str
    photo: str
    column_px: float  # the first pixel's centre is at 0
    row_px: float


def read_marks(url: str) -> tuple[CRS, list[Mark]]:
    """The ground coordinates serve only to tell unlabelled marks apart."""
    numbered = enumerate((line.strip() for line in read_text(url).splitlines()), 1)
    lines = [(number, line) for number, line in numbered if line and not line.startswith("#")]
    if len(lines) < 2:
        raise InputError(f"{url} needs a coordinate system on its first line, and marks below it.")
    utm = _UTM.fullmatch(lines[0][1])
    crs = parse_crs(
        f"EPSG:32{'NS'.index(utm[2].upper()) + 6}{int(utm[1]):02}" if utm else lines[0][1]
    )

    marks, unlabelled = [], {}
    for number, line in lines[1:]:
        cells = line.split(maxsplit=5)
        try:
            column_px, row_px = (
                parse_number(c, "," if "," in c else ".") - 0.5 for c in cells[3:5]
            )
            named = _PHOTO.fullmatch(cells[5][:500])
        except (ValueError, IndexError):
            message = (
                f"{url}, line {number}: expected X Y Z column row photo label, with spaces between."
            )
            raise InputError(message) from None
        photo, label = named.groups() if named else [*cells[5].split(), None][:2]
        label = label or unlabelled.setdefault(tuple(cells[:3]), f"GCP{len(unlabelled) + 1}")
        marks.append(Mark(label, str(photo), column_px, row_px))
    return crs, marks
