"""Whether a profile has anything to show in a view."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from tensorboard_multiprof.analysis.core.view import Result, View
from tensorboard_multiprof.engine.choice import members_of
from tensorboard_multiprof.engine.runner import memory_to_read
from tensorboard_multiprof.engine.workspace import Workspace
from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import ProfileInfo

BUDGET_BYTES = 256 << 20
"""As `memory_to_read` counts. To choose by hand is quicker than to wait for more to be read."""


def answers(workspace: Workspace, view: View) -> Callable[[ProfileInfo], bool]:
    """A test for `choose_profile`. A profile that is past the budget is taken to answer."""
    budget = BUDGET_BYTES

    def can_answer(info: ProfileInfo) -> bool:
        nonlocal budget
        try:
            members = members_of(view, workspace.listed(), info.id)
            budget -= sum(memory_to_read(member.listed.files) for member in members)
            if budget < 0:
                return True
            text = workspace.answer(view, view.parameters(), info.id)
        except MultiprofError:
            # What a damaged profile would have said is unknown, so the choice stays the user's.
            return True
        return msgspec.json.decode(text, type=Result).absent is None

    return can_answer
