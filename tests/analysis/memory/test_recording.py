"""Records with the real torch, with each exporter."""

from collections import Counter

import pytest

from tensorboard_multiprof.analysis.memory.owners import NO_OPERATOR
from tests.support.command import result_of

pytestmark = pytest.mark.slow

TOO_MUCH = 2**60


@pytest.fixture(scope="module", params=[False, True], ids=["default-export", "python-export"])
def recording(request, tmp_path_factory):
    import torch
    from torch import nn, profiler

    folder = tmp_path_factory.mktemp("memory")
    torch.set_num_threads(1)
    model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 4))
    optimizer = torch.optim.Adam(model.parameters())
    handler = profiler.tensorboard_trace_handler(str(folder), use_python_export=request.param)
    with profiler.profile(on_trace_ready=handler, profile_memory=True, acc_events=True) as recorded:
        for _ in range(2):
            optimizer.zero_grad()
            model(torch.ones(8, 2, 8, 8)).sum().backward()
            optimizer.step()
        torch.zeros(1_000_000)
        with pytest.raises(RuntimeError):
            torch.zeros(TOO_MUCH, dtype=torch.uint8)
    return result_of("memory", folder), recorded.key_averages()


def test_net_bytes_equal_key_averages(recording):
    result, averages = recording
    for ours, theirs in (("net_bytes", ""), ("self_net_bytes", "self_")):
        expected = Counter()
        for row in averages:
            name = NO_OPERATOR if row.key == "[memory]" else row.key
            expected[name] += getattr(row, f"{theirs}cpu_memory_usage")
        # torch books the failed request on a row of its own.
        del expected["[OutOfMemory]"]
        assert Counter({row["name"]: row[ours] for row in result["rows"]}) == expected
        assert len(+expected) > 5


def test_the_peak_and_the_failure_name_their_operator(recording):
    result, _ = recording
    [device], [failure] = result["devices"], result["out_of_memory"]
    assert (device["device"], device["basis"]) == ("cpu", "recorded")
    assert device["peak_reserved_bytes"] is None
    at_peak = {row["name"]: row["size_bytes"] for row in result["operators_at_peak"]}
    assert (at_peak["aten::zeros"], sum(at_peak.values())) == (4_000_000, device["peak_bytes"])
    assert (failure["operator"], failure["requested_bytes"]) == ("aten::zeros", TOO_MUCH)
    assert result["headline"].startswith("1 request ran out of memory on cpu.")
