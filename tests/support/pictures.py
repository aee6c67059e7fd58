"""Small pictures and files with known content."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from canalscan.tasks.draw.noise import fractal_field, wandering_line
from canalscan.tasks.draw.stroke import stroke_cover

DJI = {
    "GpsLatitude": "+33.0",
    "GpsLongitude": "+112.5",
    "AbsoluteAltitude": "+170.0",
    "GimbalYawDegree": "+30.0",
    "GimbalPitchDegree": "-90.0",
    "GimbalRollDegree": "+0.0",
    "RtkFlag": "50",
}


def tagged_photo(path, xmp=DJI, exif=None, gps=None, size=(60, 40), elements=False):
    tags = Image.Exif()
    values = {"FocalLengthIn35mmFilm": 24, **(exif or {})}
    tags.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[k]: v for k, v in values.items()})
    tags.get_ifd(ExifTags.IFD.GPSInfo).update({ExifTags.GPS[k]: v for k, v in (gps or {}).items()})
    form = "<drone-dji:{0}>{1}</drone-dji:{0}>" if elements else 'drone-dji:{0}="{1}"'
    packet = "<rdf:Description " + " ".join(form.format(k, v) for k, v in xmp.items()) + "/>"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, "grey").save(
        path, "JPEG", exif=tags, xmp=packet.encode(), comment=str(path)
    )
    return path


def concrete(seed, rows, columns):
    field = fractal_field(np.random.default_rng(seed), max(rows, columns), 64, 1, 0.8)
    return (160 + 7 * field[:rows, :columns]).astype(np.float32)


def crack_line(seed, count, start, heading_rad):
    turns = {3.0: 0.3, 12.0: 0.3, 60.0: 0.1}
    return start + wandering_line(np.random.default_rng(seed), count, heading_rad, turns)


def darken(grey, line, width_px, darkness=0.8, blur_px=0.7):
    return grey * (
        1 - darkness * cv2.GaussianBlur(stroke_cover(grey.shape, line, width_px), (0, 0), blur_px)
    )


def to_rgb(grey):
    return cv2.cvtColor(np.clip(grey, 0, 255).round().astype(np.uint8), cv2.COLOR_GRAY2RGB)


def mask_dataset(folder, count=4, side=96, width_px=8):
    """Pictures of one crack each, all in a train split."""
    for kind in ("images", "masks"):
        (folder / "train" / kind).mkdir(parents=True)
    for n in range(count):
        line = crack_line(n, int(side * 0.7), np.full(2, side * 0.25), 0.55 + 0.12 * n)
        cv2.imwrite(
            str(folder / f"train/images/{n}.png"),
            to_rgb(darken(concrete(n, side, side), line, width_px)),
        )
        mask = stroke_cover((side, side), line, width_px) > 0.5
        cv2.imwrite(str(folder / f"train/masks/{n}.png"), mask * np.uint8(255))
    return folder
