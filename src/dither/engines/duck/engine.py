"""Run SQL on an embedded DuckDB."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import duckdb

from dither.compiler.expressions import Expr, Field, Row, Slot, leaves
from dither.compiler.plan import Scan
from dither.engines.base import Prepared, Relation, Session
from dither.engines.duck.cells import cell_sql, person_sql
from dither.engines.duck.dialect import DUCKDB, text
from dither.engines.duck.sources import Stored, StoredColumn, files_of, fingerprint, open_files, open_frame
from dither.engines.projection import Projection
from dither.errors import DitherError, Refusal, suggest
from dither.policy.model import Column, CsvFile, Frame, Table, Value, fold


class DuckDB:
    def __init__(self, frames: Mapping[str, Any] | None = None) -> None:
        """`frames` holds an Arrow table for each of the policy's tables that has no file."""
        self._frames = dict(frames or {})
        # Rows that do not fit in memory spill to a folder that only this user can read.
        self._spill = tempfile.TemporaryDirectory(prefix="dither-")
        self._db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "preserve_insertion_order": False,
                "temp_directory": self._spill.name,
            }
        )
        self._db.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
        # It would add up rows by person before they meet the few people over a cap: three times the work.
        self._db.execute("SET disabled_optimizers = 'partial_aggregate_pushdown'")

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A connection of its own, so that threads do not share temporary tables."""
        db = self._db.cursor()
        db.execute("SET enable_progress_bar = false")  # Progress would show the number of rows.
        return db

    def evaluate(self, exprs: list[Expr], columns: Mapping[Slot, list[Value]]) -> list[Row]:
        projection = Projection(DUCKDB, {slot: slot.name for slot in columns})
        items = ", ".join(projection.sql(expr) for expr in exprs)
        with closing(self.cursor()) as db:
            return db.execute(
                f"SELECT {items} FROM {projection.over(DUCKDB.table(columns))} ORDER BY position"
            ).fetchall()

    def prepare(self, scan: Scan) -> Prepared:
        table, source = scan.table, scan.table.source
        files = [] if isinstance(source, Frame) else files_of(source)
        before = fingerprint(files)
        exprs = [scan.where, *(key.expr for key in scan.keys)]
        exprs += [expr for measure in scan.measures for expr in (measure.value, measure.among) if expr]
        used = {leaf.name for expr in exprs for leaf in leaves(expr)}
        columns = [column for column in table.columns if column.name in used]
        with closing(self.cursor()) as db:
            stored = (
                open_frame(self._frames[table.name], db) if isinstance(source, Frame) else open_files(source, files, db)
            )
            for column in columns:
                _check_format(column, db)
        decimal = source.format.decimal if isinstance(source, CsvFile) else "."
        person = _find(table.person, table, stored)
        items = [f"{person_sql(person.sql, person.type, table.person)} AS person"]
        names: dict[Field | Slot, str] = {}
        for column in columns:
            raw, name = _find(column, table, stored), f"column{len(items)}"
            items.append(f"{cell_sql(raw.sql, raw.type, column, decimal)} AS {name}")
            names[Field(column.name, column.type)] = name
        relation = Relation(f"SELECT {', '.join(items)} FROM {stored.sql}", names)
        return Prepared(DUCKDB, relation, partial(self._session, table, stored, lambda: fingerprint(files) == before))

    @contextmanager
    def _session(self, table: Table, stored: Stored, unchanged: Callable[[], bool]) -> Iterator[Session]:
        with closing(self.cursor()) as db:
            stored.attach(db)
            yield _Session(db, table, unchanged)


class _Session:
    def __init__(self, db: duckdb.DuckDBPyConnection, table: Table, unchanged: Callable[[], bool]) -> None:
        self._db, self._table, self._unchanged = db, table, unchanged
        self._kept = 0

    def keep(self, sql: str) -> str:
        self._kept += 1
        self.fetch(f"CREATE TEMPORARY TABLE kept{self._kept} AS {sql}")
        # The first statement is the one that reads the source. Its columns were found earlier, by
        # the header of that time, so a file that has changed since may have been misread.
        if self._kept == 1 and not self._unchanged():
            message = f"The source of {self._table.name} changed while it was being read."
            raise DitherError("source_changed", message, "Ask again when nothing is writing to it.")
        return f"kept{self._kept}"

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self._db.execute(sql).fetchall()
        except duckdb.Error as error:
            exhausted = isinstance(error, duckdb.OutOfMemoryException)
        # Privacy: DuckDB's messages quote rows. This is raised outside the handler so that it does
        # not carry the original as its context.
        if exhausted:
            raise DitherError("engine_failed", "The query ran out of memory or disk.", "Free some and ask again.")
        raise DitherError(
            "engine_failed",
            f"The source of {self._table.name} could not be read to its end.",
            "It may hold an unclosed quote, a row with too few or too many cells, or text in another encoding. "
            "To find the line, its owner can run dither init on it in an empty folder.",
        )


def _find(column: Column, table: Table, stored: Stored) -> StoredColumn:
    found = [each for each in stored.columns if fold(each.name) == fold(column.name)]
    if len(found) > 1:
        message = f'The source of {table.name} has {len(found)} columns called "{column.name}".'
        raise Refusal("bad_source", message, "Rename all but one.")
    if not found:
        # Only names that the policy lists are offered, in case the first line is a row, not a header.
        listed = [each.name for each in table.columns if any(fold(s.name) == fold(each.name) for s in stored.columns)]
        fix = suggest("", listed, "policy's columns that it has") if listed else "Check its header and delimiter."
        raise Refusal("bad_source", f'The source of {table.name} has no column "{column.name}".', fix)
    return found[0]


def _check_format(column: Column, db: duckdb.DuckDBPyConnection) -> None:
    try:
        if column.format:
            db.execute(f"SELECT try_strptime('', {text(column.format)})")
    except duckdb.Error:
        message = f'The format of "{column.name}" in the policy is not one that can be read.'
        raise Refusal("bad_policy", message, 'Use strptime\'s codes, such as "%d/%m/%Y".') from None
