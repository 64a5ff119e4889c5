"""Ranks compared in a window or within a range. Times of synthetic traces are microseconds."""

from pathlib import Path

import pytest

from tests.analysis.distributed.jobs import write_job
from tests.analysis.distributed.test_pipelines import STEPS, pipeline, true_waits, waits
from tests.support.command import result_of
from tests.support.traces import US, event, kernel, launch, operator, step

PIPELINE = Path(__file__).parents[3] / "sample_logs" / "torch-pipeline"


@pytest.mark.parametrize("style", ["kernel", "batched", "title"])
def test_sends_before_the_window_do_not_lend_it_their_peers(tmp_path, style):
    job = pipeline([5000, 20_000, 5000], style)
    second = min(each["ts"] for steps in job for each in steps[STEPS - 2])
    first = min(each["ts"] for steps in job for each in steps[0])
    result = result_of("distributed", write_job(tmp_path, job), f"--from={second - first - 500}us")
    assert waits(result) == true_waits([steps[-2:] for steps in job])
    assert [row["ranks"] for row in result["pipeline"]["stages"]] == ["0", "1", "2"]


def test_a_recorded_pipeline_keeps_its_bubble_in_later_steps():
    whole = result_of("distributed", PIPELINE)
    late = result_of("distributed", PIPELINE, f"--from={whole['typical']['duration_ns'] // 2}ns")
    assert late["rows"][0]["steps"] < whole["rows"][0]["steps"]
    share = whole["pipeline"]["bubble_share"]
    assert late["pipeline"]["bubble_share"] == pytest.approx(share, abs=0.1)
    assert [row["parallelism"] for row in late["parallelisms"]] == ["pipeline"]


def test_the_backward_pass_alone_does_not_number_the_stages_backwards(tmp_path):
    job = pipeline([5000, 5000])
    result = result_of("distributed", write_job(tmp_path, job), "--from=14ms", "--to=24ms")
    assert [row["stage"] for row in result["pipeline"]["stages"]] == [None, None]
    assert result["pipeline"]["message"].endswith("of the window.")


def test_ranks_that_wait_through_a_short_window_are_in_it(tmp_path):
    job = [
        [[step(0, 0, 10_000), launch(1, 10, 20), kernel("ncclKernel_AllReduce", 1, ready, 9000)]]
        for ready in (1000, 8000)
    ]
    result = result_of("distributed", write_job(tmp_path, job), "--from=5ms", "--to=9.5ms")
    assert [row["exposed_communication_ns"] for row in result["rows"]] == [4000 * US, 1000 * US]
    assert {each["code"] for each in result["warnings"]} == {"window"}


def test_a_range_holds_the_collectives_that_it_hands_to_another_thread(tmp_path):
    def calls(start, name):
        return [
            event("user_annotation", name, start, start + 1000),
            operator("c10d::allreduce_", start + 100, start + 200),
            event("user_annotation", "gloo:all_reduce", start + 1100, start + 1700) | {"tid": 77},
        ]

    steps = [[step(0, 0, 5000), *calls(1000, "backward"), *calls(3000, "metrics")]]
    result = result_of("distributed", write_job(tmp_path, [steps, steps]), "--within=backward")
    assert [(row["calls"], row["total_ns"]) for row in result["collectives"]] == [(1, 600 * US)]
    assert [row["step"] is not None for row in result["slowest"]] == [True, True]
