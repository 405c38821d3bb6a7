"""A table of the policy as one SELECT over its source, with each cell in its declared type."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import duckdb

from dither.engines.base import Relation
from dither.engines.duck.cells import cell_sql, person_sql, policy_type
from dither.engines.duck.dialect import TYPES, text
from dither.engines.duck.sources import Stored, StoredColumn
from dither.errors import Refusal
from dither.policy.model import Column, CsvFile, Table, Type, fold


def relations_of(
    tables: Mapping[Table, list[Column]], parts: Mapping[Table, list[Stored]], db: duckdb.DuckDBPyConnection
) -> dict[Table, Relation]:
    """Privacy: each part is converted by itself, so how one file stores a column changes nothing about
    how another is read. A part that lacks a column gives NULL, but every part must name its people."""
    people = _people(parts)
    relations = {}
    for table, columns in tables.items():
        csv = table.source.format if isinstance(table.source, CsvFile) else None
        for column in columns:
            _check_format(column, db)
            if not any(_find(column, table, part) for part in parts[table]):
                raise _absent(column, table)
        selects = []
        for number, part in enumerate(parts[table]):
            items = [f"{people.get((table, number), 0)} AS person"]
            for index, column in enumerate(columns):
                raw = _find(column, table, part)
                cell = cell_sql(raw.sql, raw.type, column, csv) if raw else f"CAST(NULL AS {TYPES[column.type]})"
                items.append(f"{cell} AS column{index}")
            selects.append(f"SELECT {', '.join(items)} FROM {part.sql}")
        names = {column: f"column{index}" for index, column in enumerate(columns)}
        relations[table] = Relation(" UNION ALL ".join(selects), names)
    return relations


def _people(parts: Mapping[Table, list[Stored]]) -> dict[tuple[Table, int], str]:
    """Each part's key for a person. All take one form, so that a person has one key in every table."""
    found = {}
    for table, stored in parts.items():
        column, person = table.id_column, table.root.person
        for number, part in enumerate(stored):
            if column and person:
                if (raw := _find(column, table, part)) is None:
                    raise _absent(column, table)
                found[table, number] = raw, replace(column, case_sensitive=person.case_sensitive)
    alike = len({raw.type for raw, _ in found.values()}) == 1
    type: Type = "text" if all(column.type == "text" for _, column in found.values()) else "integer"
    return {at: person_sql(raw.sql, raw.type, replace(column, type=type), alike) for at, (raw, column) in found.items()}


def _find(column: Column, table: Table, part: Stored) -> StoredColumn | None:
    found = [each for each in part.columns if fold(each.name) == fold(column.name)]
    if len(found) > 1:
        message = f'The source of {table.name} has {len(found)} columns called "{column.name}".'
        raise Refusal("bad_source", message, "Rename all but one.")
    if found and policy_type(found[0].type) is None:
        message = f'"{column.name}" is stored as {found[0].type}, which queries cannot use.'
        raise Refusal("bad_source", message, "Store it as text, a number, a date or a time.")
    return found[0] if found else None


def _absent(column: Column, table: Table) -> Refusal:
    # The source's own names are not listed, in case its first line is a row and not a header.
    message = f'The source of {table.name} has no column "{column.name}".'
    return Refusal("bad_source", message, "Check its header, and the policy's delimiter and column names.")


def _check_format(column: Column, db: duckdb.DuckDBPyConnection) -> None:
    try:
        if column.format:
            db.execute(f"SELECT try_strptime('', {text(column.format)})")
    except duckdb.Error:
        message = f'The format of "{column.name}" in the policy is not one that can be read.'
        raise Refusal("bad_policy", message, 'Use strptime\'s codes, such as "%d/%m/%Y".') from None
