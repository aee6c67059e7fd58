"""What an owner has taught the surface model: samples of their own ground, by material."""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from scipy.special import softmax

from ....infra import storage
from ....schemas.arrays import Array
from ....schemas.coverage import MATERIALS
from ..detect.cpu import read_graph
from ..detect.models import is_onnx
from ..networks.weights_file import OWN_SURFACE, extra_bytes, graph_paths
from .networks import HEAD_START, shares_and_features

# Cosines to the nearest sample. Below the first, the shipped model's answer stands untouched.
UNLIKE, ALIKE = 0.3, 0.4
_SHARPNESS = 80
AS_SHIPPED = len(MATERIALS)  # the material of a sample of ground that no polygon marked


@cache
def _statistics() -> list[Array]:
    """Read each feature's mean and variance over all the ground that the head was trained on."""
    layers = read_graph(graph_paths().surface.read_bytes()).get_ordered_ops()
    head = next(layer for layer in layers if layer.get_type_name() == HEAD_START)
    return [np.array(head.input_value(number).get_node().get_data()) for number in (3, 4)]


def directions(features: Array) -> Array:
    """Turn features into unit vectors, whose products say how alike two pieces of ground are."""
    mean, variance = _statistics()
    standard = (features - mean) / np.sqrt(variance)
    return standard / np.linalg.norm(standard, axis=-1, keepdims=True)


@dataclass(frozen=True)
class OwnSurface:
    """Overrules the shipped model on ground that looks like a sample, and so forgets no other."""

    samples: Array  # rows of the material's place in MATERIALS, then the backbone's features

    def shares(self, rgb: Array) -> Array:
        shares, features = shares_and_features(rgb)
        cosines = directions(features) @ directions(self.samples[:, 1:]).T
        materials = np.eye(AS_SHIPPED + 1)[self.samples[:, 0].astype(int)]
        nearest = softmax(_SHARPNESS * cosines, axis=-1) @ materials
        planes = [cosines.max(axis=-1), *np.moveaxis(nearest, -1, 0)]
        cosine, *own, left = (cv2.resize(plane, shares.shape[1::-1]) for plane in planes)
        say = np.clip((cosine - UNLIKE) / (ALIKE - UNLIKE), 0, 1)[..., None]
        shares[..., :-1] += say * (np.dstack(own) + (left[..., None] - 1) * shares[..., :-1])
        return shares


@lru_cache(maxsize=2)
def load_own_surface(url: str | None, digest: str) -> OwnSurface | None:
    """Load the samples in a model's file, once a process. None if it has none."""
    if not url or is_onnx(url) or not (data := extra_bytes(storage.read_bytes(url), OWN_SURFACE)):
        return None
    return OwnSurface(np.frombuffer(data, np.float32).reshape(-1, 1 + len(_statistics()[0])))
