"""One flight, from photos to published layers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..infra.clock import timed_stages
from ..infra.cluster import Cluster, open_cluster
from ..infra.progress import tracked
from ..infra.resume_store import ResumeStore
from ..infra.stages import as_task, label_flight, log, pipeline, side_by_side, with_progress
from ..infra.store import Store, flight_key
from ..schemas.frames import Flight
from ..schemas.ortho import OrthoTile
from ..schemas.results import Damaged, RunSummary, StageClock
from ..schemas.settings import Settings
from ..tasks.flight.findings import SectionFindings
from ..tasks.flight.orthophoto.assemble import TileSpool, open_spool
from ..tasks.flight.orthophoto.sheet import Sheet
from ..tasks.flight.publish.identity import RunIdentity, identify_run
from ..tasks.flight.publish.replacing import refuse_loss
from ..tasks.flight.publish.result import Result, manifest_of
from ..tasks.flight.publish.rows import RowContext
from ..tasks.flight.sections.photo_processor import PhotoProcessor
from ..tasks.flight.site.load import load_canals
from ..tasks.geometry.block import Block, Section
from ..tasks.history.assets.kept import keep_assets
from ..tasks.history.track.current import bring_up_to_date
from ..tasks.history.track.overdue import lining_missed_m2
from ..tasks.history.track.sources import Sources
from ..tasks.history.trials.trial import Trial
from ..tasks.readers.flight import default_name
from ..tasks.readers.orthomosaic.orthomosaic import Orthomosaic
from .artifacts import post_flight
from .devices_used import devices_used
from .grade_findings import flight_result, graded_section
from .ingest_flight import ingest
from .orthomosaic_recipe import orthomosaic_recipe
from .paper_recipe import PAPER
from .recipe import Recipe, warm_up

_RECIPES = {"full": Recipe(), "paper": PAPER}
# Up to this many photos, calibration takes less time than a new worker needs to import it.
FEW_PHOTOS = 200
Value = TypeVar("Value")


@pipeline
def run(
    flight: str,
    out: str,
    name: str | None = None,
    settings: Settings | None = None,
    force: bool = False,
) -> RunSummary:
    """Inspect a folder of photos or an orthomosaic, and publish its layers in the store `out`.

    With `force`, nothing kept is reused, and the result may replace one that had more photos.
    """
    settings, store = settings or Settings(), Store(out)
    name = name or default_name(flight)
    label_flight(name)
    notes = keep_assets(store, settings) if settings.assets else []
    with timed_stages() as clock, open_cluster(settings.workers, settings.scheduler) as cluster:
        photos = as_task("ingest", partial(ingest, cluster, flight, settings))
        identity = identify_run(store, photos, settings, name, force=force)
        faults = store.repair()
        trial = Trial(store, identity.run_id)
        summary = publish_flight(trial, photos, settings, identity, cluster, clock, force)
    if settings.assets:
        as_task("track", partial(bring_up_to_date, store))
    others = [str(error) for other, error in faults.items() if other != identity.flight]
    missed_m2 = 0.0 if others else lining_missed_m2(store, identity.flight)
    notes = summary.notes + notes + others
    post_flight(summary := summary.model_copy(update={"notes": notes, "missed_m2": missed_m2}))
    return summary


def publish_flight(
    trial: Trial,
    flight: Flight,
    settings: Settings,
    identity: RunIdentity,
    cluster: Cluster,
    clock: StageClock,
    may_shrink: bool = False,
) -> RunSummary:
    """Publish the result that `identity` names, doing only what the store has no copy of."""
    store = trial.store
    survey_days = Sources.of(store).settings.survey_days
    check = partial(refuse_loss, store, identity.flight, flight.frames, may_shrink, survey_days)
    log(f"{len(flight.usable)} of {len(flight.frames)} photos in {flight.url} can be used.")
    check()
    if kept := store.manifest(identity.flight, identity.run_id):
        with suppress(Damaged):
            candidate = as_task("publish", partial(trial.publish, identity))
            log(f"The store has this result already, as run {identity.run_id}.")
            return kept.summary.model_copy(update={"reused": True, "candidate": candidate})

    with open_spool() as tiles:
        result = _inspect_flight(store, flight, settings, identity, cluster, tiles)
        check()  # again, since a fuller copy of the flight may have been published meanwhile
        manifest = manifest_of(result, identity, flight.url, settings, clock)
        candidate = as_task("publish", partial(trial.publish, identity, (manifest, result)))
    done = "Kept as a candidate" if candidate else "Published"
    log(f"{done} run {identity.run_id}: {sum(result.summary.cracks.values())} cracks.")
    return result.summary.model_copy(update={"candidate": candidate})


def _inspect_flight(
    store: Store,
    flight: Flight,
    settings: Settings,
    identity: RunIdentity,
    cluster: Cluster,
    tiles: TileSpool,
) -> Result:
    """Divide a flight into sections, inspect and grade each, and put their rows together."""
    block, recipe = Block.of(flight, settings), _RECIPES[settings.method]
    if isinstance(flight, Orthomosaic):
        recipe = orthomosaic_recipe(flight)
    context = RowContext(identity.flight, settings, block.grid, load_canals(block), {})
    kept = ResumeStore(store.path("findings", flight_key(identity.flight), identity.findings_id))
    remote = cluster.is_open or len(block.frames) > FEW_PHOTOS
    pixel_work = recipe.pixel_work(identity.model, flight.url)
    processor = partial(PhotoProcessor, cluster, pixel_work, remote, log)

    workers = cluster.count_workers(partial(warm_up, pixel_work)) if remote else 1

    def call(work: Callable[[], Value]) -> Value:
        return cluster.call(work) if remote else work()

    if not (sections := kept.get("sections", list[Section])):
        sections = as_task("divide", partial(recipe.divide, block, processor()))
        if len(sections) > 1 or sections[0].face.is_wall:  # finding those read photos
            sections = kept.settle("sections", sections, list[Section])

    def inspect(number: int) -> tuple[Sequence[OrthoTile], bytes]:
        name, part = f"{number:04}", block.part(sections[number])
        batches = kept.below(f"{name}-batches")
        if (findings := kept.get(name, SectionFindings)) is None:
            findings = kept.settle(name, recipe.inspect(part, processor(batches)), SectionFindings)
        batches.clear()
        frames = dict(zip(part.section.frames.tolist(), part.frames, strict=True))
        own = replace(context, frames=frames), replace(findings, tiles=())
        cracks, graded = call(partial(graded_section, *own))
        log(f"{cracks} cracks, and {len(findings.at_borders)} more at borders.")
        return findings.tiles, graded

    def section(number: int) -> tuple[Sequence[OrthoTile], bytes]:
        return as_task("section", partial(inspect, number), f"{number + 1} of {len(sections)}")

    # One more than the workers, so that there are photos to read while the others are calibrated.
    at_once, count = 1 + workers, len(sections)
    done = with_progress(side_by_side(section, range(count), at_once), "Sections", count)
    finished = []
    for own_tiles, graded in tracked(done, "Sections", count):
        tiles.add(own_tiles)
        finished.append(graded)

    sheet = Sheet.of(block.grid, sections[0].face, settings.orthophoto)
    orthophoto, notes = tiles.assemble(sheet, cluster.map_batches if cluster.is_open else None)
    if off := sum(not section.on_dsm for section in sections):
        note = f"{off} of {count} sections lie off the DSM, and keep the photos' height datum."
        notes.insert(0, note)
    devices, idle_cards = devices_used(cluster, identity.model)
    flight = replace(flight, notes=flight.notes + notes + idle_cards)
    whole = partial(flight_result, identity, flight, context, finished, recipe.uses_ties)
    return replace(
        as_task("assemble", partial(call, whole)), orthophoto=orthophoto, devices=devices
    )
