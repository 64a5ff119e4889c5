"""What a path means as one side of a comparison."""

from __future__ import annotations

from tensorboard_multiprof.engine.choice import choose_profile
from tensorboard_multiprof.engine.workspace import Workspace


def choose_side(workspace: Workspace, path: str, wanted: str | None, how: str) -> str:
    """A profile's id, or `run:<name>`. `how` is the way to give `wanted`, for messages."""
    profiles = [each.info for each in workspace.listed()]
    jobs = {info.job or info.run for info in profiles}
    if wanted is None and len(jobs) == 1:
        return f"run:{jobs.pop()}"
    runs = jobs | {info.run for info in profiles}
    if wanted is not None and (run := wanted.removeprefix("run:")) in runs:
        return f"run:{run}"
    return choose_profile(profiles, path, wanted, how=how)[0].id
