"""The parameters that say what a step is, and which part of a profile a question is about."""

from __future__ import annotations

from typing import Annotated

import msgspec

from tensorboard_multiprof.analysis.core.view import Parameters
from tensorboard_multiprof.common.units import parse_duration

ALL_CLASSES = "all"
Text = str | None


def _check_window(start: str | None, end: str | None) -> None:
    first, last = (None if text is None else parse_duration(text) for text in (start, end))
    if last is not None and last <= (first or 0):
        raise ValueError(f"the window from {start or 0} to {end} is empty")


class StepParameters(Parameters, frozen=True, kw_only=True):
    step_mark: Annotated[
        Text, msgspec.Meta(description="Name of the range that marks a step; * stands for any text")
    ] = None
    step_class: Annotated[
        Text,
        msgspec.Meta(description="Only steps of this class, such as prefill or train; or all"),
    ] = None
    from_: Annotated[
        Text, msgspec.Meta(description="Only from this time since the trace began, such as 1.5s")
    ] = msgspec.field(default=None, name="from")
    to: Annotated[Text, msgspec.Meta(description="Only up to this time, such as 200ms")] = None
    within: Annotated[
        Text,
        msgspec.Meta(
            description="Only calls of this range, and the device work that they launch; "
            "* stands for any text"
        ),
    ] = None

    def __post_init__(self) -> None:
        _check_window(self.from_, self.to)

    @property
    def has_window(self) -> bool:
        return self.from_ is not None or self.to is not None

    @property
    def is_limited(self) -> bool:
        """Whether it leaves events out."""
        is_of_class = self.step_class not in (None, ALL_CLASSES)
        return self.has_window or self.within is not None or is_of_class

    def of_steps(self) -> StepParameters:
        """Without the fields of a subclass."""
        return StepParameters(**{n: getattr(self, n) for n in StepParameters.__struct_fields__})

    @property
    def is_default(self) -> bool:
        return self.of_steps() == StepParameters()


class PairParameters(StepParameters, frozen=True, kw_only=True):
    baseline_step_mark: Annotated[
        Text, msgspec.Meta(description="The step mark of the baseline alone")
    ] = None
    candidate_step_mark: Annotated[
        Text, msgspec.Meta(description="The step mark of the candidate alone")
    ] = None
    baseline_from: Annotated[Text, msgspec.Meta(description="As from, for the baseline")] = None
    baseline_to: Annotated[Text, msgspec.Meta(description="As to, for the baseline")] = None
    baseline_within: Annotated[Text, msgspec.Meta(description="As within, for the baseline")] = None
    candidate_from: Annotated[Text, msgspec.Meta(description="As from, for the candidate")] = None
    candidate_to: Annotated[Text, msgspec.Meta(description="As to, for the candidate")] = None
    candidate_within: Annotated[Text, msgspec.Meta(description="As within, for the candidate")] = (
        None
    )

    def __post_init__(self) -> None:
        _check_window(self.baseline_from or self.from_, self.baseline_to or self.to)
        _check_window(self.candidate_from or self.from_, self.candidate_to or self.to)
