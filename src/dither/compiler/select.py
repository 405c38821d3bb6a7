"""The outermost SELECT: sort its expressions into those on rows and those on noisy values."""

from __future__ import annotations

import re

from sqlglot import exp

from dither.compiler.block import Block
from dither.compiler.calls import call, condition
from dither.compiler.expressions import TRUE, Expr, Field, Literal, Slot, leaves, substitute
from dither.compiler.grouping import grouping_of
from dither.compiler.parse import allow, check_clauses, is_aggregate, text_of, unsupported
from dither.compiler.plan import Layout, Running, key_slot, rolled_slot
from dither.compiler.relations import Fold, Sort
from dither.compiler.sources import Sources
from dither.compiler.wanted import Wants
from dither.compiler.windows import offset_of, over_of, sort_of
from dither.errors import Refusal, clip
from dither.policy.model import Type, fold

MAX_COLUMNS = 200

_CLAUSES = ("with_", "from_", "joins", "where", "group", "having", "windows", "qualify", "order", "limit", "offset")
_AGGREGATES = "Ask for COUNT, SUM, AVG or MEDIAN over many people"
_RUNNING = {
    exp.Sum: "sum", exp.Avg: "mean", exp.Lag: "lag", exp.Lead: "lead",
    exp.RowNumber: "row_number", exp.Rank: "rank", exp.DenseRank: "dense_rank",
}  # fmt: skip


class Selection:
    def __init__(self, select: exp.Select, sources: Sources, floor: int) -> None:
        self._select = select
        self._items: list[exp.Expr] = select.expressions
        if any(item.is_star for item in self._items):
            raise Refusal("raw_rows", "SELECT * would release people's rows.", f"{_AGGREGATES}.")
        if not self._items:
            raise Refusal("bad_sql", "SELECT names no column.", f"{_AGGREGATES}.")
        if len(self._items) > MAX_COLUMNS:
            raise Refusal("too_large", f"The query has more than {MAX_COLUMNS} columns.", "Split it.")
        if select.args.get("distinct") and not select.find(exp.AggFunc):
            raise Refusal("raw_rows", "SELECT DISTINCT would release people's values.", "Use GROUP BY with a COUNT.")
        check_clauses(select, ("expressions", *_CLAUSES))
        self.block = block = Block(select, sources)
        if not block.shaped.private:
            raise Refusal(
                "no_people", "The query reads only public tables.", "Those need no noise: read them directly."
            )
        self.grouping = grouping_of(block, floor)
        self._wants, self._windows = Wants(block), list[Running]()
        self._on_groups = block.translator(self._resolve, self.grouping.exprs)
        self.layout = layout = self._layout()
        exprs = [*(expr for _, expr in layout.columns), layout.having, layout.qualify, *(s.expr for s in layout.order)]
        used = {slot for expr in exprs for slot in layout.slots(expr)}
        self.wanted = {want: (label, slot) for want, (label, slot) in self._wants.found.items() if slot in used}
        if not self.wanted:
            raise Refusal("raw_rows", "The outermost SELECT has no aggregate.", f"{_AGGREGATES}.")

    def _layout(self) -> Layout:
        args = self._select.args
        having = condition(self._public(args["having"].this)) if args.get("having") else TRUE
        if self._windows:
            raise unsupported(args["having"], "Filter on a window with QUALIFY.")
        values = [self._public(item.unalias()) for item in self._items]
        qualify = condition(self._public(args["qualify"].this)) if args.get("qualify") else TRUE
        order: list[Sort] = []
        for ordered in args["order"].expressions if args.get("order") else []:
            node = ordered.this
            if isinstance(node, exp.Var) and node.name.upper() == "ALL":
                exprs = values
            else:
                exprs = [self._public(self.block.selected(node))]
            order += [sort_of(ordered, expr) for expr in exprs]
        columns = tuple(zip(self._names(), values, strict=True))
        limit, offset = self._whole("limit"), self._whole("offset") or 0
        return Layout(columns, having, tuple(self._windows), qualify, tuple(order), limit, offset)

    def _public(self, node: exp.Expr) -> Expr:
        """Privacy: what is released may depend on group keys and noisy aggregates, and nothing else."""
        slots: dict[Expr, Expr] = {key: key_slot(index, key) for index, key in enumerate(self.grouping.exprs)}
        expr = substitute(self._on_groups(node), slots)
        for leaf in leaves(expr):
            if isinstance(leaf, Field):
                message = f'"{clip(leaf.label)}" is neither aggregated nor grouped, so it would release people\'s rows.'
                raise Refusal("raw_rows", message, f"{_AGGREGATES}, or add it to GROUP BY.")
        return self._wants.with_ratios(expr)

    def _resolve(self, node: exp.Expr) -> Expr | None:
        if isinstance(node, exp.Window):
            return self._running(node)
        if not isinstance(node, exp.Grouping | exp.GroupingId):
            return self._wants.add(node) if is_aggregate(node) else None
        bits: Expr = Literal(0, "integer")
        for key in map(self.block.on_rows, node.expressions):
            if key not in self.grouping.exprs:
                raise Refusal("bad_sql", f"{text_of(node)} names something that is not grouped.", "Name a key.")
            bits = call("+", call("*", bits, Literal(2, "integer")), rolled_slot(self.grouping.exprs.index(key)))
        return bits

    def _running(self, window: exp.Window) -> Slot:
        node, function = window.this, _RUNNING.get(type(window.this))
        if function is None:
            listed = "Over aggregates, the windows are SUM, AVG, LAG, LEAD, ROW_NUMBER, RANK and DENSE_RANK."
            raise unsupported(window, f"{listed} One over rows goes in a subquery.")
        allow(node, ("this", "offset"))
        args = [self._public(node.this)] if node.this else []
        if function in ("lag", "lead") and args:
            args.append(
                Literal(offset_of(node.args["offset"], self._public) if node.args.get("offset") else 1, "integer")
            )
        if function in ("sum", "mean") and args[0].type not in ("integer", "number"):
            raise Refusal("type_mismatch", f"{text_of(window)} needs numbers.", "Give it an aggregate.")
        type_: Type = "number" if function == "mean" else args[0].type if args else "integer"
        fold_, over = Fold(function, tuple(args)), over_of(window, self._select, self._public)
        for each in self._windows:
            if (each.fold, each.over) == (fold_, over):
                return each.slot
        self.block.context.count_step()
        self._windows.append(Running(Slot(f"window{len(self._windows)}", type_), fold_, over))
        return self._windows[-1].slot

    def _whole(self, clause: str) -> int | None:
        node = self._select.args.get(clause)
        if node is None:
            return None
        allow(node, ("expression", "direction", "count", "limit_options"))
        options = node.args.get("limit_options")
        if options and any(value for name, value in options.args.items() if name != "rows"):
            raise unsupported(node, "Give a whole number of rows.")
        given = node.args.get("count") or node.expression
        count = self.block.on_rows(given) if given else Literal(1, "integer")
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
        node = node.this if isinstance(node, exp.WithinGroup | exp.Window) else node
        if isinstance(node, exp.Column):
            found = self.block.scope.find(node)
            return found.label if found else node.name
        if not isinstance(node, exp.Func):
            return "value"
        inner = node.this.name if isinstance(node.this, exp.Column) else ""
        name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
        return re.sub(r"\W+", "_", f"{name} {inner}".lower()).strip("_")
