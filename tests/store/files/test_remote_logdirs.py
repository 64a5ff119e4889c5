import itertools
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import Dashboard
from tests.support.browser import launch_chromium, open_page
from tests.support.command import multiprof, result_of
from tests.support.nsys_export import Export
from tests.support.s3 import SECRET
from tests.support.tensorboard import run_tensorboard, wait_for
from tests.support.traces import kernel, write_trace

SAMPLES = Path(__file__).parents[3] / "sample_logs"
pytestmark = pytest.mark.slow


def test_every_kind_of_file_gives_its_local_result(s3, tmp_path):
    export = Export()
    export.kernel("sgemm", 200, 700, export.call("cudaLaunchKernel_v7000", 100, 150))
    export.save(tmp_path / "a b+ü.sqlite")
    samples = sorted(filter(Path.is_file, SAMPLES.rglob("*")), key=lambda p: p.stat().st_size)
    for suffix, largest in {path.suffix: path for path in samples}.items():
        (tmp_path / suffix[1:]).mkdir()
        shutil.copy(largest, tmp_path / suffix[1:])
    url, listed = s3.upload(tmp_path), result_of("list", tmp_path)
    assert result_of("list", f"{url}/") == listed
    assert {"torch", "nnabla", "nsys"} <= {row["source"] for row in listed["rows"]}
    for row in listed["rows"]:
        remote = result_of("overview", url, "--profile", row["id"])
        arguments = ("--profile", row["id"], "--cache-dir", tmp_path / "other-cache")
        assert remote == result_of("overview", tmp_path, *arguments)
    assert result_of("kernels", f"{url}/a b+ü.sqlite")["rows"][0]["total_ns"] == 500


def test_a_listing_takes_only_the_heads_of_files(s3, job):
    url, ranges = s3.upload(job), []
    s3.relay.rule = lambda request: ranges.append(request.headers["Range"])
    assert len(result_of("list", url)["rows"]) == 4
    ends = [int(text.rpartition("-")[2]) for text in ranges if text]
    assert len(ends) >= 4
    assert max(ends) < (job / "run/rank0.json").stat().st_size // 2


def test_a_first_read_downloads_the_object_once(s3, job):
    url, ranges = f"{s3.upload(job)}/run/rank1.json", []
    result_of("list", url)
    s3.relay.rule = lambda request: ranges.append(request.headers["Range"])
    result_of("kernels", url)
    past_the_head = [text for text in ranges if text and not text.startswith("bytes=0-")]
    bounds = [map(int, text.removeprefix("bytes=").split("-")) for text in past_the_head]
    assert 0 < sum(end - start for start, end in bounds) < (job / "run/rank1.json").stat().st_size


def test_a_server_error_is_retried(s3, job):
    url, count = s3.upload(job), itertools.count()
    s3.relay.rule = lambda request: "fail" if next(count) in (0, 3) else None
    assert result_of("kernels", f"{url}/run/rank1.json")["rows"]
    assert next(count) > 4


def test_an_object_replaced_by_one_of_the_same_size_has_its_own_total(s3, tmp_path):
    url = f"{s3.new_bucket()}/trace.json"
    for duration in (7, 9):
        events = [kernel("gemm" * 500, n + 1, 10 * n, 10 * n + 1) for n in range(2700)]
        events[25] = kernel("gemm" * 500, 26, 250, 250 + duration)
        s3.put(url, write_trace(tmp_path / "trace.json", events).read_bytes())
        assert result_of("kernels", url)["rows"][0]["total_ns"] == (2699 + duration) * 1000


def test_connections_that_drop_midway_lose_nothing(s3, job, tmp_path):
    url, count = s3.upload(job), itertools.count()
    s3.relay.rule = lambda request: "drop" if request.headers["Range"] and next(count) % 3 else None
    remote = result_of("kernels", f"{url}/run/rank1.json")
    assert next(count) > 6
    assert remote == result_of("kernels", job / "run/rank1.json", "--cache-dir", tmp_path / "c")


def test_a_connection_that_stays_down_is_an_error_and_no_shorter_trace(s3, job):
    url = f"{s3.upload(job)}/run/rank1.json"

    def drop_all_but_the_head(request):
        return None if (request.headers["Range"] or "bytes=0-").startswith("bytes=0-") else "drop"

    s3.relay.rule = drop_all_but_the_head
    outcome = multiprof("kernels", url)
    assert outcome.status == 2
    assert "rank1.json" in outcome.errors
    assert "Check the network" in outcome.errors
    s3.relay.reset()
    assert result_of("kernels", url)["warnings"] == []


def test_what_to_do_is_said_and_no_secret(s3, job, cache_dir, monkeypatch):
    url = s3.upload(job)
    result_of("kernels", f"{url}/run/rank0.json")
    messages = {
        "no such bucket": multiprof("list", "s3://no-bucket-of-this-name/logs"),
        "multiprof: s3://nonesuch/c: no such": multiprof("cache", "--cache-dir", "s3://nonesuch/c"),
        "nothing lies under": multiprof("list", f"{url}-elsewhere"),
        "may not hold a password": multiprof("list", f"s3://dummy:{SECRET}@bucket/logs"),
        "or a token": multiprof("list", job, "--cache-dir", f"s3://bucket/c?sig={SECRET}"),
    }
    s3.relay.rule = lambda request: "deny"
    messages["denied (PermissionError). Set AWS_PROFILE"] = multiprof("list", url)
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    messages["pip install 'tensorboard-multiprof[gcs]'"] = multiprof("list", "gs://bucket/logs")
    monkeypatch.setitem(sys.modules, "adlfs", None)
    messages["pip install 'tensorboard-multiprof[azure]'"] = multiprof("list", "abfss://a/logs")
    for advice, outcome in messages.items():
        assert outcome.status == 2
        assert advice in outcome.errors
        assert SECRET not in outcome.errors
    stored = [path.read_bytes() for path in cache_dir.rglob("*") if path.is_file()]
    assert stored
    assert not any(SECRET.encode() in content for content in stored)


def test_workers_find_credentials_named_by_a_relative_path(s3, job, tmp_path, monkeypatch):
    url = s3.upload(job)
    (tmp_path / "keys").write_text("[default]\naws_access_key_id=a\naws_secret_access_key=b\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "keys")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert result_of("index", f"{url}/run/rank0.json")["indexed"] == 1


@pytest.mark.browser
def test_tensorboard_on_a_bucket_of_several_pages(s3, job, tmp_path):
    url = s3.upload(job)
    # These sort before the run, so that it lies on the listing's second page.
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: s3.put(f"{url}/markers/{n}", b""), range(1005)))
    before = s3.keys(url)
    local = result_of("overview", job, "--profile", "rank0", "--cache-dir", tmp_path / "c")

    with run_tensorboard("--logdir", url) as board, launch_chromium() as browser:
        with open_page(browser, board.url) as visit:
            page = Dashboard(board, visit)
            page.open("run")
            expect(page.frame.get_by_text(local["headline"])).to_be_visible(timeout=60_000)
            assert page.api("overview") == local
            assert visit.errors + visit.blocked == []
        assert s3.keys(url) == before

        changed = write_trace(tmp_path / "changed.json", [kernel("other", 1, 0, 5)])
        s3.put(f"{url}/run/rank0.json", changed.read_bytes())
        profile = result_of("list", job)["rows"][0]["id"]

        def shows_the_change():
            board.api("list", refresh=1)
            return "other" in json.dumps(board.api("kernels", profile=profile)["rows"])

        wait_for(shows_the_change, "the new ETag to be noticed")
        assert SECRET not in board.log()
