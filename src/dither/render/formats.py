"""A release or a report as a table, CSV or JSON."""

from __future__ import annotations

import csv
import io
import json
from typing import Any

from dither.results.release import Release, plain
from dither.results.report import Report
from dither.results.text import table_of

FORMATS = ("table", "csv", "json")


def render(answer: Release | Report, format: str) -> str:
    if format == "json":
        return json.dumps(answer.to_dict()) + "\n"
    if format == "table" and isinstance(answer, Report):
        return "\n".join(f"== {name} ==\n{table_of(release)}\n" for name, release in answer.items())
    if format == "table" and isinstance(answer, Release):
        return table_of(answer) + "\n"
    # A report is one sheet, whose first column names each row's query.
    releases = answer if isinstance(answer, Report) else {"": answer}
    names = list(dict.fromkeys(name for each in releases.values() for c in each.columns for name, _ in c.flat()))
    rows: list[list[Any]] = [["query", *names]]
    rows += [[query, *map(row.get, names)] for query, release in releases.items() for row in release.rows]
    out, start = io.StringIO(), isinstance(answer, Release)
    csv.writer(out, lineterminator="\n").writerows(map(_cell, row[start:]) for row in rows)
    return out.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so it gets a leading apostrophe."""
    formula = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{value}" if formula else plain(value)
