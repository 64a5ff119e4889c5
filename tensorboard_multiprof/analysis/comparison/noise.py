"""Whether two sets of step times differ by more than the steps do among themselves."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.model import Flags

Verdict = Literal["faster", "slower", "unclear"]
Floats = NDArray[np.float64]

MIN_SAMPLES = 4
_TAIL = 0.025
_NORMAL_TAIL_AT = 1.959964
_EXACT_UP_TO_PAIRS = 2500
_DEVIATIONS_PER_MAD = 1.4826
_SLOW_DEVIATIONS = 5
_SLOW_SHARE = 0.1


@functools.cache
def critical_rank(n: int, m: int) -> int:
    """The largest k for which Mann and Whitney's U is below k at most 2.5% of the time."""
    if n * m > _EXACT_UP_TO_PAIRS:
        deviation = math.sqrt(n * m * (n + m + 1) / 12)
        return math.floor(n * m / 2 - _NORMAL_TAIL_AT * deviation + 0.5)
    n, m = sorted((n, m))
    # The orderings with each U are the coefficients of a Gaussian binomial.
    ways = [1] + [0] * (n * m // 2)
    for i in range(1, n + 1):
        for u in range(len(ways) - 1, m + i - 1, -1):
            ways[u] -= ways[u - m - i]
        for u in range(i, len(ways)):
            ways[u] += ways[u - i]
    allowed, rank = _TAIL * math.comb(n + m, n), 0
    while (allowed := allowed - ways[rank]) >= 0:
        rank += 1
    return rank


def _ranked_difference(before: Floats, after: Floats, rank: int) -> float:
    """The rank-th smallest of all `after - before`, both sorted, without listing them."""
    low, high = after[0] - before[-1] - 1, after[-1] - before[0] + 1
    for _ in range(56):
        middle = (low + high) / 2
        if after.searchsorted(before + middle, side="right").sum() >= rank:
            high = middle
        else:
            low = middle
    return round(float(high), 12)


def ratio_interval(
    baseline: Sequence[float], candidate: Sequence[float], ratio: float
) -> tuple[float, float] | None:
    """The factors that a rank test does not rule out at 95%. None with too few samples.

    It is widened to hold `ratio`, so that a verdict read from it never contradicts the ratio.
    """
    if min(len(baseline), len(candidate)) < MIN_SAMPLES:
        return None
    before, after = (np.sort(np.log(np.maximum(times, 1.0))) for times in (baseline, candidate))
    rank = critical_rank(len(before), len(after))
    low = math.exp(_ranked_difference(before, after, rank))
    high = math.exp(-_ranked_difference(after, before, rank))
    return min(low, ratio), max(high, ratio)


def verdict_of(ratio: float | None, interval: tuple[float, float] | None) -> Verdict:
    if ratio is None:
        return "unclear"
    low, high = interval or (ratio, ratio)
    return "slower" if low > 1 else "faster" if high < 1 else "unclear"


def slow_steps(durations: Sequence[float]) -> Flags:
    """Those far above the median, both for the noise and for the size of a step."""
    times = np.asarray(durations, np.float64)
    if not len(times):
        return np.zeros(0, bool)
    median = np.median(times)
    deviation = _DEVIATIONS_PER_MAD * np.median(np.abs(times - median))
    slow: Flags = times - median > max(_SLOW_DEVIATIONS * deviation, _SLOW_SHARE * median)
    return slow
