"""Readers from other packages: sound, changing and broken ones."""

import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tensorboard_multiprof.engine.service import Service
from tensorboard_multiprof.readers import plugins
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.discovery import Root, Scanner
from tests.support.command import multiprof, result_of
from tests.support.plugins import SPANS, SPANS_READER, write_plugin
from tests.support.traces import operator, write_trace

NAMED = "the plug-in spans-reader 1.0"


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("site")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    restart()


def restart():
    """Forgets the imported plug-ins, as a new process would."""
    plugins._imported.clear()
    for name in ("spans_reader", "twin"):
        sys.modules.pop(name, None)


@pytest.fixture
def logdir(tmp_path):
    (tmp_path / "job.spans").write_text(SPANS)
    write_trace(tmp_path / "torch/synthetic.pt.trace.json", [operator("aten::mm", 0, 10)])
    return tmp_path


def sources(logdir):
    return sorted(row["source"] for row in result_of("list", logdir)["rows"])


def totals(path):
    return {row["name"]: row["host_total_ns"] for row in result_of("operators", path)["rows"]}


def with_functions(recognise="recognise", read="read"):
    return f"{SPANS_READER}\nimport sys\nREADER = formats.Reader('spans', {recognise}, {read})"


def test_the_manuals_reader_gives_steps_and_operators(site, logdir):
    write_plugin(site)
    assert sources(logdir) == ["spans", "torch"]
    assert totals(logdir / "job.spans") == {"iteration": 2200, "solve": 1100}
    overview = result_of("overview", logdir / "job.spans")
    assert [step["duration_ns"] for step in overview["steps"]] == [1000, 1200]
    assert overview["warnings"] == []
    assert "reader for spans" in result_of("memory", logdir / "job.spans")["absent"]["reason"]


def test_a_match_places_the_file_in_its_run(site, logdir):
    match = "formats.Match(worker='w', rank=3)"
    write_plugin(site, with_functions(f"lambda *given: recognise(*given) and {match}"))
    [row] = result_of("list", logdir / "job.spans")["rows"]
    assert (row["worker"], row["rank"]) == ("w", 3)
    assert result_of("overview", logdir / "job.spans")["facts"]["rank"] == 3


def test_installing_upgrading_editing_and_removing_show_at_once(site, logdir):
    assert sources(logdir) == ["torch"]
    source = SPANS_READER.replace("int(row[2])", "int(row[2]) // int(SCALE)")
    source += f"\nfrom pathlib import Path\nSCALE = Path({str(site / 'scale')!r}).read_text()"
    for scale, version, edit in ((1, "1.0", ""), (2, "1.1", ""), (4, "1.1", "\n# edited")):
        restart()
        (site / "scale").write_text(str(scale))
        write_plugin(site, source + edit, version)
        assert sources(logdir) == ["spans", "torch"]
        assert totals(logdir / "job.spans")["solve"] == 1100 // scale
    shutil.rmtree(site / "spans_reader-1.1.dist-info")
    assert sources(logdir) == ["torch"]


def test_a_running_scanner_follows_plugins_and_asks_for_a_restart(site, logdir):
    scanner = Scanner([Root(str(logdir))], Cache())
    assert len(scanner.scan().profiles) == 1
    write_plugin(site)
    assert len(scanner.scan().profiles) == 2
    write_plugin(site, version="2.0")
    [warning] = scanner.scan().warnings
    assert re.search("spans-reader 2.0.*restart", warning.message)
    restart()
    assert sources(logdir) == ["spans", "torch"]


@pytest.mark.slow
def test_a_cached_command_imports_no_plugin_and_other_profiles_stay_cached(site, logdir):
    totals(logdir / "torch")
    write_plugin(site)
    totals(logdir / "torch"), totals(logdir / "job.spans")
    assert result_of("cache")["profiles"] == 2
    script = f"""
import sys
sys.path.append({str(site)!r})
from tensorboard_multiprof.cli import main
assert main(["operators", {str(logdir / "job.spans")!r}, "--format", "json"]) == 0
assert not {{"spans_reader", "importlib.metadata"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


UNUSABLE = {
    "No module named 'absent'": "import absent",
    "SyntaxError": "def",
    "SystemExit: 3": "raise SystemExit(3)",
    "no attribute 'READER'": "",
    "is a dict, not a formats.Reader": "READER = {}",
    "another reader has the name 'torch'": SPANS_READER.replace('Reader("spans"', 'Reader("torch"'),
    "no short plain text": SPANS_READER.replace('Reader("spans"', "Reader(None"),
    "takes any file": with_functions("lambda file, head: formats.Match()"),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_plugin_is_named_every_time_and_the_rest_works(site, logdir, cause):
    write_plugin(site, UNUSABLE[cause])
    for command, path in [("list", logdir), ("operators", logdir / "torch")] * 2:
        result = result_of(command, path)
        assert len(result["rows"]) == 1
        [warning] = result["warnings"]
        assert warning["code"] == "plugin-failed"
        assert NAMED in warning["message"] and cause in warning["message"]
    outcome = multiprof("overview", logdir / "job.spans")
    assert outcome.status == 2 and cause in outcome.errors


@pytest.mark.slow
def test_the_tab_is_offered_to_say_why_a_plugins_files_are_missing(site, tmp_path):
    write_plugin(site, "import absent")
    (tmp_path / "job.spans").write_text(SPANS)
    with closing(Service([Root(str(tmp_path))])) as service:
        assert NAMED in service.profiles(timeout=120).warnings[0].message
        assert service.is_active(timeout=120)


def test_a_plugin_works_once_its_dependency_is_installed(site, logdir):
    write_plugin(site, f"import twin\n{SPANS_READER}")
    assert sources(logdir) == ["torch"]
    (site / "twin.py").touch()
    assert sources(logdir) == ["spans", "torch"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit()", "SystemExit"),
        ("True", "gave a bool"),
        ("recognise(file, head) and formats.Match(rank='0')", "Expected `int | null`"),
    ],
)
def test_a_failure_to_recognise_is_a_warning(site, logdir, body, cause):
    write_plugin(site, with_functions(f"lambda file, head: {body}"))
    for number in range(8):
        (logdir / f"{number}.spans").write_text(SPANS)
    result = result_of("list", logdir)
    assert [row["source"] for row in result["rows"]] == ["torch"]
    first, *_, last = (warning["message"] for warning in result["warnings"])
    assert ".spans" in first and NAMED in first and cause in first
    assert "4 more" in last


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{}['key']", "KeyError"),
        ("sys.exit(0)", "SystemExit"),
        ("None", "gave a NoneType"),
        ("formats.Profile('spans')", "found nothing"),
        ("formats.Profile('spans', [1])", "AttributeError"),
        ("(p := read(*given)).events.duration.fill(-1) or p", "negative time"),
        ("(p := read(*given)).facts.labels.update(version=1) or p", "Expected `str`"),
        ("(p := read(*given)).warnings.append(formats.Notice('mine', '')) or p", "'mine'"),
        ("exec('raise formats.MalformedError(\"line 2 is short\")')", "line 2 is short"),
    ],
)
def test_a_failure_to_read_costs_only_that_profile(site, logdir, body, cause):
    write_plugin(site, with_functions(read=f"lambda *given: {body}"))
    outcome = multiprof("overview", logdir / "job.spans")
    assert outcome.status == 2
    assert all(part in outcome.errors for part in ("job.spans", NAMED, cause))
    rows = result_of("runs", logdir)["rows"]
    assert sorted(NAMED in (row["error"] or "") for row in rows) == [False, True]


def test_what_a_plugin_prints_stays_out_of_the_json(site, logdir):
    talking = [f"lambda *given: print('hello') or {name}(*given)" for name in ("recognise", "read")]
    write_plugin(site, with_functions(*talking) + "\nprint('imported')")
    assert totals(logdir / "job.spans")["solve"] == 1100


def test_a_built_in_reader_keeps_its_files(site, logdir):
    write_plugin(
        site, with_functions("lambda file, head: formats.Match() if b'{' in head else None")
    )
    assert sources(logdir) == ["torch"]


def test_of_two_plugins_that_claim_a_file_the_first_reads_it(site, logdir):
    write_plugin(site)
    write_plugin(site, SPANS_READER.replace('Reader("spans"', 'Reader("twin"'), module="twin")
    result = result_of("list", logdir / "job.spans")
    assert result["rows"][0]["source"] == "spans"
    assert "twin 1.0 claims it too" in result["warnings"][0]["message"]
