import pytest

from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.python.functions import FunctionParameters, functions
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.model import Caller, PythonFunction
from tests.analysis.jobs import IN_PROCESS, RECORDED, STEP, findings_of, frame, repeat, work
from tests.support.traces import US, event, operator, profile_of, read_file

RULE = "python-function"


@pytest.fixture
def judge(tmp_path):
    return lambda one_step: findings_of(tmp_path, repeat(lambda _: one_step())).get(RULE)


def logging(until):
    return [
        frame("trainer/loop.py(5): step", 0, STEP),
        frame("trainer/hooks.py(9): call_hooks", 0, until),
        frame("train.py(12): upload", 1, until - 1),
        frame("json/encoder.py(3): encode", 2, until - 2),
    ]


def test_a_callback_that_cprofile_timed_is_named_and_linked():
    profile = read_file(RECORDED / "torch213-slow-callback" / "trace.json.gz")
    found = own_findings(profile, StepParameters()).rows[0]
    assert found.rule == RULE
    assert found.message.startswith("`upload_metrics` at `hf.py:16` takes 107 ms per step")
    assert "Most of its time is in `time.sleep`." in found.evidence
    (row,) = functions(profile, FunctionParameters(function=found.link.state["open"])).rows
    assert row.total_ns / 5 == pytest.approx(found.saving_ns)


def test_of_recorded_frames_the_job_s_own_is_named(judge):
    found = judge(lambda: [*logging(3000), operator("aten::mm", 3000, STEP)])
    assert found.message.startswith("`upload` at `train.py:12` takes 3 ms per step")
    assert "reached through `call_hooks`" in found.evidence[1]
    assert judge(lambda: [*logging(900), operator("aten::mm", 900, STEP)]) is None


def test_a_function_that_reads_one_value_is_blamed_for_its_long_pauses_only(judge):
    def job(*reads):
        reading = [operator("aten::item", at, at + 10) for at in reads]
        return [frame("train.py(3): score", 0, 3000), *reading, operator("aten::mm", 3000, STEP)]

    assert judge(lambda: job(0)).saving_ns == 2990 * US
    assert judge(lambda: job(*range(0, 3000, 100))) is None


def test_only_the_time_that_the_device_waits_counts(judge):
    def job(busy_until):
        later = work("k", 5001, STEP, launched=(5000, 5001))
        return [*work("k", 0, busy_until, launched=(-1, 0)), *logging(5000), *later]

    assert judge(lambda: job(3000)).saving_ns == 2000 * US
    assert judge(lambda: job(4900)) is None


def test_frames_in_the_loader_and_on_waiting_threads_are_not_blamed(judge):
    loading = [operator(IN_PROCESS, 0, 5000), frame("data.py(1): decode", 1, 4999)]
    assert judge(lambda: [*loading, operator("aten::mm", 5000, STEP)]) is None
    waiting = event("python_function", "threading.py(1): wait", 0, STEP, tid=2)
    assert judge(lambda: [waiting, operator("aten::mm", 5000, STEP)]) is None


def test_a_frame_that_waits_for_the_backward_thread_is_not_blamed(judge):
    nodes = [
        operator("autograd::engine::evaluate_function: Mm", at, at + 100, tid=2)
        for at in range(2000, STEP, 1000)
    ]
    waiting = frame("torch/autograd/graph.py(1): _engine_run_backward", 1500, STEP)
    assert judge(lambda: [operator("aten::mm", 0, 1500), waiting, *nodes]) is None


def test_a_trainer_s_range_around_a_callback_is_named(judge):
    name = "[pl][profile][Callback]Upload.on_train_batch_end"
    found = judge(lambda: [operator("aten::mm", 0, 7000), operator(name, 7000, STEP)])
    assert name in found.message
    assert found.saving_ns == 3000 * US


@pytest.mark.parametrize(
    ("callee", "operators_until", "fires"),
    [
        ("<built-in method time.sleep>", 6000, True),
        ("<built-in method torch.matmul>", 6000, False),
        ("<built-in method torch._C.write_record>", 6000, True),
        # As for `a @ b`, which cProfile takes for the function's own time.
        ("<built-in method builtins.sum>", 9000, False),
    ],
)
def test_a_timed_function_needs_pauses_that_can_hold_it(tmp_path, callee, operators_until, fires):
    profile = profile_of(tmp_path, repeat(lambda _: [operator("aten::mm", 0, operators_until)]))
    time = 3 * 4000 * US
    edge = Caller(function=0, total_ns=time)
    profile.summaries.functions = [
        PythonFunction(name="f", file="train.py", line=1, calls=3, self_ns=0, total_ns=time),
        PythonFunction(name=callee, calls=3, self_ns=time, total_ns=time, callers=[edge]),
    ]
    found = {row.rule: row.saving_ns for row in own_findings(profile, StepParameters()).rows}
    assert found == (
        {RULE: 4000 * US} if fires else {"outside-operators": (STEP - operators_until) * US}
    )


def test_a_wait_for_an_unrecorded_device_is_nothing_to_cache(judge):
    wait = frame("<built-in function _cuda_synchronize>", 1, 2999)
    found = judge(
        lambda: [frame("train.py(3): sync", 0, 3000), wait, operator("aten::mm", 3000, STEP)]
    )
    assert found.change.endswith("Record the device too.")
