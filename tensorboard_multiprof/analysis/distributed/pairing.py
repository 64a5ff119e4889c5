"""Pairs the collectives of two ranks, whose clocks may have any offset."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.model import NONE, Flags, Int64s, Times

_MAX_SHIFT = 32
_MIN_SHIFTED_CALLS = 6
_SAMPLED_CALLS = 256
_CLEARLY_BETTER = 4
_MIN_OVERLAPPING_SHARE = 0.9
_JITTER_NS = 50_000
_DRIFT = 1e-4


@dataclass(frozen=True)
class CallSequence:
    """One rank's calls in one process group, in the order of issue."""

    position: Int64s
    """Among all the calls that its summary keeps."""
    signature: Int64s
    """Equal for calls that could be the same collective."""
    step: Int64s
    """Equal across ranks for steps of the same name, or NONE."""
    synchronising: Flags
    end: Times
    duration: Times

    def __len__(self) -> int:
        return len(self.position)


Pairs = tuple[Int64s, Int64s]


def _could_be_simultaneous(one: CallSequence, other: CallSequence, pairs: Pairs) -> bool:
    """Whether any offset between the two clocks lets the paired collectives overlap in time."""
    synchronising = one.synchronising[pairs[0]]
    ours, theirs = pairs[0][synchronising], pairs[1][synchronising]
    if not len(ours):
        return bool(len(pairs[0]))
    end = one.end[ours]
    slack = _JITTER_NS + _DRIFT * np.abs(end - end.mean())
    offset = end - other.end[theirs]
    least = np.sort(offset - one.duration[ours] - slack)
    most = np.sort(offset + other.duration[theirs] + slack)
    allowing = np.arange(1, len(least) + 1) - np.searchsorted(most, least)
    return bool(allowing.max() >= _MIN_OVERLAPPING_SHARE * len(least))


def _in_order(
    one: CallSequence, other: CallSequence, our_step: Int64s, their_step: Int64s
) -> Pairs:
    """The nth call of a signature in a step, for the steps in which both made the same calls."""
    # gloo's threads may start two calls in either order, so calls are sorted by signature.
    ours = np.lexsort((one.signature, our_step))
    theirs = np.lexsort((other.signature, their_step))
    steps, first, count = np.unique(our_step[ours], return_index=True, return_counts=True)
    their_first = np.searchsorted(their_step[theirs], steps)
    their_count = np.searchsorted(their_step[theirs], steps, side="right") - their_first
    comparable = np.repeat((count == their_count) & (steps != NONE), count)
    theirs = theirs[(np.arange(len(ours)) + np.repeat(their_first - first, count))[comparable]]
    ours = ours[comparable]
    differing = our_step[ours][one.signature[ours] != other.signature[theirs]]
    agreed = ~np.isin(our_step[ours], differing)
    return ours[agreed], theirs[agreed]


def _offset_jitter(our_ends: Times, their_ends: Times) -> float:
    """A collective ends on all ranks at once, so correct pairs' ends have a constant offset."""
    offset = our_ends[:_SAMPLED_CALLS] - their_ends[:_SAMPLED_CALLS]
    return float(np.abs(np.diff(offset)).mean()) if len(offset) > 1 else 0.0


def _shifted(one: CallSequence, other: CallSequence, to_beat: float) -> Pairs | None:
    """For recordings that begin at different calls: the one shift that is clearly the best."""
    enough = max(_MIN_SHIFTED_CALLS, min(len(one), len(other)) // 2)
    fits = []
    for shift in range(-_MAX_SHIFT, _MAX_SHIFT + 1):
        first, last = max(0, -shift), min(len(one), len(other) - shift)
        ours, theirs = slice(first, last), slice(first + shift, last + shift)
        if last - first >= enough and np.array_equal(one.signature[ours], other.signature[theirs]):
            fits.append((_offset_jitter(one.end[ours], other.end[theirs]), shift, first, last))
    if not fits:
        return None
    (best, shift, first, last), *rest = sorted(fits)
    if _CLEARLY_BETTER * best >= min([to_beat, *(fit[0] for fit in rest)]):
        return None
    return np.arange(first, last), np.arange(first, last) + shift


def pair_up(one: CallSequence, other: CallSequence) -> Pairs | None:
    """Positions in each sequence, or None where the timing supports no pairing."""
    if (one.step != NONE).any() and (other.step != NONE).any():
        pairs = _in_order(one, other, one.step, other.step)
    else:
        pairs = _in_order(one, other, np.zeros_like(one.step), np.zeros_like(other.step))
    possible = _could_be_simultaneous(one, other, pairs)
    jitter = _offset_jitter(one.end[pairs[0]], other.end[pairs[1]]) if possible else math.inf
    if jitter > _JITTER_NS:
        shifted = _shifted(one, other, jitter)
        if shifted and _could_be_simultaneous(one, other, shifted):
            return shifted
    return pairs if possible else None
