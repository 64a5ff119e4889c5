"""Our recorder against plain torch.profiler with the same schedule and options."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

import tensorboard_multiprof
from benchmarks.bench import Bench, Row, at_most
from benchmarks.measure import Cost, measure

_JOB = Path(__file__).with_name("recorded_job.py")
_WAIT, _WARMUP, _ACTIVE = 2, 3, 12
_PAIRS = 40
_WHOLE_RUN_STEPS = 200
_TARGET = 1.1


def _steps(bench: Bench, workers: int, python: bool) -> tuple[str, float]:
    """Many short pairs in one process: whole runs differ by more than the overhead."""
    from benchmarks.recorded_job import train

    def plain(logdir: str) -> float:
        return median(train(workers, _WAIT, _WARMUP, _ACTIVE, logdir))

    def ours(logdir: str) -> float:
        with tensorboard_multiprof.recording(
            logdir, wait=_WAIT, warmup=_WARMUP, active=_ACTIVE, python=python, quiet=True
        ) as recorded:
            step = median(train(workers, _WAIT, _WARMUP, _ACTIVE, None))
        assert recorded.path is not None
        return step

    pairs = []
    for number in range(max(4, round(_PAIRS * bench.scale))):
        with tempfile.TemporaryDirectory(dir=bench.folder) as logdir:
            times = {way: way(logdir) for way in ((ours, plain) if number % 2 else (plain, ours))}
        pairs.append((times[ours] / times[plain], times[plain]))
    low, middle, high = quantiles(ratio for ratio, _ in pairs)
    usual = median(step for _, step in pairs) * 1000
    return f"torch.profiler {usual:.3g} ms; quartiles {low:.2f}× and {high:.2f}×", middle


def _whole_run(bench: Bench) -> Row:
    active = max(2, round(_WHOLE_RUN_STEPS * bench.scale))
    job = [str(_JOB), *map(str, (0, _WAIT, _WARMUP, active))]
    flags = [f"--wait={_WAIT}", f"--warmup={_WARMUP}", f"--active={active}", "--no-python"]
    with tempfile.TemporaryDirectory(dir=bench.folder) as logdir:

        def run_plain() -> Cost:
            return measure([sys.executable, *job, logdir])

        def run_ours() -> Cost:
            with tempfile.TemporaryDirectory(dir=logdir) as own:
                return bench.cold("run", "--logdir", own, *flags, *job)()

        ours, plain = bench.in_turns(run_ours, run_plain)
    what = f"`multiprof run --no-python`, a whole job of {active} steps with the verdict"
    measured = f"{ours.seconds:.3g} s; torch.profiler {plain.seconds:.3g} s"
    return at_most(what, measured, ours.seconds / plain.seconds, _TARGET)


def overhead(bench: Bench) -> Iterator[Row]:
    for workers in (0, 1):
        what = f"A recorded step, Python timing off, `num_workers={workers}`"
        yield at_most(what, *_steps(bench, workers, python=False), _TARGET)
    measured, ratio = _steps(bench, 0, python=True)
    yield Row("A recorded step, Python timing on", measured, f"{ratio:.3g}×")
    yield _whole_run(bench)
