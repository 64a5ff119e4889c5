"""Findings on what profilers really wrote, through the command."""

import subprocess
import sys

import pytest

from tensorboard_multiprof import load
from tests.analysis.jobs import RECORDED, SAMPLES
from tests.support.command import result_of

pytestmark = pytest.mark.slow

RECORD = """
import sys, torch
from torch.profiler import profile, schedule

def record(name, one_step):
    steps = schedule(wait=0, warmup=1, active=5)
    with profile(schedule=steps, profile_memory=True) as profiler:
        for number in range(6):
            one_step(number)
            if number < 5:
                profiler.step()
    profiler.export_chrome_trace(f"{sys.argv[1]}/{name}.json")

kept, compiled = [], torch.compile(lambda x: x.sin(), backend="eager", dynamic=False)
record("steady", lambda number: compiled(torch.ones(2**18)))
record("changing", lambda number: compiled(torch.ones(2**18 + number // 3)))
record("leaking", lambda number: kept.append(torch.ones(2**18)))
"""


def rules(*arguments):
    return {row["rule"]: row for row in result_of("findings", *arguments)["rows"]}


def of_each_rank(folder):
    return [rules(folder, "--profile", row["id"]) for row in result_of("list", folder)["rows"]]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    subprocess.run([sys.executable, "-c", RECORD, folder], check=True, capture_output=True)
    return folder


def test_recompilation_and_growing_memory_as_torch_records_them(recordings):
    steady, changing, leaking = (
        rules(recordings / f"{name}.json") for name in ("steady", "changing", "leaking")
    )
    assert not steady.keys() & {"recompilation", "memory-growth"}
    assert "1 compilation, in 1 of 5 steps" in changing["recompilation"]["evidence"][0]
    growth = leaking["memory-growth"]
    assert growth["message"] == "Host memory grows by 1 MiB in each step."
    assert growth["saving_ns"] is None
    assert "`aten::ones`" in growth["evidence"][1]


def test_every_rank_hears_of_the_straggler():
    waiting, late = of_each_rank(RECORDED / "torch213-ddp-straggler")
    assert waiting["straggler"]["message"] == "The other ranks keep waiting for rank 1."
    assert late["straggler"]["message"] == "The other ranks keep waiting for rank 1, this one."
    exposed = waiting["exposed-communication"]
    assert 0.8 * exposed["saving_ns"] < waiting["straggler"]["saving_ns"] <= exposed["saving_ns"]
    assert "waits for rank 1" in exposed["change"]


def test_the_tuned_job_has_lost_the_findings_that_were_fixed():
    before, after = (of_each_rank(SAMPLES / f"synthetic-resnet18-gpu{s}") for s in ("", "-tuned"))
    fixed = {"input-bound", "pageable-copies", "straggler"}
    assert all(fixed <= rank.keys() for rank in before)
    assert not any(fixed & rank.keys() for rank in after)


def test_a_rank_that_cannot_be_read_is_reported(tmp_path):
    first = min((RECORDED / "torch213-ddp-straggler").glob("rank0*"))
    (tmp_path / first.name).write_bytes(first.read_bytes())
    (tmp_path / "rank1.1.pt.trace.json").write_text('{"schemaVersion": 1, "traceEvents": [')
    readable = result_of("list", tmp_path)["rows"][0]["id"]
    result = result_of("findings", tmp_path, "--profile", readable)
    assert [row["rule"] for row in result["rows"]] == ["exposed-communication"]
    assert "ranks-unreadable" in [warning["code"] for warning in result["warnings"]]


def test_a_function_dominates_a_graph_only_with_a_large_share(tmp_path):
    source = RECORDED / "nnabla-lenet" / "profile.csv"
    found = rules(source)["dominant-function"]
    top = result_of("operators", source, "--group-by", "instance")["rows"][0]
    assert top["instance"] in found["message"]
    assert found["saving_ns"] == top["total_ns"]

    lines = [line for line in source.read_text().splitlines() if "Convolution" not in line]
    lines += [
        line.replace("Affine", f"Other{n}") for line in lines if "Affine" in line for n in "123"
    ]
    functions = [line for line in lines if "Other" in line]
    lines = [line for line in lines if line not in functions]
    at = next(index for index, line in enumerate(lines) if "Affine" in line)
    (tmp_path / "profile.csv").write_text("\n".join([*lines[:at], *functions * 3, *lines[at:]]))
    assert rules(tmp_path / "profile.csv") == {}


def write_table(path, heading, rows):
    lines = [f"{total},1,{total},{name}" for name, total in rows.items()]
    path.write_text("\n".join([f"Total Time (ns),{heading}", *lines]))


@pytest.mark.parametrize(
    ("name", "total", "copies", "expected"),
    [
        ("my_kernel", 1, 1, []),
        ("my_kernel", 4, 1, ["dominant-kernel"]),
        ("ampere_sgemm_128x64_tn", 4, 1, ["no-tensor-cores"]),
        ("my_kernel", 1, 9, ["dominant-transfer"]),
    ],
)
def test_rules_on_synthetic_nsys_tables(tmp_path, name, total, copies, expected):
    kernels = {name: total * 10**6, **{f"kernel_{n}": 10**6 for n in range(4)}}
    write_table(tmp_path / "r_cuda_gpu_kern_sum.csv", "Instances,Avg (ns),Name", kernels)
    transfers = {"[CUDA memcpy Host-to-Device]": copies * 10**6}
    write_table(tmp_path / "r_cuda_gpu_mem_time_sum.csv", "Count,Avg (ns),Operation", transfers)
    found = rules(tmp_path)
    assert list(found) == expected
    for row in found.values():
        assert (row["basis"], row["saving_ns"]) == ("trace", max(total, copies) * 10**6)


@pytest.mark.parametrize(("each", "saving"), [(3, 6 * 10**6), (1, None)])
def test_the_collectives_of_a_table_count_together(tmp_path, each, saving):
    kernels = {f"ncclDevKernel_{name}": each * 10**6 for name in ("AllGather", "ReduceScatter")}
    kernels |= {f"kernel_{n}": 2 * 10**6 for n in range(4)}
    write_table(tmp_path / "r_cuda_gpu_kern_sum.csv", "Instances,Avg (ns),Name", kernels)
    assert rules(tmp_path).get("dominant-kernel", {}).get("saving_ns") == saving


def test_a_sentence_names_a_cutlass_kernel_and_not_its_wrapper(tmp_path):
    kernels = {"void cutlass::Kernel2<cutlass_80_gemm>(T1::Params)": 10**6}
    write_table(tmp_path / "r_cuda_gpu_kern_sum.csv", "Instances,Avg (ns),Name", kernels)
    assert "; cutlass_80_gemm has 100%" in result_of("overview", tmp_path)["headline"]


def test_a_data_frame_holds_no_links_into_the_dashboard():
    frame = load(RECORDED / "nnabla-lenet" / "profile.csv").findings()
    assert list(frame["rule"]) == ["dominant-function"]
    assert not [column for column in frame if column.startswith("link")]
