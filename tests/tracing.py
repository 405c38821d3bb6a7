"""Record what every mechanism is given on one database, replay its answers on a neighbour, and compare."""

import math
import random
from contextlib import ExitStack
from dataclasses import dataclass, field
from fractions import Fraction
from unittest import mock

import numpy as np
from helpers import plan_of, seeded, snapshot

from dither.compiler.scales import ROW
from dither.mechanisms import bounds, calibration, caps, keys, quantile_caps, quantiles, totals
from dither.noise import boxes
from dither.runner import measuring, selecting
from dither.runner.run import release_from


@dataclass
class Trace:
    """All that the mechanisms were given in one run. The last item of each record is what was returned."""

    choices: list = field(default_factory=list)
    noisings: list = field(default_factory=list)
    selections: list = field(default_factory=list)
    tables: list = field(default_factory=list)
    points: list = field(default_factory=list)
    release: object = None
    plan: object = None
    #: The rows that people were bounded on.
    rows: list = None

    def spent(self):
        """The cost of the calls that were made, worked out from their own parameters. A quantile's last
        draw is left out: what it loses is measured on the neighbours themselves."""
        choices = [calibration.choice_epsilon(spend) for spend, *_ in self.choices]
        moves = [given.sensitivity / given.scale for _, given, _ in self.noisings]
        moves += [quantile_caps.PERSON / scale for _, scale, _ in self.tables]
        moves += [unit / calibration.noise_scale(spend, unit) for (spend, unit, *_), *_ in self.selections]
        return cost_of(self.plan.spend.law, choices, moves)


def in_order(row):
    return [(value is None, value) for value in row]


def cost_of(law, choices, moves):
    if law == "laplace":
        return sum([*choices, *moves], Fraction(0))
    return sum([*(each**2 / 8 for each in choices), *(each**2 / 2 for each in moves)], Fraction(0))


def any_choice(seed):
    """Privacy must hold whatever the mechanisms choose, so choose likely, low and wild values alike."""
    rng = random.Random(seed)
    return lambda scores, drawn: rng.choice([int(np.argmax(scores)), rng.randrange(len(scores)), drawn, 0])


def trace(db, sql, replay=None, pick=None, **terms):
    """Run a query, recording each mechanism. With `replay`, each returns what it did in that trace.

    `pick` overrides a choice, given its scores and the index that was drawn. With it, two in three
    candidate keys are selected too, so that tiny tables still have groups.
    """
    found, last = Trace(plan=plan_of(db, sql, **terms)), {}

    def answer(kind, fresh):
        return getattr(replay, kind)[len(getattr(found, kind))][-1] if replay else fresh()

    def select(source, spend, scores, priors):
        index = answer("choices", lambda: calibration.select(source, spend, scores, priors))
        index = pick(scores, index) if pick and not replay else index
        found.choices.append((spend, np.array(scores), list(priors), index))
        return index

    def add_noise(source, rounded, given):
        found.noisings.append((rounded, given, answer("noisings", lambda: totals.add_noise(source, rounded, given))))
        return found.noisings[-1][-1]

    def select_keys(source, spend, weights, *rest):
        values = data.values(last["step"], range(len(weights)))
        places = (
            np.flatnonzero(np.arange(len(values)) % 3 != 1) if pick else keys.select_keys(source, spend, weights, *rest)
        )
        passed = answer("selections", lambda: [values[place] for place in places])
        found.selections.append(((spend, *rest), dict(zip(values, weights.tolist(), strict=True)), passed))
        return np.array([values.index(value) for value in passed], int)

    def draw_table(source, law, scale, table, real=quantile_caps.draw_table):
        found.tables.append((table, scale, answer("tables", lambda: real(source, law, scale, table))))
        return found.tables[-1][-1]

    def draw_points(source, *given):
        found.points.append((*given, answer("points", lambda: boxes.draw_points(source, *given))))
        return found.points[-1][-1]

    wrapped = {bounds: select, caps: select, measuring: add_noise, selecting: select_keys}
    with snapshot(db, found.plan) as data, ExitStack() as patches:
        for module, function in (wrapped | {quantile_caps: draw_table, quantiles: draw_points}).items():
            patches.enter_context(mock.patch.object(module, function.__name__, function))
        weights, data.weights = data.weights, lambda step: last.update(step=step) or weights(step)
        found.release = release_from(found.plan, data, seeded(), db._runner.engine.evaluate)
        found.rows = sorted(data._session.fetch(f"SELECT * FROM ({data._rows}) AS bounded"), key=in_order)
    return found


def check_neighbours(without, with_person, sql, pick=None, **terms):
    """Assert the whole privacy argument for one pair of databases, and return how far each round's weights
    and each measure's totals moved, as a share of the sensitivity that its noise was calibrated for."""
    terms = terms or {"epsilon": 1}
    if plan_of(without, sql, **terms).rounds:  # A key that the person alone holds is delta's business.
        before = trace(without, sql, pick=pick, **terms)
        after = trace(with_person, sql, replay=before, pick=pick, **terms)
    else:
        after = trace(with_person, sql, pick=pick, **terms)
        before = trace(without, sql, replay=after, **terms)
    spend = after.plan.spend
    assert before.release == after.release
    others = {row[0] for row in before.rows}
    assert before.rows == [row for row in after.rows if row[0] in others]
    assert len({row[0] for row in after.rows} - others) <= 1

    for (given, scores, priors, _), (given2, scores2, priors2, _) in zip(before.choices, after.choices, strict=True):
        assert (given, priors) == (given2, priors2)
        changes = set((scores2 - scores).tolist())
        assert changes <= {0, 1} or changes <= {-1, 0}
    for (table, scale, _), (table2, scale2, _) in zip(before.tables, after.tables, strict=True):
        assert scale == scale2 and abs(table2 - table).sum() <= quantile_caps.PERSON
    ranked = []
    for (old, *given, _), (new, *given2, _) in zip(before.points, after.points, strict=True):
        assert given == given2
        ranked.append(Fraction(2 * int(radii_apart(old, new, given[0], 60).sum()) * boxes.PARTS, given[1]))
    assert before.spent() == after.spent() <= spend.amount - cost_of(spend.law, ranked, [])
    assert sum(given[0].delta for given, *_ in after.selections) <= spend.delta and spend.paid_by(after.plan.cost)

    moves = []
    for (given, weights, _), (given2, weights2, _) in zip(before.selections, after.selections, strict=True):
        _, unit, most, _ = given
        changes = [change for key, weight in weights2.items() if (change := weight - weights.get(key, 0))]
        assert given == given2 and weights.keys() <= weights2.keys() and len(changes) <= most
        assert all(0 < change <= unit / math.sqrt(len(changes)) for change in changes)
        moves.append(math.hypot(*changes) / unit)
    for (rounded, given, _), (rounded2, given2, _) in zip(before.noisings, after.noisings, strict=True):
        assert given == given2
        power = 2 if given.law == "gaussian" else 1
        distance = sum(abs(change) ** power for change in (rounded2 - rounded).ravel().tolist())
        assert distance <= given.sensitivity**power
        moves.append(distance ** (1 / power) / given.sensitivity)
    return moves


def radii_apart(first, second, groups, tries=1000):
    """By group, the least shift of radius at which each one's boxes hold the other's, over all radii tried."""
    cells, evenly = np.arange(groups)[:, None], np.arange(tries) * (ROW * 1000 // (41 * tries))
    radii = np.unique(np.concatenate([evenly, np.geomspace(1, 2.0**50, tries // 3).astype(int)]))
    small, large = np.zeros(groups, int), np.full(groups, 1 << 50)
    inner = first(cells, radii), second(cells, radii)
    while (small < large).any():
        shift = (small + large) // 2
        outer = second(cells, radii + shift[:, None]), first(cells, radii + shift[:, None])
        holds = [((o[0] <= i[0]) & (i[1] <= o[1])).all(axis=(0, 2)) for i, o in zip(inner, outer, strict=True)]
        small, large = np.where(np.all(holds, axis=0), [small, shift], [shift + 1, large])
    return large
