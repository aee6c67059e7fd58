"""What `inspect` prints."""

from collections import defaultdict
from collections.abc import Iterator

from ...tasks.inspect.records import Expectation, FlightPreview

_NAMED = 20  # for each reason
_GNSS = {
    "fixed": "RTK fixed",
    "float": "RTK float",
    "single": "no RTK",
    "table": "taken as RTK or PPK",
}
_ANGLES = {"gimbal": "gimbal", "rigid": "airframe", "unknown": "none"}
_HEIGHTS = {
    "stated": "above the ground, as stated or ranged",
    "dsm": "above the DSM, if it shares the photos' height datum",
    "take_off": "above take-off, which stands in for the ground",
    "wall": "from the wall",
}

Line = tuple[str, str]


def preview_summary(preview: FlightPreview) -> str:
    read = "every photo decoded" if preview.deep else "headers only; --deep checks the pixels too"
    lines = [*_orthomosaic(preview)] or [*_photos(preview), *_surface(preview)]
    lines += _files("Rejected", preview.rejected) + _files("Skipped", preview.skipped)
    lines += _files("Other file", preview.other_files)
    lines += [("Note", note) for note in preview.notes if not note.startswith("Other files")]
    return "\n".join([f"Flight {preview.flight} ({read})", *(f"  {k:<12} {v}" for k, v in lines)])


def _counts(counts: dict[str, int], words: dict[str, str] | None = None) -> str:
    return ", ".join(f"{n} {(words or {}).get(name, name)}" for name, n in counts.items() if n)


def _orthomosaic(preview: FlightPreview) -> Iterator[Line]:
    if mosaic := preview.orthomosaic:
        yield "Orthomosaic", f"{mosaic.tiles} file{'s' * (mosaic.tiles > 1)} in {mosaic.crs}"
        yield "Windows", _counts(preview.photos)
        yield from (("Flown", str(day)) for day in preview.dates)
        yield "Resolution", f"{mosaic.gsd_mm:g} mm a pixel" + ": TOO COARSE" * mosaic.too_coarse
        yield "Area", f"at most {mosaic.searched_m2:,.0f} m2"


def _photos(preview: FlightPreview) -> Iterator[Line]:
    yield "Photos", _counts(preview.photos)
    for camera in preview.cameras:
        yield (
            "Camera",
            f"{camera.name or 'unnamed'}: {camera.photos} photos of {camera.width_px} x "
            f"{camera.height_px} px, focal length {camera.focal_px:.0f} px "
            f"({'calibrated' if camera.calibrated else 'nominal'})",
        )
    if preview.dates:
        days = f", on {len(preview.dates)} days" if len(preview.dates) > 1 else ""
        yield "Taken", f"{preview.first_captured_at} to {preview.last_captured_at}{days}"
    if preview.pose_sources:
        yield "Pose source", _counts(preview.pose_sources)
        yield "Positions", _counts(preview.gnss, _GNSS)
        yield "Angles", _counts(preview.angles, _ANGLES)
    if preview.sidecars:
        yield "Sidecars", ", ".join(preview.sidecars)


def _surface(preview: FlightPreview) -> Iterator[Line]:
    if preview.spacing_m is not None:
        yield "Spacing", f"{preview.spacing_m:g} m between photos"
    if preview.expected:
        yield from _expected(preview.expected)
    elif preview.gsd_mm_per_m:
        yield "Resolution", f"{10 * preview.gsd_mm_per_m:.2f} mm a pixel for each 10 m of distance"


def _expected(expected: Expectation) -> Iterator[Line]:
    height, gsd = expected.height_m, expected.gsd_mm
    where = _HEIGHTS[expected.height_source]
    yield "Distance", f"{height.median:.1f} m ({height.min:.1f} to {height.max:.1f}) {where}"
    yield "Resolution", f"{gsd.median:.1f} mm a pixel ({gsd.min:.1f} to {gsd.max:.1f})"
    shares = {"forward": expected.forward_overlap, "side": expected.side_overlap}
    if known := [f"{share:.0%} {way}" for way, share in shares.items() if share is not None]:
        yield "Overlap", ", ".join(known)
    area = f"{expected.area_m2:,.0f} m2; "
    area += f"{expected.gap_m2:,.1f} m2 IN NO PHOTO" if expected.gap_m2 else "no gaps expected"
    coarse = f"; {expected.too_coarse_m2:,.1f} m2 too coarse" if expected.too_coarse_m2 else ""
    yield "Area", area + coarse
    for gap in expected.gaps[:5]:
        yield "Gap", f"{gap.area_m2:,.1f} m2 at {gap.lat:.6f}, {gap.lon:.6f}"


def _files(label: str, reasons: dict[str, str]) -> list[Line]:
    paths = defaultdict(list)
    for path, reason in reasons.items():
        paths[reason].append(path)
    lines = []
    for reason, same in paths.items():
        lines += [(label, f"{path}: {reason}") for path in same[:_NAMED]]
        if same[_NAMED:]:
            lines.append(
                (label, f"and {len(same) - _NAMED} more like those; --json lists them all")
            )
    return lines
