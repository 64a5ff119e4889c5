import inspect
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tensorboard_multiprof as multiprof
from scripts import api_stub
from tensorboard_multiprof.analysis.views import VIEWS
from tests.support.command import result_of
from tests.support.traces import kernel, launch, operator, step, write_trace

ROOT = Path(__file__).parents[2]


@pytest.fixture
def trace(tmp_path):
    events = [step(1, 0, 1000), operator("aten::mm", 10, 90, shapes=[[8, 4], [4, 2]])]
    events += [launch(1, 20, 25), kernel("gemm", 1, 50, 90)]
    return write_trace(tmp_path / "run" / "worker0.100.pt.trace.json", events)


@pytest.mark.parametrize("name", ["operators", "kernels", "runtime"])
def test_frames_hold_the_command_s_numbers(trace, name):
    frame = getattr(multiprof.load(trace), name)()
    rows = result_of(name, trace)["rows"]
    assert list(frame.columns) == list(rows[0])
    assert frame["calls"].tolist() == [row["calls"] for row in rows]
    assert frame["name"].tolist() == [row["name"] for row in rows]


def test_flags_are_keywords_and_the_rest_of_a_result_is_in_attrs(trace):
    profile = multiprof.load(trace)
    assert profile.operators(group_by="shape")["shapes"][0] == "[[8, 4], [4, 2]]"
    steps = profile.overview()
    assert steps.filter(like="breakdown_ns.").sum(axis=1).tolist() == steps["duration_ns"].tolist()
    assert steps.attrs["source"] == "torch"
    with pytest.raises(multiprof.MultiprofError, match="group_by"):
        profile.operators(group_by="colour")


def test_what_is_unknown_is_missing_and_an_empty_table_has_columns(trace):
    profile = multiprof.load(trace)
    assert profile.operators()["forward_ns"].isna().all()
    assert profile.transfers()["total_ns"].tolist() == []


def test_a_repair_is_a_python_warning(trace):
    trace.write_bytes(trace.read_bytes()[:-40])
    with pytest.warns(multiprof.ProfileWarning) as issued:
        profile = multiprof.load(trace)
    assert trace.name in str(issued[0].message)
    assert issued[0].filename == __file__
    assert "truncated" in [warning["code"] for warning in profile.warnings]


def test_choosing_among_several(trace):
    shutil.copy(trace, trace.with_name("worker1.100.pt.trace.json"))
    with pytest.raises(multiprof.MultiprofError, match="profile=ID"):
        multiprof.load(trace.parent)
    listed = multiprof.list_profiles(trace.parent)
    assert multiprof.load(trace.parent, listed["id"][1]).worker == "worker1"


def test_a_step_is_a_name_or_a_number(trace):
    profile = multiprof.load(trace)
    named = profile.kernels(step="ProfilerStep#1")
    assert named["name"].tolist() == ["gemm"]
    assert profile.kernels(step=1).equals(named)
    assert profile.kernels(step=named["calls"].min()).equals(named)  # A NumPy integer.
    with pytest.raises(multiprof.MultiprofError, match="'6' names no"):
        profile.kernels(step=6)


def test_stacks_are_rows_with_the_command_s_numbers(trace):
    profile = multiprof.load(trace)
    frame = profile.stacks(over="operators", weight="host")
    result = result_of("stacks", trace, "--over", "operators", "--weight", "host")
    assert frame.to_dict("records") == result["rows"] != []
    assert profile.result("stacks", over="operators", weight="host") == result
    assert list(profile.stacks(over="python").columns) == ["stack", "self_ns"]


def test_every_reading_command_is_a_method_with_its_flags(trace):
    profile = multiprof.load(trace)
    for name, view in VIEWS.items():
        if view.command and name not in ("compare", "runs"):
            keywords = inspect.signature(getattr(profile, name.replace("-", "_"))).parameters
            assert tuple(keywords) == view.parameters.__struct_fields__


def test_the_stub_is_up_to_date():
    written = api_stub.STUB.read_text(encoding="utf-8")
    assert written == api_stub.stub_text(), "run: python -m scripts.api_stub"


@pytest.mark.slow
def test_mypy_rejects_what_is_misspelt(tmp_path):
    right = [
        "import tensorboard_multiprof as multiprof",
        "profile = multiprof.load('logs')",
        "profile.operators(group_by='shape').nlargest(5, 'host_self_ns')",
        "profile.kernels(step=6)",
        "profile.stacks(over='modules').nlargest(5, 'self_ns')",
        "profile.whatif(change=['host=0.5', 'no-syncs']).attrs['predicted_ns']",
        "multiprof.runs('logs', model_flops={'before': 1e12})",
    ]
    wrong = [
        "multiprof.laod('logs')",
        "profile.operatros()",
        "profile.operators(groupby='shape')",
        "profile.operators(group_by='colour')",
        "profile.kernels(step=1.5)",
        "profile.stacks(weight='colour')",
        "multiprof.compare('a', 'b', group_by='colour')",
    ]
    script = tmp_path / "script.py"
    script.write_text("\n".join(right + wrong))
    command = [sys.executable, "-m", "mypy", script]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    rejected = map(int, re.findall(r"script\.py:(\d+): error:", report))
    assert [(right + wrong)[number - 1] for number in rejected] == wrong, report


@pytest.mark.slow
def test_the_wheel_holds_the_types(tmp_path):
    shutil.copytree(ROOT / "tensorboard_multiprof", tmp_path / "tensorboard_multiprof")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name.removeprefix("tensorboard_multiprof/") for name in archive.namelist()}
    assert {"py.typed", "api/methods.pyi"} <= held


@pytest.mark.slow
def test_every_public_name_exists():
    assert all(getattr(multiprof, name) for name in multiprof.__all__)
