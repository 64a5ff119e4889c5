"""Filling the cache ahead of viewing, on local processes or on a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import closing
from typing import Literal

import msgspec

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine import jobs, runner
from tensorboard_multiprof.engine.parameters import per_profile
from tensorboard_multiprof.engine.workspace import Workspace
from tensorboard_multiprof.errors import MultiprofError, UsageError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.cache.cache import METADATA_PREFIX, Cache
from tensorboard_multiprof.store.discovery import map_requests
from tensorboard_multiprof.store.naming import ListedProfile

Executor = Callable[[Sequence[jobs.IndexJob]], Iterator[tuple[int, jobs.JobResult]]]
"""Gives each job's position and outcome as it ends."""

_ATTEMPTS = 3
_NOT_KEPT = (
    "it was read, but is not in the cache now. Either MULTIPROF_MAX_CACHE_BYTES is too small for "
    "this logdir, the file is still being written, or the workers see another folder at that path."
)


class Indexed(msgspec.Struct):
    id: str
    file: str
    status: Literal["indexed", "cached", "failed"]
    error: str | None = None


def on_processes(count: int | None) -> Executor:
    def execute(work: Sequence[jobs.IndexJob]) -> Iterator[tuple[int, jobs.JobResult]]:
        from tensorboard_multiprof.engine.pool import Pool, Task

        positions = list(range(len(work)))
        with closing(Pool(count)) as pool:
            for attempts_left in reversed(range(_ATTEMPTS)):
                tasks = [Task(work[position]) for position in positions]
                pool.submit(tasks)
                waiting = dict(zip((t.done for t in tasks), positions, strict=True))
                positions = []
                for future in futures.as_completed(waiting):
                    done = future.result()
                    if attempts_left and done.problem and done.problem.code == "worker-died":
                        positions.append(waiting[future])
                    else:
                        yield waiting[future], done

    return execute


def _are_cached(cache: Cache, profiles: Sequence[ListedProfile], *, may_read: bool) -> list[bool]:
    views = [per_profile(VIEWS[name]) for name in jobs.INDEXED_VIEWS]

    def is_cached(listed: ListedProfile) -> bool:
        try:
            return runner.Runner(cache).is_indexed(views, listed.files, may_read)
        except MultiprofError:
            return False

    return map_requests(is_cached, profiles, is_remote=cache.storage.is_remote)


def _require_writable(cache: Cache) -> None:
    try:
        cache.storage.write(f"{METADATA_PREFIX}indexing", "probe", [b"1"])
    except OSError as error:
        cause = f"the cache cannot be written: {error.strerror or error}"
        raise UsageError(f"{cache.storage.location}: {cause}") from None


def index(
    workspace: Workspace, execute: Executor, progress: Callable[[float], None] | None = None
) -> list[Indexed]:
    """What is cached already is left alone, so a second call carries on where the first stopped."""
    cache, profiles = workspace.cache, workspace.listed()
    problems: dict[str, Notice] = {each.info.id: each.problem for each in profiles if each.problem}
    readable = [each for each in profiles if not each.problem]
    # Checksums of new files are left to the workers, which compute them in parallel.
    cached = _are_cached(cache, readable, may_read=False)
    missing = [each for each, is_cached in zip(readable, cached, strict=True) if not is_cached]
    new = set()
    if missing:
        _require_writable(cache)
        location = os.fsencode(cache.storage.location)
        work = [jobs.IndexJob(each.files, location) for each in missing]
        report = progress or (lambda fraction: None)
        report(0)
        for finished, (position, done) in enumerate(execute(work), 1):
            if problem := done.problem or done.cache_warning:
                problems[missing[position].info.id] = problem
            elif msgspec.json.decode(done.value):
                new.add(missing[position].info.id)
            report(finished / len(work))
        # The workers may see other files or another cache than a viewer on this machine.
        expected = [each for each in readable if each.info.id not in problems]
        found = _are_cached(cache, expected, may_read=True)
        for each, is_cached in zip(expected, found, strict=True):
            if not is_cached:
                problems[each.info.id] = Notice("not-kept", f"{each.files.name}: {_NOT_KEPT}")
    return [
        Indexed(info.id, info.files[0], "failed", problems[info.id].message)
        if info.id in problems
        else Indexed(info.id, info.files[0], "indexed" if info.id in new else "cached")
        for info in (each.info for each in profiles)
    ]
