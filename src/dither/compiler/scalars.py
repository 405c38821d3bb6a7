"""Translate sqlglot's scalar nodes into the compiler's expressions, by an allow-list."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from sqlglot import exp

from dither.compiler.calls import call, case, cast, condition
from dither.compiler.expressions import NULL, Call, Evaluate, Expr, Literal, leaves
from dither.compiler.functions import DATE_UNITS
from dither.compiler.parse import allow, text_of, unsupported
from dither.errors import Refusal
from dither.policy.model import Type
from dither.policy.values import MAX_INTEGER, as_type

#: Nodes whose arguments go straight to the function of that name.
_DIRECT: dict[type[exp.Expr], str] = {
    exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
    exp.NullSafeEQ: "is", exp.Coalesce: "coalesce", exp.Nullif: "nullif",
    exp.Div: "/", exp.IntDiv: "//", exp.Mod: "%", exp.Pow: "power", exp.Neg: "negate",
    exp.Abs: "abs", exp.Sign: "sign", exp.Floor: "floor", exp.Ceil: "ceil",
    exp.Sqrt: "sqrt", exp.Exp: "exp", exp.Ln: "ln",
    exp.Lower: "lower", exp.Upper: "upper", exp.Length: "length", exp.Left: "left", exp.Right: "right",
}  # fmt: skip
_DATE_PARTS: dict[type[exp.Expr], str] = {
    exp.Year: "year", exp.Quarter: "quarter", exp.Month: "month", exp.Week: "week", exp.WeekOfYear: "week",
    exp.Day: "day", exp.DayOfMonth: "day", exp.DayOfYear: "doy", exp.DayOfWeek: "dow",
    exp.DayOfWeekIso: "isodow", exp.Hour: "hour", exp.Minute: "minute", exp.Second: "second",
}  # fmt: skip
_TYPES: dict[str, Type] = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "INT", "BIGINT"), "integer"),
    **dict.fromkeys(("FLOAT", "DOUBLE", "DECIMAL"), "number"),
    **dict.fromkeys(("TEXT", "VARCHAR", "CHAR"), "text"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMPNTZ", "DATETIME"), "timestamp"),
    "BOOLEAN": "boolean", "DATE": "date", "TIME": "time",
}  # fmt: skip
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_EXACT = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MAX_PATTERN = 1000


@dataclass(frozen=True)
class Translator:
    #: Gives the meaning of a column or an aggregate in this clause, and None for any other node.
    resolve: Callable[[exp.Expr], Expr | None]
    evaluate: Evaluate

    def __call__(self, node: exp.Expr) -> Expr:
        expr = self.resolve(node) or self._translate(node)
        if isinstance(expr, Call) and next(leaves(expr), None) is None:
            return self._constant(expr)
        return expr

    def _constant(self, expr: Call) -> Literal:
        """Constants add and multiply as decimals, so that 0.06 + 0.01 equals a cell of 0.07."""
        name, values = expr.function.name, [getattr(arg, "value", None) for arg in expr.args]
        if expr.type in ("integer", "number") and all(type(value) in (int, float) for value in values):
            exact = [Fraction(str(value)) for value in values]
            result = -exact[0] if name == "negate" else _EXACT[name](*exact) if name in _EXACT else None
            if result is not None and abs(result) < 9e18:
                return Literal(int(result) if expr.type == "integer" else float(result), expr.type)
        return Literal(self.evaluate([expr], {})[0][0], expr.type)

    def _translate(self, node: exp.Expr) -> Expr:
        if type(node) in _DIRECT:
            return call(_DIRECT[type(node)], *self._args(node))
        if type(node) in _DATE_PARTS:
            allow(node, ("this", "zero_based"))
            return _date_part(_DATE_PARTS[type(node)], self(node.this), node)
        match node:
            case exp.Paren():
                return self(node.this)
            case exp.Literal():
                return _literal(node)
            case exp.Boolean():
                return Literal(bool(node.this), "boolean")
            case exp.Null():
                return NULL
            case exp.Cast():
                return self._cast(node)
            case exp.Subquery() | exp.Select() | exp.Exists() | exp.Window():
                raise unsupported(
                    node,
                    "Over rows, a subquery or window could let one person change another's row. "
                    "Over aggregates, compute it from the release.",
                )
        translated = self._logic(node) or self._arithmetic(node) or self._text(node) or self._dates(node)
        if translated is None:
            raise unsupported(node)
        return translated

    def _args(self, node: exp.Expr, *more: str) -> list[Expr]:
        """All of a node's arguments. Flags that only record the dialect are passed over."""
        allow(node, ("this", "expression", "expressions", "safe", "is_nvl", "is_null", *more))
        children = [node.args.get(part) for part in ("this", "expression", *more)] + node.expressions
        return [self(child) for child in children if isinstance(child, exp.Expr)]

    def _logic(self, node: exp.Expr) -> Expr | None:
        match node:
            case exp.And() | exp.Or():
                return call(node.key, *(condition(self(part)) for part in node.flatten()))
            case exp.Not():
                return call("not", condition(self(node.this)))
            case exp.NullSafeNEQ():
                return call("not", call("is", *self._args(node)))
            case exp.Is():
                value, other = self._args(node, "negate")
                return _negated(node, call("is_null", value) if other == NULL else call("is", value, other))
            case exp.In():
                return call("in", *self._args(node))
            case exp.Between():
                value, low, high = self._args(node, "low", "high")
                return call("and", call(">=", value, low), call("<=", value, high))
            case exp.If():
                when, then, *otherwise = self._args(node, "true", "false")
                return case([(when, then)], otherwise[0] if otherwise else NULL)
            case exp.Case():
                subject = self(node.this) if node.this else None
                pairs = [(self(branch.this), self(branch.args["true"])) for branch in node.args["ifs"]]
                branches = [(call("=", subject, when) if subject else when, then) for when, then in pairs]
                return case(branches, self(node.args["default"]) if node.args.get("default") else NULL)
            case exp.Least() | exp.Greatest():
                args = sorted(self._args(node, "ignore_nulls"), key=_is_constant)
                if len(args) < 2 or not _is_constant(args[-1]):
                    return call(node.key, *args)
                rest = args[0] if len(args) == 2 else call(node.key, *args[:-1])
                return call("at_most" if node.key == "least" else "at_least", rest, args[-1])
        return None

    def _arithmetic(self, node: exp.Expr) -> Expr | None:
        match node:
            case exp.Add() | exp.Sub():
                sign = 1 if isinstance(node, exp.Add) else -1
                if isinstance(node.expression, exp.Interval):
                    return self._shift(self(node.this), node.expression, sign)
                left, right = self._args(node)
                if (left.type, right.type) == ("date", "integer"):
                    return _add_days(left, right if sign > 0 else call("negate", right))
                return call("+" if sign > 0 else "-", left, right)
            case exp.Mul():
                left, right = self._args(node)
                return call("square", left) if left == right else call("*", left, right)
            case exp.Round():
                args = self._args(node, "decimals")
                return call("round", args[0]) if args[1:] in ([], [Literal(0, "integer")]) else call("round_to", *args)
            case exp.Log():
                *base, value = self._args(node)
                if base in ([], [Literal(10, "integer")], [Literal(2, "integer")]):
                    return call("log2" if base == [Literal(2, "integer")] else "log10", value)
                return call("/", call("ln", value), call("ln", base[0]))
        return None

    def _text(self, node: exp.Expr) -> Expr | None:
        match node:
            case exp.Trim() if not node.expression:
                return call("trim", *self._args(node))
            case exp.DPipe():
                return call("||", *(cast(arg, "text") for arg in self._args(node)))
            case exp.Concat():
                parts = [
                    call("coalesce", cast(arg, "text"), Literal("", "text")) for arg in self._args(node, "coalesce")
                ]
                while len(parts) > 1:
                    parts[:2] = [call("||", *parts[:2])]
                return parts[0]
            case exp.Substring() if node.args.get("start"):
                text, start, *length = self._args(node, "start", "length")
                return call("substring", text, start, length[0] if length else Literal(MAX_INTEGER, "integer"))
            case exp.Like() | exp.ILike():
                text, pattern = self._args(node, "negate")
                if not (isinstance(pattern, Literal) and isinstance(pattern.value, str)):
                    raise unsupported(node, "The pattern must be text in single quotes.")
                if len(pattern.value) > _MAX_PATTERN:
                    raise Refusal("too_large", f"A pattern is over {_MAX_PATTERN} characters.", "Shorten it.")
                regex = "".join({"%": ".*", "_": "."}.get(c) or f"\\x{{{ord(c):x}}}" for c in pattern.value)
                flags = "(?si)" if isinstance(node, exp.ILike) else "(?s)"
                return _negated(node, call("matches", text, Literal(flags + regex, "text")))
        return None

    def _dates(self, node: exp.Expr) -> Expr | None:
        match node:
            case exp.Extract():
                return _date_part(node.name.lower(), self(node.expression), node)
            case exp.Anonymous(name=name, expressions=[exp.Literal() as part, value]) if name.lower() == "date_part":
                return _date_part(part.name.lower(), self(value), node)
            case exp.Date():
                allow(node, ("this",))
                return cast(self(node.this), "date") if node.this else None
            case exp.TimestampTrunc() | exp.DateTrunc() if node.text("unit").lower() in DATE_UNITS:
                allow(node, ("this", "unit", "input_type_preserved"))
                return call(f"start_of_{node.text('unit').lower()}", cast(self(node.this), "date"))
            case exp.DateDiff() if node.text("unit").lower() in ("day", "days"):
                return call("-", *(cast(self(end), "date") for end in (node.this, node.expression)))
        return None

    def _shift(self, moment: Expr, interval: exp.Interval, sign: int) -> Expr:
        unit = interval.text("unit").lower().removesuffix("s")
        count = interval.this.name if isinstance(interval.this, exp.Literal) else ""
        if unit not in _MONTHS | _SECONDS or not re.fullmatch(r"-?[0-9]{1,9}", count):
            raise unsupported(interval, "Give a whole number and one unit, such as INTERVAL 30 DAY.")
        amount = sign * int(count) * (_MONTHS | _SECONDS)[unit]
        if moment.type == "date" and unit in ("week", "day"):
            return _add_days(moment, Literal(amount // _SECONDS["day"], "integer"))
        name = "add_months" if unit in _MONTHS else "add_seconds"
        shifted = call("in_calendar", call(name, moment, Literal(amount, "integer")))
        return cast(shifted, "date") if moment.type == "date" and unit in _MONTHS else shifted

    def _cast(self, node: exp.Cast) -> Expr:
        allow(node, ("this", "to", "safe"))
        name = getattr(node.to.this, "name", "")
        if name not in _TYPES:
            raise unsupported(node, "Cast to INTEGER, DOUBLE, TEXT, BOOLEAN, DATE, TIME or TIMESTAMP.")
        result = cast(self(node.this), _TYPES[name])
        if name == "DECIMAL" and node.to.expressions:
            places = [self(size.this) for size in node.to.expressions[1:]] or [Literal(0, "integer")]
            return call("round_to", result, places[0])
        return result


def _literal(node: exp.Literal) -> Literal:
    if node.is_string:
        return Literal(as_type(node.this, "text"), "text")
    text = str(node.this)
    type: Type = "integer" if re.fullmatch(r"-?[0-9]{1,19}", text) and abs(int(text)) <= MAX_INTEGER else "number"
    try:
        return Literal(as_type(text, type), type)
    except ValueError:
        raise Refusal("bad_sql", f"{text_of(node)} is not a finite number.", "Use a smaller one.") from None


def _date_part(part: str, value: Expr, node: exp.Expr) -> Expr:
    if part not in _DATE_PARTS.values():
        raise unsupported(node, f"The parts are: {', '.join(dict.fromkeys(_DATE_PARTS.values()))}.")
    wanted: Type = "time" if part in ("hour", "minute", "second") else "date"
    return call(part, cast(value, wanted) if value.type == "timestamp" else value)


def _add_days(date: Expr, days: Expr) -> Expr:
    return call("in_calendar", call("add_days", date, days))


def _negated(node: exp.Expr, expr: Expr) -> Expr:
    return call("not", expr) if node.args.get("negate") else expr


def _is_constant(expr: Expr) -> bool:
    return isinstance(expr, Literal) and expr.value is not None
