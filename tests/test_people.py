"""One rule for who a row belongs to, in every kind of source."""

import math
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import HUGE, exact, protect
from hypothesis import given, settings
from hypothesis import strategies as st

import dither

SAME = [
    ["7", "7.0", " 7", "7 ", "7.00", "+7", "\t7", "7\u00a0", "\ufeff7", "7,0", "7."],
    ["100000", "1e+05", "1E+05", "100000.0", "1.0e+05", "1.0E5"],
    ["-3", "-3.0"],
    ["007", " 007", "007.0"],
    ["Ann@Example.org", "ann@example.org", " ANN@EXAMPLE.ORG\u200b"],
    ["Jos\u00e9", "JOSE\u0301"],
    ["\u01f0", "J\u030c"],
    ["ΝΙΚΟΣ", "Νικος"],
    ["12345678901234567890123", "12345678901234567890123.0"],
]
DIFFERENT = [
    "7",
    "007",
    "07",
    "-7",
    "7.5",
    "7.50",
    "70",
    "7_0",
    "7e1",
    "0x7",
    "a b",
    "ab",
    "9007199254740992",
    "9007199254740993",
]
PEOPLE = "SELECT COUNT(DISTINCT p), COUNT(*) FROM t"


@pytest.fixture(params=["csv text", "csv integer", "parquet text", "frame text", "frame integer"])
def count(request, cli):
    """The people and the rows that a column of ids, stored as text, turns out to hold."""
    source, type = request.param.split()

    def count(ids):
        if source == "frame":
            return exact(protect({"p": ids}, {"p": {"type": type}}), PEOPLE)[0]
        Path("t.csv").write_text("p,x\n" + "".join(f'"{each}",1\n' for each in ids), encoding="utf-8")
        pq.write_table(pa.table({"p": ids}), "t.parquet")
        table = f'[tables.t]\nsource = "t.{source}"\nperson = "p"\ncolumns.p.type = "{type}"'
        Path("dither.toml").write_text(f"[budget]\nepsilon = 1e20\n{table}")
        cli("ledger", "create")
        return exact(dither.open(), PEOPLE)[0]

    return count


def test_spellings_of_one_id_are_one_person(count):
    assert [count(ids) for ids in SAME] == [(1, len(ids)) for ids in SAME]


def test_different_ids_stay_apart(count):
    assert count(DIFFERENT) == (len(DIFFERENT), len(DIFFERENT))


def test_a_row_with_no_id_counts_for_nothing(count):
    assert count(["", " ", "\u00a0", "1"]) == (1, 1)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"p": [7, 7, None, 8]}),
        pd.DataFrame({"p": [7, "7", None, 8.0]}),
        pd.DataFrame({"p": pd.array([7, 7, None, 8], "Int64")}),
        pd.DataFrame({"p": pd.Categorical(["A", "a", None, "b"])}),
        pd.DataFrame({"x": 1}, index=pd.Index([7, 7, 8], name="p")),
        pl.DataFrame({"p": [0.0, -0.0, math.nan, 0.5]}),
        pl.DataFrame({"p": ["A", "a", None, "b"]}, schema={"p": pl.Categorical}),
        pa.table({"p": [Decimal("7.00"), Decimal("7"), None, Decimal("8")]}),
        pa.table({"p": pa.array([2**64 - 1, 2**64 - 1, 2**64 - 2], pa.uint64())}),
    ],
)
def test_ids_of_other_stored_types(frame):
    assert exact(protect(frame), PEOPLE) == [(2, 3)]


@settings(max_examples=20)
@given(st.lists(st.text("07.,e+-aA@ _", max_size=6), min_size=1, max_size=60))
def test_the_rule_is_the_same_under_either_declared_type(ids):
    text, integer = (exact(protect({"p": ids}, {"p": {"type": type}}), PEOPLE) for type in ("text", "integer"))
    assert text == integer


def test_files_of_one_table_may_store_ids_differently(cli):
    Path("parts").mkdir()
    for name, ids in {"a": [7, 8], "b": [7.0, 9.0], "c": [" 7", "007"]}.items():
        pq.write_table(pa.table({"p": ids}), f"parts/{name}.parquet")
    cli("init", "parts/*.parquet", "--person", "p", "--budget", HUGE)
    assert exact(dither.open(), "SELECT COUNT(DISTINCT p), COUNT(*) FROM parts") == [(4, 6)]


@pytest.mark.parametrize(
    ("ids", "type"), [(["7", "7.0", " 8"], "integer"), (["7", "007"], "text"), (["7", "1" * 20], "text")]
)
def test_init_drafts_ids_as_integers_only_where_nothing_is_lost(cli, ids, type):
    Path("t.csv").write_text("p\n" + "\n".join(ids))
    cli("init", "t.csv", "--person", "p", "--budget", HUGE)
    assert dither.open().schema()["t"]["columns"]["p"]["type"] == type
    assert exact(dither.open(), PEOPLE) == [(2, len(ids))]


@pytest.mark.parametrize(("ids", "words"), [("aB\nAb\n", "case_sensitive = true"), ("7\n007\n", "leading zeros")])
def test_init_says_where_the_rule_took_a_side(cli, ids, words):
    Path("t.csv").write_text("p\n" + ids)
    assert words in cli("init", "t.csv", "--person", "p", "--budget", 1)[2]


def test_ids_can_be_declared_case_sensitive():
    assert exact(protect({"p": ["aB", "Ab", " aB"]}, {"p": {"case_sensitive": True}}), PEOPLE) == [(2, 3)]
