"""What flows and `cuda_sync` events become. The events are synthetic, in Kineto's layout."""

import pytest

from tensorboard_multiprof.model import LinkKind
from tests.readers.torch.helpers import read, trace
from tests.support.links import links_of
from tests.support.traces import ORIGIN, event, kernel, launch, operator

WORK = [kernel("a", 1, 0, 90, stream=7), kernel("b", 2, 0, 90, stream=20)]
RECORD = launch(5, 10, 11, name="cudaEventRecord")


def synchronising(name, kind, stream, awaited=None, record=5, correlation=6):
    args = {"cuda_sync_kind": kind, "correlation": correlation, "stream": stream, "device": 0}
    if awaited is not None:
        args |= {"wait_on_stream": awaited, "wait_on_cuda_event_record_corr_id": record}
    mark = event("cuda_sync", kind, 21, 22, pid=0, tid=stream, args=args)
    return [launch(correlation, 20, 23, name=name), mark]


def stream_wait(awaited, **more):
    return synchronising("cudaStreamWaitEvent", "Stream Wait Event", 7, awaited, **more)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (stream_wait(20), (LinkKind.STREAM_WAIT, "cudaEventRecord", "20", "7")),
        (
            synchronising("cudaEventSynchronize", "Event Sync", -1, 20),
            (LinkKind.EVENT_SYNC, "cudaEventRecord", "20", "1"),
        ),
        (
            synchronising("cudaStreamSynchronize", "Stream Sync", 7),
            (LinkKind.STREAM_SYNC, None, "7", "1"),
        ),
        (
            synchronising("cudaDeviceSynchronize", "Context Sync", -1),
            (LinkKind.DEVICE_SYNC, None, "20", "1"),
        ),
        (stream_wait(33), (LinkKind.STREAM_WAIT, "cudaEventRecord", "33", "7")),
        (stream_wait(-1), (LinkKind.STREAM_WAIT, "cudaEventRecord", None, "7")),
        (stream_wait(-1, record=-1), (LinkKind.STREAM_WAIT, None, None, "7")),
        (stream_wait("main", record=[]), (LinkKind.STREAM_WAIT, None, None, "7")),
        (stream_wait(20, record=4), (LinkKind.STREAM_WAIT, None, "20", "7")),
    ],
)
def test_a_wait_links_its_call_to_what_it_waits_for(events, expected):
    kind, source, source_track, target_track = expected
    found = links_of(read(trace([*WORK, RECORD, *events])))
    assert found == [(kind, source, source_track, events[0]["name"], target_track)]


def test_a_stream_can_wait_for_another_device():
    other = kernel("c", 3, 0, 90, device=1, stream=33)
    events = read(trace([*WORK, RECORD, *stream_wait(33), other])).events
    assert events.tracks[events.links.source_track[0]].device == 1


def test_streams_that_only_wait_or_are_awaited_belong_to_their_device():
    wait = synchronising("cudaStreamWaitEvent", "Stream Wait Event", 30, awaited=31)
    events = read(trace([*WORK, RECORD, *wait])).events
    ends = [
        events.tracks[each[0]] for each in (events.links.source_track, events.links.target_track)
    ]
    assert [(track.thread, track.device) for track in ends] == [("31", 0), ("30", 0)]


def test_a_record_that_comes_after_the_wait_is_not_its_source():
    again = launch(9, 50, 51, name="cudaEventRecord")
    [link] = links_of(read(trace([*WORK, RECORD, *stream_wait(20, record=9), again])))
    assert link == (LinkKind.STREAM_WAIT, None, None, "cudaStreamWaitEvent", "7")


@pytest.mark.parametrize(
    "events",
    [
        synchronising("cudaEventQuery", "Event Sync", -1, 20),
        stream_wait(20)[1:],
        [*stream_wait(20), {**launch(6, 0, 1), "pid": 2}],
        [stream_wait(20)[0], {**stream_wait(20)[1], "cat": "gpu_user_annotation"}],
        stream_wait(20, record=6),
    ],
    ids=[
        "a query",
        "its call is missing",
        "two processes use its id",
        "a range of that name",
        "it waits for itself",
    ],
)
def test_no_link_is_made_up(events):
    assert links_of(read(trace([*WORK, RECORD, *events]))) == []


def test_a_flow_joins_the_longest_operators_that_start_at_its_ends():
    def flow(number, forward, backward):
        common = {"cat": "fwdbwd", "name": "fwdbwd", "id": number, "pid": 1}
        return [
            {**common, "ph": "s", "tid": 1, "ts": ORIGIN + forward},
            {**common, "ph": "f", "tid": 2, "ts": ORIGIN + backward},
        ]

    events = [
        operator("dropped", 5, 4),
        operator("aten::t", 10, 11),
        operator("aten::mm", 10, 20),
        operator("elsewhere", 10, 90, tid=2),
        operator("MmBackward0", 50, 60, tid=2),
    ]
    profile = read(trace([*flow(1, 10, 50), *flow(2, 5, 50), *events]))
    assert links_of(profile) == [(LinkKind.BACKWARD, "aten::mm", "1", "MmBackward0", "2")]
