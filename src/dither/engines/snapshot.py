"""Run a scan's passes, all on one view of the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from dither.compiler.passes import FULL_WEIGHT, NormTally, Sizing, Totals, ValueTally
from dither.compiler.plan import Scan
from dither.engines.base import Prepared, Session
from dither.engines.contributions import Contributions, real
from dither.engines.rows import rows_sql
from dither.engines.weights import bands_sql, heads_sql, row_limit, totals_sql, weights_sql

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
            grid, people = step.sizing.grids[step.measure], self._people(self._contributions(step.sizing))[1]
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
        """By rung and place: each part's groups in turn, and then head counts. Zeros may be absent."""
        scan, added = self._scan, self._contributions(step.sizing)
        source, norms = self._people(added)
        weights = self._keep(weights_sql(scan, step, norms, self._dialect))
        groups, totals = scan.groups, Counter[tuple[int, int]]()
        for rung, cell, *sums in self._fetch(totals_sql(added.sums(step.measure), source, weights)):
            for index, total in enumerate(sums):
                if total:
                    totals[rung + index % 2, index // 2 * groups + cell] += int(total)
        cells = scan.measures[step.measure].parts * groups
        for rung, heads in self._fetch(heads_sql(weights)) if len(step.rungs) > 2 else []:
            totals[rung, cells] = int(heads) * FULL_WEIGHT
        for band, people in enumerate(self._fetch(bands_sql(step, norms))[0] if step.edges else []):
            totals[0, cells + band] = people * (step.rungs[0] // 2) * FULL_WEIGHT
        return totals

    def _extremes(self) -> str:
        """Each person's smallest and largest value, which no order of rows can change."""
        items = [
            f"min({self._names[measure.value]}) AS low{index}, max({self._names[measure.value]}) AS high{index}"
            for index, measure in enumerate(self._scan.measures)
            if measure.buys_size
        ]
        return self._keep(f"SELECT {', '.join(items)} FROM {self._keep(self._rows)} AS kept GROUP BY person")

    def _contributions(self, sizing: Sizing) -> Contributions:
        return Contributions(self._scan, sizing, self._names, self._dialect)

    def _people(self, added: Contributions) -> tuple[str, str]:
        """The relation to sum, and the relation of people's norms in it.

        Privacy: norms must be those of the very rows that are summed. So the source is read by one
        statement only, whose result is kept, and everything else reads that.
        """
        read_once = added.by_cell and not any(measure.buys_size for measure in self._scan.measures)
        source = f"({self._rows})" if read_once else self._keep(self._rows)
        if added.by_cell:
            source = self._keep(added.cells_sql(source))
        norms = added.norms_sql(source)
        return source, f"({norms})" if self._scan.groups == 1 else self._keep(norms)


@contextmanager
def snapshot(scan: Scan, prepared: Prepared) -> Iterator[Snapshot]:
    with prepared.session() as session:
        yield Snapshot(scan, prepared, session)
