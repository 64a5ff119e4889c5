"""What a reader is given and what it must provide."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

import msgspec

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.model import Original, Profile

HEAD_BYTES = 64 << 10
UNKNOWN = "unknown"
_RANK_IN_NAME = re.compile(r"(?<![a-z])(?<!local_)rank[-_]?([0-9]{1,6})(?![0-9])", re.IGNORECASE)


def rank_in_name(name: str) -> int | None:
    found = _RANK_IN_NAME.search(name)
    return int(found[1]) if found else None


class InputFile(Protocol):
    """A read-only file on any file system."""

    @property
    def name(self) -> str:
        """Without its folder, so that cached messages stay true when the file is moved."""

    @property
    def size(self) -> int: ...

    def open(self) -> BinaryIO:
        """The stored bytes, not unpacked. The stream can seek."""

    def local_path(self) -> AbstractContextManager[Path]:
        """A path on the local disk, for libraries that need one. It may be a temporary copy."""


@dataclass(frozen=True)
class LocalFile:
    """An InputFile on the local disk."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    def local_path(self) -> AbstractContextManager[Path]:
        return nullcontext(self.path)


class Piece(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What one file gives to one profile."""

    format: str
    file_name: str
    source: str = UNKNOWN
    """The tool that wrote it. If the reader names none, `recognise` fills in its format's."""
    part: int = 0
    """Tells apart the profiles of one file, such as the captures in a job's log."""
    worker: str | None = None
    """From the file's name or content; by default the name without its extensions."""
    rank: int | None = None
    timestamp: int | None = None
    """Orders the recordings of one worker."""
    capture: str | None = None
    """The name of the recording that this file was made from, if the file tells."""
    tables: dict[str, str] = {}
    """A digest of each table inside, by name. Pieces with tables may join into one profile."""
    main_tables: tuple[str, ...] = ()
    """A copy of `Format.main_tables`, set by `recognise`."""
    is_recording: bool = False
    """It holds the whole capture, so tables that its tool made from that capture join it."""
    problem: str | None = None
    """Why the file, though recognised, cannot be read, and what to do about it. With a `capture`,
    it is not shown beside readable files of that capture."""
    skipped_as: str | None = None
    """What the file is, if it has other business in a logdir. It is listed only when named."""
    plugin: str | None = None
    """The key of the plug-in whose reader recognised it."""


@dataclass(frozen=True)
class ReadContext:
    """What a reader is given besides its files."""

    limits: Limits = field(default_factory=Limits.from_environment)
    progress: Callable[[float], None] = lambda fraction: None
    """Takes the fraction read so far, and is cheap to call."""


Inputs = Sequence[tuple[InputFile, Piece]]


@dataclass(frozen=True)
class Format:
    """A kind of file, with the functions that recognise and read it."""

    name: str
    source: str
    """The tool that writes it."""
    recognise: Callable[[InputFile, bytes], list[Piece]]
    """Given the file's first HEAD_BYTES, unpacked if it is gzip. No pieces: not this format."""
    read: Callable[[Inputs, ReadContext], Profile]
    """Given the pieces of one profile, the leading one first. Raises MultiprofError."""
    original: Callable[[InputFile], Original] | None = None
    main_tables: tuple[str, ...] = ()
    """Files with one of these tables in common are of one capture. The file with the first table
    gives the profile its id."""
