"""The demo's picture of its result."""

import io

import numpy as np
import shapely
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from shapely.geometry.base import BaseGeometry

from ...infra import storage
from ...infra.store import Store
from ...schemas.layers import COVERAGE, CRACKS, OBSERVATIONS
from ...schemas.metrics import Metrics
from ..detect.decode import decode_rgb
from ..tables.reader import read_table
from .canal import Canal
from .flight import RenderedFlight
from .spec import FlightSpec

_COLOURS = {"low": "#2b83ba", "moderate": "#e0a400", "high": "#e8590c", "critical": "#b0003a"}
_CHIPS = 4


def draw_picture(spec: FlightSpec, flight: RenderedFlight, store: Store, metrics: Metrics) -> bytes:
    canal, pointer = Canal(spec), store.pointers()[0]
    cracks, coverage, observations = (
        store.read(pointer, layer) for layer in (CRACKS, COVERAGE, OBSERVATIONS)
    )
    figure = Figure((11, 5.6), layout="constrained")
    left, right = np.ravel(figure.subfigures(1, 2, width_ratios=(1.25, 1)))  # pyright: ignore[reportCallIssue, reportArgumentType]
    axes = left.add_subplot(aspect="equal", xlabel="Chainage (m)", ylabel="Offset (m)")

    def on_map(shape: BaseGeometry) -> np.ndarray:
        return canal.to_places_m(canal.grid.to_xy(shapely.get_coordinates(shape))).T

    for shape, status in zip(coverage.geometry, coverage["status"], strict=True):
        fill = "#eceae4" if status == "inspected" else "#f6c9c9"
        axes.fill(*on_map(shape.exterior), facecolor=fill, edgecolor="white", linewidth=1.2)
    for shape, hazard in zip(cracks.geometry, cracks["hazard"], strict=True):
        for branch in shape.geoms:
            axes.plot(*on_map(branch), color=_COLOURS[hazard], linewidth=2)
    truth = read_table(flight.checkpoints)
    centres = shapely.multipoints(np.column_stack([truth.degrees("lon"), truth.degrees("lat")]))
    (marks,) = axes.plot(*on_map(centres), "k+", markersize=7, label="true centre")  # pyright: ignore[reportArgumentType]
    keys = [
        Line2D([], [], color=colour, linewidth=2, label=name) for name, colour in _COLOURS.items()
    ]
    left.legend(handles=[*keys, marks], loc="outside lower center", ncols=5, frameon=False)
    axes.invert_yaxis()

    by_width = cracks.sort_values("width_mm", ascending=False)
    shown = by_width.iloc[
        np.unique(np.linspace(0, len(cracks) - 1, min(_CHIPS, len(cracks))).astype(int))
    ]
    for number, (_, crack) in enumerate(shown.iterrows(), 1):
        views = observations[observations["crack_id"] == crack["crack_id"]]
        view = views.iloc[int(np.argmax(shapely.length(np.asarray(views["geometry"]))))]
        chip = right.add_subplot(2, 2, number)
        rgb = decode_rgb(storage.read_bytes(storage.join(flight.photos, view["path"])))
        box = np.array([view[f"{side}_px"] for side in ("left", "top", "right", "bottom")])
        size = min(int(np.max(box[2:] - box[:2])) + 60, *rgb.shape[:2])
        x, y = np.clip((box[:2] + box[2:] - size) / 2, 0, np.array(rgb.shape[1::-1]) - size).astype(
            int
        )
        chip.imshow(rgb[y : y + size, x : x + size], extent=(x, x + size, y + size, y))
        for line in view["line_px"]:
            chip.plot(
                *np.stack(line).T, color=_COLOURS[str(crack["hazard"])], linewidth=7, alpha=0.3
            )
        title = (
            f"{crack['length_m']:.1f} m long, {crack['width_mm']:.0f} mm wide: {crack['hazard']}"
        )
        chip.set_title(title, fontsize=10)
        chip.set(xlim=(x, x + size), ylim=(y + size, y), xticks=[], yticks=[])
    found = f"{metrics.matched} of {metrics.matched + metrics.missed} cracks found"
    found += f", {metrics.extra} false"
    figure.suptitle(f"Rendered flight: {found}, position RMSE {metrics.rmse_m or np.nan:.3f} m")
    png = io.BytesIO()
    figure.savefig(png, dpi=100)
    return png.getvalue()
