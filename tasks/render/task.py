from ...infra import storage
from ...infra.stages import stage
from ...infra.store import Store
from ...schemas.metrics import Metrics
from .flight import RenderedFlight, render_flight
from .picture import draw_picture
from .spec import FlightSpec


@stage
def render(spec: FlightSpec, folder: str) -> RenderedFlight:
    return render_flight(spec, folder)


@stage
def picture(
    spec: FlightSpec, flight: RenderedFlight, store: str, metrics: Metrics, out: str
) -> None:
    storage.write_bytes(out, draw_picture(spec, flight, Store(store), metrics))
