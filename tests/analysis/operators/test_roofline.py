import json
from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.operators.roofline import EfficiencyParameters, efficiency
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.knowledge.flops.graph_rules import forward_work
from tensorboard_multiprof.knowledge.flops.peaks import known_gpu
from tensorboard_multiprof.knowledge.flops.torch_rules import work_of_call
from tensorboard_multiprof.model import Details, Device, GraphFunction
from tests.support.traces import kernel, launch, operator, profile_of, read_file

LENET = Path(__file__).parents[3] / "sample_logs" / "nnabla-lenet" / "profile.csv"
A100 = [{"id": 0, "name": "NVIDIA A100-SXM4-40GB"}]
TF32_KERNEL = "sm80_xmma_gemm_tf32f32_tf32f32_f32_nn_n_tilesize128x128x16"


def product(number, rows, kernel_name="ampere_sgemm_128x64_nn", dtype="float", device=0):
    """[rows, 1000] by [1000, 1000], which takes 1 ms on the device."""
    at = 2000 * number
    shapes, types = [[rows, 1000], [1000, 1000]], {"Input type": [dtype] * 2}
    return [
        operator("aten::mm", at, at + 10, shapes=shapes, args=types),
        launch(number, at + 1, at + 5),
        kernel(kernel_name, number, at + 10, at + 1010, device=device),
    ]


def test_each_row_meets_the_roof_of_its_precision_and_intensity(tmp_path):
    events = product(1, 5000) + product(2, 5000, TF32_KERNEL) + product(3, 1, "x", "c10::Half")
    result = efficiency(profile_of(tmp_path, events, deviceProperties=A100), EfficiencyParameters())
    rows = {row.precision: row for row in result.rows}
    assert (rows["fp32"].tflops, rows["fp32"].bytes_per_second) == (10, 44e9)
    assert (rows["fp32"].roof_tflops, rows["fp32"].bound) == (19.5, "compute")
    assert rows["tf32"].roof_share == pytest.approx(10 / 156)
    assert rows["fp16"].bound == "memory"
    assert rows["fp16"].roof_share == pytest.approx(2.004e9 / 1555e9)
    assert [roof.precision for roof in result.roofs] == ["fp32", "tf32", "fp16"]


@pytest.mark.parametrize(
    ("kernel_name", "precision"),
    [(TF32_KERNEL, "tf32"), ("Cijk_Ailk_Bljk_SB_MT64x64x16_MI16x16x4x1_SN", "fp32")],
)
def test_the_kernel_alone_tells_whether_float32_ran_as_tf32(tmp_path, kernel_name, precision):
    events = [*product(1, 5000, kernel_name), operator("hip_joint_loss", 5000, 5010)]
    (row,) = efficiency(profile_of(tmp_path, events), EfficiencyParameters()).rows
    assert row.precision == precision


def test_no_roof_without_a_peak_and_the_user_s_peaks_win(tmp_path):
    unknown = profile_of(tmp_path, product(1, 5000), deviceProperties=[{"id": 0, "name": "New"}])
    result = efficiency(unknown, EfficiencyParameters())
    assert (result.roofs, result.peak_bytes_per_second, result.rows[0].roof_share) == (
        [],
        None,
        None,
    )
    known = profile_of(tmp_path, product(1, 5000), deviceProperties=A100)
    for profile in unknown, known:
        (row,) = efficiency(profile, EfficiencyParameters(peak_tflops=40)).rows
        assert row.roof_share == 0.25
        (row,) = efficiency(profile, EfficiencyParameters(peak_tflops=40, peak_bandwidth=88)).rows
        assert (row.roof_share, row.bound) == (pytest.approx(0.5), "memory")


@pytest.mark.parametrize(
    ("name", "multiprocessors", "model"),
    [
        ("NVIDIA H100 80GB HBM3", 132, "H100 SXM"),
        ("NVIDIA H100 80GB HBM3 MIG 1g.10gb", 16, None),
        ("NVIDIA H200 NVL", None, None),
        ("NVIDIA A10G", None, None),
        ("NVIDIA L40", None, None),
        ("NVIDIA GB200", None, None),
        ("AMD Instinct MI300X", 304, "MI300X"),
        ("AMD Instinct MI300X", 38, None),
        (None, None, None),
    ],
)
def test_only_a_whole_listed_gpu_has_peaks(name, multiprocessors, model):
    gpu = known_gpu(Device(index=0, name=name, multiprocessors=multiprocessors))
    assert (gpu and gpu.model) == model


@pytest.mark.parametrize(("other", "expected"), [("AMD Instinct MI210",) * 2, ("Another", None)])
def test_a_device_numbered_otherwise_is_named_if_all_are_alike(tmp_path, other, expected):
    devices = [{"id": 0, "name": "AMD Instinct MI210"}, {"id": 1, "name": other}]
    profile = profile_of(tmp_path, product(1, 8, device=9), deviceProperties=devices)
    (use,) = overview(profile, StepParameters()).device.devices
    assert (use.device.index, use.device.name) == (9, expected)


@pytest.mark.parametrize(
    "shapes",
    [None, [[2, 3], [4, 5]], [[2, "x"], 7], [[], []], [[2**40] * 2] * 2, [[-1, 3], [3, 2]]],
)
def test_one_uncountable_call_leaves_the_row_unknown(tmp_path, shapes):
    events = [
        operator("aten::mm", 0, 10, shapes=[[2, 3], [3, 5]]),
        operator("aten::mm", 10, 20, shapes=shapes),
    ]
    profile = profile_of(tmp_path, events)
    (row,) = operators(profile, OperatorParameters()).rows
    assert (row.flops, row.tflops) == (None, None)
    result = efficiency(profile, EfficiencyParameters())
    assert [(row.calls, row.flops, row.moved_bytes) for row in result.rows] == [(1, 60, None)]
    assert [warning.code for warning in result.warnings] == ["flops-unknown"]
    assert result.warnings[0].message.startswith("Calls whose recorded arguments do not give")


def test_a_call_whose_kernel_is_missing_does_not_raise_the_speed(tmp_path):
    profile = profile_of(tmp_path, product(1, 5000) + product(2, 5000)[:2])
    (row,) = operators(profile, OperatorParameters()).rows
    assert (row.flops, row.tflops) == (2e10, 10)
    result = efficiency(profile, EfficiencyParameters())
    assert (result.rows[0].tflops, result.warnings[0].code) == (10, "calls-without-device-time")


def test_without_shapes_it_says_how_to_record_them(tmp_path):
    result = efficiency(profile_of(tmp_path, [operator("aten::mm", 0, 9)]), EfficiencyParameters())
    assert "record_shapes" in result.absent.how_to_record


def test_a_graph_s_functions_count_their_forward_pass():
    profile = read_file(LENET)
    rows = {row.name: row for row in operators(profile, OperatorParameters()).rows}
    result = efficiency(profile, EfficiencyParameters(group_by="name"))
    assert {row.name: (row.flops, row.time_ns) for row in result.rows} == {
        name: (rows[name].flops, rows[name].forward_ns) for name in ("Convolution", "Affine")
    }
    assert rows["MaxPooling"].flops is None


@pytest.mark.parametrize(
    ("name", "shapes", "last", "flops"),
    [
        ("Affine", [[8, 16, 4, 4], [256, 50], [50]], False, 2 * 8 * 256 * 50),
        ("Convolution", [[8, 6, 11, 9], [4, 3, 3, 2]], False, 2 * 8 * (6 * 7) * 4 * 3 * (3 * 2)),
        ("Convolution", [[8, 11, 9, 6], [4, 3, 2, 3]], True, 2 * 8 * (6 * 7) * 4 * 3 * (3 * 2)),
        ("Convolution", [[8]], False, None),
    ],
)
def test_nnabla_s_arguments(name, shapes, last, flops):
    arguments = f"pad: [1, 0], stride: [2, 1], dilation: [1, 2], group: 2, channel_last: {last}"
    work = forward_work(GraphFunction(name=name, shapes=str(shapes), arguments=arguments))
    assert (work and work.flops) == flops


def test_an_mi300x_has_a_roof_for_tf32(tmp_path):
    events = product(1, 5000, "Cijk_Alik_Bljk_S_MX_B_UserArgs_MT128x160x64_MI16x16x1_SN")
    profile = profile_of(tmp_path, events, deviceProperties=[{"name": "AMD Instinct MI300X"}])
    (row,) = efficiency(profile, EfficiencyParameters()).rows
    assert (row.precision, row.roof_tflops) == ("tf32", 653.7)


@pytest.mark.parametrize(
    ("more", "devices"),
    [([launch(1, 1, 5)], []), ([], A100), ([operator("aten::cudnn_convolution", 20, 30)], [])],
    ids=["a launch", "a listed GPU", "a GPU's operator"],
)
def test_launch_times_give_no_speed(tmp_path, more, devices):
    profile = profile_of(tmp_path, [product(1, 5000)[0], *more], deviceProperties=devices)
    result = efficiency(profile, EfficiencyParameters())
    assert (result.rows, "launch" in result.absent.reason) == ([], True)
    (row,) = operators(profile, OperatorParameters(name="aten::mm")).rows
    assert (row.flops, row.tflops) == (1e10, None)


def test_a_call_merged_into_its_caller_gives_the_shapes(tmp_path):
    events = [
        operator("aten::mm", 0, 10, shapes=[[8, 16], [16, 16]]),
        operator("aten::mm", 2, 8, shapes=[[8, 16], [16, 4]]),
    ]
    (row,) = operators(profile_of(tmp_path, events), OperatorParameters()).rows
    assert (row.calls, row.flops) == (1, 2 * 8 * 16 * 4)


def test_matrix_kernels_that_no_rule_covers_are_named(tmp_path):
    events = [
        *product(1, 5000),
        operator("mine::layer", 4000, 4010),
        launch(2, 4001, 4005),
        kernel(TF32_KERNEL, 2, 4010, 4510),
        launch(3, 5000, 5005, name="cudaGraphLaunch"),
        kernel(TF32_KERNEL, 3, 5010, 5210),
        kernel("elementwise_kernel", 3, 5210, 5300),
        kernel(TF32_KERNEL, 99, 0, 900),  # Launched before the recording.
    ]
    (warning,) = efficiency(profile_of(tmp_path, events), EfficiencyParameters()).warnings
    assert warning.message.endswith(
        "mine::layer (500 µs), kernels that no operator launched (200 µs)."
    )


@pytest.mark.parametrize(
    ("name", "shapes", "dtype", "values", "flops"),
    [
        ("_scaled_mm_v2", [[16, 32], [32, 8]], "c10::Float4_e2m1fn_x2", [], 2 * 16 * 64 * 8),
        ("_scaled_grouped_mm", [[24, 32], [4, 32, 16]], "c10::Float8_e4m3fn", [], 2 * 24 * 32 * 16),
        ("_scaled_grouped_mm_v2", [[16, 64], [64, 8], [[16]]], "", [], 2 * 16 * 64 * 8),
        (
            "cudnn_convolution",
            [[2, 3, 9, 9], [4, 3, 3, 3]],
            "float",
            ["", "", "[1, 1]", "[2, 2]", "[1, 1]"],
            2 * 2 * 5 * 5 * 4 * 27,
        ),
    ],
)
def test_operators_that_only_a_gpu_runs(name, shapes, dtype, values, flops):
    shapes, types, values = map(json.dumps, (shapes, [dtype], values))
    details = Details(shapes=shapes, input_types=types, input_values=values)
    assert work_of_call(f"aten::{name}", details).flops == flops
