"""Read a count of distinct values, which was released on a ladder of limits.

Each value is counted once, on the rung of the lightest person who holds it, so the rungs add up to the
true count. Where values are widely shared, the first rung holds nearly all of them, and its noise is that
of one value. Rungs join the answer up to the last that stands clear of its noise.

Privacy: `read_distinct` works on noisy totals.
"""

from __future__ import annotations

import math

import numpy as np

from dither.mechanisms.ladder import Reading, View, rarity_of
from dither.mechanisms.tallies import Floats
from dither.mechanisms.totals import Calibration

#: The most pairs of group and value that a person on each rung has.
LIMITS = tuple(3**rung for rung in range(14))
#: Privacy: a person moves their own rung by at most its limit, and higher ones, whose limits are at least
#: three times as large, by as much in all. That is 4/3 of a limit, so a rung's cap is 4/3 of its limit.
USE = (4, 3)


def read_distinct(released: Floats, calibration: Calibration) -> Reading:
    """`released` has a row of groups for each rung, in that rung's cap."""
    law, (rungs, groups) = calibration.law, released.shape
    scores, sizes = released / calibration.deviation, np.array(LIMITS, float) * USE[0] / USE[1]
    pooled = rarity_of(law, groups, np.maximum(scores.sum(axis=1), 0) / math.sqrt(groups))[:, None]
    own = rarity_of(law, 1, np.maximum(scores, 0)) - math.log(groups)

    def reached(least: float, slope: float) -> Floats:
        """By rung and group. A false alarm is costlier the further it lies above the rungs already taken."""
        taken, top = np.zeros((rungs, groups)), np.zeros(groups)
        for rung in range(1, rungs):
            needed = least + slope * (rung - 1 - top)
            top = np.where((own[rung] > needed) | (pooled[rung] > needed), rung, top)
        taken[np.arange(rungs)[:, None] <= top] = 1
        return taken

    def view(weights: Floats) -> View:
        return View((sizes @ (weights * released))[None], calibration.deviation**2 * sizes**2 @ weights)

    best, likely = reached(3.5, 1.2), reached(1.5, 0.7)
    # What is too little to show on the next rung up may still be more than the noise below it.
    wide = view(np.maximum(np.vstack([best[:1], best[:-1]]), likely))
    first, top = view(best * (np.arange(rungs) == 0)[:, None]), int(best.sum(axis=0).max()) - 1
    return Reading(first, view(best), wide, wide, 0.0, np.zeros(groups), top, False)
