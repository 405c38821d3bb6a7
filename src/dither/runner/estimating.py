"""From noisy totals to each aggregate's estimate and interval."""

from __future__ import annotations

import numpy as np

from dither.compiler.plan import Aggregate, Plan
from dither.mechanisms import intervals
from dither.mechanisms.intervals import Estimate, Form
from dither.runner.measuring import Draw, Measured

TOO_FEW_PEOPLE = (
    "too few people, zeros aside, to find how large the values are at this epsilon; "
    "declare bounds for the column, or ask with a larger epsilon"
)
TOO_FAR_APART = "some people add millions of times what the rest do; declare bounds or a cap, or filter them out"
TOO_FEW_ROWS = "the noisy count of its rows cannot be told from zero; use larger groups or a larger epsilon"


def unanswerable(aggregate: Aggregate, draw: Draw) -> str | None:
    """Why the aggregate is NULL in every group, if it is."""
    measured = [draw.measured[index] for index in aggregate.measures]
    if not all(measured):
        return TOO_FEW_PEOPLE
    return TOO_FAR_APART if any(each.overflowed for each in measured if each) else None


def estimate(plan: Plan, aggregate: Aggregate, draw: Draw, miss: float) -> Estimate:
    """An estimate for each group, whose interval misses with probability `miss`."""
    if unanswerable(aggregate, draw):
        nothing = np.full(plan.scan.groups, np.nan)
        return Estimate(nothing, nothing, nothing)
    k = intervals.multiplier(plan.spend.law, miss)
    measured = {index: each for index, each in enumerate(draw.measured) if each}
    rows: Form = [(measured[index].reading, part, 1.0) for index, part in aggregate.rows]
    if aggregate.values is None:
        count = _signed(intervals.total(rows, k, only_grows=True), 0, np.inf)
        return Estimate(np.rint(count.value), np.rint(count.low), np.rint(count.high))

    measure, values = plan.scan.measures[aggregate.values], measured[aggregate.values]
    low, high = measure.bounds or (-np.inf, np.inf)
    origin, width = values.grid.origin, values.grid.unit * values.grid.step
    excess: Form = [(values.reading, 0, width if measure.kind == "split" else 1.0)]
    if aggregate.kind == "mean":
        tail = _longer_tail(values, measured[aggregate.rows[0][0]]) if measure.centred else 0
        mean = intervals.ratio(excess, rows, k, tail)
        return Estimate(*(np.clip(origin + each, low, high) for each in (mean.value, mean.low, mean.high)))
    form = [*excess, *((reading, part, origin) for reading, part, _ in rows)]
    return _signed(intervals.total(form, k, only_grows=low >= 0), low, high)


def _longer_tail(distances: Measured, rows: Measured) -> float:
    """The side of the centre on which extreme values probably lie. Values that keep to one side of zero
    have room only on the far side. Otherwise a mean that is clearly off the median shows it."""
    lean = distances.reading.best.totals.sum() / max(rows.reading.best.totals[0].sum(), 1)
    origin = distances.grid.origin
    if 2 * abs(origin) > distances.cap / rows.cap and lean * np.sign(origin) > -distances.cap / 10:
        return origin
    return float(lean) if abs(lean) > distances.cap / 50 else 0


def _signed(total: Estimate, low: float, high: float) -> Estimate:
    """Where every value has one sign, so has the true total. The estimate itself may still cross zero:
    moving it would bias every sum of small groups."""
    least, most = (0 if low >= 0 else -np.inf), (0 if high <= 0 else np.inf)
    return Estimate(
        total.value,
        np.minimum(np.clip(total.low, least, most), total.value),
        np.maximum(np.clip(total.high, least, most), total.value),
    )
