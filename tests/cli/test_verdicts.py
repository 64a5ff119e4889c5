"""When a comparison gives a verdict, and of which recordings. Traces made here are synthetic."""

import json
import marshal
import shutil
from pathlib import Path

import pytest

from tests.support.command import multiprof, result_of
from tests.support.nsys_export import Export
from tests.support.traces import US, event, kernel, launch, operator, step, write_trace

RECORDED = Path(__file__).parents[1] / "data" / "recorded"
LAYER = ("sgemm_tn", "softmax_forward", "sgemm_nn", "gelu_elementwise")
MODEL = ("embedding_index", *LAYER * 3, "logits_reduce")
SECOND = 1_000_000


def table(path, **rows):
    """An nsys summary. Each kernel has its calls, and the ns of one."""
    header = "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns)"
    whole = sum(calls * time for calls, time in rows.values())
    lines = [
        f"{100 * calls * t / whole:.1f},{calls * t},{calls},{t},{t},{t},{t},0,{name}"
        for name, (calls, t) in rows.items()
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([f"{header},Name", *lines]))
    return path


def passes(path, count, each=10, *, kernels=MODEL, mark=None, per_mark=1):
    """Passes through kernels of `each` µs. A range named `mark` holds `per_mark` of them."""
    events, length = [], each * len(kernels)
    for number, name in enumerate(kernels * count):
        at = number * each
        events += [launch(number + 1, at, at + 1), kernel(name, number + 1, at + 1, at + each)]
    for number in range(count // per_mark if mark else 0):
        start = number * length * per_mark
        events.append(
            event("user_annotation", mark.format(number), start, start + length * per_mark)
        )
    return write_trace(path, events)


def steps(path, length, *, first=0, at=0, pid=1, names=None, **header):
    """Five steps of `length` µs, from `at` on."""
    events = []
    for index in range(5):
        start = at + index * length
        mark = step(first + index, start, start + length)
        mark["name"] = names[index] if names else mark["name"]
        events += [mark, operator("aten::mm", start + 1, start + 51)]
    return write_trace(path, [{**each, "pid": pid} for each in events], **header)


def prof(path, **functions):
    """A cProfile file. Each function has its calls, and the seconds of one."""
    stats = {
        (f"{path.stem}.py", 1, name): (calls, calls, calls * time, calls * time, {})
        for name, (calls, time) in functions.items()
    }
    path.write_bytes(marshal.dumps(stats))
    return path


def rank(number, size=2):
    return {"distributedInfo": {"backend": "gloo", "rank": number, "world_size": size}}


def said(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def undecided(*arguments):
    """Why there is no verdict. Neither order may have one, or pass a gate."""
    for pair in (arguments[1::-1], arguments[:2]):
        outcome = multiprof("compare", *pair, *arguments[2:], "--fail-above=900%", "--format=json")
        result = json.loads(outcome.output)
        assert (outcome.status, result["verdict"], result["waterfall"]) == (2, "unclear", [])
        assert result["headline"] == f"No verdict: {result['undecided']}."
        assert result["undecided"] in outcome.errors
    assert multiprof("compare", *arguments).status == 0
    return result["undecided"]


def test_totals_of_more_passes_give_no_verdict(tmp_path):
    four = table(tmp_path / "a.csv", sgemm=(400, 100), relu=(80, 50), init=(1, 900))
    ten = table(tmp_path / "b.csv", sgemm=(1000, 90), relu=(200, 50), init=(1, 900))
    assert "calls of sgemm went from 400 to 1,000" in undecided(four, ten)
    assert result_of("compare", four, ten)["rows"][0]["ratio_per_call"] == pytest.approx(0.9)
    assert "0.90×" in multiprof("compare", four, ten).output


@pytest.mark.parametrize(
    "tuned",
    [
        {"sgemm": (400, 100), "relu_elementwise": (200, 20)},
        {"hgemm": (400, 30), "half_elementwise": (900, 5)},
        {"my_fused": (400, 80)},
    ],
    ids=["fewer small kernels", "another precision", "one new kernel"],
)
def test_the_same_passes_with_other_kernels_have_a_verdict(tmp_path, tuned):
    before = table(tmp_path / "a.csv", sgemm=(400, 100), relu_elementwise=(800, 20))
    assert result_of("compare", before, table(tmp_path / "b.csv", **tuned))["verdict"] == "faster"
    longer = {name: (3 * calls, time) for name, (calls, time) in tuned.items()}
    assert "different amounts" in undecided(before, table(tmp_path / "c.csv", **longer))


def test_steps_on_one_side_alone(tmp_path):
    six = passes(tmp_path / "six.json", 6, mark="ProfilerStep#{}")
    other = passes(tmp_path / "other.json", 1, 20, kernels=("conv_fprop", "conv_dgrad"))
    assert "holds 6 steps and the candidate no steps" in undecided(six, other)
    assert "from 18 to 3" in undecided(six, passes(tmp_path / "one.json", 1, 20))


def test_a_total_that_lacks_the_kernels_of_graphs_gives_no_verdict(tmp_path):
    graphs = table(tmp_path / "b" / "run_cuda_gpu_kern_sum.csv", fill=(10, 5)).parent
    (graphs / "run_cuda_api_sum.csv").write_text(
        "Time (%),Total Time (ns),Num Calls,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n"
        "50.0,100,10,10,10,10,10,0,cudaGraphLaunch\n50.0,100,10,10,10,10,10,0,cudaLaunchKernel\n"
    )
    assert "inside its graphs" in undecided(table(tmp_path / "a.csv", sgemm=(10, 900)), graphs)


def test_the_total_of_a_sampled_trace_gives_no_verdict(tmp_path):
    def numbered(stride):
        calls = [
            operator("aten::mm", 10 * n, 10 * n + 5, args={"External id": 1 + stride * n})
            for n in range(150)
        ]
        return write_trace(tmp_path / f"{stride}.json", calls)

    assert "sampled or filtered" in undecided(numbered(1), numbered(7))


def test_inferred_steps_compare_per_pass(tmp_path):
    result = result_of(
        "compare", passes(tmp_path / "a.json", 5), passes(tmp_path / "b.json", 12, 9)
    )
    assert (result["basis"], result["verdict"]) == ("step", "faster")
    assert result["ratio"] == pytest.approx(0.9, abs=0.01)
    assert result["baseline"]["steps_inferred"]


def test_passes_compare_with_launches_of_their_graph(tmp_path):
    export = Export()
    for start in range(0, 10 * 120 * US, 120 * US):
        export.graph(
            4, start + US, start + 120 * US, export.call("cudaGraphLaunch", start, start + US)
        )
    export.save(tmp_path / "graph.sqlite")
    result = result_of("compare", passes(tmp_path / "a.json", 5), tmp_path / "graph.sqlite")
    assert (result["basis"], result["verdict"]) == ("step", "faster")
    assert "Nothing confirms" in said(result)["step-marks-differ"]
    half = passes(tmp_path / "half.json", 5, 5)
    assert "hides how many passes" in undecided(half, tmp_path / "graph.sqlite")


def test_steps_that_hold_different_numbers_of_passes(tmp_path):
    accumulating = passes(tmp_path / "a.json", 12, mark="ProfilerStep#{}", per_mark=3)
    assert "from 9 to 3 a step" in undecided(accumulating, passes(tmp_path / "b.json", 5))
    result = result_of("compare", accumulating, passes(tmp_path / "c.json", 12, 12))
    assert (result["basis"], result["verdict"]) == ("kernel", "slower")


def test_each_side_has_its_own_step_mark(tmp_path):
    before = passes(tmp_path / "a" / "a.json", 8, mark="pair {}", per_mark=2).parent
    after = passes(tmp_path / "b.json", 4, 15, mark="single")
    table(before / "printed.csv", sgemm=(1, 1))
    for marks in (
        ("--baseline-step-mark", "pair *", "--candidate-step-mark", "single"),
        ("--step-mark", "pair *", "--candidate-step-mark", "single"),
        ("--step-mark", "single", "--baseline-step-mark", "pair *"),
    ):
        result = result_of("compare", before, after, *marks, "--group-by", "operator")
        assert (result["verdict"], result["ratio"]) == ("faster", pytest.approx(0.75, abs=0.01))
        assert result["baseline"]["step_mark"] == "pair *"
        assert {row["name"] for row in result["rows"]} == {"pair *", "single"}
    outcome = multiprof("compare", before, after, "--step-mark", "pair *")
    assert outcome.status == 2
    assert "b.json, the candidate: no range is named 'pair *'" in outcome.errors


def test_a_server_s_steps_are_one_row_and_compare_by_kind(tmp_path):
    def server(name, pattern, sizes):
        return steps(tmp_path / name, 100, names=[pattern.format(size) for size in sizes])

    decode = "execute_context_0(0)_generation_{0}({0})"
    small, large = server("a.json", decode, range(3, 8)), server("b.json", decode, range(60, 65))
    result = result_of("compare", small, large)
    assert {(r["name"], r["status"]) for r in result["rows"]} == {
        ("execute_…", None),
        ("aten::mm", None),
    }
    assert "sizes differ" in said(result)["step-marks-differ"]
    prefill = server("c.json", "execute_context_1({})_generation_0(0)", range(500, 505))
    assert "different kinds" in undecided(small, prefill)


def test_recorded_python_functions_compare_per_step(tmp_path):
    def recorded(script, length, augment_ns):
        times = {"calls": 5, "self_ns": 5 * augment_ns, "total_ns": 5 * augment_ns}
        functions = [{"name": "augment", "file": f"{script}.py", "primitive_calls": 5, **times}]
        additions = {"version": 1, "functions": functions}
        return steps(tmp_path / f"{script}.json", length, multiprof=additions)

    before, after = recorded("before", 100, 40 * US), recorded("after", 300, 240 * US)
    result = result_of("compare", before, after)
    (row,) = result["rows"]
    assert (row["name"], row["change_ns"]) == ("augment (after.py)", 200 * US)
    assert "tools-differ" not in said(result)
    plain = result_of("compare", before, steps(tmp_path / "plain.json", 90))
    assert "Python function times in the baseline" in said(plain)["tools-differ"]


def test_imports_do_not_hide_a_longer_loop(tmp_path):
    before = prof(tmp_path / "a.prof", load=(900, 0.002), train=(4, 0.05))
    longer = prof(tmp_path / "b.prof", load=(900, 0.002), train=(10, 0.05))
    assert "from 4 to 10" in undecided(before, longer)
    slower = prof(tmp_path / "c.prof", load=(900, 0.002), train=(4, 0.1))
    assert result_of("compare", before, slower)["verdict"] == "slower"


def test_a_prof_is_not_averaged_with_its_printout():
    folder = RECORDED / "cprofile"
    result = result_of("compare", folder, folder / "train.prof", "--fail-above", "0%")
    assert (result["ratio"], result["baseline"]["sources"]) == (1, ["cprofile"])
    assert "profiles-left-out" in said(result)


SPANS = "w.100.pt.trace.json", "w.200.pt.trace.json"


@pytest.mark.parametrize(
    ("names", "later", "length", "samples"),
    [
        (SPANS, {"first": 10}, 105, 10),
        (SPANS, {"first": 10}, 300, 5),
        (SPANS, {"first": 10, "pid": 2}, 105, 5),
        (SPANS, {}, 105, 5),
        (("before.json", "after.json"), {}, 105, 5),
        (("a.json", "b.json"), {"at": 0}, 300, 5),
    ],
    ids=["one schedule", "another pace", "another process", "run again", "named", "side by side"],
)
def test_only_the_spans_of_one_recording_are_pooled(tmp_path, names, later, length, samples):
    steps(tmp_path / names[0], 100)
    newest = steps(tmp_path / names[1], length, **{"at": SECOND, **later})
    result, (row,) = result_of("compare", tmp_path, newest), result_of("runs", tmp_path)["rows"]
    assert len(result["baseline"]["steps"]) == row["steps"] == samples
    assert result["baseline"]["time_ns"] == row["step_ns"]
    if samples == 5:
        assert row["step_ns"] == length * US
        assert names[1] in said(result)["recordings-left-out"]
        assert names[1] in row["note"]
    else:
        assert (row["note"], said(result)) == (None, {})


def test_a_job_that_ran_twice_counts_once(tmp_path):
    for number in range(4):
        steps(tmp_path / f"node_9{number}.100.pt.trace.json", 100, **rank(number, 4))
    for number in range(2):
        path = tmp_path / f"node_1{number}.200.pt.trace.json"
        steps(path, 104 + 2 * number, at=SECOND, **rank(number))
    steps(tmp_path / "merged.json", 900, at=SECOND + 1, **rank(0))
    side = result_of("compare", tmp_path, tmp_path)["baseline"]
    assert (side["time_ns"], len(side["profiles"])) == (105 * US, 2)


def test_ranks_are_one_side_in_a_folder_each_and_with_clocks_apart(tmp_path):
    for number in range(2):
        path = tmp_path / f"rank{number}" / "trace.json"
        steps(path, 100 + 10 * number, at=number * SECOND, **rank(number))
    assert result_of("compare", tmp_path, tmp_path)["baseline"]["time_ns"] == 105 * US


def test_two_summaries_or_graphs_in_a_folder_are_not_averaged(tmp_path):
    table(tmp_path / "tables" / "a.csv", sgemm=(1, 100))
    last = table(tmp_path / "tables" / "b.csv", sgemm=(1, 300))
    result = result_of("compare", last.parent, last)
    assert (result["ratio"], "b.csv" in said(result)["recordings-left-out"]) == (1, True)
    for name in ("lenet", "resnet"):
        shutil.copy(RECORDED / f"nnabla-{name}" / "profile.csv", tmp_path / f"{name}.csv")
    times = {row["run"]: row["step_ns"] for row in result_of("runs", tmp_path)["rows"]}
    assert times["."] == result_of("runs", RECORDED / "nnabla-resnet")["rows"][0]["step_ns"]
