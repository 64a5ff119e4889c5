"""Time on all tracks as one axis."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.model import Events, Int64s


class TrackTime:
    """All tracks end to end on one axis, so that one search or set of intervals serves them all."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self.span = int(events.start.max(initial=0)) + int(events.duration.max(initial=0)) + 2

    def at(self, track: NDArray[Any], time: ArrayLike) -> Int64s:
        keys: Int64s = track.astype(np.int64) * self.span + np.asarray(time, np.int64)
        return keys

    def starts(self, rows: NDArray[Any]) -> Int64s:
        return self.at(self.events.track[rows], self.events.start[rows])

    def during(self, rows: NDArray[Any]) -> Intervals:
        start = self.starts(rows)
        return Intervals.covering(start, start + self.events.duration[rows])
