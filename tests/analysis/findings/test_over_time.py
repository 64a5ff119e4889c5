"""Steps that stall, alternate or grow, in synthetic jobs."""

import pytest

from tests.analysis.jobs import IN_PROCESS, STEP, findings_of, repeat, work
from tests.support.traces import US, operator

NODE = "autograd::engine::evaluate_function: MmBackward0"


def computing(length):
    return work("gemm", 1, length)


def served(names):
    return lambda number, start, end: operator(names[number], start, end)


def test_validation_in_every_other_step_is_named(tmp_path):
    def one_step(length):
        batches = [
            [operator(IN_PROCESS, t, t + 10), operator("aten::mm", t + 10, t + STEP - 100)]
            for t in range(0, length, STEP)
        ]
        return [*(e for batch in batches for e in batch), operator(NODE, length - 100, length)]

    found = findings_of(tmp_path, repeat(one_step, [9 * STEP, STEP] * 2 + [9 * STEP]))
    assert found["outlier-step"].saving_ns == 24 * STEP * US // 5
    assert found["outlier-step"].evidence[0].startswith("It runs 9 batches in place of 1")
    assert "Validate less often" in found["outlier-step"].change


def test_the_step_that_applies_accumulated_gradients_is_no_outlier(tmp_path):
    def one_step(length):
        update = [operator("Optimizer.step#SGD.step", 10, length)] * (length > STEP)
        return computing(length) + update

    assert "outlier-step" not in findings_of(tmp_path, repeat(one_step, [STEP, STEP, 3 * STEP] * 3))


@pytest.mark.parametrize(
    ("names", "is_stall"),
    [
        ([f"step[DECODE bs={30 + n}]" for n in range(6)], True),
        ([f"execute_context_0(0)_generation_{n + 8}({n + 8})" for n in range(6)], True),
        ([f"step[EXTEND bs=1 toks={n}]" for n in (99, 100, 101, 2100, 98, 97)], False),
        (
            [f"execute_context_{int(n == 3)}({int(n == 3)})_generation_8(8)" for n in range(6)],
            False,
        ),
    ],
)
def test_a_server_s_stall_is_found_unless_the_step_was_larger(tmp_path, names, is_stall):
    events = repeat(computing, [STEP] * 3 + [21 * STEP] + [STEP] * 2, served(names))
    found = findings_of(tmp_path, events).get("outlier-step")
    assert (found is not None and "21 times the usual step" in found.message) == is_stall
    assert is_stall or found is None


@pytest.mark.parametrize(
    ("lengths", "rules"),
    [
        ([114, 183, 309, 395, 542, 545, 476, 478], ["slowing-steps"]),
        (range(100, 300), ["slowing-steps"]),
        ([100, 101, 102, 103, 104, 105], []),
        ([100, 101, 102, 103, 104, 500], ["outlier-step"]),
    ],
)
def test_steps_that_grow(tmp_path, lengths, rules):
    assert list(findings_of(tmp_path, repeat(computing, [n * 100 for n in lengths]))) == rules
