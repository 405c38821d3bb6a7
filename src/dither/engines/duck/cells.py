"""Read a stored cell as its declared type, and a stored id as a person. Neither can fail on a row."""

from __future__ import annotations

from dither.engines.duck.dialect import DUCKDB, TYPES, text
from dither.policy.model import Column, Type

_SIGNED = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_INTEGERS = (*_SIGNED, "UBIGINT", "HUGEINT", "UHUGEINT")
_NUMBERS = (*_INTEGERS, "DOUBLE", "DECIMAL")
_MOMENTS = ("DATE", "TIMESTAMP")
#: Every kind of space, the byte-order mark and the characters of no width.
SPACE = r"[\s\pZ\x{85}\x{200b}-\x{200f}\x{2060}\x{feff}]"


def cell_sql(raw: str, stored: str, column: Column, decimal: str = ".") -> str:
    """`raw`, whose type in the source is `stored`, as the column's type: NULL where it has no such value."""
    stored, wanted = stored.split("(")[0], column.type
    if wanted == "integer" and stored in _SIGNED:
        return f"NULLIF(CAST({raw} AS BIGINT), -9223372036854775808)"
    if wanted in ("integer", "number") and stored in _NUMBERS:
        return DUCKDB.functions[f"parse_{wanted}"].format(raw)
    if wanted == "boolean" and stored == "BOOLEAN":
        return raw
    if wanted in ("date", "time", "timestamp") and stored.startswith(_MOMENTS):
        return _in_calendar(f"TRY(CAST({raw} AS TIMESTAMP))", wanted)
    # Anything else goes by way of its text. So a 32-bit float keeps the digits that it shows.
    spelled = _spelled(raw, stored)
    if wanted == "text":
        return f"trim({spelled})"
    if column.format and stored == "VARCHAR":
        return _in_calendar(f"TRY(CAST(try_strptime(trim({raw}), {text(column.format)}) AS TIMESTAMP))", wanted)
    if wanted in ("integer", "number") and decimal == ",":
        spelled = f"translate({spelled}, ',.', '.x')"
    return DUCKDB.functions[f"parse_{wanted}"].format(spelled)


def person_sql(raw: str, stored: str, column: Column) -> str:
    """The key by which rows belong to one person; NULL for an empty id.

    Privacy: a person who appears under several keys gets a cap for each, so spellings that can only
    mean one id must give one key. Spaces around it, case, Unicode's composed forms, a leading plus
    and a tail of .0 do not count, and 1e+05 is 100000. Leading zeros do count: 007 is not 7.
    The key depends on this one cell, never on what the other rows hold.
    """
    if stored in _INTEGERS:
        return raw
    spelled = _spelled(raw, stored)
    if stored in ("FLOAT", "DOUBLE"):
        spelled = f"CASE WHEN isfinite({raw}) THEN CAST({raw} + 0 AS VARCHAR) END"
    if column.type == "text":
        return f"CASE WHEN regexp_full_match({spelled}, '{_PLAIN}') THEN {spelled} ELSE {_canonical(spelled)} END"
    # Integers group faster than text. An id that is no plain integer still names a person, under a
    # hash that lies above every 64-bit integer.
    plain = f"CAST(TRY_CAST({raw} AS BIGINT) AS VARCHAR) = {raw}"
    if stored in ("FLOAT", "DOUBLE"):
        plain = f"TRY_CAST({raw} AS BIGINT) = {raw}"
    elif stored != "VARCHAR":
        plain = "FALSE"
    name = _canonical(spelled)
    return (
        f"CASE WHEN {plain} THEN CAST(TRY_CAST({raw} AS BIGINT) AS HUGEINT) "
        f"WHEN CAST(TRY_CAST({name} AS BIGINT) AS VARCHAR) = {name} THEN TRY_CAST({name} AS BIGINT) "
        f"ELSE CAST(md5_number({name}) >> 2 AS HUGEINT) + {1 << 64} END"
    )


#: Ids that are their own key, which spares most rows the rule below.
_PLAIN = "[a-z0-9_]+(-[a-z0-9_]+)*|[a-z0-9._+-]+@[a-z0-9.-]+"


def _spelled(raw: str, stored: str) -> str:
    if stored.startswith(_MOMENTS):  # Printing one that is far outside the calendar raises, even under TRY.
        raw = _in_calendar(f"TRY(CAST({raw} AS TIMESTAMP))", "date" if stored == "DATE" else "timestamp")
    return raw if stored == "VARCHAR" else f"TRY(CAST({raw} AS VARCHAR))"


def _canonical(spelled: str) -> str:
    tidy = f"lower(nfc_normalize(regexp_replace({spelled}, '^{SPACE}+|{SPACE}+$', '', 'g')))"
    whole = f"CAST(TRY_CAST({tidy} AS HUGEINT) AS VARCHAR)"
    scientific = f"regexp_full_match({tidy}, '[0-9]([.][0-9]+)?e[+][0-9][0-9]?')"
    return (
        f"CASE WHEN {scientific} AND TRY_CAST({tidy} AS HUGEINT) = TRY_CAST({tidy} AS DOUBLE) THEN {whole} "
        f"ELSE NULLIF(regexp_replace({tidy}, '^[+]?(-?[0-9]+)([.]0*|,00?)?$', '\\1'), '') END"
    )


def _in_calendar(moment: str, wanted: Type) -> str:
    within = f"{moment} BETWEEN TIMESTAMP '0001-01-01' AND TIMESTAMP '9999-12-31 23:59:59.999999'"
    return f"CAST(CASE WHEN {within} THEN {moment} END AS {TYPES[wanted]})"
