"""What is read from a single rank: its time, and the names and sizes of its collectives."""

from pathlib import Path

import pytest

from tests.analysis.distributed.jobs import arguments
from tests.support.command import result_of
from tests.support.traces import US, kernel, launch, operator, step, write_trace

SAMPLES = Path(__file__).parents[3] / "sample_logs"
SEND_RECV = "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*)"


def answer(folder, events, world_size=8, **more):
    info = {"rank": 0, "world_size": world_size, **more}
    path = write_trace(folder / "a.pt.trace.json", events, distributedInfo=info)
    return result_of("distributed", path)


def test_a_ranks_time_adds_up(tmp_path):
    result = answer(
        tmp_path,
        [
            step(1, 0, 1000),
            kernel("gemm", 1, 100, 400),
            kernel("ncclDevKernel_AllReduce_Sum_f32", 2, 350, 600, stream=20),
            kernel("Memcpy HtoD", 3, 550, 630, category="gpu_memcpy"),
        ],
    )
    (row,) = result["rows"]
    parts = ["compute", "overlapped_communication", "exposed_communication", "copy", "idle"]
    assert [row[f"{part}_ns"] / US for part in parts] == [250, 50, 200, 30, 470]
    assert row["waiting_ns"] is None
    assert "With one rank recorded" in result["headline"]


@pytest.mark.parametrize(
    ("spelling", "elements", "name", "size", "factor"),
    [
        ("allreduce", (800, 800), "all_reduce", 3200, 14 / 8),
        ("_allgather_base", (100, 800), "all_gather", 3200, 7 / 8),
        ("_reduce_scatter_base", (800, 100), "reduce_scatter", 3200, 7 / 8),
        ("all_to_allv", (800, 900), "all_to_all", 3200, 7 / 8),
        ("broadcast", (800, 800), "broadcast", 3200, 1),
        ("reduce", (800, 800), "reduce", 3200, 1),
    ],
)
def test_bandwidth_follows_nccl_tests(tmp_path, spelling, elements, name, size, factor):
    told = arguments(spelling, ranks=range(8), elements=elements)
    events = [
        operator("record_param_comms", 0, 30, args=told),
        launch(1, 10, 20),
        kernel("ncclDevKernel_Generic", 1, 100, 200),
    ]
    (row,) = answer(tmp_path, events)["collectives"]
    assert (row["name"], row["group_size"], row["size_bytes"]) == (name, 8, size)
    assert row["bus_bytes_per_second"] == pytest.approx(factor * size / 100e-6)


@pytest.mark.parametrize(
    ("launcher", "dtype", "name", "size"),
    [
        ("nccl:all_to_all", "c10::BFloat16", "all_to_all", 64),
        ("nccl:all_to_all", "a new type", "all_to_all", None),
        ("nccl:_all_gather_base", "float", "all_gather", None),
        ("aten::other", "float", "send_recv", None),
    ],
)
def test_an_older_trace_gives_no_more_than_the_host_says(tmp_path, launcher, dtype, name, size):
    events = [
        operator(launcher, 0, 30, shapes=[[4, 8]], args={"Input type": [dtype]}),
        launch(1, 10, 20),
        kernel(SEND_RECV, 1, 100, 200),
    ]
    (row,) = answer(tmp_path, events)["collectives"]
    assert (row["name"], row["size_bytes"], row["bus_bytes_per_second"]) == (name, size, None)


@pytest.mark.parametrize(
    ("name", "world_size", "reason"),
    [
        ("aten::add", 2, "No communication"),
        ("nccl:all_reduce", 2, "were not recorded"),
        ("nccl:all_reduce", 1, "single rank"),
    ],
)
def test_without_communication_the_reason_is_given(tmp_path, name, world_size, reason):
    result = answer(tmp_path, [operator(name, 0, 5)], world_size)
    assert reason in result["absent"]["reason"]
    assert (result["rows"], result["straggler"]) == ([], None)


def test_a_summary_has_no_ranks():
    assert "summary" in result_of("distributed", SAMPLES / "nsys-ampere")["absent"]["reason"]


@pytest.mark.slow
def test_exposed_communication_is_that_of_the_overview():
    run = SAMPLES / "synthetic-resnet18-gpu"
    row = result_of("distributed", run)["rows"][1]
    device = result_of("overview", run, "--profile", row["link"])["device"]
    assert row["exposed_communication_ns"] == device["exposed_communication_ns"] > 0


@pytest.mark.parametrize(
    ("sizes", "on_device", "on_host"),
    [([8], 8, 8), ([8, 8, 1], 8, None), ([8, 4], None, None), ([8, "?"], None, None)],
)
def test_a_groups_size_is_known_where_all_groups_have_it(tmp_path, sizes, on_device, on_host):
    inputs = {"shapes": [[100]], "args": {"Input type": ["float"]}}
    nccl = [operator("nccl:all_gather", 0, 30, **inputs), launch(1, 10, 20)]
    nccl.append(kernel(SEND_RECV, 1, 100, 200))
    gloo = [operator("gloo:all_gather", 100, 200, **inputs)]
    for events, size in ((nccl, on_device), (gloo, on_host)):
        result = answer(tmp_path, events, pg_config=[{"pg_size": each} for each in sizes])
        (row,) = result["collectives"]
        assert (row["group_size"], row["size_bytes"]) == (size, size and 3200)
        assert row["bus_bytes_per_second"] == (size and pytest.approx(7 / 8 * 3200 / 100e-6))
