"""Read a policy strictly: a misspelt setting is refused, never ignored."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, cast

from dither.budget.cost import Budget
from dither.errors import Refusal, clip, suggest
from dither.policy.model import (
    FORMAT_VERSION,
    MAX_GROUPS,
    TYPES,
    Column,
    CsvFile,
    CsvFormat,
    ParquetFiles,
    Policy,
    Source,
    Table,
    Type,
    Value,
    fold,
)
from dither.policy.values import as_type

ENCODINGS = ("utf-8", "utf-16", "latin-1")
DELIMITERS = (",", ";", "\t", "|")
CSV_SUFFIXES = (".csv", ".tsv", ".txt")
PARQUET_SUFFIXES = (".parquet", ".pq")
_LARGEST_BOUND = 1e100
_MAX_ROWS = 10**9
_TABLE_SETTINGS = (
    "source",
    "person",
    "columns",
    "csv",
    "max_rows_per_person",
    "expected_people",
    "description",
)


def load_policy(path: Path) -> Policy:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise Refusal(
            "no_policy",
            f"There is no policy at {path.absolute()}.",
            "Name one with --policy, or draft one: dither init FILE --person COLUMN --budget EPSILON",
        ) from None
    except (OSError, ValueError) as error:
        raise Refusal("bad_policy", f"Cannot read {path}: {error}.", "A policy is a TOML file in UTF-8.") from None
    return parse_policy(text, path)


def parse_policy(text: str, path: Path) -> Policy:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refusal("bad_policy", f"{path} is not valid TOML: {error}.", "Mend that line.") from None
    if document.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise _bad("version", f"is not {FORMAT_VERSION}, the one that this Dither reads", "Upgrade Dither.")
    _settings(document, "the top level", ("version", "ledger", "budget", "tables"), ("budget", "tables"))
    folder = path.resolve().parent
    try:
        budget = Budget(**_settings(document["budget"], "budget", ("epsilon", "delta", "rho")))
    except Refusal as refusal:
        raise Refusal("bad_policy", f"In [budget]: {refusal.message}", refusal.fix) from None
    tables = []
    for name, settings in named(document["tables"], "tables").items():
        _settings(settings, f"tables.{name}", _TABLE_SETTINGS, ("source", "person", "columns"))
        tables.append(read_table(name, _source(settings, f"tables.{name}", folder), settings))
    ledger = _text(document.get("ledger", "dither.ledger"), "ledger")
    if ledger == ":memory:":
        raise _bad("ledger", "must be a file, or each run would start with a full budget", "Name a file.")
    return Policy(budget, tuple(tables), folder / ledger)


def read_table(name: str, source: Source, settings: Mapping[str, Any]) -> Table:
    where = f"tables.{name}"
    columns = tuple(
        _column(column, declared, f"{where}.columns.{column}")
        for column, declared in named(settings["columns"], f"{where}.columns").items()
    )
    wanted = _text(settings["person"], f"{where}.person")
    person = next((column for column in columns if fold(column.name) == fold(wanted)), None)
    if person is None:
        known = suggest(wanted, (column.name for column in columns), "columns")
        raise _bad(f"{where}.person", f'names "{clip(wanted)}", which is not one of its columns', known)
    if person.type not in ("text", "integer", "number"):
        raise _bad(f"{where}.person", f"is a {person.type} column", "A person id is text or an integer.")
    for column in columns:
        if column.case_sensitive and column is not person:
            raise _bad(f"{where}.columns.{column.name}.case_sensitive", "is for the person's column only", "Remove it.")
        if isinstance(source, CsvFile) and any(
            isinstance(key, str) and key != key.strip() for key in column.keys or ()
        ):
            problem = "has a key with spaces around it, which no cell of a CSV file keeps"
            raise _bad(f"{where}.columns.{column.name}.keys", problem, "Remove the spaces.")
    rows, people = (
        _whole(settings[key], f"{where}.{key}", 1, most) if settings.get(key) is not None else None
        for key, most in (("max_rows_per_person", _MAX_ROWS), ("expected_people", 10**12))
    )
    description = _text(settings.get("description", ""), f"{where}.description")
    return Table(name, source, person, columns, rows, people, description)


def named(section: object, where: str) -> Mapping[str, Any]:
    """A section whose keys are the owner's names, which must differ by more than case."""
    if not isinstance(section, Mapping) or not section:
        raise _bad(where, "must be a section with at least one entry", "See docs/policy.md.")
    seen: dict[str, str] = {}
    for name in section:
        if not _text(name, f"a name in {where}").strip():
            raise _bad(where, "has an empty name", "Give it a name.")
        if seen.setdefault(fold(name), name) != name:
            raise _bad(where, f'has both "{seen[fold(name)]}" and "{name}"', "Names ignore case; rename one.")
    return section


def _source(settings: Mapping[str, Any], where: str, folder: Path) -> Source:
    path = folder / _text(settings["source"], f"{where}.source")
    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES and "csv" not in settings:
        return ParquetFiles(path)
    if suffix not in CSV_SUFFIXES and "csv" not in settings:
        raise _bad(f"{where}.source", "is not a .csv, .tsv, .txt or .parquet file", "Save it as one of these.")
    where = f"{where}.csv"
    csv = _settings(settings.get("csv", {}), where, CsvFormat.__dataclass_fields__)
    delimiter = _choice(csv.get("delimiter", "\t" if suffix == ".tsv" else ","), f"{where}.delimiter", ",;\t|")
    return CsvFile(
        path,
        CsvFormat(
            delimiter=delimiter,
            quote=_choice(csv.get("quote", '"'), f"{where}.quote", ('"', "'", "")),
            decimal=_choice(csv.get("decimal", "."), f"{where}.decimal", ".,"),
            encoding=_choice(csv.get("encoding", "utf-8"), f"{where}.encoding", ENCODINGS),
            skip=_whole(csv.get("skip", 0), f"{where}.skip", 0, 1000),
        ),
    )


def _column(name: str, declared: object, where: str) -> Column:
    allowed = ("type", "keys", "bounds", "max_total_per_person", "format", "case_sensitive", "missing", "description")
    settings = _settings(declared, where, allowed, ("type",))
    type = cast(Type, _choice(settings["type"], f"{where}.type", TYPES))
    keys = bounds = total = format = None
    if "keys" in settings:
        # Privacy: a key listed twice would get two noisy draws for one charge.
        keys = tuple(dict.fromkeys(_values(settings["keys"], type, f"{where}.keys")))
    if "bounds" in settings:
        bounds = _bounds(settings["bounds"], type, f"{where}.bounds")
    if "max_total_per_person" in settings:
        at = f"{where}.max_total_per_person"
        total = cast(float, _values([settings["max_total_per_person"]], "number", at)[0])
        if type not in ("integer", "number") or not 1 / _LARGEST_BOUND <= total <= _LARGEST_BOUND:
            raise _bad(at, "must be a number above zero, on a numeric column", "For example: 500")
    if "format" in settings:
        format = _text(settings["format"], f"{where}.format")
        if type not in ("date", "time", "timestamp"):
            raise _bad(f"{where}.format", "applies to dates, times and timestamps only", "Remove it.")
        if "%" not in format:
            raise _bad(f"{where}.format", "has none of strptime's codes", 'For day/month/year: format = "%d/%m/%Y"')
    cased = settings.get("case_sensitive", False)
    if not isinstance(cased, bool):
        raise _bad(f"{where}.case_sensitive", "must be true or false", "Leave out the quotes.")
    missing = tuple(map(str, _values(settings["missing"], "text", f"{where}.missing"))) if "missing" in settings else ()
    return Column(
        name, type, keys, bounds, total, format, cased, missing, _text(settings.get("description", ""), where)
    )


def _bounds(declared: object, type: Type, where: str) -> tuple[Value, Value]:
    if type not in ("integer", "number", "date", "timestamp"):
        raise _bad(where, f"cannot apply to a {type} column", "Bounds are for numbers and dates; check its type.")
    ends: list[Any] = _values(declared, type, where)
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise _bad(where, "must be a lower bound and then a higher one", "For example: bounds = [0, 100]")
    if type == "number" and not (max(map(abs, ends)) <= _LARGEST_BOUND and ends[1] - ends[0] >= 1e-100):
        raise _bad(where, "must lie within 1e100 of zero and at least 1e-100 apart", "Rescale the column.")
    return ends[0], ends[1]


def _values(declared: object, type: Type, where: str) -> list[Value]:
    if isinstance(declared, str | bytes | Mapping) or not isinstance(declared, Iterable):
        raise _bad(where, "must be a list", "Put the values in square brackets.")
    values = []
    for value in islice(declared, MAX_GROUPS + 1):
        try:
            values.append(as_type(value, type))
        except ValueError:
            problem = f"holds {clip(repr(value))}, which is not of type {type}"
            raise _bad(where, problem, "Change the value, or the column's type.") from None
    if not 0 < len(values) <= MAX_GROUPS:
        raise _bad(where, f"must hold between 1 and {MAX_GROUPS:,} values", "Change the list.")
    return values


def _settings(section: object, where: str, allowed: Iterable[str], required: Iterable[str] = ()) -> Mapping[str, Any]:
    if not isinstance(section, Mapping):
        raise _bad(where, "must be a section of settings", f"Its settings are: {', '.join(allowed)}.")
    for key in section:
        if key not in allowed:
            raise _bad(where, f'has an unknown setting "{clip(key)}"', suggest(str(key), allowed, "settings"))
    for key in required:
        if key not in section:
            raise _bad(where, f"lacks {key}", "Add it; see docs/policy.md.")
    return section


def _text(value: object, where: str) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise _bad(where, "must be text", "Put it in quotes.")
    return value


def _choice(value: object, where: str, options: Iterable[str]) -> str:
    if value not in list(options):
        raise _bad(where, f"cannot be {clip(repr(value))}", f"Choose from: {', '.join(map(repr, options))}.")
    return str(value)


def _whole(value: object, where: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise _bad(where, f"must be a whole number from {least} to {most:,}", f"It is {clip(repr(value))}.")
    return value


def _bad(where: str, problem: str, fix: str) -> Refusal:
    return Refusal("bad_policy", f"In the policy, {clip(where, 200)} {problem}.", fix)
