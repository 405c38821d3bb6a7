"""Rehearsals and tuning, which run on rows that are not the real ones."""

import json
import math
import shutil
from pathlib import Path

import pytest
from helpers import cases
from worlds import WORLDS

import dither

SQL = "SELECT team, COUNT(*) AS n FROM t GROUP BY team"


@pytest.fixture
def ready(cli):
    Path("t.csv").write_text("id,team,town,pay\n" + "".join(f"{i},red,Ely,{i}\n" for i in range(50)))
    options = ["--keys", "team=red,blue", "--bounds", "pay=0,100", "--max-rows-per-person", 2, "--delta", "1e-6"]
    assert cli("init", "t.csv", "--person", "id", "--budget", 1, *options)[0] == 0
    return cli


def test_neither_opens_a_private_source_or_touches_the_ledger(ready):
    ready("query", SQL, "--epsilon", 1)
    Path("t.csv").unlink()
    before = Path("dither.ledger").read_bytes()
    release = dither.open().query("SELECT town, AVG(pay) FROM t GROUP BY town", 1, rehearse=True, request_id="a")
    assert (release.id, release.publishable, release.rehearsal, release.cost.epsilon) == (None, False, True, 0)
    with pytest.warns(UserWarning, match="REHEARSAL"):
        release.to_polars()
    assert release.rows and "more than remains" in release.notes[1]
    assert ready("tune", SQL, "--runs", 5, "--epsilon", 1)[0] == 0
    assert Path("dither.ledger").read_bytes() == before


def test_a_rehearsal_is_the_same_on_neighbouring_frames():
    def rehearsed(people):
        rows = {"t": {"p": range(people), "x": [people] * people}}
        db = dither.protect(rows, person="p", budget=dither.Budget(1), ledger=":memory:")
        return db.query("SELECT COUNT(*) AS n, COUNT_IF(x > 30) AS m FROM t", 10**12, rehearse=True).rows

    assert rehearsed(30) == rehearsed(31)


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".json", ".html", ".parquet", ".xlsx"])
def test_a_rehearsal_says_so_in_every_format(ready, suffix):
    import openpyxl

    assert ready("query", SQL, "--epsilon", 1, "--rehearse", "--output", f"r{suffix}")[0] == 0
    if suffix == ".xlsx":
        assert openpyxl.load_workbook("r.xlsx").active["A1"].value == "REHEARSAL"
    else:
        assert b"REHEARSAL" in Path(f"r{suffix}").read_bytes()


def test_made_up_rows_have_what_the_query_looks_for():
    tables = {
        "orders": {"p": ["a"], "id": [1], "store": [7], "kind": ["x"], "total": [1.5]},
        "lines": {"order_id": [1]},
        "stores": {"id": [7001, 7002], "city": ["Ely", "York"]},
    }
    links = {"lines": {"column": "order_id", "to": "orders.id"}}
    db = dither.protect(tables, person="p", links=links, public=["stores"], budget=dither.Budget(1), ledger=":memory:")
    sql = """SELECT city, COUNT(*) AS n FROM lines JOIN orders o ON order_id = o.id JOIN stores s ON store = s.id
             WHERE kind = 'gift' AND total > 90000 GROUP BY city"""
    rows = db.query(sql, 100, rehearse=True).rows
    assert [row["city"] for row in rows] == ["Ely", "York"] and min(row["n"] for row in rows) > 50


@pytest.mark.parametrize("name", WORLDS)
def test_queries_of_every_kind_can_be_rehearsed(name):
    world = WORLDS[name]()
    db = dither.protect(world.tables, budget=dither.Budget(1, 1e-6), ledger=":memory:", **world.settings)
    assert all(db.query(sql, 1, rehearse=True).rehearsal for _, sql in cases(f"worlds/{name}.sql")[::5])


def tuned(cli, sql, *options):
    status, out, err = cli("tune", sql, "--format", "json", *options)
    assert status == 0, err
    return json.loads(out)["trials"]


def test_tune_finds_the_noise_and_the_capping_that_a_stand_in_must_have(ready):
    """100 people have four rows each under a cap of two, so 200 rows are lost. Discrete Laplace noise has scale 2."""
    Path("s.tsv").write_text("Trial\nid\tteam\ttown\tpay\n" + "".join(f"{i % 100}\tred\tx\t1\n" for i in range(400)))
    (trial,) = tuned(ready, "SELECT COUNT(*) AS n FROM t", "--stand-in", "s.tsv", "--epsilon", 1, "--runs", 1000)
    deviation = math.sqrt(2 * math.exp(-1 / 2)) / (1 - math.exp(-1 / 2))
    assert 0.75 < trial["noise"] / deviation < 1.3
    assert (trial["capping"], trial["typical"], trial["lost"]) == (pytest.approx(200, abs=1), 400, 0)


def test_tune_counts_even_groups_of_one_as_lost_and_bounds_as_capping(ready):
    rows = [f"{i},red,{'Ely' if i < 3000 else i},150\n" for i in range(3003)]
    Path("s.csv").write_text("id,team,town,pay\n" + "".join(rows))
    sql = "SELECT town, AVG(pay) AS mean FROM t GROUP BY town"
    (trial,) = tuned(ready, sql, "--stand-in", "t=s.csv", "--epsilon", 1, "--runs", 5)
    assert trial["lost"] == 0.75 and trial["capping"] == pytest.approx(50, abs=5)


def test_tune_gives_a_table_and_a_plot_that_are_marked(ready):
    status, out, err = ready("tune", SQL, "--runs", 10, "--output", "t.html")
    assert status == 0 and out.startswith("NOT FOR PUBLICATION") and len(out.splitlines()) == 10
    assert "would show the true answers" in err
    page = Path("t.html").read_text(encoding="utf-8")
    assert "<svg" in page and "NOT FOR PUBLICATION" in page


@pytest.mark.parametrize("name", ["t.csv", "copy.csv", "*.csv"])
def test_tune_refuses_the_real_rows_and_says_why(ready, name):
    shutil.copy("t.csv", "copy.csv")
    status, out, err = ready("tune", SQL, "--stand-in", name)
    assert (status, out) == (2, "") and "holds the real rows" in err and "outside any budget" in err
