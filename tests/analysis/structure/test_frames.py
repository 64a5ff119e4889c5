from tensorboard_multiprof.analysis.structure.frames import stack_of
from tensorboard_multiprof.knowledge.frames import Frame, parse_frame
from tests.support.traces import event, launch, operator, profile_of


def frame(name, start, end, tid=1):
    return event("python_function", name, start, end, tid=tid)


def functions_around(profile, name):
    events = profile.events
    row = events.name.tolist().index(events.names.index(name))
    return [found.function for found in stack_of(profile, row)]


def test_a_range_that_straddles_frames_does_not_break_the_stack(tmp_path):
    events = [
        frame("train.py(3): main", 0, 100),
        frame("torch/autograd/profiler.py(9): __enter__", 5, 15),
        operator("my range", 10, 90),
        frame("train.py(20): step", 20, 80),
        frame("other.py(1): elsewhere", 25, 70, tid=2),
        operator("aten::mm", 30, 40),
    ]
    profile = profile_of(tmp_path, events)
    assert functions_around(profile, "aten::mm") == ["step", "main"]
    assert functions_around(profile, "my range") == ["main"]


def test_a_launch_has_the_call_stack_of_its_operator(tmp_path):
    stack = {"Call stack": "model.py(7): forward;train.py(3): main;"}
    profile = profile_of(tmp_path, [operator("aten::mm", 0, 9, args=stack), launch(1, 2, 4)])
    assert functions_around(profile, "cudaLaunchKernel") == ["forward", "main"]


def test_frames_are_parsed():
    assert parse_frame("a (b)/c.py(12): <module>") == Frame("<module>", "a (b)/c.py", 12)
    assert parse_frame("<built-in method item of Tensor object at 0x7f12>") == Frame(
        "<built-in method item of Tensor object>"
    )
    assert parse_frame("train.py(1): f").is_user_code
    assert not parse_frame("torch/nn/modules/module.py(1): _call_impl").is_user_code
