"""What holds among a profile's columns and tables. The profile is synthetic."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from tensorboard_multiprof.model import (
    NONE,
    Caller,
    Details,
    Graph,
    Kind,
    LinkKind,
    Links,
    Metric,
    Profile,
    PythonFunction,
    Summaries,
    TimeSummary,
    Track,
)
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.model.summaries import ReportTable

KINDS = [Kind.OPERATOR, Kind.OPERATOR, Kind.RUNTIME, Kind.RUNTIME, Kind.KERNEL]


@pytest.fixture
def events():
    builder = EventsBuilder()
    host, stream = Track("1", "1"), Track("0", "7", device=0)
    labels = [builder.label(k, "", k.name, stream if k is Kind.KERNEL else host) for k in KINDS]
    details = builder.details[Details(stack=builder.stack(["train", "main"]))]
    builder.add(labels, range(5), [1] * 5, details=[details, 0, 0, 0, 0])
    builder.memory.append(**dict.fromkeys(builder.memory.view(), (0,)))
    links = Links(
        np.array([LinkKind.BACKWARD, LinkKind.EVENT_SYNC, LinkKind.DEVICE_SYNC], np.uint8),
        *np.array([[0, 2, NONE], [1, 3, 3], [0, 1, NONE], [0, 0, 0]], np.int32),
    )
    events = replace(builder.build(), links=links, chunks=np.array([[0, 0, 9], [3, 9, 20]]))
    events.validate()
    return events


def table_of(events, column):
    table, _, name = column.rpartition(".")
    return getattr(events, table) if table else events, name


@pytest.mark.parametrize(
    ("column", "below", "above"),
    [
        ("kind", 255, len(Kind)),
        ("name", -1, 3),
        ("category", 65535, 1),
        ("track", -1, 2),
        ("details", -1, 2),
        ("memory.track", -1, 2),
        ("stacks.frame", -1, 2),
        ("stacks.caller", -2, 0),
        ("links.kind", 255, len(LinkKind)),
        ("links.source", -2, 5),
        ("links.target", -1, 5),
        ("links.source_track", -2, 2),
        ("links.target_track", -1, 2),
    ],
)
def test_a_reference_outside_its_table_is_refused(events, column, below, above):
    for value in (below, above):
        getattr(*table_of(events, column))[0] = value
        with pytest.raises(ValueError, match=f"^{column} points"):
            events.validate()


@pytest.mark.parametrize(
    ("column", "row", "value", "fault"),
    [
        ("start", 0, -1, "negative time"),
        ("duration", 0, -1, "negative time"),
        ("memory.time", 0, -1, "negative time"),
        ("track", 4, 0, "no device"),
        ("names", 0, "KERNEL", "names holds an entry twice"),
        ("tracks", 0, Track("0", "7", device=0), "tracks holds an entry twice"),
        ("chunks", (0, 1), -1, "chunks"),
        ("links.source", 1, 3, "itself"),
        ("links.target_track", 1, 1, "another track"),
        ("chunks", (0, 0), 1, "chunks"),
        ("chunks", (1, 0), 6, "chunks"),
        ("links.source", 0, NONE, "wrong kind"),
        ("links.source", 0, 2, "wrong kind"),
        ("links.source", 1, 4, "wrong kind"),
        ("links.target", 2, 0, "wrong kind"),
        ("detail_table", 0, Details(shapes="[]"), "not empty"),
        ("detail_table", 1, Details(stack=2), "Details.stack"),
        ("detail_table", 1, Details(stack=NONE), "Details.stack"),
        ("detail_table", 1, Details(metrics=(Metric("m", math.nan),)), "not finite"),
    ],
)
def test_a_contradiction_is_refused(events, column, row, value, fault):
    getattr(*table_of(events, column))[row] = value
    with pytest.raises(ValueError, match=fault):
        Profile("synthetic", events).validate()


def test_a_correlation_id_of_two_processes_is_refused(events):
    events.correlation[2:4] = 1
    events.validate()
    events.track[2] = 1
    with pytest.raises(ValueError, match="share a correlation id"):
        events.validate()


@pytest.mark.parametrize("column", ["correlation", "memory.size", "stacks.caller", "links.target"])
def test_a_column_of_another_length_is_refused(events, column):
    table, name = table_of(events, column)
    vars(table)[name] = vars(table)[name][1:]
    with pytest.raises(ValueError, match="differ in length"):
        events.validate()


def called_by(function):
    callers = [Caller(function=function)]
    return [PythonFunction(name="f", calls=1, self_ns=1, total_ns=1, callers=callers)]


def rows(*metrics):
    return [TimeSummary(name="k", metrics=each) for each in metrics]


@pytest.mark.parametrize(
    ("tables", "fault"),
    [
        ({"functions": called_by(1)}, "caller"),
        ({"functions": called_by(-1)}, "caller"),
        ({"reports": [ReportTable(name="r", headings=["a"], rows=[[1, 2]])]}, "headings"),
        ({"kernels": rows((Metric("m", 1), Metric("m", 2)))}, "twice"),
        ({"runtime": rows((Metric("m", 1, "ns"),), (Metric("m", 1, "ms"),))}, "two units"),
        ({"graph": Graph(functions=[], stages=rows((Metric("m", math.inf),)))}, "not finite"),
    ],
)
def test_a_contradiction_in_summaries_is_refused(tables, fault):
    with pytest.raises(ValueError, match=fault):
        Profile("synthetic", summaries=Summaries(**tables)).validate()


def test_a_selection_keeps_the_links_among_its_events(events):
    part = events.select(np.array([False, True, True, True, False]))
    part.validate()
    assert part.start.tolist() == [1, 2, 3]
    assert (part.links.source.tolist(), part.links.target.tolist()) == ([1, NONE], [2, 2])


def test_arguments_name_each_metric_with_its_unit():
    details = Details(
        stack=3, registers=8, metrics=(Metric("local", 24, "bytes"), Metric("warps", 0.5))
    )
    shown = b'{"registers":8,"local (bytes)":24,"warps":0.5}'
    assert msgspec.json.encode(details.arguments()) == shown
