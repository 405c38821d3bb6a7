"""Write the compiler's expressions as SQL. No text of the caller's is used."""

from __future__ import annotations

from collections.abc import Mapping

from dither.compiler.expressions import Call, Expr, Field, Literal, Slot
from dither.engines.base import Dialect


class Projection:
    """Expressions over one source.

    A guard mentions its arguments more than once, which would double the text at each level of
    nesting. So such an argument is computed in an inner SELECT and mentioned by name.
    """

    def __init__(self, dialect: Dialect, columns: Mapping[Field, str] | Mapping[Slot, str]) -> None:
        self._dialect = dialect
        self._columns: dict[Expr, str] = dict(columns.items())
        self._layers: list[list[str]] = []
        self._named: dict[Expr, tuple[str, int]] = {}

    def sql(self, expr: Expr) -> str:
        return self._write(expr)[0]

    def over(self, source: str) -> str:
        """What to select from, once every expression has been written."""
        for layer in self._layers:
            source = f"SELECT *, {', '.join(layer)} FROM ({source}) AS inner_rows"
        return f"({source}) AS source"

    def _write(self, expr: Expr) -> tuple[str, int]:
        """The SQL, and how many inner layers it needs."""
        if isinstance(expr, Literal):
            return literal(self._dialect, expr), 0
        if not isinstance(expr, Call):
            return self._columns[expr], 0
        if expr in self._named:
            return self._named[expr]
        function = expr.function
        template = function.sql or self._dialect.functions[function.name]
        if function.guard and isinstance(template, str):
            argument = f"{{{function.guarded}}}"
            template = template.replace(argument, f"(CASE WHEN {function.guard} THEN {argument} END)")
        written = [
            self._name(arg) if isinstance(template, str) and template.count(f"{{{i}}}") > 1 else self._write(arg)
            for i, arg in enumerate(expr.args)
        ]
        args = [text for text, _ in written]
        text = template.format(*args) if isinstance(template, str) else template(args)
        return text, max(depth for _, depth in written)

    def _name(self, expr: Expr) -> tuple[str, int]:
        text, depth = self._write(expr)
        if isinstance(expr, Call) and expr not in self._named:
            if depth == len(self._layers):
                self._layers.append([])
            name = f"named{len(self._named)}"
            self._layers[depth].append(f"{text} AS {name}")
            self._named[expr] = name, depth + 1
        return self._named.get(expr, (text, depth))


def literal(dialect: Dialect, constant: Literal) -> str:
    value, type = constant.value, dialect.types[constant.type]
    if value is None:
        return f"CAST(NULL AS {type})"
    if isinstance(value, bool):
        return str(value).upper()
    return dialect.text(value) if isinstance(value, str) else f"CAST('{value}' AS {type})"
