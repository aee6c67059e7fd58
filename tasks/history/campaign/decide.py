"""Whether a folder needs processing, and why, from its listing alone."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache, cached_property, partial

from ....infra import storage
from ....infra.store import Store
from ....schemas.campaign import BackfillSettings, Command, Done, Outcome, Source
from ....schemas.errors import PhotoError
from ....schemas.frames import StoredFile
from ....schemas.settings import FILE_SETTINGS, Settings
from ...flight.publish.identity import GRADING_INPUTS, digest, files_digest, settings_inputs
from ...flight.publish.site_files import site_content, site_version
from ...flight.publish.unreadable import any_readable
from ...readers.flight import read_flight
from ...readers.orthomosaic.find import find_tiles, list_source, source_folder
from ...readers.photos.decode import is_photo
from ...readers.photos.header import read_header
from ...vision.worker import ModelOnWorker
from ..trials.trial import Trial
from .changes import differences, in_words
from .folders import own_settings, why_no_flight, with_root_files

_DATED_PHOTOS = 5


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    why: str
    source: Source
    settings: Settings
    inputs: dict[str, str]
    files: list[StoredFile]


class Decider:
    """Holds what is the same for every flight, read once."""

    def __init__(
        self, command: Command, root: str, store: Store, site: Settings, plan: BackfillSettings
    ) -> None:
        self.command: Command = command
        self.root, self.store, self.plan = root, store, plan
        self._site, self.model = (
            with_root_files(site, root),
            ModelOnWorker.of(site.model, site.device),
        )
        self._version = cache(site_version)
        self.site_content = cache(site_content)
        shared = settings_inputs(self._site, self.model, self._version)  # a missing file stops all
        self.trial = Trial(store, digest(shared), plan.candidate)
        self._sources = {source.url: source for source in store.records("sources", Source)}
        self._current = {pointer.flight: pointer.run_id for pointer in store.pointers()}
        self._removed = {pointer.flight for pointer in store.removed()} - set(self._current)
        self._at_start = sorted(self._sources.values(), key=lambda source: source.at, reverse=True)
        self.damaged: set[str] = set()  # flights whose current result must be made again

    @cached_property
    def _waiting(self) -> set[str]:
        return {candidate.run_id for candidate in self.store.candidates()}

    def done_before_move(self, source: Source, flight: str) -> Done | None:
        """Find what this command last made of a flight under another address."""
        others = (s for s in self._at_start if s.flight == flight and s.url != source.url)
        return next(filter(None, (other.done.get(self.command) for other in others)), None)

    def stands(self, flight: str, done: Done) -> bool:
        """Whether earlier work will do. A trial needs its result to be current or waiting."""
        at_hand = done.run_id in self._waiting or done.run_id == self._current.get(flight)
        return at_hand or not self.plan.candidate

    def source(self, folder: str) -> Source:
        url = storage.join(self.root, folder)
        fresh = Source(url=url, flight=folder, state="waiting", at=datetime.now(UTC))
        return self._sources.get(url, fresh)

    def remember(self, source: Source, **changes: object) -> Source:
        updated = source.model_copy(update=changes)
        if updated != self._sources.get(source.url) and not self.plan.dry_run:
            self._sources[source.url] = updated = updated.model_copy(
                update={"at": datetime.now(UTC)}
            )
            storage.write_bytes(self._record_url(source), updated.model_dump_json().encode())
        return updated

    def forget_vanished(self, folders: list[str]) -> None:
        """Forget unfinished folders that are gone, or a deleted bad upload stays failed."""
        present = {storage.join(self.root, folder) for folder in folders}
        for url, source in list(self._sources.items()):
            unfinished = source.state != "done" and url.startswith(f"{self.root}/")
            if (
                unfinished
                and url not in present
                and not self.plan.dry_run
                and not storage.exists(url)
            ):
                storage.delete(self._record_url(source))

    def _record_url(self, source: Source) -> str:
        return self.store.path("sources", f"{digest(source.url)}.json")

    def decide(self, folder: str) -> Decision:
        """Decide what is to be done with a folder, or with a GeoTIFF that lies beside folders."""
        source = self.source(folder)
        base = source_folder(source.url)
        listed = storage.if_present(partial(list_source, folder=base), source.url)
        listing = listed or storage.Listing([], 0)
        files = [
            file
            for file in listing.files
            if "/." not in f"/{file.path}"
            and not storage.join(base, file.path).startswith(f"{self.store.url}/")
        ]
        settings = own_settings(self._site, base, [file.path for file in files])
        named = {getattr(settings, key) for key in FILE_SETTINGS}
        # Site files count on their own, so that a new centreline is known to need no inference.
        files = [file for file in files if storage.join(base, file.path) not in named]
        if why := why_no_flight(source.url, base, files):
            return Decision("passed over", why, source, settings, {}, files)
        inputs = settings_inputs(settings, self.model, self._version)
        inputs["files"] = files_digest(files)
        outcome, why = self._judge(source, inputs)
        quiet_s = time.time() - listing.changed_s
        if outcome == "due" and self.plan.settle_s and quiet_s < self.plan.settle_s:
            changed = datetime.fromtimestamp(listing.changed_s, UTC)
            outcome = "waiting"
            why = f"a file arrived at {changed:%Y-%m-%d %H:%M:%S} UTC; it may still be uploading"
        if self.plan.since or self.plan.until:
            same = any(done.inputs["files"] == inputs["files"] for done in source.done.values())
            known = source.captured if same else None
            if not self._selects(span := known or _capture_dates(source.url, files, settings)):
                outcome, why = "not selected", f"captured {span[0]}" if span else "no capture date"
        return Decision(outcome, why, source, settings, inputs, files)

    def _judge(self, source: Source, inputs: dict[str, str]) -> tuple[Outcome, str]:
        own, current = source.done.get(self.command), self._current.get(source.flight)
        earlier = own or next(iter(source.done.values()), None)
        if (
            earlier
            and source.flight in self._removed
            and earlier.inputs["files"] == inputs["files"]
        ):
            return "removed", "promote brings it back"
        waits = own and own.inputs == inputs and own.run_id in self._waiting
        if not (earlier and (current or waits)):
            return "due", "its last attempt failed" if source.state == "failed" else "new"
        if self.plan.force or source.flight in self.damaged:
            return "due", "forced" if self.plan.force else "its result is damaged"
        same = [d for d in source.done.values() if d.inputs == inputs and d.run_id == current]
        if done := own if own and own.inputs == inputs else next(iter(same), None):
            if any_readable(source.url, done.unreadable):
                return "due", "a photo that could not be read is whole now"
            if not self.stands(source.flight, done):
                return "due", "its result is neither current nor a candidate"
            if waits:
                return "up to date", "a candidate waits"
            return "up to date", "" if done.run_id == current else "another result is current"
        keys = differences(earlier.inputs, inputs)
        why = f"changed: {', '.join(map(in_words, keys)) or 'the current result'}"
        return "due", why + ("; no photo is read" if set(keys) <= GRADING_INPUTS else "")

    def _selects(self, span: tuple[date, date] | None) -> bool:
        first, last = self.plan.since or date.min, self.plan.until or date.max
        return span is not None and span[0] <= last and span[1] >= first


def date_span(moments: list[datetime | None]) -> tuple[date, date] | None:
    days = [moment.date() for moment in moments if moment]
    return (min(days), max(days)) if days else None


def _capture_dates(
    url: str, files: list[StoredFile], settings: Settings
) -> tuple[date, date] | None:
    """Date a flight from a few headers, since a whole archive's would take hours."""
    photos, moments = [file for file in files if is_photo(file.path)], []
    if not photos or find_tiles(url, source_folder(url), files, settings)[0]:
        return date_span([frame.captured_at for frame in read_flight(url, settings, files).frames])
    for file in {*photos[:: len(photos) // _DATED_PHOTOS + 1], photos[-1]}:
        with suppress(PhotoError):
            moments.append(read_header(storage.join(url, file.path), file.size_bytes).captured_at())
    return date_span(moments)
