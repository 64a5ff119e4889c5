"""Warning and error codes. They are stable, and the manual's list is generated from this file."""

from __future__ import annotations

from typing import Literal

import msgspec

WarningCode = Literal[
    "repaired", "truncated", "events-dropped", "unknown-category", "ambiguous-launch", "bad-cell",
    "undecodable-text", "partial-table", "rows-overlap", "names-clipped", "times-rounded",
    "projected-times", "graph-kernels-hidden", "report-not-read", "unreadable-table",
    "unnamed-timings", "results-differ", "recording", "newer-format", "additions-dropped",
    "unreadable", "unreadable-file", "first-worker", "cache-unwritable", "not-indexed", "not-kept",
    "step-cut-off", "several-processes", "phases-of-one-process", "between-steps",
    "launches-missing", "ranges-overlap", "stacks-overlap", "stacks-folded", "modules-left-out",
    "backward-unlinked", "memory-relative", "memory-no-addresses", "releases-missing",
    "flops-unknown", "calls-without-device-time", "float32-assumed", "causal-attention",
    "ranks-missing", "rank-unknown", "rank-silent", "ranks-duplicated", "rank-unreadable",
    "ranks-unreadable", "jobs-mixed", "several-devices", "group-unknown", "collectives-unmatched",
    "collectives-sampled", "more-warnings", "basis-differs", "step-marks-differ", "totals-compared",
    "hardware-differs", "tools-differ", "workers-differ", "hardware-unknown", "slow-step",
    "excerpt", "profiles-left-out", "unmatched", "ambiguous-match", "no-rows", "no-such-measure",
    "tables-left-out", "report-cut",
    "step-mark-unused",
    "impossible-duration",
    "clock-skew",
    "dependency-cycle",
    "kernels-missing",
    "trace-sampled",
    "profiler-overhead",
    "steps-inferred",
    "work-differs",
    "recordings-left-out",
    "profile-chosen",
    "other-producer",
    "plugin-failed",
    "reader",
    "merged-file",
    "rows-left-out", "table-empty",
]  # fmt: skip
ErrorCode = Literal[
    "unrecognised", "malformed", "empty", "limit", "unreadable", "worker-died", "usage",
    "not-found", "no-space", "failed", "internal", "error",
]  # fmt: skip


class Notice(msgspec.Struct, frozen=True):
    """Something was repaired, was left out or may mislead; or an error, to be kept or sent."""

    code: WarningCode | ErrorCode
    message: str


WARNINGS: dict[WarningCode, str] = {
    # Reading a file
    "repaired": "Invalid JSON was mended, or an open NVTX range was ended at the last event.",
    "truncated": "The file is cut short or corrupt. All whole events or rows are shown.",
    "events-dropped": "Events were left out: beyond repair, or without possible times.",
    "unknown-category": "Events of an unknown category, or of none, are only on the timeline.",
    "ambiguous-launch": "Merged processes share launch ids, so device work is unattributed.",
    "bad-cell": "A cell is no number, or a line does not fit its table, and is left out.",
    "undecodable-text": "Some names are not valid text. Save the file as UTF-8.",
    "partial-table": "The table is an excerpt, so sums cover only its rows.",
    "rows-overlap": "Rows count the same time more than once, so their sum is too high.",
    "names-clipped": "The tool cut long names, so different rows can look alike.",
    "times-rounded": "Times became 0 in a coarse unit. With nsys, use `--timeunit nsec`.",
    "projected-times": "Device times are spans from `nvtx_gpu_proj_sum`, idle gaps included.",
    "graph-kernels-hidden": "Graphs hide their kernels. Record with `--cuda-graph-trace=node`.",
    "report-not-read": "An nsys report, or a table beside another, is not shown.",
    "unreadable-table": "One table of a capture cannot be read and the others can.",
    "unnamed-timings": "`%timeit` results lack their statements, so they are numbered.",
    "results-differ": "The variants of a benchmark computed different results.",
    "recording": "A note that the recorder left in the trace.",
    "reader": "A note from a plug-in's reader about the file.",
    "newer-format": "The recorder's additions are from a later release, and are left out.",
    "additions-dropped": "The recorder's additions are damaged, and are left out.",
    # Folders and the cache
    "unreadable": "The system would not hand over a file or folder.",
    "unreadable-file": "A profile that cannot be read was passed over.",
    "plugin-failed": "A reader from another package is broken, or failed on a file.",
    "first-worker": "The result is from one of several profiles. `--profile` chooses another.",
    "cache-unwritable": "The cache cannot be written, so work is repeated each time.",
    "not-indexed": "`multiprof index` could not read a profile.",
    "not-kept": "`multiprof index` read a profile, but the cache did not keep it.",
    # One profile
    "step-cut-off": "The recording seems to hold only a part of the first or last step.",
    "step-mark-unused": "The chosen step mark is not in this profile, so the page does without it.",
    "impossible-duration": "Device work outlasts later work on its stream, so it was cut short.",
    "clock-skew": "Device work is stamped before its launch, so the two clocks disagree.",
    "dependency-cycle": "Recorded times contradict some dependencies. A replay leaves those out.",
    "kernels-missing": "The records of launched kernels were lost. Their steps are left out.",
    "trace-sampled": "Events were taken out of the trace, so totals are low and idle time is high.",
    "profiler-overhead": "The profiler itself paused or slowed the job.",
    "steps-inferred": "Nothing marks steps, so they were inferred from what repeats.",
    "work-differs": "The sides did different amounts of work, so totals give no verdict.",
    "recordings-left-out": "Of several recordings in one folder, only the newest is used.",
    "profile-chosen": "Only one of the profiles under the path can answer, so it was used.",
    "other-producer": "The Chrome trace is not from torch, so only the timeline shows it.",
    "merged-file": "A merged file repeats ranks that have files of their own.",
    "several-processes": "The profile holds several processes. Steps are those of one.",
    "phases-of-one-process": "The profile holds several processes. Phases are those of one.",
    "between-steps": "Much time passes between steps, and findings judge only the steps.",
    "launches-missing": "Launches are not recorded, so the cause of idle time is unknown.",
    "ranges-overlap": "Ranges overlap without nesting, which leaves a self time below zero.",
    "stacks-overlap": "Ranges that overlap without nesting look longer in the stacks.",
    "stacks-folded": "The smallest stacks were added to their callers to keep the text short.",
    "modules-left-out": "Modules past the table's size limit are only in their parents' totals.",
    "backward-unlinked": "Nothing links the backward pass to modules.",
    "memory-relative": "Without running totals, memory levels are changes since the start.",
    "memory-no-addresses": "Releases cannot be matched to allocations: lifetimes are unknown.",
    "releases-missing": "Some releases were not recorded, so too much is listed at the peak.",
    "flops-unknown": "Calls without known FLOPs are left out of the rates.",
    "calls-without-device-time": "Calls without device work are left out of the rates.",
    "float32-assumed": "Types were not recorded, so bytes are counted for float32.",
    "causal-attention": "Causal attention is counted in full, so its true rate may be half.",
    # Several ranks
    "ranks-missing": "Some ranks have no profile. The straggler may be among them.",
    "rank-unknown": "A profile does not record its rank.",
    "rank-silent": "A profile without communication is left out.",
    "ranks-duplicated": "A profile is left out because another has its rank.",
    "rank-unreadable": "A profile that cannot be read is left out of the ranks.",
    "ranks-unreadable": "Unreadable profiles are left out of the search for a straggler.",
    "jobs-mixed": "The profiles give different world sizes.",
    "several-devices": "One process communicates on several devices and counts as one rank.",
    "group-unknown": "Collectives without a process group were matched as one group.",
    "collectives-unmatched": "The ranks' collectives differ in number, order or timing.",
    "collectives-sampled": "Waiting is measured on each rank's first collectives only.",
    "more-warnings": "The ranks' own pages have more warnings.",
    # Comparing
    "basis-differs": "The sides are measured on different bases, such as steps and totals.",
    "step-marks-differ": "The sides' steps have different marks, and may not cover the same work.",
    "totals-compared": "Totals are compared for lack of steps. That is fair only for equal work.",
    "hardware-differs": "The sides ran on different hardware.",
    "tools-differ": "The sides were recorded by different profilers.",
    "workers-differ": "The sides have different numbers of workers.",
    "hardware-unknown": "One side does not name its hardware.",
    "slow-step": "A side has steps much slower than its median.",
    "excerpt": "A side is an excerpt, so its total covers only its rows.",
    "profiles-left-out": "Profiles of another kind are left out of a side.",
    "unmatched": "Rows have no partner on the other side.",
    "ambiguous-match": "Several kernels had to be added up to match the other side.",
    "no-rows": "The sides lack the rows that were asked for.",
    "no-such-measure": "The sides lack the measure that was asked for.",
    # Queries
    "rows-left-out": "There are more rows than one answer holds. Parquet output holds them all.",
    "table-empty": "Profiles have no rows in a queried table, as a summary has none in `events`.",
    # Writing files
    "tables-left-out": "A converted CSV holds one table, and the profile has more.",
    "report-cut": "Parts were left out to keep a report within its size.",
}

ERRORS: dict[ErrorCode, str] = {
    "unrecognised": "The path holds no profile of a known format.",
    "malformed": "The format is known, but the file cannot be read.",
    "empty": "The file records nothing.",
    "limit": "The file is past one of the limits above.",
    "unreadable": "The system would not hand over the file, or memory ran out.",
    "no-space": "A temporary folder is full. `TMPDIR` chooses another.",
    "worker-died": "The process that read the profile ended without an answer.",
    "usage": "The request makes no sense.",
    "not-found": "The request names no existing path, profile or run.",
    "failed": "A view could not be worked out for a report.",
    "internal": "A fault in this package.",
    "error": "Any other bad input.",
}
