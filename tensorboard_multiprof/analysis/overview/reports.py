"""The tables that no other view shows, as their tool wrote them."""

from __future__ import annotations

from typing import Annotated

import msgspec

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Profile


class ReportParameters(Parameters, frozen=True, kw_only=True):
    report: Annotated[str | None, msgspec.Meta(description="Only this report, such as um_sum")] = (
        None
    )


class ReportValue(msgspec.Struct, kw_only=True):
    """One cell. An empty one has neither a number nor a text."""

    report: str
    row: int
    """Counted from 1."""
    heading: str
    """The report's own, which gives the number's unit."""
    number: float | int | None
    text: str | None


class Reports(Result, kw_only=True):
    rows: list[ReportValue]


@view("reports", "Other nsys summaries, such as page faults, under their own headings")
def reports(profile: Profile, parameters: ReportParameters) -> Reports:
    held = profile.summaries.reports
    if not held:
        reason = "This profile holds no report beyond those that the other views show."
        return Reports(rows=[], absent=lacking(profile, "reports", reason))
    chosen = [table for table in held if parameters.report in (None, table.name)]
    if not chosen:
        names = ", ".join(table.name for table in held)
        raise UsageError(f"the profile has no report {parameters.report!r}. It has: {names}")
    return Reports(
        rows=[
            ReportValue(
                report=table.name,
                row=row,
                heading=heading,
                number=None if isinstance(cell, str) else cell,
                text=cell if isinstance(cell, str) else None,
            )
            for table in chosen
            for row, cells in enumerate(table.rows, 1)
            for heading, cell in zip(table.headings, cells, strict=True)
        ]
    )
