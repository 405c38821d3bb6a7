"""Dither: publish statistics about people without exposing any of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dither.budget.cost import Budget, Cost
from dither.errors import DitherError, NoiseWarning, OverBudget, Refusal
from dither.results.quote import Quote
from dither.results.release import Release
from dither.results.report import Report

if TYPE_CHECKING:
    from dither.runner.database import Database, open, protect

__all__ = [
    "Budget",
    "Cost",
    "Database",
    "DitherError",
    "NoiseWarning",
    "OverBudget",
    "Quote",
    "Refusal",
    "Release",
    "Report",
    "open",
    "protect",
]


def __getattr__(name: str) -> Any:
    """The engine takes a third of a second to import, so commands that need none do without it."""
    if name not in __all__:
        raise AttributeError(f"module 'dither' has no attribute {name!r}")
    from dither.runner import database

    return getattr(database, name)
