"""Which files of a folder make one profile.

Files of tables in one folder are one capture, unless they name different recordings or hold
different versions of one table. They are then grouped by name, and a file whose name fits no
group stays apart.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import msgspec

from tensorboard_multiprof.readers.base import Piece
from tensorboard_multiprof.readers.tables.digests import (
    Locus,
    TableIndex,
    is_same_table,
    outline,
)


class _Group(msgspec.Struct, eq=False):
    pieces: list[Piece] = []
    tables: dict[str, str] = {}
    captures: set[str] = set()
    """The recordings that its files name."""
    names: set[str] = set()
    """The captures, and the workers that its file names suggest."""
    files: set[str] = set()
    loci: dict[str | None, Locus] = {}
    """Of each table. The capture stands under None, since it too must agree where two have one."""

    @classmethod
    def of(cls, piece: Piece) -> _Group:
        captures = {piece.capture} if piece.capture else set()
        names = captures | ({piece.worker} if piece.worker else set())
        made = cls([piece], dict(piece.tables), captures, names, {piece.file_name})
        made.loci = {name: Locus.of(digest) for name, digest in piece.tables.items()}
        if piece.capture:
            made.loci[None] = Locus(piece.capture, 0, 0)
        return made

    @property
    def leads(self) -> bool:
        return any(map(_leads, self.pieces))

    def fits(self, other: _Group) -> bool:
        shared = self.tables.keys() & other.tables.keys()
        if not all(is_same_table(self.tables[name], other.tables[name]) for name in shared):
            return False
        # The reader has already told apart the captures of one file.
        return self.files.isdisjoint(other.files) and len(self.captures | other.captures) < 2

    def absorb(self, other: _Group) -> None:
        self.pieces += other.pieces
        self.tables |= other.tables
        self.captures |= other.captures
        self.names |= other.names
        self.files |= other.files
        self.loci |= other.loci


class _Shelf:
    """The numbered groups with one key. A sweep has thousands, too many to try each on each."""

    def __init__(self) -> None:
        self._members: set[int] = set()
        self._having: dict[str | None, TableIndex] = defaultdict(TableIndex)
        self._lacking: dict[str | None, set[int]] = {}

    def put(self, number: int, each: _Group) -> None:
        """Again whenever the group has grown."""
        for name, locus in each.loci.items():
            self._having[name].add(locus, number)
            self._lacking_of(name).discard(number)
        for name in self._lacking.keys() - each.loci.keys():
            self._lacking[name].add(number)
        self._members.add(number)

    def candidates(self, each: _Group) -> Iterator[int]:
        """All that fit the group, and few others: those that its most telling table allows."""

        def count(name: str | None) -> int:
            return self._having[name].count_near(each.loci[name]) + len(self._lacking_of(name))

        name = min(each.loci, key=count)
        return chain(self._having[name].near(each.loci[name]), self._lacking[name])

    def _lacking_of(self, name: str | None) -> set[int]:
        if name not in self._lacking:
            self._lacking[name] = set(self._members)
        return self._lacking[name]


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
    tables = _join_recordings(recordings, tables)
    return _join_unreadable(alone, recordings, tables) + [each.pieces for each in tables]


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
    shelves: dict[object, _Shelf] = defaultdict(_Shelf)
    keys_of_joined: dict[int, set[object]] = defaultdict(set)
    # Leading tables first: they show how many captures there are to choose from.
    for each in sorted(groups, key=lambda each: not each.leads):
        keys, fitting = set(keys_of(each)), set[int]()
        for number in chain.from_iterable(shelves[key].candidates(each) for key in keys):
            if number not in fitting and joined[number].fits(each):
                fitting.add(number)
                if len(fitting) > 1:
                    break
        if len(fitting) == 1:
            joined[number := fitting.pop()].absorb(each)
        else:
            number = len(joined)
            joined.append(each)
        keys_of_joined[number] |= keys
        for key in keys_of_joined[number]:
            shelves[key].put(number, joined[number])
    return joined


def _join_recordings(recordings: list[list[Piece]], tables: list[_Group]) -> list[_Group]:
    """Adds to each recording the tables made from it, and gives those that are left.

    Tables without a name belong to the folder's only recording.
    """
    left = dict.fromkeys(tables)
    named: dict[tuple[str, str | None], list[_Group]] = defaultdict(list)
    for each in tables:
        for name in each.captures or each.names:
            named[each.pieces[0].source, name].append(each)
    counts = Counter(each[0].source for each in recordings)
    for recording in recordings:
        source = recording[0].source
        made = named[source, recording[0].capture]
        if counts[source] == 1:
            own = [each for each in tables if each.pieces[0].source == source]
            made = own if len(own) == 1 and not own[0].names else made
        if len(made := [each for each in made if each in left]) == 1:
            recording += made[0].pieces
            del left[made[0]]
    return list(left)


def _join_unreadable(
    alone: list[list[Piece]], recordings: list[list[Piece]], tables: list[_Group]
) -> list[list[Piece]]:
    """Adds each unreadable file to a profile that was made from it, and gives what is left."""
    named = [(each[0].capture, each) for each in recordings]
    named += [(name, each.pieces) for each in tables for name in each.names]
    first = {(pieces[0].source, name): pieces for name, pieces in reversed(named)}
    left = []
    for each in alone:
        piece = each[0]
        is_unreadable = piece.problem is not None and piece.capture is not None
        if is_unreadable and (profile := first.get((piece.source, piece.capture))):
            profile.append(piece)
        else:
            left.append(each)
    return left
