import gzip
import io
from types import SimpleNamespace

import openpyxl
import pytest
from werkzeug.test import Client

from tensorboard_multiprof.web.app import Application
from tests.support import toy
from tests.support.tensorboard import wait_for

KERNELS = [["beta Gemm", 30], ["unknown", None], ["Alpha gemm", 200], ["=cmd()", 4], ["ärger", 30]]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    logdir, scratch = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("scratch")
    toy.write(logdir / "a/table", kernels=KERNELS)
    toy.write(logdir / "b/long", kernels=[[f"kernel{index}", index] for index in range(500)])
    toy.write(logdir / "c/none", kernels=[])
    toy.write(logdir / "c/bad", on_read="refuse")
    toy.write(logdir / "c/slow", gate=str(scratch / "gate"))
    (scratch / "index.js").write_text("export function render() {}")
    with toy.installed(scratch), toy.serving(logdir) as service:
        ids = {name.partition("/")[2]: info.id for name, info in toy.listed(service).items()}

        def client(timeout):
            return Client(Application(service, toy.VIEWS, timeout=timeout, static_folder=scratch))

        def get(route="rows", profile="table", headers=None, timeout=120, **query):
            query["profile"] = ids.get(profile, profile)
            path = f"/prefix/data/plugin/multiprof/api/{route}"
            return client(timeout).get(path, query_string=query, headers=headers)

        yield SimpleNamespace(get=get, client=client(120), ids=ids, gate=scratch / "gate")


def names(response):
    return [row["name"] for row in response.json["rows"]]


def test_the_list(site):
    body = site.client.get("/api/list?refresh=1").json
    assert (body["scanning"], body["warnings"]) == (False, [])
    assert [row["run"] for row in body["rows"]] == ["a", "b", "c", "c", "c"]


def test_a_table_comes_whole_with_its_page(site):
    response = site.get(scale=2)
    assert names(response) == [name for name, _ in KERNELS]
    assert response.json["warnings"] == [{"code": "excerpt", "message": "from the view"}]
    assert response.json["page"] == {
        "total": 5,
        "matched": 5,
        "offset": 0,
        "maxima": {"total_ns": 400},
        "filled": ["name", "total_ns"],
    }


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"sort": "total_ns"}, ["=cmd()", "beta Gemm", "ärger", "Alpha gemm", "unknown"]),
        (
            {"sort": "total_ns", "order": "desc"},
            ["Alpha gemm", "beta Gemm", "ärger", "=cmd()", "unknown"],
        ),
        ({"sort": "name", "offset": 1, "limit": 2}, ["Alpha gemm", "beta Gemm"]),
        ({"search": "GEMM  alpha"}, ["Alpha gemm"]),
        ({"search": "ÄRG"}, ["ärger"]),
        ({"search": "30"}, []),
        ({"search": "()"}, ["=cmd()"]),
        ({"offset": 99}, []),
        ({"limit": 0}, []),
    ],
)
def test_sorting_search_and_paging(site, query, expected):
    assert names(site.get(**query)) == expected


def test_the_page_counts_matches_but_its_maxima_cover_all_rows(site):
    page = site.get(profile="long", search="kernel1", offset=100, limit=5).json["page"]
    assert (page["total"], page["matched"], page["offset"]) == (500, 111, 100)
    assert page["maxima"] == {"total_ns": 499}


def test_an_empty_table_can_be_sorted(site):
    assert site.get(profile="none", sort="total_ns").json["page"]["total"] == 0


def test_downloads_hold_every_match_in_order(site):
    response = site.get(download="tsv", search="gemm", sort="name", limit=1)
    assert response.text.splitlines() == [
        "name\ttotal_ns\tcalls",
        "Alpha gemm\t200\t",
        "beta Gemm\t30\t",
    ]
    assert response.headers["Content-Disposition"] == "attachment; filename=rows.tsv"
    assert "'=cmd(),4," in site.get(download="csv").text
    sheet = openpyxl.load_workbook(io.BytesIO(site.get(download="xlsx").data)).active
    assert [cell.value for cell in sheet["B"]] == ["total_ns", 30, None, 200, 4, 30]


def test_etags_and_compression(site):
    plain = site.get(profile="long")
    known = {"If-None-Match": plain.headers["ETag"]}
    unchanged = site.get(profile="long", headers=known)
    assert (unchanged.status_code, unchanged.data) == (304, b"")
    assert site.get(profile="long", headers=known, limit=3).status_code == 200
    packed = site.get(profile="long", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.data) == plain.data
    assert plain.headers["X-Content-Type-Options"] == "nosniff"


def test_a_profile_being_read_answers_202_with_progress(site):
    def reading():
        response = site.get(profile="slow", timeout=0.05)
        assert response.status_code == 202
        return response.json if response.json["progress"] else None

    loading = wait_for(reading, "progress")
    assert loading["stage"] == "Reading slow" and 0 < loading["progress"] < 1
    site.gate.touch()
    assert site.get(profile="slow").status_code == 200


def test_a_pair_takes_a_baseline(site):
    body = site.get("pair", profile="run:b", baseline=site.ids["table"]).json
    assert [(part["file"], part["baseline"]) for part in body["parts"]] == [
        ("a/table", True),
        ("b/long", False),
    ]
    assert "page" not in body


@pytest.mark.parametrize(
    ("query", "status", "code", "says"),
    [
        ({"profile": "bad"}, 422, "malformed", "bad: refused"),
        ({"profile": "a/table"}, 404, "not-found", "No profile has the id"),
        ({"route": "nothing"}, 404, "not-found", "list, rows"),
        ({"route": "run", "sort": "name"}, 400, "usage", "no parameter 'sort'"),
        ({"baseline": "x"}, 400, "usage", "no parameter 'baseline'"),
        ({"scale": "big"}, 400, "usage", "a whole number"),
        ({"sort": "colour"}, 400, "usage", "one of name, total_ns"),
        ({"order": "up"}, 400, "usage", "one of asc, desc"),
        ({"limit": "-1"}, 400, "usage", "a whole number"),
        ({"download": "pdf"}, 400, "usage", "one of csv, tsv, xlsx"),
    ],
)
def test_errors_are_json(site, query, status, code, says):
    response = site.get(**query)
    assert (response.status_code, response.json["error"]["code"]) == (status, code)
    assert says in response.json["error"]["message"]
    assert response.json["warnings"] == []


def test_only_listed_files_and_only_get_are_served(site):
    script = site.client.get("/data/plugin/multiprof/index.js")
    assert (script.mimetype, script.text) == ("text/javascript", "export function render() {}")
    assert site.client.get("/journal").status_code == 404
    assert site.client.post("/api/list").status_code == 405
