"""The frozen plan: all that a query will read, spend and release, fixed before any row is read."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from dither.budget.cost import Cost
from dither.budget.spend import Spend
from dither.compiler.expressions import Expr, Slot, leaves
from dither.policy.model import Column, Table, Value

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Key:
    expr: Expr
    label: str
    values: tuple[Value, ...]
    #: Whether every row that passes WHERE has one of these values.
    complete: bool


@dataclass(frozen=True)
class Measure:
    """Totals by group that are scaled together, person by person, under one cap.

    What a row adds, where `value` is not NULL:

    - "rows": one.
    - "people": one, for the person's first such row in the group only.
    - "split": value - low to one part and high - value to another. Their sum counts the rows.
    - "total": the value, less a bought centre if `centred`.

    With `among`, a last part counts the rows where `among` is not NULL but `value` is.
    """

    kind: Literal["rows", "people", "split", "total"]
    value: Expr
    among: Expr | None = None
    #: Values are clamped to these. A total without them buys the size of its values.
    bounds: Bounds | None = None
    #: Whether the bounds rest on the policy's, which real values may exceed, or on the query alone.
    declared_bounds: bool = False
    centred: bool = False
    #: The most that one person adds: rows, groups or, for a total, its own units. None is bought.
    cap: float | None = None

    @property
    def parts(self) -> int:
        return 1 + (self.kind == "split") + (self.among is not None)

    @property
    def buys_size(self) -> bool:
        return self.kind == "total" and self.bounds is None and self.cap is None


@dataclass(frozen=True)
class Scan:
    """The rows that a query reads, and what it measures on them."""

    table: Table
    where: Expr
    keys: tuple[Key, ...]
    measures: tuple[Measure, ...]

    @property
    def groups(self) -> int:
        return math.prod(len(key.values) for key in self.keys)

    @property
    def columns(self) -> list[Column]:
        """Those that it reads, besides the person's."""
        exprs = [self.where, *(key.expr for key in self.keys)]
        exprs += [expr for measure in self.measures for expr in (measure.value, measure.among) if expr]
        used = {leaf.name for expr in exprs for leaf in leaves(expr)}
        return [column for column in self.table.columns if column.name in used]


@dataclass(frozen=True)
class Schedule:
    """A measure's passes, in order. What the earlier ones do not spend goes to the last, the totals."""

    #: Of the query's budget.
    share: Fraction
    #: Tries at the size of the values, made in turn until one finds it: each one's part of the
    #: measure's share, and the part for the centre that follows it.
    size: tuple[tuple[Fraction, Fraction], ...] = ()
    #: A measure that hands over a part of its share if the first try fails, and that part.
    lender: tuple[int, Fraction] | None = None
    #: The part of what is then left that buys the cap, and how steeply the cap's prior falls.
    cap: Fraction = Fraction(0)
    cap_power: float = 0.0
    #: The cap is this multiple of the one that the search finds.
    headroom: float = 1.0


@dataclass(frozen=True)
class Aggregate:
    """How an aggregate is read off the noisy totals: (measure, part) pairs that count its rows,
    and the measure whose first part holds its values."""

    kind: Literal["count", "sum", "mean"]
    label: str
    slot: Slot
    rows: tuple[tuple[int, int], ...] = ()
    values: int | None = None

    @property
    def measures(self) -> list[int]:
        return sorted({measure for measure, _ in self.rows} | ({self.values} if self.values is not None else set()))


@dataclass(frozen=True)
class Sort:
    expr: Expr
    descending: bool
    nulls_first: bool


@dataclass(frozen=True)
class Layout:
    """The released table, computed from keys and noisy aggregates alone."""

    columns: tuple[tuple[str, Expr], ...]
    having: Expr
    order: tuple[Sort, ...]
    limit: int | None
    offset: int


@dataclass(frozen=True)
class Plan:
    sql: str
    scan: Scan
    #: One for each measure.
    schedules: tuple[Schedule, ...]
    aggregates: tuple[Aggregate, ...]
    layout: Layout
    spend: Spend
    cost: Cost
    confidence: float


def key_slot(index: int, key: Key) -> Slot:
    return Slot(f"key{index}", key.expr.type)
