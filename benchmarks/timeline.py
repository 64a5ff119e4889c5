"""What a window of the timeline costs in a large trace and for many ranks, against less."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any
from urllib.parse import urlencode

from benchmarks.bench import GB, MB, Bench, Row, at_most
from benchmarks.measure import Stopwatch
from tests.support.tensorboard import TensorBoard, run_tensorboard

_PIXELS = 1800
"""What the page asks for when it is 1,400 wide."""
_LANES = 50
_RANKS = 8
_LANES_OF_A_RANK = 3
"""What fits when the ranks share a screen. Each also has a heading, and shows no counters."""
_REQUESTS = 21
_ZOOMS = {"zoomed out": None, "zoomed in to 100 ms": 100_000_000, "zoomed in to 1 ms": 1_000_000}
_Json = dict[str, Any]


def _window(outline: _Json, lanes: int, length_ns: int | None, number: int) -> _Json:
    """No two are the same, so none is answered from memory."""
    groups, end_ns = outline["groups"], outline["end_ns"]
    tracks = [track for group in groups for track in group["tracks"]]
    all_lanes = [track["first_lane"] + n for track in tracks for n in range(track["lanes"])]
    counters = [counter["number"] for group in groups for counter in group["counters"]]
    # Grown traces repeat one recording, so the same times hold the same events in all.
    return {
        "start_ns": number if length_ns is None else number * 5_000_000,
        "pixel_ns": (length_ns or end_ns) // _PIXELS + 1,
        "pixels": _PIXELS,
        "lanes": all_lanes[:lanes],
        "counters": counters if lanes == _LANES else [],
    }


@dataclass
class _Side:
    outlines: dict[str, _Json]
    """Of the profiles that share the screen."""
    seconds: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)

    def ask(self, board: TensorBoard, length_ns: int | None, number: int) -> None:
        lanes = _LANES if len(self.outlines) == 1 else _LANES_OF_A_RANK
        asked = [
            {"profile": profile, **_window(outline, lanes, length_ns, number)}
            for profile, outline in self.outlines.items()
        ]
        query = urlencode({"windows": json.dumps(asked)})
        path = f"data/plugin/multiprof/api/trace_windows?{query}"
        watch = Stopwatch()
        while (reply := board.get(path)).status == 202:
            pass
        self.seconds.append(watch.seconds)
        assert reply.status == 200, reply.body
        self.sizes.append(len(reply.body))


def windows(bench: Bench) -> Iterator[Row]:
    logdirs = f"small:{bench.grown(100 * MB).parent},large:{bench.grown(GB).parent}"
    with (
        bench.new_cache() as cache,
        run_tensorboard("--logdir_spec", logdirs, "--multiprof_cache_dir", cache) as board,
    ):
        by_size = sorted(board.profiles(at_least=2), key=lambda info: info["size_bytes"])
        outlines = {p["id"]: board.api("trace_outline", profile=p["id"]) for p in by_size}
        for zoom, length_ns in _ZOOMS.items():
            small, large = (_Side({each: outline}) for each, outline in outlines.items())
            for number in range(_REQUESTS):
                small.ask(board, length_ns, number)
                large.ask(board, length_ns, number)
            what = f"A window of the large trace, {zoom}"
            ours, theirs = median(large.seconds) * 1000, median(small.seconds) * 1000
            measured = f"{ours:.3g} ms; a tenth of the trace {theirs:.3g} ms"
            yield at_most(f"{what}: time", measured, ours / theirs, 2)
            ours, theirs = median(large.sizes) / 1000, median(small.sizes) / 1000
            measured = f"{ours:.3g} kB; a tenth of the trace {theirs:.3g} kB"
            yield at_most(f"{what}: size", measured, ours / theirs, 2)


def ranks(bench: Bench) -> Iterator[Row]:
    logdir = bench.ranks(_RANKS, 200 * MB)
    with (
        bench.new_cache() as cache,
        run_tensorboard("--logdir", logdir, "--multiprof_cache_dir", cache) as board,
    ):
        ids = [info["id"] for info in board.profiles(at_least=_RANKS)]
        outlines = {each: board.api("trace_outline", profile=each) for each in ids}
        for zoom, length_ns in _ZOOMS.items():
            one, many = _Side({ids[0]: outlines[ids[0]]}), _Side(outlines)
            for number in range(_REQUESTS):
                one.ask(board, length_ns, number)
                many.ask(board, length_ns, number)
            ours, theirs = median(many.seconds) * 1000, median(one.seconds) * 1000
            what = f"A window of {_RANKS} ranks of 200 MB, {zoom}: time"
            yield at_most(what, f"{ours:.3g} ms; one rank {theirs:.3g} ms", ours / theirs, 3)
