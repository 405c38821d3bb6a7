"""What a release says about itself, from the plan that ran and the noisy results."""

from __future__ import annotations

import math
from fractions import Fraction

from dither.budget.cost import SYMBOLS, show
from dither.compiler.measures import size_of
from dither.compiler.plan import Measure, Plan
from dither.mechanisms.ladder import hidden_people, reach
from dither.results.release import Method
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
        shares.append(f"{label}: {_shares(draw.spent[index])}.")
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
    pairs = [(measure, each) for measure, each in zip(plan.scan.measures, draw.measured, strict=True) if each]
    if limits := _declared_limits(plan):
        said.append(f"The intervals are about the answer after declared limits: {'; '.join(limits)}.")
    hidden = [
        hidden_people(each.calibration.law, each.calibration.deviation)
        for measure, each in pairs
        if measure.cap is None
    ]
    if hidden and max(hidden) > 1:
        said.append(
            f"Caps were chosen privately. Up to about {max(hidden):,} people who each add far more than the "
            "rest could be missing from the answer and its interval."
        )
    if labels := [key.label for key in plan.scan.keys]:
        said.append(f"Groups are fixed in advance: rows with any other {' or '.join(labels)} are left out.")
    if any(column.type == "timestamp" for column in plan.scan.columns):
        said.append("Timestamps that were stored with a time zone are read in UTC.")
    if table.picked:
        said.append("Noisy values picked these rows, so the intervals are widened to allow for that.")
    if any(column.low is None and column.reason for column in table.columns):
        said.append("Text and true/false columns computed from noisy values have no interval.")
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
        return f"the values of {labels}"
    paired = any(index in aggregate.measures and len(aggregate.measures) > 1 for aggregate in plan.aggregates)
    return f"the rows of {labels}" if paired else labels


def _cap(plan: Plan, measure: Measure, measured: Measured) -> str:
    size = _amount(measure, measured.cap)
    if measure.centred and measured.grid.origin:
        size += f", measured from a centre of {_number(measured.grid.origin)}"
    if measured.euclidean and plan.scan.groups > 1:
        size += " (as the root of a sum of squares over groups)"
    bounds = ""
    if measure.kind in ("split", "total") and measure.bounds:
        bounds = f" Each value is held between {' and '.join(map(_number, measure.bounds))}."
    if measure.cap is not None:
        return f"a person adds at most {size}, and anyone above that is scaled down.{bounds}"
    top = measured.reading.top
    above = "showed too little to use"
    if top:
        above = f"showed people with up to {_amount(measure, measured.cap * reach(top))}, who are counted in"
    return (
        f"a cap of {size} was chosen privately. What people add above it was measured apart, with "
        f"more noise, and {above}.{bounds}"
    )


def _noise(measure: Measure, measured: Measured) -> str:
    law = f"discrete {measured.calibration.law.capitalize()}"
    deviation = measured.calibration.deviation * measured.cap
    each = "each total" if measure.parts == 1 else f"each of {measure.parts} totals for a group"
    return f"{law} noise with a standard deviation of about {_amount(measure, deviation)} on {each}."


def _shares(spent: dict[str, Fraction]) -> str:
    return ", ".join(f"{float(100 * share):.3g}% on {_PURPOSES[purpose]}" for purpose, share in spent.items())


def _amount(measure: Measure, size: float) -> str:
    if measure.kind == "total":
        return _number(size)
    return _count(size, "group" if measure.kind == "people" else "row")


def _count(size: float, noun: str) -> str:
    return f"{_number(size)} {noun}{'' if _number(size) == '1' else 's'}"


def _number(value: float | Fraction) -> str:
    value = float(value)
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
