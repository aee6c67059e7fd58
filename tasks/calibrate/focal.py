"""Finds focal lengths that are too far from the tags' for the adjustment to reach."""

from dataclasses import replace

import numpy as np

from ...schemas.arrays import Array
from ...schemas.frames import Lens, Pose
from ..geometry.camera import Camera
from ..geometry.lens import zoomed_lens
from ..geometry.terrain import Terrain
from ..survey import Ties
from .adjust import Solution, adjust
from .unknowns import Unknowns, lay_out

_FAR_SHARE = 0.12  # three sigma of a nominal focal length
_FREE_SHARE = 0.5  # a prior that leaves the focal length to the ties
_STEPS, _LONGEST_STEP, _SETTLED_SHARE = 10, 2.0, 0.05
_CERTAIN_SIGMAS = 4
_SHARP_SHARE = 0.015  # one sigma; a focal length less sure than this may only have drifted
_USUAL_RELIEF_MISFIT = 0.01


def focal_is_in_doubt(cameras: list[Camera], unknowns: Unknowns, solution: Solution) -> bool:
    """Whether the ties pulled a focal length past its prior, or fit the DSM or each other badly."""
    focal = unknowns.blocks["lens"][:, 0]
    held = (np.abs(solution.values[focal]) <= unknowns.sigma[focal]).all()
    return (
        not held
        or solution.relief_misfit > _USUAL_RELIEF_MISFIT
        or solution.fits_badly(cameras[0].lens)
    )


def found_lenses(
    cameras: list[Camera],
    ties: list[Ties],
    poses: list[Pose],
    strips: Array,
    terrain: Terrain | None,
) -> tuple[list[Lens], bool]:
    """Finds each photo's lens where the ties show a focal length far from the stated one.

    Also says whether they fix it sharply. Looking straight down at flat ground, a longer lens
    cannot be told from a higher flight; the stated one then gives the same scale on the ground.
    """
    stated = [camera.lens for camera in cameras]
    unknowns = lay_out(poses, stated, strips, terrain is not None)
    focal = unknowns.blocks["lens"][:, 0]
    # A shorter lens explains the same distortion by a smaller k1, so that must be free too.
    unknowns.sigma[unknowns.blocks["lens"][:, [0, 4]]] = _FREE_SHARE

    def zoomed(zoom: Array) -> list[Lens]:
        return list(map(zoomed_lens, stated, zoom[unknowns.lens_numbers].tolist()))

    zoom, found, least_misfit, sharp = np.ones(len(focal)), stated, np.inf, False
    for _ in range(_STEPS):
        trial = with_lenses(cameras, zoomed(zoom))
        solution = adjust(trial, ties, unknowns, terrain)
        step = np.clip(1 + solution.values[focal], 1 / _LONGEST_STEP, _LONGEST_STEP)
        zoom *= step
        if solution.fits_badly(trial[0].lens):
            continue
        if solution.relief_misfit <= least_misfit:
            sigma = solution.draws[focal].std(axis=1)
            clear = np.abs(np.log(zoom)) > np.maximum(_FAR_SHARE, _CERTAIN_SIGMAS * sigma)
            found = zoomed(np.where(clear, zoom, 1))
            least_misfit, sharp = solution.relief_misfit, bool((sigma[clear] < _SHARP_SHARE).all())
        if np.abs(step - 1).max() < _SETTLED_SHARE:
            break
    return found, sharp


def with_lenses(cameras: list[Camera], lenses: list[Lens]) -> list[Camera]:
    return [replace(camera, lens=lens) for camera, lens in zip(cameras, lenses, strict=True)]
