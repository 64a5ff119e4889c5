"""The files of a profile, whether on a disk or in object storage."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from tensorboard_multiprof.readers.base import Piece
from tensorboard_multiprof.store.files import local, remote
from tensorboard_multiprof.store.files.base import FileState, Folder
from tensorboard_multiprof.store.files.buckets import is_url

StoredFile = local.DiskFile | remote.RemoteFile


def walk(root: str) -> Iterator[Folder]:
    """Each folder under the root, once. Raises MultiprofError if the root cannot be listed."""
    return remote.walk(root) if is_url(root) else local.walk(root)


def stored_file(state: FileState) -> StoredFile:
    if is_url(state.location):
        return remote.RemoteFile(state)
    return local.DiskFile(Path(os.fsdecode(state.location)), state)


@contextmanager
def reraise_request_errors(files: Iterable[StoredFile]) -> Iterator[None]:
    """Parsers such as zipfile would report a failed request as a damaged file."""
    try:
        yield
    finally:
        for file in files:
            if isinstance(file, remote.RemoteFile) and file.failure:
                failure, file.failure = file.failure, None
                raise failure


class ProfileFiles(msgspec.Struct, frozen=True):
    """All that any process needs to read one profile. The leading file comes first."""

    states: list[FileState]
    pieces: list[Piece]
    """One for each file."""

    @property
    def name(self) -> str:
        return self.states[0].name

    @property
    def is_remote(self) -> bool:
        return is_url(self.states[0].location)

    def current(self) -> ProfileFiles:
        """The same files as they are now. Raises OSError."""
        return ProfileFiles([stored_file(s).current_state() for s in self.states], self.pieces)

    def refreshed(self) -> ProfileFiles:
        """Like `current`, but without requests: a bucket's changes come with its next listing."""
        return self if self.is_remote else self.current()

    def is_current(self) -> bool:
        try:
            return self.current() == self
        except OSError:
            return False
