"""What is recorded of a script that takes no optimizer steps."""

import sys

import pytest

from tests.support.command import result_of
from tests.support.jobs import calls, execute, notes, run, write_script

pytestmark = pytest.mark.slow

# A CUDA build whose device count is unknown, as with MIG.
UNKNOWN_GPU = """
    import torch
    torch.version.cuda = "13.0"
    torch.cuda._device_count_nvml = lambda: -1
"""


def test_the_first_forward_pass_after_a_long_set_up_is_recorded(tmp_path):
    script = """
        import time, torch
        model = torch.nn.Linear(8, 8)
        while torch.autograd._profiler_enabled():
            time.sleep(0.01)
        for rows in [512] + [1] * 3:
            model(torch.ones(rows, 8))
    """
    run(tmp_path / "logs", "--max-seconds=3", "--shapes", write_script(tmp_path, script))
    rows = result_of("operators", tmp_path / "logs", "--group-by", "shape")["rows"]
    linear = {row["shapes"][:6]: row["calls"] for row in rows if row["name"] == "aten::linear"}
    assert linear == {"[[512,": 1, "[[1, 8": 3}
    assert "from its first module call" in notes(tmp_path / "logs")


def test_stacks_are_turned_on_after_a_busy_set_up_and_hold_the_first_call(tmp_path):
    script = """
        import torch
        rows = [torch.randn(8).add(1) for _ in range(20_000)]
        model = torch.nn.Sequential(torch.nn.Tanh())
        for _ in range(3):
            model(rows[0])
    """
    done = run(tmp_path / "logs", "--stacks", "--max-seconds=60", write_script(tmp_path, script))
    assert done.returncode == 0, done.stderr
    assert calls(tmp_path / "logs", "modules") == {"Sequential_0": 3, "Tanh_0": 3}


def test_a_loop_of_bare_operators_is_recorded_for_a_bounded_time(tmp_path):
    script = """
        import torch
        while torch.autograd._profiler_enabled():
            torch.ones(64, 64).svd()
        torch.ones(1).cos()
    """
    run(tmp_path / "logs", "--max-seconds=1", write_script(tmp_path, script))
    assert {"aten::svd", "aten::cos"} & set(calls(tmp_path / "logs")) == {"aten::svd"}


@pytest.mark.parametrize("compiled", ["model", "lambda x: model(x)"])
def test_waiting_for_a_module_changes_nothing_for_the_compiler(tmp_path, compiled):
    script = f"""
        import warnings, torch
        warnings.simplefilter("error", UserWarning)
        model = torch.nn.Sequential(torch.nn.Tanh())
        model[0].register_forward_hook(lambda module, inputs, output: output + 1)
        print(model._compiled_call_impl)

        def backend(graph, inputs):
            print([str(node.op) for node in graph.graph.nodes])
            return graph

        compiled = torch.compile({compiled}, backend=backend, fullgraph=True)
        for _ in range(2):
            print(compiled(torch.zeros(1)), model(torch.zeros(1)))
    """
    path = write_script(tmp_path, script)
    done, plain = run(tmp_path / "logs", "--no-python", path), execute(sys.executable, path)
    assert (done.returncode, done.stdout) == (0, plain.stdout), done.stderr
    assert calls(tmp_path / "logs")["aten::zeros"] >= 3


def test_with_an_unknown_number_of_gpus_the_profiler_waits_for_the_work(tmp_path):
    script = """
        import sys
        from tensorboard_multiprof.record.job.launch import main
        sys.argv[1:] = ['{"logdir": ".", "options": {}, "is_module": false}', "work.py"]
        main(set(sys.modules))
    """
    (tmp_path / "work.py").write_text(
        "import torch\n"
        "print(torch.autograd._profiler_enabled())\n"
        "torch.nn.Tanh()(torch.ones(1))\n"
        "print(torch.autograd._profiler_enabled())\n"
    )
    done = execute(sys.executable, write_script(tmp_path, UNKNOWN_GPU, script), cwd=tmp_path)
    assert done.stdout.split() == ["False", "True"], done.stderr
