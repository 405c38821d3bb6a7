"""Foresee a plan's noise.

Privacy: this sees plans and a public guess at the number of people, and no rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from dither.budget.cost import Cost
from dither.budget.spend import Spend
from dither.compiler.plan import Aggregate, Formula, Plan
from dither.errors import Refusal
from dither.mechanisms import distinct
from dither.mechanisms.calibration import choice_epsilon, deviation, noise_scale
from dither.mechanisms.intervals import multiplier
from dither.mechanisms.quantiles import fewest_rows, rank_deviation
from dither.results.quote import Noise, Quote
from dither.runner.measuring import is_euclidean
from dither.runner.selecting import people_needed

#: The odds that a search for the size of values must overcome, as a logarithm.
_SIZE_ODDS = 15
_CAP_NOTE = (
    "A cap is bought with part of the budget, so noise is given for each unit of it: multiply by about the most "
    "that one ordinary person adds. Declare max_rows_per_person and bounds for a plain figure."
)


def quote(plans: Mapping[str, Plan], people: int | None, remaining: Cost) -> Quote:
    first, notes = next(iter(plans.values())), []
    noise = [_Outlook(plan, people).noise(name, each) for name, plan in plans.items() for each in plan.aggregates]
    if any(each.per_cap for each in noise):
        notes.append(_CAP_NOTE)
    for name, plan in plans.items():
        if plan.rounds:
            needed = f"about {math.ceil(people_needed(plan)):,} people, or more if they are in other groups too"
            notes.append(f"{name}{': ' * bool(name)}Groups are selected privately. To appear, one needs {needed}.")
    affordable = remaining.covers(first.cost)
    return Quote(first.cost, affordable, first.confidence, tuple(noise), tuple(notes), warnings_of(plans, people))


def warnings_of(plans: Mapping[str, Plan], people: int | None) -> tuple[str, ...]:
    """Only where the answer would be useless even if everything unknown went well."""
    return tuple(
        f"{name}{': ' * bool(name)}{warning}"
        for name, plan in plans.items()
        for warning in _Outlook(plan, people).warnings()
    )


def amount_for(error: float, quote_at: Callable[[Fraction], Quote]) -> Fraction:
    """The least amount, to three digits, at which every margin that can be foreseen is within `error`."""

    def worst(amount: Fraction) -> float:
        margins = [each.margin for each in quote_at(amount).noise if each.margin is not None]
        if not margins:
            basis = quote_at(amount).noise[0].basis
            raise Refusal(
                "no_quote", f"The error cannot be foreseen: it {basis}.", "Ask for a quote at a given epsilon."
            )
        return max(margins)

    def amount(step: int) -> Fraction:
        return (100 + step % 900) * Fraction(10) ** (step // 900 - 2)

    low, high = -6 * 900, 12 * 900
    if worst(amount(high)) > error:
        raise Refusal("no_quote", "No epsilon that protects anyone gives so small an error.", "Allow a larger one.")
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if worst(amount(middle)) <= error else (middle + 1, high)
    return amount(high)


@dataclass(frozen=True)
class _Outlook:
    plan: Plan
    given: int | None

    @property
    def people(self) -> int | None:
        """A join has at most the people of its smallest table, and a union at least those of its largest."""
        guesses = (table.expected_people or table.root.expected_people for table, _ in self.plan.scan.reads)
        return self.given or max(filter(None, guesses), default=None)

    def noise(self, name: str, aggregate: Aggregate) -> Noise:
        formula, scan = aggregate.formulas[0], self.plan.scan
        size, basis = self._deviation(formula), []
        per_cap = any(scan.measures[index].cap is None for index in formula.measures)
        if formula.kind == "quantile":
            basis.append("in rows of rank, not in the value's units")
        elif size is None:
            basis.append("depends on the size of what it divides by")
        elif formula.kind in ("mean", "variance", "ratio"):
            groups = scan.grouping.groups(0)
            size = size * (groups or 1) / self.people if self.people else None
            assumed = f"{self.people or 0:,} people" + (
                "" if groups == 1 else f" in {groups:,} equal groups" if groups else " in a group"
            )
            fewer = "" if scan.max_rows == 1 else ", with one row each; more rows give less"
            basis.append(
                f"for {assumed}{fewer}"
                if self.people
                else "needs the number of people: give people, or expected_people"
            )
        if per_cap and size is not None:
            basis.insert(0, "per unit of cap")
        margin = size and size * multiplier(self.plan.spend.law, 1 - self.plan.confidence)
        return Noise(name, aggregate.label, size, margin, per_cap and size is not None, "; ".join(basis))

    def warnings(self) -> list[str]:
        plan, people = self.plan, self.people
        if not people:
            return []
        if plan.rounds and (needed := people_needed(plan)) > people / 2:
            return [f"A group needs about {needed:,.0f} people to appear, and {people:,} are expected in all."]
        thin = [
            each.label for each in plan.aggregates if any(self._drowned(i, people) for i in each.formulas[0].measures)
        ]
        remedy = "Use a larger epsilon, fewer groups or fewer aggregates, or declare bounds."
        return [f"With {people:,} people, {' and '.join(thin)} would be mostly noise, or NULL. {remedy}"] * bool(thin)

    def _drowned(self, index: int, people: int) -> bool:
        measure, schedule = self.plan.scan.measures[index], self.plan.schedules[index]
        each = people / (self.plan.scan.grouping.groups(measure.level) or 1)
        if measure.kind == "quantile":
            spend = self._spend(index)
            return any(fewest_rows(spend, 1, float(q), bool(measure.bounds)) > each for q, _ in measure.fractions)
        if schedule.size:
            share = schedule.share * (1 + (schedule.lender[1] if schedule.lender else 0)) * schedule.size[-1][0]
            if people * choice_epsilon(self.plan.spend * share) < _SIZE_ODDS:
                return True
        return 2 * self._in_caps(index) * math.sqrt(measure.parts) > each / 2

    def _deviation(self, formula: Formula) -> float | None:
        """Of a count or a sum; for the others, of the total that is then divided by the number of rows."""
        measures = self.plan.scan.measures
        if formula.kind == "ratio":
            top, bottom = formula.sides
            if top.kind == "count" and {*top.rows} <= {*bottom.rows}:
                return self._one(top.rows[0][0]) * math.sqrt(2 / 3)
            return self._deviation(Formula("mean", top.rows, top.values)) if top.rows == bottom.rows != () else None
        if formula.kind == "quantile":
            ((index, which),) = formula.rows
            return rank_deviation(
                self._spend(index), measures[index].cap or 1, float(measures[index].fractions[which][0])
            )
        if formula.values is None:
            return self._one(formula.rows[0][0]) * math.sqrt(len(formula.rows))
        measure, one = measures[formula.values], self._one(formula.values)
        if not (measure.counts and measure.bounds):
            return one if formula.squares is None else self._one(formula.squares)
        # Each part weighs on the answer by its own value's distance from it. A mean is taken to lie anywhere.
        low, high = measure.bounds
        points = (low, high) if measure.kind == "split" else (low, (low + high) / 2, high)
        if formula.kind == "sum":
            return one * math.hypot(*points)
        if formula.kind == "mean":
            return one * (high - low) * math.sqrt(2 / 3 if measure.kind == "split" else 3 / 4)
        return one * (high - low) ** 2 * math.sqrt(13 / 30)

    def _one(self, index: int) -> float:
        """The deviation of one total, in its own units, at a cap of one where that is bought."""
        measure, together = self.plan.scan.measures[index], self._together(index)
        cap = (measure.cap or 1) * len(together) if measure.cap else 1
        if measure.kind == "distinct":
            cap = distinct.USE[0] / distinct.USE[1]
        return self._in_caps(index) * (math.sqrt(cap) if measure.cap and is_euclidean(self.plan, measure) else cap)

    def _in_caps(self, index: int) -> float:
        return deviation(self.plan.spend.law, noise_scale(self._spend(index), 1 << 20)) / (1 << 20)

    def _spend(self, index: int) -> Spend:
        """On the totals, if the first try at the size of the values succeeds."""
        schedules = [self.plan.schedules[each] for each in self._together(index)]
        share = sum(each.share * (1 - sum(each.size[0] if each.size else ())) for each in schedules)
        return self.plan.spend * (share * (1 - schedules[0].cap) / self.plan.scan.measures[index].weight)

    def _together(self, index: int) -> list[int]:
        return self.plan.scan.together(index) or self.plan.scan.together(self.plan.scan.measures[index].partner or 0)
