"""Reports that have no place in the model.

A summary is kept as written, with its own headings and units. Any other is named in a warning.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.model.summaries import ReportCell, ReportTable
from tensorboard_multiprof.readers.tables import quantities
from tensorboard_multiprof.readers.tables.splitting import ColumnLayout
from tensorboard_multiprof.readers.tables.table import Cells, quoted

_EXPORT = "For the timeline, run `nsys export --type sqlite` and open the export."
_MIGRATIONS = "The report cuda_gpu_mem_time_sum has the time that migrations took."


class _Description(NamedTuple):
    columns: tuple[str, str]
    """Two columns that no other report has together, in lower case. The first is the rarer."""
    content: str
    advice: str = ""


# The first that fits a header names it.
REPORTS = {
    "um_total_sum": _Description(
        ("htod migration size", "total cpu page faults"), "page faults", _MIGRATIONS
    ),
    "um_sum": _Description(("htod migration size", "cpu page faults"), "page faults", _MIGRATIONS),
    "um_cpu_page_faults_sum": _Description(
        ("cpu instruction address", "cpu page faults"), "page faults", _MIGRATIONS
    ),
    "mpi_msg_size_sum": _Description(
        ("total message volume", "instances"),
        "sizes of MPI messages",
        "The report mpi_event_sum has their times.",
    ),
    "wddm_queue_sum": _Description(("node ord", "q type"), "Windows display queues"),
    "network_congestion": _Description(("send wait rate", "guid"), "waits of network devices"),
    "mpi_event_trace": _Description(
        ("collsendsize", "peerrank"), "single MPI calls", "The report mpi_event_sum adds them up."
    ),
    "vulkan_api_trace": _Description(
        ("t-pri", "event class"), "single Vulkan calls", "The report vulkan_api_sum adds them up."
    ),
    "cuda_api_trace": _Description(("t-pri", "corrid"), "single runtime calls", _EXPORT),
    "cuda_kern_exec_trace": _Description(("queue dur", "kernel dur"), "single launches", _EXPORT),
    "nvtx_gpu_proj_trace": _Description(("numgpuops", "projected start"), "single ranges", _EXPORT),
    "nvtx_pushpop_trace": _Description(("durnonchild", "rangestack"), "single ranges", _EXPORT),
}
KEYWORDS = tuple(dict.fromkeys(report.columns[0].encode() for report in REPORTS.values()))
LABELS = (
    "virtual address, minimum virtual address, maximum virtual address, htod migration size, "
    "dtoh migration size, total htod migration size, total dtoh migration size, cpu page faults, "
    "gpu page faults, total cpu page faults, total gpu page faults, migration throughput, "
    "cpu instruction address, total message volume, q type, node ord"
)
ANY_LABEL = re.compile(r'[^\s,;|"]+(?: [^\s,;|"]+)*')

_TEXT = re.compile(r"\b(?:name|address|source)\b", re.I)
_WHOLE = re.compile(r"(?:faults|instances|count|calls|\((?:ns|b)\))$", re.I)
_WITH_DECIMALS = re.compile(r"\((?:[kmgt]i?b(?:/s|ps)?|%)\)$", re.I)
_LARGEST = 2**53
"""Past it, a browser or a spreadsheet would change the digits."""


def report_with(header: str) -> str | None:
    text = header.lower()
    fitting = (name for name, each in REPORTS.items() if all(c in text for c in each.columns))
    return next(fitting, None)


def not_shown_notice(file_name: str, name: str) -> Notice:
    report = REPORTS[name]
    message = f"{file_name}: the report {name}, about {report.content}, is not shown."
    return Notice("report-not-read", f"{message} {report.advice}".rstrip())


def summary_with(header: Sequence[str]) -> str | None:
    """The known summary with this header."""
    cells = [cell.lower() for cell in header]
    name = report_with(" ".join(cells))
    if name is None or not name.endswith("_sum"):
        return None
    # Split by the wrong separator, both columns lie in one cell.
    is_joined = any(all(c in cell for c in REPORTS[name].columns) for cell in cells)
    return None if is_joined else name


def any_layout(header: Sequence[str]) -> ColumnLayout | None:
    numeric = [index for index, cell in enumerate(header) if cell and not _TEXT.search(cell)]
    if len(header) < 2 or not numeric or any(map(quantities.split_quantity, header)):
        return None
    name = next((index for index, cell in enumerate(header) if cell.lower() == "name"), None)
    return ColumnLayout(numeric, name, is_sparse=True)


def _digits(text: str, heading: str) -> str | None:
    """None for text, and for a number whose unit is not the heading's."""
    quantity = quantities.split_quantity(text.removeprefix("-"))
    if quantity is None:
        return None
    is_own = not quantity.unit or quantities.unit_name(heading).endswith(f"({quantity.unit})")
    return quantity.digits if is_own else None


def _is_numeric(heading: str, texts: Sequence[str]) -> bool:
    filled = [text for text in texts if text]
    numbers = sum(1 for text in filled if _digits(text, heading))
    return not _TEXT.search(heading) and 2 * numbers >= len(filled)


def _number(text: str, heading: str, table_mark: str | None) -> int | float | None:
    digits = _digits(text, heading)
    if digits is None:
        return None
    mark = quantities.ambiguous_mark(digits)
    if mark and _WHOLE.search(heading):
        mark = quantities.OTHER_MARK[mark]
    elif mark and table_mark:
        mark = table_mark
    elif mark == "," and not _WITH_DECIMALS.search(heading):
        return None
    number = quantities.to_number(digits, mark or ".")
    if number is None or number >= _LARGEST:
        return None
    number = -number if text.startswith("-") else number
    return float(number) if number % 1 else int(number)


def _headings(header: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    headings = []
    for index, cell in enumerate(header, 1):
        heading = cell or f"Column {index}"
        seen[heading] += 1
        headings.append(heading if seen[heading] == 1 else f"{heading} [{seen[heading]}]")
    return headings


def read_as_written(cells: Cells, name: str) -> ReportTable:
    """In a column of numbers, a cell that is not one stays text and is flagged in `cells`."""
    table = cells.table
    texts = {
        index: table.column(index)
        for index, heading in enumerate(table.header)
        if heading or any(table.column(index))
    }
    numeric = [index for index in texts if _is_numeric(table.header[index], texts[index])]
    mark = quantities.decimal_mark(
        digits
        for index in numeric
        for text in texts[index]
        if (digits := _digits(text, table.header[index]))
    )
    rows: list[list[ReportCell]] = [[] for _ in table.rows]
    for index, column in texts.items():
        for row, text in enumerate(column):
            number = None
            if text and index in numeric:
                number = _number(text, table.header[index], mark)
                if number is None:
                    cause = "is not clearly one number, and is kept as text"
                    cells.flag(row, index, f"{quoted(text)} {cause}")
            rows[row].append(text or None if number is None else number)
    headings = _headings(table.header)
    return ReportTable(name=name, headings=[headings[index] for index in texts], rows=rows)
