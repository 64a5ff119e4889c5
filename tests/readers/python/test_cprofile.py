"""data/python/python31?.prof are those versions' profiles of data/python/fib.py.txt."""

import cProfile
import gzip
import marshal
import profile as pure_profile
import pstats
import py_compile
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.errors import EmptyError, LimitError, MalformedError, MultiprofError
from tests.readers.tables.helpers import DATA, codes, pieces_of, read

RECORDED = DATA / "recorded" / "cprofile" / "train.prof"
SMALL = (DATA / "python" / "python313.prof").read_bytes()
FIRST = {("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})}


def as_stats(profile):
    functions = profile.summaries.functions
    keys = [(each.file or "~", each.line or 0, each.name) for each in functions]
    return {
        key: (
            (each.primitive_calls, each.calls, each.self_ns, each.total_ns),
            {keys[c.function]: (c.calls, c.self_ns, c.total_ns) for c in each.callers},
        )
        for key, each in zip(keys, functions, strict=True)
    }


def by_pstats(path):
    def ns(*times):
        return [round(time * 1e9) for time in times]

    return {
        key: (
            (primitive, calls, *ns(own, total)),
            {caller: (edge[0], *ns(*edge[2:])) for caller, edge in callers.items()},
        )
        for key, (primitive, calls, own, total, callers) in pstats.Stats(str(path)).stats.items()
    }


@pytest.mark.parametrize("path", [RECORDED, *sorted((DATA / "python").glob("*.prof"))])
def test_every_figure_is_that_of_pstats(path):
    assert as_stats(read(path.read_bytes(), "no-extension")) == by_pstats(path)


@pytest.mark.parametrize("version", range(marshal.version + 1))
def test_every_version_of_marshal(version):
    content = marshal.dumps(pstats.Stats(str(RECORDED)).stats, version)
    assert as_stats(read(gzip.compress(content))) == by_pstats(RECORDED)


@pytest.mark.parametrize("module", [cProfile, pure_profile])
def test_this_interpreters_profilers(module, tmp_path):
    script = (DATA / "python" / "fib.py.txt").read_text(encoding="utf-8")
    module.runctx(script, scope := {}, scope, str(tmp_path / "out"))
    functions = read((tmp_path / "out").read_bytes()).summaries.functions
    (fibonacci,) = (each for each in functions if each.name == "fibonacci")
    assert (fibonacci.calls, fibonacci.primitive_calls) == (276, 10)
    assert sorted(caller.calls for caller in fibonacci.callers) == [10, 266]


def test_counts_past_32_bits():
    content = marshal.dumps({("a.py", 1, "f"): (2**40, 2**40 + 1, 1.0, 1.0, {})})
    assert read(content).summaries.functions[0].calls == 2**40 + 1


def test_a_cut_file_keeps_its_whole_functions():
    content = RECORDED.read_bytes()
    profile = read(content[: len(content) // 2])
    assert codes(profile) == ["truncated"]
    whole = by_pstats(RECORDED)
    assert 50 < len(profile.summaries.functions) < len(whole)
    assert all(figures == whole[key][0] for key, (figures, _) in as_stats(profile).items())


def test_a_profile_of_nothing():
    with pytest.raises(EmptyError, match=r"x\.prof: the file records no function"):
        read(marshal.dumps({}), "x.prof")


def test_other_marshalled_data_is_passed_over(tmp_path):
    compiled = py_compile.compile(__file__, str(tmp_path / "a.pyc"))
    with open(compiled, "rb") as stream:
        others = [stream.read(), b'{"a": 1}', b"{0}", b"{(1, 2): 3}"]
    others += map(marshal.dumps, [{"a": 1}, {("a", 1, "b"): 2}, {(1, 2, 3): (1, 1, 1, 1, {})}])
    assert [pieces_of(content) for content in others] == [[]] * len(others)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (compile("1", "", "eval"), "a kind of value that cProfile does not write"),
        ((((((((1,),),),),),),), "nested too deeply"),
        ((1, 1, float("nan"), 1.0, {}), "not a number of seconds"),
        ((1, -1, 1.0, 1.0, {}), "not a count"),
        ((1, 10**40, 1.0, 1.0, {}), "too large"),
        ((1, 1, 1.0, 1.0, {"f": 1}), "file, line and name"),
    ],
)
def test_anything_but_plain_figures_is_refused(entry, cause):
    with pytest.raises(MalformedError, match=rf"x\.prof: .*{cause}"):
        read(marshal.dumps({**FIRST, ("b.py", 2, "g"): entry}), "x.prof")


def test_a_value_cannot_hold_itself():
    content = b"\xfb" + marshal.dumps(FIRST, 2)[1:-1] + b"r" + struct.pack("<i", 0)
    with pytest.raises(MalformedError, match="refers to a value"):
        read(content)


def test_references_cannot_multiply_the_work(monkeypatch):
    keys = [("a.py", line, "f") for line in range(300)]
    entry = (1, 1, 1.0, 1.0, dict.fromkeys(keys, 1))
    with pytest.raises(MalformedError, match="share their lists"):
        read(marshal.dumps(dict.fromkeys(keys, entry)))
    name = "f" * 1000
    monkeypatch.setenv("MULTIPROF_MAX_EVENT_BYTES", "100000")
    with pytest.raises(LimitError, match="MULTIPROF_MAX_EVENT_BYTES"):
        read(marshal.dumps({("a.py", line, name): (1, 1, 1.0, 1.0, {}) for line in range(300)}))


@pytest.mark.parametrize("variable", ["MULTIPROF_MAX_CELLS", "MULTIPROF_MAX_TABLE_BYTES"])
def test_limits(variable, monkeypatch):
    monkeypatch.setenv(variable, "100")
    with pytest.raises(LimitError, match=variable):
        read(RECORDED.read_bytes())


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(SMALL)), st.integers(0, 3), st.binary(max_size=4))))
def test_damage_gives_a_sound_profile_or_a_clear_error(edits):
    content = bytearray(SMALL)
    for start, length, replacement in edits:
        content[start : start + length] = replacement
    try:
        functions = read(bytes(content), "x.prof").summaries.functions
    except MultiprofError as error:
        assert str(error).startswith("x.prof")
    else:
        assert all(0 <= c.function < len(functions) for f in functions for c in f.callers)
