"""The compiled scanner and the Python reader give the same columns, tables, warnings and errors."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from dataclasses import is_dataclass
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.readers.io import compression
from tensorboard_multiprof.readers.torch import columns, scanner, stream
from tests.readers.torch.helpers import DATA, plain_events, read, recorded, trace
from tests.support.helper_threads import no_helper_is_left
from tests.support.traces import operator

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="the scanner needs a C compiler")
seeded = settings(derandomize=True, deadline=None, database=None)


def as_lists(value):
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.tolist()
    return {k: as_lists(v) for k, v in vars(value).items()} if is_dataclass(value) else value


@contextmanager
def reading(threads, section_bytes=stream.SECTION_BYTES):
    with (
        patch.dict(os.environ, {scanner.THREADS_VARIABLE: str(threads)}),
        patch.object(stream, "SECTION_BYTES", section_bytes),
        patch.object(compression, "HEAD_BYTES", min(max(section_bytes, 4), compression.HEAD_BYTES)),
    ):
        yield


def outcome(content, threads, section_bytes, **limits):
    with reading(threads, section_bytes):
        try:
            profile = read(content, **limits)
        except MultiprofError as error:
            return type(error), str(error)
    return as_lists(profile.events), profile.warnings, profile.facts, profile.summaries


def assert_same(content, section_bytes=stream.SECTION_BYTES, threads=(1, 3), **limits):
    expected = outcome(content, 0, section_bytes, **limits)
    for count in threads:
        assert outcome(content, count, section_bytes, **limits) == expected


def scanned_by(content, threads, section_bytes=stream.SECTION_BYTES):
    """How many events the reader took from scans that it asked for, and from those made ahead."""
    taken, take = [0, 0], scanner.Scanner.take

    def counting(self, *arguments):
        ahead = list(self._ahead)
        if found := take(self, *arguments):
            taken[any(found is each for each in ahead)] += len(found.numbers["template"])
        return found

    with reading(threads, section_bytes), patch.object(scanner.Scanner, "take", counting):
        read(content)
    return taken


@pytest.mark.parametrize("folder", ["torch110-cnn-workers0", "torch213-python-export"])
@pytest.mark.parametrize("store", [bytes, gzip.compress])
def test_real_traces_are_scanned_and_mostly_ahead(folder, store):
    content = recorded(folder)
    count = len(plain_events(content))
    assert scanned_by(store(content), 0) == [0, 0]
    assert scanned_by(store(content), 1) == [count - 1, 0]
    asked, ahead = scanned_by(store(content), 2, 32 << 10)
    assert asked + ahead > 0.99 * count
    assert ahead > 0.8 * count


def test_scanning_goes_on_right_after_damage():
    content = trace([operator("@" if n % 100 == 50 else "a", n, n + 1) for n in range(1000)])
    assert sum(scanned_by(content.replace(b"@", b'say "hi"'), 1)) > 970


def test_no_thread_outlives_a_failed_read():
    with reading(2, 4096), pytest.raises(MultiprofError, match="too many bytes"):
        read(gzip.compress(recorded("torch213-python-export")), unpacked_bytes=100_000)
    assert no_helper_is_left()


def test_a_trace_can_be_read_while_python_exits():
    code = """if True:
        import atexit, threading

        @atexit.register
        def count():
            from tests.readers.torch.helpers import read, trace
            from tests.support.traces import operator
            print(len(read(trace([operator("a", 1, 2)] * 20_000)).events))
    """
    with reading(2):
        command = [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=DATA.parents[1], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("20000\n", "")


def test_templates_that_never_repeat_are_not_all_kept():
    labelled = [event("X", "cpu_op", "a", n, {"labels": f"{n:5000}"}) for n in range(2000)]
    content = trace(EVERY_PURPOSE + labelled + EVERY_PURPOSE)
    with patch.object(columns, "_MAX_TEMPLATE_BYTES", 100_000):
        assert_same(content, 50_000, threads=[2])
        tracemalloc.start()
        outcome(content, 1, 50_000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < len(content) / 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    sorted([*DATA.glob("odd/*.json*"), *DATA.glob("recorded/*/*trace.json*")]),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_files(path):
    assert_same(path.read_bytes(), 50_000, threads=[2])


def event(phase, category, name, number, arguments):
    place = {"pid": 0, "tid": 7} if category in ("kernel", "cuda_sync") else {"pid": 9, "tid": 9}
    times = {"ts": 1000.125 + number, "dur": 2.5, "id": 4}
    return {"ph": phase, "cat": category, "name": name, **place, **times, "args": arguments}


EVERY_PURPOSE = [
    event(phase, category, name, number // 2, arguments)
    for number, (phase, category, name, arguments) in enumerate(
        [
            ("M", "", "thread_name", {"name": "first"}),
            ("M", "", "thread_name", {"name": "second"}),
            ("X", "cpu_op", "aten::mm", {"External id": 1, "Input Dims": [[2, 3], []]}),
            ("s", "fwdbwd", "fwdbwd", {}),
            ("X", "cpu_op", 'é"},{"ph":"X"},{"ph": "', {"external id": 2, "Call stack": "a;b"}),
            ("f", "fwdbwd", "fwdbwd", {}),
            ("X", "cuda_runtime", "cudaStreamSynchronize", {"correlation": 3}),
            ("X", "kernel", "gemm", {"correlation": 3, "device": 1, "grid": [1, 2, 3]}),
            ("X", "cuda_sync", "Stream Sync", {"correlation": 3, "wait_on_stream": 8}),
            ("s", "ac2g", "ac2g", {"list": [{"ph": 1}, {"ph": None}]}),
            ("i", "", "[memory]", {"Bytes": -512, "Addr": 2**47, "Device Type": 1}),
            ("i", "", "[OutOfMemory]", {"Total Reserved": 5}),
            ("B", "cpu_op", "range", {}),
            ("b", "cpu_op", "asynchronous", {}),
            ("E", "", "", {}),
            ("", "", "no phase", {}),
            ("i", "cpu_instant_event", "mark", {}),
            ("M", "", "thread_name", {"name": "first"}),
            ("X", "cpu_op", "aten::mm", {"External id": 5, "Input Dims": [[2, 3], []]}),
        ]
    )
]
WHOLE = json.dumps({"traceEvents": EVERY_PURPOSE, "z": [{}, {}]}, ensure_ascii=False).encode()
DAMAGED = trace(EVERY_PURPOSE[2:9]).replace(b"gemm", b'ge"}, {"mm').replace(b"a;b", b"a\xffb")


@pytest.mark.slow
@pytest.mark.parametrize("content", [WHOLE, DAMAGED], ids=["valid", "damaged"])
def test_a_boundary_at_every_byte(content):
    for section_bytes in range(40, len(content) + 2):
        assert_same(content, section_bytes, threads=[2])


@pytest.mark.slow
def test_a_cut_at_every_byte():
    for length in range(len(WHOLE)):
        assert_same(WHOLE[:length], 700, threads=[2])


NUMBERS = [
    *(
        "0",
        "-0",
        "00",
        "01",
        "-",
        "-1",
        "+1",
        "1.",
        ".5",
        "1.5",
        "1.0005",
        "2.0015",
        "1e3",
        "1E+400",
    ),
    *("999999999999.999", "9999999999999.999", "4000000000000000", "4000000000000000.001"),
    *("999999999999999999", "9223372036854775808", "18446744073709551617", "-9223372036854775808"),
]
STRINGS = [
    *(
        b"",
        b"\\n",
        b"\\u00e9",
        b"\\u00E",
        b"\\ud83d\\ude00",
        b"\\ud800",
        b"\\x",
        b"\\",
        b'"',
        b"\t",
    ),
    *(b"\x7f", b"\xc3\xa9", b"\xc0\xaf", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"),
    *(b"\xf0\x9f\x98\x80", b"\xe2\x82", b"\x80", b"\0", b"12", b'x"}, {"y', b'"}, {"ph": "X'),
]
VALUES = [
    *map(str.encode, NUMBERS),
    *(b'"%b"' % text for text in STRINGS),
    *(b"true", b"false", b"null", b"nul", b"nan", b"[]", b"{}", b"[1,]", b'{"a"}', b"[{}, [2]]"),
    b"[" * 70 + b"]" * 70,
]
KEYS = [name.encode() for name, *_ in scanner.FIELDS] + [b"other", b"t\\u0073", b"", b"\xc3\xa9"]


def with_member(number, key, value, in_arguments, is_first):
    """WHOLE's events with one more member, which may repeat another."""
    texts = [json.dumps(each).encode() for each in EVERY_PURPOSE]
    text, member = texts[number], b'"%b": %b' % (key, value)
    if in_arguments:
        text = text[:-2] + (b"" if text.endswith(b"{}}") else b", ") + member + b"}}"
    else:
        text = b"{%b, %b" % (member, text[1:]) if is_first else b"%b, %b}" % (text[:-1], member)
    texts[number] = text
    return b'{"traceEvents": [%b]}' % b",\n".join(texts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "spelling"),
    [
        (b"1001.125", b"%b"),
        (b'1001.125, "dur": 2.5', b'1001, "dur": %b'),
        (b'"correlation": 3', b'"correlation": %b'),
        (b'"id": 4', b'"id": %b'),
        (str(2**47).encode(), b"%b"),
        (b'"aten::mm"', b"%b"),
        (b'"tid": 9', b'"tid": %b'),
        (b"[[2, 3], []]", b"%b"),
        (b"null", b"%b"),
    ],
)
def test_every_spelling_of_a_value(old, spelling):
    assert old in WHOLE
    for value in VALUES:
        assert_same(WHOLE.replace(old, spelling % value), threads=[1])


@pytest.mark.slow
@settings(seeded, max_examples=500)
@given(
    st.builds(
        with_member,
        st.integers(0, len(EVERY_PURPOSE) - 1),
        st.sampled_from(KEYS),
        st.sampled_from(VALUES),
        st.booleans(),
        st.booleans(),
    ),
    st.integers(100, 4000),
)
def test_any_further_member(content, section_bytes):
    assert_same(content, section_bytes)


@pytest.mark.slow
@settings(seeded, max_examples=500)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(WHOLE)),
            st.integers(0, 30),
            st.sampled_from([*STRINGS, *(bytes([sign]) for sign in b"{}[],: \n"), bytes(20)]),
        ),
        max_size=4,
    ),
    st.integers(100, 4000),
    st.sampled_from([bytes, gzip.compress]),
)
def test_any_damage(edits, section_bytes, store):
    content = WHOLE
    for place, removed, inserted in edits:
        content = content[:place] + inserted + content[place + removed :]
    assert_same(store(content), section_bytes)


@pytest.mark.slow
@settings(seeded, max_examples=300)
@given(st.randoms(use_true_random=True), st.sampled_from([0, 0.02, 0.3]), st.booleans())
def test_keys_whose_order_and_spacing_change_from_event_to_event(chance, share, is_damaged):
    """The scanner expects each key to be followed as it was the last time."""

    def sign(usual):
        odd = [usual + " ", " " + usual, usual.strip(), *["", ",,", "{", ":"] * is_damaged]
        return chance.choice(odd) if chance.random() < share else usual

    def written(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        members = [each for each in value.items() if chance.random() >= share]
        if chance.random() < 10 * share:
            chance.shuffle(members)
        text = "".join(
            sign(", ") * bool(number) + json.dumps(key) + sign(": ") + written(each)
            for number, (key, each) in enumerate(members)
        )
        return sign("{") + text + sign("}")

    assert_same(f'{{"traceEvents": [{",".join(map(written, EVERY_PURPOSE * 3))}]}}'.encode())


def test_a_phase_that_the_decoder_does_not_list_costs_no_neighbour():
    content = trace([operator("a", 1, 2), event("(", "cpu_op", "b", 1, {}), operator("a", 3, 4)])
    assert_same(content)
    assert (len(read(content).events), read(content).warnings) == (2, [])


@pytest.mark.parametrize("limits", [{"nesting": 3}, {"nesting": 4}, {"event_bytes": 170}])
def test_limits(limits):
    assert_same(WHOLE, **limits)


def test_more_templates_than_the_scanner_has_slots_and_shorter_events_than_it_expects():
    assert_same(
        trace(
            [{"ph": "i", "ts": 1, "name": f"{n % 19_000}"} for n in range(22_000)] + EVERY_PURPOSE
        )
    )
    assert_same(trace([{}] * 20_000 + EVERY_PURPOSE))


def test_an_odd_value_does_not_change_what_its_neighbours_mean():
    ids = ["7", *[1] * 9, True, 2, 2]
    events = [event("X", "cpu_op", "a", n, {"External id": each}) for n, each in enumerate(ids)]
    assert_same(trace(events[::-1]))
    alone, among = (read(trace(each)).events.external_id for each in (events[1:], events))
    assert alone.tolist() == among[1:].tolist()


def test_a_replacement_character_in_the_file_counts_as_no_repair():
    content = trace([operator(name, 1, 2) for name in "%%%a@aa"])
    content = content.replace(b"%", "\ufffd".encode()).replace(b"@", b"\xff")
    assert_same(content)
    assert "Repaired 1 string " in read(content).warnings[0].message


@pytest.mark.parametrize("section_bytes", [1000, stream.SECTION_BYTES])
def test_long_damage_is_counted_whole(section_bytes):
    damage = b'{"ph": "X", "a": [}' + bytes(100) + (b'"ph": "X"' + b"x" * 1000) * 300
    content = trace([operator("a", 1, 2), "@", operator("a", 2, 3)]).replace(b'"@"', damage)
    (warning,) = outcome(content, 1, section_bytes)[1]
    assert "301 events damaged beyond repair; zeros may hide more" in warning.message


@pytest.mark.parametrize("junk", [100, 70_000, 131_000, 135_000, 300_000])
@pytest.mark.parametrize("padding", [0, 80_000, 140_000])
def test_a_damaged_last_event_is_judged_alike_however_much_is_buffered(junk, padding):
    content = trace([operator("a", 1, 2), "@"]).replace(b'"@"', b'{"ph": [%b}' % (b"x" * junk))
    for section_bytes in (100_000, stream.SECTION_BYTES):
        assert_same(content + bytes(padding), section_bytes, threads=[2])


@pytest.mark.parametrize(
    ("key", "value", "in_arguments"), [(b"external id", b"9", True), (b"args", b"{}", False)]
)
def test_a_number_that_a_later_member_could_replace(key, value, in_arguments):
    assert_same(with_member(2, key, value, in_arguments, is_first=False))
