"""From GROUP BY to keys: listed in public where they can be, and otherwise to be selected privately."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from dither.compiler.block import Block
from dither.compiler.context import Public
from dither.compiler.expressions import TRUE, Expr, Field, leaves
from dither.compiler.facts import Facts
from dither.compiler.keys import domain_of, public_source, public_values
from dither.compiler.parse import allow, text_of
from dither.compiler.plan import Grouping, Key
from dither.compiler.relations import Rows
from dither.errors import Refusal
from dither.policy.model import MAX_GROUPS

MAX_LEVELS = 64


def grouping_of(block: Block, floor: int) -> Grouping:
    group, nodes = block.select.args.get("group"), list[exp.Expr]()
    if group:
        allow(group, ("expressions", "all"))
        nodes = block.plain_items() if group.args.get("all") else group.expressions
    labels: dict[Expr, str] = {}

    def position(node: exp.Expr) -> int:
        node = block.by_position(node)
        labels.setdefault(expr := block.on_rows(node), text_of(node))
        return list(labels).index(expr)

    levels = tuple(frozenset(map(position, level)) for level in _product([_sets(node) for node in nodes]))
    public = _listed(labels, block.facts, block.context.public)
    known = {expr for key in public for expr in key.exprs}
    unknown = [_private([expr], labels) for expr in labels if expr not in known]
    grouping = Grouping(tuple(labels), levels, tuple(public), floor=floor)
    if not unknown and floor == 1:
        return grouping
    limits = tuple(key for key in public if not key.complete)
    if len(levels) == 1:
        return replace(grouping, keys=(_private(list(labels) or [TRUE], labels, unknown),), limits=limits)

    # Subtotals must take in the rows of values that are not selected, so those get a cell of their own.
    chain = sorted({*levels, frozenset(range(len(labels)))}, key=len)
    if not all(coarser <= finer for coarser, finer in itertools.pairwise(chain)):
        if floor > 1:
            message = "A floor on people per group cannot be kept in CUBE, or in grouping sets that do not nest."
            raise Refusal("unsupported", message, "Use ROLLUP, or ask for each table in a report.")
        return replace(grouping, keys=(*public, *(replace(key, other=True) for key in unknown)))
    keys = [_private([TRUE], labels, unknown)] if floor > 1 and not chain[0] else []
    for coarser, finer in itertools.pairwise([frozenset[int](), *chain]):
        exprs = [grouping.exprs[index] for index in sorted(finer - coarser)]
        listed = [key for key in public if set(key.exprs) <= set(exprs) and floor == 1]
        if sum(len(key.exprs) for key in listed) == len(exprs):
            keys += listed
        else:
            keys.append(replace(_private(exprs, labels, unknown), nested=True, other=True))
    return replace(grouping, keys=tuple(keys), limits=tuple(key for key in limits if key not in keys))


def _sets(node: exp.Expr) -> list[list[exp.Expr]]:
    """The grouping sets that one item of GROUP BY stands for."""
    if isinstance(node, exp.Tuple):
        return [node.expressions]
    if not isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets):
        return [[node]]
    allow(node, ("expressions",))
    if isinstance(node, exp.GroupingSets):
        return [each for part in node.expressions for each in _sets(part)]
    parts = [part.expressions if isinstance(part, exp.Tuple) else [part] for part in node.expressions]
    if isinstance(node, exp.Cube):
        return _product([[part, []] for part in parts])
    return [[each for part in parts[:end] for each in part] for end in range(len(parts), -1, -1)]


def _product(choices: list[list[list[exp.Expr]]]) -> list[list[exp.Expr]]:
    sets = list(itertools.islice(itertools.product(*choices), MAX_LEVELS + 1))
    if len(sets) > MAX_LEVELS:
        raise Refusal("too_large", f"GROUP BY has more than {MAX_LEVELS} grouping sets.", "Use fewer.")
    return [[node for part in chosen for node in part] for chosen in sets]


def _listed(labels: Mapping[Expr, str], facts: Facts, public: Public) -> list[Key]:
    """Expressions on the same public tables are listed together, so only real combinations appear."""
    sets: dict[Rows | Expr, list[Expr]] = {}
    for expr in labels:
        sets.setdefault(public_source(expr, facts) or expr, []).append(expr)
    keys = []
    for source, exprs in sets.items():
        if len(exprs) > 1 and isinstance(source, Rows) and (values := public_values(source, exprs, public)):
            keys.append(Key(tuple(exprs), ", ".join(labels[expr] for expr in exprs), tuple(values), complete=True))
            continue
        for expr in exprs:
            if (domain := domain_of(expr, facts, public)) is None:
                continue
            if not domain.values:
                raise Refusal("no_groups", f"WHERE rules out every group of {labels[expr]}.", "Widen the condition.")
            keys.append(Key((expr,), labels[expr], tuple((value,) for value in domain.values), domain.complete))
    return keys


def _private(exprs: Sequence[Expr], labels: Mapping[Expr, str], unknown: Sequence[Key] | None = None) -> Key:
    """`unknown` are the query's keys that have no public values; None, if this is one of them."""
    key = Key(tuple(exprs), ", ".join(labels.get(expr, "all rows") for expr in exprs), None)
    if unknown:
        return replace(key, why=unknown[0].why, fix=unknown[0].fix)
    if unknown is not None:
        return replace(key, why="A floor on people per group means selecting the groups privately", fix="")
    source = next(leaves(exprs[0]), None)
    if isinstance(source, Field) and source.about.tie and source == exprs[0]:
        message = f"Each group of {key.label} would be one person's, and could reveal a person."
        raise Refusal("unknown_keys", message, "Group by something that many share.")
    fix = f"Add WHERE {key.label} IN (...) or BETWEEN ... AND ..., or use a CASE of constants."
    if isinstance(source, Field) and source.about.column:
        declare, listing = "keys = [...]", "IN (...)"
        if source.type != "text":
            declare, listing = "keys = [...] or bounds = [low, high]", "IN (...) or BETWEEN ... AND ..."
        name = source.about.column.name
        fix = f'Declare {declare} for "{name}" in the policy, or add WHERE "{source.label}" {listing}.'
    why = (
        f"The groups of {key.label} are not known in advance (or are more than {MAX_GROUPS:,}). Taken from the "
        "rows they could reveal a person, so they must be selected privately"
    )
    return replace(key, why=why, fix=fix)
