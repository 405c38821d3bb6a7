"""Read a source: its rows through DuckDB, and a CSV file's lines as text."""

from __future__ import annotations

import csv
from itertools import islice
from typing import IO

import duckdb

from dither.errors import Refusal
from dither.policy.model import CsvFile, Source

_LONGEST_RECORD = 2_000_000


def read_source(sql: str, source: Source, db: duckdb.DuckDBPyConnection) -> None:
    """Run the statement that reads a source.

    DuckDB's parallel CSV reader guesses where records start, and a cell of several lines can make it
    fail on a good file. Its serial reader does not, but silently drops all that follows an unclosed
    quote. So the serial one is used only on a file that is known to be well-formed.
    """
    try:
        db.execute(sql)
    except duckdb.Error:
        if not (isinstance(source, CsvFile) and _well_formed(source)):
            raise
        db.execute(sql.replace("parallel = true", "parallel = false"))


def _well_formed(source: CsvFile) -> bool:
    format = source.format
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_RECORD))
    try:
        with _open_text(source, "strict") as file:
            lines = islice(file, format.skip, None)
            rows = csv.reader(
                lines, delimiter=format.delimiter, quotechar=format.quote or None, skipinitialspace=True, strict=True
            )
            return len({len(row) for row in rows if row}) == 1
    except (csv.Error, OSError, UnicodeError):
        return False


def csv_lines(source: CsvFile, count: int) -> list[str]:
    """The first lines. A byte that is not text is replaced here, and fails the read that follows."""
    try:
        with _open_text(source, "replace") as file:
            return list(islice(iter(lambda: file.readline(1 << 20), ""), count))
    except (OSError, UnicodeError) as error:
        raise Refusal(
            "bad_source", f"Cannot read {source.path}: {error}.", "Check the file and its encoding."
        ) from None


def _open_text(source: CsvFile, errors: str) -> IO[str]:
    return source.path.open(encoding=source.format.encoding.replace("utf-8", "utf-8-sig"), errors=errors, newline="")
