"""Damaged files give what can be saved and say what was done; oversized ones are refused."""

import gzip
import json

import pytest

from tensorboard_multiprof.errors import EmptyError, LimitError, MalformedError
from tensorboard_multiprof.model import Kind
from tests.readers.torch.helpers import (
    codes,
    details,
    names,
    odd,
    plain_spans,
    read,
    recorded,
    spans,
    trace,
)
from tests.support.traces import operator


def numbered(count):
    return [operator(f"op{number}", number, number + 1, shapes=[[2]]) for number in range(count)]


@pytest.mark.parametrize(
    ("file_name", "expected_codes", "name"),
    [
        ("clean.json", [], "train.py(12): step"),
        ("one-line.json", [], "train.py(12): step"),
        ("byte-order-mark.json", [], "train.py(12): step"),
        ("bracket-in-trace-name.json", [], "train.py(12): step"),
        ("times-as-text.json", [], "train.py(12): step"),
        ("xpu-without-stream.json", [], "urEnqueueKernelLaunch"),
        ("separator-in-name.json", [], "f({a},{b}]}): run"),
        ("quotes-in-name.json", ["repaired"], '{"device": "cpu"}(12): run'),
        ("newline-in-name.json", ["repaired"], 'def f(x):\n    return x["a"]\n(1): f'),
        ("windows-path.json", ["repaired"], "C:\\users\\me\\train.py(12): step"),
        ("not-utf8.json", ["repaired"], "model\ufffd\ufffd.py(3): forward"),
        ("bare-inf.json", ["repaired"], "Memcpy HtoD (Pageable -> Device)"),
        ("kernels-at-time-zero.json", ["events-dropped"], "gemm_kernel"),
        ("negative-duration.json", ["events-dropped"], "gemm_kernel"),
    ],
)
def test_odd_files_give_the_clean_files_kernels(file_name, expected_codes, name):
    profile = read(odd(file_name))
    events = profile.events
    assert events.duration[events.kind == Kind.KERNEL].tolist() == [250_500, 20_250] * 2
    assert (events.start + events.duration).max() == 2_000_000
    assert codes(profile) == expected_codes
    assert name in names(profile)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("sort_keys", [False, True])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "name",
    [
        '"',
        '5" disk',
        'ends in "quotes"',
        "ends in a backslash\\",
        'x["a", "b"]',
        'open {"brace',
        'a"}]',
        '{"a": "b", "c": "d"}',
        '{"name": "x", "ts": 1, "args": {"k": "v"}} tail',
        '[{"name": "a"},{"name": "b"}](3): f',
        "bell\x07 and nul\x00",
    ],
)
def test_an_unescaped_name_in_any_place_and_layout(name, position, sort_keys, indent):
    events = numbered(3)
    events[position]["name"] = "@"
    text = json.dumps({"traceEvents": events}, indent=indent, sort_keys=sort_keys)
    profile = read(text.replace("@", name).encode())
    events[position]["name"] = name
    assert spans(profile) == plain_spans(trace(events))
    assert codes(profile) == ["repaired"]


@pytest.mark.parametrize(
    ("clean", "damaged"),
    [
        (b"[[2]]", b'[[2]], "x": -nan, "y": Infinity'),
        (b"[[2]]", b'[[2]], "x": , "y": 0x1f'),
        (b"[[2]]", b"[[2,]],"),
        (b"[[2]]", b'[[2]], "Concrete Inputs": ["say "hi"", "C:\\x"]'),
        (b"[[2]]", b'[[2]], "x": "\\udcff"'),
        (b"[[2]]", b'[[2]], "\xff": "\xfe"'),
        (b'"tid": 1, ', b'"tid": 1 '),
        (b"}}, {", b"}} {"),
        (b"}}, {", b"}},, {"),
        (b"}}]", b"}},]"),
    ],
)
def test_other_faults_of_syntax(clean, damaged):
    content = trace(numbered(2))
    profile = read(content.replace(clean, damaged))
    assert spans(profile) == plain_spans(content)
    assert [detail.shapes for detail in details(profile)] == ["[[2]]"] * 2
    assert set(codes(profile)) == {"repaired"}


@pytest.mark.parametrize("position", [0, 1500, 2999])
@pytest.mark.parametrize("damage", [b"\0" * 50, b'"op", "x": [[', b'"op", : :', b'"op", "x": {'])
def test_damage_beyond_repair_costs_one_event_and_is_no_truncation(position, damage):
    content = trace(numbered(3000)).replace(b'"op%d"' % position, damage)
    profile = read(content, event_bytes=20_000)
    assert names(profile) == [f"op{number}" for number in range(3000) if number != position]
    assert codes(profile) == ["events-dropped"]
    assert "1 event damaged beyond repair" in profile.warnings[0].message


@pytest.mark.parametrize("time", ['"soon"', "null", "1e30", "[1]", "nan"])
def test_an_event_without_a_time_is_counted(time):
    content = trace([*numbered(9), {**operator("lost", 0, 1), "ts": "@"}])
    profile = read(content.replace(b'"@"', time.encode()))
    assert len(profile.events) == 9
    assert "1 event without a usable time or length (named 'lost'" in profile.warnings[-1].message


@pytest.mark.parametrize("stray", [b"]}", b'], "a": 1'])
def test_a_stray_bracket_does_not_end_the_list(stray):
    content = trace(numbered(5)).replace(b"}}, {", b"}}" + stray + b", {", 1)
    profile = read(content)
    assert (len(profile.events), codes(profile)) == (5, ["events-dropped"])


def test_a_second_trace_in_the_file_is_not_passed_over_in_silence():
    profile = read(trace(numbered(2)) + b"\n" + trace(numbered(3)))
    assert len(profile.events) == 2
    assert "3 events after the end" in profile.warnings[0].message


def test_objects_nested_in_arguments_are_no_events():
    lookalikes = [{"name": "a", "ts": 1}] * 40
    events = [operator(f"op{n}", n, n + 1, args={"list": lookalikes}) for n in range(400)]
    profile = read(trace(events))
    assert (spans(profile), profile.warnings) == (plain_spans(trace(events)), [])


def test_an_event_larger_than_a_chunk():
    events = [*numbered(2), operator('"x' * 300_000, 0, 1), *numbered(2)]
    assert spans(read(trace(events))) == plain_spans(trace(events))


def test_utf16():
    content = odd("clean.json")
    assert spans(read(content.decode().encode("utf-16"))) == plain_spans(content)


@pytest.mark.parametrize("file_name", ["cut-short.json", "cut-short.json.gz"])
def test_a_cut_file_shows_its_whole_events(file_name):
    profile = read(odd(file_name))
    assert spans(profile) == plain_spans(odd("clean.json"))[:17]
    assert codes(profile) == ["truncated"]
    assert "byte 4,032, after 17 whole events" in profile.warnings[0].message


@pytest.mark.parametrize("ending", [b"", b",\n", b",\n" + b"\0" * 300_000])
def test_an_unclosed_list(ending):
    profile = read(json.dumps(numbered(3)).encode()[:-1] + ending)
    assert (len(profile.events), codes(profile)) == (3, ["truncated"])


def test_gzip_in_several_members_with_padding():
    content = recorded("torch213-cnn-workers0")
    parts = [content[:1], b"", content[1:500_000], content[500_000:]]
    profile = read(b"".join(map(gzip.compress, parts)) + b"\0" * 100_000)
    assert (spans(profile), profile.warnings) == (plain_spans(content), [])


@pytest.mark.parametrize("place", [-6, 40_000])
def test_corrupt_gzip_gives_what_came_before_with_a_warning(place):
    content = recorded("torch213-cnn-workers0")
    stored = bytearray(gzip.compress(content))
    stored[place] ^= 0xFF
    profile = read(bytes(stored))
    assert spans(profile)[:500] == plain_spans(content)[:500]
    assert "gzip data is corrupt" in profile.warnings[0].message


@pytest.mark.parametrize(
    ("content", "error", "words"),
    [
        (odd("metadata-only.json"), EmptyError, "no events"),
        (b"", EmptyError, "still being written"),
        (b'{"traceEvents": [{"ph": "X", "na', EmptyError, "cut short"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\0\xff\xff\xff\xff" * 9, MalformedError, "gzip"),
        (b'{"traceEvents": [' + b'{"ph": ::' * 5000, MalformedError, "cannot be repaired"),
        (trace([{}] * 150_000), MalformedError, "no events"),
    ],
    ids=["metadata", "empty", "cut", "gzip", "junk", "no-phases"],
)
def test_a_file_with_nothing_to_show_says_why(content, error, words):
    with pytest.raises(error, match=f"trace.json: .*{words}"):
        read(content)


def nested(levels):
    return trace([operator("a", 0, 1, args={"x": "@"}), *numbered(2)]).replace(
        b'"@"', b"[" * levels + b"]" * levels
    )


@pytest.mark.parametrize(
    ("content", "limits", "variable"),
    [
        (odd("two-million-brackets.json.gz"), {}, "NESTING"),
        (nested(150), {}, "NESTING"),
        (nested(100_000), {}, "NESTING"),
        (nested(5), {"nesting": 4}, "NESTING"),
        (trace([operator("x" * 3000, 0, 1), *numbered(2)]), {"event_bytes": 2000}, "EVENT_BYTES"),
        (trace([operator("x" * 900_000, 0, 1)]), {"event_bytes": 200_000}, "EVENT_BYTES"),
        (b'{"traceEvents": [' + b" " * 900_000, {"event_bytes": 200_000}, "EVENT_BYTES"),
        (b'{"a": "' + b"x" * 900_000, {"event_bytes": 200_000}, "EVENT_BYTES"),
        (gzip.compress(trace(numbered(3000))), {"unpacked_bytes": 200_000}, "UNPACKED_BYTES"),
    ],
    ids=range(9),
)
def test_limits_name_the_way_to_raise_them(content, limits, variable):
    with pytest.raises(LimitError, match=f"trace.json: .*MULTIPROF_MAX_{variable}"):
        read(content, **limits)


def test_a_raised_limit_lets_the_file_through():
    assert len(read(nested(150), nesting=200).events) == 3
