import random
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np

import dither
from dither.compiler.pricing import Terms
from dither.engines.snapshot import prepare, snapshots
from dither.mechanisms import bounds, calibration, caps, totals
from dither.runner import measuring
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


@dataclass
class Trace:
    """All that the mechanisms were given in one run, and what they returned."""

    choices: list = field(default_factory=list)
    noisings: list = field(default_factory=list)
    release: object = None
    plan: object = None

    def spent(self):
        """The cost of the calls that were made, worked out from their own parameters."""
        gaussian, cost = self.plan.spend.law == "gaussian", Fraction(0)
        for spend, *_ in self.choices:
            epsilon = calibration.choice_epsilon(spend)
            cost += epsilon**2 / 8 if gaussian else epsilon
        for _, given, _ in self.noisings:
            cost += (given.sensitivity / given.scale) ** 2 / 2 if gaussian else given.sensitivity / given.scale
        return cost


def trace(db, sql, replay=None, pick=None, **terms):
    """Run a query, recording each mechanism. With `replay`, each returns what it did in that trace.
    `pick` overrides a choice, given its scores and the index that was drawn."""
    found, runner = Trace(), replace(db._runner, source=seeded())

    def select(source, spend, scores, priors):
        index = replay.choices[len(found.choices)][3] if replay else calibration.select(source, spend, scores, priors)
        index = pick(scores, index) if pick else index
        found.choices.append((spend, np.array(scores), list(priors), index))
        return index

    def add_noise(source, rounded, given):
        noisy = replay.noisings[len(found.noisings)][2] if replay else totals.add_noise(source, rounded, given)
        found.noisings.append((rounded, given, noisy))
        return noisy

    found.plan = plan_of(db, sql, **terms)
    with (
        mock.patch.object(bounds, "select", select),
        mock.patch.object(caps, "select", select),
        mock.patch.object(measuring, "add_noise", add_noise),
        snapshot(db, found.plan) as data,
    ):
        found.release = release_from(found.plan, data, runner.source, runner.engine.evaluate)
    return found


def check_neighbours(without, with_person, sql, pick=None, **terms):
    """Assert the whole privacy argument for one pair of databases, and return how far each measure's
    totals moved, as a share of the sensitivity that its noise was calibrated for."""
    after = trace(with_person, sql, pick=pick, **(terms or {"epsilon": 1}))
    before = trace(without, sql, replay=after, **(terms or {"epsilon": 1}))
    assert before.release == after.release
    assert before.spent() == after.spent() <= after.plan.spend.amount
    assert after.plan.spend.paid_by(after.plan.cost)
    for (spend, scores, priors, _), (spend2, scores2, priors2, _) in zip(before.choices, after.choices, strict=True):
        assert (spend, priors) == (spend2, priors2)
        changes = set((scores2 - scores).tolist())
        assert changes <= {0, 1} or changes <= {-1, 0}
    moves = []
    for (rounded, given, _), (rounded2, given2, _) in zip(before.noisings, after.noisings, strict=True):
        assert given == given2
        power = 2 if given.law == "gaussian" else 1
        distance = sum(abs(change) ** power for change in (rounded2 - rounded).ravel().tolist())
        assert distance <= given.sensitivity**power
        moves.append(distance ** (1 / power) / given.sensitivity)
    return moves


def joined(first, second):
    return {name: [*first[name], *second[name]] for name in first}
