"""No row can make a query fail, and range rules hold."""

import datetime as dt
import itertools
import math
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import exact, protect

import dither
from dither.compiler import ranges
from dither.compiler.expressions import Call, Literal, Slot
from dither.compiler.facts import position
from dither.compiler.functions import FUNCTIONS, T
from dither.engines.duck.engine import DuckDB
from dither.policy.model import TYPES

BIG = 2**63 - 1
HOSTILE = {
    "integer": [0, 1, -1, 2, -7, 31, 400, 2**31, -(2**32) - 1, 3_999_999, -129_999, 399 * 10**9, 2**62, BIG, -BIG],
    "number": [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 708.9, 710.0, 5e-324, 1e-200, 9.3e18, 1e154, 1e269,
               1.79e308, -1.79e308],
    "text": ["", " ", "a", "😀é", "7", "true", "9:30", "nan", "1e999", "-9223372036854775808", "infinity",
             "24:00:00", "9999-12-31",
             "2026-02-30", "1000-01-01 00:00:00+99", "8999-12-31T23:59:59-23:59", "9999-12-31 23:59:60", "x" * 9000],
    "boolean": [True, False],
    "date": [dt.date.min, dt.date.max, dt.date(2024, 2, 29), dt.date(1969, 12, 31)],
    "time": [dt.time.min, dt.time.max],
    "timestamp": [dt.datetime.min, dt.datetime.max, dt.datetime(2024, 1, 31, 12)],
}  # fmt: skip
SIGNATURES = [
    (function, [shared if type == T else type for type in function.takes])
    for overloads in FUNCTIONS.values()
    for function in overloads
    for shared in (TYPES if T in function.takes else [None])
    if function.name != "matches"  # Its pattern is the compiler's own, and never a row's.
]
ENGINE = DuckDB()


def run(function, types, rows):
    slots = [Slot(f"a{i}", type) for i, type in enumerate(types)]
    call = Call(function, tuple(slots), types[0] if function.gives == T else function.gives)
    columns = dict(zip(slots, map(list, zip(*rows, strict=True)), strict=True))
    if function.name.startswith("add_"):
        (calendar,) = (each for each in FUNCTIONS["in_calendar"] if each.gives == call.type)
        call = Call(calendar, (call,), call.type)
    return call, [value for (value,) in ENGINE.evaluate([call], columns)]


@pytest.mark.parametrize(("function", "types"), SIGNATURES, ids=str)
def test_every_function_is_total_and_keeps_values_in_range(function, types):
    call, results = run(function, types, list(itertools.product(*([*HOSTILE[type], None] for type in types))))
    results = [result for result in results if result is not None]
    kind = type(HOSTILE[call.type][0])
    assert results and all(type(result) is kind for result in results)
    if call.type in ("integer", "number"):
        assert all(math.isfinite(result) and (kind is float or abs(result) <= BIG) for result in results)


@pytest.mark.parametrize(
    ("function", "types"), [each for each in SIGNATURES if each[0].guard and len(each[1]) == 2], ids=str
)
def test_guards_hold_when_one_argument_is_a_constant(function, types):
    """The optimiser rewrites arithmetic around constants."""
    for fixed, free in ((0, 1), (1, 0)):
        slot, calls = Slot("a", types[free]), []
        for value in HOSTILE[types[fixed]]:
            args = {free: slot, fixed: Literal(value, types[fixed])}
            calls.append(
                Call(FUNCTIONS["is_null"][0], (Call(function, (args[0], args[1]), function.gives),), "boolean")
            )
        assert len(ENGINE.evaluate(calls, {slot: HOSTILE[slot.type]})) == len(HOSTILE[slot.type])


NUMERIC = [each for each in SIGNATURES if each[0].range and set(each[1]) <= {"integer", "number"}]


@pytest.mark.parametrize(("function", "types"), NUMERIC, ids=str)
def test_range_rules_hold_every_result(function, types):
    rng, spans, rows = np.random.default_rng(0), [], []
    for _ in range(60):
        ends = [sorted(rng.integers(-6, 7, 2).tolist()) for _ in types]
        if function.name in ("at_most", "at_least", "round_to") or rng.random() < 0.3:
            ends[-1] = [ends[-1][0]] * 2
        points = [np.linspace(low, high, 5) for low, high in ends]
        points = [
            each.round().astype(int) if type == "integer" else each for each, type in zip(points, types, strict=True)
        ]
        for row in itertools.product(*(each.tolist() for each in points)):
            spans.append(ranges.apply(function.range, [(float(low), float(high)) for low, high in ends]))
            rows.append(row)
    for (low, high), row, result in zip(spans, rows, run(function, types, rows)[1], strict=True):
        assert result is None or low - 1e-9 <= position(result) <= high + 1e-9, row


@pytest.mark.parametrize(
    "expression",
    ["1 / (p - 42)", "1 // (p - 42)", "7 % (p - 42)", "LN(42 - p)", "SQRT(41 - p)", "CAST(s AS INTEGER)", "x",
     "x * 1e300", "p * 219902325555200000", "POWER(10, p * 8)", "EXP(p * 20)", "CAST(x AS BIGINT)",
     "YEAR(d)", "YEAR(CAST(s AS DATE))"],
)  # fmt: skip
def test_a_row_that_cannot_be_computed_is_null(expression):
    moments = pa.array([0, 9 * 10**18], pa.timestamp("us"))
    db = protect(
        {"p": [1, 42], "s": ["2020-01-01" if "DATE" in expression else "5", "x"], "x": [1.0, math.inf], "d": moments}
    )
    assert exact(db, f"SELECT COUNT({expression}), COUNT(*) FROM t") == [(1, 2)]


STORED = {
    "int64": pa.array([-(2**63), BIG, 0]),
    "uint64": pa.array([2**64 - 1, 0, 1], pa.uint64()),
    "float32": pa.array([3e38, math.nan, -math.inf], pa.float32()),
    "float64": pa.array([1e308, math.nan, math.inf]),
    "decimal": pa.array([Decimal(10**36), Decimal("1.5"), None], pa.decimal128(38, 1)),
    "fine decimal": pa.array([Decimal("99999999.9"), Decimal(1), None], pa.decimal128(38, 30)),
    "listed moments": pa.array([0, 2**62, None], pa.timestamp("ms", "UTC")).dictionary_encode(),
    "text": pa.array(["\0", "1e+99", "9" * 60]),
    "dictionary": pa.array(["a", None, "7"]).dictionary_encode(),
    "boolean": pa.array([True, False, None]),
    "date32": pa.array([2**31 - 1, -(2**31), 2**30], pa.date32()),
    "date64": pa.array([86_400_000 * 2**36, -86_400_000 * 2**36, 0], pa.date64()),
    "time": pa.array([0, 86_400 * 10**6 - 1, None], pa.time64("us")),
    **{
        f"timestamp {unit} {zone}": pa.array([BIG, -BIG - 1, 9 * 10**18], pa.timestamp(unit, zone))
        for unit in ("s", "ms", "us", "ns")
        for zone in (None, "Europe/Paris")
    },
}


def read_as_every_type(db_with):
    """Each stored column, declared as each type and as the person, must answer."""
    for type in TYPES:
        assert exact(db_with("p", type), "SELECT COUNT(*), COUNT(v) >= 0 FROM t") == [(3, True)]
    for type in ("text", "integer"):
        assert exact(db_with("v", type), "SELECT COUNT(*) <= 3 FROM t") == [(True,)]


CORRUPT = {
    "not utf-8": pa.array([b"\xff", b"a\xc3", b"7"]).view(pa.string()),
    "no such time": pa.array([BIG, -1, 10**15]).view(pa.time64("us")),
}


@pytest.mark.parametrize("stored", CORRUPT)
def test_a_corrupt_frame_is_refused_before_any_query(stored):
    with pytest.raises(dither.Refusal, match="not valid"):
        protect(pa.table({"p": [1, 2, 3], "v": CORRUPT[stored]}))


@pytest.mark.parametrize("stored", STORED)
def test_no_value_in_a_frame_fails_a_query(stored):
    frames, budget = {"t": pa.table({"p": [1, 2, 3], "v": STORED[stored]})}, dither.Budget(10**20)
    read_as_every_type(
        lambda person, type: dither.protect(
            frames, person=person, columns={"v": {"type": type}}, budget=budget, ledger=":memory:"
        )
    )


@pytest.mark.parametrize(
    "stored", [name for name in STORED if not name.startswith("timestamp s")] + ["not utf-8", "infinities"]
)
def test_no_value_in_a_parquet_file_fails_a_query(cli, folder, stored):
    if stored == "infinities":
        duckdb.sql("SELECT * FROM (VALUES (1, 'infinity'::TIMESTAMP), (2, '-infinity'), (3, NULL)) t(p, v)").to_parquet(
            "t.parquet"
        )
    else:
        pq.write_table(pa.table({"p": [1, 2, 3], "v": (STORED | CORRUPT)[stored]}), "t.parquet")

    def db_with(person, type):
        columns = f'p = {{ type = "integer" }}\nv = {{ type = "{type}" }}'
        table = f'[tables.t]\nsource = "t.parquet"\nperson = "{person}"\n[tables.t.columns]\n{columns}'
        (folder / "dither.toml").write_text(f"[budget]\nepsilon = 1e20\n{table}")
        cli("ledger", "create")
        return dither.open()

    read_as_every_type(db_with)
