"""A view is a function from a profile, or from small results of several, to a typed result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar, get_type_hints

import msgspec

from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import Notice, Profile, ProfileInfo

T = TypeVar("T")
Scope = Literal["run", "companions", "pair", "logdir"]


class Parameters(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is a flag of the command, a query parameter and a keyword in Python."""


class Absence(msgspec.Struct, frozen=True):
    """Why a profile cannot answer a question."""

    reason: str
    how_to_record: str | None = None
    """A line of code or a command that would record what is missing."""


class Result(msgspec.Struct, kw_only=True):
    """A result with a field `rows` is a table, which can be sorted, searched and paged."""

    warnings: list[Notice] = []
    absent: Absence | None = None


class Part(msgspec.Struct, Generic[T]):
    """One profile's contribution to a view of several."""

    info: ProfileInfo
    value: T | None
    """None if the profile cannot be read; `info.error` says why."""
    chosen: bool = False
    """It is what the request named as its profile."""
    baseline: bool = False
    """It is what the request named as its baseline."""


def chosen_of(parts: list[Part[T]]) -> T:
    """The value of the profile that the request named. Raises MultiprofError if it has none."""
    chosen = next(part for part in parts if part.chosen)
    if chosen.value is None:
        raise MultiprofError(chosen.info.error or f"{chosen.info.id} cannot be read")
    return chosen.value


class BaseView(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    summary: str
    parameters: type[Parameters] = Parameters
    result: type[Result]
    table: str = "rows"
    """The field of the result that is its main table, for CSV and DataFrames."""
    command: bool = True
    """Whether it is also a command and a DataFrame, rather than a route alone."""


class ProfileView(BaseView, frozen=True, kw_only=True):
    function: Callable[[Profile, Any], Result]
    """The profile's own warnings are put before those that it returns."""
    stored: bool = True
    """Whether results go to the cache. Not for those with endless parameters, like a window."""


class CombinedView(BaseView, frozen=True, kw_only=True):
    part: ProfileView
    """Run on each profile, with those of the parameters that it also has."""
    scope: Scope
    """run: the chosen profile and the other workers' profiles of the same run and span.
    companions: the chosen profile and, unless it is one, its run's reports on single kernels.
    pair: a baseline and a candidate, each a profile or a run. logdir: every profile."""
    function: Callable[[list[Part[Any]], Any], Result]
    about_one: bool = False
    """The result speaks of the chosen profile, and the others are only its context."""


View = ProfileView | CombinedView
_Function = TypeVar("_Function", bound=Callable[[Any, Any], Result])

DECLARED: dict[str, View] = {}
"""The views of the modules that have been imported. `analysis.views` finds the others."""


def _declare(kind: type[View], name: str, **fields: Any) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        _, parameters, *_, result = get_type_hints(function).values()
        DECLARED[name] = kind(
            name=name, function=function, parameters=parameters, result=result, **fields
        )
        return function

    return decorate


def view(
    name: str, summary: str, *, table: str = "rows", command: bool = True, stored: bool = True
) -> Callable[[_Function], _Function]:
    """Declare a ProfileView. Its parameters and result are those in the function's annotations."""
    return _declare(ProfileView, name, summary=summary, table=table, command=command, stored=stored)


def combined_view(
    name: str,
    summary: str,
    *,
    part: Callable[..., Result],
    scope: Scope,
    about_one: bool = False,
    command: bool = True,
) -> Callable[[_Function], _Function]:
    """Declare a CombinedView. `part` is a function that was declared with `view`."""
    of_one = next(each for each in DECLARED.values() if each.function is part)
    return _declare(
        CombinedView,
        name,
        summary=summary,
        part=of_one,
        scope=scope,
        about_one=about_one,
        command=command,
    )
