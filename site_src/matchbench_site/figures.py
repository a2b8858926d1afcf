"""Costs as the pages show them. static/units.js does the same in the browser, and a test compares the two."""

from decimal import ROUND_CEILING, Context, Decimal
from math import ceil

MB_BELOW_GIB = 0.93  # so that three digits suffice


def round_up(value: float) -> float:
    """To three significant digits, and all whole ones. So a row meets the limit that it shows."""
    return ceil(value) if value >= 100 else float(Context(3, ROUND_CEILING).plus(Decimal(repr(float(value)))))


def cost(value: float | None) -> str:
    if value is None:
        return "–"
    rounded = round_up(value)
    return f"{rounded:.0f}" if rounded >= 100 else f"{Decimal(f'{rounded:.2e}'):f}"


def memory(gib: float | None) -> str:
    if gib is None:
        return "–"
    return f"{cost(gib / (1e6 / 2**30))}\xa0MB" if gib < MB_BELOW_GIB else f"{cost(gib)}\xa0GiB"
