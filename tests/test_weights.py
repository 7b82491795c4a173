import numpy as np
import pytest
from scipy import stats

from npexp.weights import (
    credible_interval,
    effective_size,
    interval_error,
    normalised,
    resample,
    tail_emphasis,
    tempering_power,
)


def test_weighted_intervals_of_an_exponential():
    values = np.linspace(0, 20, 200_001)
    interval = credible_interval(values, np.exp(-values))
    expected = {"median": np.log(2), "q05": -np.log(0.95), "q95": np.log(20), "hdi_low": 0, "hdi_high": np.log(10)}
    assert interval == pytest.approx(expected, abs=3e-4)


def test_interval_error_matches_the_gaussian_formula():
    values = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    expected = np.sqrt(0.05 * 0.95 / 4000) / stats.norm.pdf(1.645) / 3.29
    assert interval_error(values, np.ones(4000)) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("sign", [1, -1])
def test_only_a_long_tail_is_emphasised(sign):
    levels = (np.arange(100_000) + 0.5) / 100_000
    assert (tail_emphasis(stats.norm.ppf(levels), np.ones(len(levels))) == 1).all()
    # An exponential's upper tail is ln 3 long, and its 90% width is ln 19.
    emphasis = tail_emphasis(sign * stats.expon.ppf(levels), np.ones(len(levels)))
    assert (emphasis[levels < 0.924] == 1).all()
    assert emphasis[levels > 0.926] == pytest.approx((np.log(3) / np.log(19) / 0.2) ** 2, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_resampling_gives_each_row_its_share(seed):
    rng = np.random.default_rng(seed)
    weight = rng.exponential(size=50) * (rng.random(50) > 0.3)
    counts = np.bincount(resample(weight, 1000, rng), minlength=50)
    assert (np.abs(counts - 1000 * weight / weight.sum()) < 1).all()


def test_tempering_reaches_the_size_asked_for():
    ln_weight = 30 * np.random.default_rng(0).normal(size=5000)
    assert effective_size(normalised(tempering_power(ln_weight, 200) * ln_weight)) == pytest.approx(200, rel=1e-3)
