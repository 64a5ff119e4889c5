from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.knowledge.kernel_families import (
    family_of,
    tensor_core_flag,
    uses_tensor_cores,
)
from tests.support.traces import US, kernel, launch, profile_of, read_file

EXCERPT = Path(__file__).parents[2] / "sample_logs" / "nsys-ampere" / "kernel-summary.tsv"


@pytest.mark.parametrize(
    ("name", "family", "expected"),
    [
        ("nvjet_hsh_128x256_64x4_2x1_v_bz_coopA_NTN", "gemm", True),
        ("turing_fp16_s1688gemm_fp16_256x64_ldg8_f2f_nt", "gemm", True),
        ("maxwell_sgemm_64x64_nt", "gemm", False),
        ("sm86_xmma_gemm_f32f32_f32f32_f32_nt_n_tilesize64x64x8_ffma", "gemm", False),
        ("sm90_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32_nhwc", "convolution", True),
        (
            "void cutlass::Kernel2<cutlass_75_tensorop_f16_s1688gemm_f16_64x64>(T1::Pa…",
            "gemm",
            True,
        ),
        ("_ZN7cutlass7Kernel2I41cutlass_50_simt_sgemm_32x32_8x2_tt_align1EEvT_", "gemm", False),
        ("volta_h884cudnn_256x64_ldg8_relu_exp_small_nhwc_tn_v1", "convolution", True),
        ("maxwell_scudnn_128x32_relu_small_nn", "convolution", False),
        ("void flash::flash_bwd_dq_dk_dv_loop_kernel<Traits<64>>(Params)", "attention", True),
        ("Cijk_Ailk_Bljk_HHS_BH_MT64x64x16_MI32x32x8x1_SN", "gemm", True),
        ("Cijk_Ailk_Bljk_SB_MT64x64x16_SN_APM1", "gemm", False),
        ("Cijk_Ailk_Bljk_SB_MT64x…", "gemm", None),
        ("triton_tem_fused_addmm_3", "gemm", None),
        ("my_kernel(float*, flash_fwd_params)", "other", None),
    ],
)
def test_matrix_work_and_unknown_names(name, family, expected):
    assert family_of(name) == family
    assert uses_tensor_cores(name) is tensor_core_flag(name) is expected


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("void at::native::elementwise_kernel<4, convert<gemm_type>>(int)", "elementwise"),
        ("triton_poi_fused_addmm_convolution_7", "elementwise"),
        ("triton_per_fused_native_layer_norm_2", "normalisation"),
        ("_ZN2at6native13reduce_kernelILi256EEEvT_", "reduction"),
        ("void flash::flash_bwd_convert_dq_kernel<Traits<64>>(Params)", "attention"),
        ("void cublasLt::splitKreduce_kernel<16, 16>(Params)", "gemm"),
        ("void fbgemm_gpu::permute_1D_lengths_kernel<int>(int)", "copy"),
        ("ncclDevKernel_Reduce_Sum_bf16_RING_LL(Args)", "communication"),
    ],
)
def test_work_that_multiplies_no_matrices(name, family):
    assert (family_of(name), uses_tensor_cores(name), tensor_core_flag(name)) == (
        family,
        None,
        False,
    )


def test_families_tensor_core_share_and_launch_delay(tmp_path):
    events = [
        *(launch(number, 0, 10, tid=number) for number in (1, 2, 3)),
        kernel("nvjet_a", 1, 8, 28),
        kernel("nvjet_a", 2, 30, 50),
        kernel("nvjet_a", 3, 110, 130),
        kernel("volta_sgemm_32x32_nn", 4, 200, 230),
        kernel("mine", 5, 300, 310),
    ]
    profile = profile_of(tmp_path, events)
    result = kernels(profile, KernelParameters())
    assert [(row.launch_delay_ns, row.max_launch_delay_ns) for row in result.rows] == [
        (20 * US, 100 * US),
        (None, None),
        (None, None),
    ]
    assert [(f.name, f.calls, f.share, f.tensor_core_ns) for f in result.families] == [
        ("gemm", 4, 0.9, 60 * US),
        ("other", 1, 0.1, None),
    ]
    assert (result.tensor_core_share, result.tensor_cores_unknown_ns) == (0.6, 10 * US)
    assert [row.name for row in kernels(profile, KernelParameters(family="other")).rows] == ["mine"]


def test_an_excerpt_s_families_keep_its_own_shares():
    result = kernels(read_file(EXCERPT), KernelParameters())
    listed = sum(row.share for row in result.rows)
    assert sum(family.share for family in result.families) == pytest.approx(listed)
    assert listed < 0.99
    using = sum(row.share for row in result.rows if row.tensor_cores)
    assert result.tensor_core_share == pytest.approx(using)
