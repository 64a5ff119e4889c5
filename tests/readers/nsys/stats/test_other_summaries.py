"""Summaries that keep their own headings. Figures are synthetic."""

import openpyxl
import pytest

from tensorboard_multiprof import api
from tests.readers.tables.helpers import (
    FORMS,
    HEADER,
    KERNELS,
    codes,
    columns,
    delimited,
    expected,
    figures,
    processing,
    profiles_of,
    read,
)
from tests.support.command import multiprof, result_of

CLEAN = delimited([HEADER, *KERNELS])
SIZES = "HtoD Migration size (MB),DtoH Migration size (MB),CPU Page Faults,GPU Page Faults"
HEADERS = {
    "um_sum": f"Virtual Address,{SIZES},Migration Throughput (MB/s)",
    "um_total_sum": "Total HtoD Migration Size (MB),Total CPU Page Faults,Minimum Virtual Address",
    "um_cpu_page_faults_sum": "CPU Page Faults,CPU Instruction Address",
    "mpi_msg_size_sum": "Total Message Volume (B),Instances,Avg (B),Min (B),Max (B),Source,Name",
    "wddm_queue_sum": "Utilization (%),Instances,Avg (ns),Name,Q Type,Node Ord",
}
ROWS = {
    "um_sum": [["0x7F00", 2.097, 1.5, 12, 0, 9000.25], ["0xABCD", None, 4.194, None, None, None]],
    "um_total_sum": [[314.069, 2303, "0x7AA608000000"]],
    "um_cpu_page_faults_sum": [[768, "init(float*, int)"], [1, "0x4011"]],
    "mpi_msg_size_sum": [[9000, 3, 3000.5, 1000, 5000, "p2p", "=MPI_Send"]],
    "wddm_queue_sum": [[12.5, 4, 250, "12", "Render", 0]],
}


def table(report):
    rows = [["" if cell is None else cell for cell in row] for row in ROWS[report]]
    return [HEADERS[report].split(","), *rows]


def kept(profile):
    return [(each.name, each.headings, each.rows) for each in profile.summaries.reports]


@pytest.mark.parametrize("report", HEADERS)
@pytest.mark.parametrize("form", FORMS)
def test_a_summary_keeps_its_headings_numbers_and_text(report, form):
    text = FORMS[form](table(report))
    folders = [
        {f"run_{report}.txt": text, "run_cuda_gpu_kern_sum.csv": CLEAN},
        {"job.log": processing("run", report) + text + processing("run", "gpukernsum") + CLEAN},
        {"renamed.txt": text, "copy.csv": delimited(table(report)), "kernels.csv": CLEAN},
    ]
    for folder in folders:
        (profile,) = profiles_of(folder)
        assert kept(profile) == [(report, table(report)[0], ROWS[report])]
        assert (figures(profile.summaries.kernels), codes(profile)) == (expected(), [])
        assert profile.summaries.operators is None


@pytest.mark.parametrize(
    ("size", "faults", "value"),
    [("314.069", "2,303", 314.069), ("314,069", "2.303", 314.069), ("3.050,4", "2 303", 3050.4)],
)
def test_numbers_in_any_locale(size, faults, value):
    profile = read(columns([table("um_total_sum")[0], [size, faults, "0x10"]]))
    assert (kept(profile)[0][2], codes(profile)) == ([[value, 2303, "0x10"]], [])


@pytest.mark.parametrize("form", ["csv", "tsv", "column", "table"])
def test_an_unknown_summary_is_known_by_the_line_above_it(form):
    rows = [["Link Name", "Sent (MB)", "Drift"], ["mlx 0", 1.5, -3], ["mlx 1", 2, "1,234.5"]]
    title = processing("run", "link_sum") + "\n ** Link Summary (link_sum):\n\n"
    log = title + FORMS[form](rows) + processing("run", "gpukernsum") + CLEAN
    profile = read(log, "job.log")
    assert kept(profile) == [("link_sum", rows[0], [rows[1], ["mlx 1", 2, 1234.5]])]
    assert (figures(profile.summaries.kernels), codes(profile)) == (expected(), [])


def test_a_number_with_two_readings_stays_text():
    profile = read(processing("run", "link_sum") + "Name;Rate\na;1,234\n", "job.log")
    assert (kept(profile)[0][2], codes(profile)) == ([["a", "1,234"]], ["bad-cell"])


def test_a_spreadsheets_units_and_sum_row():
    header = table("um_sum")[0][:4]
    profile = read(delimited([header, ["0x10", "2.5 MB", "1 KB", 3], ["Total", 2.5, "", 3]]))
    assert kept(profile)[0][2] == [["0x10", 2.5, "1 KB", 3]]


def test_a_row_that_is_cut_short_is_left_out_with_a_warning():
    profile = read(delimited(table("um_sum"))[:-6])
    assert kept(profile)[0][2] == ROWS["um_sum"][:1]
    assert "cut short" in profile.warnings[0].message


def test_the_command_the_frame_and_the_workbook(tmp_path):
    folder, names = tmp_path / "run", ["mpi_msg_size_sum", "um_sum"]
    folder.mkdir()
    for name in names:
        (folder / f"run_{name}.csv").write_text(delimited(table(name)))

    listed = result_of("overview", folder)["tables"]
    assert [(each["title"], each["view"]) for each in listed] == [(n, "reports") for n in names]
    cells = result_of("reports", folder, "--report", "um_sum")["rows"]
    assert [cell["text"] or cell["number"] for cell in cells] == [
        cell for row in ROWS["um_sum"] for cell in row
    ]
    assert (
        "It has: mpi_msg_size_sum, um_sum" in multiprof("reports", folder, "--report", "x").errors
    )
    frame = api.load(folder).reports()
    assert frame[frame.heading == "Avg (B)"].number.tolist() == [3000.5]

    output = tmp_path / "out.xlsx"
    assert multiprof("convert", folder, "-o", output).status == 0
    book = openpyxl.load_workbook(output)
    assert book.sheetnames == names
    for name in names:
        assert [list(row) for row in book[name].values] == [table(name)[0], *ROWS[name]]
    assert result_of("reports", output)["rows"] == result_of("reports", folder)["rows"]
