"""Predictions against changes that were really made, and what a replay costs."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any

import tensorboard_multiprof as multiprof
from benchmarks.bench import GB, MB, PUBLIC_TRACES, Bench, Row, at_most
from benchmarks.measure import Cost, Stopwatch, typical
from tensorboard_multiprof import readers
from tensorboard_multiprof.analysis.structure.dependencies.building import dependency_graph
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import format_duration
from tensorboard_multiprof.readers.base import LocalFile, ReadContext

_JOB = Path(__file__).with_name("changed_job.py")
_ROUNDS = 21
_TARGET = 0.05


def _ask(folder: Path, cache: str, command: str, **parameters: Any) -> dict[str, Any]:
    first = multiprof.list_profiles(folder, cache_dir=cache)["id"][0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", multiprof.ProfileWarning)
        return multiprof.load(folder, first, cache_dir=cache).result(command, **parameters)


def _outcome(before: Path, after: Path, change: str, cache: str) -> tuple[int, int, int]:
    """The mean step before, as predicted, and after."""
    replay = _ask(before, cache, "whatif", change=[change])
    measured = _ask(after, cache, "overview")["typical"]["duration_ns"]
    return replay["measured_ns"], replay["predicted_ns"], measured


def _times(before: float, predicted: float, after: float) -> str:
    was, foreseen, now = map(format_duration, (before, predicted, after))
    return f"{was} → {now}; predicted {foreseen}"


def _run(name: str, ranks: int, folder: Path, rounds: int) -> None:
    command = [sys.executable, str(_JOB), name, str(folder), str(rounds)]
    # glibc would return tensors' memory to the system in some recordings and not in others.
    steady = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(GB))
    environment = {**os.environ, **steady, "GLOO_SOCKET_IFNAME": "lo"}
    with (folder / "log").open("w+") as log:
        jobs = [
            subprocess.Popen([*command, str(rank)], env=environment, stderr=log)
            for rank in range(ranks)
        ]
        if max(abs(job.wait()) for job in jobs):
            raise RuntimeError(f"the job {name} failed: {(folder / 'log').read_text()[-500:]}")


def accuracy(bench: Bench) -> Iterator[Row]:
    from benchmarks.changed_job import CASES

    rounds, errors = max(2, round(_ROUNDS * bench.scale)), []
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory(dir=bench.folder) as scratch, bench.new_cache() as cache:
            _run(name, len(case.before.augmentations), folder := Path(scratch), rounds)
            pairs = (folder / str(number) for number in range(rounds))
            found = [
                _outcome(pair / "before", pair / "after", case.change, cache) for pair in pairs
            ]
        # A round's two recordings are seconds apart, so its error is the least touched by drift.
        low, error, high = quantiles(predicted / after - 1 for _, predicted, after in found)
        errors.append(abs(error))
        times = _times(*map(median, zip(*found, strict=True)))
        result = f"{error:+.1%} (quartiles {low:+.1%} and {high:+.1%})"
        yield Row(f"{case.title}: `{case.change}`", times, result)
    mean = fmean(errors)
    yield Row(f"Mean error of these {len(errors)}", "", f"{mean:.1%}", "≤ 5%", mean <= _TARGET)

    before, after = (PUBLIC_TRACES / f"v100-2021-workers{workers}" for workers in (0, 4))
    if before.exists():
        with bench.new_cache() as cache:
            was, predicted, now = _outcome(before, after, "dataloading=0", cache)
            usual = _ask(after, cache, "overview")["typical"]["median_ns"]
        yield Row(
            "ResNet-50 on a V100 gets four workers: `dataloading=0`",
            f"{_times(was, predicted, now)}; median after {format_duration(usual)}",
            f"{predicted / now - 1:+.1%}; {predicted / usual - 1:+.1%} against the median",
        )


def _graph_against_reading(bench: Bench, trace: Path) -> Row:
    pairs = []
    for _ in range(bench.repeats):
        watch, file = Stopwatch(), LocalFile(trace)
        profile = readers.read([(file, readers.recognise(file)[0])], ReadContext())
        reading = watch.seconds
        dependency_graph(profile, StepParameters())
        pairs.append((watch.seconds - reading, reading))
    building, reading = map(median, zip(*pairs, strict=True))
    what = f"{trace.stat().st_size / MB:,.0f} MB: steps and graph, against reading the file"
    return at_most(what, f"{building:.3g} s; {reading:.3g} s", building / reading, 1)


def _further(bench: Bench, path: Path) -> Cost:
    """Of the whole command, with a factor that it has not seen."""
    factors = count(1)
    with bench.new_cache() as cache:

        def ask() -> Cost:
            change = f"kernels={1 / (1 + next(factors)):.3f}"
            return bench.multiprof("whatif", path, "--change", change, cache=cache)

        ask()
        return typical([ask() for _ in range(bench.repeats)])


def _growth(what: str, small: Cost, large: Cost, times: int) -> Iterator[Row]:
    yield at_most(f"{what}: time", f"{large}; {small}", large.seconds / small.seconds, times)
    yield at_most(f"{what}: memory", "", large.megabytes / small.megabytes, times)


def cost(bench: Bench) -> Iterator[Row]:
    yield _graph_against_reading(bench, medium := bench.grown(200 * MB))
    once = _further(bench, medium)
    what = "A further `multiprof whatif` on it, with Python's start"
    yield Row(what, str(once), f"{once.seconds:.2g} s", "≤ 1 s", once.seconds <= 1)
    yield from _growth("The same on 5 times the events", once, _further(bench, bench.grown(GB)), 5)
    few, many = (_further(bench, bench.ranks(ranks, 20 * MB)) for ranks in (4, 32))
    yield from _growth("The same on 32 ranks of 20 MB, against 4", few, many, 8)
