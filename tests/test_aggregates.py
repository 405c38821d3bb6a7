"""Variances, distinct counts, ratios and windows over aggregates. Quantiles have a file of their own."""

import intervals
import numpy as np
import pytest
import workloads
from helpers import HUGE, draws, exact, joined, plan_of, protect, seeded
from tracing import check_neighbours
from trials import run_trials

import dither


def test_distinct_values_are_merged_only_after_people_are_bounded():
    rest, person = {"p": range(100), "x": range(100)}, {"p": [100] * 100, "x": range(100)}
    (move,) = check_neighbours(protect(rest), protect(joined(rest, person)), "SELECT COUNT(DISTINCT x) FROM t")
    assert move == pytest.approx(1 - 100 / 243, rel=1e-4)  # Their head count, and no value.
    assert "a lower bound" in " ".join(protect(rest).query("SELECT COUNT(DISTINCT x) FROM t", 1).notes)


@pytest.mark.parametrize("values", [1, 3, 27])
def test_a_person_who_takes_values_from_the_next_rung_reaches_the_bound(values):
    rest, person = {"p": [1] * 3 * values, "x": range(3 * values)}, {"p": [2] * values, "x": range(values)}
    assert check_neighbours(protect(rest), protect(joined(rest, person)), "SELECT COUNT(DISTINCT x) FROM t")[0] > 0.999


@pytest.mark.parametrize("value", [1e9, -1e300, 0.3])
@pytest.mark.parametrize("columns", [{"x": {"bounds": [0, 1]}}, {}], ids=["bounded", "bought"])
def test_no_value_moves_a_moment_past_its_bound(columns, value):
    rest = {"p": range(900), "x": np.linspace(0, 1, 900)}
    pair = (protect(each, columns, max_rows_per_person=1) for each in (rest, joined(rest, {"p": [-1], "x": [value]})))
    assert max(check_neighbours(*pair, "SELECT VARIANCE(x) FROM t")) > 0.999


def test_a_bounded_variance_also_answers_the_mean_the_sum_and_the_count():
    db = protect({"p": range(4), "x": [1.0, 2.0, 6.0, None]}, {"x": {"bounds": [-3, 9]}}, max_rows_per_person=1)
    sql = "SELECT STDDEV(x), VAR_POP(x), AVG(x), SUM(x), COUNT(x), COUNT(*) FROM t"
    assert len(plan_of(db, sql, epsilon=1).scan.measures) == 1
    assert exact(db, sql) == [pytest.approx((7**0.5, 14 / 3, 3, 9, 3, 4), rel=1e-6)]


@pytest.mark.parametrize("grouping", ["", "GROUP BY p % 2 = 0"])
def test_the_two_sums_of_a_ratio_share_one_cap_which_a_person_reaches(grouping):
    rest = {"p": range(900), "x": [1.0] * 900, "y": [300.0] * 900}
    pair = protect(rest), protect(joined(rest, {"p": [-1] * 90, "x": [2.0] * 90, "y": [50.0] * 90}))
    (move,) = check_neighbours(*pair, f"SELECT 100 * SUM(x) / NULLIF(SUM(y), 0), SUM(y) FROM t {grouping}")
    assert move > 0.999


def test_declared_totals_scale_both_sides_of_a_ratio_alike():
    db = protect(
        {"p": [1, 2], "x": [25.0, 2500], "y": [100.0, 10_000]}, {name: {"max_total_per_person": 200} for name in "xy"}
    )
    assert exact(db, "SELECT SUM(x) / SUM(y), SUM(x) FROM t") == [pytest.approx((0.25, 225))]


@pytest.mark.parametrize(
    ("sql", "truth"),
    [
        ("SUM(x) / SUM(y)", -0.5),
        ("-SUM(x) / (4 * SUM(y))", 0.125),
        ("SUM(x) / SUM(x)", 1),
        ("(SUM(x) + 3) / SUM(y)", -1),
    ],
)
def test_a_ratio_may_be_negative_or_have_constants(sql, truth):
    assert exact(protect({"p": [1, 2], "x": [1, 2], "y": [-5, -1]}), f"SELECT {sql} FROM t") == [
        (pytest.approx(truth),)
    ]


def test_a_ratio_is_null_where_its_bottom_could_be_zero():
    db = protect({"p": range(2000), "x": [1.0] * 2000, "y": [1.0, -1.0] * 1000})
    columns = [release.columns[0] for release in draws(db, "SELECT SUM(x) / SUM(y) FROM t", 40, epsilon=1)]
    assert sum("cannot be told from zero" in (column.reason or "") for column in columns) > 35


@pytest.mark.parametrize("kind", ["median", "variance", "deviation", "distinct", "ratio", "per person"])
def test_intervals_hold_the_truth_without_being_wide(kind):
    table = intervals.extended(workloads.shapes(seed=11)["regulars"], 11)
    sql, keys = f"SELECT g, {intervals.AGGREGATES[kind]} FROM t GROUP BY g", {"g": {"keys": range(2)}}
    (found,) = run_trials(table, sql, 60, seeded(), columns=keys)
    assert found.coverage >= 0.9 and found.width_ratio <= 3 and found.nulls < 0.1


def test_windows_over_aggregates_see_only_noisy_values_and_have_intervals():
    db = protect({"p": range(4000), "g": np.arange(4000) % 40}, {"g": {"keys": range(40)}}, max_rows_per_person=1)
    sql = (
        "SELECT COUNT(*) AS n, SUM(COUNT(*)) OVER (ORDER BY g) AS running, COUNT(*) / SUM(COUNT(*)) OVER () AS share, "
        "COUNT(*) - LAG(COUNT(*)) OVER (ORDER BY g) AS change, RANK() OVER (ORDER BY COUNT(*)) AS place "
        "FROM t GROUP BY g"
    )
    releases = draws(db, sql, 60, epsilon=1)
    lasts = [release.rows[-1] for release in releases]
    assert all(sum(row["n"] for row in each.rows) == each.rows[-1]["running"] for each in releases)
    for name, truth in (("running", 4000), ("share", 1 / 40), ("change", 0), ("place", 1)):
        assert np.mean([row[f"{name}_low"] <= truth <= row[f"{name}_high"] for row in lasts]) >= 0.9, name
    assert max(row["running_high"] - row["running_low"] for row in lasts) < 50


def test_a_window_over_aggregates_follows_having_and_may_be_filtered():
    db = protect({"p": range(10), "g": [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]}, {"g": {"keys": range(4)}})
    sql = "SELECT g, AVG(COUNT(*)) OVER (ORDER BY g ROWS 1 PRECEDING) FROM t GROUP BY g HAVING COUNT(*) > 1"
    assert exact(db, sql) == [(1, 2), (2, 2.5), (3, 3.5)]
    assert exact(db, f"{sql} QUALIFY ROW_NUMBER() OVER (PARTITION BY g % 2 ORDER BY COUNT(*) DESC) = 1") == [
        (2, 2.5),
        (3, 3.5),
    ]


@pytest.mark.parametrize(
    ("aggregate", "fix"), [("MIN(x)", "QUANTILE_CONT(x, 0.05)"), ("MAX(x + 1)", "QUANTILE_CONT(x + 1, 0.95)")]
)
def test_an_extreme_is_refused_with_a_quantile_that_is_answered(aggregate, fix):
    db = protect({"p": [1, 2], "x": [3, 3]})
    with pytest.raises(dither.Refusal) as caught:
        db.query(f"SELECT {aggregate} FROM t", 1)
    assert caught.value.fix.endswith(fix) and db.query(f"SELECT {fix} FROM t", HUGE).columns[0].values[0] in (3, 4)


@pytest.mark.parametrize("ratio", ["SUM(x) / COUNT(*)", "COUNT(*) / SUM(x)"])
def test_one_side_of_a_ratio_is_still_answered_when_the_other_has_no_size(ratio):
    (release,) = draws(protect({"p": range(6000), "x": [0.0] * 6000}), f"SELECT COUNT(*), {ratio} FROM t", 1, epsilon=1)
    assert [column.values[0] for column in release.columns] == [pytest.approx(6000, abs=100), None]


def test_the_widest_bounds_do_not_overflow_a_variances_interval():
    db = protect({"p": range(500), "x": [1e99, -1e99] * 250}, {"x": {"bounds": [-1e100, 1e100]}}, max_rows_per_person=1)
    (row,) = draws(db, "SELECT VAR_POP(x) AS v FROM t", 1, epsilon=5)[0].rows
    assert row["v_low"] <= 1e198 <= row["v_high"] < 1e200


def test_a_total_declared_for_one_side_of_a_ratio_stands():
    db = protect({"p": [1, 2], "x": [100.0, 100.0]}, {"x": {"max_total_per_person": 5}})
    assert exact(db, "SELECT SUM(x), SUM(x) / COUNT(DISTINCT p) FROM t") == [pytest.approx((10, 5))]


def test_values_that_only_heavy_people_hold_are_not_a_confident_zero():
    db = protect({"p": np.arange(60_000) // 20, "x": np.arange(60_000) % 40})
    assert (
        np.mean(
            [each.rows[0]["n_high"] >= 40 for each in draws(db, "SELECT COUNT(DISTINCT x) AS n FROM t", 60, epsilon=1)]
        )
        >= 0.9
    )


def test_coalesce_keeps_the_interval_of_an_aggregate_that_has_a_value():
    (row,) = (
        protect({"p": range(900), "x": [5.0] * 900})
        .query("SELECT SUM(x) AS a, COALESCE(SUM(x), 0) AS b FROM t", 1)
        .rows
    )
    assert (row["a_low"], row["a_high"]) == (row["b_low"], row["b_high"])


def test_a_descending_discrete_percentile_takes_the_rank_that_sql_does():
    percentile = "PERCENTILE_DISC(0.25) WITHIN GROUP (ORDER BY x DESC)"
    everyone, alone = (protect({"p": people, "x": range(1, 101)}) for people in (range(100), [1] * 100))
    assert exact(everyone, f"SELECT {percentile} FROM t") == [(76,)]
    assert exact(alone, f"SELECT COUNT_IF(q = 76) FROM (SELECT {percentile} AS q FROM t GROUP BY p)") == [(1,)]
