"""The many ways to hold a transform."""

import functools
import os
import pickle
import signal
import sys

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset

from tensorboard_multiprof import recording
from tests.support.command import result_of
from tests.support.jobs import notes

pytestmark = pytest.mark.slow


class Shift:
    def __call__(self, value):
        return value + 1


class ShiftMore(Shift):
    def __call__(self, value):
        return super().__call__(value) + 1


def scale(value, factor=2):
    return value * factor


class Samples(Dataset):
    def __init__(self, transforms):
        self.transforms = transforms

    def __len__(self):
        return 6

    def __getitem__(self, index):
        members = self.transforms
        value = torch.tensor(float(index)) + torch.rand(())
        for member in members.values() if isinstance(members, dict) else members:
            value = member(value)
        return value


class Stream(IterableDataset):
    def __init__(self):
        self.transform = scale

    def __iter__(self):
        return map(self.transform, range(6))


class WithMethod(Samples):
    def transform(self, value):
        return -value

    def __getitem__(self, index):
        return self.transform(index)


class WithProperty(WithMethod):
    @property
    def transform(self):
        return scale


def load(loader):
    torch.manual_seed(0)
    return [batch.tolist() for batch in loader], torch.rand(()).item()


def timed(logdir):
    rows = result_of("dataloading", logdir)["rows"]
    return {(row["name"], row["caller"]): row["calls"] for row in rows if row["kind"] != "operator"}


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (Samples([Shift(), ShiftMore(), Shift()]), {"Shift": 12, "ShiftMore": 6}),
        (Samples((functools.partial(scale, factor=3), Shift())), {"scale": 6, "Shift": 6}),
        (Samples({"a": torch.sin, "b": nn.Tanh()}), {"sin": 6, "Tanh": 6}),
        (Samples(nn.ModuleList([nn.Tanh(), nn.ReLU()])), {"Tanh": 6, "ReLU": 6}),
        (WithMethod([]), {"WithMethod.transform": 6}),
        (Stream(), {"scale": 6}),
    ],
)
def test_transforms_are_timed_and_left_as_they_were(tmp_path, dataset, expected, workers):
    loader = DataLoader(dataset, batch_size=2, num_workers=workers)
    plain, pickled, method = load(loader), pickle.dumps(dataset), Shift.__call__
    with recording(tmp_path, python=False, quiet=True):
        assert load(loader) == plain
        assert pickle.dumps(dataset) == pickled
    assert Shift.__call__ is method
    getter = "__next__" if isinstance(dataset, Stream) else "__getitem__"
    inner = {(name, getter): calls for name, calls in expected.items()}
    assert timed(tmp_path) == {(getter, None): 6, ("collate", None): 3, **inner}


def test_nested_composes_count_once_and_lambdas_are_told_apart(tmp_path):
    class Compose(Samples):
        def __call__(self, value):
            return functools.reduce(lambda sample, member: member(sample), self.transforms, value)

    lambdas = [
        lambda value: value + 1,
        lambda value: value * 2,
    ]
    dataset = Samples([Compose([Compose([Compose(lambdas[:1])]), lambdas[1]])])
    with recording(tmp_path, python=False, quiet=True):
        load(DataLoader(dataset, batch_size=2, collate_fn=torch.stack))
    names = [f"<lambda> (test_transforms.py:{each.__code__.co_firstlineno})" for each in lambdas]
    assert timed(tmp_path) == {
        ("__getitem__", None): 6,
        ("collate", None): 3,
        ("Compose", "__getitem__"): 6,
        **{(name, "Compose"): 6 for name in names},
    }


def test_a_copy_made_while_loading_holds_no_timers(tmp_path):
    class Copier(Samples):
        def __getitem__(self, index):
            return pickle.dumps(self.transforms)

    with recording(tmp_path, python=False, quiet=True):
        [copy] = next(iter(DataLoader(Copier([scale, nn.Tanh()]))))
    function, module = pickle.loads(copy)
    assert function is scale
    assert vars(module).keys() == vars(nn.Tanh()).keys()


def test_what_cannot_be_timed_is_named(tmp_path):
    with recording(tmp_path, python=False, quiet=True):
        load(DataLoader(WithProperty([]), batch_size=2))
    assert "WithProperty.transform was not timed on its own" in notes(tmp_path)
    assert timed(tmp_path)["__getitem__", None] == 6


def test_workers_from_before_the_recording_are_named(tmp_path):
    loader = DataLoader(Samples([Shift()]), num_workers=1, persistent_workers=True)
    load(loader)
    with recording(tmp_path, python=False, quiet=True):
        load(loader)
    assert "started before the recording" in notes(tmp_path)


def test_times_outlive_a_killed_worker(tmp_path):
    class Dying(Samples):
        def __getitem__(self, index):
            if index == 2:
                taken.wait()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__getitem__(index)

    context = torch.multiprocessing.get_context("fork")
    taken = context.Event()
    loader = DataLoader(Dying([Shift()]), 2, num_workers=1, multiprocessing_context=context)
    with pytest.raises(RuntimeError, match="DataLoader worker"), recording(tmp_path, quiet=True):
        for _ in loader:
            taken.set()
    assert timed(tmp_path)["Shift", "__getitem__"] == 2


def test_a_forked_worker_does_not_go_on_profiling(tmp_path):
    class Asking(Samples):
        def __getitem__(self, index):
            return sys.getprofile() is None

    with recording(tmp_path, quiet=True):
        loader = DataLoader(Asking([]), 6, num_workers=1, multiprocessing_context="fork")
        assert next(iter(loader)).all()
