"""Weights files, as far as they can be handled without importing torch."""

import json
from pathlib import Path
from typing import NamedTuple

from ....schemas.errors import InputError
from ....schemas.models import ModelSpec

SHIPPED = Path(__file__).parent / "weights" / "cracknet.safetensors"
EXTRA = "extra/"  # starts the names of the tensors that are not weights
OWN_CHECK = "lines"  # the one that holds a fine-tuned line check's graph
OWN_SURFACE = "surface"  # the one that holds samples of an owner's ground
CELL_PX = 4  # the shipped network answers for a square of pixels of this side at once
SCOUT_CELL_PX = 32
SURFACE_CELL_PX, BACKBONE_WIDTH = 7, 384
GLANCE_SHRINK = 3  # beyond the copy that the surface network sees
CLARITY_PATCH_PX = 64
STRIP_SAMPLES, STRIP_FIGURES = 32, 8  # in each cut across a line
STRIP_GAP = 32  # blank cuts between two lines: the line check's longest step


class GraphPaths(NamedTuple):
    """Where the graphs that a CPU runs are kept."""

    floats: Path
    int8: Path
    scout: Path
    surface: Path
    glance: Path
    clarity: Path
    lines: Path


def graph_paths(weights: Path = SHIPPED) -> GraphPaths:
    """Return the ONNX files that lie beside the weights, for the CPU."""
    own = (weights.with_suffix(f"{kind}.onnx") for kind in ("", ".int8", ".scout"))
    others = (weights.with_name(f"{name}.onnx") for name in GraphPaths._fields[3:])
    return GraphPaths(*own, *others)


class CpuGraphs(NamedTuple):
    """A crack model as a CPU runs it, in ONNX."""

    floats: bytes
    int8: bytes
    scout: bytes


def shipped_graphs() -> CpuGraphs:
    return CpuGraphs(*(getattr(graph_paths(), name).read_bytes() for name in CpuGraphs._fields))


def shipped_line_check() -> bytes:
    return graph_paths().lines.read_bytes()


def own_graphs(data: bytes) -> CpuGraphs | None:
    """Read the graphs that fine-tuning saves in a weights file, if it has them."""
    graphs = [graph for name in CpuGraphs._fields if (graph := extra_bytes(data, name))]
    return CpuGraphs(*graphs) if len(graphs) == len(CpuGraphs._fields) else None


def extra_bytes(data: bytes, name: str) -> bytes | None:
    """Read an extra tensor of a weights file as it is stored. None if it is absent or cut short."""
    start = 8 + int.from_bytes(data[:8], "little")
    first, last = json.loads(data[8:start]).get(EXTRA + name, {}).get("data_offsets", (0, 0))
    return data[start + first : start + last] if first < last <= len(data) - start else None


def read_spec(data: bytes, url: str) -> ModelSpec:
    """Read the settings in a .safetensors file's header."""
    # The library reads metadata only from a local path, and this file may be in a bucket.
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return ModelSpec.model_validate_json(header["__metadata__"]["settings"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{url} is not a model. Give a .safetensors file from `canalscan train`, or an .onnx "
            "file. PyTorch's .pt files can run code when opened, so export those to ONNX."
        ) from error
