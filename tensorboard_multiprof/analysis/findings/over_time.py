"""Rules on what changes from step to step."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.compiled.compilations import compilations
from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, with_role
from tensorboard_multiprof.analysis.findings.finding import NOISE_NS, Finding, code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.analysis.memory.ledger import Ledger, memory_ledgers
from tensorboard_multiprof.analysis.structure.breakdown import CATEGORIES
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_bytes, format_duration, format_number
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.knowledge.step_names import step_kind, step_size
from tensorboard_multiprof.model import NONE, Flags, Int64s, Times

_WARM_UP = "It is the first step, so it may be warm-up: let more steps pass before recording."
_CATEGORY_WORDS = {
    "kernel": "kernels",
    "memcpy": "copies",
    "memset": "memsets",
    "communication": "communication",
    "runtime": "runtime calls",
    "dataloader": "data loading",
    "host": "operators on the host",
    "other": "host code outside operators",
}


def _kept_by(timeline: Timeline, ledger: Ledger, after: int, until: int) -> str | None:
    """Names the largest block that is allocated between two instants and never released."""
    is_kept = (ledger.size > 0) & (ledger.partner == NONE) & ~ledger.untraced
    kept = rows_where(is_kept & (ledger.time > after) & (ledger.time <= until))
    if not ledger.has_addresses or not len(kept):
        return None
    block = kept[ledger.size[kept].argmax()]
    if (innermost := int(ledger.operator[block])) == NONE:
        return None
    outer = timeline.operator_around(innermost)
    is_inside = timeline.has_role(outer, Role.TENSOR_OPERATOR)
    source = timeline.source_of(innermost)
    origin = code(timeline.name(outer if is_inside else innermost))
    origin += f" at {code(source)}" if source else ""
    return f"The largest block kept, {format_bytes(ledger.size[block])}, comes from {origin}."


@rule
def memory_growth(
    timeline: Timeline, *, min_bytes: int = 256 * 1024, min_steps: int = 3
) -> Finding | None:
    steps = timeline.steps
    # The first step is no evidence: it makes what is meant to stay, such as an optimizer's state.
    borders = steps.host_end[steps.whole]
    if len(borders) <= min_steps:
        return None
    growing = []
    for ledger in memory_ledgers(timeline.profile):
        growth = np.diff(ledger.allocated[np.searchsorted(ledger.time, borders, side="right")])
        if growth.min() > 0 and np.median(growth) >= min_bytes:
            growing.append((growth, ledger))
    if not growing:
        return None
    growth, ledger = max(growing, key=lambda each: int(each[0].sum()))
    where = "Host memory" if ledger.index is None else f"Memory on device {ledger.index}"
    total = f"It rose in {len(growth):,} steps in a row, by {format_bytes(growth.sum())} in all."
    kept = _kept_by(timeline, ledger, int(borders[0]), int(borders[-2]))
    detach = " Store `loss.detach()` in place of `loss`." * job_of(timeline.profile).trains
    return Finding(
        rule="memory-growth",
        message=f"{where} grows by {format_bytes(float(np.median(growth)))} in each step.",
        saving_ns=None,
        evidence=[total, *([kept] if kept else [])],
        change="Unless this is a cache that is meant to grow, look for tensors kept in a list or a "
        f"running total.{detach}",
        link=links.Link(label="Show the memory", tab="memory"),
    )


def _compiling(timeline: Timeline) -> Intervals:
    return Intervals.of(timeline.events, with_role(timeline.profile, Role.COMPILER_STAGE))


@rule
def recompilation(timeline: Timeline, *, min_share: float = 0.01) -> Finding | None:
    events, steps = timeline.events, timeline.steps
    rows = timeline.measured(rows_where(with_role(timeline.profile, Role.COMPILATION)))
    if not len(rows):
        return None
    in_steps = np.unique(steps.at_host_time(events.start[rows]))
    in_steps = in_steps[in_steps != NONE]
    regions = rows_where(with_role(timeline.profile, Role.RECOMPILED_REGION))
    regions = regions[events.ends(regions) > events.start[rows].min()]
    time = _compiling(timeline).overlap(timeline.windows) / timeline.count
    is_warm_up = not (in_steps > 0).any() and not len(regions)
    if is_warm_up or time < min_share * timeline.duration:
        return None
    longest = timeline.longest(rows)
    count = len(Intervals.of(events, rows))
    where = f", in {len(in_steps):,} of {counted(len(steps), 'step')}" if len(steps) else ""
    evidence = [
        f"The recording holds {counted(count, 'compilation')}{where}; "
        f"the longest takes {format_duration(events.duration[longest])}."
    ]
    if len(regions):
        latest = timeline.name(regions[events.start[regions].argmax()])
        evidence.append(f"{code(latest)} has been compiled more than once.")
    again = [c for c in compilations(timeline.profile, steps) if c.recompiled and c.event in rows]
    found = max(again, key=lambda each: each.duration_ns or 0, default=None)
    if found and found.function and found.file:
        place = code(f"{found.file}:{found.line}")
        evidence.append(f"The longest recompilation is of {code(found.function)} at {place}.")
    return Finding(
        rule="recompilation",
        fix=["compilation=0"],
        message=f"`torch.compile` compiles again while the job runs, for {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=evidence,
        change="Run with `TORCH_LOGS=recompiles` to see which guard fails. Pad inputs to a few "
        "sizes or compile with `dynamic=True`, and pass changing numbers as tensors.",
        link=links.to_event("Show the compilation", longest),
    )


def _calls_in_steps(timeline: Timeline, chosen: Flags) -> Int64s:
    """How many of the flagged events begin in each whole step."""
    steps = timeline.steps
    step = steps.at_host_time(timeline.events.start[chosen])
    return np.bincount(step[step != NONE], minlength=len(steps))[steps.whole]


def _like_steps(timeline: Timeline) -> tuple[list[str], Groups, Int64s]:
    """The whole steps' names, their kinds and their sizes. Only like compares with like."""
    steps = timeline.steps[timeline.steps.whole]
    kinds, sizes = list(map(step_kind, steps.names)), list(map(step_size, steps.names))
    # A training step that also validates is meant to stand out among the others.
    if "train" not in steps.classes:
        kinds = [f"{name} {kind}" for name, kind in zip(steps.classes, kinds, strict=True)]
        sizes = [tokens or size for tokens, size in zip(steps.tokens, sizes, strict=True)]
    return steps.names, Groups(intern(kinds)[0]), np.array(sizes, np.int64)


def _are_comparable(timeline: Timeline, min_steps: int) -> bool:
    """The calls of an operator differ by their inputs' sizes, and not by anything gone wrong."""
    steps = timeline.steps
    of_operator = steps.is_range and any(map(Role.TENSOR_OPERATOR.matches, steps.names))
    return timeline.count >= min_steps and not of_operator


def _ordinary(duration: Times) -> Flags:
    """All steps or, if several take over twice as long as all the rest, that rest."""
    ordered = np.sort(duration)
    # A few steps that do next to nothing are not what the job usually does.
    fewest = max(2, len(ordered) // 4)
    jumps = ordered[fewest:-1] / np.maximum(ordered[fewest - 1 : -2], 1)
    return duration <= int(ordered[jumps.argmax() + fewest - 1 if jumps.max(initial=0) > 2 else -1])


def _extra_cost(timeline: Timeline, slow: Flags, usual: Flags) -> tuple[str, str]:
    """The category in which the slow steps lose most, and a sentence's end that says so."""
    extra = timeline.breakdown[slow].mean(axis=0) - np.median(timeline.breakdown[usual], axis=0)
    category = CATEGORIES[int(extra.argmax())]
    return category, f"{format_duration(extra.max())} more on {_CATEGORY_WORDS[category]}"


def _evaluation(timeline: Timeline, slow: Flags, usual: Flags) -> str | None:
    """Says so if the slow steps run far more operators, but no more backward passes."""
    calls, nodes, batches = (
        [float(np.median(counts[steps])) for steps in (slow, usual)]
        for role in (Role.TENSOR_OPERATOR, Role.BACKWARD_NODE, Role.LOADER)
        for counts in [_calls_in_steps(timeline, with_role(timeline.profile, role))]
    )
    if calls[0] < 1.5 * calls[1] or not 0 < nodes[0] <= nodes[1]:
        return None
    noun, counts = ("batches", batches) if batches[0] > batches[1] else ("operators", calls)
    return (
        f"It runs {counts[0]:,.0f} {noun} in place of {counts[1]:,.0f}, but no more backward "
        "passes, as validation does."
    )


@rule
def outlier_step(
    timeline: Timeline,
    *,
    min_ratio: float = 1.25,
    min_deviations: float = 8,
    min_share: float = 0.05,
    min_steps: int = 4,
) -> Finding | None:
    windows = timeline.windows
    if not _are_comparable(timeline, min_steps) or slowing_steps(timeline):
        return None
    names, kinds, sizes = _like_steps(timeline)
    duration = windows.end - windows.start
    median, expected = np.zeros((2, len(names)))
    is_slow = np.zeros(len(names), bool)
    for kind in np.flatnonzero(kinds.counts >= min_steps):
        like = np.flatnonzero(kinds.index == kind)
        usual = like[_ordinary(duration[like])]
        median[like] = middle = np.median(duration[usual])
        # A server's step with more requests or tokens may take longer in proportion.
        expected[like] = middle * np.maximum(sizes[like] / np.median(sizes[usual]), 1)
        noise = min_deviations * np.median(np.abs(duration[usual] - middle))
        least = np.maximum((min_ratio - 1) * expected[like], max(noise, NOISE_NS))
        is_slow[like] = (duration[like] - expected[like] > least) & (middle > 0)
    excess = duration - expected
    compiling = _compiling(timeline).time_within(windows.start, windows.end)
    if recompilation(timeline) is not None:
        is_slow &= 2 * compiling < excess
    updates = _calls_in_steps(timeline, with_role(timeline.profile, Role.OPTIMIZER_STEP))
    if not updates[~is_slow].any():
        # Gradients are accumulated, and the step that applies them has more to do.
        is_slow &= updates == 0
    time = float(excess[is_slow].sum()) / timeline.count
    if time < min_share * timeline.duration:
        return None

    worst = int(np.where(is_slow, excess, 0).argmax())
    only, others = np.arange(len(names)) == worst, (kinds.index == kinds.index[worst]) & ~is_slow
    category, extra = _extra_cost(timeline, only, others)
    if 2 * compiling[worst] >= excess[worst]:
        extra = f"{format_duration(compiling[worst])} compiling"
    evidence = [f"It spends {extra}.", f"It is the only such step among {timeline.count:,}."]
    if (count := int(is_slow.sum())) > 1:
        evidence[1] = f"{count:,} of {timeline.count:,} steps stand out in this way."
    if evaluation := _evaluation(timeline, only, others):
        evidence.insert(0, evaluation)
        change = "Validate less often or on fewer batches, or with larger batches."
    elif category == "dataloader":
        change = "Look for a new epoch or slow files."
        if job_of(timeline.profile).has(Role.LOADER_WITH_WORKERS):
            change += " Try `persistent_workers=True` and a larger `prefetch_factor`."
    else:
        change = (
            "Compare with the steps around. Look for work that comes only now and then: logging, "
            "checkpoints, garbage collection, a new input shape, or other jobs on the machine."
        )
    if worst == 0 and not evaluation:
        change = _WARM_UP if count == 1 else f"{_WARM_UP} As for the others: {change}"
    return Finding(
        rule="outlier-step",
        fix=["no-outliers"],
        message=f"{code(names[worst])} takes {format_duration(duration[worst])}, "
        f"{format_number(duration[worst] / median[worst])} times the usual step.",
        saving_ns=round(time),
        evidence=evidence,
        change=change,
        link=links.to_window("Show the step", int(windows.start[worst]), int(windows.end[worst])),
    )


def _rises(values: Times, min_z: float) -> bool:
    """The Mann-Kendall test, on the medians of at most 64 stretches."""
    sample = np.array([np.median(part) for part in np.array_split(values, min(len(values), 64))])
    score, n = np.triu(np.sign(sample[None, :] - sample[:, None])).sum(), len(sample)
    return bool(score >= min_z * np.sqrt(n * (n - 1) * (2 * n + 5) / 18))


@rule
def slowing_steps(
    timeline: Timeline, *, min_ratio: float = 1.5, min_z: float = 1.9, min_steps: int = 4
) -> Finding | None:
    windows, events = timeline.windows, timeline.events
    if not _are_comparable(timeline, min_steps):
        return None
    names, kinds, sizes = _like_steps(timeline)
    like = np.flatnonzero(kinds.index == kinds.counts.argmax())
    duration = windows.end - windows.start
    early, late = np.zeros((2, len(names)), bool)
    part = max(len(like) // 4, 2)
    early[like[:part]], late[like[-part:]] = True, True
    first, last = (float(np.median(duration[steps])) for steps in (early, late))
    allowed = first * max(np.median(sizes[late]) / np.median(sizes[early]), 1)
    if len(like) < min_steps or last < max(min_ratio * allowed, first + NOISE_NS):
        return None
    # The least of the late steps, so that one outlier at the end is no trend.
    if duration[late].min() < 1.25 * allowed or not _rises(duration[like], min_z):
        return None

    calls = _calls_in_steps(timeline, events.of_kind(*HOST_CALLS))
    before, after = (float(np.median(calls[steps])) for steps in (early, late))
    evidence = [f"The late steps spend {_extra_cost(timeline, late, early)[1]} than the early."]
    if after > 1.1 * before:
        evidence.append(f"They make {after:,.0f} calls in place of {before:,.0f}.")
        change = "Look for a list, a cache or an autograd graph that each step adds to."
    else:
        evidence.append("They make no more calls, so the same calls take longer.")
        change = "See whether inputs grow from step to step, or the machine throttles or swaps."
        if not timeline.devices and job_of(timeline.profile).is_torch:
            change += " Denormal numbers slow a CPU too: try `torch.set_flush_denormal(True)`."
    worst = int(like[duration[like].argmax()])
    return Finding(
        rule="slowing-steps",
        fix=["no-slowdown"],
        message=f"Steps grow from {format_duration(duration[like[0]])} to "
        f"{format_duration(duration[worst])} as the job runs.",
        saving_ns=round(np.maximum(duration[like] - first, 0).sum() / timeline.count),
        evidence=evidence,
        change=change,
        link=links.to_window(
            "Show a late step", int(windows.start[worst]), int(windows.end[worst])
        ),
    )
