"""Which of several ways to compute one thing is fastest, here?"""

from __future__ import annotations

import math
import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tensorboard_multiprof.analysis.core.view import Parameters
from tensorboard_multiprof.analysis.python.benchmarks import benchmarks
from tensorboard_multiprof.errors import ProfileWarning, UsageError
from tensorboard_multiprof.export.blocks import Block, DisplayTable, Paragraph
from tensorboard_multiprof.export.printing import print_blocks
from tensorboard_multiprof.readers.python.benchmark_file import BenchmarkFile, to_profile
from tensorboard_multiprof.record.logdir import DEFAULT_LOGDIR, writable_logdir
from tensorboard_multiprof.record.messages import dashboard_hint

if TYPE_CHECKING:
    import torch

_PRINTED = "size device threads passes name time_ns spread_ns ratio verdict backward_ns"


def benchmark(
    variants: Mapping[str, Callable[..., Any]],
    inputs: Any = (),
    *,
    sizes: Iterable[Any] | None = None,
    devices: Iterable[str | torch.device] | None = None,
    threads: Iterable[int] | None = None,
    backward: bool = True,
    name: str = "benchmark",
    logdir: str | os.PathLike[str] = DEFAULT_LOGDIR,
    seconds: float = 0.5,
    tolerance: float | None = None,
    traces: bool = True,
) -> Path:
    """Time the variants against each other, print a table, and return the file of samples.

    Args:
        variants: Functions or modules by name. The first one's result is taken to be right.
        inputs: The arguments of each variant, or a function that makes them. With `sizes` it
            must be a function, and is given one size.
        sizes, devices, threads: Every combination is a case of its own. Inputs are moved to each
            device. By default they stay where they are, with torch's present number of threads.
        backward: Also time forward + backward, for variants whose result has a gradient.
        name: Names the run under `logdir`.
        seconds: About how long each variant is timed, for each case and pass.
        tolerance: How far results may differ, as a fraction of their largest value. By default,
            the square root of the precision of their type.
        traces: Save a short trace of each variant, for the Compare tab.
    """
    try:
        import torch
    except ModuleNotFoundError:
        raise UsageError("benchmark needs PyTorch: pip install torch") from None
    from tensorboard_multiprof.record.benchmark.cases import all_cases
    from tensorboard_multiprof.record.benchmark.run import Run, folder_name

    _check(variants, seconds, tolerance)
    cases = all_cases(inputs, sizes, devices, threads)
    if torch._C._autograd._profiler_enabled():
        raise UsageError("a profiler is running, and would be timed along with the variants")
    folder = writable_logdir(logdir) / folder_name(name)
    run = Run(str(name), variants, backward)
    stamp = time.time_ns()
    path = folder / f"benchmark.{stamp}.json"
    try:
        for case in cases:
            run.measure(case, seconds, tolerance)
        # Last, since CUDA calls stay slower in a process that has once been profiled.
        for case in cases if traces else ():
            run.trace(case, folder, stamp)
    finally:
        # After Ctrl-C, or a size that did not fit, the finished cases are still worth having.
        if run.saved.measurements:
            run.save(path)
            _print(run.saved, path)
    for sentence in run.saved.differences:
        warnings.warn(sentence, ProfileWarning, stacklevel=2)
    return path


def _check(variants: object, seconds: float, tolerance: float | None) -> None:
    if not isinstance(variants, Mapping) or not variants:
        raise UsageError('variants must name each function, as in {"mine": f, "theirs": g}')
    for name, function in variants.items():
        if not isinstance(name, str) or not name or not callable(function):
            raise UsageError(f"the variant {name!r} must be a function or module with a name")
    if not 0 < seconds < math.inf:
        raise UsageError(f"seconds must be above 0: {seconds!r}")
    if tolerance is not None and not tolerance >= 0:
        raise UsageError(f"tolerance must be 0 or more: {tolerance!r}")


def _print(saved: BenchmarkFile, path: Path) -> None:
    result = msgspec.to_builtins(benchmarks(to_profile(saved), Parameters()))
    blocks: list[Block] = [
        DisplayTable(saved.name, result["rows"], _PRINTED.split()),
        Paragraph(result["headline"], strong=True),
        Paragraph(dashboard_hint(path.parents[1])),
    ]
    print_blocks(blocks, "table")
