"""`Database`: the public way to ask."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dither.budget.cost import Budget, Cost, Number
from dither.budget.ledger import Ledger
from dither.compiler.pricing import Terms
from dither.engines.duck.engine import DuckDB
from dither.errors import DitherError, Refusal
from dither.noise.coins import system_source
from dither.policy.model import Policy
from dither.policy.reader import load_policy
from dither.results.release import Release, plain
from dither.results.stored import stored_release
from dither.runner.run import Runner


class Database:
    """Private tables and their ledger. Get one from `dither.open` or `dither.protect`."""

    def __init__(self, policy: Policy, ledger: Ledger, frames: Mapping[str, Any] | None = None) -> None:
        ledger.agreed(policy.budget)
        self._runner = Runner(policy, DuckDB(frames), ledger, system_source)

    def query(
        self,
        sql: str,
        epsilon: Number | None = None,
        *,
        delta: Number | None = None,
        rho: Number | None = None,
        request_id: str | None = None,
        confidence: float = 0.95,
    ) -> Release:
        """Answer one aggregate query, and charge the ledger for it.

        `epsilon` (or `rho`, under a rho budget) covers the whole query. `delta` is the most that it
        may use; by default, the same share of the budget's delta as of its epsilon. Repeating a
        request with its `request_id` returns the stored release and costs nothing.
        """
        try:
            return self._runner.answer(sql, Terms.of(epsilon, delta, rho, confidence), request_id)
        except DitherError as error:
            with contextlib.suppress(Refusal):
                error.remaining = self.remaining
            raise

    @property
    def remaining(self) -> Cost:
        """What is left of the budget, as exact fractions."""
        return self._runner.ledger.balance().remaining

    def stored(self, id: int) -> Release:
        """An earlier release, free."""
        return stored_release(self._runner.ledger, id)

    def schema(self) -> dict[str, Any]:
        """The tables and columns that queries may name, as the policy declares them."""
        return {
            table.name: {
                "person": table.person.name,
                "max_rows_per_person": table.max_rows_per_person,
                "expected_people": table.expected_people,
                "description": table.description,
                "columns": {
                    column.name: {
                        "type": column.type,
                        "keys": column.keys and [plain(key) for key in column.keys],
                        "bounds": column.bounds and [plain(end) for end in column.bounds],
                        "max_total_per_person": column.max_total_per_person,
                        "description": column.description,
                    }
                    for column in table.columns
                },
            }
            for table in self._runner.policy.tables
        }


def open(policy: str | os.PathLike[str] = "dither.toml") -> Database:
    """Open a policy. Its ledger must exist, and agree with it about the budget."""
    loaded = load_policy(Path(policy))
    return Database(loaded, Ledger(loaded.ledger))


def protect(
    tables: Mapping[str, Any],
    *,
    person: str,
    budget: Budget,
    ledger: str | os.PathLike[str],
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    max_rows_per_person: int | None = None,
) -> Database:
    """Protect pandas, Polars or Arrow frames, by name.

    `columns` declares keys, bounds and the like, as a policy does. `ledger` is a file, which is made
    the first time, or ":memory:" for trials whose releases are marked as not for publication.
    """
    from dither.policy.frames import read_frames

    if not isinstance(budget, Cost):
        raise Refusal("bad_policy", "budget must be a Budget.", "For example: budget=dither.Budget(epsilon=3)")
    if not isinstance(ledger, str | os.PathLike) or not os.fspath(ledger):
        raise Refusal("bad_policy", "ledger must name a file.", 'For a trial only, use ledger=":memory:".')
    declared, frames = read_frames(tables, person, columns or {}, max_rows_per_person)
    path = None if ledger == ":memory:" else Path(ledger)
    return Database(Policy(budget, declared, path), _ledger_at(path, budget), frames)


def _ledger_at(path: Path | None, budget: Cost) -> Ledger:
    if path is None:
        return Ledger.create(None, budget)
    if not os.path.lexists(path):
        try:
            created = Ledger.create(path, budget)
            print(f"Created a ledger with a budget of {budget} at {created.path}", file=sys.stderr)
        except Refusal as refusal:
            if refusal.code != "ledger_exists":  # Another process may have made it just now.
                raise
    return Ledger(path)
