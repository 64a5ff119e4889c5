from tensorboard_multiprof.analysis.structure.backward_thread import (
    backward_threads,
    ranges_waiting_for_backward,
)
from tests.support.traces import US, event, kernel, launch, operator, profile_of

NODE = "autograd::engine::evaluate_function: MmBackward0"


def waiting(tmp_path, backward_thread, others=()):
    profile = profile_of(
        tmp_path,
        [
            operator("forward pass", 0, 20),
            operator("aten::mm", 1, 10),
            launch(1, 2, 3),
            kernel("forward", 1, 5, 15),
            operator("backward pass", 20, 60),
            operator(NODE, 30, 50, tid=backward_thread),
            launch(2, 31, 32, tid=backward_thread),
            kernel("backward", 2, 35, 105),
            operator("aten::pin_memory", 25, 55, tid=3),
            *others,
        ],
    )
    found = ranges_waiting_for_backward(profile)
    return dict(zip(map(profile.events.name_of, found.rows), found.device_time / US, strict=True))


def test_a_range_around_backward_has_the_work_that_autograd_s_thread_launches(tmp_path):
    assert waiting(tmp_path, backward_thread=2) == {"backward pass": 70}


def test_work_of_its_own_thread_is_in_its_device_total_already(tmp_path):
    assert waiting(tmp_path, backward_thread=1) == {}


def test_a_loader_call_of_no_length_does_not_split_a_backward_pass(tmp_path):
    loader = operator("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 31.5, 31.5)
    assert waiting(tmp_path, backward_thread=2, others=[loader]) == {"backward pass": 70}


def test_a_process_that_only_launches_does_not_hide_another_s_backward_thread(tmp_path):
    events = [operator("aten::mm", 1, 10), launch(1, 2, 3), operator(NODE, 30, 50, tid=2)]
    events += [launch(2, 31, 32, tid=2), *(kernel("k", n, 60 + n, 61 + n) for n in range(1, 5))]
    for number in (3, 4):
        ids = {"correlation": number}
        events.append(event("cuda_runtime", "cudaLaunchKernel", 5, 6, pid=9, tid=number, args=ids))
    assert backward_threads(profile_of(tmp_path, events)) == {0: [1]}
