"""A row for each class of steps, so that a prefill is never averaged with decodes."""

from __future__ import annotations

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import round_parts
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.kernels.table import families_of
from tensorboard_multiprof.analysis.structure.breakdown import Breakdown, break_down
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.portion import events_in_steps
from tensorboard_multiprof.analysis.structure.step_parameters import ALL_CLASSES, StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.units import format_duration, format_number, format_share
from tensorboard_multiprof.knowledge.kernel_families import Family
from tensorboard_multiprof.model import Flags, Profile


class ClassRow(msgspec.Struct, kw_only=True):
    """Counts and totals are of all its steps. The rest leaves out those with a flaw."""

    name: str
    """`step` where the class is not known."""
    calls: int
    median_ns: int
    p99_ns: int
    mean_ns: int
    total_ns: int
    share: float | None
    """Of the time of all steps."""
    tokens: int | None
    tokens_per_second: float | None
    breakdown_ns: Breakdown
    """Of the mean step."""


class FamilyShare(msgspec.Struct, kw_only=True):
    step_class: str
    family: Family
    time_ns: int
    """Per step."""
    share: float | None
    """Of the class's kernel time."""


class StepClasses(Result, kw_only=True):
    headline: str = ""
    rows: list[ClassRow]
    kernel_mix: list[FamilyShare] = msgspec.field(default_factory=list)


def _members(steps: Steps) -> dict[str, Flags]:
    names = np.array([name or "step" for name in steps.classes])
    return {name: names == name for name in dict.fromkeys(names[steps.of_class].tolist())}


def class_rows(profile: Profile, steps: Steps) -> list[ClassRow]:
    """In the order in which the classes first come."""
    duration, parts = steps.end - steps.start, break_down(profile, steps, steps.windows)
    tokens, rows = np.array(steps.tokens, np.float64), []
    for name, members in _members(steps).items():
        sound = steps.soundest(members)
        mean = round_parts(parts[sound].sum(axis=0), int(sound.sum()))
        counted = sound & ~np.isnan(tokens)
        seconds = duration[counted].sum() / 1e9
        # A step that the recording cut off may lack its tokens.
        is_known = counted.sum() == sound.sum()
        rows.append(
            ClassRow(
                name=name,
                calls=int(members.sum()),
                median_ns=round(np.median(duration[sound])),
                p99_ns=round(np.percentile(duration[sound], 99)),
                mean_ns=sum(mean),
                total_ns=int(duration[members].sum()),
                share=float(duration[members].sum() / duration.sum()) if duration.any() else None,
                tokens=int(np.nansum(tokens[members])) if is_known else None,
                tokens_per_second=float(tokens[counted].sum() / seconds)
                if is_known and seconds
                else None,
                breakdown_ns=Breakdown(*mean),
            )
        )
    return rows


def in_words(rows: list[ClassRow]) -> str:
    """Such as `prefill 60 ms (55% of the time), decode 5 ms (45%)`."""
    return ", ".join(
        f"{row.name} {format_duration(row.mean_ns)} "
        f"({format_share(row.share or 0)}{' of the time' * (not number)})"
        for number, row in enumerate(rows)
    )


def _headline(rows: list[ClassRow], steps: Steps) -> str:
    def about(row: ClassRow) -> str:
        rate = row.tokens_per_second
        name = msgspec.structs.replace(
            steps, step_class=None if row.name == "step" else row.name
        ).noun
        speed = f", at {format_number(rate)} tokens a second" if rate else ""
        return f"The median {name} takes {format_duration(row.median_ns)}{speed}."

    return " ".join(map(about, rows))


@view("steps", "Time, tokens and kernels of each class of steps, such as prefill and decode")
def step_classes(profile: Profile, parameters: StepParameters) -> StepClasses:
    asked = parameters.step_class or ALL_CLASSES
    steps = chosen_steps(profile, msgspec.structs.replace(parameters, step_class=asked))
    if profile.events is None:
        reason = "Steps need a timeline, and this profile has none."
        return StepClasses(rows=[], absent=lacking(profile, "timeline", reason))
    if not len(steps):
        reason = "Nothing marks steps, and nothing repeats. Name a range as the step mark."
        if parameters.has_window:
            reason = "No step lies wholly in the window."
        return StepClasses(rows=[], absent=Absence(reason), warnings=steps.warnings)
    rows, mix = class_rows(profile, steps), []
    for name, members in _members(steps).items():
        sound = steps.soundest(members)
        for family in families_of(profile, events_in_steps(profile, steps, sound)):
            time = round((family.total_ns or 0) / sound.sum())
            mix.append(
                FamilyShare(step_class=name, family=family.name, time_ns=time, share=family.share)
            )
    headline = _headline(rows, steps)
    return StepClasses(headline=headline, rows=rows, kernel_mix=mix, warnings=steps.warnings)
