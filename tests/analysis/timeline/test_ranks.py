"""Several ranks on one axis, with planted clock offsets."""

import gzip
import json
from pathlib import Path

import msgspec
import pytest

from tensorboard_multiprof.analysis.timeline import ranks as ranks_module
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine.workspace import Workspace
from tests.analysis.distributed.jobs import late, simulate, write_job
from tests.support.command import result_of
from tests.support.traces import US, operator, step, write_trace

SAMPLES = Path(__file__).parents[3] / "sample_logs"
SKEW = 7_654_321 * US
MESH = [[(0, 1), (2, 3)], [(0, 2), (1, 3)]]


def ask(folder, name, worker=0, shown=None, **parameters):
    view = VIEWS[name]
    with Workspace(folder) as workspace:
        ids = [info.id for info in workspace.profiles()]
        if shown:
            parameters["profiles"] = tuple(ids[each] for each in shown)
        text = workspace.answer(view, view.parameters(**parameters), ids[worker])
    return msgspec.json.decode(text, type=view.result)


def test_ranks_that_share_no_group_are_aligned_through_others(tmp_path):
    write_job(tmp_path, simulate(4, 4, late(0), layouts=MESH))
    found = ask(tmp_path, "trace_ranks", worker=1)
    assert [rank.offset_ns for rank in found.ranks] == [-SKEW, 0, SKEW, 2 * SKEW]
    assert [rank.basis for rank in found.ranks if rank.offset_ns] == ["collectives"] * 3
    assert found.reference == 1


@pytest.mark.parametrize(
    ("run", "basis"), [("torch-pipeline", "transfers"), ("torch-ddp-straggler", "collectives")]
)
@pytest.mark.parametrize("skew_us", [-5000, 3_000_000])
def test_an_offset_planted_in_a_recording_is_found(tmp_path, run, basis, skew_us):
    for rank, path in enumerate(sorted((SAMPLES / run).iterdir())):
        trace = json.loads(gzip.decompress(path.read_bytes()))
        for event in trace["traceEvents"]:
            event["ts"] = event.get("ts", 0) + rank * skew_us
        (tmp_path / path.stem).write_text(json.dumps(trace))
    other = ask(tmp_path, "trace_ranks").ranks[1]
    assert (other.basis, other.offset_ns) == (basis, pytest.approx(skew_us * US, abs=1000 * US))


def test_without_collectives_nothing_is_claimed_of_the_clocks(tmp_path):
    for worker, skew in enumerate([0, 10, 900_000]):
        events = [step(1, skew, skew + 500), operator("aten::add", skew, skew + 50)]
        write_trace(tmp_path / f"worker{worker}.pt.trace.json", events)
    found = [(r.basis, r.shift_ns, r.error_ns) for r in ask(tmp_path, "trace_ranks").ranks[1:]]
    assert found == [("clock", 10 * US, None), ("steps", 0, None)]
    assert ask(tmp_path, "trace_collectives").collectives == []


def test_a_collective_names_its_last_rank_even_if_that_is_not_shown(tmp_path):
    write_job(tmp_path, simulate(3, 4, late(2)))
    found = ask(tmp_path, "trace_collectives", shown=[0, 1]).collectives
    assert [(each.last.rank, each.late_ns, each.ranks) for each in found] == [(2, 3000 * US, 3)] * 4
    assert [call.rank for call in found[0].calls] == [0, 1]
    span = ask(tmp_path, "trace_event", worker=2, event=found[1].last.event).span
    assert (span.name, span.lane) == ("ncclDevKernel_Generic", found[1].last.lane)


def test_of_too_many_collectives_the_latest_are_kept_and_a_window_holds_the_rest(
    tmp_path, monkeypatch
):
    write_job(tmp_path, simulate(2, 4, lambda rank, number: 1000 + 100 * rank * (number + 1)))
    monkeypatch.setattr(ranks_module, "_MAX_CALLS", 4)
    whole = ask(tmp_path, "trace_collectives")
    assert ([each.late_ns for each in whole.collectives], whole.left_out) == ([300_000, 400_000], 2)
    early = ask(tmp_path, "trace_collectives", end_ns=whole.collectives[0].first_ns - 1)
    assert ([each.late_ns for each in early.collectives], early.left_out) == ([100_000, 200_000], 0)


def test_the_ranks_of_a_merged_file_get_their_own_tracks_and_offsets(tmp_path):
    events = [
        {**event, "pid": event["pid"] + 100 * rank, "ts": event["ts"] + 50_000 * rank}
        | {
            "args": {
                k: v + 5000 * rank if k == "correlation" else v for k, v in event["args"].items()
            }
        }
        for rank, steps in enumerate(simulate(2, 4, late(1)))
        for each in steps
        for event in each
    ]
    write_trace(tmp_path / "merged.json", events)
    first, second = ask(tmp_path, "trace_ranks").ranks
    assert (second.offset_ns, second.shift_ns) == (50_000 * US, -50_000 * US)
    assert len({*first.tracks, *second.tracks}) == 2 * len(first.tracks) == 4
    assert ask(tmp_path, "trace_outline").ranks == 2

    write_job(tmp_path, simulate(2, 4, late(1)))
    listed = [row["id"] for row in result_of("list", tmp_path)["rows"]]
    beside_their_own_files = ask(tmp_path, "trace_ranks", listed.index(first.profile))
    assert beside_their_own_files.ranks[:2] == [first, second]
    assert "rank-unknown" in [warning.code for warning in beside_their_own_files.warnings]


@pytest.mark.parametrize(
    ("rule", "loading"),
    [
        ("straggler", lambda rank, number: 1000 + (3000 + 100 * (number == 2)) * (rank == 4)),
        ("imbalance", lambda rank, number: 1000 + (3000 + 100 * (number == 4)) * (rank == number)),
    ],
)
def test_a_finding_links_to_the_worst_call_of_the_late_rank(tmp_path, rule, loading):
    write_job(tmp_path, simulate(6, 6, loading))
    link = next(r for r in result_of("findings", tmp_path)["rows"] if r["rule"] == rule)[
        "trace_link"
    ]
    job = result_of("distributed", tmp_path)
    assert link == job["late_call"]
    assert job["rows"][4]["link"] == link["profile"] in link["state"]["ranks"].split(",")
    worst = max(ask(tmp_path, "trace_collectives").collectives, key=lambda each: each.late_ns)
    assert (worst.last.rank, str(worst.last.event)) == (4, link["state"]["event"])
