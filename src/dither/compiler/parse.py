"""From text to one SELECT. Whatever is not listed is refused."""

from __future__ import annotations

import logging
from collections.abc import Collection

import sqlglot
from sqlglot import exp

from dither.compiler.expressions import too_complex
from dither.errors import Refusal, clip
from dither.policy.model import Policy

MAX_SQL_LENGTH = 100_000

_CLAUSE_NAMES = {"joins": "JOIN", "windows": "WINDOW", "with_": "WITH"}

# sqlglot logs a warning about statements that it cannot parse, which are refused here anyway.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def parse_select(sql: str, policy: Policy) -> exp.Select:
    example = next(table.name for table in policy.tables if not table.public)
    fix = f"Write one SELECT of aggregates, such as: SELECT COUNT(*) FROM {example}"
    if not isinstance(sql, str) or "\0" in sql or sql.encode(errors="replace").decode() != sql:
        raise Refusal("bad_sql", "The query must be plain text.", fix)
    if len(sql) > MAX_SQL_LENGTH:
        raise Refusal("too_large", f"The query is longer than {MAX_SQL_LENGTH:,} characters.", "Shorten it.")
    try:
        parsed = sqlglot.parse(sql, dialect="duckdb")
    except Exception as error:  # On odd text, sqlglot's builders raise errors of every kind.
        raise _unreadable(error) from None
    statements = [each for each in parsed if each is not None and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        problem = "holds more than one statement" if statements else "is empty"
        raise Refusal("not_one_statement", f"The query {problem}.", fix)
    select = statements[0]
    if isinstance(select, exp.SetOperation):
        message = f"The outermost query must be a SELECT, not {select.key.upper()}."
        raise Refusal("unsupported", message, "Put the rows together in a subquery, or ask for each part in a report.")
    if not isinstance(select, exp.Select):
        raise Refusal("unsupported", f"Only SELECT can be answered, not {select.key.upper()}.", fix)
    return select


def check_clauses(select: exp.Select, clauses: Collection[str]) -> None:
    for clause, value in select.args.items():
        if value and clause not in clauses:
            name = _CLAUSE_NAMES.get(clause, clause.upper())
            raise Refusal("unsupported", f"{name} is not supported here.", "docs/sql.md lists what is.")


def is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() == "mean" and len(node.expressions) == 1
    wrapped = isinstance(node, exp.Filter | exp.WithinGroup | exp.IgnoreNulls)
    return wrapped or (isinstance(node, exp.AggFunc) and not isinstance(node, exp.Grouping | exp.GroupingId))


def allow(node: exp.Expr, parts: Collection[str]) -> None:
    """Refuse a node that carries anything besides `parts`, rather than answer without it."""
    if any(value and part not in parts for part, value in node.args.items()):
        raise unsupported(node)


def unsupported(node: exp.Expr, fix: str = "docs/sql.md lists what is.") -> Refusal:
    return Refusal("unsupported", f"{text_of(node)} is not supported.", fix)


def text_of(node: exp.Expr) -> str:
    try:
        return clip(node.sql(dialect="duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE), 120)
    except Exception:  # Some nodes that sqlglot parses it cannot print.
        return node.key.upper()


def _unreadable(error: Exception) -> Refusal:
    if any(isinstance(each, RecursionError) for each in (error, error.__context__)):
        return too_complex()
    where = ""
    if isinstance(error, sqlglot.ParseError) and error.errors:
        first = error.errors[0]
        where = f' near "{clip(first["highlight"], 40)}" (line {first["line"]}, column {first["col"]})'
    return Refusal(
        "bad_sql",
        f"The query is not valid SQL{where}.",
        "Check its brackets and quotes: \"double\" around names with spaces, 'single' around text.",
    )
