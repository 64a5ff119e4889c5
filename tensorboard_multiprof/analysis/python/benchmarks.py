"""The variants of a micro-benchmark side by side, each against the best of its case."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Literal

import msgspec

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.common.units import format_duration, format_number
from tensorboard_multiprof.model import Passes, Profile, Statistic, Timing

Verdict = Literal["best", "slower", "unclear"]


class BenchmarkRow(msgspec.Struct, kw_only=True):
    name: str
    benchmark: str | None
    size: str | None
    device: str | None
    threads: int | None
    passes: Passes | None
    time_ns: int
    spread_ns: int | None
    """The interquartile range of a median, or the standard deviation of a mean."""
    ratio: float | None
    """Its time over the best of its case. None if it is alone in its case."""
    verdict: Verdict | None
    """`unclear`: its range overlaps the best one's."""
    backward_ns: int | None
    """Forward + backward, less the same variant's forward."""
    statistic: Statistic
    samples: int | None
    case: int
    """Rows of one case were measured alike, and only they are compared."""
    low_ns: int | None
    """With `high_ns`: the quartiles, or the range that the spread suggests."""
    high_ns: int | None
    trace: str | None
    """The file of its trace, relative to the profile's folder."""


class Benchmarks(Result, kw_only=True):
    headline: str | None = None
    rows: list[BenchmarkRow]


def _conditions(timing: Timing) -> tuple[object, ...]:
    return timing.benchmark, timing.size, timing.device, timing.threads, timing.statistic


def _range(timing: Timing) -> tuple[float, float] | None:
    if timing.quartiles_ns is not None or timing.spread_ns is None:
        return timing.quartiles_ns
    reach = timing.spread_ns if timing.statistic == "mean" else timing.spread_ns / 2
    high = timing.time_ns + reach
    # Down by the same factor: one slow run widens the spread, but makes no other run faster.
    return timing.time_ns**2 / high, high


def _verdict(timing: Timing, best: Timing) -> Verdict:
    if timing is best:
        return "best"
    low, _ = _range(timing) or (timing.time_ns, None)
    _, high = _range(best) or (None, best.time_ns)
    return "slower" if low > high else "unclear"


def _rounded(time: float | None) -> int | None:
    return None if time is None else round(time)


def _rows(timings: list[Timing]) -> list[BenchmarkRow]:
    cases: dict[object, list[Timing]] = defaultdict(list)
    for timing in timings:
        cases[_conditions(timing), timing.passes].append(timing)
    forward = {(_conditions(t), t.name): t.time_ns for t in timings if t.passes == "forward"}
    rows = []
    for number, members in enumerate(cases.values(), 1):
        best = min(members, key=lambda timing: timing.time_ns)
        has_others = len(members) > 1
        for timing in members:
            low, high = _range(timing) or (None, None)
            # Noise can make this negative, and then it is not reported.
            backward = timing.time_ns - forward.get(
                (_conditions(timing), timing.name), float("inf")
            )
            has_backward = timing.passes == "forward + backward" and backward > 0
            rows.append(
                BenchmarkRow(
                    name=timing.name,
                    benchmark=timing.benchmark,
                    size=timing.size,
                    device=timing.device,
                    threads=timing.threads,
                    passes=timing.passes,
                    time_ns=round(timing.time_ns),
                    spread_ns=_rounded(timing.spread_ns),
                    ratio=timing.time_ns / best.time_ns if has_others else None,
                    verdict=_verdict(timing, best) if has_others else None,
                    backward_ns=round(backward) if has_backward else None,
                    statistic=timing.statistic,
                    samples=timing.samples,
                    case=number,
                    low_ns=_rounded(low),
                    high_ns=_rounded(high),
                    trace=timing.trace,
                )
            )
    return rows


def _headline(rows: list[BenchmarkRow]) -> str:
    cases: dict[int, list[BenchmarkRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.verdict != "best", row.ratio or 0)):
        if row.ratio is not None:
            cases[row.case].append(row)
    if len(rows) == 1:
        return f"{rows[0].name} takes {format_duration(rows[0].time_ns)}."
    if not cases:
        least, most = (format_duration(pick(row.time_ns for row in rows)) for pick in (min, max))
        return f"The {len(rows):,} timings range from {least} to {most}; no two are of one case."
    won = [case for case in cases.values() if all(row.verdict != "unclear" for row in case)]
    if len(cases) == 1:
        best, *others = next(iter(cases.values()))
        time = format_duration(best.time_ns)
        if not won:
            close = next(row for row in others if row.verdict == "unclear")
            return f"{best.name} takes {time}, and {close.name} is within noise of it."
        ratio = format_number(others[0].ratio or 0)
        return f"{best.name} is fastest, at {time}; {others[0].name} takes {ratio}× as long."
    if not won:
        return f"In all {len(cases):,} cases the fastest variants are within noise of each other."
    (winner, count), *other_winners = Counter(case[0].name for case in won).most_common()
    if count == len(cases):
        leads = [case[1].ratio or 0 for case in won]
        span = " to ".join(dict.fromkeys(f"{format_number(pick(leads))}×" for pick in (min, max)))
        return f"{winner} is fastest in all {count:,} cases; the next takes {span} as long."
    sentence = f"{winner} is fastest in {count:,} of {len(cases):,} cases"
    sentence += "".join(f", {name} in {wins:,}" for name, wins in other_winners[:2])
    if ties := len(cases) - len(won):
        sentence += f"; {ties:,} {'is' if ties == 1 else 'are'} within noise"
    return f"{sentence}."


def headline(profile: Profile) -> str | None:
    """None if the profile holds no micro-benchmark."""
    return benchmarks(profile, Parameters()).headline


@view("benchmarks", "The variants of a micro-benchmark, each against the best")
def benchmarks(profile: Profile, parameters: Parameters) -> Benchmarks:
    if not profile.summaries.timings:
        absent = lacking(profile, "benchmark", "This profile holds no micro-benchmark.")
        return Benchmarks(rows=[], absent=absent)
    rows = _rows(profile.summaries.timings)
    return Benchmarks(headline=_headline(rows), rows=rows)
