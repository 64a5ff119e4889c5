"""Achieved TFLOP/s and bandwidth per operator and shape, beside what the device can do."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Literal

import msgspec

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.operators.flops import (
    OTHER_KERNELS,
    Basis,
    CallGroup,
    Measured,
    measure_events,
    measure_graph,
)
from tensorboard_multiprof.analysis.operators.matrix_calls import only_launches_timed
from tensorboard_multiprof.analysis.operators.mfu import MfuBasis, MfuParameters, step_mfu
from tensorboard_multiprof.analysis.structure.call_filter import calls_within
from tensorboard_multiprof.analysis.structure.device_use import used_devices
from tensorboard_multiprof.common.units import clip, format_duration, format_number, format_share
from tensorboard_multiprof.knowledge.flops.peaks import Gpu, known_gpu
from tensorboard_multiprof.knowledge.flops.work import Precision, tflops
from tensorboard_multiprof.model import Notice, Profile

_MAX_NAMED = 8


class EfficiencyParameters(MfuParameters, frozen=True, kw_only=True):
    group_by: Annotated[
        Literal["shape", "name"],
        msgspec.Meta(description="A row for each name and input shapes, or for each name"),
    ] = "shape"
    peak_bandwidth: Annotated[
        Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)] | None,
        msgspec.Meta(description="The peak of the device's memory in GB/s"),
    ] = None


class EfficiencyRow(msgspec.Struct, kw_only=True):
    name: str
    shapes: str | None
    precision: Precision | None
    calls: int
    time_ns: int
    flops: int
    moved_bytes: int | None
    """The least traffic: each input read once, and each output written once."""
    tflops: float | None
    bytes_per_second: float | None
    flops_per_byte: float | None
    roof_tflops: float | None = None
    """The most that the known peaks allow at this precision and intensity."""
    roof_share: float | None = None
    bound: Literal["compute", "memory"] | None = None
    longest_event: int | None = None


class Roof(msgspec.Struct, kw_only=True):
    precision: Precision | None
    """None for a peak that the user gave, which holds for every row."""
    tflops: float


class Efficiency(Result, kw_only=True):
    headline: str = ""
    rows: list[EfficiencyRow] = msgspec.field(default_factory=list)
    basis: Basis = "host"
    """Which time the rates divide by: device total, host total, or a function's forward time."""
    gpu: str | None = None
    """The model whose datasheet gives the peaks that the user did not."""
    roofs: list[Roof] = msgspec.field(default_factory=list)
    peak_bytes_per_second: float | None = None
    mfu: float | None = None
    """The FLOPs of a step over its whole time and the device's peak."""
    mfu_basis: MfuBasis | None = None


def _rows(measured: list[CallGroup], by_shape: bool) -> list[EfficiencyRow]:
    groups: dict[tuple[str, str | None, Precision | None], list[CallGroup]] = defaultdict(list)
    for calls in measured:
        groups[calls.name, calls.shapes if by_shape else None, calls.work.precision].append(calls)
    rows = []
    for (name, shapes, precision), members in groups.items():
        time = sum(calls.time_ns for calls in members)
        flops = sum(calls.count * calls.work.flops for calls in members)
        moved = None
        if all(calls.work.moved_bytes is not None for calls in members):
            moved = sum(calls.count * (calls.work.moved_bytes or 0) for calls in members)
        longest = max((calls.longest for calls in members if calls.longest), default=None)
        rows.append(
            EfficiencyRow(
                name=name,
                shapes=shapes,
                precision=precision,
                calls=sum(calls.count for calls in members),
                time_ns=time,
                flops=flops,
                moved_bytes=moved,
                tflops=tflops(flops, time),
                bytes_per_second=moved * 1e9 / time if moved is not None and time else None,
                flops_per_byte=flops / moved if moved else None,
                longest_event=longest[1] if longest else None,
            )
        )
    return sorted(rows, key=lambda row: (-row.time_ns, row.name))


def _gpu_of(profile: Profile) -> Gpu | None:
    """The model on which all device work ran, if it is one and is known."""
    models = set(map(known_gpu, used_devices(profile)))
    return models.pop() if len(models) == 1 else None


def _set_roofs(result: Efficiency, gpu: Gpu | None, parameters: EfficiencyParameters) -> None:
    bandwidth = parameters.peak_bandwidth or (gpu.gb_per_second if gpu else None)
    result.peak_bytes_per_second = bandwidth * 1e9 if bandwidth else None
    result.gpu = gpu.model if gpu else None
    peaks = gpu.peaks() if gpu else {}
    if parameters.peak_tflops:
        result.roofs = [Roof(precision=None, tflops=parameters.peak_tflops)]
    else:
        used = {row.precision for row in result.rows}
        result.roofs = [Roof(precision=p, tflops=peak) for p, peak in peaks.items() if p in used]
    for row in result.rows:
        peak = parameters.peak_tflops or (peaks.get(row.precision) if row.precision else None)
        if not peak:
            continue
        row.roof_tflops = peak
        if bandwidth and row.flops_per_byte:
            memory_roof = row.flops_per_byte * bandwidth / 1e3
            row.roof_tflops, row.bound = (
                (memory_roof, "memory") if memory_roof < peak else (peak, "compute")
            )
        row.roof_share = None if row.tflops is None else row.tflops / row.roof_tflops


def _headline(result: Efficiency, device_ns: int | None) -> str:
    time = sum(row.time_ns for row in result.rows)
    rate = tflops(sum(row.flops for row in result.rows), time)
    if rate is None:
        return ""
    speed = (
        f"{format_number(rate)} TFLOP/s" if rate >= 1 else f"{format_number(rate * 1e3)} GFLOP/s"
    )
    spent = f"{format_duration(time)} of {result.basis} time"
    if device_ns:
        spent += f" ({format_share(time / device_ns)} of the trace's)"
    sentence = f"Counted matrix work takes {spent}. In that time alone it runs at {speed}"
    if any(row.roof_share is None for row in result.rows):
        return f"{sentence}."
    at_roof = sum(row.time_ns * (row.roof_share or 0) for row in result.rows)
    return f"{sentence}, {format_share(at_roof / time)} of its roofline."


def _without_rule(measured: Measured) -> str:
    longest = measured.without_rule.most_common(_MAX_NAMED)
    listed = ", ".join(f"{clip(name, 80)} ({format_duration(time)})" for name, time in longest)
    return f"{listed} and others" if len(measured.without_rule) > _MAX_NAMED else listed


def _absence(profile: Profile, measured: Measured, is_filtered: bool) -> Absence:
    if measured.basis == "forward":
        return Absence("This graph holds no Convolution or Affine with shapes and a forward time.")
    if profile.events is None:
        return lacking(profile, "shapes", "This profile holds no single calls with their shapes.")
    if measured.uncounted:
        if not any(details.shapes for details in profile.events.detail_table):
            return lacking(profile, "shapes", "FLOPs need the shapes of the operators' inputs.")
        reason = f"The recorded arguments do not give the FLOPs of {', '.join(measured.uncounted)}."
        has_values = any(details.input_values for details in profile.events.detail_table)
        return Absence(reason) if has_values else lacking(profile, "arguments", reason)
    if is_filtered:
        return Absence("No matrix product, convolution or attention was counted in this selection.")
    if measured.without_rule.keys() - {OTHER_KERNELS}:
        return Absence("No rule gives the FLOPs of this job's matrix operators.")
    reason = "This recording times no operator for a matrix product, convolution or attention."
    if time := measured.without_rule[OTHER_KERNELS]:
        reason += f" Its matrix kernels, {format_duration(time)} in all, record no shapes."
    return lacking(profile, "operators", reason)


def _rates(profile: Profile, parameters: EfficiencyParameters) -> Efficiency:
    chosen = calls_within(profile, parameters)
    if profile.summaries.graph is not None:
        measured = measure_graph(profile.summaries.graph)
    elif profile.events is None:
        measured = Measured("host")
    elif only_launches_timed(profile):
        reason = (
            "The matrix work ran on a device whose kernels are not in this recording. An "
            "operator's host time is only that of its launch, so it gives no speed."
        )
        return Efficiency(absent=lacking(profile, "kernels", reason))
    else:
        measured = measure_events(profile, profile.events, chosen)
    result = Efficiency(basis=measured.basis, warnings=measured.warnings)
    result.rows = _rows(measured.calls, by_shape=parameters.group_by == "shape")
    if measured.without_rule.keys() - (set() if result.rows else {OTHER_KERNELS}):
        message = f"Matrix work with no rule for its FLOPs is left out: {_without_rule(measured)}."
        result.warnings.append(Notice("flops-unknown", message))
    if not result.rows:
        result.absent = _absence(profile, measured, chosen is not None)
        return result
    _set_roofs(result, _gpu_of(profile) if measured.basis == "device" else None, parameters)
    result.headline = _headline(result, measured.device_ns if chosen is None else None)
    if measured.uncounted:
        names = ", ".join(sorted(measured.uncounted))
        message = f"Calls whose recorded arguments do not give their FLOPs are left out: {names}."
        result.warnings.append(Notice("flops-unknown", message))
    if any(calls.work.is_causal for calls in measured.calls):
        message = (
            "Causal attention is counted in full, as torch counts it. Its kernels skip up to half "
            "of that, so its true rate may be half of the one shown."
        )
        result.warnings.append(Notice("causal-attention", message))
    return result


@view("efficiency", "MFU, and TFLOP/s and bandwidth of matrix products, convolutions and attention")
def efficiency(profile: Profile, parameters: EfficiencyParameters) -> Efficiency:
    result, of_step = _rates(profile, parameters), step_mfu(profile, parameters)
    result.mfu, result.mfu_basis = of_step.mfu, of_step.mfu_basis
    result.warnings += of_step.warnings
    if of_step.absent and parameters.model_flops:
        message = f"The model's FLOPs are not used. {of_step.absent.reason}"
        result.warnings.append(Notice("flops-unknown", message))
    return result
