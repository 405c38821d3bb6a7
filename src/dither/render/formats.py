"""A release as a table, CSV or JSON."""

from __future__ import annotations

import csv
import io
import json
from typing import Any

from dither.results.release import Release, plain
from dither.results.text import table_of

FORMATS = ("table", "csv", "json")


def render(release: Release, format: str) -> str:
    if format == "json":
        return json.dumps(release.to_dict()) + "\n"
    if format == "table":
        return table_of(release) + "\n"
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    names = [name for column in release.columns for name, _ in column.flat()]
    writer.writerows(map(_cell, row) for row in [names, *(row.values() for row in release.rows)])
    return out.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so it gets a leading apostrophe."""
    formula = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{value}" if formula else plain(value)
