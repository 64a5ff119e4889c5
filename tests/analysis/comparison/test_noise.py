import itertools

import numpy as np
import pytest

from tensorboard_multiprof.analysis.comparison.noise import (
    critical_rank,
    ratio_interval,
    slow_steps,
    verdict_of,
)

NOISES = {
    "normal": lambda random, n: random.normal(1e7, 3e5, n),
    "skewed": lambda random, n: random.lognormal(16, 0.6, n),
    "stalls": lambda random, n: random.normal(1e7, 1e5, n) * np.where(random.random(n) < 0.1, 9, 1),
    "coarse clock": lambda random, n: random.integers(100, 104, n) * 1000.0,
}
SIZES = [(4, 4), (6, 6), (5, 12), (20, 20), (60, 80)]


def judge(before, after):
    ratio = np.median(after) / np.median(before)
    return verdict_of(ratio, ratio_interval(before, after, ratio))


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_two_draws_of_the_same_noise_are_seldom_called_different(noise):
    random, draw = np.random.default_rng(7), NOISES[noise]
    verdicts = [judge(draw(random, n), draw(random, m)) for n, m in SIZES * 300]
    # 5%, and two standard errors of 1,500 trials.
    assert 1 - verdicts.count("unclear") / len(verdicts) <= 0.061


def test_a_change_of_three_deviations_is_nearly_always_seen():
    random, draw = np.random.default_rng(7), NOISES["normal"]
    verdicts = [judge(draw(random, 6), 1.09 * draw(random, 6)) for _ in range(200)]
    assert verdicts.count("slower") >= 190
    assert "faster" not in verdicts


@pytest.mark.parametrize(("n", "m"), [(4, 4), (4, 9), (6, 6), (8, 7)])
def test_the_critical_rank_is_that_of_counting_every_ordering(n, m):
    u = np.array([sum(c) - sum(range(n)) for c in itertools.combinations(range(n + m), n)])
    rank = critical_rank(n, m)
    assert (u < rank).mean() <= 0.025 < (u <= rank).mean()


def test_the_approximate_rank_continues_the_exact_one():
    exact, approximate = critical_rank(50, 50), critical_rank(50, 51)
    assert approximate - exact == pytest.approx(exact - critical_rank(50, 49), abs=1)


def test_the_interval_lies_between_ranked_ratios_of_all_pairs():
    random = np.random.default_rng(1)
    before, after = random.lognormal(16, 0.2, 9), random.lognormal(16.3, 0.2, 13)
    pairs, rank = np.sort(np.outer(after, 1 / before), axis=None), critical_rank(9, 13)
    interval = ratio_interval(before, after, np.median(after) / np.median(before))
    assert interval == pytest.approx((pairs[rank - 1], pairs[-rank]), rel=1e-9)


def test_the_interval_holds_the_ratio_and_equal_steps_are_no_change():
    assert ratio_interval([1000] * 5, [1000] * 9, 1.0) == (1, 1)
    assert judge([1000] * 5, [1001] * 9) == "slower"
    assert ratio_interval([1000] * 5, [2000] * 9, 0.9) == pytest.approx((0.9, 2))


@pytest.mark.parametrize("steps", [4, 5, 6, 10])
def test_one_slow_step_never_reverses_a_verdict(steps):
    fast, slow = np.arange(1000, 1000 + steps), np.arange(1200, 1200 + steps)
    assert judge(fast, slow) == "slower"
    fast[0] = 10**9
    assert judge(fast, slow) in ("slower", "unclear")
    assert slow_steps(fast).tolist() == [True] + [False] * (steps - 1)


def test_fewer_than_four_steps_are_no_samples():
    assert ratio_interval([1, 2, 3], [7, 8, 9, 10], 4.25) is None
    assert judge([1, 2, 3], [1, 2, 3, 4]) == "slower"
