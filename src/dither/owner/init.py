"""`dither init`: write a policy for the owner to confirm, and start its ledger."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dither.budget.cost import Cost, show
from dither.budget.ledger import Ledger
from dither.engines.duck.engine import DuckDB
from dither.errors import Refusal, clip, suggest
from dither.owner.drafting import Draft, draft
from dither.policy.model import FORMAT_VERSION, Column, CsvFile, Policy, Type, fold
from dither.policy.reader import parse_policy
from dither.policy.values import as_type

POLICY_NAME = "dither.toml"


@dataclass(frozen=True)
class Initialised:
    path: Path
    policy: Policy
    warnings: list[str]


def init(
    folder: Path,
    files: Sequence[Path],
    person: str,
    budget: Cost,
    *,
    keys: Mapping[str, Sequence[str]] | None = None,
    bounds: Mapping[str, Sequence[str]] | None = None,
    links: Mapping[str, str] | None = None,
    public: Sequence[Path] = (),
    max_rows_per_person: int | None = None,
    encoding: str = "utf-8",
) -> Initialised:
    """Writes both the policy and the ledger, or neither, and never replaces one.

    `links` leads from each child's table.column to its parent's, and `public` are files that are not about people.
    """
    path = folder.resolve() / POLICY_NAME
    if os.path.lexists(path):
        raise _already_there(path)
    files = [*(file for file in files if file not in public), *public]
    tables = [_table_name(folder.resolve() / file) for file in files]
    if len(set(map(fold, tables))) < len(tables):
        raise Refusal("bad_source", "Two of these files would give a table the same name.", "Rename one.")
    owners = _owners(tables, [file in public for file in files], links or {})
    with closing(DuckDB().cursor()) as db:
        drafts = [
            draft(
                folder.resolve() / file,
                None if owner else person,
                encoding,
                db,
                owner.get("link", {}).get("column", ""),
            )
            for file, owner in zip(files, owners, strict=True)
        ]
    declared = {"keys": keys or {}, "bounds": bounds or {}}
    names = [column.name for each in drafts for column in each.columns]
    for setting, columns in declared.items():
        for name in columns:
            if fold(name) not in map(fold, names):
                message = f'--{setting} names "{clip(name)}", which is not a column.'
                raise Refusal("unknown_column", message, suggest(name, names, "columns"))
    lines = _preamble(budget)
    for table, file, each, owner in zip(tables, files, drafts, owners, strict=True):
        rows = {"max_rows_per_person": max_rows_per_person} if max_rows_per_person is not None and not owner else {}
        lines += _table(
            table, {"source": file.as_posix(), **(owner or {"person": each.person}), **rows}, each, declared
        )
    document = "\n".join(lines) + "\n"
    warnings = [warning for each in drafts for warning in each.warnings]
    try:
        policy = parse_policy(document, path)
    except Refusal as refusal:  # A column that was drafted as text is the usual cause, and its warning says why.
        causes = [
            warning
            for warning in warnings
            if any(warning.startswith(f'"{name}"') and f".{name}." in refusal.message for name in names)
        ]
        raise Refusal(refusal.code, refusal.message, " ".join(causes) or refusal.fix) from None
    try:
        with path.open("x", encoding="utf-8") as written:
            written.write(document)
    except FileExistsError:
        raise _already_there(path) from None
    except OSError as error:
        raise Refusal("bad_folder", f"Cannot write {path}: {error.strerror}.", "Run it in a folder of yours.") from None
    try:
        Ledger.create(policy.ledger, budget)
    except Refusal:
        path.unlink()
        raise
    return Initialised(path, policy, warnings)


def _already_there(path: Path) -> Refusal:
    return Refusal("policy_exists", f"There is already a policy at {path}.", "Edit it; init never replaces one.")


def _preamble(budget: Cost) -> list[str]:
    return [
        "# Everything here is public. Check the types, and add only what you know without looking at the",
        "# rows: keys = [...] on columns to group by, and bounds = [low, high] where there are natural ones.",
        "# An integer column rounds fractions: make it a number if later rows may have any.",
        "# If everyone has one row, say so under the table for less noise: max_rows_per_person = 1",
        f"version = {FORMAT_VERSION}",
        'ledger = "dither.ledger"',
        "",
        "[budget]  # For all releases together, for ever. To change it: dither ledger set-budget",
        *(
            f"{name} = {_toml(show(value)) if '/' in show(value) else show(value)}"
            for name, value in ((budget.currency, budget.amount), ("delta", budget.delta))
            if value
        ),
    ]


def _owners(tables: Sequence[str], public: Sequence[bool], links: Mapping[str, str]) -> list[dict[str, Any]]:
    """For each table, the settings that take the place of its person."""
    owners: list[dict[str, Any]] = [{"public": True} if each else {} for each in public]
    for child, parent in links.items():
        table, _, column = child.partition(".")
        if fold(table) not in map(fold, tables) or not column:
            message = f'--link must have the form child.column=parent.column, and "{clip(child)}" names no table.'
            raise Refusal("unknown_table", message, suggest(table, tables, "tables"))
        owners[list(map(fold, tables)).index(fold(table))]["link"] = {"column": column, "to": parent}
    return owners


def _table(
    name: str, own: Mapping[str, object], draft: Draft, declared: Mapping[str, Mapping[str, Sequence[str]]]
) -> list[str]:
    section = f"tables.{_key(name)}"
    lines = ["", f"[{section}]", *(f"{key} = {_toml(value)}" for key, value in own.items())]
    if isinstance(draft.source, CsvFile):
        lines += [
            "",
            f"[{section}.csv]",
            *(f"{key} = {_toml(value)}" for key, value in asdict(draft.source.format).items()),
        ]
    lines += ["", f"[{section}.columns]  # Only these can be queried: delete any that should not be."]
    for column in draft.columns:
        drafted = {"type": column.type, "format": column.format, "missing": column.missing}
        settings: dict[str, object] = {key: value for key, value in drafted.items() if value}
        for setting, columns in declared.items():
            for each, values in columns.items():
                if fold(each) == fold(column.name):
                    settings[setting] = [_declared(value, column) for value in values]
        # Cells that happen to be whole do not make a column of integers if its owner says 0.5.
        if column.type == "integer" and any(isinstance(v, float) for v in _listed(settings)):
            settings["type"] = "number"
        lines.append(f"{_key(column.name)} = {_toml(settings)}")
    return lines


def _listed(settings: Mapping[str, object]) -> list[object]:
    return [value for values in settings.values() if isinstance(values, list) for value in values]


def _declared(value: str, column: Column) -> object:
    """A number or a truth value as such. The rest stay text, which the policy's reader checks."""
    tried: dict[Type, list[Type]] = {"integer": ["integer", "number"], "number": ["number"], "boolean": ["boolean"]}
    for type in tried.get(column.type, []):
        try:
            return as_type(value, type)
        except ValueError:
            continue
    return value


def _table_name(path: Path) -> str:
    """The file's name in a form that SQL can use without quotes; for a glob, its folder's."""
    words = (re.sub(r"\W+", "_", part).strip("_") for part in (path.stem, *reversed(path.parent.parts)))
    name = next(filter(None, words), "data")
    return f"t_{name}" if name[0].isdigit() else name


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_]+", name) else _toml(name)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
