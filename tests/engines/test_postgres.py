"""What is particular to PostgreSQL: its types, its snapshots, its failures, and the owner's commands on it."""

import json
import os
import threading
import traceback
from pathlib import Path

import psycopg
import pytest
import servers
from helpers import HUGE, exact, plan_of, snapshot

import dither
from dither.budget.ledger import Ledger
from dither.compiler.passes import Cells
from dither.mechanisms import bounds

ENGINE = ["--engine", "postgres", "--url-env", "READER"]
PEOPLE = "CREATE TABLE t AS SELECT i AS p, i % 3 AS g, i * 1.5 AS x, 'secret' AS s FROM generate_series(1, 300) AS i"


@pytest.fixture
def admin(postgres):
    with psycopg.connect(postgres, autocommit=True) as db:
        db.execute("DROP TABLE IF EXISTS t, u CASCADE; DROP DOMAIN IF EXISTS age; DROP COLLATION IF EXISTS blind")
        yield db


@pytest.fixture
def opened(admin, cli):
    def start(definition, *words, change=("", "")):
        admin.execute(definition)
        status, _, err = cli(
            "init", *(words or ["t"]), "--person", "p", "--budget", 100 * HUGE, "--delta", 1e-6, *ENGINE
        )
        assert status == 0, err
        Path("dither.toml").write_text(Path("dither.toml").read_text().replace(*change))
        return dither.open()

    return start


def test_the_owners_commands_work_with_a_role_that_can_only_read(opened, admin, cli):
    stores = "; CREATE TABLE u AS SELECT 1 AS g, 'Ely' AS city; INSERT INTO t VALUES (NULL, 1, 1), (7, 9, 'NaN')"
    opened(PEOPLE + stores, "public.t", "--public", "u", "--keys", "g=0,1,2", "--max-rows-per-person", 1)
    status, out, _ = cli("validate", "--format", "json")
    found = {each["code"]: each["count"] for each in json.loads(out)["findings"]}
    assert status == 1 and found == {"no_person": 1, "over_cap": 2, "unreadable": 1, "outside_keys": 1}
    sql = "SELECT city, COUNT(*) AS n FROM t JOIN u USING (g) WHERE p <> 7 GROUP BY city"
    assert json.loads(cli("query", sql, "--epsilon", HUGE, "--format", "json")[1])["rows"][0]["n"] == 99
    assert servers.PASSWORD not in Path("dither.toml").read_text()
    admin.execute("DROP TABLE t")
    assert "Ely" in cli("query", sql, "--epsilon", 1, "--rehearse")[1]
    assert cli("tune", sql, "--epsilon", 1, "--runs", 5)[0] == 0 and cli("query", sql, "--epsilon", 1)[0] == 2


ODD = {
    "float8": ["NaN", "Infinity", "-Infinity", "5e-324", "-0", "1.79e308"],
    "real": ["NaN", "-Infinity", "1e-45", "3e38"],
    "numeric": ["NaN", "Infinity", "1e1000", "1e-1000", "9223372036854775807.5"],
    "numeric(18, 0)": ["NaN", "999999999999999999"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "money": ["-92233720368547758.08"],
    "date": ["infinity", "-infinity", "4713-01-01 BC", "5874897-12-31"],
    "timestamptz": ["infinity", "294276-12-31 23:59:59+00", "0001-01-01 00:00:00+15"],
    "time": ["24:00:00", "23:59:59.999999"],
    "text": ["", "1e999", "2026-02-30", "9999-12-31 23:59:59.9999999", "9" * 400, "0000-01-01", "1e+99"],
}


@pytest.mark.parametrize("stored", ODD)
def test_no_stored_value_fails_a_query_as_any_type(admin, cli, stored):
    types = ["text", "integer", "number", "boolean", "date", "time", "timestamp"]
    admin.execute(f"CREATE TABLE t (p {stored}, q int, {', '.join(f'as_{each} {stored}' for each in types)})")
    for number, value in enumerate(ODD[stored]):
        admin.execute(f"INSERT INTO t VALUES (%s, %s{', %s' * len(types)})", [value, number, *[value] * len(types)])
    columns = "".join(f'as_{each} = {{ type = "{each}" }}\n' for each in types)
    for person in "pq":
        Path("dither.toml").write_text(
            f'[budget]\nepsilon = 1e20\n[engine]\nkind = "postgres"\nurl_env = "READER"\n[tables.t]\nsource = "t"\n'
            f'person = "{person}"\n[tables.t.columns]\n{person} = {{ type = "text" }}\n{columns}'
        )
        cli("ledger", "create")
        counts = " + ".join(f"COUNT(as_{each})" for each in types)
        assert exact(dither.open(), f"SELECT {counts} >= 0, VARIANCE(as_number) FROM t")[0][0]
        assert "engine_failed" not in {each.code for each in dither.validate().findings}


@pytest.mark.parametrize(
    ("stored", "ids", "people"),
    [
        ("numeric", ["1.5", "1.50", "2", "2.00"], 2),
        ("text", ["7", " 7.0", "+7", "Éa", "e\u0301A", "100000", "1e+05", "007", ""], 4),
        ("float8", ["0", "-0", "NaN", "1e15"], 2),
        ("numeric(30, 0)", ["9" * 29 + "1", "9" * 29 + "2"], 2),
    ],
)
def test_spellings_of_one_id_are_one_person(opened, stored, ids, people):
    db = opened(f"CREATE TABLE t (p {stored}); INSERT INTO t VALUES " + ", ".join(f"('{each}')" for each in ids),
                "t", "--max-rows-per-person", 1)  # fmt: skip
    assert exact(db, "SELECT COUNT(*) FROM t") == [(people,)]


def test_collations_zones_and_the_signs_of_zero_have_no_say(opened):
    db = opened(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
        "CREATE DOMAIN age AS int; CREATE TABLE t (p age, s text COLLATE blind, x float8, seen timestamptz, z numeric);"
        "INSERT INTO t SELECT i, (ARRAY['a', 'A', 'B'])[1 + i % 3], CASE WHEN i = 1 THEN float8 '-0' ELSE 0 END,"
        "'2026-01-01 23:00+00', 9007199254740992 + i % 2 FROM generate_series(1, 30) AS i",
        change=('z = { type = "number" }', 'z = { type = "integer" }'),
    )
    assert exact(db, "SELECT s, COUNT(*) FROM t GROUP BY s") == [("A", 10), ("B", 10), ("a", 10)]
    assert str(exact(db, "SELECT x, COUNT(*) FROM t GROUP BY x")) == "[(0.0, 30)]"
    sql = (
        "SELECT COUNT_IF(s < 'a'), COUNT_IF(HOUR(seen) = 23), COUNT_IF(z % 2 = 1), COUNT_IF(s = 'x''; DROP--\\') FROM t"
    )
    assert exact(db, sql) == [(20, 30, 15, 0)]


def test_every_pass_sees_the_rows_that_the_first_did(opened, admin, monkeypatch):
    db, find_size = opened(PEOPLE), bounds.find_size
    monkeypatch.setattr(
        bounds, "find_size", lambda *args: admin.execute("UPDATE t SET p = 1, x = 1e6") and find_size(*args)
    )
    assert exact(db, "SELECT SUM(x), COUNT(DISTINCT p) FROM t") == [(pytest.approx(67725), 300)]


def test_a_table_that_is_being_refilled_is_waited_for_and_never_looks_empty(opened, admin, monkeypatch):
    db, charge = opened(PEOPLE), Ledger.charge

    def refilling(*args, **settings):
        admin.execute("BEGIN; TRUNCATE t; INSERT INTO t SELECT generate_series(1, 40)")
        threading.Timer(0.5, admin.execute, ["COMMIT"]).start()
        return charge(*args, **settings)

    monkeypatch.setattr(Ledger, "charge", refilling)
    assert exact(db, "SELECT COUNT(*) FROM t") == [(40,)]


def test_a_view_that_draws_a_new_sample_each_time_cannot_pass_a_cap(opened):
    db = opened(
        "CREATE TABLE t AS SELECT 1 AS p, i AS x FROM generate_series(1, 8) AS i;"
        "CREATE VIEW v AS SELECT * FROM t WHERE random() < 0.5",
        "v",
        "--max-rows-per-person",
        3,
    )
    plan, limits = plan_of(db, "SELECT COUNT(DISTINCT x) FROM v", epsilon=1), (1, 3, 9)
    for _ in range(15):
        assert exact(db, "SELECT COUNT(*) FROM v")[0][0] <= 3
        with snapshot(db, plan) as data:
            assert sum(count / limits[rung] for (rung, _), count in data.distinct(Cells(1), 0, limits).items()) < 1.001


@pytest.mark.parametrize("where", ["t.p = 2", "t.p = -1", "v.p = -1"])
def test_whether_a_views_bad_row_fails_does_not_depend_on_the_conditions(opened, admin, where):
    db = opened(PEOPLE + "; CREATE VIEW v AS SELECT p, CAST(NULLIF(s, 'secret') AS int) AS y FROM t", "t", "v")
    admin.execute("UPDATE t SET s = 'private' WHERE p = 300")
    with pytest.raises(dither.DitherError, match="stands") as caught:
        db.query(f"SELECT COUNT(y) FROM t LEFT JOIN v ON t.p = v.p WHERE {where}", epsilon=1)
    assert "private" not in repr([vars(caught.value), *traceback.format_exception(caught.value)])


@pytest.mark.parametrize(
    ("slow", "setting", "code"),
    [("pg_sleep(0.1) IS NULL", "\ntimeout_seconds = 0.5", "timeout"), ("stop()", "", "engine_unavailable")],
)
def test_a_timeout_or_a_lost_connection_is_a_clear_failure_and_the_charge_stands(opened, admin, slow, setting, code):
    db = opened(PEOPLE + "; CREATE VIEW v AS SELECT * FROM t", "v", change=('"READER"', f'"READER"{setting}'))
    admin.execute("CREATE OR REPLACE FUNCTION stop() RETURNS bool RETURN pg_terminate_backend(pg_backend_pid())")
    admin.execute(f"CREATE OR REPLACE VIEW v AS SELECT * FROM t WHERE {slow}")
    with pytest.raises(dither.DitherError, match="stands") as caught:
        db.query("SELECT COUNT(*) FROM v", epsilon=1)
    assert (caught.value.code, db.remaining.epsilon) == (code, 100 * HUGE - 1)


@pytest.mark.parametrize("wrong", [("reader:", "nobody:"), ("postgresql:", "postgres ql:"), ("word@", "word%zz@")])
def test_no_way_of_failing_to_connect_costs_anything_or_shows_the_password(opened, monkeypatch, wrong):
    db = opened(PEOPLE)
    monkeypatch.setenv("READER", os.environ["READER"].replace(*wrong))
    with pytest.raises(dither.Refusal) as caught:
        db.query("SELECT COUNT(*) FROM t", epsilon=1)
    assert "s3cret" not in f"{caught.value} {caught.value.__context__!r}" and db.remaining.epsilon == 100 * HUGE


@pytest.mark.parametrize("test", ["s ~ 'a{300}'", "REGEXP_EXTRACT(s, '(.*?),(.*)', 2) = ''", "s ~ '\\p{Greek}'"])
def test_a_pattern_that_postgres_would_fail_on_or_misread_is_refused_free(opened, test):
    db = opened(PEOPLE)
    with pytest.raises(dither.Refusal, match="pattern"):
        db.query(f"SELECT COUNT(*) FROM t WHERE CASE WHEN p = -1 THEN {test} END", epsilon=1)
    assert db.remaining.epsilon == 100 * HUGE


def test_a_period_is_read_alone_and_many_candidate_keys_come_in_batches(opened):
    rows = "SELECT i AS p, DATE '2026-01-01' + i % 59 AS day, GREATEST(i, 2950) AS k FROM generate_series(0, 58999) i"
    db = opened(f"CREATE TABLE t AS {rows}", "t", "--per", "month", "--time", "day")
    release = db.query("SELECT k, COUNT(*) AS n FROM t GROUP BY k", HUGE, period="2026-02")
    assert [(row["k"], row["n"]) for row in release.rows] == [(2950, 28 * 50)]
