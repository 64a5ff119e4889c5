"""Why a kernel belongs to no operator."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.view import Absence
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.model import NONE, Events, Flags, Kind, Profile


def is_kernel_named(events: Events, name: str) -> Flags:
    named: Flags = np.array([each == name for each in events.names], bool)[events.name]
    return named & events.of_kind(Kind.KERNEL)


def some_calls(part: int, whole: int) -> str:
    """To follow "in"."""
    return "every call" if part == whole else f"{part:,} of {whole:,} calls"


def why_no_operator(profile: Profile, name: str) -> Absence | None:
    """None if every call of the kernel has one."""
    events, by_operator = profile.events, profile.summaries.kernels_by_operator
    if events is None or not events.of_kind(Kind.OPERATOR).any():
        if by_operator:
            is_listed = any(row.name == name and row.operator for row in by_operator)
            return None if is_listed else Absence("It was launched outside every recorded range.")
        if events is None:
            reason = "These tables do not say which operator launched a kernel."
            return lacking(profile, "kernels_by_operator", reason)
        reason = "It has no operator, because this profile holds no operators or ranges."
        return lacking(profile, "operators", reason)
    work = device_work(profile)
    chosen = is_kernel_named(events, name)[work.rows]
    launch = work.launch[chosen & (work.owner == NONE)]
    causes = {
        "the launch was not recorded, as when it came before the recording began": launch == NONE,
        "it was launched outside every recorded operator and range": launch != NONE,
    }
    sentences = [
        f"No operator in {some_calls(int(calls.sum()), int(chosen.sum()))}: {cause}."
        for cause, calls in causes.items()
        if calls.any()
    ]
    return Absence(" ".join(sentences)) if sentences else None
