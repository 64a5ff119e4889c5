"""Each rule on a job that has its fault, and on the nearest job that has not."""

import pytest

from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.analysis.jobs import (
    IN_PROCESS,
    STEP,
    WORKERS,
    copy,
    findings_of,
    frame,
    gpu,
    repeat,
    sync,
    work,
)
from tests.support.traces import US, event, kernel, operator, profile_of, step

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


@pytest.fixture
def judge(tmp_path):
    return lambda one_step, **header: findings_of(tmp_path, repeat(lambda _: one_step()), **header)


def test_a_busy_device_has_no_findings(judge):
    assert judge(lambda: work("k", 2, STEP)) == {}


@pytest.mark.parametrize(("loader", "advice"), [(IN_PROCESS, "num_workers=4"), (WORKERS, "Raise")])
def test_input_bound_counts_only_loading_that_the_device_waits_for(judge, loader, advice):
    def job(busy_until):
        hidden = work("k", 2, busy_until)
        return [*hidden, operator(loader, 10, 4000), *work("k", 4002, STEP, launched=(4000, 4001))]

    found = judge(lambda: job(500))
    assert list(found) == ["input-bound"]
    assert found["input-bound"].saving_ns == 3500 * US
    assert advice in found["input-bound"].change
    assert judge(lambda: job(3600)) == {}


def test_launch_bound_is_waiting_for_launches_and_not_gaps_between_queued_kernels(judge):
    def job(launch_at):
        starts = range(100, STEP, 100)
        calls = [(t, launch_at(t)) for t in starts]
        return [e for t, at in calls for e in work("k", t, t + 10, launched=(at - 1, at))]

    found = judge(lambda: job(lambda start: start))
    assert list(found) == ["launch-bound"]
    assert found["launch-bound"].saving_ns == (STEP - 99 * 10) * US
    assert "CUDA graph" in found["launch-bound"].change
    queued = judge(lambda: job(lambda start: start // 100))
    assert list(queued) == ["device-idle"]
    assert (
        "99% is short gaps between work that is already queued" in queued["device-idle"].evidence[0]
    )


def test_a_long_pause_of_the_host_is_named(judge):
    found = judge(
        lambda: [operator("tokenize", 0, 6000), *work("k", 6001, STEP, launched=(6000, 6001))]
    )
    assert "while the host is in `tokenize`" in " ".join(found["launch-bound"].evidence)
    assert "CUDA graph" not in found["launch-bound"].change


def test_a_stalled_queue_promises_no_saving(judge):
    found = judge(lambda: work("k", 5000, STEP))
    assert {rule: row.saving_ns for rule, row in found.items()} == {"stalled-queue": None}
    shorter = judge(lambda: work("k", 2000, STEP))
    assert {rule: row.saving_ns for rule, row in shorter.items()} == {"device-idle": None}


def test_communication_counts_only_where_no_compute_hides_it(judge):
    def job(compute_until):
        return [*work("k", 2, compute_until), *work(NCCL, 5000, STEP, stream=8)]

    found = judge(lambda: job(7000))
    assert {rule: row.saving_ns for rule, row in found.items()} == {
        "exposed-communication": 3000 * US
    }
    assert "hides 40%" in found["exposed-communication"].evidence[0]
    assert judge(lambda: job(9500)) == {}


def blocked_then(*, blocked_from, resumes, between=()):
    return [
        *work("k", 2, 5000),
        frame("train.py(12): log_loss", blocked_from - 2, 5002),
        *sync(blocked_from, 5000),
        *between,
        *work("k", resumes, STEP, launched=(resumes - 1, resumes)),
    ]


def test_a_sync_is_named_with_its_operator_and_source_line(judge):
    found = judge(lambda: blocked_then(blocked_from=100, resumes=7000))["blocking-sync"]
    assert found.message.startswith("`aten::item` at `train.py(12): log_loss`")
    assert found.saving_ns == pytest.approx(2000 * US, abs=2 * US)


def test_a_sync_saves_no_more_than_it_blocks(judge):
    found = judge(lambda: blocked_then(blocked_from=4200, resumes=7000))
    assert found["blocking-sync"].saving_ns == 800 * US


def test_a_sync_costs_nothing_while_the_device_or_the_workers_set_the_pace(judge):
    assert judge(lambda: blocked_then(blocked_from=100, resumes=5050)) == {}
    wait = [operator(WORKERS, 5010, 6990)]
    found = judge(lambda: blocked_then(blocked_from=100, resumes=7000, between=wait))
    assert list(found) == ["input-bound"]


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("HtoD (Pinned -> Device)", "pinned already"),
        ("M2D (MEMORY(Unknown) -> DEVICE)", "`.pin_memory()`"),
        ("DtoH (Device -> Pinned)", "a step later"),
        ("D2M (DEVICE -> MEMORY(Unknown))", "a step later"),
        ("DtoD (Device -> Device)", "asynchronous"),
    ],
)
def test_advice_on_a_blocking_copy_follows_its_direction(judge, kind, advice):
    found = judge(
        lambda: [
            *work("k", 2, 4990),
            *copy(kind, 4990, 5000, launched=(99, 100)),
            *sync(100, 5000, inside="aten::copy_"),
            *work("k", 7000, STEP, launched=(6999, 7000)),
        ]
    )
    assert advice in found["blocking-sync"].change


@pytest.mark.parametrize(
    ("memory", "length", "compute_from", "rules"),
    [
        ("Pageable", 1000, 1002, ["pageable-copies"]),
        ("Pageable", 1000, 2, []),
        ("Pinned", 900, 902, []),
        ("Pinned", 1000, 1002, ["exposed-copies"]),
        ("Pinned", 3000, 2, []),
    ],
)
def test_copies_count_where_nothing_hides_them(judge, memory, length, compute_from, rules):
    found = judge(
        lambda: [
            *copy(f"HtoD ({memory} -> Device)", 2, 2 + length, stream=8),
            *work("k", compute_from, STEP, launched=(1, 2)),
        ]
    )
    assert list(found) == rules
    assert all(row.saving_ns == pytest.approx(length * US, abs=2 * US) for row in found.values())


@pytest.mark.parametrize(
    ("name", "major", "advice"),
    [
        ("ampere_sgemm_128x64_tn", 8, "TF32"),
        ("volta_sgemm_128x64_tn", 7, "torch.float16"),
        ("volta_dgemm_64x64_nn", 7, "float64"),
        ("sgemm_128x128x8_NN", 6, None),
        ("ampere_fp16_s16816gemm_fp16_128x128_tn", 8, None),
        ("gemv2T_kernel_val", 8, None),
        ("vectorized_elementwise_kernel", 8, None),
    ],
)
def test_tensor_cores_are_missed_only_where_they_could_be_used(judge, name, major, advice):
    found = judge(lambda: work(name, 2, STEP), **gpu(major))
    assert list(found) == (["no-tensor-cores"] if advice else [])
    for row in found.values():
        assert advice in row.change
        assert (row.link.tab, row.link.state) == ("kernel", {"open": name})


def test_faster_kernels_do_not_help_a_job_that_waits_for_the_host(judge):
    found = judge(lambda: work("ampere_sgemm_128x64_tn", 8000, STEP, launched=(7999, 8000)))
    assert list(found) == ["launch-bound"]


@pytest.mark.parametrize(
    ("name", "blocks", "occupancy", "saving"),
    [
        ("my_kernel", 40, 10, 0.9),
        ("my_kernel", 40, 75, None),
        ("cutlass_tensorop_s1688gemm", 40, 10, None),
        ("cutlass_tensorop_s1688gemm", 0.25, 3, 0.75),
    ],
)
def test_low_occupancy_spares_tiled_kernels_that_fill_the_device(
    judge, name, blocks, occupancy, saving
):
    args = {"blocks per SM": blocks, "est. achieved occupancy %": occupancy, "block": [64, 1, 1]}
    found = judge(lambda: [*work(name, 2, 5002, args=args), *work("k", 5002, STEP)])
    expected = {"low-occupancy": round(saving * 5000 * US)} if saving else {}
    assert {rule: row.saving_ns for rule, row in found.items()} == expected
    assert judge(lambda: [*work(name, 2, 502, args=args), *work("k", 502, STEP)]) == {}


def on_host(length):
    return [operator("aten::mm", 0, length)]


def test_an_outlier_stands_out_from_steady_steps_of_its_own_kind(tmp_path):
    lengths = [STEP, STEP + 100, STEP, 4 * STEP, STEP - 100, STEP]
    found = findings_of(tmp_path, repeat(on_host, lengths))["outlier-step"]
    assert found.message.startswith("`ProfilerStep#3` takes 40 ms, 4 times")
    assert found.saving_ns == 3 * STEP * US // 6

    def by_kind(number, start, end):
        return operator("step[EXTEND]" if number == 3 else "step[DECODE]", start, end)

    assert findings_of(tmp_path, repeat(on_host, lengths, by_kind)) == {}
    assert findings_of(tmp_path, repeat(on_host, [STEP * n for n in (1, 3, 2, 4, 1, 2)])) == {}


def test_compiling_in_the_first_step_is_warm_up(tmp_path):
    def job(length):
        compiling = operator("_compile.compile_inner (dynamo_timed)", 0, length - STEP)
        return [compiling] * (length > STEP) + [operator("aten::mm", length - STEP, length)]

    later = findings_of(tmp_path, repeat(job, [STEP, STEP, 6 * STEP, STEP, STEP]))
    assert {rule: row.saving_ns for rule, row in later.items()} == {"recompilation": STEP * US}
    first = findings_of(tmp_path, repeat(job, [6 * STEP, STEP, STEP, STEP, STEP]))
    assert list(first) == ["outlier-step"]
    assert "warm-up" in first["outlier-step"].change


def test_the_saving_is_per_step_with_a_named_mark_and_per_trace_without(tmp_path):
    def job(length):
        return [operator(IN_PROCESS, 0, 2000), operator("aten::mm", 2000, length)]

    events = repeat(job, mark=lambda _, start, end: event("user_annotation", "iter", start, end))
    marked = findings_of(tmp_path, events, "iter")["input-bound"]
    assert (marked.basis, marked.saving_ns) == ("step", 2000 * US)
    whole = findings_of(tmp_path, job(STEP))["input-bound"]
    assert (whole.basis, whole.saving_ns) == ("trace", 2000 * US)
    inferred = own_findings(profile_of(tmp_path, events), StepParameters())
    assert "inferred" in inferred.headline


def test_a_trace_without_calls_or_device_work_is_not_judged(tmp_path):
    profile = profile_of(tmp_path, [frame("train.py(1): main", 0, STEP)])
    assert own_findings(profile, StepParameters()).absent


def test_findings_are_ranked_by_saving(judge):
    found = judge(
        lambda: [
            operator(IN_PROCESS, 0, 1000),
            *work("ampere_sgemm_128x64_tn", 1001, 4000, launched=(1000, 1001)),
            *work(NCCL, 4000, STEP, launched=(1001, 1002)),
        ]
    )
    assert list(found) == ["exposed-communication", "no-tensor-cores", "input-bound"]


def test_a_trace_of_no_length_has_no_findings(tmp_path):
    assert findings_of(tmp_path, [step(0, 5, 5), *work("k", 5, 5, launched=(5, 5))]) == {}


@pytest.mark.parametrize(
    ("name", "end", "fires"),
    [
        ("void at::native::vectorized_elementwise_kernel<4>(int)", 5002, True),
        ("void at::native::vectorized_elementwise_kernel<4>(int)", 3002, False),
        ("void at::native::multi_tensor_apply_kernel<float>(int)", 5002, False),
        ("triton_poi_fused_add_mul_0", 5002, False),
    ],
)
def test_only_eager_elementwise_kernels_are_called_unfused(judge, name, end, fires):
    found = judge(lambda: [*work(name, 2, end), *work("k", end, STEP)])
    expected = {"unfused-kernels": 5000 * US} if fires else {}
    assert {rule: row.saving_ns for rule, row in found.items()} == expected


def test_a_wait_spread_over_many_calls_is_not_laid_on_one(judge):
    calls = [operator(f"aten::op{n}", 500 * n, 500 * n + 490) for n in range(20)]
    starts = range(490, STEP, 500)
    found = judge(
        lambda: [*calls, *(e for t in starts for e in work("k", t, t + 5, launched=(t - 2, t - 1)))]
    )
    assert "works through many calls" in found["launch-bound"].evidence[1]


def test_without_steps_a_copy_to_the_device_may_be_start_up(tmp_path, judge):
    def one_step():
        return [*copy("HtoD (Pinned -> Device)", 2, 5000), *work("k", 5000, STEP)]

    assert "being loaded" in findings_of(tmp_path, one_step())["exposed-copies"].change
    assert "being loaded" not in judge(one_step)["exposed-copies"].change


def test_a_slow_first_step_may_be_warm_up_also_among_other_slow_steps(tmp_path):
    lengths = [4 * STEP, STEP, STEP, 3 * STEP, STEP, STEP, STEP]
    change = findings_of(tmp_path, repeat(on_host, lengths))["outlier-step"].change
    assert "warm-up" in change
    assert "checkpoints" in change


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([step(n, 200 * n, 200 * n + 100) for n in range(3)], ["between-steps"]),
        ([step(n, 110 * n, 110 * n + 100) for n in range(3)], []),
        ([kernel(f"k{n}", n + 1, 100 * n, 100 * n + 5) for n in range(9)], ["launches-missing"]),
        ([kernel(f"k{n}", n + 1, 100 * n, 100 * n + 95) for n in range(9)], []),
    ],
)
def test_time_that_no_rule_can_judge_is_pointed_out(tmp_path, events, expected):
    result = own_findings(profile_of(tmp_path, events), StepParameters())
    assert [warning.code for warning in result.warnings] == expected


def test_another_device_s_collective_is_not_hidden_time(tmp_path):
    def one_step(_):
        return [
            *work("k", 0, 4000),
            *work("ncclKernel_AllReduce", 4000, STEP),
            *work("k", 0, 8000, device=1),
            *work("ncclKernel_AllReduce", 8000, STEP, device=1),
        ]

    found = findings_of(tmp_path, repeat(one_step))["exposed-communication"]
    assert found.saving_ns == 4000 * US
    assert found.evidence[0].endswith("4 ms per step, and other device work hides 0% of that.")


def test_without_steps_a_share_names_its_span(tmp_path):
    events = [*work("a", 0, 1000), *work("b", 4000, 5000, launched=(3990, 4000))]
    found = findings_of(tmp_path, events)["launch-bound"]
    assert found.message.endswith("3 ms (60% of the device's active span).")
