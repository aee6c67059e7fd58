"""LandXML alignments as lines that know the design station of every vertex."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from xml.etree.ElementTree import Element, ParseError

import geopandas as gpd
import numpy as np
import shapely
from defusedxml.ElementTree import fromstring
from pyproj import CRS
from pyproj.exceptions import CRSError

from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ..tables.sheets import read_text
from .units import FOOT_M, US_FOOT_M

STATIONS = "stations_m"  # the column that holds them
_MAX_BYTES = 256 * 2**20
_UNITS_M = {"meter": 1.0, "millimeter": 0.001, "centimeter": 0.01, "kilometer": 1000.0}
_UNITS_M |= {"foot": FOOT_M, "USSurveyFoot": US_FOOT_M, "inch": FOOT_M / 12}
_STEP_RAD = np.radians(0.25)  # a chord then stays within 3 mm of a 1 km radius
_APART_M, _SAME_POINT_M = 0.1, 0.001
# How curvature grows along a spiral. The other types are within centimetres of a clothoid.
_RAMPS: dict[str, Callable[[Array], Array]] = {
    "bloss": lambda t: 3 * t**2 - 2 * t**3,
    "cosine": lambda t: (1 - np.cos(np.pi * t)) / 2,
    "sinusoid": lambda t: t - np.sin(2 * np.pi * t) / (2 * np.pi),
}


def read_alignments(url: str, crs: CRS | None) -> gpd.GeoDataFrame:
    """Read a row for each alignment. `crs` serves a file that names no grid."""
    try:
        root = fromstring(read_text(url, _MAX_BYTES))
        crs = _own_grid(root) or crs
        if crs is None or not crs.is_projected:
            raise InputError(f"{url} names no grid. Put a .prj file beside it, or give --dsm.")
        units = root.find("{*}Units/*[@linearUnit]")
        grid_m = crs.axis_info[0].unit_conversion_factor
        unit_m = grid_m if units is None else _UNITS_M[units.attrib["linearUnit"]]
        # "foot" over a grid in US feet means the grid's feet.
        unit_m = grid_m if abs(unit_m / grid_m - 1) < 0.01 else unit_m
        named = {point.get("name", ""): point for point in root.iterfind(".//{*}CgPoint")}
        rows = []
        for alignment in root.iterfind(".//{*}Alignment"):
            if alignment.find("{*}CoordGeom/*") is None:
                continue
            points_m, stations_m = _alignment(alignment, named, unit_m)
            line = shapely.LineString(
                np.column_stack([np.real(points_m), np.imag(points_m)]) / grid_m
            )
            rows.append({"name": alignment.get("name"), STATIONS: stations_m, "geometry": line})
    except KeyError as error:
        raise InputError(f"The LandXML file {url} lacks, or does not define, {error}.") from error
    except (ParseError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"The LandXML file {url} cannot be read: {error}") from error
    if not rows:
        raise InputError(f"The LandXML file {url} holds no alignment.")
    return gpd.GeoDataFrame(rows, crs=crs)


def _own_grid(root: Element) -> CRS | None:
    for system in root.iterfind("{*}CoordinateSystem"):
        code = system.get("epsgCode", "").strip().upper().removeprefix("EPSG:").lstrip("0")
        if text := f"EPSG:{code}" if code else system.get("ogcWktCode"):
            try:
                return CRS.from_user_input(text)
            except CRSError:
                raise ValueError(f"{text[:40]!r} is not a coordinate system") from None
    return None


def _alignment(
    alignment: Element, named: Mapping[str, Element], unit_m: float
) -> tuple[Array, Array]:
    """Give its vertices as easting + i northing, and their stations, all in metres."""
    name, points, steps = alignment.get("name"), [], []
    for element in alignment.iterfind("{*}CoordGeom/*"):
        if _kind(element) == "Feature":
            continue
        own = _element_points(element, named)
        if points and abs(own[0] - points[-1]) * unit_m > _APART_M:
            raise ValueError(f"a {_kind(element)} of {name!r} does not start where the last ended")
        if (chords := np.abs(np.diff(own))).sum() * unit_m > _SAME_POINT_M:
            points += own[bool(points) :].tolist()
            steps += _stretched(chords, element).tolist()
    if not steps or not np.isfinite([*points, *steps]).all():
        raise ValueError(f"the alignment {name!r} has no length")
    along = np.r_[0, np.cumsum(_stretched(np.array(steps), alignment))]
    inner_m = (float(alignment.get("staStart", 0)) + along) * unit_m

    # A station equation is a jump, so it gets two vertices at one place.
    jumps_m = sorted(_equation_m(e, unit_m) for e in alignment.iterfind("{*}StaEquation"))
    ends_m = np.clip([-np.inf, *(at_m for at_m, _ in jumps_m), np.inf], inner_m[0], inner_m[-1])
    shifts_m = [0, *(ahead_m - at_m for at_m, ahead_m in jumps_m)]
    at_m, stations_m = [], []
    for (low_m, high_m), shift_m in zip(pairwise(ends_m), shifts_m, strict=True):
        between = (low_m + _SAME_POINT_M < inner_m) & (inner_m < high_m - _SAME_POINT_M)
        at_m.append(np.r_[low_m, inner_m[between], high_m])
        stations_m.append(at_m[-1] + shift_m)
    return np.interp(np.concatenate(at_m), inner_m, points) * unit_m, np.concatenate(stations_m)


def _equation_m(equation: Element, unit_m: float) -> tuple[float, float]:
    """Read where it lies by unbroken stationing, and the station that goes on from there."""
    if equation.get("staIncrement") == "decreasing":
        raise ValueError("its stations run backwards after an equation")
    inner, ahead = (float(equation.attrib[key]) for key in ("staInternal", "staAhead"))
    return inner * unit_m, ahead * unit_m


def _stretched(steps: Array, element: Element) -> Array:
    """Scale the steps to the length that the element states if that is nearly theirs."""
    scale = float(element.get("length") or 0) / steps.sum()
    return steps * scale if abs(scale - 1) < 0.001 else steps


def _element_points(element: Element, named: Mapping[str, Element]) -> Array:
    def point(tag: str) -> complex:
        if (child := element.find(f"{{*}}{tag}")) is None:
            raise KeyError(tag)
        text = (child.text or "").strip() or named[child.attrib["pntRef"]].text or ""
        north, east = map(float, text.split()[:2])
        return complex(east, north)

    kind = _kind(element)
    if kind not in ("Line", "IrregularLine", "Curve", "Spiral"):
        raise ValueError(f"{kind} elements are not supported")
    start, end = point("Start"), point("End")
    if kind == "Line" or start == end:
        return np.array([start, end])
    if kind == "IrregularLine":
        size = 2 if element.find("{*}PntList3D") is None else 3
        listed = element.findtext(f"{{*}}PntList{size}D", "").split()
        return np.r_[start, np.array(listed, float).reshape(-1, size)[:, :2] @ [1j, 1], end]
    left = {"ccw": 1, "cw": -1}[element.attrib["rot"]]
    if kind == "Curve":
        centre = point("Center")
        sweep_rad = left * np.angle((end - centre) / (start - centre)) % (2 * np.pi)
        shape = np.exp(1j * left * np.linspace(0, sweep_rad, 2 + int(sweep_rad / _STEP_RAD)))
        length = sweep_rad * abs(start - centre)
        length = float(element.get("length") or length)
        shape *= length / sweep_rad
    else:
        shape = _spiral(element, left)
    # Its ends settle its place and heading, which programs write in many angle conventions.
    fit = (end - start) / (shape[-1] - shape[0])
    if not abs(abs(fit) - 1) < 0.01:
        raise ValueError(f"a {kind}'s length and radius do not fit its ends")
    return start + (shape - shape[0]) * fit


def _spiral(element: Element, left: int) -> Array:
    """Draw its shape, from the origin eastward. A radius of INF, or of 0, is a straight line."""
    length = float(element.attrib["length"])
    first, last = (
        1 / (abs(float(element.attrib[k])) or np.inf) for k in ("radiusStart", "radiusEnd")
    )
    shares = np.linspace(0, 1, 201)
    ramp = _RAMPS.get(element.get("spiType", ""), np.asarray)(shares)
    headings = left * _integral(first + (last - first) * ramp, shares * length)
    return _integral(np.exp(1j * headings), shares * length)[::4]


def _integral(values: Array, places: Array) -> Array:
    """Integrate by trapezoids. Importing SciPy's would slow every command by 0.2 s."""
    return np.r_[0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(places))]


def _kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]
