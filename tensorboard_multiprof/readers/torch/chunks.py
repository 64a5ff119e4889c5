"""Cuts the stream into runs of whole events, without assuming a layout.

A cut is guessed between two objects, and a successful decode proves it. Where decoding fails, the
events before the fault are decoded together, and the damaged one is repaired on its own.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar, cast

import msgspec

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.errors import EmptyError, MalformedError
from tensorboard_multiprof.readers.torch.damage import Damage, DamageLog, at_byte
from tensorboard_multiprof.readers.torch.repair import (
    EVENT_START,
    LIST_END,
    ZEROS,
    Incomplete,
    TooDeep,
    Unrepairable,
    fault_offset,
    next_event,
)
from tensorboard_multiprof.readers.torch.scanner import Scan, Scanner
from tensorboard_multiprof.readers.torch.stream import TraceStream, section_end

T = TypeVar("T")

CHUNK_BYTES = 128 << 10
"""Larger chunks fall out of the processor's cache and are slower."""
EVENT_LIST = re.compile(rb'"traceEvents"\s*:\s*\[')
BARE_LIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[")

_GAP = re.compile(rb"[ \t\r\n,]*")
_CUT = re.compile(rb"\}\s*,\s*(?=\{)")
_BAD_STRING = compile_on_use('[\udc80-\udcff][^"]*')
_LAST_EVENT_END = compile_on_use(rb"\}\s*(?=" + LIST_END.pattern + rb")")
_PHASE = re.compile(rb'"ph"\s*:\s*"')
_MAX_GUESSES = 4
_MAX_SKIPS = 1000
_LOOKAHEAD = 8 << 10
_REPAIR_BYTES = 64 << 10
"""What a repair sees at first. Neither its result nor its cost then depends on what is buffered."""


class Chunk(msgspec.Struct, Generic[T], frozen=True):
    events: list[T]
    text: bytes
    """The same events as a valid JSON array."""
    start: int
    end: int
    """Offsets in the stream."""


class _Fault(Exception):
    """Decoding failed. `offset` is None where the text merely ended too soon."""

    def __init__(self, offset: int | None) -> None:
        self.offset = offset


class ChunkReader(Generic[T]):
    """Call `read_header`, then exhaust `chunks`, then call `read_trailer`."""

    def __init__(
        self,
        trace: TraceStream,
        blocks: Iterator[bytes],
        decode: Callable[[bytes], list[T]],
        log: DamageLog,
    ) -> None:
        self._trace = trace
        self._blocks = blocks
        self._decode = decode
        self._log = log
        self._max_event_bytes = trace.limits.event_bytes
        self._text = b""
        self._at = 0
        self._passed = 0
        """Bytes of the stream before `_text`."""
        self._block, self._block_start = b"", 0
        """The last one taken from the stream. `_text` reaches at least to its start."""
        self._exhausted = False
        self._is_bare_list = False
        self._closed = False
        self._count = 0
        self._skips = 0

    def read_header(self) -> bytes:
        """All before the first event, up to and with the list's opening bracket."""
        size = CHUNK_BYTES
        while True:
            self._fill(size)
            bare = BARE_LIST.match(self._text)
            if opening := bare or EVENT_LIST.search(self._text):
                self._is_bare_list = bare is not None
                self._at = opening.end()
                return self._text[: self._at]
            if self._exhausted:
                raise self._no_list()
            if size > self._max_event_bytes:
                raise self._trace.too_long("the text before the events")
            size = self._doubled(size)

    def _no_list(self) -> Exception:
        name = self._trace.name
        if self._trace.decompressor.fault == "corrupt":
            return MalformedError(f"{name}: the gzip data is corrupt before the first event")
        return EmptyError(
            f"{name}: no events: the file ends at byte {len(self._text):,} without a list of "
            "traceEvents. It may be cut short or still being written."
        )

    def chunks(self) -> Iterator[Chunk[T]]:
        return cast(Iterator[Chunk[T]], self.chunks_or_scans(None))

    def chunks_or_scans(self, scanner: Scanner | None) -> Iterator[Chunk[T] | Scan]:
        """The scanner is asked first, and whatever it leaves is decoded here."""
        one_by_one_until = 0
        commas_due = 0
        while self._skip_gap(commas_due):
            if scanner and (scan := scanner.take(self._text, self._passed, self._offset)):
                self._at = scan.end - self._passed
                self._count += len(scan.numbers["template"])
                commas_due = 1
                yield scan
                continue
            chunk = None
            if self._offset >= one_by_one_until:
                try:
                    chunk = self._take_many()
                except _Fault:
                    one_by_one_until = self._offset + CHUNK_BYTES
            chunk = chunk or self._take_one()
            commas_due = 1 if chunk else 0
            if chunk:
                self._count += len(chunk.events)
                yield chunk

    def read_trailer(self) -> bytes:
        """All after the list's closing bracket. Warns if the file does not end as it should."""
        self._fill(self._max_event_bytes + 1)
        if not self._exhausted:
            raise self._trace.too_long("the text after the events")
        trailer = self._text[self._at :]
        self._log.add(
            Damage.AFTER_END, f"after byte {self._offset:,}", len(_PHASE.findall(trailer))
        )
        is_whole = self._is_bare_list or trailer.rstrip(b" \t\r\n\0").endswith(b"}")
        self._log.note_ending(
            self._passed + len(self._text),
            self._count,
            list_closed=self._closed,
            file_closed=is_whole,
            gzip_fault=self._trace.decompressor.fault,
        )
        return trailer

    @property
    def _offset(self) -> int:
        return self._passed + self._at

    def _fill(self, size: int) -> None:
        """Have `size` bytes ahead, unless the stream ends first. It copies only between blocks."""
        if self._at + size <= len(self._text) or self._exhausted:
            return
        start = self._offset
        parts = [memoryview(self._text)[self._at : self._block_start - self._passed]]
        while not self._exhausted and self._block_start + len(self._block) < start + size:
            parts.append(memoryview(self._block)[max(start - self._block_start, 0) :])
            self._block_start += len(self._block)
            self._block = next(self._blocks, b"")
            self._exhausted = not self._block
        if start >= self._block_start:
            self._text, self._passed = self._block, self._block_start
        else:
            parts.append(memoryview(self._block)[: start + size - self._block_start])
            self._text, self._passed = b"".join(parts), start
        self._at = start - self._passed

    def _doubled(self, size: int) -> int:
        return min(2 * size, self._max_event_bytes + _LOOKAHEAD)

    def _skip_gap(self, commas_due: int) -> bool:
        """Move to the next event. False at the end of the list or the stream."""
        start = self._offset
        commas = 0
        while True:
            self._fill(_LOOKAHEAD)
            gap = _GAP.match(self._text, self._at)
            assert gap
            if not gap[0]:
                break
            commas += gap[0].count(b",")
            self._at = gap.end()
            if self._offset - start > self._max_event_bytes:
                raise self._trace.too_long(f"the gap {at_byte(start)}")
        if self._at == len(self._text):
            return False
        if LIST_END.match(self._text, self._at) and not self._more_events_follow():
            self._at += 1
            self._closed = True
            commas_due = 0
        if commas != commas_due and (self._closed or self._text.startswith(b"{", self._at)):
            self._log.add(Damage.COMMA, at_byte(start))
        return not self._closed

    def _more_events_follow(self) -> bool:
        """Whether more events follow a bracket that seems to close the list."""
        self._fill(CHUNK_BYTES)
        event = _PHASE.search(self._text, self._at, self._at + CHUNK_BYTES)
        return event is not None and not EVENT_LIST.search(self._text, self._at, event.start())

    def _take_many(self) -> Chunk[T] | None:
        """None if the next event must be taken alone. Raises _Fault if every guessed cut fails."""
        size = min(CHUNK_BYTES, self._max_event_bytes, section_end(self._offset) - self._offset)
        self._fill(size)
        before = min(len(self._text), self._at + size)
        for _ in range(_MAX_GUESSES):
            cut = self._last_cut(before)
            if cut is None:
                if before - self._at > _LOOKAHEAD:
                    break  # Searching this far again for each event would take too long.
                return None
            text = b"".join((b"[", memoryview(self._text)[self._at : cut], b"]"))
            try:
                return self._decode_run(text, cut)
            except _Fault as fault:
                before = cut if fault.offset is None else min(cut, self._at + fault.offset)
            except (TooDeep, RecursionError):
                break  # One by one, the error can name the event.
        raise _Fault(None)

    def _last_cut(self, before: int) -> int | None:
        for reach in (2 << 10, 16 << 10, before):
            start = max(self._at, before - reach)
            cuts = list(_CUT.finditer(self._text, start, before))
            for cut in reversed(cuts):
                if EVENT_START.match(self._text, cut.end()):
                    return cut.start() + 1
            if start == self._at:
                return cuts[-1].start() + 1 if cuts else None
        return None

    def _decode_run(self, text: bytes, end: int) -> Chunk[T]:
        stored, bad_byte = text, _first_bad_byte(text)
        if bad_byte is not None:
            text = text.decode(errors="replace").encode()
        try:
            events = self._decode(text)
        except msgspec.DecodeError as error:
            offset = fault_offset(error)
            raise _Fault(
                offset if bad_byte is None else min(bad_byte, offset or bad_byte)
            ) from None
        # Checking every chunk would add a tenth to the time. Later on, the decoder either skips
        # deep nesting cheaply or raises RecursionError.
        if self._offset < section_end(0) and self._trace.nests_too_deeply(text[1:]):
            raise TooDeep
        if bad_byte is not None:
            count = len(_BAD_STRING.findall(stored.decode(errors="surrogateescape")))
            self._log.add(Damage.ENCODING, at_byte(self._offset + bad_byte - 1), count)
        start, self._at = self._offset, end
        return Chunk(events, text, start, self._offset)

    def _take_one(self) -> Chunk[T] | None:
        """The next event, repaired if need be. None if it had to be skipped."""
        size = _REPAIR_BYTES
        while True:
            self._fill(size)
            is_all = self._exhausted and self._at + size >= len(self._text)
            try:
                return self._repair_one(self._text[self._at : self._at + size], is_all)
            except Incomplete:
                if is_all:
                    break
            except Unrepairable:
                break
            except (TooDeep, RecursionError):
                raise self._trace.too_deep(f"in the event {at_byte(self._offset)}") from None
            if size >= self._max_event_bytes + _LOOKAHEAD:
                raise self._trace.too_long(f"the event {at_byte(self._offset)}")
            size = self._doubled(size)
        self._skip_damage()
        return None

    def _repair_one(self, text: bytes, is_all: bool) -> Chunk[T]:
        start = self._offset
        if not text.startswith(b"{"):
            if text.startswith(b"["):
                self._trace.check_nesting(text[:_LOOKAHEAD], at_byte(start))
            raise Unrepairable
        event, end, repairs = next_event(text, self._trace.limits.nesting)
        if end > self._max_event_bytes:
            raise self._trace.too_long(f"the event {at_byte(self._offset)}")
        if len(text) - end < _LOOKAHEAD and not is_all:
            raise Incomplete
        try:
            chunk = self._decode_run(b"[" + event + b"]", self._at + end)
        except _Fault:
            raise Unrepairable from None
        for damage, offset in repairs:
            self._log.add(damage, at_byte(start + offset))
        return chunk

    def _skip_damage(self) -> None:
        """Go on at the next event or the end of the list, keeping nothing of what lies between."""
        start = self._offset
        lost, is_zeroed = 0, False
        while True:
            # It sees the same text, however much is buffered.
            self._fill(CHUNK_BYTES + _LOOKAHEAD)
            text, at = self._text, self._at
            end = min(len(text), at + CHUNK_BYTES + _LOOKAHEAD)
            is_all = end - at < CHUNK_BYTES + _LOOKAHEAD
            found = EVENT_START.search(text, at + 1, end)
            if is_all or (found and found.start() <= at + CHUNK_BYTES):
                break
            if self._offset - start > self._max_event_bytes:
                raise self._trace.too_long(f"the damaged text {at_byte(start)}")
            self._at += CHUNK_BYTES
            lost += sum(phase.start() <= self._at for phase in _PHASE.finditer(text, at + 1, end))
            is_zeroed |= text.find(ZEROS, at + 1, end) >= 0
        resume = found.start() if found else end
        last = _LAST_EVENT_END.search(text, at, min(resume + _LOOKAHEAD, end))
        if last and last.end() < resume and not _PHASE.search(text, resume, end):
            resume = last.end()
        lost += len(_PHASE.findall(text, at + 1, resume))
        is_zeroed |= text.find(ZEROS, at + 1, resume) >= 0
        self._at = resume
        # A partial last event gets the "truncated" warning instead.
        if resume < end or lost > 1:
            damage = Damage.ZEROED if is_zeroed else Damage.UNREADABLE
            self._log.add(damage, at_byte(start), max(lost, 1))
        self._skips += 1
        if self._skips > max(_MAX_SKIPS, self._count // 10):
            raise MalformedError(
                f"{self._trace.name}: too much of the text before byte {self._offset:,} is no "
                "event and cannot be repaired"
            )


def _first_bad_byte(text: bytes) -> int | None:
    """The offset of invalid UTF-8, which msgspec misses in strings that it skips or keeps raw."""
    if not text.isascii():
        try:
            text.decode()
        except UnicodeDecodeError as error:
            return error.start
    return None
