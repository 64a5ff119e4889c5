import json
import os
import shutil
import sys

import pytest

from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.errors import MalformedError, UnrecognisedError, UsageError
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.discovery import Root, Scanner
from tests.support import toy, traces

pytestmark = pytest.mark.usefixtures("toy_format")


posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


def files(path):
    return [info.files[0] for info in Workspace(path).profiles()]


def test_profiles_are_found_by_content_in_nested_folders(tmp_path):
    traces.write_trace(tmp_path / "a/b/no-extension", [traces.operator("aten::mm", 0, 5)])
    toy.write(tmp_path / ".hidden.csv")
    (tmp_path / "config.json").write_text('{"rate": 0.1}')
    (tmp_path / "empty.pt.trace.json").touch()
    found = [(i.run, i.worker, i.source, i.files) for i in Workspace(tmp_path).profiles()]
    assert found == [
        (".", ".hidden", "toy", [".hidden.csv"]),
        ("a/b", "no-extension", "torch", ["a/b/no-extension"]),
    ]


def test_a_copy_has_the_same_ids_and_each_part_its_own(tmp_path):
    toy.write(tmp_path / "one/run/job.log", parts=2)
    toy.write(tmp_path / "one/other/job.log")
    shutil.copytree(tmp_path / "one", tmp_path / "elsewhere/two")
    ids = [info.id for info in Workspace(tmp_path / "one").profiles()]
    assert len(set(ids)) == 3
    assert [info.id for info in Workspace(tmp_path / "elsewhere/two").profiles()] == ids


def test_spans_follow_stamps_and_numbers_sort_by_value(tmp_path):
    toy.write(tmp_path / "run10/a", worker="w", timestamp=100)
    toy.write(tmp_path / "run10/b", worker="w", timestamp=99)
    toy.write(tmp_path / "run2/gpu10.pt.trace.json.gz")
    toy.write(tmp_path / "run2/gpu9.v2.csv")
    found = [(i.run, i.worker, i.span) for i in Workspace(tmp_path).profiles()]
    assert found == [
        ("run2", "gpu9.v2", 1),
        ("run2", "gpu10", 1),
        ("run10", "w", 1),
        ("run10", "w", 2),
    ]
    assert files(tmp_path)[2:] == ["run10/b", "run10/a"]


def test_ranks_that_share_a_name_are_not_one_workers_spans(tmp_path):
    for rank in (0, 1):
        toy.write(tmp_path / f"{rank}", worker="node", rank=rank, timestamp=rank)
    found = [(info.worker, info.span) for info in Workspace(tmp_path).profiles()]
    assert found == [("node (rank 0)", 1), ("node (rank 1)", 1)]


def test_several_roots_keep_their_runs_apart(tmp_path):
    for folder in ("x/logs", "y/logs", "z"):
        toy.write(tmp_path / folder / "run/trace")
    roots = [Root(str(tmp_path / "x/logs")), Root(str(tmp_path / "y/logs"))]
    roots += [Root(str(tmp_path / "z"), "named"), Root(str(tmp_path / "missing"))]
    listing = Scanner(roots, Cache()).scan()
    assert [p.info.run for p in listing.profiles] == ["logs (2)/run", "logs/run", "named/run"]
    assert len({p.info.id for p in listing.profiles}) == 3
    assert [problem.code for problem in listing.root_problems] == ["not-found"]


@pytest.mark.slow
def test_two_thousand_profiles_are_not_read_and_only_changes_are_opened_again(tmp_path):
    for index in range(2000):
        toy.write(tmp_path / f"run{index // 8}/rank{index % 8}")
    scanner = Scanner([Root(str(tmp_path))], Cache())
    partial_counts = []
    listing = scanner.scan(lambda partial: partial_counts.append(len(partial.profiles)))
    assert len(listing.profiles) == len(toy.journal("recognise")) == 2000
    assert 0 < partial_counts[0] < 2000

    toy.write(tmp_path / "run3/rank1", worker="changed")
    toy.write(tmp_path / "run3/new")
    (tmp_path / "run4/rank0").unlink()
    found = {each.info.files[0]: each.info for each in scanner.scan().profiles}
    assert found["run3/rank1"].worker == "changed"
    assert "run3/new" in found and "run4/rank0" not in found
    assert len(files(tmp_path)) == 2000, "another process starts from the same knowledge"
    assert toy.journal("recognise")[2000:] == ["new", "rank1"]
    assert toy.journal("read") == []


@posix_only
def test_links_pipes_and_checkpoints_cost_nothing(tmp_path):
    logdir = tmp_path / "logs"
    toy.write(logdir / "run/trace")
    toy.write(tmp_path / "outside/trace")
    (logdir / "latest").symlink_to("run")
    (logdir / "linked").symlink_to("../outside")
    (logdir / "run/up").symlink_to("../..")
    (logdir / "self").symlink_to("self")
    (logdir / "dangling").symlink_to("nowhere")
    os.mkfifo(logdir / "pipe.json")
    with (logdir / "model.ckpt").open("wb") as checkpoint:
        checkpoint.truncate(200 << 30)
    assert files(logdir) == ["linked/trace", "run/trace"]
    with pytest.raises(UnrecognisedError, match=r"pipe\.json: is a pipe"):
        Workspace(logdir / "pipe.json")
    (logdir / "model.ckpt").unlink()


def test_an_unreadable_folder_is_a_warning(tmp_path, monkeypatch):
    toy.write(tmp_path / "open/trace")
    toy.write(tmp_path / "private/trace")
    scandir = os.scandir

    # Permissions would not stop a test that runs as root.
    def refusing(path):
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    workspace = Workspace(tmp_path)
    assert [info.run for info in workspace.profiles()] == ["open"]
    assert [warning.message for warning in workspace.warnings] == ["private: Permission denied"]


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ({"on_recognise": "crash"}, "bad: cannot be read (KeyError: 'oops')"),
        ({"on_recognise": "refuse"}, "bad: refused"),
        ({"problem": "export it first"}, "bad: export it first"),
    ],
)
def test_a_bad_file_is_shown_and_costs_only_itself(tmp_path, orders, message):
    toy.write(tmp_path / "bad", **orders)
    toy.write(tmp_path / "good")
    workspace = Workspace(tmp_path)
    bad, good = workspace.profiles()
    assert (bad.error, good.error) == (message, None)
    with pytest.raises(MalformedError) as raised:
        workspace.answer(toy.VIEWS["rows"], toy.Orders(), bad.id)
    assert str(raised.value) == message
    run = json.loads(workspace.answer(toy.VIEWS["run"], toy.Orders(), bad.id))
    assert [part["error"] for part in run["parts"]] == [message, None]


def test_a_path_of_no_use_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "empty.json").touch()
    with pytest.raises(UnrecognisedError, match=r"notes\.txt: .* not a profile"):
        Workspace(tmp_path / "notes.txt")
    with pytest.raises(UnrecognisedError, match=r"empty\.json: .* empty"):
        Workspace(tmp_path / "empty.json")
    with pytest.raises(UsageError, match="gone: no such file"):
        Workspace(tmp_path / "gone")
    with pytest.raises(UnrecognisedError, match="holds no profile"):
        Workspace(tmp_path).answer(toy.ROWS, toy.Orders(), None)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_be_read(tmp_path):
    toy.write(tmp_path / os.fsdecode(b"caf\xe9") / os.fsdecode(b"\xff.json"))
    with toy.serving(tmp_path) as service:
        (info,) = toy.listed(service).values()
        assert info.run.startswith("caf")
        assert toy.answer(service, "rows", info.id)["rows"][0]["name"].endswith(".json")


def test_a_cache_inside_the_logdir_is_not_scanned(tmp_path):
    toy.write(tmp_path / "trace")
    Workspace(tmp_path, tmp_path / "cache").answer(toy.ROWS, toy.Orders(), None)
    toy.write(next((tmp_path / "cache").glob("*/*")) / "decoy")
    assert files(tmp_path) == ["trace"]


def test_a_draft_is_not_listed_before_it_is_renamed(tmp_path):
    toy.write(tmp_path / ".trace.json.123.tmp")
    toy.write(tmp_path / ".hidden")
    assert files(tmp_path) == [".hidden"]
