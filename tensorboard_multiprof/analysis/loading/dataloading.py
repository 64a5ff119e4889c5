"""What ran inside the DataLoader, by operator and by transform."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.loading.transforms import (
    Transform,
    from_call_stacks,
    from_frames,
)
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import CATEGORIES, break_down
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.nesting import (
    by_track,
    call_tree,
    farthest,
    host_self_times,
    nearest,
)
from tensorboard_multiprof.analysis.structure.portion import portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_duration, format_share
from tensorboard_multiprof.knowledge import recording_hints
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, TimeSummary

_NAMED_OPERATORS = 3
_MOSTLY = 0.98

_IN_WORKERS = (
    "Loader workers prepare the batches in other processes, and the trace cannot hold their work: "
    "it shows only the wait. To see each transform, record with `multiprof run`, which times "
    "them in the workers, or with `num_workers=0`."
)
_WORKERS_TIMED = (
    "The workers' times were taken in their own processes. That work runs in parallel with the "
    "job, which loses only the wait."
)
_ONLY_OPERATORS = (
    "This trace has call stacks but no timed Python frames, so a transform counts only the time "
    "of its operators. Work in PIL, NumPy or plain Python is missing from it."
)
_NO_STACKS = (
    f"To see it by transform, record with `multiprof run` or `{recording_hints.TORCH_STACKS}`."
)
_TIMED_IN_WHOLE = "Transforms were timed over the whole recording, so a part of it leaves them out."
_BETWEEN_STEPS = "Most loading falls between the steps, so step times do not include it."
_NONE_FOUND = (
    "No transform was timed on its own. They are looked for in the dataset's attributes "
    "`transform`, `transforms` and `target_transform`."
)


class LoadingRow(msgspec.Struct, kw_only=True):
    name: str
    kind: Literal["transform", "worker", "operator"]
    """A `worker` row is a transform that was timed in the loader's worker processes."""
    calls: int | None
    total_ns: int | None
    self_ns: int | None
    """Without the rows of its kind that ran inside it."""
    share: float | None
    """Its total over all loading time or, for a worker's row, over the workers' time."""
    caller: str | None = None
    operators: str | None = None
    """Those that a transform spent most time in."""
    longest_event: int | None = None


class DataLoading(Result, kw_only=True):
    """Rows and totals cover the whole recording."""

    headline: str = ""
    notes: list[str] = msgspec.field(default_factory=list)
    rows: list[LoadingRow]
    batches: int | None = None
    total_ns: int | None = None
    per_step_ns: int | None = None
    """Including what device work hides."""
    worker_wait_ns: int | None = None
    """The part of the total in loaders that have workers."""
    outside_operators_ns: int | None = None
    """The part of the total that no operator accounts for, in loaders without workers."""
    longest_event: int | None = None


def _frames_inside(events: Events, loads: Indices) -> Indices:
    is_frame, found = events.of_kind(Kind.PYTHON), []
    for own in by_track(events, loads):
        rows = rows_where(is_frame & (events.track == events.track[own[0]]))
        loading = Intervals.of(events, own)
        around = loading.index_at(events.start[rows])
        found.append(rows[(around != NONE) & (events.ends(rows) <= loading.end[around])])
    return np.concatenate(found)


def _operator_rows(profile: Profile, rows: Indices, whole_ns: int) -> list[LoadingRow]:
    events = events_of(profile)
    groups, duration = Groups(events.name[rows]), events.duration[rows]
    own = groups.sum(host_self_times(profile)[rows])
    return [
        LoadingRow(
            name=events.name_of(longest),
            kind="operator",
            calls=int(groups.counts[index]),
            total_ns=total,
            self_ns=int(own[index]),
            share=total / whole_ns if whole_ns else None,
            longest_event=int(longest),
        )
        for index, (longest, total) in enumerate(
            zip(rows[groups.largest(duration)], groups.sum(duration).tolist(), strict=True)
        )
    ]


def _transform_row(transform: Transform, whole_ns: int) -> LoadingRow:
    operators = ", ".join(name for name, _ in transform.operators.most_common(_NAMED_OPERATORS))
    return LoadingRow(
        name=transform.name,
        kind="transform",
        calls=transform.calls,
        total_ns=transform.total_ns,
        self_ns=transform.self_ns,
        share=transform.total_ns / whole_ns if whole_ns else None,
        caller=transform.caller,
        operators=operators or None,
        longest_event=transform.longest_event,
    )


def _timed_rows(
    table: list[TimeSummary], kind: Literal["transform", "worker"], loading_ns: int | None = None
) -> list[LoadingRow]:
    def called_by(caller: str | None) -> int:
        return sum(row.total_ns or 0 for row in table if row.operator == caller)

    whole, names = max(called_by(None), loading_ns or 0), [row.name for row in table]
    return [
        LoadingRow(
            name=row.name,
            kind=kind,
            calls=row.calls,
            total_ns=row.total_ns,
            # Callers are known by name only, so two rows of one name have no known self time.
            self_ns=None
            if row.total_ns is None or (names.count(row.name) > 1 and called_by(row.name))
            else max(row.total_ns - called_by(row.name), 0),
            share=row.total_ns / whole if whole and row.total_ns is not None else None,
            caller=row.operator,
        )
        for row in table
    ]


def _from_events(profile: Profile, events: Events, is_loader: Flags) -> DataLoading:
    tree = call_tree(profile)
    is_loader = is_loader & tree.is_operator
    operators = rows_where(tree.is_operator)
    inside = nearest(tree.parent, tree.parent[operators], is_loader) != NONE
    loads, operators = operators[is_loader[operators] & ~inside], operators[inside]
    waits = with_role(profile, Role.LOADER_WITH_WORKERS) & is_loader
    total, waited = int(events.duration[loads].sum()), int(events.duration[waits].sum())

    # A DataPipe's own ranges are rows, but the operators below them are the outermost work.
    work = operators[~is_loader[operators]]
    outermost = work[is_loader[tree.parent[work]]]
    # Inside a framework's range, torch's own is the same call again.
    is_repeat = with_role(profile, Role.DATA_LOADER)[operators]
    result = DataLoading(
        rows=_operator_rows(profile, operators[~is_repeat], total),
        batches=len(loads),
        total_ns=total,
        worker_wait_ns=waited if waits.any() else None,
        longest_event=int(loads[events.duration[loads].argmax()]),
    )
    # A framework's range around a loader with workers only waits too.
    is_waiting = np.isin(loads, farthest(tree.parent, rows_where(waits), is_loader))
    if len(in_process := loads[~is_waiting]):
        outermost = outermost[np.isin(farthest(tree.parent, outermost, is_loader), in_process)]
        in_operators = events.duration[outermost].sum()
        result.outside_operators_ns = int(events.duration[in_process].sum() - in_operators)
        if len(frames := _frames_inside(events, in_process)):
            transforms = from_frames(profile, frames, outermost)
        else:
            transforms = from_call_stacks(events, outermost)
            result.notes.append(_ONLY_OPERATORS if transforms else _NO_STACKS)
        result.rows += [_transform_row(transform, total) for transform in transforms]
    return result


def costliest(result: DataLoading) -> LoadingRow | None:
    """The row with most time of its own, of the most specific kind."""
    only_waits = result.outside_operators_ns is None
    for kind in ("worker",) if only_waits else ("transform", "operator"):
        if rows := [row for row in result.rows if row.kind == kind and row.self_ns]:
            return max(rows, key=lambda row: row.self_ns or 0)
    return None


def _headline(result: DataLoading, step_ns: float | None, exposed_ns: float | None) -> str:
    if result.total_ns is None or not result.batches:
        return "The trace holds no DataLoader calls, but its transforms were timed."
    verb = "waits for loader workers" if result.outside_operators_ns is None else "loads data"
    if result.per_step_ns is None or not step_ns:
        calls = counted(result.batches, "call")
        return f"The job {verb} for {format_duration(result.total_ns)} in {calls}."
    share = format_share(result.per_step_ns / step_ns)
    text = f"The job {verb} for {format_duration(result.per_step_ns)} per step, {share} of it."
    if exposed_ns is not None and exposed_ns < _MOSTLY * result.per_step_ns:
        text += f" The device waits for {format_duration(exposed_ns)} of that."
    return text


@view("dataloading", "What ran inside the DataLoader, by transform and operator")
def dataloading(profile: Profile, parameters: StepParameters) -> DataLoading:
    steps, events = chosen_steps(profile, parameters), profile.events
    result, step_ns, exposed_ns = DataLoading(rows=[]), None, None
    portion = portion_of(profile, parameters)
    if events and (is_loader := with_role(profile, Role.LOADER)).any():
        is_counted = is_loader & portion.flags if portion else is_loader
        if not is_counted.any():
            return DataLoading(rows=[], absent=Absence("No call to a loader begins in this part."))
        result = _from_events(profile, events, is_counted)
        if len(steps):
            windows = steps.windows[steps.whole]
            # A host that runs ahead of the device loads a step's batch before that step begins.
            marks = steps.host_windows[steps.whole]
            loading = Intervals.of(events, is_loader)
            result.per_step_ns = round(loading.overlap(marks) / len(marks))
            between = loading.time_within(steps.host_end[:-1], steps.host_start[1:])
            if between.sum() > result.per_step_ns * len(between):
                # The marks leave the loader out, so a time per step would miss most of it.
                result.per_step_ns = None
                result.notes.append(_BETWEEN_STEPS)
            step_ns = windows.length / len(windows)
            if len(device_work(profile).rows):
                parts = break_down(profile, steps, windows)
                exposed_ns = float(parts[:, CATEGORIES.index("dataloader")].mean())

    if (timed := profile.summaries.loader_calls) and portion and result.batches:
        result.notes = [_TIMED_IN_WHOLE]
    elif timed:
        has_transforms = any(row.operator for row in timed)
        if result.batches and result.worker_wait_ns is None:
            operators = [row for row in result.rows if row.kind == "operator"]
            # Timed transforms are named by their classes, which frames are not.
            if has_transforms or len(operators) == len(result.rows):
                result.rows = operators + _timed_rows(timed, "transform", result.total_ns)
                result.notes = [n for n in result.notes if n not in (_NO_STACKS, _ONLY_OPERATORS)]
                result.notes += [] if has_transforms else [_NONE_FOUND]
        else:
            result.rows += _timed_rows(timed, "worker")
            result.notes += [_WORKERS_TIMED] if has_transforms else [_WORKERS_TIMED, _NONE_FOUND]
    elif result.worker_wait_ns is not None:
        result.notes.append(_IN_WORKERS)
    elif not result.batches:
        reason = "This profile holds no calls to a DataLoader."
        return DataLoading(rows=[], absent=lacking(profile, "loader", reason))
    result.rows.sort(
        key=lambda row: (row.kind == "operator", row.kind, -(row.total_ns or 0), row.name)
    )
    result.headline, result.warnings = _headline(result, step_ns, exposed_ns), steps.warnings
    return result
