"""Takes reviewers' entries into the store's log, from their files or from `view`."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from ....infra import storage
from ....infra.store import Store
from ....schemas.errors import InputError
from ....schemas.inventory import INVENTORY, REACHES
from ....schemas.verdicts import DRAWN_PREFIX, Entry, VerdictFile, VerdictSummary
from ...geometry.earth import metres_per_degree
from ..track.current import bring_up_to_date, read_table, sources_with
from ..verdicts.log import add_to_log, read_log
from .drawing import drawn_columns
from .pictures import attach_pictures

Row = dict[str, Any]

MAX_FILE_BYTES = 200_000_000
SAME_PLACE_M = 0.15
_NEAR_DEG = 0.002
_TICK = timedelta(milliseconds=1)  # the finest time that a page can give
_CRACK_COLUMNS = ["inventory_id", "former_ids", "crack_id", "flight", "history", "lon", "lat"]


def read_verdicts(url: str) -> list[Entry]:
    if storage.size_bytes(url) > MAX_FILE_BYTES:
        raise InputError(f"{url} is over {MAX_FILE_BYTES // 10**6} MB, so is no verdict file.")
    return parse_verdicts(storage.read_bytes(url), url)


def parse_verdicts(data: bytes, name: str) -> list[Entry]:
    try:
        return VerdictFile.model_validate_json(data.decode("utf-8-sig")).verdicts
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not a verdict file: it is not UTF-8 text.") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(str(p + 1) if isinstance(p, int) else p for p in first["loc"])
        problem = f"{where}: {first['msg']}".removeprefix(": ")
        raise InputError(f"{name} is not a verdict file from a report: {problem}.") from error


def take_verdicts(store: Store, entries: Sequence[Entry]) -> VerdictSummary:
    """Add to the log the entries that it lacks. The inventory is left for `track` to update."""
    files = sources_with(store).verdict_files
    bring_up_to_date(store)  # so that the ids under which entries are kept will last
    held = set(read_log(store, files, ["entry_id"])[0].to_pylist())
    cracks = read_table(store, INVENTORY, columns=[*_CRACK_COLUMNS, "height_m"])
    return add_entries(store, cracks, read_table(store, REACHES, columns=["bbox"]), held, entries)


def add_entries(
    store: Store,
    cracks: pa.Table,
    reaches: pa.Table,
    held: Collection[str],
    entries: Sequence[Entry],
) -> VerdictSummary:
    """Add entries, given the inventory, the reaches, and the log's ids."""
    new = {entry.entry_id: entry for entry in entries if entry.entry_id not in held}
    summary = VerdictSummary(already_held=len(entries) - len(new))
    ordered = sorted(new.values(), key=lambda entry: (entry.at, entry.entry_id))
    pointers = {pointer.flight: pointer for pointer in store.pointers()}
    by_id, rows = _cracks_by_id(cracks, ordered), []
    now = datetime.now(UTC).replace(tzinfo=None)
    now = latest = now - timedelta(microseconds=now.microsecond % 1000)
    for entry in ordered:
        row: Row = entry.model_dump() | {"at": entry.at.replace(tzinfo=None), "taken_at": now}
        if row["at"] > now:  # by a fast clock, it would overrule whatever is said later
            row["at"], latest = latest, latest + _TICK
        if entry.action == "draw" and entry.flight in pointers:
            row |= dict.fromkeys(("inventory_id", "crack_id"), DRAWN_PREFIX + entry.entry_id)
            row |= drawn_columns(store, pointers[entry.flight], entry, cracks)
        is_ours = entry.flight in pointers or store.last_pointer(entry.flight) is not None
        crack = by_id.get(entry.inventory_id) or (by_id.get(entry.crack_id) if is_ours else None)
        crack = None if entry.action == "draw" else crack or _crack_at(cracks, entry)
        drawn = row["crack_id"].startswith(DRAWN_PREFIX) and entry.flight in pointers
        if crack:
            rows += _rows_about(crack, row)
        elif (is_ours and _on_ground(reaches, row)) or (drawn and entry.action != "draw"):
            rows.append(row | {"seen": row["at"]})
            summary.unlisted += not drawn
        else:
            summary.unknown.append(entry.inventory_id)
    if entries and len(summary.unknown) == len(entries):
        raise InputError(f"None of these verdicts is about a crack in {store.url}.")
    if rows:
        attach_pictures(store, pointers, rows)
        add_to_log(store, rows)
    summary.taken = len(new) - len(summary.unknown)
    return summary


def _cracks_by_id(cracks: pa.Table, entries: Sequence[Entry]) -> dict[str, Row]:
    """Find the cracks that entries name, by any id that a crack or one of its sightings has had."""
    names = pa.array({name for e in entries for name in (e.inventory_id, e.crack_id)}, pa.string())
    found = {}
    for batch in cracks.select(_CRACK_COLUMNS).to_batches():
        history, former = batch["history"], batch["former_ids"]
        for ids, rows in (
            (history.flatten().field("crack_id"), history.value_parent_indices()),
            (former.flatten(), former.value_parent_indices()),
            (batch["inventory_id"], pa.array(np.arange(len(batch)))),
        ):
            named = pc.is_in(ids, names)  # pyright: ignore[reportAttributeAccessIssue]
            own = batch.take(rows.filter(named)).to_pylist()
            found |= zip(ids.filter(named).to_pylist(), own, strict=True)
    return found


def _crack_at(cracks: pa.Table, entry: Entry) -> Row | None:
    """Find a crack by its place, for an id that a report showed and no `track` had stored."""
    if entry.lon is None or entry.lat is None:
        return None
    steps_deg = np.column_stack([cracks["lon"], cracks["lat"]]) - (entry.lon, entry.lat)
    apart_m = np.hypot(*(steps_deg * metres_per_degree(entry.lat)).T)
    near = cracks.select(_CRACK_COLUMNS).take(np.flatnonzero(apart_m < SAME_PLACE_M)).to_pylist()
    near = [row for row in near if any(s["flight"] == entry.flight for s in row["history"])]
    return near[0] if len(near) == 1 else None


def _on_ground(reaches: pa.Table, row: Row) -> bool:
    boxes = np.column_stack(reaches["bbox"].flatten())
    place = np.array([row["lon"], row["lat"]], float)
    within = (boxes[:, :2] - _NEAR_DEG < place) & (place < boxes[:, 2:] + _NEAR_DEG)
    return bool(within.all(axis=1).any())


def _rows_about(crack: Row, row: Row) -> list[Row]:
    """Make the log's rows for an entry: one for each id of the crack that its reviewer saw."""
    ids = [crack["inventory_id"], *crack["former_ids"]]
    if row["inventory_id"] in ids[1:]:
        ids = [row["inventory_id"]]
    elif row["flight"] != crack["flight"]:  # given before any later flight joined it to others
        ids = ids[:1]
    own = [seen for seen in crack["history"] if seen["flight"] == row["flight"]]
    seen = max(
        own, key=lambda s: (s["crack_id"] == row["crack_id"], s["length_m"] or 0), default={}
    )
    row |= {
        "seen": seen.get("seen") or row["at"],
        "crack_id": seen.get("crack_id", row["crack_id"]),
    }
    row |= {"lon": crack["lon"], "lat": crack["lat"]}  # by which track knows what ground to redo
    return [row | {"inventory_id": name} for name in ids]
