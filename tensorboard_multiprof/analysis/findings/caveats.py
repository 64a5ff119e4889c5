"""What a reader must know before trusting the findings, or their absence."""

from __future__ import annotations

from collections.abc import Iterator

from tensorboard_multiprof.analysis.findings.timeline import Timeline
from tensorboard_multiprof.analysis.structure import flaws
from tensorboard_multiprof.analysis.structure.breakdown import whole_marks
from tensorboard_multiprof.common.units import format_duration
from tensorboard_multiprof.model import Kind, Notice

_UNSEEN_SHARE = 0.3
_OVERHEAD_SHARE = 0.15


def caveats(timeline: Timeline) -> Iterator[Notice]:
    """Warns of large costs that no rule can judge, so that having no finding does not mislead."""
    steps = timeline.steps
    between = int((steps.start[1:] - steps.end[:-1]).sum()) / max(len(steps) - 1, 1)
    if between >= _UNSEEN_SHARE * timeline.duration:
        message = (
            f"A mean of {format_duration(between)} passes between one step and the next. "
            "The findings judge only the steps."
        )
        yield Notice("between-steps", message)
    unknown = sum(int((gaps.end - gaps.start)[~gaps.known].sum()) for gaps in timeline.devices)
    if (time := timeline.mean(unknown)) >= _UNSEEN_SHARE * timeline.duration:
        message = (
            f"The device idles for {timeline.amount(time)} where a launch or its work is not "
            "recorded, so the findings cannot tell why."
        )
        yield Notice("launches-missing", message)
    yield from _profiler_overhead(timeline)


def _profiler_overhead(timeline: Timeline) -> Iterator[Notice]:
    profile, events, steps = timeline.profile, timeline.events, timeline.steps
    marks = whole_marks(steps, timeline.windows)
    calls = int(marks.holds(events.start[events.of_kind(Kind.OPERATOR)]).sum()) / timeline.count
    each = flaws.cost_per_operator(profile)
    # It costs nothing while the host stays ahead of the device.
    exposed = timeline.host_wait if timeline.devices else timeline.duration
    if min(calls * each, exposed) >= _OVERHEAD_SHARE * timeline.duration:
        result = "Idle time and launch-bound are" if timeline.devices else "Times are"
        message = (
            f"Recording adds about {format_duration(each)} to each operator, which is "
            f"{format_duration(calls * each)} of the host's time {timeline.per}. {result} "
            "overstated. Record without stacks, shapes and memory to confirm."
        )
        yield Notice("profiler-overhead", message)
