"""The cache: checked reads, writes that may fail without harm, and a bound on its size."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from isal import isal_zlib

from tensorboard_multiprof.common.limits import limit_from_environment
from tensorboard_multiprof.errors import NoSpaceError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.cache import columns
from tensorboard_multiprof.store.cache.remote_storage import BucketStorage
from tensorboard_multiprof.store.cache.storage import DiskStorage
from tensorboard_multiprof.store.files.buckets import disk_path, is_url
from tensorboard_multiprof.store.problems import escape_surrogates

_SIZE_VARIABLE = "MULTIPROF_MAX_CACHE_BYTES"
_DEFAULT_MAX_BYTES = 20 << 30
METADATA_PREFIX = "note-"
"""Begins the keys of the small entries that are not profiles: aliases, listings, the last trim."""
_TRIM_KEY = METADATA_PREFIX + "trimmed"
_TRIM_SECONDS = 60
_DAY_SECONDS = 86_400


class CacheUsage(msgspec.Struct, frozen=True):
    location: str
    profiles: int
    size_bytes: int
    max_bytes: int | None


class _Envelope(msgspec.Struct):
    checksum: int
    value: msgspec.Raw


class Cache:
    """In `cache_dir`, else in MULTIPROF_CACHE_DIR, else in the user's cache folder."""

    def __init__(self, cache_dir: str | os.PathLike[str] | None = None) -> None:
        if not (location := os.fspath(cache_dir or os.environ.get("MULTIPROF_CACHE_DIR", ""))):
            import platformdirs

            location = platformdirs.user_cache_dir("tensorboard-multiprof", appauthor=False)
        self.storage = (
            BucketStorage(location) if is_url(location) else DiskStorage(disk_path(location))
        )
        self._chosen_max_bytes = limit_from_environment(_SIZE_VARIABLE)
        self.warning: Notice | None = None
        """Why a write has failed, if one has."""
        self.written_bytes = 0
        self._written_at_trim = 0

    @property
    def max_bytes(self) -> int | None:
        """The default never replaces a larger earlier limit, which would shrink a shared cache."""
        if self._chosen_max_bytes or self.storage.is_remote:
            return self._chosen_max_bytes
        last = self._last_trim()
        return max(_DEFAULT_MAX_BYTES, last[1] if last else 0)

    def usage(self) -> CacheUsage:
        entries = [entry for entry in self.storage.entries() if entry.size_bytes]
        profiles = sum(not entry.key.startswith(METADATA_PREFIX) for entry in entries)
        size = sum(entry.size_bytes for entry in entries)
        return CacheUsage(escape_surrogates(self.storage.location), profiles, size, self.max_bytes)

    def clear(self) -> CacheUsage:
        """Removes every entry that it may, and returns how much that was."""
        before = self.usage()
        for entry in self.storage.entries():
            self.storage.remove(entry.key)
        after = self.usage()
        removed = max(0, before.profiles - after.profiles)
        freed = max(0, before.size_bytes - after.size_bytes)
        return CacheUsage(before.location, removed, freed, self.max_bytes)

    def has(self, key: str, name: str) -> bool:
        """Whether something was saved, damaged or not."""
        return self.storage.read(key, f"{name}.json") is not None

    def has_columns(self, key: str, name: str) -> bool:
        return self.has(key, name) and self.storage.exists(key, f"{name}.npy")

    def load_json(self, key: str, name: str) -> bytes | None:
        """None unless it is exactly what was saved under this key and name."""
        stored = self.storage.read(key, f"{name}.json")
        try:
            envelope = msgspec.json.decode(stored or b"", type=_Envelope)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            return None
        text = bytes(envelope.value)
        if envelope.checksum != _checksum(key, name, text):
            return None
        self.storage.mark_used(key)
        return text

    def save_json(self, key: str, name: str, text: bytes) -> bool:
        return self._write(key, f"{name}.json", _enveloped(key, name, text))

    def load(self, key: str, name: str, kind: Any) -> Any:
        """A value without arrays, or None."""
        text = self.load_json(key, name)
        try:
            return None if text is None else msgspec.json.decode(text, type=kind)
        except msgspec.MsgspecError:
            return None

    def save(self, key: str, name: str, value: object) -> bool:
        return self.save_json(key, name, msgspec.json.encode(value))

    def load_columns(self, key: str, name: str, kind: Any) -> Any:
        """A record of memory-mapped arrays, or None."""
        text = self.load_json(key, name)
        try:
            data = None if text is None else self.storage.map(key, f"{name}.npy")
        except NoSpaceError as error:
            message = f"The cached columns cannot be fetched, so they are worked out anew. {error}"
            self.warning, data = Notice("cache-unwritable", escape_surrogates(message)), None
        if text is None or data is None:
            return None
        try:
            return columns.decode(text, data, kind)
        except ValueError:
            return None

    def save_columns(self, key: str, name: str, value: object) -> bool:
        text, chunks = columns.encode(value)
        return self._write(key, f"{name}.npy", chunks) and self.save_json(key, name, text)

    def _write(self, key: str, name: str, chunks: Sequence[bytes | memoryview]) -> bool:
        size, max_bytes = sum(map(len, chunks)), self.max_bytes
        if max_bytes and size > max_bytes:
            return self._fail(f"{size:,} bytes are more than {_SIZE_VARIABLE} allows")
        try:
            self.storage.write(key, name, chunks)
        except OSError as error:
            # No warning for metadata, or every teammate who may only read would get one.
            return not key.startswith(METADATA_PREFIX) and self._fail(error.strerror or str(error))
        self.written_bytes += size
        if max_bytes and self._eviction_is_due(max_bytes):
            with suppress(OSError):
                self._evict(max_bytes, keep=key)
        return True

    def _fail(self, cause: str) -> bool:
        self.warning = Notice(
            "cache-unwritable",
            f"The cache in {escape_surrogates(self.storage.location)} cannot be written "
            f"({cause}), so what it lacks is worked out anew each time. "
            "MULTIPROF_CACHE_DIR moves it.",
        )
        return False

    def _eviction_is_due(self, max_bytes: int) -> bool:
        """Measuring thousands of entries after every small write would cost more than the write."""
        if self.written_bytes - self._written_at_trim > max_bytes // 100:
            return True
        last = self._last_trim()
        return not last or last[1] != max_bytes or abs(time.time() - last[0]) > _TRIM_SECONDS

    def _last_trim(self) -> tuple[float, int] | None:
        """The time of the last trim, and the bound that it applied."""
        last: tuple[float, int] | None = self.load(_TRIM_KEY, "last", tuple[float, int])
        return last

    def _evict(self, max_bytes: int, keep: str) -> None:
        self._written_at_trim = self.written_bytes
        timestamp = msgspec.json.encode((time.time(), max_bytes))
        try:
            self.storage.write(_TRIM_KEY, "last.json", _enveloped(_TRIM_KEY, "last", timestamp))
        except OSError as error:
            self._fail(error.strerror or str(error))
        entries = [entry for entry in self.storage.entries() if entry.key != _TRIM_KEY]
        excess = sum(entry.size_bytes for entry in entries) - max_bytes
        for entry in sorted(entries, key=lambda entry: entry.last_used):
            # An empty entry holds only a lock, which another process may be using.
            is_due = (
                excess > 0 if entry.size_bytes else time.time() - entry.last_used > _DAY_SECONDS
            )
            if is_due and entry.key != keep:
                self.storage.remove(entry.key)
                excess -= entry.size_bytes


def _enveloped(key: str, name: str, text: bytes) -> list[bytes]:
    return [b'{"checksum":%d,"value":' % _checksum(key, name, text), text, b"}"]


def _checksum(key: str, name: str, text: bytes) -> int:
    return isal_zlib.crc32(text, isal_zlib.crc32(f"{key}/{name}".encode()))
