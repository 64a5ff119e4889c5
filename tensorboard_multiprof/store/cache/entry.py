"""One profile's entry in the cache: its columns, what is derived from them, and its results.

The key is a checksum of every byte of the files. So that reopening them need not read them, an
alias in the cache leads from their identity, such as inode and timestamps or an ETag, to the key.
Files of a size that the cache has not seen can be no copy, so they are hashed as they are read.
"""

from __future__ import annotations

import typing
from collections.abc import Callable
from typing import Annotated, TypeVar, cast

import msgspec

from tensorboard_multiprof import readers
from tensorboard_multiprof.common.tuning import release_free_memory
from tensorboard_multiprof.model import Events, Facts, Memo, Notice, Profile, Summaries
from tensorboard_multiprof.readers.base import ReadContext
from tensorboard_multiprof.store.cache.cache import METADATA_PREFIX, Cache
from tensorboard_multiprof.store.digests import build_digest, digest
from tensorboard_multiprof.store.files.profile_files import (
    ProfileFiles,
    reraise_request_errors,
    stored_file,
)

# A key becomes a path, and the alias that holds it may have been written by someone else.
_Key = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
T = TypeVar("T")
_MANY_EVENTS = 2_000_000
"""The analysis of fewer reuses the memory that earlier work has freed."""


class _StoredProfile(msgspec.Struct):
    source: str
    events: Events | None
    summaries: Summaries
    facts: Facts
    warnings: list[Notice]


class Entry:
    """Creating one opens no file. `find_by_content` and `read` raise whatever reading may."""

    def __init__(self, cache: Cache, files: ProfileFiles) -> None:
        self._cache = cache
        self.profile: Profile | None = None
        """The open profile, for as long as the entry's user keeps it here."""
        self._use(files)

    def _use(self, files: ProfileFiles) -> None:
        self._files = files
        self._stored_files = [stored_file(state) for state in files.states]
        self._inputs = list(zip(self._stored_files, files.pieces, strict=True))
        self._checksums: list[str] = []
        identities = [file.identity() for file in self._stored_files]
        self._has_identity = all(identities)
        self._alias = METADATA_PREFIX + digest(build_digest(), files.pieces, identities)
        self._key: str | None = self._cache.load(self._alias, "key", _Key)
        self._sizes_key = METADATA_PREFIX + digest(build_digest(), [s.size for s in files.states])
        self._cache.storage.mark_used(self._sizes_key)  # Or it would be evicted before the profile.

    def find_by_content(self) -> None:
        """Finds the entry of a copy or of a touched file, by a checksum of all its bytes."""
        # A versioned object is hashed while it is read, since this would download it twice.
        if self._key or self._checksums or (self._files.is_remote and self._has_identity):
            return
        if not self._cache.load(self._sizes_key, "seen", bool):
            return
        key = next((key for key in self._content_keys() if self._cache.has(key, "profile")), None)
        if key and self._files.is_current():
            self._adopt(key)

    def _content_keys(self) -> tuple[str, str]:
        """The key that any copy shares, and the one that also covers the files' names."""
        self._checksums = self._checksums or [file.checksum() for file in self._stored_files]
        pieces = [(p.format, p.plugin, p.part, p.rank, p.tables) for p in self._files.pieces]
        shared_key = digest(build_digest(), pieces, self._checksums)
        return shared_key, digest(shared_key, self._files.pieces)

    def _adopt(self, key: str) -> None:
        self._key = key
        if self._has_identity:
            self._cache.save(self._alias, "key", key)

    def has_profile(self) -> bool:
        """Whether its columns were saved, damaged or not."""
        return self._key is not None and self._cache.has_columns(self._key, "profile")

    def load(self) -> Profile | None:
        """The profile, if the cache holds it undamaged."""
        if self._key is None:
            return None
        stored = self._cache.load_columns(self._key, "profile", _StoredProfile)
        if stored is None:
            return None
        memo = _StoredMemo(self._cache, self._key)
        original = readers.original(self._inputs)
        profile = Profile(**msgspec.structs.asdict(stored), memo=memo, original=original)
        try:
            profile.validate()
        except ValueError:
            return None
        return profile

    def read(self, progress: Callable[[float], None]) -> Profile:
        """Reads the files and saves the profile, unless another process does so first."""
        with self._cache.storage.lock(self._alias):
            if (current := self._files.current()) != self._files:
                self._use(current)
            self._key = self._cache.load(self._alias, "key", _Key)
            if profile := self.load():
                return profile
            with reraise_request_errors(self._stored_files):
                profile = readers.read(self._inputs, ReadContext(progress=progress))
            _release_memory_after_work_on(profile)
            shared_key, named_key = self._content_keys()
            if not self._files.is_current():
                # What was read from a file that is being written matches no key.
                self._key = None
                return profile
            # Warnings name the files, so a renamed copy cannot share a profile that has any.
            key = named_key if profile.warnings else shared_key
            if self._cache.save_columns(key, "profile", _as_stored(profile)):
                profile.memo = _StoredMemo(self._cache, key)
                self._cache.save(self._sizes_key, "seen", True)
            self._adopt(key)
            return profile

    def columns(self, name: str, kind: type[T]) -> T | None:
        return self._cache.load_columns(self._key, name, kind) if self._key else None

    def save_columns(self, name: str, value: object) -> None:
        if self._key:
            self._cache.save_columns(self._key, name, value)

    def result(self, name: str) -> bytes | None:
        return self._cache.load_json(self._key, f"result-{name}") if self._key else None

    def save_result(self, name: str, text: bytes) -> None:
        if self._key:
            self._cache.save_json(self._key, f"result-{name}", text)


def _release_memory_after_work_on(profile: Profile) -> None:
    if len(profile.events or ()) > _MANY_EVENTS:
        release_free_memory()


def _as_stored(profile: Profile) -> _StoredProfile:
    return _StoredProfile(
        profile.source, profile.events, profile.summaries, profile.facts, profile.warnings
    )


class _StoredMemo(Memo):
    def __init__(self, cache: Cache, key: str) -> None:
        super().__init__()
        self._cache = cache
        self._key = key

    def compute(self, function: Callable[[Profile], T], profile: Profile) -> T:
        name = f"derived-{function.__name__}"
        kind = typing.get_type_hints(function)["return"]
        value = self._cache.load_columns(self._key, name, kind)
        if value is None:
            value = function(profile)
            _release_memory_after_work_on(profile)
            if value is not None:
                self._cache.save_columns(self._key, name, value)
        return cast(T, value)
