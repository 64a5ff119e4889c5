"""A table past the cell limit is refused after little of it is parsed. The data is synthetic."""

import gzip
import io
import marshal
import zipfile

import pytest

from tensorboard_multiprof.errors import LimitError
from tensorboard_multiprof.readers.python import cprofile
from tensorboard_multiprof.readers.tables.lines import Lines
from tests.readers.tables.helpers import FORMS, HEADER, KERNELS, read, workbook

ROWS = 30_000
SHEET = "xl/worksheets/sheet1.xml"
PSTATS = "ncalls  tottime  percall  cumtime  percall filename:lineno(function)\n"
NNABLA = "time scale,m\nparameter_scope,function_name,inputs_shape,args_info,forward,backward\n"


def repeated(form, times):
    """A table of one row, `times` over."""
    one, two = (FORMS[form]([HEADER, *KERNELS[:1] * count]) for count in (1, 2))
    end = next((i for i, (a, b) in enumerate(zip(one, two, strict=False)) if a != b), len(one))
    return one[:end] + two[end : end + len(two) - len(one)] * (times - 1) + one[end:]


LONG = {
    **{form: lambda form=form: repeated(form, ROWS) for form in FORMS},
    "gzip": lambda: gzip.compress(repeated("csv", ROWS).encode(), 1),
    "many tables": lambda: repeated("csv", 100) * (ROWS // 100),
    "nnabla": lambda: NNABLA + "conv,Convolution,[],[],0.5,0.5\n" * ROWS,
    "pstats": lambda: PSTATS + "1    0.001    0.001    0.001    0.001 a.py:1(f)\n" * 4 * ROWS,
}


def calls_of(owner, name, monkeypatch):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(1) or method(*args))
    return calls


@pytest.mark.slow
@pytest.mark.parametrize("form", LONG)
def test_a_long_text_is_refused_early(form, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CELLS", "100000")
    rows = calls_of(Lines, "count_row", monkeypatch)
    with pytest.raises(LimitError, match="MULTIPROF_MAX_CELLS"):
        read(LONG[form]())
    assert len(rows) < ROWS / 6


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "column", "json", "json-line", "html"])
def test_a_table_within_the_limit_is_read_however_long_the_log_around_it(form, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CELLS", "110000")
    log = "epoch 1, step 20, loss 0.5, lr 0.1\n" * 20_000
    assert len(read(repeated(form, 1100) + log, "job.out").summaries.kernels) == 1100


@pytest.mark.parametrize(
    ("prefix", "cell"),
    [("", "<c/>"), ("", "<c />"), ("", '<c\nt="n"></c>'), ("x:", "<x:c/>"), ("x:", "<x:c></x:c>")],
)
def test_a_workbook_of_empty_cells_is_refused_before_it_is_parsed(prefix, cell, monkeypatch):
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = (
        f'<{prefix}worksheet xmlns="{namespace}" xmlns:x="{namespace}"><sheetData>'
        f'<row><c t="inlineStr"><is><t>Total Time</t></is></c></row><row>{cell * 2000}</row>'
        f"</sheetData></{prefix}worksheet>"
    )
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook({"Run": [HEADER]}))) as source,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        for name in source.namelist():
            archive.writestr(name, sheet if name == SHEET else source.read(name))
    monkeypatch.setenv("MULTIPROF_MAX_CELLS", "1000")
    monkeypatch.delattr("openpyxl.load_workbook")
    with pytest.raises(LimitError, match="MULTIPROF_MAX_CELLS"):
        read(stream.getvalue(), "k.xlsx")


@pytest.mark.slow
def test_a_long_cprofile_file_is_refused_early(monkeypatch):
    content = marshal.dumps({("a.py", n, "f"): (1, 1, 0.5, 0.5, {}) for n in range(60_000)})
    monkeypatch.setenv("MULTIPROF_MAX_CELLS", "500000")
    values = calls_of(cprofile.Decoder, "value", monkeypatch)
    with pytest.raises(LimitError, match="MULTIPROF_MAX_CELLS"):
        read(content, "a.prof")
    assert len(values) < 60_000


def test_an_nnabla_workbook_past_the_limit_is_not_passed_over(monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CELLS", "5")
    with pytest.raises(LimitError, match="MULTIPROF_MAX_CELLS"):
        read(workbook({"Run": [line.split(",") for line in NNABLA.splitlines()]}), "p.xlsx")
