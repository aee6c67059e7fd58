"""All that the page shows of a store at one moment: an index, and files that it asks for by name.

`report` writes every file into a folder, and `view` makes each one when it is asked for.
"""

import re
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....infra.store import Store, in_threads
from ....schemas.inventory import INVENTORY, LINING, REACHES, SET_ASIDE
from ....schemas.layers import Layer
from ....schemas.reporting import ReportSettings
from ....schemas.verdicts import DRAWN_PREFIX, VERDICTS_FORMAT, VERDICTS_VERSION
from ...history.assets.kept import kept_assets
from ...history.review.drawing import LONGEST_M
from ...history.review.intake import SAME_PLACE_M
from ...history.track.current import read_flights, read_table, sources_with
from ...history.track.flights import Flown
from ...history.verdicts.log import read_log
from ...readers.site.line_pieces import known_canal
from .axes import axis_numbers, describe_axes
from .columns import plain_columns
from .entries import page_entries
from .flights import describe_flight
from .pictures import FlightPictures, result_key
from .quantities import bills, quantities_by_reach
from .rows import PageRows
from .summary import summarise
from .tiles import COARSEST_ZOOM, FINEST_ZOOM, TILE_PX, tile_webp

# Kind, the key of these contents or of a flight's result, and numbers.
FILE_NAME = re.compile(r"([a-z]+)-([0-9a-f]{12})((?:-m?[0-9]{1,9}){0,3})\.(?:js|jpg|webp)")
_REACH_COLUMNS = (
    *("reach", "bank", "start_m", "end_m", "cracks", "critical", "high", "moderate", "low"),
    *("grown", "new", "first_seen", "not_found", "crack_length_m", "worst_hazard", "area_m2"),
    *("share_inspected", "obscured_m2", "not_lining_m2", "min_width_mm", "last_flown", "axis"),
)


class NoSuchFile(LookupError):
    """The name is not one of these contents' files."""


class Contents:
    """Reads a store. `index` goes into the page, and `file` makes whatever the page asks for."""

    def __init__(self, store: Store, settings: ReportSettings) -> None:
        flight, canal = settings.flight, settings.canal
        self.store, self.key, self._canal = store, secrets.token_hex(6), canal
        self.sources, self._quantities = sources_with(store, flight), settings.quantities
        self.reaches = read_table(store, REACHES, flight)
        canals = self.reaches["canal"].unique().drop_null().to_pylist()
        if canal is not None:
            self._canal = known_canal(canal, canals, store.url)
            settings = settings.model_copy(update={"canal": self._canal})
        self.reaches = self._on_canal(self.reaches)
        flights = read_flights(store)
        self.flights = {result_key(flown.pointer): flown for flown in flights}
        self._axes = describe_axes(self.reaches, flights)
        self._axis_keys = [axis["key"] for axis in self._axes]
        self._entries = page_entries(read_log(store, self.sources.verdict_files))
        self.held = {entry["entry_id"] for entry in self._entries}
        self.rows = self._rows(flight)
        self._blocks, blocks = self.rows.blocks()
        self.pictures = lru_cache(8)(self._read_pictures)

        described = in_threads(
            lambda f: describe_flight(store, f, self._axis_keys, settings), flights
        )
        self._described = {own["key"]: own for own in described}
        self.index = self._index(blocks, described)

    def file(self, name: str) -> bytes:
        """Make one of the page's files. Raises NoSuchFile for any other name."""
        if not (found := FILE_NAME.fullmatch(name)):
            raise NoSuchFile(name)
        kind, key = found[1], found[2]
        numbers = [int(part.replace("m", "-")) for part in found[3].split("-")[1:]]
        flown = self.flights.get(key)
        match kind, *numbers:
            case "rows", n if key == self.key and 0 <= n < len(self._blocks):
                return _script(self.rows.encode(self._blocks[n]))
            case ["urgent"] if key == self.key:
                return _script(self.rows.encode(self.rows.urgent()))
            case ["reaches"] if key == self.key:
                table = self.reaches.drop_columns("geometry").to_pandas()
                table["axis"] = axis_numbers(self.reaches, self._axis_keys)
                return _script(plain_columns(table, _REACH_COLUMNS))
            case ["quantities"] if key == self.key:
                assets, axes = kept_assets(self.store), axis_numbers(self.reaches, self._axis_keys)
                table = quantities_by_reach(self.rows, self.reaches, assets, self._quantities)
                table["axis"] = np.r_[axes, -1][table["reach_row"]]
                return _script(plain_columns(table, table))
            case ["bills"] if key == self.key:
                table = bills(self.rows, len(self._axes), self._quantities)
                return _script(plain_columns(table, table))
            case "flight", n if key == self.key and 0 <= n < len(self.flights):
                return _script(self._own_rows([*self.flights.values()][n]))
            case "pictures", n if flown:
                return _script(self.pictures(key).described(n))
            case "chip", n if flown and 0 <= n < len(self.pictures(key).chips):
                if chip := self.pictures(key).chips[n]:
                    return chip
            case "photo", n if flown and 0 <= n < len(self.pictures(key).paths):
                return self.pictures(key).photo(n)
            case "tile", zoom, x, y if flown and COARSEST_ZOOM <= zoom <= FINEST_ZOOM:
                if url := self.store.orthophoto_url(flown.pointer):
                    return tile_webp(url, zoom, x, y)
        raise NoSuchFile(name)

    def table_names(self) -> Iterator[str]:
        """Name the files that hold rows."""
        yield from (
            f"{kind}-{self.key}.js" for kind in ("urgent", "reaches", "quantities", "bills")
        )
        yield from (f"rows-{self.key}-{n}.js" for n in range(len(self._blocks)))
        shown = [n for n, own in enumerate(self._described.values()) if own["shown"]]
        yield from (f"flight-{self.key}-{n}.js" for n in shown if len(shown) > 1)

    def _rows(self, flight: str | None) -> PageRows:
        def read(layer: Layer) -> pa.Table:
            return self._on_canal(read_table(self.store, layer, flight))

        return PageRows(read(INVENTORY), read(LINING), self._axis_keys, self._entries)

    def _on_canal(self, table: pa.Table) -> pa.Table:
        return table if self._canal is None else table.filter(pc.field("canal") == self._canal)

    def _own_rows(self, flown: Flown) -> dict[str, Any]:
        """Give what one flight saw, as it was then, under the numbers that its cracks have now."""
        own = self._rows(flown.name)
        now = pc.index_in(own.inventory["inventory_id"], self.rows.inventory["inventory_id"])  # pyright: ignore[reportAttributeAccessIssue]
        own.cracks["priority"] = self.rows.cracks["priority"].reindex(now.to_numpy()).array
        everything = own.encode(np.arange(len(own.cracks) + len(own.places)))
        return everything | {"summary": summarise(own, None, self.sources.settings.period_days)}

    def _read_pictures(self, key: str) -> FlightPictures:
        own = self._described[key]
        return FlightPictures(self.store, self.flights[key].pointer, own["source"], own["parts"])

    def _index(self, blocks: dict[str, Any], flights: list[dict[str, Any]]) -> dict[str, Any]:
        settings, inventory = self.sources.settings, self.rows.inventory
        whole = summarise(self.rows, None, settings.period_days)
        for number, axis in enumerate(self._axes):
            alone = set(blocks["axis"]) == {number}
            axis["summary"] = whole if alone else summarise(self.rows, number, settings.period_days)
        return {
            "key": self.key,
            "store_key": sha256(self.store.url.encode()).hexdigest()[:16],
            "made": datetime.now(UTC).isoformat(timespec="seconds"),
            "flights": flights,
            "axes": self._axes,
            "blocks": blocks,
            "summary": whole,
            "filled": [
                n for n in ("asset", "register_id") if inventory[n].null_count < len(inventory)
            ],
            "kinds": inventory["kind"].unique().to_pylist(),
            "survey_days": settings.survey_days,
            "currency": self._quantities.currency,
            "held": sorted(self.held),
            "review": {
                "file": {"format": VERDICTS_FORMAT, "version": VERDICTS_VERSION},
                "set_aside": SET_ASIDE,
                "drawn_prefix": DRAWN_PREFIX,
                "same_place_m": SAME_PLACE_M,
                "longest_m": LONGEST_M,
            },
            "tiles": {"side_px": TILE_PX, "coarsest": COARSEST_ZOOM, "finest": FINEST_ZOOM},
        }


def _script(data: Any) -> bytes:
    """Wrap data as a script, since a page on file:// may load one but may not fetch."""
    # The mark makes it UTF-8, whatever character set a server may name.
    return b"\xef\xbb\xbfcanalscanLoaded(" + msgspec.json.encode(data) + b");\n"
