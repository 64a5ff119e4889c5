import io
import itertools
import json
import runpy
import sys
import time
from pathlib import Path

import pytest
import torch

import tensorboard_multiprof
from tensorboard_multiprof import MultiprofError, ProfileWarning
from tensorboard_multiprof.record.benchmark.benchmarking import benchmark
from tests.support.command import result_of

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[3] / "examples" / "dot_product.py"


@pytest.fixture
def quick(tmp_path):
    """Returns the saved file's content."""

    def run(variants, inputs=(), **options):
        options = {"logdir": tmp_path, "seconds": 0.002, "traces": False, **options}
        return json.loads(benchmark(variants, inputs, **options).read_bytes())

    return run


def test_the_example_gives_timings_and_traces_that_compare_can_judge(tmp_path, monkeypatch, capsys):
    def briefly(*arguments, **options):
        return benchmark(*arguments, **{**options, "seconds": 0.002, "devices": ["cpu"]})

    monkeypatch.setitem(vars(tensorboard_multiprof), "benchmark", briefly)
    runpy.run_path(str(EXAMPLE))["main"](str(tmp_path))
    (path,) = tmp_path.glob("dot-product/*.json")
    result = result_of("benchmarks", path)
    assert result["warnings"] == []
    assert result["headline"] in capsys.readouterr().out
    rows = {(row["size"], row["passes"], row["name"]): row for row in result["rows"]}
    passes = ["forward", "forward + backward"]
    assert list(rows) == list(itertools.product(["64×64", "500×500"], passes, ["mul, sum", "bmm"]))

    listed = result_of("list", tmp_path)["rows"]
    assert len({row["run"] for row in listed}) == len(listed) == 9
    plain, bmm = (path.parent / rows["64×64", passes[1], n]["trace"] for n in ("mul, sum", "bmm"))
    assert len(result_of("overview", bmm)["steps"]) == 10
    calls = {row["name"]: row["calls"] for row in result_of("operators", bmm)["rows"]}
    assert calls["aten::bmm"] == 30
    assert "aten::bmm" in [row["name"] for row in result_of("compare", plain, bmm)["rows"]]


class SlowBackward(torch.autograd.Function):
    @staticmethod
    def forward(context, values):
        return values.clone()

    @staticmethod
    def backward(context, gradient):
        time.sleep(0.002)
        return gradient


def test_backward_is_part_of_the_second_pass_alone(quick, monkeypatch):
    """On a clock that only sleeping moves."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))

    def variant(values):
        time.sleep(0.001)
        return SlowBackward.apply(values)

    forward, both = quick({"a": variant}, torch.ones(2), seconds=1)["measurements"]
    assert forward["samples_ns"] == pytest.approx([1e6] * 20)
    assert both["samples_ns"] == pytest.approx([3e6] * 20)
    assert (forward["calls_per_sample"], both["passes"]) == (50, "forward + backward")


def test_variants_take_turns_with_the_threads_of_each_case(quick):
    calls, before = [], torch.get_num_threads()
    variants = {n: lambda n=n: calls.append((torch.get_num_threads(), n)) for n in "ab"}
    saved = quick(variants, threads=[1, 2])
    turns = [turn for turn, _ in itertools.groupby(calls)]
    assert all(turns.count((threads, name)) >= 4 for threads in (1, 2) for name in "ab")
    assert [each["threads"] for each in saved["measurements"]] == [1, 1, 2, 2]
    assert torch.get_num_threads() == before


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda x: x.sum(1) * 1.01, "result of b is not that of a .*apart"),
        (lambda x: x.sum(1, keepdim=True), r"shape is \[4, 1\], not \[4\]"),
        (lambda x: x.sum(1) / 0, "NaN or infinity"),
        (lambda x: (x.sum(1), x), "number of values is 2, not 1"),
        (lambda x: None, "it is a NoneType"),
        (lambda x: (2 * x - x.detach()).sum(1), "gradient of b"),
    ],
)
def test_results_that_differ_are_pointed_out_then_and_later(quick, tmp_path, other, message):
    with pytest.warns(ProfileWarning, match=message):
        quick({"a": lambda x: x.sum(1), "b": other}, torch.rand(4, 8) + 1)
    assert [w["code"] for w in result_of("benchmarks", tmp_path)["warnings"]] == ["results-differ"]


def test_rounding_and_random_numbers_are_no_difference(quick):
    dropout, values = torch.nn.functional.dropout, torch.randn(8, 500)
    variants = {
        "a": lambda x: dropout(x).mean(1).softmax(0),
        "b": lambda x: dropout(x).double().flip(1).mean(1).softmax(0),
    }
    assert quick(variants, values)["differences"] == []
    with pytest.warns(ProfileWarning, match="apart"):
        quick(variants, values, tolerance=0)


def test_the_users_tensors_and_modules_are_left_as_they_were(quick):
    layer, values, strides = torch.nn.Linear(4, 2), torch.ones(3, 8)[:, ::2], set()
    gradients = []
    layer.weight.register_hook(gradients.append)
    quick({"layer": layer}, values)
    assert len(gradients) > 5 and layer.weight.grad is None and not values.requires_grad
    quick({"in place": lambda x: strides.add(x.add_(1).stride())}, values, backward=False)
    assert values.eq(1).all() and strides == {(8, 2)}


def test_a_failure_names_the_variant_and_keeps_the_finished_cases(quick, tmp_path):
    with pytest.raises(MultiprofError, match=r"view failed \(size 3"):
        quick({"view": lambda x: x.view(2, -1)}, torch.ones, sizes=[4, 3])
    assert {row["size"] for row in result_of("benchmarks", tmp_path)["rows"]} == {"4"}


def test_odd_names_get_folders_of_their_own_inside_the_logdir(quick, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    variants = dict.fromkeys(["a*b", "A@b", "../µ"], torch.neg)
    saved = quick(variants, torch.ones(2), name="../..", backward=False, traces=True)
    traces = {(tmp_path / "unnamed" / each["trace"]).resolve() for each in saved["measurements"]}
    assert traces == set(tmp_path.resolve().rglob("*.gz"))
    assert len({str(path).lower() for path in traces}) == 3


@pytest.mark.parametrize(
    ("variants", "options", "message"),
    [
        ([torch.neg], {}, "must name each function"),
        ({"a": "a + b"}, {}, "must be a function"),
        ({"a": torch.neg}, {"sizes": [1]}, "inputs must be a function"),
        ({"a": torch.neg}, {"threads": [0]}, "above 0"),
        ({"a": torch.neg}, {"threads": [1, 1]}, "none twice"),
        ({"a": torch.neg}, {"devices": ["abacus"]}, "abacus cannot be used"),
        ({"a": torch.neg}, {"seconds": 0}, "seconds must be above 0"),
        ({"a": torch.relu_}, {}, "Try backward=False"),
    ],
)
def test_mistakes_get_a_clear_message(quick, variants, options, message):
    with pytest.raises(MultiprofError, match=message):
        quick(variants, torch.ones(2), **options)


def test_it_will_not_time_a_running_profiler(quick):
    with torch.autograd.profiler.profile(), pytest.raises(MultiprofError, match="is running"):
        quick({"a": torch.neg}, torch.ones(2))
