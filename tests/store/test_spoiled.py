import pytest

from tensorboard_multiprof.engine import Workspace
from tests.support import toy

pytestmark = pytest.mark.usefixtures("toy_format")


def test_a_spoiled_file_keeps_its_ids_and_names_until_it_is_mended_or_removed(tmp_path):
    def listed():
        return [(i.id, i.worker, i.span, i.error) for i in Workspace(tmp_path).profiles()]

    path = tmp_path / "job.log"
    toy.write(path, parts=2)
    (tmp_path / "notes.txt").write_text("never a profile")
    good = listed()
    (tmp_path / "notes.txt").write_text("")
    for content, cause in [("", "is empty"), ("?", "is no longer a profile of a known format")]:
        path.write_text(content)
        assert listed() == listed() == [(*row[:3], f"job.log: the file {cause}") for row in good]
    toy.write(path, parts=2)
    assert listed() == good
    path.unlink()
    assert listed() == []
