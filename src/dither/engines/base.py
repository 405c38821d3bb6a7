"""What the runner needs of an engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from dither.compiler.expressions import Expr, Field, Row, Slot
from dither.compiler.plan import Scan
from dither.policy.model import Type, Value


@dataclass(frozen=True)
class Dialect:
    """An engine's spellings. Guards and all privacy logic are shared, and are not its business."""

    types: Mapping[Type, str]
    #: A 128-bit integer, or a decimal type as wide.
    wide: str
    #: Templates for the functions that have no standard SQL.
    functions: Mapping[str, str]
    #: An expression whose value is the given text, in which that text cannot act as SQL.
    text: Callable[[str], str]
    #: A SELECT of public values, with each row's position, from zero, as `position`.
    table: Callable[[Mapping[Slot, list[Value]]], str]


@dataclass(frozen=True)
class Relation:
    """A private table: `sql` selects `person`, NULL where there is none, and the columns named."""

    sql: str
    columns: Mapping[Field, str]


class Session(Protocol):
    """One view of the data. Every statement in it sees the same rows."""

    def keep(self, sql: str) -> str:
        """Something to put after FROM for this SELECT, which several statements will read."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...


@dataclass(frozen=True)
class Prepared:
    """A scan whose source was found. No row has been read yet."""

    dialect: Dialect
    relation: Relation
    session: Callable[[], AbstractContextManager[Session]]


class Engine(Protocol):
    def prepare(self, scan: Scan) -> Prepared:
        """Refuse, from names and types alone, a source that is missing or lacks a column."""

    def evaluate(self, exprs: list[Expr], columns: Mapping[Slot, list[Value]]) -> list[Row]:
        """Compute expressions over public values."""
