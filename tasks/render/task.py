from ...infra.stages import stage
from .flight import RenderedFlight, render_flight
from .spec import FlightSpec


@stage
def render(spec: FlightSpec, folder: str) -> RenderedFlight:
    return render_flight(spec, folder)
