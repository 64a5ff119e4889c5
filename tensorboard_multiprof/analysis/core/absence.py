"""Why a view is empty, with advice that fits the profile at hand."""

from __future__ import annotations

from tensorboard_multiprof.analysis.core.view import Absence
from tensorboard_multiprof.knowledge.recording_hints import Need, hint_for
from tensorboard_multiprof.model import Profile


def lacking(profile: Profile, need: Need, reason: str) -> Absence:
    """A view says what it needs. How to record that depends on the tool, and on what was on."""
    hint = hint_for(profile, need)
    sentences = (None if hint.is_unread else reason, hint.limit)
    return Absence(" ".join(filter(None, sentences)), hint.code)
