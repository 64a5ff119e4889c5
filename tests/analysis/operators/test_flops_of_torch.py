"""Records with the real torch, and holds our FLOPs against its two counters."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from tensorboard_multiprof.analysis.operators.roofline import EfficiencyParameters, efficiency
from tensorboard_multiprof.analysis.operators.table import OperatorParameters, operators
from tensorboard_multiprof.knowledge.flops.torch_rules import OPERATOR_RULES, work_of_call
from tests.support.traces import read_file

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
F = torch.nn.functional


def tensor(*shape, grad=True):
    return torch.ones(shape, requires_grad=grad)


@pytest.fixture
def record(tmp_path):
    def run(function):
        with torch.profiler.profile(record_shapes=True, with_flops=True) as recording:
            function()
        recording.export_chrome_trace(str(tmp_path / "trace.json"))
        return read_file(tmp_path / "trace.json"), recording

    return run


def flops_by_name(profile):
    return {
        row.name: row.flops for row in operators(profile, OperatorParameters()).rows if row.flops
    }


def counted_by_torch(function):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        function()
    return counter.get_total_flops()


def test_each_operator_has_the_flops_of_with_flops(record):
    def model():
        image = F.conv2d(tensor(2, 4, 15, 11), tensor(6, 2, 3, 2), None, (2, 3), (1, 0), 1, 2)
        hidden = F.linear(image.flatten(1), tensor(5, image[0].numel()), tensor(5))
        (hidden @ tensor(5, 3)) * tensor(2, 3) + tensor(3)
        torch.baddbmm(tensor(7, 2, 5), tensor(7, 2, 3), tensor(7, 3, 5))

    profile, recording = record(model)
    expected = {row.key: row.flops for row in recording.key_averages() if row.flops}
    assert len(expected) == 6
    assert flops_by_name(profile) == expected


FORWARD = {
    "strided": lambda: F.conv2d(tensor(2, 3, 17, 12), tensor(4, 3, 3, 5), tensor(4), (2, 3), 1),
    "dilated": lambda: F.conv2d(tensor(2, 3, 17, 12), tensor(4, 3, 3, 3), dilation=(3, 2)),
    "same": lambda: F.conv2d(tensor(2, 3, 9, 8), tensor(4, 3, 3, 3), padding="same"),
    "unbatched": lambda: F.conv2d(tensor(3, 9, 8), tensor(4, 3, 3, 3)),
    "first layer": lambda: F.conv2d(tensor(2, 3, 9, 8, grad=False), tensor(4, 3, 3, 3)),
    "frozen": lambda: F.conv2d(tensor(2, 3, 9, 8), tensor(4, 3, 3, 3, grad=False)),
    "1d": lambda: F.conv1d(tensor(2, 3, 19), tensor(4, 3, 5), stride=2),
    "3d": lambda: F.conv3d(tensor(2, 3, 7, 6, 5), tensor(4, 3, 3, 2, 1), stride=2),
    "transposed": lambda: F.conv_transpose2d(tensor(2, 3, 5, 6), tensor(3, 4, 3, 3), None, 2, 1, 1),
    "linear": lambda: F.linear(tensor(2, 7, 5), tensor(3, 5), tensor(3)),
    "broadcast": lambda: tensor(2, 1, 4, 5) @ tensor(3, 5, 6),
    "einsum": lambda: torch.einsum("bij,bkj->bik", tensor(2, 4, 5), tensor(2, 3, 5)),
}


@pytest.mark.parametrize("case", FORWARD)
def test_a_training_pass_adds_up_to_the_flop_counter(record, case):
    def train():
        FORWARD[case]().sum().backward()

    result = efficiency(record(train)[0], EfficiencyParameters())
    assert result.warnings == []
    assert sum(row.flops for row in result.rows) == counted_by_torch(train) > 0


def test_each_gradient_of_a_grouped_convolution_costs_its_forward_pass(record):
    def forward():
        return F.conv2d(tensor(2, 8, 9, 9), tensor(12, 2, 3, 3), stride=2, groups=4)

    flops = flops_by_name(record(lambda: forward().sum().backward())[0])
    once = counted_by_torch(forward)
    assert flops == {"aten::conv2d": once, "aten::convolution_backward": 2 * once}


@pytest.mark.parametrize("causal", [False, True])
def test_attention_follows_the_flop_counter_s_formulas(record, causal):
    from torch.utils.flop_counter import sdpa_backward_flop_count, sdpa_flop_count

    query, key = (2, 4, 16, 8), (2, 2, 24, 8)

    def attend():
        inputs = tensor(*query), tensor(*key), tensor(*key)
        F.scaled_dot_product_attention(*inputs, is_causal=causal, enable_gqa=True).sum().backward()

    result = efficiency(record(attend)[0], EfficiencyParameters())
    assert sorted(row.flops for row in result.rows) == [
        sdpa_flop_count(query, key, key),
        sdpa_backward_flop_count(query, query, key, key),
    ]
    assert [warning.code for warning in result.warnings] == ["causal-attention"] * causal


def test_autocast_counts_once_and_in_the_type_that_ran(record):
    left, right = tensor(8, 16), tensor(16, 4)

    def multiply():
        with torch.autocast("cpu", torch.bfloat16):
            torch.mm(left, right)

    (row,) = efficiency(record(multiply)[0], EfficiencyParameters()).rows
    assert (row.calls, row.precision, row.flops) == (1, "bf16", 2 * 8 * 16 * 4)
    assert row.moved_bytes == 2 * (8 * 16 + 16 * 4 + 8 * 4)


@pytest.mark.parametrize("case", ["strided", "same", "transposed"])
def test_a_convolution_moves_its_inputs_and_its_output(record, case):
    inputs = {"strided": 1224 + 180 + 4, "same": 432 + 108, "transposed": 180 + 108}[case]
    (row,) = efficiency(record(FORWARD[case])[0], EfficiencyParameters()).rows
    assert row.moved_bytes == 4 * (inputs + FORWARD[case]().numel())


def test_every_operator_of_the_flop_counter_has_a_rule():
    from torch.utils.flop_counter import flop_registry

    names = {str(operator).replace(".", "::") for operator in flop_registry}
    assert {name for name in names if name.startswith("aten::")} <= OPERATOR_RULES.keys()


def meta(*shape, dtype=torch.bfloat16):
    """Operators that only a GPU can run are still recorded for tensors without data."""
    return torch.empty(shape, dtype=dtype, device="meta")


def work_of_outermost(profile, name):
    events = profile.events
    calls = np.flatnonzero(events.name == events.names.index(name))
    first = calls[events.start[calls].argmin()]
    return work_of_call(name, events.detail_table[events.details[first]])


@pytest.mark.parametrize("kernel", ["flash", "efficient"])
def test_a_kernel_s_own_attention_operators_have_tokens_before_heads(record, kernel):
    from torch.utils.flop_counter import sdpa_backward_flop_count, sdpa_flop_count

    query, key, extra = meta(2, 32, 4, 8), meta(2, 48, 4, 8), meta(2, 4, 32, dtype=torch.float32)
    lengths = None, None, 32, 48

    def attend():
        aten, inputs = torch.ops.aten, (query, key, key)
        if kernel == "flash":
            aten._flash_attention_forward(*inputs, *lengths, 0.0, True, False)
            aten._flash_attention_backward(
                query, *inputs, query, extra, *lengths, 0.0, True, extra, extra
            )
        else:
            aten._efficient_attention_forward(*inputs, None, *lengths, 0.0, 1)
            aten._efficient_attention_backward(
                query, *inputs, None, query, *lengths, extra, 0.0, extra, extra, 1, False
            )

    profile = record(attend)[0]
    forward, backward = (
        work_of_outermost(profile, f"aten::_{kernel}_attention_{way}")
        for way in ("forward", "backward")
    )
    shapes = (2, 4, 32, 8), (2, 4, 48, 8), (2, 4, 48, 8)
    assert forward.flops == sdpa_flop_count(*shapes)
    assert backward.flops == sdpa_backward_flop_count(shapes[0], *shapes)
    assert (forward.is_causal, backward.is_causal) == (True, True)


@pytest.mark.parametrize(
    ("sequences", "longest", "products"), [(1, 64, 48 * 48), (3, 16, 3 * 16 * 16), (3, 20, None)]
)
def test_packed_sequences_count_only_where_their_lengths_follow(
    record, sequences, longest, products
):
    tokens, offsets = meta(48, 4, 8), meta(sequences + 1, dtype=torch.int32)
    arguments = tokens, tokens, tokens, offsets, offsets, longest, longest, 0.0, False, False
    profile = record(lambda: torch.ops.aten._flash_attention_forward(*arguments))[0]
    work = work_of_outermost(profile, "aten::_flash_attention_forward")
    assert (work and work.flops) == (products and 2 * products * 4 * (8 + 8))


def test_a_backend_s_convolution_called_directly(record):
    image, weight = tensor(2, 3, 17, 12), tensor(4, 3, 3, 5)

    def convolve():
        torch.ops.aten._slow_conv2d_forward(image, weight, [3, 5], tensor(4), [2, 3], [1, 0])

    expected = counted_by_torch(lambda: F.conv2d(image, weight, None, (2, 3), (1, 0)))
    assert flops_by_name(record(convolve)[0]) == {"aten::_slow_conv2d_forward": expected}


@pytest.mark.parametrize(
    ("left", "right", "offsets"),
    [
        ((2, 16, 32), (2, 32, 8), None),
        ((24, 32), (2, 32, 8), [8, 24]),
        ((2, 16, 32), (32, 24), [8, 24]),
        ((16, 32), (32, 8), [8, 32]),
    ],
)
def test_a_grouped_product_is_the_sum_of_its_groups(record, left, right, offsets):
    inputs = [torch.ones(shape, dtype=torch.bfloat16) for shape in (left, right)]
    ends = offsets and torch.tensor(offsets, dtype=torch.int32)
    profile, recording = record(lambda: torch._grouped_mm(*inputs, ends))
    # On a CPU it multiplies group by group, and torch counts those products.
    groups = [row.flops for row in recording.key_averages() if row.key.endswith("mm")]
    (row,) = efficiency(profile, EfficiencyParameters()).rows
    assert (row.name, row.flops) == ("aten::_grouped_mm", sum(groups))
    result = torch._grouped_mm(*inputs, ends)
    assert row.moved_bytes == 2 * sum(each.numel() for each in (*inputs, result))


def test_both_forms_of_a_scaled_product(record):
    left, right = (torch.ones(rows, 32).to(torch.float8_e4m3fn) for rows in (16, 48))
    scale, whole = torch.ones(()), F.ScalingType.TensorWise

    def old():
        torch._scaled_mm(left, right.t(), scale, scale, out_dtype=torch.bfloat16)

    def both():
        old()
        F.scaled_mm(left, right.t(), scale, whole, scale, whole)

    rows = efficiency(record(both)[0], EfficiencyParameters()).rows
    assert {row.name: (row.flops, row.precision) for row in rows} == dict.fromkeys(
        ("aten::_scaled_mm", "aten::_scaled_mm_v2"), (counted_by_torch(old), "fp8")
    )


def test_matrix_operators_without_a_rule_are_named(record):
    def model():
        torch.nn.LSTM(8, 8)(tensor(4, 2, 8))
        tensor(8, 8) @ tensor(8)
        torch.nn.GRU(8, 8)(tensor(4, 2, 8))  # It calls addmm, which counts.
        F.interpolate(tensor(1, 1, 4), scale_factor=2, mode="linear").cummax(0)

    (warning,) = efficiency(record(model)[0], EfficiencyParameters()).warnings
    assert set(re.findall(r"aten::\w+", warning.message)) == {"aten::mkldnn_rnn_layer", "aten::mv"}


def test_a_job_on_the_cpu_of_a_machine_with_a_gpu_keeps_its_speed(record, tmp_path):
    record(lambda: (FORWARD["linear"](), FORWARD["strided"]()))
    path = tmp_path / "trace.json"
    devices = {"deviceProperties": [{"id": 0, "name": "NVIDIA A10"}]}
    path.write_text(json.dumps(json.loads(path.read_text()) | devices))
    result = efficiency(read_file(path), EfficiencyParameters())
    assert (result.basis, [row.tflops > 0 for row in result.rows]) == ("host", [True, True])


SHARDED_JOB = """
import sys, torch
from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

torch.distributed.init_process_group("fake", rank=0, world_size=4, store=FakeStore())
mesh = init_device_mesh("cpu", (4,))

def spread(placement, *shape):
    return DTensor.from_local(torch.ones(shape), mesh, [placement])

linear = spread(Replicate(), 8, 16), spread(Shard(0), 4, 16), spread(Shard(0), 4)
images, weight = spread(Shard(0), 2, 3, 8, 8), spread(Replicate(), 4, 3, 3, 3)
with torch.profiler.profile(record_shapes=True) as recording:
    for _ in range(2):  # The first call of each also tries the operator out on the global shape.
        torch.nn.functional.linear(*linear)
        torch.nn.functional.conv2d(images, weight, padding=1)
        images * images
recording.export_chrome_trace(sys.argv[1])
"""


def test_a_dtensor_counts_this_rank_s_shard(tmp_path):
    path = tmp_path / "trace.json"
    subprocess.run([sys.executable, "-c", SHARDED_JOB, path], check=True)
    assert flops_by_name(read_file(path)) == {
        "aten::addmm": 2 * (2 * 8 * 16 * 4),
        "aten::convolution": 2 * (2 * 2 * 8 * 8 * 4 * 27),
        "aten::mul": 2 * (2 * 3 * 8 * 8),
    }


def test_a_call_through_a_dispatch_mode_counts_once(record):
    def train():
        FORWARD["strided"]().sum().backward()

    expected = []
    profile = record(lambda: expected.append(counted_by_torch(train)))[0]
    assert [sum(row.flops for row in efficiency(profile, EfficiencyParameters()).rows)] == expected


def test_what_the_compiler_traces_is_no_work(record):
    left, right = tensor(8, 16, grad=False), tensor(16, 4, grad=False)
    multiply = torch.compile(lambda: left @ right, backend="aot_eager")
    (row,) = efficiency(record(multiply)[0], EfficiencyParameters()).rows
    assert (row.calls, row.flops) == (1, 2 * 8 * 16 * 4)
