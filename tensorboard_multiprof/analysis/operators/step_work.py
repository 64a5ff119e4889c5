"""The matrix work of the mean step, and how much of it could be counted."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import compress

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.operators.flops import CallGroup, measure_events
from tensorboard_multiprof.analysis.operators.matrix_calls import (
    calls_without_rule,
    counted_calls,
    only_launches_timed,
)
from tensorboard_multiprof.analysis.structure.attribution import device_total_times, device_work
from tensorboard_multiprof.analysis.structure.device_use import used_devices
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest, roll_up
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_share
from tensorboard_multiprof.knowledge.flops.kernel_precision import kernel_precision
from tensorboard_multiprof.knowledge.flops.peaks import Gpu, known_gpu
from tensorboard_multiprof.knowledge.flops.torch_rules import is_matrix_operator
from tensorboard_multiprof.knowledge.flops.work import Precision
from tensorboard_multiprof.knowledge.kernel_families import family_of, is_matrix_work
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Kind, Profile

_ENOUGH = 0.8
"""The part of the matrix work that must be counted."""
_ENOUGH_WITH_UNKNOWN = 0.5
"""The same, if kernels of no known kind were all matrix work."""
_MAIN_PRECISION = 0.1
"""A precision with less of the work does not set the peak."""
_MOST_CUT = 0.1
_WORTH_A_NOTE = 0.02


class StepWork(msgspec.Struct, kw_only=True):
    """Per step and device."""

    time_ns: int
    steps: int
    """0 where the time is a span without steps."""
    step_class: str | None = None
    """If all the steps are of one."""
    range_name: str | None = None
    """If they are no steps of the job, but the calls of this range."""
    devices: int = 0
    device_names: list[str] = []
    flops: float | None = None
    """None where too little was counted."""
    shortfall: str = ""
    """Why it is None, as a clause."""
    counted_share: float | None = None
    notes: list[str] = []
    """What the count holds or lacks."""
    gpu: str | None = None
    precision: Precision | None = None
    is_precision_assumed: bool = False
    peak_tflops: float | None = None


@dataclass(frozen=True)
class _Times:
    """Of device work or, on a CPU, of operators."""

    all: int
    counted: int
    missed: int
    """Matrix work without a count."""
    unknown: int = 0
    """Work that may be matrix work."""
    in_graphs: int = 0


def _matrix_calls(profile: Profile) -> tuple[Indices, Indices]:
    """Those with a count, and those without."""
    known = counted_calls(profile)
    is_matrix = events_of(profile).names_where(known.rows, is_matrix_operator)
    without = np.append(known.rows[is_matrix & (known.work == NONE)], calls_without_rule(profile))
    return known.rows[is_matrix & (known.work != NONE)], without


def _inside(profile: Profile, rows: Indices, calls: Indices) -> Flags:
    """For each row, whether it is one of the calls or lies in one."""
    flags = np.zeros(len(events_of(profile)), bool)
    flags[calls] = True
    inside: Flags = nearest(call_tree(profile).parent, rows, flags) != NONE
    return inside


def _device_times(profile: Profile, own: Flags) -> _Times:
    events, work = events_of(profile), device_work(profile)
    rows, owner, launch = work.rows[own], work.owner[own], work.launch[own]
    counted, without = (_inside(profile, owner, calls) for calls in _matrix_calls(profile))
    is_kernel = events.of_kind(Kind.KERNEL)[rows]
    is_kernel &= ~with_role(profile, Role.COLLECTIVE_KERNEL)[rows]
    is_graph = events.of_kind(Kind.GRAPH)[rows]
    missed = ~counted & (
        is_graph | is_kernel & (without | events.names_where(rows, is_matrix_work))
    )
    unknown = is_kernel & events.names_where(rows, lambda name: family_of(name) == "other")
    unknown &= ~counted & ~missed & ~take(with_role(profile, Role.TENSOR_OPERATOR), owner, False)
    in_graphs = is_graph | take(with_role(profile, Role.GRAPH_LAUNCH), launch, False)
    duration = events.duration[rows]
    parts = (counted, missed, unknown, in_graphs & (missed | unknown))
    return _Times(int(duration.sum()), *(int(duration[part].sum()) for part in parts))


def _host_times(profile: Profile, chosen: Flags, all_ns: int) -> _Times:
    duration = events_of(profile).duration
    return _Times(all_ns, *(int(duration[c[chosen[c]]].sum()) for c in _matrix_calls(profile)))


def _lacks_records(profile: Profile, chosen: Flags) -> bool:
    """Whether much of the work that was launched is not in the recording."""
    work, calls = device_work(profile), _matrix_calls(profile)[0]
    if not len(work.rows):
        return only_launches_timed(profile)
    is_lost = device_total_times(profile)[calls[chosen[calls]]] == 0
    replays = rows_where(with_role(profile, Role.GRAPH_LAUNCH) & chosen)
    return bool(
        is_lost.sum() > (1 - _ENOUGH) * len(is_lost) or ~np.isin(replays, work.launch).all()
    )


def _shortfall(profile: Profile, chosen: Flags, times: _Times) -> str:
    if any(warning.code == "trace-sampled" for warning in profile.warnings):
        return "events were taken out of the trace"
    if _lacks_records(profile, chosen):
        return "the recording lacks the kernels of some matrix work"
    matrix = times.counted + times.missed
    enough = max(_ENOUGH * matrix, _ENOUGH_WITH_UNKNOWN * (matrix + times.unknown), 1)
    if times.counted >= enough:
        return ""
    if 2 * times.in_graphs > times.missed + times.unknown:
        return "CUDA graphs record no shapes"
    if not any(details.shapes for details in events_of(profile).detail_table):
        return "shapes were not recorded"
    if not times.missed + times.unknown:
        return "no operator is a known matrix product, convolution or attention"
    return "other matrix work has no rule for its FLOPs, or lacks the arguments for one"


def _notes(profile: Profile, chosen: Flags, calls: list[CallGroup], times: _Times) -> list[str]:
    notes = []
    total = sum(each.count * each.work.flops for each in calls)
    if (missed := times.missed / (times.counted + times.missed)) >= _WORTH_A_NOTE:
        notes.append(
            f"{format_share(missed)} of the matrix work's time has no count, so it is low."
        )
    causal = sum(each.count * each.work.flops for each in calls if each.work.is_causal)
    if causal > _WORTH_A_NOTE * total:
        share = format_share(causal / total)
        notes.append(f"Causal attention, {share} of the FLOPs, is counted in full.")
    forward = rows_where(with_role(profile, Role.FORWARD_LAYER) & chosen)
    if _inside(profile, forward, rows_where(with_role(profile, Role.BACKWARD_NODE))).any():
        notes.append(
            "The backward pass recomputes layers, and their FLOPs count too. That makes this the "
            "hardware's utilization (HFU); the model's own FLOPs give a lower MFU."
        )
    return notes


def _time_by_precision(profile: Profile, kernels: Indices) -> Counter[Precision | None]:
    """Of the matrix kernels, by what their names tell."""
    events = events_of(profile)
    kernels = kernels[events.names_where(kernels, is_matrix_work)]
    time = np.bincount(events.name[kernels], events.duration[kernels])
    weights: Counter[Precision | None] = Counter()
    for name in np.flatnonzero(time).tolist():
        weights[kernel_precision(events.names[name])] += int(time[name])
    return weights


def _set_peak(result: StepWork, gpu: Gpu, weights: Counter[Precision | None]) -> None:
    """The highest of the main precisions' peaks, so that slow types never raise the figure."""
    peaks, total = gpu.peaks(), weights.total()
    main = [each for each, part in weights.items() if each and part >= _MAIN_PRECISION * total]
    if not main or 2 * weights[None] > total:
        main, result.is_precision_assumed = ["bf16" if "bf16" in peaks else "fp16"], True
    result.precision = max(main, key=lambda each: (peaks.get(each, np.inf), weights[each]))
    result.gpu, result.peak_tflops = gpu.model, peaks.get(result.precision)


def _select(profile: Profile, windows: Intervals, marks: Intervals | None) -> tuple[Flags, Flags]:
    """The host's calls that belong to the windows, and the pieces of device work that do."""
    events, work = events_of(profile), device_work(profile)
    ran_inside = windows.holds(events.start[work.rows])
    if marks is None and len(work.rows):
        # A launch comes before its work, and so may lie before the device's span.
        callers = work.origin[ran_inside]
        return roll_up(
            call_tree(profile).parent, callers, np.ones(len(callers), int)
        ) > 0, ran_inside
    chosen = (marks or windows).holds(events.start)
    return chosen, np.where(work.origin == NONE, ran_inside, work.launched_by(chosen))


def _cuts_calls(profile: Profile, windows: Intervals) -> bool:
    """A call's FLOPs count whole or not at all, so those at the edges must be a small part."""
    events, work, calls = events_of(profile), device_work(profile), _matrix_calls(profile)[0]
    rows = work.rows[_inside(profile, work.owner, calls)] if len(work.rows) else calls
    inside, duration = windows.time_during(events, rows), events.duration[rows]
    return bool(duration[(inside > 0) & (inside < duration)].sum() > _MOST_CUT * inside.sum())


def step_work(profile: Profile, windows: Intervals, marks: Intervals | None) -> StepWork:
    """`marks` are the host's part of the steps in `windows`. None where those are no steps."""
    events, work = events_of(profile), device_work(profile)
    chosen, own = _select(profile, windows, marks)
    steps = len(marks) if marks else 0
    result = StepWork(time_ns=round(windows.length / max(steps, 1)), steps=steps)
    kernels = work.rows[own & events.of_kind(Kind.KERNEL, Kind.GRAPH)[work.rows]]
    # A device that only takes a copy has no share in the FLOPs.
    computes = np.isin(np.unique(events.device_of(work.rows)), events.device_of(kernels))
    devices = list(compress(used_devices(profile), computes))
    result.devices = len(devices)
    result.device_names = sorted({device.name or "an unnamed device" for device in devices})

    calls = measure_events(profile, events, chosen).calls
    on_host = not len(work.rows)
    times = _host_times(profile, chosen, windows.length) if on_host else _device_times(profile, own)
    if times.all and not only_launches_timed(profile):
        result.counted_share = min(times.counted / times.all, 1.0)
    result.shortfall = _shortfall(profile, chosen, times)
    if not result.shortfall and marks is None and _cuts_calls(profile, windows):
        result.shortfall = "the window cuts through calls"
    flops: Counter[Precision | None] = Counter()
    if not result.shortfall:
        for each in calls:
            flops[each.work.precision] += each.count * each.work.flops
        result.flops = flops.total() / max(steps, 1) / max(len(devices), 1)
        result.notes = _notes(profile, chosen, calls, times)
    if len(models := set(map(known_gpu, devices))) == 1 and (gpu := models.pop()):
        weights = flops if 2 * flops[None] < flops.total() else _time_by_precision(profile, kernels)
        # A graph that hides its kernels was warmed up with the same ones.
        _set_peak(result, gpu, weights or _time_by_precision(profile, work.rows))
    return result
