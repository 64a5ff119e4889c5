"""Advice names only what the job has, and nothing that it does already."""

import pytest

from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import format_duration
from tests.analysis.findings.test_recorded_jobs import write_table
from tests.analysis.jobs import (
    IN_PROCESS,
    SAMPLES,
    STEP,
    copy,
    findings_of,
    gpu,
    repeat,
    sync,
    work,
)
from tests.support.traces import US, operator, read_file, step

BACKWARD = "autograd::engine::evaluate_function: MmBackward0"
DDP, FSDP = "DistributedDataParallel.forward", "FSDP::all_gather (layers.0)"
COMPILED = "Torch-Compiled Region: 0/0"
TRANSPOSE = "void cudnn::ops::nchwToNhwcKernel<float, float>(cudnn::ops::nchw2nhwc_params_t<float>)"


@pytest.fixture
def judge(tmp_path):
    """`signs` are ranges that tell what kind of job it is."""

    def findings(one_step, signs=(), mark=step, length=STEP, **header):
        ranges = [operator(name, 3 + at, 4 + at) for at, name in enumerate(signs)]
        return findings_of(
            tmp_path, repeat(lambda _: ranges + one_step(), [length] * 3, mark), **header
        )

    return findings


def named(name):
    return lambda _, start, end: operator(name, start, end)


def many_launches(call="cudaLaunchKernel"):
    starts = range(100, STEP, 100)
    return [e for t in starts for e in work("k", t, t + 10, launched=(t - 1, t), call=call)]


@pytest.mark.parametrize(
    ("collective", "signs", "wanted"),
    [
        ("AllReduce", [DDP, BACKWARD], {"bucket_cap_mb"}),
        ("AllReduce", [FSDP, BACKWARD], {"accumulate"}),
        ("AllReduce", [BACKWARD], {"accumulate"}),
        ("AllReduce", [], {"over fewer"}),
        ("ReduceScatter", [FSDP, BACKWARD], {"FSDP"}),
        ("AllGather", [DDP, BACKWARD], set()),
        ("SendRecv", [DDP, BACKWARD], set()),
        ("Broadcast", [DDP, BACKWARD], {"broadcast_buffers"}),
    ],
)
def test_advice_on_communication_fits_the_kind_of_parallelism(judge, collective, signs, wanted):
    name = f"ncclDevKernel_{collective}_RING_LL"
    found = judge(lambda: [*work("k", 2, 5000), *work(name, 5000, STEP, stream=8)], signs)
    change = found["exposed-communication"].change.replace("accumulate gradients under", "")
    tips = {"bucket_cap_mb", "FSDP", "accumulate", "over fewer", "broadcast_buffers"}
    assert {tip for tip in tips if tip in change} == wanted


def test_a_compiled_job_is_not_told_to_compile(judge):
    def unfused():
        return work("void at::native::vectorized_elementwise_kernel<4>(int)", 2, STEP)

    for job, rule in (many_launches, "launch-bound"), (unfused, "unfused-kernels"):
        assert "torch.compile" in judge(job)[rule].change
        assert "torch.compile" not in judge(job, [COMPILED])[rule].change
        assert "graph_breaks" in judge(job, [COMPILED])[rule].change


def test_graphs_are_suggested_only_to_a_job_that_could_replay_one_and_does_not(judge):
    def change(call, **options):
        return judge(lambda: many_launches(call), **options)["launch-bound"].change

    assert "reduce-overhead" in change("cudaLaunchKernel")
    assert "reduce-overhead" not in change("cudaGraphLaunch")
    assert "graph" not in change("urEnqueueKernelLaunch")
    assert "server" in change("cudaLaunchKernel", mark=named("step[DECODE bs=1]"))


def test_a_job_without_torch_gets_no_torch_code(tmp_path):
    jobs = many_launches(), copy("HtoD (Pageable -> Device)", 2, STEP), work("sgemm_nn", 2, STEP)
    found = {rule: row for job in jobs for rule, row in findings_of(tmp_path, job).items()}
    assert found.keys() >= {"launch-bound", "pageable-copies", "no-tensor-cores"}
    assert not [row.change for row in found.values() if "`" in row.change]


def test_a_pause_in_every_step_is_not_called_start_up(tmp_path, judge):
    def job(pause, name="schedule"):
        return [operator(name, 0, pause), *work("k", pause + 1, STEP, launched=(pause, pause + 1))]

    assert "start-up" not in judge(lambda: job(6000))["launch-bound"].change
    assert "empty_cache" in judge(lambda: job(6000, "cudaFree"))["launch-bound"].change
    pauses = iter([9900, 1, 1, 1, 9900, 1])
    first, later = (findings_of(tmp_path, repeat(lambda _: job(next(pauses)))) for _ in range(2))
    assert "start-up" in first["launch-bound"].change
    assert "now and then" in later["launch-bound"].change


def test_one_gap_before_a_large_kernel_asks_for_no_larger_kernels(judge):
    found = judge(lambda: work("k", 800, 2000, launched=(799, 800)), length=2000)
    assert "overlap" in found["launch-bound"].change


def test_blocking_calls_before_the_first_step_are_not_blamed(tmp_path):
    uploading = [*work("k", -9000, -100, launched=(-9001, -9000)), *sync(-8000, -100)]
    steps = repeat(lambda _: work("k", 2000, STEP, launched=(1999, 2000)))
    assert list(findings_of(tmp_path, uploading + steps)) == ["device-idle"]


@pytest.mark.parametrize(
    ("name", "signs", "wanted"),
    [
        ("volta_sgemm_128x64_tn", [BACKWARD], {"autocast", "GradScaler"}),
        ("volta_sgemm_128x64_tn", [], {"autocast"}),
        ("void implicit_convolve_hhgemm<__half, 0>(int)", [], {"channels_last"}),
        ("void wgrad_alg0_engine_NHWC<__half, 128>(int)", [], set()),
        ("void wgrad_alg0_engine<float, 128>(int)", [], {"autocast", "GradScaler"}),
    ],
)
def test_advice_on_tensor_cores_fits_type_and_layout(judge, name, signs, wanted):
    change = judge(lambda: work(name, 2, STEP), signs, **gpu(7))["no-tensor-cores"].change
    assert {tip for tip in ("autocast", "GradScaler", "channels_last") if tip in change} == wanted


def test_a_loader_is_named_only_if_the_job_has_torch_s(judge):
    def job(loader):
        return [operator(loader, 10, 4000), *work("k", 4002, STEP, launched=(4000, 4001))]

    assert "DataLoader" in judge(lambda: job(IN_PROCESS))["input-bound"].change
    found = judge(lambda: job("[pl][profile][_TrainingEpochLoop].train_dataloader_next"))
    assert found["input-bound"].saving_ns == 3990 * US
    assert "DataLoader" not in found["input-bound"].change


@pytest.mark.parametrize(("stream", "wanted"), [(7, "on a stream of their own"), (8, "already")])
def test_a_copy_on_its_own_stream_is_not_told_to_get_one(judge, stream, wanted):
    found = judge(
        lambda: [*copy("HtoD (Pinned -> Device)", 2, 1800, stream=stream), *work("k", 1800, STEP)]
    )
    assert wanted in found["exposed-copies"].change


def test_copies_of_a_sharded_job_may_be_its_offloaded_parameters(judge):
    def job():
        return [*copy("HtoD (Pinned -> Device)", 2, 5000), *work("k", 5000, STEP)]

    assert "FSDP offloads" in judge(job, [FSDP])["exposed-copies"].change
    assert "FSDP" not in judge(job, [DDP])["exposed-copies"].change


def test_layout_transposes_suggest_channels_last_also_where_the_host_is_slow(judge):
    def job(length):
        launched = {"launched": (7999, 8000)}
        between = 8000 + length
        return [*work(TRANSPOSE, 8000, between, **launched), *work("k", between, STEP, **launched)]

    found = judge(lambda: job(200))
    assert list(found) == ["launch-bound", "layout-transposes"]
    assert found["layout-transposes"].saving_ns == 200 * US
    assert "torch.channels_last" in found["layout-transposes"].change
    assert list(judge(lambda: job(50))) == ["launch-bound"]


@pytest.mark.parametrize(
    ("name", "rule", "wanted", "unwanted"),
    [
        ("nchwToNhwcKernel", "layout-transposes", "channels_last", "torch"),
        ("triton_poi_fused_add_0", "dominant-kernel", "narrower", "fuse"),
        ("at::native::vectorized_elementwise_kernel", "dominant-kernel", "torch.compile", "ncu"),
        ("flash_fwd_kernel", "dominant-kernel", "sequences", "flash"),
        (
            "sm90_xmma_fprop_implicit_gemm_bf16_nhwc",
            "dominant-kernel",
            "benchmark",
            "channels_last",
        ),
    ],
)
def test_advice_on_a_table_fits_its_kernel(tmp_path, name, rule, wanted, unwanted):
    path = tmp_path / "r_cuda_gpu_kern_sum.csv"
    kernels = {name: 4 * 10**6, **{f"kernel_{n}": 10**6 for n in range(4)}}
    write_table(path, "Instances,Avg (ns),Name", kernels)
    (found,) = own_findings(read_file(path), StepParameters()).rows
    assert found.rule == rule
    assert wanted in found.change
    assert unwanted not in found.change


def test_overlapping_collectives_make_no_part_larger_than_the_whole():
    profile = read_file(min((SAMPLES / "torch-ddp-straggler").iterdir()))
    found = own_findings(profile, StepParameters()).rows[0]
    assert found.rule == "exposed-communication"
    assert f": {format_duration(found.saving_ns)} in " in found.evidence[0]
    assert "which overlap and so add up to 125 ms" in found.evidence[0]


def test_a_kernel_that_other_work_overlaps_is_no_larger_than_its_finding(judge):
    found = judge(lambda: [*work("ampere_sgemm_nn", 0, STEP), *work("k", 0, 6000, stream=8)])
    assert "for 4 ms per step" in found["no-tensor-cores"].message
    evidence = found["no-tensor-cores"].evidence[0]
    assert "takes 4 ms in 1 call per step, or 10 ms with what overlaps" in evidence
