"""Look at a file once, for its owner: settle its format, and draft its columns' types.

Only names, types and spellings come out of here. Keys and bounds are never taken from rows.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb

from dither.engines.duck.cells import cell_sql, person_sql, policy_type
from dither.engines.duck.dialect import text
from dither.engines.duck.sources import Stored, StoredColumn, csv_lines, files_of, open_files
from dither.errors import Refusal, clip, suggest
from dither.policy.model import Column, CsvFile, CsvFormat, ParquetFiles, Type, fold
from dither.policy.reader import CSV_SUFFIXES, DELIMITERS, PARQUET_SUFFIXES

_MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "\\N", "-")
_TITLE_LINES = 30
_SAMPLE = 2000
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")
_FORMATS: dict[Type, tuple[str, ...]] = {
    "date": (*_DAYS, "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"),
    "time": ("%I:%M%p", "%I:%M %p", "%I:%M:%S %p"),
    "timestamp": tuple(f"{day} {clock}" for day in _DAYS for clock in ("%H:%M", "%H:%M:%S")),
}


@dataclass
class Draft:
    source: CsvFile | ParquetFiles
    person: str
    columns: list[Column]
    #: For the owner, about what could not be settled. These may quote cells.
    warnings: list[str] = field(default_factory=list)


def draft(path: Path, person: str, encoding: str, db: duckdb.DuckDBPyConnection) -> Draft:
    suffix = path.suffix.lower()
    if suffix not in CSV_SUFFIXES + PARQUET_SUFFIXES:
        raise Refusal("bad_source", f"{path} is not a .csv, .tsv, .txt or .parquet file.", "Save it as one of these.")
    source = ParquetFiles(path) if suffix in PARQUET_SUFFIXES else CsvFile(path, CsvFormat(encoding=encoding))
    files = files_of(source)
    if isinstance(source, CsvFile):
        source = _with_layout(source, person)
    stored, *others = open_files(source, files, db)
    named = [column for column in stored.columns if column.name.strip()]
    for name, count in Counter(fold(column.name) for column in named).items():
        if count > 1:
            raise Refusal("bad_source", f'{path.name} has {count} columns called "{name}".', "Rename all but one.")
    identity = next((column for column in named if fold(column.name) == fold(person)), None)
    if identity is None:
        known = suggest(person, (column.name for column in named), "columns")
        raise Refusal("unknown_column", f'{path.name} has no column "{person}".', known)
    if isinstance(source, CsvFile):
        result = _draft_csv(source, stored, named, identity, db)
        _check_ids("cells", identity, db, result.warnings)
        return result
    result = Draft(source, identity.name.strip(), [])
    for column in named:
        alike = (each for part in (stored, *others) for each in part.columns if fold(each.name) == fold(column.name))
        types = {policy_type(each.type) for each in alike}
        if None in types:
            result.warnings.append(f'"{column.name}" is left out: queries cannot use its type, {column.type}.')
        else:
            widest: Type = "number" if types == {"integer", "number"} else "text"
            result.columns.append(Column(column.name.strip(), (len(types) == 1 and types.pop()) or widest))
    if policy_type(identity.type) == "text":
        _check_ids(stored.sql, identity, db, result.warnings)
    return result


def _check_ids(rows: str, identity: StoredColumn, db: duckdb.DuckDBPyConnection, warnings: list[str]) -> None:
    """Tell the owner where the rule for ids had to take a side."""
    folded, exact = (
        person_sql(identity.sql, identity.type, Column(identity.name, "text", case_sensitive=sensitive))
        for sensitive in (False, True)
    )
    ((people, cased, unpadded),) = db.execute(
        f"SELECT count(DISTINCT key), count(DISTINCT cased), count(DISTINCT ltrim(key, '0')) FROM "
        f"(SELECT {folded} AS key, {exact} AS cased FROM (SELECT DISTINCT {identity.sql} FROM {rows}))"
    ).fetchall()
    if cased > people:
        warnings.append(
            f'Some ids in "{identity.name}" differ only in case, and count as one person. If they are '
            "different people, set case_sensitive = true on that column."
        )
    if unpadded < people:
        warnings.append(
            f'Some ids in "{identity.name}" differ only in leading zeros, as 007 and 7 do, and count as different '
            "people. If they are one person, write the id one way, or that person is not protected as promised."
        )


def _with_layout(source: CsvFile, person: str) -> CsvFile:
    """The header is the first line that names the person's column; its delimiter splits it most."""
    lines = csv_lines(source, _TITLE_LINES)
    if any("\0" in line for line in lines):
        raise _wrong_encoding(source)
    splits = [
        (skip, delimiter, next(csv.reader([line[:100_000]], delimiter=delimiter), []))
        for skip, line in enumerate(lines)
        for delimiter in DELIMITERS
    ]
    headers = [split for split in splits if fold(person) in map(fold, split[2])]
    # A title that is only the column's name loses to a real header further down.
    wide = [split for split in headers if len(split[2]) > 1]
    best = min(wide or headers or splits, key=lambda split: (split[0], -len(split[2])), default=(0, ",", []))
    return replace(source, format=replace(source.format, skip=best[0], delimiter=best[1]))


def _draft_csv(
    source: CsvFile,
    stored: Stored,
    named: list[StoredColumn],
    identity: StoredColumn,
    db: duckdb.DuckDBPyConnection,
) -> Draft:
    try:
        db.execute(f"CREATE OR REPLACE TEMPORARY TABLE cells AS SELECT * FROM {stored.sql}")
    except duckdb.Error as error:
        raise _malformed(source, str(error)) from None
    decimal = _decimal_mark(source, [column for column in named if column is not identity], db)
    result, missing = Draft(source, identity.name.strip(), []), set()
    for column in named:
        values = f"SELECT {column.sql} AS cell FROM cells WHERE trim({column.sql}) <> ''"
        markers = f"cell IN ({', '.join(map(text, _MISSING))})"
        typed = _typed(
            column.name.strip(),
            f"{values} AND NOT {markers}",
            decimal,
            db,
            [] if column is identity else result.warnings,
        )
        if column is identity and typed.type != "integer":
            typed = Column(typed.name, "text")
        if typed.type != "text":
            missing |= {
                cell for (cell,) in db.execute(f"SELECT DISTINCT cell FROM ({values}) WHERE {markers}").fetchall()
            }
        result.columns.append(typed)
    _check_lines(source, named, db, result.warnings)
    result.source = replace(source, format=replace(source.format, decimal=decimal, missing=tuple(sorted(missing))))
    return result


def _number_pattern(decimal: str) -> str:
    """No leading zeros: they mark a code, such as 007, which must stay text."""
    return f" *[+-]?((0|[1-9][0-9]*)([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-][0-9]+)? *"


def _decimal_mark(source: CsvFile, columns: list[StoredColumn], db: duckdb.DuckDBPyConnection) -> str:
    """A comma, if some cell such as 12,5 can mean nothing else and none such as 12.5 says otherwise."""

    def found(pattern: str) -> bool:
        tests = " OR ".join(f"regexp_full_match({column.sql}, ' *[+-]?{pattern} *')" for column in columns) or "FALSE"
        return bool(db.execute(f"SELECT 1 FROM cells WHERE {tests} LIMIT 1").fetchall())

    def certain(mark: str) -> bool:
        return found(f"([0-9]+[{mark}]([0-9][0-9]?|[0-9]{{4,}})|(0|[0-9]{{4,}})[{mark}][0-9]+)")

    if certain("."):
        return "."
    # Files with semicolons come from places where 1.234 may be a thousand and more. Under the comma
    # such a column stays text, with a warning, rather than being guessed.
    return "," if certain(",") or (source.format.delimiter == ";" and found("[0-9]+[.][0-9]{3}")) else "."


def _typed(name: str, cells: str, decimal: str, db: duckdb.DuckDBPyConnection, warnings: list[str]) -> Column:
    """The narrowest type that reads every cell, or text."""
    format = CsvFormat(decimal=decimal)
    number = f"regexp_full_match(cell, '{_number_pattern(decimal)}')"
    value = cell_sql("cell", "VARCHAR", Column(name, "number"), format)
    whole = f"{value} = floor({value})"
    # Past 18 digits a whole number is a code, and as a float it would lose some of them.
    shapes = {
        "integer": f"{number} AND {whole}",
        "number": f"{number} AND NOT regexp_full_match(cell, ' *[0-9]{{19,}} *')",
        "boolean": "lower(trim(cell)) IN ('true', 'false')",
        "date": "length(trim(cell)) <= 10",
    }
    plain: tuple[Type, ...] = ("integer", "number", "boolean", "date", "time", "timestamp")
    options = [Column(name, type) for type in plain]
    options += [Column(name, type, format=each) for type, formats in _FORMATS.items() for each in formats]

    def reads(option: Column) -> str:
        shape = shapes.get(option.type, "TRUE")
        if option.format:
            shape = "regexp_matches(cell, '[0-9]{4}')" if "%Y" in option.format else "TRUE"
        return f"coalesce({shape} AND {cell_sql('cell', 'VARCHAR', option, format)} IS NOT NULL, FALSE)"

    def unread(option: Column) -> list[Any]:
        return db.execute(f"SELECT cell FROM ({cells}) WHERE NOT {reads(option)} LIMIT 1").fetchall()

    counts = ", ".join(f"count_if({reads(option)})" for option in options)
    digits = "count_if(regexp_full_match(cell, '[^a-zA-Z]*[0-9][^a-zA-Z]*') "
    digits += "AND NOT regexp_full_match(cell, ' *[0-9]+ *'))"
    ((total, numeric, *read),) = db.execute(
        f"SELECT count(*), {digits}, {counts} FROM ({cells} LIMIT {_SAMPLE})"
    ).fetchall()
    if not total:
        return Column(name, "text")
    fits = []
    for option, count in zip(options, read, strict=True):
        if count == total and not unread(option):
            if not option.format:
                return option
            fits.append(option)
    if len(fits) == 1 or (fits and fits[0].type == "time"):
        return fits[0]
    most, nearest = max(zip(read, options, strict=True), key=lambda pair: pair[0])
    if fits:
        formats = " or ".join(f'format = "{fit.format}"' for fit in fits)
        warnings.append(
            f'"{name}" is drafted as text: its days and months could be either way round. '
            f'Set type = "{fits[0].type}" and {formats}.'
        )
    elif 2 * most >= total or 2 * numeric >= total:
        warnings.append(
            f'"{name}" is drafted as text, because {clip(repr(unread(nearest)[0][0]), 40)} is not a plain '
            f"{nearest.type if most else 'number or date'}. To calculate with it, mend such cells and set its type."
        )
    return Column(name, "text")


def _check_lines(
    source: CsvFile, columns: list[StoredColumn], db: duckdb.DuckDBPyConnection, warnings: list[str]
) -> None:
    """Two stray quotes are valid CSV, but make one cell of all the rows between them."""
    row = text(f"\n([^\n]*[{source.format.delimiter}]){{{min(max(len(columns) - 1, 1), 999)}}}")
    for column in columns:
        if db.execute(f"SELECT 1 FROM cells WHERE regexp_matches({column.sql}, {row}) LIMIT 1").fetchall():
            warnings.append(f'A cell of "{column.name}" seems to hold whole rows. Look for a stray quote in the file.')


def _malformed(source: CsvFile, error: str) -> Refusal:
    if "unicode" in error.lower():
        return _wrong_encoding(source)
    line = re.search(r"Line: (\d+)", error)
    cause = re.search(r"Expected Number of Columns: \d+ Found: \d+|unterminated quote|Maximum line size", error)
    return Refusal(
        "bad_source",
        f"{source.path.name} is not well-formed CSV{f' at record {line[1]}' if line else ''}: "
        f"{cause[0].lower() if cause else 'its quotes or line endings are mixed'}.",
        "Mend it: every row needs as many cells as the header, and every quote must close.",
    )


def _wrong_encoding(source: CsvFile) -> Refusal:
    return Refusal(
        "bad_source",
        f"{source.path.name} is not text in {source.format.encoding}.",
        "Save it as CSV in UTF-8, or name its encoding: --encoding latin-1 or --encoding utf-16.",
    )
