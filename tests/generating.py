"""Seeded queries over a small schema, and rows for it.

Every relation has the columns p (the person), g, x and i, so that any step can follow any other.
"""

import re

import pyarrow as pa

import dither

TYPES = {"p": pa.int64(), "g": pa.int64(), "x": pa.float64(), "i": pa.int64(), "id": pa.int64()}
SHOPS = pa.table({"g": [0, 1, 1, 2, 7], "kind": ["a", "b", "c", "a", "d"], "w": [1.5, -2.0, 0.0, 4.0, 9.0]})
ORDINARY = {"x": [0.5, 1.25, -3.0, 8.0, 2.0, None], "i": [0, 1, 2, 3, -2, None]}
HOSTILE = {
    "x": [*ORDINARY["x"], 0.1, 0.7, 0.0, -0.0, 2.0**53, 1e38, -1e300, 5e-324, float("nan"), float("inf"), 9e18],
    "i": [*ORDINARY["i"], 2**62, -(2**63), 2**63 - 1],
}
ALL = "p, g, x, i"
SUMS = [
    "COUNT(*)", "COUNT(x)", "COUNT(DISTINCT p)", "SUM(x)", "AVG(x)", "SUM(i) FILTER (WHERE x > 0)", "VARIANCE(x)",
    "STDDEV_POP(LEAST(GREATEST(i, -1), 2))", "COUNT(DISTINCT i)", "COUNT(DISTINCT x)", "SUM(x) / SUM(abs(i))",
    "SUM(x) / COUNT(DISTINCT p)", "COUNT_IF(x > 1) / COUNT(*)", "COUNT(*) / COUNT(DISTINCT p)", "SUM(x) / COUNT(x)",
]  # fmt: skip
QUANTILES = ["MEDIAN(x)", "QUANTILE_DISC(i, 0.25)", "QUANTILE_CONT(LEAST(GREATEST(x, 0), 5), 0.9)"]
GROUPINGS = ["", "", "g", "i", "g, x", "x > 1, i", "ROLLUP (g)", "ROLLUP (g, i)", "ROLLUP (i, g)", "CUBE (i, x)"]


def relation(rng, depth, ties):
    """A SELECT. With `ties`, windows may leave rows tied, and plain SQL then has no one answer."""
    if depth == 0:
        lines = "SELECT o.p, l.g, l.x, o.i FROM orders o JOIN lines l ON l.id = o.id"
        return rng.choice([f"SELECT {ALL} FROM t", f"SELECT {ALL} FROM t", f"SELECT {ALL} FROM orders", lines])

    def choose(*options):
        return rng.choice(options)

    matched = ("", " AND a.g = b.g", " AND a.x < b.x", " AND a.i = b.i + 1 AND a.x * b.x > 0", " AND a.g > 0")
    tied = f"a.p = b.p{rng.choice(matched)}"
    order = choose("g", "i DESC", "x") + ("" if ties else ", g, x, i")
    frame = choose("", "ROWS BETWEEN 1 PRECEDING AND CURRENT ROW", "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING")
    fold = choose("SUM(x)", "AVG(x)", "MIN(x)", "MAX(x)", "MEDIAN(x)", "COUNT(x)", "COUNT(DISTINCT x)", "SUM(i)")
    fold = choose(fold, "ARG_MAX(x, g)", "STDDEV(x)") if ties else fold
    window = choose("LAG(x)", "LEAD(i, 2, 7)", "FIRST_VALUE(x)", "SUM(x)", "AVG(i)", "RANK()", "NTILE(2)", "MAX(x)")
    side, maybe, more = choose("", "LEFT"), choose("", "NOT"), choose("", ", g")
    windowed = f"{window} OVER (PARTITION BY p{more} ORDER BY {order} {frame})"
    numbered = f"ROW_NUMBER() OVER (PARTITION BY p ORDER BY {order})"
    template = choose(
        f"SELECT a.p, b.g, a.x * b.x AS x, b.i FROM @ a {side} JOIN @ b ON {tied}",
        f"SELECT p, a.g, x * w AS x, i FROM @ a {side} JOIN shops s ON a.g {choose('=', '>')} s.g",
        f"SELECT p, MIN(g) AS g, {fold} AS x, COUNT(*) AS i FROM @ a GROUP BY p{choose('', ', i', ', x')}",
        f"SELECT p, g, {windowed} AS x, i FROM @ a",
        f"SELECT {ALL} FROM @ a QUALIFY {numbered} <= {choose(1, 2)}",
        f"SELECT DISTINCT p, g, {choose('x', '1 / x' if ties else 'x * x')} AS x, i % 2 AS i FROM @ a",
        f"SELECT * FROM @ a UNION {choose('', 'ALL')} SELECT * FROM @ b",
        f"SELECT * FROM @ a WHERE {maybe} EXISTS (SELECT 1 FROM @ b WHERE {tied})",
        f"SELECT * FROM @ a WHERE p {maybe} IN (SELECT p FROM @ b WHERE x > 1)",
        f"SELECT p, g, (SELECT {choose('SUM(b.x)', 'COUNT(*)')} FROM @ b WHERE {tied}) AS x, i FROM @ a",
        f"SELECT p, 0 AS g, x, {choose('i', 'LENGTH(x::TEXT)' if ties else 'i * 2')} AS i FROM @ a WHERE x <> 2",
    )
    return re.sub("@", lambda _: f"({relation(rng, rng.randrange(depth), ties)})", template)


def query(rng, aggregates, groupings, ties):
    grouping, chosen = rng.choice(groupings), rng.sample(aggregates, rng.randint(1, 3))
    rows = relation(rng, rng.randint(0, 2), ties)
    return f"SELECT {', '.join(chosen)} FROM ({rows}) r{' GROUP BY ' * bool(grouping)}{grouping}"


def rows_of(rng, person, values, times=1):
    """One person's rows in each table. Their orders have ids of their own, which they may repeat."""

    def some(most):
        rows = [
            {"g": rng.randrange(4), **{k: rng.choice(each) for k, each in values.items()}}
            for _ in range(rng.randrange(most))
        ]
        return rows * times

    return {
        "t": [{"p": person, **row} for row in some(6)],
        "orders": [{"p": person, "id": (person or 0) * 10 + rng.randrange(2), **row} for row in some(4)],
        "lines": [{"id": (person or 0) * 10 + rng.randrange(2), **row} for row in some(6)],
    }


def tables_of(rng, people):
    tables = {}
    for name, columns in {"t": "p g x i", "orders": "p id g x i", "lines": "id g x i"}.items():
        rows = [row for person in people for row in person[name]]
        schema = pa.schema({column: TYPES[column] for column in columns.split()})
        tables[name] = pa.Table.from_pylist(rng.sample(rows, len(rows)), schema)
    return tables | {"shops": SHOPS}


def database(tables, budget, x=None, **settings):
    return dither.protect(
        tables,
        person="p",
        links={"lines": {"column": "id", "to": "orders.id"}},
        public=["shops"],
        columns={
            f"{name}.{column}": each
            for name in ("t", "orders", "lines")
            for column, each in (("g", {"keys": range(4)}), ("x", x or {}))
        },
        budget=budget,
        ledger=":memory:",
        **settings,
    )
