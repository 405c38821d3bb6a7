"""Look at a file once, for its owner: settle its format, and draft its columns' types.

Only names, types and spellings come out of here. Keys and bounds are never taken from rows.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb

from dither.engines.duck.cells import person_sql, policy_type
from dither.engines.duck.dialect import text
from dither.engines.duck.reading import csv_lines, read_source
from dither.engines.duck.sources import Stored, StoredColumn, files_of, open_files
from dither.errors import Refusal, clip, suggest
from dither.owner.column_types import decimal_mark, typed_column
from dither.policy.model import Column, CsvFile, CsvFormat, ParquetFiles, Type, fold
from dither.policy.reader import CSV_SUFFIXES, DELIMITERS, PARQUET_SUFFIXES

_MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "\\N", "-")
#: A row of totals holds everyone's values, so it must never pass for one more person.
_TOTALS = "(?i) *((grand|sub)[ -]?)?(totals?|totale|totaal|summe?|gesamt)(:| .*)? *"
_TITLE_LINES = 30


@dataclass
class Draft:
    source: CsvFile | ParquetFiles
    person: str | None
    columns: list[Column]
    #: For the owner, about what could not be settled. These may quote cells.
    warnings: list[str] = field(default_factory=list)


def draft(path: Path, person: str | None, encoding: str, db: duckdb.DuckDBPyConnection, link: str = "") -> Draft:
    """A file names its `person`, or has a `link` column, or is public."""
    suffix = path.suffix.lower()
    if suffix not in CSV_SUFFIXES + PARQUET_SUFFIXES:
        raise Refusal("bad_source", f"{path} is not a .csv, .tsv, .txt or .parquet file.", "Save it as one of these.")
    source = ParquetFiles(path) if suffix in PARQUET_SUFFIXES else CsvFile(path, CsvFormat(encoding=encoding))
    files = files_of(source)
    if isinstance(source, CsvFile):
        source = _with_layout(source, person or link)
    stored, *others = open_files(source, files, db)
    named = [column for column in stored.columns if column.name.strip()]
    for name, count in Counter(fold(column.name) for column in named).items():
        if count > 1:
            raise Refusal("bad_source", f'{path.name} has {count} columns called "{name}".', "Rename all but one.")
    wanted = link if person is None else person
    identity = next((column for column in named if fold(column.name) == fold(wanted)), None)
    if identity is None and (link or person is not None):
        known = suggest(wanted, (column.name for column in named), "columns")
        hint = " For a child table use --link, and for one that is not about people, --public."
        raise Refusal("unknown_column", f'{path.name} has no column "{wanted}".', known + hint * (not link))
    identity = None if person is None else identity
    if isinstance(source, CsvFile):
        result = _draft_csv(source, stored, named, identity, db)
        if identity:
            _check_ids("cells", identity, db, result.warnings)
        return result
    result = Draft(source, identity.name.strip() if identity else None, [])
    for column in named:
        alike = (each for part in (stored, *others) for each in part.columns if fold(each.name) == fold(column.name))
        types = {policy_type(each.type) for each in alike}
        if None in types:
            result.warnings.append(f'"{column.name}" is left out: queries cannot use its type, {column.type}.')
        else:
            widest: Type = "number" if types == {"integer", "number"} else "text"
            result.columns.append(Column(column.name.strip(), (len(types) == 1 and types.pop()) or widest))
    if identity and policy_type(identity.type) == "text":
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
    """The header is the first line that names the person's column or the link, if any; its delimiter splits it most."""
    lines = csv_lines(source, _TITLE_LINES)
    if any("\0" in line for line in lines):
        raise _wrong_encoding(source)
    splits = [
        (skip, delimiter, next(csv.reader([line[:100_000]], delimiter=delimiter), []))
        for skip, line in enumerate(lines)
        for delimiter in DELIMITERS
    ]
    headers = [split for split in splits if not person or fold(person) in map(fold, split[2])]
    # A title that is only the column's name loses to a real header further down.
    wide = [split for split in headers if len(split[2]) > 1]
    best = min(wide or headers or splits, key=lambda split: (split[0], -len(split[2])), default=(0, ",", []))
    return replace(source, format=replace(source.format, skip=best[0], delimiter=best[1]))


def _draft_csv(
    source: CsvFile,
    stored: Stored,
    named: list[StoredColumn],
    identity: StoredColumn | None,
    db: duckdb.DuckDBPyConnection,
) -> Draft:
    try:
        read_source(f"CREATE OR REPLACE TEMPORARY TABLE cells AS SELECT * FROM {stored.sql}", source, db)
    except duckdb.Error as error:
        raise _malformed(source, str(error)) from None
    decimal = decimal_mark(source, [column for column in named if column is not identity], db)
    result = Draft(
        replace(source, format=replace(source.format, decimal=decimal)), identity.name.strip() if identity else None, []
    )
    for column in named:
        if column is identity:
            result.columns.append(_person_column(column, db, result.warnings))
        else:
            result.columns.append(
                typed_column(column.name.strip(), _cells(column, _MISSING), decimal, db, result.warnings)
            )
    _check_lines(source, named, db, result.warnings)
    return result


def _cells(column: StoredColumn, without: Iterable[str]) -> str:
    ignored = ", ".join(map(text, ("", *without)))
    return f"SELECT {column.sql} AS cell FROM cells WHERE trim({column.sql}) NOT IN ({ignored})"


def _person_column(column: StoredColumn, db: duckdb.DuckDBPyConnection, warnings: list[str]) -> Column:
    """Its type, and the cells in it that name nobody."""
    name, markers = column.name.strip(), ", ".join(map(text, _MISSING))
    nobody = f"trim(cell) IN ({markers}) OR regexp_full_match(cell, '{_TOTALS}')"
    found = db.execute(f"SELECT DISTINCT trim(cell) FROM ({_cells(column, ())}) WHERE {nobody} ORDER BY 1").fetchall()
    missing = tuple(cell for (cell,) in found)
    if missing:
        warnings.append(
            f'Rows whose "{name}" is {clip(" or ".join(map(repr, missing)))} are taken to be nobody\'s, and count for '
            'nothing. If such an id is a person, remove it from "missing" in the policy.'
        )
    integers = typed_column(name, _cells(column, missing), ".", db, []).type == "integer"
    return Column(name, "integer" if integers else "text", missing=missing)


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
    cells = re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", error)
    if cells:
        cause = f"its header has {cells[1]} cells and this line has {cells[2]}"
        fix = "Mend or delete that line, even if it holds only spaces or a footnote."
    elif "unterminated quote" in error:
        cause, fix = "a quote does not close", 'Close it. A quote inside a quoted cell is written twice: "".'
    elif "Maximum line size" in error:
        cause, fix = "a record is over 2 MB", "Look for a quote that does not close."
    else:
        cause, fix = "it mixes kinds of line ending, or has a stray quote", "Open it and save it again as CSV."
    where = f" at record {line[1]}" if line else ""
    return Refusal("bad_source", f"{source.path.name} is not well-formed CSV{where}: {cause}.", fix)


def _wrong_encoding(source: CsvFile) -> Refusal:
    return Refusal(
        "bad_source",
        f"{source.path.name} is not text in {source.format.encoding}.",
        "Save it as CSV in UTF-8, or name its encoding: --encoding latin-1 or --encoding utf-16.",
    )
