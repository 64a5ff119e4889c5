"""data/python/benchmark-version1.json is as `benchmark` wrote it. It must open for ever."""

import json
from statistics import median

import pytest

from tensorboard_multiprof.errors import EmptyError, MalformedError
from tests.readers.tables.helpers import DATA, pieces_of, read

TEXT = (DATA / "python" / "benchmark-version1.json").read_text(encoding="utf-8")
SAVED = json.loads(TEXT)


def test_version_1_opens():
    profile = read(TEXT, "renamed")
    assert profile.facts.labels["PyTorch"].startswith("2.13")
    assert len(SAVED["measurements"]) == 8
    for timing, saved in zip(profile.summaries.timings, SAVED["measurements"], strict=True):
        assert (timing.name, timing.size) == (saved["variant"], saved["size"])
        assert (timing.passes, timing.trace) == (saved["passes"], saved["trace"])
        assert (timing.benchmark, timing.device, timing.threads) == ("dot-product", "cpu", 1)
        assert timing.time_ns == pytest.approx(median(saved["samples_ns"]))


def test_saved_again_with_fields_of_a_later_release():
    text = json.dumps({**SAVED, "later": [1]}, indent=2, sort_keys=True)
    assert read(text.encode("utf-16")).summaries == read(TEXT).summaries


def test_a_newer_version_is_refused_whatever_it_holds():
    with pytest.raises(MalformedError, match=r"b\.json: .*version 2.*pip install --upgrade"):
        read(json.dumps({"format": SAVED["format"], "version": 2, "name": []}), "b.json")


@pytest.mark.parametrize(
    "text",
    [
        TEXT[:500],
        json.dumps({**SAVED, "version": "1"}),
        json.dumps({**SAVED, "measurements": [{"variant": "a", "samples_ns": []}]}),
        json.dumps({**SAVED, "measurements": [{"variant": "a", "samples_ns": [0]}]}),
        TEXT[:-2] + ', "x": ' + "[" * 100_000,
    ],
    ids=["cut", "version", "no samples", "zero", "nested"],
)
def test_damage_is_named(text):
    with pytest.raises(MalformedError, match=r"b\.json: this benchmark file is damaged"):
        read(text, "b.json")


def test_no_measurements():
    with pytest.raises(EmptyError):
        read(json.dumps({**SAVED, "measurements": []}))


def test_text_that_only_mentions_the_format_is_passed_over():
    assert pieces_of(json.dumps({"note": TEXT})) == pieces_of(f"It begins {TEXT}") == []
