"""Local folders and object storage behind one small set of calls."""

import io
import os
import posixpath
import uuid
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from ..schemas.errors import CanalscanError, InputError, ServiceError
from ..schemas.frames import StoredFile

_HEADER_BYTES = 64 * 1024


def is_local(url: str) -> bool:
    return "://" not in url or url.startswith("file://")


def absolute(url: str) -> str:
    """An address that means the same to a worker with another working directory."""
    if is_local(url):
        return Path(os.path.abspath(os.path.expanduser(url.removeprefix("file://")))).as_posix()
    return url.rstrip("/")


def join(url: str, *names: str) -> str:
    return posixpath.join(url, *names)


@contextmanager
def _opened(url: str) -> Generator[tuple[AbstractFileSystem, str]]:
    """The filesystem of `url`, with its failures turned into our own errors."""
    try:
        # s3fs keeps listings for ever by default, which would hide new flights and results.
        yield url_to_fs(url, **({} if is_local(url) else {"use_listings_cache": False}))
    except CanalscanError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{url} does not exist.") from error
    except IsADirectoryError as error:
        raise InputError(f"{url} is a folder, where a file was expected.") from error
    except (ValueError, ImportError) as error:
        raise InputError(f"{url} cannot be opened: {error}") from error
    except Exception as error:  # botocore's failures share no base class with OSError
        raise ServiceError(f"Storage failed at {url}: {error}") from error


def _version(info: dict[str, Any]) -> str:
    return f"{info['size']}-{info.get('ETag') or info.get('mtime')}".replace('"', "")


def list_files(url: str) -> list[StoredFile]:
    """Every file under a folder, at any depth, by path."""
    with _opened(url) as (fs, root):
        if fs.isfile(root):
            raise InputError(f"{url} is a file, where a folder was expected.")
        entries = _walk_local(root) if is_local(url) else dict(fs.find(root, detail=True))  # pyright: ignore[reportArgumentType, reportCallIssue]
        if not entries and not fs.exists(root):
            raise FileNotFoundError(root)
    files = (
        StoredFile(path.removeprefix(root).lstrip("/"), info["size"], _version(info))
        for path, info in entries.items()
        if not path.endswith("/")
    )
    return sorted(files, key=lambda file: file.path)


def _walk_local(root: str) -> dict[str, dict[str, Any]]:
    """fsspec's own walk leaves out linked folders, and flights are often made of links."""
    entries: dict[str, dict[str, Any]] = {}
    visited: set[str] = set()
    for folder, children, names in os.walk(root, followlinks=True):
        children.sort()
        if (real := os.path.realpath(folder)) in visited:
            children.clear()
            continue
        visited.add(real)
        for path in (Path(folder, name) for name in names):
            stat = path.stat() if path.exists() else path.lstat()
            entries[path.as_posix()] = {"size": stat.st_size, "mtime": stat.st_mtime}
    return entries


def file_version(url: str) -> str:
    with _opened(url) as (fs, path):
        return _version(fs.info(path))


def size_bytes(url: str) -> int:
    with _opened(url) as (fs, path):
        return fs.info(path)["size"]


def exists(url: str) -> bool:
    with _opened(url) as (fs, path):
        return fs.exists(path)


def is_file(url: str) -> bool:
    with _opened(url) as (fs, path):
        return fs.isfile(path)


def filesystem(url: str) -> tuple[AbstractFileSystem, str]:
    """For libraries that do their own reading."""
    with _opened(url) as (fs, path):
        fs.info(path)
        return fs, path


def read_bytes(url: str, start: int | None = None, end: int | None = None) -> bytes:
    with _opened(url) as (fs, path):
        return fs.cat_file(path, start=start, end=end)  # pyright: ignore[reportReturnType]


def write_bytes(url: str, data: bytes) -> None:
    """Replace a file whole: a reader sees the old content or the new, never a part."""
    with _opened(url) as (fs, path):
        if not is_local(url):
            fs.pipe_file(path, data)
            return
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        # Parquet readers pass over names that start with a dot.
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def delete(url: str) -> None:
    with _opened(url) as (fs, path):
        fs.rm_file(path)


class _RangedFile(io.RawIOBase):
    def __init__(self, url: str, size_bytes: int) -> None:
        self._url, self._size, self._position = url, size_bytes, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._size, self._position + len(buffer))
        data = read_bytes(self._url, self._position, end) if end > self._position else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def open_header(url: str, size_bytes: int) -> io.BufferedReader:
    """A file that fetches only the small ranges that are read. s3fs' own costs a HEAD as well."""
    return io.BufferedReader(_RangedFile(url, size_bytes), _HEADER_BYTES)
