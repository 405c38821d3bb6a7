"""From the aggregates asked for to the fewest measures that answer them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal as OneOf

from dither.compiler.calls import all_of, call, cast, only_if
from dither.compiler.expressions import TRUE, Expr, Field, Literal, Slot
from dither.compiler.facts import Facts
from dither.compiler.plan import Aggregate, Bounds, Measure
from dither.policy.model import Table

Parts = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Wanted:
    """An aggregate as the query wrote it. COUNT(*) has the constant TRUE as its argument."""

    function: OneOf["count", "people", "sum", "mean"]
    argument: Expr
    filter: Expr


class Measures:
    """Collects measures, sharing one wherever that beats splitting the budget."""

    def __init__(self, table: Table, where: Expr, groups: int) -> None:
        self._table, self._where, self._groups = table, where, groups
        self.measures: list[Measure] = []
        #: The FILTER of the aggregate that each measure was made for.
        self._filters: list[Expr] = []

    def answer(self, wanted: dict[Wanted, tuple[str, Slot]]) -> tuple[Aggregate, ...]:
        # Means come first because their measures also answer sums and counts; COUNT(*) comes last
        # because it can join any measure that counts some of its rows.
        order = ("mean", "sum", "people", "count")
        answers = {}
        for want in sorted(wanted, key=lambda w: (order.index(w.function), w.argument == TRUE, w.filter == TRUE)):
            if want.function == "mean":
                answers[want] = Aggregate("mean", *wanted[want], *self._mean(want))
            elif want.function == "sum":
                answers[want] = Aggregate("sum", *wanted[want], *self._sum(want))
            else:
                parts = self._people(want) if want.function == "people" else self._count(want)
                answers[want] = Aggregate("count", *wanted[want], parts)
        return tuple(answers[want] for want in wanted)

    def _mean(self, want: Wanted) -> tuple[Parts, int]:
        value, bounds = _value(want), self._bounds(want)
        if bounds:
            index = self._add(self._bounded("split", want, self._table.max_rows_per_person), want)
            return ((index, 0), (index, 1)), index
        rows = self._add(Measure("rows", value, cap=self._table.max_rows_per_person), want)
        return ((rows, 0),), self._add(Measure("total", value, centred=True), want)

    def _sum(self, want: Wanted) -> tuple[Parts, int]:
        value, bounds, rows = _value(want), self._bounds(want), self._table.max_rows_per_person
        column = self._table.column(want.argument.name) if isinstance(want.argument, Field) else None
        most = column.max_total_per_person if column else None
        # A mean's measures give the sum too. But under a bought cap on rows they would charge every
        # row at its bound, where a cap of the sum's own fits what people really add.
        if most is None and self._counting(value) is not None and (bounds is None or rows):
            return self._mean(want)
        caps = [cap for cap in (most, bounds and rows and rows * size_of(bounds)) if cap]
        return (), self._add(self._bounded("total", want, min(caps, default=None)), want)

    def _people(self, want: Wanted) -> Parts:
        rows = self._table.max_rows_per_person
        cap = min(rows, self._groups) if rows else 1 if self._groups == 1 else None
        return ((self._add(Measure("people", only_if(want.filter, TRUE), cap=cap), want), 0),)

    def _count(self, want: Wanted) -> Parts:
        numeric = want.argument.type in ("integer", "number", "boolean") and want.argument != TRUE
        index = self._counting(_value(want)) if numeric else None
        if index is not None:
            return tuple((index, part) for part in range(1 + (self.measures[index].kind == "split")))
        if want.argument != TRUE:
            present = call("not", call("is_null", want.argument))
            marker = only_if(all_of(want.filter, present), TRUE)
        else:
            marker = only_if(want.filter, TRUE)
            for index, measure in enumerate(self.measures):
                within = want.filter in (TRUE, self._filters[index])
                if measure.kind in ("rows", "split") and measure.among is None and within:
                    self.measures[index] = replace(measure, among=marker)
                    return tuple((index, part) for part in range(measure.parts + 1))
        return ((self._add(Measure("rows", marker, cap=self._table.max_rows_per_person), want), 0),)

    def _counting(self, value: Expr) -> int | None:
        """A mean's measure that already counts the rows where `value` is not NULL."""
        counting = (i for i, m in enumerate(self.measures) if m.kind in ("rows", "split") and m.value == value)
        return next(counting, None)

    def _bounded(self, kind: OneOf["split", "total"], want: Wanted, cap: float | None) -> Measure:
        bounds, from_query = self._bounds(want), self._bounds(want, replace(self._table, columns=()))
        return Measure(kind, _value(want), bounds=bounds, declared_bounds=bounds != from_query, cap=cap)

    def _bounds(self, want: Wanted, table: Table | None = None) -> Bounds | None:
        facts = Facts(table or self._table, all_of(self._where, want.filter))
        low, high = facts.range(cast(want.argument, "number"))
        if low > high:
            return 0.0, 0.0
        usable = math.isfinite(high - low) and max(-low, high) <= 1e100
        return (low, high) if usable else None

    def _add(self, measure: Measure, want: Wanted) -> int:
        if measure not in self.measures:
            self.measures.append(measure)
            self._filters.append(want.filter)
        return self.measures.index(measure)


def size_of(bounds: Bounds) -> float:
    """The most that one value within `bounds` adds to a sum."""
    return max(-bounds[0], bounds[1], 1e-100)


def as_count(want: Wanted, facts: Facts) -> Wanted:
    """A sum of a condition, or of a CASE of zeros and ones, is a count: whole, and cheaper."""
    argument = want.argument
    if want.function == "sum" and argument.type == "boolean":
        return Wanted("count", TRUE, all_of(want.filter, argument))
    if want.function == "sum" and argument.type == "integer" and not isinstance(argument, Field):
        low, high = facts.range(argument)
        if low >= 0 and high == 1:
            return Wanted("count", TRUE, all_of(want.filter, call(">=", argument, Literal(1, "integer"))))
    return want


def _value(want: Wanted) -> Expr:
    return only_if(want.filter, cast(want.argument, "number"))
