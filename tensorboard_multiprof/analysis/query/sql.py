"""What an SQL query takes and gives."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from tensorboard_multiprof.analysis.core.view import BaseView, Result
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.query.messages import ResultColumn

QueryScope = Literal["profile", "run", "logdir"]


class SqlParameters(StepParameters, frozen=True, kw_only=True):
    query: str
    scope: QueryScope | None = None
    """By default the named profile or, if none is named, the logdir."""


class QueriedProfile(msgspec.Struct):
    id: str
    first_id: int
    """Taken from one of its events' ids, this leaves the event's number in the timeline."""
    spans: int
    """How many of its events the timeline has. Memory events follow those."""


class SqlResult(Result, kw_only=True):
    rows: list[dict[str, Any]]
    columns: list[ResultColumn]
    truncated: bool
    """The query gives more rows than one answer holds."""
    profiles: list[QueriedProfile]


SQL = BaseView(
    name="sql",
    summary="Query the events, steps, memory and summaries of every profile under a path",
    parameters=SqlParameters,
    result=SqlResult,
)
