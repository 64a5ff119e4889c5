"""Places in the dashboard that a result points to."""

from __future__ import annotations

import msgspec


class Link(msgspec.Struct, frozen=True, kw_only=True):
    label: str
    tab: str
    state: dict[str, str] = {}
    """The tab's keys in the address, without its prefix."""
    profile: str | None = None
    """Set where it leads to another profile."""


def to_event(label: str, event: int) -> Link:
    return Link(label=label, tab="trace", state={"event": str(event)})


def to_window(label: str, start: int, end: int) -> Link:
    """With a margin, so that what comes before and after is in view."""
    margin = (end - start) // 10
    state = {"from": str(max(start - margin, 0)), "to": str(end + margin)}
    return Link(label=label, tab="trace", state=state)


def to_row(label: str, tab: str, name: str) -> Link:
    return Link(label=label, tab=tab, state={"open": name})
