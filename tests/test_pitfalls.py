"""Ways in which other systems have leaked or misled, each named for its cause.

Those about samplers, accounting, failing rows, refused SQL, files and the ledger are with their kin.
"""

import datetime as dt
import math
import os
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import HUGE, draws, exact, joined, plan_of, protect, seeded
from tracing import check_neighbours, trace

import dither
from dither.budget.spend import Spend
from dither.compiler.pricing import Terms
from dither.mechanisms.calibration import draw, noise_scale
from dither.mechanisms.totals import calibrate

CROWD = {"p": list(range(400)), "x": [1.0] * 400}


def bounded(low, high):
    return {"x": {"bounds": [low, high]}}


def with_and_without(rest, person, columns=None, **settings):
    return protect(rest, columns, **settings), protect(joined(rest, person), columns, **settings)


def test_outputs_lie_on_one_public_grid_whatever_the_true_sum():
    for value in (0.0, 1.0, 1 / 3):
        db = protect({"p": [1], "x": [value]}, bounded(0, 1), max_rows_per_person=1)
        steps = (
            np.array([each.columns[0].values[0] for each in draws(db, "SELECT SUM(x) FROM t", 300, epsilon=1)]) * 2**30
        )
        assert (steps == steps.round()).all()
        assert 0.35 < (steps % 2).mean() < 0.65


def test_float_rounding_cannot_make_a_sum_depend_on_order():
    values = [2.0**53] + [1.0] * 1000
    runs = [
        trace(
            protect({"p": [1] * 1001, "x": each}, {"x": {"max_total_per_person": 2.0**54}}),
            "SELECT SUM(x) FROM t",
            epsilon=1,
        )
        for each in (values, values[::-1])
    ]
    assert runs[0].noisings[0][0].tolist() == runs[1].noisings[0][0].tolist() == [[2**29]]


@pytest.mark.parametrize("columns", [None, bounded(0, 2**62)])
def test_integer_totals_do_not_wrap(columns):
    assert exact(protect({"p": [1, 2, 3], "x": [2**62] * 3}, columns), "SELECT SUM(x) FROM t") == [
        (pytest.approx(3 * 2**62),)
    ]


def test_a_narrow_float_cast_does_not_overflow():
    rest = {"p": list(range(10)), "x": [1e38] * 3 + [-1e38] * 7}
    pair = with_and_without(rest, {"p": [10], "x": [1e38]}, bounded(-1e38, 1e38), max_rows_per_person=1)
    assert check_neighbours(*pair, "SELECT SUM(CAST(x AS REAL)) FROM t") == [pytest.approx(1)]
    assert exact(pair[1], "SELECT SUM(CAST(x AS REAL)) FROM t") == [(pytest.approx(-3e38),)]


@pytest.mark.parametrize("high", [1, 3])
def test_an_odd_integer_range_does_not_round_the_sensitivity_down(high):
    pair = with_and_without({"p": [1], "x": [0]}, {"p": [2], "x": [high]}, bounded(0, high), max_rows_per_person=1)
    assert check_neighbours(*pair, "SELECT AVG(x) FROM t") == [pytest.approx(1)]
    assert exact(pair[1], "SELECT AVG(x) FROM t") == [(pytest.approx(high / 2),)]


@pytest.mark.parametrize("columns", [None, bounded(0, 5)])
@pytest.mark.parametrize("odd", [math.nan, math.inf, -math.inf, None])
def test_nan_and_infinity_are_null_and_not_a_bound(odd, columns):
    db = protect(pa.table({"p": [1, 2, 3], "x": [1.0, 2.0, odd]}), columns)
    assert exact(db, "SELECT SUM(x), AVG(x), COUNT(x), COUNT(*) FROM t") == [pytest.approx((3, 1.5, 2, 3))]


def test_a_count_of_binned_nan_is_noised():
    db = protect(pa.table({"p": range(16), "x": [math.nan] + [1.0] * 15}), max_rows_per_person=1)
    counts = [each.columns[0].values[0] for each in draws(db, "SELECT COUNT(FLOOR(x / 10)) FROM t", 200, epsilon=1)]
    assert 1 < np.std(counts) < 1.8 and np.median(counts) == 15


def test_missing_bounds_are_bought_and_never_turn_the_noise_off():
    run = trace(protect(CROWD), "SELECT SUM(x) FROM t", epsilon=1)
    assert len(run.choices) >= 2 and run.noisings[0][1].deviation > 1.41 and run.spent() <= 1


@pytest.mark.parametrize(("low", "high", "derived"), [(0, 100, (0, 10_000)), (-5, 3, (0, 25))])
def test_the_range_of_a_square_uses_both_bounds(low, high, derived):
    plan = plan_of(protect(CROWD, bounded(low, high)), "SELECT SUM(x * x) FROM t", epsilon=1)
    assert plan.scan.measures[0].bounds == derived


@pytest.mark.parametrize(
    ("values", "answer"), [([0.0] * 400, (None, None)), ([7.0] * 400, (2800, 7)), ([], (None, None))]
)
def test_bought_bounds_survive_constant_and_empty_data(values, answer):
    rest = {"p": list(range(len(values))), "x": values}
    pair = with_and_without(rest, {"p": [-1], "x": [3.0]}, {"p": {"type": "integer"}, "x": {"type": "number"}})
    check_neighbours(*pair, "SELECT SUM(x), AVG(x) FROM t")
    assert exact(pair[0], "SELECT SUM(x), AVG(x) FROM t") == [pytest.approx(answer)]


@pytest.mark.parametrize("odd", [-1e300, 1e-300, math.nan, math.inf, 1e9])
@pytest.mark.parametrize("columns", [None, bounded(0, 1)])
def test_a_value_far_out_of_range_moves_bounds_and_moments_no_more_than_any_other(odd, columns):
    moves = check_neighbours(
        *with_and_without(CROWD, {"p": [-1], "x": [odd]}, columns), "SELECT AVG(x), SUM(x * x) FROM t"
    )
    assert len(moves) >= 2 and max(moves) <= 1


def test_people_are_bounded_after_their_groups_are_redefined():
    person = {"p": [-1] * 100, "x": [float(g) for g in range(100)]}
    pair = with_and_without(CROWD, person, max_rows_per_person=2)
    assert check_neighbours(*pair, "SELECT COUNT(*) FROM t GROUP BY CASE WHEN x > -1 THEN 0 ELSE 1 END") == [
        pytest.approx(1)
    ]


def test_vector_sums_are_capped_by_person():
    rows = {"p": [1, 2], "g": [0, 1], "x": [1000, 1]}
    db = protect(rows, {"g": {"keys": [0, 1]}, "x": {"max_total_per_person": 1}})
    assert exact(db, "SELECT SUM(x) FROM t GROUP BY g") == [(pytest.approx(1, rel=1e-5),)] * 2


def test_replacing_a_person_is_two_steps_and_is_not_claimed_as_one():
    totals = [
        trace(
            protect({"p": [1] * 3, "x": [value] * 3}, bounded(-10, 10), max_rows_per_person=3),
            "SELECT SUM(x) FROM t",
            epsilon=1,
        )
        for value in (10, -10)
    ]
    (up, given, _), (down, _, _) = (run.noisings[0] for run in totals)
    assert (up - down).item() == 2 * given.sensitivity
    assert "Adding or removing" in totals[0].release.explain()


@pytest.mark.parametrize("cap", [1, 5])
def test_a_declared_row_cap_is_enforced_and_is_the_one_in_the_noise(cap):
    pair = with_and_without(CROWD, {"p": [-1] * 10_000, "x": [1.0] * 10_000}, max_rows_per_person=cap)
    assert check_neighbours(*pair, "SELECT COUNT(*) FROM t") == [1]
    assert trace(pair[1], "SELECT COUNT(*) FROM t", epsilon=1).noisings[0][1].scale == cap


def test_one_persons_own_key_is_never_released():
    rest = {"p": [1], "k": ["a"]}
    pair = with_and_without(rest, {"p": [2] * 10_000, "k": ["only mine"] * 10_000}, {"k": {"keys": ["a", "a", "b"]}})
    assert check_neighbours(*pair, "SELECT k, COUNT(*) FROM t GROUP BY k") == [0]
    assert exact(pair[1], "SELECT k, COUNT(*) FROM t GROUP BY k") == [("a", 1), ("b", 0)]


def test_gaussian_noise_grows_with_the_root_of_a_persons_groups():
    def deviation(groups):
        db = protect(
            {"p": [1], "g": [0]}, {"g": {"keys": range(2000)}}, dither.Budget(rho=1), max_rows_per_person=groups
        )
        return np.std(draws(db, "SELECT COUNT(DISTINCT p) FROM t GROUP BY g", 1, rho=0.005)[0].columns[0].values)

    assert 9 < deviation(100) / deviation(1) < 11


@pytest.mark.parametrize("sql", ["SELECT SUM(x) FROM t GROUP BY g", "SELECT SUM(x), AVG(x) FROM t GROUP BY g"])
def test_the_sum_of_an_empty_group_is_centred_on_zero(sql):
    db = protect({"p": [1], "g": [-1], "x": [7]}, {"g": {"keys": range(5000)}, **bounded(5, 10)}, max_rows_per_person=1)
    sums = draws(db, sql, 1, epsilon=1)[0].columns[0].values
    assert abs(np.mean(sums)) < 1 and np.std(sums) > 12


def test_a_released_key_is_spelled_as_declared():
    db = protect({"p": [1, 2, 3], "k": [-0.0, -0.0, 0.0]})
    ((key, count),) = exact(db, "SELECT k, COUNT(*) FROM t WHERE k IN (-0.0, 0.0) GROUP BY k")
    assert (repr(key), count) == ("0.0", 3)


def test_the_work_of_a_draw_says_next_to_nothing_about_its_size():
    source, used, sizes = seeded(), [], []

    def counting(count):
        used[-1] += count
        return source(count)

    for _ in range(1500):
        used.append(0)
        sizes.append(abs(draw(counting, "laplace", noise_scale(Spend("laplace", Terms.of(1).amount), 1000), 1)[0]))
    assert abs(np.corrcoef(used, sizes)[0, 1]) < 0.15


def test_a_release_carries_no_row_count_or_timing():
    rows = {"p": range(77_777)}
    stored = protect(rows).query("SELECT COUNT(*) > 0 AS anyone FROM t", epsilon=HUGE).to_dict()
    assert "77777" not in str(stored).replace(",", "")
    assert set(stored) == {
        "format",
        "id",
        "sql",
        "columns",
        "rows",
        "cost",
        "confidence",
        "publishable",
        "notes",
        "method",
    }


def test_the_smallest_epsilon_with_the_most_cells_still_fits_the_sampler():
    given = calibrate(Spend("laplace", Terms.of(1e-6).amount / 400 / 5), 14 * 3 * 2500)
    assert draw(os.urandom, given.law, given.scale, 10).any()


def test_conditions_that_only_look_alike_cannot_escape_the_cap():
    sql = """SELECT COUNT(x) FILTER (WHERE x > 0 AND CAST(x * 0.0 AS TEXT) = '0.0'),
                    COUNT(*) FILTER (WHERE x > 0 AND CAST(x * CEIL(-0.5) AS TEXT) = '0.0') FROM t GROUP BY x > 5"""
    pair = with_and_without(CROWD, {"p": [-1] * 5000, "x": [1.0] * 5000})
    assert check_neighbours(*pair, sql) == [pytest.approx(1, rel=1e-3)]


@pytest.mark.parametrize(
    ("usual", "type", "odd", "condition"),
    [
        (dt.datetime(2026, 1, 1, 13), "timestamp", dt.date(2026, 1, 1), "HOUR(x) = 13"),
        (5, "text", 0.5, "x = '5'"),
        ("é", "text", b"\xff", "x = 'é'"),
        (Enum("Grade", {"A": "a"}, type=str).A, None, 5, "x = 'a'"),
        ("None", None, 1, "x IS NOT NULL"),
        (Decimal("1.5"), "number", Decimal("1e-50"), "x = 1.5"),
        (2, "integer", "x", "x = 2"),
    ],
)
def test_one_python_object_does_not_change_how_the_others_are_read(usual, type, odd, condition):
    for values in ([usual] * 9, [odd] + [usual] * 9):
        frame = pd.DataFrame({"p": range(len(values)), "x": pd.Series(values, dtype=object)})
        db = protect(frame, type and {"x": {"type": type}})
        assert exact(db, f"SELECT COUNT(*) FROM t WHERE p >= {len(values) - 9} AND {condition}") == [(9,)]


@pytest.mark.parametrize(("type", "condition"), [("boolean", "x"), ("text", "x = '1'"), ("integer", "x = 1")])
def test_a_missing_value_that_turns_a_column_to_floats_changes_no_other_row(type, condition):
    db = protect(pd.DataFrame({"p": [1, 2, 3], "x": [1, 0, None]}), {"x": {"type": type}})
    assert exact(db, f"SELECT COUNT(*) FROM t WHERE {condition}") == [(1,)]


@pytest.mark.parametrize(
    ("aggregate", "noted"), [("SUM(x)", True), ("AVG(x > 0)", False), ("AVG(LEAST(x * x, 1))", False)]
)
def test_a_release_says_when_declared_bounds_may_have_changed_values(aggregate, noted):
    notes = protect(CROWD, bounded(0, 1)).query(f"SELECT {aggregate} FROM t", epsilon=1).notes
    assert any("held between" in note for note in notes) == noted
