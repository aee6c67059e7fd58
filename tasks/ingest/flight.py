"""A folder of photos as one table of frames."""

import re
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from pathlib import PurePosixPath

import numpy as np

from ...infra import storage
from ...infra.progress import progress_bar
from ...schemas.errors import InputError, PhotoError
from ...schemas.frames import Frame, StoredFile
from ...schemas.settings import Settings
from ..detect.decode import is_photo
from ..geometry.datum import stated_crs
from ..geometry.grid import SiteGrid
from ..video.flight import is_video, video_frames
from .header import read_header
from .pos_table import pos_poses
from .tag_lens import tag_lens
from .tag_pose import tag_lonlat, tag_pose

MAX_FLIGHT_RADIUS_M = 50_000


class Flight:
    """Not a dataclass, which Prefect would walk frame by frame on every task call."""

    def __init__(
        self, url: str, frames: list[Frame], notes: list[str], sidecars: Sequence[StoredFile] = ()
    ) -> None:
        self.url, self.frames, self.notes = url, frames, notes
        self.sidecars = sidecars  # files in the folder that gave poses

    @property
    def photo_keys(self) -> list[str]:
        return [frame.key for frame in self.frames if frame.key]


@dataclass(frozen=True)
class _Read:
    frame: Frame
    lonlat: tuple[float, float] | None = None
    thermal: bool = False
    identity: str = ""  # the same only for copies of one file


def list_photos(url: str) -> list[StoredFile]:
    photos = [file for file in storage.list_files(url) if is_photo(file.path)]
    if not photos:
        raise InputError(f"{url} holds no photos (JPEG, TIFF or PNG).")
    return photos


def read_flight(url: str, settings: Settings, files: Sequence[StoredFile] | None = None) -> Flight:
    """`files` is the folder's whole listing, if the caller has it already."""
    url = storage.absolute(url)
    listing = storage.list_files(url) if files is None else files
    if not any(is_photo(file.path) or is_video(file.path) for file in listing):
        raise InputError(f"{url} holds no photos (JPEG, TIFF or PNG) and no videos.")
    dsm = settings.dsm and storage.absolute(settings.dsm)
    files = [f for f in listing if is_photo(f.path) and storage.join(url, f.path) != dsm]
    reads = []
    with (
        warnings.catch_warnings(action="ignore"),  # Pillow's, about odd but usable tags
        # Threads hide a network's latency; on a local disk they would only fight for the lock.
        ThreadPoolExecutor(1 if storage.is_local(url) else 32) as pool,
        progress_bar("Reading headers", len(files)) as advance,
    ):
        for read in pool.map(lambda file: _read(url, file, settings), files):
            reads.append(read)
            advance(1)
    reads = _skip_twins(reads)
    frames, notes = [read.frame for read in reads], []
    if settings.pos:
        frames, notes = _with_pos_table(reads, settings.pos, settings)
    moments, subtitles, video_notes = video_frames(url, listing, settings)
    frames = _reject_strays([_judged(frame) for frame in frames + moments])
    if all(frame.excluded for frame in frames):
        why = f"{frames[0].file.path}: {frames[0].reason}" if frames else "only the DSM is there"
        raise InputError(f"No photo in {url} can be used ({why}).")
    frames.sort(key=lambda f: (f.camera, f.captured_at or datetime.min, _natural(f.file.path)))
    return Flight(url, frames, notes + video_notes, subtitles)


def _natural(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path)


def _read(url: str, file: StoredFile, settings: Settings) -> _Read:
    try:
        header = read_header(storage.join(url, file.path), file.size_bytes)
    except PhotoError as error:
        return _Read(Frame(file, excluded="rejected", reason=str(error)))
    if header.is_map:
        return _Read(Frame(file, excluded="skipped", reason="a map, not a photo"))
    camera = f"{header.text('Make')} {header.text('Model')}".strip()
    lonlat, captured_at = tag_lonlat(header), header.captured_at()
    identity = f"{header.digest} {file.size_bytes}"
    exposure = f"{camera} {captured_at} {lonlat}" if captured_at and lonlat else identity
    frame = Frame(file, sha256(exposure.encode()).hexdigest()[:16], camera, captured_at)
    try:
        frame = replace(frame, lens=tag_lens(header, settings.focal_length_px))
        frame = replace(frame, pose=tag_pose(header))
    except PhotoError as error:
        frame = replace(frame, reason=str(error))
    thermal = header.text("ImageSource") == "InfraredCamera" or header.text("Model") == "FLIR"
    return _Read(frame, lonlat, thermal or PurePosixPath(file.path).stem.endswith("_T"), identity)


def _skip_twins(reads: list[_Read]) -> list[_Read]:
    has_colour = any(read.frame.lens and not read.thermal for read in reads)
    # Of a photo and its copy, the shorter name is the more likely to be in a POS table.
    by_name = sorted(reads, key=lambda read: -len(PurePosixPath(read.frame.file.path).name))
    originals = {read.identity: read.frame.file.path for read in by_name}
    kept = []
    for read in reads:
        reason = None
        if read.thermal and has_colour:
            reason = "a thermal twin"
        elif read.identity and originals[read.identity] != read.frame.file.path:
            reason = f"a copy of {originals[read.identity]}"
        frame = replace(read.frame, excluded="skipped", reason=reason) if reason else read.frame
        kept.append(replace(read, frame=frame))
    return kept


def _with_pos_table(
    reads: list[_Read], url: str, settings: Settings
) -> tuple[list[Frame], list[str]]:
    wanted = [read for read in reads if not read.frame.excluded]
    poses, notes = pos_poses(
        url,
        [read.frame.file.path for read in wanted],
        np.array([read.lonlat or (np.nan, np.nan) for read in wanted]).reshape(-1, 2),
        settings.pos_angles,
        stated_crs(settings.pose_crs),
    )
    frames = []
    for frame in (read.frame for read in reads):
        if pose := poses.get(frame.file.path):
            if pose.mount == "unknown" and (tags := frame.pose):  # a table of positions only
                angles = {
                    a: getattr(tags, a) for a in ("yaw_deg", "pitch_deg", "roll_deg", "mount")
                }
                pose = replace(pose, **angles)
            frame = replace(frame, pose=pose, reason=None if frame.lens else frame.reason)
        elif frame.lens and not frame.pose and not frame.excluded:
            frame = replace(frame, reason=f"no row in the POS table, and {frame.reason}")
        frames.append(frame)
    return frames, notes


def _judged(frame: Frame) -> Frame:
    usable = frame.pose and frame.lens
    return frame if usable or frame.excluded else replace(frame, excluded="rejected")


def _reject_strays(frames: list[Frame]) -> list[Frame]:
    placed = {
        i: (f.pose.lon, f.pose.lat) for i, f in enumerate(frames) if f.pose and not f.excluded
    }
    if not placed:
        return frames
    lonlat = np.array(list(placed.values()))
    away_m = np.hypot(*SiteGrid.around(lonlat).to_xy(lonlat).T)
    strays = {i for i, m in zip(placed, away_m, strict=True) if not m < MAX_FLIGHT_RADIUS_M}
    reason = f"more than {MAX_FLIGHT_RADIUS_M // 1000} km from the rest of the flight"
    return [
        replace(frame, excluded="rejected", reason=reason) if i in strays else frame
        for i, frame in enumerate(frames)
    ]
