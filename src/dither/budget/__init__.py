"""Privacy costs as exact fractions, and the ledger that adds them up."""
