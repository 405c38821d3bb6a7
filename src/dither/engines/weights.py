"""Scale each person to fit the caps, in exact integers, inside the engine."""

from __future__ import annotations

from dither.compiler.passes import FULL_WEIGHT, Totals
from dither.compiler.plan import Measure, Scan
from dither.engines.base import Dialect
from dither.engines.contributions import part_names


def row_limit(scan: Scan, measure: Measure) -> int | None:
    """The declared cap on rows. It does not apply to a count of people, who count once anyway."""
    return None if measure.kind == "people" else scan.table.max_rows_per_person


def totals_sql(scan: Scan, step: Totals, parts: str, norms: str, dialect: Dialect) -> str:
    """A SELECT of rung, cell, and for each part what stays on that rung and what goes to the next.

    Most people are under every cap and keep the full weight, so only the others are joined back.
    """
    names = part_names(step.measure, scan.measures[step.measure])
    sums = ", ".join(f"sum({name}) AS {name}" for name in names)
    weighted = ", ".join(
        f"sum({name} * COALESCE(stays, {FULL_WEIGHT})), sum({name} * COALESCE(rises, 0))" for name in names
    )
    return (
        f"SELECT COALESCE(rung, 0), cell, {weighted} FROM ("
        f"SELECT rung, stays, rises, cell, {sums} FROM {parts} AS parts "
        f"LEFT JOIN ({_weights_sql(scan, step, norms, dialect)}) AS heavy ON parts.person = heavy.person "
        "GROUP BY rung, stays, rises, cell) AS alike GROUP BY 1, 2"
    )


def _weights_sql(scan: Scan, step: Totals, norms: str, dialect: Dialect) -> str:
    """For each person over a cap: their rung, the weight that stays on it and the weight that rises.

    A person with more rows than the declared limit first has their weight cut in proportion, and n is
    their norm at that weight, rounded up. With caps c < n <= d on neighbouring rungs, the share
    s = c (d - n) / (n (d - c)) stays and the rest rises, so nothing is lost. Above the top rung c,
    the share c / n stays and the rest is dropped.

    Privacy: s n / c + (1 - s) n / d = 1, and c / n * n / c = 1: the person uses one cap in all.
    The share is rounded down, which moves weight to a larger cap or drops it, so uses less.
    """
    divide, wide, rungs = dialect.functions["//"].format, dialect.wide, step.rungs
    norm, limit = f"norm{step.measure}", row_limit(scan, scan.measures[step.measure])
    weight, over = str(FULL_WEIGHT), f"{norm} > {rungs[0]}"
    if limit:
        weight = f"LEAST({FULL_WEIGHT}, {divide(FULL_WEIGHT * limit, 'CAST(row_count AS BIGINT)')})"
        over += f" OR row_count > {limit}"
    scaled = divide(f"(norm * weight + {FULL_WEIGHT - 1})", FULL_WEIGHT)
    people = (
        f"SELECT person, weight, {scaled} AS n FROM (SELECT person, CAST({weight} AS {wide}) AS weight, "
        f"{norm} AS norm FROM {norms} AS norms WHERE {over}) AS over_cap"
    )
    # The rungs grow by one whole ratio r, so s = (d - n) / (n (r - 1)).
    rung, stays = [f"WHEN n <= {rungs[0]} THEN 0"], [f"WHEN n <= {rungs[0]} THEN weight"]
    for index, (c, d) in enumerate(zip(rungs, rungs[1:], strict=False)):
        rung.append(f"WHEN n <= {d} THEN {index}")
        stays.append(f"WHEN n <= {d} THEN {divide(f'(weight * ({d} - n))', f'(n * {d // c - 1})')}")
    placed = (
        f"SELECT person, weight, n, CASE {' '.join(rung)} ELSE {len(rungs) - 1} END AS rung, "
        f"CASE {' '.join(stays)} ELSE {divide(f'(weight * {rungs[-1]})', 'n')} END AS stays FROM ({people}) AS sized"
    )
    rises = f"CASE WHEN n <= {rungs[-1]} THEN weight - stays ELSE 0 END"
    return (
        f"SELECT person, rung, CAST(stays AS BIGINT) AS stays, CAST({rises} AS BIGINT) AS rises "
        f"FROM ({placed}) AS placed"
    )
