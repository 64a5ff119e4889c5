import pytest

from tensorboard_multiprof.knowledge.server_steps import batch_in


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("execute_context_2(900)_generation_0(0)", ("prefill", 2, 900)),
        ("execute_context_1(700_490000)_generation_0(0)", ("prefill", 1, 700)),
        ("execute_context_1(500)_generation_7(7)", ("mixed", 8, 507)),
        ("execute_context_0(0)_generation_8(24)", ("decode", 8, 24)),
        ("execute_context_0(0)_generation_0(0)", ("idle", 0, 0)),
        (
            "execute_9_context_0(sq0sk0sqsq0sqsk0)_generation_9(sq9sk70sqsq9sqsk70)",
            ("decode", 9, 9),
        ),
        ("execute_new_0_cached_12", ("decode", 12, None)),
        ("step[EXTEND bs=2 toks=500]", ("prefill", 2, 500)),
        ("step[DECODE bs=16]", ("decode", 16, 16)),
        ("step[DECODE bs=4 g_sq=8 g_sqsq=16 g_sqsk=9 g_sk=9 forward_id=77]", ("decode", 4, 8)),
        ("step[MIXED bs=9]", ("mixed", 9, None)),
        ("step[MIXED bs=9 c_sq=500 c_sqsq=1 c_sk=2 g_sq=8 g_sk=3]", ("mixed", 9, 508)),
        ("step[TARGET_VERIFY bs=4]", ("verify", 4, None)),
        ("step[DRAFT_LOOP raw_bs=3 bs=4 topk=1]", ("draft", 3, None)),
        ("execute_model", None),
        ("step[<b>]", None),
    ],
)
def test_a_step_name_tells_class_requests_and_tokens(name, expected):
    assert batch_in(name) == expected
