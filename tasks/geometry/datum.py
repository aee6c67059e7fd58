"""Bringing other coordinate systems to longitude and latitude in the poses' datum.

RTK positions are in the base station's datum, and PROJ's shifts between modern datums are good to
metres at best. So unless the poses' datum is stated, only the projection is undone.
"""

from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError
from pyproj.transformer import AreaOfInterest

from ...schemas.errors import InputError

LONLAT = CRS.from_epsg(4326)
_MODERN_RADIUS_M = 6378137.0  # WGS 84, GRS 80 and CGCS2000 share it


def parse_crs(text: str) -> CRS:
    try:
        crs = CRS.from_user_input(text)
    except CRSError as error:
        raise InputError(
            f"{text!r} is not a coordinate system. Try a code like EPSG:4546."
        ) from error
    if not (crs.is_geographic or crs.is_projected):
        raise InputError(f"{text!r} is neither geographic nor projected.")
    return crs


def stated_crs(text: str | None) -> CRS | None:
    return parse_crs(text) if text else None


def horizontal(crs: CRS) -> CRS:
    return (crs.sub_crs_list[0] if crs.is_compound else crs).to_2d()


def own_datum(crs: CRS, what: str) -> CRS:
    geodetic = horizontal(crs).geodetic_crs
    if geodetic is None or not geodetic.is_geographic:
        raise InputError(f"{what} is in {crs.name}, which is not tied to the Earth.")
    return geodetic


def datum_for(
    crs: CRS, pose_crs: CRS | None, what: str, site: tuple[float, float] | None = None
) -> CRS:
    """The geographic CRS to which `crs` must be brought to line up with the poses.

    Many shifts hold for one region only, and outside it PROJ applies none and does not say so.
    Given the `site`'s longitude and latitude, that is refused.
    """
    geodetic = own_datum(crs, what)
    # GeoJSON, KML and GNSS receivers say WGS 84 for whichever modern datum they were given.
    if "World Geodetic System 1984" in str(geodetic.datum and geodetic.datum.name):
        return geodetic
    if pose_crs is not None:
        target = own_datum(pose_crs, "--pose-crs")
        return _shiftable(geodetic, target if _is_modern(target) else LONLAT, what, site)
    if not _is_modern(geodetic):
        raise InputError(
            f"{what} is on {geodetic.name}, an old datum that can lie hundreds of metres from GNSS "
            "positions. State the photos' own datum with --pose-crs, such as EPSG:4326."
        )
    return geodetic


def to_lonlat(crs: CRS, pose_crs: CRS | None, what: str) -> Transformer:
    """Takes easting or longitude first, whatever the CRS's own order."""
    return Transformer.from_crs(horizontal(crs), datum_for(crs, pose_crs, what), always_xy=True)


def _is_modern(geodetic: CRS) -> bool:
    return (
        geodetic.ellipsoid is not None and geodetic.ellipsoid.semi_major_metre == _MODERN_RADIUS_M
    )


def _shiftable(source: CRS, target: CRS, what: str, site: tuple[float, float] | None) -> CRS:
    try:
        here = site and AreaOfInterest(*site, *site)
        Transformer.from_crs(source, target, area_of_interest=here, allow_ballpark=False)
    except ProjError as error:
        if _is_modern(source) and _is_modern(target):
            return source
        raise InputError(
            f"{what} is on {source.name}, and PROJ knows no shift from it to {target.name} here. "
            "Convert the file with your surveyor's parameters first."
        ) from error
    return target
