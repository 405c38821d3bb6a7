"""What each row adds to each measure, as integers, and the norm of what each person adds."""

from __future__ import annotations

from collections.abc import Mapping

from dither.compiler.expressions import Expr
from dither.compiler.passes import MAX_STEPS, Grid, Sizing
from dither.compiler.plan import Measure, Scan
from dither.engines.base import Dialect

# Entries are rounded up to a multiple of this before they are squared, so that squares fit 128 bits.
_COARSE = 1 << 14


def by_cell(scan: Scan, sizing: Sizing) -> bool:
    """Whether to add up a person's rows in each group before taking norms. With many groups that is
    slow, so it is done only where the norm needs it, or where signed values would cancel."""

    def needs_it(measure: Measure) -> bool:
        signed = measure.bounds[0] < 0 < measure.bounds[1] if measure.bounds else measure.cap is not None
        return measure.kind == "people" or (measure.kind == "total" and (measure.centred or signed))

    return scan.groups == 1 or bool(sizing.euclidean) or any(map(needs_it, scan.measures))


def part_names(index: int, measure: Measure) -> list[str]:
    return [f"part{index}_{part}" for part in range(measure.parts)]


def parts_sql(scan: Scan, sizing: Sizing, rows: str, names: Mapping[Expr, str]) -> str:
    """A SELECT of `person`, `cell`, `row_count` and every measure's parts, for each row or, where
    `by_cell`, for each person and group.

    Privacy: values become integers before any sum, so sums are exact in any order. Sums are taken in
    128 bits, which 2^64 rows could not fill, and then clamped; norms are taken after that.
    """
    grouped = by_cell(scan, sizing)
    items = ["count(*) AS row_count" if grouped else "1 AS row_count"]
    for index, (measure, grid) in enumerate(zip(scan.measures, sizing.grids, strict=True)):
        if grid is not None:
            parts = _parts(measure, grid, names, grouped)
            items += [f"{part} AS {name}" for part, name in zip(parts, part_names(index, measure), strict=True)]
    if not grouped:
        return f"SELECT person, cell, {', '.join(items)} FROM {rows}"
    if scan.groups == 1:
        return f"SELECT person, 0 AS cell, {', '.join(items)} FROM {rows} GROUP BY person"
    return f"SELECT person, cell, {', '.join(items)} FROM {rows} GROUP BY person, cell"


def norms_sql(scan: Scan, sizing: Sizing, parts: str, dialect: Dialect) -> str:
    """A SELECT of `person`, `row_count` and a norm for each measure.

    Privacy: each is an upper bound on the true norm of the person's parts over all groups. L1 is
    exact, or larger where rows of both signs share a group. L2 rounds up at each step, with a margin
    of 2^-40 for a square root that is good to 2^-52, and is never above L1.
    """
    # With one group a person has one row of parts already, and nothing is left to add.
    total = "sum" if scan.groups > 1 else ""
    items = [f"{total}(row_count) AS row_count"]
    for index, (measure, grid) in enumerate(zip(scan.measures, sizing.grids, strict=True)):
        if grid is None:
            continue
        sizes = [f"CAST(abs({name}) AS {dialect.wide})" for name in part_names(index, measure)]
        if by_cell(scan, sizing):
            norm = f"{total}({' + '.join(sizes)})"
        else:  # A row's parts add up to one unit at most, or there is only one: 64 bits will do.
            norm = f"sum({' + '.join(f'abs({name})' for name in part_names(index, measure))})"
        if index in sizing.euclidean:
            coarse = [dialect.functions["//"].format(f"({size} + {_COARSE - 1})", _COARSE) for size in sizes]
            squares = f"CAST({total}({' + '.join(f'{each} * {each}' for each in coarse)}) AS FLOAT8)"
            root = f"ceil(sqrt({squares}) * {real(_COARSE * (1 + 2.0**-40))})"
            norm = f"LEAST({norm}, CAST({root} AS {dialect.wide}))"
        items.append(f"{norm} AS norm{index}")
    return f"SELECT person, {', '.join(items)} FROM {parts}" + (" GROUP BY person" if total else "")


def real(value: float) -> str:
    return f"CAST('{float(value)!r}' AS FLOAT8)"


def _parts(measure: Measure, grid: Grid, names: Mapping[Expr, str], grouped: bool) -> list[str]:
    value = names[measure.value]

    def added(steps: str) -> str:
        return f"CAST({_clamp(f'sum({steps})', -MAX_STEPS, MAX_STEPS)} AS BIGINT)" if grouped else steps

    def counted(marker: str) -> str:
        if grouped:
            return f"(LEAST(count({marker}), {1 if measure.kind == 'people' else 1 << 31}) * {grid.unit})"
        return f"CAST(CASE WHEN {marker} IS NULL THEN 0 ELSE {grid.unit} END AS BIGINT)"

    if measure.kind in ("rows", "people"):
        parts = [counted(value)]
    else:
        # The clamp comes first, so the division cannot overflow. NULL is caught before the clamp,
        # because LEAST and GREATEST would turn it into a bound.
        reach = MAX_STEPS / 2 * grid.step
        low, high = measure.bounds or (grid.origin - reach, grid.origin + reach)
        low, high = (min(max(end, grid.origin - reach), grid.origin + reach) for end in (low, high))
        steps = f"({_clamp(value, real(low), real(high))} - {real(grid.origin)}) / {real(grid.step)}"
        parts = [added(f"CASE WHEN {value} IS NULL THEN 0 ELSE CAST({steps} AS BIGINT) END")]
        if measure.kind == "split":
            parts.append(f"({counted(value)} - {parts[0]})")
    if measure.among is not None:
        parts.append(f"({counted(names[measure.among])} - {counted(value)})")
    return parts


def _clamp(value: str, low: object, high: object) -> str:
    return f"LEAST(GREATEST({value}, {low}), {high})"
