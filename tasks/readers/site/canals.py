"""The canals of a site, each with its official chainage."""

import posixpath

import numpy as np
import shapely

from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ....schemas.settings import Settings
from ...geometry.centerline import Canals, Centerline, geodesic_along_m
from ...geometry.datum import stated_crs
from .line_pieces import Chain, distinct_pieces, join_pieces, known_canal, same_name
from .posts import read_posts
from .vectors import read_vectors

MAX_OFFSET_M = 300.0  # from the ground that was flown; a line further off is another canal
_MAX_FROM_CENTERLINE_M = 1000.0
_TOUCHING_M = 2.0
_KEPT_BEYOND_M = 1000.0
_MOST_PROBES = 2000


def read_canals(
    settings: Settings, flown_lonlat: Array | None = None, reach_m: float = 0.0
) -> Canals | None:
    """Read the stretches of canal that pass a flight, or with no flight every canal whole.

    `flown_lonlat` are the places of its photos, which see `reach_m` sideways.
    """
    if flown_lonlat is None:
        return canals_near(settings, None, 0.0)
    probes = flown_lonlat[:: 1 + len(flown_lonlat) // _MOST_PROBES]
    if (canals := canals_near(settings, probes, reach_m)) is None:
        return None
    away_m = np.min([line.distances_m(probes) for line in canals.lines], axis=0)
    if (far_m := np.quantile(away_m, 0.9)) > _MAX_FROM_CENTERLINE_M:
        raise InputError(
            f"The centreline {settings.centerline} follows only part of this flight: a tenth of "
            f"the photos are over {far_m / 1000:.1f} km from it. Extend it, or give its pieces "
            "one name."
        )
    within_m = max(reach_m + _KEPT_BEYOND_M, away_m.max() + reach_m)
    return Canals([line.stretch_near(probes, within_m) or line for line in canals.lines])


def canals_near(settings: Settings, lonlat: Array | None, reach_m: float) -> Canals | None:
    """Read whole the canals that pass the ground within `reach_m` of some points, nearest first."""
    if not (url := settings.centerline):
        if settings.canal or settings.chainage_posts or settings.chainage_start_m is not None:
            raise InputError("--canal, --chainage-start and --chainage-posts need --centerline.")
        return None
    pose_crs = stated_crs(settings.pose_crs)
    chains = join_pieces(distinct_pieces(read_vectors(url, pose_crs, dsm=settings.dsm)))
    if not chains:
        raise InputError(f"The centreline {url} holds no line.")
    kept = _passing(url, _chosen(url, chains, settings), lonlat, reach_m)
    stem = posixpath.splitext(posixpath.basename(url.rstrip("/")))[0]
    posts = settings.chainage_posts and read_posts(
        settings.chainage_posts, pose_crs, settings.dsm, [chain.line for chain in chains]
    )
    lines = []
    for chain in kept:
        _refuse_forks(url, chain, chains)
        name = chain.name or settings.canal or stem
        others = [other.line for other in chains if other is not chain]
        line = posts.stationed(name, chain.lonlat, others) if posts else None
        line = line or _stationed(url, name, chain, settings.chainage_start_m)
        lines.append(Centerline(name, line.lonlat, line.chainage_m, chain.width_m(lonlat)))
    return Canals(lines)


def _chosen(url: str, chains: list[Chain], settings: Settings) -> list[Chain]:
    """Keep the canal that the settings choose, if the file names its canals."""
    names = list(dict.fromkeys(chain.name for chain in chains if chain.name))
    listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
    if settings.canal and names:
        wanted = known_canal(settings.canal, names, url)
        return [chain for chain in chains if same_name(chain.name, wanted)]
    if settings.chainage_start_m is not None and len(names) > 1:
        raise InputError(
            f"{url} has several canals ({listed}). Say with --canal which of them --chainage-start "
            "is for, or give each line a field start_chainage."
        )
    return chains


def _passing(url: str, chains: list[Chain], lonlat: Array | None, reach_m: float) -> list[Chain]:
    """Keep the lines by the points. Those on their ground must have names that tell them apart."""
    away_m = np.zeros(len(chains)) if lonlat is None else _distances_m(chains, lonlat) - reach_m
    if not away_m.min() < MAX_OFFSET_M:
        raise InputError(
            f"The centreline {url} passes nowhere near this flight: it is "
            f"{away_m.min() / 1000:,.1f} km away. Is it of another canal, or in another "
            "coordinate system?"
        )
    kept: list[Chain] = []
    for n in np.argsort(away_m, kind="stable")[: np.count_nonzero(away_m < MAX_OFFSET_M)]:
        if not kept or (kept[0].name and chains[n].name not in ("", *(c.name for c in kept))):
            kept.append(chains[n])
        elif away_m[n] <= 0:
            _refuse_forks(url, kept[0], chains)
            where = "" if lonlat is None else " by this flight"
            raise InputError(
                f"The centreline {url} has two lines{where} that no names tell apart. Give each "
                "canal its own name, and take out lines that are not centrelines."
            )
    return kept


def _distances_m(chains: list[Chain], lonlat: Array) -> Array:
    """Measure each line's distance from the nearest point. It is infinite for most far lines."""
    points = shapely.multipoints(lonlat)
    away_deg = shapely.distance([chain.line for chain in chains], shapely.envelope(points))
    return np.array(
        [
            Centerline("", chain.lonlat).distances_m(lonlat).min() if near else np.inf
            for chain, near in zip(chains, away_deg < away_deg.min() + 0.05, strict=True)
        ]
    )


def _refuse_forks(url: str, chain: Chain, chains: list[Chain]) -> None:
    """Refuse a line that meets another of its own name, since either could be its way on."""
    own = Centerline("", chain.lonlat)
    for other in chains:
        if other is chain or other.name != chain.name or other.line.distance(chain.line) > 1e-3:
            continue
        tips = np.r_[other.lonlat[[0, -1]], chain.lonlat[[0, -1]]]
        away_m = np.r_[
            own.distances_m(tips[:2]), Centerline("", other.lonlat).distances_m(tips[2:])
        ]
        if away_m.min() < _TOUCHING_M:
            lon, lat = tips[away_m.argmin()]
            raise InputError(
                f"The centreline {url} branches near {lat:.5f}, {lon:.5f}. Give each branch its "
                "own name."
            )


def _stationed(url: str, name: str, chain: Chain, start_m: float | None) -> Centerline:
    """Count chainage from `start_m`; or else as the file states it; or else from zero."""
    own = [piece.chainage_m(url) if start_m is None else None for piece in chain.pieces]
    along_m = geodesic_along_m(lonlat := chain.lonlat)
    if all(own_m is None for own_m in own):
        if chain.doubtful_gap_m:
            raise InputError(
                f"The centreline {url} has unnamed lines that end {chain.doubtful_gap_m:,.0f} m "
                "apart. Give them one name if they are one canal, or else a name each."
            )
        return Centerline(name, lonlat, along_m + (start_m or 0))

    ways = {np.sign(np.sign(np.diff(own_m)).sum()) for own_m in own if own_m is not None}
    if len(ways) > 1:
        raise InputError(f"The pieces of {name} in {url} count their chainage in opposite ways.")
    if ways == {-1}:
        return _stationed(url, name, chain.turned(), None)
    # A piece that states none carries on from the one before.
    sizes = [len(piece.lonlat) for piece in chain.pieces]
    stated_m = np.concatenate(
        [np.full(n, np.nan) if m is None else m for n, m in zip(sizes, own, strict=True)]
    )
    known = np.isfinite(stated_m)
    last_known = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    chainage_m = along_m + (stated_m - along_m)[last_known]
    # Where the count breaks between two pieces, the line reaches the next before it jumps.
    joins = np.cumsum(sizes)[:-1]
    gaps_m, rises_m = np.diff(along_m)[joins - 1], np.diff(chainage_m)[joins - 1]
    broken = (rises_m < 0) | (rises_m > 2 * gaps_m + 1)
    joins, reached_m = joins[broken], (chainage_m[joins - 1] + gaps_m)[broken]
    return Centerline(
        name,
        np.insert(lonlat, joins, lonlat[joins], axis=0),
        np.insert(chainage_m, joins, reached_m),
    )
