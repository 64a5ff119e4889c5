"""What each report gives, alone and with others."""

import statistics

import pytest

from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import Details, Device, Kind, OperatorSummary
from tensorboard_multiprof.readers.nsys.names import split_range_name
from tests.readers.tables.helpers import (
    CALLS,
    CALLS_HEADER,
    DATA,
    FORMS,
    HEADER,
    KERNELS,
    STATISTICS,
    codes,
    columns,
    delimited,
    expected,
    figures,
    profiles_of,
    read,
)
from tests.support.command import multiprof

COPIES = [
    ["Time (%)", "Total Time (ns)", "Count", *STATISTICS, "Operation"],
    [100.0, 600, 2, 300.0, 300.0, 200, 400, 141.4, "[CUDA memcpy Host-to-Device]"],
]
SIZES = [
    ["Total (MB)", "Count", *(name.replace("ns", "MB") for name in STATISTICS), "Operation"],
    ["536.871", 2, "268.435", "268.435", "268.435", "268.435", "0.000", "[CUDA memcpy HtoD]"],
]


def odd(name):
    return read((DATA / "odd" / name).read_bytes(), name)


def timed(*durations):
    spread = statistics.stdev(durations) if len(durations) > 1 else 0.0
    middle = statistics.mean(durations), statistics.median(durations)
    return [sum(durations), len(durations), *middle, min(durations), max(durations), spread]


@pytest.mark.parametrize(
    "name",
    [
        *("nsys-paste.tsv", "nsys-paste-shift-jis.tsv", "nsys-paste-utf16.txt"),
        *("nsys-paste-spaces.txt", "nsys-paste.xlsx", "nsys-second-sheet.xlsx"),
        "nsys-converted.xlsx",
    ],
)
def test_a_copy_from_the_window_is_an_excerpt_with_its_own_shares(name):
    profile = odd(name)
    kernels = profile.summaries.kernels
    first = [3_546_000_000, 12657, 280184, 35872, 20896, 7_548_000, 615988]
    assert figures(kernels)[0] == [*first, "ampere_sgemm_128x128_nn"]
    assert sum(row.total_ns for row in kernels) == 11_296_000_000
    assert [row.share for row in kernels[:2]] == pytest.approx([0.138, 0.074])
    assert codes(profile) == ["partial-table"]


def test_edited_columns_hold_seconds():
    profile = read("Instances,Name,Total Time,Total Time_edited\n2,k,280.184,0.000280184\n")
    assert profile.summaries.kernels[0].total_ns == 280_184


def test_times_without_a_unit_are_refused():
    with pytest.raises(MalformedError, match=r"line 2, column 'Total Time': '3.546' has no unit"):
        odd("nsys-paste-bare-numbers.tsv")


def test_a_bad_total_is_named_and_follows_from_its_row():
    profile = odd("nsys-paste-bad-cell.tsv")
    assert profile.summaries.kernels[1].total_ns == 2452 * 772_585
    assert "line 3, column 'Total Time': '1.8x4 s'" in profile.warnings[-1].message


def test_a_bad_median_is_unknown():
    profile = read(delimited([HEADER, *KERNELS]).replace("35872.0", "#REF!"))
    assert profile.summaries.kernels[0].median_ns is None
    assert codes(profile) == ["bad-cell"]


def test_a_row_that_contradicts_itself_is_named_and_a_table_that_does_is_refused():
    text = delimited([HEADER, *KERNELS])
    assert "line 2" in read(text.replace("12657", "1265")).warnings[0].message
    with pytest.raises(MalformedError, match="not the calls times the mean"):
        read(text.replace("Avg (ns)", "Avg (us)"))


def test_shares_that_lost_their_fractions_make_no_excerpt():
    rows = [["1,0", 190, 1, 190, 190, 190, 190, 0, f"k{index}"] for index in range(52)]
    profile = read(columns([HEADER, *rows]))
    assert profile.warnings == []
    assert profile.summaries.kernels[0].share is None


def test_clipped_names_stay_separate_rows():
    text = columns([HEADER, *([*row[:-1], "void at::native::f<…"] for row in KERNELS)])
    profile = read(text)
    assert [row.name for row in profile.summaries.kernels] == ["void at::native::f<…"] * 3
    assert codes(profile) == ["names-clipped"]


def test_times_rounded_to_zero_are_unknown():
    header = ",".join(HEADER).replace("(ns)", "(sec)")
    profile = read(f"{header}\n100.0,0.0020,100,0.0000,0.0000,0.0000,0.0001,0.0000,k\n")
    assert figures(profile.summaries.kernels) == [
        [2_000_000, 100, 20_000, None, None, 100_000, None, "k"]
    ]
    assert codes(profile) == ["times-rounded"]


def test_reports_of_2019_take_their_unit_from_the_title():
    names = ["Average", "Minimum", "Maximum", "Name"]
    sections = [
        ("CUDA API Statistics (nanoseconds)", ["Time(%)", "Total Time", "Calls"], "cudaFree"),
        ("CUDA Kernel Statistics (nanoseconds)", ["Time(%)", "Total Time", "Instances"], "k"),
        ("CUDA Memory Operation Statistics (KiB)", ["Total", "Operations"], "[CUDA memset]"),
    ]
    log = "".join(
        f"Generating CUDA API Statistics...\n{title}\n\n"
        + columns([[*lead, *names], [*[100.0, 30, 2][-len(lead) :], 15.0, 10, 20, name]])
        + "\n\n"
        for title, lead, name in sections
    )
    summaries = read(log).summaries
    assert figures(summaries.kernels) == [[30, 2, 15, None, 10, 20, None, "k"]]
    assert [row.name for row in summaries.runtime] == ["cudaFree"]
    assert [(row.size_bytes, row.total_ns) for row in summaries.transfers] == [(30 * 1024, None)]


def test_old_statistics_share_the_unit_of_the_total():
    header = "Time(%),Total Time (ns),Instances,Average,Minimum,Maximum,Name"
    assert read(f"{header}\n100.0,30,2,15.0,10,20,k\n").summaries.kernels[0].max_ns == 20


@pytest.mark.parametrize(
    ("file_name", "call", "table"),
    [
        ("a.csv", "cudaMalloc", "runtime"),
        ("a.csv", "poll", "system_calls"),
        ("a_osrtsum.csv", "getc", "system_calls"),
        ("a_openacc_sum.csv", "Wait@a.c:3", "operators"),
    ],
)
def test_tables_of_calls_are_told_apart(file_name, call, table):
    summaries = read(delimited([CALLS_HEADER, [100, *timed(5), call]]), file_name).summaries
    assert [row.name for row in getattr(summaries, table)] == [call]
    assert summaries.kernels is None


def test_transfers_join_their_times_and_sizes():
    (profile,) = profiles_of({"times.csv": delimited(COPIES), "sizes.txt": columns(SIZES)})
    (row,) = profile.summaries.transfers
    assert (row.name, row.total_ns, row.size_bytes) == (COPIES[1][-1], 600, 536_871_000)


def test_a_combined_report_is_taken_apart():
    rows = [
        [*HEADER[:-1], "Category", "Operation"],
        [50, *timed(50), "CUDA_API", "cudaLaunchKernel"],
        [30, *timed(30), "CUDA_KERNEL", "k"],
        [20, *timed(20), "MEMORY_OPER", "[CUDA memset]"],
    ]
    summaries = read(delimited(rows)).summaries
    tables = summaries.runtime, summaries.kernels, summaries.transfers
    assert [[row.total_ns for row in table] for table in tables] == [[50], [30], [20]]


@pytest.mark.parametrize("form", ["csv", "column"])
def test_kernels_follow_from_their_launches_but_for_the_median(form):
    first, second = (1000, 2000, 6000), (10_000, 14_000)
    rows = [
        [*HEADER[:-1], "GridXYZ", "BlockXYZ", "Name"],
        [27.3, *timed(*first), "  24   64    1", " 256    1    1", "k"],
        [72.7, *timed(*second), "   6   32    5", " 128    1    1", "k"],
    ]
    summaries = read(FORMS[form](rows)).summaries
    spread = round(statistics.stdev(first + second))
    assert figures(summaries.kernels) == [[33_000, 5, 6600, None, 1000, 14_000, spread, "k"]]
    assert [row.grid for row in summaries.kernels_by_launch] == [(24, 64, 1), (6, 32, 5)]


def test_kernels_follow_from_their_execution_times():
    groups = [prefix + name for prefix in "TAQK" for name in STATISTICS]
    header = ["PID", "TID", "DevId", "Count", "QCount", *groups, "API Name", "Kernel Name"]
    row = [1, 1, 0, 2, 0, *[9] * 15, 10.5, 10.5, 10, 11, 0.7, "cudaLaunchKernel", "k"]
    profile = read(delimited([header, row]))
    assert [(k.name, k.total_ns) for k in profile.summaries.kernels] == [("k", 21)]
    assert codes(profile) == ["partial-table"]


RANGE = ":aten::mm, seq = 1, op_id = {}, sizes = [[2, 3], []], input_op_ids = [(1,0), (0,-1)]"


def test_ranges_are_operators_with_their_kernels():
    ranges = [[*HEADER[:-1], "Style", "Range"]]
    ranges += [[50, *timed(100), "PushPop", RANGE.format(number)] for number in (1, 2)]
    lead = ["NVTX Range", "Style", "PID", "TID", "NVTX Inst", "Kern Inst", "Total Time (ns)"]
    kernels = [[*lead, *STATISTICS, "Kernel Name"]]
    kernels += [[name, "", 1, 1, 1, 1, 7, 7, 7, 7, 7, 0, "k"] for name in (RANGE.format(1), "")]
    (profile,) = profiles_of({"a.csv": delimited(ranges), "b.txt": columns(kernels)})
    assert profile.summaries.operators == [
        OperatorSummary(
            name="aten::mm", shapes="[[2, 3], []]", calls=2, host_total_ns=200, device_total_ns=7
        )
    ]
    assert [row.operator for row in profile.summaries.kernels_by_operator] == ["aten::mm", None]
    assert profile.summaries.kernels is None


def test_projected_times_are_said_to_be_so():
    header = "Range,Style,Total Proj Time (ns),Total Range Time (ns),Range Instances,Proj Avg (ns)"
    profile = read(f"{header},Proj Min (ns),Proj Max (ns)\n:step,PushPop,90,50,1,90.0,90,90\n")
    (row,) = profile.summaries.operators
    assert (row.name, row.host_total_ns, row.device_total_ns) == ("step", 50, 90)
    assert codes(profile) == ["projected-times"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("forward, then backward", ("forward, then backward", None)),
        ("aten::t, op_id = 4", ("aten::t", None)),
        ("aten::t, seq = 1, op_id = 4, sizes = [[2, 3], [4…", ("aten::t", None)),
    ],
)
def test_only_the_suffix_is_cut_from_a_range(text, parts):
    assert split_range_name(text) == parts


def test_graph_launches_without_their_kernels_are_pointed_out():
    calls = delimited([CALLS_HEADER, CALLS[0], [*CALLS[1][:-1], "cudaGraphLaunch_v10000"]])
    for count, warnings in ((3, ["graph-kernels-hidden"]), (50, [])):
        kernels = delimited([HEADER, [100, *timed(*[5] * count), "k"]])
        (profile,) = profiles_of({"a.csv": calls, "b.csv": kernels})
        assert codes(profile) == warnings


@pytest.mark.parametrize("form", ["csv", "column", "json"])
@pytest.mark.parametrize("unused", ["", "None"])
def test_the_gpu_trace_becomes_events(form, unused):
    header = "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,Bytes (MB)"
    header += ",SrcMemKd,DstMemKd,Device,Ctx,Strm,Name"
    copy = [1000, 50, 1, *[unused] * 7, 2.5, "Pageable", "Device", "A100 (1)", 1, 7, COPIES[1][-1]]
    kernel = [1100, 30, 2, 4, 2, 1, 128, 1, 1, 32, *[unused] * 3, "A100 (0)", 1, 7, "k<a, b>"]
    profile = read(FORMS[form]([header.split(","), copy, kernel]))
    events = profile.events
    assert events.kind.tolist() == [Kind.MEMCPY, Kind.KERNEL]
    assert (events.origin_ns, events.start.tolist()) == (1000, [0, 100])
    assert events.duration.tolist() == [50, 30]
    assert [events.tracks[track].device for track in events.track] == [1, 0]
    assert [events.detail_table[index] for index in events.details] == [
        Details(size_bytes=2_500_000, pageable=True),
        Details(grid=(4, 2, 1), block=(128, 1, 1), registers=32),
    ]
    assert profile.facts.devices == [Device(index=0, name="A100"), Device(index=1, name="A100")]
    assert profile.warnings == []


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_converted_tables_read_back(unit, suffix, tmp_path):
    names = ["=cmd()", "'quoted", "total"]
    kernels = [[*row[:-1], name] for row, name in zip(KERNELS, names, strict=True)]
    tables = [[HEADER, *kernels], [CALLS_HEADER, *CALLS], COPIES, SIZES]
    tables.append([CALLS_HEADER, [100, *timed(5), "poll"]])
    source, output = tmp_path / "job.log", tmp_path / f"out.{suffix}"
    source.write_text("\n".join(map(delimited, tables)))
    assert multiprof("convert", source, "-o", output, "--unit", unit).status == 0
    profile = read(output.read_bytes(), output.name)
    assert figures(profile.summaries.kernels) == expected(kernels)
    assert profile.warnings == []
    if suffix == "xlsx":
        original = read(source.read_bytes()).summaries
        assert profile.summaries.runtime == original.runtime
        assert profile.summaries.transfers == original.transfers
