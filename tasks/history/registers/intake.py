"""Keeps a register in a store as a result, so that it is replaced and removed like a flight's."""

import posixpath
from collections import Counter
from datetime import UTC, datetime
from hashlib import sha256

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from shapely.geometry.base import BaseGeometry

from ....infra import storage
from ....infra.geoparquet import encode_layer
from ....infra.store import Store
from ....schemas.errors import InputError
from ....schemas.inventory import INVENTORY
from ....schemas.layers import COVERAGE, CRACKS, FRAMES, OBSERVATIONS
from ....schemas.registers import RegisterSettings, RegisterSummary
from ....schemas.results import CalibrationReport, Manifest, RunSummary
from ....schemas.settings import Settings
from ...geometry.centerline import Canals, Centerline, geodesic_along_m
from ...geometry.chainage import chainage_text
from ...geometry.datum import parse_crs, stated_crs
from ...geometry.earth import metres_per_degree
from ...geometry.shapes import parts_of
from ...readers.site.canals import read_canals
from ...readers.site.line_pieces import same_name
from ...readers.tables.positions import is_near
from ...vision.measure.rules import classify
from ..track.alignments import stored_canals
from ..track.current import read_flights, read_table
from ..track.flights import OWN_GROUND_M, Flown
from .entries import read_entries
from .register_file import read_register_file

_STUB_M = 0.05  # the line that stands for an entry which is only a point


def take_register(
    store: Store, url: str, settings: RegisterSettings, site: Settings
) -> RegisterSummary:
    """Read a register, and make it the current result under its name."""
    started, url = datetime.now(UTC), storage.absolute(url)
    name = settings.name or posixpath.splitext(posixpath.basename(url))[0]
    flights = [flown for flown in read_flights(store) if not flown.is_register]
    lines, addresses = _centerlines(site, flights)
    corners = [np.reshape(flown.box, (2, 2)) for flown in flights]
    site_lonlat = np.concatenate([np.empty((0, 2)), *corners, *(line.lonlat for line in lines)])
    crs = parse_crs(settings.crs) if settings.crs else None
    file = read_register_file(url, settings.columns, crs, stated_crs(site.pose_crs), site_lonlat)
    entries = read_entries(file, settings, lines)
    cracks, notes = _cracks(name, entries.table, settings, site), entries.notes
    lonlat = cracks[["lon", "lat"]].to_numpy()
    if len(site_lonlat) and not is_near(lonlat, site_lonlat):
        notes.append(
            "No entry is within 20 km of a flight. Check --crs, and the order of the axes."
        )
    _refuse_another(store, name, url, cracks)

    used = entries.lines or (lines if site.centerline else [])
    kept = Canals(list(filter(None, (line.stretch_near(lonlat, OWN_GROUND_M) for line in used))))
    stated = site.model_dump(mode="json") | {"centerline": addresses[id(used[0])] if used else None}
    content = [cracks.drop(columns="geometry").to_csv(), *shapely.to_wkt(cracks["geometry"], 9)]
    run_id = sha256(repr([content, stated, kept.stored()]).encode()).hexdigest()[:16]
    shared, dates = {"flight": name, "run_id": run_id}, cracks["registered_at"]
    rows = cracks.astype(object).where(cracks.notna(), None).to_dict("records")
    frame = {"path": posixpath.basename(url), "photo_key": f"register {name}", "status": "skipped"}
    frame |= {"reason": "a manual register", "captured_at": dates.max()}
    layers = (CRACKS, rows), (FRAMES, [frame]), (OBSERVATIONS, []), (COVERAGE, [])
    manifest = Manifest(
        summary=RunSummary(
            flight=name,
            run_id=run_id,
            photos={},
            rejected={},
            cracks=Counter(cracks["hazard"]),
            coverage_m2={},
            calibration=CalibrationReport(),
            notes=notes,
        ),
        source=url,
        started_at=started,
        finished_at=datetime.now(UTC),
        settings=stated,
        inputs={"register": storage.file_version(url)},
        datum="as the register's",
        versions={},
        timings_s={},
        photos_read=0,
        findings_id=run_id,
        centerlines=kept.stored(),
    )
    with store.changing(name):
        if not store.manifest(name, run_id):
            encoded = {x.name: encode_layer(x, [shared | row for row in own]) for x, own in layers}
            store.keep(manifest, encoded)
        store.make_current(name, run_id)
    return RegisterSummary(
        name=name,
        entries=len(cracks),
        cracks=len(set(cracks["register_id"].fillna(cracks["crack_id"]))),
        first=dates.min().date(),
        last=dates.max().date(),
        read_as={key: heading.text for key, heading in file.headings.items()},
        notes=notes,
    )


def count_matched(store: Store, name: str) -> int:
    """Count the cracks of a register that a flight has seen too."""
    flights = read_flights(store)
    box = next(flown.box for flown in flights if flown.name == name)
    table = read_table(store, INVENTORY, box=box, columns=["flight", "history"])
    flown = table["flight"].to_pandas().isin([f.name for f in flights if not f.is_register])
    history = table["history"].filter(pa.array(flown)).combine_chunks()
    listed = history.flatten().field("flight").to_numpy(zero_copy_only=False) == name
    return len(np.unique(history.value_parent_indices().filter(listed)))


def _centerlines(
    site: Settings, flights: list[Flown]
) -> tuple[list[Centerline], dict[int, str | None]]:
    """List the site's lines, or else the flights' own, latest first; and their addresses."""
    if site.centerline or site.chainage_posts or site.chainage_start_m is not None:
        sources = [(site.centerline, read_canals(site) or Canals([]))]
    else:
        sources = [(flown.alignment, stored_canals(flown)) for flown in reversed(flights)]
    lines = [(line, address) for address, canals in sources for line in canals.lines]
    lines = [pair for pair in lines if not site.canal or same_name(pair[0].name, site.canal)]
    return [line for line, _ in lines], {id(line): address for line, address in lines}


def _cracks(
    name: str, entries: pd.DataFrame, settings: RegisterSettings, site: Settings
) -> pd.DataFrame:
    """Make the rows of `cracks`, graded by the site's rules."""
    branches = [parts_of(shape, 1) for shape in entries["geometry"]]
    drawn_m = [
        sum(geodesic_along_m(shapely.get_coordinates(b))[-1] for b in own) for own in branches
    ]
    keys = entries[["register_id", "registered_at", "lon", "lat"]].itertuples(
        index=False, name=None
    )
    cracks = entries.assign(
        crack_id=[
            sha256(repr((name, n, *key)).encode()).hexdigest()[:12] for n, key in enumerate(keys)
        ],
        kind="crack",
        needs_check=False,
        views=0,
        position_sigma_m=settings.accuracy_m,
        length_m=entries["length_m"].fillna(pd.Series(drawn_m).replace(0, np.nan)),
        max_width_mm=entries["width_mm"],
        width_sigma_mm=np.hypot(0.15 * entries["width_mm"], 0.4),  # of a gauge held at one place
        chainage=entries["chainage_m"].map(chainage_text, na_action="ignore"),
        geometry=list(map(_line, branches, entries["lon"], entries["lat"])),
    )
    cracks["hazard"], cracks["hazard_rule"] = classify(site.hazard.rules, cracks)
    return cracks


def _line(branches: list[BaseGeometry], lon: float, lat: float) -> BaseGeometry:
    half = _STUB_M / 2 / metres_per_degree(lat)[0]
    stub = shapely.LineString([(lon - half, lat), (lon + half, lat)])
    return shapely.force_3d(shapely.MultiLineString([b for b in branches if b.length] or [stub]))  # pyright: ignore[reportArgumentType]


def _refuse_another(store: Store, name: str, url: str, cracks: pd.DataFrame) -> None:
    """Refuse to replace a flight, or a register from elsewhere that lists other inspections."""
    pointer = store.pointer(name)
    if not pointer or not (manifest := store.manifest(name, pointer.run_id)):
        return
    if "register" in manifest.inputs:
        keys = ["register_id", "registered_at"]
        stored = store.read_table(pointer, CRACKS, keys).to_pandas().drop_duplicates()
        shared = stored.astype(object).merge(cracks[keys].drop_duplicates().astype(object))
        if manifest.source == url or 2 * len(shared) > len(stored):
            return
    kind = "register" if "register" in manifest.inputs else "flight"
    raise InputError(
        f"The store already holds a different {kind} named {name!r}. Give this register its own "
        "name with --name, or withdraw that one with remove."
    )
