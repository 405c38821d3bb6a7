"""Scale each person to fit the caps, in exact integers, inside the engine."""

from __future__ import annotations

from itertools import pairwise

from dither.compiler.passes import FULL_WEIGHT, Totals
from dither.compiler.plan import Measure, Scan
from dither.engines.base import Dialect


def row_limit(scan: Scan, measure: Measure) -> int | None:
    """The declared cap on rows. It does not apply to a count of people, who count once anyway."""
    return scan.max_rows if scan.declared_rows and measure.kind != "people" else None


def totals_sql(sums: list[str], source: str, weights: str) -> str:
    """A SELECT of rung, cell, and for each of `sums` what stays on that rung and what rises to the next.

    Most people are under every cap and keep the full weight, so only the others are joined back.
    """
    parts = ", ".join(f"{each} AS part{index}" for index, each in enumerate(sums))
    weighted = ", ".join(
        f"sum(part{index} * COALESCE(stays, {FULL_WEIGHT})), sum(part{index} * COALESCE(rises, 0))"
        for index in range(len(sums))
    )
    return (
        f"SELECT COALESCE(rung, 0), cell, {weighted} FROM ("
        f"SELECT rung, stays, rises, cell, {parts} FROM {source} AS added "
        f"LEFT JOIN {weights} AS heavy ON added.person = heavy.person "
        "GROUP BY rung, stays, rises, cell) AS alike GROUP BY 1, 2"
    )


def heads_sql(weights: str) -> str:
    """A SELECT of each far rung and its head count."""
    return f"SELECT rung, sum(head) FROM {weights} AS heavy WHERE rung > 0 GROUP BY rung"


def bands_sql(step: Totals, norms: str) -> str:
    """A SELECT of the number of people between each two edges.

    Privacy: each is in one band at most, and has used at most half of the first cap on the groups.
    They add the other half to their band's head count.
    """
    norm, edges = f"norm{step.measure}", step.edges
    counts = (f"count(CASE WHEN {norm} > {low} AND {norm} <= {high} THEN 1 END)" for low, high in pairwise(edges))
    return f"SELECT {', '.join(counts)} FROM {norms} AS norms WHERE {norm} <= {step.rungs[0] // 2}"


def weights_sql(scan: Scan, step: Totals, norms: str, dialect: Dialect) -> str:
    """For each person over a cap: their rung, the weight that stays on it, the weight that rises to
    the next, and what they add to their rung's head count.

    A person with more rows than the declared limit first has their weight cut in proportion; n is
    their norm at that weight, rounded up. Then, with c and d the first two caps:

    - n <= c: all of it stays.
    - There is no other rung: the share c / n stays, and the rest is dropped.
    - n <= d: the share s = c (d - n) / (n (d - c)) stays, and the rest rises.
    - Otherwise all of it goes to the first far rung whose cap f is at least 2n, and what it leaves of
      f goes to that rung's head count. Past the last rung, all of f goes to the head count.

    Privacy: the person uses one cap in all, in each case: n / c <= 1; (c / n) n / c = 1;
    s n / c + (1 - s) n / d = 1; n / f + (f - n) / f = 1. Shares are rounded down, which drops weight
    or moves it to a larger cap, and so uses less.
    """
    divide, (c, *higher) = dialect.functions["//"].format, step.rungs
    norm, limit = f"norm{step.measure}", row_limit(scan, scan.measures[step.measure])
    weight, over = str(FULL_WEIGHT), f"{norm} > {c}"
    if limit:
        weight = f"LEAST({FULL_WEIGHT}, {divide(FULL_WEIGHT * limit, 'row_count')})"
        over += f" OR row_count > {limit}"
    scaled = divide(f"(norm * weight + {FULL_WEIGHT - 1})", FULL_WEIGHT)
    people = (
        f"SELECT person, weight, {scaled} AS n FROM (SELECT person, CAST({weight} AS {dialect.wide}) AS weight, "
        f"{norm} AS norm FROM {norms} AS norms WHERE {over}) AS over_cap"
    )
    # Each case is: the largest n, the rung, what stays, what rises, and the head count in steps.
    cases: list[tuple[int, int, str, str, str]] = [(c, 0, "weight", "0", "0")]
    if higher:
        d = higher[0]
        stays = divide(f"(weight * ({d} - n))", f"(n * {-(-d // c) - 1})")
        cases.append((d, 0, stays, f"weight - {stays}", "0"))
    cases += [(f // 2, rung, "weight", "0", f"{f} - n") for rung, f in enumerate(higher[1:], 2)]
    far = len(higher) > 1
    beyond = (len(higher), "0", "0", str(higher[-1])) if far else (0, divide(f"(weight * {c})", "n"), "0", "0")
    items = []
    for index, name in enumerate(("rung", "stays", "rises", "head")):
        whens = " ".join(f"WHEN n <= {case[0]} THEN {case[index + 1]}" for case in cases)
        items.append(f"CAST(CASE {whens} ELSE {beyond[index]} END AS BIGINT) AS {name}")
    return f"SELECT person, {', '.join(items)} FROM ({people}) AS sized"
