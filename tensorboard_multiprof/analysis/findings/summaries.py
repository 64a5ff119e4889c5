"""Rules on profiles that hold tables and no timeline."""

from __future__ import annotations

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.timed_rows import known_sum
from tensorboard_multiprof.analysis.findings.finding import NOISE_NS, Finding, code, kernel_code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.kernels import (
    misses_tensor_cores,
    tensor_core_change,
    tensor_core_saving,
)
from tensorboard_multiprof.analysis.kernels.table import KernelParameters, KernelRow, kernels
from tensorboard_multiprof.analysis.operators.table import (
    OperatorParameters,
    function_rows,
    operators,
)
from tensorboard_multiprof.common.units import (
    counted,
    format_bytes,
    format_duration,
    format_number,
    format_share,
)
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.knowledge.kernel_families import (
    family_of,
    is_layout_transpose,
    uses_tensor_cores,
)
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import Profile

NO_TENSOR_CORES_SHARE = 0.1
TRANSPOSES_SHARE = 0.05
DOMINANT_SHARE = 0.3
DOMINANT_KIND_SHARE = 0.5
# In a shorter table, some row always has a large share.
MIN_ROWS = 5
_OPEN_TIMELINE = (
    "Open the capture's timeline (`nsys export --type sqlite`) to see how much is exposed: this "
    "time includes waiting for other ranks, and compute may hide it."
)


def dominant_function(profile: Profile) -> list[Finding]:
    graph = profile.summaries.graph
    if graph is None or len(graph.functions) < MIN_ROWS:
        return []
    functions = function_rows(graph)
    whole = known_sum(row.total_ns for row in functions)
    if not whole:
        return []
    top = max(functions, key=lambda row: row.total_ns or 0)
    if (top.total_ns or 0) >= DOMINANT_SHARE * whole:
        instance = "" if top.instance in (None, top.name) else f" ({code(top.instance or '')})"
        subject, largest = f"One {code(top.name)}{instance} takes", top
    else:
        top = operators(profile, OperatorParameters()).rows[0]
        if (top.total_ns or 0) < DOMINANT_KIND_SHARE * whole:
            return []
        subject = f"The {top.calls} {code(top.name)} functions take"
        same_name = [row for row in functions if row.name == top.name]
        largest = max(same_name, key=lambda row: row.total_ns or 0)
    time = top.total_ns or 0
    passes = {"Forward": top.forward_ns, "Backward": top.backward_ns}
    evidence = [" ".join(f"{n} takes {format_duration(t)}." for n, t in passes.items() if t)]
    if largest is not top:
        took = format_duration(largest.total_ns or 0)
        evidence.append(f"The slowest is {code(largest.instance or largest.name)}, with {took}.")
    if largest.shapes:
        evidence.append(f"Its inputs have the shapes {code(largest.shapes)}.")
    # Functions are timed alone, so they can add up to more than the graph takes.
    step = graph.training_ns or known_sum([graph.forward_ns, graph.backward_ns]) or whole
    if time > step:
        together = format_duration(step)
        evidence.append(f"Each function is timed alone; the graph as a whole takes {together}.")
    return [
        Finding(
            rule="dominant-function",
            message=f"{subject} {format_duration(time)}, "
            f"{format_share(time / whole)} of all functions' time.",
            saving_ns=min(time, step),
            saving_share=min(time / step, 1),
            evidence=evidence,
            change=advice.for_dominant_function(profile.facts.labels),
            link=links.to_row("Show the function", "operator", top.name),
        )
    ]


def _describe(row: KernelRow) -> str:
    time = "" if row.total_ns is None else f"{format_duration(row.total_ns)}, "
    calls = "" if row.calls is None else f", in {counted(row.calls, 'call')}"
    share = format_share(row.share or 0)
    return f"{kernel_code(row.name)} takes {time}{share} of kernel time{calls}."


def _dominant_transfer(profile: Profile) -> list[Finding]:
    table, transfers = profile.summaries.kernels or [], profile.summaries.transfers or []
    kernel_time = known_sum(row.total_ns for row in table)
    # Only an excerpt keeps its own shares, and its rows are not all the kernel time.
    # Neither are those of a job that replays graphs.
    if not kernel_time or not transfers or any(row.share is not None for row in table):
        return []
    if any(warning.code == "graph-kernels-hidden" for warning in profile.warnings):
        return []
    top = max(transfers, key=lambda row: row.total_ns or 0)
    if top.total_ns is None or top.total_ns < max(kernel_time, NOISE_NS):
        return []
    evidence = [f"All kernels together take {format_duration(kernel_time)}."]
    if top.size_bytes:
        rate = format_number(top.size_bytes / top.total_ns)
        evidence.append(f"It moves {format_bytes(top.size_bytes)} at {rate} GB/s.")
    return [
        Finding(
            rule="dominant-transfer",
            message=f"{code(top.name)} takes {format_duration(top.total_ns)}, "
            "more than all kernels.",
            saving_ns=top.total_ns,
            basis="trace",
            evidence=evidence,
            change=advice.for_exposed_copy(job_of(profile), top.name, has_own_stream=False)
            + " If this is only the model being loaded, start recording later."
            * Role.COPY_TO_DEVICE.matches(top.name),
            link=links.Link(label="Show the transfers", tab="kernel", state={"view": "transfers"}),
        )
    ]


def _share(rows: list[KernelRow]) -> float:
    return sum(row.share or 0 for row in rows)


def _of_kernels(rule: str, subject: str, rows: list[KernelRow], change: str) -> Finding:
    return Finding(
        rule=rule,
        message=f"{subject} {format_share(_share(rows))} of kernel time.",
        saving_ns=known_sum(row.total_ns for row in rows),
        basis="trace",
        evidence=[_describe(row) for row in rows[:3]],
        change=change,
        link=links.to_row("Show the kernel", "kernel", rows[0].name),
    )


def kernel_table(profile: Profile) -> list[Finding]:
    """A table cannot tell how much of the job its kernels are, so savings have no share."""
    rows = [
        row for row in kernels(profile, KernelParameters(critical_path=False)).rows if row.share
    ]
    rows.sort(key=lambda row: -(row.share or 0))
    found, job = _dominant_transfer(profile), job_of(profile)
    missing = [row for row in rows if misses_tensor_cores(profile, row.name)]
    if _share(missing) >= NO_TENSOR_CORES_SHARE:
        using = _share([row for row in rows if uses_tensor_cores(row.name)])
        change = tensor_core_change(profile, missing[0].name, using > _share(missing))
        subject = "Matrix work runs without Tensor Cores for"
        found.append(slow := _of_kernels("no-tensor-cores", subject, missing, change))
        slow.saving_ns = slow.saving_ns and tensor_core_saving(profile, slow.saving_ns)
    transposes = [row for row in rows if is_layout_transpose(row.name)]
    if _share(transposes) >= TRANSPOSES_SHARE:
        subject = "Converting between NCHW and NHWC takes"
        change = advice.for_layout(job, transposes[0].name)
        found.append(_of_kernels("layout-transposes", subject, transposes, change))
    if len(rows) < MIN_ROWS:
        return found
    # Sharded training spreads its communication over several kernels, so they count as one.
    collectives = [row for row in rows if family_of(row.name) == "communication"]
    if _share(collectives) >= DOMINANT_SHARE:
        subject = "Communication kernels take"
        found.append(_of_kernels("dominant-kernel", subject, collectives, _OPEN_TIMELINE))
    if _share(rows[:1]) >= DOMINANT_SHARE and rows[0] not in missing + transposes + collectives:
        change = advice.for_dominant_kernel(job, rows[0].name)
        found.append(top := _of_kernels("dominant-kernel", "", rows[:1], change))
        top.message, top.evidence = _describe(rows[0]), [f"Next, {_describe(rows[1])}"]
    return found
