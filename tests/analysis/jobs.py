"""Synthetic jobs, described by one step that repeats. Times are microseconds."""

from itertools import count
from pathlib import Path

from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.support.traces import event, kernel, launch, operator, profile_of, step

SAMPLES = Path(__file__).parents[2] / "sample_logs"
RECORDED = Path(__file__).parents[1] / "data" / "recorded"
IN_PROCESS = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
WORKERS = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
STEP = 10_000

_correlations = count(1)


def work(name, start, end, *, launched=(0, 1), call="cudaLaunchKernel", **options):
    correlation = next(_correlations)
    return [
        launch(correlation, *launched, name=call),
        kernel(name, correlation, start, end, **options),
    ]


def copy(kind, start, end, **options):
    options = {"category": "gpu_memcpy", "args": {"bytes": 2**20}, **options}
    return work(f"Memcpy {kind}", start, end, call="cudaMemcpyAsync", **options)


def frame(name, start, end):
    return event("python_function", name, start, end)


def sync(start, end, inside="aten::item"):
    return [
        operator(inside, start - 1, end + 1),
        launch(next(_correlations), start, end, name="cudaStreamSynchronize"),
    ]


def repeat(one_step, lengths=(STEP,) * 3, mark=step):
    """`one_step(length)` gives a step's events, timed from the step's start."""
    events, start = [], 0
    for number, length in enumerate(lengths):
        events += [mark(number, start, start + length)]
        events += [{**each, "ts": each["ts"] + start} for each in one_step(length)]
        start += length
    return events


def gpu(major):
    return {"deviceProperties": [{"id": 0, "computeMajor": major, "computeMinor": 0}]}


def findings_of(folder, events, step_mark=None, **header):
    """By rule, the largest saving first."""
    result = own_findings(profile_of(folder, events, **header), StepParameters(step_mark=step_mark))
    assert all((row.saving_ns or 0) <= result.duration_ns for row in result.rows)
    return {row.rule: row for row in result.rows}
