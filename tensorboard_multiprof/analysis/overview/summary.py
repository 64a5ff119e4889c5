"""The first look at a profile: the answer in a sentence, then the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress

import msgspec

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.timed_rows import TimedRow, known_sum, rows_from_summary
from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.kernels.table import (
    KernelParameters,
    KernelRow,
    Kernels,
    kernels,
)
from tensorboard_multiprof.analysis.operators.table import (
    OperatorParameters,
    OperatorRow,
    Operators,
    RankedBy,
    function_rows,
    operators,
)
from tensorboard_multiprof.analysis.overview.costs import Cost, leading_cost
from tensorboard_multiprof.analysis.overview.step_classes import class_rows, in_words
from tensorboard_multiprof.analysis.structure.breakdown import Step, Typical, is_counted, step_times
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.device_use import DeviceUse, device_use
from tensorboard_multiprof.analysis.structure.portion import portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Flaw, Steps
from tensorboard_multiprof.common.units import counted, format_duration, format_share, indefinite
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name
from tensorboard_multiprof.model import Facts, Graph, Profile, Summaries

TOP_ROWS = 10

_ON_HOST: dict[Cost | None, str] = {
    "dataloader": "{} of it goes to loading data",
    "communication": "{} of it goes to communication",
    "outside": "{} of it is spent outside any operator",
    "runtime": "{} of it is spent in runtime calls",
    None: "operators run for {} of it",
}
_ON_DEVICE: dict[Cost | None, str] = {
    "dataloader": "the device waits {} of it for data",
    # Not "waits for the host": the breakdown cannot tell that from work that is queued.
    "idle": "the device idles for {} of it",
    "communication": "{} of it is communication that no compute hides",
    "copies": "the device spends {} of it copying memory",
    None: "the device computes for {} of it",
}
_NOT_IDLE: dict[Flaw, str] = {
    "kernels-missing": "the device shows no work for {} of it, but records of kernels were lost",
    "profiler-pause": "the device idles for {} of it, but the profiler itself paused the job",
}
_SAMPLED: dict[Cost | None, str] = {
    "idle": "the device shows no work for {} of it, but events were taken out of the trace",
    "outside": "no operator shows for {} of it, but events were taken out of the trace",
}


class GraphTimes(msgspec.Struct, kw_only=True):
    forward_ns: int | None
    backward_ns: int | None
    training_ns: int | None
    functions_forward_ns: int | None
    """The sum of the functions, each timed alone. It need not equal `forward_ns`."""
    functions_backward_ns: int | None
    functions: list[OperatorRow]
    """In the order of the graph."""
    stages: list[TimedRow]


class TableTotal(msgspec.Struct):
    """One of the summary tables that a profile holds."""

    title: str
    view: str
    """The view that lists its rows."""
    rows: int
    calls: int | None
    total_ns: int | None


class Overview(Result, kw_only=True):
    source: str
    headline: str
    step_mark: str | None
    """What marks the steps."""
    steps_inferred: bool
    """Nothing marks them: `step_mark` is what repeats."""
    steps: list[Step]
    step_classes: list[str]
    """Those that a question can be limited to."""
    typical: Typical | None
    device: DeviceUse | None
    graph: GraphTimes | None
    tables: list[TableTotal]
    top_operators: list[OperatorRow]
    operators_ranked_by: RankedBy
    top_kernels: list[KernelRow]
    facts: Facts


def _graph_times(graph: Graph) -> GraphTimes:
    return GraphTimes(
        forward_ns=graph.forward_ns,
        backward_ns=graph.backward_ns,
        training_ns=graph.training_ns,
        functions_forward_ns=known_sum(function.forward_ns for function in graph.functions),
        functions_backward_ns=known_sum(function.backward_ns for function in graph.functions),
        functions=function_rows(graph),
        stages=rows_from_summary(TimedRow, graph.stages, None),
    )


def _table_totals(summaries: Summaries) -> Iterator[TableTotal]:
    for title, name, timed in (
        ("Kernels", "kernels", summaries.kernels),
        ("Runtime calls", "runtime", summaries.runtime),
        ("Transfers", "transfers", summaries.transfers),
        ("System calls", "syscalls", summaries.system_calls),
    ):
        if timed:
            calls, time = known_sum(r.calls for r in timed), known_sum(r.total_ns for r in timed)
            yield TableTotal(title, name, len(timed), calls, time)
    # Ranges and functions lie inside each other, so only self times add up.
    if ranges := summaries.operators:
        calls, time = known_sum(r.calls for r in ranges), known_sum(r.host_self_ns for r in ranges)
        count = len({row.name for row in ranges})
        yield TableTotal("Operators and ranges", "operators", count, calls, time)
    if python := summaries.functions:
        calls, time = sum(row.calls for row in python), sum(row.self_ns for row in python)
        yield TableTotal("Python functions", "functions", len(python), calls, time)
    if summaries.timings:
        yield TableTotal("Benchmarks", "benchmarks", len(summaries.timings), None, None)
    for report in summaries.reports or []:
        yield TableTotal(report.name, "reports", len(report.rows), None, None)


def _where_time_goes(typical: Typical, device: DeviceUse | None, steps: Steps) -> str:
    parts = typical.breakdown_ns
    clauses, compute = (_ON_DEVICE, parts.kernel) if device else (_ON_HOST, parts.host)
    cost, time = leading_cost(parts, device is not None) or (None, compute)
    clause = clauses[cost]
    if any(warning.code == "trace-sampled" for warning in steps.warnings):
        clause = _SAMPLED.get(cost, clause)
    if cost == "idle":
        clause = next((_NOT_IDLE[f] for f in steps.counted_flaws if f in _NOT_IDLE), clause)
    clause = clause.format(format_share(time / typical.duration_ns))
    count = len(device.devices) if device else 0
    return f"{clause} (mean of {count} devices)" if count > 1 else clause


def _step_name(steps: Steps) -> str:
    return "A" + indefinite("inferred " * steps.inferred + steps.noun)[1:]


def _timeline_headline(typical: Typical, device: DeviceUse | None, steps: Steps) -> str:
    time = format_duration(typical.duration_ns)
    if typical.basis == "steps":
        subject = f"{_step_name(steps)} takes {time}"
    elif steps.span is not None:
        subject = f"The window spans {time}"
    elif device:
        subject = f"The trace has no steps, and its device work spans {time}"
    else:
        subject = f"The trace has no steps and spans {time}"
    if not typical.duration_ns:
        return f"{subject}."
    return f"{subject}; {_where_time_goes(typical, device, steps)}."


def _headline_by_class(
    profile: Profile, typical: Typical, device: DeviceUse | None, steps: Steps
) -> str:
    """No time is given for the mean of unlike steps."""
    rows = class_rows(profile, msgspec.structs.replace(steps, step_class=None))
    if steps.step_class is not None:
        others = in_words([row for row in rows if row.name != steps.step_class])
        return f"{_timeline_headline(typical, device, steps)} Other steps: {others}."
    use = _where_time_goes(typical, device, steps) if typical.duration_ns else "none is recorded"
    return f"Steps differ by class: {in_words(rows)}. Taking all their time, {use}."


def _graph_headline(graph: Graph, rows: list[OperatorRow]) -> str:
    passes = [
        f"{name} takes {format_duration(time)}"
        for name, time in (("forward", graph.forward_ns), ("backward", graph.backward_ns))
        if time is not None
    ]
    if graph.training_ns is not None:
        subject = f"A training step takes {format_duration(graph.training_ns)}"
    elif passes:
        subject = " and ".join(passes).capitalize()
    else:
        subject = f"The profile times {counted(len(graph.functions), 'function')}"
    if not rows or rows[0].share is None:
        return f"{subject}."
    return f"{subject}; {rows[0].name} has {format_share(rows[0].share)} of the functions' time."


def _replayed_headline(rows: list[KernelRow]) -> str:
    name = short_kernel_name(rows[0].name)
    subject = f"{len(rows):,} kernels were measured in replays, such as {name}"
    if len(rows) == 1:
        subject = f"{name} was measured in replays"
    elif rows[0].total_ns:
        subject = f"Of {len(rows):,} kernels measured in replays, {name} took the most time"
    time = f", at {format_duration(rows[0].mean_ns)} a launch" if rows[0].mean_ns else ""
    return f"{subject}{time}. {rows[0].explanation}"


def _kernels_headline(kernels: Kernels) -> str:
    if kernels.replayed:
        return _replayed_headline(kernels.rows)
    calls = known_sum(row.calls for row in kernels.rows)
    subject = f"The listed kernels ran for {format_duration(kernels.total_ns or 0)}"
    if calls is not None:
        subject += f" in {counted(calls, 'call')}"
    top = kernels.rows[0]
    if top.share is None:
        return f"{subject}."
    return f"{subject}; {short_kernel_name(top.name)} has {format_share(top.share)} of kernel time."


def _python_headline(profile: Profile) -> str | None:
    from tensorboard_multiprof.analysis.python import benchmarks, functions

    return benchmarks.headline(profile) or functions.headline(profile)


def _operators_headline(result: Operators) -> str | None:
    if not result.rows or not (time := getattr(result.rows[0], result.ranked_by)):
        return None
    measure = result.ranked_by.removesuffix("_ns").replace("_", " ")
    name = result.rows[0].name
    return f"Of the listed operators, {name} has the most {measure} time: {format_duration(time)}."


@view("overview", "Where the time of a step goes", table="steps")
def overview(profile: Profile, parameters: StepParameters) -> Overview:
    steps = chosen_steps(profile, parameters)
    rows, typical = ([], None) if profile.events is None else step_times(profile, steps)
    portion, asked = portion_of(profile, parameters), msgspec.structs.asdict(parameters)
    if parameters.step_class is not None:
        rows = list(compress(rows, steps.of_class))
    device = device_use(profile, steps, portion.flags if portion else None)
    by_operator = OperatorParameters(**asked, critical_path=False)
    top_operators = operators(profile, by_operator, with_flops=False)
    top_kernels = kernels(profile, KernelParameters(**asked, critical_path=False))
    graph, tables = profile.summaries.graph, list(_table_totals(profile.summaries))

    if profile.snapshot:
        # Imported only here, since opening a small trace is mostly imports.
        from tensorboard_multiprof.analysis.memory.ledger import MemoryParameters
        from tensorboard_multiprof.analysis.memory.summary import memory

        sentence, typical = memory(profile, MemoryParameters(**asked)).headline, None
    elif typical is not None and not is_counted(events_of(profile)).any():
        span, typical = format_duration(typical.duration_ns), None
        sentence = f"The trace spans {span}. It holds no operators or kernels to break that down."
    elif typical is not None and len(steps.class_names) > 1:
        sentence = _headline_by_class(profile, typical, device, steps)
    elif typical is not None:
        sentence = _timeline_headline(typical, device, steps)
    elif graph is not None:
        sentence = _graph_headline(graph, top_operators.rows)
    elif top_kernels.rows:
        sentence = _kernels_headline(top_kernels)
    elif other := _python_headline(profile) or _operators_headline(top_operators):
        sentence = other
    elif tables:
        held = ", ".join(table.title.lower() for table in tables)
        sentence = f"This profile lists no kernels. It holds: {held}."
    else:
        sentence = "This profile holds no steps, operators or kernels."
    return Overview(
        source=profile.source,
        headline=sentence,
        step_mark=steps.mark,
        steps_inferred=steps.inferred,
        steps=rows,
        step_classes=steps.class_names,
        typical=typical,
        device=device,
        graph=None if graph is None else _graph_times(graph),
        tables=tables,
        top_operators=top_operators.rows[:TOP_ROWS],
        operators_ranked_by=top_operators.ranked_by,
        top_kernels=top_kernels.rows[:TOP_ROWS],
        facts=profile.facts,
        warnings=[*steps.warnings, *top_operators.warnings],
    )
