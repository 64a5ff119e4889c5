"""TensorBoard while it reads, and a logdir of many profiles."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import psutil

from benchmarks.bench import GB, MB, Bench, Row, at_most
from benchmarks.measure import Stopwatch
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.discovery import Root, Scanner
from tests.support.tensorboard import TensorBoard, run_tensorboard

_ROUTES = ("data/plugins_listing", "data/environment", "data/runs")
_IDLE_SECONDS = 5
_PROFILES = 2000
_CHANGED = 3


def _median_latency(board: TensorBoard, should_go_on: Callable[[], bool]) -> float:
    latencies: list[float] = []
    while not latencies or should_go_on():
        watch = Stopwatch()
        board.get(_ROUTES[len(latencies) % len(_ROUTES)])
        latencies.append(watch.seconds)
        time.sleep(0.02)
    return median(latencies)


def latency(bench: Bench) -> Iterator[Row]:
    logdir = bench.grown(GB).parent
    with (
        bench.new_cache() as cache,
        run_tensorboard("--logdir", logdir, "--multiprof_cache_dir", cache) as board,
        ThreadPoolExecutor(1) as background,
    ):
        profile = board.profiles()[0]["id"]
        watch = Stopwatch()
        idle = _median_latency(board, lambda: watch.seconds < _IDLE_SECONDS)
        reading = background.submit(board.api, "overview", profile=profile)
        busy = _median_latency(board, lambda: not reading.done())
        reading.result()
    measured = f"{busy * 1000:.3g} ms; idle {idle * 1000:.3g} ms"
    yield at_most(
        "TensorBoard's own routes while the large trace is read", measured, busy / idle, 2
    )


def _bytes_read() -> int:
    return int(psutil.Process().io_counters().read_chars)


def listing(bench: Bench) -> Iterator[Row]:
    count, trace = round(_PROFILES * bench.scale), bench.grown(15 * MB)

    def link(folder: Path) -> None:
        for number in range(count):
            run = folder / f"run{number // 8}"
            run.mkdir(exist_ok=True)
            path = run / f"worker{number % 8}.pt.trace.json"
            (shutil.copy if number < _CHANGED else os.link)(trace, path)

    logdir = bench.input_folder("many", link)
    opened: set[str] = set()

    def note_opening(event: str, arguments: tuple[object, ...]) -> None:
        if event == "open" and logdir.name in str(arguments[0]):
            opened.add(str(arguments[0]))

    with bench.new_cache() as cache:
        scanner = Scanner([Root(str(logdir))], Cache(cache))
        watch, before = Stopwatch(), _bytes_read()
        found = len(scanner.scan().profiles)
        seconds, share = watch.seconds, (_bytes_read() - before) / (count * trace.stat().st_size)
        for number in range(_CHANGED):
            (logdir / "run0" / f"worker{number}.pt.trace.json").touch()
        sys.addaudithook(note_opening)
        watch = Stopwatch()
        scanner.scan()
    result = f"{share:.2%} of their bytes read"
    is_right = found == count and share < 0.5
    yield Row(f"Listing {found:,} profiles", f"{seconds:.3g} s", result, "none in full", is_right)
    what, result = f"A rescan after {_CHANGED} changed", f"{len(opened)} opened"
    yield Row(what, f"{watch.seconds:.3g} s", result, "only those", len(opened) == _CHANGED)
