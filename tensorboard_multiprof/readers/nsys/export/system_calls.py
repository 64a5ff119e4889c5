"""Calls into the operating system's libraries, added up by name.

They stay out of the events: a thread asleep in poll() is no part of a step's work.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from tensorboard_multiprof.model import NONE, Metric, Times, TimeSummary
from tensorboard_multiprof.readers.nsys.export.database import Database
from tensorboard_multiprof.readers.nsys.export.spans import SpanCollector

_TABLE = "OSRT_API"
# These rows are no calls: they note where profiling started and finished in a thread.
_PROFILER_CLASSES = (31, 32)


def summarise_system_calls(database: Database, spans: SpanCollector) -> list[TimeSummary] | None:
    durations: dict[str, list[Times]] = defaultdict(list)
    threads: dict[str, set[int]] = defaultdict(set)
    for batch in database.batches(
        _TABLE, ("start", "end", "globalTid?"), ("nameId", "eventClass?")
    ):
        start, end, thread = batch.values
        is_valid = spans.check_times(_TABLE, start, end)
        for index, (name_id, event_class) in enumerate(batch.keys):
            rows = is_valid & (batch.key_of_row == index)
            if event_class not in _PROFILER_CLASSES and rows.any():
                name = database.string(name_id)
                durations[name].append(end[rows] - start[rows])
                threads[name].update(np.unique(thread[rows]).tolist())
    summaries = [_summary(n, np.concatenate(parts), threads[n]) for n, parts in durations.items()]
    return sorted(summaries, key=lambda row: -(row.total_ns or 0)) or None


def _summary(name: str, durations: Times, threads: set[int]) -> TimeSummary:
    return TimeSummary(
        name=name,
        calls=len(durations),
        total_ns=int(durations.sum()),
        mean_ns=round(float(durations.mean())),
        median_ns=round(float(np.median(durations))),
        min_ns=int(durations.min()),
        max_ns=int(durations.max()),
        stddev_ns=round(float(durations.std(ddof=1))) if len(durations) > 1 else 0,
        # Threads wait side by side, so a total can be longer than the recording.
        metrics=() if NONE in threads else (Metric("threads", len(threads)),),
    )
