"""Tables of operators and functions, against the tools that print them."""

import cProfile
import gzip
import io
import json
import pstats
import re

import pytest
import torch
from torch.autograd import DeviceType
from torch.autograd.profiler_util import EventList, FunctionEvent

from tensorboard_multiprof.errors import LimitError, MalformedError
from tests.readers.tables.helpers import DATA, codes, pieces_of, profiles_of, read

RECORDED = DATA / "recorded"
REPORT = (RECORDED / "bottleneck181" / "bottleneck.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def recording():
    with torch.autograd.profiler.profile(
        use_kineto=True, record_shapes=True, profile_memory=True, with_flops=True
    ) as profiler:
        for size in (8, 64):
            with torch.autograd.profiler.record_function("layer 1  5.000ms | x"):
                weight = torch.ones(size, size, requires_grad=True)
                (weight @ weight).relu().sum().backward()
    return profiler


def whole_table(averages, **options):
    return averages.table(row_limit=-1, max_name_column_width=None, **options)


@pytest.mark.parametrize("by_shape", [False, True])
def test_a_whole_table_gives_torchs_own_figures(recording, by_shape):
    averages = recording.key_averages(group_by_input_shape=by_shape)
    profile = read(f"epoch 1\n{whole_table(averages)}\ndone\n")
    assert codes(profile) == []
    expected = [each for each in averages if each.key != "[memory]"]
    for row, each in zip(profile.summaries.operators, expected, strict=True):
        assert (row.name, row.calls, row.device_total_ns) == (each.key, each.count, None)
        assert row.host_self_ns == pytest.approx(each.self_cpu_time_total * 1e3, rel=1e-3, abs=1)
        assert row.host_total_ns == pytest.approx(each.cpu_time_total * 1e3, rel=1e-3, abs=1)
        assert (row.flops or 0) == pytest.approx(each.flops, rel=1e-3)
        assert row.shapes == (str(each.input_shapes) if each.input_shapes else None)


def test_top_rows_are_partial_and_a_second_order_adds_to_them(recording):
    averages = recording.key_averages()
    first, second = (averages.table(key, row_limit=3) for key in ("cpu_time_total", "count"))
    assert "partial-table" in codes(read(first))
    names = [{row.name for row in read(text).summaries.operators} for text in (first, second)]
    together = read(first + second + first).summaries.operators
    assert sorted(row.name for row in together) == sorted(names[0] | names[1])


def gpu_table(**options):
    """Synthetic events in torch's own layout."""
    events = EventList(use_device="cuda")
    for name, start, end, side in [
        ("forward", 0, 100, DeviceType.CPU),
        ("aten::mm", 10, 60, DeviceType.CPU),
        ("cudaLaunchKernel", 20, 30, DeviceType.CPU),
        ("aten::copy_", 60, 80, DeviceType.CPU),
        ("forward", 100, 2600, DeviceType.CUDA),
        ("sgemm", 100, 2100, DeviceType.CUDA),
        ("Memcpy HtoD (Pageable -> Device)", 2100, 2600, DeviceType.CUDA),
    ]:
        options_of_event = {"use_device": "cuda", "is_user_annotation": name == "forward"}
        events.append(
            FunctionEvent(0, name, 1, start, end, stack=[], device_type=side, **options_of_event)
        )
    events[1].append_kernel("sgemm", 0, 2000)
    events[3].append_kernel("Memcpy", 0, 500)
    events._build_tree()
    return events.key_averages().table(**options)


def test_device_time_counts_once():
    profile = read(gpu_table())
    summaries = profile.summaries
    assert codes(profile) == []
    assert {r.name: (r.device_self_ns, r.device_total_ns) for r in summaries.operators} == {
        "forward": (0, 2_500_000),
        "aten::mm": (2_000_000, 2_000_000),
        "aten::copy_": (500_000, 500_000),
    }
    others = (summaries.kernels, summaries.transfers, summaries.runtime)
    assert [[row.total_ns for row in rows] for rows in others] == [[2_000_000], [500_000], [10_000]]


def test_an_excerpts_kernels_keep_their_share_of_the_whole():
    profile = read(gpu_table(row_limit=6))
    assert "80% of the device time" in profile.warnings[0].message
    assert profile.summaries.kernels[0].share == 0.8


def test_a_range_whose_host_row_is_missing_is_pointed_out():
    text = re.sub(r" +forward .*\n", "", gpu_table(), count=1)
    assert "rows-overlap" in codes(read(text))


def test_old_headers_and_a_rate_that_is_no_count():
    (row,) = read(
        "Name        CPU time   CUDA time   Calls   CPU total   CUDA total\n"
        "---------   --------   ---------   -----   ---------   ----------\n"
        "conv2d      10.500us   0.000us     2       21.000us    0.000us\n"
    ).summaries.operators
    assert (row.calls, row.host_total_ns) == (2, 21_000)
    assert row.host_self_ns is row.device_total_ns is None
    old = read((RECORDED / "torch181-cnn-workers0" / "table_by_shape.txt").read_bytes())
    assert codes(old) == ["partial-table", "names-clipped"]
    assert old.summaries.operators[1].shapes == "[[256, 3, 32, 32], [], []]"
    assert {row.flops for row in old.summaries.operators} == {None}


def test_lines_of_a_stack_are_no_rows(recording):
    averages = recording.key_averages(group_by_input_shape=True)
    plain = read(whole_table(averages))
    for each in averages:
        each.stack = [f"train.py({line}): step" for line in range(30)]
    with_stacks = read(whole_table(averages))
    assert (with_stacks.summaries, with_stacks.warnings) == (plain.summaries, [])


def test_a_bottleneck_report_has_functions_and_operators():
    profile = read(REPORT)
    summaries = profile.summaries
    assert (profile.source, profile.facts.labels["PyTorch"]) == ("bottleneck", "1.8.1+cu102")
    assert (len(summaries.functions), len(summaries.operators)) == (15, 15)
    assert summaries.functions_ns == 46_000_000
    recursive = summaries.functions[12]
    assert recursive.name == "<built-in method _abc._abc_subclasscheck>"
    assert (recursive.file, recursive.calls, recursive.primitive_calls) == (None, 42, 6)
    assert codes(profile).count("partial-table") == 2


def prefixed(prefix):
    return re.sub(r"(?m)^(?=.|\n)", prefix, REPORT)


SAVED_FORMS = {
    "windows": REPORT.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(REPORT.encode()),
    "squeezed": re.sub(" +", " ", REPORT),
    "web page": REPORT.replace(" ", "\u00a0"),
    "double spaced": REPORT.replace("\n\n", "\n").replace("\n", "\n\n"),
    "clock": prefixed("2026-01-02T03:04:05.678Z "),
    "torchrun": prefixed("[rank3]:"),
    "end of a long log": "step 1 loss 0.5\n" * 20_000 + REPORT,
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_like_the_original(form):
    saved, original = read(SAVED_FORMS[form]), read(REPORT)
    assert (saved.summaries, saved.warnings) == (original.summaries, original.warnings)


def test_ranks_that_print_at_once_stay_apart():
    ranks = (prefixed(f"[rank{rank}]:").splitlines(keepends=True) for rank in (0, 1))
    text = "".join(first + second for first, second in zip(*ranks, strict=True))
    summaries = [profile.summaries for profile in profiles_of({"log": text})]
    assert summaries == [read(REPORT).summaries] * 2


def test_a_cut_never_changes_a_figure():
    whole = read(REPORT).summaries
    for end in range(REPORT.index("ncalls") + 200, REPORT.rindex("-----") - 150, 23):
        profile = read(REPORT[:end])
        functions, operators = profile.summaries.functions, profile.summaries.operators or []
        assert functions == whole.functions[: len(functions)]
        assert operators == whole.operators[: len(operators)]
        assert "truncated" in codes(profile) or (len(functions) == 15 and not operators)


def test_a_damaged_row_is_named():
    profile = read(REPORT.replace("4.232ms", "#####", 1).replace("0.009", "oops", 1), "a.txt")
    places = [w.message.split(":")[0] for w in profile.warnings if w.code == "bad-cell"]
    assert places == ["a.txt, line 34", "a.txt, line 62"]


@pytest.mark.parametrize("printer", ["print_callers", "print_callees"])
def test_pstats_text_with_callers(printer):
    script = (DATA / "python" / "fib.py.txt").read_text(encoding="utf-8")
    profiler = cProfile.Profile().runctx(script, scope := {}, scope)
    stats = pstats.Stats(profiler, stream=io.StringIO())
    stats.sort_stats("calls").print_stats(2).sort_stats("name").print_stats()
    getattr(stats, printer)()
    profile = read(stats.stream.getvalue())
    functions = profile.summaries.functions
    assert "partial-table" not in codes(profile)
    keys = [(each.file or "~", each.line or 0, each.name) for each in functions]
    assert {
        key: (each.calls, {keys[caller.function]: caller.calls for caller in each.callers})
        for key, each in zip(keys, functions, strict=True)
    } == {
        key: (calls, {caller: edge[0] for caller, edge in callers.items()})
        for key, (_, calls, _, _, callers) in stats.stats.items()
    }


def test_text_that_only_speaks_of_profiles_is_passed_over():
    session = (RECORDED / "timeit" / "session.txt").read_text(encoding="utf-8")
    notebook = json.dumps({"cells": [{"text": (REPORT + session).splitlines(True)}]}, indent=1)
    others = {
        "notebook.json": notebook,
        "one-line.json": json.dumps(json.loads(notebook), ensure_ascii=False),
        "module.py": f'"""\n{REPORT}"""',
        "notes.md": "Sort by ncalls  tottime or CPU total.\nIt takes 5 ms per loop.\n[- a -]\n",
        "job.log": "4 threads: ----\nName CPU total\n",
        "failed.txt": (RECORDED / "bottleneck181-pickling" / "error.txt").read_bytes(),
    }
    assert [name for name, content in others.items() if pieces_of(content, name)] == []


def test_an_nsys_log_stays_one():
    log = REPORT + (DATA / "odd" / "nsys-paste.tsv").read_text(encoding="utf-8")
    assert read(log).source == "nsys"


def test_the_limit_on_cells(monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CELLS", "10")
    with pytest.raises(LimitError, match="MULTIPROF_MAX_CELLS"):
        read(REPORT)


def test_a_whole_table_in_seconds_is_rounded_rather_than_partial():
    calls = [
        FunctionEvent(
            id=n, name=f"op{n}", thread=0, start_us=n * 400, end_us=n * 400 + 300, stack=[]
        )
        for n in range(20)
    ]
    averages = EventList(calls)
    averages._build_tree()
    assert codes(read(whole_table(averages.key_averages(), time_unit="s"))) == ["times-rounded"]


def test_callers_count_before_their_table_and_are_refused_without_one():
    profiler = cProfile.Profile()
    profiler.runcall(lambda: sorted(range(9)))
    stream = io.StringIO()
    stats = pstats.Stats(profiler, stream=stream).print_callers()
    with pytest.raises(MalformedError, match="without the table of functions"):
        read(stream.getvalue())
    stats.print_stats()
    functions = read(stream.getvalue()).summaries.functions
    (called,) = (each for each in functions if "sorted" in each.name)
    assert [functions[edge.function].name for edge in called.callers] == ["<lambda>"]


def test_functions_whose_files_cannot_be_decoded_stay_apart():
    text = (
        "2 function calls in 3.000 seconds\n"
        "ncalls  tottime  percall  cumtime  percall filename:lineno(function)\n"
        "     1    1.000    1.000    1.000    1.000 é.py:1(<module>)\n"
        "     1    2.000    2.000    2.000    2.000 è.py:1(<module>)\n"
    )
    profile = read(text.encode("cp1252"))
    assert [function.self_ns for function in profile.summaries.functions] == [10**9, 2 * 10**9]
    assert codes(profile) == ["undecodable-text"]
