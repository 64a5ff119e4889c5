"""Turns decoded and scanned events into the model's columns."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.units import clip, counted
from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import NONE, Events, Int64s, Kind
from tensorboard_multiprof.model.builder import (
    EventsBuilder,
    GrowingColumns,
    with_distinct_devices,
)
from tensorboard_multiprof.readers.links import with_links
from tensorboard_multiprof.readers.torch import categories, links
from tensorboard_multiprof.readers.torch.bad_times import BeginOrEnd, drop_bad_times
from tensorboard_multiprof.readers.torch.chunks import CHUNK_BYTES, Chunk
from tensorboard_multiprof.readers.torch.damage import Damage, DamageLog
from tensorboard_multiprof.readers.torch.details import DetailParser
from tensorboard_multiprof.readers.torch.event_numbers import (
    JoinedNumbers,
    Numbers,
    numbers_of,
    or_none,
)
from tensorboard_multiprof.readers.torch.exact import INVALID
from tensorboard_multiprof.readers.torch.heads import Heads, Purpose
from tensorboard_multiprof.readers.torch.merged import separate_ids
from tensorboard_multiprof.readers.torch.records import Record, decode_records
from tensorboard_multiprof.readers.torch.scanner import Scan
from tensorboard_multiprof.readers.torch.stream import TraceStream, section_end
from tensorboard_multiprof.readers.torch.tracks import Tracks

_MAX_WITHOUT_PHASE = 100_000
_MAX_LISTED = 10
_MAX_TEMPLATE_BYTES = 16 << 20
"""Where templates hardly repeat, keeping them all would keep most of the file in memory."""


class RecordCollector:
    """Sorts the events of each section into spans, memory events, links and names of tracks."""

    def __init__(self, trace: TraceStream, log: DamageLog) -> None:
        self._name = trace.name
        self._log = log
        self._builder = EventsBuilder()
        self._tracks = Tracks(self._builder)
        details = DetailParser(trace, self._builder)
        self._heads = Heads(trace.name, self._builder, self._tracks, details)
        self._templates: dict[bytes, int] = {}
        self._of_template = GrowingColumns(head=np.int32, details=np.int32)
        self._rows = self._without_phase = self._template_bytes = 0
        self._chunks: list[tuple[int, int, int]] = []
        self._edges: list[BeginOrEnd] = []
        # Of the section being read: its records, then batches of heads, details and numbers.
        self._records: list[Record] = []
        self._section: list[Numbers] = []
        self._start = self._end = self._described_to = 0

    def add(self, chunk: Chunk[Record] | Scan) -> None:
        if not self._end or chunk.start >= section_end(self._start):
            self._add_section()
            self._start = self._described_to = chunk.start
        self._end = chunk.end
        if isinstance(chunk, Scan):
            self._describe_records()
            self._describe_scan(chunk)
            return
        skipped = categories.LAUNCH_FLOWS
        self._records += [r for r in chunk.events if r.ph == "X" or r.cat not in skipped]
        chunk.events.clear()  # The next chunk then reuses memory that is in the CPU's cache.
        # Small chunks, such as a single repaired event, are batched: NumPy is slow on few rows.
        if chunk.end - self._described_to >= CHUNK_BYTES // 2:
            self._describe_records()

    def _describe_records(self) -> None:
        records, self._records, self._described_to = self._records, [], self._end
        if records:
            head, details = self._heads.describe(records)
            numbers = numbers_of(records, self._heads.columns(head))
            self._section.append(numbers | {"head": head, "details": details})

    def _describe_scan(self, scan: Scan) -> None:
        if self._template_bytes > _MAX_TEMPLATE_BYTES:
            self._templates, self._template_bytes = {}, 0
            self._of_template.take()
        known = len(self._templates)
        number = self._templates.setdefault
        template = np.array([number(text, len(self._templates)) for text in scan.templates])
        if len(self._templates) > known:
            new = dict.fromkeys(compress(scan.templates, (template >= known).tolist()))
            head, details = self._heads.describe(decode_records(b"[%b]" % b",".join(new)))
            self._of_template.append(head=head, details=details)
            self._template_bytes += sum(map(len, new))
        described = self._of_template.view().items()
        rows = scan.numbers["template"]
        self._section.append(scan.numbers | {k: v[template].take(rows) for k, v in described})

    def _add_section(self) -> None:
        self._describe_records()
        first_row = self._rows
        if self._section:
            self._sort(JoinedNumbers(self._section))
            self._section = []
        if self._rows > first_row:
            self._chunks.append((first_row, self._start, self._end))
        if self._without_phase > max(_MAX_WITHOUT_PHASE, self._rows):
            raise MalformedError(f'{self._name}: most elements have no "ph", so they are no events')

    def _sort(self, numbers: Numbers) -> None:
        head, details = numbers["head"], numbers["details"]
        heads = self._heads.columns(head)
        purpose = heads["purpose"].astype(np.uint8)
        present = np.bincount(purpose, minlength=len(Purpose)).tolist()

        def rows_of(first: Purpose, last: Purpose) -> Int64s:
            if not any(present[first : last + 1]):
                return np.empty(0, np.int64)
            return ((purpose >= first.value) & (purpose <= last.value)).nonzero()[0]

        spans = rows_of(Purpose.SPAN, Purpose.BEGIN)
        if len(rows := rows_of(Purpose.BEGIN, Purpose.END)):
            # They are kept in the file's order, which decides how those at one time nest.
            is_end = purpose[rows] == Purpose.END
            row = np.where(is_end, NONE, self._rows + np.searchsorted(spans, rows))
            columns = (numbers["ts"][rows], heads["track"][rows], row)
            self._edges += map(BeginOrEnd, *(column.tolist() for column in columns))
        self._builder.add(
            heads["label"][spans],
            numbers["ts"][spans],
            np.where(purpose[spans] == Purpose.SPAN.value, numbers["dur"][spans], 0),
            correlation=_id_or_none(numbers["correlation"][spans]),
            external_id=_id_or_none(numbers["external_id"][spans]),
            details=details[spans],
        )
        self._rows += len(spans)
        if len(rows := (heads["wait"] != NONE).nonzero()[0]):
            self._add_waits(heads, numbers, rows)
        if len(rows := rows_of(Purpose.FLOW_START, Purpose.FLOW_END)):
            rows = rows[numbers["id"][rows] != INVALID]
            self._builder.flows.append(
                flow=numbers["id"][rows],
                track=heads["track"][rows],
                time=numbers["ts"][rows],
                end=purpose[rows] == Purpose.FLOW_END.value,
            )
        if len(rows := rows_of(Purpose.MEMORY, Purpose.OUT_OF_MEMORY)):
            self._add_memory(heads, numbers, rows)
        if present[Purpose.METADATA]:
            self._tracks.name_by(details[purpose == Purpose.METADATA].tolist())
        self._note(Damage.ASYNC, present[Purpose.ASYNC])
        if len(rows := rows_of(Purpose.NO_PHASE, Purpose.NO_PHASE)):
            # An empty element is no damage: some writers close the list with one.
            is_named = np.array([bool(self._heads.name_of(each)) for each in head[rows].tolist()])
            self._note(Damage.UNREADABLE, int((is_named | (numbers["ts"][rows] != INVALID)).sum()))
            self._without_phase += len(rows)

    def _add_waits(self, heads: NDArray[Any], numbers: Numbers, rows: Int64s) -> None:
        head, awaited = (numbers[name][rows].tolist() for name in ("head", "wait_on_stream"))
        self._builder.waits.append(
            kind=heads["wait"][rows],
            call=or_none(numbers["correlation"][rows]),
            stream=heads["track"][rows],
            record_call=or_none(numbers["record_call"][rows]),
            record_stream=[
                self._tracks[self._heads.process_of(each), stream] if stream >= 0 else NONE
                for each, stream in zip(head, awaited, strict=True)
            ],
        )

    def _add_memory(self, heads: NDArray[Any], numbers: Numbers, rows: Int64s) -> None:
        is_usable = (numbers["ts"][rows] != INVALID) & (numbers["allocation"][rows] != INVALID)
        if not is_usable.all():
            self._note(Damage.NO_SIZE, int(np.count_nonzero(~is_usable)))
            rows = rows[is_usable]
        optional = ("device_type", "device_index", "address", "allocated", "reserved")
        self._builder.memory.append(
            time=numbers["ts"][rows],
            track=heads["track"][rows],
            size=numbers["allocation"][rows],
            out_of_memory=heads["purpose"][rows] == Purpose.OUT_OF_MEMORY.value,
            **{name: or_none(numbers[name][rows]) for name in optional},
        )

    def _note(self, damage: Damage, count: int) -> None:
        self._log.add(damage, f"after byte {self._start:,}", count)

    def finish(self) -> Events | None:
        """None if nothing usable was recorded."""
        self._add_section()
        chunks = np.array(self._chunks, np.int64).reshape(-1, 3)
        drop_bad_times(self._builder, self._edges, chunks, self._log)
        events = self._builder.build()
        if events is None or not len(events) or not (self._heads.has_spans or events.memory):
            return None
        events = replace(events, tracks=self._tracks.described(), chunks=chunks)
        self._demote_uncategorised(events)
        self._warn_of_unknown_categories(events)
        if len(events.shared_correlations()):
            events = separate_ids(events, self._builder)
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
        rows = (events.category == events.categories.index("")) & events.of_kind(Kind.OPERATOR)
        if not rows.any():
            return
        is_torch = np.array([c.lower() in categories.TORCH_OPERATORS for c in events.categories])
        process = events.processes()[0][events.track]
        hosts = np.unique(process[is_torch[events.category]])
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
        unknown = sorted(self._heads.unknown_categories)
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


def _id_or_none(ids: Int64s) -> Int64s:
    return np.where(ids > 0, ids, NONE)
