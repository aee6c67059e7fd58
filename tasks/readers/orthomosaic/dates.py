"""When an orthomosaic was flown, from its tags and its name."""

import posixpath
import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from .tiles import MosaicFile

_FLOWN_TAG = re.compile("ACQUI|CAPTURE|FLIGHT|SURVEY")
_WRITTEN_TAG = "TIFFTAG_DATETIME"
# Names of coordinate systems and datums, whose numbers are no years.
_NOT_A_DATE = re.compile(r"(epsg|cgcs|gda|mga|nad|itrf|etr[sf]|jgd|nz[a-z]{2}|egm|sirgas)\W?_?\d+")
_YEAR, _MONTH, _DAY = r"(?P<y>199\d|20\d\d)", r"(?P<m>0?[1-9]|1[0-2])", r"(?P<d>[0-3]?\d)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = rf"(?<![a-z])(?P<m>{'|'.join(_MONTHS)})(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_APART = r"[-_. :/年月]"
_FORMS = [
    re.compile(rf"(?<![\d+]){form}")
    for form in (
        rf"{_YEAR}{_APART}{_MONTH}{_APART}{_DAY}(?!\d)",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)(\d{{4}}|\d{{6}})?(?!\d)",
        rf"{_DAY}{_APART}?{_NAMED}{_APART}?{_YEAR}(?!\d)",
        # Day and month may come in either order, so only a day past 12 settles it.
        rf"(?P<d>1[3-9]|[23]\d){_APART}{_MONTH}{_APART}{_YEAR}(?!\d)",
        rf"{_MONTH}{_APART}(?P<d>1[3-9]|[23]\d){_APART}{_YEAR}(?!\d)",
        rf"{_NAMED}{_APART}?{_YEAR}(?!\d)",
        rf"{_YEAR}[-年](?P<m>0[1-9]|1[0-2])(?![\da-z])",
        rf"{_YEAR}(?![\d+]|k?m|px)",
    )
]


class Dated(NamedTuple):
    day: date
    known_to: str  # day, month or year; `day` is then the middle of it
    source: str


def date_in(text: str, source: str) -> Dated | None:
    """Find the most exact past date in a name or a tag."""
    text, today = _NOT_A_DATE.sub("", text.lower()), date.today()
    for match in (match for form in _FORMS for match in form.finditer(text)):
        year, month, day = (match.groupdict().get(part) for part in "ymd")
        month = month and (_MONTHS.index(month) + 1 if month in _MONTHS else int(month))
        with suppress(ValueError):  # no such day
            if date(int(year or 0), month or 1, int(day or 1)) <= today:
                middle = date(int(year or 0), month or 7, int(day or (15 if month else 1)))
                known_to = "day" if day else "month" if month else "year"
                return Dated(min(middle, today), known_to, source)
    return None


def date_of(tile: MosaicFile, named: bool = True) -> Dated | None:
    """Date a tile by a tag that says when it was flown; else by its name, or that of a folder
    of the flight's; else by when it was written. Without `named`, its own name is passed over."""
    for tag, text in tile.tags.items():
        if _FLOWN_TAG.search(tag) and (dated := date_in(text, f"its tag {tag}")):
            return dated
    name, *folders = posixpath.splitext(tile.url)[0].split("/")[::-1]
    found = [date_in(name, "its name")] * named
    found += [date_in(f, "its folder's name") for f in folders[: tile.file.path.count("/") + 1]]
    written = f"its tag {_WRITTEN_TAG}, which may only say when the file was made"
    found.append(date_in(tile.tags.get(_WRITTEN_TAG, ""), written))
    if not (dates := list(filter(None, found))):
        return None
    # A later source may give the day of a month or year that the first gives.
    same = {"day": "%F", "month": "%Y-%m", "year": "%Y"}[dates[0].known_to]
    agreeing = [dated for dated in dates if f"{dated.day:{same}}" == f"{dates[0].day:{same}}"]
    return min(agreeing, key=lambda dated: dated.known_to)
