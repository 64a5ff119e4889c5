"""The routes `events` and `sql`, on a real service."""

from contextlib import closing

import psutil
import pytest
from werkzeug.test import Client

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine.pool import Pool
from tensorboard_multiprof.engine.service import Service
from tensorboard_multiprof.store.discovery import Root
from tensorboard_multiprof.web.app import Application
from tests.query.jobs import write_job
from tests.support.tensorboard import wait_for

pytestmark = pytest.mark.slow
ENDLESS = "SELECT sum(hash(range)) FROM range(10000000000000)"


class Site:
    def __init__(self, service):
        self.service = service
        self._client = Client(Application(service, VIEWS, timeout=0.1))
        listed = wait_for(
            lambda: self.poll("list").json["rows"][2:] and self.poll("list"), "a scan"
        )
        self.ids = {row["files"][0].partition(".")[0]: row["id"] for row in listed.json["rows"]}

    def poll(self, route, /, **values):
        return self._client.get(f"/api/{route}", query_string=values)

    def get(self, route, /, **values):
        def settled():
            return None if (reply := self.poll(route, **values)).status_code == 202 else reply

        return wait_for(settled, route)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_QUERY_ROWS", "10")
    monkeypatch.setenv("MULTIPROF_MAX_QUERY_SECONDS", "600")
    for name, rank in [("a/rank0", 0), ("a/rank1", 1), ("b/rank0", 0)]:
        write_job(tmp_path / f"{name}.pt.trace.json", rank)
    with closing(Service([Root(str(tmp_path))], pool=Pool(1, interactive=True))) as service:
        yield Site(service)


def query_processes():
    def is_query(process):
        try:
            return "tensorboard_multiprof.query.worker" in process.cmdline()
        except psutil.Error:
            return False

    return list(filter(is_query, psutil.Process().children()))


def test_events_are_paged_over_all_rows_and_a_cut_is_told(site):
    profile = site.ids["b/rank0"]
    first = site.get("events", profile=profile).json
    assert (len(first["rows"]), first["matched"], first["truncated"]) == (10, 15, True)
    assert "An offset of 10" in first["warnings"][0]["message"]
    assert {row["profile"] for row in first["rows"]} == {profile}
    assert "shapes" not in first["rows"][0]
    last = site.get("events", profile=profile, sort="id", order="desc", offset=1, limit=2).json
    assert ([row["id"] for row in last["rows"]], last["warnings"]) == ([13, 12], [])
    file = site.get("events", profile=profile, download="csv")
    assert "events-first-10-rows.csv" in file.headers["Content-Disposition"]


def test_a_query_has_a_scope_and_its_result_is_a_table(site):
    def count(**values):
        return site.get("sql", query="SELECT count(*) AS n FROM steps", **values).json["rows"][0][
            "n"
        ]

    profile = site.ids["a/rank1"]
    assert [count(profile=profile, scope=s) for s in ("profile", "run", "logdir")] == [2, 4, 6]
    assert (count(profile=profile), count()) == (2, 6)
    query = "SELECT range AS \"a.b\", '=1' AS text FROM range(3)"
    file = site.get("sql", query=query, sort="a.b", order="desc", download="csv")
    assert file.text.split() == ["a.b,text", "2,'=1", "1,'=1", "0,'=1"]
    refused = site.get("sql", query="FROM 'notes.csv'")
    assert refused.status_code == 400
    assert "queries cannot read files" in refused.json["error"]["message"]
    assert site.get("sql").status_code == 400


def test_runaway_queries_hold_up_neither_views_nor_the_next_query(site):
    def are_running():
        for number in range(3):
            site.poll("sql", query=f"{ENDLESS} -- {number}")
        return len(query_processes()) == 2

    wait_for(are_running, "two queries")
    assert len(site.get("kernels", profile=site.ids["a/rank0"]).json["rows"]) == 2
    assert site.get("sql", query="SELECT 1 AS one").json["rows"] == [{"one": 1}]
    site.service.close()
    wait_for(lambda: not query_processes(), "the queries' end")
