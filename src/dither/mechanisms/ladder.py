"""Read totals that were released on a ladder of caps.

A bought cap is only the first rung. What a person has above it is not dropped: it goes to higher
rungs, each with a cap and so a noise RATIO times the last. A person uses one cap in all, so the higher
rungs cost no budget. They are left out of an answer unless they stand clear of their noise, and they
show how much the answer may lack.

Privacy: everything here works on noisy totals and public facts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dither.budget.spend import Law
from dither.mechanisms.tallies import Floats

RATIO = 3
MAX_RUNGS = 15


@dataclass(frozen=True)
class View:
    """Totals by part and group, and the variance of each group's parts."""

    totals: Floats
    variance: Floats

    def scaled(self, factor: float) -> View:
        return View(self.totals * factor, self.variance * factor**2)


@dataclass(frozen=True)
class Reading:
    """`best` has the least error. `wide` also allows for what may lie on the rungs that `best` left out."""

    best: View
    wide: View
    #: The highest rung that showed anyone.
    top: int


def rungs_from(cap: int, enough: int, limit: int) -> tuple[int, ...]:
    """Caps from `cap` up, until one is `enough` for anybody or the next would pass `limit`."""
    rungs = [cap]
    while rungs[-1] < enough and rungs[-1] * RATIO <= limit and len(rungs) < MAX_RUNGS:
        rungs.append(rungs[-1] * RATIO)
    return tuple(rungs)


def read(noisy: Floats, law: Law, deviation: float, expected_above: float) -> Reading:
    """`noisy` is by rung, part and group, each in its rung's cap; the result is in the first rung's.

    `expected_above` is how many people the search for the cap may have left above it unseen.
    Each rung gets a weight m^2 / (1 + m^2), for a belief that it holds m of its own standard
    deviations: the weight with the least mean squared error.
    """
    rungs, parts, groups = noisy.shape
    sizes = float(RATIO) ** np.arange(rungs)
    scores = noisy.sum(axis=1) / (deviation * math.sqrt(parts))
    best, wide = np.zeros((rungs, groups)), np.zeros((rungs, groups))
    best[0] = wide[0] = 1
    seen = 0
    # Heavy people are expected where the rest are, but may be anywhere.
    mass = np.abs(scores[0])
    share = np.maximum(mass / max(mass.sum(), 1e-300), 1 / groups)
    for rung in range(1, rungs):
        rarity = _rarity(rung)
        pooled = abs(scores[rung].sum())
        spread = (
            pooled * share
            if pooled > threshold(law, parts * groups, rarity) / math.sqrt(parts)
            else 0 * share
        )
        alone = np.abs(scores[rung]) > threshold(law, parts, rarity + math.log(groups)) / math.sqrt(parts)
        best[rung] = np.where(alone | (spread > 2), 1, _weight(spread))
        wide[rung] = np.where(alone, 1, _weight(3 * spread))
        seen = rung if best[rung].any() else seen
    # A rung is never trusted more than the quieter ones below it, and the one above the last that is
    # trusted always counts for something in the interval.
    best = np.maximum.accumulate(best[::-1])[::-1]
    unseen = _weight(np.maximum(expected_above * share / (2 * RATIO * deviation * math.sqrt(parts)), FLOOR))
    wide[1:] = np.maximum(wide[1:], np.where(best[:-1] > 0.5, unseen, 0))
    wide = np.maximum(np.maximum.accumulate(wide[::-1])[::-1], best)

    def view(weights: Floats, variances: Floats) -> View:
        totals = np.einsum("r,rg,rpg->pg", sizes, weights, noisy)
        return View(totals, deviation**2 * sizes**2 @ variances)

    return Reading(view(best, best**2), view(wide, wide), seen)


FLOOR = 0.7


def hidden_people(law: Law, deviation: float, cells: int) -> int:
    """About how many people far above the cap can stay within a rung's noise."""
    return math.ceil(threshold(law, cells, _rarity(3)) * deviation)


def threshold(law: Law, count: int, rarity: float) -> float:
    """In standard deviations of one draw: about what a sum of `count` passes once in exp(rarity) times."""
    if law == "gaussian":
        return math.sqrt(2 * rarity * count)
    return math.sqrt((rarity**2 + 4 * (count - 1) * rarity) / 2)


def _rarity(rung: int) -> float:
    """A false alarm brings in that rung's noise, so the higher the rung the rarer it must be."""
    return min(1.5 + 2.5 * rung, 16.0)


def _weight(size: Floats) -> Floats:
    return size**2 / (1 + size**2)
