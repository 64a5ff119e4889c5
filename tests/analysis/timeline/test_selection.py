from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.timeline import range_table, selected, spans
from tensorboard_multiprof.errors import UsageError
from tests.support.nsys_export import Export
from tests.support.traces import ORIGIN, US, event, kernel, launch, operator, profile_of, read_file

SAMPLES = Path(__file__).parents[3] / "sample_logs"


@pytest.fixture
def profile(tmp_path):
    flow = {"cat": "fwdbwd", "name": "fwdbwd", "id": 1, "pid": 1}
    events = [
        event("python_function", "model.py(3): forward", 0, 50),
        operator("aten::linear", 1, 40, args={"Big": 2**63 + 1, "Note": "<b>"}),
        operator("aten::addmm", 5, 30),
        launch(1, 10, 14),
        kernel("gemm", 1, 20, 60),
        operator("AddmmBackward0", 70, 90, tid=2),
        launch(2, 72, 75, tid=2),
        kernel("gemm_back", 2, 80, 99),
        kernel("orphan", 9, 100, 101),
        {**flow, "ph": "s", "tid": 1, "ts": ORIGIN + 5},
        {**flow, "ph": "f", "bp": "e", "tid": 2, "ts": ORIGIN + 70},
    ]
    return profile_of(tmp_path, events)


def about(profile, name):
    events = profile.events
    return selected.TraceEventParameters(event=events.name.tolist().index(events.names.index(name)))


def arrows(selection):
    return [(arrow.source.name, arrow.target.name) for arrow in selection.arrows]


@pytest.mark.parametrize("name", ["aten::linear", "aten::addmm", "cudaLaunchKernel", "gemm"])
def test_arrows_and_the_stack_are_the_same_from_any_link_of_the_chain(profile, name):
    selection = selected.selection(profile, about(profile, name))
    assert arrows(selection) == [
        ("aten::addmm", "cudaLaunchKernel"),
        ("cudaLaunchKernel", "gemm"),
        ("aten::addmm", "AddmmBackward0"),
    ]
    assert list(map(str, selection.stack)) == ["model.py(3): forward"]
    assert selection.device_ns == (None if name == "gemm" else 40 * US)


def test_a_backward_kernel_leads_back_to_its_forward_operator(profile):
    selection = selected.selection(profile, about(profile, "gemm_back"))
    assert [caller.name for caller in selection.callers] == ["cudaLaunchKernel", "AddmmBackward0"]
    assert arrows(selection)[-1] == ("aten::addmm", "AddmmBackward0")


@pytest.mark.parametrize("name", ["orphan", "model.py(3): forward"])
def test_an_event_without_relatives(profile, name):
    selection = selected.selection(profile, about(profile, name))
    assert (selection.span.name, selection.arrows, selection.callers) == (name, [], [])


@pytest.mark.parametrize("view", [selected.selection, selected.arguments])
@pytest.mark.parametrize("number", [-1, 9])
def test_an_event_that_is_not_there(profile, view, number):
    with pytest.raises(UsageError, match=f"no event number {number}"):
        view(profile, selected.TraceEventParameters(event=number))


def test_arguments_come_from_the_file_with_every_digit(profile):
    found = selected.arguments(profile, about(profile, "aten::linear")).arguments
    assert found == [("Big", "9223372036854775809"), ("Note", "<b>")]


def test_arguments_of_an_export_come_from_its_columns(tmp_path):
    export = Export()
    export.kernel("gemm", 0, 10, grid=(4, 2, 1))
    profile = read_file(export.save(tmp_path / "a.sqlite"))
    assert ("grid", "[4, 2, 1]") in selected.arguments(profile, about(profile, "gemm")).arguments


def test_search_visits_every_match_in_order_and_comes_round(tmp_path):
    starts = [30, 10, 10, 20]
    profile = profile_of(
        tmp_path,
        [operator("aten::Conv2d", start, start + 1, tid=n) for n, start in enumerate(starts)]
        + [operator("conv alone", 0, 1)],
    )

    def walk(direction, start_ns):
        row = None
        for _ in range(5):
            query = {"event": row, "direction": direction, "start_ns": start_ns}
            answer = spans.search(profile, spans.TraceSearchParameters(text="conv ATEN", **query))
            assert answer.count == sum(answer.activity) == 4
            yield (row := answer.found.event), answer.position

    assert list(walk("next", 15 * US)) == [(3, 3), (0, 4), (1, 1), (2, 2), (3, 3)]
    assert list(walk("previous", 15 * US)) == [(2, 2), (1, 1), (0, 4), (3, 3), (2, 2)]
    assert spans.search(profile, spans.TraceSearchParameters(text=".*")).found is None


def test_picking_gives_the_longest_event_that_begins_there(profile):
    lane = selected.selection(profile, about(profile, "gemm")).span.lane
    picked = spans.pick(
        profile, spans.TracePickParameters(lane=lane, start_ns=21 * US, end_ns=10**9)
    )
    assert (picked.count, picked.longest.name) == (2, "gemm_back")


def ran(profile, start, end):
    parameters = range_table.TraceRangeParameters(start_ns=start, end_ns=end)
    return range_table.range_table(profile, parameters)


def test_a_range_counts_only_the_time_inside_it(profile):
    rows = ran(profile, 12 * US, 35 * US).rows
    assert {row.name: (row.total_ns // US, row.self_ns // US) for row in rows} == {
        "model.py(3): forward": (23, 23),
        "aten::linear": (23, 5),
        "aten::addmm": (18, 16),
        "cudaLaunchKernel": (2, 2),
        "gemm": (15, 15),
    }
    assert "Nothing" in ran(profile, 60 * US, 70 * US).absent.reason


def test_a_range_counts_nested_and_overlapping_calls_of_one_name_once(tmp_path):
    frame = "module.py(9): _call_impl"
    profile = profile_of(
        tmp_path,
        [
            *(event("python_function", frame, *span) for span in ((0, 50), (5, 45), (8, 20))),
            event("python_function", frame, 60, 100),
            kernel("gemm", 1, 10, 40),
            kernel("gemm", 2, 30, 50),
            kernel("gemm", 3, 0, 100, stream=8),
        ],
    )
    rows = ran(profile, 10 * US, 70 * US).rows
    assert {row.name: (row.calls, row.total_ns // US, row.tracks) for row in rows} == {
        frame: (4, 50, 1),
        "gemm": (3, 40 + 60, 2),
    }
    assert [row.self_ns for row in rows] == [row.total_ns for row in rows]


def test_no_row_of_a_real_trace_outlasts_the_range():
    profile = read_file(min((SAMPLES / "torch-cnn").iterdir()))
    start, length = int(profile.events.start.mean()), 3000 * US
    rows = ran(profile, start, start + length).rows
    assert max(row.total_ns for row in rows) == length
    assert {row.tracks for row in rows} == {None}


def test_a_range_over_everything_agrees_with_the_operator_table():
    profile = read_file(min((SAMPLES / "torch-ddp-straggler").iterdir()))
    table = operators(profile, OperatorParameters()).rows
    rows = [row for row in ran(profile, 0, 10**15).rows if row.kind == "operator"]
    assert len(rows) > 20
    assert {row.name: (row.calls, row.total_ns, row.self_ns) for row in rows} == {
        row.name: (row.calls, row.host_total_ns, row.host_self_ns) for row in table
    }
