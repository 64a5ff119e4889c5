"""What needs stacks of the compiler at work, which are too large to keep as a sample."""

import pytest

from tensorboard_multiprof.analysis.compiled.table import compiled
from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.support.traces import read_file

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow


def scale(x):
    return x.sin() * 2


def loop(x):
    for _ in range(3):
        x = scale(x)
        torch._dynamo.graph_break()
    return x


def recorded(folder, function, sizes):
    """The first size warms up."""
    torch.compiler.reset()
    run, path = torch.compile(function, backend="eager", dynamic=False), folder / "trace.json"
    run(torch.ones(sizes[0]))
    with torch.profiler.profile(with_stack=True) as recording:
        for number, size in enumerate(sizes[1:]):
            with torch.profiler.record_function(f"ProfilerStep#{number}"):
                run(torch.ones(size))
    recording.export_chrome_trace(str(path))
    return read_file(path)


def test_a_recompilation_has_its_function_and_line(tmp_path):
    profile, line = recorded(tmp_path, scale, [4, 4, 5, 5]), scale.__code__.co_firstlineno
    [found] = compiled(profile, StepParameters()).compilations
    assert (found.name, found.step) == ("0/1", "ProfilerStep#1")
    assert (found.function, found.line) == ("scale", line)
    rows = own_findings(profile, StepParameters()).rows
    [finding] = [row for row in rows if row.rule == "recompilation"]
    assert "`scale` at" in finding.evidence[-1]
    assert finding.evidence[-1].endswith(f"test_live_compiler.py:{line}`.")


def test_stacks_show_the_breaks_inside_a_loop(tmp_path):
    result = compiled(recorded(tmp_path, loop, [4, 4, 4]), StepParameters())
    assert (result.regions, result.graph_breaks) == (3, 2)
    assert [each.function for each in result.breaks] == ["scale"]
