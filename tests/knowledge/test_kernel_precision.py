import pytest

from tensorboard_multiprof.knowledge.flops.kernel_precision import kernel_precision


@pytest.mark.parametrize(
    ("name", "precision"),
    [
        ("sm90_xmma_gemm_e4m3bf16_e4m3f32_f32_tn", "fp8"),
        ("ampere_bf16_s16816gemm_bf16_128x128", "bf16"),
        ("volta_h884gemm_128x64", "fp16"),
        ("sm80_xmma_gemm_f32f32_tf32f32_f32_nn", "tf32"),
        ("ampere_sgemm_128x64_nn", "fp32"),
        ("volta_dgemm_64x64_nn", "fp64"),
        ("Cijk_Ailk_Bljk_HHS_BH_MT64x64x32", "fp16"),
        ("paged_attention<__hip_bfloat16, Fp8KVCacheDataType>", "bf16"),
        ("triton_tem_fused_mm_0", None),
    ],
)
def test_the_operands_type_is_told_from_those_beside_it(name, precision):
    assert kernel_precision(name) == precision
