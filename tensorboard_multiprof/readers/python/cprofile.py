"""The files that cProfile, profile and `pstats.Stats.dump_stats` write.

They are in Python's marshal format. `marshal.loads` also builds code objects, and a damaged file
can crash it, so the plain data is decoded here: numbers, text, tuples and dicts.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.errors import EmptyError, LimitError, MalformedError
from tensorboard_multiprof.model import Caller, Notice, Profile, PythonFunction, Summaries
from tensorboard_multiprof.readers.base import Format, InputFile, Inputs, Piece, ReadContext
from tensorboard_multiprof.readers.io.compression import read_whole

_FORMAT = "cprofile"
_WITHOUT_FUNCTIONS = (b"\xfb0", b"{0")
_BUILT_IN = ("~", 0)
_LONGEST_SECONDS = 1e9
_MAX_CALLS = 2**53
_MIN_CALLER_BYTES = 10

_FLAG_REF = 0x80
_DICT, _END, _SMALL_TUPLE, _TUPLE, _REFERENCE = b"{0)(r"
_INT, _LONG, _FLOAT, _FLOAT_AS_TEXT = b"ilgf"
_SHORT_TEXTS, _TEXTS = b"zZ", b"utaA"
_MAX_LEVELS = 4
_LONGEST_TUPLE = 5
_SAMPLED_VALUES = 50_000
_LONG_DIGITS, _DIGIT_BITS = 5, 15
_INT32, _FLOAT64 = struct.Struct("<i"), struct.Struct("<d")
_UNFINISHED = object()

Key = tuple[str, int, str]


class CutShort(Exception):
    """The data ends inside a value."""


class Invalid(Exception):
    """The data holds something else, or is damaged."""


class Pairs(list[tuple[object, object]]):
    """A dict's items. A real dict would hash its keys, which references can make huge."""


class Decoder:
    def __init__(self, data: bytes, file_name: str, limits: Limits) -> None:
        self._data, self._file_name, self._limits = data, file_name, limits
        self._values = 0
        self._referable: list[object] = []
        self.position = 0

    def open_dict(self) -> None:
        """Enter the outermost value, whose items can then be taken one by one."""
        code = self._take(1)[0]
        if code & ~_FLAG_REF != _DICT:
            raise Invalid("it holds no dictionary")
        if code & _FLAG_REF:
            self._referable.append(_UNFINISHED)

    def items(self, level: int = 0) -> Iterator[tuple[object, object]]:
        while self._data[self.position : self.position + 1] != bytes([_END]):
            yield self.value(level + 1), self.value(level + 1)
        self.position += 1

    def tuple_length(self) -> int | None:
        """Enter the next value, if it is a tuple."""
        return self._length(self._take(1)[0] & ~_FLAG_REF)

    def value(self, level: int = 1) -> object:
        self._values += 1
        # Decoding up to the limit is slow, so the rest is judged by the part decoded so far.
        scale = len(self._data) / self.position if self._values > _SAMPLED_VALUES else 1
        if self._values * scale > self._limits.cells:
            raise self._limits.exceeded("cells", self._file_name, "it has too many values")
        if level > _MAX_LEVELS:
            raise Invalid("its values are nested too deeply")
        code = self._take(1)[0]
        if not code & _FLAG_REF:
            return self._build(code, level)
        # A container is numbered before its members.
        number = len(self._referable)
        self._referable.append(_UNFINISHED)
        value = self._referable[number] = self._build(code & ~_FLAG_REF, level)
        return value

    def _build(self, code: int, level: int) -> object:
        if code == _REFERENCE:
            number = self._int()
            if not 0 <= number < len(self._referable) or self._referable[number] is _UNFINISHED:
                raise Invalid("it refers to a value that it does not hold")
            return self._referable[number]
        if code == _FLOAT:
            return _FLOAT64.unpack(self._take(8))[0]
        if code == _INT:
            return self._int()
        if code in _SHORT_TEXTS or code in _TEXTS:
            size = self._take(1)[0] if code in _SHORT_TEXTS else self._int()
            return self._take(size).decode("utf-8", "replace")
        if code == _DICT:
            return Pairs(self.items(level))
        if code == _LONG:
            return self._long()
        if code == _FLOAT_AS_TEXT:
            try:
                return float(self._take(self._take(1)[0]))
            except ValueError:
                raise Invalid("it holds a number that cannot be read") from None
        length = self._length(code)
        if length is None or not 0 <= length <= _LONGEST_TUPLE:
            raise Invalid("it holds a kind of value that cProfile does not write")
        return tuple(self.value(level + 1) for _ in range(length))

    def _length(self, code: int) -> int | None:
        if code == _SMALL_TUPLE:
            return self._take(1)[0]
        return self._int() if code == _TUPLE else None

    def _long(self) -> int:
        count = self._int()
        if abs(count) > _LONG_DIGITS:
            raise Invalid("it holds a number that is too large")
        digits = struct.unpack(f"<{abs(count)}H", self._take(2 * abs(count)))
        size: int = sum(digit << (_DIGIT_BITS * place) for place, digit in enumerate(digits))
        return -size if count < 0 else size

    def _int(self) -> int:
        number: int = _INT32.unpack(self._take(4))[0]
        return number

    def _take(self, size: int) -> bytes:
        if size < 0:
            raise Invalid("it holds a length below zero")
        end = self.position + size
        if end > len(self._data):
            raise CutShort
        taken, self.position = self._data[self.position : end], end
        return taken


def _key(value: object) -> Key:
    match value:
        case (str(file), int(line), str(name)) if abs(line) < 2**31:
            return file, line, name
    raise Invalid("a function is not given as file, line and name")


def _count(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value < _MAX_CALLS:
        raise Invalid("a number of calls is not a count")
    return value


def _nanoseconds(seconds: object) -> int:
    if not isinstance(seconds, int | float) or not abs(seconds) < _LONGEST_SECONDS:
        raise Invalid("a time is not a number of seconds")
    # The profile module subtracts its own cost, which can leave less than nothing.
    return max(0, round(seconds * 1e9))


def _caller(function: int, value: object) -> Caller:
    match value:
        case (calls, _, own, total):  # Here all calls come first, and the primitive ones second.
            return Caller(
                function=function,
                calls=_count(calls),
                self_ns=_nanoseconds(own),
                total_ns=_nanoseconds(total),
            )
    return Caller(function=function, calls=_count(value))  # The profile module only counts.


def _function(key: Key, value: object) -> tuple[PythonFunction, Pairs]:
    match value:
        case (primitive_calls, calls, own, total, Pairs() as callers):
            is_built_in = key[:2] == _BUILT_IN
            function = PythonFunction(
                name=key[2],
                file=None if is_built_in else key[0],
                line=None if is_built_in else key[1],
                calls=_count(calls),
                primitive_calls=_count(primitive_calls),
                self_ns=_nanoseconds(own),
                total_ns=_nanoseconds(total),
            )
            return function, callers
    raise Invalid("a function lacks its calls, times or callers")


def _recognise(file: InputFile, head: bytes) -> list[Piece]:
    """The format has no magic number, so its first function must look like one."""
    if head not in _WITHOUT_FUNCTIONS:
        decoder = Decoder(head, file.name, Limits(cells=16))
        try:
            decoder.open_dict()
            _key(decoder.value())
            if decoder.tuple_length() != 5:
                return []
            _count(decoder.value())
        except (CutShort, Invalid, LimitError):
            return []
    return [Piece(format=_FORMAT, file_name=file.name)]


def _decode(data: bytes, file_name: str, context: ReadContext) -> Profile:
    decoder = Decoder(data, file_name, context.limits)
    entries: dict[Key, tuple[PythonFunction, Pairs]] = {}
    profile = Profile(source=_FORMAT)
    # A reference of five bytes can repeat a long name or dict, so their full size is counted.
    name_length = edges = 0
    try:
        decoder.open_dict()
        for written, value in decoder.items():
            key = _key(written)
            entries[key] = _function(key, value)
            name_length += len(key[0]) + len(key[2])
            edges += len(entries[key][1])
            if edges * _MIN_CALLER_BYTES > len(data):
                raise Invalid("its functions share their lists of callers")
            if name_length > context.limits.event_bytes:
                raise context.limits.exceeded("event_bytes", file_name, "its names are too long")
            context.progress(decoder.position / len(data))
    except CutShort:
        message = f"{file_name}: the file is cut short after {counted(len(entries), 'function')}."
        profile.warnings.append(Notice("truncated", message))
    if not entries:
        raise EmptyError(f"{file_name}: the file records no function.")
    places = {key: place for place, key in enumerate(entries)}
    for function, callers in entries.values():
        known = ((places.get(_key(key)), value) for key, value in callers)
        function.callers = [_caller(place, value) for place, value in known if place is not None]
    profile.summaries = Summaries(functions=[function for function, _ in entries.values()])
    return profile


def _read(inputs: Inputs, context: ReadContext) -> Profile:
    file = inputs[0][0]
    try:
        return _decode(read_whole(file, context.limits), file.name, context)
    except Invalid as error:
        raise MalformedError(f"{file.name}: this cProfile file is damaged: {error}.") from None


FORMATS = (Format(name=_FORMAT, source=_FORMAT, recognise=_recognise, read=_read),)
