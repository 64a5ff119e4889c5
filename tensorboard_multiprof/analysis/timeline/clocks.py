"""Puts the timelines of a job's ranks on one clock. Each counts from its own start."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tensorboard_multiprof.analysis.core.view import Part
from tensorboard_multiprof.analysis.distributed.matching import Group, Matching, match
from tensorboard_multiprof.analysis.distributed.roster import Member, Roster, roster_of
from tensorboard_multiprof.analysis.timeline.landmarks import Landmarks, Places
from tensorboard_multiprof.knowledge.collectives import SYNCHRONISING
from tensorboard_multiprof.model import NONE, Flags, Int64s, ProfileInfo, Times

Basis = Literal["collectives", "transfers", "clock", "steps", "start"]

_MIN_OVERLAPPING_SHARE = 0.9
_AGREEING_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Timeline:
    """That of one rank, or of a whole profile that holds no collectives."""

    info: ProfileInfo
    landmarks: Landmarks
    places: Places | None = None
    member: Member | None = None
    label: str = ""

    @cached_property
    def starts_and_lanes(self) -> Int64s:
        return self.places.calls() if self.places else np.empty((2, 0), np.int64)


@dataclass(frozen=True)
class Placement:
    shift_ns: int
    """Added to a time of this timeline, it gives the same moment in the reference's."""
    basis: Basis
    error_ns: int | None = None
    """None unless calls were matched all the way to the reference."""
    calls: int = 0


@dataclass(frozen=True)
class Job:
    timelines: list[Timeline]
    """Those of the roster's members first, in its order."""
    of_member: list[Timeline]
    matching: Matching
    roster: Roster


def job_of(parts: list[Part[Landmarks]]) -> Job:
    read = [(part, part.value) for part in parts if part.value and not part.value.absent]
    summaries = [Part(part.info, own.communication, part.chosen) for part, own in read]
    roster = roster_of(summaries)
    # A merged file yields to its ranks' own files, unless it is the one that is open.
    merged = [p for p in summaries if p.chosen and p.value and len(p.value.ranks) > 1]
    if merged and all(member.info is not merged[0].info for member in roster.members):
        roster = roster_of(merged)
    member_of = {id(member.data): member for member in roster.members}
    timelines: dict[int, Timeline] = {}
    for part, own in read:
        info = part.info
        for data, places in zip(own.communication.ranks, own.places, strict=True):
            member = member_of.get(id(data))
            label = member.label if member else Member(None, info, data).label
            timelines[id(data)] = Timeline(info, own, places, member, label)
        if not own.places:
            label = info.worker if info.rank is None else f"rank {info.rank}"
            timelines[id(own)] = Timeline(info, own, label=label)
    of_member = [timelines.pop(id(member.data)) for member in roster.members]
    return Job([*of_member, *timelines.values()], of_member, match(roster), roster)


def _by_clock(timeline: Timeline, anchor: Timeline) -> int:
    return timeline.landmarks.origin_ns - anchor.landmarks.origin_ns


def _by_ends(shifts: Times) -> tuple[int, int]:
    """Ranks join a collective when each is ready, but leave it together."""
    shift = round(np.median(shifts))
    return shift, round(np.quantile(np.abs(shifts - shift), _AGREEING_SHARE))


def _between(least: Times, most: Times, anchor_sends: Flags) -> tuple[int, int]:
    """Nothing is received before it is sent, which bounds the shift from the sender's side.

    A send may end before its receive begins, so the other side counts only for want of better.
    """
    low = int((least[anchor_sends] if anchor_sends.any() else least).max())
    high = int((most if anchor_sends.all() else most[~anchor_sends]).min())
    return (low + high) // 2, abs(high - low) // 2


def _measured(job: Job, group: Group, rows: list[int]) -> Placement | None:
    """The second of these rows of the group against the first."""
    position = group.position[rows][:, (group.position[rows] != NONE).all(axis=0)]
    indices = [group.members[row] for row in rows]
    anchor, own = (job.of_member[index] for index in indices)
    their_calls, our_calls = (
        job.matching.calls[index][at] for index, at in zip(indices, position, strict=True)
    )
    data = job.roster.members[indices[0]].data
    # Only these cannot end on one rank before they have begun on the other.
    used = data.named(their_calls, SYNCHRONISING) | group.is_direct
    if not used.any():
        return None
    if group.is_direct:
        least = anchor.starts_and_lanes[0, position[0]] - our_calls["end"]
        most = their_calls["end"] - own.starts_and_lanes[0, position[1]]
        sends = data.named(their_calls, {"send"})
        sends |= job.roster.members[indices[1]].data.named(our_calls, {"recv"})
        shift, error = _between(least, most, sends)
    else:
        shift, error = _by_ends((their_calls["end"] - our_calls["end"])[used])
    if abs(_by_clock(own, anchor) - shift) <= error:
        shift = _by_clock(own, anchor)
    basis: Basis = "transfers" if group.is_direct else "collectives"
    return Placement(shift, basis, error, int(used.sum()))


def _unmeasured(timeline: Timeline, reference: Timeline) -> Placement:
    """The machines' clocks are trusted unless they part what must have run at one time."""
    ours, theirs = timeline.landmarks, reference.landmarks
    shared = [(ours.steps[name], theirs.steps[name]) for name in ours.steps if name in theirs.steps]
    spans = np.array(shared or [((0, ours.end_ns), (0, theirs.end_ns))]).transpose(1, 2, 0)
    (our_start, our_end), (their_start, their_end) = spans
    by_clock = _by_clock(timeline, reference)
    overlaps = (their_start - our_end <= by_clock) & (by_clock <= their_end - our_start)
    if overlaps.mean() >= _MIN_OVERLAPPING_SHARE:
        return Placement(by_clock, "clock")
    return Placement(round(np.median(their_start - our_start)), "steps" if shared else "start")


def _spread(job: Job, placed: dict[Timeline, Placement]) -> bool:
    """Places the rest of the first group that has a placed rank. False if there is none."""
    for group in job.matching.groups:
        timelines = [job.of_member[member] for member in group.members]
        known = [row for row, each in enumerate(timelines) if each in placed]
        if not known:
            continue
        anchor = min(known, key=lambda row: placed[timelines[row]].error_ns or 0)
        base, before = placed[timelines[anchor]], len(placed)
        for row, timeline in enumerate(timelines):
            if timeline not in placed and (found := _measured(job, group, [anchor, row])):
                shift = base.shift_ns + found.shift_ns
                if base.error_ns is None or found.error_ns is None:
                    placed[timeline] = Placement(shift, base.basis)
                else:
                    error = base.error_ns + found.error_ns
                    placed[timeline] = Placement(shift, found.basis, error, found.calls)
        if len(placed) > before:
            return True
    return False


def place(job: Job, reference: Timeline) -> dict[Timeline, Placement]:
    """Two ranks that share no group are aligned through others. Collectives come before sends."""
    placed = {reference: Placement(0, "clock", 0)}
    for timeline in [reference, *job.timelines]:
        if timeline is reference or timeline not in placed:
            placed.setdefault(timeline, _unmeasured(timeline, reference))
            while _spread(job, placed):
                pass
    return placed


def clock_offset(timeline: Timeline, reference: Timeline, placement: Placement) -> int:
    """How far its machine's clock is ahead of the reference's."""
    return _by_clock(timeline, reference) - placement.shift_ns
