"""Sends matched with receives, in synthetic pipelines whose waiting is known exactly."""

import pytest

from tests.analysis.distributed.jobs import ELEMENTS, TRANSFER, arguments, write_job
from tests.support.command import result_of
from tests.support.nsys_export import Export
from tests.support.traces import US, event, kernel, launch, operator, step

STEPS = 4


def told(style, key, now, rank, requests, ranks):
    """The host's events and the kernel's arguments for requests of `(name, peer)`."""
    host, args = [], {}
    for at, (name, peer) in enumerate(requests):
        start, bare = now + at, arguments(name, "1", ranks)
        named = bare | {"Dst Rank" if name == "send" else "Src Rank": ranks[peer]}
        if style == "batched":
            host.append(operator("record_param_comms", start, start + 0.5, args=named))
        elif style == "title":
            title = f"nccl:{name} {rank}{'->' if name == 'send' else '<-'}{peer}"
            host.append(event("user_annotation", title, start, now + 9))
        args = {"kernel": named, "batched": {}}.get(style, bare)
    return [*host, launch(key, now + 4, now + 8)], args


def pipeline(work, style="kernel", *, ranks=None, micro_batches=2):
    """Micro-batches go forward through all stages, then back. A transfer needs both its ends."""
    size = len(work)
    ranks = ranks or tuple(range(size))
    job = [[[] for _ in range(STEPS)] for _ in work]
    clock, keys = [0] * size, iter(range(1, 10_000))
    for number in range(STEPS):
        began = list(clock)
        for order in [range(size)] * micro_batches + [range(size)[::-1]] * micro_batches:
            for rank, following in zip(order, [*order[1:], None], strict=True):
                key, now = next(keys), clock[rank]
                clock[rank] += work[rank]
                job[rank][number] += [
                    launch(key, now, now + 5),
                    kernel("gemm", key, now, clock[rank]),
                ]
                if following is None:
                    continue
                done = max(clock[rank], clock[following]) + TRANSFER
                for own, request in ((rank, ("send", following)), (following, ("recv", rank))):
                    key, now, clock[own] = next(keys), clock[own], done
                    host, args = told(style, key, now - 10, own, [request], ranks)
                    job[own][number] += [
                        *host,
                        kernel("ncclDevKernel_SendRecv", key, now, done, args=args),
                    ]
        for rank in range(size):
            job[rank][number].append(step(number, began[rank] - 20, clock[rank] - 20))
    return job


def true_waits(job):
    kernels = (
        [e for each in steps for e in each if "nccl" in e["name"] and e["cat"] == "kernel"]
        for steps in job
    )
    return [sum(each["dur"] - TRANSFER for each in own) * US for own in kernels]


def waits(result):
    return [row["waiting_ns"] for row in result["rows"]]


@pytest.mark.parametrize("style", ["kernel", "batched", "title"])
def test_the_slow_stage_is_the_straggler(tmp_path, style):
    job = pipeline([5000, 5000, 20_000, 5000], style)
    result = result_of("distributed", write_job(tmp_path, job))
    assert waits(result) == true_waits(job)
    assert (result["straggler"], result["warnings"]) == (2, [])
    assert "Rank 2 is the slowest stage" in result["headline"]
    advice = {row["rule"]: row["change"] for row in result_of("findings", tmp_path)["rows"]}
    assert advice["straggler"].startswith("Move layers from rank 2")
    assert {row["matched_share"] for row in result["collectives"]} == {1}


@pytest.mark.parametrize("stages", [2, 3, 5])
def test_a_balanced_pipeline_has_a_bubble_and_no_straggler(tmp_path, stages):
    write_job(tmp_path, pipeline([20_000] * stages))
    rows = {row["rule"]: row for row in result_of("findings", tmp_path)["rows"]}
    assert "straggler" not in rows
    assert "micro-batches" in rows["imbalance"]["change"]


def test_bandwidth_leaves_out_the_wait_for_the_other_end(tmp_path):
    result = result_of("distributed", write_job(tmp_path, pipeline([5000, 9000])))
    rates = {row["name"]: row["bus_bytes_per_second"] for row in result["collectives"]}
    assert rates == pytest.approx(dict.fromkeys(["send", "recv"], 4 * ELEMENTS / TRANSFER * 1e6))


def test_peers_within_a_group_become_ranks_of_the_job(tmp_path):
    even = pipeline([5000, 9000, 5000], "title", ranks=(0, 2, 4))
    odd = pipeline([5000, 5000, 7000], "title", ranks=(1, 3, 5))
    job = [stage for pair in zip(even, odd, strict=True) for stage in pair]
    assert waits(result_of("distributed", write_job(tmp_path, job))) == true_waits(job)


def test_an_unnamed_peer_is_known_only_in_a_group_of_two(tmp_path):
    job = pipeline([5000, 9000], "bare")
    assert waits(result_of("distributed", write_job(tmp_path / "two", job))) == true_waits(job)
    result = result_of("distributed", write_job(tmp_path / "three", pipeline([5000] * 3, "bare")))
    assert waits(result) == [None] * 3
    assert "do not record the rank at their other end" in result["warnings"][0]["message"]


def test_a_stage_is_not_blamed_for_waits_whose_other_end_is_missing(tmp_path):
    job = pipeline([5000, 5000, 20_000])
    result = result_of("distributed", write_job(tmp_path, job[:2], world_size=3))
    assert waits(result)[0] == true_waits(job)[0]
    assert result["straggler"] is None


def test_a_batch_for_two_neighbours_waits_once_for_the_later(tmp_path):
    ready, job = [2000, 3000, 7000], [[], [], []]
    for rank in range(3):
        requests = [("send", (rank + 1) % 3), ("recv", (rank - 1) % 3)]
        for number in range(STEPS):
            start, key = 8000 * number, number + 1
            host, _ = told("batched", key, start, rank, requests, (0, 1, 2))
            ran = kernel("ncclDevKernel_SendRecv", key, start + ready[rank], start + 8000)
            job[rank].append([step(number, start, start + 8000), *host, ran])
    result = result_of("distributed", write_job(tmp_path, job))
    assert waits(result) == [STEPS * 5000 * US, STEPS * 4000 * US, 0]


def test_gloo_names_its_peers_in_the_operators_inputs(tmp_path):
    job = [[], [], []]
    for number in range(STEPS):
        start = 10_000 * number
        calls = {
            0: [("send", 1, 2000, 2100)],
            1: [("recv", 0, 100, 2100), ("send", 2, 9000, 9100)],
            2: [("recv", 1, 100, 9100)],
        }
        for rank, own in calls.items():
            job[rank].append([step(number, start, start + 10_000)])
            for name, peer, begin, end in own:
                inputs = {
                    "Input Dims": [[[8]], [], [], []],
                    "Concrete Inputs": ["", "", f"{peer}", "0"],
                }
                title = "c10d::send" if name == "send" else "c10d::recv_"
                job[rank][-1] += [
                    operator(title, start + begin - 20, start + begin + 5, args=inputs),
                    event("user_annotation", f"gloo:{name}", start + begin, start + end),
                ]
    result = result_of("distributed", write_job(tmp_path, job))
    assert waits(result) == [0, STEPS * 1900 * US, STEPS * 8900 * US]


def test_the_two_processes_of_an_nsys_export_are_each_others_peer(tmp_path):
    export = Export()
    for device, ready in enumerate([2_000_000, 8_000_000]):
        for start in range(0, 60_000_000, 10_000_000):
            call = export.call("cudaLaunchKernel", start + 10, start + 20, 900 + device)
            end = start + 9_000_000
            export.kernel("ncclDevKernel_SendRecv", start + ready, end, call, deviceId=device)
    result = result_of("distributed", export.save(tmp_path / "report.sqlite"))
    assert waits(result) == [36_000_000, 0]
