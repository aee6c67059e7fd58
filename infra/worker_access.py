"""Storage settings lent to workers that have none of their own."""

import os
import threading
from urllib.parse import urlsplit

import fsspec

_WHERE = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION")
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_OWN = set(os.environ)
_LOCK = threading.Lock()


class StorageAccess:
    """Travels with each batch. It has no repr, since Dask logs the arguments of a failed task."""

    def __init__(self, addresses: list[str]) -> None:
        """`addresses` are the scheduler's and the workers'. Keys never cross a network in clear."""
        private = all(
            url.scheme == "tls" or url.hostname in ("127.0.0.1", "localhost", "::1")
            for url in map(urlsplit, addresses)
        )
        names = _WHERE + _KEYS if private else _WHERE
        self._values = {name: os.environ[name] for name in names if name in os.environ}

    def adopt(self) -> None:
        own = {*_OWN, *(_KEYS if _OWN & {*_KEYS, "AWS_PROFILE", "AWS_ROLE_ARN"} else ())}
        lent = {name: value for name, value in self._values.items() if name not in own}
        with _LOCK:
            if lent.items() - os.environ.items():
                os.environ.update(lent)
                fsspec.get_filesystem_class("s3").clear_instance_cache()
