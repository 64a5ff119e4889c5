"""The events table, and SQL."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import GB, MB, Bench, Row, at_most
from benchmarks.measure import Cost, measure, typical

_GROUP_BY = "SELECT name, count(*), sum(duration_ns) FROM events GROUP BY name"
_POLL_SECONDS = 0.02
"""The process of a cached query is so short-lived that rarer looks would miss its memory."""
_LOAD = "import sys, tensorboard_multiprof as multiprof; profile = multiprof.load(sys.argv[1])"


def events(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(GB)
    costs: list[tuple[Cost, Cost]] = []
    for _ in range(bench.repeats):
        with bench.new_cache() as cache:
            opening, table = (
                measure([sys.executable, "-c", code, trace], {"MULTIPROF_CACHE_DIR": cache})
                for code in (_LOAD, f"{_LOAD}; profile.events(shapes=True, arguments=True)")
            )
        costs.append((opening, table))
    opening, table = map(typical, zip(*costs, strict=True))
    what = f"`events()` of {trace.stat().st_size / MB:,.0f} MB against opening it"
    yield at_most(f"{what}: time", f"{table}; {opening}", table.seconds / opening.seconds, 1)
    more = table.megabytes - opening.megabytes
    yield Row(f"{what}: memory", "", f"{more:,.0f} MB more", "≤ 1,000 MB", more <= 1000)


def group_by(bench: Bench) -> Iterator[Row]:
    bench = replace(bench, poll_seconds=_POLL_SECONDS)
    trace = bench.grown(GB)
    with bench.new_cache() as cache:
        bench.multiprof("overview", trace, cache=cache)
        query = functools.partial(bench.multiprof, "sql", trace, _GROUP_BY, cache=cache)
        first = query()
        again = typical([query() for _ in range(bench.repeats)])
    what = f"`multiprof sql`, a group-by over {trace.stat().st_size / MB:,.0f} MB"
    yield Row(f"{what}: the first, which makes the tables", str(first), f"{first.seconds:.3g} s")
    yield Row(f"{what}: cached", str(again), f"{again.seconds:.3g} s", "≤ 1 s", again.seconds <= 1)


def many_ranks(bench: Bench) -> Iterator[Row]:
    bench = replace(bench, poll_seconds=_POLL_SECONDS)

    def cold_and_cached(count: int) -> tuple[Cost, Cost]:
        with bench.new_cache() as cache:
            arguments = "sql", bench.ranks(count, 50 * MB), _GROUP_BY
            return bench.multiprof(*arguments, cache=cache), bench.multiprof(
                *arguments, cache=cache
            )

    costs = zip(("empty cache", "cached"), cold_and_cached(64), cold_and_cached(8), strict=True)
    for state, many, few in costs:
        what = f"That group-by over 64 ranks of 50 MB against 8, {state}: memory"
        yield at_most(what, f"{many}; {few}", many.megabytes / few.megabytes, 1.5)
