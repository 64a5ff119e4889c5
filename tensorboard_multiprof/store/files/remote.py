"""A logdir in object storage."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.errors import NotFoundError
from tensorboard_multiprof.store.files.base import (
    SKIPPED_FOLDERS,
    FileState,
    Folder,
    RunningChecksum,
)
from tensorboard_multiprof.store.files.buckets import Bucket, is_checksum, version
from tensorboard_multiprof.store.problems import escape_surrogates, explain

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FIRST_FETCH_BYTES = 128 << 10
_LARGEST_FETCH_BYTES = 16 << 20


class RemoteFile:
    """An object, read by ranges."""

    def __init__(self, state: FileState) -> None:
        self.state, self.name, self.size = state, state.name, state.size
        self.failure: OSError | None = None
        """The last failed request, whatever a parser has made of it."""
        self._url = os.fsdecode(state.location)
        self._checksum = RunningChecksum()

    def open(self) -> BinaryIO:
        return io.BufferedReader(_RangeReader(self))

    @contextmanager
    def local_path(self) -> Iterator[Path]:
        with translate_disk_full(), tempfile.TemporaryDirectory(prefix="multiprof-") as folder:
            path = Path(folder, "copy")
            with self.open() as stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            yield path

    def current_state(self) -> FileState:
        return object_state(self._url)

    def identity(self) -> object:
        """Equal only for the same content. None if the store keeps no version."""
        if is_checksum(self.state.version):
            return self.size, self.state.version
        return self.state if self.state.version else None

    def checksum(self) -> str:
        while self._checksum.hashed_bytes < self.size:
            self.fetch(self._checksum.hashed_bytes, _LARGEST_FETCH_BYTES)
        return self._checksum.hexdigest()

    def fetch(self, start: int, length: int) -> bytes:
        bucket, end = Bucket(self._url), min(start + length, self.size)
        try:
            with bucket.translate_errors():
                content: bytes = bucket.client.cat_file(bucket.path, start=start, end=end)
                # A dropped connection must not pass for the end of the file.
                if len(content) != end - start:
                    raise ConnectionError
        except OSError as error:
            self.failure = error
            raise
        self._checksum.add(start, content)
        return content


class _RangeReader(io.RawIOBase):
    """Fetches little after a seek, and ever more while the file is read in order."""

    def __init__(self, file: RemoteFile) -> None:
        self._file = file
        self._position = self._held_from = 0
        self._held = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._file.size)[whence] + offset)
        return self._position

    def readinto(self, buffer: WriteableBuffer) -> int:
        if self._position >= self._file.size:
            return 0
        offset = self._position - self._held_from
        if not 0 <= offset < len(self._held):
            length = 4 * len(self._held) if offset == len(self._held) else 0
            length = min(max(length, _FIRST_FETCH_BYTES), _LARGEST_FETCH_BYTES)
            self._held = self._file.fetch(self._position, length)
            self._held_from, offset = self._position, 0
        target = memoryview(buffer).cast("B")
        part = memoryview(self._held)[offset : offset + len(target)]
        target[: len(part)] = part
        self._position += len(part)
        return len(part)


def _state(url: str, info: Mapping[str, Any]) -> FileState:
    name = escape_surrogates(url.rpartition("/")[2])
    return FileState(os.fsencode(url), name, int(info["size"] or 0), version(info))


def object_state(url: str) -> FileState:
    bucket = Bucket(url)
    with bucket.translate_errors():
        return _state(url, bucket.client.info(bucket.path))


def walk(root: str) -> Iterator[Folder]:
    """Takes one listing of all that lies below the root, however many pages it has."""
    bucket, root = Bucket(root), root.rstrip("/")
    try:
        with bucket.translate_errors():
            found = bucket.client.find(bucket.path, detail=True)
            if not isinstance(found, dict):  # For a single object, adlfs gives only its name.
                found = {path: bucket.client.info(path) for path in found}
            if not found:  # The bucket may be empty, missing or closed to us. `ls` tells which.
                bucket.client.ls(bucket.path)
    except FileNotFoundError:
        raise NotFoundError(
            f"{escape_surrogates(root)}: no such bucket, or nothing lies under this path. "
            "Check the name, the account and the endpoint."
        ) from None
    except OSError as error:
        raise explain(error, escape_surrogates(root)) from None
    folders: defaultdict[tuple[str, ...], list[FileState]] = defaultdict(list)
    for path, info in sorted(found.items()):
        if path.startswith(f"{bucket.path}/") and info["type"] == "file":
            below = path.removeprefix(f"{bucket.path}/")
            *parts, name = below.split("/")
            if name and SKIPPED_FOLDERS.isdisjoint(parts):
                folders[tuple(map(escape_surrogates, parts))].append(
                    _state(f"{root}/{below}", info)
                )
    if not folders and found.get(bucket.path, {}).get("size"):
        return iter([Folder((), [_state(root, found[bucket.path])], is_single_file=True)])
    return (Folder(parts, files) for parts, files in folders.items())
