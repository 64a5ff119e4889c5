"""The engine for a server: every call has a timeout, and only workers read profiles."""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from cachetools import LRUCache

from tensorboard_multiprof.analysis.core.view import CombinedView, Parameters, ProfileView, View
from tensorboard_multiprof.analysis.query.sql import SqlParameters
from tensorboard_multiprof.engine import choice
from tensorboard_multiprof.engine.catalogue import Catalogue
from tensorboard_multiprof.engine.newest import newest_of_each_run
from tensorboard_multiprof.engine.pool import Pool
from tensorboard_multiprof.engine.query import Query
from tensorboard_multiprof.engine.query_request import QueryRequest
from tensorboard_multiprof.engine.requests import Request, ViewRequest
from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import Notice, ProfileInfo
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.digests import digest
from tensorboard_multiprof.store.discovery import Root
from tensorboard_multiprof.store.naming import ListedProfile
from tensorboard_multiprof.store.problems import TRANSIENT_CODES

_RESULT_BYTES = 64 << 20
_POLL_SECONDS = 3
"""A page that is waiting for an answer polls more often than this."""
_ABANDONED_SECONDS = 90
_Choose = Callable[[Sequence[ListedProfile]], list[choice.Member]]


@dataclass(frozen=True)
class Answer:
    text: bytes
    digest: str


class Loading(msgspec.Struct, kw_only=True):
    """The body of a 202: ask again."""

    progress: float | None
    """From 0 to 1, or null where it cannot be told."""
    stage: str


_LOOKING = Loading(progress=None, stage="Looking for profiles")


class ProfileList(msgspec.Struct, kw_only=True):
    rows: list[ProfileInfo]
    scanning: bool
    """A scan is under way, so asking again soon may give other rows."""
    warnings: list[Notice]
    version: str
    """Changes whenever a profile's file does."""
    newest: list[str]
    """The id of each run's last recording."""


class Service:
    """Threads may share one. The first scan starts at once, in the background."""

    def __init__(
        self, roots: Sequence[Root], cache_dir: str | None = None, pool: Pool | None = None
    ) -> None:
        self._cache = Cache(cache_dir)
        self.cache_location = self._cache.storage.location
        self._pool = pool or Pool(interactive=True)
        self._catalogue = Catalogue(roots, self._cache, self._pool)
        self._results: LRUCache[str, Answer] = LRUCache(_RESULT_BYTES, _size)
        self._pending: dict[str, Request] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        self._pool.close()
        with self._lock:
            for pending in self._pending.values():
                pending.cancel()

    def is_active(self, timeout: float) -> bool:
        """Whether the logdir may hold profiles, or is empty and so no other dashboard's."""
        if not self._catalogue.listing.profiles:
            self._catalogue.rescan(timeout=timeout)
        has_scanned, listing = self._catalogue.has_scanned, self._catalogue.listing
        is_empty = not listing.has_files and not listing.root_problems
        # The files may be a broken plug-in's, and only the page can say so.
        has_failure = any(warning.code == "plugin-failed" for warning in listing.warnings)
        return bool(listing.profiles) or is_empty or has_failure or not has_scanned

    def profiles(self, *, refresh: bool = False, timeout: float) -> ProfileList:
        """A refresh also gives another try to the profiles whose worker died."""
        if refresh:
            self._catalogue.forget_transient_failures()
        self._catalogue.rescan(force=refresh, timeout=timeout)
        scanning = self._catalogue.is_scanning
        listing = self._catalogue.listing
        rows = [self._catalogue.with_failure(each).info for each in listing.profiles]
        if rows:
            self._pool.warm_up()
        about_cache = self._pool.cache_warning or self._cache.warning
        warnings = [*listing.root_problems, *listing.warnings, *filter(None, [about_cache])]
        return ProfileList(
            rows=rows,
            scanning=scanning,
            warnings=warnings,
            version=digest([[s.version for s in each.files.states] for each in listing.profiles]),
            newest=[info.id for info in newest_of_each_run(rows)],
        )

    def ask(
        self,
        view: View,
        parameters: Parameters,
        profile_id: str | None,
        baseline: str | None = None,
        *,
        timeout: float,
    ) -> Answer | Loading:
        """Call again with the same arguments until it is answered. Raises MultiprofError."""
        members = self.members(view, profile_id, baseline, timeout)
        if members is None:
            return _LOOKING
        if isinstance(view, CombinedView) and view.scope == "run":
            profile_id = next(member.listed.info.id for member in members if member.chosen)
        request_key = digest(view.name, parameters, profile_id, baseline)
        start = partial(ViewRequest, self._pool, view, parameters, members)
        return self._answer(request_key, members, start, timeout)

    def query(
        self, parameters: SqlParameters, profile_id: str | None, *, timeout: float
    ) -> Answer | Loading:
        """Like `ask`, for SQL."""
        choose = partial(choice.members_in, parameters.scope, profile_id=profile_id)
        members = self._members(choose, timeout)
        if members is None:
            return _LOOKING
        request_key = digest("sql", parameters, profile_id)

        def start() -> Request:
            query = Query(parameters, [member.listed.info for member in members])
            return QueryRequest(self._pool, query, members, range(len(members)))

        return self._answer(request_key, members, start, timeout)

    def members(
        self, view: View, profile_id: str | None, baseline: str | None, timeout: float
    ) -> list[choice.Member] | None:
        """The profiles that the view is about, or None while a scan may yet change them."""
        is_named = isinstance(view, ProfileView) and profile_id is not None
        choose = partial(choice.members_of, view, profile_id=profile_id, baseline=baseline)
        members = self._members(choose, timeout, is_named)
        if members and isinstance(view, ProfileView):
            choice.readable(members[0].listed)
        return members

    def _answer(
        self,
        request_key: str,
        members: Sequence[choice.Member],
        start: Callable[[], Request],
        timeout: float,
    ) -> Answer | Loading:
        result_key = digest(request_key, [(m.listed.info, m.listed.files) for m in members])
        with self._lock:
            if answer := self._results.get(result_key):
                return answer
            if (pending := self._resume(request_key, result_key)) is None:
                pending = start()
                pending.result_key = result_key
                pending.submit(self.cache_location, self._catalogue.add_failure)
                self._pending[request_key] = pending
        return self._await(request_key, pending, timeout)

    def _members(
        self, choose: _Choose, timeout: float, is_named: bool = False
    ) -> list[choice.Member] | None:
        if not is_named and not self._catalogue.has_scanned:
            self._catalogue.rescan(timeout=timeout)
            if not self._catalogue.has_scanned:
                return None
        try:
            return self._listed_members(choose)
        except (MultiprofError, FileNotFoundError) as error:
            self._catalogue.rescan(force=isinstance(error, FileNotFoundError), timeout=timeout)
            is_scanning = self._catalogue.is_scanning
            try:
                return self._listed_members(choose, scanned=True)
            except MultiprofError:
                if is_scanning:
                    return None
                raise

    def _listed_members(self, choose: _Choose, scanned: bool = False) -> list[choice.Member]:
        """The members with their files' present state, so that no answer is stale."""
        members = []
        for member in choose(self._catalogue.listing.profiles):
            listed = member.listed
            try:
                listed = msgspec.structs.replace(listed, files=listed.files.refreshed())
            except OSError as error:
                if isinstance(error, FileNotFoundError) and not scanned:
                    raise
            if listed.files.states != member.listed.files.states:
                self._catalogue.rescan()
            members.append(
                msgspec.structs.replace(member, listed=self._catalogue.with_failure(listed))
            )
        return members

    def _resume(self, request_key: str, result_key: str) -> Request | None:
        now = time.monotonic()
        for key, other in list(self._pending.items()):
            seconds_since_poll = now - other.asked_at
            # Whoever keeps asking gets the answer even if the file has grown since, or a file that
            # is being written would never be shown.
            is_outdated = key == request_key and other.result_key != result_key
            if seconds_since_poll > (_POLL_SECONDS if is_outdated else _ABANDONED_SECONDS):
                self._pending.pop(key).cancel()
        pending = self._pending.get(request_key)
        if pending:
            if now - pending.asked_at > _POLL_SECONDS:
                self._pool.prioritise(pending.tasks)
            pending.asked_at = now
        return pending

    def _await(self, request_key: str, pending: Request, timeout: float) -> Answer | Loading:
        try:
            text = pending.wait(timeout)
        except MultiprofError:
            self._finish(request_key, pending)
            raise
        if text is None:
            pending.asked_at = time.monotonic()
            progress, stage = pending.progress()
            return Loading(progress=progress, stage=stage)
        answer = Answer(text, hashlib.sha256(text).hexdigest())
        outcomes = pending.outcomes()
        if not any(isinstance(each, Notice) and each.code in TRANSIENT_CODES for each in outcomes):
            with self._lock:
                self._results[pending.result_key] = answer
        self._finish(request_key, pending)
        return answer

    def _finish(self, request_key: str, pending: Request) -> None:
        with self._lock:
            if self._pending.get(request_key) is pending:
                del self._pending[request_key]


def _size(answer: Answer) -> int:
    """With its overhead. Capped, so that even a huge answer is kept while it is the newest."""
    return min(len(answer.text) + 1024, _RESULT_BYTES)
