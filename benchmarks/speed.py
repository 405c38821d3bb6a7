"""Time Q1 and Q2 in Dither, in OpenDP and in plain DuckDB, side by side on one Parquet file.

python benchmarks/speed.py --opendp PYTHON [--rows 10000000] [--repeats 3]

OpenDP pins its own Polars, so it runs under the Python of its own environment. Each timing is a
fresh process, and leaves out imports. Dither's includes opening the policy and both ledger writes.
"""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

QUERIES = {
    "Q1": "SELECT AVG((minutes > 60)::INTEGER) AS share FROM visits",
    "Q2": "SELECT day, COUNT(*) AS n, SUM(spent) AS total, AVG(spent) AS mean FROM visits GROUP BY day ORDER BY day",
}
CAP, MOST_SPENT = 8, 200
POLICY = """
ledger = "{name}.ledger"
[budget]
epsilon = 1000
[tables.visits]
source = "visits.parquet"
person = "visitor_id"
{cap}
[tables.visits.columns]
visitor_id = {{ type = "integer" }}
day = {{ type = "integer", keys = [1, 2, 3, 4, 5, 6, 7] }}
minutes = {{ type = "number" }}
spent = {{ type = "number"{bounds} }}
"""
Answer = Callable[[], list[list[float]]]


def dither_answer(folder: Path, query: str, policy: str) -> Answer:
    from dither import open

    def answer() -> list[list[float]]:
        release = open(folder / f"{policy}.toml").query(QUERIES[query], epsilon=1)
        return [list(column.values) for column in release.columns if column.low]

    return answer


def duckdb_answer(folder: Path, sql: str) -> Answer:
    import duckdb

    sql = sql.replace("FROM visits", f"FROM '{folder / 'visits.parquet'}'")
    return lambda: [list(column) for column in zip(*duckdb.connect().execute(sql).fetchall(), strict=True)][-3:]


def opendp_answer(folder: Path, query: str, rows: int) -> Answer:
    """A count and a sum, from which the share or the mean follows at no further cost."""
    import opendp.prelude as dp
    import polars as pl

    dp.enable_features("contrib")

    def answer() -> list[list[float]]:
        context = dp.Context.compositor(
            data=pl.scan_parquet(folder / "visits.parquet"),
            privacy_unit=dp.unit_of(contributions=1, identifier="visitor_id"),
            privacy_loss=dp.loss_of(epsilon=1.0),
            split_evenly_over=1,
            margins=[dp.polars.Margin(max_length=rows)],
        )
        capped = context.query().truncate_per_group(CAP)
        if query == "Q1":
            long = (pl.col("minutes") > 60).cast(pl.Int64).fill_null(0).dp.sum((0, 1))
            result = capped.select(long, dp.len()).release().collect()
            return [list(result["minutes"] / result["len"])]
        total = pl.col("spent").fill_nan(0).fill_null(0).dp.sum((0, MOST_SPENT))
        days = pl.LazyFrame({"day": list(range(1, 8))})
        result = capped.group_by("day").agg(dp.len(), total).with_keys(days).release().collect().sort("day")
        return [list(result["len"]), list(result["spent"]), list(result["spent"] / result["len"])]

    return answer


def work(system: str, query: str, folder: Path, rows: int) -> None:
    """One timing, in this process."""
    if system == "OpenDP":
        answer = opendp_answer(folder, query, rows)
    elif system == "DuckDB by person":
        answer = duckdb_answer(folder, "SELECT max(n) FROM (SELECT count(*) AS n FROM visits GROUP BY visitor_id)")
    else:
        answer = dither_answer(folder, query, system.split()[-1])
    start = time.perf_counter()
    columns = answer()
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, columns]))


def prepare(folder: Path, rows: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    import workloads

    from dither.cli.main import main

    pq.write_table(pa.table(workloads.visits(rows)), folder / "visits.parquet")
    declared = {"cap": f"max_rows_per_person = {CAP}", "bounds": f", bounds = [0, {MOST_SPENT}]"}
    for name, settings in (("declared", declared), ("bought", {"cap": "", "bounds": ""})):
        (folder / f"{name}.toml").write_text(POLICY.format(name=name, **settings))
        main(["ledger", "create", "--policy", str(folder / f"{name}.toml")])
    truths = {query: duckdb_answer(folder, sql)() for query, sql in QUERIES.items()}
    print(json.dumps(truths))


def compare(opendp: str, rows: int, repeats: int) -> None:
    def child(python: str, *words: str) -> object:
        command = [python, "-W", "ignore", __file__, "--rows", str(rows), "--folder", folder, "--child", *words]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    systems = {"OpenDP": opendp} | dict.fromkeys(
        ("Dither declared", "Dither bought", "DuckDB by person"), sys.executable
    )
    with tempfile.TemporaryDirectory() as folder:
        # Even the data is made in a child: a process inherits its parent's peak memory.
        truths = child(sys.executable, "prepare")
        print(f"{rows:,} rows, median of {repeats}: seconds, OpenDP's time over this, peak GB, median error")
        for query in QUERIES:
            rounds = [{name: child(python, name, query) for name, python in systems.items()} for _ in range(repeats)]
            peer = statistics.median(each["OpenDP"][0] for each in rounds)
            for name in systems:
                seconds, memory = (statistics.median(each[name][i] for each in rounds) for i in (0, 1))
                errors = [
                    statistics.median(
                        abs(a / b - 1) for each in rounds for a, b in zip(each[name][2][i], truth, strict=True)
                    )
                    for i, truth in enumerate([] if "DuckDB" in name else truths[query])
                ]
                shown = " ".join(f"{error:8.4%}" for error in errors)
                print(f"{query} {name:17} {seconds:6.2f} {peer / seconds:5.1f}x {memory:5.2f}  {shown}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opendp", default=sys.executable, help="a Python that has opendp[polars]")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child == ["prepare"]:
        prepare(options.folder, options.rows)
    elif options.child:
        work(*options.child, options.folder, options.rows)
    else:
        compare(options.opendp, options.rows, options.repeats)
