"""Communication by process group, and the bubble of a pipeline."""

from pathlib import Path

import pytest

from scripts.samples.pipeline_plan import MICRO_BATCHES, SECONDS
from tensorboard_multiprof.knowledge.parallelism import described_parallelism
from tests.analysis.distributed.jobs import TRANSFER, arguments, late, simulate, write_job
from tests.analysis.distributed.test_pipelines import STEPS, pipeline, told, true_waits
from tests.support.command import multiprof, result_of
from tests.support.traces import US, kernel, launch, operator, step

ROOT = Path(__file__).parents[3]
MESH = [[(0, 1), (2, 3)], [(0, 2), (1, 3)]]


def rows(result, table, *keys):
    return {tuple(row[key] for key in keys) for row in result[table]}


def described(job, **descriptions):
    """By the name of the group, after a `g`."""
    for args in (e["args"] for steps in job for each in steps for e in each):
        if description := descriptions.get(f"g{args.get('Process Group Name')}"):
            args["Process Group Description"] = description
    return job


@pytest.mark.parametrize(
    ("kind", "descriptions"),
    [
        ("tensor", "mesh_tp tp:device TENSOR_MODEL_PARALLEL_GROUP EXPERT_TENSOR_PARALLEL_GROUP"),
        ("data", "mesh_dp_shard mesh_fsdp DATA_PARALLEL_GROUP_WITH_CP EXPERT_DATA_PARALLEL_GROUP"),
        ("expert", "mesh_ep moe_ep:cpu EXPERT_MODEL_PARALLEL_GROUP"),
        ("pipeline", "mesh_pp pp:device PIPELINE_MODEL_PARALLEL_GROUP"),
        ("context", "mesh_cp CONTEXT_PARALLEL_GROUP"),
        (None, "default_pg undefined mesh_dim_0 mesh_dp_tp MODEL_PARALLEL_GROUP EMBEDDING_GROUP"),
        (None, "TENSOR_AND_DATA_PARALLEL_GROUP EXPERT_TENSOR_AND_MODEL_PARALLEL_GROUP"),
    ],
)
def test_a_description_names_one_kind_of_parallelism_or_none(kind, descriptions):
    assert set(map(described_parallelism, descriptions.split())) == {kind}


def test_described_groups_are_told_apart_and_others_are_unknown(tmp_path):
    job = described(simulate(4, 4, late(0), layouts=MESH), g0="mesh_tp", g1="undefined")
    result = result_of("distributed", write_job(tmp_path, job))
    assert rows(result, "groups", "parallelism", "basis", "ranks", "waiting_ns") == {
        ("tensor", "recorded", "0-1", 4 * 3000 * US // 2),
        ("tensor", "recorded", "2-3", 0),
        ("unknown", None, "0, 2", 4 * 3000 * US // 2),
        ("unknown", None, "1, 3", 4 * 3000 * US // 2),
    }
    assert rows(result, "parallelisms", "parallelism", "calls", "group_size") == {
        ("tensor", 4, 2),
        ("unknown", 4, 2),
    }
    assert result["pipeline"] is None
    assert "mesh_tp" in multiprof("distributed", tmp_path).output


def test_only_the_calls_that_their_caller_explains_are_inferred(tmp_path):
    callers = {
        "allreduce": "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad",
        "all_to_all": "DistributedDataParallel.forward",
    }
    events = []
    for key, (name, caller) in enumerate(callers.items(), 1):
        now = 1000 * key
        events += [operator(caller, now, now + 50), launch(key, now + 5, now + 9)]
        events.append(kernel("ncclDevKernel", key, now + 20, now + 500, args=arguments(name)))
    result = result_of("distributed", write_job(tmp_path, [[events]]))
    assert rows(result, "groups", "parallelism", "basis", "collectives") == {
        ("data", "inferred", "all_reduce"),
        ("unknown", None, "all_to_all"),
    }


def test_the_groups_of_a_recorded_mesh_on_gloo_are_found():
    """`fully_shard` along dp and `parallelize_module` along tp. Rank 2 sleeps 45 ms longer."""
    result = result_of("distributed", ROOT / "tests/data/recorded/torch213-mesh-dp2-tp2")
    assert rows(result, "groups", "parallelism", "basis", "ranks", "calls") == {
        ("tensor", "inferred", "0-1", 4),
        ("tensor", "inferred", "2-3", 4),
        ("data", "inferred", "0, 2", 8),
        ("data", "inferred", "1, 3", 8),
    }
    assert (result["straggler"], result["warnings"]) == (2, [])


def test_the_recorded_pipeline_has_its_planted_bubble_and_slow_stage():
    result = result_of("distributed", ROOT / "sample_logs/torch-pipeline")
    step_s = 2 * (sum(SECONDS) + (MICRO_BATCHES - 1) * max(SECONDS))
    planted = [step_s - 2 * MICRO_BATCHES * seconds for seconds in SECONDS]
    found = result["pipeline"]
    assert [(row["stage"], row["ranks"]) for row in found["stages"]] == [(0, "0"), (1, "1")]
    assert [row["bubble_ns"] / 1e9 for row in found["stages"]] == pytest.approx(planted, rel=0.15)
    assert found["bubble_share"] == pytest.approx(sum(planted) / 2 / step_s, abs=0.02)
    assert (result["straggler"], found["is_inferred"]) == (1, True)
    waited = result["straggler_evidence"]["wait_ns"] / 1e9
    assert waited == pytest.approx(planted[0] - planted[1], rel=0.1)
    extra = {row["name"]: row["extra_ns"] for row in result["straggler_evidence"]["meanwhile"]}
    assert set(extra) == {"host", "Pause", "PauseBackward"}
    assert extra["host"] / 1e9 == pytest.approx(planted[0] - planted[1], rel=0.1)


def test_stages_are_numbered_in_the_order_of_the_activations(tmp_path):
    job = pipeline([5000, 9000, 5000], ranks=(2, 0, 1))
    stages = result_of("distributed", write_job(tmp_path, [job[1], job[2], job[0]]))["pipeline"]
    assert [row["ranks"] for row in stages["stages"]] == ["2", "0", "1"]
    transfers = [4 * TRANSFER * US, 8 * TRANSFER * US, 4 * TRANSFER * US]
    bubbles = [wait / STEPS + own for wait, own in zip(true_waits(job), transfers, strict=True)]
    assert [row["bubble_ns"] for row in stages["stages"]] == pytest.approx(bubbles, rel=0.01)


def test_one_stage_alone_needs_a_description(tmp_path):
    job = pipeline([5000] * 3)
    assert result_of("distributed", write_job(tmp_path / "bare", job[:1], 3))["pipeline"] is None
    job = described(job, g1="PIPELINE_MODEL_PARALLEL_GROUP")
    found = result_of("distributed", write_job(tmp_path / "told", job[:1], 3))["pipeline"]
    assert ([row["stage"] for row in found["stages"]], found["is_inferred"]) == ([0], False)


def test_a_stage_that_ends_early_has_its_bubble_in_a_collective(tmp_path):
    job = [[[] for _ in range(STEPS)] for _ in range(2)]
    for number in range(STEPS):
        at = 10_000 * number
        for rank, (name, joins) in enumerate([("send", 8000), ("recv", 5000)]):
            host, args = told("kernel", 2 * number + 1, at, rank, [(name, 1 - rank)], (0, 1))
            job[rank][number] += [
                *host,
                kernel("ncclDevKernel_SendRecv", 2 * number + 1, at + 20, at + 1020, args=args),
                launch(2 * number + 2, at + 30, at + 35),
                kernel("ncclDevKernel", 2 * number + 2, at + joins, at + 9000, args=arguments()),
                step(number, at, at + 10_000),
            ]
    stages = result_of("distributed", write_job(tmp_path, job))["pipeline"]["stages"]
    assert [row["bubble_ns"] for row in stages] == [1000 * US, 4000 * US]


def test_an_exchange_around_a_ring_is_no_pipeline(tmp_path):
    job = []
    for rank in range(3):
        requests = [("send", (rank + 1) % 3), ("recv", (rank - 1) % 3)]
        host, _ = told("batched", 1, 100, rank, requests, (0, 1, 2))
        job.append([[*host, kernel("ncclDevKernel_SendRecv", 1, 200, 900)]])
    result = result_of("distributed", write_job(tmp_path, job))
    assert (result["pipeline"], rows(result, "groups", "parallelism")) == (None, {("unknown",)})


@pytest.mark.parametrize(
    ("change", "saving_ms"),
    [
        ("no-straggler", 160),
        ("operator:PauseBackward=0.5@1", 80),
        ("operator:PauseBackward=2@1", -160),
        # Only the first micro-batch of the fast stage holds the slow one up.
        ("operator:Pause=0.5@0", 10),
    ],
)
def test_a_replay_of_the_recorded_pipeline_gives_the_planted_gains(change, saving_ms):
    result = result_of("whatif", ROOT / "sample_logs/torch-pipeline", "--change", change)
    saving = result["measured_ns"] - result["predicted_ns"]
    assert saving == pytest.approx(saving_ms * 10**6, rel=0.15)


def test_a_window_has_the_groups_and_the_bubble_of_its_own_steps():
    run = ROOT / "sample_logs/torch-pipeline"
    whole, part = (result_of("distributed", run, *flags) for flags in ([], ["--to", "1s"]))
    assert 0 < part["groups"][0]["calls"] < whole["groups"][0]["calls"]
    assert part["pipeline"]["bubble_ns"] == pytest.approx(whole["pipeline"]["bubble_ns"], rel=0.05)
