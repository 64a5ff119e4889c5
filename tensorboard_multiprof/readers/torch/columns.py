"""Turns chunks of records into the model's columns."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.units import clip, counted
from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import DEVICE_WORK, NONE, Events, Indices, Kind
from tensorboard_multiprof.model.builder import EventsBuilder, with_distinct_devices
from tensorboard_multiprof.readers.links import with_links
from tensorboard_multiprof.readers.torch import categories, links
from tensorboard_multiprof.readers.torch.bad_times import BeginOrEnd, drop_bad_times
from tensorboard_multiprof.readers.torch.chunks import CHUNK_BYTES, Chunk
from tensorboard_multiprof.readers.torch.damage import Damage, DamageLog
from tensorboard_multiprof.readers.torch.details import DetailParser
from tensorboard_multiprof.readers.torch.exact import durations, integers, start_time, start_times
from tensorboard_multiprof.readers.torch.labels import Labels, Tracks
from tensorboard_multiprof.readers.torch.memory import add_memory
from tensorboard_multiprof.readers.torch.merged import separate_ids
from tensorboard_multiprof.readers.torch.records import Arguments, Record
from tensorboard_multiprof.readers.torch.stream import TraceStream

INSTANT_PHASES = ("i", "I")
ROW_PHASES = frozenset({"X", "B", *INSTANT_PHASES})
_MAX_WITHOUT_PHASE = 100_000
_MAX_LISTED = 10


class RecordCollector:
    """Sorts each chunk's records into spans, memory events, links and the names of tracks."""

    def __init__(self, trace: TraceStream, log: DamageLog) -> None:
        self._name = trace.name
        self._log = log
        self._builder = EventsBuilder()
        self._labels = Labels(trace.name, self._builder)
        self._tracks = Tracks(self._builder)
        self._details = DetailParser(trace, self._builder)
        self._rows = self._without_phase = 0
        self._chunks: list[tuple[int, int, int]] = []
        self._edges: list[BeginOrEnd] = []
        self._pending: list[Record] = []
        self._pending_from = self._pending_to = 0

    def add(self, chunk: Chunk[Record]) -> None:
        # Small chunks, such as a single repaired event, are batched: NumPy is slow on few rows.
        if not self._pending:
            self._pending_from = chunk.start
        self._pending += chunk.events
        chunk.events.clear()  # The next chunk then reuses memory that is in the CPU's cache.
        self._pending_to = chunk.end
        if chunk.end - self._pending_from >= CHUNK_BYTES // 2:
            self._flush()

    def _flush(self) -> None:
        records, self._pending = self._pending, []
        spans = [record for record in records if record.ph == "X"]
        others = [
            record
            for record in records
            if record.ph != "X" and record.cat not in categories.LAUNCH_FLOWS
        ]
        memory: list[Record] = []
        mixed = self._add_others(others, memory)
        labels = self._labels_of(spans, mixed=False)
        # Rows of other phases, and memory events of phase X, are rare. A second pass for them is
        # cheaper than a test of every record in the first.
        if mixed or labels.min(initial=0) == NONE:
            memory = [record for record in records if record.name in categories.MEMORY_NAMES]
            spans = [record for record in records if is_row(record)]
            labels = self._labels_of(spans, mixed)
        if mixed:
            self._add_edges(records)
        if memory:
            add_memory(self._builder, self._tracks, memory, self._pending_from, self._log)
        if spans:
            self._add_rows(spans, labels, mixed)

    def _add_others(self, records: list[Record], memory: list[Record]) -> bool:
        """Takes the records of phases other than X. Returns whether any begins or ends a row."""
        flows = []
        has_rows = False
        for record in records:
            phase = record.ph
            if record.name in categories.MEMORY_NAMES:
                memory.append(record)
            elif record.cat in categories.BACKWARD_FLOWS and phase in ("s", "f"):
                flows.append(record)
            elif phase == "M":
                self._tracks.add_metadata(record)
            elif phase in ROW_PHASES or phase == "E":
                has_rows = True
            elif phase == "b" and record.cat and record.cat.lower() in categories.COUNTED:
                self._log.add(Damage.ASYNC, f"after byte {self._pending_from:,}")
            elif not phase:
                self._add_without_phase(record)
        if flows:
            links.add_flows(self._builder, self._tracks, flows)
        return has_rows

    def _add_without_phase(self, record: Record) -> None:
        """An empty element is no damage: some writers close the list with one."""
        if record.name or record.ts:
            self._log.add(Damage.UNREADABLE, f"after byte {self._pending_from:,}")
        self._without_phase += 1
        if self._without_phase > max(_MAX_WITHOUT_PHASE, self._rows):
            raise MalformedError(f'{self._name}: most elements have no "ph", so they are no events')

    def _add_edges(self, records: list[Record]) -> None:
        """Keeps B and E events in file order, which decides how those at one time nest."""
        row = self._rows
        for record in records:
            makes_row = is_row(record)
            if record.ph == "E" or (record.ph == "B" and makes_row):
                track = self._tracks[record.pid, record.tid]
                self._edges.append(
                    BeginOrEnd(start_time(record.ts), track, row if makes_row else NONE)
                )
            row += makes_row

    def _labels_of(self, spans: list[Record], mixed: bool) -> Indices:
        table = self._labels
        if mixed:
            keys = [((s.name, s.cat, s.pid, s.tid), s.ph in INSTANT_PHASES) for s in spans]
            numbers = [table[(*key, True) if is_instant else key] for key, is_instant in keys]
        else:
            numbers = [table[span.name, span.cat, span.pid, span.tid] for span in spans]
        return np.fromiter(numbers, np.int32, len(numbers))

    def _add_rows(self, spans: list[Record], labels: Indices, mixed: bool) -> None:
        kinds = np.frombuffer(self._builder.label_kind, np.uint8)[labels]
        arguments = [span.args for span in spans]
        start = start_times([span.ts for span in spans])
        duration = durations([span.dur for span in spans])
        for row, span in enumerate(spans if mixed else ()):
            if span.ph != "X":
                duration[row] = 0
        if categories.SYNCHRONISATION in self._builder.categories:
            marks = np.flatnonzero(kinds == Kind.TIMELINE.value).tolist()
            links.add_waits(self._builder, self._tracks, [spans[row] for row in marks])
        self._builder.add(
            labels,
            start,
            duration,
            correlation=integers([args.correlation for args in arguments], 0),
            external_id=integers(
                [args.external_id or args.old_external_id for args in arguments], 0
            ),
            details=self._details_of(spans, arguments, kinds),
        )
        self._chunks.append((self._rows, self._pending_from, self._pending_to))
        self._rows += len(spans)

    def _details_of(
        self, spans: list[Record], arguments: list[Arguments], kinds: NDArray[np.uint8]
    ) -> Indices:
        details = np.zeros(len(spans), np.int32)
        table = self._details
        present = np.bincount(kinds, minlength=len(Kind)).tolist()
        for kind in (Kind.OPERATOR, *DEVICE_WORK):
            if not present[kind]:
                continue
            rows = np.flatnonzero(kinds == kind.value)
            chosen = rows.tolist()
            if kind is Kind.OPERATOR:
                details[rows] = table.of_operators([arguments[row] for row in chosen])
                continue
            work = [spans[row] for row in chosen]
            for span in {(span.pid, span.tid): span for span in work}.values():
                self._tracks.add_device_work(span)
            if kind is Kind.KERNEL:
                details[rows] = table.of_kernels([span.args for span in work])
            else:
                details[rows] = [table.of_transfer(span) for span in work]
        if present[Kind.RUNTIME] and self._labels.has_rocm_calls:
            rows = np.flatnonzero(kinds == Kind.RUNTIME.value)
            details[rows] = [table.of_launch(spans[row]) for row in rows.tolist()]
        return details

    def finish(self) -> Events | None:
        """None if nothing usable was recorded."""
        self._flush()
        chunks = np.array(self._chunks, np.int64).reshape(-1, 3)
        drop_bad_times(self._builder, self._edges, chunks, self._log)
        events = self._builder.build()
        if events is None or not len(events) or not (self._labels.has_spans or events.memory):
            return None
        for ids in (events.correlation, events.external_id):
            ids[ids <= 0] = NONE
        events = replace(events, tracks=self._tracks.described(), chunks=chunks)
        self._demote_uncategorised(events)
        self._warn_of_unknown_categories(events)
        separate_ids(events, self._builder)
        links.unlink_shared_ids(events, self._log)
        links.move_launch_details(events)
        links.find_awaited_streams(self._builder, events.tracks)
        tracks = with_distinct_devices(events.tracks, lambda t: (t.process, t.device or 0))
        return with_links(replace(events, tracks=tracks), self._builder)

    def _demote_uncategorised(self, events: Events) -> None:
        """Moves to the timeline what has no category and lies in a process without operators.

        Only old exports leave operators without a category. Vendors' tools, such as Ascend's, add
        their device and summary lanes in this way.
        """
        if "" not in events.categories:
            return
        is_torch = np.array([c.lower() in categories.TORCH_OPERATORS for c in events.categories])
        process = events.processes()[0][events.track]
        hosts = np.unique(process[is_torch[events.category]])
        rows = (events.category == events.categories.index("")) & (events.kind == Kind.OPERATOR)
        rows &= ~np.isin(process, hosts)
        if not len(hosts) or not rows.any():
            return
        events.kind[rows] = Kind.TIMELINE
        tracks = [events.tracks[track] for track in np.unique(events.track[rows])]
        names = sorted({track.process_name or track.process for track in tracks})
        listed = ", ".join(repr(clip(name)) for name in names[:_MAX_LISTED])
        self._log.warn(
            "unknown-category",
            f"Only the timeline shows {counted(int(rows.sum()), 'event')} without a category, and "
            f"no table counts them, because their process runs no operator: {listed}.",
        )

    def _warn_of_unknown_categories(self, events: Events) -> None:
        unknown = sorted(self._labels.unknown_categories)
        if not unknown:
            return
        counts = np.bincount(events.category, minlength=len(events.categories))
        numbers = [self._builder.categories[category] for category in unknown]
        listed = ", ".join(
            f"{clip(events.categories[number])!r} ({counts[number]:,})"
            for number in numbers[:_MAX_LISTED]
        )
        more = " and others" if len(numbers) > _MAX_LISTED else ""
        self._log.warn(
            "unknown-category",
            f"Only the timeline shows {counted(int(counts[numbers].sum()), 'event')} of unknown "
            f"category, and no table counts them: {listed}{more}.",
        )


def is_row(record: Record) -> bool:
    if record.ph != "X" and record.cat in categories.LAUNCH_FLOWS:
        return False
    return record.ph in ROW_PHASES and record.name not in categories.MEMORY_NAMES
