"""Synthetic recordings with a fault of the profiler's, which is not to be blamed on the job."""

import pytest

from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.overview.idle import idle
from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.analysis.jobs import STEP, copy, repeat, work
from tests.support.traces import ORIGIN, US, event, kernel, launch, operator, profile_of, step

DEFAULT = StepParameters()


def codes(result):
    return [warning.code for warning in result.warnings]


def busy(length=STEP):
    return [
        e for t in range(0, length, 2000) for e in work("k", t + 5, t + 2000, launched=(t, t + 5))
    ]


def kernels_of(events):
    return [each for each in events if each["cat"] == "kernel"]


def test_an_impossible_duration_ends_where_the_next_work_begins(tmp_path):
    events = repeat(busy)
    kernels_of(events)[3]["dur"] = 10**6
    profile = profile_of(tmp_path, events)
    assert codes(profile) == ["impossible-duration"]
    assert "k claims 1 s" in profile.warnings[0].message
    assert [each.duration_ns for each in overview(profile, DEFAULT).steps] == [STEP * US] * 3


@pytest.mark.parametrize(
    "long_work",
    [
        [kernel("branch", 1, 0, 5000)],
        [kernel("copy", 2, 0, 5000, category="gpu_memcpy")],
        [kernel("usual", 2, 0, 5000), kernel("usual", 3, 6000, 11_000)],
    ],
    ids=["one graph", "a copy", "always that long"],
)
def test_work_that_really_overlaps_keeps_its_time(tmp_path, long_work):
    short = [kernel("k", 1, t, t + 10) for t in range(10, 200, 20)]
    profile = profile_of(tmp_path, [*long_work, *short])
    assert (codes(profile), profile.events.duration.max()) == ([], 5000 * US)


def test_steps_that_lost_their_kernels_are_left_out(tmp_path):
    events = repeat(busy, (STEP,) * 4)
    lost = kernels_of(events)[10:]
    result = overview(profile_of(tmp_path, [e for e in events if e not in lost]), DEFAULT)
    assert [each.flaw for each in result.steps] == [None] * 2 + ["kernels-missing"] * 2
    assert result.device.utilization > 0.99
    assert codes(result) == ["kernels-missing"]
    assert "10 of 20 launches" in result.warnings[0].message


def test_kernels_lost_from_every_step_are_no_wait_for_the_host(tmp_path):
    events = repeat(busy)
    lost = [each for number, each in enumerate(kernels_of(events)) if number % 5 in (1, 2, 3)]
    profile = profile_of(tmp_path, [e for e in events if e not in lost])
    assert "launch-bound" not in [row.rule for row in own_findings(profile, DEFAULT).rows]
    assert idle(profile, DEFAULT).rows[0].cause == "unknown"
    assert overview(profile, DEFAULT).headline.endswith("but records of kernels were lost.")


@pytest.mark.parametrize(
    "extra",
    [
        [
            launch(901, 10, 11, name="cudaStreamBeginCapture"),
            launch(902, 12, 13),
            launch(903, 14, 15, name="cudaStreamEndCapture"),
        ],
        [launch(901, 1, 4, name="cuLaunchKernel")],
        [launch(901, 10, 11), kernel("unlinked", 0, 20, 30, stream=8)],
    ],
    ids=["captured", "passed to the driver", "not linked"],
)
def test_not_every_launch_without_a_kernel_has_lost_one(tmp_path, extra):
    events = [step(1, 0, 100), *work("k", 10, 100, launched=(0, 5)), *extra]
    assert codes(overview(profile_of(tmp_path, events), DEFAULT)) == []


def paused(length):
    pause = length - STEP
    own = work("k", pause + 10, length, launched=(0, pause + 5))
    return own + [event("overhead", "Activity Buffer Request", 1, pause, pid=-1)] * (pause > 0)


def test_a_step_that_the_profiler_paused_is_left_out(tmp_path):
    profile = profile_of(tmp_path, repeat(paused, [STEP, STEP, 9 * STEP, STEP, STEP, STEP]))
    result = own_findings(profile, DEFAULT)
    assert (result.rows, result.duration_ns) == ([], STEP * US)
    assert codes(result) == ["profiler-overhead"]


def test_a_pause_in_the_only_step_is_not_blamed_on_the_launch(tmp_path):
    profile = profile_of(tmp_path, repeat(paused, [9 * STEP]))
    assert "launch-bound" not in [row.rule for row in own_findings(profile, DEFAULT).rows]
    result = idle(profile, DEFAULT)
    assert result.rows[0].cause == "profiler"
    assert result.gaps[0].host_activity == "Activity Buffer Request"


@pytest.mark.parametrize(("lead", "expected"), [(1, []), (300, ["clock-skew"])])
def test_kernels_before_their_launch_show_that_the_clocks_disagree(tmp_path, lead, expected):
    events = [step(1, 0, 1000), *work("k", 400 - lead, 900, launched=(400, 405))]
    assert codes(overview(profile_of(tmp_path, events), DEFAULT)) == expected


@pytest.mark.parametrize(("view", "expected"), [(1, []), (25, ["profiler-overhead"])])
def test_heavy_instrumentation_overstates_launch_bound(tmp_path, view, expected):
    views = [operator("aten::as_strided", t, t + view) for t in range(0, 9000, 50)]
    events = [step(1, 0, STEP), *views, *work("k", 9100, STEP, launched=(9090, 9095))]
    result = own_findings(profile_of(tmp_path, events), DEFAULT)
    assert (result.rows[0].rule, codes(result)) == ("launch-bound", expected)


@pytest.mark.parametrize(("launched", "owner"), [((28, 32), "aten::mm"), ((40, 45), "outer")])
def test_a_launch_that_outlives_its_operator_keeps_its_kernel(tmp_path, launched, owner):
    events = [
        operator("outer", 0, 100, args={"External id": 1}),
        operator("aten::mm", 10, 30, args={"External id": 2}),
        launch(7, *launched),
        kernel("gemm", 7, 50, 90, args={"External id": 2}),
    ]
    rows = operators(profile_of(tmp_path, events), OperatorParameters()).rows
    assert [row.name for row in rows if row.device_self_ns] == [owner]


@pytest.mark.parametrize("place", [-2, -1])
def test_an_impossible_duration_near_the_end_is_found_too(tmp_path, place):
    done = launch(900, 3 * STEP - 5, 3 * STEP, name="cudaDeviceSynchronize")
    events = [*repeat(busy), done]
    kernels_of(events)[place]["dur"] = 10**6
    profile = profile_of(tmp_path, events)
    assert codes(profile) == ["impossible-duration"]
    assert [each.duration_ns for each in overview(profile, DEFAULT).steps] == [STEP * US] * 3


def test_an_impossible_copy_ends_where_the_next_kernel_begins(tmp_path):
    events = repeat(lambda length: [*copy("HtoD", 2, 4), *busy(length)])
    next(each for each in events if each["cat"] == "gpu_memcpy")["dur"] = 10**6
    profile = profile_of(tmp_path, events)
    assert codes(profile) == ["impossible-duration"]
    assert overview(profile, DEFAULT).steps[0].breakdown_ns.memcpy == 3 * US


def test_a_slow_last_kernel_keeps_its_time_if_the_host_waits_for_it(tmp_path):
    done = launch(900, 3 * STEP - 5, 3 * STEP + 10**6, name="cudaDeviceSynchronize")
    events = [*repeat(busy), done]
    kernels_of(events)[-1]["dur"] = 10**6
    assert codes(profile_of(tmp_path, events)) == []


def test_the_time_of_lost_kernels_does_not_go_to_the_next_step(tmp_path):
    events = [step(n, 100 * n, 100 * n + 100) for n in range(4)]
    for n in range(8):
        launched, kept = work("k", n * 5000, n * 5000 + 5000, launched=(50 * n, 50 * n + 5))
        events += [launched] if n == 3 else [launched, kept]
    result = overview(profile_of(tmp_path, events), DEFAULT)
    assert [each.flaw for each in result.steps] == [None, "kernels-missing", None, None]
    assert [each.duration_ns for each in result.steps] == [STEP * US] * 4


@pytest.mark.parametrize(("full_at", "lost"), [(4 * STEP, 0), (3.5 * STEP, 1), (2 * STEP, 2)])
def test_a_full_buffer_loses_launches_and_kernels_together(tmp_path, full_at, lost):
    def one_step(length):
        return [*(operator("aten::mm", t, t + 8) for t in range(0, length, 2000)), *busy(length)]

    events = [
        each
        for each in repeat(one_step, (STEP,) * 4)
        if each["cat"] not in ("kernel", "cuda_runtime") or each["ts"] < ORIGIN + full_at
    ]
    result = overview(profile_of(tmp_path, events), DEFAULT)
    assert [each.flaw for each in result.steps] == [None] * (4 - lost) + ["kernels-missing"] * lost
    assert result.device.utilization > 0.99
    assert codes(result) == ["kernels-missing"] * bool(lost)


def test_a_pause_is_no_idle_time_of_the_job_without_steps_either(tmp_path):
    pause = event("overhead", "Activity Buffer Request", 1000, 9000, pid=-1)
    events = [*work("a", 5, 1000), pause, *work("b", 9005, STEP, launched=(999, 9002))]
    profile = profile_of(tmp_path, events)
    result = overview(profile, DEFAULT)
    assert result.headline.endswith("but the profiler itself paused the job.")
    assert codes(result) == ["profiler-overhead"]
    assert own_findings(profile, DEFAULT).rows == []


@pytest.mark.parametrize(
    ("stride", "is_sampled"),
    [(1, False), (7, True), (512, False)],
    ids=["whole", "holes", "threads"],
)
def test_the_gaps_of_a_sampled_trace_are_not_called_idle(tmp_path, stride, is_sampled):
    calls = [
        operator("aten::mm", 50 * n, 50 * n + 5, args={"External id": 1 + stride * n})
        for n in range(150)
    ]
    events = [step(1, 0, STEP), *calls, *work("k", 9100, STEP, launched=(9090, 9095))]
    result = overview(profile_of(tmp_path, events), DEFAULT)
    assert codes(result) == ["trace-sampled"] * is_sampled
    assert ("idles" not in result.headline) == is_sampled


def test_ids_that_launches_took_are_no_holes(tmp_path):
    events = [step(1, 0, STEP)]
    for n in range(150):
        events += [
            operator("aten::mm", 50 * n, 50 * n + 5, args={"External id": 2 * n + 1}),
            launch(2 * n + 2, 50 * n + 1, 50 * n + 4),
            kernel("k", 2 * n + 2, 50 * n + 5, 50 * n + 50),
        ]
    assert codes(overview(profile_of(tmp_path, events), DEFAULT)) == []
