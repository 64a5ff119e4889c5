"""The steps that a question is about."""

from __future__ import annotations

from tensorboard_multiprof.analysis.structure.steps import StepParameters, Steps, find_steps
from tensorboard_multiprof.model import Profile


def chosen_steps(profile: Profile, parameters: StepParameters) -> Steps:
    """Means and findings are of those that `Steps.whole` flags."""
    return find_steps(profile, parameters.step_mark)
