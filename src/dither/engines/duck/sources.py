"""Find a source and its columns. A header and a schema are public; no row is looked at."""

from __future__ import annotations

import csv
import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb

from dither.engines.duck.dialect import text
from dither.engines.duck.reading import csv_lines
from dither.errors import Refusal
from dither.policy.model import CsvFile, ParquetFiles


@dataclass(frozen=True)
class StoredColumn:
    name: str
    sql: str
    type: str


@dataclass(frozen=True)
class Stored:
    """What to put after FROM, and the columns that it gives."""

    sql: str
    columns: tuple[StoredColumn, ...]
    #: Arrow data that `sql` refers to, which a connection must attach first.
    frame: Any = None

    def attach(self, db: duckdb.DuckDBPyConnection) -> None:
        if self.frame is not None:
            db.register(_name_of(self.frame), self.frame)


def files_of(source: CsvFile | ParquetFiles) -> list[Path]:
    path = source.path
    if path.is_file():
        return [path]
    folder = next(parent for parent in path.parents if parent.is_dir())
    matches = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)
    if isinstance(source, CsvFile) or not matches:
        raise Refusal("no_source", f"There is no file {path}.", "Check the path; a policy's are relative to it.")
    return [folder / match for match in sorted(matches)]


def fingerprint(files: list[Path]) -> list[object]:
    """Changes when a file is written, replaced or removed."""
    found = [os.stat(file) if file.exists() else None for file in files]
    return [stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in found]


def open_files(source: CsvFile | ParquetFiles, files: list[Path], db: duckdb.DuckDBPyConnection) -> list[Stored]:
    """One part for each set of files that share a schema."""
    if isinstance(source, CsvFile):
        return [_open_csv(source, _paths(files))]
    try:
        schemas = db.execute(
            "SELECT list(file_name ORDER BY file_name), bool_or(may_overflow) FROM ("
            "SELECT file_name, list((name, type, converted_type, scale, logical_type) ORDER BY column_id) AS layout, "
            "bool_or(type = 'INT96' OR converted_type = 'TIMESTAMP_MILLIS' "
            "OR logical_type LIKE 'Timestamp%MILLIS=Milli%') "
            f"AS may_overflow FROM parquet_schema({_paths(files)}) GROUP BY file_name) GROUP BY layout ORDER BY 1"
        ).fetchall()
        options = "hive_types_autocast = false, utf8_validation = 'replace'"
        return [
            open_frame(_through_arrow(alike), db)
            if may_overflow
            else _described(f"read_parquet({_paths(alike)}, {options})", db)
            for alike, may_overflow in schemas
        ]
    except (duckdb.Error, OSError, ValueError, TypeError):
        pass
    raise Refusal("bad_source", f"{source.path} is not readable as Parquet.", "Check that it was written in full.")


def open_frame(frame: Any, db: duckdb.DuckDBPyConnection) -> Stored:
    db.register(_name_of(frame), frame)
    return replace(_described(_name_of(frame), db), frame=frame)


def _name_of(frame: Any) -> str:
    return f"frame{id(frame)}"


def _paths(files: Iterable[Path | str]) -> str:
    return f"[{', '.join(text(glob.escape(str(file))) for file in files)}]"


def _through_arrow(files: list[str]) -> Any:
    """DuckDB's reader turns other kinds of timestamp into microseconds, and raises on a row that
    overflows. Arrow's does not. Folders named column=value are read as text, so that no value has a
    say in the type of the others."""
    import pyarrow as pa
    from pyarrow import dataset

    from dither.policy.frames import without_zones

    format = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")
    stored = without_zones(dataset.dataset(files[0], format=format).schema)
    names = dict.fromkeys(part.partition("=")[0] for part in Path(files[0]).parent.parts if "=" in part)
    folders = pa.schema((name, pa.string()) for name in names if name not in stored.names)
    schema = pa.unify_schemas([stored, folders])
    return dataset.dataset(files, schema, format=format, partitioning=dataset.partitioning(folders, flavor="hive"))


def _described(sql: str, db: duckdb.DuckDBPyConnection) -> Stored:
    rows = db.execute(f"DESCRIBE SELECT * FROM {sql}").fetchall()
    columns = (StoredColumn(name, f"raw{index}", type) for index, (name, type, *_) in enumerate(rows))
    return Stored(f"{sql} AS stored({', '.join(f'raw{index}' for index in range(len(rows)))})", tuple(columns))


def _open_csv(source: CsvFile, paths: str) -> Stored:
    """Privacy: nothing is sniffed, and every cell is read as text, so no row can change how another
    is read. A malformed record fails the read; skipping it could swallow other people's rows."""
    format = source.format
    lines = csv_lines(source, format.skip + 100)[format.skip :]
    try:
        header = next(csv.reader(lines, delimiter=format.delimiter, quotechar=format.quote or None), [])
    except csv.Error:
        header = []
    if not header:
        raise Refusal("bad_source", f"{source.path} has no header row.", "Its first line must name the columns.")
    columns = tuple(StoredColumn(name, f"raw{index}", "VARCHAR") for index, name in enumerate(header))
    options = {
        "columns": f"{{{', '.join(f'{column.sql}: {text(column.type)}' for column in columns)}}}",
        "auto_detect": "false",
        "header": "true",
        "strict_mode": "true",
        "parallel": "true",
        "hive_partitioning": "false",
        "compression": "'none'",
        "delim": text(format.delimiter),
        "quote": text(format.quote),
        "escape": text(format.quote),
        "encoding": text(format.encoding),
        "skip": str(format.skip),
    }
    return Stored(f"read_csv({paths}, {', '.join(f'{key} = {value}' for key, value in options.items())})", columns)
