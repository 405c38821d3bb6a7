"""A policy for data frames: their own column types, and what the caller declares."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from dither.errors import Refusal, clip, suggest
from dither.policy.model import Frame, Table, Type, fold
from dither.policy.reader import named, read_table


def read_frames(
    frames: Mapping[str, Any], person: str, columns: Mapping[str, Any], max_rows_per_person: int | None
) -> tuple[tuple[Table, ...], dict[str, Any]]:
    """The tables' declarations, and their rows as Arrow tables."""
    if not isinstance(frames, Mapping):
        raise Refusal("bad_policy", "Tables must be given by name.", 'For example: protect({"visits": frame}, ...)')
    declared = {fold(name): settings for name, settings in (named(columns, "columns") if columns else {}).items()}
    rows = {name: _arrow(name, frame) for name, frame in named(frames, "tables").items()}
    known = [column for table in rows.values() for column in table.column_names]
    for name, settings in columns.items():
        if fold(name) not in map(fold, known):
            raise Refusal("bad_policy", f'No table has a column "{clip(name)}".', suggest(name, known, "columns"))
        if not isinstance(settings, Mapping):
            raise Refusal("bad_policy", f'The settings of "{name}" must be a dict.', 'For example: {"keys": [1, 2]}')
    tables = []
    for name, table in rows.items():
        if len(set(table.column_names)) < table.num_columns:
            raise Refusal("bad_source", f"{name} has two columns of one name.", "Rename one.")
        typed = {
            field.name: {"type": type_of(field.type) or "text", **declared.get(fold(field.name), {})}
            for field in table.schema
            if type_of(field.type) or fold(field.name) in (*declared, fold(str(person)))
        }
        settings = {"person": person, "columns": typed, "max_rows_per_person": max_rows_per_person}
        tables.append(read_table(name, Frame(), settings))
    return tuple(tables), {name: table.cast(without_zones(table.schema)) for name, table in rows.items()}


def type_of(stored: Any) -> Type | None:
    """The policy's type for an Arrow type, or None for one that queries cannot use, such as a list."""
    is_a = pa.types
    if is_a.is_dictionary(stored):
        return type_of(stored.value_type)
    tests: dict[Type, tuple[Any, ...]] = {
        "text": (is_a.is_string, is_a.is_large_string, is_a.is_string_view, is_a.is_null),
        "integer": (is_a.is_integer,),
        "number": (is_a.is_floating, is_a.is_decimal),
        "boolean": (is_a.is_boolean,),
        "date": (is_a.is_date,),
        "time": (is_a.is_time,),
        "timestamp": (is_a.is_timestamp,),
    }
    return next((type for type, options in tests.items() if any(test(stored) for test in options)), None)


def _arrow(name: str, frame: Any) -> Any:
    pandas = sys.modules.get("pandas")
    try:
        if pandas and isinstance(frame, pandas.DataFrame):
            frame = frame.reset_index() if any(frame.index.names) and not set(frame.index.names) & set(frame) else frame
            return pa.table([_column(frame.iloc[:, i]) for i in range(frame.shape[1])], names=list(map(str, frame)))
        if isinstance(frame, Mapping):
            return pa.table({str(key): _column(values) for key, values in frame.items()})
        if hasattr(frame, "__arrow_c_stream__"):
            return pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError):
        pass  # Arrow's messages quote values.
    raise Refusal(
        "bad_source",
        f"{name} is not a data frame with columns of one length.",
        "Give a pandas, Polars or Arrow frame. For a file, draft a policy with dither init.",
    )


def without_zones(schema: Any) -> Any:
    """The same moments, in UTC. DuckDB converts a column with a time zone as it scans it, and would
    raise on a value that overflows."""
    return pa.schema(
        field.with_type(pa.timestamp(field.type.unit)) if pa.types.is_timestamp(field.type) else field
        for field in schema
    )


def _column(values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # Python objects of mixed kinds, such as the ids 7 and "7", are read as a CSV file's cells are.
        return pa.array([None if str(value) in ("None", "nan", "<NA>", "NaT") else str(value) for value in values])
