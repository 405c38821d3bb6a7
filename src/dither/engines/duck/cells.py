"""Read a stored cell as its declared type, and a stored id as a person. Neither can fail on a row."""

from __future__ import annotations

import re

from dither.engines.duck.dialect import DUCKDB, TYPES, text
from dither.policy.model import Column, CsvFormat, Type

_STORED: dict[str, Type] = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": "integer",
    r"FLOAT|DOUBLE|DECIMAL\(.*\)": "number",
    r"BOOLEAN": "boolean",
    r"DATE": "date",
    r"TIME(_NS)?": "time",
    r"TIMESTAMP[A-Z_ ]*": "timestamp",
    r'VARCHAR|UUID|ENUM\(.*\)|"?NULL"?': "text",
}
#: Every kind of space, the byte-order mark and the characters of no width.
_SPACE = r"[\s\pZ\x{85}\x{200b}-\x{200f}\x{2060}\x{feff}]"
#: Ids of which the rule can change only the case, which spares most rows the rest of it.
_PLAIN_ID = r"\w+(-\w+)*|[\w.+-]+@[\w.-]+"
_SCIENTIFIC = "[0-9]([.][0-9]+[eE][+]?|[eE][+])[0-9][0-9]?"


def policy_type(stored: str) -> Type | None:
    """The policy's type for one of DuckDB's, or None for one that queries cannot use, such as a list."""
    return next((type for pattern, type in _STORED.items() if re.fullmatch(pattern, stored)), None)


def cell_sql(raw: str, stored: str, column: Column, csv: CsvFormat | None) -> str:
    """`raw`, whose type in the source is `stored`, as the column's type: NULL where it has no such value."""
    raw, kind, wanted = _present(raw, stored, column), policy_type(stored), column.type
    if kind == wanted == "boolean":
        return raw
    if kind == wanted == "integer" and not stored.endswith(("UBIGINT", "HUGEINT")):
        return f"NULLIF(CAST({raw} AS BIGINT), -9223372036854775808)"
    if kind in ("integer", "number") and wanted in ("integer", "number") and stored != "FLOAT":
        return DUCKDB.functions[f"parse_{wanted}"].format(raw)
    if kind in ("date", "timestamp") and wanted in ("date", "time", "timestamp"):
        return _in_calendar(raw, wanted)
    # Anything else goes by way of its text. So a 32-bit float keeps the digits that it shows.
    spelled = _spelled(raw, stored)
    if wanted == "text":
        return f"nfc_normalize(trim({spelled}))" if csv else f"nfc_normalize({spelled})"
    if column.format:
        return _in_calendar(f"try_strptime(trim({spelled}), {text(column.format)})", wanted)
    if wanted in ("integer", "number") and csv and csv.decimal == ",":
        spelled = f"translate({spelled}, ',.', '.x')"
    return DUCKDB.functions[f"parse_{wanted}"].format(spelled)


def person_sql(raw: str, stored: str, column: Column, alike: bool = True) -> str:
    """The key by which rows belong to one person; NULL for an empty id.

    Privacy: a person who appears under several keys gets a cap for each, so spellings that mean one id
    must give one key. Spaces around it, case, Unicode's composed forms, a leading plus and a tail of
    .0 do not count, and 1e+05 is 100000. Leading zeros do count: 007 is not 7. The key depends on this
    one cell, never on what other rows hold. Unless all sources store ids `alike`, the key's type
    follows from the declared type only, so that it matches the other files' keys.
    """
    raw = _present(raw, stored, column)
    if policy_type(stored) == "integer" and alike:
        return raw
    spelled = _spelled(raw, stored)
    key = _canonical(spelled, column.case_sensitive)
    if column.type == "text":
        plain = spelled if column.case_sensitive else f"lower({spelled})"
        return f"CASE WHEN regexp_full_match({spelled}, '{_PLAIN_ID}') THEN {plain} ELSE {key} END"
    # Integers group faster than text. An id that is no plain integer still names a person, under a
    # hash that lies above every 64-bit integer.
    whole = f"TRY_CAST({raw if stored == 'DOUBLE' else spelled} AS BIGINT)"
    plain = f"{whole} = {raw}" if stored == "DOUBLE" else f"CAST({whole} AS VARCHAR) = {spelled}"
    return (
        f"CASE WHEN {plain} THEN CAST({whole} AS HUGEINT) "
        f"WHEN CAST(TRY_CAST({key} AS BIGINT) AS VARCHAR) = {key} THEN TRY_CAST({key} AS BIGINT) "
        f"ELSE CAST(md5_number({key}) >> 2 AS HUGEINT) + {1 << 64} END"
    )


def _present(raw: str, stored: str, column: Column) -> str:
    if not column.missing:
        return raw
    return f"(CASE WHEN trim({_spelled(raw, stored)}) NOT IN ({', '.join(map(text, column.missing))}) THEN {raw} END)"


def _canonical(spelled: str, case_sensitive: bool) -> str:
    tidy = f"nfc_normalize(regexp_replace({spelled}, '^{_SPACE}+|{_SPACE}+$', '', 'g'))"
    tidy = tidy if case_sensitive else f"nfc_normalize(lower(upper({tidy})))"
    whole = f"TRY_CAST({tidy} AS HUGEINT)"
    return (
        f"CASE WHEN regexp_full_match({tidy}, '{_SCIENTIFIC}') AND {whole} = TRY_CAST({tidy} AS DOUBLE) "
        f"THEN CAST({whole} AS VARCHAR) "
        f"ELSE NULLIF(regexp_replace({tidy}, '^[+]?(-?[0-9]+)([.]0*|,00?)?$', '\\1'), '') END"
    )


def _spelled(raw: str, stored: str) -> str:
    """A cell as text. Printing a date or a time that is out of range raises, even under TRY."""
    kind = policy_type(stored)
    if stored in ("FLOAT", "DOUBLE"):  # 7.0 is 7, as it was before a missing value made the column floats.
        return f"regexp_replace(CASE WHEN isfinite({raw}) THEN CAST({raw} + 0 AS VARCHAR) END, '[.]0$', '')"
    if kind in ("date", "timestamp"):
        raw = _in_calendar(raw, kind)
    if kind == "time":
        within = f"{raw} BETWEEN CAST('00:00:00' AS {stored}) AND CAST('23:59:59.999999' AS {stored})"
        raw = f"CASE WHEN {within} THEN {raw} END"
    return raw if stored == "VARCHAR" else f"CAST({raw} AS VARCHAR)"


def _in_calendar(raw: str, wanted: Type) -> str:
    moment = f"TRY(CAST({raw} AS TIMESTAMP))"
    within = f"{moment} BETWEEN TIMESTAMP '0001-01-01' AND TIMESTAMP '9999-12-31 23:59:59.999999'"
    return f"CAST(CASE WHEN {within} THEN {moment} END AS {TYPES[wanted]})"
