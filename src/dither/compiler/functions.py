"""Every function that can run on a row, declared once: its types, its guard and its range rule.

Privacy: an error raised by one row would tell the caller that the row exists, whatever its text. So
every function is total. Each may assume, and must keep true, that numbers are finite, integers are
below 2^63 in size and dates lie in the years 1 to 9999. Where that needs a guard, the guard turns an
argument into NULL before the operation sees it, so it holds in any order of evaluation.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dither.compiler import ranges as r
from dither.policy.model import Type

#: Stands for one type shared by all the arguments so marked.
T: Literal["same"] = "same"
Template = str | Callable[[list[str]], str]


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    takes: tuple[Type | Literal["same"], ...]
    gives: Type | Literal["same"]
    #: Standard SQL over {0}, {1}, ...; None where there is none, and each dialect spells it.
    sql: Template | None
    range: r.Rule | None = None
    guard: str | None = None
    #: The argument that becomes NULL where the guard does not hold.
    guarded: int = 0
    #: Whether the last type in `takes` may repeat.
    variadic: bool = False

    def __repr__(self) -> str:
        return self.name


def _listed(name: str) -> Template:
    return lambda args: f"{name}({', '.join(args)})"


def _chained(operator: str) -> Template:
    return lambda args: f"({f' {operator} '.join(args)})"


def _case(args: list[str]) -> str:
    whens = " ".join(f"WHEN {when} THEN {then}" for when, then in zip(args[:-1:2], args[1::2], strict=True))
    return f"CASE {whens} ELSE {args[-1]} END"


F = Function
INT: Type = "integer"
NUM: Type = "number"
TEXT: Type = "text"
BOOL: Type = "boolean"
DATE: Type = "date"
TIME: Type = "time"
STAMP: Type = "timestamp"

_A, _B = "CAST({0} AS FLOAT8)", "CAST({1} AS FLOAT8)"
_DAYS = "BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'"
_MOMENTS = "BETWEEN TIMESTAMP '0001-01-01 00:00:00' AND TIMESTAMP '9999-12-31 23:59:59.999999'"
_TRUTH = r.fixed(0, 1)
MAX_TEXT = 10_000

#: Its arguments alternate condition and value, and end with the ELSE value.
CASE = F("case", (), T, _case, r.branches)

_LOGIC = [
    F("and", (BOOL,), BOOL, _chained("AND"), _TRUTH, variadic=True),
    F("or", (BOOL,), BOOL, _chained("OR"), _TRUTH, variadic=True),
    F("not", (BOOL,), BOOL, "(NOT {0})", _TRUTH),
    *(F(sign, (T, T), BOOL, f"({{0}} {sign} {{1}})", _TRUTH) for sign in ("=", "<>", "<", "<=", ">", ">=")),
    F("is", (T, T), BOOL, "({0} IS NOT DISTINCT FROM {1})", _TRUTH),
    F("is_null", (T,), BOOL, "({0} IS NULL)", _TRUTH),
    F("in", (T, T), BOOL, lambda args: f"({args[0]} IN ({', '.join(args[1:])}))", _TRUTH, variadic=True),
    F("coalesce", (T,), T, _listed("COALESCE"), r.hull, variadic=True),
    F("nullif", (T, T), T, "CASE WHEN {0} = {1} THEN NULL ELSE {0} END", r.first),
    F("least", (T,), T, _listed("LEAST"), r.hull, variadic=True),
    F("greatest", (T,), T, _listed("GREATEST"), r.hull, variadic=True),
    F("at_most", (T, T), T, "LEAST({0}, {1})", r.at_most),
    F("at_least", (T, T), T, "GREATEST({0}, {1})", r.at_least),
]

_ARITHMETIC = [
    F("+", (INT, INT), INT, "({0} + {1})", r.add, f"abs({_A} + {_B}) < 9.2e18"),
    F("+", (NUM, NUM), NUM, "({0} + {1})", r.add, "abs({0} / 2 + {1} / 2) < 8e307"),
    F("-", (INT, INT), INT, "({0} - {1})", r.subtract, f"abs({_A} - {_B}) < 9.2e18"),
    F("-", (NUM, NUM), NUM, "({0} - {1})", r.subtract, "abs({0} / 2 - {1} / 2) < 8e307"),
    F("*", (INT, INT), INT, "({0} * {1})", r.multiply, f"abs({_A} * {_B}) < 9.2e18"),
    F("*", (NUM, NUM), NUM, "({0} * {1})", r.multiply, "abs({0}) < 1e308 / GREATEST(abs({1}), 1)"),
    F("square", (INT,), INT, "({0} * {0})", r.square, "abs({0}) < 3000000000"),
    F("square", (NUM,), NUM, "({0} * {0})", r.square, "abs({0}) < 1e154"),
    F("/", (NUM, NUM), NUM, "({0} / {1})", r.divide, "abs({0}) < 1e308 * LEAST(abs({1}), 1)", guarded=1),
    F("//", (INT, INT), INT, None, r.whole_divide, "{1} <> 0", guarded=1),
    F("%", (INT, INT), INT, "({0} % {1})", r.remainder(1), "{1} <> 0", guarded=1),
    F("%", (NUM, NUM), NUM, "({0} % {1})", r.remainder(0), "{1} <> 0", guarded=1),
    *(F("negate", (kind,), kind, "(- {0})", r.negate) for kind in (INT, NUM)),
    *(F("abs", (kind,), kind, "abs({0})", r.absolute) for kind in (INT, NUM)),
    F("sign", (NUM,), INT, "CAST(sign({0}) AS BIGINT)", r.rising(np.sign)),
    F("floor", (NUM,), NUM, "floor({0})", r.rising(np.floor)),
    F("ceil", (NUM,), NUM, "ceil({0})", r.rising(np.ceil)),
    F("round", (NUM,), NUM, "round({0})", r.rounded),
    F("round_to", (NUM, INT), NUM, None, r.rounded, "abs({0}) < 1e270 AND abs({1}) <= 30"),
    F("sqrt", (NUM,), NUM, "sqrt({0})", r.rising(lambda x: np.sqrt(np.maximum(x, 0))), "{0} >= 0"),
    F("exp", (NUM,), NUM, "exp({0})", r.rising(np.exp), "{0} < 709"),
    F("ln", (NUM,), NUM, "ln({0})", r.rising(np.log), "{0} > 0"),
    F("log10", (NUM,), NUM, "log10({0})", r.rising(np.log10), "{0} > 0"),
    F("log2", (NUM,), NUM, "log2({0})", r.rising(np.log2), "{0} > 0"),
    F(
        "power",
        (NUM, NUM),
        NUM,
        "power({0}, {1})",
        r.power,
        "({0} >= 0 OR {1} = floor({1})) AND ({0} <> 0 OR {1} >= 0) AND abs({1}) < 1e300 "
        "AND {1} * ln(abs(CASE WHEN {0} <> 0 THEN {0} ELSE 1 END)) < 709",
    ),
]

_TEXT = [
    F("lower", (TEXT,), TEXT, "lower({0})"),
    F("upper", (TEXT,), TEXT, "upper({0})"),
    F("trim", (TEXT,), TEXT, "trim({0})"),
    F("length", (TEXT,), INT, "length({0})", r.fixed(0, np.inf)),
    F("||", (TEXT, TEXT), TEXT, "({0} || {1})", None, f"length({{0}}) + length({{1}}) <= {MAX_TEXT}"),
    F("substring", (TEXT, INT, INT), TEXT, None),
    F("left", (TEXT, INT), TEXT, None),
    F("right", (TEXT, INT), TEXT, None),
    # The pattern is a regular expression that the compiler wrote, matched in linear time.
    F("matches", (TEXT, TEXT), BOOL, None, _TRUTH),
]

_PARTS = {"quarter": (1, 4), "month": (1, 12), "week": (1, 53), "day": (1, 31), "doy": (1, 366)}
_PARTS |= {"dow": (0, 6), "isodow": (1, 7)}
DATE_UNITS = ("year", "quarter", "month", "week", "day")

_DATES = [
    F("year", (DATE,), INT, "EXTRACT(year FROM {0})", r.rising(r.year)),
    *(F(part, (DATE,), INT, f"EXTRACT({part} FROM {{0}})", r.fixed(*ends)) for part, ends in _PARTS.items()),
    F("hour", (TIME,), INT, "EXTRACT(hour FROM {0})", r.fixed(0, 23)),
    *(F(part, (TIME,), INT, f"EXTRACT({part} FROM {{0}})", r.fixed(0, 59)) for part in ("minute", "second")),
    # 1 January of the year 1 is a Monday, so no start of a week falls outside the calendar.
    *(F(f"start_of_{unit}", (DATE,), DATE, f"CAST(date_trunc('{unit}', {{0}}) AS DATE)") for unit in DATE_UNITS),
    F("-", (DATE, DATE), INT, "({0} - {1})", r.subtract),
    # These three may step outside the calendar, so the compiler wraps them in `in_calendar`.
    F("add_days", (DATE, INT), DATE, "({0} + CAST({1} AS INTEGER))", r.add, "abs({1}) < 4000000", guarded=1),
    F("add_months", (STAMP, INT), STAMP, None, None, "abs({1}) < 130000", guarded=1),
    F("add_seconds", (STAMP, INT), STAMP, None, None, "abs({1}) < 400000000000", guarded=1),
    F("in_calendar", (DATE,), DATE, "{0}", r.first, f"{{0}} {_DAYS}"),
    F("in_calendar", (STAMP,), STAMP, "{0}", r.first, f"{{0}} {_MOMENTS}"),
]

_CASTS = [
    F("as_number", (INT,), NUM, _A, r.first),
    F("as_integer", (NUM,), INT, "CAST({0} AS BIGINT)", r.rising(np.rint), "abs({0}) < 9.2e18"),
    F("as_integer", (BOOL,), INT, "CAST(CAST({0} AS INTEGER) AS BIGINT)", _TRUTH),
    *(F("as_boolean", (kind,), BOOL, "({0} <> 0)", _TRUTH) for kind in (INT, NUM)),
    F("as_date", (STAMP,), DATE, "CAST({0} AS DATE)", r.rising(np.floor)),
    F("as_time", (STAMP,), TIME, "CAST({0} AS TIME)"),
    F("as_timestamp", (DATE,), STAMP, "CAST({0} AS TIMESTAMP)", r.first),
    F("as_text", (T,), TEXT, "CAST({0} AS VARCHAR)"),
    # Text that does not spell a value of the type gives NULL, as a cell of a CSV file does.
    *(F(f"parse_{kind}", (TEXT,), kind, None) for kind in (INT, NUM, BOOL, DATE, TIME, STAMP)),
]

FUNCTIONS: dict[str, list[Function]] = {}
for _function in (*_LOGIC, *_ARITHMETIC, *_TEXT, *_DATES, *_CASTS):
    FUNCTIONS.setdefault(_function.name, []).append(_function)
