"""What a release says about itself, from the plan that ran and the noisy results."""

from __future__ import annotations

import math
from fractions import Fraction

from dither.budget.cost import SYMBOLS, show
from dither.compiler.measures import size_of
from dither.compiler.plan import Measure, Plan
from dither.compiler.relations import most_pairs
from dither.mechanisms import distinct
from dither.mechanisms.ladder import hidden_people, reach
from dither.policy.model import Table
from dither.results.release import Method
from dither.runner.estimating import unanswerable
from dither.runner.groups import OTHER_TEXT
from dither.runner.measuring import Draw, Measured
from dither.runner.selecting import most_keys, people_needed
from dither.runner.tabulating import Tabulated

_PURPOSES = {
    "keys": "selecting them",
    "size": "finding the size of the values",
    "centre": "finding their centre",
    "cap": "choosing the cap",
    "totals": "the answer itself",
}


def method(plan: Plan, draw: Draw) -> Method:
    tables = dict.fromkeys(table for table, _ in plan.scan.reads if not table.public)
    protected = (
        f"One person: {', and '.join(map(_whose, tables))}. Adding or removing "
        f"anyone changes the odds of any answer {_odds(plan)}."
    )
    caps, noise, shares = [], [], []
    if plan.rounds:
        caps.append(f"Groups: a person backs at most {_count(most_keys(plan), 'group')} in each round of selection.")
        shares.append(f"Groups: {_shares({'keys': plan.keys_share})}.")
    for index, measure in enumerate(plan.scan.measures):
        label, measured, ranked = _label(plan, index), draw.measured.get(index), draw.ranked.get(index)
        if draw.spent[index]:
            unused = "" if measured or ranked else "; the rest could not be used"
            shares.append(f"{label}: {_shares(draw.spent[index])}{unused}.")
        if measured:
            caps.append(f"{label}: {_cap(measure, measured)}")
            noise.append(f"{label}: {_noise(measure, measured)}")
        if ranked:
            most, off = _count(ranked.cap, "row"), _count(ranked.rank_noise, "row")
            caps.append(f"{label}: a person counts for at most {most}, and anyone above that is scaled down.")
            noise.append(f"{label}: the exponential mechanism, about {off} of rank off, on {ranked.step}.")
    cost = f"{plan.cost} for the whole query."
    if plan.queries > 1:
        symbol = SYMBOLS["epsilon" if plan.spend.law == "laplace" else "rho"]
        own = f"{symbol} = {_number(plan.spend.amount)}"
        cost = f"{plan.cost} for a report of {plan.queries} queries, of which this one has {own}."
    elif plan.cost.currency == "rho" and plan.spend.law == "laplace":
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
    noisy = {aggregate.slot for aggregate in plan.aggregates}
    for name, expr in plan.layout.columns:
        if expr.type not in ("integer", "number") and noisy.intersection(plan.layout.slots(expr)):
            said.append(f"{name} is made from noisy values, but is not a number and so has no interval.")
    if limits := _declared_limits(plan):
        said.append(f"The intervals are about the answer after declared limits: {'; '.join(limits)}.")
    answered = {index for each in plan.aggregates if not unanswerable(each, draw) for index in each.measures}
    bought = [each for i, each in draw.measured.items() if i in answered and plan.schedules[i].cap]
    hiding = [hidden_people(each.calibration.law, each.calibration.deviation) for each in bought]
    hidden = max([0, *hiding, *(each.hidden for each in draw.ranked.values())])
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
    said += _about_groups(plan, draw)
    measures = plan.scan.measures
    if labels := [each.label for each in plan.aggregates if measures[each.measures[0]].kind == "distinct"]:
        said.append(
            f"{' and '.join(labels)}: a lower bound, but for its noise. It may lack values that only a few "
            "people with very many hold."
        )
    if pairs := min((most for join, most in most_pairs(plan.scan.rows).items() if join.many), default=0):
        said.append(
            f"Anyone whose rows would make more than {pairs:,} pairs in a join is cut to {math.isqrt(pairs):,} "
            "rows on each side of it."
        )
    counts = {aggregate.slot for aggregate in plan.aggregates if aggregate.kind == "count"}
    shown = (column for column, (_, expr) in zip(table.columns, plan.layout.columns, strict=True) if expr in counts)
    if any(value is not None and value < 0 for column in shown for value in column.values):
        said.append("A negative count is noise on a count near zero. It is kept so that counts add up without bias.")
    if any(column.type == "timestamp" for _, columns in plan.scan.reads for column in columns):
        said.append("Timestamps that were stored with a time zone are read in UTC.")
    if table.picked:
        said.append("Noisy values picked these rows, so the intervals are widened to allow for that.")
    return tuple(said)


def _about_groups(plan: Plan, draw: Draw) -> list[str]:
    grouping, said = plan.scan.grouping, []
    if labels := [key.label for key in (*grouping.keys, *grouping.limits) if key.values and not key.complete]:
        said.append(f"Rows are left out where {' or '.join(labels)} is empty or is not one of the listed groups.")
    if grouping.private:
        floor = f", and none with fewer than {grouping.floor:,} people appears" if grouping.floor > 1 else ""
        said.append(
            f"Groups were selected privately, so small ones are left out: one needs about "
            f"{math.ceil(people_needed(plan)):,} people, or more if they are in other groups too{floor}."
        )
    if any(key.other for key in grouping.keys):
        shown = f', shown as "{OTHER_TEXT}" or, for a key that is not text, as NULL with a GROUPING of 0'
        said.append(f"Totals include the groups that were left out{shown * grouping.shows_other}.")
    if grouping.private and len(plan.layout.windows) > len(plan.layout.totals):
        said.append("Running totals, ranks and other windows run over the groups that were selected, and no others.")
    if draw.cut:
        said.append("More groups were found than a release may hold, so only the largest are here.")
    if labels := [each.label for each in plan.aggregates if len(set(each.formulas)) > 1]:
        said.append(f"{' and '.join(labels)} cannot be added up, so each level was measured by itself.")
    return said


def _whose(table: Table) -> str:
    if table.link:
        return f'the rows of {table.name} whose "{table.link.column.name}" is one of their {table.link.to}'
    return f'all the rows of {table.name} with the same "{table.person and table.person.name}"'


def _declared_limits(plan: Plan) -> list[str]:
    limits, rows = [], plan.scan.max_rows
    distincts = [measure.kind == "distinct" for measure in plan.scan.measures]
    if rows and plan.scan.declared_rows and not all(distincts):
        aside = ", except in a count of distinct values" * any(distincts)
        limits.append(f"a person with more than {_count(rows, 'row')} is scaled down to {rows:,}{aside}")
    for index, measure in enumerate(plan.scan.measures):
        label = " and ".join(
            aggregate.label
            for aggregate in plan.aggregates
            if index in aggregate.measures and aggregate.kind != "count"
        )
        if measure.declared_bounds and measure.bounds:
            low, high = map(_number, measure.bounds)
            limits.append(f"values in {label} are held between {low} and {high}")
        by_rows = rows * size_of(measure.bounds) if rows and measure.bounds else math.inf
        if measure.kind == "total" and measure.cap and measure.cap < by_rows:
            alone = f"a person adds at most {_number(measure.cap)} to {label}"
            limits.append(
                alone if measure.partner is None else f"both sides of {label} are scaled to fit their declared totals"
            )
    return list(dict.fromkeys(limits))


def _odds(plan: Plan) -> str:
    if plan.spend.law == "gaussian" and plan.cost.currency == "rho":
        return f"only as far as zero-concentrated privacy with {plan.cost} allows"
    epsilon = plan.spend.amount if plan.cost.currency == "rho" else plan.cost.amount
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
    if measure.level is not None:
        labels += f" at level {measure.level + 1}"
    shared = any(
        index in formula.measures and len(formula.measures) > 1 for each in plan.aggregates for formula in each.formulas
    )
    part = "squares" if measure.kind == "squares" else "count" if measure.counts else "sum"
    return f"The {part} behind {labels}" if shared else labels


def _cap(measure: Measure, measured: Measured) -> str:
    groups = measured.reading.unseen.size
    if measure.kind == "distinct":
        most = distinct.LIMITS[measured.reading.top]
        return f"a value is in the answer if anyone who holds it has at most {_count(most, 'value')} in all."
    if measure.kind == "people" and groups == 1 and measure.partner is None:
        return "each person counts once."
    size = _count(measured.cap, "group") if measure.kind == "people" else _amount(measure, measured.cap)
    if measure.centred and measured.grid.origin:
        size += f" either side of a typical value of {_number(measured.grid.origin)}"
    if measured.euclidean and groups > 1:
        size += " (as the root of a sum of squares over groups)"
    if measure.partner is not None:
        size += ", shared with the other side of the ratio,"
    bounds = ""
    if measure.bounds:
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
    if measure.kind == "distinct":
        deviation = _number(math.sqrt(measured.reading.best.variance.max()))
    each = "" if measure.parts == 1 else f" on each of the {measure.parts} totals that it is worked out from"
    return f"{law} noise with a standard deviation of about {deviation}{each}."


def _shares(spent: dict[str, Fraction]) -> str:
    return ", ".join(f"{float(100 * share):.3g}% on {_PURPOSES[purpose]}" for purpose, share in spent.items())


def _amount(measure: Measure, size: float) -> str:
    if not measure.counts:
        return _number(size)
    return f"{_number(size)} people" if measure.kind == "people" else _count(size, "row")


def _count(size: float, noun: str) -> str:
    return f"{_number(size)} {noun}{'' if _number(size) == '1' else 's'}"


def _number(value: float | Fraction) -> str:
    value = float(value)
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
