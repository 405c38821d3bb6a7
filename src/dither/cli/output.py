"""Where things go: results to standard output or a file, and all else to standard error."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dither.errors import DitherError, NoiseWarning, Refusal
from dither.render.formats import render
from dither.results.release import Release
from dither.results.report import Report
from dither.results.text import printable

_BY_SUFFIX = {".csv": "csv", ".json": "json", ".txt": "table"}


def say(*lines: str) -> None:
    sys.stdout.flush()
    for line in filter(None, lines):
        print(printable(line), file=sys.stderr)


@contextmanager
def asking_before_waste() -> Iterator[None]:
    """Shows a warning that an answer would be useless and, at a terminal, asks before the charge."""

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        say(f"Warning: {message}")
        if category is NoiseWarning and sys.stdin.isatty() and sys.stderr.isatty():
            print("Spend the budget anyway? [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise Refusal("declined", "Nothing was charged.", "To compare other amounts, free: dither quote")

    with warnings.catch_warnings():
        warnings.simplefilter("always", NoiseWarning)
        warnings.showwarning = show
        yield


def emit(text: str) -> None:
    """A terminal that cannot show a character gets its escape, rather than losing a paid answer."""
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))


@dataclass(frozen=True)
class Destination:
    format: str
    path: Path | None
    explain: bool

    @staticmethod
    def checked(format: str | None, path: Path | None, explain: bool) -> Destination:
        """Checked before anything is charged, so that a mistyped path costs nothing."""
        if path is None:
            return Destination(format or "table", None, explain)
        if not format and path.suffix.lower() not in _BY_SUFFIX:
            raise Refusal("bad_output", f"Cannot tell a format from {path}.", "End it in .csv, .json or .txt.")
        if os.path.lexists(path):
            raise Refusal("bad_output", f"{path} already exists, and is never replaced.", "Name a new file.")
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise Refusal("bad_output", f"Cannot write in {path.parent}.", "Name a folder that exists and is yours.")
        return Destination(format or _BY_SUFFIX[path.suffix.lower()], path, explain)

    def send(self, release: Release | Report) -> None:
        text = render(release, self.format)
        if self.path is None:
            emit(text)
        else:
            try:
                with self.path.open("x", encoding="utf-8", newline="") as file:
                    file.write(text)
            except OSError as error:
                fix = f"The answer is safe in the ledger: dither ledger show {release.id}"
                raise DitherError("bad_output", f"Cannot write {self.path}: {error.strerror}.", fix) from None
            say(f"Wrote {self.path}")
        say(*(release.explain().splitlines() if self.explain else (f"Note: {note}" for note in release.notes)))
