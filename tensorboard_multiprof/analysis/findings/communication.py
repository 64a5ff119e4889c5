"""The rule on communication that no compute hides."""

from __future__ import annotations

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import with_role
from tensorboard_multiprof.analysis.findings.finding import Finding, code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.knowledge.collectives import collective_name
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name
from tensorboard_multiprof.knowledge.roles import COLLECTIVES
from tensorboard_multiprof.model import Indices, Kind


def _under_way(timeline: Timeline, rows: Indices) -> float:
    """As in the breakdown, a kernel counts on its own device, and the host's call on each."""
    events = timeline.events
    is_kernel = events.kind[rows] == Kind.KERNEL
    on_host, kernels = Intervals.of(events, rows[~is_kernel]), rows[is_kernel]
    each = [
        on_host | Intervals.of(events, kernels[events.device_of(kernels) == gaps.device])
        for gaps in timeline.devices
    ]
    return timeline.mean(sum(running.overlap(timeline.windows) for running in each or [on_host]))


@rule
def exposed_communication(timeline: Timeline, *, min_share: float = 0.1) -> Finding | None:
    time, events = timeline.part("communication"), timeline.events
    if time < min_share * timeline.duration:
        return None
    rows = timeline.measured(rows_where(with_role(timeline.profile, *COLLECTIVES)))
    top = timeline.of_costliest_name(rows)
    # Calls overlap, so their sum can exceed the time for which any is under way.
    running, top_time = _under_way(timeline, rows), _under_way(timeline, top)
    longest = timeline.longest(top)
    name = timeline.name(longest)
    name = short_kernel_name(name) if events.kind[longest] == Kind.KERNEL else name
    part = f"{code(name)}: {format_duration(top_time)} in {timeline.often(len(top), 'call')}"
    summed = timeline.mean(int(timeline.windows.time_during(events, top).sum()))
    if summed > 1.01 * top_time:
        part += f", which overlap and so add up to {format_duration(summed)}"
    if timeline.devices:
        hidden = format_share(max(1 - time / running, 0))
        total = f"{format_duration(running)} {timeline.per}"
        evidence = [
            f"Collectives run for {total}, and other device work hides {hidden} of that.",
            f"Hidden or not, the largest part is {part}.",
        ]
        message = f"Communication that no compute hides takes {timeline.amount(time)}."
    else:
        evidence = [f"The largest part is {part}."]
        message = f"Collectives are under way for {timeline.amount(time)}."
    evidence.append("A collective's time includes waiting for the last rank to reach it.")
    # An all-to-all runs as a kernel that is named after send and receive.
    arguments = events.detail_table[events.details[longest]].collective
    kind = collective_name(arguments and arguments.name) or collective_name(name)
    return Finding(
        rule="exposed-communication",
        fix=["communication=0.5"],
        message=message,
        saving_ns=round(time),
        evidence=evidence,
        change=advice.for_communication(job_of(timeline.profile), kind),
        link=links.to_event("Show the longest collective", longest),
    )
