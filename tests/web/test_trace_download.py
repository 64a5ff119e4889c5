"""The trace as a file, from the route and from the command."""

import gzip
import json
import shlex
import shutil
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from werkzeug.http import parse_options_header
from werkzeug.test import Client

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.web.app import Application
from tests.support import toy
from tests.support.command import multiprof, result_of
from tests.support.nsys_export import Export
from tests.support.traces import operator, write_trace

SAMPLES = Path(__file__).parents[2] / "sample_logs"
LATE = 1_700_000_000_123_456_789


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logs")
    events = [operator("aten::add", 2 * n, 2 * n + 1) for n in range(10_000)]
    cut = write_trace(logdir / "cut.pt.trace.json", events)
    cut.write_bytes(cut.read_bytes()[:-30])
    export = Export()
    export.range('say "hi"\\', LATE, LATE + 90)
    call = export.call("cudaGraphLaunch", LATE + 1, LATE + 8)
    export.kernel("gemm", LATE + 20, LATE + 1021, call, grid=(4, 2, 1))
    export.kernel("relu", LATE + 2000, LATE + 2003, call)
    export.save(logdir / "report.sqlite")
    shutil.copy(SAMPLES / "nnabla-lenet/profile.csv", logdir)
    with toy.serving(logdir) as service:
        client, infos = Client(Application(service, VIEWS)), toy.listed(service)

        def get(file, headers=None, **query):
            query["profile"] = infos[file].id if file in infos else file
            return client.get("/api/trace_file", query_string=query, headers=headers)

        yield SimpleNamespace(get=get, logdir=logdir)
    assert len(list(logdir.iterdir())) == 3


def writers():
    children = psutil.Process().children()
    return [
        c for c in children if c.status() != "zombie" and "trace_download" in " ".join(c.cmdline())
    ]


@pytest.mark.slow
def test_a_cut_trace_comes_repaired_and_packed(site):
    response = site.get("cut.pt.trace.json", {"Accept-Encoding": "gzip"})
    assert response.headers["Content-Disposition"] == "attachment; filename=cut.trace.json"
    assert response.content_encoding == "gzip"
    assert len(json.loads(gzip.decompress(response.data))["traceEvents"]) == 9999


def test_the_writer_ends_when_the_client_goes_away(site):
    response = site.get("cut.pt.trace.json")
    assert next(response.iter_encoded()).startswith(b'{"schemaVersion"')
    (writer,) = writers()
    response.close()
    assert not writer.is_running()


def test_an_export_is_converted_with_exact_times_names_and_flows(site):
    events = json.loads(site.get("report.sqlite").data, parse_float=Decimal)["traceEvents"]
    spans = {event["name"]: event for event in events if event["ph"] == "X"}
    assert {name: (s["ts"] * 1000 - LATE, s["dur"] * 1000) for name, s in spans.items()} == {
        'say "hi"\\': (0, 90),
        "cudaGraphLaunch": (1, 7),
        "gemm": (20, 1001),
        "relu": (2000, 3),
    }
    assert spans["gemm"]["args"]["grid"] == [4, 2, 1]
    names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    assert names["process_name", spans["gemm"]["pid"], spans["gemm"]["tid"]].startswith("GPU 0")
    assert spans["gemm"]["pid"] != spans["cudaGraphLaunch"]["pid"]
    places = {(span["tid"], span["ts"]): name for name, span in spans.items()}
    flows = {}
    for end in (event for event in events if event["ph"] in "sf"):
        flows.setdefault(end["id"], []).append(places[end["tid"], end["ts"]])
    assert sorted(flows.values()) == [["cudaGraphLaunch", "gemm"], ["cudaGraphLaunch", "relu"]]


@pytest.mark.parametrize(
    ("file", "query", "status", "words"),
    [
        ("profile.csv", {}, 422, "profile.csv: holds totals without a timeline"),
        ("../report.sqlite", {}, 404, "No profile"),
        ("report.sqlite", {"path": "x"}, 400, "no parameter 'path'"),
    ],
)
def test_a_refusal_is_json(site, file, query, status, words):
    response = site.get(file, **query)
    assert response.status_code == status
    assert words in response.json["error"]["message"]
    assert not writers()


@pytest.mark.slow
def test_the_page_is_given_a_command_that_runs_and_a_file_named_after_the_run(
    tmp_path, monkeypatch
):
    events = [operator("aten::add", 0, 1)]
    write_trace(tmp_path / "logs/実験/it's $new/w.pt.trace.json", events)
    with toy.serving(tmp_path / "logs") as service:
        toy.listed(service)
        client = Client(Application(service, VIEWS))
        command = client.get("/api/trace_command").json["command"]
        with client.get("/api/trace_file") as download:
            _, options = parse_options_header(download.headers["Content-Disposition"])
    assert options["filename"] == "実験-it-s-new-w.trace.json"
    monkeypatch.chdir(tmp_path)
    assert multiprof(*shlex.split(command)[1:]).status == 0
    written = (tmp_path / f"{options['filename']}.gz").read_bytes()
    assert json.loads(gzip.decompress(written))["traceEvents"] == events


def test_the_command_writes_a_trace_that_reads_back_the_same(site, tmp_path):
    source, out = site.logdir / "report.sqlite", tmp_path / "out.json.gz"
    assert result_of("trace", source, "-o", out)["rows"][0]["size_bytes"] == out.stat().st_size
    for command, column in (("kernels", "total_ns"), ("operators", "device_total_ns")):
        before, after = (result_of(command, path)["rows"] for path in (source, out))
        assert [(r["name"], r[column]) for r in after] == [(r["name"], r[column]) for r in before]
    assert "--force" in multiprof("trace", source, "-o", out).errors


def test_the_command_warns_of_repairs_and_leaves_nothing_after_a_refusal(site, tmp_path):
    cut = site.logdir / "cut.pt.trace.json"
    assert "must end in .json" in multiprof("trace", cut, "-o", tmp_path / "out.csv").errors
    assert "is an input" in multiprof("trace", cut, "-o", cut, "--force").errors
    assert multiprof("trace", site.logdir / "profile.csv", "-o", tmp_path / "out.json").status == 2
    assert not list(tmp_path.glob("*out*"))
    warnings = result_of("trace", cut, "-o", tmp_path / "out.json")["warnings"]
    assert [warning["code"] for warning in warnings] == ["truncated"]
