"""One job in other arrangements of files: merged into one, or with a folder for each rank."""

import pytest

from tests.analysis.distributed.jobs import late, simulate, write_job
from tests.support.command import result_of
from tests.support.traces import US, read_file, write_trace


def merge(path, job, *, by_time=False):
    """As SGLang does it: the first rank's header, and a prefix on each process."""
    events = [
        {**event, "pid": f"[TP{rank:02}] {event['pid']}"}
        for rank, steps in enumerate(job)
        for each in steps
        for event in each
    ]
    events.sort(key=lambda event: by_time and event["ts"])
    return write_trace(path, events, distributedInfo={"rank": 0, "world_size": len(job)})


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def exposed(result):
    return [row["exposed_communication_ns"] // US for row in result["rows"]]


def test_a_merged_file_is_split_into_its_ranks(tmp_path):
    path = merge(tmp_path / "merged.json", simulate(3, 4, late(2)))
    result = result_of("distributed", path)
    assert (exposed(result), result["straggler"]) == ([16_000, 16_000, 4000], 2)
    events = read_file(path).events
    for call in result["slowest"]:
        assert events.duration[call["event"]] == call["duration_ns"]
        assert events.tracks[events.track[call["event"]]].process == f"[TP0{call['rank']}] 0"


@pytest.mark.parametrize("by_time", [False, True])
def test_each_process_has_its_own_device_0(tmp_path, by_time):
    path = merge(tmp_path / "merged.json", simulate(2, 4, late(1)), by_time=by_time)
    result = result_of("overview", path)
    devices = [
        (use["device"]["index"], use["device"]["process"]) for use in result["device"]["devices"]
    ]
    assert devices == [(0, "[TP00] 0"), (0, "[TP01] 0")]
    assert result["device"]["exposed_communication_ns"] == 10_000 * US
    assert ("ambiguous-launch" in codes(result)) == by_time


@pytest.mark.parametrize("name", ["merged.json", "all.json"])
@pytest.mark.parametrize("by_time", [False, True])
def test_a_merged_file_gives_way_to_the_ranks_own(tmp_path, name, by_time):
    job = simulate(2, 4, late(1))
    merge(write_job(tmp_path, job) / name, job, by_time=by_time)
    result = result_of("distributed", tmp_path)
    assert [row["worker"] for row in result["rows"]] == ["rank0", "rank1"]
    assert (exposed(result), codes(result)) == ([16_000, 4000], ["merged-file"])


def test_a_merged_file_supplies_the_ranks_that_have_no_file(tmp_path):
    job = simulate(3, 4, late(2))
    merge(write_job(tmp_path, job[:1], world_size=3) / "merged.json", job)
    assert exposed(result_of("distributed", tmp_path)) == [16_000, 16_000, 4000]


def spread(folder, names, *, ranked=True):
    for rank, (name, steps) in enumerate(zip(names, simulate(len(names), 4, late(1)), strict=True)):
        header = {"distributedInfo": {"rank": rank}} if ranked else {}
        write_trace(folder / name, [event for each in steps for event in each], **header)


@pytest.mark.parametrize(
    ("names", "ranked"),
    [
        (["job/rank0/t.json", "job/rank1/t.json", "job/rank2/t.json"], True),
        (["rank_0/plugins/t.json", "rank_1/plugins/t.json"], False),
        (["node1/a.json", "node1/b.json", "node2/a.json", "node2/b.json"], True),
        (["alder/t.json", "birch/t.json"], True),
    ],
)
def test_folders_of_ranks_are_one_job_and_stay_runs(tmp_path, names, ranked):
    spread(tmp_path, names, ranked=ranked)
    result = result_of("distributed", tmp_path)
    assert [row["rank"] for row in result["rows"]] == list(range(len(names)))
    assert (result["straggler"], codes(result)) == (1, [])
    assert "straggler" in [row["rule"] for row in result_of("findings", tmp_path)["rows"]]
    runs = [row["run"] for row in result_of("list", tmp_path)["rows"]]
    assert runs == [name.rpartition("/")[0] for name in names]


def test_only_folders_that_complete_each_other_are_joined(tmp_path):
    for run in ("try1", "try2"):
        spread(tmp_path, [f"{run}/rank0/t.json", f"{run}/rank1/t.json"])
        spread(tmp_path, [f"whole/{run}/a.json", f"whole/{run}/b.json"])
    spread(tmp_path, ["lora/rank8/t.json", "lora/rank16/t.json"], ranked=False)
    jobs = {row["run"]: row["job"] for row in result_of("list", tmp_path)["rows"] if row["job"]}
    assert jobs == {f"try{n}/rank{rank}": f"try{n}/rank*" for n in (1, 2) for rank in (0, 1)}
