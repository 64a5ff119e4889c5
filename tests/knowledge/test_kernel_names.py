import pytest

from tensorboard_multiprof.knowledge.kernel_names import parse_kernel_name, short_kernel_name


@pytest.mark.parametrize(
    ("name", "function", "short"),
    [
        ("gemm_128_tn", "gemm_128_tn", "gemm_128_tn"),
        ("void lib::scale<4, Box<int> >(int, float const*)", "lib::scale", "scale"),
        ("void lib::(anonymous namespace)::blur<3ul>(float*)", "lib::blur", "blur"),
        ("void lib::<unnamed>::blur<(unsigned long)3>(T1)", "lib::blur", "blur"),
        ("std::enable_if<!(false), void>::type dot<float>(float*)", "dot", "dot"),
        ("void lib::scale<(int)4, (bo…", "lib::scale", "scale"),
        ("_ZN3lib12_GLOBAL__N_15scaleILi4EEEvi", "lib::scale", "scale"),
        ("_Z5scale3Box", "scale", "scale"),
        ("void cutlass::Kernel2<tiled_gemm>(tiled_gemm::Params)", "cutlass::Kernel2", "tiled_gemm"),
        ("void cutlass::Kernel2<tiled_ge…", "cutlass::Kernel2", "tiled_ge…"),
        ("_ZN7cutlass7Kernel2I10tiled_gemmEEvT_", "cutlass::Kernel2", "tiled_gemm"),
        (
            "void ck_tile::kentry<256, lib::Attend<Tile<64>>, Args>(Args)",
            "ck_tile::kentry",
            "Attend",
        ),
        ("_ZN7ck_tile6kentryILi1ENS_4NormIfEEEEvT0_", "ck_tile::kentry", "Norm"),
        ("Kernel2", "Kernel2", "Kernel2"),
        ("Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD", "Memcpy HtoD"),
        ("(", "", "("),
    ],
)
def test_function_and_short_name(name, function, short):
    assert (parse_kernel_name(name).function, short_kernel_name(name)) == (function, short)
