"""Who leads a search, and who is so far behind that more pairs would be wasted on it."""

from collections.abc import Iterable, Sequence

import numpy as np

from matchbench.study.selection import Limits
from matchbench.study.statistics import WORKING_AUC
from matchbench.tuning.attempt import Attempt

FIRST_CHECK, GROWTH = 6, 1.4  # the pairs of a task after which a race is judged
HOPE = 1.0  # standard errors by which an attempt may yet rise
LEAST_SPREAD = 10.0  # of a pair's difference, in points: a few equal pairs do not show that all are
WORTHWHILE = 0.5  # points


class Standings:
    """Any thread may read them. With limits there is one leader, and without any a front of accuracy against time."""

    def __init__(self, tasks: Sequence[int], limits: Limits) -> None:
        """`tasks` has the number of each pair's task, in the order of the race."""
        self.traces_front = not limits.by_cost()
        self.front: list[Attempt] = []  # in the order of rising time and AUC
        self.reference: Attempt | None = None
        self._pairs = [np.flatnonzero(np.equal(tasks, task)) for task in sorted({*tasks})]
        self._count = len(tasks)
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

    def judge(self, attempt: Attempt) -> None:
        """After each pair of a race."""
        done = len(attempt.shares)
        if done == self._count:
            attempt.auc, attempt.state = (
                min(float(np.mean(np.take(attempt.shares, p))) for p in self._pairs),
                "complete",
            )
        elif done in self._checks:
            rivals = [self.reference] * attempt.reference + [self.rival(attempt.ms)]
            forecasts = [(self._forecast(attempt, rival), rival.auc) for rival in rivals if rival]
            if len(forecasts) == len(rivals) and all(hope < bar + WORTHWHILE for (_, hope), bar in forecasts):
                attempt.auc, attempt.state = forecasts[-1][0][0], "behind"

    def _forecast(self, attempt: Attempt, rival: Attempt) -> tuple[float, float]:
        """Its AUC on all the search's pairs, from its differences on the first: the likeliest, and a hopeful one."""
        own, other = np.array(attempt.shares), np.array(rival.shares)
        likely, hopeful = [], []
        for pairs in self._pairs:
            seen = pairs[pairs < len(own)]
            differences = own[seen] - other[seen]
            error = max(differences.std(), LEAST_SPREAD) * np.sqrt(1 / len(seen) - 1 / len(pairs))
            likely.append(float(other[pairs].mean() + differences.mean()))
            hopeful.append(min(100.0, likely[-1] + HOPE * error))
        return float(np.clip(min(likely), 0, 100)), min(hopeful)


def front_of(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Those that are more accurate than all that are quicker."""
    front: list[Attempt] = []
    for attempt in sorted(attempts, key=lambda attempt: (attempt.ms, -attempt.auc)):
        if not front or attempt.auc > front[-1].auc:
            front.append(attempt)
    return front
