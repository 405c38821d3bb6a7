"""Run SQL on an embedded DuckDB."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from dither.compiler.expressions import Expr, Row, Slot
from dither.engines.base import Prepared, Session
from dither.engines.duck.dialect import DUCKDB
from dither.engines.duck.reading import read_source
from dither.engines.duck.relation import relations_of
from dither.engines.duck.sources import Stored, files_of, fingerprint, open_files, open_frame
from dither.engines.projection import Projection
from dither.errors import DitherError
from dither.policy.model import Column, Frame, Table, Value

Result = TypeVar("Result")

# Privacy: every optimiser but these is turned off, because some move a query's work into the scan.
# One makes a TRY_CAST of a CSV cell into a cast that raises. Others let conditions decide which cells
# are decoded, so that a corrupt cell would fail just the queries that its row satisfies.
_OPTIMISERS = {
    "build_side_probe_side",
    "column_lifetime",
    "common_aggregate",
    "common_subexpressions",
    "expression_rewriter",
    "in_clause",
    "join_order",
    "unused_columns",
}


class DuckDB:
    def __init__(self, frames: Mapping[str, Any] | None = None) -> None:
        """`frames` holds an Arrow table for each of the policy's tables that has no file."""
        self._frames = dict(frames or {})
        # Rows that do not fit in memory spill to a folder that only this user can read.
        self._spill = tempfile.TemporaryDirectory(prefix="dither-")
        self._db = self._connect()

    def _connect(self) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "preserve_insertion_order": False,
                "temp_directory": self._spill.name,
            }
        )
        db.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
        others = {name for (name,) in db.execute("SELECT name FROM duckdb_optimizers()").fetchall()} - _OPTIMISERS
        return db.execute(f"SET disabled_optimizers = '{','.join(others)}'")

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A connection of its own, so that threads do not share temporary tables."""
        quiet = "SET enable_progress_bar = false"  # Progress would show the number of rows.
        with suppress(duckdb.FatalException):  # After an internal error, DuckDB must be started again.
            return self._db.cursor().execute(quiet)
        self._db = self._connect()
        return self._db.cursor().execute(quiet)

    def evaluate(self, exprs: list[Expr], columns: Mapping[Slot, list[Value]]) -> list[Row]:
        projection = Projection(DUCKDB, {slot: slot.name for slot in columns})
        items = ", ".join(projection.sql(expr) for expr in exprs)
        with closing(self.cursor()) as db:
            return db.execute(
                f"SELECT {items} FROM {projection.over(DUCKDB.table(columns))} ORDER BY position"
            ).fetchall()

    def prepare(self, tables: Mapping[Table, list[Column]]) -> Prepared:
        parts, unchanged = {}, {}
        with closing(self.cursor()) as db:
            for table in tables:
                source = table.source
                files = [] if isinstance(source, Frame) else files_of(source)
                unchanged[table] = partial(_same, files, fingerprint(files))
                frame = self._frames.get(table.name)
                parts[table] = [open_frame(frame, db)] if isinstance(source, Frame) else open_files(source, files, db)
            relations = relations_of(tables, parts, db)
        return Prepared(DUCKDB, relations, partial(self._session, parts, unchanged))

    @contextmanager
    def _session(
        self, parts: Mapping[Table, list[Stored]], unchanged: Mapping[Table, Callable[[], bool]]
    ) -> Iterator[Session]:
        with closing(self.cursor()) as db:
            for part in itertools.chain(*parts.values()):
                part.attach(db)
            yield _Session(db, unchanged)


def _same(files: list[Path], before: list[object]) -> bool:
    return fingerprint(files) == before


class _Session:
    def __init__(self, db: duckdb.DuckDBPyConnection, unchanged: Mapping[Table, Callable[[], bool]]) -> None:
        self._db, self._unchanged = db, unchanged
        self._names = (f"kept{number}" for number in itertools.count())

    def keep(self, sql: str, reading: Table | None = None) -> str:
        name = next(self._names)
        statement = f"CREATE TEMPORARY TABLE {name} AS {sql}"
        if reading is None:
            self.fetch(statement)
            return name
        self._guarded(lambda: read_source(statement, reading.source, self._db), reading)
        # Its columns were found earlier, by the header of that time, so a changed file may have been misread.
        if not self._unchanged[reading]():
            message = f"The source of {reading.name} changed while it was being read."
            raise DitherError("source_changed", message, "Ask again when nothing is writing to it.")
        return name

    def drop(self, kept: Iterable[str]) -> None:
        for name in kept:
            self.fetch(f"DROP TABLE {name}")

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self._guarded(lambda: self._db.execute(sql).fetchall())

    def arrays(self, sql: str) -> list[NDArray[np.int64]]:
        columns = self._guarded(lambda: self._db.execute(sql).fetchnumpy())
        return [np.asarray(column, np.int64) for column in columns.values()]

    def _guarded(self, work: Callable[[], Result], reading: Table | None = None) -> Result:
        try:
            return work()
        except duckdb.Error as error:
            kind = type(error)
        # Privacy: DuckDB's messages quote rows. This is raised outside the handler so that it does
        # not carry the original as its context.
        if issubclass(kind, duckdb.OutOfMemoryException):
            raise DitherError("engine_failed", "The query ran out of memory or disk.", "Free some and ask again.")
        if reading is None:
            raise DitherError("engine_failed", f"The engine failed ({kind.__name__}).", "Report this.")
        raise DitherError(
            "engine_failed",
            f"The source of {reading.name} could not be read to its end.",
            "It may hold an unclosed quote, a row with too few or too many cells, or text in another encoding. "
            "To find the line, its owner can run dither init on it in an empty folder.",
        )
