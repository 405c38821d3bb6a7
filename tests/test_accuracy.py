"""Quick, seeded forms of benchmarks/accuracy.py, on data of other seeds."""

import accuracy
import numpy as np
import pytest
import workloads
from helpers import draws, protect, seeded

import dither
from dither.mechanisms import tails

SHAPES = workloads.shapes(seed=11)
ALL = "COUNT(*), SUM(x), AVG(x)"


@pytest.fixture(scope="module")
def restaurant(outside_data):
    return accuracy.restaurant(outside_data / "restaurant" / "week_data.csv")


def test_the_share_of_long_visits_at_a_cap_of_four(restaurant):
    long = {**restaurant, "x": restaurant["minutes"] > 60}
    (share,) = accuracy.trials(long, "AVG(x::INTEGER)", False, 1000, seeded(), max_rows_per_person=4)
    assert 0.0012 < np.sqrt(np.mean(share.errors**2)) <= 0.0019


def test_a_bought_cap_is_nearly_as_good_as_the_best_in_hindsight(restaurant):
    visits = workloads.visits(100_000, seed=11)
    for table in (restaurant, {"person": visits["visitor_id"], "g": visits["day"]}):
        (counts,) = accuracy.trials(table, "COUNT(*)", True, 500, seeded())
        median, worst = np.quantile(counts.errors, [0.5, 0.99]) / accuracy.best_fixed_cap(table, 500)
        assert 1 < median <= 1.5 and worst <= 3


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("shape", ["300 salaries", "signed", "heavy differ"])
def test_intervals_hold_the_uncapped_truth_without_being_wide(shape, grouped):
    for result in accuracy.trials(SHAPES[shape], ALL, grouped, 150, seeded()):
        assert result.coverage >= 0.9 and result.width_ratio <= 3
        assert result.nulls <= 0.03  # So few runs cannot tell 1% from less; the benchmark measures that.


def test_a_few_dozen_heavy_people_are_not_lost_in_silence():
    (counts,) = accuracy.trials(SHAPES["40 bots"], "COUNT(*)", True, 100, seeded())
    assert counts.coverage >= 0.9


@pytest.mark.parametrize("aggregate", ["SUM(x)", "AVG(x)"])
def test_twelve_salaries_give_null_with_a_reason(aggregate):
    db = protect({"p": range(12), "x": np.linspace(38_000, 120_000, 12)})
    for release in draws(db, f"SELECT {aggregate} AS answer FROM t", 100, epsilon=1):
        assert release.rows == [{"answer": None, "answer_low": None, "answer_high": None}]
        assert any("too few people" in note and "declare bounds" in note for note in release.notes)


def test_people_beyond_every_rung_give_null_with_a_reason():
    db = protect({"p": range(5040), "x": [1.0] * 5000 + [1e15] * 40})
    for release in draws(db, "SELECT SUM(x) FROM t", 10, epsilon=1):
        assert release.columns[0].values == (None,) and "millions of times" in release.columns[0].reason


@pytest.mark.parametrize("terms", [{"epsilon": 1}, {"rho": 0.5}])
@pytest.mark.parametrize(("confidence", "least", "most"), [(0.95, 0.94, 0.975), (0.8, 0.78, 0.88)])
def test_under_declared_limits_intervals_hold_as_often_as_they_say(terms, confidence, least, most):
    groups, size = 4000, 60
    rows = {"p": range(groups * size), "g": np.arange(groups * size) % groups, "x": np.full(groups * size, 20.0)}
    db = protect(
        rows, {"g": {"keys": range(groups)}, "x": {"bounds": [-10, 90]}}, dither.Budget(**terms), max_rows_per_person=1
    )
    (release,) = draws(db, "SELECT SUM(x), AVG(x) FROM t GROUP BY g", 1, confidence=confidence, **terms)
    for column, truth in zip(release.columns, (20 * size, 20), strict=True):
        assert least < np.mean((np.array(column.low) <= truth) & (truth <= np.array(column.high))) < most


def test_the_mean_of_an_empty_group_is_null():
    db = protect(
        {"p": range(500), "g": [0] * 500, "x": [3.0] * 500}, {"g": {"keys": range(1000)}, "x": {"bounds": [0, 9]}}
    )
    (column,) = draws(db, "SELECT AVG(x) FROM t GROUP BY g", 1, epsilon=1)[0].columns
    assert column.values[0] == pytest.approx(3, abs=0.2) and column.values.count(None) > 985
    assert "cannot be told from zero" in column.reason


@pytest.mark.parametrize(("expression", "truth"), [("COUNT(*)", 50), ("100 * SUM(x) / COUNT(*) - 1", 199)])
def test_intervals_allow_for_picking_the_top_group_and_for_arithmetic(expression, truth):
    rows = {"p": range(5000), "g": np.arange(5000) % 100, "x": np.full(5000, 2.0)}
    db = protect(rows, {"g": {"keys": range(100)}, "x": {"bounds": [0, 5]}}, max_rows_per_person=1)
    releases = draws(db, f"SELECT {expression} AS v FROM t GROUP BY g ORDER BY v DESC LIMIT 1", 150, epsilon=1)
    tops = [release.rows[0] for release in releases]
    assert np.mean([top["v"] > truth for top in tops]) > 0.99
    assert np.mean([top["v_low"] <= truth <= top["v_high"] for top in tops]) >= 0.9


def test_one_unusual_group_is_not_reported_as_ordinary():
    (means,) = accuracy.trials(SHAPES["one odd group"], "AVG(x)", True, 60, seeded())
    odd = accuracy.Trials(means.value[:, 0], means.low[:, 0], means.high[:, 0], means.truth[0])
    # Its 55 people are barely more than can hide, and the others' means are near 50.
    assert np.mean(odd.high > 300) >= 0.9 and odd.coverage >= 0.8


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(("aggregate", "people"), [("SUM(x)", 65), ("AVG(x)", 130), ("AVG(x)", 230)])
def test_barely_enough_people_to_show_a_size_are_too_many_to_hide(aggregate, people, rows):
    rng = np.random.default_rng(3)
    person = np.repeat(np.arange(people), rows)
    table = {"person": person, "g": 0 * person, "x": rng.lognormal(11, 0.45, people)[person]}
    (result,) = accuracy.trials(table, aggregate, False, 80, seeded())
    assert result.coverage >= 0.9 and result.nulls < 0.7


def test_a_tail_is_foreseen_from_the_people_below_the_cap():
    edges = 2.0 ** np.arange(-4, 0)
    power_law = tails.foresee(-np.diff(10 * edges**-1.6), 1.0, edges, 100, 4)
    # Ten people are above the cap, and those past four caps hold 10 * 1.6 / 0.6 * 4^-0.6 caps.
    assert 11.6 < power_law.far < 4 * 11.6 and 4 < power_law.near < 12
    exponential = tails.foresee(-np.diff(20_000 * np.exp(-10 * edges)), 1.0, edges, 100, 4)
    assert exponential.far < 1 and exponential.near < 3
    assert tails.foresee(np.array([300.0, 600.0, 1200.0]), 1.0, edges, 100, 4) == tails.Tail()


@pytest.mark.parametrize(("people", "each"), [(5, 12), (12, 12), (20, 12), (3, 600), (14, 5000)])
def test_a_few_people_with_many_rows_are_not_a_confident_zero(people, each):
    db = protect({"p": list(range(people)) * each, "x": [4000] * each * people}, {"x": {"bounds": [0, 8000]}})
    releases = draws(db, "SELECT COUNT(*) AS n, SUM(x) AS pay FROM t", 60, epsilon=1)
    highs = np.array([(each.rows[0]["n_high"], each.rows[0]["pay_high"]) for each in releases], float)
    assert np.mean(~(highs < np.array([1, 4000]) * each * people).any(axis=1)) > 0.85
    assert np.mean([any("Too few people showed" in note for note in each.notes) for each in releases]) > 0.85


def test_a_few_people_get_a_closed_interval_once_their_rows_are_capped():
    db = protect({"p": list(range(3)) * 600}, max_rows_per_person=600)
    assert all(each.rows[0]["n_high"] is not None for each in draws(db, "SELECT COUNT(*) AS n FROM t", 20, epsilon=1))
