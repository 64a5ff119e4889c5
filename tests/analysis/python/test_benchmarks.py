import pytest

from tensorboard_multiprof.analysis.core.view import Parameters
from tensorboard_multiprof.analysis.python.benchmarks import benchmarks, headline
from tensorboard_multiprof.model import Profile, Summaries, Timing

BOTH = "forward + backward"


def timing(name, time, spread=2, **fields):
    fields = {"statistic": "median", "passes": "forward", **fields}
    return Timing(name=name, time_ns=time, spread_ns=spread, **fields)


def profile_of(*timings):
    return Profile("benchmark", summaries=Summaries(timings=list(timings)))


def rows_of(*timings):
    return benchmarks(profile_of(*timings), Parameters()).rows


@pytest.mark.parametrize(
    "other",
    [
        {"size": "8"},
        {"device": "cuda"},
        {"threads": 2},
        {"passes": BOTH},
        {"benchmark": "other"},
        {"statistic": "best"},
    ],
)
def test_only_like_is_compared_with_like(other):
    rows = rows_of(timing("a", 300), timing("a", 1, **other), timing("b", 100))
    assert [(row.name, row.case, row.ratio, row.verdict) for row in rows] == [
        ("a", 1, 3, "slower"),
        ("b", 1, 1, "best"),
        ("a", 2, None, None),
    ]


def test_ratios_use_fractions_of_a_nanosecond():
    assert rows_of(timing("a", 2.4), timing("b", 1.6))[0].ratio == pytest.approx(1.5)


def test_overlapping_spreads_decide_nothing():
    rows = rows_of(
        timing("a", 100, 20),
        timing("b", 115, 20),
        timing("c", 115, 20, quartiles_ns=(114, 134)),
        timing("one slow run", 10_000, 30_000),
    )
    assert [row.verdict for row in rows] == ["best", "unclear", "slower", "slower"]


def test_backward_alone_is_the_difference_unless_noise_ate_it():
    rows = rows_of(
        *(timing(name, 100) for name in "ab"),
        timing("a", 350, passes=BOTH),
        timing("b", 90, passes=BOTH),
        timing("a", 350, passes=BOTH, size="no forward"),
    )
    assert [row.backward_ns for row in rows] == [None, None, 250, None, None]


@pytest.mark.parametrize(
    ("cases", "sentence"),
    [
        ([[100]], "a takes 100 ns."),
        ([[100], [2000]], "The 2 timings range from 100 ns to 2 µs; no two are of one case."),
        ([[900, 100, 250]], "b is fastest, at 100 ns; c takes 2.5× as long."),
        ([[101, 100]], "b takes 100 ns, and a is within noise of it."),
        ([[10, 20], [10, 50]], "a is fastest in all 2 cases; the next takes 2× to 5× as long."),
        (
            [[10, 20], [10, 20], [20, 10], [9, 9]],
            "a is fastest in 2 of 4 cases, b in 1; 1 is within noise.",
        ),
        ([[9, 9], [9, 9]], "In all 2 cases the fastest variants are within noise of each other."),
    ],
)
def test_headlines(cases, sentence):
    timings = [
        timing(name, time, size=str(size))
        for size, times in enumerate(cases)
        for name, time in zip("abc", times, strict=False)
    ]
    assert headline(profile_of(*timings)) == sentence


def test_a_profile_without_timings():
    result = benchmarks(Profile("torch"), Parameters())
    assert (result.rows, result.headline) == ([], None)
    assert "benchmark(" in result.absent.how_to_record
