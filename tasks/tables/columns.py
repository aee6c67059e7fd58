"""The names under which each column turns up, best first."""

import re

_NAMES = {
    "photo": "filename photo photoname image imagename img imagefile file sourcefile path "
    "照片 照片名 照片名称 影像名 文件名 像片名",
    "id": "id crackid name label point pointid pointname checkpoint no number photoid imageid "
    "点号 点名 名称 编号 序号",
    "lat": "lat latitude gpslatitude b b0 纬度",
    "lon": "lon lng long longitude gpslongitude l l0 经度",
    "east": "easting east e 东坐标",
    "north": "northing north n 北坐标",
    "x": "x x坐标",
    "y": "y y坐标",
    "height": "absolutealtitude absalt ellipsoidalheight altitude alt gpsaltitude i height "
    "elevation elev z h 高程 大地高 海拔 高度",
    "above_ground": "ii0 agl heightagl heightaboveground aboveground 相对航高 航高",
    "gimbal_yaw": "gimbalyaw gimbalyawdegree",
    "gimbal_pitch": "gimbalpitch gimbalpitchdegree",
    "gimbal_roll": "gimbalroll gimbalrolldegree",
    "yaw": "heading yaw flightyawdegree 航向角 航向 偏航角",
    "pitch": "pitch 俯仰角 俯仰",
    "roll": "roll 横滚角 翻滚角 侧滚角 横滚",
    "omega": "omega",
    "phi": "phi",
    "kappa": "kappa",
}
_COLUMNS = {
    name: (column, rank)
    for column, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}
_UNIT = re.compile(r"\s*(?:[(\[/]\s*([^()\[\]]*?)\s*[)\]]?|[_ ](m|deg|dd|ft|feet|rad))$")


def recognise(heading: str) -> tuple[str, int, str] | None:
    """The column that a heading names, how good a name it is, and the unit that it states."""
    text, unit = heading.casefold()[:80], ""
    if match := _UNIT.search(text):
        text, unit = text[: match.start()], match[1] or match[2] or ""
    known = _COLUMNS.get(re.sub(r"[\W_]+", "", text))
    return (*known, unit) if known else None
