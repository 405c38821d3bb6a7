import inspect
import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import HUGE, protect

import dither
from dither.engines.duck.session import DuckSession
from dither.noise.coins import system_source

ROWS = {"p": list(range(2000)), "Day": [1 + i % 7 for i in range(2000)], "x": [float(i % 50) for i in range(2000)]}
DAYS = {"day": {"keys": range(1, 8)}}
SQL = "SELECT Day, COUNT(*) AS n, AVG(x) AS mean FROM t GROUP BY Day"


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_frame_goes_in_and_comes_out(frame):
    release = protect(frame(ROWS), DAYS).query(SQL, epsilon=HUGE)
    names = ["Day", "n", "n_low", "n_high", "mean", "mean_low", "mean_high"]
    assert release.to_arrow().column_names == list(release.to_pandas()) == release.to_polars().columns == names
    assert release.to_arrow()["n"].to_pylist() == [286] * 5 + [285] * 2


def test_a_release_is_drawn_once_and_survives_its_json():
    db = protect(ROWS, DAYS, dither.Budget(3))
    release = db.query(SQL, epsilon=1)
    assert release.to_arrow() == release.to_arrow() and db.remaining.epsilon == 2
    assert dither.Release.from_dict(json.loads(json.dumps(release.to_dict()))) == release == db.stored(release.id)
    assert db.query(SQL, epsilon=1).rows != release.rows
    assert "95% interval" in repr(release)


def test_explain_says_who_the_caps_the_noise_and_the_cost():
    db = protect(ROWS, {"x": {"bounds": [0, 50]}}, max_rows_per_person=2)
    text = " ".join(db.query("SELECT SUM(x) FROM t", epsilon=0.5).explain().split())
    for words in (
        'the same "p"',
        "at most 1.65",
        "adds at most 100",
        "Laplace",
        "about 282.8",
        "ε = 0.5",
        "declared limits",
    ):
        assert words in text


def test_protect_makes_its_ledger_once_and_says_where(folder, capsys):
    def again(epsilon):
        return dither.protect({"t": ROWS}, person="p", budget=dither.Budget(epsilon), ledger="t.ledger")

    assert again(1).query("SELECT COUNT(*) FROM t", epsilon=0.25).publishable
    assert str(folder / "t.ledger") in capsys.readouterr().err
    assert again(1).remaining.epsilon == 0.75 and not capsys.readouterr().err
    with pytest.raises(dither.Refusal, match="dither ledger set-budget --epsilon 2"):
        again(2)


def test_a_ledger_in_memory_marks_its_releases():
    release = protect(ROWS).query("SELECT COUNT(*) FROM t", epsilon=1)
    assert all(
        "NOT FOR PUBLICATION" in text for text in (repr(release), release.explain(), json.dumps(release.to_dict()))
    )


@pytest.mark.parametrize(
    "change",
    [
        {"tables": pd.DataFrame(ROWS)},
        {"tables": {"t": "visits.csv"}},
        {"tables": {"t": {"p": [1], "x": [1, 2]}}},
        {"person": "nobody"},
        {"columns": {"dya": {"keys": [1]}}},
        {"columns": {"Day": [1, 2]}},
        {"columns": {"Day": {"keys": range(10**12)}}},
        {"budget": 3},
        {"ledger": None},
        {"ledger": "no/such/folder.ledger"},
    ],
)
def test_a_bad_call_to_protect_is_refused_and_makes_no_ledger(folder, change):
    good = {"tables": {"t": ROWS}, "person": "p", "budget": dither.Budget(1), "ledger": "t.ledger"}
    with pytest.raises(dither.Refusal):
        dither.protect(**good | change)
    assert not list(Path().iterdir())


def test_errors_form_one_tree_and_cross_processes():
    with pytest.raises(dither.OverBudget) as caught:
        protect(ROWS, budget=dither.Budget(1)).query("SELECT COUNT(*) FROM t", epsilon=2)
    assert isinstance(caught.value, dither.Refusal) and issubclass(dither.Refusal, dither.DitherError)
    assert pickle.loads(pickle.dumps(caught.value)).to_dict() == caught.value.to_dict()


def test_nothing_public_takes_a_seed_and_no_noise_comes_from_the_database(monkeypatch):
    public = (dither.open, dither.protect, dither.Database, dither.Database.query)
    assert not [
        name
        for each in public
        for name in inspect.signature(each).parameters
        if re.search("seed|rand|source|noise", name)
    ]
    statements = []
    for name in ("keep", "fetch"):
        run = getattr(DuckSession, name)
        monkeypatch.setattr(
            DuckSession, name, lambda self, sql, *rest, run=run: statements.append(sql) or run(self, sql, *rest)
        )
    db = protect(ROWS, DAYS)
    db.query(f"/* a comment */ {SQL}", epsilon=1)
    assert db._runner.source is system_source
    assert statements and not re.search("random|sample|comment|mean", " ".join(statements), re.IGNORECASE)


def test_schema_and_refusals_are_the_same_with_and_without_rows():
    def public_facts(rows):
        db = protect(rows, DAYS, dither.Budget(1))
        release = db.query(SQL, epsilon=1)
        with pytest.raises(dither.OverBudget) as caught:
            db.query(SQL, epsilon=1)
        return db.schema(), release.to_arrow().schema, release.cost, caught.value.to_dict()

    assert public_facts(pa.table(ROWS)) == public_facts(pa.table(ROWS).slice(0, 0))


def test_a_wider_confidence_gives_a_wider_interval():
    db = protect(ROWS, max_rows_per_person=1)
    rows = [db.query("SELECT COUNT(*) AS n FROM t", epsilon=0.01, confidence=level).rows[0] for level in (0.95, 0.999)]
    assert [row["n_high"] - row["n"] for row in rows] == [300, 691]
    with pytest.raises(dither.Refusal, match="confidence"):
        db.query("SELECT COUNT(*) FROM t", epsilon=1, confidence=95)


def test_a_release_in_a_newer_format_is_not_misread():
    release = replace(protect(ROWS).query("SELECT COUNT(*) FROM t", epsilon=1), id=None)
    with pytest.raises(dither.DitherError, match="newer"):
        dither.Release.from_dict(release.to_dict() | {"format": 2})
