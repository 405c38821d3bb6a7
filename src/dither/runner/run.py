"""The one path: plan, charge, measure, record."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from dither.budget.ledger import OWNER, Ledger, Request, check_affordable
from dither.compiler.expressions import Evaluate
from dither.compiler.plan import Plan
from dither.compiler.planner import plan_query
from dither.compiler.pricing import Terms, check_large_enough
from dither.engines.base import Engine
from dither.engines.snapshot import Snapshot, snapshot
from dither.errors import DitherError, Refusal
from dither.noise.coins import RandomSource
from dither.policy.model import Policy
from dither.results.release import Release
from dither.results.stored import stored_release
from dither.runner import explaining
from dither.runner.measuring import draw
from dither.runner.tabulating import tabulate

_MAX_REQUEST_ID = 200


@dataclass(frozen=True)
class Runner:
    """Internal. `Database` binds it to the system's generator; nothing public takes another source."""

    policy: Policy
    engine: Engine
    ledger: Ledger
    source: RandomSource

    def plan(self, sql: str, terms: Terms) -> Plan:
        return plan_query(sql, terms, self.policy, self.ledger.agreed(self.policy.budget), self.engine.evaluate)

    def answer(self, sql: str, terms: Terms, request_id: str | None = None, caller: str = OWNER) -> Release:
        if request_id is not None and not (
            isinstance(request_id, str) and request_id.isprintable() and 0 < len(request_id) <= _MAX_REQUEST_ID
        ):
            message = f"A request id must be printable text of 1 to {_MAX_REQUEST_ID} characters."
            raise Refusal("bad_request_id", message, "Use a name such as 'march-payroll'.")
        plan = self.plan(sql, terms)
        request = Request({"sql": sql, **terms.to_dict()}, caller, request_id)
        with self.ledger.turn(request):
            earlier = self.ledger.earlier(request)
            return self._fresh(plan, request) if earlier is None else stored_release(self.ledger, earlier)

    def _fresh(self, plan: Plan, request: Request) -> Release:
        """Privacy: the charge is on disk before a row is read, only the call that wrote it draws,
        and no failure refunds it, since whether a query fails is not itself noised."""
        check_affordable(plan.cost, self.ledger.balance())
        check_large_enough(plan.spend)
        if not plan.spend.paid_by(plan.cost):
            raise DitherError("underpriced", "The plan would spend more than its cost.", "Report this.")
        prepared = self.engine.prepare(plan.scan)
        charge = self.ledger.charge(plan.cost, request)
        try:
            with snapshot(plan.scan, prepared) as data:
                release = release_from(plan, data, self.source, self.engine.evaluate)
            release = replace(release, id=charge, publishable=self.ledger.path is not None)
            self.ledger.record(charge, release=json.dumps(release.to_dict()))
        except DitherError as error:
            failure = error
        except Exception as error:  # Its text or its traceback could hold exact totals.
            failure = DitherError(
                "internal", f"The query failed inside Dither ({type(error).__name__}).", "Report this."
            )
        else:
            return release
        if not isinstance(failure, Refusal):  # A refusal here is the ledger's own.
            self.ledger.record(charge, failure=failure.message)
        raise DitherError(failure.code, f"{failure.message} The charge of {plan.cost} stands.", failure.fix)


def release_from(plan: Plan, data: Snapshot, source: RandomSource, evaluate: Evaluate) -> Release:
    """One draw, with no ledger behind it. Trials on made-up rows call this many times on one snapshot."""
    drawn = draw(plan, data, source)
    table = tabulate(plan, drawn, evaluate)
    notes, method = explaining.notes(plan, drawn, table), explaining.method(plan, drawn)
    return Release(None, plan.sql, table.columns, plan.cost, plan.confidence, notes, method, publishable=False)
