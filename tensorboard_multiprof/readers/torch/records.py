"""An event as the file spells it, with only the fields that the model keeps."""

import json
from typing import Any, Literal, cast

import msgspec
from msgspec import Raw, field

ABSENT = cast(Raw, b"")
"""Stands for a missing field. It behaves like an empty Raw, and is faster to test and join."""


def _raw(name: str) -> Any:
    return field(name=name, default=ABSENT)


def _any(name: str) -> Any:
    return field(name=name, default=-1)


class Arguments(msgspec.Struct, frozen=True, gc=False):
    """Fields take any type, so that an argument of an odd type does not lose its event.

    Raw fields repeat from event to event, and are parsed once for each distinct value. The
    decoder is quickest where the fields come in the order in which torch writes them.
    """

    external_id: Any = field(name="External id", default=0)
    correlation: Any = -1
    old_external_id: Any = field(name="external id", default=0)

    input_values: Raw = _raw("Concrete Inputs")
    input_types: Raw = _raw("Input type")
    shapes: Raw = _raw("Input Dims")
    old_shapes: Raw = _raw("Input dims")
    call_stack: Raw = _raw("Call stack")
    gigabytes: Raw = _raw("kernel_num_gb")

    device: Any = None
    registers: Raw = _raw("registers per thread")
    shared_memory: Raw = _raw("shared memory")
    blocks_per_sm: Raw = _raw("blocks per SM")
    warps_per_sm: Raw = _raw("warps per SM")
    grid: Raw = ABSENT
    block: Raw = ABSENT
    occupancy: Raw = _raw("est. achieved occupancy %")
    graph_id: Raw = _raw("graph id")
    copied_bytes: Raw = _raw("bytes")
    size: Raw = ABSENT
    wait_on_stream: Any = -1
    record_call: Any = _any("wait_on_cuda_event_record_corr_id")

    collective: Raw = _raw("Collective name")
    elements_in: Raw = _raw("In msg nelems")
    elements_out: Raw = _raw("Out msg nelems")
    group_size: Raw = _raw("Group size")
    dtype: Raw = ABSENT
    group: Raw = _raw("Process Group Name")
    group_ranks: Raw = _raw("Process Group Ranks")
    group_description: Raw = _raw("Process Group Description")
    source: Raw = _raw("Src Rank")
    destination: Raw = _raw("Dst Rank")

    reserved: Any = _any("Total Reserved")
    allocated: Any = _any("Total Allocated")
    allocation: Any = field(name="Bytes", default=None)
    address: Any = _any("Addr")
    device_index: Any = _any("Device Id")
    device_type: Any = _any("Device Type")

    name: Any = None
    labels: Any = None


Phase = Literal["", "X", "B", "E", "i", "I", "C", "M", "b", "n", "e", "s", "t", "f", "N", "O", "D"]
"""These are decoded without making a string. Any other is read too, as an odd record."""


class Record(msgspec.Struct, gc=False):
    ph: Phase = ""
    cat: str = ""
    name: str = ""
    pid: int | str = ""
    tid: int | str = ""
    ts: Raw = ABSENT
    """Raw, because a float cannot hold nanoseconds since 1970."""
    dur: float | str | None = None
    args: Arguments = Arguments()
    id: int | str | None = None


_RECORDS = msgspec.json.Decoder(list[Record])
_ELEMENTS = msgspec.json.Decoder(list[Raw])
_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_RECORD = msgspec.json.Decoder(Record)
_ARGUMENT_FIELDS = {spec.encode_name: spec for spec in msgspec.structs.fields(Arguments)}


def decode_records(text: bytes) -> list[Record]:
    """One record for each element of a JSON array. Only bad syntax raises DecodeError."""
    try:
        return _RECORDS.decode(text)
    except msgspec.ValidationError:
        return [_odd_record(element) for element in decode_elements(text)]


def decode_elements(text: bytes) -> list[Raw]:
    return _ELEMENTS.decode(text)


def members(text: Raw) -> dict[str, Raw]:
    """The members of a JSON object. Anything else has none."""
    try:
        return _MEMBERS.decode(text)
    except msgspec.DecodeError:
        return {}


def value_of(text: Raw | bytes) -> Any:
    """None for a missing field, and for a number too large to hold."""
    try:
        return msgspec.json.decode(text) if text else None
    except msgspec.DecodeError:
        return None


def whole_number(value: object) -> int | None:
    """Also from `3.0`, `"3"` and `"0x3"`. None unless it fits 64 signed bits."""
    if isinstance(value, str):
        try:
            value = int(value, 16 if value.startswith("0x") else 10)
        except ValueError:
            return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and -(1 << 63) <= value < 1 << 63 else None


def count_of(value: object) -> int | None:
    number = whole_number(value)
    return None if number is None or number < 0 else number


def _odd_record(element: Raw) -> Record:
    try:
        return _RECORD.decode(element)
    except msgspec.ValidationError:
        found = members(element)
    arguments = {
        spec.name: text if spec.type is Raw else value_of(text)
        for key, text in members(found.get("args", ABSENT)).items()
        if (spec := _ARGUMENT_FIELDS.get(key))
    }
    keys = ("ph", "cat", "name", "pid", "tid")
    labels: dict[str, Any] = {key: _label(found.get(key, ABSENT)) for key in keys}
    return Record(
        **labels,
        ts=found.get("ts", ABSENT),
        dur=_label(found.get("dur", ABSENT)),
        args=Arguments(**arguments),
        id=whole_number(value_of(found.get("id", ABSENT))),
    )


def _label(text: Raw) -> str:
    value = value_of(text)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
