"""torch.compile's view and finding, against what the samples' script plants and on known times."""

from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.compiled.table import compiled
from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.support.command import result_of
from tests.support.traces import US, kernel, launch, operator, profile_of, read_file, step

ROOT = Path(__file__).parents[3]
SAMPLES = ROOT / "sample_logs" / "torch-compiled"
SCRIPT = "scripts/samples/record_compiled.py"


def sample(name):
    return read_file(min((SAMPLES / name).iterdir()))


def rules(profile):
    return {row.rule: row for row in own_findings(profile, StepParameters()).rows}


@pytest.mark.parametrize("name", ["breaks", "breaks-with-stacks"])
def test_the_planted_breaks_are_found_with_their_cause(name):
    result = compiled(sample(name), StepParameters())
    assert (result.regions, result.graph_breaks, result.compilations) == (4, 3, [])
    assert [(each.operator, each.calls) for each in result.breaks] == [("aten::is_nonzero", 1)] * 3
    assert sum(part.host_share for part in result.parts) == pytest.approx(1)


def test_stacks_give_the_line_of_each_break():
    lines = enumerate((ROOT / SCRIPT).read_text(encoding="utf-8").splitlines(), 1)
    planted = [("forward", SCRIPT, number) for number, line in lines if "x.isnan()" in line]
    breaks = compiled(sample("breaks-with-stacks"), StepParameters()).breaks
    assert [(each.function, each.file, each.line) for each in breaks] == planted


def test_the_finding_replays_its_fix_within_its_bound():
    rows = result_of("findings", SAMPLES / "breaks")["rows"]
    [found] = [row for row in rows if row["rule"] == "graph-breaks"]
    assert "breaks 3 times per step" in found["message"]
    assert 0 < found["expected_saving_ns"] < found["saving_ns"]


def test_blocks_that_are_compiled_one_by_one_are_no_breaks():
    profile = sample("by-block")
    result = compiled(profile, StepParameters())
    assert (result.regions, result.graph_breaks) == (4, 0)
    assert "graph-breaks" not in rules(profile)
    # The first block's input needs no gradient, so the others were compiled again in warm-up.
    assert [(each.name, each.duration_ns) for each in result.compilations] == [("0/1", None)]


def test_the_planted_recompilation_has_its_step():
    [found] = compiled(sample("recompiles"), StepParameters()).compilations
    assert (found.name, found.recompiled, found.step) == ("0/1", True, "ProfilerStep#6")
    assert found.function is None


def broken_step(at, device_us):
    """Three regions, each with guards of 10, a prologue of 20 and a graph of 30."""
    events = [step(at // 1000, at, at + 250), operator("aten::sum", at + 210, at + 250)]
    for number, start in enumerate(range(at, at + 210, 70)):
        events += [
            operator("TorchDynamo Cache Lookup", start, start + 10),
            operator(f"Torch-Compiled Region: {number}/0", start + 10, at + 210 - number),
            operator("## Call CompiledFxGraph f1 ##", start + 30, start + 60),
            operator("aten::mm", start + 40, start + 55),
        ]
        if device_us:
            begins = max(start + 50, at + 50 + number * device_us)
            events += [
                launch(start + 1, start + 45, start + 50),
                kernel("gemm", start + 1, begins, begins + device_us),
            ]
    return events


def broken_job(folder, device_us=0):
    return profile_of(folder, [e for at in (0, 1000, 2000) for e in broken_step(at, device_us)])


def test_time_divides_among_graphs_guards_and_eager_code(tmp_path):
    result = compiled(broken_job(tmp_path, device_us=5), StepParameters())
    assert {part.kind: (part.host_ns // US, part.device_ns // US) for part in result.parts} == {
        "compiled": (90, 15),
        "wrappers": (90, 0),
        "eager": (40, 0),
        "guards": (30, 0),
    }
    assert {(row.device_ns, row.guard_ns) for row in result.rows} == {(5 * US, 10 * US)}
    assert sum(row.host_ns for row in result.rows) == 180 * US
    assert [(each.reentry_ns, each.operator) for each in result.breaks] == [(30 * US, None)] * 2


def test_a_window_without_a_whole_step_is_measured_as_it_is(tmp_path):
    result = compiled(broken_job(tmp_path), StepParameters(from_="1ms", to="1.14ms"))
    assert result.headline.startswith("The window runs 2 compiled regions, with 1 graph break.")
    assert sum(part.host_ns for part in result.parts) == 140 * US


def test_breaks_count_only_while_they_hold_up_the_job(tmp_path):
    on_cpu = rules(broken_job(tmp_path))["graph-breaks"]
    assert "takes 60 µs per step (24%)" in on_cpu.message
    assert on_cpu.saving_ns == 110 * US
    assert "keeps the device waiting" in rules(broken_job(tmp_path, 5))["graph-breaks"].message
    assert "graph-breaks" not in rules(broken_job(tmp_path, 300))


def test_a_compiled_function_that_a_graph_calls_is_no_break(tmp_path):
    events = [
        operator("Torch-Compiled Region: 0/0", 0, 100),
        operator("## Call CompiledFxGraph f1 ##", 10, 90),
        operator("vllm::attention", 20, 80),
        operator("Torch-Compiled Region: 1/0", 30, 70),
    ]
    result = compiled(profile_of(tmp_path, events), StepParameters())
    assert (result.basis, result.regions, result.graph_breaks) == ("trace", 2, 0)


def test_older_traces_name_a_compilation_by_the_region_that_follows(tmp_path):
    events = [
        operator("_compile.compile_inner (dynamo_timed)", 0, 100),
        operator("Torch-Compiled Region: 2/3", 100, 110),
        operator("_compile.compile_inner (dynamo_timed)", 200, 300),
        operator("TorchDynamo Cache Lookup", 310, 320),
        operator("Torch-Compiled Region: 5/0", 320, 330),
    ]
    found = compiled(profile_of(tmp_path, events), StepParameters()).compilations
    assert [(each.name, each.recompiled) for each in found] == [("2/3", True), ("(unknown)", None)]


def test_compiled_kernels_without_regions_are_told_from_no_compiler(tmp_path):
    replayed = profile_of(tmp_path, [kernel("triton_poi_fused_add_0", 1, 0, 5)])
    assert "holds compiled kernels" in compiled(replayed, StepParameters()).absent.reason
    plain = profile_of(tmp_path, [operator("aten::mm", 0, 5)])
    assert "no region" in compiled(plain, StepParameters()).absent.reason
