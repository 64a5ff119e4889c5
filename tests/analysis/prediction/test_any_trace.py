"""What holds for any events, however little sense they make."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.analysis.core.view import Part
from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.prediction.changes import SWITCHES, parse_change
from tensorboard_multiprof.analysis.prediction.critical_path import (
    CriticalPathParameters,
    critical_path,
    critical_path_part,
)
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.analysis.prediction.recording import for_changes
from tensorboard_multiprof.analysis.prediction.replaying import Replayer
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.model import ProfileInfo
from tests.analysis.jobs import IN_PROCESS, WORKERS, repeat, work
from tests.support.command import result_of
from tests.support.traces import kernel, launch, operator, profile_of, step, write_trace

OPERATORS = ["aten::mm", "range", "c10d::allreduce_", "gloo:all_reduce", IN_PROCESS, WORKERS]
CALLS = ["LaunchKernel", "StreamSynchronize", "DeviceSynchronize", "EventSynchronize", "Memcpy"]
CALLS += ["StreamWaitEvent", "GraphLaunch", "EventQuery"]
TARGETS = ["kernels", "host", "dataloading", "communication", "copies", "stalls", "operator:range"]


@st.composite
def traces(draw):
    scale = draw(st.sampled_from([1, 100]))

    def span():
        start = draw(st.integers(0, 60))
        return scale * start, scale * (start + draw(st.integers(0, 25)))

    def thread():
        return draw(st.integers(1, 3))

    events = [operator(draw(st.sampled_from(OPERATORS)), *span(), tid=thread())]
    events += [step(n, 20 * scale * n, 20 * scale * n + 18 * scale) for n in range(thread() - 1)]
    for number in range(1, draw(st.integers(1, 25))):
        if draw(st.booleans()):
            events.append(operator(draw(st.sampled_from(OPERATORS)), *span(), tid=thread()))
        if draw(st.integers(0, 4)):
            name = f"cuda{draw(st.sampled_from(CALLS))}"
            events.append(launch(number, *span(), name=name, tid=thread()))
        for _ in range(draw(st.integers(0, 2))):
            name = draw(st.sampled_from(["gemm", "ncclKernel_AllReduce", "Memcpy HtoD (Pageable)"]))
            category = "gpu_memcpy" if "Memcpy" in name else "kernel"
            events.append(kernel(name, number, *span(), stream=6 + thread(), category=category))
    return events


def parts_of(ranks, part):
    with tempfile.TemporaryDirectory() as folder:
        profiles = [
            profile_of(Path(folder), events, distributedInfo={"rank": rank})
            for rank, events in enumerate(ranks)
        ]
    infos = (ProfileInfo(id=f"{n}", run="", worker=f"{n}", span=1, source="") for n in range(9))
    return profiles, [Part(i, part(p), i.id == "0") for i, p in zip(infos, profiles, strict=False)]


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True)
@given(traces(), st.integers(1, 2), st.lists(st.sampled_from(TARGETS), min_size=1, max_size=3))
def test_no_change_gives_the_recorded_step_and_faster_is_never_slower(events, ranks, targets):
    profiles, parts = parts_of(
        [events] * ranks, lambda each: for_changes(each, StepParameters(), ["operator:range"])
    )
    replayer = Replayer(Job(parts))
    times = [replayer.replay([]).step_ns]
    assert abs(times[0] - overview(profiles[0], StepParameters()).typical.duration_ns) <= 1
    changes = []
    for text in [*(f"{target}=0.5" for target in targets), "no-syncs", "async-uploads"]:
        changes.append(parse_change(text))
        times.append((replay := replayer.replay(changes)).step_ns)
        assert replay.kinds().largest
    assert times == sorted(times, reverse=True)
    assert times[-1] >= 0
    for switch in set(SWITCHES) - {"even-ranks"}:
        assert replayer.replay([parse_change(switch)]).step_ns <= times[0]


@pytest.mark.slow
@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(traces(), min_size=1, max_size=2))
def test_the_path_adds_up_to_the_step(ranks):
    parameters = CriticalPathParameters()
    (profile, *_), parts = parts_of(ranks, lambda each: critical_path_part(each, parameters))
    result = critical_path(parts, parameters)
    assert abs(result.step_ns - overview(profile, StepParameters()).typical.duration_ns) <= 1
    assert all(row.critical_ns > 0 for row in result.rows)
    assert all(0 <= r.critical_ns <= r.total_ns for r in kernels(profile, KernelParameters()).rows)
    assert all(row.critical_ns >= 0 for row in operators(profile, OperatorParameters()).rows)


def test_ranks_that_wait_in_a_circle_get_a_warning_and_an_answer(tmp_path):
    """Each runs its two groups' collectives in the other's opposite order."""
    for rank, groups in enumerate(("ab", "ba")):

        def one_step(_, groups=groups):
            return [
                each
                for start, group in zip((100, 5000), groups, strict=True)
                for each in work(
                    "ncclKernel_AllReduce",
                    start,
                    start + 4000,
                    args={"Collective name": "allreduce", "Process Group Name": group},
                )
            ]

        info = {"rank": rank, "world_size": 2}
        write_trace(tmp_path / f"{rank}.pt.trace.json", repeat(one_step), distributedInfo=info)
    result = result_of("whatif", tmp_path, "--change", "communication=2")
    assert "dependency-cycle" in [warning["code"] for warning in result["warnings"]]
    assert result["predicted_ns"] > 1.5 * result["measured_ns"]
