"""Run a quantile's passes: size, cap, and then one draw for each fraction.

Privacy: each exact result of `ranks` goes straight to a mechanism whose budget comes from `take`. Only
what the mechanism returns is kept or steers a later pass.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from dither.budget.spend import Spend
from dither.compiler.scales import ROW, Scale
from dither.engines.ranks import Ranks
from dither.mechanisms.bounds import find_size
from dither.mechanisms.intervals import Estimate
from dither.mechanisms.quantile_caps import Allowance, Census, Outlook, Sides, best_cap, count_people, count_sides
from dither.mechanisms.quantiles import Curve, Ends, draw_ends, rank_deviation, rank_margin
from dither.mechanisms.tallies import Tally
from dither.noise.coins import Ints, RandomSource

#: Shares of the measure's budget. What is not needed is left to the final draws.
_SIZE, _GLANCE, _LOOK, _POOLED, _SIDES, _HALVES = (Fraction(percent, 100) for percent in (2, 4, 20, 1, 4, 2))
#: A declared cap up to this is used as it stands. One above the second figure caps nobody.
_SMALL_CAP, _NO_CAP = 8, 1 << 40
#: Among more people than this, those whom a glance misses are too few to be worth a closer look.
_CROWD = 50_000
#: Sides are measured if that may cut the predicted error to this share.
_WORTH = 0.7
#: If one person's values are more alike than this, it matters whether they keep to one group.
_ALIKE = 0.05


@dataclass(frozen=True)
class Ranked:
    #: One for each fraction. NaN where a group has too few people.
    estimates: tuple[Estimate, ...]
    #: In rows a person.
    cap: float
    #: The noise's standard deviation in rows of rank, for the noisiest fraction.
    rank_noise: float
    #: The grid's resolution, in words.
    step: str
    #: About how many very heavy people could be left out unseen.
    hidden: int


def rank(
    ranks: Ranks,
    *,
    fractions: Sequence[tuple[Fraction, bool]],
    bounds: tuple[float, float] | None,
    whole: bool,
    max_rows: int | None,
    groups: int,
    miss: float,
    sizes: Callable[[], Tally],
    take: Callable[[str, Fraction], Spend],
    source: RandomSource,
) -> Ranked:
    """Estimate each (fraction, discrete) in every group, with an interval that misses with chance `miss`."""
    purse, limit = _Shares(take), min(max_rows, _NO_CAP) if max_rows else None
    if bounds:
        scale = Scale.between(*bounds, whole)
    else:
        scale = Scale.around(find_size(source, purse.take("size", _SIZE), sizes()), whole)
    cap, allowances, hidden = limit or 1, [Allowance()] * len(fractions), 0
    if not limit or limit > _SMALL_CAP:
        search = _Search(ranks, scale, limit, purse, source)
        census = search.census()
        if census.people.any() or not limit:
            cap, allowances = search.cap(census, [q for q, _ in fractions], groups, miss)
            hidden = 0 if cap == limit else round(census.hidden)

    histogram, share = ranks.histogram(scale, cap, limit), purse.left / len(fractions)
    curves = {discrete: _curve(histogram, groups, scale, discrete) for discrete in {each for _, each in fractions}}
    estimates, noise = [], 0.0
    for (q, discrete), allowance in zip(fractions, allowances, strict=True):
        spend, apart = purse.take("totals", share), Fraction(round(allowance.share * 10**6), 10**6)
        low, high = max(q - apart, Fraction(0)), min(q + apart, Fraction(1))
        outer = float(max(1 - low, high))
        margin = min(int((rank_margin(spend, cap, outer, miss) + allowance.rows) * ROW), 1 << 59)
        places = draw_ends(source, spend, Ends(curves[discrete], low, high, margin), cap * ROW)
        estimates.append(Estimate(*scale.read(places, discrete)))
        noise = max(noise, rank_deviation(spend, cap, outer))
    return Ranked(tuple(estimates), float(cap), noise, scale.describe(), hidden)


class _Shares:
    """Keeps count of what is left of the measure's budget."""

    def __init__(self, take: Callable[[str, Fraction], Spend]) -> None:
        self._take, self.left = take, Fraction(1)

    def take(self, purpose: str, share: Fraction) -> Spend:
        spend = self._take(purpose, share)
        self.left, self._whole = self.left - share, spend * (1 / share)
        return spend

    def quote(self, share: Fraction) -> Spend:
        """What a share would buy, for predictions only. Some share must have been taken."""
        return self._whole * share


@dataclass(frozen=True)
class _Search:
    """The passes that buy a cap."""

    ranks: Ranks
    scale: Scale
    limit: int | None
    purse: _Shares
    source: RandomSource

    def census(self) -> Census:
        """A glance, and then a closer look unless it shows a crowd, or only people with one row."""
        tally = self.ranks.people(self.limit)
        census = count_people(self.source, self.purse.take("cap", _GLANCE), *tally)
        if census.people.sum() > _CROWD or census.people.sum() == census.people[0] > 0:
            return census
        return count_people(self.source, self.purse.take("cap", _LOOK), *tally)

    def cap(self, census: Census, fractions: list[Fraction], groups: int, miss: float) -> tuple[int, list[Allowance]]:
        purse, count = self.purse, len(fractions)
        outlooks = [Outlook(census, groups, float(q), miss, purse.quote(purse.left / count)) for q in fractions]
        cap, error = best_cap(outlooks, 1, self.limit)
        rest, hoped = purse.quote((purse.left - _POOLED - _SIDES) / count), Sides.hoped(purse.quote(_SIDES / count))
        lower, lower_error = best_cap([replace(each, spend=rest, sides=hoped) for each in outlooks], 1, self.limit)
        if lower < cap and lower_error < _WORTH * error:
            measured = [self._sides(census, q, lower, Fraction(1, count)) for q in fractions]
            if groups > 1 and any(sides and sides.correlation > _ALIKE for sides in measured):
                halves = count_sides(self.source, purse.take("cap", _HALVES), self.ranks.halves(self.limit), census)
                together = min(halves.correlation + 1 / groups, 1)
                measured = [each and replace(each, correlation=each.correlation * together) for each in measured]
            rest = purse.quote(purse.left / count)
            outlooks = [replace(each, spend=rest, sides=sides) for each, sides in zip(outlooks, measured, strict=True)]
            cap, _ = best_cap(outlooks, lower, self.limit)
        return cap, [each.allowance(cap) for each in outlooks]

    def _sides(self, census: Census, q: Fraction, cap: int, part: Fraction) -> Sides | None:
        """Draw the quantile of all groups together, and see how people's values fall about it."""
        _, places, weights = self.ranks.histogram(self.scale, cap, self.limit)
        pooled = np.zeros(self.scale.ticks.size, np.int64)
        np.add.at(pooled, places, weights)
        curve = _curve([np.zeros_like(pooled), np.arange(pooled.size), pooled], 1, self.scale, True)
        ends = draw_ends(self.source, self.purse.take("cap", _POOLED * part), Ends(curve, q, q, 0), cap * ROW)
        if np.isnan(self.scale.read(np.sort(ends, axis=0), True)).any():
            return None
        tally = self.ranks.sides(self.scale, int(ends.sum()) // 2, self.limit)
        return count_sides(self.source, self.purse.take("cap", _SIDES * part), tally, census)


def _curve(histogram: list[Ints], groups: int, scale: Scale, discrete: bool) -> Curve:
    return Curve(histogram, groups, scale.ticks, scale.padding, 1 if discrete else ROW)
