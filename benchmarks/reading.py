"""Opening large traces."""

from __future__ import annotations

import functools
import itertools
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import GB, MB, Bench, Row, at_least, at_most
from benchmarks.measure import Cost, typical
from benchmarks.peers import HTA, TORCH_TB_PROFILER, peer_cost

_NAME = re.compile(rb'"name": ?"')


def _around_peer(
    bench: Bench, peer: str, trace: Path, ours: Callable[[], Cost]
) -> tuple[Cost, Cost | str]:
    """A peer takes minutes, so it runs once, and we run both before and after it."""
    before = [ours() for _ in range(bench.repeats)]
    theirs = peer_cost(bench.peers, peer, trace)
    return typical([*before, *(ours() for _ in range(bench.repeats))]), theirs


def _against_peer(
    bench: Bench,
    what: str,
    trace: Path,
    run: Callable[[], Cost],
    speed: float,
    memory: float | None = None,
    is_headline: bool = False,
) -> Iterator[Row]:
    ours, peer = _around_peer(bench, TORCH_TB_PROFILER, trace, run)
    measured = f"{ours}; {TORCH_TB_PROFILER} {peer}"
    if isinstance(peer, str):
        yield Row(what, measured, "not compared")
        return
    yield at_least(f"{what}: time", measured, peer.seconds / ours.seconds, speed, "faster")
    if memory is None:
        return
    row = at_least(f"{what}: memory", "", peer.megabytes / ours.megabytes, memory, "less")
    if is_headline:
        headline = f"a synthetic trace of {what} opens in {ours}; {TORCH_TB_PROFILER} takes {peer}"
        row = replace(row, headline=headline)
    yield row


def _size(trace: Path) -> str:
    return f"{trace.stat().st_size / MB:,.0f} MB"


def medium(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(200 * MB)
    run = bench.cold("overview", trace)
    yield from _against_peer(bench, _size(trace), trace, run, 12, 8, is_headline=True)
    with bench.new_cache() as cache:
        again = functools.partial(bench.multiprof, "overview", trace, cache=cache)
        again()
        yield from _against_peer(bench, f"{_size(trace)}, again from the cache", trace, again, 50)


def large(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(GB)
    yield from _against_peer(bench, _size(trace), trace, bench.cold("overview", trace), 20, 12)


def hta(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(200 * MB)
    ours, peer = _around_peer(bench, HTA, trace, bench.cold("overview", trace))
    result = "not compared"
    if isinstance(peer, Cost):
        speed, memory = peer.seconds / ours.seconds, peer.megabytes / ours.megabytes
        result = f"{speed:.3g}× faster, {memory:.3g}× less memory"
    yield Row(f"{_size(trace)} against {HTA}", f"{ours}; {HTA} {peer}", result)


def stacks(bench: Bench) -> Iterator[Row]:
    def record(folder: Path) -> None:
        command = [sys.executable, "-m", "benchmarks.record_stacks", str(folder / "trace.json")]
        subprocess.run([*command, str(round(55 * MB * bench.scale))], check=True)

    trace = bench.input_folder("stacks", record) / "trace.json"
    what = f"Recorded with stacks and shapes, {_size(trace)}"
    yield from _against_peer(bench, what, trace, bench.cold("overview", trace), 10)


def growth(bench: Bench) -> Iterator[Row]:
    small, big = bench.grown(100 * MB), bench.grown(GB)
    before, after = bench.in_turns(bench.cold("overview", small), bench.cold("overview", big))
    what = f"{_size(big)} against {_size(small)}"
    yield at_most(what, f"{after}; {before}", after.seconds / before.seconds, 12)


def huge(bench: Bench) -> Iterator[Row]:
    cost = bench.cold("overview", bench.grown(5 * GB, ".json.gz"))()
    what = f"gzip, {5 * bench.scale:g} GB unpacked: memory"
    yield Row(what, str(cost), f"{cost.megabytes / 1000:.3g} GB", "< 2.5 GB", cost.megabytes < 2500)


def damaged(bench: Bench) -> Iterator[Row]:
    clean = bench.grown(200 * MB)

    def damage(folder: Path) -> None:
        count = itertools.count(1)
        text = _NAME.sub(
            lambda found: found[0] + (b"" if next(count) % 1000 else b'say "hi" '),
            clean.read_bytes(),
        )
        (folder / clean.name).write_bytes(text)

    broken = bench.input_folder("damaged", damage) / clean.name
    before, after = bench.in_turns(bench.cold("overview", clean), bench.cold("overview", broken))
    what = "One damaged name in 1,000 against clean"
    yield at_most(what, f"{after}; {before}", after.seconds / before.seconds, 3)


def ranks(bench: Bench) -> Iterator[Row]:
    runs = [bench.cold("distributed", bench.ranks(count, 200 * MB)) for count in (1, 8)]
    one, eight = bench.in_turns(*runs)
    what = "`multiprof distributed` on 8 ranks of 200 MB, against one"
    yield at_most(what, f"{eight}; {one}", eight.seconds / one.seconds, 5)
