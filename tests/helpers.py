import random
from contextlib import contextmanager
from pathlib import Path

import dither
from dither.compiler.pricing import Terms
from dither.engines.snapshot import prepare, snapshots
from dither.runner.asking import Asked
from dither.runner.run import release_from

#: So large that the noise is far below any tolerance used here.
HUGE = 10**12


def seeded(seed=0):
    return random.Random(seed).randbytes


def protect(rows, columns=None, budget=None, **settings):
    """A table `t` whose person is `p`, with a ledger in memory."""
    budget = budget or dither.Budget(10**20)
    return dither.protect({"t": rows}, person="p", columns=columns, budget=budget, ledger=":memory:", **settings)


def exact(db, sql):
    """The values of a release with next to no noise, as a list of rows."""
    return list(zip(*(column.values for column in db.query(sql, epsilon=HUGE).columns), strict=True))


def plan_of(db, sql, **terms):
    return db._runner.plan(Asked.query(sql), Terms.of(**terms))[0]


@contextmanager
def snapshot(db, plan):
    with snapshots([plan.scan], prepare(db._runner.engine, [plan.scan])) as views:
        yield next(views)


def draws(db, sql, count, seed=0, **terms):
    plan, source = plan_of(db, sql, **terms), seeded(seed)
    with snapshot(db, plan) as data:
        return [release_from(plan, data, source, db._runner.engine.evaluate) for _ in range(count)]


def cases(name):
    """The (heading, SQL) pairs of a fixture file, where each heading starts with two dashes."""
    text = (Path(__file__).parent / "sql" / name).read_text(encoding="utf-8")
    return [tuple(part.strip() for part in case.split("\n", 1)) for case in ("\n" + text).split("\n-- ")[1:]]


def joined(first, second):
    return {name: [*first[name], *second[name]] for name in first}


def workbook(path, sheets, merged=None):
    """Written by another library than the one that Dither reads or writes with."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(path)
