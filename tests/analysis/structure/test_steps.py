import pytest

from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.errors import UsageError
from tests.analysis.jobs import IN_PROCESS, copy, work
from tests.support.traces import US, event, kernel, launch, operator, profile_of, read_file, step


def overview_of(folder, events, **parameters):
    return overview(profile_of(folder, events), StepParameters(**parameters))


def durations(result):
    return [found.duration_ns // US for found in result.steps]


def test_the_device_s_copy_of_a_mark_is_no_step(tmp_path):
    copy = event("gpu_user_annotation", "ProfilerStep#1", 5, 90, pid=0, tid=7)
    assert durations(overview_of(tmp_path, [step(1, 0, 100), copy])) == [100]


@pytest.mark.parametrize("name", ["step[DECODE bs=4]", "execute_context_0(0)_generation_8(8)"])
def test_inference_servers_mark_steps(tmp_path, name):
    result = overview_of(tmp_path, [operator(name, 0, 40), operator(name, 50, 80)])
    assert durations(result) == [40, 30]
    assert result.steps[0].breakdown_ns.other == 40 * US
    assert result.steps[0].name != result.steps[1].name


def test_optimizer_steps_mark_from_end_to_end_and_count_as_work(tmp_path):
    ends = (10, 50, 110)
    result = overview_of(tmp_path, [operator("Optimizer.step#SGD.step", t - 5, t) for t in ends])
    assert durations(result) == [40, 60]
    assert result.steps[0].breakdown_ns.host == 5 * US


def test_any_range_can_be_the_mark(tmp_path):
    events = [step(1, 0, 100), operator("batch (1)", 0, 30), operator("batch (2)", 40, 90)]
    assert durations(overview_of(tmp_path, events, step_mark="batch (*")) == [30, 50]
    with pytest.raises(UsageError, match="epoch"):
        overview_of(tmp_path, events, step_mark="epoch")


def test_a_stub_at_the_end_is_flagged_and_left_out_of_the_mean(tmp_path):
    work = [operator("aten::mm", t, t + 5) for t in range(0, 200, 10)]
    result = overview_of(tmp_path, [step(1, 0, 100), step(2, 100, 200), step(3, 200, 203), *work])
    assert [found.cut_off for found in result.steps] == [False, False, True]
    assert result.typical.duration_ns == 100 * US
    assert [warning.code for warning in result.warnings] == ["step-cut-off"]


def test_without_marks_the_whole_trace_is_broken_down(tmp_path):
    result = overview_of(tmp_path, [operator("aten::mm", 0, 10), operator("aten::mm", 30, 40)])
    assert result.steps == []
    assert (result.typical.basis, result.typical.breakdown_ns.other) == ("trace", 20 * US)
    assert "no steps" in result.headline


def test_the_headline_names_the_largest_wait(tmp_path):
    events = [
        step(1, 0, 1000),
        operator("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 0, 330),
        launch(1, 330, 340),
        kernel("gemm", 1, 340, 1000),
    ]
    headline = overview_of(tmp_path, events).headline
    assert headline == "A step takes 1 ms; the device waits 33% of it for data."


def test_several_devices_give_means(tmp_path):
    events = [
        step(1, 0, 100),
        kernel("gemm", 1, 0, 60),
        kernel("ncclDevKernel_AllReduce", 2, 50, 80, stream=8),
        kernel("gemm", 3, 0, 40, device=1),
    ]
    device = overview_of(tmp_path, events).device
    assert (device.total_ns, device.busy_ns) == (130 * US, 60 * US)
    assert device.exposed_communication_ns == 10 * US
    assert device.utilization == pytest.approx(0.6)


def test_one_device_s_compute_hides_nothing_of_another_s(tmp_path):
    events = [step(1, 0, 100), kernel("gemm", 1, 0, 100), kernel("ncclKernel", 2, 0, 10, device=1)]
    result = overview_of(tmp_path, events)
    assert result.headline.endswith("the device idles for 45% of it (mean of 2 devices).")
    assert result.device.utilization == 0.55
    assert result.typical.breakdown_ns.communication == result.device.exposed_communication_ns


def test_without_steps_headline_and_utilization_share_the_device_s_span(tmp_path):
    events = [operator("load", 0, 9000), *work("a", 9000, 9300), *work("b", 9800, 10_000)]
    result = overview_of(tmp_path, events)
    assert result.headline.endswith("device work spans 1 ms; the device idles for 50% of it.")
    assert result.device.utilization == 0.5


def ahead(backlog):
    """The host launches each step at once, and the device needs 10 ms for it."""
    events = [*backlog]
    for n in range(3):
        own = work("gemm", 20_000 + n * 10_000, 30_000 + n * 10_000, launched=(n * 50, n * 50 + 5))
        events += [step(n, n * 50, n * 50 + 50), *own]
    return events


@pytest.mark.parametrize(
    "backlog",
    [[kernel("gemm", 10**6, 0, 20_000)], [], [kernel("gemm", 10**6, 0, 8000)]],
    ids=["recorded", "unrecorded", "partly recorded"],
)
def test_the_first_step_starts_after_the_device_s_backlog(tmp_path, backlog):
    assert durations(overview_of(tmp_path, ahead(backlog))) == [10_000] * 3


def test_the_first_step_keeps_its_wait_for_its_own_upload(tmp_path):
    events = [
        step(1, 0, 5100),
        operator(IN_PROCESS, 0, 5000),
        *copy("HtoD", 5010, 8000, launched=(5000, 5005), stream=9),
        *work("gemm", 8000, 10_000, launched=(5010, 5015)),
    ]
    assert durations(overview_of(tmp_path, events)) == [10_000]


def turns(one_turn, count=5):
    """Each entry is an optimizer's class, its parameters and the backward nodes before it."""
    events, time = [], 0
    for name, parameters, nodes in one_turn * count:
        node = "autograd::engine::evaluate_function: MmBackward0"
        events += [operator(node, time + n, time + n + 1) for n in range(nodes)]
        events += [operator(f"Optimizer.step#{name}.step", time + 50, time + 100)]
        events += [operator("aten::add_", time + 51 + n, time + 52 + n) for n in range(parameters)]
        time += 100
    return events


@pytest.mark.parametrize(
    "one_turn",
    [
        [("Adam", 4, 9)],
        [("Adam", 4, 9), ("Adam", 4, 0)],
        [("Adam", 4, 9), ("SGD", 4, 0), ("Adam", 2, 0)],
        [("Adam", 4, 9), ("Adam", 6, 9)],
        [("Adam", 4, 9), ("Adam", 4, 14)],
        [("Adam", 4, 0), ("Adam", 6, 0)],
        [("RMSprop", 4, 9)] * 5 + [("Adam", 6, 9)],
    ],
    ids=["one", "one loss", "three", "sizes", "losses", "no backward", "five critics"],
)
def test_a_step_is_a_whole_turn_of_the_optimizers(tmp_path, one_turn):
    assert durations(overview_of(tmp_path, turns(one_turn))) == [100 * len(one_turn)] * 4


def test_two_turns_are_enough_to_tell_the_optimizers_apart(tmp_path):
    events = turns([("Adam", 4, 9), ("Adam", 6, 14)], 2)
    assert durations(overview_of(tmp_path, events)) == [200]


def test_like_optimizers_that_share_a_batch_make_one_step(tmp_path):
    loads = [operator("enumerate(DataLoader)#Iter", t + 20, t + 30) for t in range(0, 1000, 200)]
    events = [*turns([("Adam", 4, 9)] * 2), *loads]
    assert durations(overview_of(tmp_path, events)) == [200] * 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("width", "loss", "count"),
    [(16, "mse_loss", 2), (8, "smooth_l1_loss", 2), (8, "mse_loss", 1)],
    ids=["other shapes", "other loss", "one"],
)
def test_real_optimizers_of_one_class_without_a_loader(tmp_path, width, loss, count):
    import torch

    models = [torch.nn.Linear(4, 8), torch.nn.Linear(4, width)][:count]
    optimizers = [torch.optim.Adam(model.parameters()) for model in models]
    with torch.profiler.profile(record_shapes=True) as profiler:
        for batch in range(2, 8):
            for model, optimizer, name in zip(models, optimizers, ["mse_loss", loss], strict=False):
                output = model(torch.randn(batch, 4))
                getattr(torch.nn.functional, name)(output, torch.zeros_like(output)).backward()
                optimizer.step()
                optimizer.zero_grad()
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    assert len(overview(read_file(tmp_path / "trace.json"), StepParameters()).steps) == 5


def test_a_short_step_like_a_later_one_is_not_cut_off(tmp_path):
    calls = [2, 10, 2, 10, 10]
    events = [step(n, 100 * n, 100 * n + 100) for n in range(5)]
    events += [
        operator("aten::mm", 100 * n + t, 100 * n + t + 1)
        for n in range(5)
        for t in range(calls[n])
    ]
    assert not any(found.cut_off for found in overview_of(tmp_path, events).steps)
