"""A finding on the cost that the headline names, where no rule has reached its threshold."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.groups import round_parts
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, with_role
from tensorboard_multiprof.analysis.findings import transfers, waiting
from tensorboard_multiprof.analysis.findings.finding import Finding, code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.timeline import Timeline
from tensorboard_multiprof.analysis.overview.costs import Cost, leading_cost
from tensorboard_multiprof.analysis.structure.breakdown import Breakdown
from tensorboard_multiprof.analysis.structure.device_gaps import STALL_NS
from tensorboard_multiprof.analysis.structure.flaws import profiler_pauses
from tensorboard_multiprof.analysis.structure.steps import host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.knowledge.recording_hints import hint_for
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import Kind

RULES_OF: dict[Cost, tuple[str, ...]] = {
    "dataloader": ("input-bound",),
    "communication": ("exposed-communication",),
    "idle": ("device-idle", "launch-bound", "blocking-sync", "stalled-queue", "python-function"),
    "copies": ("exposed-copies", "pageable-copies"),
    "outside": ("outside-operators", "python-function"),
    "runtime": ("runtime-calls",),
}
"""The rules that speak of each cost. The first stands in for the others."""

# Findings that account for less of a cost leave it unexplained.
_EXPLAINED = 0.25
_DOUBTFUL = 1 / 3


def _device_idle(timeline: Timeline, time: int) -> Finding | None:
    """Without the profiler's own pauses, which have a warning."""
    pauses = profiler_pauses(timeline.profile)
    time -= round(pauses.overlap(timeline.windows) / timeline.count)
    if time < waiting.NOTABLE_PART * timeline.duration:
        return None
    excused = Intervals.of(timeline.events, timeline.is_loader) | pauses
    host = sum(waits.length for waits in timeline.host_waits)
    blocked, short, long, unknown = -host, 0, 0, 0
    for gaps in timeline.devices:
        queued = (gaps.end - gaps.launched)[gaps.known]
        blocked += (gaps.waits - excused).length
        short += int(queued[queued < STALL_NS].sum())
        long += int(queued[queued >= STALL_NS].sum())
        unknown += int((gaps.end - gaps.start)[~gaps.known].sum())
    parts = {
        "waits for the host to launch work": host,
        "passes while the host is in a blocking call": blocked,
        "is short gaps between work that is already queued": short,
        "is long gaps although work is queued": long,
        "is where a launch or its work is not recorded": unknown,
    }
    whole, most = max(sum(parts.values()), 1), max(parts.values())
    shares = [
        f"{format_share(part / whole)} {text}"
        for text, part in sorted(parts.items(), key=lambda each: -each[1])
        if part >= waiting.NOTABLE_PART * whole
    ]
    # Work that the trace lacks may fill these gaps, and then others too.
    is_doubtful = long + unknown >= _DOUBTFUL * whole
    found = Finding(
        rule="device-idle",
        message=f"The device {'shows no work' if is_doubtful else 'idles'} "
        f"for {timeline.amount(time)}.",
        saving_ns=None if is_doubtful else time,
        evidence=[f"Of that, {'; '.join(shares)}."] if shares else [],
        change=advice.for_small_kernels(job_of(timeline.profile)),
        link=waiting.to_usual_step(timeline),
    )
    if is_doubtful and unknown > long:
        found.change = "To see the cause, record the host too, or less if records were lost."
    elif is_doubtful or most == host > 0:
        cause = (waiting.waiting_in_queue if is_doubtful else waiting.waiting_for_host)(timeline)
        found.evidence += cause.evidence
        found.change, found.link, found.fix = cause.change, cause.link, cause.fix
    elif most == blocked > 0:
        found.change = "Wait for the device less often, and copy asynchronously from pinned memory."
        found.fix = ["no-syncs", "async-uploads"]
    else:
        found.evidence += waiting.kernel_count(timeline)
    return found


def _outside_operators(timeline: Timeline, time: int) -> Finding:
    profile, events = timeline.profile, timeline.events
    calls = host_work(profile, timeline.steps, *HOST_CALLS)
    gaps = timeline.windows - Intervals.of(events, calls | with_role(profile, Role.HOST_COLLECTIVE))
    found = Finding(
        rule="outside-operators",
        fix=["between-operators=0.25"],
        message=f"Code outside any operator takes {timeline.amount(time)}.",
        saving_ns=time,
        evidence=[],
        change=advice.for_small_operators(job_of(profile)),
        link=waiting.to_usual_step(timeline),
    )
    if not len(pauses := waiting.long_pauses(timeline, gaps)):
        usual = format_duration(float(np.median(gaps.end - gaps.start)))
        found.evidence = [
            f"It is spread over {timeline.often(len(gaps), 'gap')}, with a median of {usual}.",
            "Recording lengthens each of them, so the job loses less when it is not profiled.",
        ]
        return found
    text, start, end = waiting.describe_pauses(pauses, gaps, "it")
    following = rows_where(calls & (events.start == end))
    before = (
        f", before {code(timeline.name(timeline.longest(following)))}" if len(following) else ""
    )
    found.evidence = [f"{text}{before}."]
    found.fix = ["pauses=0"] if waiting.has_stalls(pauses) else found.fix
    found.link = links.to_window("Show the longest pause", start, end)
    if profile.summaries.functions or events.of_kind(Kind.PYTHON).any():
        found.change = "No one Python function stands out. Work down those with most self time."
    else:
        command = (hint_for(profile, "functions").code or "").partition("\n")[0]
        found.change = f"Time the job's own functions to see what runs there: {code(command)}."
    return found


def _runtime_calls(timeline: Timeline, time: int) -> Finding:
    top = timeline.of_costliest_name(
        timeline.measured(rows_where(timeline.events.of_kind(Kind.RUNTIME)))
    )
    running = Intervals.of(timeline.events, top).overlap(timeline.windows) / timeline.count
    return Finding(
        rule="runtime-calls",
        message=f"Calls to the device's runtime take {timeline.amount(time)}.",
        saving_ns=None,
        evidence=[
            f"The largest part is {code(timeline.name(top[0]))}, with {format_duration(running)}.",
            "The trace holds no device work, so it cannot tell whether they wait for any.",
        ],
        change="If the job launches kernels, check why the profiler recorded none.",
        link=links.to_event("Show the longest call", timeline.longest(top)),
    )


def headline_cost(timeline: Timeline, others: list[Finding]) -> Finding | None:
    mean = Breakdown(*round_parts(timeline.breakdown.sum(axis=0), timeline.count))
    if (leading := leading_cost(mean, bool(timeline.devices))) is None:
        return None
    cost, time = leading
    related = [row for row in others if row.rule in RULES_OF[cost]]
    explained = sum(time if row.saving_ns is None else row.saving_ns for row in related)
    if explained >= _EXPLAINED * time or any(row.rule == RULES_OF[cost][0] for row in related):
        return None
    match cost:
        case "idle":
            return _device_idle(timeline, time)
        case "outside":
            return _outside_operators(timeline, time)
        case "runtime":
            return _runtime_calls(timeline, time)
        case "copies":
            return transfers.only_copying(
                timeline, timeline.events.of_kind(*transfers.COPIES), time
            )
        case "communication" | "dataloader":
            return None  # Their rules fire from a share that no headline names.
