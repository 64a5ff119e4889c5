"""Names, categories and tracks. An event's combination of them is kept as one number."""

from __future__ import annotations

import re
from typing import Any, TypeAlias

from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import NONE, Kind, Track
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.torch import categories
from tensorboard_multiprof.readers.torch.records import Record, whole_number

Label: TypeAlias = tuple[Any, ...]
"""Name, category, process and thread, followed by True for an instant event."""


class Tracks(dict[tuple[int | str, int | str], int]):
    """The track of a process and thread. Old traces spell one thread both as 7 and as "7"."""

    def __init__(self, builder: EventsBuilder) -> None:
        self._numbers = builder.tracks
        self._process_names: dict[str, str] = {}
        self._process_labels: dict[str, str] = {}
        self._thread_names: dict[tuple[str, str], str] = {}
        self._devices: dict[int, int] = {}

    def __missing__(self, key: tuple[int | str, int | str]) -> int:
        number = self[key] = self._numbers[Track(str(key[0]), str(key[1]))]
        return number

    def add_metadata(self, record: Record) -> None:
        text = record.args.labels if record.name == "process_labels" else record.args.name
        if not isinstance(text, str) or not (text := text.strip()):
            return
        if record.name == "process_name":
            self._process_names[str(record.pid)] = text
        elif record.name == "process_labels":
            self._process_labels[str(record.pid)] = text
        elif record.name == "thread_name":
            self._thread_names[str(record.pid), str(record.tid)] = text

    def add_device_work(self, record: Record) -> None:
        """torch makes each device a process, so a track's first kernel or copy tells its device."""
        track = self[record.pid, record.tid]
        if track not in self._devices:
            in_process = re.findall(r"\d+", str(record.pid))
            for spelling in (record.args.device, *in_process[-1:], 0):
                device = whole_number(spelling)
                if device is not None and 0 <= device < 1 << 30:
                    self._devices[track] = device
                    break

    def described(self) -> list[Track]:
        """The builder's tracks with their names and devices, which can come after their events."""
        return [
            Track(
                track.process,
                track.thread,
                self._process_name(track.process),
                self._thread_names.get((track.process, track.thread)),
                self._devices.get(number),
            )
            for track, number in self._numbers.items()
        ]

    def _process_name(self, process: str) -> str | None:
        # Every process has the program's name. Only the label tells `CPU` from `GPU 0`.
        name, label = self._process_names.get(process), self._process_labels.get(process)
        return f"{name} ({label})" if name and label else name or label


class Labels(dict[Label, int]):
    """The builder's number for each label. NONE for memory events, which are no spans."""

    def __init__(self, file_name: str, builder: EventsBuilder) -> None:
        self._file_name = file_name
        self._builder = builder
        self.unknown_categories: set[str] = set()
        self.has_rocm_calls = False
        self.has_spans = False
        """Whether anything with a length was recorded, besides the recording itself."""

    def __missing__(self, label: Label) -> int:
        name, category, process, thread, *is_instant = label
        if name in categories.MEMORY_NAMES:
            return NONE
        kind = Kind.TIMELINE if is_instant else categories.kind_of(category, name, str(process))
        if kind is None:
            self.unknown_categories.add(category)
            kind = Kind.TIMELINE
        self.has_rocm_calls |= kind is Kind.RUNTIME and name.startswith(categories.ROCM_CALL_PREFIX)
        self.has_spans |= not is_instant and category.lower() != categories.WHOLE_PROFILE
        try:
            self[label] = self._builder.label(
                kind, category, name, Track(str(process), str(thread))
            )
        except OverflowError:
            message = f"{self._file_name}: more than 65,536 categories of event"
            raise MalformedError(message) from None
        return self[label]
