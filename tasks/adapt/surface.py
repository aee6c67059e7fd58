"""Teaches the surface model an owner's ground, from a few polygons on their photos."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save
from scipy.cluster.hierarchy import fcluster, ward

from ...infra import storage
from ...infra.progress import tracked
from ...schemas.arrays import Array
from ...schemas.coverage import MATERIALS
from ...schemas.errors import InputError
from ...schemas.models import SCALES_MM_PER_PX, SurfaceScore, SurfaceSummary
from ..learn.datasets.sample import Dataset, Sample
from ..learn.train.session import check_new_weights
from ..vision.networks.weights_file import (
    EXTRA,
    OWN_SURFACE,
    SHIPPED,
    SURFACE_CELL_PX,
    read_spec,
    shipped_graphs,
)
from ..vision.pyramid import Pyramid, shrunk
from ..vision.surface.judge import judge_photo
from ..vision.surface.materials import view_shrinks
from ..vision.surface.networks import shares_and_features
from ..vision.surface.own_surface import (
    AS_SHIPPED,
    UNLIKE,
    OwnSurface,
    directions,
)

_NAMES = {name: number for number, name in enumerate(MATERIALS)} | {"lining": 0}
_SAMPLES, _MOST_PATCHES = 24, 600  # of each material
_MOST_PHOTOS = 20
_PATCH_PX = 2 * SURFACE_CELL_PX
_TILE_PATCHES = 44
_INSIDE = 0.8  # of a patch, for a polygon to speak for it
_OFTEN = 0.15  # of a material's patches


class Patches(NamedTuple):
    features: Array
    drawn: Array  # the material of the polygon that each lies in, or AS_SHIPPED
    shipped: Array  # what the shipped model takes each for

    @property
    def is_labelled(self) -> bool:
        return bool((self.drawn != AS_SHIPPED).any())


def adapt_surface(
    dataset: Dataset, out: str, mm_per_px: float, model: str | None
) -> SurfaceSummary:
    """Write `model` into `out` with samples of the polygons' ground, and score those.

    Each photo is scored with the samples of the others alone.
    """
    check_new_weights(out)
    if not SCALES_MM_PER_PX[0] <= mm_per_px <= SCALES_MM_PER_PX[1]:
        raise InputError(
            "The scale must be from {:g} to {:g} mm a pixel.".format(*SCALES_MM_PER_PX)
        )
    start = storage.read_bytes(url := model or str(SHIPPED))
    spec = read_spec(start, url)
    photos = [sample for own in dataset.samples.values() for sample in own if sample.shapes]
    _check(dataset, photos)
    patches = [
        _patches(photo, mm_per_px) for photo in tracked(photos, "Reading polygons", len(photos))
    ]
    if not any(one.is_labelled for one in patches):
        side_m = (
            _PATCH_PX * min(view_shrinks(photos[0].load(()).rgb.shape, mm_per_px)) * mm_per_px / 1e3
        )
        raise InputError(f"The polygons are too small. Draw them at least {2 * side_m:.1f} m wide.")

    totals: dict[int, Array] = defaultdict(lambda: np.zeros(3))
    for number, photo in enumerate(tracked(photos, "Scoring", len(photos))):
        others = patches[:number] + patches[number + 1 :]
        if any(one.is_labelled for one in others):
            for material, counts in _called_lining(photo, mm_per_px, _own_surface(others)):
                totals[material] += counts

    graphs = {} if model else shipped_graphs()._asdict()
    extra = {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
    extra[OWN_SURFACE] = _own_surface(patches).samples
    tensors = load(start) | {EXTRA + name: values for name, values in extra.items()}
    storage.write_bytes(out, save(tensors, {"settings": spec.model_dump_json()}))
    scores = {
        MATERIALS[material]: SurfaceScore(old=old / cells, new=new / cells)
        for material, (cells, old, new) in sorted(totals.items())
        if cells
    }
    return SurfaceSummary(photos=len(photos), called_lining=scores)


def _check(dataset: Dataset, photos: list[Sample]) -> None:
    if not photos or not all(photo.has_mask for photo in photos):
        raise InputError(
            f"{dataset.url} needs polygons, in COCO or YOLO layout; not boxes or masks."
        )
    if unknown := [name for name in dataset.classes if name.lower() not in _NAMES]:
        raise InputError(f"{unknown[0]!r} is no material. Name polygons {', '.join(_NAMES)}.")
    if len(photos) > _MOST_PHOTOS:
        raise InputError(f"{len(photos)} photos have polygons; the limit is {_MOST_PHOTOS}.")


def _labelled(photo: Sample) -> Iterator[tuple[int, Array, Array]]:
    """List each material that a photo has polygons of, with the photo and their mask."""
    for name in sorted({shape.label for shape in photo.shapes}):
        picture = photo.load((name,))
        yield _NAMES[name.lower()], picture.rgb, np.float32(picture.mask)  # pyright: ignore


def _patches(photo: Sample, mm_per_px: float) -> Patches:
    """Describe all of a photo, from as far and as near as a run looks."""
    labelled, parts = list(_labelled(photo)), []
    for shrink in view_shrinks((rgb := labelled[0][1]).shape, mm_per_px):
        small = shrunk(rgb, shrink)
        inside = [shrunk(mask, shrink * _PATCH_PX) >= _INSIDE for _, _, mask in labelled]
        drawn = np.select(inside, [material for material, _, _ in labelled], AS_SHIPPED)
        side = _TILE_PATCHES
        for top, left in product(*(range(0, count, side) for count in drawn.shape)):
            own = drawn[top : top + side, left : left + side]
            rows, columns = np.multiply(own.shape, _PATCH_PX)
            tile = small[top * _PATCH_PX :, left * _PATCH_PX :][:rows, :columns]
            shares, features = shares_and_features(tile)
            shipped = shares[::2, ::2, :-1].argmax(axis=2)
            parts.append((features.reshape(own.size, -1), own.ravel(), shipped.ravel()))
    return Patches(*map(np.concatenate, zip(*parts, strict=True)))


def _own_surface(photos: list[Patches]) -> OwnSurface:
    """Sample each material's polygons, and the ground outside them, which keeps its old answer."""
    features, drawn, shipped = map(np.concatenate, zip(*photos, strict=True))
    outside = drawn == AS_SHIPPED
    samples = np.vstack([_samples(features[drawn == m], m) for m in np.unique(drawn[~outside])])
    # Ground outside is left out if it may be more of what a polygon corrects.
    for material in np.unique(drawn[~outside]):
        answers = np.bincount(shipped[drawn == material], minlength=len(MATERIALS))
        mistaken = (answers > _OFTEN * answers.sum()) & (np.arange(len(MATERIALS)) != material)
        cosines = directions(features) @ directions(samples[samples[:, 0] == material, 1:]).T
        outside &= ~(mistaken[shipped] & (cosines.max(axis=1) > UNLIKE))
    kept = (
        _samples(features[outside & (shipped == m)], AS_SHIPPED)
        for m in np.unique(shipped[outside])
    )
    return OwnSurface(np.vstack([samples, *kept]))


def _samples(features: Array, material: int) -> Array:
    """Group patches by their looks, and give the mean of each group after the material."""
    features, groups = features[:: len(features) // _MOST_PATCHES + 1], np.ones(1)
    if len(features) > 1:
        groups = fcluster(ward(directions(features)), _SAMPLES, "maxclust")
    means = [features[groups == group].mean(axis=0) for group in np.unique(groups)]
    return np.insert(means, 0, material, axis=1)


def _called_lining(photo: Sample, mm_per_px: float, own: OwnSurface) -> Iterator[tuple[int, Array]]:
    """Count each material's cells, and those that the shipped and the taught model call lining."""
    labelled = list(_labelled(photo))
    maps = [
        judge_photo(Pyramid(labelled[0][1]), mm_per_px, ("concrete",), one)[0]
        for one in (None, own)
    ]
    for material, _, mask in labelled:
        counts = []
        for surface in maps:
            inside = shrunk(mask, surface.cell_px) >= _INSIDE
            lining = surface.lining[: inside.shape[0], : inside.shape[1]] > 127
            counts.append(lining[inside].sum() / max(1, inside.sum()))
        yield material, mask.sum() * np.array([1, *counts])
