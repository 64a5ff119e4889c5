"""Ranks compared: matching, waiting, the straggler, and sets of files that are not quite a job."""

import random
import shutil
from pathlib import Path

import msgspec
import pytest

from tensorboard_multiprof.analysis.distributed.job import distributed
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.analysis.distributed.jobs import (
    ELEMENTS,
    TRANSFER,
    large_job,
    late,
    simulate,
    summary_of,
    write_job,
)
from tests.support.command import result_of
from tests.support.nsys_export import Export
from tests.support.traces import US, operator, write_trace

SAMPLES = Path(__file__).parents[3] / "sample_logs"


def answer(folder, job, **options):
    return result_of("distributed", write_job(folder, job, **options))


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def waits(result):
    return [row["waiting_ns"] for row in result["rows"]]


def test_the_straggler_is_found_with_its_cause_though_the_clocks_differ(tmp_path):
    result = answer(tmp_path, simulate(4, 5, late(2)))
    assert (result["straggler"], result["warnings"]) == (2, [])
    found = result["straggler_evidence"]
    assert (found["late"], found["compared"]) == (5, 5)
    assert found["wait_ns"] == found["exposed_wait_ns"] == 3000 * US
    cause = found["meanwhile"][0]
    assert (cause["name"], cause["extra_ns"]) == ("dataloader", 3000 * US)
    assert waits(result) == [15_000 * US, 15_000 * US, 0, 15_000 * US]
    assert result["heat_map"]["waiting_ns"][1:3] == [[3000 * US] * 5, [0] * 5]

    (row,) = result["collectives"]
    assert (row["name"], row["calls"], row["size_bytes"]) == ("all_reduce", 5, 20 * ELEMENTS)
    assert (row["waiting_ns"], row["transfer_ns"]) == (11_250 * US, 5 * TRANSFER * US)
    assert row["algorithm_bytes_per_second"] == pytest.approx(4e9)
    assert row["bus_bytes_per_second"] == pytest.approx(6e9)


@pytest.mark.parametrize(
    "loading",
    [
        lambda rank, step: 1000,
        late(1, by=100),
        lambda rank, step: 1000 + 3000 * (step % 4 == rank),
        lambda rank, step: 1000 + 90_000 * (step == rank == 3),
        lambda rank, step: random.Random(100 * step + rank).randrange(1000, 6000),
    ],
    ids=["equal", "barely late", "in turn", "once", "noise"],
)
def test_a_balanced_job_has_no_straggler(tmp_path, loading):
    result = answer(tmp_path, simulate(4, 8, loading))
    assert result["straggler_evidence"] is None
    assert result["headline"].endswith("No rank stands out as a straggler.")


def test_a_rank_that_only_passes_a_delay_on_is_not_blamed(tmp_path):
    layouts = [[(0, 1), (2, 3)], [(0, 2), (1, 3)]]
    result = answer(tmp_path, simulate(4, 4, late(3), layouts=layouts))
    assert (result["straggler"], result["straggler_evidence"]["also_late"]) == (3, [])
    assert waits(result) == [12_000 * US] * 3 + [0]


def test_ranks_that_are_late_together_are_all_named(tmp_path):
    result = answer(tmp_path, simulate(6, 4, lambda rank, step: {4: 4000, 5: 4100}.get(rank, 1000)))
    found = result["straggler_evidence"]
    assert {found["label"], *found["also_late"]} == {"rank 4", "rank 5"}


@pytest.mark.parametrize("marks", [True, False])
def test_recordings_that_begin_at_different_collectives_are_aligned(tmp_path, marks):
    first, second = simulate(2, 12, late(1), marks=marks)
    result = answer(tmp_path, [first[:10], second[2:]])
    assert waits(result) == [8 * 3000 * US, 0]
    assert result["straggler"] == 1
    assert "80%" in warnings(result)["collectives-unmatched"]


def test_a_step_that_lost_a_collective_is_left_out(tmp_path):
    job = simulate(2, 5, late(1), layouts=[[(0, 1)]] * 2)
    del job[1][2][4]
    result = answer(tmp_path, job)
    assert waits(result) == [4 * 3000 * US, 0]
    assert result["heat_map"]["waiting_ns"][0][1:4] == [3000 * US, None, 3000 * US]


def test_ranks_of_different_jobs_are_not_matched(tmp_path):
    one = simulate(2, 8, lambda rank, step: 1000)[0]
    other = simulate(2, 8, lambda rank, step: 9000 + 4000 * step)[1]
    result = answer(tmp_path, [one, other])
    assert waits(result) == [None, None]
    assert "None could be matched" in warnings(result)["collectives-unmatched"]
    assert "Too few collectives" in result["headline"]


def test_missing_duplicated_silent_and_unreadable_ranks_are_named(tmp_path):
    write_job(tmp_path, simulate(4, 4, late(1)), world_size=128)
    shutil.copy(tmp_path / "rank1.pt.trace.json", tmp_path / "spare.pt.trace.json")
    write_trace(tmp_path / "rank2.pt.trace.json", [operator("aten::add", 0, 5)])
    (tmp_path / "rank3.pt.trace.json").write_text('{"schemaVersion": 1, "traceEvents": [{"ph')
    result = result_of("distributed", tmp_path)
    told = warnings(result)
    assert [row["worker"] for row in result["rows"]] == ["rank0", "rank1"]
    assert "2 of 128 ranks (missing: 2 to 127)" in told["ranks-missing"]
    assert "spare (rank 1)" in told["ranks-duplicated"]
    assert "rank2" in told["rank-silent"]
    assert "rank3" in told["rank-unreadable"]
    assert "Of the 2 ranks recorded, rank 1" in result["headline"]


def test_a_worker_without_a_rank_is_not_given_another_ones(tmp_path):
    job = simulate(3, 4, late(2))
    write_job(tmp_path, job[:2], world_size=3)
    write_trace(tmp_path / "host.pt.trace.json", [event for each in job[2] for event in each])
    result = result_of("distributed", tmp_path)
    assert [row["rank"] for row in result["rows"]] == [0, 1, None]
    assert (result["straggler"], result["straggler_evidence"]["label"]) == (None, "host")
    assert list(warnings(result)) == ["rank-unknown"]


def test_each_process_of_an_nsys_export_is_a_rank(tmp_path):
    export = Export()
    for device, process in enumerate([903, 901, 902]):
        export.gpu(device)
        for number in range(4):
            start = 10_000_000 * number
            ready, done = start + (8_000_000 if device == 1 else 5_000_000), start + 9_000_000
            export.range("iteration", start, done, process)
            call = export.call("cudaLaunchKernel", start + 10, start + 20, process)
            export.kernel("void gemm<8>(int)", start + 30, ready, call, deviceId=device)
            export.range("ncclAllGather", start + 40, start + 70, process)
            call = export.call("cudaLaunchKernel", start + 50, start + 60, process)
            export.kernel("ncclDevKernel_Generic(void*)", ready, done, call, deviceId=device)
    path = export.save(tmp_path / "report.sqlite")
    result = result_of("distributed", path, "--step-mark", "iteration")
    assert [row["worker"][-3:] for row in result["rows"]] == ["903", "901", "902"]
    assert [row["exposed_communication_ns"] for row in result["rows"]] == [16e6, 4e6, 16e6]
    (row,) = result["collectives"]
    assert (row["name"], row["calls"], row["size_bytes"]) == ("all_gather", 4, None)
    found = result["straggler_evidence"]
    assert (found["rank"], found["wait_ns"]) == (1, 3_000_000)
    assert [each["name"] for each in found["meanwhile"]] == ["kernel", "gemm"]
    assert set(warnings(result)) == {"rank-unknown", "group-unknown"}

    inferred = result_of("distributed", path)
    assert (inferred["straggler"], len(inferred["heat_map"]["columns"])) == (1, 4)
    assert inferred["straggler_evidence"]["wait_total_ns"] == 12_000_000


def test_a_real_gloo_job_blames_the_rank_that_sleeps_in_its_loader():
    result = result_of("distributed", SAMPLES / "torch-ddp-straggler")
    assert result["straggler"] == 1
    assert result["straggler_evidence"]["meanwhile"][0]["name"] == "dataloader"
    # Its two all-reduces wait side by side, and must not count twice.
    assert all(row["waiting_ns"] <= row["exposed_communication_ns"] for row in result["rows"])


@pytest.mark.slow
def test_a_summary_stops_growing_while_its_totals_stay_whole(tmp_path):
    job = simulate(2, 900, late(1), layouts=[[(0, 1)]] * 3)
    short, long = (summary_of(tmp_path, job[0][:steps]) for steps in (300, 900))
    assert len(msgspec.json.encode(long)) < len(msgspec.json.encode(short)) + 100
    result = answer(tmp_path / "job", job)
    assert (result["collectives"][0]["calls"], result["straggler"]) == (2700, 1)
    assert result["straggler_evidence"]["wait_ns"] == 3000 * US
    assert result["heat_map"]["steps_left_out"] == 900 - 256
    assert list(warnings(result)) == ["collectives-sampled"]


@pytest.mark.slow
def test_a_thousand_ranks_give_a_small_result(tmp_path):
    parts = large_job(tmp_path, 1024, 64, straggler=700)
    result = distributed(parts, StepParameters())
    assert result.straggler == 700
    assert (len(result.rows), result.heat_map.steps_per_column) == (1024, 4)
    assert len(msgspec.json.encode(result)) < 1_500_000


def test_the_longest_calls_are_named_with_their_rank_and_step(tmp_path):
    job = simulate(3, 6, lambda rank, step: {(0, 4): 9000, (1, 4): 3000}.get((rank, step), 1000))
    result = answer(tmp_path, job)
    fields = ("name", "rank", "step", "duration_ns", "waiting_ns")
    assert [[call[field] for field in fields] for call in result["slowest"][:2]] == [
        ["all_reduce", 2, "ProfilerStep#4", 9000 * US, 8000 * US],
        ["all_reduce", 1, "ProfilerStep#4", 7000 * US, 6000 * US],
    ]
    (row,), first = result["collectives"], result["slowest"][0]
    assert (row["link"], row["longest_event"]) == (result["rows"][2]["link"], first["event"])


def test_a_kernel_with_a_collectives_arguments_communicates_whatever_its_name(tmp_path):
    job = simulate(2, 4, late(1))
    for events in (events for steps in job for events in steps):
        events[4]["name"] = "ring_kernel"
    result = answer(tmp_path, job)
    assert (result["straggler"], result["collectives"][0]["name"]) == (1, "all_reduce")
    overview = result_of("overview", tmp_path, "--profile", "rank0")
    assert overview["device"]["exposed_communication_ns"] == 16_000 * US


def test_a_cut_off_step_counts_on_no_rank_and_the_means_are_overviews(tmp_path):
    job = simulate(2, 4, lambda rank, step: 1000 + rank * (90_000 if step == 0 else 3000))
    for events in job[0][1:]:
        start = events[0]["ts"]
        events += [{**operator("aten::add", 0, 1), "ts": start + 10 * at} for at in range(1, 9)]
    result = answer(tmp_path, job)
    found = result["straggler_evidence"]
    assert (found["compared"], found["wait_ns"]) == (3, 3000 * US)
    typical = result_of("overview", tmp_path, "--profile", "rank0")["typical"]
    own = result["typical_by_rank"][0]
    assert own["duration_ns"] == typical["duration_ns"]
    assert own["exposed_communication_ns"] == typical["breakdown_ns"]["communication"]
