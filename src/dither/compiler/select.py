"""Resolve a SELECT's names, and sort its expressions into those on rows and those on noisy values."""

from __future__ import annotations

import re
from functools import partial

from sqlglot import exp

from dither.compiler.calls import DECLARE_TYPE, all_of, condition
from dither.compiler.expressions import TRUE, Call, Evaluate, Expr, Field, Literal, Slot, is_call, leaves, substitute
from dither.compiler.facts import Facts
from dither.compiler.keys import check_spelling, key_of
from dither.compiler.measures import Wanted, as_count
from dither.compiler.parse import allow, text_of, unsupported
from dither.compiler.plan import Key, Layout, Sort, key_slot
from dither.compiler.scalars import Translator
from dither.errors import Refusal, clip, suggest
from dither.policy.model import Table, fold

MAX_COLUMNS = 200

_AGGREGATES = "Ask for COUNT, SUM or AVG over many people"


class Selection:
    """One SELECT, translated clause by clause in SQL's order."""

    def __init__(self, select: exp.Select, table: Table, evaluate: Evaluate) -> None:
        self._select, self._table, self._evaluate = select, table, evaluate
        self._source = fold(select.args["from_"].this.alias_or_name)
        self._items: list[exp.Expr] = select.expressions
        if any(item.is_star for item in self._items):
            raise Refusal("raw_rows", "SELECT * would release people's rows.", f"{_AGGREGATES}.")
        if not self._items:
            raise Refusal("bad_sql", "SELECT names no column.", f"{_AGGREGATES}.")
        if len(self._items) > MAX_COLUMNS:
            raise Refusal("too_large", f"The query has more than {MAX_COLUMNS} columns.", "Split it.")
        self._aliases = {fold(item.alias): item.this for item in self._items if isinstance(item, exp.Alias)}
        self._expanded: dict[tuple[str, bool], Expr | None] = {}
        self._on_rows = Translator(partial(self._resolve, aggregates=False), evaluate)
        self._on_groups = Translator(partial(self._resolve, aggregates=True), evaluate)

        #: Each aggregate, wherever it appears, with its text and the slot for its noisy value.
        self.wanted: dict[Wanted, tuple[str, Slot]] = {}
        where = select.args.get("where")
        self.where = condition(self._on_rows(where.this)) if where else TRUE
        self._facts = Facts(table, self.where)
        check_spelling(self._facts)
        self.keys = self._keys()
        self.layout = self._layout()
        if not self.wanted:
            raise Refusal("raw_rows", "The query has no aggregate.", f"{_AGGREGATES}.")

    def _keys(self) -> tuple[Key, ...]:
        group = self._select.args.get("group")
        if group is None:
            return ()
        allow(group, ("expressions", "all"))
        nodes = [self._by_position(node) for node in group.expressions]
        if group.args.get("all"):
            plain = (item.unalias() for item in self._items)
            nodes = [node for node in plain if not any(map(_is_aggregate, node.walk()))]
        labels = {self._on_rows(node): text_of(node) for node in nodes}
        return tuple(key_of(expr, label, self._facts, self._evaluate) for expr, label in labels.items())

    def _layout(self) -> Layout:
        args = self._select.args
        values = [self._public(item.unalias()) for item in self._items]
        having = condition(self._public(args["having"].this)) if args.get("having") else TRUE
        order = []
        for ordered in args["order"].expressions if args.get("order") else []:
            allow(ordered, ("this", "desc", "nulls_first"))
            node = ordered.this
            if isinstance(node, exp.Var) and node.name.upper() == "ALL":
                exprs = values
            elif isinstance(node, exp.Column) and not node.table and fold(node.name) in self._aliases:
                exprs = [self._public(self._aliases[fold(node.name)])]
            else:
                exprs = [self._public(self._by_position(node))]
            order += [
                Sort(expr, bool(ordered.args.get("desc")), bool(ordered.args.get("nulls_first"))) for expr in exprs
            ]
        columns = tuple(zip(self._names(), values, strict=True))
        return Layout(columns, having, tuple(order), self._whole("limit"), self._whole("offset") or 0)

    def _public(self, node: exp.Expr) -> Expr:
        """Privacy: what is released may depend on group keys and noisy aggregates, and nothing else."""
        slots: dict[Expr, Expr] = {key.expr: key_slot(index, key) for index, key in enumerate(self.keys)}
        expr = substitute(self._on_groups(node), slots)
        for leaf in leaves(expr):
            if isinstance(leaf, Field):
                message = f'"{leaf.name}" is neither aggregated nor grouped, so it would release people\'s rows.'
                raise Refusal("raw_rows", message, f"{_AGGREGATES}, or add it to GROUP BY.")
        return expr

    def _resolve(self, node: exp.Expr, aggregates: bool) -> Expr | None:
        if isinstance(node, exp.Column):
            return self._column(node, aggregates)
        if not _is_aggregate(node):
            return None
        if not aggregates:
            message = f"{text_of(node)} cannot stand in WHERE, GROUP BY or another aggregate."
            raise Refusal("misplaced_aggregate", message, "To filter on an aggregate, use HAVING.")
        want = as_count(self._aggregate(node), self._facts)
        slot = Slot(f"aggregate{len(self.wanted)}", "number" if want.function in ("sum", "mean") else "integer")
        return self.wanted.setdefault(want, (text_of(node), slot))[1]

    def _column(self, node: exp.Column, aggregates: bool) -> Expr:
        allow(node, ("this", "table"))
        if not isinstance(node.this, exp.Identifier):
            raise unsupported(node)
        if node.table and fold(node.table) != self._source:
            raise Refusal("unknown_table", f'The query has no table "{clip(node.table)}".', "Use the name in FROM.")
        name, column = fold(node.name), self._table.column(node.name)
        field = Field(column.name, column.type) if column else None
        # Outside an aggregate, a column that is not grouped gives way to an alias of the same name.
        shadowed = aggregates and node.find_ancestor(exp.Having) and all(key.expr != field for key in self.keys)
        if name in self._aliases and not node.table and (field is None or shadowed):
            if (name, aggregates) not in self._expanded:
                self._expanded[name, aggregates] = None  # so that an alias cannot stand for itself
                translate = self._on_groups if aggregates else self._on_rows
                self._expanded[name, aggregates] = translate(self._aliases[name])
            if expanded := self._expanded[name, aggregates]:
                return expanded
        if field is None:
            known = suggest(node.name, (each.name for each in self._table.columns), "columns")
            if not node.name.isidentifier() or node.this.quoted:
                known += " Text goes in straight 'single' quotes."
            raise Refusal("unknown_column", f'{self._table.name} has no column "{clip(node.name)}".', known)
        return field

    def _aggregate(self, node: exp.Expr) -> Wanted:
        when: Expr = TRUE
        if isinstance(node, exp.Filter):
            when, node = condition(self._on_rows(node.expression.this)), node.this
        if not isinstance(node, exp.Count | exp.CountIf | exp.Sum | exp.Avg):
            raise unsupported(node, "The aggregates are COUNT, COUNT(DISTINCT person), SUM and AVG.")
        allow(node, ("this", "big_int"))
        if isinstance(node.this, exp.Distinct):
            person = self._table.person
            arguments = [self._on_rows(each) for each in node.this.expressions]
            match arguments:  # CASE WHEN condition THEN person END is another way to write a FILTER.
                case [Call(args=(only, value, Literal(value=None))) as choice] if is_call(choice, "case"):
                    arguments, when = [value], all_of(when, only)
            if not isinstance(node, exp.Count) or arguments != [Field(person.name, person.type)]:
                raise unsupported(node, f'DISTINCT can count people only: COUNT(DISTINCT "{person.name}").')
            return Wanted("people", TRUE, when)
        if isinstance(node, exp.Count) and (node.this is None or isinstance(node.this, exp.Star)):
            return Wanted("count", TRUE, when)
        argument = self._on_rows(node.this)
        if isinstance(node, exp.CountIf):
            return Wanted("count", TRUE, all_of(when, condition(argument)))
        if isinstance(node, exp.Count):
            constant = isinstance(argument, Literal) and argument.value is not None
            return Wanted("count", TRUE if constant else argument, when)
        if argument.type not in ("integer", "number", "boolean"):
            message = f"{text_of(node)} needs numbers, and this is {argument.type}."
            fix = f"If it holds plain numbers, such as 1200.5 but not 1,200 or $5, {DECLARE_TYPE}"
            quoted = isinstance(argument, Literal)
            raise Refusal("type_mismatch", message, 'Names go in "double" quotes.' if quoted else fix)
        return Wanted("sum" if isinstance(node, exp.Sum) else "mean", argument, when)

    def _by_position(self, node: exp.Expr) -> exp.Expr:
        if not (isinstance(node, exp.Literal) and node.is_int):
            return node
        if not 1 <= int(node.this) <= len(self._items):
            message = f"There is no column number {clip(node.this)} in SELECT."
            raise Refusal("unknown_column", message, f"It has {len(self._items)}.")
        return self._items[int(node.this) - 1].unalias()

    def _whole(self, clause: str) -> int | None:
        node = self._select.args.get(clause)
        if node is None:
            return None
        allow(node, ("expression",))
        count = self._on_rows(node.expression)
        if not (isinstance(count, Literal) and type(count.value) is int and count.value >= 0):
            raise unsupported(node, "Give a whole number of rows.")
        return count.value

    def _names(self) -> list[str]:
        """Each column's name, leaving room for its `_low` and `_high`."""
        names: list[str] = []
        taken = [fold(item.alias) for item in self._items if isinstance(item, exp.Alias)]
        for item in self._items:
            name = stem = item.alias or self._default_name(item)
            while not item.alias and fold(name) in taken:
                name = f"{stem}_{len(names) + 1}" if name == stem else f"{name}_"
            taken += [] if item.alias else [fold(name)]
            names.append(name)
        return names

    def _default_name(self, node: exp.Expr) -> str:
        node = node.this if isinstance(node, exp.Filter) else node.unnest()
        if isinstance(node, exp.Column):
            column = self._table.column(node.name)
            return column.name if column else node.name
        if not isinstance(node, exp.Func):
            return "value"
        inner = node.this.name if isinstance(node.this, exp.Column) else ""
        return re.sub(r"\W+", "_", f"{node.sql_name()} {inner}".lower()).strip("_")


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Filter)
