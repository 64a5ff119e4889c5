"""What each step does, such as prefill, decode, train or validation, and for how many tokens."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.step_marks import one_sequence
from tensorboard_multiprof.common.interning import distinct
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import BACKWARD_MARKS, OPTIMIZER_MARKS, Role
from tensorboard_multiprof.knowledge.server_steps import Batch, batch_in
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Profile, Times

OTHER = "other"
"""The class of a step that is none of the others' classes."""


class Batches(msgspec.Struct, frozen=True):
    """An entry for each step. None where the recording does not tell."""

    classes: list[str | None] = []
    sizes: list[int | None] = []
    """Requests or sequences."""
    tokens: list[int | None] = []


def _total(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if not known or None in known else sum(filter(None, known))


def _per_step(marks: Intervals, times: Int64s, passes: Sequence[Batch | None]) -> Batches:
    """From the passes through the model, each at its time. A step may hold several, or none."""
    held: list[list[Batch]] = [[] for _ in range(len(marks))]
    for step, batch in zip(marks.index_at(times).tolist(), passes, strict=True):
        if step != NONE and batch:
            held[step].append(batch)
    kinds = [{batch.step_class for batch in each} for each in held]
    return Batches(
        ["mixed" if len(each) > 1 else next(iter(each), None) for each in kinds],
        [max((b.requests for b in each if b.requests is not None), default=None) for each in held],
        [_total(batch.tokens for batch in each) for each in held],
    )


def _from_names(profile: Profile, marks: Intervals) -> Batches | None:
    events = events_of(profile)
    for role in (Role.SGLANG_STEP, Role.VLLM_STEP):
        rows = rows_where(with_role(profile, role))
        if len(rows := rows[events.names_where(rows, batch_in)]):
            rows = one_sequence(events, rows)[0]
            return _per_step(marks, events.start[rows], [batch_in(events.name_of(r)) for r in rows])
    return None


def _lookup_shapes(shapes: str | None) -> tuple[list[int], list[int]] | None:
    """Those of an embedding's table and of its indices, if these are a batch of sequences."""
    try:
        table, indices = msgspec.json.decode(shapes or "", type=list[list[int]])[:2]
    except (msgspec.MsgspecError, ValueError):
        return None
    return (table, indices) if len(table) == len(indices) == 2 else None


def _from_shapes(profile: Profile, marks: Intervals) -> Batches:
    """Tokens are what is looked up in one embedding. The others hold positions or types."""
    events, rows = events_of(profile), rows_where(with_role(profile, Role.EMBEDDING))
    if len(rows) and not with_role(profile, Role.SEQUENCE_WORK).any():
        rows = rows[:0]
    lookups: dict[tuple[int, int], dict[int, Batch]] = defaultdict(dict)
    for details in distinct(events.details[rows]):
        if shapes := _lookup_shapes(events.detail_table[details].shapes):
            (entries, width), (sequences, length) = shapes
            step_class = "decode" if length == 1 else "prefill"
            lookups[entries, width][details] = Batch(step_class, sequences, sequences * length)
    widest = max(lookups, key=math.prod, default=(0, 0))[1]

    def rank(table: tuple[int, int]) -> tuple[bool, int, int]:
        # A small vocabulary has fewer entries than the positions, which a whole batch shares.
        sequences = max(batch.requests or 0 for batch in lookups[table].values())
        return table[1] == widest, sequences, table[0]

    of_tokens = lookups[max(lookups, key=rank, default=(0, 0))]
    passes = [of_tokens.get(details) for details in events.details[rows].tolist()]
    return _per_step(marks, events.start[rows], passes)


def _from_ranges(profile: Profile, marks: Intervals) -> list[str | None] | None:
    """The user's own ranges count if there are both kinds: alone, `decode` may be of images."""
    events, roles = events_of(profile), (Role.USER_PREFILL, Role.USER_DECODE)
    ranges = [Intervals.of(events, with_role(profile, role)) for role in roles]
    if not all(map(len, ranges)):
        return None
    prefills, decodes = (each.time_within(marks.start, marks.end) for each in ranges)
    # An inferred step runs on to the next one's start, and so a little into the next range.
    least = (prefills + decodes) // 10
    names = (None, "decode", "prefill", "mixed")
    return [names[each] for each in 2 * (prefills > least) + (decodes > least)]


def _from_generate(profile: Profile, marks: Intervals) -> list[str | None] | None:
    """Of the passes inside a call of `generate`, the first reads the prompt."""
    events = events_of(profile)
    calls = Intervals.of(events, with_role(profile, Role.GENERATE))
    call = calls.index_at(marks.start)
    if (call == NONE).all():
        return None
    # A call that the recording begins in has its prefill behind it.
    is_whole = calls.count(events.start[with_role(profile, Role.PROFILER_START)]) == 0
    is_first = np.append(True, call[1:] != call[:-1]) & is_whole[call]
    return [
        None if at == NONE else "prefill" if first else "decode"
        for at, first in zip(call, is_first, strict=True)
    ]


def _backward_calls(profile: Profile) -> Indices:
    """Its operators and ranges or, where there are none, the launches of its kernels."""
    marked = with_role(profile, *BACKWARD_MARKS)
    if marked.any():
        return rows_where(marked)
    work = device_work(profile)
    launches: Indices = work.origin[with_role(profile, Role.TRAINING_KERNEL)[work.rows]]
    return launches[rows_where(launches != NONE)]


def _runs_forward(profile: Profile, marks: Intervals, backward: Times, asked: Flags) -> Flags:
    """Whether a step runs most of the operators and kernels that precede a backward pass."""
    events, work = events_of(profile), device_work(profile)
    operators, known = rows_where(with_role(profile, Role.TENSOR_OPERATOR)), work.origin != NONE
    name = events.name[np.append(operators, work.rows[known])]
    time = events.start[np.append(operators, work.origin[known])]
    step, of_backward = marks.index_at(time), marks.index_at(backward)
    last = of_backward.max()
    forward = np.unique(name[(step == last) & (time < backward[of_backward == last].min())])
    shared = take(asked, step, False) & np.isin(name, forward)
    pairs = np.unique(step[shared].astype(np.int64) << 32 | name[shared])
    runs: Flags = 2 * np.bincount(pairs >> 32, minlength=len(marks)) > len(forward)
    return runs


def _also_validates(profile: Profile, marks: Intervals, training: Int64s, cut_off: Flags) -> Flags:
    """It loads and computes on several more batches than others do, with no more backward work."""
    events = events_of(profile)
    loads = marks.count(Intervals.of(events, with_role(profile, Role.LOADER)).start)
    calls = marks.count(events.start[with_role(profile, Role.TENSOR_OPERATOR)])
    if not len(plain := np.flatnonzero((training > 0) & (loads > 0) & ~cut_off)):
        return np.zeros(len(marks), bool)
    plain = plain[loads[plain] == loads[plain].min()]
    more: Flags = (loads > loads[plain[0]] + 1) & (calls >= 1.5 * np.median(calls[plain]))
    more &= training <= 1.25 * training[plain].max()
    return more


def _of_trainer(profile: Profile, marks: Intervals, cut_off: Flags) -> list[str | None] | None:
    events = events_of(profile)
    backward = events.start[_backward_calls(profile)]
    passes = marks.count(backward)
    updates = marks.count(events.start[with_role(profile, *OPTIMIZER_MARKS)])
    if not passes.any():
        return ["train"] * len(marks) if updates.any() else None
    # A replayed graph hides its backward pass.
    rest = passes + updates + marks.count(events.start[with_role(profile, Role.GRAPH_LAUNCH)]) == 0
    validates = _runs_forward(profile, marks, backward, rest) if rest.any() else rest
    # The recording may have ended before the backward pass, or begun after it.
    rest &= ~cut_off | (validates & (validates & ~cut_off).any())
    classes = np.where(rest, np.where(validates, "validation", OTHER), "train")
    classes[(passes > 0) & _also_validates(profile, marks, passes, cut_off)] = "mixed"
    return list(classes.tolist())


def _completed(batches: Batches) -> Batches:
    if not any(batches.classes):
        return batches
    return msgspec.structs.replace(batches, classes=[each or OTHER for each in batches.classes])


def batches_of(profile: Profile, marks: Intervals, cut_off: Flags) -> Batches:
    """`marks` are the host's part of each step."""
    if named := _from_names(profile, marks):
        return _completed(named)
    shaped = _from_shapes(profile, marks)
    classes = (
        _of_trainer(profile, marks, cut_off)
        or (shaped.classes if {"decode", "mixed"} & set(shaped.classes) else None)
        or _from_ranges(profile, marks)
        or _from_generate(profile, marks)
        or [None] * len(marks)
    )
    return _completed(msgspec.structs.replace(shaped, classes=classes))
