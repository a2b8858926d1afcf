"""Which pairs stand for a configuration in the viewer, and for a task on its card."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from math import ceil

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.study.schema import Scores
from matchbench.tasks.manifest import Task

EXAMPLES = 5  # successful pairs, and as many failed ones
COMMON = 3
PREVIEW_RESOLUTION, PREVIEW_THRESHOLD, FAILURE_ERROR = 512, 10, 180
GOLDEN = (5**0.5 - 1) / 2


def example_pairs(errors: Floats, thresholds: Sequence[int]) -> dict[int, list[int]]:
    """For each threshold, up to five successful and five failed pairs, by rising error.

    Each comes from its own fifth of its group. Within that fifth the choice falls on the best or the worst pair of
    all, then on one that another threshold shows, then by an order that all configurations share. So few
    correspondences need keeping, and two configurations often show the same pair.
    """
    order = np.argsort(errors, kind="stable").tolist()
    taken = {*order[:1], *order[-1:]}
    ends = set(taken)
    examples: dict[int, list[int]] = {}
    for threshold in thresholds:
        successes = int((errors <= threshold).sum())
        fifths = [part for group in (order[:successes], order[successes:]) for part in _fifths(group)]
        examples[threshold] = [
            min(ends.intersection(fifth) or taken.intersection(fifth) or fifth, key=_shared_order)
            for fifth in fifths
            if fifth
        ]
        taken.update(examples[threshold])
    return examples


def common_pairs(count: int) -> list[int]:
    """A few of a task's pairs that every configuration keeps, whatever its results, so that any two can be compared."""
    return sorted(sorted(range(count), key=_shared_order)[:COMMON])


def shown_pairs(scores: Scores) -> list[int]:
    """All pairs whose correspondences the viewer needs for this unit."""
    examples = example_pairs(scores.error, scores.kind.thresholds)
    return sorted(set(common_pairs(len(scores.matches))).union(*examples.values()))


def _fifths(pairs: list[int]) -> list[list[int]]:
    return [pairs[part] for part in _slices(len(pairs))]


@cache
def _slices(count: int) -> list[slice]:
    size, larger = divmod(count, EXAMPLES)
    return [slice(*ends) for ends in pairwise(size * n + min(n, larger) for n in range(EXAMPLES + 1))]


@cache
def _shared_order(pair: int) -> float:
    """Scatters the pairs evenly."""
    return float((pair + 1) * GOLDEN % 1)


def preview_pair(task: Task, scores: Sequence[Scores]) -> int:
    """A pair of middling difficulty, or an easier one for day to night. `scores` are those of this task."""
    measured = [unit for unit in scores if unit.status == "ok"]
    if not measured:
        return 0

    def remoteness(unit: Scores) -> tuple[bool, bool, int, str, int]:
        origin, label = unit.origin, unit.estimator.label
        distance = abs(origin.resolution - PREVIEW_RESOLUTION)
        return origin.precision not in ("fp32", "native"), label != "opencv", distance, label, -origin.resolution

    nearest = min(map(remoteness, measured))
    voters = {unit.origin.matcher: unit.error for unit in measured if remoteness(unit) == nearest}
    errors = np.minimum(list(voters.values()), FAILURE_ERROR)  # matchers x pairs
    ranking = np.lexsort((errors.mean(0), -(errors <= PREVIEW_THRESHOLD).sum(0)))
    return int(ranking[ceil(len(ranking) / (4 if task.day_night else 2)) - 1])
