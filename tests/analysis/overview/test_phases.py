from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.overview.phases import phases
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.errors import UsageError
from tests.analysis.jobs import RECORDED
from tests.support.traces import US, event, kernel, launch, operator, profile_of, read_file, step

SAMPLES = Path(__file__).parents[3] / "sample_logs"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
LIGHTNING_LOADER = "[pl][profile][_TrainingEpochLoop].train_dataloader_next"
NODE = "autograd::engine::evaluate_function: MmBackward0"
UPDATE = "Optimizer.step#SGD.step"


def training_step(number):
    at, first = 1000 * number, 10 * number
    return [
        step(number, at, at + 100),
        operator(LOADER, at, at + 10),
        operator("aten::stack", at + 2, at + 8),
        operator("aten::mm", at + 12, at + 20),
        launch(first, at + 13, at + 14),
        operator(NODE, at + 30, at + 40, tid=2),
        operator("aten::mm", at + 31, at + 39, tid=2),
        launch(first + 1, at + 32, at + 33, tid=2),
        operator(NODE, at + 50, at + 70, tid=2),
        operator("aten::norm", at + 72, at + 78),
        operator(UPDATE, at + 80, at + 95),
        # Both run long after their phase has ended on the host.
        kernel("forward", first, at + 85, at + 185),
        kernel("backward", first + 1, at + 185, at + 185 + 200 * number),
    ]


@pytest.fixture
def training(tmp_path):
    return profile_of(tmp_path, [*training_step(1), *training_step(2), kernel("early", 5, 0, 7)])


def host_times(tmp_path, events):
    rows = phases(profile_of(tmp_path, events), StepParameters()).rows
    return {row.name: row.host_ns / US for row in rows}


def test_host_time_is_split_and_device_work_follows_its_launch(training):
    result = phases(training, StepParameters())
    assert [(row.name, row.host_ns / US, row.device_ns / US) for row in result.rows] == [
        ("dataloader", 10, 0),
        ("forward", 8, 100),
        ("backward", 40, 300),
        ("optimizer", 15, 0),
        ("other", 27, 0),
    ]
    assert [row.device_ns / US for row in result.steps if row.phase == "backward"] == [200, 400]
    assert result.unplaced_device_ns == 7 * US


def test_operators_and_kernels_by_phase_and_step(training):
    def names(**filters):
        rows = operators(training, OperatorParameters(**filters)).rows
        return {row.name: row.calls for row in rows}

    assert names(phase="forward") == {"aten::mm": 2}
    assert names(phase="dataloader", step="2") == {LOADER: 1, "aten::stack": 1}
    assert names(phase="other") == {"aten::norm": 2}
    assert names(step="ProfilerStep#1")["ProfilerStep*"] == 1
    result = operators(training, OperatorParameters(phase="backward", step="2"))
    assert (result.device_ns, result.unattributed_ns, result.rows[0].share) == (400 * US, 0, 1)
    (row,) = kernels(training, KernelParameters(phase="backward", step="1")).rows
    assert (row.name, row.total_ns) == ("backward", 200 * US)


def test_a_step_or_phase_that_is_not_there_is_refused(training, tmp_path):
    with pytest.raises(UsageError, match="from 'ProfilerStep#1' to 'ProfilerStep#2'"):
        operators(training, OperatorParameters(step="7"))
    unmarked = profile_of(tmp_path, [operator("aten::mm", 0, 10)])
    assert phases(unmarked, StepParameters()).absent
    with pytest.raises(UsageError, match="nothing marks the phase forward"):
        operators(unmarked, OperatorParameters(phase="forward"))
    with pytest.raises(UsageError, match="summary"):
        operators(read_file(SAMPLES / "nnabla-lenet/profile.csv"), OperatorParameters(step="1"))


def test_gradient_accumulation_has_several_passes_in_a_step(tmp_path):
    events = [step(1, 0, 100), operator(UPDATE, 80, 100)]
    for at in 0, 40:
        events += [operator("aten::mm", at + 1, at + 9), operator(NODE, at + 10, at + 40)]
    assert host_times(tmp_path, events) == {
        "forward": 16,
        "backward": 60,
        "optimizer": 20,
        "other": 4,
    }


def test_a_closure_is_not_the_optimizer_s_time(tmp_path):
    events = [
        step(1, 0, 100),
        operator(UPDATE, 0, 100),
        operator("aten::mm", 0, 30),
        operator(NODE, 30, 90),
    ]
    assert host_times(tmp_path, events) == {
        "forward": 30,
        "backward": 60,
        "optimizer": 10,
        "other": 0,
    }


def test_a_loader_on_another_thread_takes_no_time_from_the_step(tmp_path):
    events = [
        step(1, 0, 100),
        operator("aten::mm", 0, 50),
        operator(NODE, 50, 100),
        operator(LOADER, 0, 90, tid=3),
        *(operator("aten::stack", at, at + 1, tid=3) for at in range(1, 80, 10)),
    ]
    assert host_times(tmp_path, events) == {
        "dataloader": 0,
        "forward": 50,
        "backward": 50,
        "other": 0,
    }
    rows = operators(profile_of(tmp_path, events), OperatorParameters(phase="forward")).rows
    assert [row.name for row in rows] == ["aten::mm"]


def test_without_a_marked_backward_pass_nothing_is_called_forward(tmp_path):
    events = [step(1, 0, 100), operator("model", 0, 70), operator(UPDATE, 80, 100)]
    assert host_times(tmp_path, events) == {"optimizer": 20, "other": 80}


def test_the_phases_are_those_of_the_process_that_marks_steps(tmp_path):
    other = [event("cpu_op", NODE, at, at + 1, pid=2) for at in range(1000, 1100, 2)]
    assert host_times(tmp_path, training_step(1) + other)["backward"] == 40


def in_phase(profile, phase):
    return {row.name: row.calls for row in operators(profile, OperatorParameters(phase=phase)).rows}


def test_lightning_s_steps_end_with_the_forward_pass():
    profile = read_file(RECORDED / "torch213-lightning" / "trace.json.gz")
    assert in_phase(profile, "forward")["aten::addmm"] == 6
    hook = "[pl][profile][LightningModule]Mo.on_before_zero_grad"
    assert in_phase(profile, "other")[hook] == 3
    assert in_phase(profile, "dataloader")[LIGHTNING_LOADER] == 3
    assert "aten::addmm" not in in_phase(profile, "optimizer")


def test_a_slow_callback_is_not_forward(tmp_path):
    events = [
        step(1, 0, 200),
        operator("aten::item", 1, 2),
        operator("encoder", 100, 130),
        operator("aten::mm", 110, 120),
        operator(NODE, 130, 180),
        operator(UPDATE, 180, 200),
    ]
    times = {"forward": 30, "backward": 50, "optimizer": 20, "other": 100}
    assert host_times(tmp_path, events) == times


def test_what_computes_before_the_loader_is_not_forward(tmp_path):
    events = [
        step(1, 0, 100),
        operator("aten::lerp_", 0, 30),
        operator(LOADER, 30, 40),
        operator("aten::mm", 40, 60),
        operator(NODE, 60, 100),
    ]
    assert in_phase(profile_of(tmp_path, events), "forward") == {"aten::mm": 1}


@pytest.mark.parametrize(
    "start_up",
    [
        [operator("aten::normal_", 0, 40), launch(1, 1, 2), operator("aten::to", 40, 90)],
        [operator("aten::pow", 0, 90), operator("forward pass", 100, 120)],
        [operator("_compile.compile_inner (dynamo_timed)", 0, 99), operator("aten::mm", 5, 6)],
    ],
)
def test_start_up_is_not_forward(tmp_path, start_up):
    events = [*start_up, operator("aten::mm", 100, 120), operator(NODE, 120, 150)]
    assert host_times(tmp_path, events) == {"forward": 20, "backward": 30, "other": 100}


def test_a_real_rank_waits_for_its_peer_in_backward():
    paths = sorted((SAMPLES / "torch-ddp-straggler").iterdir())
    times = []
    for profile in map(read_file, paths):
        times.append({row.name: row.host_ns for row in phases(profile, StepParameters()).rows})
        backward = operators(profile, OperatorParameters(phase="backward")).rows
        assert {"aten::mm", "gloo:all_reduce"} <= {row.name for row in backward}
        assert "aten::linear" not in {row.name for row in backward}
    straggler, waiting = sorted(times, key=lambda phase: phase["backward"])
    # It is late by all that it spends more before its backward pass.
    earlier = ("dataloader", "other", "forward")
    lateness = sum(straggler[name] - waiting[name] for name in earlier)
    assert waiting["backward"] - straggler["backward"] == pytest.approx(lateness, rel=0.3)
