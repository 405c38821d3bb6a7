"""Analysts' queries on six made-up worlds: the safe ones match plain DuckDB, and the unsafe ones are refused."""

import datetime as dt
import re
from decimal import Decimal
from functools import cache

import duckdb
import pytest
import sqlglot
from helpers import HUGE, cases
from worlds import WORLDS

import dither

ANSWERED = [
    pytest.param(world, sql, id=f"{world}: {name}") for world in WORLDS for name, sql in cases(f"worlds/{world}.sql")
]
UNSAFE = [pytest.param(*heading.split(":")[0].split(), sql, id=heading) for heading, sql in cases("worlds/unsafe.sql")]
#: What each refusal's message says of its cause.
CAUSES = {
    "two_owners": "two people in one row",
    "across_people": "one person.* another's",
    "public_side": "one person could",
    "extreme": "QUANTILE_CONT",
    "raw_rows": "would release|no aggregate",
    "unknown_keys": "could reveal a person",
    "too_large": "multiplies",
    "unsupported": "not supported|not a file|must be a SELECT",
}


@cache
def opened(name):
    world, plain = WORLDS[name](), duckdb.connect()
    for table, rows in world.tables.items():
        plain.register(table, rows)
    return dither.protect(world.tables, budget=dither.Budget(10**20, 0.001), ledger=":memory:", **world.settings), plain


def comparable(value):
    if isinstance(value, dt.datetime) and value.time() == dt.time():  # DuckDB's DATE_TRUNC gives a timestamp.
        return value.date()
    return float(value) if isinstance(value, Decimal) else value


def close(found, truth, low, high):
    if found is None or truth is None:
        return (not found and not truth) or abs(found or truth) < 1e-4
    if found == truth or low is None or high is None:
        return found == truth
    # An interval that is still wide at this epsilon is a step or two of a quantile's grid, which must be fine.
    rounding = 1e-4 + 1e-5 * abs(truth)
    return abs(found - truth) <= rounding + (high - low) / 2 and high - low <= max(abs(truth) / 100, 1) + rounding


@pytest.mark.parametrize(("world", "sql"), ANSWERED)
def test_at_a_huge_epsilon_the_answer_is_duckdbs(world, sql):
    db, plain = opened(world)
    release = db.query(sql, epsilon=HUGE, delta=1e-6)
    keys = [i for i, column in enumerate(release.columns) if column.low is None and column.reason is None]
    noisy = [i for i in range(len(release.columns)) if i not in keys]
    rows = [tuple(map(comparable, row)) for row in plain.execute(sql).fetchall()]
    expected = {tuple(row[i] for i in keys): row for row in rows}
    selected = any("selected privately" in note for note in release.notes)
    found = [tuple(comparable(release.columns[i].values[row]) for i in keys) for row in range(len(release.rows))]
    matched = [key for key in found if key in expected]
    for row, key in enumerate(found):
        for i in noisy if "(other)" not in key and (key in expected or "RANK(" not in sql) else ():
            column = release.columns[i]
            ends = (column.low[row], column.high[row]) if column.low else (None, None)
            truth = expected[key][i] if key in expected else None  # A listed group that nobody is in.
            assert close(column.values[row], truth, *ends), (key, column.name, column.values[row], truth)
    assert len(set(matched)) >= (len(expected) * 0.5 if selected else len(expected)) > 0
    if sqlglot.parse_one(sql, dialect="duckdb").args.get("order") and not selected:
        assert matched == list(expected)


@pytest.mark.parametrize(("world", "code", "sql"), UNSAFE)
def test_an_unsafe_query_is_refused_for_its_cause(world, code, sql):
    db, _ = opened(world)
    before = db.remaining
    with pytest.raises(dither.Refusal) as caught:
        db.query(sql, epsilon=1)
    assert caught.value.code == code and re.search(CAUSES[code], str(caught.value)), str(caught.value)
    assert caught.value.fix and len(str(caught.value)) < 600 and db.remaining == before
