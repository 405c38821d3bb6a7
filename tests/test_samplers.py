from fractions import Fraction

import numpy as np
import pytest
from helpers import seeded
from scipy import stats

from dither.noise.coins import exp_minus, ratio_coin, uniform
from dither.noise.samplers import MAX_TERM, choose, discrete_gaussian, discrete_laplace

LAWS = {
    discrete_laplace: lambda y, scale: np.exp(-np.abs(y) / scale),
    discrete_gaussian: lambda y, scale: np.exp(-(y**2) / (2 * scale**2)),
}


def fit(draws, weight, scale):
    """The p-value of a chi-square test against the exact law, on bins that each expect 20 or more."""
    support = np.arange(-int(60 * scale) - 5, int(60 * scale) + 6)
    cumulative = np.cumsum(weight(support, scale))
    cumulative /= cumulative[-1]
    quantiles = np.concatenate([[2e-4, 1e-3], np.linspace(0.01, 0.99, 50), [1 - 1e-3, 1 - 2e-4]])
    cuts = np.unique(np.searchsorted(cumulative, quantiles))
    cuts = cuts[cumulative[cuts] < 1 - 1e-4]
    expected = np.diff([0, *cumulative[cuts], 1]) * draws.size
    observed = np.bincount(np.searchsorted(support[cuts], draws), minlength=expected.size)
    return stats.chisquare(observed, expected).pvalue


@pytest.mark.parametrize("sampler", LAWS)
@pytest.mark.parametrize("scale", [Fraction(1, 3), Fraction(1), Fraction(7, 2), Fraction(1000)])
def test_draws_follow_the_exact_law_and_no_nearby_one(sampler, scale):
    draws = sampler(seeded(), scale, 200_000)
    assert draws.dtype == np.int64 and draws.size == 200_000
    assert fit(draws, LAWS[sampler], float(scale)) > 1e-6
    assert max(fit(draws, LAWS[sampler], float(scale) * wrong) for wrong in (0.95, 1.05)) < 1e-9


@pytest.mark.parametrize(("sampler", "law"), [(discrete_laplace, stats.laplace), (discrete_gaussian, stats.norm)])
@pytest.mark.parametrize("scale", [Fraction(2**31 + 11), Fraction(MAX_TERM - 1), Fraction(2**45 + 1, 2**13)])
def test_large_scales_have_the_right_shape_and_reach_every_low_digit(sampler, law, scale):
    draws = sampler(seeded(1), scale, 100_000)
    assert stats.kstest(draws / float(scale), law.cdf).pvalue > 1e-6
    assert stats.kstest(draws / float(scale) / 1.1, law.cdf).pvalue < 1e-9
    assert stats.chisquare(np.bincount(draws % 64)).pvalue > 1e-6


@pytest.mark.parametrize("sampler", LAWS)
def test_a_vanishing_scale_gives_zero_and_an_oversized_one_is_an_error(sampler):
    assert not sampler(seeded(), Fraction(1, 2**32), 1000).any()
    with pytest.raises(ValueError, match="cannot sample"):
        sampler(seeded(), Fraction(MAX_TERM + 1), 1)


@pytest.mark.parametrize("bound", [2, 3, 15, 17, 4095, 4097, 2**28 - 1, 3 * 2**61])
def test_uniform_has_no_modulo_bias(bound):
    draws, bins = uniform(seeded(), bound, 300_000), min(bound, 15)
    assert draws.min() >= 0 and draws.max() < bound
    edges = [bound * i // bins for i in range(bins + 1)]
    observed = np.bincount(np.searchsorted(edges[1:], draws, side="right"))
    assert stats.chisquare(observed, np.diff(edges) / bound * draws.size).pvalue > 1e-6


@pytest.mark.parametrize("numerator", [0, 1, 4, 7])
def test_exponential_coin(numerator):
    source, count = seeded(), 200_000
    heads = int(exp_minus(source, ratio_coin(source, np.full(count, numerator), 7), np.arange(count)).sum())
    assert stats.binomtest(heads, count, np.exp(-numerator / 7)).pvalue > 1e-6
    assert stats.binomtest(heads, count, np.exp(-numerator / 7 - 0.04)).pvalue < 1e-9


def test_choice_follows_its_weights_at_any_offset():
    source, logs = seeded(), np.array([0, 3, 5, 10])
    observed = np.bincount([choose(source, [10**30 + int(log) for log in logs], 4) for _ in range(3000)])

    def p_value(denominator):
        weights = np.exp(logs / denominator)
        return stats.chisquare(observed, 3000 * weights / weights.sum()).pvalue

    assert p_value(4) > 1e-6 and max(p_value(8), p_value(2)) < 1e-9


def test_choice_takes_the_greatest_when_weights_would_underflow():
    assert {choose(seeded(seed), [0, 10**6, 2 * 10**6, 10**40], 1) for seed in range(20)} == {3}
