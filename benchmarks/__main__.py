"""Run the benchmarks and print Markdown tables. docs/reference/performance.md gives the method."""

from __future__ import annotations

import argparse
import compileall
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import (
    cluster,
    growth,
    nsys,
    prediction,
    querying,
    reading,
    recording,
    server,
    snapshot,
    timeline,
)
from benchmarks.bench import SAMPLE, Bench, Row
from benchmarks.measure import machine
from scripts.docs.pages import ROOT, table, write_section
from tensorboard_multiprof.readers.torch.scanner import reader_in_use

_Tables = dict[str, dict[str, Callable[[Bench], Iterable[Row]]]]

TABLES: _Tables = {
    "opening": {
        "medium": reading.medium,
        "stacks": reading.stacks,
        "hta": reading.hta,
    },
    "large": {"gigabyte": reading.large, "perfetto": reading.perfetto},
    "scanner": {"threads": reading.threads, "release": reading.against_release},
    "recording": {"recording": recording.overhead},
    "accuracy": {"accuracy": prediction.accuracy},
    "replay": {"replay": prediction.cost},
    "timeline": {"timeline": timeline.windows, "timeline-ranks": timeline.ranks},
    "querying": {
        "events": querying.events,
        "group-by": querying.group_by,
        "many-ranks": querying.many_ranks,
    },
    "scale": {
        "growth": reading.growth,
        "huge": reading.huge,
        "damaged": reading.damaged,
        "nsys": nsys.kernels,
        "snapshot": snapshot.opening,
        "ranks": reading.ranks,
        "latency": server.latency,
        "listing": server.listing,
    },
    "linear": {
        "sweep": growth.sweep,
        "templates": growth.templates,
        "new-threads": growth.threads,
        "nesting": growth.nesting,
    },
    "cluster": {"cluster": cluster.indexing},
}
"""The benchmarks, under the name of their table in the manual."""

_HEADINGS = ("What", "Measured", "Result", "Target")


def _parse_arguments() -> argparse.Namespace:
    names = dict.fromkeys([*TABLES, *(name for group in TABLES.values() for name in group)])
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=TABLES, help="tables or rows")
    parser.add_argument("--write", action="store_true", help="put the tables into the manual")
    parser.add_argument("--trace", type=Path, default=SAMPLE, help="the trace to grow")
    parser.add_argument("--peers", type=Path, help="a Python that has the other tools")
    parser.add_argument("--folder", type=Path, default=Path(".bench"), help="keeps the inputs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks every input")
    options = parser.parse_args()
    if options.write and (options.trace, options.scale, options.repeats) != (SAMPLE, 1, 3):
        parser.error("the manual's figures are for the default --trace, --scale and --repeats")
    if options.write and not set(options.only) <= set(TABLES):
        parser.error(f"--write takes whole tables: {', '.join(TABLES)}")
    return options


def _publish(name: str, rows: list[Row]) -> None:
    text = f"{table(_HEADINGS, (row.cells for row in rows))}\n\nMeasured on {machine()}."
    write_section(ROOT / "docs/reference/performance.md", name, text)
    for row in rows:
        if row.headline:
            write_section(ROOT / "README.md", "speed", f"On {machine()}, {row.headline}.")


def main() -> None:
    options = _parse_arguments()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.trace, folder, options.peers, options.repeats, options.scale)

    # As pip does, whatever PYTHONDONTWRITEBYTECODE says. The other tools were installed that way.
    compileall.compile_dir(ROOT / "tensorboard_multiprof", quiet=1)

    print(f"{machine()}; {reader_in_use()}\n\n{table(_HEADINGS, [])}")
    for table_name, benchmarks in TABLES.items():
        rows = []
        for name, benchmark in benchmarks.items():
            if table_name in options.only or name in options.only:
                for row in benchmark(bench):
                    print(f"| {' | '.join(row.cells)} |", flush=True)
                    rows.append(row)
        if options.write and rows:
            _publish(table_name, rows)


if __name__ == "__main__":
    main()
