"""The ledger: an append-only record of budgets, charges and releases, which refuses to overspend."""

from __future__ import annotations

import hashlib
import json
import math
import shlex
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

from dither.budget.cost import SYMBOLS, Cost, show
from dither.budget.store import Store
from dither.errors import OverBudget, Refusal

#: The account of the whole data set.
DATA = "data"
OWNER = "owner"
_FINEST = 10**450


@dataclass(frozen=True)
class Request:
    """What was asked and by whom. An `id` is bound to this caller and this exact content."""

    content: Mapping[str, Any]
    caller: str = OWNER
    id: str | None = None


@dataclass(frozen=True)
class Balance:
    account: str
    step: int
    time: str
    budget: Cost
    spent: Cost
    last_charge: int
    #: Why the budget was set; None where a charge made this balance.
    reason: str | None

    @property
    def remaining(self) -> Cost:
        return self.budget - self.spent


@dataclass(frozen=True)
class Charge:
    id: int
    time: str
    cost: Cost
    request: Request
    answered: bool
    failure: str | None


class Ledger:
    def __init__(self, path: Path | None) -> None:
        """Refer to the ledger at `path`. Every use is refused if it is missing or damaged."""
        self.path = path.resolve() if path else None
        self._store = Store(self.path)

    @classmethod
    def create(cls, path: Path | None, budget: Cost) -> Ledger:
        """Start a ledger in a new file, or with no path in memory."""
        ledger = cls(path)
        with ledger._store.creating() as db:
            _append(db, _opening(DATA, budget, "ledger created"))
        return ledger

    def balance(self, account: str = DATA) -> Balance:
        with self._store.transaction(write=False) as db:
            return self._balances(db, [account])[0]

    def agreed(self, budget: Cost) -> Balance:
        """The data set's balance, provided that `budget` is the one on record."""
        balance = self.balance()
        if balance.budget == budget:
            return balance
        fix = "Restore the recorded budget."
        if budget.currency == balance.budget.currency:
            fix = (
                "Restore the recorded budget, or record the change: dither ledger set-budget "
                f"--{budget.currency} {show(budget.amount)} --delta {show(budget.delta)} "
                f"--reason TEXT --ledger {shlex.quote(str(self.path))}"
            )
        raise Refusal("budget_mismatch", f"The budget given is {budget}, but the ledger records {balance.budget}.", fix)

    def set_budget(self, budget: Cost, reason: str, account: str = DATA) -> None:
        """Record an account's budget, opening the account if it is new. What was spent stays spent."""
        if not (reason.strip() and reason.isprintable()):
            raise Refusal(
                "no_reason", "A change of budget needs a reason, in one line of text.", "Say why, for the record."
            )
        with self._store.transaction(write=True) as db:
            if account != DATA and self._latest(db, account) is None:
                _append(db, _opening(account, budget, reason))
                return
            (old,) = self._balances(db, [account])
            if not budget.covers(old.spent):
                raise Refusal(
                    "budget_below_spent",
                    f"{old.spent} is already spent, so a budget of {budget} would be a false promise.",
                    "To stop further releases, set the budget to what is spent.",
                )
            _append(db, replace(old, step=old.step + 1, time=_now(), budget=budget, reason=reason))

    def charge(self, cost: Cost, request: Request, accounts: Collection[str] = (DATA,)) -> int:
        """Charge every account, or none. When this returns the charge's id, it is on disk.

        Privacy: the balances are read and written under one write lock, so no two callers can spend
        the same remainder; a request id is unique per caller, so it can be charged only once.
        """
        if cost.amount <= 0 or cost.delta < 0 or not accounts:
            raise Refusal("bad_charge", "A charge must be above zero and name an account.")
        names = sorted(set(accounts))
        with self._store.transaction(write=True) as db:
            balances = self._balances(db, names)
            for balance in balances:
                check_affordable(cost, balance)
            time = _now()
            written = db.execute(
                "INSERT INTO charges VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id",
                (time, cost.encode(), json.dumps(names), request.caller, request.id, _content(request)),
            ).fetchall()
            if not written:
                raise Refusal("request_id_reused", "This request id was already charged.", "Use a new id.")
            charge: int = written[0][0]
            for old in balances:
                _append(db, Balance(old.account, old.step + 1, time, old.budget, _sum(old, cost), charge, None))
        return charge

    def record(self, charge: int, *, release: str | None = None, failure: str | None = None) -> None:
        """Store what a charge bought: a release as JSON, or the public text of a failure."""
        with self._store.transaction(write=True) as db:
            db.execute("INSERT INTO outcomes VALUES (?, ?, ?)", (charge, failure, release))

    def turn(self, request: Request) -> AbstractContextManager[None]:
        """Held from before a request is looked up until its outcome is stored, so that repeats wait."""
        if request.id is None:
            return nullcontext()
        return self._store.hold(json.dumps([request.caller, request.id]))

    def earlier(self, request: Request) -> int | None:
        """The charge already made for this caller's request id, if any."""
        if request.id is None:
            return None
        found = self._charges("WHERE caller = ? AND request_id = ?", request.caller, request.id)
        if found and _content(found[0].request) != _content(request):
            raise Refusal(
                "request_id_reused",
                f"This request id belongs to a different request (release {found[0].id}).",
                "Use a new id for a new query, or repeat the earlier request exactly.",
            )
        return found[0].id if found else None

    def release(self, charge: int) -> str | None:
        """The stored release, or None if the charge has none."""
        with self._store.transaction(write=False) as db:
            query = "SELECT release FROM charges LEFT JOIN outcomes ON charge = id WHERE id = ?"
            row = db.execute(query, (charge,)).fetchone() if 0 < charge < 2**63 else None
        if row is None:
            raise Refusal("unknown_release", f"The ledger has no release {charge}.", "To list them: dither ledger")
        stored: str | None = row[0]
        return stored

    def charges(self) -> list[Charge]:
        return self._charges("ORDER BY id")

    def budget_changes(self, account: str = DATA) -> list[Balance]:
        with self._store.transaction(write=False) as db:
            query = "SELECT * FROM balances WHERE account = ? AND reason IS NOT NULL ORDER BY step"
            return [self._unseal(row) for row in db.execute(query, (account,))]

    def _charges(self, clause: str, *values: str) -> list[Charge]:
        with self._store.transaction(write=False) as db:
            rows = db.execute(
                "SELECT id, time, cost, request, caller, request_id, charge IS NOT NULL, failure "
                f"FROM charges LEFT JOIN outcomes ON charge = id {clause}",
                values,
            ).fetchall()
        return [
            Charge(id, time, Cost.decode(cost), Request(json.loads(text), caller, key), ended and not why, why)
            for id, time, cost, text, caller, key, ended, why in rows
        ]

    def _balances(self, db: sqlite3.Connection, accounts: list[str]) -> list[Balance]:
        """Running balances, checked against the newest charge. The time does not grow with history."""
        newest = db.execute("SELECT id, accounts FROM charges ORDER BY id DESC LIMIT 1").fetchone()
        last, charged = (newest[0], json.loads(newest[1])) if newest else (0, [])
        balances = []
        for account in accounts:
            balance = self._latest(db, account)
            if balance is None and account != DATA:
                raise Refusal("unknown_account", f"The ledger has no account {account!r}.")
            if balance is None or balance.last_charge > last or (account in charged) > (balance.last_charge == last):
                raise self._store.damaged("its balance does not match its charges")
            balances.append(balance)
        return balances

    def _latest(self, db: sqlite3.Connection, account: str) -> Balance | None:
        query = "SELECT * FROM balances WHERE account = ? ORDER BY step DESC LIMIT 1"
        row = db.execute(query, (account,)).fetchone()
        return self._unseal(row) if row else None

    def _unseal(self, row: tuple[Any, ...]) -> Balance:
        account, step, time, budget, spent, last_charge, reason, seal = row
        if seal != _seal(row[:-1]):
            raise self._store.damaged("a balance fails its checksum")
        return Balance(account, step, time, Cost.decode(budget), Cost.decode(spent), last_charge, reason)


def check_affordable(cost: Cost, balance: Balance) -> None:
    left = balance.remaining
    if left.covers(cost):
        return
    name, symbol = str(cost.currency), SYMBOLS[cost.currency]
    if cost.amount > left.amount:
        asked, has, whole = cost.amount, left.amount, balance.budget.amount
    else:
        name, symbol, asked, has, whole = "delta", "δ", cost.delta, left.delta, balance.budget.delta
    ways = [f"ask with --{name} {show(has)}"] if left.amount else []
    if balance.last_charge:
        ways.append(f"read an earlier answer again: dither ledger show {balance.last_charge}")
    fix = ", or ".join(ways)
    error = OverBudget(
        "over_budget",
        f"This costs {symbol} = {show(asked)} and {show(has)} of {show(whole)} remains. Nothing was charged.",
        fix[:1].upper() + fix[1:],
    )
    error.remaining = left
    raise error


def _sum(old: Balance, cost: Cost) -> Cost:
    """Exact, unless many unlike denominators would make it grow without limit. Then it is rounded up."""

    def short(amount: Fraction, most: Fraction) -> Fraction:
        return amount if amount.denominator <= _FINEST else min(Fraction(math.ceil(amount * _FINEST), _FINEST), most)

    spent = old.spent + cost
    return Cost(spent.currency, short(spent.amount, old.budget.amount), short(spent.delta, old.budget.delta))


def _opening(account: str, budget: Cost, reason: str) -> Balance:
    return Balance(account, 0, _now(), budget, Cost(budget.currency, Fraction(0)), 0, reason)


def _append(db: sqlite3.Connection, new: Balance) -> None:
    row = (
        new.account,
        new.step,
        new.time,
        new.budget.encode(),
        new.spent.encode(),
        new.last_charge,
        new.reason,
    )
    db.execute("INSERT INTO balances VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, _seal(row)))


def _seal(row: tuple[Any, ...]) -> str:
    """Catches accidents and hand edits. It is no defence against someone who may write the file."""
    return hashlib.sha256(json.dumps(row, default=repr).encode()).hexdigest()[:16]


def _content(request: Request) -> str:
    return json.dumps(request.content, sort_keys=True)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
