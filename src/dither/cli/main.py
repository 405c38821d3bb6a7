"""The `dither` command: its arguments, and its exit statuses."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from dither.cli import commands
from dither.cli.output import say
from dither.errors import DitherError, OverBudget, Refusal
from dither.policy.reader import ENCODINGS
from dither.render.formats import FORMATS

FAILED, REFUSED, OVER_BUDGET = 1, 2, 3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("usage", f"{message[:1].upper()}{message[1:]}.", f"See: {self.prog} --help")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"dither {version('dither')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        options = _parser().parse_args(words)
        options.run(options)
        sys.stdout.flush()
    except DitherError as error:
        if "--format=json" in words or ("--format", "json") in pairwise(words):
            print(json.dumps(error.to_dict()))
        say(f"{'Refused' if isinstance(error, Refusal) else 'Failed'}: {error.message}", error.fix)
        return OVER_BUDGET if isinstance(error, OverBudget) else REFUSED if isinstance(error, Refusal) else FAILED
    except KeyboardInterrupt:
        say("Stopped. Any charge already made stands: see dither ledger")
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dither",
        description="Publish statistics about people without exposing any of them.",
        epilog="Exit status: 0 answered, 1 failed, 2 refused or misused, 3 over budget.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    sub = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    init = sub.add_parser("init", help="draft dither.toml for your files, and start its ledger")
    init.add_argument("files", nargs="+", type=Path, metavar="FILE", help="CSV, TSV or Parquet; each becomes a table")
    init.add_argument("--person", required=True, metavar="COL", help="the column that says whose row it is")
    _amount(init, "--budget", "the epsilon that all releases together may ever spend")
    init.add_argument("--keys", action="append", default=[], metavar="COL=a,b", help="the groups to publish")
    init.add_argument("--bounds", action="append", default=[], metavar="COL=0,100", help="limits known in advance")
    init.add_argument(
        "--link", action="append", default=[], metavar="lines.order_id=orders.id", help="for a child table"
    )
    init.add_argument("--public", action="append", default=[], type=Path, metavar="FILE", help="one not about people")
    init.add_argument("--max-rows-per-person", type=int, metavar="N", help="scale down anyone with more rows")
    init.add_argument("--encoding", choices=ENCODINGS, default="utf-8", help="of CSV files (default: utf-8)")
    init.set_defaults(run=commands.init)

    query = sub.add_parser("query", help="answer one aggregate query, and charge the ledger")
    query.add_argument("sql", metavar="SQL")
    query.set_defaults(run=commands.query)
    release = sub.add_parser("release", help="answer a file of named queries, for one charge")
    release.add_argument("report", type=Path, metavar="FILE", help='queries, each after a line "-- name: NAME"')
    release.set_defaults(run=commands.release)
    for each in (query, release):
        _amount(each, "--epsilon", "what to spend in all")
        each.add_argument(
            "--request-id", metavar="ID", help="a repeat with the same id is free, and gets the same answer"
        )
        _terms(each)
        _output(each)

    quote = sub.add_parser("quote", help="see the cost and the noise of a query or a report, free")
    quote.add_argument("sql", metavar="SQL", help="a query, or a report's .sql file")
    either = _amount(quote, "--epsilon", "the amount to quote for")
    either.add_argument("--error", metavar="X", help="find the amount that keeps every interval within ±X")
    quote.add_argument("--people", type=int, metavar="N", help="a public guess, in place of expected_people")
    quote.add_argument("--format", choices=("table", "json"), default="table")
    _terms(quote)
    quote.set_defaults(run=commands.quote)

    ledger = sub.add_parser("ledger", help="see the budget and past releases, or change the budget")
    ledger.add_argument("--format", choices=("table", "json"), default="table")
    ledger.set_defaults(run=commands.list_ledger, policy=None, ledger=None)
    actions = ledger.add_subparsers(title="actions", metavar="ACTION")
    show = actions.add_parser("show", help="read a stored release again, free")
    show.add_argument("id", type=int, metavar="ID")
    _output(show)
    show.set_defaults(run=commands.show_release)
    create = actions.add_parser("create", help="start the ledger of a policy that never had one")
    create.add_argument("--policy", type=Path, default=argparse.SUPPRESS, metavar="PATH")
    create.set_defaults(run=commands.create_ledger)
    change = actions.add_parser("set-budget", help="record a new budget; what was spent stays spent")
    _amount(change, "--epsilon", "the new total")
    change.add_argument("--reason", required=True, metavar="TEXT", help="kept in the ledger")
    change.set_defaults(run=commands.set_budget)
    for each in (ledger, show, change):
        each.add_argument("--policy", type=Path, default=argparse.SUPPRESS, metavar="PATH", help="default: dither.toml")
        each.add_argument(
            "--ledger", type=Path, default=argparse.SUPPRESS, metavar="PATH", help="a ledger with no policy"
        )

    schema = sub.add_parser("schema", help="list the tables and columns that queries may name")
    _policy(schema)
    schema.set_defaults(run=commands.schema)

    sub.add_parser("demo", help="run real queries on made-up data").set_defaults(run=commands.demo)
    return parser


def _amount(parser: argparse.ArgumentParser, flag: str, help: str) -> argparse._MutuallyExclusiveGroup:
    """Amounts stay text until they are read as exact fractions."""
    either = parser.add_mutually_exclusive_group(required=True)
    either.add_argument(flag, dest="epsilon", metavar="EPS", help=help)
    either.add_argument("--rho", help="the same in rho, for a zero-concentrated budget")
    parser.add_argument("--delta", metavar="D", help="optional, such as 1e-6")
    return either


def _terms(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--confidence", type=float, default=0.95, metavar="P", help="of the intervals (default: 0.95)")
    parser.add_argument("--min-people-per-group", type=int, metavar="K", help="publish no smaller group; needs delta")
    _policy(parser)


def _policy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", type=Path, metavar="PATH", help="default: dither.toml")


def _output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: table, or by the ending of --output")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write a new .csv, .json or .txt file instead")
    parser.add_argument("--explain", action="store_true", help="also say who is protected, the caps, noise and cost")
