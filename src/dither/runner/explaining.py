"""What a release says about itself, from the plan that ran and the noisy results."""

from __future__ import annotations

import math
from fractions import Fraction

from dither.budget.cost import SYMBOLS, show
from dither.compiler.measures import size_of
from dither.compiler.plan import Measure, Plan
from dither.mechanisms.ladder import hidden_people, reach
from dither.results.release import Method
from dither.runner.estimating import unanswerable
from dither.runner.measuring import Draw, Measured
from dither.runner.tabulating import Tabulated

_PURPOSES = {
    "size": "finding the size of the values",
    "centre": "finding their centre",
    "cap": "choosing the cap",
    "totals": "the answer itself",
}


def method(plan: Plan, draw: Draw) -> Method:
    table = plan.scan.table
    protected = (
        f'One person: all the rows of {table.name} with the same "{table.person.name}". Adding or removing '
        f"anyone changes the odds of any answer {_odds(plan)}."
    )
    caps, noise, shares = [], [], []
    for index, (measure, measured) in enumerate(zip(plan.scan.measures, draw.measured, strict=True)):
        label = _label(plan, index)
        shares.append(f"{label}: {_shares(draw.spent[index])}{'' if measured else '; the rest could not be used'}.")
        if measured:
            caps.append(f"{label}: {_cap(plan, measure, measured)}")
            noise.append(f"{label}: {_noise(measure, measured)}")
    cost = f"{plan.cost} for the whole query."
    if plan.cost.currency == "rho" and plan.spend.law == "laplace":
        cost += f" That is ε = {show(plan.spend.amount)}; asking with rho would buy less noise at the same cost."
    elif plan.cost.currency == "epsilon" and plan.spend.law == "gaussian":
        cost += f" That allows {SYMBOLS['rho']} = {_number(plan.spend.amount)}, which is what is shared out."
    return Method(protected, tuple(caps), tuple(noise), (cost, *shares))


def notes(plan: Plan, draw: Draw, table: Tabulated) -> tuple[str, ...]:
    """What a reader must know so as not to be misled."""
    said = []
    for column in table.columns:
        if column.reason:
            nulls = column.values.count(None)
            where = "" if len(column.values) == 1 else f" in {nulls:,} of {len(column.values):,} rows"
            said.append(f"{column.name} is NULL{where}: {column.reason}.")
    if limits := _declared_limits(plan):
        said.append(f"The intervals are about the answer after declared limits: {'; '.join(limits)}.")
    answered = {index for each in plan.aggregates if not unanswerable(each, draw) for index in each.measures}
    bought = [each for i, each in enumerate(draw.measured) if each and i in answered and plan.schedules[i].cap]
    hidden = max((hidden_people(each.calibration.law, each.calibration.deviation) for each in bought), default=0)
    if hidden > 1:
        said.append(
            f"If fewer than about {hidden:,} people each add many times what the others do, the answer and its "
            "interval may leave them out. Declared caps and bounds avoid this."
        )
    if hidden > 1 and any(each.reading.deserted for each in bought):
        said.append(
            "Too few people showed for a cap to be chosen, so this may be no rows or a few people with many. "
            "Declare max_rows_per_person, or ask with a larger epsilon."
        )
    if labels := [key.label for key in plan.scan.keys if not key.complete]:
        said.append(f"Rows are left out where {' or '.join(labels)} is empty or is not one of the listed groups.")
    counts = {aggregate.slot for aggregate in plan.aggregates if aggregate.kind == "count"}
    shown = (column for column, (_, expr) in zip(table.columns, plan.layout.columns, strict=True) if expr in counts)
    if any(value is not None and value < 0 for column in shown for value in column.values):
        said.append("A negative count is noise on a count near zero. It is kept so that counts add up without bias.")
    if any(column.type == "timestamp" for column in plan.scan.columns):
        said.append("Timestamps that were stored with a time zone are read in UTC.")
    if table.picked:
        said.append("Noisy values picked these rows, so the intervals are widened to allow for that.")
    return tuple(said)


def _declared_limits(plan: Plan) -> list[str]:
    table, limits = plan.scan.table, []
    if rows := table.max_rows_per_person:
        limits.append(f"a person with more than {_count(rows, 'row')} is scaled down to {rows:,}")
    for index, measure in enumerate(plan.scan.measures):
        label = " and ".join(aggregate.label for aggregate in plan.aggregates if aggregate.values == index)
        if measure.declared_bounds and measure.bounds:
            low, high = map(_number, measure.bounds)
            limits.append(f"values in {label} are held between {low} and {high}")
        by_rows = rows * size_of(measure.bounds) if rows and measure.bounds else math.inf
        if measure.kind == "total" and measure.cap and measure.cap < by_rows:
            limits.append(f"a person adds at most {_number(measure.cap)} to {label}")
    return limits


def _odds(plan: Plan) -> str:
    if plan.spend.law == "gaussian" and plan.cost.currency == "rho":
        return f"only as far as zero-concentrated privacy with {plan.cost} allows"
    epsilon = plan.spend.amount if plan.spend.law == "laplace" else plan.cost.amount
    factor = (
        f"{math.ceil(math.exp(epsilon) * 100) / 100:,}"
        if epsilon <= 20
        else f"e^{show(epsilon)}, which protects nobody"
    )
    excess = f", apart from an excess probability of {show(plan.cost.delta)}" if plan.cost.delta else ""
    return f"by a factor of at most {factor}{excess}"


def _label(plan: Plan, index: int) -> str:
    labels = ", ".join(aggregate.label for aggregate in plan.aggregates if index in aggregate.measures)
    measure = plan.scan.measures[index]
    if measure.centred:
        return f"The sum behind {labels}"
    paired = any(index in aggregate.measures and len(aggregate.measures) > 1 for aggregate in plan.aggregates)
    return f"The count behind {labels}" if paired else labels


def _cap(plan: Plan, measure: Measure, measured: Measured) -> str:
    if measure.kind == "people" and plan.scan.groups == 1:
        return "each person counts once."
    size = _count(measured.cap, "group") if measure.kind == "people" else _amount(measure, measured.cap)
    if measure.centred and measured.grid.origin:
        size += f" either side of a typical value of {_number(measured.grid.origin)}"
    if measured.euclidean and plan.scan.groups > 1:
        size += " (as the root of a sum of squares over groups)"
    bounds = ""
    if measure.kind in ("split", "total") and measure.bounds:
        bounds = f" Each value is held between {' and '.join(map(_number, measure.bounds))}."
    if measure.cap is not None:
        return f"a person adds at most {size}, and anyone above that is scaled down.{bounds}"
    above = "too little stood out from that noise to add to the answer"
    if top := measured.reading.top:
        above = f"people with up to {reach(top):,} times the cap stood out, and are in the answer"
    return (
        f"a cap of {size} for each person was chosen privately. What people have above it was measured "
        f"separately, with more noise; {above}.{bounds}"
    )


def _noise(measure: Measure, measured: Measured) -> str:
    law = f"discrete {measured.calibration.law.capitalize()}"
    deviation = _amount(measure, measured.calibration.deviation * measured.cap)
    each = "" if measure.parts == 1 else f" on each of the {measure.parts} totals that it is worked out from"
    return f"{law} noise with a standard deviation of about {deviation}{each}."


def _shares(spent: dict[str, Fraction]) -> str:
    return ", ".join(f"{float(100 * share):.3g}% on {_PURPOSES[purpose]}" for purpose, share in spent.items())


def _amount(measure: Measure, size: float) -> str:
    if measure.kind == "total":
        return _number(size)
    return f"{_number(size)} people" if measure.kind == "people" else _count(size, "row")


def _count(size: float, noun: str) -> str:
    return f"{_number(size)} {noun}{'' if _number(size) == '1' else 's'}"


def _number(value: float | Fraction) -> str:
    value = float(value)
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
