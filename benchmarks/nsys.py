"""An nsys export with a million kernels, against plain SQL for the same table."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Row, at_least
from benchmarks.measure import measure
from tests.support.nsys_export import Export

# The columns of nsys's own kernel summary. SQLite has no median or deviation built in.
_SQL = """
WITH ranked AS (
  SELECT demangledName AS name, end - start AS time,
         ROW_NUMBER() OVER (PARTITION BY demangledName ORDER BY end - start) AS place,
         COUNT(*) OVER (PARTITION BY demangledName) AS calls
  FROM CUPTI_ACTIVITY_KIND_KERNEL)
SELECT value, calls, SUM(time), AVG(time), MIN(time), MAX(time), AVG(1.0 * time * time),
       AVG(CASE WHEN place IN ((calls + 1) / 2, calls / 2 + 1) THEN time END)
FROM ranked JOIN StringIds ON id = name GROUP BY name ORDER BY 3 DESC
"""
_RUN_SQL = (
    "import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall())"
)


def _write_export(path: Path, kernels: int) -> None:
    draw = random.Random(0)
    export, now = Export(), 0
    export.gpu()
    for number in range(kernels):
        kind = draw.randrange(200)
        duration = draw.randrange(1000, 2000 + 500 * kind)
        launch = export.call("cudaLaunchKernel_v7000", 4000 * number, 4000 * number + 3000)
        name = f"void synthetic_kernel_{kind}<float>(const float *, float *)"
        now = max(now, 4000 * number + 5000)
        export.kernel(name, now, now + duration, launch, grid=(kind + 1, 1, 1))
        now += duration
    export.save(path)


def kernels(bench: Bench) -> Iterator[Row]:
    count, name = round(1_000_000 * bench.scale), "synthetic.sqlite"
    export = bench.input_folder("nsys", lambda folder: _write_export(folder / name, count)) / name
    ours, sql = bench.in_turns(
        bench.cold("kernels", export),
        lambda: measure([sys.executable, "-c", _RUN_SQL, export, _SQL]),
    )
    what = f"nsys export, {count:,} kernels and their launches"
    yield at_least(what, f"{ours}; SQL {sql}", sql.seconds / ours.seconds, 1, "faster")
