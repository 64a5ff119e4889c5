"""Waiting that no one rank causes, and the advice on communication that follows from it."""

import pytest

from tests.analysis.distributed.jobs import late, simulate, write_job
from tests.support.command import result_of
from tests.support.traces import US, kernel


def findings(folder, job, *options):
    rows = result_of("findings", write_job(folder, job), *options)["rows"]
    return {row["rule"]: row for row in rows}


def in_turn(size, by=8000):
    return lambda rank, step: 100 + by * (step % size == rank)


@pytest.mark.parametrize("size", [2, 4])
def test_ranks_that_take_turns_get_no_advice_on_the_transfer(tmp_path, size):
    found = findings(tmp_path, simulate(size, 8, in_turn(size)))
    assert "straggler" not in found
    assert found["imbalance"]["saving_ns"] == 8000 * US * (size - 1) // size
    assert f"rank 1 ({100 // size}%)" in found["imbalance"]["evidence"][0]
    assert "idles" in found["imbalance"]["evidence"][1]
    exposed = found["exposed-communication"]
    assert "of it is waiting for other ranks" in exposed["evidence"][0]
    assert exposed["change"].endswith("the transfer is the lesser part.")


def test_more_compute_is_told_from_a_pause(tmp_path):
    job = simulate(4, 8, in_turn(4))
    for events in (events for steps in job for events in steps):
        loader = events.pop(0)
        events[1]["ts"] -= loader["dur"]
        events[1]["dur"] += loader["dur"]
        events[0]["ts"] = loader["ts"]
    imbalance = result_of("distributed", write_job(tmp_path, job))["imbalance"]
    assert (imbalance["cause"], imbalance["extra_ns"]) == ("work", 6000 * US)


@pytest.mark.parametrize(
    "loading",
    [in_turn(4, by=200), late(2), lambda rank, step: 100 + 90_000 * (step == 3 and rank > 1)],
    ids=["barely", "a straggler", "once"],
)
def test_other_waiting_is_no_imbalance(tmp_path, loading):
    assert "imbalance" not in findings(tmp_path, simulate(4, 8, loading))


def test_waiting_that_compute_hides_is_no_imbalance(tmp_path):
    job = simulate(4, 8, in_turn(4))
    for events in (events for steps in job for events in steps):
        collective = events[4]
        beside = kernel("gemm", 0, 0, collective["dur"] - 1000, stream=9)
        events.append({**beside, "ts": collective["ts"]})
    result = result_of("distributed", write_job(tmp_path, job))
    assert result["rows"][0]["waiting_ns"] == 6 * 8000 * US
    assert result["imbalance"] is None


def test_the_straggler_itself_keeps_the_advice_on_the_transfer(tmp_path):
    job = simulate(2, 4, late(1, by=2000), layouts=[[(0, 1)]])
    for events in (events for steps in job for events in steps):
        events[2]["dur"] -= 2000
        events[4]["ts"] -= 2000
        events[4]["dur"] += 2000
    waiting, last = (findings(tmp_path, job, "--profile", f"rank{rank}") for rank in (0, 1))
    assert waiting["exposed-communication"]["change"].startswith("Part of this is waiting")
    assert "waiting" not in last["exposed-communication"]["change"]


def test_collectives_before_the_first_step_are_no_mismatch(tmp_path):
    job = simulate(2, 5, late(1))
    for steps in job:
        assert steps[0].pop()["name"] == "ProfilerStep#0"
    result = result_of("distributed", write_job(tmp_path, job))
    assert (result["straggler"], result["warnings"]) == (1, [])
