"""Times the making of each batch, in whichever process makes it."""

from __future__ import annotations

import operator
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from torch.utils.data._utils import fetch, worker

from tensorboard_multiprof.record.interruptions import came_from_signal
from tensorboard_multiprof.record.loader.stopwatch import StandIn, Stopwatch, Times, add_times
from tensorboard_multiprof.record.loader.transforms import TimedMethods, Transforms
from tensorboard_multiprof.record.patches import Patches


@dataclass
class BatchTimes:
    times: Times = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def add(self, other: BatchTimes) -> None:
        add_times(self.times, other.times)
        self.notes |= other.notes


class _TimedSamples:
    """What the fetcher reads in place of its dataset, or of the dataset's iterator."""

    def __init__(self, stopwatch: Stopwatch, source: Any) -> None:
        self._stopwatch = stopwatch
        self._source = source

    def __getitem__(self, index: Any) -> Any:
        return self._stopwatch.call("__getitem__", operator.getitem, (self._source, index), {})

    @property
    def __getitems__(self) -> Any:
        return self._source.__getitems__ and self._read_many

    def _read_many(self, indices: Any) -> Any:
        read = self._source.__getitems__
        count = len(indices) if hasattr(indices, "__len__") else 1
        return self._stopwatch.call("__getitem__", read, (indices,), {}, count)

    def __next__(self) -> Any:
        return self._stopwatch.call("__next__", next, (self._source,), {})


class BatchTimer:
    """While `wanted()`, gives `report` the times of each batch that is made in this process."""

    def __init__(self, wanted: Callable[[], bool], report: Callable[[BatchTimes], None]) -> None:
        self._wanted = wanted
        self._report = report
        self._stopwatch = Stopwatch()
        self._methods = TimedMethods(self._stopwatch)
        self._patches = Patches()
        self._one_at_a_time = threading.Lock()
        self._found: weakref.WeakKeyDictionary[Any, Transforms] = weakref.WeakKeyDictionary()

    def install(self) -> None:
        self._patches.around(fetch._MapDatasetFetcher, "fetch", self._fetch)
        self._patches.around(fetch._IterableDatasetFetcher, "fetch", self._fetch)
        self._patches.around(fetch._IterableDatasetFetcher, "__init__", self._begin_iteration)

    def remove(self) -> None:
        self._patches.undo()

    def _search(self, dataset: object, collate: object) -> Transforms:
        try:
            return Transforms(self._methods, dataset, collate)
        except Exception as error:
            if came_from_signal(error):
                raise
            nothing = Transforms(self._methods, None, None)
            nothing.notes.add(f"The transforms of {type(dataset).__name__} were not timed: {error}")
            return nothing

    def _begin_iteration(
        self, original: Callable[..., None], fetcher: Any, dataset: Any, *others: Any
    ) -> None:
        """`__iter__` may keep hold of a function, as in `map(self.transform, …)`."""
        if not self._one_at_a_time.acquire(blocking=False):
            return original(fetcher, dataset, *others)
        try:
            with self._search(dataset, None).timed():
                return original(fetcher, dataset, *others)
        finally:
            self._one_at_a_time.release()

    def _fetch(self, original: Callable[..., Any], fetcher: Any, index: Any) -> Any:
        if not self._wanted():
            return original(fetcher, index)
        if not self._one_at_a_time.acquire(blocking=False):
            if self._stopwatch.thread != threading.get_ident():
                note = "Several threads loaded data at once, and only one at a time was timed."
                self._report(BatchTimes(notes={note}))
            return original(fetcher, index)
        try:
            with self._timing(fetcher):
                return original(fetcher, index)
        finally:
            self._one_at_a_time.release()

    @contextmanager
    def _timing(self, fetcher: Any) -> Iterator[None]:
        if fetcher not in self._found:
            self._found[fetcher] = self._search(fetcher.dataset, fetcher.collate_fn)
        transforms, stopwatch = self._found[fetcher], self._stopwatch
        reads = "dataset_iter" if hasattr(fetcher, "dataset_iter") else "dataset"
        source, collate = getattr(fetcher, reads), fetcher.collate_fn
        stopwatch.times, stopwatch.thread = {}, threading.get_ident()
        try:
            setattr(fetcher, reads, _TimedSamples(stopwatch, source))
            fetcher.collate_fn = StandIn(stopwatch, "collate", collate)
            with transforms.timed():
                yield
        finally:
            stopwatch.thread = None
            setattr(fetcher, reads, source)
            fetcher.collate_fn = collate
            self._report(BatchTimes(stopwatch.times, transforms.notes))


class TimedIndex(int):
    """A batch's number, which carries its times to the main process beside the untouched data.

    So a worker has nothing left to hand over when it is ended.
    """

    batch: BatchTimes


class _TimedQueue:
    def __init__(self, queue: Any, is_over: Any) -> None:
        self._queue = queue
        self._is_over = is_over
        self._batch: BatchTimes | None = None
        self.timer = BatchTimer(lambda: not is_over.value, self._keep)

    def _keep(self, batch: BatchTimes) -> None:
        self._batch = batch

    def put(self, message: Any) -> None:
        batch, self._batch = self._batch, None
        if self._is_over.value:
            self.timer.remove()
        elif batch is not None and type(message[0]) is int:
            index = TimedIndex(message[0])
            index.batch = batch
            message = (index, *message[1:])
        self._queue.put(message)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)


def timed_worker_loop(is_over: Any, *arguments: Any, **keywords: Any) -> None:
    """A loader's worker process. `is_over` is shared memory, set when the recording has ended."""
    kind, dataset, indices, results, *others = arguments
    queue = _TimedQueue(results, is_over)
    queue.timer.install()
    loop: Callable[..., None] = worker._worker_loop
    loop(kind, dataset, indices, queue, *others, **keywords)
