import json
import os

import pytest

from tensorboard_multiprof.engine import Workspace, workspace
from tensorboard_multiprof.errors import MalformedError, UsageError
from tests.support import toy


def parts(space, view, profile_id=None, scale=1, **options):
    text = space.answer(toy.VIEWS[view], toy.Orders(scale=scale), profile_id, **options)
    return [tuple(part.values()) for part in json.loads(text)["parts"]]


@pytest.fixture
def space(tmp_path):
    for rank in (0, 1):
        for stamp in (1, 2):
            toy.write(
                tmp_path / f"a/r{rank}s{stamp}", 10 * rank + stamp, worker=f"{rank}", stamp=stamp
            )
    toy.write(tmp_path / "b/bad", on_read="refuse")
    toy.write(tmp_path / "b/good", 7)
    return Workspace(tmp_path)


def id_of(space, file):
    return next(info.id for info in space.profiles() if info.files == [file])


def test_a_run_is_the_same_span_of_every_worker(space):
    assert parts(space, "run", id_of(space, "a/r1s2"), scale=10) == [
        ("a/r0s2", 20, None, False, False),
        ("a/r1s2", 120, None, True, False),
    ]


def test_a_pair_takes_profiles_and_runs_and_goes_on_without_a_bad_one(space):
    assert parts(space, "pair", "run:b", baseline=id_of(space, "a/r0s1")) == [
        ("a/r0s1", 1, None, False, True),
        ("b/bad", None, "bad: refused", True, False),
        ("b/good", 7, None, True, False),
    ]


def test_a_pair_needs_both_sides(space):
    with pytest.raises(MalformedError, match="bad: refused"):
        parts(space, "pair", "run:a", baseline=id_of(space, "b/bad"))
    with pytest.raises(UsageError, match="needs a baseline"):
        parts(space, "pair", "run:a")
    with pytest.raises(UsageError, match="No run is called 'c'"):
        parts(space, "pair", "run:a", baseline="run:c")


def test_the_sides_of_a_pair_may_come_from_two_paths_and_share_an_id(tmp_path):
    before = Workspace(toy.write(tmp_path / "before/trace", 1))
    after = Workspace(toy.write(tmp_path / "after/trace", 2))
    assert parts(after, "pair", baseline_from=before) == [
        ("trace", 1, None, False, True),
        ("trace", 2, None, True, False),
    ]


def test_a_choice_among_several_is_listed(space):
    with pytest.raises(UsageError, match=f"(?s)6 profiles.*{id_of(space, 'b/good')}  toy +b/good"):
        space.answer(toy.ROWS, toy.Orders(), None)


@pytest.mark.slow
def test_several_large_profiles_go_through_the_pool_once(space, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "_MIN_POOL_BYTES", 1)
    toy.write(tmp_path / "c/fatal", on_read="exit")
    fractions = []
    found = parts(Workspace(tmp_path), "logdir", progress=fractions.append)
    assert [part[1] for part in found] == [1, 2, 11, 12, None, 7, None]
    assert found[-1][2] == "fatal: the process working on it ended with status 7: last words"
    assert fractions and fractions == sorted(fractions) and fractions[-1] <= 1
    assert os.getpid() not in {pid for _, pid in toy.journal_with_processes("read")}

    assert parts(space, "logdir") == found[:-1]
    assert toy.journal("read")[7:] == ["bad"]


def test_a_fault_in_a_reader_names_the_file(tmp_path):
    with pytest.raises(MalformedError, match=r"^trace: cannot be read \(KeyError"):
        Workspace(toy.write(tmp_path / "trace", on_read="crash")).profile()


def test_a_view_with_endless_parameters_is_not_stored(tmp_path, cache_dir):
    Workspace(toy.write(tmp_path / "trace")).answer(toy.VIEWS["window"], toy.Orders(), None)
    assert list(cache_dir.rglob("profile.json")) and not list(cache_dir.rglob("result-*"))
