"""MFU of synthetic steps of 1 ms, on an A100 with peaks of 312 (bf16) and 19.5 (fp32) TFLOP/s."""

import pytest

from tests.support.command import multiprof, result_of
from tests.support.traces import kernel, launch, operator, step, write_trace

A100 = "NVIDIA A100-SXM4-80GB"
BF16 = "c10::BFloat16"


def launched(at, name, *, time=100, device=0, call="cudaLaunchKernel"):
    work = kernel(name, at + 1, at + 10, at + 10 + time, device=device)
    return [launch(at + 1, at + 1, at + 5, name=call), work]


def product(at, *, gflop=78, dtype=BF16, **options):
    """78 GFLOP are a quarter of what the bf16 peak does in a step."""
    shapes = [[500 * gflop, 1000], [1000, 1000]]
    call = operator("aten::mm", at, at + 8, shapes=shapes, args={"Input type": [dtype, dtype]})
    return [call, *launched(at, "gemm", **options)]


def job(folder, work=product, *, steps=3, names=(A100,), file="synthetic"):
    events = [
        e for n in range(steps) for e in [step(n, n * 1000, n * 1000 + 1000), *work(n * 1000)]
    ]
    devices = [{"id": index, "name": name} for index, name in enumerate(names)]
    write_trace(folder / f"{file}.pt.trace.json", events or work(0), deviceProperties=devices)
    return folder


def mfu(path, *flags):
    result = result_of("efficiency", path, *flags)
    return result["mfu"], result["mfu_basis"]


def test_it_is_over_the_whole_step_and_says_what_was_counted(tmp_path):
    job(tmp_path, lambda at: product(at) + launched(at + 200, "elementwise_kernel", time=300))
    value, basis = mfu(tmp_path)
    assert value == pytest.approx(0.25)
    assert (basis["flops"], basis["counted_share"], basis["precision"]) == (78e9, 0.25, "bf16")
    text = multiprof("efficiency", tmp_path).output
    assert "MFU of the whole step is 25%" in text and "bf16 peak of 312 TFLOP/s" in text
    assert "In that time alone it runs at 780 TFLOP/s" in text


def test_given_flops_and_peak_replace_the_profile_s(tmp_path):
    value, basis = mfu(job(tmp_path), "--model-flops", "3.9e10")
    assert value == pytest.approx(0.125)
    assert "the recording counts 78 GFLOP" in basis["notes"][0]
    assert mfu(tmp_path, "--peak-tflops", "100")[0] == pytest.approx(0.78)


def test_more_than_the_peak_is_refused(tmp_path):
    value, basis = mfu(job(tmp_path), "--model-flops", "6.24e11")
    assert value is None
    assert "cannot be 200%" in basis["headline"] and "one device" in basis["headline"]


@pytest.mark.parametrize(("bf16", "peak"), [(6, 312), (1, 19.5)])
def test_the_fastest_of_the_main_precisions_sets_the_peak(tmp_path, bf16, peak):
    job(tmp_path, lambda at: product(at, gflop=bf16) + product(at + 200, gflop=12, dtype="float"))
    assert mfu(tmp_path)[0] == pytest.approx((bf16 + 12) / peak)


@pytest.mark.parametrize(
    ("name", "call", "cause", "precision"),
    [
        ("ampere_sgemm_128x64_nn", "cudaGraphLaunch", "CUDA graphs", "fp32"),
        ("cutlass_bf16_gemm", "cudaLaunchKernel", "no rule", "bf16"),
        ("my_fused_block", "cudaLaunchKernel", "no rule", "bf16"),
    ],
)
def test_where_little_is_counted_it_asks_for_the_flops(tmp_path, name, call, cause, precision):
    job(tmp_path, lambda at: product(at) + launched(at + 200, name, time=400, call=call))
    value, basis = mfu(tmp_path)
    assert (value, basis["needs"], basis["counted_share"]) == (None, ["model_flops"], 0.2)
    assert cause in basis["headline"]
    assert "Pass --model-flops." in multiprof("efficiency", tmp_path).output
    value, basis = mfu(tmp_path, "--model-flops", "1e10")
    assert basis["precision"] == precision
    assert value == pytest.approx(10 / basis["peak_tflops"])
    assert ("is assumed" in basis["notes"][-1]) == (name == "my_fused_block")


def test_a_little_uncounted_work_is_noted(tmp_path):
    value, basis = mfu(job(tmp_path, lambda at: product(at) + launched(at + 200, "gemm", time=10)))
    assert value == pytest.approx(0.25)
    assert "9.1% of the matrix work" in basis["notes"][1]


@pytest.mark.parametrize("lost", [product(200)[:-1], [launch(9, 200, 205, name="cudaGraphLaunch")]])
def test_work_without_its_kernels_gives_no_figure(tmp_path, lost):
    value, basis = mfu(job(tmp_path, lambda at: product(at) + lost, steps=1))
    assert value is None and "lacks the kernels" in basis["headline"]


def test_several_devices_share_the_flops_if_they_are_of_one_model(tmp_path):
    def work(at):
        return product(at) + product(at + 200, device=1)

    assert mfu(job(tmp_path / "same", work, names=[A100] * 2))[0] == pytest.approx(0.25)
    value, basis = mfu(job(tmp_path / "mixed", work, names=[A100, "Tesla T4"]))
    assert value is None and "different models" in basis["headline"]


@pytest.mark.parametrize(("names", "kept"), [(["Future GPU"], 3), ([], 1)])
def test_an_unknown_device_and_a_cpu_need_a_peak(tmp_path, names, kept):
    job(tmp_path, lambda at: product(at)[:kept], names=names)
    value, basis = mfu(tmp_path)
    assert (value, basis["needs"]) == (None, ["peak_tflops"])
    assert mfu(tmp_path, "--peak-tflops", "156")[0] == pytest.approx(0.5)


def test_one_step_has_its_own_and_a_phase_has_none(tmp_path):
    def work(at):
        return [operator("backward", at, at + 9), *product(at, gflop=78 + at // 1000 * 39)]

    assert mfu(job(tmp_path, work))[0] == pytest.approx(0.375)
    assert mfu(tmp_path, "--step", "2")[0] == pytest.approx(0.5)
    result = result_of("efficiency", tmp_path, "--phase", "backward", "--model-flops", "1e9")
    assert result["rows"] and result["mfu"] is None
    assert "not used" in result["warnings"][-1]["message"]


def test_without_steps_only_counted_flops_have_a_time(tmp_path):
    value, basis = mfu(job(tmp_path, lambda at: product(at, time=500), steps=0))
    assert value == pytest.approx(0.5) and "no steps" in basis["headline"]
    assert mfu(tmp_path, "--model-flops", "1e9")[1]["needs"] == ["step_mark"]


def test_each_class_of_steps_has_its_own(tmp_path):
    def work(at):
        name, gflop = ("DECODE bs=4", 39) if at else ("EXTEND bs=1 toks=512", 156)
        return [operator(f"step[{name}]", at, at + 1000), *product(at + 5, gflop=gflop)]

    job(tmp_path, lambda _: [event for n in range(4) for event in work(n * 1000)], steps=0)
    value, basis = mfu(tmp_path)
    assert value == pytest.approx(0.125) and "whole decode step" in basis["headline"]
    assert mfu(tmp_path, "--step-class", "prefill")[0] == pytest.approx(0.5)


def test_a_part_of_a_step_takes_neither_its_flops_nor_those_of_a_cut_call(tmp_path):
    job(tmp_path, lambda at: [operator("layer", at, at + 500), *product(at + 5)])
    value, basis = mfu(tmp_path, "--within", "layer")
    assert value == pytest.approx(0.5) and "call of layer" in basis["headline"]
    assert mfu(tmp_path, "--within", "layer", "--model-flops", "1e9")[0] is None
    assert mfu(tmp_path, "--from", "1ms", "--to", "1.5ms")[0] == pytest.approx(0.5)
    value, basis = mfu(tmp_path, "--from", "1.05ms", "--to", "2.02ms")
    assert value is None and "cuts through" in basis["headline"]


def test_recomputation_is_pointed_out(tmp_path):
    def work(at):
        node = operator("autograd::engine::evaluate_function: MmBackward0", at + 190, at + 220)
        return [
            *product(at),
            node,
            operator("aten::linear", at + 195, at + 215),
            *product(at + 200),
        ]

    value, basis = mfu(job(tmp_path, work))
    assert value == pytest.approx(0.5) and "HFU" in basis["notes"][-1]


def test_runs_take_flops_for_all_or_for_one(tmp_path):
    job(tmp_path / "lr=0.1")
    job(tmp_path / "graphs", lambda at: launched(at, "bf16_gemm", call="cudaGraphLaunch"))

    def by_run(*flags):
        return [row["mfu"] for row in result_of("runs", tmp_path, *flags)["rows"]]

    assert by_run() == [None, pytest.approx(0.25)]
    given = ["--model-flops", "3.12e10", "--model-flops", "lr=0.1=1.56e11"]
    assert by_run(*given) == pytest.approx([0.1, 0.5])
    assert "graphs: MFU is unknown" in multiprof("runs", tmp_path).output
    for wrong in ("absent=1e9", "many", "0", "nan"):
        outcome = multiprof("runs", tmp_path, "--model-flops", wrong)
        assert outcome.status == 2 and wrong.partition("=")[0] in outcome.errors
