"""Predictions against the same synthetic job, run again with the change."""

import pytest

from tests.analysis.jobs import RECORDED, SAMPLES, WORKERS, copy, frame, repeat, work
from tests.analysis.prediction.machine import kernels, run
from tests.support.command import multiprof, result_of
from tests.support.nsys_export import Export
from tests.support.traces import kernel, launch, operator, step, write_trace

FORWARD = kernels("gemm", 300, 10)
BACKWARD = [("range", "backward", ("on_autograd", *kernels("grad", 100, 20, python=200)))]
PREFETCH = [
    ("launch", "prefetch", 2000, 9),
    *FORWARD,
    ("wait_stream", 7, 9),
    *kernels("add", 90, 2),
]
BUCKETS = [*FORWARD, ("all_reduce", 1000), *FORWARD, ("all_reduce", 1000), ("wait_stream", 7, 20)]
ONE_BY_ONE = kernels("gemm", 300, 10, python=100)
TWO_DEVICES = [("launch", "a", 3000), ("launch", "b", 2000, 107), ("sync_stream", 7)]
DDP = [*BUCKETS, *kernels("adam", 200, 1), ("item",)]


def serving(number):
    """It prepares a step while the one before still runs."""
    return [("python", 1000), *FORWARD, ("record", number), ("sync_event", number - 1)]


def sharded(_, python=10):
    """Each layer's weights are gathered on a side stream, one layer ahead."""
    program = [("wait_stream", 9, 7), ("launch", "gather", 500, 9), ("record", 0, 9)]
    for layer in range(4):
        program += [("wait_event", 7, layer), ("launch", "gather", 500, 9)]
        program += [("record", layer + 1, 9), *kernels("gemm", 300, 3, python)]
    return [*program, ("sync_device",)]


def whatif(path, *changes, more=()):
    return result_of("whatif", path, *(f"--change={change}" for change in changes), *more)


@pytest.mark.parametrize(
    ("program", "changes", "after"),
    [
        ([*FORWARD, ("item",)], ["kernels=0.5"], {"gemm": 0.5}),
        ([*FORWARD, ("item",)], ["kernels=0.01"], {"gemm": 0.01}),
        ([*FORWARD, ("item",)], ["host=40"], {"host": 40}),
        ([("load", 2000), *FORWARD], ["dataloading=3"], {"dataloading": 3}),
        ([*FORWARD, *BACKWARD, ("item",)], ["host=0.25"], {"host": 0.25}),
        ([*FORWARD, *BACKWARD, ("item",)], ["kernels:gr=4", "host=2"], {"grad": 4, "host": 2}),
        ([*FORWARD, ("spin",), ("python", 500)], ["kernels=0.5"], {"gemm": 0.5}),
        (kernels("gemm", 100, 900), ["kernels=0.25"], {"gemm": 0.25}),
        ([("load", 30_000), *kernels("gemm", 4, 3000)], ["kernels=5"], {"gemm": 5}),
        ([*PREFETCH, ("item",)], ["kernel:gemm=0.2"], {"gemm": 0.2}),
        ([*PREFETCH, ("item",)], ["kernel:prefetch=3"], {"prefetch": 3}),
        ([("graph", 100, 500, 900, 100), ("item",)], ["kernel:right=0.2"], {"right": 0.2}),
        ([("graph", 100, 500, 900, 100), ("item",)], ["kernel:first=4"], {"first": 4}),
        (serving, ["kernels=0.5"], {"gemm": 0.5}),
        (serving, ["host=4"], {"host": 4}),
        (sharded, ["kernel:gemm=0.25"], {"gemm": 0.25}),
        (sharded, ["kernel:gather=3"], {"gather": 3}),
        ([*TWO_DEVICES, ("sync_stream", 107)], ["kernel:a=0.3"], {"a": 0.3}),
    ],
)
@pytest.mark.parametrize("links", [False, True], ids=["calls alone", "with links"])
def test_one_rank(tmp_path, program, changes, after, links):
    measured = run(tmp_path / "before", program, links=links)
    result = whatif(tmp_path / "before", *changes)
    assert result["measured_ns"] == pytest.approx(measured, rel=0.005)
    truth = run(tmp_path / "after", program, scales=[after])
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.015)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_time_between_steps_does_not_absorb_a_change(tmp_path, factor):
    between = [("idle", 10_000)]
    run(tmp_path / "before", FORWARD, between=between)
    run(tmp_path / "after", FORWARD, between=between, scales=[{"gemm": factor}])
    result = whatif(tmp_path / "before", f"kernels={factor}")
    assert result["predicted_ns"] == whatif(tmp_path / "after")["measured_ns"]
    assert result["measured_kinds_ns"]["kernel"] > 0.99 * result["measured_ns"]
    assert "Between the steps" in " ".join(result["assumptions"])


@pytest.mark.parametrize(
    ("change", "after"), [("kernels=0.5", {"gemm": 0.5}), ("dataloading=0", {"dataloading": 0})]
)
def test_a_background_thread_holds_nothing_up(tmp_path, change, after):
    program = [("load", 2000), *ONE_BY_ONE, ("item",), ("python", 1000)]
    run(tmp_path / "before", program, upload_every=300)
    result = whatif(tmp_path / "before", change)
    truth = run(tmp_path / "after", program, scales=[after])
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.01)
    assert "1 background thread" in " ".join(result["assumptions"])


@pytest.mark.parametrize(
    "program",
    [
        [*FORWARD, ("record", 0), ("python", 4000), ("sync_event", 0), ("python", 2000)],
        sharded(0, python=600),
    ],
    ids=["the host's", "a stream's"],
)
def test_a_wait_that_held_nothing_up_is_replayed_or_named(tmp_path, program):
    run(tmp_path / "bare", program)
    run(tmp_path / "linked", program, links=True)
    bare, linked = (whatif(tmp_path / each, "host=0.25") for each in ("bare", "linked"))
    truth = run(tmp_path / "after", program, scales=[{"host": 0.25}])
    assert linked["predicted_ns"] == pytest.approx(truth, rel=0.01)
    said = ["does not name the work" in " ".join(each["assumptions"]) for each in (bare, linked)]
    assert said == [True, False]


@pytest.mark.parametrize(("wait", "is_said"), [(("python", 3000), True), (("item",), False)])
def test_a_pause_that_may_be_a_wait_is_named(tmp_path, wait, is_said):
    run(tmp_path, [*FORWARD, wait])
    assert ("long pause" in " ".join(whatif(tmp_path, "kernels=0.5")["assumptions"])) == is_said


@pytest.mark.parametrize(("change", "truth"), [("=2", 100e6), ("=0.25@0", 60e6)])
def test_a_range_beside_a_host_collective_is_work(tmp_path, change, truth):
    """Rank 0 hands its collective over 10 ms before rank 1 does. Both then work for 40 ms."""
    for rank, call in enumerate((10_000, 20_000)):

        def one_step(_, call=call):
            return [
                operator("aten::mm", 0, call),
                operator("c10d::allreduce_", call, call + 50),
                operator("gloo:all_reduce", call + 60, 21_000, tid=2),
                operator("beside", call + 100, call + 39_900),
                operator("aten::add", call + 39_900, call + 39_990),
            ]

        events, info = repeat(one_step, [60_000] * 8), {"rank": rank, "world_size": 2}
        write_trace(tmp_path / f"{rank}.pt.trace.json", events, distributedInfo=info)
    result = whatif(tmp_path, f"operator:beside{change}")
    assert result["rows"][0]["covered_ns"] == 39_800_000
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.005)


@pytest.mark.parametrize(
    ("change", "truth"), [("kernel:a=0.25", 3e6), ("kernel:b=0.25", 4e6), ("kernel:b=2", 5e6)]
)
def test_an_nsys_export_with_two_streams(tmp_path, change, truth):
    export = Export()
    for at in range(0, 20_000_000, 4_000_000):
        export.range("iteration", at, at + 4_000_000)
        for name, stream, since, time in (("a", 7, at, 3_000_000), ("b", 8, at + 5000, 2_000_000)):
            call = export.call("cudaLaunchKernel_v7000", since, since + 4000)
            export.kernel(name, since + 9000, since + 9000 + time, call, streamId=stream)
        export.call("cudaDeviceSynchronize_v3020", at + 20_000, at + 3_012_000)
    result = whatif(export.save(tmp_path / "a.sqlite"), change, more=["--step-mark=iteration"])
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.005)


def test_factors_with_an_exponent(tmp_path):
    run(tmp_path, FORWARD)
    assumed = whatif(tmp_path, "kernels=1e-320", "host=1e+1")["assumptions"]
    assert [text.split(": ")[1] for text in assumed[:2]] == ["no time at all.", "10× as long."]


def test_without_syncs_the_loader_hides_behind_the_kernels(tmp_path):
    program = [("load", 2000), *FORWARD, ("item",)]
    run(tmp_path / "before", program)
    truth = run(tmp_path / "after", program, blocks=False)
    assert whatif(tmp_path / "before", "no-syncs")["predicted_ns"] == pytest.approx(truth, rel=0.01)


def test_a_range_covers_the_thread_that_it_waits_for(tmp_path):
    run(tmp_path / "before", [*BACKWARD, ("item",)])
    truth = run(tmp_path / "after", [*BACKWARD, ("item",)], scales=[{"grad": 0.5, "host": 0.5}])
    result = whatif(tmp_path / "before", "operator:backward=0.5")
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.02)


@pytest.mark.parametrize(
    ("change", "scales"),
    [
        ("communication=0.5", [{"communication": 0.5}] * 3),
        ("communication=5", [{"communication": 5}] * 3),
        ("no-straggler", [{}, {"dataloading": 0.1}, {}]),
        ("kernels=0.5@0", [{"gemm": 0.5, "adam": 0.5}, {}, {}]),
        ("dataloading=20@2", [{}, {}, {"dataloading": 20}]),
    ],
)
def test_ranks_with_clocks_of_their_own(tmp_path, change, scales):
    programs = [[("load", time), *DDP] for time in (400, 4000, 400)]
    run(tmp_path / "before", *programs)
    result = whatif(tmp_path / "before", change)
    assert result["ranks"] == 3
    truth = run(tmp_path / "after", *programs, scales=scales)
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.01)


def test_ranks_that_take_turns_are_evened_out(tmp_path):
    turns = [lambda n, r=rank: [("load", 4100 if n % 2 == r else 100), *DDP] for rank in (0, 1)]
    run(tmp_path / "before", *turns, steps=6)
    truth = run(tmp_path / "after", *[[("load", 2100), *DDP]] * 2, steps=6)
    result = whatif(tmp_path / "before", "even-ranks")
    assert result["predicted_ns"] == pytest.approx(truth, rel=0.01)


def test_the_critical_path_crosses_to_the_straggler(tmp_path):
    measured = run(tmp_path, *([("load", time), *DDP] for time in (400, 4000)))
    result = result_of("critical-path", tmp_path)
    assert sum(result["kinds_ns"].values()) == result["step_ns"] == pytest.approx(measured, abs=1)
    assert sum(row["critical_ns"] for row in result["rows"]) == result["step_ns"]
    assert result["kinds_ns"]["dataloader"] == 4_000_000
    assert result["kinds_ns"]["communication"] == pytest.approx(1_000_000, rel=0.01)
    assert result["ranks"][0]["name"] == "rank 1"


def test_waits_for_a_missing_rank_stay_and_are_named(tmp_path):
    run(tmp_path, *([("load", time), *DDP] for time in (400, 4000)))
    result = whatif(tmp_path / "synthetic-rank0.pt.trace.json", "dataloading=0")
    assert result["measured_ns"] - result["predicted_ns"] == 400_000
    assert any("replays 1 of 2" in text for text in result["assumptions"])


def test_a_host_that_is_far_ahead_still_bounds_the_step(tmp_path):
    events = [step(1, 0, 3000), *work("gemm", 50_000, 60_000, launched=(2990, 2995))]
    write_trace(tmp_path / "a.pt.trace.json", events)
    assert whatif(tmp_path, "kernels=0.5")["predicted_ns"] == 5_000_000
    result = whatif(tmp_path, "kernels=0.1")
    assert (result["predicted_ns"], result["bound_by"]) == (3_000_000, "host")


@pytest.mark.parametrize(("wait", "gain"), [(4000, 0), (200, 2_000_000)], ids=["starved", "fed"])
def test_loader_workers_that_cannot_keep_up_set_the_pace(tmp_path, wait, gain):
    events = repeat(
        lambda _: [operator(WORKERS, 0, wait), operator("aten::mm", 5000, 9000)], [10_000] * 20
    )
    result = whatif(write_trace(tmp_path / "a.pt.trace.json", events), "operator:aten::mm=0.5")
    assert result["measured_ns"] - result["predicted_ns"] == pytest.approx(gain, abs=100_000)


def test_an_upload_is_no_read(tmp_path):
    def one_step(_):
        upload = copy("HtoD (Pageable -> Device)", 6000, 6100, launched=(2000, 6100))
        return [*work("gemm", 10, 6000), *upload]

    path = write_trace(tmp_path / "a.pt.trace.json", repeat(one_step))
    assert whatif(path, "async-uploads")["predicted_ns"] < 6_300_000
    assert "'no-syncs' matches nothing" in multiprof("whatif", path, "--change=no-syncs").errors


def test_a_module_is_named_by_its_path_or_class(tmp_path):
    def one_step(_):
        frames = [frame("nn.Module: Net_0", 0, 8000), frame("nn.Module: Linear_0", 1000, 3000)]
        return [*frames, operator("aten::mm", 1000, 3000), operator("aten::relu", 4000, 8000)]

    path = write_trace(tmp_path / "a.pt.trace.json", repeat(one_step))
    names = {"Net_0/Linear_0": 8_000_000, "Linear": 8_000_000, "Net": 2_000_000}
    assert {name: whatif(path, f"module:{name}=0")["predicted_ns"] for name in names} == names


def test_the_curve_shows_where_the_gain_stops(tmp_path):
    run(tmp_path, kernels("gemm", 100, 50, python=36))
    result = whatif(tmp_path, "kernels=0.5", more=["--curve", "kernels"])
    assert result["gain_stops_at"] == pytest.approx(0.43, abs=0.04)
    times = [point["predicted_ns"] for point in result["curve"]]
    assert times == sorted(times)
    assert {"factor": 1, "predicted_ns": result["measured_ns"]} in result["curve"]


def test_real_gloo_ranks():
    path = RECORDED / "torch213-ddp-straggler"
    slow, other = (whatif(path, change) for change in ("pauses=0@1", "host=0.5@0"))
    assert slow["measured_ns"] - slow["predicted_ns"] == pytest.approx(50e6, rel=0.05)
    assert other["predicted_ns"] > 0.97 * other["measured_ns"]


def test_what_is_not_modelled_is_said(tmp_path):
    def one_step(_):
        return [kernel("a", 1, 1000, 5000), kernel("b", 2, 1000, 5000, stream=8), launch(9, 0, 5)]

    result = whatif(write_trace(tmp_path / "a.pt.trace.json", repeat(one_step)), "kernels=0.5")
    text = " ".join(result["assumptions"])
    assert "Launches are missing for 100%" in text
    assert "share the device for 50%" in text


def test_a_table_says_why_it_cannot_be_replayed():
    result = whatif(SAMPLES / "nsys-ampere", "kernels=0.5")
    assert result["predicted_ns"] is None
    assert "timeline" in result["absent"]["reason"]


@pytest.mark.parametrize(
    "change",
    ["kernels", "kernels=-1", "kernels=nan", "kernels=1e9", "cpu=1", "operator:=1", "host=1@7",
     "operator:absent=1", "module:absent=1", "no-straggler", "communication=0.5"],
)  # fmt: skip
def test_a_bad_change_is_named(tmp_path, change):
    run(tmp_path, FORWARD)
    outcome = multiprof("whatif", tmp_path, f"--change={change}")
    assert (outcome.status, repr(change) in outcome.errors) == (2, True)
