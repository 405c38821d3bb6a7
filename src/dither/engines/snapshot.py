"""Run a scan's passes, all on one view of the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from dither.compiler.passes import FULL_WEIGHT, NormTally, Sizing, Totals, ValueTally
from dither.compiler.plan import Scan
from dither.engines.base import Prepared, Session
from dither.engines.contributions import by_cell, norms_sql, parts_sql, real
from dither.engines.rows import rows_sql
from dither.engines.weights import heads_sql, row_limit, totals_sql, weights_sql

# Places in a tally stop at these sizes, so that taking their logarithm cannot fail.
_SMALLEST, _LARGEST = 2.0**-200, 2.0**200


class Snapshot:
    """Exact totals, not yet noised. A pass that is asked for twice is run once."""

    def __init__(self, scan: Scan, prepared: Prepared, session: Session) -> None:
        self._scan, self._dialect = scan, prepared.dialect
        self._rows, self._names = rows_sql(scan, prepared.relation, prepared.dialect)
        self._keep, self._fetch = cache(session.keep), cache(session.fetch)

    def tally(self, step: ValueTally | NormTally) -> dict[float, int]:
        """How many people fall at each place."""
        if isinstance(step, ValueTally):
            low, high = f"low{step.measure}", f"high{step.measure}"
            place = f"GREATEST(-{low}, {high})" if step.of == "size" else f"{low} / 2 + {high} / 2"
            people = self._extremes()
        else:
            grid, people = step.sizing.grids[step.measure], self._people(step.sizing)[1]
            place = f"CAST(norm{step.measure} AS FLOAT8) / {grid.unit if grid else 1}"
            if limit := row_limit(self._scan, self._scan.measures[step.measure]):
                place += f" * LEAST(1, {limit} / CAST(row_count AS FLOAT8))"
        size = f"LEAST(GREATEST(abs(place), {real(_SMALLEST)}), {real(_LARGEST)})"
        sized = (
            f"SELECT sign(place) * {size} AS place, power(2, floor(log2({size})) - {step.bits}) AS digit "
            f"FROM (SELECT {place} AS place FROM {people} AS people) AS placed WHERE place IS NOT NULL"
        )
        rounded = "sign(place) * ceil(abs(place) / digit) * digit"
        tally: Counter[float] = Counter()
        for at, count in self._fetch(f"SELECT {rounded}, count(*) FROM ({sized}) AS sized GROUP BY 1"):
            tally[at + 0.0] += count
        return tally

    def totals(self, step: Totals) -> dict[tuple[int, int], int]:
        """By rung and place: each part's groups in turn, and then the head count. Zeros may be absent."""
        scan, (parts, norms) = self._scan, self._people(step.sizing)
        weights = weights_sql(scan, step, norms, self._dialect)
        groups, totals = scan.groups, Counter[tuple[int, int]]()
        for rung, cell, *sums in self._fetch(totals_sql(scan, step, parts, weights)):
            for index, total in enumerate(sums):
                if total:
                    totals[rung + index % 2, index // 2 * groups + cell] += int(total)
        for rung, heads in self._fetch(heads_sql(weights)) if len(step.rungs) > 2 else []:
            totals[rung, scan.measures[step.measure].parts * groups] = int(heads) * FULL_WEIGHT
        return totals

    def _extremes(self) -> str:
        """Each person's smallest and largest value, which no order of rows can change."""
        items = [
            f"min({self._names[measure.value]}) AS low{index}, max({self._names[measure.value]}) AS high{index}"
            for index, measure in enumerate(self._scan.measures)
            if measure.buys_size
        ]
        return self._keep(f"SELECT {', '.join(items)} FROM {self._keep(self._rows)} AS kept GROUP BY person")

    def _people(self, sizing: Sizing) -> tuple[str, str]:
        """The relations of parts and of norms.

        Privacy: norms must be those of the very rows that are summed. So the source is read by one
        statement only, whose result is kept, and everything else reads that.
        """
        scan = self._scan
        grouped = by_cell(scan, sizing)
        read_once = grouped and not any(measure.buys_size for measure in scan.measures)
        rows = f"({self._rows})" if read_once else self._keep(self._rows)
        parts = parts_sql(scan, sizing, f"{rows} AS scanned", self._names)
        parts = self._keep(parts) if grouped else f"({parts})"
        norms = norms_sql(scan, sizing, f"{parts} AS parts", self._dialect)
        return parts, f"({norms})" if scan.groups == 1 else self._keep(norms)


@contextmanager
def snapshot(scan: Scan, prepared: Prepared) -> Iterator[Snapshot]:
    with prepared.session() as session:
        yield Snapshot(scan, prepared, session)
