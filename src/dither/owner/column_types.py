"""Draft the types of a CSV file's columns, whose cells are in the temporary table `cells`."""

from __future__ import annotations

from typing import Any

import duckdb

from dither.engines.duck.cells import cell_sql
from dither.engines.duck.sources import StoredColumn
from dither.errors import clip
from dither.policy.model import Column, CsvFile, CsvFormat, Type

_SAMPLE = 2000
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")
_FORMATS: dict[Type, tuple[str, ...]] = {
    "date": (*_DAYS, "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"),
    "time": ("%I:%M%p", "%I:%M %p", "%I:%M:%S %p"),
    "timestamp": tuple(f"{day} {clock}" for day in _DAYS for clock in ("%H:%M", "%H:%M:%S")),
}


def _number_pattern(decimal: str) -> str:
    """No leading zeros: they mark a code, such as 007, which must stay text."""
    return f" *[+-]?((0|[1-9][0-9]*)([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-][0-9]+)? *"


def decimal_mark(source: CsvFile, columns: list[StoredColumn], db: duckdb.DuckDBPyConnection) -> str:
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


def typed_column(name: str, cells: str, decimal: str, db: duckdb.DuckDBPyConnection, warnings: list[str]) -> Column:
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
            f"{nearest.type if most else 'number or date'}. "
            "To calculate with it, save the file with plain numbers or dates in that column."
        )
    return Column(name, "text")
