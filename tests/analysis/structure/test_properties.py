"""Random traces, against plain loops that restate the definitions."""

from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.support.traces import ORIGIN, US, kernel, launch, operator, profile_of, step

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
spans = st.tuples(st.integers(0, 60), st.integers(0, 40)).map(lambda s: (s[0], s[0] + s[1]))
host_calls = st.lists(
    st.tuples(
        st.sampled_from(["a", "a", "b", "enumerate(DataLoader)#x"]), spans, st.integers(1, 2)
    ),
    min_size=1,
    max_size=20,
)
device_calls = st.lists(
    st.tuples(
        st.sampled_from(
            [("gemm", "kernel"), ("ncclKernel", "kernel"), ("c", "gpu_memcpy"), ("s", "gpu_memset")]
        ),
        spans,
        st.none() | spans,
    ),
    max_size=10,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("traces")


def events_of(host, device):
    events = [operator(name, *span, tid=tid) for name, span, tid in host]
    for correlation, ((name, category), span, launched) in enumerate(device, 1):
        events.append(kernel(name, correlation, *span, category=category))
        if launched:
            events.append(launch(correlation, *launched))
    return events


def plain_forest(events):
    """The roots of every thread's tree, built with a stack."""
    host = [dict(e, children=[]) for e in events if e["cat"] in ("cpu_op", "cuda_runtime")]
    host.sort(key=lambda e: (e["tid"], e["ts"], -e["dur"], e["cat"] != "cpu_op"))
    roots, stack = [], []
    for call in host:
        while stack and not (
            stack[-1]["tid"] == call["tid"]
            and call["ts"] < (end := stack[-1]["ts"] + stack[-1]["dur"])
            and call["ts"] + call["dur"] <= end
        ):
            stack.pop()
        (stack[-1]["children"] if stack else roots).append(call)
        stack.append(call)
    return roots


def plain_operators(events):
    work = {e["args"]["correlation"]: e["dur"] for e in events if "stream" in e["args"]}
    table = Counter()

    def visit(call, owner):
        """Returns the device time launched in this call and below."""
        children = call["children"]
        if call["cat"] == "cuda_runtime":
            launched = work[call["args"]["correlation"]]
            table[owner, "device_self_ns"] += launched * US
            return launched + sum(visit(child, owner) for child in children)
        name = call["name"]
        while len(children) == 1 and children[0]["name"] == name:
            children = children[0]["children"]
        launched = sum(visit(child, name) for child in children)
        table[name, "calls"] += 1
        table[name, "host_total_ns"] += call["dur"] * US
        table[name, "host_self_ns"] += (call["dur"] - sum(c["dur"] for c in children)) * US
        table[name, "device_total_ns"] += launched * US
        return launched

    for root in plain_forest(events):
        visit(root, None)
    return table


@pytest.mark.slow
@seeded
@given(host_calls, device_calls)
def test_operators_match_a_plain_tree_walk(folder, host, device):
    events = events_of(host, device)
    expected = plain_operators(events)
    result = operators(profile_of(folder, events), OperatorParameters())

    assert {row.name for row in result.rows} == {name for name, _, _ in host}
    for row in result.rows:
        for column in ("calls", "host_total_ns", "host_self_ns"):
            assert getattr(row, column) == expected[row.name, column]
        for column in ("device_self_ns", "device_total_ns"):
            assert getattr(row, column) == (expected[row.name, column] if device else None)
    if device:
        attributed = sum(row.device_self_ns for row in result.rows)
        assert attributed + result.unattributed_ns == sum(e - s for _, (s, e), _ in device) * US


PRIORITY = {
    "kernel": lambda e: e["name"] == "gemm",
    "memcpy": lambda e: e["cat"] == "gpu_memcpy",
    "memset": lambda e: e["cat"] == "gpu_memset",
    "communication": lambda e: e["name"] == "ncclKernel",
    "runtime": lambda e: e["cat"] == "cuda_runtime",
    "dataloader": lambda e: e["name"].startswith("enumerate"),
    "host": lambda e: e["cat"] == "cpu_op",
}


@pytest.mark.slow
@seeded
@given(host_calls, device_calls, st.sets(st.integers(1, 90), min_size=1, max_size=4))
def test_every_instant_of_a_step_goes_to_one_category(folder, host, device, cuts):
    edges = [0, *sorted(cuts)]
    marks = [step(n, edges[n], edges[n + 1]) for n in range(len(cuts))]
    events = events_of(host, device)
    result = overview(profile_of(folder, marks + events), StepParameters())

    assert len(result.steps) == len(marks)
    # The first step waits for earlier work only if it launches work of its own.
    is_launching = any(at and at[0] < edges[1] for _, _, at in device)
    first = (result.steps[0].start_ns // US) if is_launching else 0
    assert first == 0 or first in {t for _, (s, e), _ in device for t in (s, e)}
    previous_end = first
    for number, found in enumerate(result.steps):
        start = max(edges[number], previous_end)
        launched = [
            e for _, (_, e), at in device if at and edges[number] <= at[0] < edges[number + 1]
        ]
        previous_end = max(start, edges[number + 1], *launched)
        expected = dict.fromkeys([*PRIORITY, "other"], 0)
        for instant in range(ORIGIN + start, ORIGIN + previous_end):
            running = [e for e in events if e["ts"] <= instant < e["ts"] + e["dur"]]
            part = next((p for p, test in PRIORITY.items() if any(map(test, running))), "other")
            expected[part] += US
        assert msgspec.structs.asdict(found.breakdown_ns) == expected
        assert sum(expected.values()) == found.duration_ns
    assert sum(msgspec.structs.astuple(result.typical.breakdown_ns)) == result.typical.duration_ns
