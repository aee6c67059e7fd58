"""`canalscan detect` on a worker: a mask and an overlay for each picture."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any
from warnings import catch_warnings

import numpy as np

from ...infra import storage
from ...schemas.arrays import Array
from ...schemas.errors import InputError, PhotoError
from ..geometry.lines import line_length
from ..ingest.flight import list_photos
from ..ingest.header import read_header
from .decode import decode_rgb
from .trace import trace_cracks
from .whole import Findings, detect_picture, encode, overlay
from .worker import ModelOnWorker

CRACK_COLUMNS = (
    "photo",
    "left_px",
    "top_px",
    "right_px",
    "bottom_px",
    "length_px",
    "width_px",
    "confidence",
)
BOX_COLUMNS = (*CRACK_COLUMNS[:5], "class", "score")


@dataclass(frozen=True)
class Picture:
    name: str
    url: str
    size_bytes: int
    stem: str  # of its mask and overlay, folders included


@dataclass(frozen=True)
class Detected:
    name: str
    cracks: list[tuple[Any, ...]]
    boxes: list[tuple[Any, ...]]
    fault: str | None = None


def list_pictures(url: str, out: str) -> list[Picture]:
    if storage.exists(storage.join(out, "masks")) and not storage.exists(
        storage.join(out, "cracks.csv")
    ):
        raise InputError(
            f"{out} has a masks folder that detect did not make. Choose another --out."
        )
    if storage.is_file(url):
        path = PurePosixPath(url)
        return [Picture(path.name, url, storage.size_bytes(url), path.stem)]
    ours = tuple(storage.join(out, folder, "") for folder in ("masks", "overlays"))
    files = [file for file in list_photos(url) if not storage.join(url, file.path).startswith(ours)]
    stems = [str(PurePosixPath(file.path).with_suffix("")) for file in files]
    uses = Counter(stem.casefold() for stem in stems)
    return [
        Picture(
            file.path,
            storage.join(url, file.path),
            file.size_bytes,
            stem if uses[stem.casefold()] == 1 else file.path,
        )
        for file, stem in zip(files, stems, strict=True)
    ]


@dataclass(frozen=True)
class DetectPictures:
    model: ModelOnWorker
    out: str

    def __call__(self, pictures: list[Picture]) -> list[Detected]:
        detector, results = self.model.detector(), []
        for picture in pictures:
            try:
                with catch_warnings(action="ignore"):
                    read_header(picture.url, picture.size_bytes)  # refuses what is too large
                rgb = decode_rgb(storage.read_bytes(picture.url))
            except PhotoError as error:
                results.append(Detected(picture.name, [], [], str(error)))
                continue
            findings = detect_picture(rgb, detector)
            images = {
                "masks": (findings.mask * np.uint8(255), ".png"),
                "overlays": (overlay(rgb, findings), ".jpg"),
            }
            for folder, (image, suffix) in images.items():
                storage.write_bytes(
                    storage.join(self.out, folder, picture.stem + suffix), encode(image, suffix)
                )
            boxes = [
                (picture.name, *np.round(b[:4], 1).tolist(), b.label, round(b.score, 3))
                for b in findings.boxes
            ]
            results.append(Detected(picture.name, _crack_rows(picture.name, rgb, findings), boxes))
        return results


def _crack_rows(name: str, rgb: Array, findings: Findings) -> list[tuple[Any, ...]]:
    rows = []
    for _, group in groupby(trace_cracks(rgb, findings.probability), lambda trace: trace.blob):
        traces = list(group)
        pixels = np.concatenate([trace.line_px for trace in traces]).astype(float) + 0.5
        values = [
            *pixels.min(axis=0),
            *pixels.max(axis=0),
            sum(line_length(trace.line_px) for trace in traces),
            np.concatenate([trace.width_px for trace in traces]).mean(),
            np.concatenate([trace.probability for trace in traces]).mean(),
        ]
        rows.append((name, *np.round(values, 2).tolist()))
    return rows
