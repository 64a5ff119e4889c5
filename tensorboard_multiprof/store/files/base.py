"""Files and folders as a listing gives them, on a disk or in object storage."""

from __future__ import annotations

import msgspec
import xxhash

ENTRIES_FOLDER = "multiprof-entries"
"""The cache writes and deletes only in this subfolder, so its own folder may hold other things."""
SKIPPED_FOLDERS = frozenset({".git", "__pycache__", "node_modules", ENTRIES_FOLDER})


class FileState(msgspec.Struct, frozen=True, array_like=True):
    """A file as it was at one moment."""

    location: bytes
    """Its absolute path or URL. Bytes, since a path need not be valid text."""
    name: str
    size: int
    version: str
    """Timestamps or an ETag, which change with the content. Empty if the store has neither."""


class RunningChecksum:
    """Hashes a file while it is read for another purpose, which spares a second pass."""

    def __init__(self) -> None:
        self._hasher = xxhash.xxh3_128()
        self.hashed_bytes = 0

    def __reduce__(self) -> tuple[object, ...]:
        """A hasher cannot be pickled, so a copy starts again."""
        return RunningChecksum, ()

    def add(self, start: int, content: bytes) -> None:
        """Takes any part of the file, and uses what goes on from the hashed bytes."""
        if start <= self.hashed_bytes < start + len(content):
            self._hasher.update(memoryview(content)[self.hashed_bytes - start :])
            self.hashed_bytes = start + len(content)

    def hexdigest(self) -> str:
        return self._hasher.hexdigest()


class Folder(msgspec.Struct, frozen=True):
    parts: tuple[str, ...]
    """Its path below the root."""
    files: list[FileState]
    problem: str | None = None
    """Why it could not be listed."""
    is_single_file: bool = False
    """The root is this one file, and the rest of its folder was not listed."""
