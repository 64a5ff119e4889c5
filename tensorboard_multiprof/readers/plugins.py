"""Runs the readers of other packages, so that a fault in one costs only its own files."""

from __future__ import annotations

import importlib
import io
import pkgutil
import re
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import (
    EmptyError,
    MalformedError,
    MultiprofError,
    UnreadableError,
)
from tensorboard_multiprof.model import Details, Facts, Notice, Profile, Summaries, Track
from tensorboard_multiprof.readers.base import InputFile, Piece, ReadContext
from tensorboard_multiprof.readers.installed import Plugin, installed_plugins


class Match(msgspec.Struct, frozen=True, kw_only=True):
    """The file is of the reader's format. The fields place it in its run, without reading it."""

    worker: str | None = None
    """By default, the file's name without its extensions."""
    rank: int | None = None
    timestamp: int | None = None
    """Orders the recordings of one worker."""


@dataclass(frozen=True)
class Reader:
    """What an entry point of the group `tensorboard_multiprof.formats` names."""

    name: str
    """The tool that writes the files, shown as their profiles' `source`."""
    recognise: Callable[[InputFile, bytes], Match | None]
    """Given a file and its first 64 KiB, unpacked if it is gzip. None for any other format."""
    read: Callable[[InputFile, ReadContext], Profile]
    """Raises MalformedError or EmptyError, with the file's name and the cause."""


class _FaultError(Exception):
    """What a plug-in did wrong."""


class _Decoy:
    """A file that is no profile."""

    name = "notes.txt"
    content = b"This note is no profile, and no reader may take it for one.\n"
    size = len(content)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)

    def local_path(self) -> AbstractContextManager[Path]:
        raise FileNotFoundError(self.name)


# Standard output is swapped for all threads, so they take turns.
_TURN = threading.RLock()
# How a command ends on these signals, wherever they find it.
_SIGNAL_EXITS = [128 + each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_imported: dict[str, Plugin] = {}


@contextmanager
def _guarded(*passing: type[Exception]) -> Iterator[None]:
    """Around a plug-in's code. What it prints must not get into a command's JSON."""
    try:
        with _TURN, redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        is_signal = isinstance(error, SystemExit) and error.code in _SIGNAL_EXITS
        if is_signal or isinstance(error, (_FaultError, *passing)):
            raise
        raise _FaultError(clip(f"{type(error).__name__}: {error}", 500)) from error


def _match(reader: Reader, file: InputFile, head: bytes) -> Match | None:
    with _guarded():
        found = reader.recognise(file, head)
        if not isinstance(found, Match | None):
            raise _FaultError(f"`recognise` gave a {type(found).__name__}, not a Match or None")
        return found and msgspec.json.decode(msgspec.json.encode(found), type=Match)


def _import(plugin: Plugin) -> Reader:
    if _imported.get(plugin.target, plugin) != plugin:
        raise _FaultError("it has changed since this process imported it, which needs a restart")
    with _guarded():
        importlib.invalidate_caches()  # It may have been installed a moment ago.
        reader = pkgutil.resolve_name(plugin.target.replace(" ", ""))
    _imported[plugin.target] = plugin
    if not isinstance(reader, Reader):
        raise _FaultError(f"{plugin.target} is a {type(reader).__name__}, not a formats.Reader")
    return reader


def _check(reader: Reader, taken: Collection[str]) -> None:
    if not isinstance(reader.name, str) or not re.fullmatch(r"\w[\w .+-]{0,39}", reader.name):
        raise _FaultError(f"its name, {clip(repr(reader.name), 60)}, is no short plain text")
    if reader.name.lower() in taken:
        raise _FaultError(f"another reader has the name {reader.name!r}")
    try:
        is_greedy = _match(reader, _Decoy(), _Decoy.content) is not None
    except _FaultError:
        return  # That is reported for the real files on which it fails.
    if is_greedy:
        raise _FaultError("it takes any file for a profile, even a line of plain text")


class PluginReaders:
    """The readers of these plug-ins that can be used, and a warning for each of the others."""

    def __init__(self, plugins: Sequence[Plugin], built_in_names: Collection[str]) -> None:
        self._readers: list[tuple[Plugin, Reader]] = []
        self.warnings: list[Notice] = []
        taken = set(built_in_names)
        for plugin in plugins:
            try:
                _check(reader := _import(plugin), taken)
            except _FaultError as fault:
                message = f"Files are read without {plugin}: {fault}"
                self.warnings.append(Notice("plugin-failed", message))
            else:
                taken.add(reader.name.lower())
                self._readers.append((plugin, reader))

    def recognise(self, file: InputFile, head: bytes) -> tuple[list[Piece], list[Notice]]:
        """With warnings about every plug-in that might have read the file, and does not."""
        pieces: list[Piece] = []
        warnings = list(self.warnings)
        for plugin, reader in self._readers:
            try:
                match = _match(reader, file, head)
            except _FaultError as fault:
                message = f"{file.name} is passed over by {plugin}, which failed on it: {fault}"
                warnings.append(Notice("plugin-failed", message))
                continue
            if match and pieces:
                message = (
                    f"{file.name} is read as {pieces[0].source}, though {plugin} claims it too"
                )
                warnings.append(Notice("plugin-failed", message))
            elif match:
                piece = Piece(format=reader.name, source=reader.name, file_name=file.name)
                place = msgspec.structs.asdict(match)
                pieces.append(msgspec.structs.replace(piece, plugin=plugin.key, **place))
        return pieces, warnings


def _validate(profile: object) -> None:
    if not isinstance(profile, Profile):
        raise _FaultError(f"`read` gave a {type(profile).__name__}, not a Profile")
    profile.validate()
    # Nothing checks a field's type until it is decoded, as the cache and the page will do.
    tables: list[tuple[object, object]] = [
        (profile.summaries, Summaries),
        (profile.facts, Facts),
        (profile.warnings, list[Notice]),
    ]
    if events := profile.events:
        texts = events.names + events.categories + events.stacks.frames
        tables += [(texts, list[str]), (events.tracks, list[Track])]
        tables += [(events.detail_table, list[Details])]
    for value, kind in tables:
        msgspec.json.decode(msgspec.json.encode(value), type=kind)


def read(file: InputFile, piece: Piece, context: ReadContext) -> Profile:
    """With the very reader that recognised the file, since that is what the cache's key names."""
    plugin = next((each for each in installed_plugins() if each.key == piece.plugin), None)
    if plugin is None:
        raise UnreadableError(f"{file.name}: the plug-in {piece.plugin} is not installed here")
    try:
        reader = _import(plugin)
    except _FaultError as fault:
        raise UnreadableError(f"{file.name}: {plugin} cannot be used: {fault}") from fault
    try:
        with _guarded(MultiprofError, MemoryError):
            profile = reader.read(file, context)
            _validate(profile)
    except _FaultError as fault:
        raise MalformedError(f"{file.name}: {plugin} failed to read it: {fault}") from fault
    except MultiprofError as error:
        cause = str(error).removeprefix(f"{file.name}: ")
        raise type(error)(f"{file.name}: {cause} (says {plugin})") from error
    if not profile.events and profile.summaries == Summaries():
        raise EmptyError(f"{file.name}: {plugin} found nothing in it")
    if profile.facts.rank is None:
        profile.facts.rank = piece.rank
    return Profile(piece.source, profile.events, profile.summaries, profile.facts, profile.warnings)
