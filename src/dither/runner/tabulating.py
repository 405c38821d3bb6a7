"""From estimates to the released table: arithmetic, HAVING, ORDER BY and LIMIT.

Privacy: only public keys and noisy estimates come in, so this is all post-processing.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from dither.compiler import ranges
from dither.compiler.expressions import TRUE, Call, Evaluate, Expr, Literal, Slot, leaves
from dither.compiler.facts import literal_range, position
from dither.compiler.plan import Aggregate, Plan, key_slot
from dither.mechanisms.intervals import Estimate
from dither.mechanisms.tallies import Floats
from dither.policy.model import Type, Value
from dither.results.release import Column
from dither.runner.estimating import TOO_FEW_ROWS, estimate, unanswerable
from dither.runner.measuring import Draw

_UNDEFINED = "its arithmetic has no value, as when it divides by zero"


@dataclass(frozen=True)
class Tabulated:
    columns: tuple[Column, ...]
    #: Whether noisy values picked the rows, so that the intervals were widened.
    picked: bool


def tabulate(plan: Plan, draw: Draw, evaluate: Evaluate) -> Tabulated:
    layout, miss = plan.layout, 1 - plan.confidence
    aggregates = {aggregate.slot: aggregate for aggregate in plan.aggregates}

    @cache
    def estimate_of(slot: Slot, miss: float) -> Estimate:
        return estimate(plan, aggregates[slot], draw, miss)

    def noisy(expr: Expr) -> list[Aggregate]:
        return [
            aggregates[leaf] for leaf in dict.fromkeys(leaves(expr)) if isinstance(leaf, Slot) and leaf in aggregates
        ]

    keys = zip(*itertools.product(*(key.values for key in plan.scan.keys)), strict=True)
    slots = {key_slot(i, key): list(column) for i, (key, column) in enumerate(zip(plan.scan.keys, keys, strict=True))}
    slots |= {slot: _values(estimate_of(slot, miss).value, slot.type) for slot in aggregates}
    shown = [expr for _, expr in layout.columns]
    exact = [part for expr in shown if noisy(expr) for part in _exact_parts(expr, noisy)]
    values = _compute([*shown, *exact, layout.having, *(sort.expr for sort in layout.order)], slots, evaluate)

    rows = _pick(plan, values)
    cut = layout.limit is not None or layout.offset > 0
    pickers = [layout.having, *(sort.expr for sort in layout.order if cut)]
    picked = any(map(noisy, pickers)) and 0 < len(rows) < plan.scan.groups
    if picked:
        # Rows that were picked for their noisy values tend to be those that the noise pushed furthest.
        # This level keeps the share of misses among them as promised (Benjamini and Yekutieli 2005).
        miss *= len(rows) / plan.scan.groups

    def span(expr: Expr, miss: float) -> ranges.Range:
        if isinstance(expr, Literal):
            return literal_range(expr)
        if not noisy(expr):
            points = np.array([position(value) for value in values[expr]], float)
            return points, points
        if isinstance(expr, Call):
            return ranges.apply(expr.function.range, [span(arg, miss) for arg in expr.args])
        return estimate_of(expr, miss).low, estimate_of(expr, miss).high

    columns = []
    for name, expr in layout.columns:
        cells = tuple(values[expr][row] for row in rows)
        used = noisy(expr)
        reason = _reason(used, draw, slots, rows) if used and None in cells else None
        if not used or expr.type not in ("integer", "number"):
            columns.append(Column(name, expr.type, cells, reason=reason))
            continue
        # If each of m aggregates misses with probability miss / m, all hold with 1 - miss.
        ends = (np.broadcast_to(end, plan.scan.groups)[rows] for end in span(expr, miss / len(used)))
        absent = np.array([cell is None for cell in cells], bool)
        low, high = (tuple(_values(np.where(absent, np.nan, end), expr.type)) for end in ends)
        columns.append(Column(name, expr.type, cells, low, high, reason))
    return Tabulated(tuple(columns), picked)


def _compute(exprs: list[Expr], slots: dict[Slot, list[Value]], evaluate: Evaluate) -> dict[Expr, list[Value]]:
    groups = len(next(iter(slots.values())))
    values: dict[Expr, list[Value]] = {slot: column for slot, column in slots.items()}  # noqa: C416
    values |= {expr: [expr.value] * groups for expr in exprs if isinstance(expr, Literal)}
    if calls := [expr for expr in dict.fromkeys(exprs) if expr not in values]:
        values |= zip(calls, map(list, zip(*evaluate(calls, slots), strict=True)), strict=True)
    return values


def _exact_parts(expr: Expr, noisy: Callable[[Expr], list[Aggregate]]) -> Iterator[Expr]:
    """The largest parts of an expression that have no noise in them."""
    if not noisy(expr):
        yield expr
    elif isinstance(expr, Call):
        for arg in expr.args:
            yield from _exact_parts(arg, noisy)


def _pick(plan: Plan, values: dict[Expr, list[Value]]) -> list[int]:
    """The groups to release, in order. Ties keep the public order of the keys."""
    layout = plan.layout
    rows = [row for row in range(plan.scan.groups) if layout.having == TRUE or values[layout.having][row]]
    for sort in reversed(layout.order):
        column = values[sort.expr]
        nulls = [row for row in rows if column[row] is None]
        rest = [row for row in rows if column[row] is not None]
        rest.sort(key=column.__getitem__, reverse=sort.descending)  # type: ignore[arg-type]
        rows = nulls + rest if sort.nulls_first else rest + nulls
    return rows[layout.offset :][: layout.limit]


def _reason(used: list[Aggregate], draw: Draw, slots: dict[Slot, list[Value]], rows: list[int]) -> str:
    for aggregate in used:
        if any(slots[aggregate.slot][row] is None for row in rows):
            return unanswerable(aggregate, draw) or TOO_FEW_ROWS
    return _UNDEFINED


def _values(numbers: Floats, type: Type) -> list[Value]:
    """NaN and the infinities become NULL."""
    if type == "integer":
        return [round(number) if abs(number) < 9e18 else None for number in numbers.tolist()]
    return [number + 0.0 if math.isfinite(number) else None for number in numbers.tolist()]
