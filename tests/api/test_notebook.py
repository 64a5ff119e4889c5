import pickle
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import tensorboard_multiprof as multiprof
from tests.support.command import result_of
from tests.support.traces import operator, step, write_trace

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "examples/tour.ipynb"
MARKUP = "<img src=x>"


@pytest.fixture
def trace(tmp_path):
    """The fourth of six steps is slow, so that a finding names it."""
    starts = [0, 1000, 2000, 3000, 9000, 10_000, 11_000]
    events = []
    for number in range(6):
        start, end = starts[number : number + 2]
        events += [operator(f"step[{MARKUP}]", start, end), operator(MARKUP, start + 1, end - 1)]
    return write_trace(tmp_path / f"{MARKUP}.json", events)


def test_a_profile_shows_its_headline_and_findings_as_text(trace):
    page = multiprof.load(trace)._repr_html_()
    assert result_of("overview", trace)["headline"] in page
    assert "<code>step[&lt;img src=x&gt;] (4)</code>" in page
    assert "<img" not in page


def test_a_profile_shows_its_warnings_and_that_its_file_is_gone(tmp_path):
    trace = write_trace(tmp_path / "synthetic.json", [step(1, 0, 90), operator("aten::mm", 1, 9)])
    trace.write_bytes(trace.read_bytes()[:-20])
    with pytest.warns(multiprof.ProfileWarning) as issued:
        profile = multiprof.load(trace)
    assert f"Warning: {issued[0].message}" in profile._repr_html_()
    trace.unlink()
    assert "No such file" in profile._repr_html_()


def test_a_result_shows_its_answer_or_why_it_has_none(trace):
    profile = multiprof.load(trace)
    frame = profile.whatif(change=[f"operator:{MARKUP}=0.5"])
    for text in (repr(frame), frame._repr_html_(), repr(pickle.loads(pickle.dumps(frame)))):
        assert frame.attrs["headline"] in text
    assert "<img" not in frame._repr_html_()
    assert type(frame.head()) is pd.DataFrame
    assert "holds no kernels" in repr(profile.kernels())


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_kernel(tmp_path, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    NotebookClient(notebook, timeout=600).execute(cwd=NOTEBOOK.parent)
    shown = [cell.outputs[-1]["data"] for cell in cells]
    assert "The device waits for data" in shown[0]["text/html"]
    text = "\n".join(each["text/plain"] for each in shown)
    for expected in ("whole train step is", "61% less", "candidate is faster", "kernel_ms"):
        assert expected in text
    assert "Empty DataFrame" not in text
