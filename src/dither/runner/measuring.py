"""Run a plan's passes: from exact totals to noisy ones.

Privacy: this is the only place where exact totals are seen. Each goes straight to a mechanism, whose
budget comes from the purse, and only what the mechanism returns is kept or steers a later pass.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from fractions import Fraction

from dither.budget.spend import Purse, Spend
from dither.compiler.measures import size_of
from dither.compiler.passes import (
    FULL_WEIGHT,
    MAX_STEPS,
    UNIT_STEPS,
    Grid,
    NormTally,
    Sizing,
    Totals,
    ValueTally,
)
from dither.compiler.plan import Measure, Plan
from dither.engines.snapshot import Snapshot
from dither.mechanisms import bounds, caps, ladder
from dither.mechanisms.calibration import choice_epsilon
from dither.mechanisms.totals import Calibration, add_noise, calibrate, coarsen
from dither.noise.coins import RandomSource

#: The smallest cap to consider on distances from a centre, as a share of the values' size.
_LEAST_SPREAD = 2.0**-10


@dataclass
class Account:
    """One measure's part of the query's budget, and what it went on."""

    purse: Purse
    share: Fraction
    spent: dict[str, Fraction] = field(default_factory=dict)

    @property
    def left(self) -> Fraction:
        return 1 - sum(self.spent.values(), Fraction(0))

    def take(self, purpose: str, share: Fraction) -> Spend:
        self.spent[purpose] = self.spent.get(purpose, Fraction(0)) + share
        return self.purse.take(self.share * share)


@dataclass(frozen=True)
class Measured:
    """A measure after its noise. Totals are in rows for counts, and in the value's units for a total."""

    grid: Grid
    #: The first rung's cap, in the same units.
    cap: float
    euclidean: bool
    calibration: Calibration
    reading: ladder.Reading
    #: Whether people were seen on the last rung, so that there may be any amount above it.
    overflowed: bool


@dataclass(frozen=True)
class Draw:
    """For each measure: its result, or None where too few people showed the size of its values."""

    measured: tuple[Measured | None, ...]
    accounts: tuple[Account, ...]


def draw(plan: Plan, data: Snapshot, source: RandomSource) -> Draw:
    """One run of every pass. Each call spends the plan's whole cost."""
    purse = Purse(plan.spend)
    accounts = tuple(Account(purse, share) for share in plan.shares)
    measures = list(enumerate(plan.scan.measures))
    grids = tuple(_grid(plan, index, data, source, accounts[index]) for index, _ in measures)
    # Under Gaussian noise a declared cap on rows or on a total keeps its meaning: L1 bounds L2.
    gaussian = plan.spend.law == "gaussian"
    euclidean = frozenset(i for i, m in measures if gaussian and (m.cap is None or m.kind == "people"))
    sizing = Sizing(grids, euclidean)
    measured = (
        _measure(plan, index, grid, sizing, data, source, accounts[index]) if grid else None
        for index, grid in enumerate(grids)
    )
    return Draw(tuple(measured), accounts)


def _grid(plan: Plan, index: int, data: Snapshot, source: RandomSource, account: Account) -> Grid | None:
    measure, schedule = plan.scan.measures[index], plan.schedules[index]
    if not measure.buys_size:
        return _declared_grid(measure)
    for share, centre_share in schedule.size:
        sizes = data.tally(ValueTally(index, "size", bounds.SIZE_BITS))
        if size := bounds.find_size(source, account.take("size", share), sizes):
            if not measure.centred:
                return Grid.spanning(size)
            middles = data.tally(ValueTally(index, "middle", bounds.CENTRE_BITS))
            return Grid.spanning(size, bounds.find_centre(source, account.take("centre", centre_share), middles, size))
    return None


def _declared_grid(measure: Measure) -> Grid:
    if measure.kind == "split" and measure.bounds:
        low, high = measure.bounds
        return Grid.spanning(max(high - low, 1e-100), low)
    if measure.kind == "total":
        return Grid.spanning(min(size_of(measure.bounds) if measure.bounds else math.inf, measure.cap or math.inf))
    return Grid.spanning(1)


def _measure(
    plan: Plan, index: int, grid: Grid, sizing: Sizing, data: Snapshot, source: RandomSource, account: Account
) -> Measured:
    measure, groups, euclidean = plan.scan.measures[index], plan.scan.groups, index in sizing.euclidean
    # What one step of the grid is worth in the result.
    worth = grid.step if measure.kind == "total" else 1 / grid.unit
    enough, unseen = MAX_STEPS, 0.0
    if measure.kind == "people":
        enough = _in_steps(groups, euclidean)
    if measure.cap is not None:
        rungs: tuple[int, ...] = (_declared_cap(measure, measure.cap, grid, euclidean),)
    else:
        schedule = plan.schedules[index]
        spend = account.take("cap", schedule.cap)
        least = _LEAST_SPREAD if measure.centred else 2.0**-bounds.WINDOW if measure.buys_size else 1
        options = caps.candidates(least, enough / grid.unit, whole=measure.kind != "total" and not euclidean)
        norms = data.tally(NormTally(index, sizing, caps.CAP_BITS))
        rest = plan.spend * account.share * account.left
        cap = math.ceil(caps.choose_cap(source, spend, norms, options, schedule.cap_power, groups, rest) * grid.unit)
        rungs = ladder.rungs_from(cap, enough, MAX_STEPS // 4)
        unseen = 1 / max(float(choice_epsilon(spend)), 1e-30)

    cells = measure.parts * groups
    width = cells + (len(rungs) > 2)  # Far rungs have a head count too.
    whole_cap = int(measure.cap) if measure.cap and measure.kind != "total" else None
    calibration = calibrate(account.take("totals", account.left), len(rungs) * width, whole_cap)
    exact = data.totals(Totals(index, sizing, rungs))
    rounded = coarsen(exact, [cap * FULL_WEIGHT for cap in rungs], width, calibration.steps)
    noisy = add_noise(source, rounded, calibration)

    size, by_group = rungs[0] * worth, noisy[:, :cells].reshape(len(rungs), measure.parts, groups)
    reading = ladder.read(by_group, noisy[:, -1], size, calibration.law, calibration.deviation, unseen)
    overflowed = reading.beyond and rungs[0] * ladder.reach(len(rungs) - 1) < enough
    return Measured(grid, size, euclidean, calibration, reading, overflowed)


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
