"""A cache on a disk. An entry is a set of named files that is evicted as a whole."""

from __future__ import annotations

import mmap
import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from tensorboard_multiprof.common.atomic import PARTIAL_SUFFIX, atomic_write
from tensorboard_multiprof.store.files.base import ENTRIES_FOLDER

_ABANDONED_SECONDS = 3600


class EntryUsage(msgspec.Struct, frozen=True):
    key: str
    size_bytes: int
    last_used: float


class DiskStorage:
    is_remote = False

    def __init__(self, location: str) -> None:
        self.location = location
        self._root = Path(location, ENTRIES_FOLDER)

    def exists(self, key: str, name: str) -> bool:
        return os.path.isfile(self._root / key / name)

    def read(self, key: str, name: str) -> bytes | None:
        """None if the file is missing or cannot be read."""
        try:
            return (self._root / key / name).read_bytes()
        except OSError:
            return None

    def map(self, key: str, name: str) -> memoryview | None:
        """Like `read`, for large files."""
        try:
            with (self._root / key / name).open("rb") as file:
                return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError):
            return None

    def write(self, key: str, name: str, chunks: Sequence[bytes | memoryview]) -> None:
        """Others see the whole file or none of it. Raises OSError."""
        for attempts_left in (2, 1, 0):
            try:
                (self._root / key).mkdir(parents=True, exist_ok=True)
                with atomic_write(self._root / key / name) as partial, partial.open("wb") as file:
                    file.writelines(chunks)
                return
            except FileNotFoundError:
                # Another process has evicted the entry meanwhile.
                if not attempts_left:
                    raise

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Keeps other processes from reading the same profile meanwhile, except on Windows."""
        with ExitStack() as stack:
            # Without the lock, work may be done twice, but writes are still atomic.
            with suppress(OSError):
                if sys.platform != "win32":
                    (self._root / key).mkdir(parents=True, exist_ok=True)
                    flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
                    descriptor = os.open(self._root / key / "lock", flags, 0o666)
                    stack.callback(os.close, descriptor)
                    _wait_for_lock(descriptor)
            yield

    def mark_used(self, key: str) -> None:
        with suppress(OSError):
            os.utime(self._root / key)

    def entries(self) -> list[EntryUsage]:
        found = []
        for folder in _listing(self._root):
            with suppress(OSError):
                if folder.is_dir(follow_symlinks=False):
                    last_used = folder.stat().st_mtime
                    size = sum(map(_size_unless_abandoned, _listing(folder.path)))
                    found.append(EntryUsage(folder.name, size, last_used))
        return found

    def remove(self, key: str) -> None:
        shutil.rmtree(self._root / key, ignore_errors=True)


def _wait_for_lock(descriptor: int) -> None:
    """Gives up in the end, since the holder may have been stopped."""
    import fcntl

    deadline = time.monotonic() + _ABANDONED_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.05)


def _listing(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _size_unless_abandoned(file: os.DirEntry[str]) -> int:
    """A file's size, or 0 after deleting one that a killed process left half-written."""
    try:
        status = file.stat()
        if (
            file.name.endswith(PARTIAL_SUFFIX)
            and time.time() - status.st_mtime > _ABANDONED_SECONDS
        ):
            os.unlink(file)
            return 0
    except OSError:
        return 0
    return status.st_size
