"""Numbers and angles as people type them."""

import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or about one?
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?P<rest>[.,]\d*)?")
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW+-])? ?(?P<d>{_NUMBER}) ?(?:°|o|deg|d|度|:)? ?"
    rf"(?:(?<!\d)(?P<m>{_NUMBER}) ?(?:['′’:m]|分)? ?"
    rf"(?:(?<!\d)(?P<s>{_NUMBER}) ?(?:\"|''|′′|”|秒)?)?)? ?(?P<after>[NSEW])?"
)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a table's unambiguous numbers use; None if they disagree or say nothing."""
    marks = set()
    for cell in cells:
        if re.fullmatch(r"[+-]?[\d., '’]+", cell) and not _EITHER.fullmatch(cell):
            found = re.findall(r"[.,]", cell)
            if found:
                repeated = found.count(found[-1]) > 1
                marks.add({".": ",", ",": "."}[found[-1]] if repeated else found[-1])
    return marks.pop() if len(marks) == 1 else None


def parse_number(cell: str, mark: str | None) -> float:
    """Raises ValueError with the words that finish "the value ..."."""
    text = cell.replace("−", "-").replace("–", "-")
    text = re.sub(r"(?<=\d) ?(m|°)$", "", text)
    if _EITHER.fullmatch(text):
        if mark is None and "," in text:
            raise ValueError("could hold a decimal comma or a thousands comma; use a decimal point")
        text = text.replace("." if mark == "," else ",", "")
    elif (grouped := _GROUPED.fullmatch(text)) and not (grouped["rest"] or "x").startswith(
        grouped["mark"]
    ):
        text = text.replace(grouped["mark"], "")
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text) or len(text) > 40:
        raise ValueError("is not a number")
    return float(text)


def parse_degrees(cell: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds, with a sign or a hemisphere."""
    text = cell.replace("−", "-").replace("–", "-")
    angle = _ANGLE.fullmatch(text) if len(text) < 60 else None
    if angle is None:
        return parse_number(text.replace(",", "."), ".")
    degrees, minutes, seconds = (float((angle[part] or "0").replace(",", ".")) for part in "dms")
    if minutes >= 60 or seconds > 60 or (angle["m"] and degrees % 1):
        raise ValueError("is not an angle")
    negative = {angle["before"], angle["after"]} & {"-", "S", "W"}
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)
