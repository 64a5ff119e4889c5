"""The advice of every view, on every kind of profile."""

from contextlib import suppress
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.view import ProfileView
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.recording_hints import Need, hint_for
from tensorboard_multiprof.model import Profile
from tests.support.nsys_export import Export
from tests.support.traces import event, kernel, launch, operator, profile_of, read_file

ROOT = Path(__file__).parents[2]


def export(folder, kernel_name):
    made = Export()
    made.kernel(kernel_name, 20, 30, made.call("cudaLaunchKernel", 0, 10))
    return read_file(made.save(folder / "report.sqlite"))


def other_producer(folder):
    path = folder / "trace.json"
    path.write_text('[{"ph": "X", "name": "render", "pid": 1, "tid": 1, "ts": 0, "dur": 5}]')
    return read_file(path)


def saved(path):
    return lambda folder: read_file(ROOT / "sample_logs" / path)


def absences(profile):
    """Of each view that needs no parameter."""
    found = {}
    for name, view in VIEWS.items():
        of_one = view if isinstance(view, ProfileView) else view.part
        if any(field.required for field in msgspec.structs.fields(of_one.parameters)):
            continue
        with suppress(UsageError):
            found[name] = of_one.function(profile, of_one.parameters()).absent
    return {name: absent for name, absent in found.items() if absent}


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (saved("nnabla-lenet/profile.csv"), {"trace_outline": "nsys profile", "memory": None}),
        (
            saved("nsys-ampere/kernel-summary.tsv"),
            {"trace_outline": "nsys export", "operators": "--report nvtx_sum", "modules": None},
        ),
        (
            lambda folder: export(folder, "julia_kernel"),
            {"operators": "NVTX ranges", "syscalls": "osrt", "memory": None, "transfers": None},
        ),
        (
            lambda folder: export(folder, "void at::native::reduce_kernel"),
            {"efficiency": "autograd-shapes-nvtx", "memory": "multiprof run --memory"},
        ),
        (saved("python-cprofile/train.prof"), {"modules": "multiprof run --stacks"}),
        (other_producer, {"kernels": "nsys profile", "operators": None}),
    ],
    ids=["nnabla", "nsys tables", "nsys export", "nsys export of torch", "cProfile", "other"],
)
def test_other_tools_get_advice_of_their_own_and_no_torch_code(tmp_path, make, expected):
    advice = {name: absent.how_to_record for name, absent in absences(make(tmp_path)).items()}
    assert len(advice) > 8
    assert [name for name, code in advice.items() if "torch." in (code or "")] == []
    for name, words in expected.items():
        assert words in advice[name] if words else advice[name] is None


def test_another_producers_job_is_not_said_to_lack_what_was_not_read(tmp_path):
    assert absences(other_producer(tmp_path))["kernels"].reason == (
        "Only the timeline is read from a trace of an unknown tool. See the Trace tab."
    )


def test_an_option_that_was_on_is_not_advised(tmp_path):
    bare = absences(profile_of(tmp_path, [operator("aten::add", 0, 9)]))
    assert "with_stack=True" in bare["modules"].how_to_record
    assert "ProfilerActivity.CUDA" in bare["transfers"].how_to_record
    frame = event("python_function", "train.py(1): main", 0, 20)
    events = [frame, operator("aten::add", 0, 9), launch(1, 1, 2), kernel("add", 1, 3, 4)]
    full = absences(profile_of(tmp_path, events))
    assert {full[name].how_to_record for name in ("modules", "transfers", "efficiency")} == {None}


def test_stacks_without_modules_need_a_newer_torch(tmp_path):
    called = operator("aten::add", 0, 9, args={"Call stack": "train.py(5): main"})
    assert "--upgrade torch" in absences(profile_of(tmp_path, [called]))["modules"].how_to_record


def test_a_printed_table_needs_a_saved_trace():
    assert "tensorboard_trace_handler" in lacking(Profile("torch"), "memory", "").how_to_record


@pytest.mark.parametrize("source", ["torch", "nsys", "nnabla", "cprofile", "benchmark", "rocprof"])
def test_every_need_has_code_or_a_word_on_why_not(source):
    hints = [hint_for(Profile(source), need) for need in get_args(Need)]
    assert all(hint.code or hint.limit for hint in hints)
