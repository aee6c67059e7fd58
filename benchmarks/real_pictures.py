"""The real pictures that real_ground.py flies over: two sets that share no photo.

`dev` is for choosing thresholds, and `test` for reporting. The boxes, and the list of photos that
are not of concrete, are model-labelled.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from canalscan.schemas.arrays import Array
from canalscan.tasks.render.collage import SLAB_PX, Slab, Thing

_CALITERRA, _LEWIS = "odm_data_caliterra/images/IMG_", "odm_data_lewis/images/img_"
_BORUSZYN = "odm_boruszyn_kap/images/img_"
_COPR, _SNOWPEAK = "odm_data_copr/images/IMG_", "odm_data_snowpeak/img/IMG_"
# A photo, then left, top, right and bottom in pixels. No box holds concrete or asphalt.
_WATER = {
    "dev": (f"{_BORUSZYN}4911.jpg", 3740, 2560, 4080, 3040),
    "test": (f"{_SNOWPEAK}2168.JPG", 1900, 2380, 2500, 2950),
}
_BANKS = {
    "dev": [
        (f"{_CALITERRA}9430.jpg", 0, 100, 1500, 2200),
        (f"{_LEWIS}4238.jpg", 0, 0, 1800, 2400),
        (f"{_CALITERRA}9374.jpg", 500, 300, 2100, 2900),
    ],
    "test": [
        (f"{_COPR}0022.jpg", 900, 300, 3300, 2800),
        (f"{_SNOWPEAK}2212.JPG", 2200, 0, 4600, 2400),
        (f"{_COPR}0148.jpg", 0, 0, 2400, 2800),
    ],
}
# A material, the length in metres at which it is laid, and its box.
_THINGS = {
    "dev": [
        ("object", 4.5, (f"{_CALITERRA}9414.jpg", 2834, 2398, 2942, 2680)),
        ("vegetation", 4.5, (f"{_BORUSZYN}4977.jpg", 2050, 2450, 3000, 3400)),
        ("soil", 3.8, (f"{_CALITERRA}9407.jpg", 800, 900, 1500, 1700)),
        ("soil", 2.6, (f"{_BORUSZYN}4854.jpg", 2400, 2500, 2950, 3000)),
        ("water", 2.2, _WATER["dev"]),
        ("vegetation", 1.5, (f"{_CALITERRA}9380.jpg", 600, 1500, 1000, 1900)),
    ],
    "test": [
        ("object", 4.5, (f"{_SNOWPEAK}2280.JPG", 2136, 2820, 2332, 2910)),
        ("vegetation", 4.0, (f"{_SNOWPEAK}2168.JPG", 3500, 300, 4100, 900)),
        ("soil", 3.8, (f"{_COPR}0064.jpg", 2700, 1100, 3300, 1900)),
        ("object", 3.6, ("aerial-cars-dataset/DJI-00760-00001.jpg", 1430, 532, 1494, 559)),
        ("water", 2.4, _WATER["test"]),
        ("soil", 1.8, (f"{_SNOWPEAK}2189.JPG", 4080, 1480, 4380, 1860)),
        ("vegetation", 1.6, (f"{_COPR}0064.jpg", 580, 620, 980, 1020)),
    ],
}
_CRACKED = {
    "dev": ["restricted/deepcrack/train", "open/roboflow/val"],
    "test": ["restricted/khanh-walls/test", "restricted/deepcrack/test", "open/roboflow/test"],
}
_NOT_CONCRETE = {"13", "27", "31", "45", "82", "101"}  # of khanh-sound: tiles, stone and cladding
_REPEATED = "11216"  # in DeepCrack's test split, a copy of a photo in its training split
_WIDEST_PX = 32  # 150 mm at 4.7 mm a pixel. Anything wider is not a crack.
_CRACKED_SLABS = 120
_SDNET_COLUMNS = 18


@dataclass
class PictureSet:
    name: str
    cracks: Path  # holds open/ and restricted/
    large: Path  # holds a checkout of each larger set

    @cached_property
    def cracked(self) -> list[Slab]:
        """The same number from each labelled set."""
        rng, slabs = np.random.default_rng(0), []
        for number, folder in enumerate(_CRACKED[self.name], 1):
            for path in rng.permutation(sorted((self.cracks / folder / "images").iterdir())):
                mask = _read(path.parents[1] / "masks" / f"{path.stem}.png")[..., 0]
                widest_px = 2 * cv2.distanceTransform(mask, cv2.DIST_L2, 3).max()
                usable = min(mask.shape) >= SLAB_PX and widest_px <= _WIDEST_PX
                if usable and not path.name.startswith(_REPEATED):
                    slabs.append(Slab(_read(path), mask))
                if len(slabs) == number * _CRACKED_SLABS // len(_CRACKED[self.name]):
                    break
        return slabs

    @cached_property
    def sound(self) -> list[Slab]:
        if self.name == "dev":
            return _sdnet_slabs(self.large / "Structural-Defects-Network-MLOps/Dataset")
        paths = sorted((self.cracks / "restricted/khanh-sound/test/images").iterdir())
        return [Slab(_read(p)) for p in paths if p.stem.split("_")[-2] not in _NOT_CONCRETE]

    @property
    def water(self) -> Array:
        return self._cut(*_WATER[self.name])

    @property
    def banks(self) -> list[Array]:
        return [self._cut(*box) for box in _BANKS[self.name]]

    @property
    def things(self) -> list[Thing]:
        return [Thing(self._cut(*box), kind, size_m) for kind, size_m, box in _THINGS[self.name]]

    def _cut(self, name: str, left: int, top: int, right: int, bottom: int) -> Array:
        return _read(self.large / name)[top:bottom, left:right]


def _read(path: Path) -> Array:
    return np.asarray(Image.open(path).convert("RGB"))


def _sdnet_slabs(folder: Path) -> list[Slab]:
    """Up to two blocks of 3 x 3 sound tiles from every fifth photo, at half size."""
    tiles = {path.stem: path for path in folder.glob("*/Non-cracked/*.jpg")}
    photos, slabs = {int(stem.split("-")[0]) for stem in tiles}, []
    for photo in sorted(number for number in photos if number % 5 == 1):
        blocks = []
        for first in (21, 157, 31, 147, 80, 85):
            numbers = first + np.add.outer(np.arange(3) * _SDNET_COLUMNS, np.arange(3))
            paths = [[tiles.get(f"{photo}-{number}") for number in row] for row in numbers]
            blocks += [paths] if all(map(all, paths)) else []
        for paths in blocks[:2]:
            rgb = np.vstack([np.hstack([_read(path) for path in row]) for row in paths])
            rgb = cv2.resize(rgb, (SLAB_PX, SLAB_PX), interpolation=cv2.INTER_AREA)
            if np.mean(rgb < 50) < 0.02:  # or it shows the dark beyond the concrete's edge
                slabs.append(Slab(rgb))
    return slabs
