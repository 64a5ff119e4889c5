"""Rules on kernels that leave much of the device unused."""

from __future__ import annotations

from functools import partial

import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.selection import with_role
from tensorboard_multiprof.analysis.findings.finding import NOISE_NS, Finding, code, kernel_code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_duration, format_number, format_share
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.knowledge.kernel_families import (
    MATRIX_FAMILIES,
    could_use_tensor_cores,
    family_of,
    generation_of,
    is_layout_transpose,
    is_unfused_elementwise,
    uses_tensor_cores,
)
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Indices, Kind, Profile

# Where the device waits this much for the host, faster kernels only make it wait more.
_HOST_BOUND_SHARE = 0.5
_MORE_BLOCKS = "Give each launch more to do: raise the batch size, or join small calls into one."
_MORE_WARPS = (
    "Let more warps share a multiprocessor: choose another block size, or use fewer registers and "
    "less shared memory. Nsight Compute tells which of them is the limit."
)


def _generation(profile: Profile) -> int | None:
    """The major compute capability: Tensor Cores came with 7, and TF32 with 8."""
    majors = [
        (device.compute_capability or "").partition(".")[0] for device in profile.facts.devices
    ]
    return max((int(major) for major in majors if major.isdecimal()), default=None)


def misses_tensor_cores(profile: Profile, name: str) -> bool:
    return (
        could_use_tensor_cores(name)
        and min(_generation(profile) or 7, generation_of(name) or 7) >= 7
    )


def tensor_core_saving(profile: Profile, time: float) -> int:
    """On Volta and Turing they peak at 8 times the float32 rate; later ones leave next to none."""
    return round(time * 7 / 8 if _generation(profile) == 7 else time)


def tensor_core_change(profile: Profile, name: str, others_use_them: bool = False) -> str:
    generation = _generation(profile) or generation_of(name)
    return advice.for_tensor_cores(job_of(profile), name, generation, others_use_them)


def _kernels(timeline: Timeline) -> Indices:
    """Those whose speed matters to the step."""
    rows = rows_where(timeline.events.of_kind(Kind.KERNEL))
    if not len(rows) or timeline.host_wait >= _HOST_BOUND_SHARE * timeline.duration:
        return rows[:0]
    return timeline.measured(rows)


def _time_alone(timeline: Timeline, rows: Indices) -> float:
    chosen = np.zeros(len(timeline.events), bool)
    chosen[rows] = True
    return timeline.alone(chosen) if len(rows) else 0


def _describe(timeline: Timeline, rows: Indices) -> str:
    """Of the launches of one kernel. Like a finding's own time, it leaves out what overlaps."""
    work, longest = device_work(timeline.profile), timeline.longest(rows)
    owner = int(work.owner[np.searchsorted(work.rows, longest)])
    origin = "" if owner == NONE else f", for {code(timeline.name(owner))},"
    alone = _time_alone(timeline, rows)
    text = f"{kernel_code(timeline.name(longest))}{origin} takes {format_duration(alone)}"
    text += f" in {timeline.often(len(rows), 'call')}"
    summed = timeline.mean(int(timeline.windows.time_during(timeline.events, rows).sum()))
    if summed > 1.05 * alone:
        text += f", or {format_duration(summed)} with what overlaps other work"
    return f"{text}."


@rule
def no_tensor_cores(timeline: Timeline, *, min_share: float = 0.1) -> Finding | None:
    events, rows = timeline.events, _kernels(timeline)
    missing = rows[events.names_where(rows, partial(misses_tensor_cores, timeline.profile))]
    if (time := _time_alone(timeline, missing)) < min_share * timeline.duration:
        return None
    top = timeline.of_costliest_name(missing)
    name = timeline.name(top[0])
    using = _time_alone(timeline, rows[events.names_where(rows, uses_tensor_cores)])
    return Finding(
        rule="no-tensor-cores",
        fix=["no-tensor-cores=0.25"],
        message=f"Matrix work runs without Tensor Cores for {timeline.amount(time)}.",
        saving_ns=tensor_core_saving(timeline.profile, time),
        evidence=[
            _describe(timeline, top)
            if len(top) == len(missing)
            else f"The largest part: {_describe(timeline, top)}",
            f"Kernels known to use them take {format_duration(using)} {timeline.per}."
            if using
            else "No kernel is known to use them.",
        ],
        change=tensor_core_change(timeline.profile, name, others_use_them=using > time),
        link=links.to_row("Show the kernel", "kernel", name),
    )


@rule
def unfused_kernels(timeline: Timeline, *, min_share: float = 0.4) -> Finding | None:
    rows = _kernels(timeline)
    rows = rows[timeline.events.names_where(rows, is_unfused_elementwise)]
    time = _time_alone(timeline, rows)
    if time < min_share * timeline.duration or time * timeline.count < NOISE_NS:
        return None
    top = timeline.of_costliest_name(rows)
    return Finding(
        rule="unfused-kernels",
        fix=["unfused-kernels=0.5"],
        message=f"Elementwise operators, each a kernel of its own, take {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=[
            f"Each of the {timeline.often(len(rows), 'call')} reads and writes whole tensors.",
            f"The largest part: {_describe(timeline, top)}",
        ],
        change=advice.for_unfused(job_of(timeline.profile)),
        link=links.Link(label="Show these kernels", tab="kernel", state={"family": "elementwise"}),
    )


@rule
def layout_transposes(timeline: Timeline, *, min_kernel_share: float = 0.05) -> Finding | None:
    """It also holds where the device waits for the host, since each is one more launch."""
    events = timeline.events
    is_compute = events.of_kind(Kind.KERNEL) & ~with_role(timeline.profile, Role.COLLECTIVE_KERNEL)
    compute = timeline.measured(rows_where(is_compute))
    rows = compute[events.names_where(compute, is_layout_transpose)]
    if not len(rows) or (total := events.duration[rows].sum()) < NOISE_NS:
        return None
    if (share := total / events.duration[compute].sum()) < min_kernel_share:
        return None
    time, top = _time_alone(timeline, rows), timeline.of_costliest_name(rows)
    name = timeline.name(top[0])
    return Finding(
        rule="layout-transposes",
        fix=["layout-transposes=0"],
        message=f"Converting tensors between NCHW and NHWC takes {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=[
            f"Convolutions launch {timeline.often(len(rows), 'such kernel')}, which have "
            f"{format_share(share)} of the compute kernels' time.",
            f"The largest part: {_describe(timeline, top)}",
        ],
        change=advice.for_layout(job_of(timeline.profile), name),
        link=links.to_row("Show the kernel", "kernel", name),
    )


@rule
def low_occupancy(
    timeline: Timeline,
    *,
    min_share: float = 0.1,
    min_occupancy: float = 0.25,
    min_blocks_per_sm: float = 0.5,
) -> Finding | None:
    events, rows = timeline.events, _kernels(timeline)
    rows = rows[~with_role(timeline.profile, Role.COLLECTIVE_KERNEL)[rows]]
    # Matrix kernels keep few warps with many registers each, by design.
    tiled = events.names_where(rows, lambda name: family_of(name) in MATRIX_FAMILIES)
    # torch writes an occupancy of 0 where it cannot work it out.
    launches = [(d.blocks_per_sm or None, d.occupancy or None) for d in events.detail_table]
    blocks, occupancy = np.array(launches, np.float64)[events.details[rows]].T
    is_low = (blocks < min_blocks_per_sm) | ~tiled & (occupancy < min_occupancy)
    if not is_low.any():
        return None
    top = timeline.of_costliest_name(rows[is_low])
    time = _time_alone(timeline, top)
    if time < min_share * timeline.duration or time * timeline.count < NOISE_NS:
        return None

    is_top = is_low & (events.name[rows] == events.name[top[0]])
    used = np.where(tiled, blocks, np.fmin(blocks, occupancy))[is_top]
    mean_used = float(np.average(used, weights=events.duration[top]))
    at = int(np.flatnonzero(is_top)[events.duration[top].argmax()])
    details = events.detail_table[events.details[rows[at]]]
    facts = {
        "{} blocks per multiprocessor": details.blocks_per_sm
        and format_number(details.blocks_per_sm),
        "an occupancy of {}": details.occupancy and format_share(details.occupancy),
        "{} registers per thread": details.registers,
    }
    launch = ", ".join(text.format(value) for text, value in facts.items() if value)
    name = timeline.name(top[0])
    return Finding(
        rule="low-occupancy",
        fix=[f"kernel:{name}={max(mean_used, 0.5):.2g}"] if name else [],
        message=f"{kernel_code(name)} runs for {timeline.amount(time)} "
        f"on about {format_share(mean_used)} of the device.",
        saving_ns=round(time * (1 - mean_used)),
        evidence=[_describe(timeline, top), f"Its longest launch has {launch}."],
        change=_MORE_BLOCKS if blocks[at] < 1 else _MORE_WARPS,
        link=links.to_row("Show the kernel", "kernel", name),
    )
