"""Any box model as a detector: the crack's line is traced inside each box."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.graph import MCP_Geometric

from ....schemas.arrays import Array
from ....schemas.photo_results import Window
from .detector import Box
from .tiles import Tiling

MIN_SCORE = 0.3
_OVERLAP = 0.4
_RIDGE_PX = 21


@dataclass(frozen=True)
class BoxDetector:
    predict: Callable[[Array], Array]  # pixels to rows of left, top, right, bottom, class, score
    tiling: Tiling
    classes: tuple[str, ...]
    crack_classes: tuple[str, ...] | None
    line_check: None = None

    def mark(self, rgb: Array, window: Window, probability: Array) -> list[Box]:
        found = []
        for tile in self.tiling.cut(rgb, window):
            pixels = self.tiling.shrunk(tile)
            rows = self.predict(pixels).astype(float)
            growth = np.divide(tile.pixels.shape[1::-1], pixels.shape[1::-1])
            corners = rows[:, :4].reshape(-1, 2, 2) * growth + (tile.left, tile.top)
            # A box that lies wholly in the halo is the next tile's to find.
            own = ((corners[:, 1] > tile.core[:2]) & (corners[:, 0] < tile.core[2:])).all(axis=1)
            rows[:, :4] = np.clip(corners, window[:2], window[2:]).reshape(-1, 4)
            found.append(rows[own & ((rows[:, 2:4] - rows[:, :2]).min(axis=1) >= 1)])
        rows = np.concatenate(found)
        sized = np.column_stack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
        kept = cv2.dnn.NMSBoxes(sized.tolist(), rows[:, 5].tolist(), MIN_SCORE, _OVERLAP)
        boxes = [
            Box(left, top, right, bottom, self._name(int(number)), score)
            for left, top, right, bottom, number, score in rows[list(kept)].tolist()
        ]
        for box in reversed(boxes):
            if self.crack_classes is None or box.label in self.crack_classes:
                _draw_line(rgb, box, probability)
        return boxes

    def _name(self, number: int) -> str:
        return self.classes[number] if number < len(self.classes) else f"class {number}"


def _draw_line(rgb: Array, box: Box, probability: Array) -> None:
    """The darkest way along the box: a crack touches both ends of the box drawn round it."""
    left, top, right, bottom = (round(side) for side in box[:4])
    x, y = max(0, left - _RIDGE_PX), max(0, top - _RIDGE_PX)
    green = rgb[y : bottom + _RIDGE_PX, x : right + _RIDGE_PX, 1].astype(np.float32)
    ridge = cv2.morphologyEx(
        cv2.GaussianBlur(green, (0, 0), 1), cv2.MORPH_BLACKHAT, np.ones((_RIDGE_PX,) * 2)
    )
    ridge = ridge[top - y : bottom - y, left - x : right - x]
    if min(ridge.shape) < 1:
        return
    upright = ridge.shape[0] > ridge.shape[1]
    along = ridge.T if upright else ridge
    # Capped, so that a joint darker than the crack is no better a way than the crack.
    strength = np.minimum(along / (np.quantile(along.max(axis=0), 0.3) + 1e-3), 1)
    search = MCP_Geometric(1 / (0.03 + strength**3))
    costs = search.find_costs([(row, 0) for row in range(along.shape[0])])[0]
    path = np.array(search.traceback((int(costs[:, -1].argmin()), along.shape[1] - 1)))
    line = (path if upright else path[:, ::-1]) + (left, top)
    # The model has already accepted the box, so its line must pass the tracer's own thresholds.
    level = round(255 * np.interp(box.score, (MIN_SCORE, 1), (0.98, 1)))
    cv2.polylines(probability, [line.astype(np.int32)], False, level, 2)
