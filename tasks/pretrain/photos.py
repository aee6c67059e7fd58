"""The real photos that shipped weights may learn from."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from skimage.morphology import skeletonize

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from .scene import SCENE_PX, SHAPE, blur, grow


@dataclass(frozen=True)
class CrackPhoto:
    rgb: Array
    # Three uint8 planes: the crack's dark core, its published outline, and its darkness.
    planes: Array


@dataclass(frozen=True)
class Photos:
    coarse: list[CrackPhoto]  # masks wider than the cracks
    tight: list[CrackPhoto]
    sound: list[Array]  # concrete with no crack
    outdoors: list[Array]  # grass, paths and water from the air


def load_photos(data: Path) -> Photos:
    """Only train splits of the openly licensed sets, and the Brighton flight."""
    open_sets = data / "cracks" / "open"
    # The margin removes the black corners that Roboflow's own augmentation left.
    coarse = (_crack_photo(p, margin_px=36) for p in _images(open_sets / "roboflow/train"))
    return Photos(
        coarse=[photo for photo in coarse if _shows_a_clear_crack(photo)],
        tight=[_crack_photo(p, margin_px=0) for p in _images(open_sets / "supervisely/train")],
        sound=[_read(p) for p in _images(open_sets / "ozgenel-sound/train")],
        outdoors=[_read(p) for p in _images(data / "flights/brighton")[::2]],
    )


def _images(folder: Path) -> list[Path]:
    paths = sorted((folder / "images").glob("*"))
    if not paths:
        raise InputError(f"No training photos in {folder / 'images'}.")
    return paths


def _read(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> Array:
    image = cv2.imread(str(path), flags)
    if image is None:
        raise InputError(f"{path} is missing or is not an image.")
    return image


def _crack_photo(path: Path, margin_px: int) -> CrackPhoto:
    inner = (slice(margin_px, -margin_px or None),) * 2
    rgb = np.ascontiguousarray(_read(path)[inner])
    mask = _read(path.parents[1] / "masks" / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE)[inner] > 127
    half_width = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3).max()
    box = np.ones((2 * int(min(half_width, 30)) + 7,) * 2, np.uint8)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) + 1
    surface = blur(cv2.morphologyEx(blur(grey, 1.5), cv2.MORPH_CLOSE, box), 2)
    near = grow(mask, 2)
    darkness = np.clip(1 - grey / surface, 0, 1) * blur(near.astype(np.float32), 1)
    smooth = blur(darkness, 0.9)
    core = near & (smooth > 0.5 * cv2.dilate(smooth, np.ones((9, 9), np.uint8))) & (smooth > 0.05)
    core &= smooth > 0.25 * cv2.dilate(smooth, box)
    return CrackPhoto(rgb, (np.dstack([core, near, darkness]) * 255).astype(np.uint8))


def _shows_a_clear_crack(photo: CrackPhoto) -> bool:
    """False where it is as straight as a joint, or its dark core is just speckle."""
    core = (photo.planes[..., 0] > 0).astype(np.uint8)
    centreline = np.argwhere(skeletonize(grow(core, 2)))
    if len(centreline) < 60:
        return False
    sideways_px = np.sqrt(np.linalg.eigvalsh(np.cov(centreline.T))[0])
    specks = cv2.connectedComponents(core)[0]
    return bool(sideways_px > 3 and specks < len(centreline) / 14)


def random_view(
    rng: np.random.Generator, images: list[Array], scale: float, border: int
) -> list[Array]:
    """The same scaled, turned, scene-sized view of each image, as float32 from 0 to 1."""
    rows, columns = images[0].shape[:2]
    span_px = SCENE_PX / scale * 1.42
    top, left = (int(rng.uniform(0, max(0, n - span_px))) for n in (rows, columns))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    parts = [
        cv2.resize(
            image[top : top + int(span_px), left : left + int(span_px)],
            None,
            fx=scale,
            fy=scale,
            interpolation=method,
        )
        for image in images
    ]
    size = np.array(parts[0].shape[1::-1])
    centre = size / 2 + rng.uniform(-1, 1, 2) * np.abs(size - SCENE_PX) * 0.35
    turn = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360) * (rng.random() < 0.7), 1)
    turn[:, 2] += SCENE_PX / 2 - centre
    pad_px = max(0, int(SCENE_PX * 1.3 - size.min() * 0.8))
    turn[:, 2] -= turn[:, :2] @ [pad_px, pad_px]
    padded = (cv2.copyMakeBorder(p, pad_px, pad_px, pad_px, pad_px, border) for p in parts)
    views = (
        cv2.warpAffine(p, turn, SHAPE, flags=cv2.INTER_CUBIC, borderMode=border) for p in padded
    )
    return [view.astype(np.float32) / 255 for view in views]
