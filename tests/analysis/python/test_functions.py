import pstats
from pathlib import Path

import pytest

from tests.support.command import multiprof, result_of

RECORDED = Path(__file__).parents[2] / "data" / "recorded"
PROF = RECORDED / "cprofile" / "train.prof"


def test_functions_are_ranked_by_self_time_which_adds_up():
    result = result_of("functions", PROF)
    times = [row["self_ns"] for row in result["rows"]]
    assert times == sorted(times, reverse=True)
    assert result["total_ns"] == sum(times) == pytest.approx(pstats.Stats(str(PROF)).total_tt * 1e9)
    assert "12.6 ms; _EngineBase.run_backward has 18%" in result["headline"]


def test_a_functions_time_is_its_own_and_its_callees():
    result = result_of("functions", PROF, "--function", "train.py:29(main)")
    (main,) = result["rows"]
    assert [row["name"] for row in result["callers"]] == ["<module>"]
    in_callees = sum(row["total_ns"] for row in result["callees"])
    assert main["self_ns"] + in_callees == pytest.approx(main["total_ns"], abs=20)


def test_recursive_calls_do_not_lower_the_mean():
    (row,) = result_of("functions", PROF, "--function", "_call_impl")["rows"]
    assert (row["calls"], row["mean_ns"]) == (28, round(row["total_ns"] / 8))


def test_a_shared_name_asks_for_the_file():
    outcome = multiprof("functions", PROF, "--function", "__init__")
    assert outcome.status == 2
    assert "train.py:20(__init__)" in outcome.errors
    assert result_of("functions", PROF, "--function", "nothing")["absent"]


def test_an_excerpts_shares_are_of_the_whole():
    result = result_of("functions", RECORDED / "bottleneck181" / "bottleneck.txt")
    assert (result["rows"][0]["self_share"], result["has_callers"]) == (11 / 46, False)


def test_a_profile_without_functions_says_how_to_record_them():
    result = result_of("functions", RECORDED / "timeit" / "session.txt")
    assert result["rows"] == []
    assert "python -m cProfile" in result["absent"]["how_to_record"]
