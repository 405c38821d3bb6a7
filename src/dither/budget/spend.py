"""What one query's mechanisms may spend between them."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from dither.budget.conversion import rho_of_epsilon, rho_within
from dither.budget.cost import Cost
from dither.errors import DitherError

Law = Literal["laplace", "gaussian"]


@dataclass(frozen=True)
class Spend:
    """An amount of epsilon under the Laplace law, or of rho under the Gaussian. Both add up."""

    law: Law
    amount: Fraction

    def __mul__(self, share: Fraction) -> Spend:
        return Spend(self.law, self.amount * share)

    def paid_by(self, cost: Cost) -> bool:
        """Whether mechanisms that spend this much together meet the guarantee that `cost` states."""
        if self.law == "laplace":
            return (self.amount if cost.currency == "epsilon" else rho_of_epsilon(self.amount)) <= cost.amount
        if cost.currency == "rho":
            return self.amount <= cost.amount
        return cost.delta > 0 and self.amount <= rho_within(cost.amount, cost.delta)


class Purse:
    """Hands out shares of a spend, and never more than the whole.

    Privacy: a mechanism gets its budget only from here. Which shares are taken may depend on earlier
    noisy results, but on every path they sum to at most 1, which is all that composition needs.
    """

    def __init__(self, whole: Spend) -> None:
        self._whole = whole
        self.left = Fraction(1)

    def take(self, share: Fraction) -> Spend:
        if not 0 < share <= self.left:
            raise DitherError("overdrawn", "The plan tried to spend more than was charged.", "Report this.")
        self.left -= share
        return self._whole * share
