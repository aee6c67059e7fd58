"""One rendered JPEG, with the tags that a drone would write."""

import io
from datetime import datetime, timedelta

import cv2
import numpy as np
from PIL import ExifTags, Image

from ...schemas.arrays import Array
from .canal import Canal
from .faults import spoil
from .lining import Canvas
from .shots import Shot, told_lens
from .spec import FlightSpec

_MESH_PX = 20  # rays are cast this far apart, and the rest interpolated
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {}/>'
    "</rdf:RDF></x:xmpmeta>"
)


def render_photo(spec: FlightSpec, canal: Canal, lining: Canvas, shot: Shot, number: int) -> bytes:
    rgb = render_pixels(spec, canal, lining, shot, number)
    if shot.strip in spec.turned_strips:
        rgb = cv2.rotate(rgb, cv2.ROTATE_180)
    jpeg = io.BytesIO()
    exif, xmp = _exif(spec, canal, shot, number), _xmp(spec, canal, shot)
    Image.fromarray(rgb).save(jpeg, "JPEG", quality=spec.jpeg_quality, exif=exif, xmp=xmp)
    return jpeg.getvalue()


def render_pixels(spec: FlightSpec, canal: Canal, lining: Canvas, shot: Shot, number: int) -> Array:
    # One extra node all round, since resizing holds the edge value beyond the outer nodes.
    nodes = [
        (np.arange(-1, side // _MESH_PX + 2) + 0.5) * _MESH_PX - 0.5
        for side in (spec.width_px, spec.height_px)
    ]
    mesh = np.stack(np.meshgrid(*nodes), axis=-1)
    places_m = canal.to_canvas_m(shot.camera.to_ground(mesh.reshape(-1, 2), canal))
    canvas, origin_m = lining.canvas(places_m.min(axis=0), places_m.max(axis=0))
    coarse = ((places_m - origin_m) / lining.pixel_m).reshape(mesh.shape).astype(np.float32)
    lookup = cv2.resize(coarse, None, fx=_MESH_PX, fy=_MESH_PX)[_MESH_PX:, _MESH_PX:]
    rgb = cv2.remap(canvas, lookup[: spec.height_px, : spec.width_px], None, cv2.INTER_LINEAR)  # pyright: ignore[reportArgumentType, reportCallIssue]
    rgb = spoil(cv2.GaussianBlur(rgb, (3, 3), 0.55), spec.faults)
    noise = np.random.default_rng([spec.seed, 5, number]).integers(
        0, 8, (251, spec.width_px, 1), np.uint8
    )
    return cv2.add(rgb, np.resize(noise.repeat(3, axis=2), rgb.shape))


def _exif(spec: FlightSpec, canal: Canal, shot: Shot, number: int) -> Image.Exif:
    tag, gps, exif = ExifTags.Base, ExifTags.GPS, Image.Exif()
    exif.update({tag.Make: "canalscan", tag.Model: "rendered"})
    taken = datetime(2026, 5, 1, 10) + timedelta(days=spec.seed % 3650, seconds=2 * number)
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {
            tag.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}",
            tag.FocalLength: 25.0,
            tag.FocalPlaneXResolution: spec.focal_px / 2.5,
            tag.FocalPlaneResolutionUnit: 3,
            tag.ExifImageWidth: spec.width_px,
            tag.ExifImageHeight: spec.height_px,
        }
    )
    if spec.mount == "gimbal":
        lon, lat = canal.grid.to_lonlat(shot.told_xyz[None])[0].tolist()
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(
            {
                gps.GPSLatitudeRef: "NS"[lat < 0],
                gps.GPSLatitude: _degrees_minutes_seconds(abs(lat)),
                gps.GPSLongitudeRef: "EW"[lon < 0],
                gps.GPSLongitude: _degrees_minutes_seconds(abs(lon)),
                gps.GPSAltitude: round(float(shot.told_xyz[2]), 3),
            }
        )
    return exif


def _degrees_minutes_seconds(degrees: float) -> tuple[float, float, float]:
    return degrees // 1, degrees * 60 % 60 // 1, round(degrees * 3600 % 60, 5)


def _xmp(spec: FlightSpec, canal: Canal, shot: Shot) -> bytes:
    if spec.mount == "rigid":
        return b""
    lon, lat = canal.grid.to_lonlat(shot.told_xyz[None])[0]
    lens = told_lens(spec)
    offset_px = (lens.cx_px - (lens.width_px - 1) / 2, lens.cy_px - (lens.height_px - 1) / 2)
    dewarp = ",".join(f"{v:.6f}" for v in (lens.fx_px, lens.fy_px, *offset_px, *lens.distortion))
    properties = {
        "GpsLatitude": f"{lat:+.9f}",
        "GpsLongitude": f"{lon:+.9f}",
        "AbsoluteAltitude": f"{shot.told_xyz[2]:+.3f}",
        "GimbalYawDegree": f"{shot.told_deg[0]:+.2f}",
        "GimbalPitchDegree": f"{shot.told_deg[1]:+.2f}",
        "GimbalRollDegree": f"{shot.told_deg[2]:+.2f}",
        "RtkFlag": "50" if spec.rtk else "16",
        "DewarpFlag": "0",
        "DewarpData": f"2026-01-01;{dewarp}",
    }
    if spec.laser:
        axis_px = np.array([[shot.camera.lens.cx_px, shot.camera.lens.cy_px]])
        range_m = np.linalg.norm(shot.camera.to_ground(axis_px, canal) - shot.camera.centre_xyz)
        properties |= {"LRFStatus": "Normal", "LRFTargetDistance": f"{range_m:.2f}"}
    return _XMP.format(" ".join(f'drone-dji:{k}="{v}"' for k, v in properties.items())).encode()
