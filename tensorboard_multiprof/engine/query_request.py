"""An SQL query as a request. The pool makes its tables; the query itself holds no place there."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager

from tensorboard_multiprof.engine import jobs
from tensorboard_multiprof.engine.choice import Member
from tensorboard_multiprof.engine.pool import Pool
from tensorboard_multiprof.engine.query import Query, QueryProcess
from tensorboard_multiprof.engine.requests import Request
from tensorboard_multiprof.errors import MultiprofError, WorkerDiedError
from tensorboard_multiprof.store.problems import as_notice

_QUERIES_AT_ONCE = 2
_UNASKED_SECONDS = 3
"""A page that is waiting for an answer polls more often than this."""


class _Turns:
    """Bounds the queries that run at once, and so the memory and cores that they take."""

    def __init__(self) -> None:
        self._free = threading.Semaphore(_QUERIES_AT_ONCE)
        self.waiting: set[object] = set()

    @contextmanager
    def take(self, taker: object) -> Iterator[None]:
        self.waiting.add(taker)
        with self._free:
            self.waiting.remove(taker)
            yield


_turns = _Turns()


class QueryRequest(Request):
    last_stage = "Waiting for other queries"

    def __init__(
        self, pool: Pool, query: Query, members: Sequence[Member], indices: Sequence[int]
    ) -> None:
        """`indices` are those of the query's members whose tables are wanted."""
        super().__init__(pool, [members[index] for index in indices])
        self._query = query
        self._indices = indices
        self._is_cancelled = False

    def cancel(self) -> None:
        super().cancel()
        self._is_cancelled = True
        self._query.close()

    def _job(self, index: int, cache_location: bytes) -> jobs.Job:
        order = self._query.order(self._indices[index])
        return jobs.TablesJob(self.members[index].listed.files, cache_location, order)

    def _join(self) -> Future[jobs.JobResult]:
        done: Future[jobs.JobResult] = Future()
        threading.Thread(
            target=self._run, args=(done,), name="multiprof-query", daemon=True
        ).start()
        return done

    def _interruption(self) -> MultiprofError | None:
        is_unasked = time.monotonic() - self.asked_at > _UNASKED_SECONDS
        if self._is_cancelled or (is_unasked and _turns.waiting):
            return WorkerDiedError("The query was stopped, since nobody was waiting for it.")
        return None

    def _run(self, done: Future[jobs.JobResult]) -> None:
        try:
            with closing(self._query), _turns.take(self), closing(QueryProcess()) as process:
                self.last_stage = "Running the query"
                text = self._query.run(process, self.outcomes(), interruption=self._interruption)
            done.set_result(jobs.JobResult(text))
        except MultiprofError as error:
            done.set_result(jobs.JobResult(problem=as_notice(error)))
        except Exception as error:
            done.set_exception(error)
