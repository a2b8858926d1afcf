"""Who leads a search, and who is so far behind that more pairs would be wasted on it."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.study.selection import Limits
from matchbench.study.statistics import WORKING_AUC
from matchbench.tuning.attempt import Attempt

FIRST_CHECK, GROWTH = 6, 1.4  # the pairs of a task after which a race is judged
HOPE, SLOW_HOPE, SLOW_MS = 1.6, 1.0, 50  # standard errors by which an attempt may yet rise; fewer for a slow one
LEAST_SPREAD = 10.0  # of a pair's difference, in points: a few equal pairs do not show that all are
PEERS = 8  # complete attempts that show how hard each pair is
WORTHWHILE = 0.5  # points


class Standings:
    """Any thread may read them. With limits there is one leader, and without any a front of accuracy against time."""

    def __init__(self, tasks: Sequence[int], limits: Limits) -> None:
        """`tasks` has the number of each pair's task, for the pairs of the search."""
        self.traces_front = not limits.by_cost()
        self.front: list[Attempt] = []  # in the order of rising time and AUC
        self.reference: Attempt | None = None
        self._pairs = [np.flatnonzero(np.equal(tasks, task)) for task in sorted({*tasks})]
        self._count = len(tasks)
        self._complete: list[tuple[float, Floats]] = []  # each AUC with its shares
        self._checks = {round(FIRST_CHECK * len(self._pairs) * GROWTH**power) for power in range(20)}

    @property
    def leader(self) -> Attempt | None:
        return self.front[-1] if self.front else None

    def rank(self, eligible: Iterable[Attempt], references: Iterable[Attempt]) -> None:
        """Of attempts that are complete and meet the limits."""
        self.front = front_of(eligible)
        self.reference = max(references, key=lambda attempt: (attempt.auc, -attempt.ms), default=None)

    def rival(self, ms: float) -> Attempt | None:
        """The one to beat for an attempt that takes this long."""
        return next((each for each in reversed(self.front) if each.ms <= ms or not self.traces_front), None)

    def gap(self, attempt: Attempt) -> float:
        """In points above its rival. To lead among what does not work counts for nothing."""
        rival = self.rival(attempt.ms)
        return attempt.auc - max(rival.auc if rival else 0, WORKING_AUC)

    def order(self, random: np.random.Generator) -> list[int]:
        """Shuffled anew for each race, since a leader is one that was lucky on its first pairs. Tasks take turns."""
        turns = zip_longest(*(random.permutation(pairs).tolist() for pairs in self._pairs))
        return [place for turn in turns for place in turn if place is not None]

    def judge(self, attempt: Attempt) -> None:
        """After each pair of a race."""
        if len(attempt.shares) == self._count:
            shares = self._shares(attempt)
            attempt.auc, attempt.state = min(float(shares[pairs].mean()) for pairs in self._pairs), "complete"
            self._complete.append((attempt.auc, shares))
        elif len(attempt.shares) in self._checks:
            rivals = [self.reference] * attempt.reference + [self.rival(attempt.ms)]
            if all(rivals):
                bar = min(rival.auc for rival in rivals if rival)
                likely, hopeful = self._forecast(attempt, bar)
                if hopeful < bar + WORTHWHILE:
                    attempt.auc, attempt.state = likely, "behind"

    def _shares(self, attempt: Attempt) -> Floats:
        return np.array([attempt.shares.get(place, np.nan) for place in range(self._count)])

    def _forecast(self, attempt: Attempt, bar: float) -> tuple[float, float]:
        """Its AUC on all pairs, from its differences to peers near the bar: the likeliest, and a hopeful one."""
        peers = sorted(self._complete, key=lambda peer: abs(peer[0] - bar))[:PEERS]
        own, usual = self._shares(attempt), np.mean([shares for _, shares in peers], axis=0)
        likely, hopeful = [], []
        for pairs in self._pairs:
            seen = pairs[np.isfinite(own[pairs])]
            differences = own[seen] - usual[seen]
            error = max(differences.std(), LEAST_SPREAD) * np.sqrt(1 / len(seen) - 1 / len(pairs))
            likely.append(float(usual[pairs].mean() + differences.mean()))
            hopeful.append(min(100.0, likely[-1] + (HOPE if attempt.ms < SLOW_MS else SLOW_HOPE) * error))
        return float(np.clip(min(likely), 0, 100)), min(hopeful)


def front_of(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Those that are more accurate than all that are quicker."""
    front: list[Attempt] = []
    for attempt in sorted(attempts, key=lambda attempt: (attempt.ms, -attempt.auc)):
        if not front or attempt.auc > front[-1].auc:
            front.append(attempt)
    return front
