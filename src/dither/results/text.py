"""A release, and its numbers, as plain text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dither.results.release import Release


def table_of(release: Release, most_rows: int | None = None) -> str:
    columns: list[tuple[list[str], bool]] = []
    for column in release.columns:
        values, right = column.values[:most_rows], column.type in ("integer", "number")
        if column.low is None or column.high is None:
            columns.append(([column.name, *map(_exact, values)], right))
            continue
        cells = list(zip(values, column.low, column.high, strict=False))
        widths = [high - low for _, low, high in cells if low is not None and high is not None]
        # Two digits of the narrowest interval's width: more would be noise.
        width = min(filter(None, widths), default=None)
        places = 0 if column.type == "integer" else max(1 - math.floor(math.log10(width)), 0) if width else None
        shown = [[_noisy(number, places) for number in cell] for cell in cells]
        spans = [
            "" if value == "NULL" else f"{low} to {high}".replace("NULL", "no limit") for value, low, high in shown
        ]
        columns.append(([column.name, *(value for value, _, _ in shown)], True))
        columns.append(([f"{100 * release.confidence:g}% interval", *spans], True))
    hidden = len(release.columns[0].values) - len(columns[0][0]) + 1
    return aligned(columns) + (f"\n... and {hidden:,} more rows" if hidden else "")


def aligned(columns: Sequence[tuple[Sequence[str], bool]]) -> str:
    """Columns of text, each with its heading first and whether it is aligned to the right."""
    padded = []
    for cells, right in columns:
        safe = [printable(cell) for cell in cells]
        width = max(map(len, safe))
        padded.append([cell.rjust(width) if right else cell.ljust(width) for cell in [safe[0], "-" * width, *safe[1:]]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def printable(text: str) -> str:
    """Control characters are spelled out, so that text cannot command a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def counted(size: float, noun: str) -> str:
    return f"{rough(size)} {noun}{'' if rough(size) == '1' else 's'}"


def rough(value: float | Fraction) -> str:
    value = float(value)
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _exact(value: Any) -> str:
    if value is None:
        return "NULL"
    return (
        str(value).removesuffix(".0")
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def _noisy(number: float | None, places: int | None) -> str:
    if number is None:
        return "NULL"
    if places is None or places > 12 or abs(number) >= 1e18:
        return f"{number:.12g}"
    return f"{round(number, places) + 0:,.{places}f}"
