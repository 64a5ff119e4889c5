"""Real traces from torch 1.8 to 2.13, against the standard library's reading of them."""

import gzip
import json

import pytest

from tensorboard_multiprof.model import NONE, Kind
from tests.readers.torch.helpers import (
    details,
    names,
    nanoseconds,
    plain_events,
    plain_rows,
    plain_spans,
    read,
    recorded,
    spans,
)

WITH_SHAPES = [
    "torch181-cnn-workers0",
    "torch110-cnn-workers0",
    "torch213-cnn-workers0",
    "torch213-python-export",
    "torch213-with-stack",
]


@pytest.mark.parametrize(
    "folder", [*WITH_SHAPES, "torch181-legacy", "torch213-odd-names-python-export"]
)
def test_every_span_is_read_exactly_from_plain_and_gzip(folder):
    content = recorded(folder)
    for stored in (content, gzip.compress(content, 1)):
        profile = read(stored)
        assert spans(profile) == plain_spans(content)
        assert profile.warnings == []
        assert profile.events.start.min() == 0


@pytest.mark.parametrize("folder", WITH_SHAPES)
def test_operators_keep_their_inputs_stacks_and_ids(folder):
    content = recorded(folder)
    profile = read(content)
    rows = zip(plain_rows(content), details(profile), profile.events.external_id, strict=True)
    for index, (row, detail, external_id) in enumerate(rows):
        args = row.get("args", {})
        for text, value in [
            (detail.shapes, args.get("Input Dims", args.get("Input dims"))),
            (detail.input_types, args.get("Input type")),
            (detail.input_values, args.get("Concrete Inputs")),
        ]:
            assert text == (None if value is None else json.dumps(value))
        frames = profile.events.frames_of(index)
        assert ";".join(frames) == args.get("Call stack", "").rstrip(";")
        assert external_id == (args.get("External id") or NONE)
    assert any(detail.shapes for detail in details(profile))


@pytest.mark.parametrize(
    "folder", ["torch110-cnn-workers0", "torch213-cnn-workers0", "torch213-python-export"]
)
def test_memory_events_are_a_table_of_their_own(folder):
    content = recorded(folder)
    profile = read(content)
    expected = [event for event in plain_events(content) if event["name"] == "[memory]"]
    memory = profile.events.memory
    times = (memory.time + profile.events.origin_ns).tolist()
    assert times == [nanoseconds(event["ts"]) for event in expected]
    for column, key in [
        (memory.size, "Bytes"),
        (memory.address, "Addr"),
        (memory.allocated, "Total Allocated"),
        (memory.reserved, "Total Reserved"),
        (memory.device_type, "Device Type"),
    ]:
        assert column.tolist() == [event["args"].get(key, NONE) for event in expected]
    assert not memory.out_of_memory.any()
    assert "[memory]" not in names(profile)


@pytest.mark.parametrize(
    ("folder", "count"),
    [("torch110-cnn-workers0", 60), ("torch213-cnn-workers0", 75), ("torch213-python-export", 60)],
)
def test_links_lead_from_forward_to_backward_operators(folder, count):
    profile = read(recorded(folder))
    events, links = profile.events, profile.events.links
    starting = {}
    for name, track, start in zip(names(profile), events.track, events.start, strict=True):
        starting.setdefault((track, start), set()).add(name)
    forward = [starting[events.track[row], events.start[row]] for row in links.source]
    backward = [starting[events.track[row], events.start[row]] for row in links.target]
    assert len(forward) == count
    assert all(any("Backward" in name for name in found) for found in backward)
    after_relu = [
        found for ops, found in zip(forward, backward, strict=True) if "aten::relu" in ops
    ]
    assert after_relu
    assert all("ReluBackward0" in found for found in after_relu)


def test_python_frames_are_a_kind_of_their_own():
    profile = read(recorded("torch213-with-stack"))
    kinds = dict(zip(names(profile), profile.events.kind, strict=True))
    assert kinds["nn.Module: Conv2d_0"] == Kind.PYTHON
    assert kinds["aten::conv2d"] == Kind.OPERATOR
    assert kinds["PyTorch Profiler (0)"] == Kind.TIMELINE


def test_facts_and_track_names():
    profile = read(recorded("torch213-ddp-straggler"))
    facts = profile.facts
    assert (facts.rank, facts.world_size, facts.backend) == (0, 2, "gloo")
    assert facts.base_time_ns == 1790857026000000000
    assert facts.labels == {}
    assert any("pt_gloo_runloop" in (track.thread_name or "") for track in profile.events.tracks)


def test_names_that_old_torch_left_unescaped_come_back_as_given():
    profile = read(recorded("torch181-odd-names"))
    given = {'say "hi"', "C:\\data\\new", "ends with\\", "line1\nline2", "tab\there"}
    assert given <= set(names(profile))
    assert len(profile.events) == recorded("torch181-odd-names").count(b'"ph": "X"') + 2


def test_quotes_that_current_torch_leaves_unescaped():
    profile = read(recorded("torch213-odd-names"))
    assert names(profile).count('say "hi"') == 4
    (warning,) = profile.warnings
    first = recorded("torch213-odd-names").index(b'"say "hi""')
    assert warning.code == "repaired"
    assert "4 strings" in warning.message
    assert f"byte {first:,}" in warning.message
