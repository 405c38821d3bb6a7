"""The demo's data: a week of visits to a cafe that does not exist."""

from __future__ import annotations

import csv
from pathlib import Path

import numpy as np

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def write_visits(path: Path, visitors: int = 5000) -> None:
    """The same rows every time. The seed is for these made-up people, and never for noise."""
    rng = np.random.default_rng(2718)
    visitor = rng.permutation(np.repeat(np.arange(1, visitors + 1), rng.geometric(0.45, visitors)))
    day = rng.choice(7, visitor.size, p=np.array([10, 11, 12, 13, 17, 20, 17]) / 100)
    minutes = rng.gamma(4, 10 + day).round().astype(int)
    spent = (rng.lognormal(2.3, 0.4, visitor.size) + minutes / 10).round(2)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["visitor", "day", "minutes", "spent"])
        writer.writerows(zip(visitor.tolist(), np.array(DAYS)[day], minutes.tolist(), spent.tolist(), strict=True))
