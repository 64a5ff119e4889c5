import pytest

from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.knowledge.compiler_names import fused_operators
from tests.support.traces import kernel, launch, operator, profile_of


@pytest.mark.parametrize(
    "operators",
    [
        "add cos sin",
        "_to_copy _unsafe_view add mean mul pow rsqrt",
        "_log_softmax _log_softmax_backward_data nll_loss_backward nll_loss_forward",
        "_native_batch_norm_legit_functional max_pool2d_with_indices relu threshold_backward",
        "add copy_ mul native_layer_norm native_layer_norm_backward",
        "add copy_",
        "bitwise_and bitwise_not embedding_dense_backward ge zeros_like",
        "constant_pad_nd moe_forward",
        "all_gather_into_tensor all_reduce fused_add_rms_norm reduce_scatter_tensor wait_tensor",
    ],
)
def test_a_name_is_split_into_the_operators_that_inductor_joined(operators):
    names = operators.split()
    assert fused_operators("_".join(["triton_red_fused", *sorted(names), "12"])) == names


@pytest.mark.parametrize("name", ["triton_poi_fused_0", "triton_", "fused_add_rms_norm_kernel"])
def test_other_names_list_none(name):
    assert fused_operators(name) == []


@pytest.mark.parametrize(
    ("name", "args", "moved"),
    [
        ("add_mul", {}, 6000),
        ("add_mul", {"kernel_num_gb": 0.000004}, 4000),
        ("add_embedding", {}, None),
        ("add_embedding", {"kernel_num_gb": 0.000004}, 4000),
        ("add_mul", {"Input type": ["float", "unheard of", "Scalar"]}, None),
        ("add_mul", {"Input Dims": [[[1]], "x"], "kernel_num_gb": 1e300}, None),
    ],
)
def test_bandwidth_is_given_where_the_bytes_are_known(tmp_path, name, args, moved):
    name = f"triton_poi_fused_{name}_0"
    args = {"Input type": ["float", "c10::BFloat16", "Scalar"], **args}
    events = [
        operator(name, 0, 10, shapes=[[10, 100], [1000], []], args=args),
        launch(1, 2, 8),
        kernel(name, 1, 10, 12),
        # Replayed from a graph, it has no operator to tell its bytes.
        launch(2, 20, 30, name="cudaGraphLaunch"),
        kernel(name, 2, 30, 80),
    ]
    [row] = kernels(profile_of(tmp_path, events), KernelParameters()).rows
    assert row.fused_operators.startswith("add, ")
    assert row.bytes_per_second == (moved and moved / 2e-6)
