"""The rule on compiled code that keeps going back to Python."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.compiled.parts import host_time
from tensorboard_multiprof.analysis.compiled.table import GraphBreak, breaks_in
from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.findings.finding import NOISE_NS, Finding, code
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.analysis.structure.breakdown import whole_marks
from tensorboard_multiprof.analysis.structure.compiled_regions import compiled_regions, reentries
from tensorboard_multiprof.analysis.structure.device_gaps import STALL_NS
from tensorboard_multiprof.common.units import counted, format_duration, format_number, format_share
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.model import Times

_NAMED_BREAKS = 3


def _holding_up(timeline: Timeline, host: Intervals) -> float:
    """How much of this time on the host the job waits for."""
    if not timeline.devices:
        return timeline.mean(host.overlap(timeline.windows))
    return timeline.mean(sum(host.overlap(waits) for waits in timeline.host_waits))


def _places(breaks: list[GraphBreak]) -> list[str]:
    places = list(dict.fromkeys(code(f"{b.file}:{b.line}") for b in breaks if b.file))
    operators = list(dict.fromkeys(code(each.operator) for each in breaks if each.operator))
    return [
        f"{words} {', '.join(names[:_NAMED_BREAKS])}{' and more' * (len(names) > _NAMED_BREAKS)}."
        for words, names in (("It starts again at", places), ("Breaks come after", operators))
        if names
    ]


def _spread(lengths: Times) -> list[str]:
    """A few long ones are more likely a thread that lost its core than the cost of a break."""
    paused = lengths[lengths >= max(STALL_NS, 10 * np.median(lengths))]
    if 2 * paused.sum() < lengths.sum():
        return []
    return [
        f"{format_share(paused.sum() / lengths.sum())} of that time is in "
        f"{counted(len(paused), 'pause')} of up to {format_duration(paused.max())}. If a busy "
        "machine or garbage collection caused those, a fix gains much less."
    ]


@rule
def graph_breaks(
    timeline: Timeline, *, min_breaks: int = 2, min_share: float = 0.05
) -> Finding | None:
    profile, events, regions = timeline.profile, timeline.events, compiled_regions(timeline.profile)
    marks = whole_marks(timeline.steps, timeline.windows)
    measured = marks.holds(events.start[regions.rows])
    count = int((regions.after_break & measured).sum()) / timeline.count
    if count < min_breaks:
        return None
    axis = TrackTime(events)
    on_tracks = reentries(profile, axis)
    entering = Intervals.covering(on_tracks.start % axis.span, on_tracks.end % axis.span)
    time = _holding_up(timeline, entering)
    if time < max(min_share * timeline.duration, NOISE_NS / timeline.count):
        return None

    # One graph would also drop the Python between graphs, and that around their backward passes.
    most = _holding_up(timeline, entering | host_time(profile)["wrappers"])
    breaks, entering = breaks_in(profile, marks), entering & marks
    calls = int(measured.sum()) / timeline.count
    verb = "keeps the device waiting for" if timeline.devices else "takes"
    return Finding(
        rule="graph-breaks",
        fix=["graph-breaks=0"],
        message=f"Compiled code breaks {format_number(count)} times {timeline.per}. Checking "
        f"guards and entering it again {verb} {timeline.amount(time)}.",
        saving_ns=round(most),
        evidence=[
            f"It runs {format_number(calls)} regions {timeline.per} in place of "
            f"{format_number(calls - count)}, and nothing is fused across a break.",
            *_places(breaks),
            *_spread(entering.end - entering.start),
        ],
        change=advice.FOR_GRAPH_BREAKS,
        link=links.Link(label="Show the breaks", tab="operator", state={"view": "compiled"}),
    )
