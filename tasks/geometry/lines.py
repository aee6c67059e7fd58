"""Polylines as N x 2 or N x 3 arrays."""

from collections.abc import Sequence

import numpy as np

from ...schemas.arrays import Array


def step_lengths(line: Array) -> Array:
    """Return the distance from each vertex to the next."""
    steps = line[1:] - line[:-1]
    return np.sqrt(np.einsum("ij,ij->i", steps, steps))


def distance_along(line: Array) -> Array:
    """Return each vertex's distance from the start, along the line."""
    return np.concatenate([[0], np.cumsum(step_lengths(line))])


def line_length(line: Array) -> float:
    """Return a line's whole length."""
    return float(step_lengths(line).sum())


def vertex_lengths(line: Array) -> Array:
    """Return the length of line that each vertex stands for."""
    steps = np.concatenate([[0], step_lengths(line), [0]])
    return (steps[:-1] + steps[1:]) / 2


def resample(line: Array, spacing: float, values: Array | None = None) -> Array:
    """Interpolate `values`, by default the line itself, at even steps from end to end."""
    along = distance_along(line)
    steps = max(1, round(along[-1] / spacing))
    at = np.arange(steps + 1) / steps * along[-1]
    return np.array([np.interp(at, along, v) for v in (line if values is None else values).T]).T


def smooth(line: Array, sigma_vertices: float) -> Array:
    """Smooth a line with a Gaussian, leaving its ends where they are."""
    reach, last = int(4 * sigma_vertices + 0.5), len(line) - 1
    if not reach * last:
        return line.astype(float)
    # Mirrored through its ends again and again, a line repeats with a steady drift.
    laps, places = np.divmod(np.arange(-reach, last + reach + 1), 2 * last)
    lap = np.concatenate([line, 2.0 * line[-1] - line[-2::-1]], dtype=float)
    extended = lap[places] + laps[:, None] * (lap[-1] - lap[0])
    kernel = np.exp(np.square(np.arange(-reach, reach + 1) / sigma_vertices) / -2)
    kernel /= kernel.sum()
    return np.array([np.convolve(values, kernel, "valid") for values in extended.T]).T


def unit_normals(line_xy: Array, sigma_vertices: float) -> Array:
    """Return the unit normal at each vertex of the smoothed line."""
    smoothed = smooth(line_xy, sigma_vertices)
    padded = np.concatenate([smoothed[:1], smoothed, smoothed[-1:]])
    x, y = (padded[2:] - padded[:-2]).T
    return (np.array([-y, x]) / (np.hypot(x, y) + 1e-12)).T


def runs(mask: Array) -> list[slice]:
    """Return each unbroken stretch of True."""
    padded = np.concatenate([[False], mask, [False]])
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def line_ends(lines: Sequence[Array], vertices: int) -> tuple[Array, Array]:
    """Give both ends of each line in turn, and the unit direction of its last `vertices` there."""
    tips = np.array([line[[0, -1]] for line in lines])
    ways = tips - [(line[:vertices][-1], line[-vertices:][0]) for line in lines]
    ways = np.concatenate(ways)
    return np.concatenate(tips), ways / (np.linalg.norm(ways, axis=1, keepdims=True) + 1e-12)


def face_each_other(tips: Array, ways: Array, a: Array, b: Array) -> Array:
    """Tell whether the ends `a` and `b` each point to within 45 degrees of the other."""
    steps = tips[b] - tips[a]
    ahead = np.minimum(np.sum(steps * ways[a], axis=1), -np.sum(steps * ways[b], axis=1))
    return ahead * np.sqrt(2) >= np.linalg.norm(steps, axis=1)
