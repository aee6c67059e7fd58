"""What to render. The defaults are the canal paper's camera and flight, with RTK's usual errors."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class PlacedCrack:
    chainage_offset_m: tuple[tuple[float, float], ...]  # the corners that it wanders between
    width_mm: float


@dataclass(frozen=True)
class Faults:
    """What spoils every photo of a flight. The defaults spoil nothing."""

    defocus_px: float = 0.0  # sigma
    motion_px: int = 0  # length of the smear, along the flight
    contrast: float = 1.0  # the share that haze leaves
    exposure: float = 1.0  # stored values are multiplied by this
    # Shares of the picture, which stay at the same place in every photo.
    shade: float = 0.0
    smudge: float = 0.0
    glare: float = 0.0


@dataclass(frozen=True)
class FlightSpec:
    seed: int = 0
    lon: float = 112.5
    lat: float = 33.0
    bearing_deg: float = 62.0
    strips: int = 3
    photos_per_strip: int = 5
    forward_overlap: float = 0.8
    side_overlap: float = 0.7
    width_px: int = 6000
    height_px: int = 4000
    gsd_mm: float = 4.7
    jpeg_quality: int = 90
    faults: Faults = Faults()

    cracks: int = 12
    placed_cracks: tuple[PlacedCrack, ...] = ()
    widths_mm: tuple[float, ...] = (3, 4, 6, 9, 14, 20)
    identical_slabs: bool = False

    # gimbal: DJI's XMP. rigid: no pose tags, a POS table, and a camera fixed to the airframe.
    mount: Literal["gimbal", "rigid"] = "gimbal"
    rtk: bool = True
    laser: bool = False  # tags the range along the line of sight
    yaw_error_deg: float = 0.0  # on top of the usual errors
    roll_180: bool = False  # every second photo tags the same view as roll 180, yaw reversed
    turned_strips: tuple[int, ...] = ()  # by 180 degrees, as a viewer would
    lens_error: float = 0.0  # share by which the tagged lens is wrong

    dsm_crs: str | None = None  # default: the UTM zone
    dsm_cell_m: float = 0.25
    dsm_offset_m: float = 0.0  # of its datum from the photos'
    dsm_error_m: float = 0.0  # how far it undulates about the true ground

    @property
    def focal_px(self) -> float:
        return self.width_px * 25 / 23.5

    @property
    def height_m(self) -> float:
        return self.focal_px * self.gsd_mm / 1000

    @property
    def forward_m(self) -> float:
        return self.height_px * self.gsd_mm / 1000 * (1 - self.forward_overlap)

    @property
    def side_m(self) -> float:
        return self.width_px * self.gsd_mm / 1000 * (1 - self.side_overlap)
