"""What a worker is asked and what it answers, as plain data, and the function that does a job."""

from __future__ import annotations

import functools
import os
import traceback
from collections.abc import Mapping
from typing import IO, cast

import msgspec

from tensorboard_multiprof.analysis.core.view import CombinedView, View
from tensorboard_multiprof.engine import runner
from tensorboard_multiprof.engine.parameters import per_profile
from tensorboard_multiprof.engine.table_files import TableOrder
from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.discovery import recognise_files
from tensorboard_multiprof.store.files.base import FileState
from tensorboard_multiprof.store.files.profile_files import ProfileFiles
from tensorboard_multiprof.store.problems import as_notice, escape_surrogates

INDEXED_VIEWS = (
    *("overview", "profile_findings", "findings", "phases", "idle", "dataloading"),
    *("operators", "kernels", "distributed", "runs", "contents"),
)
"""What the dashboard asks for first. Any other view is worked out from the cached columns."""
_LENGTH_BYTES = 8


class ReadingJob(msgspec.Struct, tag=True):
    files: ProfileFiles
    cache_location: bytes


class ProfileJob(ReadingJob):
    """A view of one profile, or a combined view's part."""

    view: str
    parameters: bytes
    may_read: bool = True
    """False for a worker that may only answer from the cache."""


class TablesJob(ReadingJob):
    """Puts a profile's tables into the folder of a query."""

    order: TableOrder
    may_read: bool = True


class IndexJob(ReadingJob):
    """Puts a profile, and its indexed views, into the cache."""


class CombineJob(msgspec.Struct, tag=True):
    view: str
    parameters: bytes
    parts: list[runner.EncodedPart]


class RecogniseJob(msgspec.Struct, tag=True):
    states: list[FileState]


class Progress(msgspec.Struct, tag=True):
    stage: runner.Stage
    fraction: float | None = None


class JobResult(msgspec.Struct, tag=True):
    value: bytes = b""
    """JSON."""
    problem: Notice | None = None
    traceback: str | None = None
    needs_reading: bool = False
    """The profile is not in the cache, and the job was not allowed to read it."""
    cache_warning: Notice | None = None
    filled_cache: bool = False
    """The job wrote to the cache, so a new worker could carry on from there."""
    exiting: bool = False
    """The worker ends after this answer."""


Job = ProfileJob | TablesJob | IndexJob | CombineJob | RecogniseJob
Reply = Progress | JobResult


def perform(
    job: Job, views: Mapping[str, View], on_progress: runner.OnProgress = runner.ignore_progress
) -> JobResult:
    """Never raises. Successive jobs in one process share its open profiles."""
    try:
        if isinstance(job, RecogniseJob):
            return JobResult(msgspec.json.encode(recognise_files(job.states)))
        if isinstance(job, CombineJob):
            view = cast(CombinedView, views[job.view])
            parameters = msgspec.json.decode(job.parameters, type=view.parameters)
            return JobResult(runner.combine(view, parameters, job.parts))
        if isinstance(job, IndexJob):
            return _index(job, views, on_progress)
        return _answer(job, views, on_progress)
    except runner.NotCachedError:
        return JobResult(needs_reading=True)
    except MultiprofError as error:
        return JobResult(problem=as_notice(error))
    except MemoryError:
        cause = f"{label_of(job)}: there is not enough memory to analyse it"
        return JobResult(problem=Notice("unreadable", cause))
    except Exception as error:
        cause = f"{label_of(job)}: multiprof has a fault ({type(error).__name__}: {error})"
        trace = escape_surrogates(traceback.format_exc())
        return JobResult(problem=Notice("internal", escape_surrogates(cause)), traceback=trace)


def label_of(job: Job) -> str:
    """The name of the file or view, with which a message about the job begins."""
    if isinstance(job, ReadingJob):
        return job.files.name
    return job.view if isinstance(job, CombineJob) else job.states[0].name


def send(stream: IO[bytes], message: Job | Reply) -> None:
    content = msgspec.json.encode(message)
    stream.write(len(content).to_bytes(_LENGTH_BYTES, "big"))
    stream.write(content)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """One message, still encoded. Raises EOFError once the other side is gone."""
    length = int.from_bytes(stream.read(_LENGTH_BYTES), "big")
    content = stream.read(length)
    if not length or len(content) < length:
        raise EOFError
    return content


@functools.cache
def _runner_for(cache_location: bytes) -> runner.Runner:
    return runner.Runner(Cache(os.fsdecode(cache_location)))


def _index(job: IndexJob, views: Mapping[str, View], on_progress: runner.OnProgress) -> JobResult:
    """The value is false if the profile was already indexed, as for a copy of an indexed file."""
    # Not the shared runner: a cluster's worker has threads, and the profile is not needed again.
    own = runner.Runner(Cache(os.fsdecode(job.cache_location)))
    wanted = [per_profile(views[name]) for name in INDEXED_VIEWS]
    if own.is_indexed(wanted, job.files, may_read=True):
        return JobResult(b"false")
    # Results may have outlived their columns, or have been saved when those could not be.
    own.profile(job.files, on_progress)
    for view in wanted:
        own.answer(view, view.parameters(), job.files, on_progress)
    warning = own.cache.warning
    return JobResult(b"true", cache_warning=warning, filled_cache=warning is None)


def _answer(
    job: ProfileJob | TablesJob, views: Mapping[str, View], on_progress: runner.OnProgress
) -> JobResult:
    own = _runner_for(job.cache_location)
    own.cache.warning = None
    written_before = own.cache.written_bytes
    if isinstance(job, TablesJob):
        value = job.order.fill(own, job.files, on_progress, job.may_read)
    else:
        single = per_profile(views[job.view])
        parameters = msgspec.json.decode(job.parameters, type=single.parameters)
        value = own.answer(single, parameters, job.files, on_progress, job.may_read)
    filled = own.cache.warning is None and own.cache.written_bytes > written_before
    return JobResult(value, cache_warning=own.cache.warning, filled_cache=filled)
