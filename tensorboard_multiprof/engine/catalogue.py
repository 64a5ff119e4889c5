"""The server's listing: the profiles, scanned in the background, and which of them have failed."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence

import msgspec

from tensorboard_multiprof.engine import jobs
from tensorboard_multiprof.engine.pool import Pool, Task
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.discovery import Listing, Root, Scanner
from tensorboard_multiprof.store.files.base import FileState
from tensorboard_multiprof.store.files.buckets import is_url
from tensorboard_multiprof.store.naming import ListedProfile, Recognition
from tensorboard_multiprof.store.problems import TRANSIENT_CODES, as_error, escape_surrogates

_FRESH_SECONDS = 1.0
_PAUSE_PER_SECOND_OF_SCANNING = 5
_log = logging.getLogger(__name__)


class Catalogue:
    def __init__(self, roots: Sequence[Root], cache: Cache, pool: Pool) -> None:
        self._pool = pool
        self._scanner = Scanner(roots, cache, self._recognise)
        self.listing = Listing()
        """As scanned, without the failures that reading has found."""
        self._has_bucket = any(is_url(root.path) for root in roots)
        self._failures: dict[str, tuple[list[FileState], Notice]] = {}
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()
        self._scan_again = False
        self._fresh_until = 0.0
        self.has_scanned = False
        self.rescan(force=True)

    @property
    def is_scanning(self) -> bool:
        return not self._idle.is_set()

    def rescan(self, *, force: bool = False, timeout: float = 0.0) -> None:
        """Starts a scan unless the last is recent, and waits a while for it to end."""
        with self._lock:
            if self.is_scanning:
                # The scan under way may already be past the change that the caller knows of.
                self._scan_again |= force
            elif force or time.monotonic() > self._fresh_until:
                self._idle.clear()
                threading.Thread(target=self._scan, name="multiprof-scan", daemon=True).start()
        self._idle.wait(timeout)

    def with_failure(self, listed: ListedProfile) -> ListedProfile:
        """A failure counts for as long as the files stay as they were."""
        states, problem = self._failures.get(listed.info.id, (None, None))
        if problem is None or listed.problem or states != listed.files.states:
            return listed
        info = msgspec.structs.replace(listed.info, error=problem.message)
        return msgspec.structs.replace(listed, info=info, problem=problem)

    def add_failure(self, listed: ListedProfile, problem: Notice) -> None:
        with self._lock:
            self._failures[listed.info.id] = listed.files.states, problem

    def forget_transient_failures(self) -> None:
        with self._lock:
            self._failures = {
                k: v for k, v in self._failures.items() if v[1].code not in TRANSIENT_CODES
            }

    def _scan(self) -> None:
        while True:
            started, earlier_problems = time.monotonic(), self.listing.root_problems
            try:
                self.listing = self._scanner.scan(None if self.has_scanned else self._publish)
            except Exception as error:
                _log.exception("The scan failed")
                problem = Notice("internal", escape_surrogates(f"The scan failed: {error!r}"))
                self.listing = msgspec.structs.replace(self.listing, root_problems=[problem])
            for problem in self.listing.root_problems:
                # Without a profile the tab is inactive, so few would find the message there.
                if self._has_bucket and problem not in earlier_problems:
                    _log.warning("multiprof: %s", problem.message)
            ended = time.monotonic()
            with self._lock:
                # The first scan opens every file, so it says little about the cost of the next.
                pause = (ended - started) * _PAUSE_PER_SECOND_OF_SCANNING * self.has_scanned
                self._fresh_until = ended + max(_FRESH_SECONDS, pause)
                self.has_scanned = True
                ids = {each.info.id for each in self.listing.profiles}
                self._failures = {k: v for k, v in self._failures.items() if k in ids}
                if not self._scan_again:
                    self._idle.set()
                    return
                self._scan_again = False

    def _publish(self, listing: Listing) -> None:
        self.listing = listing

    def _recognise(self, files: Sequence[FileState]) -> list[Recognition]:
        """Runs in a worker, since a workbook or a long log takes real work to recognise."""
        task = Task(jobs.RecogniseJob(list(files)))
        self._pool.submit([task])
        done = task.done.result()
        if done.problem is None:
            return msgspec.json.decode(done.value, type=list[Recognition])
        if task.progress.stage == "waiting":
            # No worker could be started, which is no fault of these files.
            raise as_error(done.problem)
        if len(files) == 1:
            # Not a transient code, or every scan would lose a worker to this file.
            return [Recognition(files[0], problem=Notice("malformed", done.problem.message))]
        half = len(files) // 2
        return self._recognise(files[:half]) + self._recognise(files[half:])
