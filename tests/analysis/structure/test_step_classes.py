"""Classes of steps. The recorded traces hold what scripts/samples/record_generate.py planted."""

import gzip
import json

import pytest

from tests.analysis.jobs import IN_PROCESS, RECORDED, SAMPLES, STEP, repeat, work
from tests.support.command import multiprof, result_of
from tests.support.traces import US, event, launch, operator, step, write_trace

GENERATE = RECORDED / "torch213-gpt2-generate"
NODE = "autograd::engine::evaluate_function: MmBackward0"
PREFILL, DECODE = "step[EXTEND bs=2 toks=500]", "step[DECODE bs=32]"


def classes(path, *flags):
    rows = result_of("steps", path, *flags)["rows"]
    return {row["name"]: (row["calls"], row["tokens"]) for row in rows}


def server(path, prefill=60_000, decode=5_000, prefill_name=PREFILL):
    """A prefill is one GEMM. A decode waits half its time for the host, then runs attention."""
    events, start = [], 0
    for is_prefill in ([True] + [False] * 5) * 4:
        end = start + (prefill if is_prefill else decode)
        launched = start if is_prefill else (start + end) // 2
        events.append(event("user_annotation", prefill_name if is_prefill else DECODE, start, end))
        events.append(operator("aten::mm" if is_prefill else "aten::sdpa", start, launched + 5))
        kernel = "sgemm" if is_prefill else "flash_fwd_kernel"
        events += work(kernel, launched + 10, end, launched=(launched, launched + 5))
        events.append(launch(10**6 + start, launched + 6, end, name="cudaDeviceSynchronize"))
        start = end
    return write_trace(path, events)


def test_generate_has_a_prefill_for_each_prompt_and_a_decode_for_each_later_token():
    assert classes(GENERATE) == {"prefill": (2, 2 * 48 + 96), "decode": (8, 4 * 2 + 4)}
    steps = result_of("overview", GENERATE)["steps"]
    assert [each["batch_size"] for each in steps] == [2] * 5 + [1] * 5


def test_generate_without_shapes_has_classes_but_no_tokens(tmp_path):
    trace = json.loads(gzip.decompress(next(GENERATE.iterdir()).read_bytes()))
    for each in trace["traceEvents"]:
        each.get("args", {}).pop("Input Dims", None)
    path = write_trace(tmp_path / "no-shapes.json", trace["traceEvents"])
    assert classes(path) == {"prefill": (2, None), "decode": (8, None)}


def lookups(path, *tables, then="aten::softmax"):
    """Each step looks the indices of each (table, indices) up."""

    def one_step(_):
        calls = [
            operator("aten::embedding", 100 * at, 100 * at + 90, shapes=list(shapes))
            for at, shapes in enumerate(tables)
        ]
        return [*calls, operator(then, 1000, 2000)]

    return write_trace(path, repeat(one_step))


@pytest.mark.parametrize(
    "other",
    [([256, 64], [1, 32]), ([32, 8], [32, 32]), ([2, 64], [8, 32])],
    ids=["positions", "relative positions", "types"],
)
def test_a_small_vocabulary_still_gives_the_tokens(tmp_path, other):
    path = lookups(tmp_path / "a.json", other, ([65, 64], [8, 32]))
    assert classes(path) == {"step": (3, 3 * 8 * 32)}


def test_a_recommenders_lookups_are_no_decode(tmp_path):
    table = ([5000, 16], [256, 1])
    assert classes(lookups(tmp_path / "a.json", table)) == {"decode": (3, 3 * 256)}
    assert classes(lookups(tmp_path / "b.json", table, then="aten::sigmoid")) == {"step": (3, None)}


def test_a_server_that_mostly_idles_is_judged_by_its_work(tmp_path):
    names = [DECODE] * 2 + ["step[IDLE bs=0]"] * 5
    events = [
        each
        for at, name in enumerate(names)
        for each in (
            event("user_annotation", name, at * 100, at * 100 + 100),
            operator("aten::mm", at * 100 + 1, at * 100 + 99),
        )
    ]
    typical = result_of("overview", write_trace(tmp_path / "a.json", events))["typical"]
    assert typical["step_class"] == "decode"


def test_a_trainer_is_judged_by_its_training_steps():
    path = RECORDED / "torch213-gpt2-validation"
    assert classes(path) == {"train": (5, 5 * 4 * 32), "validation": (2, 2 * 8 * 32)}
    overview = result_of("overview", path)
    times = [each["duration_ns"] for each in overview["steps"] if each["step_class"] == "train"]
    assert overview["typical"]["duration_ns"] == pytest.approx(sum(times) / 5, abs=1)
    names = [row["name"] for row in result_of("operators", path, "--step-class=validation")["rows"]]
    assert "aten::embedding" in names
    assert not any("Backward" in name for name in names)


def test_validation_inside_a_training_step_is_told_apart_and_stays_a_finding(tmp_path):
    def one_step(length):
        batches = [
            [operator(IN_PROCESS, t, t + 10), operator("aten::mm", t + 10, t + STEP - 100)]
            for t in range(0, length, STEP)
        ]
        return [*(e for batch in batches for e in batch), operator(NODE, length - 100, length)]

    path = write_trace(tmp_path / "a.json", repeat(one_step, [9 * STEP, STEP] * 2 + [9 * STEP]))
    assert classes(path) == {"mixed": (3, None), "train": (2, None)}
    headline = result_of("overview", path)["headline"]
    assert headline.startswith("Steps differ by class: mixed 90 ms (93% of the time), train 10 ms")
    assert result_of("findings", path)["rows"][0]["rule"] == "outlier-step"


def test_a_step_cut_off_before_its_backward_pass_is_no_validation(tmp_path):
    def one_step(length):
        forward = [operator("aten::mm", t, t + 90) for t in range(0, min(length, 5000), 100)]
        return forward + [operator(NODE, 6000, 9000)] * (length == STEP)

    path = write_trace(tmp_path / "a.json", repeat(one_step, [STEP] * 3 + [1000]))
    assert classes(path) == {"train": (4, None)}


def test_a_step_without_a_forward_pass_is_no_validation_and_stays_a_finding(tmp_path):
    def one_step(length):
        if length > STEP:
            return [operator("aten::copy_", t, t + 90) for t in range(0, 300, 100)]
        return [
            operator("aten::mm", 0, 90),
            operator("aten::relu", 90, 99),
            operator(NODE, 99, 999),
        ]

    path = write_trace(tmp_path / "a.json", repeat(one_step, [STEP, STEP, 5 * STEP, STEP, STEP]))
    assert classes(path) == {"train": (4, None), "other": (1, None)}
    assert "outlier-step" in [row["rule"] for row in result_of("findings", path)["rows"]]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["my_prefill", "decode 1", "decode 2"], {"prefill": (1, None), "decode": (2, None)}),
        (["decode", "decode", "decoder"], {"step": (3, None)}),
        ([PREFILL, DECODE, "x"], {"prefill": (1, 500), "decode": (1, 32), "other": (1, None)}),
    ],
)
def test_ranges_inside_the_profilers_steps_give_the_class(tmp_path, names, expected):
    events = []
    for at, name in enumerate(names):
        events += [step(at, at * 100, at * 100 + 100), operator(name, at * 100 + 1, at * 100 + 99)]
    assert classes(write_trace(tmp_path / "a.json", events)) == expected


def test_each_class_has_its_times_tokens_and_kernels(tmp_path):
    result = result_of("steps", server(tmp_path / "a.json"))
    prefill, decode = result["rows"]
    assert (prefill["median_ns"], prefill["tokens"]) == (60_000 * US, 2000)
    assert (decode["p99_ns"], decode["tokens_per_second"]) == (5000 * US, pytest.approx(6400))
    assert decode["breakdown_ns"]["kernel"] == 2490 * US
    mix = [(row["step_class"], row["family"], row["time_ns"]) for row in result["kernel_mix"]]
    assert mix == [("prefill", "gemm", 59_990 * US), ("decode", "attention", 2490 * US)]


def test_the_headline_findings_and_predictions_are_of_one_class(tmp_path):
    path = server(tmp_path / "a.json")
    headline = result_of("overview", path)["headline"]
    assert headline.startswith("A decode step takes 5 ms; the device idles for 50% of it.")
    assert headline.endswith("Other steps: prefill 60 ms (71% of the time).")
    findings = result_of("findings", path)
    assert "launch-bound" in [row["rule"] for row in findings["rows"]]
    assert "step-class" in [warning["code"] for warning in findings["warnings"]]
    assert " in the decode steps" in findings["headline"]
    assert result_of("whatif", path)["headline"].startswith("The decode step takes 5 ms")
    assert result_of("critical-path", path)["headline"].startswith("A decode step takes 5 ms")
    of_prefill = result_of("findings", path, "--step-class=prefill")
    assert of_prefill["duration_ns"] == 60_000 * US
    assert "launch-bound" not in [row["rule"] for row in of_prefill["rows"]]
    for name, expected in (("prefill", 30_005), ("decode", 3755), ("all", 8130)):
        result = result_of("whatif", path, "--change=kernels=0.5", "--step-class", name)
        assert result["predicted_ns"] == pytest.approx(expected * US, rel=0.005)


def test_a_prefills_wait_for_the_device_is_not_charged_to_decode(tmp_path):
    rows = result_of("findings", server(tmp_path / "a.json"))["rows"]
    (found,) = (row for row in rows if row["rule"] == "blocking-sync")
    # The last decode's wait holds nothing up, so 19 of the 20 count.
    assert found["evidence"][0] == "`cudaDeviceSynchronize` waits there for 2.37 ms per step."


def test_tables_hold_every_class_unless_one_is_chosen(tmp_path):
    path = server(tmp_path / "a.json")
    rows = result_of("kernels", path)["rows"]
    assert [row["critical_ns"] for row in rows] == [row["total_ns"] for row in rows]
    assert len(rows) == 2
    of_decode = result_of("kernels", path, "--step-class=decode")
    assert [(row["calls"], row["share"]) for row in of_decode["rows"]] == [(20, 1)]
    assert [row["name"] for row in of_decode["families"]] == ["attention"]


def test_a_step_whose_name_has_no_number_is_chosen_by_its_place(tmp_path):
    events = [operator(PREFILL, 0, 100), operator(DECODE, 100, 200), operator("aten::mm", 110, 120)]
    rows = result_of("operators", write_trace(tmp_path / "a.json", events), "--step=2")["rows"]
    assert {row["name"] for row in rows} == {DECODE, "aten::mm"}


def test_an_unknown_class_is_refused_with_the_known_ones(tmp_path):
    done = multiprof("kernels", server(tmp_path / "a.json"), "--step-class=train")
    assert done.status == 2
    assert "its classes: prefill, decode" in done.errors


def test_a_faster_decode_hides_no_slower_prefill(tmp_path):
    before, after = server(tmp_path / "a.json"), server(tmp_path / "b.json", 90_000, 4_000)
    result = result_of("compare", before, after)
    assert (result["step_class"], result["verdict"], result["ratio"]) == ("decode", "faster", 0.8)
    assert result["headline"].endswith("Prefill steps are slower (50% more time).")
    assert multiprof("compare", before, after, "--fail-above=5%").status == 1
    assert multiprof("compare", before, after, "--fail-above=5%", "--step-class=decode").status == 0
    assert result_of("compare", before, after, "--step-class=prefill")["ratio"] == 1.5


def test_a_class_with_other_token_counts_gets_no_verdict(tmp_path):
    before = server(tmp_path / "a.json")
    after = server(tmp_path / "b.json", 120_000, prefill_name="step[EXTEND bs=2 toks=1000]")
    prefill, _ = result_of("compare", before, after)["classes"]
    assert (prefill["ratio"], prefill["verdict"]) == (2, "unclear")
    warnings = result_of("compare", before, after, "--step-class=prefill")["warnings"]
    assert any("500 tokens in the baseline and 1,000" in each["message"] for each in warnings)


def test_the_serving_samples_classes_add_up_to_its_kernels():
    path = SAMPLES / "synthetic-llm-serving"
    names = classes(path)
    assert set(names) == {"prefill", "mixed", "decode"}
    parts = [result_of("kernels", path, "--step-class", name)["total_ns"] for name in names]
    in_steps = result_of("kernels", path, "--within=execute_*")["total_ns"]
    assert sum(parts) == in_steps
