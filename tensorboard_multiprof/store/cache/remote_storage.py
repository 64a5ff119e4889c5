"""A cache in object storage, with the same methods as the one on a disk."""

from __future__ import annotations

import mmap
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from cachetools import TTLCache

from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.store.cache.storage import EntryUsage
from tensorboard_multiprof.store.files.base import ENTRIES_FOLDER
from tensorboard_multiprof.store.files.buckets import Bucket, UnreachableError, modified
from tensorboard_multiprof.store.files.remote import RemoteFile, object_state

_COPY_BYTES = 4 << 20
_BACKOFF_SECONDS = 60


class BucketStorage:
    is_remote = True

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._bucket = Bucket(f"{self.location}/{ENTRIES_FOLDER}")
        self._client = self._bucket.client
        # Only the errors' arguments: a traceback would keep whole profiles in memory.
        self._failures: TTLCache[type, tuple[object, ...]] = TTLCache(2, _BACKOFF_SECONDS)
        self._failures_lock = threading.Lock()

    def _path(self, *parts: str) -> str:
        return "/".join((self._bucket.path, *parts))

    @contextmanager
    def _request(self, *persistent: type[OSError]) -> Iterator[None]:
        """Fails at once if the store was lately unreachable, or gave a `persistent` kind of error.

        One view takes dozens of requests, and each would otherwise wait for a dead store anew.
        """
        kinds: tuple[type[OSError], ...] = (UnreachableError, *persistent)
        with self._failures_lock:
            if arguments := next(filter(None, map(self._failures.get, kinds)), None):
                raise OSError(*arguments)
        try:
            with self._bucket.translate_errors():
                yield
        except kinds as error:
            with self._failures_lock:
                self._failures[type(error)] = error.args
            raise

    def exists(self, key: str, name: str) -> bool:
        with suppress(OSError), self._request():
            return bool(self._client.info(self._path(key, name)))
        return False

    def read(self, key: str, name: str) -> bytes | None:
        with suppress(OSError), self._request():
            # Without a start, s3fs first asks for the size.
            return bytes(self._client.cat_file(self._path(key, name), start=0))
        return None

    def map(self, key: str, name: str) -> memoryview | None:
        """Maps a temporary copy, which goes when the map does. Raises NoSpaceError."""
        with suppress(OSError, ValueError), translate_disk_full(), tempfile.TemporaryFile() as copy:
            state = object_state(f"{self.location}/{ENTRIES_FOLDER}/{key}/{name}")
            with RemoteFile(state).open() as stream:
                shutil.copyfileobj(stream, copy, _COPY_BYTES)
            copy.flush()
            return memoryview(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ))
        return None

    def write(self, key: str, name: str, chunks: Sequence[bytes | memoryview]) -> None:
        # Whoever may only read would otherwise upload each entry before being refused.
        with self._request(PermissionError):
            self._upload(self._path(key, name), chunks)

    def _upload(self, path: str, chunks: Sequence[bytes | memoryview]) -> None:
        file = self._client.open(path, "wb")
        try:
            for chunk in chunks:
                for start in range(0, len(chunk), _COPY_BYTES):
                    file.write(chunk[start : start + _COPY_BYTES])
            file.close()
        except BaseException:
            # Closing would publish half a file, and parts left behind are billed though unseen.
            with suppress(Exception):
                file.discard()
            with suppress(AttributeError):
                file.closed = True
            raise

    def lock(self, key: str) -> AbstractContextManager[None]:
        return nullcontext()

    def mark_used(self, key: str) -> None:
        """An object's time cannot be set, so here the oldest entry is the first written."""

    def entries(self) -> list[EntryUsage]:
        """Raises OSError, since an empty list would hide a wrong bucket or key."""
        with self._bucket.translate_errors():
            found = self._client.find(self._path(), detail=True)
        files: defaultdict[str, list[Any]] = defaultdict(list)
        for path, info in found.items():
            files[path.removeprefix(self._path("")).partition("/")[0]].append(info)
        return [
            EntryUsage(key, sum(info["size"] or 0 for info in infos), max(map(modified, infos)))
            for key, infos in files.items()
            if key
        ]

    def remove(self, key: str) -> None:
        with suppress(OSError), self._bucket.translate_errors():
            self._client.rm(self._path(key), recursive=True)
