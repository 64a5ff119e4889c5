"""A profile's tables as Parquet: made once, kept in the cache, and copied out for each query.

With copies, a query sees nothing of the cache, and it is all the same whether that is on a disk,
in a bucket, unwritable or being trimmed.
"""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.query.schema import sql_tables
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.engine.runner import OnProgress, Runner
from tensorboard_multiprof.model import Notice, Profile
from tensorboard_multiprof.query.messages import table_file
from tensorboard_multiprof.store.digests import digest
from tensorboard_multiprof.store.files.profile_files import ProfileFiles


class TableFacts(msgspec.Struct, kw_only=True):
    """What a query needs to know of a profile, beside its rows."""

    rows: dict[str, int] = {}
    """For each table in which it has any."""
    spans: int = 0
    rank: int | None = None
    world_size: int | None = None
    device_name: str | None = None
    origin_ns: int | None = None
    warnings: list[Notice] = []


@dataclass
class _Tables:
    facts: TableFacts
    parquet: dict[str, NDArray[np.uint8]]


def _make(profile: Profile, parameters: StepParameters) -> _Tables:
    # Here, so that a query of cached tables imports neither the analysis nor pandas.
    from tensorboard_multiprof.analysis.query.tables import profile_tables
    from tensorboard_multiprof.analysis.structure.chosen_steps import steps_around
    from tensorboard_multiprof.analysis.structure.portion import portion_of
    from tensorboard_multiprof.analysis.structure.steps import Steps
    from tensorboard_multiprof.query.database import write_parquet

    events, known, schema = profile.events, profile.facts, sql_tables()
    portion = portion_of(profile, parameters)
    steps = steps_around(profile, parameters) if events else Steps()
    rows, parquet = {}, {}
    with tempfile.TemporaryDirectory(prefix="multiprof-") as scratch:
        for name, frame in profile_tables(profile, steps, portion):
            if len(frame):
                path = Path(scratch, f"{name}.parquet")
                write_parquet(frame, schema[name], path, version=2)
                rows[name], parquet[name] = len(frame), np.fromfile(path, np.uint8)
    facts = TableFacts(
        rows=rows,
        spans=len(events or ()),
        rank=known.rank,
        world_size=known.world_size,
        device_name=", ".join(dict.fromkeys(d.name for d in known.devices if d.name)) or None,
        origin_ns=None if events is None else (known.base_time_ns or 0) + events.origin_ns,
        warnings=list(dict.fromkeys([*profile.warnings, *steps.warnings])),
    )
    return _Tables(facts, parquet)


class TableOrder(msgspec.Struct, frozen=True):
    """Asks for one profile's files in a query's folder."""

    folder: str
    source: int
    parameters: StepParameters

    @property
    def _name(self) -> str:
        return f"tables-{digest(self.parameters)}"

    def from_cache(self, runner: Runner, files: ProfileFiles) -> bytes | None:
        """Like `fill`, if the cache has the tables."""
        tables = runner.cached_columns(self._name, _Tables, files)
        return self._copy(tables) if tables else None

    def fill(
        self, runner: Runner, files: ProfileFiles, on_progress: OnProgress, may_read: bool = True
    ) -> bytes:
        """Writes the files, and returns the JSON of the TableFacts."""
        tables = runner.columns(
            self._name, _Tables, lambda p: _make(p, self.parameters), files, on_progress, may_read
        )
        on_progress("analysing", None)  # What fails from here on is no fault of the profile.
        return self._copy(tables)

    def _copy(self, tables: _Tables) -> bytes:
        with translate_disk_full():
            # A name becomes a path, and the cache may have been written by someone else.
            for name in tables.parquet.keys() & sql_tables().keys():
                Path(self.folder, table_file(self.source, name)).write_bytes(
                    tables.parquet[name].data
                )
        return msgspec.json.encode(tables.facts)
