"""Opens an export read-only, and brings its tables into NumPy without an object for each cell."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import NONE, Indices, Int64s
from tensorboard_multiprof.readers.base import InputFile
from tensorboard_multiprof.readers.io.compression import GZIP_MAGIC, unpacked_copy
from tensorboard_multiprof.readers.nsys.export.recognition import HEADER_BYTES, page_bytes

_ROWS_PER_BATCH = 1 << 16
_MAX_BATCHES = 4096
_THREADS = 2
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_REMEDY = "copy it again, or make it again with `nsys export --type sqlite`"

Key = tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one table."""

    values: list[Int64s]
    """The columns that differ from row to row."""
    keys: list[Key]
    """The distinct combinations of the columns that repeat."""
    key_of_row: Indices


class Database:
    """Tables and columns come and go between versions, so a missing one reads as empty or NULL."""

    def __init__(self, path: Path) -> None:
        uri = path.absolute().as_uri()
        if not uri.startswith("file:///"):
            uri = uri.replace("file://", "file:////")  # SQLite's spelling of a Windows share.
        # An immutable database is not locked and gets no -journal, -wal or -shm beside it.
        self._uri = f"{uri}?mode=ro&immutable=1"
        self._connection = self._connect()
        self._strings: dict[int, str] = {}

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._uri, uri=True)
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        return connection

    def close(self) -> None:
        self._connection.close()

    def columns(self, table: str) -> set[str]:
        # Views are ignored: a view runs the file's own query, which might never end.
        query = (
            "SELECT c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
            "WHERE t.type = 'table' AND t.name = ?"
        )
        return {name for (name,) in self._connection.execute(query, (table,))}

    def _select(self, table: str, columns: Sequence[str]) -> list[str]:
        """SQL for each column, or nothing without the table. A `?` ends an optional column."""
        present = self.columns(table)
        for column in columns:
            if present and not column.endswith("?") and column not in present:
                raise sqlite3.DatabaseError(f"{table} has no column {column}")
        names = [column.rstrip("?") for column in columns] if present else []
        return [f'"{name}"' if name in present else "NULL" for name in names]

    def rows(self, table: str, *columns: str, where: str = "1") -> Iterator[tuple[Any, ...]]:
        if not (selected := self._select(table, columns)):
            return iter(())
        return self._connection.execute(f"SELECT {', '.join(selected)} FROM {table} WHERE {where}")

    def string(self, string_id: int) -> str:
        """Looked up one by one, because the same table holds the job's environment and output."""
        if string_id not in self._strings:
            query = "SELECT CAST(value AS TEXT) FROM StringIds WHERE id = ?"
            row = self._connection.execute(query, (string_id,)).fetchone()
            if row is None or row[0] is None:
                raise sqlite3.DatabaseError(f"StringIds lacks the name with id {string_id}")
            self._strings[string_id] = row[0]
        return self._strings[string_id]

    def row_ids(self, table: str) -> range:
        if not self.columns(table):
            return range(0)
        query = f"SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})"
        first, last = self._connection.execute(query).fetchone()
        return range(0) if first is None else range(first, last + 1)

    def batches(self, table: str, values: Sequence[str], keys: Sequence[str]) -> Iterator[Batch]:
        """The table's integer columns. An optional one has NONE for NULL."""
        names = [*values, *keys]
        selected = [
            f"ifnull({sql}, {NONE})" if name.endswith("?") else sql
            for sql, name in zip(self._select(table, names), names, strict=False)
        ]
        # SQLite joins each column into one text, which NumPy parses.
        joined = ", ".join(f"CAST(group_concat({sql}) AS BLOB)" for sql in selected)
        query = f"SELECT count(*), {joined} FROM {table} WHERE rowid BETWEEN ? AND ?"
        ids = self.row_ids(table)
        step = max(_ROWS_PER_BATCH, (ids.stop - ids.start) // _MAX_BATCHES)

        def fetch(first: int) -> Batch | None:
            with closing(self._connect()) as connection:
                last = min(first + step, ids.stop) - 1
                count, *texts = connection.execute(query, (first, last)).fetchone()
            if not count:
                return None
            columns = [
                _integers(text, count, f"{table}.{name.rstrip('?')}")
                for text, name in zip(texts, names, strict=True)
            ]
            return Batch(columns[: len(values)], *_distinct(columns[len(values) :]))

        # SQLite works without the interpreter's lock.
        with ThreadPoolExecutor(_THREADS) as pool:
            yield from filter(None, pool.map(fetch, ids[::step]))


def _integers(text: bytes | None, count: int, column: str) -> Int64s:
    try:
        # Older NumPy stops at a bad number without an error; the extra 0 then goes missing.
        numbers = np.fromstring((text or b"") + b",0", dtype=np.int64, sep=",")
    except ValueError:
        numbers = np.empty(0, np.int64)
    if len(numbers) != count + 1:
        raise sqlite3.DatabaseError(f"{column} holds something that is not a whole number")
    return numbers[:-1]


def _distinct(columns: list[Int64s]) -> tuple[list[Key], Indices]:
    """Like np.unique over rows, which is far slower than sorting a hash of each."""
    rows = np.arange(len(columns[0]))
    varying = [column for column in columns if column.min() != column.max()]
    hashes = np.zeros(len(rows), np.uint64)
    for column in varying:
        hashes ^= column.view(np.uint64)
        hashes *= _HASH_FACTOR
        hashes ^= hashes >> np.uint64(29)
    key_of_row = np.searchsorted(np.unique(hashes), hashes)
    example = np.empty(key_of_row.max() + 1, np.intp)
    example[key_of_row] = rows
    if not all(np.array_equal(column[example][key_of_row], column) for column in varying):
        example = key_of_row = rows  # Two keys share a hash, so give each row its own.
    keys = list(zip(*(column[example].tolist() for column in columns), strict=True))
    return keys, key_of_row.astype(np.int32)


@contextmanager
def open_export(file: InputFile, limits: Limits) -> Iterator[Database]:
    """Whatever SQLite finds wrong, at the start or in a later query, becomes a MalformedError."""
    with ExitStack() as stack:
        path = stack.enter_context(file.local_path())
        try:
            if _header(path).startswith(GZIP_MAGIC):
                path = stack.enter_context(unpacked_copy(path, file.name, limits))
            _check_length(path, file.name)
            yield stack.enter_context(closing(Database(path)))
        except (sqlite3.Error, UnicodeError) as error:
            raise MalformedError(
                f"{file.name}: the export is damaged ({error}); {_REMEDY}"
            ) from error


def _header(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEADER_BYTES)


def _check_length(path: Path, name: str) -> None:
    """SQLite would read the missing end of a last page as zeros."""
    header, size = _header(path), path.stat().st_size
    promised = int.from_bytes(header[28:32], "big") * page_bytes(header)
    if size < promised:
        raise MalformedError(
            f"{name}: the export is cut short, at {size:,} of {promised:,} bytes; {_REMEDY}"
        )
