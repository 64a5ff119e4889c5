from pathlib import Path

import pytest

from tests.support.command import multiprof, result_of
from tests.support.traces import operator, step, write_trace

SAMPLES = Path(__file__).parents[2] / "sample_logs"


@pytest.fixture
def calls(tmp_path):
    events = [
        step(1, 0, 100),
        operator("b", 10, 60, shapes=[[32, 64]]),
        operator("C", 15, 55, shapes=[[64, 32]]),
        step(2, 100, 300),
        operator("a", 110, 130, shapes=[[8]]),
    ]
    return write_trace(tmp_path / "synthetic.json", events)


def names(*arguments, table="rows"):
    return [row["name"] for row in result_of(*arguments)[table] if row["name"] != "ProfilerStep*"]


@pytest.mark.parametrize("column", ["host_total_ns", "host-total", "Host total"])
def test_numbers_sort_largest_first_by_field_or_heading(calls, column):
    assert names("operators", calls, "--sort", column) == ["b", "C", "a"]


def test_text_sorts_ascending_unless_the_order_is_given(calls):
    assert names("operators", calls, "--sort", "name") == ["a", "b", "C"]
    assert names("operators", calls, "--sort", "name", "--order", "desc") == ["C", "b", "a"]


def test_the_limit_applies_after_sorting(calls):
    lines = multiprof("operators", calls, "--sort", "name", "--limit", 1).output.splitlines()
    assert lines[2].startswith("a ") and "3 more" in lines[3]


def test_a_part_of_the_breakdown_sorts_the_steps(calls):
    by_host = names("overview", calls, "--sort", "host", "--order", "asc", table="steps")
    assert by_host == ["ProfilerStep#2", "ProfilerStep#1"]


def test_a_column_without_values_is_refused_with_those_that_have_some(calls):
    outcome = multiprof("operators", calls, "--sort", "device-self")
    assert outcome.status == 2
    assert "name, calls, host-total, host-self" in outcome.errors


def test_search_finds_shapes_and_says_when_nothing_matches(calls):
    assert names("operators", calls, "--group-by", "shape", "--search", "32x64") == ["b"]
    outcome = multiprof("list", calls, "--search", "elsewhere")
    assert (outcome.status, outcome.output.strip()) == (0, "")
    assert "No row matches" in outcome.errors


@pytest.mark.slow
def test_a_search_does_not_turn_the_mean_step_into_the_whole_trace():
    trace = SAMPLES / "synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz"
    output = multiprof("phases", trace, "--search", "no-such-phase").output
    assert "By step" in output
    assert "In the mean step" in multiprof("phases", trace, "--search", "forward").output
