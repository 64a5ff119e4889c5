"""Model FLOPs utilization: the FLOPs of a step over its time and the device's peak."""

from __future__ import annotations

from itertools import compress
from typing import Annotated, Literal

import msgspec

from tensorboard_multiprof.analysis.core.selection import HOST_CALLS
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.operators.step_work import StepWork, step_work
from tensorboard_multiprof.analysis.structure.breakdown import measured_windows
from tensorboard_multiprof.analysis.structure.call_filter import CallFilter, calls_within
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.common.units import clip, format_duration, format_number, format_share
from tensorboard_multiprof.knowledge.flops.work import Precision
from tensorboard_multiprof.model import Profile

ModelFlops = Annotated[float, msgspec.Meta(ge=1, le=1e24)]
PeakTflops = Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)]
Need = Literal["model_flops", "peak_tflops", "step_mark"]

_FLOP_UNITS = ("FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP")


class MfuParameters(CallFilter, frozen=True, kw_only=True):
    model_flops: Annotated[
        ModelFlops | None,
        msgspec.Meta(description="For MFU: the model's FLOPs per step and device, such as 4.2e13"),
    ] = None
    peak_tflops: Annotated[
        PeakTflops | None,
        msgspec.Meta(description="The device's peak in TFLOP/s, for every precision"),
    ] = None


class MfuBasis(msgspec.Struct, kw_only=True):
    headline: str
    """The figure with its FLOPs, time and peak, or why there is none."""
    notes: list[str]
    needs: list[Need]
    """The parameters that would give a figure."""
    flops: float | None
    """Per step and device: the model's if they were given, else those counted."""
    flops_given: bool
    time_ns: int
    """Of the mean step or, without steps, of the span that utilization is of."""
    steps: int
    counted_share: float | None
    """The part of the device's time, or on a CPU of the step, whose FLOPs were counted."""
    peak_tflops: float | None
    precision: Precision | None
    """Of that peak. None for a peak that was given."""


class Mfu(Result, kw_only=True):
    mfu: float | None = None
    mfu_basis: MfuBasis | None = None


def _format_flops(flops: float) -> str:
    power = next((n for n in range(len(_FLOP_UNITS)) if flops < 999.5 * 1000**n), 5)
    return f"{format_number(flops / 1000**power)} {_FLOP_UNITS[power]}"


def _noun(work: StepWork) -> str:
    if work.range_name:
        return f"call of {clip(work.range_name)}"
    return " ".join(filter(None, [work.step_class, "step" if work.steps else "span"]))


def _coverage(work: StepWork) -> str:
    span = _noun(work)
    whole = f"the device's time in the {span}" if work.devices else f"the {span}"
    if not work.counted_share:
        return "no FLOPs were counted"
    return f"FLOPs were counted for {format_share(work.counted_share)} of {whole}"


def _why_no_peak(work: StepWork) -> str:
    if work.gpu:
        return f"the {work.precision} peak of the {work.gpu} is not known"
    if len(work.device_names) > 1:
        return "the devices are of different models"
    return f"the peak of {next(iter(work.device_names), 'the processor')} is not known"


def _obstacles(work: StepWork, is_given: bool, peak: float | None) -> dict[Need, str]:
    found: dict[Need, str] = {}
    if not is_given and work.flops is None:
        found["model_flops"] = f"{_coverage(work)}, as {work.shortfall}"
    if (work.range_name or not work.steps) and (is_given or found):
        found["step_mark"] = f"a model's FLOPs are per step, and this {_noun(work)} is no step"
    if not peak:
        found["peak_tflops"] = _why_no_peak(work)
    return found


def _explanation(work: StepWork, flops: float, peak: float, is_peak_given: bool) -> str:
    each = f" on each of {work.devices} devices" if work.devices > 1 else ""
    whose = "the given peak" if is_peak_given else f"the {work.gpu}'s {work.precision} peak"
    return (
        f"{_format_flops(flops)}{each} in {format_duration(work.time_ns)} is "
        f"{_format_flops(flops * 1e9 / work.time_ns)}/s, against {whose} of "
        f"{_format_flops(peak * 1e12)}/s"
    )


def _notes(work: StepWork, is_given: bool, is_peak_given: bool) -> list[str]:
    if is_given:
        own = work.flops is not None and f"; the recording counts {_format_flops(work.flops)}"
        notes = [f"The FLOPs are those that you gave{own or ''}."]
    else:
        notes = [f"{_coverage(work)}, which is its matrix work.", *work.notes]
    if work.is_precision_assumed and not is_peak_given:
        notes.append(f"The recording does not tell the precision, so {work.precision} is assumed.")
    return notes


def mfu_of(
    work: StepWork, model_flops: float | None, peak_tflops: float | None
) -> tuple[float | None, MfuBasis]:
    flops, peak = model_flops or work.flops, peak_tflops or work.peak_tflops
    is_given = model_flops is not None
    obstacles = _obstacles(work, is_given, peak)
    basis = MfuBasis(
        headline=f"MFU is unknown: {'; '.join(obstacles.values())}.",
        notes=[],
        needs=list(obstacles),
        flops=flops,
        flops_given=is_given,
        time_ns=work.time_ns,
        steps=work.steps,
        counted_share=work.counted_share,
        peak_tflops=peak,
        precision=None if peak_tflops or not peak else work.precision,
    )
    if "model_flops" in obstacles:
        basis.notes.append(
            "Give the model's FLOPs per step and device. For a dense transformer they are about "
            "6 × parameters × tokens in training and 2 × in inference, divided among the devices."
        )
    if obstacles or flops is None or not peak:
        return None, basis
    mfu = flops / work.time_ns / peak / 1e3
    explanation = _explanation(work, flops, peak, bool(peak_tflops))
    basis.notes = _notes(work, is_given, bool(peak_tflops))
    if mfu > 1:
        check = "that the FLOPs are for one step on one device, and " * is_given
        basis.headline = f"MFU cannot be {format_share(mfu)}: {explanation}. Check {check}the peak."
        return None, basis
    whole = _noun(work) if work.steps else "span, which has no steps,"
    basis.headline = f"MFU of the whole {whole} is {format_share(mfu)}: {explanation}."
    return mfu, basis


def chosen_work(profile: Profile, parameters: CallFilter) -> StepWork | None:
    """None where the question is about no time in which a whole step could run."""
    if not (events := profile.events) or parameters.phase is not None:
        return None
    steps = chosen_steps(profile, parameters)
    kept = steps.whole
    if parameters.step is not None and (calls := calls_within(profile, parameters)) is not None:
        kept = steps.host_windows.count(events.start[calls & events.of_kind(*HOST_CALLS)]) > 0
    windows = steps.windows[kept] if len(steps) else measured_windows(profile, steps)
    if windows.length < max(len(windows), 1):
        return None
    work = step_work(profile, windows, steps.host_windows[kept] if len(steps) else None)
    classes = set(compress(steps.classes, kept))
    work.step_class = classes.pop() if len(classes) == 1 else None
    work.range_name = steps.mark if steps.is_range else None
    return work


@view("mfu", "Model FLOPs utilization of the mean step", command=False)
def step_mfu(profile: Profile, parameters: MfuParameters) -> Mfu:
    work = chosen_work(profile, parameters)
    if work is None or not (work.steps or work.devices or work.flops or parameters.model_flops):
        return Mfu(absent=Absence("MFU is of whole steps on a timeline, and none is chosen."))
    mfu, basis = mfu_of(work, parameters.model_flops, parameters.peak_tflops)
    # They say which steps the mean is of.
    warnings = list(chosen_steps(profile, parameters).warnings)
    return Mfu(mfu=mfu, mfu_basis=basis, warnings=warnings)
