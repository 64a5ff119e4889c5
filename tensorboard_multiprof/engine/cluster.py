"""Indexing on an existing dask.distributed cluster."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import msgspec

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine import jobs
from tensorboard_multiprof.engine.indexing import Executor
from tensorboard_multiprof.errors import MultiprofError, UsageError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.digests import build_digest
from tensorboard_multiprof.store.files.buckets import without_secret
from tensorboard_multiprof.version import VERSION

_CONNECT_SECONDS = 30


def build() -> str:
    """This installation's version. Viewers find only the entries that their own build wrote."""
    return f"{VERSION} (build {build_digest()[:8]})"


def index_one(job: bytes, wanted_build: str) -> bytes | str:
    """Runs on a worker, and gives the job's result. A worker of another build gives its build."""
    if build() != wanted_build:
        return build()
    return msgspec.json.encode(jobs.perform(msgspec.json.decode(job, type=jobs.IndexJob), VIEWS))


def _version_error(worker: str, theirs: object) -> UsageError:
    has = f"has version {theirs}" if isinstance(theirs, str) else "lacks this version"
    return UsageError(
        f"{worker} {has}, and this command is tensorboard-multiprof {build()}. Install the same "
        "version on every worker, with the same MULTIPROF_MAX_* settings."
    )


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "--scheduler needs the extra: pip install 'tensorboard-multiprof[cluster]'"
        ) from None
    try:
        return Client(  # type: ignore[no-untyped-call]
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError):
        raise UsageError(f"{without_secret(address)}: no Dask scheduler answers there") from None


def _outcome(job: jobs.IndexJob, future: Any) -> jobs.JobResult:
    from distributed import KilledWorker

    try:
        answer = future.result()
    except CancelledError:
        # Closing a client that is trying to reconnect logs pages of tracebacks.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        raise MultiprofError(
            "The scheduler was lost, or has cancelled the work. What was indexed is kept; run the "
            "command again to carry on."
        ) from None
    except Exception as error:
        cause = f"the cluster did not finish it ({type(error).__name__})"
        if isinstance(error, KilledWorker):
            cause = "each worker that took it died, most likely for lack of memory"
        return jobs.JobResult(problem=Notice("worker-died", f"{job.files.name}: {cause}"))
    if isinstance(answer, str):
        raise _version_error("A worker", answer)
    return msgspec.json.decode(answer, type=jobs.JobResult)


def on_cluster(address: str, on_no_worker: Callable[[], None]) -> Executor:
    def execute(work: Sequence[jobs.IndexJob]) -> Iterator[tuple[int, jobs.JobResult]]:
        with _connect(address) as client:
            from distributed import as_completed

            # A batch system's workers may still be in its queue.
            if not client.nthreads():
                on_no_worker()
                client.wait_for_workers(1)
            for worker, theirs in client.run(build, on_error="return").items():
                if theirs != build() and not isinstance(theirs, OSError):
                    raise _version_error(f"The worker at {worker}", theirs)
            encoded = [msgspec.json.encode(job) for job in work]
            submitted = client.map(index_one, encoded, wanted_build=build(), pure=False)
            positions = {future.key: position for position, future in enumerate(submitted)}
            for future in as_completed(submitted, loop=client.loop):  # type: ignore[no-untyped-call]
                position = positions[future.key]
                outcome = _outcome(work[position], future)
                future.release()  # Otherwise Dask recomputes the task when its worker leaves.
                yield position, outcome

    return execute
