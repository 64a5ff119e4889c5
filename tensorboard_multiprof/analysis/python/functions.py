"""Self and cumulative time per Python function, with its callers and callees."""

from __future__ import annotations

from typing import Annotated

import msgspec

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.view import Absence, Parameters, Result, view
from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.frames import short_function_name
from tensorboard_multiprof.model import Caller, Profile, PythonFunction


class FunctionParameters(Parameters, frozen=True, kw_only=True):
    function: Annotated[
        str | None,
        msgspec.Meta(
            description="Only this function, with its callers and callees: a name, or "
            "FILE:LINE(NAME) with as much of the file's path as tells it apart"
        ),
    ] = None


class FunctionRow(msgspec.Struct, kw_only=True):
    name: str
    file: str | None
    line: int | None
    calls: int
    primitive_calls: int | None
    """Those that were not recursive."""
    self_ns: int
    self_share: float | None
    total_ns: int
    total_share: float | None
    mean_ns: int | None
    """The cumulative time of one call that was not recursive."""


class CallRow(msgspec.Struct, kw_only=True):
    """The calls between the chosen function and one other. Times are those of the called one."""

    name: str
    file: str | None
    line: int | None
    calls: int | None
    self_ns: int | None
    total_ns: int | None


class Functions(Result, kw_only=True):
    headline: str | None = None
    rows: list[FunctionRow]
    callers: list[CallRow] = msgspec.field(default_factory=list)
    callees: list[CallRow] = msgspec.field(default_factory=list)
    has_callers: bool = False
    """Whether the profile tells who called whom."""
    total_ns: int | None = None
    """The self time of all functions, also of those that an excerpt leaves out."""


def _whole_ns(profile: Profile) -> int:
    summaries = profile.summaries
    return summaries.functions_ns or sum(each.self_ns for each in summaries.functions or [])


def function_label(function: PythonFunction) -> str:
    if function.file is None:
        return function.name
    return f"{function.file}:{function.line or 0}({function.name})"


def headline(profile: Profile) -> str | None:
    """None if the profile holds no Python functions."""
    if not profile.summaries.functions:
        return None
    whole, top = _whole_ns(profile), max(profile.summaries.functions, key=lambda f: f.self_ns)
    if not top.self_ns:
        return "No listed Python function took a measurable time of its own."
    name = short_function_name(top.name)
    if top.file is not None:
        file_name = top.file.replace("\\", "/").rpartition("/")[2]
        name = f"{name} in {file_name}"
    # An excerpt sorted by cumulative time may lack the function with the most self time.
    return (
        f"Python functions ran for {format_duration(whole)}; "
        f"{name} has {format_share(min(1, top.self_ns / whole))} of that time to itself."
    )


def _row(function: PythonFunction, whole_ns: int) -> FunctionRow:
    outermost = function.primitive_calls or function.calls
    return FunctionRow(
        name=function.name,
        file=function.file,
        line=function.line,
        calls=function.calls,
        primitive_calls=function.primitive_calls,
        self_ns=function.self_ns,
        self_share=function.self_ns / whole_ns if whole_ns else None,
        total_ns=function.total_ns,
        total_share=function.total_ns / whole_ns if whole_ns else None,
        mean_ns=round(function.total_ns / outermost) if outermost else None,
    )


def _call_rows(calls: list[tuple[PythonFunction, Caller]]) -> list[CallRow]:
    rows = [
        CallRow(
            name=other.name,
            file=other.file,
            line=other.line,
            calls=edge.calls,
            self_ns=edge.self_ns,
            total_ns=edge.total_ns,
        )
        for other, edge in calls
    ]
    return sorted(rows, key=lambda row: (-(row.total_ns or 0), -(row.calls or 0), row.name))


def _find(table: list[PythonFunction], wanted: str) -> int | None:
    labels = [function_label(function) for function in table]
    if wanted in labels:
        return labels.index(wanted)
    endings = (f"/{wanted}", f"\\{wanted}")
    places = [
        place
        for place, function in enumerate(table)
        if function.name == wanted or labels[place].endswith(endings)
    ]
    if len(places) > 1:
        places.sort(key=lambda place: -table[place].total_ns)
        choices = "".join(f"\n  {labels[place]}" for place in places[:10])
        raise UsageError(f"{len(places):,} functions are called {wanted}. Name one:{choices}")
    return places[0] if places else None


@view("functions", "Self and cumulative time per Python function")
def functions(profile: Profile, parameters: FunctionParameters) -> Functions:
    table = profile.summaries.functions
    if not table:
        absent = lacking(profile, "functions", "This profile holds no times of Python functions.")
        return Functions(rows=[], absent=absent)
    whole = _whole_ns(profile)
    result = Functions(rows=[], total_ns=whole, has_callers=any(each.callers for each in table))
    if parameters.function is None:
        result.headline = headline(profile)
        result.rows = [_row(function, whole) for function in table]
        result.rows.sort(key=lambda row: (-row.self_ns, -row.total_ns, row.name))
    elif (place := _find(table, parameters.function)) is None:
        result.absent = Absence(f"This profile holds no function {parameters.function}.")
    else:
        result.rows = [_row(table[place], whole)]
        result.callers = _call_rows([(table[edge.function], edge) for edge in table[place].callers])
        result.callees = _call_rows(
            [(other, edge) for other in table for edge in other.callers if edge.function == place]
        )
    return result
