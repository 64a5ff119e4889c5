"""From a kernel to its operator and stack, and from an operator to all its device work."""

from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.stacks.callers import CallStackParameters, call_stacks
from tensorboard_multiprof.errors import UsageError
from tests.analysis.modules.test_tree import TRAINING, link, module
from tests.support.traces import US, event, kernel, launch, operator, profile_of, read_file

SAMPLES = Path(__file__).parents[3] / "sample_logs"
FORWARD = event("python_function", "net.py(7): forward", 11, 35)
LINKED = [*TRAINING, FORWARD, *link(1, 12, 202)]


def stacks_of(folder, events, **what):
    return call_stacks(profile_of(folder, events), CallStackParameters(**what))


def test_a_kernel_has_the_stack_of_its_launch_and_its_own_time(tmp_path):
    result = stacks_of(tmp_path, LINKED, kernel="forward")
    [row] = result.rows
    assert (row.name, row.module, row.backward_of) == ("net.py(7): forward", "Linear_0", None)
    assert (row.calls, row.device_total_ns, row.host_total_ns) == (1, 50 * US, None)
    assert result.notes == []


@pytest.mark.parametrize("what", [{"kernel": "backward"}, {"operator": "MmBackward0"}])
def test_a_backward_call_has_the_stack_of_its_forward_operator(tmp_path, what):
    [row] = stacks_of(tmp_path, LINKED, **what).rows
    assert (row.name, row.module, row.backward_of) == ("net.py(7): forward", "Linear_0", "aten::mm")
    assert row.device_total_ns == 90 * US


def test_a_module_run_again_in_the_backward_pass_keeps_its_own_stack(tmp_path):
    [row] = stacks_of(tmp_path, [*LINKED, module("Again_0", 205, 215, 2)], kernel="backward").rows
    assert (row.module, row.backward_of) == ("Again_0", None)


def test_calls_without_a_stack_say_why(tmp_path):
    others = [
        kernel("accumulate", 8, 0, 2),
        launch(9, 400, 401, tid=3),
        kernel("accumulate", 9, 402, 403),
    ]
    result = stacks_of(tmp_path, [*LINKED, *others], kernel="accumulate")
    assert [(row.name, row.device_total_ns) for row in result.rows] == [
        ("(no Python frame)", 4 * US),
        ("(launch not recorded)", 2 * US),
    ]
    for note, cause in zip(result.notes, ["launch", "thread", "backward pass"], strict=True):
        assert "1 of 3 calls" in note and cause in note


def test_stacks_are_of_one_operator_or_one_kernel(tmp_path):
    assert stacks_of(tmp_path, LINKED, kernel="unknown").rows == []
    with pytest.raises(UsageError, match="either operator or kernel"):
        stacks_of(tmp_path, LINKED)


def test_a_kernel_without_an_operator_says_why(tmp_path):
    def why(events, name):
        return kernels(profile_of(tmp_path, events), KernelParameters(name=name)).without_operator

    assert why(TRAINING, "forward") is None
    assert "every call: it was launched outside" in why(TRAINING, TRAINING[6]["name"]).reason
    early = [*TRAINING, kernel("forward", 9, 0, 5)]
    assert "1 of 2 calls: the launch was not recorded" in why(early, "forward").reason
    assert "ProfilerActivity.CPU" in why([kernel("alone", 1, 0, 5)], "alone").how_to_record


def test_copies_are_listed_even_where_no_kernel_ran(tmp_path):
    copy = kernel("Memcpy HtoD", 1, 5, 9, category="gpu_memcpy")
    profile = profile_of(tmp_path, [operator("aten::copy_", 0, 10), launch(1, 1, 3), copy])
    [row] = kernels(profile, KernelParameters(operator="aten::copy_", with_copies=True)).rows
    assert (row.name, row.kind, row.total_ns) == ("Memcpy HtoD", "transfer", 4 * US)
    assert kernels(profile, KernelParameters()).absent


@pytest.mark.slow
def test_an_operators_kernels_and_copies_add_up_to_its_device_total():
    profile = read_file(SAMPLES / "synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz")
    totals = {r.name: r.device_total_ns for r in operators(profile, OperatorParameters()).rows}
    assert totals["aten::copy_"] > 0
    for name, total in totals.items():
        rows = kernels(profile, KernelParameters(operator=name, with_copies=True)).rows
        assert sum(row.total_ns for row in rows) == total, name
