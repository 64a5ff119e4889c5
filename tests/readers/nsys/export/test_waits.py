"""What the tables of synchronisations and CUDA events become. The exports are synthetic."""

import pytest

from tensorboard_multiprof.model import LinkKind
from tests.support.links import Export, links_of


@pytest.mark.parametrize("oldest_schema", [False, True])
def test_a_rows_stream_and_event_tell_its_kind(read, oldest_schema):
    export = Export(oldest_schema=oldest_schema)
    export.kernel("k", 0, 9)
    export.record_event(export.call("cudaEventRecord", 10, 11), event=1, stream=7)
    export.synchronise(export.call("cudaStreamWaitEvent", 12, 13), event=1, stream=20)
    export.synchronise(export.call("cudaEventSynchronize", 14, 15), event=1)
    export.synchronise(export.call("cudaEventQuery", 16, 17), event=1)
    export.synchronise(export.call("cudaStreamSynchronize", 18, 19), stream=7)
    export.synchronise(export.call("cudaDeviceSynchronize", 20, 21))
    record = None if oldest_schema else "cudaEventRecord"
    recorded_on = None if oldest_schema else "GPU 0 stream 7"
    assert links_of(read(export)) == [
        (LinkKind.STREAM_WAIT, record, recorded_on, "cudaStreamWaitEvent", "GPU 0 stream 20"),
        (LinkKind.EVENT_SYNC, record, recorded_on, "cudaEventSynchronize", "1"),
        (LinkKind.STREAM_SYNC, None, "GPU 0 stream 7", "cudaStreamSynchronize", "1"),
        (LinkKind.DEVICE_SYNC, None, "GPU 0 stream 7", "cudaDeviceSynchronize", "1"),
    ]


def test_a_wait_is_for_the_latest_record_of_its_event_in_its_process(read):
    export = Export()
    export.synchronise(export.call("too early", 0, 1), event=1)
    for time, name, event in [(2, "old", 1), (4, "latest", 1), (6, "other event", 2)]:
        export.record_event(export.call(name, time, time + 1), event=event, stream=7)
    export.synchronise(export.call("wait", 8, 9), event=1)
    export.record_event(export.call("later", 10, 11), event=1, stream=7)
    for _ in range(9):
        foreign = export.call("other process", 12, 13, process=200)
    export.synchronise(foreign, event=1)
    sources = {target: source for _, source, _, target, _ in links_of(read(export))}
    assert sources == {"too early": None, "wait": "latest", "other process": None}


def test_the_id_of_an_events_use_decides_where_there_is_one(read):
    export = Export()
    export.record_event(export.call("first", 0, 1), event=2, stream=7, use=1)
    export.record_event(export.call("second", 2, 3), event=2, stream=7, use=2)
    export.synchronise(export.call("wait", 4, 5), event=2, use=1)
    export.synchronise(export.call("never recorded", 6, 7), event=1, use=0)
    assert [source for _, source, *_ in links_of(read(export))] == ["first", None]


def test_a_device_that_is_only_waited_for_is_not_in_use(read):
    export = Export()
    export.kernel("k", 0, 9)
    export.synchronise(export.call("cudaStreamSynchronize", 10, 11), stream=30, device=1)
    assert [device.index for device in read(export).facts.devices] == [0]


def test_a_wait_is_on_the_device_of_its_contexts_kernels(read):
    """nsys can write device 0 into the synchronisations of a process that uses another."""
    export = Export()
    export.kernel("k", 0, 9, deviceId=1, contextId=1)
    export.synchronise(export.call("cudaStreamSynchronize", 10, 11), stream=7, device=0)
    export.synchronise(export.call("cudaDeviceSynchronize", 12, 13), device=0)
    assert [awaited for _, _, awaited, *_ in links_of(read(export))] == ["GPU 1 stream 7"] * 2
