import pytest

from tensorboard_multiprof.knowledge.collectives import bus_factor, collective_name
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name
from tensorboard_multiprof.knowledge.roles import Role


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        ("void deep_ep::intranode::notify_dispatch<8>(int const*)", "dispatch"),
        ("void deep_ep::internode_ll::combine<8, 7168>(void*)", "combine"),
        ("void hybrid_ep::dispatch_kernel<float>(int)", "dispatch"),
        ("_ZN7deep_ep9intranode8dispatchILi8EEEvPi", "dispatch"),
        ("void (anonymous namespace)::combineKernel<float, 32>(int)", "combine"),
        ("kuserbuffers_pushsend(int*, int*, int4*, int4*, int)", "send"),
        ("EpCombineIntraNodeKernel_bf16", "combine"),
        ("void moe_comm::moeA2ADispatchKernel<8>(int const*)", "dispatch"),
        ("void a2a_combine_send_kernel<true>(unsigned long)", "combine"),
        ("oneccl_allreduce_pcie<float, 2, RingTransmit>", "all_reduce"),
        ("hccl::allgather", "all_gather"),
        ("void quickreduce::allreduce_prototype_twoshot<__half>(int)", "all_reduce"),
        ("void flashinfer::allreduce_fusion_kernel_oneshot_lamport<8>(int)", "all_reduce"),
        ("void nvshmemi_barrier_kernel(int)", "barrier"),
    ],
)
def test_kernels_of_libraries_that_move_data(kernel, name):
    assert Role.COLLECTIVE_KERNEL.matches(kernel)
    assert collective_name(short_kernel_name(kernel)) == name


@pytest.mark.parametrize(
    "kernel",
    [
        "triton_poi_fused_add_one_shot_all_reduce_3",
        "void deep_gemm::sm90_fp8_gemm_1d2d_impl<8>(int)",
        "flash_fwd_mla_combine_kernel",
        "void cccl::cub::DeviceReduceKernel<int>(int)",
        "fused_moe_kernel",
        "stepDispatchKernel",
    ],
)
def test_compute_with_a_like_name(kernel):
    assert not Role.COLLECTIVE_KERNEL.matches(kernel)


def test_bus_factors():
    names = ["all_reduce", "all_gather", "gather", "scatter", "broadcast", "barrier", "dispatch"]
    assert [bus_factor(name, 4) for name in names] == [1.5, 0.75, 0.75, 0.75, 1, None, None]
    assert bus_factor("gather", None) is None
