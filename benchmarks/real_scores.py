"""A run over a rendered scene, set beside the scene's truth: as figures, and as a picture."""

from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from canalscan.tasks.render.canal import Canal
from canalscan.tasks.render.collage import Collage
from canalscan.tasks.render.spec import FlightSpec

_NEAR_M = 0.04
_SAME_CRACK_M = 0.15
_STATUS_BGR = {
    "gap": (255, 0, 255),
    "too_coarse": (255, 0, 130),
    "poor_image": (0, 220, 255),
    "obscured": (0, 120, 255),
    "not_lining": (255, 120, 0),
}


class Outcome:
    """All shapes are in metres of chainage and girth, so lengths and areas are over the surface.

    Lines and shares are scored within the ground that the flight was planned for, less a rim.
    """

    def __init__(self, spec: FlightSpec, scene: Path, store: Path, flight: str) -> None:
        self._canal = Canal(spec)
        self.area = shapely.box(*self._canal.canvas_box_m().ravel()).buffer(-0.5)
        self.rows, self.coverage = (
            self._on_canvas(
                gpd.read_parquet(store / layer).query(
                    "flight == @flight", local_dict={"flight": flight}
                )
            )
            for layer in ("cracks", "coverage")
        )
        self.true = self._on_canvas(gpd.read_file(scene / "truth/cracks.geojson"))
        self.true["width_mm"] = pd.read_csv(scene / "truth/checkpoints.csv").width_mm
        self.ground = {
            path.stem: self._on_canvas(gpd.read_file(path)).union_all()
            for name in ("bare", "hidden", "other")
            if (path := scene / f"truth/{name}.geojson").exists()
        }
        self.inspected = self.coverage[self.coverage.status == "inspected"].union_all()

    def _on_canvas(self, rows: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        canal = self._canal
        # Cut short first, since a straight edge bends where the bank meets the berm.
        shapes = shapely.transform(
            shapely.segmentize(rows.geometry.to_numpy(), 3e-6),
            lambda lonlat: canal.to_canvas_m(canal.grid.to_xy(lonlat)),
        )
        columns = pd.DataFrame(rows.drop(columns="geometry")).reset_index(drop=True)
        return gpd.GeoDataFrame(columns, geometry=shapely.make_valid(shapes))

    def lines(self) -> dict[str, object]:
        """Precision, recall and F1 by length. A line that is published twice counts twice."""
        found, true = (t.intersection(self.area) for t in (self.rows, self.true))
        precision = _share_near(found, self.true, _NEAR_M).dot(found.length) / found.length.sum()
        recall = _share_near(true, self.rows, _NEAR_M).dot(true.length) / true.length.sum()
        return {
            "precision": precision,
            "recall": recall,
            "F1": 2 * precision * recall / (precision + recall),
            "true m": round(true.length.sum()),
            "rows": len(self.rows),
        }

    def surfaces(self) -> dict[str, object]:
        figures: dict[str, object] = {}
        for name, shape in self.ground.items():
            if (part := shape & self.area).area:
                figures[f"{name} inspected"] = (part & self.inspected).area / part.area
        on_concrete = _share_near(self.rows, gpd.GeoSeries([self.ground["bare"]]), _NEAR_M)
        figures["rows off concrete"] = int((on_concrete < 0.5).sum())
        return figures

    def drawn_cracks(self) -> dict[str, object]:
        """A crack is on inspected ground if nine tenths of it are, and found if half of it is."""
        true = self.true
        due = true.intersection(self.inspected).length > 0.9 * true.length
        found = _share_near(true, self.rows, _SAME_CRACK_M) > 0.5
        pairs = [
            (row.width_mm, row.width_sigma_mm, true.width_mm[true.distance(point).idxmin()])
            for row in self.rows[self._is_true()].itertuples()
            for point in [row.geometry.interpolate(0.5, normalized=True)]
        ]
        width_mm, sigma_mm, true_mm = np.reshape(pairs, (-1, 3)).T
        return {
            "inspected": (self.inspected & self.area).area / self.area.area,
            "found on inspected": f"{(found & due).sum()}/{due.sum()}",
            "found in all": f"{found.sum()}/{len(true)}",
            "false": int((~self._is_true()).sum()),
            "widths in 2 sigma": f"{(abs(width_mm - true_mm) <= 2 * sigma_mm).sum()}/{len(pairs)}",
            "width ratio": pd.Series(width_mm / true_mm).median(),
        }

    def false_cracks(self) -> dict[str, object]:
        hectares = self.inspected.area / 1e4
        return {"false": int((~self._is_true()).sum()), "inspected ha": hectares}

    def _is_true(self) -> np.ndarray:
        return _share_near(self.rows, self.true, _SAME_CRACK_M) > 0.5

    def draw(self, collage: Collage, path: Path) -> None:
        """The ground, tinted where it is not inspected. Truth is green, published lines are red."""
        rgb, origin_m = collage.canvas(np.zeros(2), np.zeros(2))
        picture = np.ascontiguousarray(rgb[::2, ::2, ::-1])

        def pixels(shapes: object, shift_px: int = 0) -> list[np.ndarray]:
            return [
                np.rint((shapely.get_coordinates(part) - origin_m) / collage.pixel_m / 2).astype(
                    np.int32
                )
                + shift_px
                for part in shapely.get_parts(shapes)
                if not part.is_empty
            ]

        tinted = picture.copy()
        for piece in self.coverage[self.coverage.status != "inspected"].itertuples():
            rings = shapely.get_rings(shapely.get_parts(piece.geometry))
            cv2.fillPoly(tinted, pixels(rings), _STATUS_BGR[piece.status])
        picture = cv2.addWeighted(picture, 0.65, tinted, 0.35, 0)
        outlines = shapely.boundary([collage.bare, self.area])
        cv2.polylines(picture, pixels(outlines), False, (255, 255, 255), 2)
        # Each is set a little aside, so that the crack itself stays in view.
        cv2.polylines(picture, pixels(self.true.geometry.to_numpy(), -5), False, (0, 230, 0), 2)
        cv2.polylines(picture, pixels(self.rows.geometry.to_numpy(), 5), False, (0, 0, 255), 2)
        cv2.imwrite(str(path), picture)


def _share_near(lines: gpd.GeoSeries, others: gpd.GeoSeries, within_m: float) -> np.ndarray:
    """The share of each line's length that lies within reach of any of `others`."""
    near = shapely.union_all(shapely.buffer(others.geometry.to_numpy(), within_m))
    shapes = lines.geometry.to_numpy()
    return shapely.length(shapely.intersection(shapes, near)) / shapely.length(shapes).clip(1e-9)
