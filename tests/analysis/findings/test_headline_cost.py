"""Whatever cost the headline names, the findings speak of."""

import re

import pytest

from tensorboard_multiprof.analysis.findings.ranking import own_findings
from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.analysis.jobs import RECORDED, SAMPLES, STEP, copy, findings_of, repeat, work
from tests.support.traces import US, kernel, launch, operator, profile_of, read_file

ABOUT = {
    "for data": {"input-bound"},
    "loading data": {"input-bound"},
    "communication": {"exposed-communication"},
    "copying": {"exposed-copies", "pageable-copies"},
    "idles": {"device-idle", "launch-bound", "blocking-sync", "stalled-queue", "python-function"},
    "outside any operator": {"outside-operators", "python-function"},
    "runtime calls": {"runtime-calls"},
}
TRACES = sorted([*SAMPLES.rglob("*trace.json*"), *RECORDED.rglob("*trace.json*")])


def agreeing(profile):
    """The findings on the headline's cost, or None if it names none."""
    headline = overview(profile, StepParameters()).headline
    rules = next((rules for words, rules in ABOUT.items() if words in headline), None)
    if rules is None:
        assert re.search("computes for|operators run for|no operators or kernels", headline)
        return None
    return [row for row in own_findings(profile, StepParameters()).rows if row.rule in rules]


@pytest.mark.slow
@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.parent.name)
def test_on_recorded_traces(path):
    assert agreeing(read_file(path)) != []


def late_launches():
    return [
        e for t in range(0, STEP, 1000) for e in work("k", t + 200, t + 1000, launched=(t, t + 200))
    ]


def small_copies():
    """Neither kind reaches the threshold of its own rule."""
    return [
        *copy("HtoD (Pageable -> Device)", 0, 400, launched=(0, 0)),
        *copy("HtoD (Pinned -> Device)", 400, 1200),
        *work("k", 1200, STEP),
    ]


@pytest.mark.parametrize(
    ("one_step", "rule", "saving", "words"),
    [
        (late_launches, "device-idle", 2000, "100% waits for the host"),
        (small_copies, "exposed-copies", 1200, "Pinned"),
        (lambda: [kernel("k", 10**6, 2000, STEP)], "device-idle", None, "is not recorded"),
        (
            lambda: [operator("aten::mm", 3000, STEP)],
            "outside-operators",
            3000,
            "before `aten::mm`",
        ),
        (
            lambda: [operator("aten::mm", t + 30, t + 100) for t in range(0, STEP, 100)],
            "outside-operators",
            3000,
            "100 gaps per step, with a median of 30 µs",
        ),
        (lambda: [launch(1, 0, STEP, name="cuInit")], "runtime-calls", None, "`cuInit`"),
    ],
)
def test_a_cost_below_every_rule_s_threshold(tmp_path, one_step, rule, saving, words):
    (found,) = agreeing(profile_of(tmp_path, repeat(lambda _: one_step())))
    assert (found.rule, found.saving_ns) == (rule, saving and saving * US)
    assert words in " ".join(found.evidence)


def test_a_cost_that_a_rule_explains_is_not_listed_twice(tmp_path):
    events = repeat(lambda _: work("k", 5000, STEP, launched=(4999, 5000)))
    assert list(findings_of(tmp_path, events)) == ["launch-bound"]


def test_the_findings_name_what_their_shares_are_of(tmp_path):
    events = [operator("load", 0, 5 * STEP), *copy("HtoD (Pinned -> Device)", STEP, 2 * STEP)]
    result = own_findings(profile_of(tmp_path, events), StepParameters())
    assert (result.span, result.rows[0].saving_share) == ("the device's active span", 1)
    assert result.span in result.headline


def test_idle_time_that_unrecorded_work_may_fill_has_no_saving(tmp_path):
    def one_step(_):
        return [
            *work("a", 1, 3000),
            *work("queued", 4100, 6000, launched=(2, 3)),
            *work("late", 7500, STEP, launched=(7490, 7500)),
        ]

    found = findings_of(tmp_path, repeat(one_step))["device-idle"]
    assert found.message.startswith("The device shows no work for 2.6 ms")
    assert found.saving_ns is None
