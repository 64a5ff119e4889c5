"""Answers views from the cache or the files, in a worker or in the command's own process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

import msgspec
from cachetools import LRUCache

from tensorboard_multiprof.analysis.core.view import CombinedView, Parameters, Part, ProfileView
from tensorboard_multiprof.engine.choice import Member
from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import Notice, Profile
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.cache.entry import Entry
from tensorboard_multiprof.store.digests import digest
from tensorboard_multiprof.store.files.profile_files import ProfileFiles
from tensorboard_multiprof.store.problems import as_error, explain

Stage = Literal["waiting", "opening", "reading", "analysing"]
OnProgress = Callable[[Stage, float | None], None]
"""Takes the stage, and the fraction of the whole that is done where that can be told."""

T = TypeVar("T")

OPEN_PROFILES = 24
"""Enough for the ranks that one screen of the timeline shows. Their columns are memory-mapped."""
_READING_SHARE = 0.85
_LARGE_EVENTS = 200_000


class NotCachedError(Exception):
    """The profile would have to be read, and that was not allowed."""


class EncodedPart(Part[msgspec.Raw]):
    value: msgspec.Raw


def ignore_progress(stage: Stage, fraction: float | None) -> None:
    return None


class Runner:
    """Answers views of one profile, and keeps the last few profiles open. For one thread."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._opened: LRUCache[str, Entry] = LRUCache(OPEN_PROFILES)

    def cached(
        self, view: ProfileView, parameters: Parameters, files: ProfileFiles
    ) -> bytes | None:
        """The result's JSON, if the cache has it. Opens neither the files nor the columns."""
        try:
            return self._stored(view, parameters, self._open(files, may_read=False))
        except MultiprofError:
            return None  # Reading the profile will report the same error.

    def is_indexed(self, views: Sequence[ProfileView], files: ProfileFiles, may_read: bool) -> bool:
        """Whether the cache has the columns, and these views with their default parameters."""
        entry = self._open(files, may_read)
        return entry.has_profile() and all(
            self._stored(view, view.parameters(), entry) for view in views
        )

    def answer(
        self,
        view: ProfileView,
        parameters: Parameters,
        files: ProfileFiles,
        on_progress: OnProgress = ignore_progress,
        may_read: bool = True,
    ) -> bytes:
        entry = self._open(files, may_read)
        if text := self._stored(view, parameters, entry):
            return text
        was_open = entry.profile is not None
        profile = self._load(entry, files, on_progress, may_read)
        on_progress("analysing", None if was_open else _READING_SHARE)
        result = view.function(profile, parameters)
        warnings = list(dict.fromkeys([*profile.warnings, *result.warnings]))
        text = msgspec.json.encode(msgspec.structs.replace(result, warnings=warnings))
        if view.stored:
            entry.save_result(_result_name(view, parameters), text)
        return text

    def cached_columns(self, name: str, kind: type[T], files: ProfileFiles) -> T | None:
        """What `columns` gives, if the cache has it."""
        try:
            return self._open(files, may_read=False).columns(name, kind)
        except MultiprofError:
            return None

    def columns(
        self,
        name: str,
        kind: type[T],
        make: Callable[[Profile], T],
        files: ProfileFiles,
        on_progress: OnProgress,
        may_read: bool,
    ) -> T:
        """A record of arrays. Unlike a derived one, it is found without opening the profile."""
        entry = self._open(files, may_read)
        if (value := entry.columns(name, kind)) is None:
            was_open = entry.profile is not None
            profile = self._load(entry, files, on_progress, may_read)
            on_progress("analysing", _READING_SHARE)
            entry.save_columns(name, value := make(profile))
            if not was_open:  # Or memory would grow with a job's ranks.
                entry.profile = None
        return value

    def profile(self, files: ProfileFiles, on_progress: OnProgress = ignore_progress) -> Profile:
        return self._load(self._open(files, may_read=True), files, on_progress, may_read=True)

    def close(self) -> None:
        self._opened.clear()

    def _stored(self, view: ProfileView, parameters: Parameters, entry: Entry) -> bytes | None:
        if not (text := view.stored and entry.result(_result_name(view, parameters))):
            return None
        try:
            # The cache may be a teammate's, so a right checksum is not enough.
            msgspec.json.decode(text, type=view.result)
        except msgspec.MsgspecError:
            return None
        return text

    def _open(self, files: ProfileFiles, may_read: bool) -> Entry:
        with _translate_errors(files):
            files = files.refreshed()
            if (key := digest(files)) not in self._opened:
                self._opened[key] = Entry(self.cache, files)
            if may_read:
                self._opened[key].find_by_content()
        return self._opened[key]

    def _load(
        self, entry: Entry, files: ProfileFiles, on_progress: OnProgress, may_read: bool
    ) -> Profile:
        entry.profile = entry.profile or entry.load()
        if entry.profile is None:
            if not may_read:
                raise NotCachedError
            held = 0
            for other in self._opened.values():  # Their memory is needed for this one.
                held += len(other.profile.events or ()) if other.profile else 0
                if held > _LARGE_EVENTS:
                    other.profile = None
            on_progress("reading", 0.0)
            with _translate_errors(files):
                entry.profile = entry.read(
                    lambda fraction: on_progress("reading", min(fraction, 1.0) * _READING_SHARE)
                )
        return entry.profile


def memory_to_read(files: ProfileFiles) -> int:
    """A high estimate: half the size of the text, which gzip shrinks up to twentyfold."""
    return sum(f.size * (20 if f.name.endswith(".gz") else 1) for f in files.states) // 2


def encode_parts(
    members: Sequence[Member], outcomes: Sequence[bytes | Notice]
) -> list[EncodedPart]:
    parts = []
    for member, outcome in zip(members, outcomes, strict=True):
        error = outcome.message if isinstance(outcome, Notice) else None
        info = msgspec.structs.replace(member.listed.info, error=error)
        value = msgspec.Raw(b"null" if isinstance(outcome, Notice) else outcome)
        parts.append(EncodedPart(info, value, member.chosen, member.baseline))
    return parts


def check_outcomes(
    view: CombinedView, members: Sequence[Member], outcomes: Sequence[bytes | Notice]
) -> None:
    """Raises for bad usage, or if every profile of the run or of one side has failed."""
    for outcome in outcomes:
        if isinstance(outcome, Notice) and outcome.code == "usage":
            raise as_error(outcome)
    if view.scope == "logdir":
        return
    for is_baseline in (True, False):
        side = [o for m, o in zip(members, outcomes, strict=True) if m.baseline == is_baseline]
        problems = [outcome for outcome in side if isinstance(outcome, Notice)]
        if side and len(problems) == len(side):
            raise as_error(problems[0])


def combine(view: CombinedView, parameters: Parameters, parts: Sequence[EncodedPart]) -> bytes:
    decoder = msgspec.json.Decoder(view.part.result | None)
    decoded = [Part(p.info, decoder.decode(p.value), p.chosen, p.baseline) for p in parts]
    return msgspec.json.encode(view.function(decoded, parameters))


def _result_name(view: ProfileView, parameters: Parameters) -> str:
    return f"{view.name}-{digest(view.result.__module__, view.result.__name__, parameters)}"


@contextmanager
def _translate_errors(files: ProfileFiles) -> Iterator[None]:
    try:
        yield
    except MultiprofError:
        raise
    except Exception as error:
        raise explain(error, files.name) from error
