"""Read a policy strictly: a misspelt setting is refused, never ignored."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dither.budget.cost import Budget
from dither.errors import Refusal
from dither.policy.checks import bad, choice_at, named, section_of, text_at, whole_at
from dither.policy.model import FORMAT_VERSION, CsvFile, CsvFormat, ParquetFiles, Policy, Source
from dither.policy.tables import read_tables

ENCODINGS = ("utf-8", "utf-16", "latin-1")
DELIMITERS = (",", ";", "\t", "|")
CSV_SUFFIXES = (".csv", ".tsv", ".txt")
PARQUET_SUFFIXES = (".parquet", ".pq")
_TABLE_SETTINGS = (
    "source",
    "person",
    "link",
    "public",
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
        raise bad("version", f"is not {FORMAT_VERSION}, the one that this Dither reads", "Upgrade Dither.")
    section_of(
        document,
        "the top level",
        ("version", "ledger", "min_people_per_group", "budget", "tables"),
        ("budget", "tables"),
    )
    folder = path.resolve().parent
    try:
        budget = Budget(**section_of(document["budget"], "budget", ("epsilon", "delta", "rho")))
    except Refusal as refusal:
        raise Refusal("bad_policy", f"In [budget]: {refusal.message}", refusal.fix) from None
    tables = {}
    for name, settings in named(document["tables"], "tables").items():
        section_of(settings, f"tables.{name}", _TABLE_SETTINGS, ("source", "columns"))
        tables[name] = _source(settings, f"tables.{name}", folder), settings
    ledger = text_at(document.get("ledger", "dither.ledger"), "ledger")
    if ledger == ":memory:":
        raise bad("ledger", "must be a file, or each run would start with a full budget", "Name a file.")
    return Policy(budget, read_tables(tables), folder / ledger, read_floor(document.get("min_people_per_group", 1)))


def read_floor(value: object) -> int:
    return whole_at(value, "min_people_per_group", 1, 10**6)


def _source(settings: Mapping[str, Any], where: str, folder: Path) -> Source:
    path = folder / text_at(settings["source"], f"{where}.source")
    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES and "csv" not in settings:
        return ParquetFiles(path)
    if suffix not in CSV_SUFFIXES and "csv" not in settings:
        raise bad(f"{where}.source", "is not a .csv, .tsv, .txt or .parquet file", "Save it as one of these.")
    where = f"{where}.csv"
    csv = section_of(settings.get("csv", {}), where, CsvFormat.__dataclass_fields__)
    delimiter = choice_at(csv.get("delimiter", "\t" if suffix == ".tsv" else ","), f"{where}.delimiter", ",;\t|")
    return CsvFile(
        path,
        CsvFormat(
            delimiter=delimiter,
            quote=choice_at(csv.get("quote", '"'), f"{where}.quote", ('"', "'", "")),
            decimal=choice_at(csv.get("decimal", "."), f"{where}.decimal", ".,"),
            encoding=choice_at(csv.get("encoding", "utf-8"), f"{where}.encoding", ENCODINGS),
            skip=whole_at(csv.get("skip", 0), f"{where}.skip", 0, 1000),
        ),
    )
