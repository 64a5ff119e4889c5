"""One SQL query over some profiles: its folder of tables, its process, and its result."""

from __future__ import annotations

import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tensorboard_multiprof.analysis.query.schema import sql_tables
from tensorboard_multiprof.analysis.query.sql import QueriedProfile, SqlParameters, SqlResult
from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.engine.process import ChildProcess
from tensorboard_multiprof.engine.table_files import TableFacts, TableOrder
from tensorboard_multiprof.errors import LimitError, MultiprofError, UsageError, WorkerDiedError
from tensorboard_multiprof.model import Notice, ProfileInfo
from tensorboard_multiprof.query import messages
from tensorboard_multiprof.query.messages import Question, Reply, Source
from tensorboard_multiprof.store.problems import as_error

_WATCH_SECONDS = 0.1
_MAX_NAMED_PROFILES = 10
Interruption = Callable[[], MultiprofError | None]
"""Asked again and again while a query runs. An error ends the query, and is raised."""


class QueryProcess(ChildProcess):
    """Answers one question. Since it then ends, no query leaves anything behind for the next."""

    def __init__(self) -> None:
        super().__init__("tensorboard_multiprof.query.worker")

    def run(self, question: Question, interruption: Interruption) -> Reply:
        """Raises MultiprofError."""
        limits, done = question.limits, threading.Event()
        deadline = time.monotonic() + limits.query_seconds
        too_slow = limits.exceeded(
            "query_seconds", "The query was ended", "it ran for too many seconds"
        )
        stopped: list[MultiprofError] = []

        def watch() -> None:
            while not stopped and not done.wait(_WATCH_SECONDS):
                if error := too_slow if time.monotonic() > deadline else interruption():
                    stopped.append(error)
                    self.kill()

        assert self._process.stdin and self._process.stdout
        threading.Thread(target=watch, name="multiprof-query-watch", daemon=True).start()
        try:
            with suppress(OSError, msgspec.DecodeError):
                self._process.stdin.write(msgspec.json.encode(question) + b"\n")
                self._process.stdin.flush()
                return msgspec.json.decode(self._process.stdout.read(), type=Reply)
        finally:
            done.set()
        if stopped:
            raise stopped[0]
        cause = self.cause_of_death()
        if self._process.returncode == messages.OUT_OF_MEMORY_STATUS:
            raise messages.out_of_memory(limits)
        raise WorkerDiedError(f"The query's process {cause}")


class Query:
    """Fill each `order`, `run`, and `close`."""

    def __init__(self, parameters: SqlParameters, profiles: Sequence[ProfileInfo]) -> None:
        self._parameters = parameters
        self._profiles = profiles
        self._limits = Limits.from_environment()
        with translate_disk_full():
            self._folder = tempfile.TemporaryDirectory(
                prefix="multiprof-", ignore_cleanup_errors=True
            )
        self.rows_file = Path(self._folder.name, messages.ROWS_FILE)
        """Holds the rows after a run `as_parquet`."""

    def close(self) -> None:
        self._folder.cleanup()

    def order(self, index: int) -> TableOrder:
        return TableOrder(self._folder.name, index, self._parameters.of_steps())

    def run(
        self,
        process: QueryProcess,
        outcomes: Sequence[bytes | Notice],
        *,
        as_parquet: bool = False,
        interruption: Interruption = lambda: None,
    ) -> bytes:
        """The JSON of an SqlResult. `outcomes` are those of the orders. Raises MultiprofError."""
        problems = [each if isinstance(each, Notice) else None for each in outcomes]
        if problems and all(problems):
            raise as_error(next(filter(None, problems)))
        facts = [
            TableFacts(rank=info.rank)
            if isinstance(outcome, Notice)
            else msgspec.json.decode(outcome, type=TableFacts)
            for info, outcome in zip(self._profiles, outcomes, strict=True)
        ]
        reply = process.run(self._question(facts, problems, as_parquet), interruption)
        if reply.refusal is not None:
            raise (LimitError if reply.is_past_limit else UsageError)(reply.refusal)
        warnings = [
            *self._about_rows(reply),
            *self._about_problems(problems),
            *_about_tables(reply, [f for f, p in zip(facts, problems, strict=True) if not p]),
            *self._of_profiles(facts),
        ]
        result = SqlResult(
            rows=reply.rows,  # type: ignore[arg-type]  # Passed on without being decoded.
            columns=reply.columns,
            truncated=reply.truncated,
            profiles=[
                QueriedProfile(info.id, index * messages.ID_STRIDE, facts[index].spans)
                for index, info in enumerate(self._profiles)
            ],
            warnings=warnings,
        )
        return msgspec.json.encode(result)

    def _question(
        self, facts: list[TableFacts], problems: list[Notice | None], as_parquet: bool
    ) -> Question:
        rows: list[dict[str, Any]] = [
            msgspec.structs.asdict(info)
            | {n: getattr(own, n) for n in ("rank", "world_size", "device_name", "origin_ns")}
            | {"profile": info.id, "file": info.files[0], "events": own.rows.get("events")}
            | {"error": problem and problem.message}
            for info, own, problem in zip(self._profiles, facts, problems, strict=True)
        ]
        with translate_disk_full():
            Path(self._folder.name, messages.PROFILES_FILE).write_bytes(msgspec.json.encode(rows))
        return Question(
            query=self._parameters.query,
            folder=self._folder.name,
            schema=list(sql_tables().values()),
            sources=[
                Source(info.id, own.rank, list(own.rows))
                for info, own in zip(self._profiles, facts, strict=True)
            ],
            limits=self._limits,
            as_parquet=as_parquet,
        )

    def _about_rows(self, reply: Reply) -> Iterator[Notice]:
        if reply.truncated:
            message = (
                f"The result is cut after {counted(reply.count, 'row')}, since one answer holds no "
                "more. Narrow the query, or write it all with `multiprof sql -o OUT.parquet`."
            )
            yield Notice("rows-left-out", message)
        if self._parameters.is_limited:
            message = (
                "The tables events, memory and steps hold only the chosen window, range or class. "
                "A parent, launch or operator may lie outside it, which LEFT JOIN allows for."
            )
            yield Notice("window", message)

    def _about_problems(self, problems: list[Notice | None]) -> Iterator[Notice]:
        failed = [(info, p) for info, p in zip(self._profiles, problems, strict=True) if p]
        for info, problem in failed[:_MAX_NAMED_PROFILES]:
            message = f"{info.files[0]} is left out of the query: {problem.message}"
            yield Notice("unreadable-file", message)
        if more := len(failed[_MAX_NAMED_PROFILES:]):
            message = f"{more:,} more are left out. The column profiles.error says why."
            yield Notice("unreadable-file", message)

    def _of_profiles(self, facts: list[TableFacts]) -> Iterator[Notice]:
        """Of several profiles, one warning for each code, or every rank would repeat it."""
        if len(facts) == 1:
            yield from facts[0].warnings
            return
        found: defaultdict[str, dict[str, Notice]] = defaultdict(dict)
        for info, own in zip(self._profiles, facts, strict=True):
            for warning in own.warnings:
                found[warning.code].setdefault(info.files[0], warning)
        for by_file in found.values():
            (file, warning), *others = by_file.items()
            more = f" and {counted(len(others), 'other profile')}" if others else ""
            yield Notice(warning.code, f"In {file}{more}: {warning.message}")


def _about_tables(reply: Reply, facts: list[TableFacts]) -> Iterator[Notice]:
    """Or a sum over a summary's events would look like a job that did nothing."""
    for table in sql_tables():
        if table == "profiles" or table not in reply.tables:
            continue
        lacking = [own for own in facts if table not in own.rows]
        if lacking and (table == "events" or len(lacking) == len(facts)):
            who = f"{len(lacking):,} of {len(facts):,} profiles" if facts[1:] else "this profile"
            held = ", ".join(dict.fromkeys(name for own in lacking for name in own.rows))
            message = f"The table {table} has no rows for {who}. There are rows in: {held}."
            yield Notice("table-empty", message)
