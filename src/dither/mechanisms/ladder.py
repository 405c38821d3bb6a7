"""Read totals that were released on a ladder of caps.

A bought cap is only the first rung. What a person has above it is not dropped: a little above, it
rises to the second rung; far above, the whole person goes to a far rung, and is counted there by
head. Each rung's noise is in proportion to its cap. A person uses one cap in all, so the higher rungs
cost no budget. They join an answer only where they stand clear of their noise, and otherwise show
how much it may lack.

Privacy: everything here works on noisy totals and public facts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dither.budget.spend import Law
from dither.mechanisms.tallies import Floats

#: Each rung's cap, as a multiple of the first.
MULTIPLES = (1, 4, *(16 * 3**far for far in range(12)))
#: A person on a far rung adds about this much of its cap to the head count, and the rest to the groups.
_HEAD = 0.7
#: The least that an interval allows for on the second rung, in that rung's standard deviations.
_ALLOWANCE = 0.5


@dataclass(frozen=True)
class View:
    """Totals by part and group, and the variance of each group's parts."""

    totals: Floats
    variance: Floats


@dataclass(frozen=True)
class Reading:
    """The same totals, read with more and more of the higher rungs."""

    #: The first rung alone.
    first: View
    #: With the least error.
    best: View
    #: Also allows for what may lie on the rungs that `best` left out.
    wide: View
    #: Allows for several times as much, for the side on which it most likely lies.
    full: View
    #: The highest rung that clearly showed anyone.
    top: int = 0


def reach(rung: int) -> int:
    """The largest norm that is whole on this rung and those below, as a multiple of the first cap."""
    return MULTIPLES[rung] // (2 if rung > 1 else 1)


def rungs_from(cap: int, enough: int, limit: int) -> tuple[int, ...]:
    """Caps from `cap` up, until they reach `enough` or the next would pass `limit`."""
    needed = 1 + sum(reach(rung) * cap < enough for rung in range(len(MULTIPLES)))
    return tuple(cap * multiple for multiple in MULTIPLES[:needed] if cap * multiple <= limit)


def read(noisy: Floats, heads: Floats, cap: float, law: Law, deviation: float, unseen: float) -> Reading:
    """`noisy` is by rung, part and group, and `heads` by rung, each in its rung's cap.

    `unseen` is about how many people the search for the cap may have left a little above it.
    Each rung gets the weight m^2 / (1 + m^2), for a belief that a group has m standard deviations
    there: the weight with the least mean squared error.
    """
    rungs, parts, groups = noisy.shape
    sizes = cap * np.array(MULTIPLES[:rungs], float)
    noise = deviation * math.sqrt(parts)
    scores = noisy.sum(axis=1) / noise
    # Heavy people are expected where the rest are, but may be anywhere.
    share = np.maximum(np.abs(scores[0]) / max(np.abs(scores[0]).sum(), 1e-300), 1 / groups)
    best, wide = np.zeros((rungs, groups)), np.zeros((rungs, groups))
    best[0] = wide[0] = 1
    for rung in range(1, rungs):
        # The evidence that anyone is there, and what they would add to all the groups together.
        if rung == 1:
            pooled = abs(scores[1].sum())
            evidence, draws = pooled * math.sqrt(parts), parts * groups
        else:
            pooled = heads[rung] * (1 - _HEAD) / _HEAD / noise
            evidence, draws = heads[rung] / deviation, 1
        alone = np.abs(scores[rung]) * math.sqrt(parts) > _threshold(law, parts, _sure(rung) + math.log(groups))
        if evidence > _threshold(law, draws, _sure(rung)):
            best[rung] = np.where(pooled * share > 2, 1, _weight(pooled * share))
        best[rung] = np.maximum(best[rung], alone)
        if evidence > _threshold(law, draws, _likely(rung)):
            wide[rung] = _weight(np.maximum(3 * pooled * share, _ALLOWANCE))
    top = max(rung for rung in range(rungs) if best[rung].any())
    # A rung is never trusted more than the quieter ones below it, and the one above the last that is
    # trusted always counts for something in the interval.
    best = np.maximum.accumulate(best[::-1])[::-1]
    next_up = np.vstack([best[:1], best[:-1] > 0.5])
    doubted = np.maximum(np.maximum.accumulate(wide[::-1])[::-1], best)
    wide, full = (
        np.maximum(doubted, next_up * _weight(np.maximum(people * share / (MULTIPLES[1] * noise), _ALLOWANCE)))
        for people in (0.7 * unseen, 2.5 * unseen)
    )
    first = best * (np.arange(rungs) == 0)[:, None]

    def view(weights: Floats, variances: Floats) -> View:
        return View(np.einsum("r,rg,rpg->pg", sizes, weights, noisy), deviation**2 * sizes**2 @ variances)

    return Reading(view(first, first), view(best, best**2), view(wide, wide), view(full, full), top)


def hidden_people(law: Law, deviation: float) -> int:
    """About how many people far above the cap can stay within the noise of a head count."""
    return math.ceil(_threshold(law, 1, _likely(5)) * deviation / 0.5)


def _threshold(law: Law, draws: int, rarity: float) -> float:
    """In standard deviations of one draw: about what their sum passes once in exp(rarity) times."""
    if law == "gaussian":
        return math.sqrt(2 * rarity * draws)
    return math.sqrt((rarity**2 + 4 * (draws - 1) * rarity) / 2)


def _sure(rung: int) -> float:
    """A false alarm brings that rung's noise into the answer, so the higher the rung the rarer it must be."""
    return min(3.5 + 2 * rung, 16.0)


def _likely(rung: int) -> float:
    """Here a false alarm only widens an interval, so less evidence will do."""
    return 2.0 + rung


def _weight(size: Floats) -> Floats:
    return size**2 / (1 + size**2)
