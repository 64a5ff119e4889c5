"""Opening large traces."""

from __future__ import annotations

import compileall
import functools
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import GB, MB, PUBLIC_TRACES, SAMPLE, Bench, Row, at_least, at_most
from benchmarks.measure import Cost, typical
from benchmarks.peers import HTA, PERFETTO, TORCH_TB_PROFILER, measure_peer, peer_cost
from scripts.docs.pages import ROOT
from tensorboard_multiprof.common.working_ahead import THREADS_VARIABLE
from tensorboard_multiprof.readers.torch.scanner import reader_in_use

_NAME = re.compile(rb'"name": ?"')
_QUICK_PEER_SECONDS = 20
_RELEASE = "46d8cc2"
"""The last release that read traces in Python alone."""
_TIMED_READ = """
import resource, sys, time
from pathlib import Path
from tensorboard_multiprof import readers
from tensorboard_multiprof.common.tuning import tune_own_process
from tensorboard_multiprof.readers.base import LocalFile, ReadContext
tune_own_process()
file = LocalFile(Path(sys.argv[1]))
[piece] = readers.recognise(file)
started = time.perf_counter()
readers.read([(file, piece)], ReadContext())
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6)
"""


def _around_peer(
    bench: Bench, peer: str, trace: Path, ours: Callable[[], Cost]
) -> tuple[Cost, Cost | str]:
    """A peer that takes minutes runs once, and we run both before and after it."""
    before = [ours() for _ in range(bench.repeats)]
    theirs = peer_cost(bench.peers, peer, trace)
    if bench.peers and isinstance(theirs, Cost) and theirs.seconds < _QUICK_PEER_SECONDS:
        again = functools.partial(measure_peer, bench.peers, peer, trace)
        turns = [
            ([ours() for _ in range(bench.repeats)], again()) for _ in range(3 * bench.repeats)
        ]
        mine, others = zip(*turns, strict=True)
        return typical([cost for costs in mine for cost in costs]), typical(others)
    return typical([*before, *(ours() for _ in range(bench.repeats))]), theirs


def _against_peer(
    bench: Bench,
    what: str,
    trace: Path,
    run: Callable[[], Cost],
    speed: float,
    memory: float | None = None,
    peer: str = TORCH_TB_PROFILER,
    is_headline: bool = False,
) -> Iterator[Row]:
    ours, theirs = _around_peer(bench, peer, trace, run)
    measured = f"{ours}; {peer} {theirs}"
    if isinstance(theirs, str):
        yield Row(what, measured, "not compared")
        return
    row = at_least(f"{what}: time", measured, theirs.seconds / ours.seconds, speed, "faster")
    assert ours.spread
    row = replace(row, result=f"{row.result}; {theirs.seconds / ours.spread[1]:.3g}× at worst")
    if is_headline:
        headline = f"a synthetic trace of {what} opens in {ours}; {peer} takes {theirs}"
        row = replace(row, headline=f"{headline}. That is with the {reader_in_use()}")
    yield row
    if memory is not None:
        yield at_least(f"{what}: memory", "", theirs.megabytes / ours.megabytes, memory, "less")


def _size(trace: Path) -> str:
    return f"{trace.stat().st_size / MB:,.0f} MB"


def medium(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(200 * MB)
    run = bench.cold("overview", trace)
    yield from _against_peer(bench, _size(trace), trace, run, 25, 8)
    with bench.new_cache() as cache:
        again = functools.partial(bench.multiprof, "overview", trace, cache=cache)
        again()
        yield from _against_peer(bench, f"{_size(trace)}, again from the cache", trace, again, 50)


def _with_a_real_trace(bench: Bench) -> Bench:
    """torch-tb-profiler is several times quicker on its copies than on those of the sample."""
    real = next(PUBLIC_TRACES.glob("v100-nanoseconds/*.json.gz"), SAMPLE)
    return replace(bench, trace=real) if bench.trace == SAMPLE else bench


def large(bench: Bench) -> Iterator[Row]:
    bench = _with_a_real_trace(bench)
    trace = bench.grown(200 * MB)
    yield from _against_peer(bench, _size(trace), trace, bench.cold("overview", trace), 25)
    trace = bench.grown(GB)
    run, size = bench.cold("overview", trace), _size(trace)
    yield from _against_peer(bench, size, trace, run, 50, 20, is_headline=True)
    # The peer's one run on the plain file stands for both, which favours it.
    packed = bench.cold("overview", bench.grown(GB, ".json.gz"))
    yield from _against_peer(bench, f"{size} as gzip", trace, packed, 40, 20)


def perfetto(bench: Bench) -> Iterator[Row]:
    trace = _with_a_real_trace(bench).grown(GB)
    what = f"{_size(trace)} against Perfetto"
    yield from _against_peer(bench, what, trace, bench.cold("overview", trace), 5, peer=PERFETTO)


def _more_often(bench: Bench, times: int = 3) -> Bench:
    """For ratios that lie nearer to their targets than one run does to the next."""
    return replace(bench, repeats=times * bench.repeats)


def threads(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(GB)

    def read(count: int) -> Cost:
        variables = {**os.environ, THREADS_VARIABLE: str(count), "OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.check_output([sys.executable, "-c", _TIMED_READ, trace], env=variables)
        seconds, megabytes = map(float, printed.split())
        return Cost(seconds, megabytes)

    def side_by_side() -> Cost:
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(read, (1, 1)), key=lambda cost: cost.seconds)

    one, two, both = _more_often(bench, 9).in_turns(lambda: read(1), lambda: read(2), side_by_side)
    what = f"Reading {_size(trace)} with two threads, against one"
    yield at_least(what, f"{two}; {one}", one.seconds / two.seconds, 1.6, "faster")
    what = "What two cores give here: two one-thread reads side by side, against one"
    yield Row(what, f"{both}; {one}", f"{2 * one.seconds / both.seconds:.3g}× the work")


def against_release(bench: Bench) -> Iterator[Row]:
    def export(folder: Path) -> None:
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=ROOT)
        subprocess.run(
            ["tar", "-x", "tensorboard_multiprof"], input=archive, cwd=folder, check=True
        )
        compileall.compile_dir(folder, quiet=1)

    def row(
        what: str, ours: Callable[[], Cost], released: Callable[[], Cost], times: int = 3
    ) -> Row:
        now, before = _more_often(bench, times).in_turns(ours, released)
        return at_most(what, f"{now}; {_RELEASE} {before}", now.seconds / before.seconds, 1)

    release = {"PYTHONPATH": str(bench.input_folder(_RELEASE, export))}
    medium = bench.grown(200 * MB)
    inputs = ((_size(medium), medium, 3), ("The trace with stacks", _with_stacks(bench), 9))
    for what, trace, times in inputs:
        in_python = bench.cold("overview", trace, **{THREADS_VARIABLE: "0"})
        released = bench.cold("overview", trace, **release)
        yield row(f"{what}, without the scanner", in_python, released, times)
    with bench.new_cache() as cache:
        again = functools.partial(bench.multiprof, "overview", medium, cache=cache)
        again(), again(**release)
        yield row(f"{_size(medium)}, again from the cache", again, lambda: again(**release))


def hta(bench: Bench) -> Iterator[Row]:
    trace = bench.grown(200 * MB)
    ours, peer = _around_peer(bench, HTA, trace, bench.cold("overview", trace))
    result = "not compared"
    if isinstance(peer, Cost):
        speed, memory = peer.seconds / ours.seconds, peer.megabytes / ours.megabytes
        result = f"{speed:.3g}× faster, {memory:.3g}× less memory"
    yield Row(f"{_size(trace)} against {HTA}", f"{ours}; {HTA} {peer}", result)


def _with_stacks(bench: Bench) -> Path:
    def record(folder: Path) -> None:
        command = [sys.executable, "-m", "benchmarks.record_stacks", str(folder / "trace.json")]
        subprocess.run([*command, str(round(55 * MB * bench.scale))], check=True)

    return bench.input_folder("stacks", record) / "trace.json"


def stacks(bench: Bench) -> Iterator[Row]:
    trace = _with_stacks(bench)
    what = f"Recorded with stacks and shapes, {_size(trace)}"
    yield from _against_peer(bench, what, trace, bench.cold("overview", trace), 20)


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
