import pytest

from tensorboard_multiprof.analysis.loading.dataloading import dataloading
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.model import TimeSummary
from tests.analysis.jobs import IN_PROCESS, RECORDED, WORKERS, frame, work
from tests.support.command import result_of
from tests.support.traces import US, operator, profile_of, step

TIMED = [
    TimeSummary(name="__getitem__", calls=8, total_ns=900),
    TimeSummary(name="Normalize", calls=8, total_ns=600, operator="__getitem__"),
    TimeSummary(name="collate", calls=1, total_ns=100),
]


def loading_of(folder, events, timed=None):
    profile = profile_of(folder, events)
    profile.summaries.loader_calls = timed
    return dataloading(profile, StepParameters())


def times(result, kind):
    rows = [row for row in result.rows if row.kind == kind]
    return {row.name: (row.calls, row.total_ns // US, row.self_ns // US) for row in rows}


@pytest.mark.parametrize(
    "name",
    [
        "[pl][profile][_TrainingEpochLoop].train_dataloader_next",
        "[pl][profile][_EvaluationLoop].val_next",
        "## next_batch ##",
        "MyUnit.train.next(data_iter)",
    ],
)
@pytest.mark.parametrize(
    ("inside", "waited", "outside"),
    [(None, None, 100), (IN_PROCESS, None, 100), (WORKERS, 90, None)],
)
def test_a_framework_s_range_is_one_call_to_the_loader(tmp_path, name, inside, waited, outside):
    events = [step(0, 0, 400), operator(name, 0, 100)]
    result = loading_of(tmp_path, events + ([operator(inside, 5, 95)] if inside else []))
    assert (result.batches, result.per_step_ns, result.rows) == (1, 100 * US, [])
    assert result.worker_wait_ns == (waited and waited * US)
    assert result.outside_operators_ns == (outside and outside * US)


def test_only_what_ran_inside_the_loader_is_listed(tmp_path):
    events = [step(0, 0, 400), operator(IN_PROCESS, 0, 100), operator("aten::sub", 10, 40)]
    events += [operator("aten::empty", 20, 30), operator("aten::sub", 200, 300)]
    result = loading_of(tmp_path, [*events, operator("aten::mul", 10, 40, tid=2)])
    assert times(result, "operator") == {"aten::sub": (1, 30, 20), "aten::empty": (1, 10, 10)}
    assert (result.total_ns, result.outside_operators_ns) == (100 * US, 70 * US)
    assert result.headline == "The job loads data for 100 µs per step, 25% of it."
    assert "with_stack=True" in result.notes[0]


def test_transforms_are_named_by_class_or_by_line(tmp_path):
    compose = "transforms.py(90): __call__"
    result = loading_of(
        tmp_path,
        [
            operator(IN_PROCESS, 0, 200),
            frame("torch/utils/data/_utils/fetch.py(49): fetch", 1, 199),
            frame("data.py(7): __getitem__", 10, 190),
            frame("data.py(2): read_image", 11, 41),
            frame(compose, 50, 180),
            frame(compose, 51, 91),
            frame("transforms.py(120): __call__", 60, 80),
            frame("nn.Module: Normalize_0", 100, 150),
            frame("torch/nn/modules/module.py(1755): _call_impl", 101, 149),
            frame("transforms.py(270): forward", 102, 148),
            frame("torch/_ops.py(1089): __call__", 105, 125),
            operator("aten::sub", 110, 120),
            frame("nn.Module: Conv2d_0", 300, 400),
        ],
    )
    assert times(result, "transform") == {
        "data.py(7): __getitem__": (1, 180, 20),
        "data.py(2): read_image": (1, 30, 30),
        compose: (2, 130, 60),
        "transforms.py(120): __call__": (1, 20, 20),
        "Normalize": (1, 50, 50),
    }
    normalize = next(row for row in result.rows if row.name == "Normalize")
    assert (normalize.operators, normalize.caller) == ("aten::sub", compose)


@pytest.mark.parametrize(
    ("run", "calls"), [("torch213-with-stack", 32), ("torch110-cnn-workers0", None)]
)
def test_a_recorded_normalize_is_found_with_either_kind_of_stack(run, calls):
    rows = result_of("dataloading", RECORDED / run)["rows"]
    (normalize,) = (row for row in rows if row["name"].endswith(": __call__"))
    assert (normalize["calls"], normalize["operators"]) == (calls, "aten::sub, aten::div")
    operators = sum(row["total_ns"] for row in rows if row["name"] in ("aten::sub", "aten::div"))
    assert normalize["total_ns"] > operators if calls else normalize["total_ns"] == operators


def test_the_work_of_workers_is_said_to_be_missing_unless_it_was_timed(tmp_path):
    events = [operator(WORKERS, 0, 100)]
    result = loading_of(tmp_path, events)
    assert (result.rows, result.worker_wait_ns, result.outside_operators_ns) == ([], 100 * US, None)
    assert "the trace cannot hold their work" in result.notes[0]

    result = loading_of(tmp_path, events, TIMED)
    assert [(row.name, row.kind, row.self_ns, row.share) for row in result.rows] == [
        ("__getitem__", "worker", 300, 0.9),
        ("Normalize", "worker", 600, 0.6),
        ("collate", "worker", 100, 0.1),
    ]
    assert "in parallel" in result.notes[0]


def test_transforms_timed_in_the_jobs_own_process_are_not_called_parallel(tmp_path):
    result = loading_of(tmp_path, [operator(IN_PROCESS, 0, 100)], TIMED)
    assert ({row.kind for row in result.rows}, result.notes) == ({"transform"}, [])
    assert result.rows[0].share == 900 / (100 * US)


def test_where_no_transform_was_timed_the_frames_stay_or_a_note_says_why(tmp_path):
    only_items, load = TIMED[:1], operator(IN_PROCESS, 0, 100)
    assert "`target_transform`" in loading_of(tmp_path, [load], only_items).notes[0]
    frames = [frame("data.py(3): __getitem__", 1, 90), frame("data.py(9): __call__", 2, 50)]
    frames.append(frame("tensorboard_multiprof/record/stopwatch.py(70): __call__", 0.5, 95))
    frames.append(frame("torch/utils/data/_utils/fetch.py(49): fetch", 0.2, 99))
    assert times(loading_of(tmp_path, [load, *frames], only_items), "transform") == {
        "data.py(3): __getitem__": (1, 89, 41),
        "data.py(9): __call__": (1, 48, 48),
    }


def test_the_headline_tells_loading_from_the_devices_wait(tmp_path):
    events = [step(0, 0, 400), operator(IN_PROCESS, 10, 110), *work("k", 2, 70)]
    assert loading_of(tmp_path, events).headline == (
        "The job loads data for 100 µs per step, 25% of it. The device waits for 40 µs of that."
    )


def test_a_profile_without_a_loader_says_so(tmp_path):
    result = loading_of(tmp_path, [operator("aten::mm", 0, 10)])
    assert (result.rows, result.total_ns) == ([], None)
    assert "DataLoader" in result.absent.reason


def test_loading_between_the_steps_is_not_said_to_cost_nothing(tmp_path):
    events = [step(n, 200 * n, 200 * n + 100) for n in range(3)]
    events += [operator(IN_PROCESS, 200 * n + 100, 200 * n + 200) for n in range(2)]
    result = loading_of(tmp_path, events)
    assert result.headline == "The job loads data for 200 µs in 2 calls."
    assert "between the steps" in result.notes[-1]
