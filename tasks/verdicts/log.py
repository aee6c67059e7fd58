"""The verdicts in a store. Files are only ever added, so reviewers cannot overwrite each other."""

from collections.abc import Sequence
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq

from ...infra import storage
from ...infra.store import Store, in_threads
from ...schemas.errors import InputError
from ...schemas.verdicts import PICTURE_COLUMNS, VERDICT_LOG

WORD_COLUMNS = tuple(name for name in VERDICT_LOG.names if name not in PICTURE_COLUMNS)


def log_files(store: Store) -> list[str]:
    return [file.path for file in store.files("verdicts") if file.path.endswith(".parquet")]


def read_log(store: Store, files: Sequence[str], columns: Sequence[str] = WORD_COLUMNS) -> pa.Table:
    def read(name: str) -> pa.Table:
        url = store.path("verdicts", name)
        try:  # by ranges, since the pictures are most of a file and seldom wanted
            file = pq.ParquetFile(storage.open_header(url, storage.size_bytes(url)))
            return file.read(list(columns), use_threads=False).cast(empty.schema)
        except (ValueError, OSError) as error:
            raise InputError(
                f"{url} is damaged, or holds no verdicts. Restore it, or delete it and take the "
                "reviewers' files in again."
            ) from error

    empty = VERDICT_LOG.empty_table().select(list(columns))
    return pa.concat_tables([empty, *in_threads(read, files)])


def add_to_log(store: Store, rows: list[dict]) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, VERDICT_LOG), sink, compression="zstd")
    data = sink.getvalue().to_pybytes()
    name = f"{sha256(data).hexdigest()[:16]}.parquet"
    storage.write_bytes(store.path("verdicts", name), data)
