"""Only a large trace has several slices, so here they are made short."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts.docs.pages import ROOT
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.structure import nesting
from tensorboard_multiprof.common import slices
from tensorboard_multiprof.common.working_ahead import THREADS_VARIABLE
from tensorboard_multiprof.model import NONE, Kind, Track
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.links import with_links
from tests.support.command import result_of

SAMPLE = ROOT / "sample_logs/synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz"
SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 30)), min_size=1, max_size=30)
seeded = settings(derandomize=True, deadline=None, max_examples=300)


@pytest.fixture(autouse=True, scope="module")
def on_two_threads():
    with patch.dict("os.environ", {THREADS_VARIABLE: "2"}):
        yield


def events_from(spans):
    builder = EventsBuilder()
    label = builder.label(Kind.OPERATOR, "", "a", Track("1", "1"))
    builder.add([label] * len(spans), *zip(*spans, strict=True))
    return builder.build()


@seeded
@given(SPANS, st.integers(1, 9), st.sampled_from([0, 1, 32]))
def test_a_parent_is_the_nearest_earlier_span_that_contains_it(spans, slice_rows, jumps):
    order = sorted(range(len(spans)), key=lambda row: (spans[row][0], -spans[row][1]))
    expected = [NONE] * len(spans)
    for place, row in enumerate(order):
        reach = spans[row][0] + max(spans[row][1], 1)
        expected[row] = next((e for e in order[:place][::-1] if sum(spans[e]) >= reach), NONE)
    with patch.object(slices, "SLICE_ROWS", slice_rows), patch.object(nesting, "_JUMPS", jumps):
        found = nesting.parents_among(events_from(spans), np.ones(len(spans), bool))
    assert found.tolist() == expected


@seeded
@given(SPANS, st.booleans(), st.integers(0, 30), st.integers(1, 9))
def test_intervals_of_events_agree_with_one_sort(spans, is_sorted, first_rows, slice_rows):
    events = events_from(sorted(spans) if is_sorted else spans)
    start, end = events.start, events.start + events.duration
    expected, is_first = Intervals.covering(start, end), np.arange(len(spans)) < first_rows
    with patch.object(slices, "SLICE_ROWS", slice_rows):
        found = Intervals.of(events, is_first).with_events(events, ~is_first)
        counts = found.count(end[::-1])
    assert (found.start.tolist(), found.end.tolist()) == (
        expected.start.tolist(),
        expected.end.tolist(),
    )
    holds = (found.start[:, None] <= end) & (end < found.end[:, None])
    assert counts.tolist() == holds.sum(axis=1).tolist()


PLACES = st.tuples(st.integers(0, 1), st.integers(0, 6))
KINDS = st.sampled_from([Kind.OPERATOR, Kind.OPERATOR, Kind.PYTHON])


@seeded
@given(
    st.lists(st.tuples(PLACES, st.integers(0, 3), KINDS), min_size=1, max_size=20),
    st.lists(st.tuples(PLACES, PLACES), min_size=1, max_size=9),
    st.integers(1, 9),
)
def test_a_flow_joins_the_longest_operators_that_start_at_its_ends(spans, flows, slice_rows):
    builder = EventsBuilder()
    tracks = [Track("1", "1"), Track("1", "2")]
    assert builder.tracks.column(tracks).tolist() == [0, 1]
    for (track, start), duration, kind in spans:
        builder.add([builder.label(kind, "", "a", tracks[track])], [start], [duration])
    flows = [sorted(ends, key=lambda place: place[1]) for ends in flows]
    for flow, ends in enumerate(flows):
        track, time = zip(*ends, strict=True)
        builder.flows.append(flow=[flow] * 2, track=track, time=time, end=[False, True])

    def operator_at(place):
        rows = [n for n, span in enumerate(spans) if span[::2] == (place, Kind.OPERATOR)]
        return max(rows, key=lambda row: spans[row][1], default=NONE)

    pairs = [tuple(map(operator_at, ends)) for ends in flows]
    with patch.object(slices, "SLICE_ROWS", slice_rows):
        links = with_links(builder.build(), builder).links
    found = list(zip(links.source.tolist(), links.target.tolist(), strict=True))
    assert found == [pair for pair in pairs if NONE not in pair and pair[0] != pair[1]]


@pytest.mark.parametrize("command", ["overview", "operators", "phases"])
def test_a_result_does_not_depend_on_where_slices_end(command, tmp_path, monkeypatch):
    whole = result_of(command, SAMPLE)
    monkeypatch.setattr(slices, "SLICE_ROWS", 97)
    assert result_of(command, SAMPLE, "--cache-dir", tmp_path) == whole
