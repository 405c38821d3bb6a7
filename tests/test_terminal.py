"""What the command does only at a terminal: ask, and show progress. And which budgets it refuses."""

import os
import pty
import subprocess
import sys
import termios
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

import dither
from dither.budget.choosing import meaning

ROWS = "Staff list\nNo,Team,Pay,Paid\n" + "".join(
    f'{i % 40},secret{i % 2},"1,{i:03}",01/0{1 + i % 9}/2026\n' for i in range(99)
)


def at_terminal(arguments, *answers):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    process = subprocess.Popen([sys.executable, *arguments], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode() + b"\x04")
    shown = b""
    with suppress(OSError):
        while more := os.read(ours, 65536):
            shown += more
    os.close(ours)
    return process.wait(), " ".join(shown.decode().split())


def test_init_asks_in_plain_words_and_again_after_a_bad_answer(folder):
    Path("t.csv").write_text(ROWS)
    answers = ["nobody", "1", "point", "day", "", "team", "red, blue", "Pay", "£0", "-1", "5,000", "month", ""]
    status, shown = at_terminal(["-m", "dither", "init", "t.csv"], *answers, "-1", "20", "no", "", "", "")
    assert status == 0
    for words in (
        "Who is protected?",
        "Which groups will",
        "What bounds are known",
        "little or no protection",
        "73.2%",
    ):
        assert words in shown
    assert "secret" not in shown[: shown.index("Wrote")]
    policy = tomllib.loads(Path("dither.toml").read_text())
    table = policy["tables"]["t"]
    assert (policy["budget"], table["person"], table["time"]) == ({"epsilon": 1, "per": "month"}, "No", "Paid")
    assert table["columns"]["Team"]["keys"] == ["red", "blue"]
    assert table["columns"]["Pay"] == {"type": "integer", "bounds": [0, 5000]}
    assert table["columns"]["Paid"]["format"] == "%d/%m/%Y"


def test_init_writes_nothing_without_answers(cli):
    Path("t.csv").write_text(ROWS)
    assert at_terminal(["-m", "dither", "init", "t.csv"], "No")[0] == cli("init", "t.csv")[0] == 2
    assert [each.name for each in Path().iterdir()] == ["t.csv"]


def test_long_work_has_a_bar_for_the_owner_and_none_for_a_program(cli):
    Path("t.csv").write_text(ROWS)
    cli("init", "t.csv", "--person", "No", "--budget", 2)
    slow = (
        "import time, dither; from dither.cli.main import main\n"
        "from dither.engines.duck.session import DuckSession as S\n"
        "read = S._read; S._read = lambda *args: time.sleep(1.5) or read(*args); sql = 'SELECT COUNT(*) FROM t'\n"
    )
    assert "Reading t" in at_terminal(["-c", slow + "main(['query', sql, '--epsilon', '1'])"])[1]
    assert at_terminal(["-c", slow + "dither.open().query(sql, 1)"]) == (0, "")


def test_an_absurd_delta_is_refused_wherever_a_budget_is_set(cli):
    Path("t.csv").write_text("id\n" + "".join(f"{i}\n" for i in range(2000)))
    for delta in (0.5, 0.01, 0.0005):
        status, _, err = cli("init", "t.csv", "--person", "id", "--budget", 1, "--delta", delta)
        assert status == 2 and f"one person in {round(1 / delta):,}" in err
    assert cli("init", "t.csv", "--person", "id", "--budget", 1, "--delta", 1e-6)[0] == 0
    assert cli("ledger", "set-budget", "--epsilon", 1, "--delta", 0.1, "--reason", "x")[0] == 2
    with pytest.raises(dither.Refusal, match="exposed"):
        dither.protect({"t": {"p": [1]}}, person="p", budget=dither.Budget(1, 0.1), ledger="new.ledger")
    assert not Path("new.ledger").exists()


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        (dither.Budget(0.5), "at most 1.65. "),
        (dither.Budget(3), "at most 95.3% sure"),
        (dither.Budget(rho=0.5), "ε = 5.76"),
        (dither.Budget(1, per="month"), "adds up to ε = 12"),
        (dither.Budget(1e30), "protects nobody"),
    ],
)
def test_a_budget_is_put_in_words(budget, words):
    assert words in " ".join(meaning(budget))
