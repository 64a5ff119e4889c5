import cProfile
import csv
from pathlib import Path

import openpyxl
import pytest

from tests.support.command import multiprof, result_of
from tests.support.traces import kernel, launch, operator, write_trace

SAMPLES = Path(__file__).parents[2] / "sample_logs"
RECORDED = Path(__file__).parents[1] / "data" / "recorded"
TIMES = ("name", "calls", "total_ns", "mean_ns", "median_ns", "min_ns", "max_ns", "stddev_ns")


def kernel_values(path):
    return [[row[column] for column in TIMES] for row in result_of("kernels", path)["rows"]]


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_kernels_read_back_to_the_same_values(trace, tmp_path, suffix, unit):
    output = tmp_path / f"out.{suffix}"
    result_of("convert", trace, "-o", output, "--unit", unit)
    # The table reader takes colour codes for a terminal's, wherever they stand.
    plain = [[name.replace("\x1b[31m", ""), *rest] for name, *rest in kernel_values(trace)]
    assert kernel_values(output) == plain


def test_a_workbook_has_numbers_units_filters_and_no_formulas(trace, tmp_path):
    result_of("convert", trace, "-o", tmp_path / "out.xlsx", "--unit", "us")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert {"Kernels", "Operators", "Runtime", "Steps"} <= set(book.sheetnames)
    sheet = book["Kernels"]
    assert [cell.value for cell in sheet[1][:3]] == ["Name", "Calls", "Total (us)"]
    assert [cell.value for cell in sheet[2][:3]] == ["gemm", 2, 77.25]
    assert (sheet["A3"].value, sheet["A3"].data_type) == ("=1+1", "s")
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)


def test_shares_hold_no_rounding_noise(tmp_path):
    table = tmp_path / "kernels.csv"
    table.write_text("Time (%),Total Time (ns),Instances,Name\n92.6,926,1,gemm\n7.4,74,1,relu\n")
    result_of("convert", table, "-o", tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["Share (%)"] for row in rows] == ["92.6", "7.4"]


def test_a_table_with_the_long_shares_of_earlier_releases_opens(tmp_path):
    table = tmp_path / "kernels.csv"
    table.write_text(
        "Name,Calls,Total (ms),Mean (ms),Share (%)\n"
        "gemm,1,0.926,0.926,92.59999999999999300\nrelu,1,0.074,0.074,7.40000000000000100\n"
    )
    rows = result_of("kernels", table)["rows"]
    assert [row["share"] for row in rows] == pytest.approx([0.926, 0.074])


def test_a_csv_holds_one_table_and_names_the_others(trace, tmp_path):
    (warning,) = result_of("convert", trace, "-o", tmp_path / "kernels.csv")["warnings"]
    assert "operators" in warning["message"]
    result_of("convert", trace, "-o", tmp_path / "host.csv", "--table", "operators")
    assert "aten::mm,1,0.08," in (tmp_path / "host.csv").read_text()


def test_a_saved_table_of_runtime_calls_is_not_taken_for_kernels(trace, tmp_path):
    result_of("convert", trace, "-o", tmp_path / "out.csv", "--table", "runtime")
    assert result_of("kernels", tmp_path / "out.csv")["rows"] == []
    assert result_of("runtime", tmp_path / "out.csv")["rows"][0]["name"] == "cudaLaunchKernel"


def test_nothing_is_overwritten_unasked_and_an_input_never(trace, tmp_path):
    output = tmp_path / "out" / "table.csv"
    assert "cannot be written" in multiprof("convert", trace, "-o", output).errors
    output.parent.mkdir()
    output.write_text("mine")
    assert "--force" in multiprof("convert", trace, "-o", output).errors
    assert output.read_text() == "mine"

    result_of("convert", trace, "-o", output, "--force")
    converted = output.read_bytes()
    for path in (output, output.parent):
        assert "is an input" in multiprof("convert", path, "-o", output, "--force").errors
    assert output.read_bytes() == converted


@pytest.mark.slow
def test_every_sample_converts(tmp_path):
    rows = result_of("list", SAMPLES)["rows"]
    assert {"torch", "nnabla", "nsys"} <= {row["source"] for row in rows}
    for row in rows:
        output = tmp_path / f"{row['id']}.xlsx"
        assert result_of("convert", SAMPLES, "--profile", row["id"], "-o", output)["rows"]


def test_no_other_table_reads_back_as_kernels(tmp_path):
    events = [operator("op", 0, 90), launch(1, 10, 20, name="run_program")]
    events.append(kernel("dma", 1, 30, 40, category="gpu_memcpy", args={"bytes": 64}))
    trace = write_trace(tmp_path / "synthetic.json", events)
    for table in ("runtime", "transfers"):
        output = tmp_path / f"{table}.csv"
        result_of("convert", trace, "-o", output, "--table", table)
        assert result_of("kernels", output)["rows"] == []
        assert [row["total_ns"] for row in result_of(table, output)["rows"]] == [10_000]
    result_of("convert", RECORDED / "nnabla-lenet/profile.csv", "-o", tmp_path / "nnabla.csv")
    assert "not a profile" in multiprof("kernels", tmp_path / "nnabla.csv").errors


def test_kernels_that_are_named_like_runtime_calls_stay_kernels(tmp_path):
    trace = write_trace(tmp_path / "synthetic.json", [kernel("cudaAdd", 1, 0, 5)])
    result_of("convert", trace, "-o", tmp_path / "out.csv")
    assert kernel_values(tmp_path / "out.csv") == kernel_values(trace)


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_transfers_without_times_read_back(tmp_path, suffix):
    sizes, output = tmp_path / "sizes.csv", tmp_path / f"out.{suffix}"
    sizes.write_text(
        "Total (KiB),Count,Avg (KiB),Min (KiB),Max (KiB),Operation\n4.00,2,2,2,2,[CUDA memset]\n"
    )
    result_of("convert", sizes, "-o", output)
    (row,) = result_of("transfers", output)["rows"]
    assert (row["calls"], row["size_bytes"], row["total_ns"]) == (2, 4096, None)


def test_python_profiles_and_benchmarks_are_converted(tmp_path):
    profiler = cProfile.Profile()
    profiler.runcall(sorted, range(9))
    profiler.dump_stats(tmp_path / "job.prof")
    (tmp_path / "session.txt").write_text(
        "In [1]: %timeit f()\n"
        "50.4 us ± 1 us per loop (mean ± std. dev. of 7 runs, 10 loops each)\n",
        encoding="utf-8",
    )
    for name, wanted in (("job.prof", "builtins.sorted"), ("session.txt", "f(),50.4,1,")):
        result_of("convert", tmp_path / name, "-o", tmp_path / "out.csv", "--force", "--unit", "us")
        assert wanted in (tmp_path / "out.csv").read_text()
