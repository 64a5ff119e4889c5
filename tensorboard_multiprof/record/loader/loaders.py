"""Follows the job's DataLoaders, and counts the times of a batch when the job takes it."""

from __future__ import annotations

import functools
import inspect
import multiprocessing
import weakref
from collections.abc import Callable
from typing import Any

from torch.utils.data import dataloader
from torch.utils.data._utils import worker

from tensorboard_multiprof.record.loader.batches import (
    BatchTimer,
    BatchTimes,
    TimedIndex,
    timed_worker_loop,
)
from tensorboard_multiprof.record.patches import Patches

_UNTIMED_WORKERS = (
    "Some batches came from workers that were started before the recording, so their transforms "
    "were not timed. Begin the recording before the loader is first used."
)


class LoaderTimes:
    def __init__(self, destination: Callable[[], BatchTimes | None]) -> None:
        """`destination` gives the totals to add to, or None while nothing is being recorded."""
        self._destination = destination
        self._timer = BatchTimer(lambda: destination() is not None, self._count)
        self._patches = Patches()
        self._is_over: Any = None
        self._arrived: weakref.WeakKeyDictionary[Any, dict[int, BatchTimes]] = (
            weakref.WeakKeyDictionary()
        )

    def install(self) -> None:
        if list(inspect.signature(worker._worker_loop).parameters)[3] != "data_queue":
            raise TypeError("this release of torch starts its workers in an unknown way")
        self._is_over = multiprocessing.RawValue("b", 0)
        self._timer.install()
        iterator = dataloader._MultiProcessingDataLoaderIter
        self._patches.around(iterator, "_get_data", self._receive)
        self._patches.around(iterator, "_next_data", self._take)
        loop = functools.partial(timed_worker_loop, self._is_over)
        self._patches.replace(worker, "_worker_loop", loop)

    def remove(self) -> None:
        self._patches.undo()
        self._timer.remove()

    def release_workers(self) -> None:
        if self._is_over is not None:
            self._is_over.value = 1

    def _count(self, batch: BatchTimes) -> None:
        if (totals := self._destination()) is not None:
            totals.add(batch)

    def _receive(self, original: Callable[..., Any], iterator: Any) -> Any:
        message = original(iterator)
        index, arrived = message[0], self._arrived.setdefault(iterator, {})
        if isinstance(index, TimedIndex):
            arrived[int(index)] = index.batch
        elif isinstance(index, int):
            arrived[index] = BatchTimes(notes={_UNTIMED_WORKERS})
        else:
            # Persistent workers begin another epoch, and what they had made ahead is thrown away.
            arrived.clear()
        return message

    def _take(self, original: Callable[..., Any], iterator: Any) -> Any:
        try:
            return original(iterator)
        finally:
            arrived = self._arrived.get(iterator, {})
            waiting = getattr(iterator, "_task_info", ())
            for index in [index for index in arrived if index not in waiting]:
                self._count(arrived.pop(index))
