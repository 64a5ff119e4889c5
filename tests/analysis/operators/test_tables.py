import pytest

from tensorboard_multiprof.analysis.kernels.calls import runtime, transfers
from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.support.traces import US, event, kernel, launch, operator, profile_of


def configuration(grid, occupancy):
    return {"grid": [grid, 1, 1], "block": [64, 1, 1], "est. achieved occupancy %": occupancy}


@pytest.fixture
def profile(tmp_path):
    events = [
        operator("aten::linear", 0, 30, shapes=[[8, 4]]),
        operator("aten::mm", 5, 25, shapes=[[8, 4]]),
        launch(1, 10, 15),
        operator("aten::mm", 40, 60, shapes=[[2, 4]]),
        launch(2, 45, 50),
        kernel("gemm", 1, 20, 50, args=configuration(8, 80)),
        kernel("gemm", 2, 50, 60, args=configuration(2, 40)),
        kernel("early", 3, 0, 10),
        kernel("Memcpy HtoD", 4, 60, 62, category="gpu_memcpy", args={"bytes": 4000}),
    ]
    return profile_of(tmp_path, events)


def test_occupancy_is_weighted_by_time_and_unknown_stays_unknown(profile):
    gemm, early = kernels(profile, KernelParameters()).rows
    assert (gemm.calls, gemm.share, gemm.occupancy) == (2, 0.8, 0.7)
    assert early.occupancy is None


def test_kernels_by_operator_and_launch(profile):
    rows = kernels(profile, KernelParameters(group_by="operator")).rows
    assert [(row.operator, row.name, row.grid) for row in rows] == [
        ("aten::mm", "gemm", (8, 1, 1)),
        (None, "early", None),
        ("aten::mm", "gemm", (2, 1, 1)),
    ]


@pytest.mark.parametrize(
    ("filters", "total"),
    [
        ({"operator": "aten::linear"}, 30),
        ({"operator": "aten::mm"}, 40),
        ({"operator": "aten::mm", "shapes": "[[2, 4]]"}, 10),
        ({"operator": "aten::relu"}, 0),
        ({"name": "early"}, 10),
    ],
)
def test_an_operator_s_kernels_include_its_descendants(profile, filters, total):
    rows = kernels(profile, KernelParameters(**filters)).rows
    assert sum(row.total_ns for row in rows) == total * US


def test_one_operator_by_shape(profile):
    result = operators(profile, OperatorParameters(name="aten::mm", group_by="shape"))
    assert [(row.shapes, row.device_self_ns) for row in result.rows] == [
        ("[[8, 4]]", 30 * US),
        ("[[2, 4]]", 10 * US),
    ]
    assert result.unattributed_ns == 12 * US


def test_runtime_calls_and_transfers(profile):
    (call,) = runtime(profile, StepParameters()).rows
    (copy,) = transfers(profile, StepParameters()).rows
    assert (call.name, call.calls, call.total_ns) == ("cudaLaunchKernel", 2, 10 * US)
    assert (copy.size_bytes, copy.bytes_per_second) == (4000, 2e9)


def test_an_external_id_attributes_unless_it_repeats_the_correlation(tmp_path):
    events = [
        operator("aten::mm", 0, 10, args={"External id": 5}),
        kernel("gemm", 9, 10, 30, args={"External id": 5}),
        kernel("gemm", 5, 30, 37, args={"External id": 5}),
    ]
    result = operators(profile_of(tmp_path, events), OperatorParameters())
    assert (result.rows[0].device_self_ns, result.unattributed_ns) == (20 * US, 7 * US)


def test_python_frames_and_gloo_take_no_self_time(tmp_path):
    events = [
        operator("outer", 0, 100),
        event("python_function", "train.py(3): f", 10, 90),
        operator("gloo:all_reduce", 20, 80),
    ]
    rows = operators(profile_of(tmp_path, events), OperatorParameters()).rows
    assert [(row.host_total_ns, row.host_self_ns) for row in rows] == [
        (100 * US,) * 2,
        (60 * US, 0),
    ]


def test_what_is_missing_comes_with_the_way_to_record_it(tmp_path):
    profile = profile_of(tmp_path, [operator("aten::mm", 0, 10)])
    assert "CUDA" in kernels(profile, KernelParameters()).absent.how_to_record
    by_shape = operators(profile, OperatorParameters(group_by="shape"))
    assert "record_shapes" in by_shape.absent.how_to_record


def test_a_kernel_with_a_collectives_arguments_is_communication(tmp_path):
    arguments = {"Collective name": "allreduce", "In msg nelems": 8, "dtype": "Float"}
    profile = profile_of(tmp_path, [kernel("plain_name", 1, 0, 5, args=arguments)])
    result = kernels(profile, KernelParameters(family="communication"))
    assert [row.name for row in result.rows] == ["plain_name"]
    assert [family.name for family in result.families] == ["communication"]


def test_a_range_shows_what_the_backward_thread_launched_meanwhile(tmp_path):
    events = [
        operator("aten::mm", 0, 20),
        launch(1, 5, 6),
        kernel("forward", 1, 10, 20),
        event("user_annotation", "backward pass", 30, 100),
        operator("autograd::engine::evaluate_function: MmBackward0", 40, 90, tid=2),
        launch(2, 50, 51, tid=2),
        kernel("backward", 2, 55, 95),
    ]
    rows = operators(profile_of(tmp_path, events), OperatorParameters()).rows
    [row] = [row for row in rows if row.device_backward_thread_ns]
    assert (row.name, row.device_total_ns) == ("backward pass", 0)
    assert row.device_backward_thread_ns == 40 * US
