"""The documents' examples run."""

import re
import shlex
from pathlib import Path

import pytest

import dither
from dither.synthetic.example import write_visits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
    assert found
    return found


def test_the_readme(cli):
    write_visits(Path("visits.csv"))
    for line in blocks("README.md", "sh")[0].splitlines():
        assert cli(*shlex.split(line)[1:])[0] == 0
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert (names["db"].remaining.epsilon, names["staff"].remaining.epsilon) == (1.5, 2)


@pytest.fixture
def policy(cli):
    write_visits(Path("visits.csv"))
    Path("dither.toml").write_text(blocks("docs/policy.md", "toml")[0])
    assert cli("ledger", "create")[0] == 0


@pytest.mark.parametrize(
    "sql", [*blocks("docs/sql.md", "sql"), *blocks("docs/joins.md", "sql")], ids=lambda sql: sql[:40]
)
def test_the_sql_pages(policy, sql):
    assert dither.open().query(sql, epsilon=1).rows


def test_the_reports_page(policy, cli):
    Path("report.sql").write_text(blocks("docs/reports.md", "sql")[0])
    for line in "".join(blocks("docs/reports.md", "sh")).splitlines():
        assert cli(*shlex.split(line)[1:])[0] == 0
    exec(blocks("docs/reports.md", "python")[0], {})
    assert dither.open().remaining.epsilon == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        text = (page.parent / target if target else page).read_text(encoding="utf-8")
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text.lower()
