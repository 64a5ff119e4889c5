"""A logdir on a disk."""

from __future__ import annotations

import io
import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tensorboard_multiprof.errors import NotFoundError, UnrecognisedError
from tensorboard_multiprof.readers.base import LocalFile
from tensorboard_multiprof.store.files.base import (
    SKIPPED_FOLDERS,
    FileState,
    Folder,
    RunningChecksum,
)
from tensorboard_multiprof.store.files.buckets import disk_path
from tensorboard_multiprof.store.problems import escape_surrogates, explain

_SECOND_NS = 10**9


class _HashingReader(io.BufferedReader):
    def __init__(self, path: Path, checksum: RunningChecksum) -> None:
        super().__init__(io.FileIO(path))
        self._checksum = checksum

    def read(self, size: int | None = -1, /) -> bytes:
        start, content = self.tell(), super().read(size)
        self._checksum.add(start, content)
        return content


class DiskFile(LocalFile):
    def __init__(self, path: Path, state: FileState) -> None:
        super().__init__(path)
        self.state = state
        self._checksum = RunningChecksum()

    @property
    def name(self) -> str:
        return self.state.name

    def open(self) -> BinaryIO:
        return _HashingReader(self.path, self._checksum)

    def current_state(self) -> FileState:
        return _state(os.fspath(self.path), self.path.stat())

    def identity(self) -> object:
        """Equal only for this very file in this state, also under another mount point."""
        status = self.path.stat()
        # Inode numbers repeat between file systems. Only a precise time makes up for that.
        is_unique = status.st_ino and not _has_coarse_time(status)
        place = status.st_ino if is_unique else os.path.realpath(self.state.location)
        return place, self.state.size, self.state.version

    def checksum(self) -> str:
        with self.open() as stream:
            stream.seek(self._checksum.hashed_bytes)
            while stream.read(256 << 10):
                pass
        return self._checksum.hexdigest()


def walk(root: str) -> Iterator[Folder]:
    path = disk_path(root)
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f"{escape_surrogates(root)}: no such file or folder") from None
    except OSError as error:
        raise explain(error, escape_surrogates(root)) from error
    if stat.S_ISDIR(status.st_mode):
        return _walk_folders(path)
    if not stat.S_ISREG(status.st_mode):
        raise UnrecognisedError(
            f"{escape_surrogates(root)}: is a pipe or a device; save the profile to a file first"
        )
    return iter([Folder((), [_state(path, status)], is_single_file=True)])


def _has_coarse_time(status: os.stat_result) -> bool:
    """Lustre, FAT and many FUSE mounts keep only whole seconds."""
    return status.st_ctime_ns % _SECOND_NS == 0


def _state(path: str, status: os.stat_result) -> FileState:
    # The change time shows an edit whose tool put the modification time back.
    version = f"{status.st_mtime_ns}:{status.st_ctime_ns}"
    if _has_coarse_time(status) and abs((now := time.time_ns()) - status.st_ctime_ns) < 2e9:
        # Another write could still get the same timestamp, so the file counts as changing.
        version += f":{now}"
    return FileState(
        os.fsencode(path), escape_surrogates(os.path.basename(path)), status.st_size, version
    )


def _walk_folders(root: str) -> Iterator[Folder]:
    """Symbolic links come last, so a folder with a link such as `latest` keeps its own name."""
    waiting: deque[tuple[str, str, tuple[str, ...]]] = deque([(root, os.path.realpath(root), ())])
    visited: set[str] = set()
    while waiting:
        path, real_path, parts = waiting.popleft()
        if real_path in visited:
            continue
        visited.add(real_path)
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except FileNotFoundError:
            continue
        except OSError as error:
            yield Folder(parts, [], problem=error.strerror or str(error))
            continue
        files = []
        for entry in entries:
            try:
                if entry.is_file():
                    files.append(_state(entry.path, entry.stat()))
                elif entry.is_dir() and entry.name not in SKIPPED_FOLDERS:
                    below = (*parts, escape_surrogates(entry.name))
                    if not entry.is_symlink():
                        waiting.appendleft((entry.path, os.path.join(real_path, entry.name), below))
                    elif not Path(real_path).is_relative_to(target := os.path.realpath(entry)):
                        waiting.append((entry.path, target, below))
            except OSError:
                continue  # A link that loops, or a file removed since the listing.
        yield Folder(parts, files)
