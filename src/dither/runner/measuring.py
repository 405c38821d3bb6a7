"""Run a plan's passes: from exact totals to noisy ones.

Privacy: this is the only place where exact totals are seen. Each goes straight to a mechanism, whose
budget comes from the purse, and only what the mechanism returns is kept or steers a later pass.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from dither.budget.spend import Purse, Spend
from dither.compiler.measures import size_of
from dither.compiler.passes import FULL_WEIGHT, MAX_STEPS, UNIT_STEPS, Grid, NormTally, Sizing, Totals, ValueTally
from dither.compiler.plan import Measure, Plan
from dither.engines.snapshot import Snapshot
from dither.mechanisms import bounds, caps, ladder, tails
from dither.mechanisms.calibration import choice_epsilon
from dither.mechanisms.totals import Calibration, add_noise, calibrate, coarsen
from dither.noise.coins import RandomSource

#: The smallest cap to consider on distances from a centre, as a share of the values' size.
_LEAST_SPREAD = 2.0**-10


@dataclass(frozen=True)
class Measured:
    """A measure after its noise. Totals are in rows for counts, and in the value's units for a total."""

    grid: Grid
    #: The first rung's cap, in the same units.
    cap: float
    euclidean: bool
    calibration: Calibration
    reading: ladder.Reading
    #: Whether people were seen past the last rung, who may add any amount.
    overflowed: bool


@dataclass(frozen=True)
class Draw:
    #: For each measure: its result, or None where too few people showed the size of its values.
    measured: tuple[Measured | None, ...]
    #: For each measure: the share of the query's budget that went on each pass.
    spent: tuple[dict[str, Fraction], ...]


def draw(plan: Plan, data: Snapshot, source: RandomSource) -> Draw:
    """One run of every pass. Each call spends the plan's whole cost."""
    run, measures = _Run(plan, data, source), plan.scan.measures
    grids = tuple(
        run.buy_grid(i) if measure.buys_size else _declared_grid(measure) for i, measure in enumerate(measures)
    )
    # Under Gaussian noise a declared cap on rows or on a total keeps its meaning, since L1 bounds L2.
    gaussian = plan.spend.law == "gaussian"
    euclidean = frozenset(
        i for i, each in enumerate(measures) if gaussian and (each.cap is None or each.kind == "people")
    )
    sizing = Sizing(grids, euclidean)
    return Draw(tuple(run.measure(i, grid, sizing) if grid else None for i, grid in enumerate(grids)), run.spent)


class _Run:
    def __init__(self, plan: Plan, data: Snapshot, source: RandomSource) -> None:
        self._plan, self._data, self._source = plan, data, source
        self._purse = Purse(plan.spend)
        #: What each measure has left, as a share of the query's budget.
        self._left = [schedule.share for schedule in plan.schedules]
        self.spent: tuple[dict[str, Fraction], ...] = tuple({} for _ in plan.schedules)

    def buy_grid(self, index: int) -> Grid | None:
        schedule, left = self._plan.schedules[index], self._left
        share, sizes = left[index], self._data.tally(ValueTally(index, "size", bounds.SIZE_BITS))
        for attempt, (for_size, for_centre) in enumerate(schedule.size):
            if attempt == 1 and schedule.lender:
                lender, part = schedule.lender
                loan = left[lender] * part
                left[lender], left[index], share = left[lender] - loan, left[index] + loan, share + loan
            size = bounds.find_size(self._source, self._take(index, "size", share * for_size), sizes)
            if size and for_centre:
                middles = self._data.tally(ValueTally(index, "middle", bounds.CENTRE_BITS))
                spend = self._take(index, "centre", share * for_centre)
                return Grid.spanning(size, bounds.find_centre(self._source, spend, middles, size))
            if size:
                return Grid.spanning(size)
        return None

    def measure(self, index: int, grid: Grid, sizing: Sizing) -> Measured:
        scan, euclidean = self._plan.scan, index in sizing.euclidean
        measure = scan.measures[index]
        # Nobody's norm can pass this.
        enough = _in_steps(scan.groups, euclidean) if measure.kind == "people" else MAX_STEPS
        edges: tuple[int, ...] = ()
        if measure.cap is None:
            cap, unseen = self._buy_cap(index, grid, sizing, enough)
            rungs = ladder.rungs_from(cap, enough, MAX_STEPS // 4)
            edges = tails.band_edges(cap, 1 if measure.kind == "total" or euclidean else grid.unit)
        else:
            rungs, unseen = (_declared_cap(measure, measure.cap, grid, euclidean),), 0.0

        cells = measure.parts * scan.groups
        width = cells + (tails.BANDS if edges else 0)  # Head counts follow the groups.
        whole_cap = int(measure.cap) if measure.cap and measure.kind != "total" else None
        calibration = calibrate(self._take(index, "totals", self._left[index]), len(rungs) * width, whole_cap)
        exact = self._data.totals(Totals(index, sizing, rungs, edges))
        rounded = coarsen(exact, [cap * FULL_WEIGHT for cap in rungs], width, calibration.steps)
        noisy = add_noise(self._source, rounded, calibration)

        size = rungs[0] * grid.step if measure.kind == "total" else rungs[0] / grid.unit
        signed = measure.kind == "total" and not (measure.bounds and measure.bounds[0] >= 0)
        search = ladder.Search(unseen, np.array(edges, float) / rungs[0], signed)
        reading = ladder.read(noisy, measure.parts, scan.groups, size, calibration, search)
        overflowed = reading.beyond and rungs[0] * ladder.reach(len(rungs) - 1) < enough
        return Measured(grid, size, euclidean, calibration, reading, overflowed)

    def _buy_cap(self, index: int, grid: Grid, sizing: Sizing, enough: int) -> tuple[int, float]:
        """The cap in steps, and about how many people the search cannot see above it."""
        plan, measure, schedule = self._plan, self._plan.scan.measures[index], self._plan.schedules[index]
        least = 1 if not measure.buys_size else _LEAST_SPREAD if grid.origin else 2.0**-bounds.WINDOW
        whole = measure.kind != "total" and index not in sizing.euclidean
        options = caps.candidates(least, enough / grid.unit, whole)
        spend = self._take(index, "cap", schedule.cap * self._left[index])
        norms, rest = self._data.tally(NormTally(index, sizing, caps.CAP_BITS)), plan.spend * self._left[index]
        cap = caps.choose_cap(self._source, spend, norms, options, schedule.cap_power, plan.scan.groups, rest)
        return math.ceil(cap * schedule.headroom * grid.unit), 1 / max(float(choice_epsilon(spend)), 1e-30)

    def _take(self, index: int, purpose: str, share: Fraction) -> Spend:
        self._left[index] -= share
        self.spent[index][purpose] = self.spent[index].get(purpose, Fraction(0)) + share
        return self._purse.take(share)


def _declared_grid(measure: Measure) -> Grid:
    if measure.kind == "split" and measure.bounds:
        low, high = measure.bounds
        return Grid.spanning(max(high - low, 1e-100), low)
    if measure.kind == "total":
        return Grid.spanning(min(size_of(measure.bounds) if measure.bounds else math.inf, measure.cap or math.inf))
    return Grid.spanning(1)


def _declared_cap(measure: Measure, cap: float, grid: Grid, euclidean: bool) -> int:
    """In steps of the grid."""
    if measure.kind == "total":
        return min(math.ceil(Fraction(cap) / Fraction(grid.step)), MAX_STEPS)
    return _in_steps(cap, euclidean) if measure.kind == "people" else int(cap) * grid.unit


def _in_steps(groups: float, euclidean: bool) -> int:
    """The norm of a person who counts once in each of this many groups, as the engine rounds it."""
    if euclidean and groups > 1:
        return math.ceil(math.sqrt(groups) * UNIT_STEPS) + 2
    return int(groups) * UNIT_STEPS
