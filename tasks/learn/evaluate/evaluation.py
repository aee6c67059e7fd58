"""A model's figures on a labelled set, through the same code as `detect`."""

import heapq
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

import cv2
import numpy as np

from ....infra import storage
from ....infra.progress import progress_bar
from ....schemas.arrays import Array
from ....schemas.models import Evaluation, Rivals, Split
from ...readers.tables.writer import csv_bytes
from ...vision.detect.boxes import BoxDetector
from ...vision.detect.detector import Detector
from ...vision.detect.models import load_model, model_digest
from ...vision.detect.overlay import encode, overlay
from ...vision.detect.search import Detections, detect_picture
from ...vision.networks.weights_file import SHIPPED
from ..datasets.sample import Dataset, LabelledPicture, Sample, mask_boxes
from ..datasets.splits import source_photo
from .rivals import set_side_by_side
from .scores import Counts, box_counts, centreline_counts, pixel_counts

_WORST = 12
_PANEL_PX = 1200


def evaluate_model(
    dataset: Dataset, model: str | None, split: Split | str | None, out: str
) -> Evaluation:
    """Score a model on one split, by default test or else val, and write the results to `out`."""
    return _evaluate(dataset, model, split, out)[0]


def evaluate_models(
    dataset: Dataset, models: Sequence[str | None], split: Split | str | None, out: str
) -> Rivals:
    """Score each model into a folder of its own in `out`, and set them against the first."""
    for model in models:
        model_digest(model)  # a wrong name is refused before any work is done
    names = [f"{n}-{PurePath(model or 'shipped').stem}" for n, model in enumerate(models, 1)]
    counts = [
        _evaluate(dataset, model, split, storage.join(out, name))[1]
        for model, name in zip(models, names, strict=True)
    ]
    samples = _chosen(dataset, split)[1]
    photos, by_line = [source_photo(s.name) for s in samples], all(s.has_mask for s in samples)
    rivals = set_side_by_side(names, counts, photos, by_line)
    storage.write_bytes(storage.join(out, "models.json"), rivals.model_dump_json(indent=2).encode())
    return rivals


def judged_counts(detector: Detector, truth: LabelledPicture, by_line: bool) -> Counts:
    """Run a detector on a picture, and count its centreline pixels or its boxes."""
    detections = detect_picture(truth.rgb, detector)
    if by_line and truth.mask is not None:
        return centreline_counts(truth.judged(detections.line_mask()), truth.mask)
    found = (
        _box_rows(detections, ()) if detections.boxes else mask_boxes(truth.judged(detections.mask))
    )
    return box_counts(found, truth.boxes, False)


def _chosen(dataset: Dataset, split: Split | str | None) -> tuple[str, list[Sample]]:
    split = split or next((s for s in ("test", "val") if dataset.samples.get(s)), "test")
    everything = [sample for samples in dataset.samples.values() for sample in samples]
    return split, everything if split == "all" else dataset.split(split)  # pyright: ignore[reportArgumentType]


def _evaluate(
    dataset: Dataset, model: str | None, split: Split | str | None, out: str
) -> tuple[Evaluation, list[Counts]]:
    """Score a model and write its results. Also returns the counts of each picture."""
    split, samples = _chosen(dataset, split)
    loaded = load_model(model, model_digest(model))
    detector = loaded.detector
    finds_boxes, has_masks = isinstance(detector, BoxDetector), all(s.has_mask for s in samples)
    detect_picture(samples[0].load(dataset.classes).rgb, detector)  # the first call is slow

    totals: dict[str, Counts] = defaultdict(Counts)
    pixels, seconds, each, worst = 0, 0.0, [], []
    with progress_bar("Evaluating", len(samples)) as advance:
        for sample in samples:
            truth, started = sample.load(dataset.classes), time.perf_counter()
            detections = detect_picture(truth.rgb, detector)
            seconds, pixels = seconds + time.perf_counter() - started, pixels + detections.mask.size
            found = (
                _box_rows(detections, dataset.classes)
                if finds_boxes
                else mask_boxes(truth.judged(detections.mask))
            )
            counts = {
                "box": box_counts(found, truth.boxes, False),
                "class": box_counts(found, truth.boxes, True),
            }
            if has_masks and truth.mask is not None:
                counts["pixel"] = pixel_counts(truth.judged(detections.mask), truth.mask)
                counts["centreline"] = centreline_counts(
                    truth.judged(detections.line_mask()), truth.mask
                )
            for name, count in counts.items():
                totals[name] += count
            judged = counts["centreline" if has_masks else "box"]
            each.append(judged)
            if judged.mistakes and (len(worst) < _WORST or judged.mistakes > worst[0][0]):
                keep = heapq.heappush if len(worst) < _WORST else heapq.heappushpop
                keep(worst, (judged.mistakes, sample.name, _side_by_side(truth, detections)))
            advance(1)

    pixel, line = totals["pixel"], totals["centreline"]
    union = pixel.found + pixel.true - pixel.right
    crack_iou = pixel.right / union if has_masks and union else None
    evaluation = Evaluation(
        split=split,
        images=len(samples),
        box=totals["box"].score(),
        box_with_class=totals["class"].score()
        if finds_boxes and len(dataset.classes) > 1
        else None,
        pixel=pixel.score() if has_masks else None,
        crack_iou=crack_iou,
        mean_iou=None
        if crack_iou is None
        else (crack_iou + (pixels - union) / max(1, pixels - pixel.right)) / 2,
        centreline=line.score() if has_masks else None,
        false_centreline_px_per_mp=1e6 * (line.found - line.right) / pixels if has_masks else None,
        megapixels_per_s=pixels / 1e6 / seconds,
        device=loaded.device.partition(":")[0],
        size_mb=storage.size_bytes(model or str(SHIPPED)) / 1e6,
    )
    rows = [
        (s.name, c.found - c.right, c.true - c.recalled) for s, c in zip(samples, each, strict=True)
    ]
    _write(out, evaluation, rows, sorted(worst, reverse=True))
    return evaluation, each


def _box_rows(detections: Detections, classes: tuple[str, ...]) -> Array:
    numbers = {name: number for number, name in enumerate(classes)}
    return np.reshape([(*box[:4], numbers.get(box.label, -1)) for box in detections.boxes], (-1, 5))


def _side_by_side(truth: LabelledPicture, detections: Detections) -> bytes:
    """Draw the labels in green on the left, and the model's detections on the right."""
    labelled = truth.rgb.copy()
    if truth.mask is not None:
        labelled[truth.mask] = labelled[truth.mask] // 2 + np.array([0, 127, 0], np.uint8)
    else:
        for left, top, right, bottom, _ in truth.boxes.astype(int).tolist():
            cv2.rectangle(
                labelled, (left, top), (right, bottom), (0, 220, 0), 1 + len(labelled) // 1000
            )
    pair, shrink = (
        np.hstack([labelled, overlay(truth.rgb, detections)]),
        min(1, _PANEL_PX / max(labelled.shape)),
    )
    return encode(
        cv2.resize(pair, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA), ".jpg"
    )


def _write(
    out: str,
    evaluation: Evaluation,
    rows: list[tuple[str, int, int]],
    worst: list[tuple[int, str, bytes]],
) -> None:
    """Write the figures, the table of pictures, and the worst pictures."""
    pictures = {name: f"worst/{rank:02}.jpg" for rank, (_, name, _) in enumerate(worst, 1)}
    for rank in range(_WORST):
        url = storage.join(out, f"worst/{rank + 1:02}.jpg")
        if rank < len(worst):
            storage.write_bytes(url, worst[rank][2])
        elif storage.exists(url):  # from an earlier evaluation
            storage.delete(url)
    table = [
        (*row, pictures.get(row[0], "")) for row in sorted(rows, key=lambda row: -row[1] - row[2])
    ]
    storage.write_bytes(
        storage.join(out, "images.csv"), csv_bytes(("image", "false", "missed", "picture"), table)
    )
    storage.write_bytes(
        storage.join(out, "metrics.json"), evaluation.model_dump_json(indent=2).encode()
    )
