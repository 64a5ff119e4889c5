"""--from, --to and --within. The traces made here are synthetic, and their times microseconds."""

import pytest

import tensorboard_multiprof
from tests.analysis.jobs import IN_PROCESS, RECORDED, SAMPLES, copy, frame, work
from tests.analysis.memory.test_levels import change
from tests.support.command import multiprof, result_of
from tests.support.traces import US, event, kernel, launch, operator, step, write_trace

START_UP, STEP = 100_000, 10_000
NODE = "autograd::engine::evaluate_function: MmBackward0"


def one_step(at):
    """The host is done after 4 ms. Autograd's thread launches the backward pass."""
    return [
        operator(IN_PROCESS, at, at + 1000),
        event("user_annotation", "forward", at + 1000, at + 2000),
        frame("nn.Module: Net_0", at + 1010, at + 1990),
        operator("aten::mm", at + 1100, at + 1900),
        *work("sgemm", at + 1500, at + 5000, launched=(at + 1200, at + 1210)),
        change(at + 1300, 100, at + 1, 100),
        event("user_annotation", "backward", at + 2000, at + 4000),
        operator(NODE, at + 2100, at + 3900, tid=2),
        launch(at + 10**6, at + 2200, at + 2210, tid=2),
        kernel("dgrad", at + 10**6, at + 5000, at + 9000),
        change(at + 2300, 50, at + 2, 150),
        change(at + 3000, -50, at + 2, 100),
        change(at + 3100, -100, at + 1, 0),
        launch(at + 2 * 10**6, at + 4000, at + STEP - 10, name="cudaDeviceSynchronize"),
    ]


def start_up():
    return [
        frame("nn.Module: Init_0", 0, 90_000),
        operator("aten::to", 0, 90_000),
        *(operator("aten::empty", at, at + 1) for at in range(90_000, 90_100, 10)),
        operator(IN_PROCESS, 91_000, 94_000),
        operator(NODE, 95_000, 99_000),
        *copy("HtoD (Pageable -> Device)", 10, 80_000, launched=(5, 80_000)),
        *work("init", 81_000, 89_000, launched=(80_500, 80_510)),
        change(100, 4000, 7, 4000),
        change(200, -4000, 7, 0),
    ]


def job(path, *, with_start_up=True):
    events = [step(0, 0, START_UP), *start_up()] if with_start_up else []
    for number in range(1, 5):
        at = START_UP + (number - 1) * STEP
        events += [step(number, at, at + STEP), *one_step(at)]
    return write_trace(path, events)


@pytest.fixture
def trace(tmp_path):
    return job(tmp_path / "job.json")


def figures(value):
    """Without what points into the trace."""
    if isinstance(value, list):
        return [figures(each) for each in value]
    if not isinstance(value, dict):
        return value
    places = ("event", "link", "start_ns", "peak_time_ns", "warnings", "absent")
    return {key: figures(each) for key, each in value.items() if not key.endswith(places)}


@pytest.mark.parametrize(
    "command",
    [
        *("overview", "steps", "findings", "phases", "idle", "dataloading", "operators", "kernels"),
        *("runtime", "transfers", "modules", "memory", "stacks", "critical-path"),
        "stacks --over=operators --weight=host",
        "whatif --change=kernels=0.5",
    ],
)
def test_cutting_start_up_out_gives_what_a_recording_without_it_would(trace, tmp_path, command):
    name, *flags = command.split()
    clean = figures(result_of(name, job(tmp_path / "clean.json", with_start_up=False), *flags))
    assert figures(result_of(name, trace, *flags, "--from=100ms")) == clean
    assert figures(result_of(name, trace, *flags)) != clean


def times(trace, view, *flags, column="total_ns"):
    return {row["name"]: row[column] // US for row in result_of(view, trace, *flags)["rows"]}


def test_a_kernel_counts_where_it_ran_and_keeps_its_operator(trace):
    flags = "--from=104ms", "--to=0.11s"
    assert times(trace, "kernels", *flags) == {"dgrad": 4000}
    (row,) = result_of("kernels", trace, *flags, "--group-by=operator")["rows"]
    assert (row["operator"], row["share"]) == (NODE, 1)


@pytest.mark.parametrize("edge", ["50ms", "101.5 ms", "117000µs"])
def test_the_two_sides_of_an_edge_add_up(trace, edge):
    for view, column in (("kernels", "total_ns"), ("stacks", "self_ns"), ("runtime", "total_ns")):
        before, after, whole = (
            sum(row[column] for row in result_of(view, trace, *flags)["rows"])
            for flags in (["--to", edge], ["--from", edge], [])
        )
        assert before + after == whole


def test_steps_that_the_window_cuts_are_left_out_and_named(trace):
    result = result_of("overview", trace, "--from=105ms", "--to=135ms")
    assert [each["name"] for each in result["steps"]] == ["ProfilerStep#2", "ProfilerStep#3"]
    assert "cuts ProfilerStep#1 and ProfilerStep#4" in result["warnings"][0]["message"]


def test_a_window_without_a_whole_step_is_judged_as_one_span(trace):
    flags = "--from=100ms", "--to=105ms"
    result = result_of("overview", trace, *flags)
    assert result["headline"].startswith("The window spans 5 ms;")
    assert result["device"]["utilization"] == 0.7
    assert result_of("idle", trace, *flags)["idle_ns"] == 1500 * US
    assert result_of("whatif", trace, *flags, "--change=kernels=0.5")["predicted_ns"] == 3250 * US


def test_a_long_call_across_an_edge_is_pointed_out(trace):
    result = result_of("runtime", trace, "--from=105ms", "--to=108ms")
    assert result["rows"] == []
    assert "cudaDeviceSynchronize lacks its 3 ms in the window" in result["warnings"][0]["message"]


def test_within_holds_the_calls_of_a_range_and_what_they_launch(trace):
    assert times(trace, "kernels", "--within=forward") == {"sgemm": 4 * 3500}
    assert times(trace, "operators", "--within=for*", column="host_total_ns") == {
        "forward": 4000,
        "aten::mm": 3200,
    }
    assert times(trace, "kernels", "--within=forward", "--to=120ms") == {"sgemm": 2 * 3500}
    assert result_of("memory", trace, "--within=forward")["devices"][0]["peak_bytes"] == 100


@pytest.mark.parametrize("view", ["overview", "steps", "whatif", "critical-path"])
def test_a_call_is_not_passed_off_as_the_jobs_step(trace, view):
    assert " call of forward " in result_of(view, trace, "--within=forward")["headline"]


def test_the_first_call_begins_after_work_from_before_the_recording(tmp_path):
    events = [kernel("earlier", 10**6, 0, 90_000)]
    for at in range(5):
        events.append(event("user_annotation", "layer", at * 100, at * 100 + 90))
        start = 90_000 + at * 10_000
        events += work("sgemm", start, start + 10_000, launched=(at * 100 + 10, at * 100 + 20))
    steps = result_of("overview", write_trace(tmp_path / "a.json", events), "--within=layer")
    assert [each["duration_ns"] for each in steps["steps"]] == [10_000 * US] * 5


@pytest.mark.parametrize(("name", "is_found"), [("forward", True), ("aten::mm", False)])
def test_an_operators_larger_call_is_no_outlier(tmp_path, name, is_found):
    events = [operator(name, at * STEP, at * STEP + (9000 if at == 3 else 1000)) for at in range(8)]
    rows = result_of("findings", write_trace(tmp_path / "a.json", events), "--within", name)["rows"]
    assert ("outlier-step" in [row["rule"] for row in rows]) == is_found


def test_within_a_backward_pass_holds_what_autograds_thread_launches(trace):
    assert times(trace, "kernels", "--within=backward") == {"dgrad": 4 * 4000}
    # Until 5 ms the device is still at the forward pass.
    headline = result_of("overview", trace, "--within=backward")["headline"]
    assert headline == "A call of backward takes 4 ms; the device computes for 100% of it."


def test_within_leaves_out_what_other_threads_do_meanwhile(tmp_path):
    events = [
        operator("outer", 0, 500),
        operator("request", 0, 100),
        *work("own", 20, 30, launched=(10, 12)),
        launch(10**6, 40, 42, tid=2),
        kernel("other", 10**6, 50, 60),
    ]
    path = write_trace(tmp_path / "a.json", events)
    assert times(path, "kernels", "--within=request") == {"own": 10}
    assert times(path, "operators", "--within=request", column="host_total_ns") == {"request": 100}


def test_a_range_that_fills_only_some_steps_loses_no_call(tmp_path):
    events = []
    for at, length in enumerate([9000, 9990, 9000]):
        start = at * STEP
        events += [step(at, start, start + STEP), operator("train", start + 1, start + 1 + length)]
    result = result_of("overview", write_trace(tmp_path / "a.json", events), "--within=train")
    assert [each["duration_ns"] // US for each in result["steps"]] == [9000, 9990, 9000]


def test_steps_inside_a_range_stay_steps(tmp_path):
    events = [step(n, n * 100, n * 100 + 100) for n in range(5)] + [operator("epoch", 200, 400)]
    events += [operator("aten::mm", n * 100, n * 100 + 50) for n in range(5)]
    result = result_of("overview", write_trace(tmp_path / "a.json", events), "--within=epoch")
    assert [each["name"] for each in result["steps"]] == ["ProfilerStep#2", "ProfilerStep#3"]


def test_steps_that_start_up_hides_are_inferred_in_the_window(tmp_path):
    events = []
    for n in range(60):
        events += work(f"tune{n}", n * 1000 + 5, n * 1000 + 900, launched=(n * 1000, n * 1000 + 2))
    for at in range(60_000, 64_000, 1000):
        events.append(operator("iteration", at, at + 1000))
        for n, name in enumerate(("a", "b", "c")):
            start = at + n * 300
            events += work(name, start + 5, start + 290, launched=(start + 1, start + 3))
    path = write_trace(tmp_path / "a.json", events)
    assert result_of("overview", path)["steps"] == []
    steps = result_of("overview", path, "--from=60ms")["steps"]
    assert [each["duration_ns"] for each in steps] == [1000 * US] * 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--from=1.5"], "write a number and a unit"),
        (["--from=-1s"], "write a number and a unit"),
        (["--to=2 fortnights"], "write a number and a unit"),
        (["--from=2ms", "--to=1ms"], "is empty"),
        (["--from=3s"], "the trace ends at 140 ms"),
        (["--within=nothing"], "no range is named 'nothing'"),
        (["--within=forward", "--to=50ms"], "no call of 'forward' lies in the chosen window"),
    ],
)
@pytest.mark.parametrize("view", ["overview", "kernels"])
def test_a_bad_window_is_refused(trace, view, flags, message):
    done = multiprof(view, trace, *flags)
    assert done.status == 2
    assert message in done.errors


@pytest.mark.parametrize("view", ["overview", "operators", "modules", "findings"])
def test_a_summary_refuses_a_window(view):
    done = multiprof(view, RECORDED / "nnabla-lenet", "--from=1ms")
    assert done.status == 2
    assert "without a timeline" in done.errors


def test_each_side_of_a_comparison_has_its_own_window(trace, tmp_path):
    clean = job(tmp_path / "clean.json", with_start_up=False)
    result = result_of("compare", trace, clean, "--baseline-from=100ms")
    assert (result["ratio"], len(result["baseline"]["steps"])) == (1, 4)
    done = multiprof("compare", trace, clean, "--from=100ms")
    assert done.status == 2
    assert "clean.json, the candidate: the window starts at 100ms" in done.errors


def test_python_spells_it_from_(trace, tmp_path):
    frame = tensorboard_multiprof.load(trace).kernels(from_="100ms", within="forward")
    assert frame["name"].tolist() == ["sgemm"]
    clean = job(tmp_path / "clean.json", with_start_up=False)
    assert tensorboard_multiprof.compare(trace, clean, baseline_from="100ms").attrs["ratio"] == 1


def test_collectives_outside_the_window_are_not_counted():
    run = SAMPLES / "synthetic-resnet18-gpu"
    steps = result_of("overview", run, "--profile=synthetic-rank0")["steps"]
    whole = result_of("distributed", run)
    late = result_of("distributed", run, f"--from={steps[-2]['start_ns'] - 10**6}ns")
    calls = [sum(row["calls"] for row in each["collectives"]) for each in (whole, late)]
    assert calls[1] == calls[0] * 2 / len(steps)
    assert {row["step"] for row in late["slowest"]} <= {each["name"] for each in steps[-2:]}
