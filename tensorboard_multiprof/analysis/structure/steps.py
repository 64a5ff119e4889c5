"""Where the steps of a job begin and end."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import (
    HOST_CALLS,
    events_of,
    with_role,
)
from tensorboard_multiprof.analysis.structure import flaws
from tensorboard_multiprof.analysis.structure.attribution import device_work, main_stream
from tensorboard_multiprof.analysis.structure.step_classes import Batches, batches_of
from tensorboard_multiprof.analysis.structure.step_marks import Marks, chosen_marks, recorded_marks
from tensorboard_multiprof.common.units import clip, counted, format_duration, indefinite
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Flags,
    Indices,
    Kind,
    Notice,
    Profile,
    Times,
    derived,
)

# A first or last step with less than this share of the usual number of calls looks cut off.
_CUT_OFF_SHARE = 0.5
_BACKLOG_NS = 1_000_000
"""An idle device starts work within microseconds of its launch."""
_WARM_UP_RATIO = 1.25

Flaw = Literal["cut-off", "kernels-missing", "profiler-pause", "warm-up"]
_FLAW_WARNINGS: dict[Flaw | None, str] = {
    "cut-off": "step-cut-off",
    "profiler-pause": "profiler-overhead",
}


def _no_times() -> Times:
    return np.empty(0, np.int64)


class Steps(msgspec.Struct, frozen=True):
    """Steps in order of time. They do not overlap, though there may be gaps between them."""

    mark: str | None = None
    """What marks them, for display."""
    inferred: bool = False
    names: list[str] = []
    start: Times = msgspec.field(default_factory=_no_times)
    end: Times = msgspec.field(default_factory=_no_times)
    host_start: Times = msgspec.field(default_factory=_no_times)
    """The mark's own start and end: a call, and the work it launches, belong to a step by these."""
    host_end: Times = msgspec.field(default_factory=_no_times)
    flaws: list[Flaw | None] = []
    """Why each does not stand for the job, if it does not."""
    classes: list[str | None] = []
    """What each does, such as prefill or train, where the recording tells."""
    sizes: list[int | None] = []
    """Of each one's batch, in requests or sequences."""
    tokens: list[int | None] = []
    step_class: str | None = None
    """The class that means and findings are of. None for all steps."""
    is_range: bool = False
    """They are the calls of a range that a question is limited to, and no steps of the job."""
    span: Intervals | None = None
    """Without steps: the window that a question is limited to."""
    span_flaws: list[Flaw] = []
    """Without steps: the flaws of the time that is measured."""
    mark_rows: Indices = msgspec.field(default_factory=lambda: np.empty(0, np.int32))
    """The events that only mark steps and are no work themselves."""
    warnings: list[Notice] = []

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, kept: Flags) -> Steps:
        """These steps, without the warnings about flaws that none of them has."""
        columns = {n: getattr(self, n)[kept] for n in ("start", "end", "host_start", "host_end")}
        for name in ("names", "flaws", "classes", "sizes", "tokens"):
            columns[name] = list(compress(getattr(self, name), kept))
        gone = {_FLAW_WARNINGS.get(flaw) for flaw in set(self.flaws) - set(columns["flaws"])}
        warnings = [warning for warning in self.warnings if warning.code not in gone]
        return msgspec.structs.replace(self, **columns, warnings=warnings)

    def at_host_time(self, time: Times) -> Indices:
        """The step whose mark holds each instant, or NONE."""
        return self.host_windows.index_at(time)

    @property
    def windows(self) -> Intervals:
        return Intervals(self.start, self.end)

    @property
    def host_windows(self) -> Intervals:
        return Intervals(self.host_start, self.host_end)

    @property
    def class_names(self) -> list[str]:
        """In the order in which they first come."""
        return list(dict.fromkeys(filter(None, self.classes)))

    @property
    def noun(self) -> str:
        """What one of those that count is called, such as `decode step` or `call of forward`."""
        step = f"{self.step_class} step" if self.step_class else "step"
        if not self.is_range:
            return step
        return f"call of {clip(self.mark or '')}" + f" in {indefinite(step)}" * bool(
            self.step_class
        )

    @property
    def of_class(self) -> Flags:
        return np.array([self.step_class in (None, each) for each in self.classes], bool)

    def soundest(self, among: Flags) -> Flags:
        """Those without a flaw, or all of them if every one has one."""
        sound: Flags = among & np.array([flaw is None for flaw in self.flaws], bool)
        return sound if sound.any() else among

    @property
    def whole(self) -> Flags:
        """The steps that stand for the job, or for the chosen class."""
        return self.soundest(self.of_class)

    @property
    def counted_flaws(self) -> list[Flaw]:
        """Those that means and findings hold, since no step is without one."""
        return [*self.span_flaws, *filter(None, dict.fromkeys(compress(self.flaws, self.whole)))]


def host_work(profile: Profile, steps: Steps, *kinds: Kind) -> Flags:
    """Events of these kinds that keep a thread busy: no step marks, no asynchronous collectives."""
    working = events_of(profile).of_kind(*kinds)
    working &= ~with_role(profile, Role.PROFILER_STEP, Role.HOST_COLLECTIVE)
    working[steps.mark_rows] = False
    return working


def end_of_backlog(profile: Profile, own: Flags) -> int:
    """When the device has done what it was given before the flagged device work."""
    events, work = events_of(profile), device_work(profile)
    rows, launch = work.rows[own], work.launch[own]
    if not len(rows):
        return 0
    stream = events.track[rows[main_stream(profile, rows)][0]]
    there = np.flatnonzero(events.track[rows] == stream)
    first = there[events.start[rows[there]].argmin()]
    start = int(events.start[rows[first]])
    ahead = work.rows[(events.track[work.rows] == stream) & (events.start[work.rows] < start)]
    done = min(int(events.ends(ahead).max(initial=0)), start)
    wait = Intervals.between(min(max(done, int(events.ends(launch)[first])), start), start)
    # A wait for the step's own copy or collective is part of the step. Any other is for work
    # from before the recording.
    own_wait = Intervals.of(events, rows).overlap(wait)
    return start - own_wait if wait.length - own_wait >= _BACKLOG_NS else done


def _windows(profile: Profile, marks: Intervals, lost: Flags) -> Intervals:
    events, work = events_of(profile), device_work(profile)
    step = np.where(work.launch == NONE, NONE, marks.index_at(events.start[work.launch]))
    end = marks.end.copy()
    np.maximum.at(end, step[step != NONE], events.ends(work.rows[step != NONE]))
    # A step that lost its last kernels would leave their time to the next.
    for at in np.flatnonzero(lost[:-1] & ~lost[1:]).tolist():
        end[at] = max(end[at], end_of_backlog(profile, step == at + 1))
    end = np.maximum.accumulate(end)
    earliest = np.append(end_of_backlog(profile, step == 0), end[:-1])
    return Intervals(np.maximum(marks.start, earliest), end)


def _looks_cut_off(profile: Profile, marks: Marks, duration: Times) -> Flags:
    events = events_of(profile)
    counts = marks.windows.count(events.start[events.of_kind(*HOST_CALLS)])
    cut_off: Flags = counts < _CUT_OFF_SHARE * np.sort(counts)[len(counts) // 2]
    cut_off[1:-1] = False
    for edge in (0, -1):
        # Short steps may take turns with long ones, as training does with validation.
        cut_off[edge] &= not (np.abs(counts[1:-1] - counts[edge]) < 0.1 * counts[edge]).any()
    cut_off[-1] |= any(warning.code == "truncated" for warning in profile.warnings)
    if marks.lacks_last_gap:
        cut_off[-1] |= duration[-1] < 0.9 * np.median(duration[-3:-1])
    return cut_off


def _is_warm_up(duration: Times, batches: Batches, cut_off: Flags) -> Flags:
    """Only the first can be, if it is much slower than others of its class with no fewer tokens."""
    tokens = np.array(batches.tokens, np.float64)
    is_like = np.array([each == batches.classes[0] for each in batches.classes], bool)
    is_like &= ~cut_off & ~(tokens < tokens[0])
    warm_up = np.zeros(len(duration), bool)
    if len(later := duration[1:][is_like[1:]]):
        warm_up[0] = duration[0] > _WARM_UP_RATIO * np.median(later)
    return warm_up


def _listed(names: list[str], flagged: Flags) -> str:
    which = [names[index] for index in np.flatnonzero(flagged)]
    return " and ".join(which) if len(which) <= 2 else f"{which[0]} and {len(which) - 1:,} more"


def _warnings(
    profile: Profile, marks: Marks, found: dict[Flaw, Flags], all_count: bool
) -> Iterator[Notice]:
    fate = "Means and findings leave such steps out."
    if all_count:
        fate = "No step is without a flaw, so all of them count."
    which = {flaw: _listed(marks.names, flagged) for flaw, flagged in found.items()}
    if marks.inferred:
        message = f"Nothing marks steps, so they are inferred from what repeats: {marks.label}."
        if which["warm-up"]:
            message += f" The first is much slower, as warm-up or a prefill is. {fate}"
        yield Notice("steps-inferred", message)
    yield from marks.warnings
    if which["cut-off"]:
        message = f"{counted(int(found['cut-off'].sum()), 'step')} may be cut off by the recording"
        yield Notice("step-cut-off", f"{message}: {which['cut-off']}.")
    lost_from = which["kernels-missing"] and f"This affects {which['kernels-missing']}. {fate}"
    yield from flaws.recording_warnings(profile, lost_from)
    if which["profiler-pause"]:
        time = format_duration(flaws.profiler_pauses(profile).length)
        message = f"The profiler itself paused the job for {time}, in {which['profiler-pause']}."
        yield Notice("profiler-overhead", f"{message} {fate}")


def _without_steps(profile: Profile) -> Steps:
    warnings, rows = list(flaws.recording_warnings(profile)), device_work(profile).rows
    found: list[Flaw] = ["kernels-missing" for each in warnings if each.code == "kernels-missing"]
    if len(rows):
        span = Intervals.around(events_of(profile), rows)
        paused = flaws.profiler_pauses(profile).overlap(span)
        if paused > flaws.PAUSED_SHARE * span.length:
            message = f"The profiler itself paused the job for {format_duration(paused)}."
            warnings.append(Notice("profiler-overhead", message))
            found.append("profiler-pause")
    return Steps(span_flaws=found, warnings=warnings)


def steps_of(profile: Profile, marks: Marks | None) -> Steps:
    if marks is None or not marks.names:
        return _without_steps(profile)
    lost = flaws.lacks_kernels(profile, marks.windows)
    windows = _windows(profile, marks.windows, lost)
    duration = windows.end - windows.start
    cut_off = _looks_cut_off(profile, marks, duration)
    batches = batches_of(profile, marks.windows, cut_off)
    paused = flaws.profiler_pauses(profile).time_within(windows.start, windows.end)
    found: dict[Flaw, Flags] = {
        "cut-off": cut_off,
        "kernels-missing": lost,
        "profiler-pause": paused > flaws.PAUSED_SHARE * duration,
        "warm-up": _is_warm_up(duration, batches, cut_off) & marks.inferred,
    }
    all_count = bool(np.any(list(found.values()), axis=0).all())
    return Steps(
        mark=marks.label,
        inferred=marks.inferred,
        names=marks.names,
        start=windows.start,
        end=windows.end,
        host_start=marks.windows.start,
        host_end=marks.windows.end,
        flaws=[
            next((flaw for flaw, flagged in found.items() if flagged[step]), None)
            for step in range(len(windows))
        ],
        classes=batches.classes,
        sizes=batches.sizes,
        tokens=batches.tokens,
        mark_rows=marks.rows,
        warnings=list(_warnings(profile, marks, found, all_count)),
    )


@derived
def detected_steps(profile: Profile) -> Steps:
    if not profile.events:
        return Steps()
    if marks := recorded_marks(profile):
        return steps_of(profile, marks)
    # Imported only here, since opening a small trace is mostly imports.
    from tensorboard_multiprof.analysis.structure.inferred_steps import inferred_marks

    return steps_of(profile, inferred_marks(profile))


def find_steps(profile: Profile, step_mark: str | None = None) -> Steps:
    """The steps that the named range marks or, by default, those that are detected."""
    if not step_mark:
        return detected_steps(profile)
    return steps_of(profile, chosen_marks(profile, step_mark))
