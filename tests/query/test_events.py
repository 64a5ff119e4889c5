"""The events table, from Python and from the command."""

import csv
import io
import json

import duckdb
import pandas as pd
import pytest

import tensorboard_multiprof as api
from tests.query.jobs import GPU_TRACE, SAMPLES, write_job
from tests.support.command import multiprof, result_of
from tests.support.traces import operator, step, write_trace

COLUMNS = [
    *("id", "parent", "kind", "name", "start_ns", "duration_ns", "process", "thread", "device"),
    *("stream", "launch", "operator", "step", "phase", "profile", "rank"),
]


def test_an_event_has_its_parent_launch_operator_and_step(trace):
    rows = result_of("events", trace)["rows"]
    assert [list(row) for row in rows] == [COLUMNS] * 15
    named = {row["name"]: row for row in rows}

    def name(row, column):
        return rows[named[row][column]]["name"]

    late = named["late"]
    assert (late["kind"], late["start_ns"], late["duration_ns"]) == ("kernel", 110_000, 10_000)
    assert (late["device"], late["stream"], late["thread"], late["rank"]) == (0, 7, None, 0)
    assert late["step"] == 0
    assert rows[late["launch"]]["start_ns"] == 30_000
    assert name("late", "operator") == "aten::mm"
    assert name("cudaMemcpyAsync", "parent") == "aten::copy_"
    assert name("train.py(5): copy", "parent") == "train.py(1): main"
    assert name("[memory]", "parent") == "ProfilerStep#1"
    assert (named["[memory]"]["kind"], named["[memory]"]["duration_ns"]) == ("memory", None)
    assert named["aten::mm"]["profile"] == result_of("list", trace)["rows"][0]["id"]


def test_no_column_holds_an_object_per_event_and_arguments_come_on_request(trace):
    profile = api.load(trace)
    assert list(profile.events().columns) == COLUMNS
    frame = profile.events(shapes=True, arguments=True)
    for dtype in frame.dtypes:
        assert isinstance(dtype, pd.CategoricalDtype) or pd.api.types.is_integer_dtype(dtype)
    named = frame.set_index("name")
    assert named.loc["aten::mm", "shapes"] == "[[2, 3]]"
    assert json.loads(named.loc["Memcpy HtoD", "arguments"])["size_bytes"] == 4000
    frame.loc[0, "start_ns"] = 5
    assert profile.events()["start_ns"][0] == 0
    assert profile.result("events") == result_of("events", trace)


def test_steps_and_phases_agree_with_the_filters_and_with_phases():
    profile = api.load(GPU_TRACE)
    events = profile.events()
    work = events[events["kind"].isin(["kernel", "memcpy", "memset"])]
    for row in profile.phases().attrs["steps"]:
        number, phase = int(row["step"].rpartition("#")[2]), row["phase"]
        own = work[(work["step"] == number) & (work["phase"] == phase)]
        assert own["duration_ns"].sum() == row["device_ns"]
        filtered = profile.events(step=number, phase=phase)
        expected = events[(events["step"] == number) & (events["phase"] == phase)]
        assert filtered["id"].tolist() == expected["id"].tolist()
        kernels = own[own["kind"] == "kernel"]["duration_ns"].sum()
        assert profile.kernels(step=number, phase=phase)["total_ns"].sum() == kernels


def test_self_times_follow_from_parents_even_where_operators_merge(tmp_path):
    calls = [step(1, 0, 90), operator("a", 10, 50), operator("a", 15, 45), operator("b", 20, 30)]
    profile = api.load(write_trace(tmp_path / "t.pt.trace.json", calls))
    assert profile.events()["parent"].tolist() == [pd.NA, 0, 1, 2]


def test_rows_are_filtered_and_sorted(trace):
    def names(*flags):
        return [row["name"] for row in result_of("events", trace, *flags)["rows"]]

    assert names("--kind", "kernel", "--sort", "duration", "--order", "asc") == ["late", "gemm"]
    assert names("--kind", "kernel", "--step", 1) == []
    assert names("--search", "aten COPY") == ["aten::copy_"]
    assert names("--kind", "memory", "--step", 1) == ["[memory]"]
    assert "must be one of id, parent" in multiprof("events", trace, "--sort", "size").errors


def test_json_and_csv_hold_every_row_and_a_table_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_QUERY_ROWS", "3")
    monkeypatch.setattr("tensorboard_multiprof.cli.events._BATCH_ROWS", 4)
    trace = write_job(tmp_path / "t.pt.trace.json", gemm="=1+1")
    assert [row["id"] for row in result_of("events", trace)["rows"]] == list(range(15))
    rows = list(csv.DictReader(io.StringIO(multiprof("events", trace, "--format", "csv").output)))
    assert [row["id"] for row in rows] == list(map(str, range(15)))
    assert rows[3]["name"] == "'=1+1"
    assert "and 13 more" in multiprof("events", trace, "--limit", 2).output


def test_parquet_has_the_same_rows_and_overwrites_only_by_force(trace, tmp_path):
    output = tmp_path / "it's.parquet"
    assert multiprof("events", trace, "--shapes", "-o", output).status == 0
    saved = duckdb.read_parquet(str(output))
    rows = [dict(zip(saved.columns, row, strict=True)) for row in saved.fetchall()]
    assert rows == result_of("events", trace, "--shapes")["rows"]
    refused = multiprof("events", trace, "--kind", "memset", "-o", output)
    assert (refused.status, "add --force" in refused.errors) == (2, True)
    assert multiprof("events", trace, "--kind", "memset", "-o", output, "--force").status == 0
    assert duckdb.read_parquet(str(output)).fetchall() == []


def test_a_summary_has_no_events_and_says_so(tmp_path):
    summary = SAMPLES / "nnabla-lenet"
    frame = api.load(summary).events()
    assert (list(frame.columns), len(frame)) == (COLUMNS, 0)
    assert "summary without events" in frame.attrs["absent"]["reason"]
    assert multiprof("events", summary, "-o", tmp_path / "e.parquet").status == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("marks", "numbers"),
    [(["go#7", "go#9"], [7, 9]), (["go", "go"], [1, 2]), (["go[a]", "go[b]"], [1, 2])],
)
def test_a_step_is_the_number_that_ends_its_name_or_else_its_place(tmp_path, marks, numbers):
    calls = [operator(name, 10 * at, 10 * at + 9) for at, name in enumerate(marks)]
    trace = write_trace(tmp_path / "t.pt.trace.json", calls)
    rows = result_of("events", trace, "--step-mark", "go*")["rows"]
    assert [row["step"] for row in rows] == numbers
    second = result_of("events", trace, "--step-mark", "go*", "--step", numbers[1])["rows"]
    assert second == rows[1:]
