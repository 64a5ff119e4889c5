"""One thing that slows a job down, and the wording that all rules share."""

from __future__ import annotations

from typing import Literal

import msgspec

from tensorboard_multiprof.analysis.core.links import Link
from tensorboard_multiprof.analysis.prediction.changes import PathKind
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name

Basis = Literal["step", "trace"]

NOISE_NS = 100_000
"""Less than this in a whole recording says nothing about a job."""
_LONGEST_NAME = 90


class Prediction(msgspec.Struct, kw_only=True):
    """A replay with the fixes of some findings. In its texts, backticks mark code."""

    rules: list[str]
    changes: list[str]
    """As `whatif` takes them."""
    assumed: str
    """The same in words."""
    measured_ns: int
    predicted_ns: int
    bound_by: PathKind
    message: str


class Finding(msgspec.Struct, kw_only=True):
    """In its texts, backticks mark code."""

    rule: str
    """The id of the rule, such as `input-bound`."""
    message: str
    saving_ns: int | None
    """The most that a fix could save. None where no time can be put on it."""
    saving_share: float | None = None
    """Of the step, or of the whole recording."""
    basis: Basis = "step"
    """Whether the saving is per step or, as nothing marks steps, for the whole recording."""
    evidence: list[str]
    change: str
    link: Link
    trace_link: Link | None = None
    """An example on the timeline, where `link` leads elsewhere."""
    fix: list[str] = []
    """The changes of a replay that stand for the fix. A target without a factor loses
    `saving_ns`."""
    expected_saving_ns: int | None = None
    """What a replay with this fix alone saves. None where it cannot be replayed."""
    further_saving_ns: int | None = None
    """What it saves after the fixes above it. These add up."""
    prediction: Prediction | None = None

    @property
    def likely_saving_ns(self) -> int | None:
        return self.saving_ns if self.expected_saving_ns is None else self.expected_saving_ns


def code(name: str) -> str:
    """A name from a file, marked as code and short enough for a sentence."""
    name = " ".join(name.replace("`", "'").split())
    return f"`{clip(name, _LONGEST_NAME)}`"


def kernel_code(name: str) -> str:
    return code(short_kernel_name(name))


def ranked(findings: list[Finding]) -> list[Finding]:
    """By expected saving or, where there is none, by the most that could be saved."""
    return sorted(
        findings,
        key=lambda f: (f.likely_saving_ns is None, -(f.likely_saving_ns or 0), -(f.saving_ns or 0)),
    )
