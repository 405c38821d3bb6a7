"""JSON Lines: one object on each line."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from dither.engines.duck.dialect import text
from dither.engines.duck.stored import Stored, StoredColumn, paths_sql

_KEYS = r"list_transform(json_keys(json), lambda key: lower(trim(regexp_replace(nfc_normalize(key), '\s+', ' ', 'g'))))"


def objects_sql(path: Path) -> str:
    options = "format = 'newline_delimited', compression = 'none', hive_partitioning = false"
    return f"read_json_objects({paths_sql([path])}, {options})"


def open_json(path: Path, names: Collection[str]) -> Stored:
    """Privacy: which keys the rows have is private, so a name that none has is NULL and no refusal. Each
    line is looked into by itself, and one that is not JSON fails the read, whatever is asked of it."""
    pointers = ", ".join(text("/" + name.replace("~", "~0").replace("/", "~1")) for name in names)
    found, cells, columns = [], [], []
    for index, name in enumerate(names):
        # A key in another case or with other spaces is slow to find, so it is sought only where need be.
        place = f"list_position({_KEYS}, lower({text(' '.join(name.split()))}))"
        found.append(f"COALESCE(exact[{index + 1}], json_extract(json, '$.*')[{place}]) AS value{index}")
        cells.append(f"value{index} ->> '$' AS raw{index}, NOT starts_with(value{index}, '\"') AS native{index}")
        columns.append(StoredColumn(name, f"raw{index}", saved=True, native=f"native{index}"))
    lines = f"SELECT json, json_extract(json, [{pointers}]) AS exact FROM {objects_sql(path)}"
    sql = f"(SELECT {', '.join(cells)} FROM (SELECT {', '.join(found)} FROM ({lines}))) AS stored"
    return Stored(sql, tuple(columns), label=path.name, row_numbers=partial(_row_numbers, path))


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank."""
    with path.open("rb") as file:
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def _row_numbers(path: Path, positions: Sequence[int]) -> list[int]:
    wanted = set(positions)
    found = {at: row for at, (row, _) in enumerate(islice(numbered_lines(path), max(wanted)), 1) if at in wanted}
    return [found[position] for position in positions]
