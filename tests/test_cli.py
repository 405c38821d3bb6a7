import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COUNT = "SELECT team, COUNT(*) AS n FROM t GROUP BY team"


@pytest.fixture
def ready(cli):
    Path("t.csv").write_text("id,team\n" + "".join(f"{i},red\n" for i in range(300)))
    assert cli("init", "t.csv", "--person", "id", "--budget", 2, "--keys", "team=red,=1+1,\x1b[2J")[0] == 0
    return cli


def process(*words):
    return subprocess.run([sys.executable, "-m", "dither", *words], capture_output=True, encoding="utf-8")


def test_the_restaurant_week_answers_three_times_and_refuses_the_fourth(folder, outside_data):
    shutil.copy(outside_data / "restaurant" / "week_data.csv", folder)
    assert process("init", "week_data.csv", "--person", "VisitorId", "--budget", "1.5").returncode == 0
    sql = 'SELECT AVG("Time spent (minutes)" > 60) AS share FROM week_data'
    *answers, refusal = (process("query", sql, "--epsilon", "0.5") for _ in range(4))
    assert [answer.returncode for answer in answers] == [0, 0, 0]
    shares = sorted(float(answer.stdout.splitlines()[-1].split()[0]) for answer in answers)
    assert abs(shares[1] - 0.406) < 0.1 and all(" to " in answer.stdout for answer in answers)
    assert (refusal.returncode, refusal.stdout) == (3, "") and "dither ledger show 3" in refusal.stderr


def test_census_rows_with_ids_in_scientific_notation(cli, outside_data):
    cli("init", outside_data / "pums" / "PUMS_dup.csv", "--person", "pid", "--budget", 1e9)
    sql = "SELECT COUNT(*) AS n, COUNT(DISTINCT pid) AS people, COUNT(income) AS incomes FROM pums_dup"
    (row,) = json.loads(cli("query", sql, "--epsilon", 1e9, "--format", "json")[1])["rows"]
    assert (row["n"], row["people"], row["incomes"]) == (1948, 1000, 1948)


def test_json_is_one_object_and_a_stored_answer_is_the_same_and_free(ready):
    status, out, err = ready("query", COUNT, "--epsilon", 1, "--format", "json")
    release = json.loads(out)
    assert (status, list(release["rows"][0]), release["cost"]["epsilon"]) == (0, ["team", "n", "n_low", "n_high"], 1)
    assert "Remaining: ε = 1" in err
    assert json.loads(ready("ledger", "show", 1, "--format", "json")[1]) == release
    assert json.loads(ready("ledger", "--format", "json")[1])["remaining"]["epsilon"] == 1


def test_keys_stay_text_in_a_spreadsheet_and_a_terminal(ready):
    table = ready("query", COUNT, "--epsilon", 1, "--explain")
    assert "\x1b" not in table[1] + table[2] and "\\x1b[2J" in table[1] and "Who is protected" in table[2]
    assert ready("ledger", "show", 1, "--output", "out.csv")[:2] == (0, "")
    rows = list(csv.reader(io.StringIO(Path("out.csv").read_text())))
    assert [row[0] for row in rows] == ["team", "red", "'=1+1", "\x1b[2J"]


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [
        (["SELECT * FROM t", "--epsilon", 1], 2, "raw_rows"),
        ([COUNT, "--epsilon", 0], 2, "bad_epsilon"),
        ([COUNT, "--epsilon", -1], 2, "bad_epsilon"),
        ([COUNT, "--epsilon", "nan"], 2, "bad_epsilon"),
        ([COUNT], 2, "usage"),
        ([COUNT, "--epsilon", 1, "--seed", 1], 2, "usage"),
        ([COUNT, "--epsilon", 1, "--policy", "absent.toml"], 2, "no_policy"),
        ([COUNT, "--epsilon", 1, "--policy", "t.csv"], 2, "bad_policy"),
        ([COUNT, "--epsilon", 1, "--output", "t.csv"], 2, "bad_output"),
        ([COUNT, "--epsilon", 1, "--output", "absent/out.csv"], 2, "bad_output"),
        ([COUNT, "--epsilon", 1, "--request-id", ""], 2, "bad_request_id"),
        ([COUNT, "--epsilon", 2.5], 3, "over_budget"),
    ],
)
def test_bad_input_gets_a_structured_refusal_and_costs_nothing(ready, words, status, code):
    plain, structured = ready("query", *words), ready("query", *words, "--format", "json")
    assert plain[:2] == (status, "") and plain[2].startswith("Refused: ") and len(plain[2].splitlines()) == 2
    refusal = json.loads(structured[1])
    assert (structured[0], refusal["code"], list(refusal)) == (status, code, ["code", "message", "fix", "remaining"])
    assert json.loads(ready("ledger", "--format", "json")[1])["charges"] == []


def test_a_failure_has_its_own_status_and_is_listed(ready):
    Path("t.csv").write_text('id,team\n1,"red\n')
    assert ready("query", COUNT, "--epsilon", 1)[0] == 1
    assert "failed" in ready("ledger")[1]
    assert (ready("ledger", "show", 1)[0], ready("ledger", "show", 2)[0]) == (1, 2)


def test_a_policy_works_from_another_folder(ready, folder, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    policy = ("--policy", folder / "dither.toml")
    assert ready("query", COUNT, "--epsilon", 1, *policy)[0] == 0
    assert ready("ledger", *policy, "show", 1)[0] == ready("ledger", "show", 1, *policy)[0] == 0
    assert "the person" in ready("schema", *policy)[1]


def test_the_demo_runs_again_and_again_and_leaves_nothing(cli):
    first, second = cli("demo"), cli("demo")
    assert first[0] == second[0] == 0 and first[1] != second[1]
    assert "95% interval" in first[1] and "Refused" in first[1] and not list(Path().iterdir())
