"""From text to one SELECT over one table. Whatever is not listed is refused."""

from __future__ import annotations

import logging
from collections.abc import Collection

import sqlglot
from sqlglot import exp

from dither.compiler.expressions import too_complex
from dither.errors import Refusal, clip, suggest
from dither.policy.model import Policy, Table

MAX_SQL_LENGTH = 100_000

_CLAUSES = ("expressions", "from_", "where", "group", "having", "order", "limit", "offset")
_ONE_TABLE = "Write one SELECT of aggregates over one table, such as: SELECT COUNT(*) FROM "

# sqlglot logs a warning about statements that it cannot parse, which are refused here anyway.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def parse_select(sql: str, policy: Policy) -> tuple[exp.Select, Table]:
    fix = _ONE_TABLE + policy.tables[0].name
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
    if not isinstance(select, exp.Select):
        raise Refusal("unsupported", f"Only SELECT can be answered, not {select.key.upper()}.", fix)
    for clause, value in select.args.items():
        if value and clause not in _CLAUSES:
            name = {"joins": "JOIN", "windows": "WINDOW", "with_": "WITH"}.get(clause, clause.upper())
            raise Refusal("unsupported", f"{name} is not supported.", fix)
    return select, _table(select, policy, fix)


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


def _table(select: exp.Select, policy: Policy, fix: str) -> Table:
    source = select.args["from_"].this if select.args.get("from_") else None
    if source is None:
        raise Refusal("unknown_table", "The query has no FROM.", fix)
    if not (isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)):
        message = f"FROM must name a table of the policy, not a file, function or subquery: {text_of(source)}."
        raise Refusal("unsupported", message, fix)
    table = policy.table(source.name)
    if table is None or source.db:
        known = suggest(source.name, (each.name for each in policy.tables), "tables")
        raise Refusal("unknown_table", f"The policy has no table {text_of(source)}.", known)
    allow(source, ("this", "alias"))
    if source.args.get("alias"):
        allow(source.args["alias"], ("this",))
    return table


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
