"""The one rule for which of two results stands. Storing, reading, merging and planning all follow it."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TypeVar

from matchbench.study.schema import Resources, Unit

MORE_MEMORY = 1.1  # free memory drifts by less than this factor on an idle machine
U = TypeVar("U", bound=Unit)


def displaces(later: Unit, earlier: Unit | None) -> bool:
    """A later unit takes an earlier one's row unless it is worse.

    Worse means, in this order: no figures for work that gave some before, a failure in place of a result, disturbed
    in place of undisturbed, and quick in place of full.
    """
    if earlier is None:
        return True

    def merit(unit: Unit) -> tuple[bool, ...]:
        quick = isinstance(unit, Resources) and unit.protocol == "quick"
        return later.origin == earlier.origin and unit.status == "ok", unit.settled, not unit.disturbed, not quick

    return merit(later) >= merit(earlier)


def prevailing(rivals: Iterable[U]) -> U:
    """Runs are numbered. The clock only orders the units of matchbench 0.1, which have no number."""
    in_order = sorted(rivals, key=lambda unit: (unit.run, unit.created))
    return reduce(lambda earlier, later: later if displaces(later, earlier) else earlier, in_order)


def is_final(unit: Unit, free_gib: Mapping[str, float]) -> bool:
    """Whether another attempt, with this much memory free, promises nothing better."""
    more_memory = any(gib > MORE_MEMORY * unit.free_gib.get(kind, 0) for kind, gib in free_gib.items())
    return unit.settled and not unit.disturbed and not (unit.status == "oom" and more_memory)
