"""Rewrites one damaged event as valid JSON.

torch pastes names into the file without escaping them. Where such a string ends is judged by what
follows each of its quotes, so that no layout is assumed.
"""

from __future__ import annotations

import json
import re
from itertools import islice
from typing import TypeAlias

import msgspec

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.readers.torch.damage import Damage

_KEYS = rb"(?:ph|cat|pid|tid|ts|dur|args|bp|tts|cname)"
_EVENT = (
    rb'\{\s*"(?:' + _KEYS + rb'"\s*:'
    rb'|(?:name|id|s)"\s*:\s*(?:"[^"]{0,4096}"|\d{1,20})\s*,\s*"(?:name|' + _KEYS + rb')"\s*:)'
)
_KEY = rb'"[^"\n]{0,200}"\s*:'
_CUT_KEY = rb'(?:"[^"\n]{0,200}(?:"\s*)?)?\Z'
_LIST_END = rb"\]\s*(?:\Z|\}\s*(?:[\0{]|\Z)|,\s*(?:\}|" + _KEY + rb"|" + _CUT_KEY + rb"))"
_AFTER_EVENT = rb"\s*(?:,[\s,]*)?(?:\Z|\0|\{\s*(?:[\"}]|\Z)|" + _LIST_END + rb")"

EVENT_START = compile_on_use(_EVENT)
# A name may itself hold JSON, so the search for a string's end stops only at a stricter match.
_SURE_EVENT_START = compile_on_use(rb'\{\s*"ph"\s*:|\}[\s,]{0,200}(?=' + _EVENT + rb")")
LIST_END = compile_on_use(_LIST_END)
_EVENT_FOLLOWER = compile_on_use(_AFTER_EVENT)

# What may follow a string's closing quote: in the event itself, in an object and in an array.
_NEXT_MEMBER = rb",\s*(?:" + _KEY + rb"|" + _CUT_KEY + rb")"
_END_IN_EVENT = compile_on_use(
    rb'"\s*(?:\Z|' + _NEXT_MEMBER + rb"|(?:,\s*)?\}" + _AFTER_EVENT + rb")"
)
_END_IN_OBJECT = compile_on_use(rb'"\s*(?:\Z|' + _NEXT_MEMBER + rb"|(?:,\s*)?\}\s*(?:[,}\]]|\Z))")
_END_IN_ARRAY = compile_on_use(
    rb'"\s*(?:\Z|,\s*(?:["\[\]{\d-]|true|false|null|\Z)|\]\s*(?:[,}\]]|\Z))'
)

_SPACE = compile_on_use(rb"[ \t\r\n]*")
_MEMBER = compile_on_use(rb'("[^"\n]{0,1000}")[ \t\r\n]*:')
_CUT_MEMBER = compile_on_use(_CUT_KEY)
_STRING_PART = compile_on_use(rb'(?:[^"\\]+|\\.){1,1000}', re.DOTALL)
_WORD = compile_on_use(rb'[^\s,:"\[\]{}\0]{0,1000}')
_LITERAL = compile_on_use(rb"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null")
_NOT_FINITE = compile_on_use(rb"[-+]?(?:inf|nan|1\.#)", re.IGNORECASE)
_PLAIN_STRING = compile_on_use(rb'"[ !#-\[\]-~]*"')
_STRING = msgspec.json.Decoder(str)

_ANY_VALUE = msgspec.json.Decoder(msgspec.Raw)
_FAULT = compile_on_use(r"\(byte (\d+)\)")

ZEROS = bytes(16)
"""What a crash leaves where a block of the file was never written."""

_MAX_REPAIRED_BYTES = 1 << 20
_MAX_TOKENS = 200_000
_MAX_ENDINGS = 32


class Incomplete(Exception):
    """The text ends inside the event."""


class Unrepairable(Exception):
    """The event is damaged beyond repair."""


class TooDeep(Exception):
    """Its brackets nest deeper than the limit."""


Repairs: TypeAlias = list[tuple[Damage, int]]


def fault_offset(error: msgspec.DecodeError) -> int | None:
    """Where decoding failed, or None if the text only ended too soon."""
    found = _FAULT.search(str(error))
    return int(found[1]) if found else None


def next_event(text: bytes, most_levels: int) -> tuple[bytes, int, Repairs]:
    """The first object as valid JSON, where it ends, and what was repaired where."""
    # The decoder's "trailing characters" error gives the offset at which a valid value ends.
    try:
        _ANY_VALUE.decode(text)
        stop, is_whole = len(text), True
    except msgspec.DecodeError as error:
        offset = fault_offset(error)
        stop = offset - 1 if offset else len(text)
        is_whole = "trailing characters" in str(error)
    end = text.rfind(b"}", 0, stop) + 1 if is_whole else 0
    if end and _EVENT_FOLLOWER.match(text, end):
        return text[:end], end, []

    window = text[:_MAX_REPAIRED_BYTES]
    repairer = EventRepairer(window, most_levels)
    try:
        event = repairer.repair()
    except Incomplete:
        if len(window) == _MAX_REPAIRED_BYTES and stop < len(text):
            raise Unrepairable from None
        raise
    if repairer.end == len(window):
        raise Incomplete  # The last brace could be part of a name that goes on.
    return event, repairer.end, repairer.repairs


class EventRepairer:
    """Repairs the object that the text starts with. `repair` also sets `end` and `repairs`."""

    def __init__(self, text: bytes, most_levels: int) -> None:
        self._text = text
        self._most_levels = most_levels
        self._next_event = 0
        self.end = 0
        self.repairs: Repairs = []

    def repair(self) -> bytes:
        text = self._text
        out: list[bytes] = [b"{"]
        closers = [b"}"]
        self.end += 1
        commas = 0
        for _ in range(_MAX_TOKENS):
            sign = self._peek()
            if sign == b",":
                commas += 1
                self.end += 1
                continue
            closing = sign == closers[-1]
            needs_comma = not closing and out[-1] not in (b"{", b"[")
            if commas < needs_comma and (sign != b'"' or closers[-1] == b"]"):
                raise Unrepairable
            if commas != needs_comma:
                self.repairs.append((Damage.COMMA, self.end))
            commas = 0
            if closing:
                self.end += 1
                out.append(closers.pop())
                if not closers:
                    return b"".join(out)
                continue
            if needs_comma:
                out.append(b",")
            if closers[-1] == b"}":
                out.append(self._key(nested=len(closers) > 1))
                sign = self._peek()
            if sign in b"{[":
                self.end += 1
                out.append(sign)
                closers.append(b"}" if sign == b"{" else b"]")
                if len(closers) > self._most_levels:
                    raise TooDeep
            elif sign != b'"':
                out.append(self._word())
            elif closers[-1] == b"]":
                out.append(self._string(_END_IN_ARRAY))
            else:
                out.append(self._string(_END_IN_OBJECT if len(closers) > 1 else _END_IN_EVENT))
        raise Unrepairable if EVENT_START.search(text, self.end) else Incomplete

    def _peek(self) -> bytes:
        space = _SPACE.match(self._text, self.end)
        assert space
        self.end = space.end()
        if self.end == len(self._text):
            raise Incomplete
        return self._text[self.end : self.end + 1]

    def _key(self, nested: bool) -> bytes:
        member = _MEMBER.match(self._text, self.end)
        if member is None:
            raise Incomplete if _CUT_MEMBER.match(self._text, self.end) else Unrepairable
        if nested and member[1] == b'"ph"':
            raise Unrepairable  # A bracket was lost, and this is already the next event.
        key = self._valid_string(member[1])
        self.end = member.end()
        return key + b":"

    def _word(self) -> bytes:
        match = _WORD.match(self._text, self.end)
        assert match
        word = match[0]
        if match.end() == len(self._text):
            raise Incomplete
        if not _LITERAL.fullmatch(word):
            self.repairs.append((Damage.VALUE, self.end))
            unknown = not word or _NOT_FINITE.match(word)
            word = b"null" if unknown else msgspec.json.encode(word.decode(errors="replace"))
        self.end = match.end()
        return word

    def _string(self, ending: re.Pattern[bytes]) -> bytes:
        text, start = self._text, self.end
        close = start + 1
        while part := _STRING_PART.match(text, close):
            close = part.end()
        if not ending.match(text, close):
            close = self._likeliest_close(start, ending)
        string = self._valid_string(text[start : close + 1])
        self.end = close + 1
        return string

    def _likeliest_close(self, start: int, ending: re.Pattern[bytes]) -> int:
        """The first quote that could end the string and leaves no brace or quote open in it."""
        text = self._text
        if self._next_event <= start:
            found = _SURE_EVENT_START.search(text, start)
            self._next_event = text.index(b"{", found.start()) if found else len(text)
        # The pattern looks a little past the quote, into the next event.
        endings = islice(ending.finditer(text, start + 1, self._next_event + 2), _MAX_ENDINGS)
        first = None
        for close in (match.start() for match in endings if match.start() < self._next_event):
            first = first or close
            inside = text[start + 1 : close]
            if inside.count(b"{") <= inside.count(b"}") and inside.count(b'"') % 2 == 0:
                return close
        if first is None:
            raise Incomplete if self._next_event == len(text) else Unrepairable
        return first

    def _valid_string(self, string: bytes) -> bytes:
        if _PLAIN_STRING.fullmatch(string):
            return string
        if ZEROS in string:
            raise Unrepairable  # The text on each side of the zeros may be of different events.
        try:
            _STRING.decode(string)
        except (msgspec.DecodeError, UnicodeDecodeError):
            spelled = string.decode(errors="replace")
        else:
            return string
        try:
            value = json.loads(spelled)
            self.repairs.append((Damage.ENCODING, self.end))
        except ValueError:
            # The writer escaped nothing, so the `\n` in `C:\data\new` is no newline either.
            value = spelled[1:-1]
            self.repairs.append((Damage.TEXT, self.end))
        return msgspec.json.encode(re.sub("[\ud800-\udfff]", "\ufffd", value))
