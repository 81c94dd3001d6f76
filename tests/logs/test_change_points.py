from fractions import Fraction
from math import comb

import numpy as np
import pytest

from geocontract.logs import change_points

FIELDS = 5


def simulate(rng, *periods, releases=()):
    """Each period is a rate and a number of calls."""
    rates = np.repeat(*zip(*periods, strict=True))
    rejected = np.flatnonzero(rng.random(len(rates)) < rates)
    return change_points.find(
        rejected, len(rates), FIELDS * change_points.test_count(len(rates)), releases
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "counts", [(1, 12, 9, 12), (10, 500, 40, 200), (0, 40, 0, 9), (30, 40, 1, 40)]
)
def test_fisher_agrees_with_exact_arithmetic(counts):
    before, n, after, m = counts
    total = before + after
    ways = sum(comb(m, k) * comb(n, total - k) for k in range(after, total + 1))
    assert change_points.fisher(*counts) == pytest.approx(
        float(Fraction(ways, comb(n + m, total))), 1e-9, 0
    )


@pytest.mark.parametrize("before", [500, 20_000])
def test_a_step_from_2_to_20_percent_is_flagged_within_200_calls(rng, before):
    found = [simulate(rng, (0.02, before), (0.2, 200)) for _ in range(100)]
    assert sum(len(each) == 1 for each in found) >= 99
    assert np.median([abs(each[0].start - before) for each in found if each]) < 15


@pytest.mark.parametrize(("rate", "calls"), [(0.02, 300), (0.02, 5000), (0.3, 1000)])
@pytest.mark.slow
def test_at_most_1_in_100_steady_logs_raises_an_alert(rng, rate, calls):
    logs = [any(simulate(rng, (rate, calls)) for _ in range(FIELDS)) for _ in range(100)]
    assert sum(logs) <= 1


@pytest.mark.parametrize(
    "periods",
    [
        [(0, 5000), (1, 9)],
        [(0, 20), (1, 20)],
        [(0.3, 1000), (0.02, 1000)],
        [(0.3, 200_000), (0.32, 200_000)],
        [(1, 500)],
    ],
    ids=["few rejections", "few calls", "a fall", "a slight rise", "always wrong"],
)
def test_what_is_not_a_step_up(rng, periods):
    assert simulate(rng, *periods) == []


def test_each_of_two_episodes_is_found_with_its_end(rng):
    first, second = simulate(rng, (0.02, 1000), (0.6, 1000), (0.02, 1000), (0.25, 300))
    assert (first.start, first.end, second.start) == pytest.approx((1000, 2000, 3000), abs=40)
    assert second.end == 3300
    assert second.before / (second.start - second.baseline) < 0.05


def test_a_step_is_dated_by_a_release_only_if_that_fits(rng):
    def starts(release):
        logs = (simulate(rng, (0.02, 1000), (0.2, 400), releases=[0, release]) for _ in range(100))
        return [found[0].start for found in logs]

    assert starts(1000).count(1000) >= 97
    assert 800 not in starts(800)
