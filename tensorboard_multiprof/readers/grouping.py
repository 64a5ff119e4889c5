"""Which files of a folder make one profile.

Files of tables in one folder are one capture, unless they name different recordings or hold
different versions of one table. They are then grouped by name, and a file whose name fits no
group stays apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tensorboard_multiprof.readers.base import Piece
from tensorboard_multiprof.readers.tables.digests import is_same_table, outline


@dataclass
class _Group:
    pieces: list[Piece] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)
    captures: set[str] = field(default_factory=set)
    """The recordings that its files name."""
    names: set[str] = field(default_factory=set)
    """The captures, and the workers that its file names suggest."""

    @classmethod
    def of(cls, piece: Piece) -> _Group:
        captures = {piece.capture} if piece.capture else set()
        names = captures | ({piece.worker} if piece.worker else set())
        return cls([piece], dict(piece.tables), captures, names)

    @property
    def leads(self) -> bool:
        return any(map(_leads, self.pieces))

    def fits(self, other: _Group) -> bool:
        shared = self.tables.keys() & other.tables.keys()
        if not all(is_same_table(self.tables[name], other.tables[name]) for name in shared):
            return False
        # The reader has already told apart the captures of one file.
        files = {piece.file_name for piece in self.pieces}
        is_other_file = files.isdisjoint(piece.file_name for piece in other.pieces)
        return is_other_file and len(self.captures | other.captures) < 2

    def absorb(self, other: _Group) -> None:
        self.pieces += other.pieces
        self.tables |= other.tables
        self.captures |= other.captures
        self.names |= other.names


def group(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """The pieces of each profile, the leading one first."""
    ordered = sorted(pieces, key=lambda piece: (piece.file_name, piece.part))
    alone: list[list[Piece]] = []
    joinable: dict[str, list[_Group]] = {}
    for piece in ordered:
        if piece.tables and piece.problem is None:
            joinable.setdefault(piece.format, []).append(_Group.of(piece))
        else:
            alone.append([piece])
    tables = [each for groups in joinable.values() for each in _join(groups)]
    for each in tables:
        each.pieces.sort(key=lambda piece: (not _leads(piece), piece.worker is None))

    recordings = [each for each in alone if each[0].is_recording]
    for recording in recordings:
        if made := _made_from(recording[0], recordings, tables):
            recording += made.pieces
            tables = [each for each in tables if each is not made]
    alone = [each for each in alone if not _join_unreadable(each[0], recordings, tables)]
    return alone + [each.pieces for each in tables]


def _leads(piece: Piece) -> bool:
    """The file with the first main table sets the profile's id, so other files never change it."""
    return any(name in piece.tables for name in piece.main_tables[:1])


def _join(groups: list[_Group]) -> list[_Group]:
    groups = _join_by(groups, lambda each: each.names)
    groups = _join_by(groups, _main_tables)
    whole = _Group()
    for each in groups:
        if not whole.fits(each):
            nameless = [each for each in groups if not each.names]
            named = [each for each in groups if each.names]
            return named + _join_by(nameless, lambda each: [None])
        whole.absorb(each)
    return [whole]


def _main_tables(each: _Group) -> list[tuple[str, str]]:
    """A key for each of the tables whose equality shows that two files are of one capture."""
    names = each.pieces[0].main_tables
    return [(name, outline(each.tables[name])) for name in names if each.tables.get(name)]


def _join_by(groups: list[_Group], keys_of: Callable[[_Group], Iterable[object]]) -> list[_Group]:
    """A group joins another that shares a key and fits it, unless several do."""
    joined: list[_Group] = []
    by_key: dict[object, list[_Group]] = {}
    # Leading tables first: they show how many captures there are to choose from.
    for each in sorted(groups, key=lambda each: not each.leads):
        keys = list(keys_of(each))
        sharing = {id(other): other for key in keys for other in by_key.get(key, [])}
        fitting = [other for other in sharing.values() if other.fits(each)]
        if len(fitting) == 1:
            fitting[0].absorb(each)
            each = fitting[0]
        else:
            joined.append(each)
        for key in keys:
            if not any(other is each for other in by_key.setdefault(key, [])):
                by_key[key].append(each)
    return joined


def _made_from(lead: Piece, recordings: list[list[Piece]], tables: list[_Group]) -> _Group | None:
    """The tables made from a recording. Those without a name belong to the folder's only one."""
    own = [each for each in tables if each.pieces[0].source == lead.source]
    is_only = sum(each[0].source == lead.source for each in recordings) == 1
    if is_only and len(own) == 1 and not own[0].names:
        return own[0]
    named = [each for each in own if lead.capture in (each.captures or each.names)]
    return named[0] if len(named) == 1 else None


def _join_unreadable(piece: Piece, recordings: list[list[Piece]], tables: list[_Group]) -> bool:
    """Adds an unreadable file to a profile that was made from it. False if there is none."""
    if piece.problem is None or piece.capture is None:
        return False
    profiles = [each for each in recordings if each[0].capture == piece.capture]
    profiles += [each.pieces for each in tables if piece.capture in each.names]
    profile = next((each for each in profiles if each[0].source == piece.source), None)
    if profile:
        profile.append(piece)
    return bool(profile)
