"""Reports that are no kernel summary, and tables that were put together. Figures are synthetic."""

import pytest

from tests.readers.tables.helpers import (
    CALLS_HEADER,
    FORMS,
    HEADER,
    KERNELS,
    STATISTICS,
    codes,
    columns,
    delimited,
    expected,
    figures,
    pieces_of,
    processing,
    profiles_of,
    read,
    slower,
)

CLEAN = delimited([HEADER, *KERNELS])
TIMES = [3, 3000.0, 3000.0, 1000, 5000, 10.0]
UNREAD = {
    "nvtx_pushpop_trace": "Start (ns),Duration (ns),DurNonChild (ns),Name,RangeStack",
    "cuda_api_trace": "Start (ns),Duration (ns),Name,Result,CorrID,Pid,Tid,T-Pri,Thread Name",
}


def unread_table(report):
    header = UNREAD[report].split(",")
    return [header, ["x" if cell == "Name" else 1 for cell in header]]


@pytest.mark.parametrize("report", UNREAD)
@pytest.mark.parametrize("form", ["csv", "column", "json", "json-line", "html"])
def test_a_report_that_is_not_shown_is_named(report, form):
    table = FORMS[form](unread_table(report))
    folders = [
        {f"run_{report}.txt": table, "run_cuda_gpu_kern_sum.csv": CLEAN},
        {"job.log": processing("run", report) + table + processing("run", "gpukernsum") + CLEAN},
        {"renamed.txt": table, "kernels.csv": CLEAN},
    ]
    for folder in folders:
        (profile,) = profiles_of(folder)
        assert figures(profile.summaries.kernels) == expected()
        assert codes(profile) == ["report-not-read"]
        assert f"the report {report}," in profile.warnings[0].message


def test_a_file_is_not_taken_for_what_its_name_alone_says():
    assert figures(read(CLEAN, "um_sum.csv").summaries.kernels) == expected()


def test_the_output_of_nsys_analyze_is_no_profile():
    log = processing("run", "gpu_gaps") + "SKIPPED: run.sqlite does not contain GPU data.\n"
    assert pieces_of(log) == []


def test_mpi_calls_are_no_kernels_under_any_file_name():
    header = ["Time (%)", "Total Time (ns)", "Instances", *STATISTICS, "Source", "Name"]
    summaries = read(delimited([header, [100.0, 9000, *TIMES, "p2p", "MPI_Send"]])).summaries
    assert summaries.kernels is None
    assert [(row.name, row.host_total_ns) for row in summaries.operators] == [("MPI_Send", 9000)]


def test_the_kernels_own_system_calls_stand_in_for_those_of_the_library():
    raw, library = (delimited([CALLS_HEADER, [100.0, 9000, *TIMES, n]]) for n in ("read", "fread"))
    assert [row.name for row in read(raw, "a_syscall_sum.csv").summaries.system_calls] == ["read"]
    (both,) = profiles_of({"a_syscall_sum.csv": raw, "a_osrt_sum.csv": library})
    assert [row.name for row in both.summaries.system_calls] == ["fread"]
    assert codes(both) == ["report-not-read"]


def test_a_small_copy_gets_its_size_from_the_throughput():
    header = "Start (ns),Duration (ns),CorrId,Bytes (MB),Throughput (MB/s),Strm,Name\n"
    rows = ["10,864,1,0.004,4740.739", "900,2000,2,0.000,4.000", "5000,100,3,0.004,9.000"]
    events = read(header + "".join(f"{row},7,[CUDA memset]\n" for row in rows)).events
    assert [events.detail_table[row].size_bytes for row in events.details] == [4096, 8, 4000]


def test_tables_under_one_header_are_told_apart():
    profiles = profiles_of({"a.csv": delimited([HEADER, *KERNELS, *slower(KERNELS)])})
    assert [figures(p.summaries.kernels) for p in profiles] == [
        expected(),
        expected(slower(KERNELS)),
    ]
    assert figures(read(delimited([HEADER, *KERNELS, *KERNELS])).summaries.kernels) == expected()


def test_shares_above_the_whole_give_a_warning():
    profile = read(delimited([HEADER, *sorted(KERNELS * 2, reverse=True)]))
    assert codes(profile) == ["rows-overlap"]
    assert "200%" in profile.warnings[0].message


def test_a_second_table_beside_the_first_is_named():
    left, right = [HEADER, *KERNELS], [HEADER, *slower(KERNELS)]
    profile = read(delimited([[*a, "", *b] for a, b in zip(left, right, strict=True)]))
    assert (figures(profile.summaries.kernels), codes(profile)) == (expected(), ["report-not-read"])


def in_milliseconds(rows):
    header = [cell.replace("(ns)", "(ms)") for cell in HEADER]
    times = (1, 3, 4, 5, 6, 7)
    body = [[f"{c / 1e6:.4f}" if i in times else c for i, c in enumerate(row)] for row in rows]
    return delimited([header, *body])


def test_a_copy_in_a_coarser_unit_counts_once_and_the_finer_is_used():
    coarse = in_milliseconds(KERNELS)
    for folder in ({"a.csv": coarse, "b.csv": CLEAN}, {"job.log": f"{coarse}\n{CLEAN}"}):
        (profile,) = profiles_of(folder)
        assert figures(profile.summaries.kernels) == expected()


def test_another_run_stays_apart_however_close():
    for more_ns, write in ((200, in_milliseconds), (1, lambda rows: delimited([HEADER, *rows]))):
        other = [[row[0], row[1] + more_ns, *row[2:]] for row in KERNELS]
        assert len(profiles_of({"a.csv": write(other), "b.csv": CLEAN})) == 2


@pytest.mark.parametrize(
    "prefix", [lambda n: "(Worker pid=12) ", lambda n: f"[{n * 4.5:8.3f}] "], ids=["ray", "elapsed"]
)
def test_a_loggers_prefix_costs_no_warning(prefix):
    lines = columns([HEADER, *KERNELS]).splitlines(keepends=True)
    profile = read("".join(prefix(number) + line for number, line in enumerate(lines)))
    assert (figures(profile.summaries.kernels), codes(profile)) == (expected(), [])


def test_lines_that_a_spreadsheet_kept_in_one_cell_each():
    saved = delimited([[line] for line in CLEAN.splitlines()], ";")
    assert figures(read(saved).summaries.kernels) == expected()
