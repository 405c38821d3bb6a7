"""Releases kept in a ledger."""

from __future__ import annotations

import json

from dither.budget.ledger import Ledger
from dither.errors import DitherError
from dither.results.release import Release


def stored_release(ledger: Ledger, charge: int) -> Release:
    stored = ledger.release(charge)
    if stored is None:
        raise DitherError(
            "no_answer",
            f"Request {charge} was charged, but the call that ran it failed or was stopped before it had an answer.",
            "A charge buys one draw and is not refunded. To ask again, at a new cost, use a new request id.",
        )
    return Release.from_dict(json.loads(stored))
