from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.modules import table
from tensorboard_multiprof.analysis.modules.table import ModuleParameters, modules
from tests.support.command import multiprof, result_of
from tests.support.traces import ORIGIN, US, event, kernel, launch, operator, profile_of

SAMPLES = Path(__file__).parents[3] / "sample_logs"
STEP = "autograd::engine::evaluate_function: "


def module(name, start, end, tid=1):
    return event("python_function", f"nn.Module: {name}", start, end, tid=tid)


def link(number, forward, backward):
    flow = {"cat": "fwdbwd", "name": "fwdbwd", "id": number, "pid": 1}
    return [
        {**flow, "ph": "s", "tid": 1, "ts": ORIGIN + forward},
        {**flow, "ph": "f", "tid": 2, "ts": ORIGIN + backward, "bp": "e"},
    ]


def rows_of(folder, events, **parameters):
    result = modules(profile_of(folder, events), ModuleParameters(**parameters))
    return result, {row.path: row for row in result.rows}


TRAINING = [
    module("Net_0", 0, 100),
    module("Linear_0", 10, 40),
    operator("aten::mm", 12, 30),
    launch(1, 14, 16),
    kernel("forward", 1, 20, 70),
    launch(2, 50, 52),
    kernel("launched without an operator", 2, 70, 77),
    operator(f"{STEP}MmBackward0", 200, 260, tid=2),
    operator("MmBackward0", 202, 250, tid=2),
    operator("aten::t", 202, 204, tid=2),
    launch(3, 210, 212, tid=2),
    kernel("backward", 3, 220, 310),
    operator(f"{STEP}torch::autograd::AccumulateGrad", 270, 275, tid=2),
    launch(4, 271, 272, tid=2),
    kernel("accumulate", 4, 310, 313),
]


def test_device_and_backward_time_reach_the_module_and_those_around_it(tmp_path):
    result, rows = rows_of(tmp_path, [*TRAINING, *link(1, 12, 202), *link(2, 13, 202)])
    net, linear = rows["Net_0"], rows["Net_0/Linear_0"]
    assert (net.host_total_ns, net.host_self_ns) == (100 * US, 70 * US)
    assert (net.device_total_ns, net.device_self_ns) == (57 * US, 7 * US)
    assert (linear.depth, linear.class_name, linear.device_total_ns) == (1, "Linear", 50 * US)
    for row in (net, linear):
        assert (row.backward_host_ns, row.backward_device_ns) == (60 * US, 90 * US)
    assert result.device_outside_modules_ns == 3 * US
    assert result.backward_outside_modules_ns == 5 * US


def test_without_links_backward_time_is_unknown_and_not_zero(tmp_path):
    result, rows = rows_of(tmp_path, TRAINING)
    assert rows["Net_0"].backward_host_ns is rows["Net_0"].backward_device_ns is None
    assert [warning.code for warning in result.warnings] == ["backward-unlinked"]


def test_a_module_run_again_inside_backward_is_not_also_backward_time(tmp_path):
    again = [module("Linear_0", 205, 215, tid=2), *link(1, 12, 202)]
    _, rows = rows_of(tmp_path, [*TRAINING, *again])
    assert rows["Net_0"].backward_host_ns == 50 * US
    assert (rows["Net_0"].backward_device_ns, rows["Linear_0"].device_total_ns) == (0, 90 * US)


def test_a_shared_module_has_a_row_in_each_place_and_a_class_counts_time_once(tmp_path):
    events = [
        module("Sequential_0", 0, 100),
        module("ReLU_0", 60, 70),
        module("Sequential_1", 10, 50),
        module("ReLU_0", 20, 25),
    ]
    _, rows = rows_of(tmp_path, events)
    assert [path.replace("Sequential_", "") for path in rows] == [
        "0",
        "0/1",
        "0/1/ReLU_0",
        "0/ReLU_0",
    ]
    assert rows["Sequential_0"].device_total_ns is None
    _, classes = rows_of(tmp_path, events, group_by="class")
    times = {
        name: (row.calls, row.host_total_ns, row.host_self_ns) for name, row in classes.items()
    }
    assert times == {"Sequential": (2, 100 * US, 85 * US), "ReLU": (2, 15 * US, 15 * US)}


def test_lightning_names_win_over_frames_of_the_same_calls(tmp_path):
    hook = "[Strategy]SingleDeviceStrategy.training_step"
    events = [
        event("user_annotation", f"[pl][profile]{hook}", 0, 100),
        module("Linear_0", 8, 32),
        event("user_annotation", "[pl][module]torch.nn.modules.linear.Linear: layer.0", 10, 30),
    ]
    _, rows = rows_of(tmp_path, events)
    assert [(path, row.class_name) for path, row in rows.items()] == [
        (hook, "Lightning hook"),
        (f"{hook}/layer.0", "Linear"),
    ]


def test_endless_recursion_is_cut_with_a_warning(tmp_path):
    result, _ = rows_of(tmp_path, [module("Tree_0", n, 2000 - n) for n in range(900)])
    assert len(result.rows) == table.MAX_DEPTH
    assert result.warnings[0].message.startswith("800 modules have no row")


def test_scopes_of_a_graph_add_up_to_its_functions():
    rows = result_of("modules", SAMPLES / "nnabla-resnet")["rows"]
    functions = result_of("operators", SAMPLES / "nnabla-resnet")["rows"]
    for column in ("calls", "forward_ns", "backward_ns"):
        roots = sum(row[column] for row in rows if row["depth"] == 0)
        assert roots == sum(row[column] or 0 for row in functions)
    assert [row["path"] for row in rows[:3]] == ["stage1", "stage1/entry", "stage1/entry/conv"]
    assert multiprof("modules", SAMPLES / "nnabla-resnet", "--group-by", "class").status == 2


@pytest.mark.parametrize("view", ["modules", "memory"])
def test_a_summary_says_which_tool_records_what_it_lacks(view):
    result = result_of(view, SAMPLES / "nsys-ampere")
    assert result["rows"] == []
    assert "PyTorch's profiler" in result["absent"]["reason"]
