"""The events that a question asks for, filtered and in order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.query.placement import in_portion
from tensorboard_multiprof.analysis.query.schema import EventKind, EventRow
from tensorboard_multiprof.analysis.structure.call_filter import (
    CallFilter,
    narrowed,
    step_named,
    step_numbers,
)
from tensorboard_multiprof.analysis.structure.chosen_steps import steps_around
from tensorboard_multiprof.analysis.structure.portion import portion_of
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.analysis.structure.window import timeline_for
from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.search import matcher, searchable
from tensorboard_multiprof.model import Flags, Notice, Profile

if TYPE_CHECKING:
    import pandas as pd

_Count = Annotated[int, msgspec.Meta(ge=0)]


class EventFilter(CallFilter, frozen=True, kw_only=True):
    kind: Annotated[EventKind | None, msgspec.Meta(description="Only events of this kind")] = None
    search: Annotated[
        str | None, msgspec.Meta(description="Only events whose name holds every word")
    ] = None
    shapes: Annotated[bool, msgspec.Meta(description="Add the column of input shapes")] = False
    arguments: Annotated[
        bool, msgspec.Meta(description="Add the column of other arguments, as JSON")
    ] = False
    sort: Annotated[
        str | None, msgspec.Meta(description="A column to sort by, such as duration_ns")
    ] = None
    order: Annotated[
        Literal["asc", "desc"] | None,
        msgspec.Meta(description="With sort; by default desc for duration_ns, else asc"),
    ] = None


class EventParameters(EventFilter, frozen=True, kw_only=True):
    offset: Annotated[_Count, msgspec.Meta(description="Rows to pass over")] = 0
    limit: Annotated[_Count | None, msgspec.Meta(description="At most this many rows")] = None


class EventList(Result, kw_only=True):
    rows: list[EventRow] = msgspec.field(default_factory=list)
    matched: int = 0
    """Events that pass the filters, whatever the offset and limit."""
    truncated: bool = False
    """Rows that were asked for are missing, since one answer cannot hold them all."""


def _passing(profile: Profile, table: pd.DataFrame, steps: Steps, parameters: EventFilter) -> Flags:
    portion, spans = portion_of(profile, parameters), len(events_of(profile))
    passes = in_portion(profile, portion)
    if parameters.step is not None:
        number = step_numbers(steps)[step_named(steps, parameters.step)]
        passes[spans:] &= table["step"][spans:].isin([number]).to_numpy(bool)
    if (calls := narrowed(profile, parameters, portion)) is not None:
        passes[:spans] = calls
    if parameters.phase is not None:
        passes[spans:] &= (table["phase"][spans:] == parameters.phase).to_numpy()
    if parameters.kind:
        passes &= (table["kind"] == parameters.kind).to_numpy()
    if parameters.search:
        names, matches = table["name"].cat, matcher(parameters.search)
        found = np.array([matches(searchable(name)) for name in names.categories], bool)
        passes &= found[names.codes]
    return passes


def _sorted(table: pd.DataFrame, parameters: EventFilter) -> pd.DataFrame:
    if parameters.sort is None:
        if parameters.order:
            raise UsageError("order needs a column to sort by")
        return table
    wanted = parameters.sort.lower().replace("-", "_")
    column = next((name for name in (wanted, f"{wanted}_ns") if name in table), None)
    if column is None:
        names = ", ".join(table.columns)
        raise UsageError(f"sort cannot be {clip(parameters.sort, 80)!r}; it must be one of {names}")
    order = parameters.order or ("desc" if column == "duration_ns" else "asc")
    return table.sort_values(column, ascending=order == "asc", kind="stable", ignore_index=True)


def _chosen(
    profile: Profile, parameters: EventParameters, profile_id: str | None = None
) -> tuple[pd.DataFrame, EventList]:
    from tensorboard_multiprof.analysis.query import event_table  # It imports pandas.

    steps = steps_around(profile, parameters) if timeline_for(profile, parameters) else None
    extra = [name for name in ("shapes", "arguments") if getattr(parameters, name)]
    result = EventList(warnings=list(steps.warnings) if steps is not None else [])
    if steps is None:
        reason = "This profile is a summary without events. SQL can query its tables."
        result.absent = lacking(profile, "timeline", reason)
        return event_table.no_events(extra), result
    table = event_table.event_table(profile, steps, extra)
    if not (passes := _passing(profile, table, steps, parameters)).all():
        table = table[passes].reset_index(drop=True)
    result.matched = len(table)
    table = _sorted(table, parameters)
    end = None if parameters.limit is None else parameters.offset + parameters.limit
    table = table.iloc[parameters.offset : end]
    return event_table.with_profile(table, profile_id, profile.facts.rank), result


def chosen_events(
    profile: Profile, parameters: EventParameters, profile_id: str
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Every row that is asked for, and the rest of the result as plain values."""
    table, result = _chosen(profile, parameters, profile_id)
    result.warnings = list(dict.fromkeys([*profile.warnings, *result.warnings]))
    rest = msgspec.to_builtins(result)
    del rest["rows"]
    return table, rest


def records(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Rows of plain values, with None for null."""
    names = list(table.columns)
    columns = [table[name].astype(object).where(table[name].notna(), None) for name in names]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


@view("events", "Every event, with its parent, launch, operator, step and phase", stored=False)
def events(profile: Profile, parameters: EventParameters) -> EventList:
    table, result = _chosen(profile, parameters)
    most = Limits.from_environment().query_rows
    if len(table) > most:
        message = (
            f"These are {most:,} of {len(table):,} events. An offset of "
            f"{parameters.offset + most} gives the next, and `multiprof events` writes them all."
        )
        result.warnings.append(Notice("rows-left-out", message))
        result.truncated = True
    result.rows = [EventRow(**row) for row in records(table.iloc[:most])]
    return result
