"""What the tables of an export become."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tensorboard_multiprof.model import NONE, Details, Device, Kind, Metric, TimeSummary
from tensorboard_multiprof.readers.base import ReadContext
from tensorboard_multiprof.readers.nsys.export import database
from tests.support.nsys_export import (
    DOMAIN,
    MARK,
    SESSION_START_NS,
    START_END,
    THREAD_NAME,
    Export,
    global_id,
)


def spans(profile):
    events = profile.events
    starts = (events.start + events.origin_ns).tolist()
    return sorted(
        (start, start + int(duration), Kind(kind), events.names[name])
        for start, duration, kind, name in zip(
            starts, events.duration, events.kind, events.name, strict=True
        )
    )


def row(profile, name):
    [index] = np.flatnonzero(profile.events.name == profile.events.names.index(name))
    return index


def details(profile, name):
    return profile.events.detail_table[profile.events.details[row(profile, name)]]


def track(profile, name):
    return profile.events.tracks[profile.events.track[row(profile, name)]]


@pytest.mark.parametrize("oldest_schema", [False, True])
def test_every_kind_of_event_keeps_its_name_and_times(read, oldest_schema):
    export = Export(oldest_schema=oldest_schema)
    export.range("forward", -500, 900)
    export.kernel("sgemm(float*)", 200, 700, export.call("cudaLaunchKernel_v7000", 100, 150))
    export.copy(4096, 710, 750, export.call("cudaMemcpyAsync_v3020", 160, 170))
    export.memset(64, 760, 765, export.call("cudaMemsetAsync_v3020", 180, 190))
    profile = read(export)
    assert spans(profile) == [
        (-500, 900, Kind.OPERATOR, "forward"),
        (100, 150, Kind.RUNTIME, "cudaLaunchKernel"),
        (160, 170, Kind.RUNTIME, "cudaMemcpyAsync"),
        (180, 190, Kind.RUNTIME, "cudaMemsetAsync"),
        (200, 700, Kind.KERNEL, "sgemm(float*)"),
        (710, 750, Kind.MEMCPY, "[CUDA memcpy Host-to-Device]"),
        (760, 765, Kind.MEMSET, "[CUDA memset]"),
    ]
    assert track(profile, "forward") == track(profile, "cudaLaunchKernel")
    assert details(profile, "[CUDA memset]") == Details(size_bytes=64)
    assert profile.warnings == []
    assert profile.facts.base_time_ns == (None if oldest_schema else SESSION_START_NS)
    assert profile.facts.labels == ({} if oldest_schema else {"Nsight Systems": "2025.5.2"})


def test_times_since_1970_stay_exact_and_get_no_second_base(read):
    export = Export()
    export.kernel("k", SESSION_START_NS + 1, SESSION_START_NS + 4)
    profile = read(export)
    assert spans(profile) == [(SESSION_START_NS + 1, SESSION_START_NS + 4, Kind.KERNEL, "k")]
    assert profile.facts.base_time_ns == 0


def test_calls_are_named_and_counted_as_nsys_does(read):
    export = Export()
    export.call("cudaGraphLaunch_v10000", 0, 10)
    launch = export.call("cudaLaunchKernel_v7000", 20, 30)
    export.call("cudaLaunchKernel", 21, 29, eventClass=67, correlationId=launch.correlation)
    assert spans(read(export)) == [
        (0, 10, Kind.RUNTIME, "cudaGraphLaunch_v10000"),
        (20, 30, Kind.RUNTIME, "cudaLaunchKernel"),
    ]


def test_processes_that_reuse_a_correlation_id_keep_their_own_kernels(read):
    export = Export()
    for process, device in ((111, 0), (112, 1)):
        launch = export.call(f"launch{process}", 0, 10, process=process)
        assert launch.correlation == 1
        export.kernel(f"kernel{process}", 20, 30, launch, deviceId=device)
    export.kernel("launched earlier", 5, 8)
    profile = read(export)
    ids = {name: profile.events.correlation[row(profile, name)] for name in profile.events.names}
    assert ids["launch111"] == ids["kernel111"] != ids["launch112"] == ids["kernel112"]
    assert ids["launched earlier"] == NONE
    assert (track(profile, "kernel112").process, track(profile, "kernel112").device) == ("112", 1)
    assert (track(profile, "launch112").process, track(profile, "launch112").device) == (
        "112",
        None,
    )


def test_processes_that_each_see_one_gpu_as_number_0_run_on_two(read):
    export = Export()
    for index, process in enumerate((111, 112, 113)):
        export.gpu(index, name=f"GPU {index}")
        export.add("TARGET_INFO_CUDA_DEVICE", gpuId=index, cudaId=0, pid=process)
    for process in (111, 113):
        export.kernel(f"kernel{process}", 20, 30, export.call("launch", 0, 10, process=process))
    profile = read(export)
    assert len({track(profile, f"kernel{process}").device for process in (111, 113)}) == 2
    devices = [(each.index, each.process, each.name) for each in profile.facts.devices]
    assert devices == [(0, "111", "GPU 0"), (0, "113", "GPU 2")]


@pytest.mark.parametrize(
    ("gpus", "mapped", "devices"), [(2, True, 1), (1, False, 1), (2, False, 2)]
)
def test_processes_share_a_gpu_where_the_export_tells_so(read, gpus, mapped, devices):
    export = Export()
    for index in range(gpus):
        export.gpu(index)
    for process in (111, 112):
        if mapped:
            export.add("TARGET_INFO_CUDA_DEVICE", gpuId=1, cudaId=0, pid=process)
        export.kernel("k", 20, 30, export.call("launch", 0, 10, process=process))
    assert [device.index for device in read(export).facts.devices] == [0] * devices


def test_without_that_mapping_a_gpu_is_found_by_its_cuda_number(read):
    export = Export(oldest_schema=True)
    export.gpu(0, name="display", cuDevice=1)
    export.gpu(1, name="compute", cuDevice=0)
    export.kernel("k", 0, 1, deviceId=0)
    assert read(export).facts.devices == [
        Device(
            index=0,
            name="compute",
            memory_bytes=40 << 30,
            compute_capability="8.0",
            multiprocessors=108,
        )
    ]


@pytest.mark.parametrize(
    ("blocks", "threads", "registers", "shared_bytes", "occupancy"),
    [
        (100_000, 128, 16, 0, 1.0),
        (54, 1024, 16, 0, 0.25),  # Half a block for each SM.
        (100_000, 32, 16, 0, 0.5),  # 32 blocks at most.
        (100_000, 256, 65, 0, 0.375),  # 65 registers cost 72, and three such blocks fit.
        (100_000, 128, 16, 41_000, 0.1875),  # With the driver's share, four no longer fit.
    ],
)
def test_occupancy_follows_the_tightest_limit(
    read, blocks, threads, registers, shared_bytes, occupancy
):
    export = Export()
    export.gpu()
    resources = {"registersPerThread": registers, "dynamicSharedMemory": shared_bytes}
    resources["localMemoryPerThread"] = 24
    export.kernel("k", 0, 1, grid=(blocks // 2, 2, 1), block=(threads, 1, 1), **resources)
    assert details(read(export), "k") == Details(
        grid=(blocks // 2, 2, 1),
        block=(threads, 1, 1),
        registers=registers,
        shared_memory_bytes=shared_bytes,
        blocks_per_sm=blocks / 108,
        occupancy=occupancy,
        metrics=(
            Metric("static shared memory", 0, "bytes"),
            Metric("dynamic shared memory", shared_bytes, "bytes"),
            Metric("local memory per thread", 24, "bytes"),
        ),
    )


def test_an_undescribed_gpu_gives_no_occupancy(read):
    export = Export()
    export.kernel("k", 0, 1, grid=(8, 1, 1))
    profile = read(export)
    found = details(profile, "k")
    assert (found.grid, found.blocks_per_sm, found.occupancy) == ((8, 1, 1), None, None)
    assert profile.facts.devices == [Device(index=0)]


@pytest.mark.parametrize(
    ("source", "target", "pageable"),
    [(2, 0, True), (2, 1, False), (2, 7, None), (None, None, None)],
)
def test_a_copy_tells_whether_its_memory_is_pageable(read, source, target, pageable):
    export = Export()
    export.copy(512, 0, 9, copyKind=2, srcKind=source, dstKind=target)
    found = details(read(export), "[CUDA memcpy Device-to-Host]")
    assert found == Details(size_bytes=512, pageable=pageable)


def test_a_graph_launch_is_device_work_and_warns_of_the_kernels_inside(read):
    export = Export()
    export.graph(3, 100, 7_800_000_100, export.call("cudaGraphLaunch_v10000", 0, 50))
    export.kernel("small", 60, 90)
    profile = read(export)
    assert (100, 7_800_000_100, Kind.GRAPH, "CUDA graph 3") in spans(profile)
    [warning] = profile.warnings
    assert warning.code == "graph-kernels-hidden"
    assert all(part in warning.message for part in ("7.8 s", "30 ns", "--cuda-graph-trace=node"))


def test_pytorch_ranges_lose_their_suffix_and_keep_their_shapes(read):
    export = Export()
    suffix = "seq = 7, op_id = 12, sizes = [[4, 8], []], input_op_ids = [(16,0), (0,-1)]"
    export.range(f"aten::add, {suffix}", 0, 10)
    export.range("aten::view, op_id = 13", 20, 30)
    profile = read(export)
    assert details(profile, "aten::add").shapes == "[[4, 8], []]"
    assert details(profile, "aten::view").shapes is None


def test_ranges_take_registered_names_and_their_own_processs_domain(read):
    export = Export()
    export.range("NCCL", -9000, None, eventType=DOMAIN, domainId=1)
    export.range("loader", -9000, None, process=101, eventType=DOMAIN, domainId=1)
    export.range("main thread", -9000, None, eventType=THREAD_NAME)
    export.range(None, 0, 10, textId=export.string("ncclAllReduce"), domainId=1)
    export.range("read", 20, 30, process=101, domainId=1)
    export.range("checkpoint", 40, None, eventType=MARK)
    profile = read(export)
    assert spans(profile) == [
        (0, 10, Kind.OPERATOR, "NCCL:ncclAllReduce"),
        (20, 30, Kind.OPERATOR, "loader:read"),
        (40, 40, Kind.TIMELINE, "checkpoint"),
    ]
    assert track(profile, "checkpoint").thread_name == "main thread"


def test_a_range_that_ends_on_another_thread_encloses_nothing(read):
    export = Export()
    export.range("request", 0, 100, eventType=START_END, endGlobalTid=global_id(100, 2))
    export.range("epoch", 0, 100, eventType=START_END)
    export.call("cudaFree", 10, 20)
    profile = read(export)
    assert track(profile, "epoch") == track(profile, "cudaFree") != track(profile, "request")


def test_a_range_left_open_runs_to_the_last_event(read):
    export = Export()
    export.range("train", 5, None)
    export.kernel("k", 10, 80)
    profile = read(export)
    assert (5, 80, Kind.OPERATOR, "train") in spans(profile)
    [warning] = profile.warnings
    assert warning.code == "repaired"
    assert '1 NVTX range had not ended when recording stopped, such as "train"' in warning.message


def test_impossible_times_are_dropped_and_counted(read):
    export = Export()
    export.kernel("good", 10, 20)
    export.kernel("backwards", 30, 0)
    export.kernel("endless", -(2**63), 2**63 - 1)
    profile = read(export)
    assert spans(profile) == [(10, 20, Kind.KERNEL, "good")]
    [warning] = profile.warnings
    assert warning.code == "events-dropped"
    assert "2 rows of CUPTI_ACTIVITY_KIND_KERNEL" in warning.message


def test_system_calls_are_a_summary_and_no_events(read):
    export = Export()
    for duration in (10, 20):
        export.system_call("poll", 100, 100 + duration)
    poll = {"eventClass": 27, "nameId": export.string("poll")}
    export.add("OSRT_API", start=100, end=160, globalTid=global_id(100, 2), **poll)
    export.add("OSRT_API", start=0, end=0, eventClass=31, nameId=export.string("started"))
    profile = read(export)
    assert profile.events is None
    assert profile.summaries.system_calls == [
        TimeSummary(
            name="poll",
            calls=3,
            total_ns=90,
            mean_ns=30,
            median_ns=20,
            min_ns=10,
            max_ns=60,
            stddev_ns=26,
            metrics=(Metric("threads", 2),),
        )
    ]


@pytest.mark.parametrize("hashes_collide", [False, True])
def test_batches_lose_and_repeat_no_row(read, tmp_path, monkeypatch, hashes_collide):
    monkeypatch.setattr(database, "_ROWS_PER_BATCH", 16)
    if hashes_collide:
        monkeypatch.setattr(database, "_HASH_FACTOR", np.uint64(0))
    chance, export, expected = random.Random(0), Export(), []
    for start in range(0, 3000, 10):
        expected.append((start, start + chance.randrange(10), Kind.KERNEL, chance.choice("abcde")))
        export.kernel(expected[-1][3], *expected[-1][:2], grid=(chance.randrange(1, 4), 1, 1))
    path = export.save(tmp_path / "report.sqlite")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE rowid BETWEEN 101 AND 150")
    del expected[100:150]
    fractions = []
    profile = read(path, replace(ReadContext(), progress=fractions.append))
    assert spans(profile) == expected
    assert len(fractions) > 10
    assert fractions == sorted(fractions)
