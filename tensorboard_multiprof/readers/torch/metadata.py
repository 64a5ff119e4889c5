"""The JSON around the list of events: facts about the job, and our recorder's additions.

Each entry is found by its key, so that damage to another entry costs nothing. Only the keys named
here are read: the others can name hosts, users and paths.
"""

from __future__ import annotations

import json
import re
from typing import Any

import msgspec

from tensorboard_multiprof.model import (
    Device,
    Facts,
    ProcessGroup,
    PythonFunction,
    Summaries,
    TimeSummary,
)
from tensorboard_multiprof.readers.torch.additions import KEY, VERSION, Additions, LoaderCall
from tensorboard_multiprof.readers.torch.damage import DamageLog
from tensorboard_multiprof.readers.torch.records import count_of

_VERSIONS = {
    "cuda_runtime_version": "CUDA runtime",
    "cuda_driver_version": "CUDA driver",
    "cupti_version": "CUPTI",
    "hip_runtime_version": "HIP runtime",
    "hip_driver_version": "HIP driver",
    "roctracer_version": "roctracer",
    "nccl_version": "NCCL",
}
_RANK = re.compile(rb'"distributedInfo"\s*:\s*\{[^{}]{0,2000}?"rank"\s*:\s*"?(\d{1,9})\D')
_ADDITIONS = re.compile(rb'[{,]\s*"%s"\s*:\s*(?=\{)' % KEY.encode())
_LEFT_OUT = "The trace is read without its transform times, Python times and versions."
_MAX_LISTED_RANKS = 64
_DECODER = json.JSONDecoder(strict=False)


class _GroupConfig(msgspec.Struct):
    pg_name: str
    pg_size: int
    pg_desc: str | None = None
    ranks: list[int] = []


def read_facts(metadata: bytes) -> Facts:
    text = metadata.decode(errors="replace")
    distributed = _distributed(text)
    rank = count_of(distributed.get("rank"))
    properties = _member(text, "deviceProperties") or _member(text, "computeProperties")
    return Facts(
        devices=_devices(properties) if isinstance(properties, list) else [],
        rank=_leading_rank(metadata) if rank is None else rank,
        world_size=count_of(distributed.get("world_size")),
        group_sizes=_group_sizes(distributed.get("pg_config")),
        process_groups=_process_groups(distributed.get("pg_config")),
        backend=_text(distributed.get("backend")),
        base_time_ns=count_of(_member(text, "baseTimeNanoseconds")),
        labels={
            label: version
            for key, label in _VERSIONS.items()
            if (version := _version(key, _member(text, key)))
        },
    )


def find_rank(text: bytes) -> int | None:
    """The rank in any part of a trace, even where the list of process groups is cut off."""
    if b'"distributedInfo"' not in text:
        return None
    rank = count_of(_distributed(text.decode(errors="replace")).get("rank"))
    return _leading_rank(text) if rank is None else rank


def _leading_rank(text: bytes) -> int | None:
    found = _RANK.search(text)
    return int(found[1]) if found else None


def _distributed(text: str) -> dict[str, Any]:
    value = _member(text, "distributedInfo")
    return value if isinstance(value, dict) else {}


def _group_sizes(groups: object) -> list[int]:
    """Empty unless every group tells its size: a partial list would rule out sizes that exist."""
    if not isinstance(groups, list):
        return []
    sizes = {
        count_of(group.get("pg_size")) if isinstance(group, dict) else None for group in groups
    }
    known = sorted(size for size in sizes if size)
    return known if len(known) == len(sizes) else []


def _process_groups(groups: object) -> list[ProcessGroup]:
    try:
        listed = msgspec.convert(groups, list[_GroupConfig])
    except msgspec.ValidationError:
        return []
    return [
        ProcessGroup(
            each.pg_name,
            each.pg_desc,
            each.pg_size,
            str(each.ranks) if 0 < len(each.ranks) <= _MAX_LISTED_RANKS else None,
        )
        for each in listed
    ]


def _member(text: str, key: str) -> Any:
    found = re.search(rf'"{key}"\s*:\s*', text) if key in text else None
    try:
        return _DECODER.raw_decode(text, found.end())[0] if found else None
    except (ValueError, RecursionError):
        return None


def _devices(properties: list[Any]) -> list[Device]:
    devices = []
    for position, device in enumerate(properties):
        if not isinstance(device, dict):
            continue
        index = count_of(device.get("id"))
        major, minor = count_of(device.get("computeMajor")), count_of(device.get("computeMinor"))
        devices.append(
            Device(
                index=position if index is None else index,
                name=_text(device.get("name")),
                memory_bytes=count_of(device.get("totalGlobalMem")),
                compute_capability=None if None in (major, minor) else f"{major}.{minor}",
                multiprocessors=count_of(device.get("numSms")),
            )
        )
    return devices


def _version(key: str, value: object) -> str | None:
    if key.startswith("cuda_") and isinstance(value, int) and value >= 1000:
        return f"{value // 1000}.{value % 1000 // 10}"
    if key.startswith("hip_") and isinstance(value, int) and value >= 10**7:
        return f"{value // 10**7}.{value // 10**5 % 100}.{value % 10**5}"
    return str(value) if re.fullmatch(r"[1-9][\d.]{0,19}", str(value)) else None


def _text(value: object) -> str | None:
    return value.encode(errors="replace").decode() or None if isinstance(value, str) else None


def read_additions(metadata: bytes, facts: Facts, log: DamageLog) -> Summaries:
    """What `multiprof run` added to the trace. Its labels go to `facts` and its notes to `log`."""
    found = _ADDITIONS.search(metadata)
    if found is None:
        return Summaries()
    try:
        text = metadata[found.end() :].decode(errors="replace")
        stored = json.JSONDecoder().raw_decode(text)[0]
        version = stored.get("version")
        if str(version).partition(".")[0].isdecimal() and float(version) > VERSION:
            log.warn(
                "newer-format",
                f"It was recorded in format {version}, and this release knows up to {VERSION}. "
                f"{_LEFT_OUT} Upgrade tensorboard-multiprof to see them.",
            )
            return Summaries()
        # Encoding it again rejects strings that cannot be sent on, such as a lone surrogate.
        additions = msgspec.json.decode(msgspec.json.encode(stored), type=Additions, strict=False)
        summaries = Summaries()
        if additions.loader_calls is not None:
            summaries.loader_calls = list(map(_loader_call, additions.loader_calls))
        if (functions := additions.functions) is not None:
            summaries.functions = msgspec.convert(
                functions, list[PythonFunction], from_attributes=True
            )
        summaries.validate()
    except (ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        log.warn("additions-dropped", f'Its "{KEY}" entry is damaged ({error}). {_LEFT_OUT}')
        return Summaries()
    facts.labels = additions.labels | facts.labels
    for note in additions.notes:
        log.warn("recording", note)
    return summaries


def _loader_call(row: LoaderCall) -> TimeSummary:
    mean = round(row.total_ns / row.calls) if row.calls else None
    return TimeSummary(
        name=row.name, operator=row.inside, calls=row.calls, total_ns=row.total_ns, mean_ns=mean
    )
