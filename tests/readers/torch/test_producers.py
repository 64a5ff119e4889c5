"""Chrome traces of other tools. JAX 0.10 and ONNX Runtime recorded two; the rest are synthetic."""

import gzip
import importlib.util
import json
import re
from pathlib import Path

import pytest

from tensorboard_multiprof.model import Kind
from tensorboard_multiprof.readers.torch.categories import kind_of
from tests.readers.tables.helpers import pieces_of, read
from tests.readers.torch.helpers import DATA, codes, trace
from tests.support.command import multiprof, result_of
from tests.support.traces import event, operator

JAX = gzip.decompress((DATA / "recorded/jax/perfetto_trace.json.gz").read_bytes())
XPROF = trace(json.loads(JAX)["traceEvents"], metadata={"highres-ticks": True})
ONNX = (DATA / "recorded/onnxruntime/profile.json").read_bytes()
SPAN = {"ph": "X", "name": "saxpy", "pid": 6, "tid": 1, "ts": "1201", "dur": "4"}
ROCPROF = trace(
    [
        {},
        {"args": {"name": "CPU HIP API"}, "ph": "M", "pid": 2, "name": "process_name"},
        SPAN | {"args": {"BeginNs": "1201000", "EndNs": "1205000"}},
    ]
)
ONNX_ON_GPU = json.dumps([*json.loads(ONNX), event("Kernel", "sgemm", 0, 5)]).encode()


@pytest.mark.parametrize(
    ("content", "source", "tool"),
    [
        (JAX, "xla", "JAX"),
        (ONNX, "onnxruntime", "ONNX Runtime"),
        (ONNX_ON_GPU, "onnxruntime", "ONNX Runtime"),
        (ROCPROF, "rocprof", "rocprof"),
        (trace([SPAN]), "chrome-trace", "an unknown tool"),
    ],
    ids=range(5),
)
def test_another_tool_s_trace_is_named_and_is_only_a_timeline(content, source, tool):
    profile = read(content)
    assert (pieces_of(content)[0].source, profile.source) == (source, source)
    assert set(profile.events.kind.tolist()) == {Kind.TIMELINE}
    assert codes(profile) == ["other-producer"]
    assert tool in profile.warnings[0].message


def test_torch_s_events_count_even_behind_a_head_that_does_not_tell():
    profile = read(trace([*[SPAN] * 1000, operator("mine", 0, 9)]))
    assert (profile.source, profile.events.kind[-1]) == ("torch", Kind.OPERATOR)


def test_a_range_named_like_another_tool_s_changes_nothing():
    assert read(trace([operator("session_initialization", 0, 9)])).source == "torch"


def test_xprof_s_trace_opens_only_by_its_own_path(tmp_path):
    (tmp_path / "host.trace.json").write_bytes(XPROF)
    assert "host.trace.json is a trace of XLA" in multiprof("overview", tmp_path).errors
    assert result_of("list", tmp_path / "host.trace.json")["rows"][0]["source"] == "xla"


def test_every_category_in_kineto_s_header_is_known():
    torch = importlib.util.find_spec("torch") or pytest.skip("needs torch")
    header = Path(torch.origin).parent / "include/kineto/ActivityType.h"
    names = re.findall(r'\{"([a-z_0-9]+)", ActivityType', header.read_text())
    assert "cuda_event" in names
    assert [name for name in (*names, "xpu_sync") if kind_of(name, "", "") is None] == []
