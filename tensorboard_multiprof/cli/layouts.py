"""Which parts of each result are shown to people, and in what order."""

from __future__ import annotations

from collections.abc import Iterator

from tensorboard_multiprof.cli.rows import tables_of
from tensorboard_multiprof.common.units import format_duration
from tensorboard_multiprof.export.blocks import (
    Block,
    DisplayTable,
    Paragraph,
    Result,
    format_cell,
    heading,
)
from tensorboard_multiprof.export.tables import flatten
from tensorboard_multiprof.knowledge.frames import short_frame
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name

_EXPLAINED_KERNELS = 10


def _figures(values: Result, *names: str) -> Iterator[Block]:
    known = [name for name in names if values.get(name) is not None]
    if known:
        yield Paragraph(", ".join(f"{heading(n)}: {format_cell(n, values[n])}" for n in known))


def _every_table(result: Result) -> Iterator[Block]:
    for name, rows in tables_of(result).items():
        yield DisplayTable(None if name == "rows" else heading(name), rows)
    yield from _figures(result, *(name for name in result if name.endswith(("_ns", "_bytes"))))


def profile_list(result: Result) -> Iterator[Block]:
    rows = result["rows"]
    yield DisplayTable(None, rows, ["id", "run", "worker", "span", "source", "size_bytes"])
    yield from (Paragraph(f"{row['id']}: {row['error']}") for row in rows if row["error"])


def _overview(result: Result) -> Iterator[Block]:
    if device := result["device"]:
        times = ["total_ns", "busy_ns", "exposed_communication_ns"]
        uses = [{**use["device"], **use} for use in device["devices"]]
        yield DisplayTable("Devices", uses, ["process", "index", "name", "utilization", *times])
        if device["unattributed_ns"]:
            yield from _figures(device, "unattributed_ns")
    if typical := result["typical"]:
        span = "Device's active span" if device else "Whole trace"
        span = "Window" if typical["is_window"] else span
        mean = " ".join(filter(None, ["Mean", typical["step_class"]]))
        name = mean if typical["basis"] == "steps" else span
        parts = flatten({"breakdown_ns": typical["breakdown_ns"]})
        rows = [{"name": name, **typical}, *result["steps"]]
        flat = list(map(flatten, rows))
        used = [part for part in parts if any(row[part] for row in flat)]
        title = "Steps" if result["steps"] else None
        yield DisplayTable(title, rows, ["name", "step_class", "tokens", "duration_ns", *used])
    if graph := result["graph"]:
        yield from _figures(graph, *(name for name in graph if name.endswith("_ns")))
        yield DisplayTable("Other stages", graph["stages"], ["name", "mean_ns"])
    yield DisplayTable("Tables", result["tables"], ["title", "rows", "calls", "total_ns"])
    yield DisplayTable("Top operators", result["top_operators"])
    yield DisplayTable("Top kernels", result["top_kernels"], ["name", "calls", "total_ns", "share"])


def _steps(result: Result) -> Iterator[Block]:
    rows = result["rows"]
    counts = ["calls", "median_ns", "p99_ns", "total_ns", "share", "tokens", "tokens_per_second"]
    yield DisplayTable(None, rows, ["name", *counts])
    parts = [flatten({"breakdown_ns": row["breakdown_ns"]}) for row in rows]
    used = [name for name in parts[0] if any(each[name] for each in parts)] if rows else []
    yield DisplayTable("The mean step", rows, ["name", "mean_ns", *used])
    yield DisplayTable("Kernels, per step", result["kernel_mix"])


def _findings(result: Result) -> Iterator[Block]:
    """As paragraphs, since a table would cut the sentences short."""
    for number, row in enumerate(result["rows"], 1):
        yield Paragraph(f"{number}. {row['message']} [{row['rule']}]", strong=True)
        saving = []
        if row["saving_ns"] is not None:
            per = "per step" if row["basis"] == "step" else "in all"
            saving = [f"A fix saves at most {format_duration(row['saving_ns'])} {per}."]
        yield Paragraph(" ".join([*row["evidence"], *saving]))
        yield Paragraph(f"Try: {row['change']}")
        if prediction := row["prediction"]:
            yield Paragraph(f"Expect: {prediction['message']} Assumed: {prediction['assumed']}")
    if together := result["together"]:
        rules = ", ".join(together["rules"])
        yield Paragraph(f"Together ({rules}): {together['message']}", strong=True)
    yield from _assumptions(result)


def _idle(result: Result) -> Iterator[Block]:
    yield DisplayTable("By cause", result["rows"], ["name", "idle_ns", "share"])
    yield DisplayTable("What the host was in", result["host_calls"])
    yield DisplayTable("Longest gaps", result["gaps"])


def _efficiency(result: Result) -> Iterator[Block]:
    if basis := result["mfu_basis"]:
        yield Paragraph(basis["headline"], strong=result["mfu"] is not None)
        flags = " and ".join(f"--{need.replace('_', '-')}" for need in basis["needs"])
        if sentences := basis["notes"] + [f"Pass {flags}."] * bool(flags):
            yield Paragraph(" ".join(sentences))
    yield from _every_table(result)


def _runs(result: Result) -> Iterator[Block]:
    rows = result["rows"]
    yield DisplayTable(None, [{**row, "mfu_basis": None} for row in rows])
    # A job on a CPU has no peak, which is not worth a line.
    on_device = (row for row in rows if row["mfu"] or (row["mfu_basis"] and row["utilization"]))
    yield from (Paragraph(f"{row['run']}: {row['mfu_basis']}") for row in on_device)


def _kernels(result: Result) -> Iterator[Block]:
    """Under filtered rows, a bare "Total" would read as their sum."""
    if result["replayed"]:
        yield from _counters(result, "grid", "block", "calls", "total_ns", "mean_ns")
    else:
        yield from _every_table({"all_kernels_ns": result["total_ns"], **result, "total_ns": None})
    if how := result["how_to_measure"]:
        lines = [how["command"] and f"To measure it: {how['command']}", how["remark"]]
        yield from map(Paragraph, filter(None, lines))


def _counters(result: Result, *columns: str) -> Iterator[Block]:
    """The explanations as paragraphs, since a table would cut them short."""
    shares = ["compute_throughput", "memory_throughput", "achieved_occupancy", "bound", "stall"]
    yield DisplayTable(None, result["rows"], ["name", *(columns or ["replay_ns"]), *shares])
    for row in result["rows"][:_EXPLAINED_KERNELS]:
        yield Paragraph(f"{short_kernel_name(row['name'])}: {row['explanation']}")


def _graphs(result: Result) -> Iterator[Block]:
    columns = ["name", "calls", "total_ns", "share", "median_ns", "max_ns", "kernels", "idle_ns"]
    yield DisplayTable("Graphs", result["rows"], [*columns, "launch_ns", "step"])
    yield DisplayTable("Steps that fall back to eager launches", result["fallbacks"])
    yield DisplayTable("Gaps between replays", result["gaps"])
    yield DisplayTable(
        "Why the device idles in them", result["causes"], ["name", "idle_ns", "share"]
    )
    yield DisplayTable("What the host does meanwhile", result["host_calls"])
    columns = ["name", "calls", "total_ns", "share", "mean_ns", "fused_operators"]
    yield DisplayTable("Kernels inside", result["kernels"], columns)


def _compiled(result: Result) -> Iterator[Block]:
    title = "In the mean step" if result["basis"] == "step" else "In all"
    yield DisplayTable(
        title, result["parts"], ["name", "host_ns", "host_share", "device_ns", "device_share"]
    )
    yield DisplayTable("Regions", result["rows"])
    yield DisplayTable("Graph breaks", result["breaks"])
    yield DisplayTable("Compilations in the whole recording", result["compilations"])
    yield from map(Paragraph, result["notes"])


def _dataloading(result: Result) -> Iterator[Block]:
    yield from map(Paragraph, result["notes"])
    columns = ["name", "calls", "total_ns", "self_ns", "share", "operators", "caller"]
    titles = {"transform": "By transform", "worker": "In the workers", "operator": "By operator"}
    for kind, title in titles.items():
        yield DisplayTable(title, [row for row in result["rows"] if row["kind"] == kind], columns)


def _phases(result: Result) -> Iterator[Block]:
    title = "In the mean step" if result["steps"] else "In all"
    yield DisplayTable(title, result["rows"])
    yield DisplayTable("By step", result["steps"])
    if unplaced := result["unplaced_device_ns"]:
        time = format_duration(unplaced)
        yield Paragraph(f"{time} of device work has no recorded launch, and so no phase.")


def _distributed(result: Result) -> Iterator[Block]:
    yield DisplayTable("Ranks: the mean step, then totals", result["rows"])
    if pipeline := result["pipeline"]:
        title = "Pipeline stages (inferred)" if pipeline["is_inferred"] else "Pipeline stages"
        yield DisplayTable(title, pipeline["stages"])
    yield DisplayTable("Kinds of parallelism, per rank", result["parallelisms"])
    if len(result["groups"]) > len(result["parallelisms"]):
        yield DisplayTable("Process groups, per rank", result["groups"])
    yield DisplayTable("Collectives, per rank", result["collectives"])
    yield DisplayTable("The longest calls", result["slowest"])
    sizes = result["collectives_by_size"]
    if any(row not in result["collectives"] for row in sizes):
        yield DisplayTable("Collectives by size", sizes)


def _assumptions(result: Result) -> Iterator[Block]:
    yield from (Paragraph(f"- {text}") for text in result["assumptions"])


def _critical_path(result: Result) -> Iterator[Block]:
    yield DisplayTable(None, result["rows"])
    yield DisplayTable("Whose work it is", result["ranks"], ["name", "critical_ns"])
    yield from _assumptions(result)


def _whatif(result: Result) -> Iterator[Block]:
    measured, predicted = result["measured_kinds_ns"] or {}, result["predicted_kinds_ns"]
    kinds = [
        {"name": kind, "measured_ns": time, "predicted_ns": predicted[kind]}
        for kind, time in measured.items()
        if time or predicted[kind]
    ]
    yield DisplayTable("On the critical path", kinds)
    yield DisplayTable("Changes", result["rows"], ["name", "covered_ns"])
    yield DisplayTable("By factor", result["curve"])
    yield from _assumptions(result)


def _memory(result: Result) -> Iterator[Block]:
    if not result["snapshot"]:
        yield from _every_table(result)
        return
    columns = ["device", "peak_bytes", "peak_reserved_bytes", "start_bytes", "end_bytes"]
    yield DisplayTable("Devices", result["devices"], [*columns, "allocations"])
    failures = [{**row, "line": short_frame(row["line"])} for row in result["out_of_memory"]]
    yield DisplayTable(
        "Out of memory", failures, ["device", "time_ns", "requested_bytes", "line", "cause"]
    )
    yield from (
        Paragraph(f"The last: {row['explanation']}") for row in failures[-1:] if row["cause"]
    )
    yield DisplayTable("Alive at the peak", short_lines(result["lines_at_peak"]))
    columns = ["name", "device", "allocations", "allocated_bytes", "net_bytes", "largest_bytes"]
    yield DisplayTable("Allocated in the history", short_lines(result["rows"]), columns)


def _snapshot(result: Result) -> Iterator[Block]:
    yield from _figures(result["reserve"] or {}, *result["reserve"] or ())
    yield DisplayTable("Alive", short_lines(result["rows"]))
    yield DisplayTable("Segments", result["segments"])


def short_lines(rows: list[Result]) -> list[Result]:
    """A terminal cuts the end of a long name, which is what tells source lines apart."""
    return [{**row, "name": short_frame(row["name"])} for row in rows]


_LAYOUTS = {
    "memory": _memory,
    "snapshot": _snapshot,
    "critical-path": _critical_path,
    "whatif": _whatif,
    "overview": _overview,
    "steps": _steps,
    "findings": _findings,
    "idle": _idle,
    "efficiency": _efficiency,
    "runs": _runs,
    "kernels": _kernels,
    "counters": _counters,
    "graphs": _graphs,
    "compiled": _compiled,
    "dataloading": _dataloading,
    "phases": _phases,
    "distributed": _distributed,
}


def for_view(name: str, result: Result) -> Iterator[Block]:
    if result.get("headline"):
        # Under the findings' headline, each finding is in bold itself.
        yield Paragraph(result["headline"], strong=name != "findings")
    yield from _LAYOUTS.get(name, _every_table)(result)
