"""How busy the devices were."""

from __future__ import annotations

import math
from collections import Counter

import msgspec

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import measured_windows
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.interning import distinct
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Device, Facts, Flags, Kind, Profile


class OneDeviceUse(msgspec.Struct, kw_only=True):
    device: Device
    total_ns: int
    busy_ns: int
    exposed_communication_ns: int
    utilization: float | None


class DeviceUse(msgspec.Struct, kw_only=True):
    """Total and unattributed time add up over the devices; the rest are their means."""

    total_ns: int
    busy_ns: int
    unattributed_ns: int
    exposed_communication_ns: int
    utilization: float | None
    devices: list[OneDeviceUse]
    """Those that did any work."""


def _describe_device(facts: Facts, index: int, process: str | None) -> Device:
    listed = [d for d in facts.devices if d.index == index and d.process in (None, process)]
    # ROCm numbers its work by HSA agent, CPUs included, and its list of devices from 0.
    if not listed and len({device.name for device in facts.devices}) == 1:
        listed = facts.devices
    device = listed[0] if listed else Device(index=index)
    return msgspec.structs.replace(device, index=index, process=process)


def used_devices(profile: Profile) -> list[Device]:
    """Those that did any work, in the order of `Events.by_device`."""
    events = events_of(profile)
    used = distinct(events.device_of(device_work(profile).rows))
    tracks = [events.track_of_device(device) for device in used]
    uses = Counter(track.device_index for track in tracks)
    return [
        _describe_device(
            profile.facts, t.device_index or 0, t.process if uses[t.device_index] > 1 else None
        )
        for t in tracks
    ]


def _mean(values: list[float]) -> float:
    return math.fsum(values) / len(values)


def device_use(profile: Profile, steps: Steps, counted: Flags | None = None) -> DeviceUse | None:
    """Totals are of the counted events, and utilization of the steps."""
    events = profile.events
    if events is None or not len((work := device_work(profile)).rows):
        return None
    windows = measured_windows(profile, steps)

    is_kernel = events.of_kind(Kind.KERNEL, Kind.GRAPH)
    is_compute = is_kernel & ~with_role(profile, Role.COLLECTIVE_KERNEL)
    devices = []
    for device, (_, rows) in zip(used_devices(profile), events.by_device(work.rows), strict=True):
        running = busy = Intervals.of(events, rows)
        if counted is not None:
            busy = Intervals.of(events, rows := rows[counted[rows]])
        kernels = Intervals.of(events, rows[is_kernel[rows]])
        compute = Intervals.of(events, rows[is_compute[rows]])
        devices.append(
            OneDeviceUse(
                device=device,
                total_ns=int(events.duration[rows].sum()),
                busy_ns=busy.length,
                exposed_communication_ns=kernels.length - compute.length,
                utilization=running.overlap(windows) / windows.length if windows.length else None,
            )
        )
    unowned = work.rows[work.owner == NONE]
    return DeviceUse(
        total_ns=sum(use.total_ns for use in devices),
        busy_ns=round(_mean([use.busy_ns for use in devices])),
        unattributed_ns=int(
            events.duration[unowned if counted is None else unowned[counted[unowned]]].sum()
        ),
        exposed_communication_ns=round(_mean([use.exposed_communication_ns for use in devices])),
        utilization=_mean([use.utilization or 0 for use in devices]) if windows.length else None,
        devices=devices,
    )
