"""The groups of a GROUP BY.

Privacy: a key taken from the rows would reveal whoever alone has it. These come from the policy and
the query only, so every group appears whether or not anyone is in it.
"""

from __future__ import annotations

import datetime as dt
import itertools
import math

from dither.compiler.calls import all_of
from dither.compiler.expressions import Call, Evaluate, Expr, Field, Literal, Slot, is_call, leaves, substitute
from dither.compiler.facts import EPOCH, Facts
from dither.compiler.plan import Key
from dither.compiler.ranges import FIRST_DAY, LAST_DAY
from dither.errors import Refusal, clip
from dither.policy.model import MAX_GROUPS, Table, Value, fold

_WHOLE = ("floor", "ceil", "round")


def key_of(expr: Expr, label: str, facts: Facts, evaluate: Evaluate) -> Key:
    values = _domain(expr, facts, evaluate)
    if values is None:
        raise _unknown(expr, label, facts.table)
    if not values:
        raise Refusal("no_groups", f"WHERE rules out every group of {label}.", "Widen the condition.")
    constant = (
        isinstance(expr, Call) and is_call(expr, "case") and all(isinstance(each, Literal) for each in _branches(expr))
    )
    return Key(expr, label, tuple(values), complete=constant or facts.listed(expr) is not None)


def check_spelling(facts: Facts) -> None:
    """A condition that misses a declared key only by its case would buy a confident zero."""
    for column in facts.table.columns:
        keys = {fold(key): key for key in column.keys or () if isinstance(key, str)}
        for value in facts.listed(Field(column.name, column.type)) or []:
            if isinstance(value, str) and fold(value) in keys and value not in (column.keys or ()):
                message = f"'{clip(value)}' is not a key of \"{column.name}\", and text is compared exactly."
                raise Refusal("unknown_keys", message, f"Did you mean '{clip(keys[fold(value)])}'?")


def _unknown(expr: Expr, label: str, table: Table) -> Refusal:
    source = next(leaves(expr), Slot(label, "text"))
    if source.name == table.person.name:
        return Refusal(
            "unknown_keys", "A group for each person could reveal a person.", "Group by something that many share."
        )
    declare, listing = "keys = [...]", "IN (...)"
    if source.type != "text":
        declare, listing = "keys = [...] or bounds = [low, high]", "IN (...) or BETWEEN ... AND ..."
    return Refusal(
        "unknown_keys",
        f"The groups of {label} are not known in advance (or are more than {MAX_GROUPS:,}), and taking "
        "them from the rows could reveal a person.",
        f'Declare {declare} for "{source.name}" in the policy, or add WHERE "{source.name}" {listing}.',
    )


def _branches(case: Call) -> tuple[Expr, ...]:
    return (*case.args[1::2], case.args[-1])


def _domain(expr: Expr, facts: Facts, evaluate: Evaluate) -> list[Value] | None:
    """The distinct values to publish for `expr`, or None if they cannot be listed."""
    values = facts.listed(expr) or _possible(expr, facts, evaluate)
    if values is None:
        return None
    values = list(dict.fromkeys(value + 0.0 if isinstance(value, float) else value for value in values))
    slot = Slot("key", expr.type)
    rewritten = (substitute(condition, {expr: slot}) for condition in facts.conditions)
    if tests := [test for test in rewritten if set(leaves(test)) == {slot}]:
        passed = evaluate([all_of(*tests)], {slot: values})
        values = [value for value, (passes,) in zip(values, passed, strict=True) if passes]
    return values


def _possible(expr: Expr, facts: Facts, evaluate: Evaluate) -> list[Value] | None:
    if isinstance(expr, Literal):
        return [expr.value]
    column = facts.table.column(expr.name) if isinstance(expr, Field) else None
    if column and column.keys:
        return list(column.keys)
    if expr.type == "boolean":
        return [False, True]
    if isinstance(expr, Call) and (values := _from_arguments(expr, facts, evaluate)) is not None:
        return values
    low, high = facts.range(expr)
    if not (0 <= high - low < MAX_GROUPS and max(-low, high) < 2**53):
        return None
    wholes = range(math.ceil(low), math.floor(high) + 1)
    if expr.type == "integer":
        return list(wholes)
    if expr.type == "date":
        return [EPOCH.date() + dt.timedelta(days) for days in wholes if FIRST_DAY <= days <= LAST_DAY]
    return [float(whole) for whole in wholes] if isinstance(expr, Call) and expr.function.name in _WHOLE else None


def _from_arguments(expr: Call, facts: Facts, evaluate: Evaluate) -> list[Value] | None:
    name = expr.function.name
    choices = _branches(expr) if name == "case" else expr.args
    domains = []
    for arg in choices:
        if (domain := _domain(arg, facts, evaluate)) is None:
            return None
        domains.append(domain)
    if name in ("case", "coalesce"):
        return [value for domain in domains for value in domain if name == "case" or value is not None]
    if not 0 < math.prod(map(len, domains)) <= MAX_GROUPS:
        return None
    slots = [Slot(f"arg{index}", arg.type) for index, arg in enumerate(expr.args)]
    columns = dict(zip(slots, map(list, zip(*itertools.product(*domains), strict=True)), strict=True))
    results = evaluate([Call(expr.function, tuple(slots), expr.type)], columns)
    nullable = any(None in domain for domain in domains)
    return [value for (value,) in results if value is not None or nullable]
