"""Generated queries on generated rows. Set DITHER_SEEDS to try more of them."""

import os
import random

import duckdb
import generating
import pytest
from helpers import HUGE, cases, exact
from tracing import any_choice, check_neighbours

import dither

SEEDS = int(os.environ.get("DITHER_SEEDS", 60))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_one_person_changes_nobody_elses_rows_and_moves_no_total_past_its_bound(seed):
    """The releases are compared whole, so no error, column or note can depend on the person either."""
    rng = random.Random(seed)
    sql = generating.query(rng, generating.SUMS + generating.QUANTILES, generating.GROUPINGS, ties=True)
    others = [generating.rows_of(rng, person, generating.HOSTILE) for person in [None, *range(1, rng.randint(1, 12))]]
    person = generating.rows_of(rng, 99, generating.HOSTILE, times=rng.choice([1, 1, 3, 12]))
    currency, x = (
        rng.choice(["epsilon", "rho"]),
        rng.choice([{}, {}, {"bounds": [-5, 0.3]}, {"max_total_per_person": 7.1}]),
    )
    settings = {
        "max_rows_per_person": rng.choice([None, None, 1, 3]),
        "min_people_per_group": 1 if "CUBE" in sql else rng.choice([1, 1, 1, 4]),
    }
    budget = dither.Budget(**{currency: 100}, delta=0.001)
    pair = (
        generating.database(generating.tables_of(rng, people), budget, x, **settings)
        for people in (others, [*others, person])
    )
    check_neighbours(*pair, sql, any_choice(seed), **{currency: 1})


def check_against_duckdb(rng, sql):
    people = [generating.rows_of(rng, person, generating.ORDINARY) for person in range(1, 60)]
    tables, plain = generating.tables_of(rng, people), duckdb.connect()
    for name, rows in tables.items():
        plain.register(name, rows)
    found = [value or 0 for row in exact(generating.database(tables, dither.Budget(HUGE)), sql) for value in row]
    expected = [float(value or 0) for row in plain.execute(sql).fetchall() for value in row]
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-5), sql


@pytest.mark.parametrize("seed", range(SEEDS))
def test_with_next_to_no_noise_the_answer_is_duckdbs(seed):
    rng = random.Random(seed)
    check_against_duckdb(rng, generating.query(rng, generating.SUMS, [""], ties=False))


@pytest.mark.parametrize("sql", [pytest.param(sql, id=name) for name, sql in cases("corners.sql")])
def test_corners_of_sql_mean_what_they_do_in_duckdb(sql):
    check_against_duckdb(random.Random(0), sql)
