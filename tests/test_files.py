"""Drafting a policy from a file, and reading that file afterwards."""

import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import HUGE, exact

import dither
from dither.budget.ledger import Ledger

CLEAN = "id,team,pay,start\n1,red,1200.5,2026-01-31\n2,blué,900,2026-02-01\n2,red,,2026-02-13\n"
SQL = "SELECT COUNT(*), COUNT(DISTINCT id), SUM(pay), COUNT_IF(team = 'blué'), SUM(DAY(start)) FROM t"
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.strip(),
    "empty rows": CLEAN.replace("\n2,b", "\n\n,,,\n2,b") + "\n\n",
    "title": "Payroll, 2026\n\n" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace("1200.5", "1200,5"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("id,team,pay", "ID,Team, PAY"),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "missing marker": CLEAN.replace(",,", ",NA,"),
    "scientific": CLEAN.replace("900", "9e+02"),
    "day first": CLEAN.replace("2026-01-31", "31/01/2026")
    .replace("2026-02-01", "1/2/2026")
    .replace("2026-02-13", "13/02/2026"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "totals row": CLEAN + "Total,,2100.5,\n",
    "rows of nobody": CLEAN + "NA,red,5,2026-01-01\n",
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "line of spaces": CLEAN.replace("\n2,b", "\n   \n2,b"),
    "money": CLEAN.replace("1200.5", '"$1,200.50"').replace("900", "$900"),
    "points for thousands": CLEAN.replace(",", ";").replace("1200.5", "1.200,5 €"),
    "month names": CLEAN.replace("2026-01-31", "31 Jan 2026").replace("2026-02-13", '"Feb 13, 2026"'),
    "repeated header": CLEAN + "id,team,pay,start\n",
    "unnamed column": CLEAN.replace("\n", ",\n"),
}


def start(cli, text, *options, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return cli("init", name, "--person", "id", "--budget", 100 * HUGE, *options)


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_gives_the_same_answer_however_it_was_saved(cli, form):
    assert start(cli, SAVED_AS[form])[0] == 0
    assert exact(dither.open(), SQL) == [pytest.approx((3, 2, 2100.5, 1, 45))]


@pytest.mark.parametrize("form", ["title", "tabs", "header case", "money", "month names", "totals row"])
def test_a_file_may_be_saved_another_way_after_its_policy_was_drafted(cli, form):
    start(cli, CLEAN)
    Path("t.csv").write_text(SAVED_AS[form], encoding="utf-8")
    assert exact(dither.open(), SQL) == [pytest.approx((3, 2, 2100.5, 1, 45))]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "windows-1252", "gb18030"])
def test_another_encoding_is_named_and_never_guessed(cli, encoding):
    status, _, err = start(cli, CLEAN, encoding=encoding)
    assert status == 2 and "--encoding" in err
    assert start(cli, CLEAN, "--encoding", encoding, encoding=encoding)[0] == 0
    assert exact(dither.open(), SQL) == [pytest.approx((3, 2, 2100.5, 1, 45))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,v\n1,01/02/2026\n2,03/04/2026\n", "either way round"),
        ('id,v\n1,"1,200"\n2,900\n', "1,200"),
        ("id;v\n1;1.200\n2;900\n", "1.200"),
        ("id,v\n1,5\n2,6\n3,six\n", "six"),
        ("id,v\n1,1-2-20\n", "1-2-20"),
        ("id,v\n1,2.500 €\n2,950 €\n", "--decimal"),
        ("id,v\n1,100.00 CR\n2,100.00\n", "CR"),
    ],
)
def test_an_ambiguous_column_stays_text_and_init_says_why(cli, text, words):
    status, _, err = start(cli, text)
    assert status == 0 and "Warning" in err and words in err
    assert dither.open().schema()["t"]["columns"]["v"]["type"] == "text"


@pytest.mark.parametrize(
    ("cell", "options", "value"),
    [
        ('"1,200"', ["--decimal", "."], "v = 1200"),
        ('"1,200"', ["--decimal", ","], "v = 1.2"),
        ('"$1,200"', [], "v = 1200"),
        ("25%", [], "v = 0.25"),
        ("12 kg", [], "v = 12"),
        ("37:30:00", [], "v = 37.5"),
        ("007", [], "v = '007'"),
        ("1", ["--keys", "v=1,A"], "v = '1'"),
        ("01/02/2026", ["--dates", "month-first"], "MONTH(v) = 1"),
        ("01/02/2026", ["--dates", "day-first"], "MONTH(v) = 2"),
    ],
)
def test_the_owner_or_the_cell_settles_a_spelling(cli, cell, options, value):
    start(cli, f"id,v\n1,{cell}\n", *options)
    assert exact(dither.open(), f"SELECT COUNT_IF({value}) FROM t") == [(1,)]


def test_init_takes_no_bounds_or_keys_from_the_rows(cli):
    start(cli, CLEAN)
    first = Path("dither.toml").read_text(encoding="utf-8")
    for made in Path().glob("dither.*"):
        made.unlink()
    start(cli, CLEAN + "77,secret team,99999.5,1999-01-01\n")
    assert Path("dither.toml").read_text(encoding="utf-8") == first
    assert all(list(column) == ["type"] for column in tomllib.loads(first)["tables"]["t"]["columns"].values())


def test_init_writes_what_the_owner_declares(cli):
    options = ["--keys", 'TEAM=red, "a,b"', "--bounds", "pay=-5,1e4", "--bounds", "start=2026-01-01,2026-12-31"]
    status, out, err = start(
        cli, CLEAN, *options, "--delta", "1e-6", "--max-rows-per-person", 2, name="2026 pay [final].csv"
    )
    assert (status, out) == (0, "") and str(Path("dither.ledger").resolve()) in err
    db = dither.open()
    columns = db.schema()["t_2026_pay_final"]["columns"]
    assert (columns["team"]["keys"], columns["pay"]["bounds"]) == (["red", "a,b"], [-5, 10_000])
    assert db.remaining == dither.Budget(100 * HUGE, 1e-6)
    assert exact(db, "SELECT team, COUNT(*) FROM t_2026_pay_final GROUP BY team") == [("red", 2), ("a,b", 0)]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("", [], "no header"),
        ("name,pay\na,1\n", [], 'no column "id"'),
        ("id,pay,Pay\n1,2,3\n", [], "2 columns"),
        ("id,pay\n1,2\n2,3,4\n", [], "row 3"),
        ('id,pay\n1,"2\n2,3\n', [], "quote"),
        (CLEAN, ["--keys", "tem=a"], 'Did you mean "team"'),
        (CLEAN, ["--keys", "team"], "needs a column and its values"),
        (CLEAN, ["--bounds", "pay=9,1"], "lower bound"),
        (CLEAN, ["--bounds", "team=a,b"], "text column"),
        (CLEAN.replace("900", "9OO"), ["--bounds", "pay=0,9"], "'9OO' is not a plain"),
        (CLEAN, ["--delta", "2"], "delta"),
        (CLEAN, ["--max-rows-per-person", "0"], "whole number"),
    ],
)
def test_a_refused_init_names_the_cause_and_leaves_nothing(cli, text, options, words):
    status, _, err = start(cli, text, *options)
    assert status == 2 and words in err
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


@pytest.mark.parametrize("removed", [None, "dither.toml", "dither.ledger"])
def test_init_again_never_refills_the_budget(cli, removed):
    start(cli, CLEAN)
    if removed:
        Path(removed).unlink()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert start(cli, CLEAN)[0] == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_later_row_changes_neither_types_nor_other_rows(cli):
    start(cli, "id,v\n1,1\n2,2\n")
    Path("t.csv").write_text("v,extra,id\n1,a;b;c,1\n2,'x',2\nx,,3\n9.8,,A17\n")
    assert exact(dither.open(), "SELECT COUNT(*), COUNT(v), SUM(v) FROM t") == [pytest.approx((4, 3, 13))]


@pytest.mark.parametrize("bad", [b'5,"secret\n', b"5,secret,3\n", b"5\n", b"5,secret\xff\n"])
def test_a_malformed_record_is_never_skipped_or_quoted(cli, bad):
    start(cli, "id,v\n1,a\n")
    rows = b"".join(b"%d,a\n" % i for i in range(1000))
    Path("t.csv").write_bytes(b"id,v\n" + rows + bad + rows)
    db = dither.open()
    for sql in ("SELECT COUNT(v) FROM t", "SELECT COUNT(*) FROM t WHERE id = 1 AND v = 'a'"):
        with pytest.raises(dither.DitherError, match="stands") as caught:
            db.query(sql, epsilon=1)
        assert "secret" not in str(caught.value) and caught.value.__context__ is None


def test_stray_quotes_that_swallow_rows_are_pointed_out(cli):
    assert "stray quote" in start(cli, 'id,v,w\n1,"a,x\n2,b,x\n3,c",x\n')[2]


@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text("id,team\n1,a\n")])
def test_a_missing_file_or_column_costs_nothing(cli, change):
    start(cli, CLEAN)
    change(Path("t.csv"))
    with pytest.raises(dither.Refusal):
        dither.open().query(SQL, epsilon=1)
    assert dither.open().remaining.epsilon == 100 * HUGE


def test_a_file_that_changes_under_a_query_releases_nothing(cli, monkeypatch):
    start(cli, "id,v\n1,1\n1,2\n")
    charge = Ledger.charge

    def charge_then_swap_columns(*args, **settings):
        Path("t.csv").write_text("v,id\n1,1\n2,1\n3,1\n")
        return charge(*args, **settings)

    monkeypatch.setattr(Ledger, "charge", charge_then_swap_columns)
    with pytest.raises(dither.DitherError, match="changed"):
        dither.open().query("SELECT COUNT(DISTINCT id) FROM t", epsilon=1)


def test_later_passes_never_return_to_the_file(cli, monkeypatch):
    from dither.mechanisms import bounds

    start(cli, CLEAN)
    find_size = bounds.find_size
    monkeypatch.setattr(bounds, "find_size", lambda *args: Path("t.csv").write_text("id\n") and find_size(*args))
    assert exact(dither.open(), SQL) == [pytest.approx((3, 2, 2100.5, 1, 45))]


def test_parquet_types_come_from_the_schema(cli):
    stamps = pa.array([0, 86_400_000], pa.timestamp("ms", "Asia/Tokyo"))
    pq.write_table(
        pa.table({"id": [1, 2], "f": pa.array([0.1, 0.2], pa.float32()), "at": stamps, "tags": [[1], []]}), "t.parquet"
    )
    assert '"tags" is left out' in cli("init", "t.parquet", "--person", "id", "--budget", HUGE)[2]
    assert exact(dither.open(), 'SELECT COUNT_IF(f = 0.1), COUNT_IF(HOUR("at") = 0) FROM t') == [(1, 2)]


def test_one_file_of_a_glob_changes_nothing_about_the_others(cli):
    Path("t").mkdir()
    far = pa.array([253_402_214_400 * 10**6], pa.timestamp("us"))
    pq.write_table(
        pa.table({"id": [1, 2], "v": [5, 5], "seen": pa.array([0, 0], pa.timestamp("ns")), "w": [1, 1]}), "t/a.parquet"
    )
    pq.write_table(pa.table({"id": [3.0], "v": ["x"], "seen": far}), "t/b.parquet")
    cli("init", "t/*.parquet", "--person", "id", "--budget", HUGE)
    sql = "SELECT COUNT_IF(v = '5'), COUNT_IF(YEAR(seen) = 9999), COUNT(w), COUNT(DISTINCT id) FROM t"
    assert exact(dither.open(), sql) == [(2, 1, 2, 3)]


@pytest.mark.parametrize("where", ["id = 7", "id = 150", "id = 150 AND v < 0", "v > 1e9", "v IN (-1, -2) GROUP BY v"])
def test_whether_a_corrupt_file_fails_does_not_depend_on_the_conditions(cli, where):
    rows = pa.table({"id": range(200), "v": np.arange(200.0), "w": np.arange(200.0)})
    pq.write_table(rows, "t.parquet", row_group_size=100)
    cli("init", "t.parquet", "--person", "id", "--budget", 1)
    with Path("t.parquet").open("r+b") as file:
        file.seek(pq.read_metadata("t.parquet").row_group(1).column(2).dictionary_page_offset)
        file.write(b"\xff" * 40)
    with pytest.raises(dither.DitherError, match="could not be read"):
        dither.open().query(f"SELECT COUNT(w) FROM t WHERE {where}", epsilon=1)


@pytest.mark.parametrize("type", ["integer", "number", "boolean", "date", "time", "timestamp"])
@pytest.mark.parametrize("sql", ["SELECT COUNT(v) FROM t", "SELECT COUNT(*) FROM t WHERE v IS NOT NULL"])
def test_no_cell_of_a_csv_file_fails_a_query(cli, type, sql):
    start(cli, "id,v\n1,x\n2,  \n3,1e999\n4,-\n")
    policy = Path("dither.toml")
    policy.write_text(policy.read_text().replace('v = { type = "text" }', f'v = {{ type = "{type}" }}'))
    assert exact(dither.open(), sql) == [(0,)]


def test_a_marker_in_one_column_is_plain_text_in_another(cli):
    start(cli, "id,pay,country\n1,5,NA\n2,NA,NA\n")
    assert exact(dither.open(), "SELECT COUNT(pay), COUNT_IF(country = 'NA') FROM t") == [(1, 2)]


@pytest.mark.parametrize("old_spark", [False, True])
@pytest.mark.parametrize("other", ["008", "A1"])
def test_folders_of_a_partitioned_table_are_text_and_its_timestamps_cannot_fail(cli, other, old_spark):
    rows = pa.table({"id": [1, 2], "z": ["007", other], "seen": pa.array([0, 10**16], pa.timestamp("ms"))})
    pq.write_to_dataset(rows, "t", partition_cols=["z"], use_deprecated_int96_timestamps=old_spark)
    cli("init", "t/**/*.parquet", "--person", "id", "--budget", HUGE)
    assert exact(dither.open(), "SELECT COUNT_IF(z = '007'), COUNT(seen), COUNT(*) FROM t") == [(1, 1, 2)]


def test_cells_of_several_lines_are_read_anywhere_in_a_large_file(cli):
    address = '"' + "12 High St, Leeds\n" * 50 + 'UK"'
    start(cli, "id,v\n" + "".join(f"{i},{address}\n" for i in range(20_000)))
    assert exact(dither.open(), "SELECT COUNT(v) FROM t") == [(20_000,)]
