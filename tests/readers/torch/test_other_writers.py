"""What other exporters, packers and disks do to a trace. The events are synthetic."""

import bz2
import gzip
import lzma

import pytest

from tensorboard_multiprof.model import Kind
from tests.readers.tables.helpers import pieces_of
from tests.readers.torch.helpers import codes, names, read, trace
from tests.support.traces import event, operator

OPERATORS = [operator(f"op{number}", 10 * number, 10 * number + 5) for number in range(6)]


def without_category(name, pid):
    return {key: value for key, value in event("", name, 0, 9, pid=pid).items() if key != "cat"}


def test_a_vendors_lanes_without_a_category_are_no_operators():
    lane = {"ph": "M", "name": "process_name", "pid": 8, "args": {"name": "Overlap Analysis"}}
    more = [without_category("Free", 8), without_category("mine", 1), lane]
    profile = read(trace([OPERATORS[0], *more]))
    assert profile.events.kind.tolist() == [Kind.OPERATOR, Kind.TIMELINE, Kind.OPERATOR]
    assert codes(profile) == ["unknown-category"]
    assert "1 event" in profile.warnings[0].message
    assert "'Overlap Analysis'" in profile.warnings[0].message


@pytest.mark.parametrize(
    ("change", "cause"), [({"dur": 1.7e15}, "30 days"), ({"ph": "b", "id": 1}, "asynchronous")]
)
def test_an_operator_that_cannot_be_counted_is_reported(change, cause):
    profile = read(trace([OPERATORS[0], {**OPERATORS[1], **change}]))
    assert (names(profile), codes(profile)) == (["op0"], ["events-dropped"])
    assert cause in profile.warnings[0].message


@pytest.mark.parametrize("into", [-3, 2, 8])
def test_zeros_never_join_the_halves_of_two_events(into):
    content = trace(OPERATORS)
    start, end = content.index(b'"op1"') + into, content.index(b'"op3"') + into
    profile = read(content[:start] + bytes(end - start) + content[end:])
    assert names(profile) == ["op0", "op4", "op5"]
    assert codes(profile) == ["events-dropped"]
    assert "may hide more" in profile.warnings[0].message


@pytest.mark.parametrize(
    ("suffix", "pack", "advice"),
    [
        (".xz", lzma.compress, "packed with xz"),
        (".bz2", bz2.compress, "packed with bzip2"),
        (".gz", lambda content: gzip.compress(gzip.compress(content)), "gzip twice"),
    ],
)
def test_a_trace_in_another_wrapping_says_how_to_get_at_it(suffix, pack, advice):
    (piece,) = pieces_of(pack(trace(OPERATORS)), f"worker.1.pt.trace.json{suffix}")
    assert advice in piece.problem
    assert pieces_of(pack(trace(OPERATORS)), f"weights{suffix}") == []
