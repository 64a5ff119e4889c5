"""Which profiles a user or a request means."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import msgspec

from tensorboard_multiprof.analysis.core.view import ProfileView, View
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import NotFoundError, UnrecognisedError, UsageError
from tensorboard_multiprof.knowledge.companions import (
    NSIGHT_COMPUTE,
    is_companion,
    without_companions,
)
from tensorboard_multiprof.model import Notice, ProfileInfo
from tensorboard_multiprof.store.naming import ListedProfile
from tensorboard_multiprof.store.problems import as_error

if TYPE_CHECKING:
    from tensorboard_multiprof.analysis.query.sql import QueryScope

_MAX_LISTED = 30
_RUN_PREFIX = "run:"


class Member(msgspec.Struct, frozen=True):
    """One of the profiles that a view is computed from."""

    listed: ListedProfile
    chosen: bool = False
    baseline: bool = False


def _listing(profiles: Sequence[ProfileInfo]) -> str:
    lines = [
        f"  {info.id}  {info.source:<6}  {', '.join(info.files[:1])}"
        + (f" (span {info.span})" if info.span > 1 else "")
        for info in profiles[:_MAX_LISTED]
    ]
    if len(profiles) > _MAX_LISTED:
        lines.append(f"  … and {len(profiles) - _MAX_LISTED:,} more; `multiprof list` shows all")
    return "\n".join(lines)


def _matches(info: ProfileInfo, wanted: str) -> bool:
    names = [PurePosixPath(file).name for file in info.files]
    return wanted in (info.id, info.worker, info.run, *info.files, *names)


def choose_profile(
    profiles: Sequence[ProfileInfo],
    path: str,
    wanted: str | None,
    *,
    how: str,
    any_worker: bool = False,
    can_answer: Callable[[ProfileInfo], bool] | None = None,
) -> tuple[ProfileInfo, list[Notice]]:
    """The one profile that is meant, and warnings about those that were passed over.

    `wanted` is an id, or a run, worker or file name. `how` is the way to give it, for messages.
    With `any_worker`, the workers of one run and span are no ambiguity. Nor are profiles for which
    `can_answer` is false; it is asked only where there is a choice.
    """
    matching = [info for info in profiles if wanted is None or _matches(info, wanted)]
    if not matching:
        raise UsageError(f"{path}: has no profile {wanted!r}. It holds:\n{_listing(profiles)}")
    usable = [info for info in matching if info.error is None] or matching
    notices = [
        Notice("unreadable-file", info.error)
        for info in matching
        if info.error and info not in usable
    ]
    own = without_companions(usable, lambda info: info)
    if beside := [info for info in usable if info not in own]:
        usable = own
        # A snapshot is slow to read, so it is named without being asked.
        able = [info for info in beside if not can_answer or info.is_snapshot or can_answer(info)]
        if able and can_answer and not any(map(can_answer, own)):
            usable = list(filter(can_answer, able)) or own
        elif able:
            message = f"{able[0].files[0]} is a profile of its own; choose it with {how}."
            notices.append(Notice("profiles-left-out", message))
    # Beside a trace there may lie a small table printed from it, which says less.
    choices: dict[object, ProfileInfo] = {}
    for info in sorted(usable, key=lambda i: (i.rank is None, i.rank or 0, -i.size_bytes)):
        # No view combines snapshots, and the rank that ran out of memory may be any of them.
        choices.setdefault(info.recording if any_worker and not info.is_snapshot else info.id, info)
    if len(choices) == 1:
        return choices.popitem()[1], notices

    # Asking means reading, so the small ones go first, and a second answer ends the search.
    by_size = sorted(choices.values(), key=lambda info: info.size_bytes)
    able = list(islice(filter(can_answer, by_size), 2)) if can_answer else []
    if len(able) != 1:
        request = f"{path}: holds {len(usable):,} profiles; choose one with {how}:"
        raise UsageError(f"{request}\n{_listing(usable)}")
    message = f"This is from {able[0].files[0]}, since no other profile here can answer."
    return able[0], [Notice("profile-chosen", message), *notices]


def members_of(
    view: View,
    profiles: Sequence[ListedProfile],
    profile_id: str | None,
    baseline: str | None = None,
    baseline_profiles: Sequence[ListedProfile] | None = None,
) -> list[Member]:
    """The profiles that the view needs. An id may be left out where only one would fit."""
    if isinstance(view, ProfileView):
        return [Member(readable(find(profiles, profile_id)), chosen=True)]
    if view.scope == "logdir":
        return [Member(each, chosen=each.info.id == profile_id) for each in profiles]
    if view.scope == "pair":
        if baseline is None and baseline_profiles is None:
            raise UsageError(f"{view.name} needs a baseline: a profile's id, or run:<name>")
        before = _side(profiles if baseline_profiles is None else baseline_profiles, baseline)
        return [
            *(Member(each, baseline=True) for each in before),
            *(Member(each, chosen=True) for each in _side(profiles, profile_id)),
        ]
    own = without_companions(profiles, lambda each: each.info)
    if profile_id is None and len({each.info.recording for each in own}) == 1:
        profile_id = min(own, key=lambda each: each.problem is not None).info.id
    found = find(profiles, profile_id)
    if is_companion(found.info):
        return [Member(readable(found), chosen=True)]
    if view.scope == "companions":
        of_run = members_in("run", profiles, profile_id)
        reports = [m for m in of_run if m.listed.info.source == NSIGHT_COMPUTE]
        return [Member(readable(found), True), *reports]
    chosen = (readable(found) if view.about_one else found).info
    run = [e for e in profiles if e.info.recording == chosen.recording and not is_companion(e.info)]
    if not view.about_one and len({each.info.rank for each in run} - {None}) == len(run):
        # They are the ranks of one job, so one answer serves whichever is chosen.
        chosen = run[0].info
    return [Member(each, chosen=each.info.id == chosen.id) for each in run]


def members_in(
    scope: QueryScope | None, profiles: Sequence[ListedProfile], profile_id: str | None
) -> list[Member]:
    """The profiles that a query is over. A run has all its spans, and all of its job's ranks."""
    if scope == "logdir" or (scope is None and profile_id is None):
        return [Member(each) for each in profiles]
    chosen = find(profiles, profile_id)
    if scope != "run":
        return [Member(chosen)]
    run = chosen.info.job or chosen.info.run
    return [Member(each) for each in profiles if (each.info.job or each.info.run) == run]


def find(profiles: Sequence[ListedProfile], profile_id: str | None) -> ListedProfile:
    if profile_id is not None:
        for each in profiles:
            if each.info.id == profile_id:
                return each
        raise NotFoundError(
            f"No profile has the id {clip(profile_id, 80)!r}. It may have been removed."
        )
    if not profiles:
        raise UnrecognisedError("No profile was found.")
    if len(profiles) > 1:
        listing = _listing([each.info for each in profiles])
        raise UsageError(f"There are {len(profiles)} profiles; name one by its id:\n{listing}")
    return profiles[0]


def readable(listed: ListedProfile) -> ListedProfile:
    if listed.problem:
        raise as_error(listed.problem)
    return listed


def _compared(run: Sequence[ListedProfile]) -> list[ListedProfile]:
    """Memory snapshots stay, since they are compared apart from the times."""
    own = {each.info.id for each in without_companions(run, lambda each: each.info)}
    return [each for each in run if each.info.id in own or each.info.is_snapshot]


def _side(profiles: Sequence[ListedProfile], name: str | None) -> list[ListedProfile]:
    if name is None and len({each.info.job or each.info.run for each in profiles}) == 1:
        return _compared(profiles)
    if name is None or not name.startswith(_RUN_PREFIX):
        return [find(profiles, name)]
    run = name.removeprefix(_RUN_PREFIX)
    if found := [each for each in profiles if run in (each.info.run, each.info.job)]:
        return _compared(found)
    raise NotFoundError(f"No run is called {clip(run, 200)!r}. It may have been removed.")
