"""Events built at once, and in parts. All are synthetic."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.model import NONE, Details, Kind, LinkKind, Metric, Profile, Track
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.links import with_links
from tests.model.helpers import plain
from tests.support.links import links_of

LETTERS = st.sampled_from("abc")
SPANS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from([Kind.OPERATOR, Kind.RUNTIME, Kind.PYTHON]),
        "category": LETTERS,
        "name": LETTERS,
        "thread": LETTERS,
        "frames": st.lists(LETTERS, max_size=3),
        "number": st.integers(-5, 5),
    }
)


def add(builder, kind=Kind.OPERATOR, category="", name="op", thread="1", frames=(), number=0):
    """A span, and for an odd number a memory event on another thread."""
    details = Details(stack=builder.stack(frames), metrics=(Metric("n", number % 2),))
    builder.add(
        [builder.label(kind, category, name, Track("1", thread))],
        start=[100 * number],
        duration=[abs(number)],
        details=[builder.details[details]],
        correlation=[number + 10],
    )
    if number % 2:
        columns = dict.fromkeys(builder.memory.view(), (number,))
        builder.memory.append(**columns | {"track": [builder.tracks[Track("2", thread)]]})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(SPANS, max_size=4), max_size=3))
def test_merged_parts_equal_the_whole(parts):
    whole, merged = EventsBuilder(), EventsBuilder()
    for spans in parts:
        part = EventsBuilder()
        for span in spans:
            add(whole, **span)
            add(part, **span)
        merged.merge(part)
    assert plain(merged.build()) == plain(whole.build())


def test_links_join_events_of_different_parts():
    first, second = EventsBuilder(), EventsBuilder()
    add(first, name="forward", thread="main", number=0)
    add(first, Kind.RUNTIME, name="record", thread="main", number=2)
    first.flows.append(flow=[1], track=[first.tracks[Track("1", "main")]], time=[0], end=[False])
    add(second, name="backward", thread="autograd", number=4)
    add(second, Kind.RUNTIME, name="wait", thread="autograd", number=6)
    thread, stream = second.tracks.column([Track("1", "autograd"), Track("0", "7", device=0)])
    second.flows.append(flow=[1], track=[thread], time=[400], end=[True])
    second.waits.append(
        kind=[LinkKind.EVENT_SYNC],
        call=[16],
        stream=[NONE],
        record_call=[12],
        record_stream=[stream],
    )
    first.merge(second)
    assert links_of(Profile("synthetic", with_links(first.build(), first))) == [
        (LinkKind.BACKWARD, "forward", "main", "backward", "autograd"),
        (LinkKind.EVENT_SYNC, "record", "7", "wait", "autograd"),
    ]


def test_times_count_from_the_first_span_or_memory_event():
    builder = EventsBuilder()
    assert builder.build() is None
    add(builder, number=3)
    add(builder, number=2)
    events = builder.build()
    events.validate()
    assert (events.origin_ns, events.memory.time.tolist()) == (3, [0])
    assert events.start.tolist() == [297, 197]
    assert events.external_id.tolist() == [NONE, NONE]


def test_stacks_share_their_outer_frames():
    stacks = [["leaf", "train", "main"], [], ["other", "train", "main"], ["main"], ["main", "main"]]
    builder = EventsBuilder()
    for frames in stacks:
        add(builder, frames=frames)
    events = builder.build()
    assert [events.frames_of(event) for event in range(len(events))] == stacks
    assert (len(events.stacks.frames), len(events.stacks.frame)) == (4, 5)


def test_columns_of_different_lengths_are_refused():
    builder = EventsBuilder()
    label = builder.label(Kind.OPERATOR, "", "op", Track("1", "1"))
    with pytest.raises(ValueError, match="differ in length"):
        builder.add([label, label], start=[0], duration=[1, 1])


@pytest.mark.parametrize("late", [5, 2**31 - 1, 2**31, -(2**31) - 1, 2**62])
@pytest.mark.parametrize("is_merged", [False, True])
def test_ids_get_64_bits_only_when_one_needs_them(late, is_merged):
    builder = EventsBuilder()
    add(builder, number=2)
    part = EventsBuilder() if is_merged else builder
    part.add([part.label(Kind.RUNTIME, "", "a", Track("1", "1"))], [0], [1], correlation=[late])
    if is_merged:
        builder.merge(part)
    events = builder.build()
    assert events.correlation.tolist() == [12, late]
    assert events.correlation.itemsize == (4 if 0 < late < 2**31 else 8)
    assert events.external_id.itemsize == 4
