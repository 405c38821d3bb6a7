"""What each command does. The engine is imported only by those that need it."""

from __future__ import annotations

import csv
import json
import shlex
import tempfile
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import dither
from dither.budget.cost import Budget
from dither.budget.ledger import Ledger
from dither.cli.output import Destination, asking_before_waste, emit, say
from dither.cli.report_file import read_report
from dither.errors import OverBudget, Refusal, clip
from dither.policy.model import Policy
from dither.policy.reader import load_policy
from dither.render.formats import render
from dither.results.stored import stored_answer
from dither.results.text import aligned

_POLICY = Path("dither.toml")


def init(options: Namespace) -> None:
    from dither.owner.init import init

    made = init(
        Path(),
        options.files,
        options.person,
        Budget(options.epsilon, options.delta, rho=options.rho),
        keys=_assignments(options.keys, "--keys"),
        bounds=_assignments(options.bounds, "--bounds"),
        links={child: parent for child, _, parent in (link.partition("=") for link in options.link)},
        public=options.public,
        max_rows_per_person=options.max_rows_per_person,
        encoding=options.encoding,
    )
    policy = made.policy
    say(f"Wrote {made.path}", f"Created a ledger with a budget of {policy.budget} at {policy.ledger}")
    say(*_schema(policy).splitlines(), *(f"Warning: {warning}" for warning in made.warnings))
    sql = shlex.quote(f"SELECT COUNT(*) AS n FROM {policy.tables[0].name}")
    amount = f"--{policy.budget.currency} {float(policy.budget.amount) / 10:.2g}"
    say(
        "Check these types in the policy: an integer column rounds any fractions. Then ask, for example:",
        f"  dither query {sql} {amount}",
    )


def query(options: Namespace) -> None:
    _answer(options, lambda db, **terms: db.query(options.sql, **terms))


def release(options: Namespace) -> None:
    queries, weights = read_report(options.report)
    _answer(options, lambda db, **terms: db.release(queries, weights=weights, **terms))


def quote(options: Namespace) -> None:
    from_file = options.sql.strip().lower().endswith(".sql")
    sql, weights = read_report(Path(options.sql)) if from_file else (options.sql, None)
    db = dither.open(options.policy or _POLICY)
    found = db.quote(sql, weights=weights, error=options.error, people=options.people, **_terms(options))
    emit((json.dumps(found.to_dict()) if options.format == "json" else found.table()) + "\n")
    say(*(f"Note: {note}" for note in found.notes), *(f"Warning: {warning}" for warning in found.warnings))
    say(f"Nothing was charged. Remaining: {db.remaining}.")


def _answer(options: Namespace, ask: Callable[..., dither.Release | dither.Report]) -> None:
    destination = Destination.checked(options.format, options.output, options.explain)
    db = dither.open(options.policy or _POLICY)
    with asking_before_waste():
        answer = ask(db, request_id=options.request_id, **_terms(options))
    destination.send(answer)
    say(f"Release {answer.id} cost {answer.cost}. Remaining: {db.remaining}.")


def _terms(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("epsilon", "delta", "rho", "confidence", "min_people_per_group")}


def schema(options: Namespace) -> None:
    emit(_schema(load_policy(options.policy or _POLICY)) + "\n")


def list_ledger(options: Namespace) -> None:
    ledger = _ledger(options)
    balance, charges, changes = ledger.balance(), ledger.charges(), ledger.budget_changes()
    outcomes = {
        charge.id: "answered" if charge.answered else "failed" if charge.failure else "no answer" for charge in charges
    }
    if options.format == "json":
        amounts = {name: getattr(balance, name).to_dict() for name in ("budget", "spent", "remaining")}
        listed = [
            {
                "id": c.id,
                "time": c.time,
                "cost": c.cost.to_dict(),
                "outcome": outcomes[c.id],
                "request_id": c.request.id,
                "sql": c.request.content.get("sql"),
                "report": c.request.content.get("report"),
            }
            for c in charges
        ]
        budgets = [{"time": b.time, "budget": b.budget.to_dict(), "reason": b.reason} for b in changes]
        emit(json.dumps({"ledger": str(ledger.path), **amounts, "charges": listed, "budgets": budgets}) + "\n")
        return
    # In the order in which they happened: a budget follows the last charge before it.
    events = [((b.last_charge, 1), ("", b.time, str(b.budget), "budget set", clip(b.reason))) for b in changes]
    events += [
        ((c.id, 0), (str(c.id), c.time, str(c.cost), outcomes[c.id], clip(_asked(c.request.content)))) for c in charges
    ]
    rows = [
        ("id", "time", "amount", "event", "what"),
        *(row for _, row in sorted(events, key=lambda event: event[0])),
    ]
    emit(f"{_columns(rows)}\n\nBudget: {balance.budget}. Spent: {balance.spent}. Remaining: {balance.remaining}.\n")


def _asked(content: Mapping[str, Any]) -> object:
    return f"report: {', '.join(content['report'])}" if "report" in content else content.get("sql")


def show_release(options: Namespace) -> None:
    Destination.checked(options.format, options.output, options.explain).send(
        stored_answer(_ledger(options), options.id)
    )


def create_ledger(options: Namespace) -> None:
    policy = load_policy(options.policy or _POLICY)
    say(f"Created a ledger with a budget of {policy.budget} at {Ledger.create(policy.ledger, policy.budget).path}")


def set_budget(options: Namespace) -> None:
    ledger = _ledger(options)
    delta = ledger.balance().budget.delta if options.delta is None else options.delta
    budget = Budget(options.epsilon, delta, rho=options.rho)
    ledger.set_budget(budget, options.reason)
    say(
        f"The budget of {ledger.path} is now {budget}. Remaining: {ledger.balance().remaining}.",
        "Queries are refused until the policy, or the call to protect, gives the same budget.",
    )


def demo(options: Namespace) -> None:
    from dither.owner.init import init
    from dither.synthetic.example import DAYS, write_visits

    questions = (
        "SELECT AVG(minutes > 60) AS long_share FROM visits",
        "SELECT day, COUNT(*) AS visits, AVG(spent) AS mean_spent FROM visits GROUP BY day",
        "SELECT SUM(spent) FROM visits WHERE visitor = 17",
    )
    with tempfile.TemporaryDirectory(prefix="dither-demo-") as name:
        write_visits(Path(name, "visits.csv"))
        emit("A week of visits to a cafe by 5,000 made-up people, in a folder that is removed afterwards.\n\n")
        emit(f"$ dither init visits.csv --person visitor --budget 2 --keys day={','.join(DAYS)}\n")
        db = dither.open(init(Path(name), [Path("visits.csv")], "visitor", Budget(2), keys={"day": DAYS}).path)
        for number, sql in enumerate(questions):
            emit(f"\n$ dither query '{sql}' --epsilon 1{'' if number else ' --explain'}\n")
            try:
                release = db.query(sql, epsilon=1)
            except OverBudget as refusal:
                emit(f"Refused: {refusal.message}\n")
            else:
                explanation = "" if number else f"\n{release.explain()}\n"
                emit(f"{render(release, 'table')}{explanation}\nRemaining: {db.remaining}\n")


def _ledger(options: Namespace) -> Ledger:
    return Ledger(options.ledger or load_policy(options.policy or _POLICY).ledger)


def _assignments(given: list[str], flag: str) -> dict[str, list[str]]:
    """COL=a,b as a dict. The values are one line of CSV, so one with a comma goes in double quotes."""
    parsed: dict[str, list[str]] = {}
    for each in given:
        name, _, values = each.partition("=")
        if not values.strip() or "\n" in values or "\r" in values:
            raise Refusal(
                "usage",
                f"{flag} needs a column and its values, not {clip(each)}.",
                "For example: --keys team=red,blue --bounds age=18,65",
            )
        cells = next(csv.reader([values], skipinitialspace=True))
        parsed.setdefault(name, []).extend(cell.strip() for cell in cells)
    return parsed


def _schema(policy: Policy) -> str:
    rows = [("table", "column", "type", "declared")]
    for table in policy.tables:
        for column in table.columns:
            facts = (
                column == table.person and "the person",
                table.link and column == table.link.column and f"links to {table.link.to}",
                table.public and "public",
                column.keys and f"keys {clip(', '.join(map(str, column.keys)), 50)}",
                column.bounds and f"from {column.bounds[0]} to {column.bounds[1]}",
                column.max_total_per_person and f"at most {column.max_total_per_person:g} a person",
                column.format and f"written as {column.format}",
                column.description,
            )
            rows.append((table.name, column.name, column.type, "; ".join(str(fact) for fact in facts if fact)))
    return _columns(rows)


def _columns(rows: Sequence[Sequence[str]]) -> str:
    return aligned([(column, False) for column in zip(*rows, strict=True)])
