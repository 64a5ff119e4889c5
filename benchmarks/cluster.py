"""A job of many ranks: indexed on a Dask cluster, then opened by a teammate."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.bench import GB, MB, Bench, Row, at_least, at_most
from benchmarks.measure import Cost, Stopwatch, TreeMemory
from tests.support.tensorboard import run_tensorboard

_RANKS = 256


def _index(bench: Bench, logdir: Path, cache: str, workers: int) -> Cost:
    from distributed import LocalCluster

    with LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        return bench.multiprof(
            "index", logdir, "--scheduler", cluster.scheduler_address, cache=cache
        )


def _open_distributed(logdir: Path, cache: str, ranks: int) -> tuple[Cost, int]:
    """From a TensorBoard that has started to the tab's answer, and the bytes read by then."""
    with (
        run_tensorboard("--logdir", logdir, "--multiprof_cache_dir", cache) as board,
        TreeMemory(board.process.pid) as memory,
    ):
        watch = Stopwatch()
        board.api("distributed", profile=board.profiles(ranks)[0]["id"])
        seconds = watch.seconds
        server = psutil.Process(board.process.pid)
        read = sum(p.io_counters().read_chars for p in (server, *server.children(recursive=True)))
    return Cost(seconds, memory.peak_bytes / MB), read


def _index_one(bench: Bench) -> Row:
    trace = bench.grown(GB)
    with bench.new_cache() as cache:
        cost = bench.multiprof("index", trace, "--jobs=1", cache=cache)
        size = sum(path.stat().st_size for path in Path(cache).rglob("*") if path.is_file())
    what = f"Indexing one trace of {trace.stat().st_size / MB:,.0f} MB"
    return Row(what, str(cost), f"{size / MB:,.0f} MB of cache")


def indexing(bench: Bench) -> Iterator[Row]:
    yield _index_one(bench)
    ranks = max(2, round(_RANKS * bench.scale))
    logdir = bench.ranks(ranks, 6 * MB)
    size = sum(path.stat().st_size for path in logdir.iterdir())
    with bench.new_cache() as cache:
        one = _index(bench, logdir, cache, 1).seconds
        shutil.rmtree(cache)
        two = _index(bench, logdir, cache, 2).seconds
        what = f"Indexing {ranks} ranks ({size / MB:,.0f} MB), two Dask workers against one"
        yield at_least(what, f"{two:.3g} s; {one:.3g} s", one / two, 1.6, "faster")
        cost, read = _open_distributed(logdir, cache, ranks)
    what = "A second TensorBoard's Distributed tab from that cache"
    measured = f"{cost}, {read / MB:,.0f} MB read, its own code included"
    yield at_most(f"{what}, against indexing", measured, cost.seconds / two, 0.05)
    yield Row(f"{what}: memory", "", f"{cost.megabytes:,.0f} MB", "< 500 MB", cost.megabytes < 500)
