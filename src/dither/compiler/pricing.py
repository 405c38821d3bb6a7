"""Choose the noise and share out the budget, from public facts alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from dither.budget.conversion import rho_of_epsilon, rho_within
from dither.budget.cost import Cost, Currency, Number, amount_of, probability, show
from dither.budget.ledger import Balance
from dither.budget.spend import Spend
from dither.compiler.plan import Aggregate, Scan, Schedule
from dither.errors import Refusal, clip

#: The least that a query may spend: below it the noise would not fit the samplers' integers.
SMALLEST = {"laplace": Fraction(1, 10**6), "gaussian": Fraction(1, 10**13)}

#: Many people show their values' size at the first try. A few hundred need the second. The third is
#: for too few to show a centre. Each leaves the totals about twice its own share, so that people
#: who were enough to pass it are too many to hide above the cap.
_SIZE_TRIES = tuple((Fraction(size, 100), Fraction(centre, 100)) for size, centre in ((2, 6), (12, 10), (24, 0)))


@dataclass(frozen=True)
class Terms:
    """What a caller offers to pay, and the confidence wanted of the intervals."""

    currency: Currency
    amount: Fraction
    #: None lets the query take its share of the budget's delta, if that lowers the noise.
    delta: Fraction | None = None
    confidence: float = 0.95

    @staticmethod
    def of(
        epsilon: Number | None = None,
        delta: Number | None = None,
        rho: Number | None = None,
        confidence: float = 0.95,
    ) -> Terms:
        if not (isinstance(confidence, float) and 0.5 <= confidence <= 0.999999):
            message = f"confidence must be from 0.5 to 0.999999, not {clip(repr(confidence))}."
            raise Refusal("bad_confidence", message, "The default is 0.95.")
        return Terms(*amount_of(epsilon, rho, "A query"), None if delta is None else probability(delta), confidence)

    def to_dict(self) -> dict[str, Any]:
        delta = None if self.delta is None else show(self.delta)
        return {self.currency: show(self.amount), "delta": delta, "confidence": self.confidence}


def schedule(index: int, scan: Scan, aggregates: tuple[Aggregate, ...]) -> Schedule:
    """Measures share the budget equally."""
    measure, share = scan.measures[index], Fraction(1, len(scan.measures))
    if measure.cap is not None:
        return Schedule(share)
    # A steep prior keeps the cap from overshooting, and a gentle one from stopping short of a cluster
    # of heavy people. The second matters more where the best cap leaves almost nobody above it (one
    # group) and where the budget is divided. With many groups, a rough search will do.
    if scan.groups >= 100:
        percent, power = 7, 4.0
    elif scan.groups == 1:
        percent, power = 20, 3.0
    else:
        percent, power = (14, 5.0) if len(scan.measures) == 1 else (25, 4.5)
    bought = Schedule(share, cap=Fraction(percent, 100), cap_power=power)
    if not measure.buys_size:
        return bought
    tries = tuple((size, centre * measure.centred) for size, centre in _SIZE_TRIES)
    # Among a few hundred people, a mean is limited by the sum of its values, not by its count.
    count = next((each.rows[0][0] for each in aggregates if each.values == index and each.rows), None)
    reported = any(each.kind == "count" and count in each.measures for each in aggregates)
    lender = None if count is None else (count, Fraction(2 if reported else 3, 5))
    # Unbounded values have a tail, in which the search stops short of the few people that matter.
    return replace(bought, size=tries, lender=lender, headroom=1 + scan.groups**-0.5)


def price(scan: Scan, terms: Terms, balance: Balance) -> tuple[Spend, Cost]:
    """What the mechanisms may spend, and what the ledger is charged for it."""
    budget, amount = balance.budget, terms.amount
    if budget.currency == "rho":
        if terms.currency == "rho":
            return Spend("gaussian", amount), Cost("rho", amount)
        return Spend("laplace", amount), Cost("rho", rho_of_epsilon(amount))
    if terms.currency == "rho":
        raise Refusal("wrong_currency", "This budget is counted in epsilon, not rho.", "Ask with epsilon.")
    delta = terms.delta
    if delta is None:
        delta = min(budget.delta * amount / budget.amount, balance.remaining.delta)
    if delta > 0 and amount >= SMALLEST["laplace"]:
        rho = rho_within(amount, delta)
        if rho >= SMALLEST["gaussian"] and _gaussian_is_quieter(scan, amount, rho):
            return Spend("gaussian", rho), Cost("epsilon", amount, delta)
    return Spend("laplace", amount), Cost("epsilon", amount)


def check_large_enough(spend: Spend) -> None:
    if spend.amount < SMALLEST[spend.law]:
        name = "epsilon" if spend.law == "laplace" else "rho"
        message = f"{name} is below {show(SMALLEST[spend.law])}, so the answer would be all noise."
        raise Refusal(f"bad_{name}", message, "Ask with more.")


def _gaussian_is_quieter(scan: Scan, epsilon: Fraction, rho: Fraction) -> bool:
    """Compares the mean ratio of the variances. Only for people counted in several groups is the L2
    cap known to be the smaller: any other person might put everything in one group."""
    count = len(scan.measures)
    ratio = (count / (2 * rho)) / (2 * (count / epsilon) ** 2)
    return sum(ratio / (each.cap if each.kind == "people" and each.cap else 1) for each in scan.measures) < count
