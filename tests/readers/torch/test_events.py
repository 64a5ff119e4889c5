"""What synthetic events become in the model."""

import pytest

from tensorboard_multiprof.model import NONE, Collective, Details, Device, Kind, Metric, Track
from tests.readers.torch.helpers import codes, details, names, read, spans, trace
from tests.support.traces import ORIGIN, US, event, kernel, launch, operator


@pytest.mark.parametrize(
    ("category", "name", "kind"),
    [
        ("Operator", "a", Kind.OPERATOR),
        ("USER_ANNOTATION", "a", Kind.OPERATOR),
        ("Runtime", "a", Kind.RUNTIME),
        ("cuda_driver", "a", Kind.RUNTIME),
        ("xpu_runtime", "a", Kind.RUNTIME),
        ("mtia_runtime", "a", Kind.RUNTIME),
        ("Kernel", "a", Kind.KERNEL),
        ("Memcpy", "a", Kind.MEMCPY),
        ("gpu_memset", "a", Kind.MEMSET),
        ("gpu_user_annotation", "ProfilerStep#1", Kind.TIMELINE),
        ("cuda_sync", "a", Kind.TIMELINE),
        ("mtia_ccp_events", "pe_exe", Kind.KERNEL),
        ("mtia_ccp_events", "my_program", Kind.KERNEL),
        ("mtia_ccp_events", "dma_request", Kind.MEMCPY),
        ("mtia_ccp_events", "event_wait", Kind.TIMELINE),
        ("mtia_ccp_events", "event_record", Kind.TIMELINE),
    ],
)
def test_kinds(category, name, kind):
    profile = read(trace([event(category, name, 0, 5)]))
    assert profile.events.kind.tolist() == [kind]
    assert profile.events.categories == [category]
    assert profile.warnings == []


def test_an_unknown_category_is_only_drawn():
    profile = read(trace([operator("a", 0, 5), *[event("npu_task", "b", 1, 2)] * 3]))
    assert profile.events.kind.tolist() == [Kind.OPERATOR] + [Kind.TIMELINE] * 3
    assert codes(profile) == ["unknown-category"]
    assert "'npu_task' (3)" in profile.warnings[0].message


def test_the_old_exports_device_copy_of_an_operator_is_not_counted_again():
    events = [event("", "mm", 0, 5, pid=pid) for pid in ("CPU functions", "CUDA functions")]
    assert read(trace(events)).events.kind.tolist() == [Kind.OPERATOR, Kind.TIMELINE]


def test_launch_configuration_copies_and_collectives():
    configuration = {
        "grid": [8, 2, 1],
        "block": [128, 1, 1],
        "registers per thread": 40,
        "shared memory": 0,
        "blocks per SM": 0.625,
        "warps per SM": 2.5,
        "est. achieved occupancy %": 75,
    }
    collective = {
        "Collective name": "allreduce",
        "In msg nelems": 10,
        "Out msg nelems": 20,
        "dtype": "Float",
        "Process Group Name": "0",
        "Group size": 2,
        "Process Group Ranks": "[0, 1]",
    }
    copies = [
        kernel(f"Memcpy HtoD ({end} -> Device)", 3, 0, 1, category="Memcpy", args={"bytes": 64})
        for end in ("Pageable", "Pinned", "Host")
    ]
    events = [
        kernel("gemm", 1, 0, 1, args=configuration),
        kernel("nccl", 2, 0, 1, args=collective),
        operator("record_param_comms", 0, 1, args=collective),
        *copies,
    ]
    communication = Details(collective=Collective("allreduce", 10, 20, "Float", "0", 2, "[0, 1]"))
    assert details(read(trace(events))) == [
        Details(
            grid=(8, 2, 1),
            block=(128, 1, 1),
            registers=40,
            shared_memory_bytes=0,
            blocks_per_sm=0.625,
            occupancy=0.75,
            metrics=(Metric("warps per SM", 2.5),),
        ),
        communication,
        communication,
        *[Details(size_bytes=64, pageable=pageable) for pageable in (True, False, None)],
    ]


def test_rocm_work_takes_its_grid_and_size_from_the_launch():
    def call(name, **args):
        return event("cuda_runtime", name, 0, 1, args=args)

    events = [
        call("hipLaunchKernel", correlation=2, grid=[4, 1, 1]),
        call("hipMemcpyWithStream", correlation=1, size="2560"),
        kernel("gemm", 2, 1, 2),
        kernel("Memcpy HtoD (Host -> Device)", 1, 2, 3, category="gpu_memcpy"),
        kernel("launched_earlier", 9, 3, 4),
    ]
    expected = [Details(grid=(4, 1, 1)), Details(size_bytes=2560), Details()]
    assert details(read(trace(events)))[2:] == expected


def test_ids_of_zero_mean_none():
    events = [
        kernel("a", 0, 0, 1, args={"External id": 0}),
        kernel("b", 5, 0, 1, args={"external id": 6}),
        kernel("c", "7", 0, 1, args={"External id": 8.0}),
    ]
    found = read(trace(events)).events
    assert found.correlation.tolist() == [NONE, 5, 7]
    assert found.external_id.tolist() == [NONE, 6, 8]


def test_ids_that_two_processes_share_join_nothing():
    events = [launch(1, 0, 1), {**launch(1, 0, 1), "pid": 2}, launch(2, 1, 2)]
    profile = read(trace([*events, kernel("a", 1, 2, 3), kernel("b", 2, 3, 4)]))
    assert profile.events.correlation.tolist() == [NONE, NONE, 2, NONE, 2]
    assert codes(profile) == ["ambiguous-launch"]


@pytest.mark.parametrize("value", [None, True, "x", -1.5, 10**400, [[1], {}], {"a": 1}])
def test_an_odd_argument_never_costs_its_event(value):
    keys = ["External id", "correlation", "device", "grid", "block", "bytes", "Input Dims"]
    keys += ["Call stack", "Collective name", "Group size", "blocks per SM", "name", "Bytes"]
    args = dict.fromkeys(keys, value)
    events = [event(category, "a", 0, 5, args=args) for category in ("cpu_op", "kernel", "Memcpy")]
    events += [{**operator("a", 0, 5), "args": value}, {**operator("a", 0, 5), "id": value}]
    profile = read(trace([*events, operator("b", 0, 5, shapes=[[2]])]))
    assert profile.events.duration.tolist() == [5 * US] * 6
    assert details(profile)[-1].shapes == "[[2]]"
    assert profile.warnings == []


def test_tracks():
    def metadata(name, pid, tid, /, **args):
        return {"ph": "M", "name": name, "pid": pid, "tid": tid, "args": args}

    events = [
        operator("a", 0, 1, tid=5),
        operator("b", 0, 1, tid="5"),
        event("Kernel", "c", 0, 1, pid=3, tid="stream 7"),
        {**kernel("d", 1, 0, 1, device=2), "pid": 99},
        metadata("process_name", 3, 0, name="python"),
        metadata("process_labels", 3, 0, labels="GPU 3"),
        metadata("thread_name", 1, "5", name="main "),
    ]
    found = read(trace(events)).events
    assert found.track.tolist() == [0, 0, 1, 2]
    assert found.tracks == [
        Track("1", "5", thread_name="main"),
        Track("3", "stream 7", process_name="python (GPU 3)", device=3),
        Track("99", "7", device=2),
    ]


def test_failed_allocations_and_addresses_of_64_bits():
    def memory(name, **args):
        args = {"Device Type": 1, "Device Id": 2, **args}
        return {"ph": "i", "name": name, "pid": 1, "tid": 1, "ts": ORIGIN + 1, "args": args}

    events = [
        operator("a", 0, 5),
        memory("[memory]", Bytes=-8, Addr=2**64 - 16),
        memory("[OutOfMemory]", Bytes=2**40),
        memory("[memory]", Bytes="many"),
    ]
    profile = read(trace(events))
    table = profile.events.memory
    assert table.size.tolist() == [-8, 2**40]
    assert table.out_of_memory.tolist() == [False, True]
    assert table.address.tolist() == [-16, NONE]
    assert table.allocated.tolist() == [NONE, NONE]
    assert (table.time.tolist(), table.device_index.tolist()) == ([US, US], [2, 2])
    assert codes(profile) == ["events-dropped"]


def test_memory_events_with_a_false_length_are_no_spans():
    allocation = event("cpu_instant_event", "[memory]", 1, 900, args={"Bytes": 8})
    instant = {"ph": "i", "name": "mark", "pid": 1, "tid": 1, "ts": ORIGIN + 2}
    found = read(trace([operator("a", 0, 5), allocation, instant])).events
    assert found.kind.tolist() == [Kind.OPERATOR, Kind.TIMELINE]
    assert (found.duration.tolist(), found.memory.size.tolist()) == ([5 * US, 0], [8])


def test_begin_and_end_events_pair_by_time_on_each_thread():
    def edge(phase, name, time, tid=1):
        return {"ph": phase, "cat": "cpu_op", "name": name, "pid": 1, "tid": tid, "ts": time}

    events = [
        edge("E", "", 19),
        edge("B", "outer", 10),
        edge("B", "other thread", 11, tid=2),
        edge("B", "inner", 12),
        edge("E", "inner", 15),
        edge("B", "no length", 15),
        edge("E", "", 15),
        edge("E", "", 30, tid=2),
        edge("B", "never ends", 40),
        edge("E", "never began", 50, tid=3),
    ]
    profile = read(trace(events))
    assert spans(profile) == [
        ("outer", "1", 10_000, 9000),
        ("other thread", "2", 11_000, 19_000),
        ("inner", "1", 12_000, 3000),
        ("no length", "1", 15_000, 0),
    ]
    assert codes(profile) == ["events-dropped"]
    assert "2 begin or end events" in profile.warnings[0].message


def test_a_trace_may_start_at_or_before_time_zero():
    events = [{**operator(name, 0, 5), "ts": ts} for name, ts in [("a", -2), ("b", 0), ("c", 50)]]
    profile = read(trace(events))
    assert (profile.events.start.tolist(), profile.events.origin_ns) == ([0, 2000, 52_000], -2000)
    assert profile.warnings == []


def test_work_that_lost_its_start_time_is_dropped():
    stretched = {**kernel("stretched", 1, 0, 1), "ts": 0, "dur": ORIGIN + 3}
    profile = read(trace([operator("a", 0, 5), stretched]))
    assert (names(profile), codes(profile)) == (["a"], ["events-dropped"])


def test_facts_before_or_after_the_events_and_nothing_private():
    properties = {"id": 1, "name": "GPU", "totalGlobalMem": 16, "numSms": 80}
    header = {"deviceProperties": [{**properties, "computeMajor": 7, "computeMinor": 0}]}
    content = trace([operator("a", 0, 5)], **header, host_name="secret", cuda_runtime_version=12040)
    tail = b', "hip_driver_version": 60443483'
    tail += b', "distributedInfo": {"rank": 3}, "traceName": "C:\\secret\\x.json"}'
    profile = read(content[:-1] + tail)
    assert profile.facts.devices == [
        Device(index=1, name="GPU", memory_bytes=16, compute_capability="7.0", multiprocessors=80)
    ]
    assert (profile.facts.rank, profile.facts.world_size) == (3, None)
    assert profile.facts.labels == {"CUDA runtime": "12.4", "HIP driver": "6.4.43483"}
    assert "secret" not in repr(profile)


@pytest.mark.parametrize(("blocks_per_sm", "expected"), [(0.01, 0), (1, None)])
def test_an_occupancy_of_0_is_a_failed_estimate_unless_the_kernel_is_tiny(blocks_per_sm, expected):
    args = {"block": [384, 1, 1], "blocks per SM": blocks_per_sm, "est. achieved occupancy %": 0}
    assert details(read(trace([kernel("gemm", 1, 0, 10, args=args)])))[0].occupancy == expected
