"""Each class of steps against its like, so that a faster decode hides no slower prefill."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean, median

import msgspec

from tensorboard_multiprof.analysis.comparison.noise import Verdict, ratio_interval, verdict_of
from tensorboard_multiprof.analysis.comparison.sides import Side

_SAME_TOKENS = 1.1
"""Median steps whose tokens are further apart did different work."""


class ComparedClass(msgspec.Struct, kw_only=True):
    """Times and tokens are medians over a side's steps."""

    name: str
    baseline_ns: int | None
    candidate_ns: int | None
    baseline_tokens: float | None
    candidate_tokens: float | None
    ratio: float | None
    verdict: Verdict = "unclear"
    """Also unclear where the tokens differ."""

    @property
    def tokens_differ(self) -> bool:
        was, now = self.baseline_tokens, self.candidate_tokens
        return bool(was and now and max(was, now) > _SAME_TOKENS * min(was, now))


def _samples(side: Side, name: str) -> tuple[list[float], float | None]:
    """The steps' times, each the mean over the workers, and their median tokens."""
    same: dict[tuple[int, int], list[int]] = defaultdict(list)
    tokens = []
    for number, span in enumerate(side.spans):
        for step in (step for _, profile in span for step in profile.classes.get(name, [])):
            same[number, step.position].append(step.duration)
            tokens += [] if step.tokens is None else [step.tokens]
    return [fmean(times) for times in same.values()], median(tokens) if tokens else None


def _compared(baseline: Side, candidate: Side, name: str) -> ComparedClass:
    (before, had), (after, has) = _samples(baseline, name), _samples(candidate, name)
    was, now = (round(median(times)) if times else None for times in (before, after))
    row = ComparedClass(
        name=name,
        baseline_ns=was,
        candidate_ns=now,
        baseline_tokens=had,
        candidate_tokens=has,
        ratio=now / was if was and now else None,
    )
    if row.ratio is not None and not row.tokens_differ:
        row.verdict = verdict_of(row.ratio, ratio_interval(before, after, row.ratio))
    return row


def compare_classes(baseline: Side, candidate: Side) -> list[ComparedClass]:
    measured = [*baseline.measured, *candidate.measured]
    names = dict.fromkeys(name for profile in measured for name in profile.classes)
    return [_compared(baseline, candidate, name) for name in names]
