"""Cracks that run from one section into the next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ..fuse.cracks import Crack
from ..fuse.merge import merge_pieces
from ..fuse.stretches import same_stretch
from ..geometry.lines import vertex_lengths
from .findings import Found

_APART = 10**9  # keeps one photo's two calibrations from being taken for the same
_MAX_SLACK_M = 0.75


def moved(crack: Crack, move: Callable[[Array], Array]) -> Crack:
    return replace(
        crack,
        pieces=[replace(piece, line_xyz=move(piece.line_xyz)) for piece in crack.pieces],
        branches_xyz=[move(line) for line in crack.branches_xyz],
        centre_xyz=move(crack.centre_xyz),
    )


def join_across_sections(by_section: list[list[Found]]) -> list[Found]:
    """Each section looks a little past its border, so the parts of such a crack overlap."""
    found = [one for section in by_section for one in section]
    if not found:
        return []
    sections = np.repeat(np.arange(len(by_section)), [len(section) for section in by_section])
    points = [one.face.to_site(np.concatenate(one.crack.branches_xyz))[::3] for one in found]
    owners = np.repeat(np.arange(len(found)), [len(own) for own in points])
    site_xyz, slack_m = np.concatenate(points), np.array([_slack_m(one) for one in found])
    kinds = np.array([one.crack.joint for one in found])

    pairs = [np.empty((0, 2), int)]
    for section in np.unique(sections):
        for kind in (False, True):
            alike = kinds[owners] == kind
            own, others = (
                np.flatnonzero(alike & side)
                for side in (sections[owners] == section, sections[owners] > section)
            )
            # Only the nearest, or two parallel cracks would be joined through each other.
            apart_m, nearest = KDTree(site_xyz[own]).query(
                site_xyz[others], distance_upper_bound=2 * slack_m.max()
            )
            near = np.isfinite(apart_m)
            a, b = owners[others[near]], owners[own[np.asarray(nearest)[near]]]
            touch = np.asarray(apart_m)[near] < slack_m[a] + slack_m[b]
            pairs.append(np.column_stack([a, b])[touch])
    links = np.unique(np.concatenate(pairs), axis=0)
    # Joints touch where they cross, and an open stretch must not be averaged into a tight one.
    pieces = [one.crack.pieces for one in found]
    links = links[
        np.array([not kinds[a] or same_stretch(pieces[a], pieces[b]) for a, b in links], bool)
    ].T
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), (len(found),) * 2)
    groups: dict[int, list[int]] = {}
    for number, label in enumerate(connected_components(graph, directed=False)[1].tolist()):
        groups.setdefault(label, []).append(number)
    return [_joined([found[n] for n in group], sections[group]) for group in groups.values()]


def _slack_m(one: Found) -> float:
    """Sections are calibrated apart, so they disagree by their whole uncertainty."""
    own_m = max(piece.slack_m for piece in one.crack.pieces)
    return min(_MAX_SLACK_M, max(own_m, one.crack.position_sigma_m))


def _joined(parts: list[Found], sections: Array) -> Found:
    main = max(parts, key=lambda one: one.crack.length_m)
    if len(parts) == 1:
        return main
    pieces = [
        replace(
            piece,
            frame=piece.frame + section * _APART,
            blob=(piece.blob[0] + section * _APART, piece.blob[1]),
            slack_m=_slack_m(one),
            line_xyz=main.face.from_site(one.face.to_site(piece.line_xyz)),
        )
        for one, section in zip(parts, sections.tolist(), strict=True)
        for piece in one.crack.pieces
    ]
    branches = merge_pieces(pieces)
    weights = np.concatenate([vertex_lengths(line) for line in branches])
    lengths_m = [one.crack.length_m for one in parts]
    crack = replace(
        main.crack,
        pieces=[replace(piece, frame=piece.frame % _APART) for piece in pieces],
        branches_xyz=branches,
        centre_xyz=np.average(np.concatenate(branches), axis=0, weights=weights),
        position_sigma_m=max(one.crack.position_sigma_m for one in parts),
        confidence=float(np.average([one.crack.confidence for one in parts], weights=lengths_m)),
    )
    return replace(main, crack=crack)
