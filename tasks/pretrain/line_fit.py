"""Training the line check on what the crack network marks, rightly and wrongly."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from ...schemas.arrays import Array
from ...schemas.photo_results import Window
from ..learn.train.trainer import Trainer, choose_device
from ..render.noise import log_uniform
from ..vision.detect.blobs import find_blobs
from ..vision.detect.detector import Detector
from ..vision.detect.line_check import straighten
from ..vision.detect.profile import Clarity
from ..vision.detect.trace import trace_blob
from ..vision.networks.linenet import LineNet
from ..vision.networks.weights_file import STRIP_FIGURES, STRIP_GAP, STRIP_SAMPLES
from .backgrounds import outdoors
from .camera import photograph, random_exposure
from .compose import CRACK_BIT, UNSURE_BIT, compose_example
from .photos import Photos
from .scene import grow
from .supply import Budget

UNKNOWN, CRACK, SOUND = 0, 1, 2
_SCENES = 24  # drawn for each whole photo, most of them hard ones, since false lines are rare
_AERIAL_SCENES = 6
_SAMPLE_CUTS = 256
_SOUND_WEIGHT = 0.8  # a crack that is dropped costs more than a false one that is kept


def keep_lines(photos: Photos, detector: Detector, folder: Path, budget: Budget) -> None:
    """Trace pictures, and keep each line's strip with a last column of labels."""
    rng, strips = np.random.default_rng(budget.seed), []
    for _ in budget.progress():
        for planes in (
            _whole_photo(rng, photos),
            *(_cracked_paving(rng, photos) for _ in range(_AERIAL_SCENES)),
            *(compose_example(rng, photos, n % 3 > 0) for n in range(_SCENES)),
        ):
            strips += labelled_strips(planes, detector)
    folder.mkdir(exist_ok=True)
    np.save(folder / f"{budget.seed}.npy", np.concatenate(strips))


def _whole_photo(rng: np.random.Generator, photos: Photos) -> Array:
    """Shrink and photograph a large photo, which shows real joints from end to end."""
    photo, scale = photos.traced[rng.integers(len(photos.traced))], log_uniform(rng, 0.2, 0.7)
    rgb, planes = (
        np.rot90(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), turns)
        for turns in [int(rng.integers(4))]
        for image in (photo.rgb, photo.planes)
    )
    mean = rgb[::8, ::8].mean((0, 1), np.float32)
    light = (mean + (rgb - mean) * log_uniform(rng, 0.9, 2)) * (rng.uniform(0.65, 1.1) / 255)
    bits = (planes[..., 0] > 0) * CRACK_BIT + (planes[..., 1] > 0) * UNSURE_BIT
    return np.dstack([photograph(light, random_exposure(rng, faulty=0.1)), bits.astype(np.uint8)])


def _cracked_paving(rng: np.random.Generator, photos: Photos) -> Array:
    """Photograph real paving from the air, whose cracks are faint and soft, as water trails are.

    Every line that the crack network marks well inside it is taken for a crack.
    """
    scene = outdoors(rng, replace(photos, aerial=[p for p in photos.aerial if p.is_cracked]))
    bits = np.where(grow(~scene.unsure, 16), UNSURE_BIT, CRACK_BIT).astype(np.uint8)
    light = scene.rgb * rng.uniform(0.7, 1.1)
    light += rng.random() * (light.mean(axis=2, keepdims=True) - light)
    return np.dstack([photograph(light, random_exposure(rng, faulty=0)), bits])


def labelled_strips(planes: Array, detector: Detector) -> Iterator[Array]:
    rgb, probability = np.ascontiguousarray(planes[..., :3]), np.zeros_like(planes[..., 3])
    detector.mark(rgb, Window(0, 0, *rgb.shape[1::-1]), probability)
    crack = grow(planes[..., 3] & CRACK_BIT, 3)
    unsure = grow(crack, 3) | grow(planes[..., 3] & UNSURE_BIT, 2)
    labels = np.select([crack, unsure], [CRACK, UNKNOWN], SOUND).astype(np.uint8)
    for blob in find_blobs(probability):
        for trace, _ in trace_blob(rgb, probability, blob, 0, lambda _: Clarity()):
            values, vertices = straighten(rgb, probability, trace, blob.evidence)
            columns, rows = trace.line_px.round().astype(int).clip(0, np.r_[rgb.shape[1::-1]] - 1).T
            nearest = vertices.round().astype(int).clip(-1, len(rows))
            truth = np.append(labels[rows, columns], UNKNOWN)[nearest]
            gap = ((0, STRIP_GAP), (0, 0))
            yield np.pad(np.c_[values, truth].astype(np.uint8), gap)


def fit_lines(network: LineNet, folder: Path, budget: Budget, rate: float) -> None:
    """Train `network` in place on the kept strips, laid end to end."""
    cuts = torch.from_numpy(np.concatenate([np.load(p) for p in sorted(folder.glob("*.npy"))]))
    true, false = ((cuts[:, -1] == label).nonzero()[:, 0] for label in (CRACK, SOUND))
    trainer, mean = Trainer(network, choose_device(None), budget.steps, rate), 0.0
    for spent in budget.progress():
        middles = torch.cat(
            [own[torch.randint(len(own), (budget.batch // 2,))] for own in (true, false)]
        )
        spans = middles[:, None] // 2 * 2 + torch.arange(-_SAMPLE_CUTS // 2, _SAMPLE_CUTS // 2)
        batch = cuts[spans % len(cuts)].to(trainer.device)
        batch = batch.flip(1) if trainer.step % 2 else batch
        samples = batch[..., STRIP_FIGURES:-1].unflatten(2, (STRIP_SAMPLES, 3))
        samples = samples.flip(2) if trainer.step % 4 > 1 else samples
        with trainer.autocast():
            logits = network(torch.cat([batch[..., :STRIP_FIGURES], samples.flatten(2)], dim=2))
        crack, sound = (batch[:, ::2, -1] == label for label in (CRACK, SOUND))
        weights = crack + _SOUND_WEIGHT * sound
        loss = functional.binary_cross_entropy_with_logits(logits.float(), crack.float(), weights)
        loss = loss / weights.mean()
        trainer.learn(loss, spent)
        mean += (loss.item() - mean) / min(trainer.step, 200)
        if trainer.step % 500 == 0:
            figures = (trainer.step, len(true), len(false), mean)
            logging.info("Step %d on %d true and %d false cuts: loss %.3f", *figures)
    network.cpu().eval()
