"""Records with the real torch, and holds our numbers against torch's own."""

from collections import Counter

import pytest

import tensorboard_multiprof
from tests.support.command import result_of

pytestmark = pytest.mark.slow

STEPS = 3


@pytest.fixture(scope="module", params=[False, True], ids=["default-export", "python-export"])
def recording(request, tmp_path_factory):
    """The folder of a recording, and the profiler that made it."""
    # Imported here so that only the process that runs these tests pays for it.
    import torch
    from torch import nn, profiler

    from scripts.samples.torch_models import ConvNet, Photos

    folder = tmp_path_factory.mktemp("torch")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = ConvNet()
    optimizer = torch.optim.Adam(model.parameters())
    batches = iter(torch.utils.data.DataLoader(Photos(), batch_size=4))
    with profiler.profile(
        schedule=profiler.schedule(wait=0, warmup=1, active=STEPS, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(
            str(folder), "worker0", use_gzip=True, use_python_export=request.param
        ),
        record_shapes=True,
        profile_memory=True,
        acc_events=True,
    ) as recorded:
        for _ in range(1 + STEPS):
            images, labels = next(batches)
            optimizer.zero_grad()
            with profiler.record_function("forward"):
                loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            recorded.step()
    return folder, recorded


def nanoseconds(microseconds, calls):
    """torch adds up floats, and each event's start and end are rounded on their own."""
    return pytest.approx(microseconds * 1000, abs=2 * calls)


def test_operators_equal_key_averages(recording):
    folder, recorded = recording
    ours = {row["name"]: row for row in result_of("operators", folder)["rows"]}
    theirs = {each.key: each for each in recorded.key_averages() if each.key != "[memory]"}
    assert {"aten::conv2d", "forward", "ProfilerStep*"} <= theirs.keys() == ours.keys()
    for name, average in theirs.items():
        row = ours[name]
        assert (name, row["calls"], row["host_total_ns"], row["host_self_ns"]) == (
            name,
            average.count,
            nanoseconds(average.cpu_time_total, average.count),
            nanoseconds(average.self_cpu_time_total, average.count),
        )


def test_groups_by_shape_equal_key_averages(recording):
    folder, recorded = recording
    names = {"aten::conv2d", "aten::addmm", "aten::mm"}
    ours = tensorboard_multiprof.load(folder).operators(group_by="shape")
    ours = ours[ours["name"].isin(names)].set_index(["name", "shapes"])
    assert ours["host_total_ns"].to_dict() == {
        (each.key, str(each.input_shapes)): nanoseconds(each.cpu_time_total, each.count)
        for each in recorded.key_averages(group_by_input_shape=True)
        if each.key in names
    }


def test_steps_and_data_loading_equal_torchs_events(recording):
    folder, recorded = recording
    overview = result_of("overview", folder)
    totals = Counter()
    for event in recorded.events():
        totals[event.name.partition("#")[0].rstrip("*")] += event.cpu_time_total
    steps = overview["steps"]
    assert [step["name"] for step in steps] == [f"ProfilerStep#{n + 1}" for n in range(STEPS)]
    assert sum(step["duration_ns"] for step in steps) == nanoseconds(totals["ProfilerStep"], STEPS)
    loading_ns = sum(step["breakdown_ns"]["dataloader"] for step in steps)
    assert 0 < loading_ns == nanoseconds(totals["enumerate(DataLoader)"], STEPS)
    assert (overview["device"], overview["warnings"]) == (None, [])
