"""The benchmarks' inputs are sound, and the manual has a place for each of their tables."""

import pytest

from benchmarks.__main__ import TABLES
from benchmarks.grow import grow
from scripts.docs.pages import ROOT, read_section, write_section
from tests.support.command import result_of

SAMPLE = ROOT / "sample_logs/synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz"


def totals(path, times=1):
    rows = result_of("operators", path)["rows"]
    keys = ("calls", "host_self_ns", "device_self_ns")
    return {row["name"]: [row[key] * times for key in keys] for row in rows}


def test_a_grown_trace_has_the_totals_of_its_copies(tmp_path):
    grown = tmp_path / "trace.json.gz"
    grow(SAMPLE, grown, copies=3)
    assert totals(grown) == totals(SAMPLE, times=3)
    assert result_of("overview", grown)["warnings"] == []


@pytest.mark.parametrize("name", TABLES)
def test_a_table_replaces_its_own_section_alone(name, tmp_path):
    before = (ROOT / "docs/reference/performance.md").read_text(encoding="utf-8")
    page = tmp_path / "performance.md"
    page.write_text(before, encoding="utf-8")
    old = read_section(page, name)
    write_section(page, name, "new")
    assert page.read_text(encoding="utf-8") == before.replace(old, "new")
