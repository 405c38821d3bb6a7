"""Run a scan's passes, all on one view of the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dither.compiler.expressions import Literal, Row, Slot
from dither.compiler.passes import FULL_WEIGHT, Candidates, Cells, NormTally, Sizing, Totals, ValueTally
from dither.compiler.plan import Scan
from dither.compiler.relations import most_pairs, steps_of
from dither.engines.base import Engine, Prepared, Session
from dither.engines.candidates import weighed
from dither.engines.contributions import Contributions, real
from dither.engines.dialect import Dialect
from dither.engines.distinct import distinct_sql
from dither.engines.ranks import Ranks
from dither.engines.rows import cells_sql, merged_sql, rows_sql, value_names
from dither.engines.steps import Steps
from dither.engines.tables import Tables, with_links
from dither.engines.weights import BANDS, HEADS, row_limit, totals_sql, weights_sql
from dither.errors import DitherError, Refusal

# Places in a tally stop at these sizes, so that taking their logarithm cannot fail.
_SMALLEST, _LARGEST = 2.0**-200, 2.0**200


class Snapshot:
    """Exact totals, not yet noised. A pass that is asked for twice is run once."""

    def __init__(self, scan: Scan, tables: Tables, session: Session, dialect: Dialect) -> None:
        self._scan, self._session, self._dialect, self._streamed = scan, session, dialect, tables.streamed
        self._kept: dict[str, str] = {}
        self._fetch, self._arrays = cache(session.fetch), cache(session.arrays)
        self._names = value_names(scan, dialect)
        self._carried = [name for expr, name in self._names.items() if not isinstance(expr, Literal)]
        steps = Steps(tables, dialect, self._keep, most_pairs(scan.rows))
        self._rows = rows_sql(scan, steps.sql(scan.rows, scan.fields), dialect)
        if not scan.grouping.private:
            self._rows = cells_sql(f"({self._rows})", scan.grouping.keys, (), self._carried, dialect)

    def weights(self, step: Candidates) -> NDArray[np.int64]:
        """Of every value that anyone holds, in the order of the values."""
        return self._arrays(f"SELECT weight FROM {self._candidates(step)[0]} AS weighed ORDER BY id")[0]

    def values(self, step: Candidates, places: Sequence[int]) -> list[Row]:
        """Those at these places among the weights, in order.

        Privacy: an engine that keeps nothing finds them again, and a source that no snapshot fixes may have changed.
        A value is given only if it has the very weight that was selected.
        """
        table, columns = self._candidates(step)
        ids = self._dialect.table({Slot("wanted", "integer"): [place + 1 for place in places]})
        rows = self._fetch(
            f"SELECT weight, {columns} FROM {table} AS weighed JOIN ({ids}) AS ids ON id = wanted ORDER BY id"
        )
        if [weight for weight, *_ in rows] != Snapshot.weights(self, step)[sorted(places)].tolist():
            raise DitherError("source_changed", "A source changed while it was being read.", "Use one that does not.")
        types = [expr.type for expr in self._scan.grouping.private[len(step.chosen)].exprs]
        return [self._dialect.read(values, ["integer", *types]) for _, *values in rows]

    def tally(self, cells: Cells, step: ValueTally | NormTally) -> dict[float, int]:
        """How many people fall at each place."""
        if isinstance(step, ValueTally):
            low, high = f"low{step.measure}", f"high{step.measure}"
            halves = (f"CASE WHEN abs({end}) < 1e-300 THEN 0 ELSE {end} END / 2" for end in (low, high))
            place = f"GREATEST(-{low}, {high})" if step.of == "size" else " + ".join(halves)
            people = self._extremes(cells)
        else:
            grid, people = step.sizing.grids[step.measure], self._people(cells, step.sizing)[2]
            place = f"CAST(norm{step.measure} AS FLOAT8) / {grid.unit if grid else 1}"
            if limit := row_limit(self._scan, self._scan.measures[step.measure]):
                place += f" * LEAST(1, {limit} / CAST(row_count AS FLOAT8))"
        size = f"LEAST(GREATEST(abs(place), {real(_SMALLEST)}), {real(_LARGEST)})"
        octave = f"floor({self._dialect.call('log2', size)})"
        sized = (
            f"SELECT sign(place) * {size} AS place, power({real(2)}, {octave} - {step.bits}) AS digit "
            f"FROM (SELECT {place} AS place FROM {people} AS people) AS placed WHERE place IS NOT NULL"
        )
        rounded = "sign(place) * ceil(abs(place) / digit) * digit"
        tally: Counter[float] = Counter()
        for at, count in self._fetch(f"SELECT {rounded}, count(*) FROM ({sized}) AS sized GROUP BY 1"):
            tally[at + 0.0] += count
        return tally

    def totals(self, cells: Cells, step: Totals) -> dict[tuple[int, int], int]:
        """By rung and place: each part's groups in turn, and then head counts. Zeros may be absent."""
        added, source, norms = self._people(cells, step.sizing)
        weights, parts = self._keep(weights_sql(self._scan, step, norms, self._dialect)), added.sums(step.measure)
        totals, heads_at = Counter[tuple[int, int]](), len(parts) * cells.count
        for rung, cell, *sums in self._fetch(totals_sql(step, parts, source, norms, weights, self._dialect)):
            if cell == HEADS:
                totals[rung, heads_at] = int(sums[0]) * FULL_WEIGHT
            elif cell == BANDS:
                totals[0, heads_at + rung] = int(sums[0]) * (step.rungs[0] // 2) * FULL_WEIGHT
            else:
                for index, total in ((index, total) for index, total in enumerate(sums) if total):
                    totals[rung + index % 2, index // 2 * cells.count + cell] += int(total)
        return totals

    def distinct(self, cells: Cells, measure: int, limits: Sequence[int]) -> dict[tuple[int, int], int]:
        """Distinct values by rung and group, and after the groups, what each rung's people leave of its limit."""
        value = self._names[self._scan.measures[measure].value]
        found = self._fetch(distinct_sql(self._by(cells), value, limits, self._keep))
        return {(rung, cells.count if cell is None else cell): int(count) for rung, cell, count in found}

    def ranks(self, cells: Cells, measure: int) -> Ranks:
        value = self._names[self._scan.measures[measure].value]
        return Ranks(self._by(cells), value, self._dialect, self._keep, self._arrays)

    def make_rows(self) -> str:
        return self._keep(self._rows, first=True)

    @contextmanager
    def taking(self, cells: Cells) -> Iterator[None]:
        """Around the passes of one level. What a coarser level keeps is dropped after it."""
        if cells.merge is None:
            yield
            return
        self._by(replace(cells, merge=None))
        before = set(self._kept)
        yield
        self._session.drop([self._kept.pop(sql) for sql in self._kept.keys() - before])

    def close(self) -> None:
        self._session.drop(self._kept.values())

    def _keep(self, sql: str, first: bool = False) -> str:
        if sql not in self._kept:
            self._kept[sql] = self._session.keep(sql, self._streamed if first else None)
        return self._kept[sql]

    def _candidates(self, step: Candidates) -> tuple[str, str]:
        return weighed(self.make_rows(), self._scan.grouping.keys, step, self._dialect, self._keep)

    def _by(self, cells: Cells) -> str:
        """The rows, each with its `cell`."""
        rows, grouping = self.make_rows(), self._scan.grouping
        if grouping.private:
            rows = self._keep(cells_sql(rows, grouping.keys, cells.chosen, self._carried, self._dialect))
        return self._keep(merged_sql(rows, cells.merge, self._carried, self._dialect)) if cells.merge else rows

    def _extremes(self, cells: Cells) -> str:
        """Each person's smallest and largest value, which no order of rows can change."""
        items = [
            f"min({self._names[measure.value]}) AS low{index}, max({self._names[measure.value]}) AS high{index}"
            for index, measure in enumerate(self._scan.measures)
            if measure.buys_size or measure.kind == "quantile"
        ]
        return self._keep(f"SELECT {', '.join(items)} FROM {self._by(cells)} AS kept GROUP BY person")

    def _people(self, cells: Cells, sizing: Sizing) -> tuple[Contributions, str, str]:
        """What people add, the relation to sum, and the relation of people's norms in it.

        Privacy: norms must be those of the very rows that are summed. So the rows are made by one
        statement only, whose result is kept, and everything else reads that.
        """
        scan = self._scan
        added = Contributions(scan, cells.count, sizing, self._names, self._dialect)
        alone = all(each.summed and each.level is None and not each.buys_size for each in scan.measures)
        if added.by_cell and alone and not scan.grouping.private:
            source = self._keep(added.cells_sql(f"({self._rows})"), first=True)
        else:
            source = self._keep(added.cells_sql(self._by(cells))) if added.by_cell else self._by(cells)
        norms = added.norms_sql(source)
        return added, source, f"({norms})" if cells.count == 1 else self._keep(norms)


def prepare(engine: Engine, scans: Sequence[Scan]) -> Prepared:
    """Find the sources. A scan of several steps, or for a server, is also tried on empty tables, so that one which
    the engine cannot run is refused before it is paid for."""
    prepared = engine.prepare(with_links(read for scan in scans for read in scan.reads))
    if elaborate := [scan for scan in scans if prepared.remote or len(list(steps_of(scan.rows))) > 2]:
        try:
            with prepared.session() as session:
                tables = Tables(prepared, session, empty=True)
                for scan in elaborate:
                    rows = Snapshot(scan, tables, session, prepared.dialect).make_rows()
                    session.fetch(f"SELECT * FROM {rows} AS tried")
        except (DitherError, RecursionError) as error:
            if isinstance(error, DitherError) and error.code != "engine_failed":
                raise Refusal(error.code, error.message, error.fix) from None
            raise Refusal("too_large", "The query is too deeply nested for the engine.", "Simplify it.") from None
    return prepared


@contextmanager
def snapshots(scans: Sequence[Scan], prepared: Prepared) -> Iterator[Iterator[Snapshot]]:
    """One for each scan in turn, all of the same rows. Each lasts until the next is taken."""
    (table, _), *others = (read for scan in scans for read in scan.reads)
    alone = not (others or table.link) and prepared.relations[table].streams

    def each(tables: Tables, session: Session) -> Iterator[Snapshot]:
        for scan in scans:
            yield (data := Snapshot(scan, tables, session, prepared.dialect))
            data.close()

    with prepared.session() as session:
        yield each(Tables(prepared, session, table if alone else None), session)
