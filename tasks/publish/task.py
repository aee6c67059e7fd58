from ...infra.stages import stage
from ...infra.store import Store
from ...schemas.batch import Batch
from ...schemas.results import RunSummary, StageClock
from ..cover.coverage import Patch
from ..fuse.cracks import Crack
from ..hazard.grade import Grade
from ..ingest.flight import Flight
from ..survey import Survey
from .identity import RunIdentity
from .result import build_result


@stage
def keep_result(
    store: Store,
    identity: RunIdentity,
    survey: Survey,
    graded: Batch[tuple[Crack, Grade]],
    patches: Batch[Patch],
    clock: StageClock,
) -> RunSummary:
    manifest, layers = build_result(identity, survey, graded.items, patches.items, clock)
    store.keep(manifest, layers)
    return manifest.summary


@stage
def publish(store: Store, identity: RunIdentity, flight: Flight) -> None:
    store.make_current(identity.flight, identity.run_id, flight.photo_keys)
