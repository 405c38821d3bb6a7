"""The compiler's passes, in order."""

from __future__ import annotations

from dither.budget.ledger import Balance
from dither.compiler.expressions import Evaluate, leaves, too_complex
from dither.compiler.measures import Measures
from dither.compiler.parse import parse_select
from dither.compiler.plan import Aggregate, Layout, Plan, Scan
from dither.compiler.pricing import Terms, price, schedule
from dither.compiler.select import MAX_COLUMNS, Selection
from dither.errors import Refusal
from dither.policy.model import MAX_GROUPS, Policy, fold

MAX_CELLS = 500_000


def plan_query(sql: str, terms: Terms, policy: Policy, balance: Balance, evaluate: Evaluate) -> Plan:
    """Privacy: no argument depends on private rows, so neither does the plan, nor a refusal."""
    try:
        select, table = parse_select(sql, policy)
        selection = Selection(select, table, evaluate)
        groups = Scan(table, selection.where, selection.keys, ()).groups
        _check_size(groups, len(selection.wanted))
        measures = Measures(table, selection.where, groups)
        aggregates = measures.answer(selection.wanted)
    except RecursionError:
        raise too_complex() from None
    _check_names(selection.layout, aggregates)
    scan = Scan(table, selection.where, selection.keys, tuple(measures.measures))
    schedules = tuple(schedule(index, scan, aggregates) for index in range(len(scan.measures)))
    spend, cost = price(scan, terms, balance)
    return Plan(sql, scan, schedules, aggregates, selection.layout, spend, cost, terms.confidence)


def _check_size(groups: int, aggregates: int) -> None:
    if groups > MAX_GROUPS or aggregates > MAX_COLUMNS or groups * aggregates > MAX_CELLS:
        raise Refusal(
            "too_large",
            f"The query has {groups:,} groups and {aggregates:,} aggregates. The limits are {MAX_GROUPS:,} "
            f"groups, {MAX_COLUMNS} aggregates and {MAX_CELLS:,} for their product.",
            "Use fewer or coarser groups.",
        )


def _check_names(layout: Layout, aggregates: tuple[Aggregate, ...]) -> None:
    noisy, seen = {aggregate.slot for aggregate in aggregates}, set()
    for name, expr in layout.columns:
        for each in (name, f"{name}_low", f"{name}_high") if noisy & set(leaves(expr)) else (name,):
            if fold(each) in seen:
                message = f'Two columns would be called "{each}" (an interval adds _low and _high to a name).'
                raise Refusal("duplicate_name", message, "Rename one with AS.")
            seen.add(fold(each))
