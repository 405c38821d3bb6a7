"""The first step of every pass: the rows that a query reads, each with its person and its group."""

from __future__ import annotations

from dither.compiler.expressions import Expr, Literal, Slot
from dither.compiler.plan import Key, Scan
from dither.engines.base import Dialect, Relation
from dither.engines.projection import Projection, literal


def rows_sql(scan: Scan, relation: Relation, dialect: Dialect) -> tuple[str, dict[Expr, str]]:
    """A SELECT of `person`, `cell` and the measures' values, and how to refer to each value.

    Privacy: each output row is a function of one input row. Rows with no person, and rows in none
    of the public groups, are dropped here. People are bounded afterwards, on what is left.
    """
    projection = Projection(dialect, relation.columns)
    conditions = ["person IS NOT NULL", projection.sql(scan.where)]
    joins, cell = [], "0"
    for index, key in enumerate(scan.keys):
        value = projection.sql(key.expr)
        if (first := _first_of_run(key)) is not None:
            within = f"{value} BETWEEN {first} AND {first + len(key.values) - 1}"
            conditions.append(within)
            position = f"(CASE WHEN {within} THEN {value} END - ({first}))"
        else:
            # The keys are distinct, so this join never repeats a row.
            keys = dialect.table({Slot("public_key", key.expr.type): list(key.values)})
            joins.append(f"JOIN ({keys}) AS keys{index} ON ({value}) IS NOT DISTINCT FROM keys{index}.public_key")
            position = f"keys{index}.position"
        cell = f"({cell} * {len(key.values)} + {position})" if index else position
    items = ["person", f"CAST({cell} AS INTEGER) AS cell"]
    names: dict[Expr, str] = {}
    for expr in dict.fromkeys(e for m in scan.measures for e in (m.value, m.among) if e is not None):
        if isinstance(expr, Literal):
            names[expr] = literal(dialect, expr)
        else:
            names[expr] = f"value{len(names)}"
            items.append(f"{projection.sql(expr)} AS {names[expr]}")
    source = " ".join([projection.over(relation.sql), *joins])
    return f"SELECT {', '.join(items)} FROM {source} WHERE {' AND '.join(conditions)}", names


def _first_of_run(key: Key) -> int | None:
    """The first key, if they are consecutive integers: a row's position is then a subtraction."""
    first = key.values[0]
    if key.expr.type != "integer" or not isinstance(first, int):
        return None
    return first if key.values == tuple(range(first, first + len(key.values))) else None
