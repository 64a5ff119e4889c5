"""The reports of one capture as a profile. A fact comes from its most direct report."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from msgspec.structs import replace

from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import Kind, Notice, OperatorSummary, Profile, TimeSummary
from tensorboard_multiprof.readers.nsys.names import current_transfer_name, split_range_name
from tensorboard_multiprof.readers.nsys.stats.kinds import KERNEL_KINDS, ReportKind, is_any_transfer
from tensorboard_multiprof.readers.nsys.stats.reports import Report
from tensorboard_multiprof.readers.nsys.stats.rows import ReportData, is_clipped

N = TypeVar("N", int, float)

_LAUNCHED_ONLY = Notice(
    "partial-table",
    "The kernels come from cuda_kern_exec_sum, which leaves out those whose launch was not "
    "recorded. Add the report cuda_gpu_kern_sum to see all.",
)
_RAW_LEFT_OUT = Notice(
    "report-not-read",
    "The report syscall_sum is not shown, because it repeats the time of the calls in osrt_sum.",
)
_PROJECTED = Notice(
    "projected-times",
    "Device times come from nvtx_gpu_proj_sum. They run from a range's first GPU work to its last, "
    "idle gaps included. Add the report nvtx_kern_sum for the kernels' own time.",
)


def fatal_error(reports: Sequence[Report]) -> str | None:
    """An unreadable table is an error only if it holds the kernels, or if no other is readable."""
    is_all = all(report.error for report in reports)
    errors = (r.error for r in reports if r.error and (is_all or r.kind in KERNEL_KINDS))
    return next(errors, None)


class _Reports:
    """The best copy of each report. A report adds its warnings when it is asked for."""

    def __init__(self, reports: Sequence[Report]) -> None:
        self.warnings = [Notice("unreadable-table", r.error) for r in reports if r.error]
        self._best: dict[str, Report] = {}
        for report in sorted(reports, key=Report.preference_key):
            if report.error is None:
                self._best.setdefault(report.name, report)

    def all_of(self, kind: ReportKind) -> list[Report]:
        reports = [report for report in self._best.values() if report.kind is kind]
        for report in reports:
            self.warnings += report.content.notices
        return reports

    def content(self, kind: ReportKind) -> ReportData | None:
        return next((report.content for report in self.all_of(kind)), None)

    def rows(self, kind: ReportKind) -> list[TimeSummary] | None:
        content = self.content(kind)
        return None if content is None else content.rows

    def of_category(self, category: str) -> list[TimeSummary] | None:
        content = self.content(ReportKind.DEVICE_WORK) if category != "CUDA_API" else None
        content = content or self.content(ReportKind.ALL_WORK)
        if content is None:
            return None
        rows = content.rows
        guessed = ["MEMORY_OPER" if is_any_transfer(row.name) else "CUDA_KERNEL" for row in rows]
        pairs = zip(rows, content.extra.get("category", guessed), strict=True)
        return [row for row, own in pairs if own.upper() == category]


def assemble(found: Sequence[Report]) -> Profile:
    if error := fatal_error(found):
        raise MalformedError(error)
    reports = _Reports(found)
    profile = Profile(source="nsys")
    summaries = profile.summaries
    if trace := reports.content(ReportKind.TRACE):
        profile.events, profile.facts.devices = trace.events, trace.devices
    if profile.events is None:
        summaries.kernels_by_launch = reports.rows(ReportKind.KERNELS_BY_LAUNCH)
        summaries.kernels = _kernels(reports)
        summaries.transfers = _transfers(reports)
    summaries.runtime = reports.rows(ReportKind.RUNTIME)
    if summaries.runtime is None:
        summaries.runtime = reports.of_category("CUDA_API")
    summaries.system_calls = _system_calls(reports)
    summaries.kernels_by_operator = _kernels_by_operator(reports)
    summaries.operators = _operators(reports)
    written = (report.content.as_written for report in reports.all_of(ReportKind.OTHER))
    kept = [table for table in written if table and table.rows]
    summaries.reports = sorted(kept, key=lambda table: table.name) or None
    profile.warnings = list(dict.fromkeys(reports.warnings)) + _hidden_graphs(profile)
    return profile


def _kernels(reports: _Reports) -> list[TimeSummary] | None:
    if (rows := reports.rows(ReportKind.KERNELS)) is not None:
        return rows
    if (rows := reports.of_category("CUDA_KERNEL")) is not None:
        return rows
    if (rows := reports.rows(ReportKind.KERNELS_BY_LAUNCH)) is not None:
        return _merge_by_name(rows)
    if rows := reports.rows(ReportKind.KERNELS_BY_THREAD):
        reports.warnings.append(_LAUNCHED_ONLY)
        return _merge_by_name(rows)
    # nvtx_kern_sum cannot give them: it counts a kernel under each of the ranges around it.
    return rows


def _system_calls(reports: _Reports) -> list[TimeSummary] | None:
    of_library = reports.rows(ReportKind.SYSTEM_CALLS)
    raw = reports.rows(ReportKind.RAW_SYSTEM_CALLS)
    if of_library and raw:
        reports.warnings.append(_RAW_LEFT_OUT)
    return of_library or raw or of_library


def _transfers(reports: _Reports) -> list[TimeSummary] | None:
    timed, sized = reports.rows(ReportKind.TRANSFER_TIMES), reports.rows(ReportKind.TRANSFER_SIZES)
    if timed is None:
        timed = reports.of_category("MEMORY_OPER")
    if not timed or not sized:
        return timed or sized or (timed if sized is None else sized)
    sizes = {current_transfer_name(row.name): row for row in sized}
    for row in timed:
        if size := sizes.pop(current_transfer_name(row.name), None):
            row.size_bytes = size.size_bytes
    return timed + list(sizes.values())


def _range_name(text: str) -> tuple[str, str | None]:
    """Newer versions write `domain:name`, and `:name` in the default domain."""
    return split_range_name(text.removeprefix(":"))


def _kernels_by_operator(reports: _Reports) -> list[TimeSummary] | None:
    content = reports.content(ReportKind.KERNELS_BY_RANGE)
    if content is None:
        return None
    pairs = zip(content.rows, content.extra.get("range", []), strict=True)
    rows = [replace(row, operator=_range_name(text)[0] or None) for row, text in pairs]
    return _merge_by_name(rows)


def _operators(reports: _Reports) -> list[OperatorSummary] | None:
    operators: dict[tuple[str, str | None], OperatorSummary] = {}

    def add(text: str, **amounts: int | None) -> None:
        name, shapes = _range_name(text)
        row = operators.setdefault((name, shapes), OperatorSummary(name=name, shapes=shapes))
        for field, amount in amounts.items():
            if amount is not None:
                setattr(row, field, (getattr(row, field) or 0) + amount)

    on_host = reports.all_of(ReportKind.RANGES) or (
        reports.all_of(ReportKind.PUSH_POP_RANGES) + reports.all_of(ReportKind.START_END_RANGES)
    )
    for report in on_host + reports.all_of(ReportKind.OTHER):
        field = "device_total_ns" if "_gpu_" in report.name else "host_total_ns"
        for row in report.content.rows:
            add(row.name, calls=row.calls, **{field: row.total_ns})

    by_range = reports.content(ReportKind.KERNELS_BY_RANGE)
    if by_range:
        for row, text in zip(by_range.rows, by_range.extra.get("range", []), strict=True):
            if text:
                add(text, device_total_ns=row.total_ns)
    projected = None if on_host and by_range else reports.content(ReportKind.PROJECTED_RANGES)
    for row, host_ns in zip_longest(projected.rows, projected.range_totals) if projected else ():
        if not on_host:
            add(row.name, calls=row.calls, host_total_ns=host_ns)
        if not by_range:
            add(row.name, device_total_ns=row.total_ns)
            reports.warnings.append(_PROJECTED)
    return list(operators.values()) or None


def _hidden_graphs(profile: Profile) -> list[Notice]:
    calls = [(row.name, row.calls or 0) for row in profile.summaries.runtime or []]
    launches = sum(n for name, n in calls if name.startswith(("cudaGraphLaunch", "cuGraphLaunch")))
    plain = sum(n for name, n in calls if "Launch" in name and "Graph" not in name)
    if profile.events is not None:
        kernels = int((profile.events.kind == Kind.KERNEL).sum())
    elif profile.summaries.kernels is not None:
        kernels = sum(row.calls or 0 for row in profile.summaries.kernels)
    else:
        return []
    # Had the graphs' kernels been recorded, there would be more kernels than plain launches.
    if not launches or kernels > plain:
        return []
    message = (
        f"The job launched CUDA graphs {launches:,} times, and the reports leave out the kernels "
        "inside them. Record with `nsys profile --cuda-graph-trace=node` to see those."
    )
    return [Notice("graph-kernels-hidden", message)]


def _merge_by_name(rows: Iterable[TimeSummary]) -> list[TimeSummary]:
    """One row for each operator and name. Clipped names may differ where they were cut."""
    groups: dict[object, list[TimeSummary]] = {}
    for index, row in enumerate(rows):
        key = index if is_clipped(row.name) else (row.operator, row.name)
        groups.setdefault(key, []).append(row)
    return [_merge(group) for group in groups.values()]


def _merge(rows: Sequence[TimeSummary]) -> TimeSummary:
    first = rows[0]
    if len(rows) == 1:
        return replace(first, grid=None, block=None, size_bytes=None)
    calls = _of_all(sum, (row.calls for row in rows))
    total = _of_all(sum, (row.total_ns for row in rows))
    return TimeSummary(
        name=first.name,
        operator=first.operator,
        calls=calls,
        total_ns=total,
        mean_ns=round(total / calls) if calls and total is not None else None,
        min_ns=_of_all(min, (row.min_ns for row in rows)),
        max_ns=_of_all(max, (row.max_ns for row in rows)),
        stddev_ns=_pooled_deviation(rows),
        share=_of_all(math.fsum, (row.share for row in rows)),
    )


def _of_all(combine: Callable[[list[N]], N], values: Iterable[N | None]) -> N | None:
    """None unless every value is known."""
    listed = list(values)
    known = [value for value in listed if value is not None]
    return combine(known) if len(known) == len(listed) else None


def _pooled_deviation(rows: Sequence[TimeSummary]) -> int | None:
    parts = [
        (row.calls, row.total_ns / row.calls, row.stddev_ns)
        for row in rows
        if row.calls and row.total_ns is not None and row.stddev_ns is not None
    ]
    if len(parts) < len(rows):
        return None
    calls = sum(count for count, _, _ in parts)
    mean = sum(count * own_mean for count, own_mean, _ in parts) / calls
    squares = sum((n - 1) * own**2 + n * (own_mean - mean) ** 2 for n, own_mean, own in parts)
    return round(math.sqrt(squares / (calls - 1)))
