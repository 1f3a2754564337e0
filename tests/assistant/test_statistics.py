import numpy as np
import pytest
from scipy.stats import binomtest

from noisyfs.assistant.statistics import change, share


def test_independent_cases_get_wilsons_interval_and_the_sign_test():
    wanted = binomtest(160, 200).proportion_ci(method="wilson")
    found = share([True] * 160 + [False] * 40, range(200))
    assert found["interval"] == pytest.approx([100 * wanted.low, 100 * wanted.high], abs=0.03)
    moved = change([True] * 9 + [False] * 2, [False] * 9 + [True] * 2, range(11))
    assert (moved["broken"], moved["fixed"]) == (9, 2)
    assert moved["p_drop"] == pytest.approx(binomtest(2, 11, alternative="less").pvalue, rel=0.01)


def test_repeating_each_case_adds_no_certainty():
    for outcomes in ([True] * 15 + [False] * 5, [True] * 20):
        once, repeated = share(outcomes, range(20)), share(outcomes * 6, [*range(20)] * 6)
        assert once["interval"] == pytest.approx(repeated["interval"], abs=0.6)
    assert change([True] * 6, [False] * 6, [0] * 6)["p_drop"] == 0.5


def test_the_intervals_cover_the_truth():
    random, groups, covered = np.random.RandomState(0), np.repeat(range(40), 6).tolist(), []
    for _ in range(300):
        rates = np.repeat(random.beta(1.6, 0.4, (2, 40)), 6, axis=1)  # their mean is 0.8
        before, after = (random.rand(2, 240) < rates).tolist()
        (low, high), (least, most) = (
            found["interval"] for found in (share(before, groups), change(before, after, groups))
        )
        covered.append((low <= 80 <= high, least <= 0 <= most))
    assert np.mean(covered, axis=0).min() >= 0.92
