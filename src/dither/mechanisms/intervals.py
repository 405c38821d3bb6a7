"""Estimates and intervals for sums and ratios of noisy totals. All of it is post-processing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from dither.budget.spend import Law
from dither.mechanisms.ladder import Reading
from dither.mechanisms.tallies import Floats

#: A sum of coefficient * part, as (reading, part, coefficient).
Form = Sequence[tuple[Reading, int, float]]

# A mean needs its count this many standard deviations above zero. An empty group then shows one by
# chance about once in 300.
_THIN = 3.5


@dataclass(frozen=True)
class Estimate:
    """By group. NaN stands for NULL."""

    value: Floats
    low: Floats
    high: Floats


def multiplier(law: Law, miss: float) -> float:
    """Standard deviations that the noise exceeds with probability `miss`. A sum of Laplace draws has
    tails between those of one draw and those of the normal law, so it gets the wider of the two."""
    normal = -NormalDist().inv_cdf(miss / 2)
    return normal if law == "gaussian" else max(normal, -math.log(miss) / math.sqrt(2))


def total(form: Form, k: float, only_grows: bool) -> Estimate:
    """`only_grows` says that whatever the caps left out can only have made the total larger."""
    value, wide = _value(form, False), _value(form, True)
    margin, wide_margin = (k * np.sqrt(_covariance(form, form, view)) for view in (False, True))
    low = value - margin if only_grows else np.minimum(value - margin, wide - wide_margin)
    return Estimate(value, low, np.maximum(value + margin, wide + wide_margin))


def ratio(top: Form, bottom: Form, k: float) -> Estimate:
    """By Fieller's method: the ratios r for which top - r * bottom could be zero but for its noise.
    NULL where the noisy `bottom` cannot be told from zero."""
    a, b = _value(top, False), _value(bottom, False)
    aa, ab, bb = (_covariance(x, y, False) for x, y in ((top, top), (top, bottom), (bottom, bottom)))
    b = np.where(b > max(_THIN, 1.1 * k) * np.sqrt(bb), b, np.nan)
    value = a / b
    # Solved for the distance from `value`, so that nothing large cancels when the noise is tiny.
    spread, tilt = np.maximum(aa - 2 * value * ab + value**2 * bb, 0), k**2 * (value * bb - ab)
    curve = b**2 - k**2 * bb
    root = np.sqrt(tilt**2 + curve * k**2 * spread)
    low, high = value + (tilt - root) / curve, value + (tilt + root) / curve
    # What the caps left out only adds rows, so there the count is taken as known to be no smaller.
    aa, ab, bb = (_covariance(x, y, True) for x, y in ((top, top), (top, bottom), (bottom, bottom)))
    count = np.maximum(_value(bottom, True), b)
    wide = value + (_value(top, True) - value * _value(bottom, True)) / count
    margin = k * np.sqrt(np.maximum(aa - 2 * value * ab + value**2 * bb, 0)) / count
    return Estimate(value, np.minimum(low, wide - margin), np.maximum(high, wide + margin))


def _value(form: Form, wide: bool) -> Floats:
    terms = [weight * (reading.wide if wide else reading.best).totals[part] for reading, part, weight in form]
    value: Floats = np.sum(terms, axis=0)
    return value


def _covariance(first: Form, second: Form, wide: bool) -> Floats:
    """Parts have independent noise, so only those that the two forms share count."""
    covariance = np.zeros_like(first[0][0].best.variance)
    for reading, part, weight in first:
        for other, other_part, other_weight in second:
            if other is reading and other_part == part:
                covariance += weight * other_weight * (reading.wide if wide else reading.best).variance
    return covariance
