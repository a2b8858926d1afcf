"""Picks the finalists, and measures each as an ordinary row: on all pairs, and by the resource protocol."""

import time
from dataclasses import replace

import numpy as np

from matchbench.reporter import Reporter
from matchbench.runner.execute import execute
from matchbench.runner.plan import plan
from matchbench.runner.trials import RunContext, Trial
from matchbench.study.costs import Costs
from matchbench.study.selection import KEY, Limits, Row, select
from matchbench.study.statistics import WORKING_AUC
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.search import Search
from matchbench.workers.failures import WorkerFailure

FRONT_SHARE = 0.35  # of the budget, for a front's finalists apart from the reference row
LEAST_GAIN = 0.7  # points, over an octave of time
AS_ACCURATE = 1.0  # points
CLOSE_TO_A_LIMIT = 0.9
MOST_CORRECTION = 1.15  # more is likelier the fault of that one measurement
OVERTIME = 1.15  # of the budget, to replace a finalist that missed a limit


class _NotesOnly(Reporter):
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def note(self, message: str) -> None:
        self._reporter.note(message)


class Finals:
    def __init__(self, context: RunContext, search: Search, limits: Limits, angle: int, budget_s: float) -> None:
        self.context, self._search, self._limits, self._angle, self._budget_s = context, search, limits, angle, budget_s
        self._standings, self._reporter = search.standings, context.reporter
        self.rows: dict[Attempt, Row] = {}  # of those that were measured and ran
        self._measured: list[Attempt] = []
        self._took_s = self._expected_s = 30.0  # their ratio corrects the estimates

    @property
    def fitting(self) -> list[Attempt]:
        return [attempt for attempt in self.rows if attempt.state == "complete"]

    def reserve_s(self) -> float:
        """What the finalists would take if the search ended now."""
        leader, reference = self._standings.leader, self._standings.reference
        chosen = self._shortlist(FRONT_SHARE * self._budget_s + (self._seconds(reference, []) if reference else 0))
        may_miss = leader and not leader.stored and self._search.screening.excess(leader) > CLOSE_TO_A_LIMIT
        spare_s = 0.7 * self._seconds(leader, []) if leader and may_miss else 0
        return spare_s + sum(self._seconds(attempt, chosen[:index]) for index, attempt in enumerate(chosen))

    def next(self, end_s: float) -> Attempt | None:
        """A leader and a reference row are measured however late it is. One that misses a limit gives way."""
        left_s = end_s - time.monotonic()
        for attempt in self._shortlist(left_s):
            alike = [each for each in self._measured if each.reference == attempt.reference]
            if len(alike) < 1 + (not self.fitting) or self._seconds(attempt, []) < left_s + self._overtime_s:
                return attempt
        return None

    def measure(self, attempt: Attempt) -> None:
        candidate, matcher = attempt.candidate, self._search.screening.matcher(attempt.candidate)
        configuration = self._search.screening.configuration(candidate)
        sweep = replace(
            self.context.sweep,
            matchers=[matcher.info.name],
            set=None,
            resolutions=[candidate.resolution],
            precisions=[candidate.precision],
            estimator=candidate.estimator,
        )
        context, start_s = replace(self.context, sweep=sweep, reporter=_NotesOnly(self._reporter)), time.monotonic()
        machine, expected_s = context.machines[0], self._seconds(attempt, []) * self._expected_s / self._took_s
        outcome = execute(
            plan([Trial(task, configuration, matcher, machine) for task in context.tasks.values()], context)
        )
        self.context = replace(self.context, results=outcome.results)
        self._took_s, self._expected_s = self._took_s + time.monotonic() - start_s, self._expected_s + expected_s
        self._measured.append(attempt)
        table, key = outcome.tables["configurations"], [*configuration, candidate.estimator]
        rows = select(
            table[(table[KEY] == key).all(axis=1)], [*context.tasks], machine.platform.name, Limits(), self._angle
        )
        if rows.fits and rows.fits[0]["auc"] is not None:
            self._take(attempt, rows.fits[0])
        else:
            reason = outcome.failures[0].reason if outcome.failures else "It did not run on all pairs; see its row."
            self._search.screening.fail(attempt, WorkerFailure("failed", reason))
        self._search.settle()
        self._search.rest()

    @property
    def _overtime_s(self) -> float:
        return (OVERTIME - 1) * self._budget_s

    def _take(self, attempt: Attempt, row: Row) -> None:
        """Where it misses a limit, its family's estimates were as much too low, and the next keeps further off."""
        estimated, self.rows[attempt] = attempt.costs._asdict(), row
        attempt.costs, attempt.stored = Costs(*(row[cost] for cost in Costs._fields)), True
        for other in self._search.attempts.values():
            if other.candidate.matching == attempt.candidate.matching and other.settled and not other.stored:
                total_ms = row["runtime_ms"] + (other.costs.pose_ms or 0)
                other.costs = other.costs._replace(runtime_ms=row["runtime_ms"], total_ms=total_ms)
        if not (missed := self._limits.missed(row)):
            return
        attempt.state = "over a limit"
        self._reporter.note(f"{self._search.name(attempt)} misses a limit when it is measured in full.")
        factors = {
            cost: min(row[cost] / estimated[cost], MOST_CORRECTION) for cost in missed if row[cost] and estimated[cost]
        }
        for other in self._search.attempts.values():
            if other.candidate.family == attempt.candidate.family and other.state == "complete" and not other.stored:
                alike = other.candidate.matching == attempt.candidate.matching  # it has the measured runtime already
                known = {cost: figure for cost in factors if (figure := getattr(other.costs, cost)) and not alike}
                other.costs = other.costs._replace(**{cost: figure * factors[cost] for cost, figure in known.items()})
                if self._search.screening.excess(other) > CLOSE_TO_A_LIMIT:
                    other.state = "over a limit"

    def _seconds(self, attempt: Attempt, before: list[Attempt]) -> float:
        """Another estimator for a configuration that is measured anyway costs little."""
        if any(each.candidate.matching == attempt.candidate.matching for each in (*self._measured, *before)):
            return 2.0
        return self._search.screening.finalist_s(attempt) * self._took_s / self._expected_s

    def _shortlist(self, seconds: float) -> list[Attempt]:
        """Those still to measure. Of a front, those that add the most area below it for the time that they take."""
        standings, reference = self._standings, self._standings.reference
        if not standings.traces_front:
            return [
                each for each in dict.fromkeys([standings.leader, reference]) if each and each not in self._measured
            ]
        chosen = [reference] if reference and reference not in self._measured else []
        seconds -= sum(self._seconds(each, []) for each in chosen)
        horizon_ms = 4 * max((each.ms for each in (*standings.front, *self.fitting)), default=1)
        best_auc = max([WORKING_AUC, *(each.auc for each in standings.front)])
        while True:
            held = [each for each in (*self.fitting, *chosen) if self._search.is_in_space(each)]
            costs = {each: self._seconds(each, chosen) for each in standings.front if each not in self._measured}
            before = _area(held, horizon_ms, best_auc)
            gains = {each: _area([*held, each], horizon_ms, best_auc) - before for each in costs if each not in chosen}
            worthy = [each for each, gain in gains.items() if gain > LEAST_GAIN and costs[each] < seconds]
            if all(each.reference for each in held) and gains:  # the winner comes first
                chosen.append(self._winner([each for each in gains if costs[each] < seconds] or [*gains][:1]))
            elif worthy:
                chosen.append(max(worthy, key=lambda each: gains[each] / costs[each] ** 0.5))
            else:
                return chosen
            seconds -= costs[chosen[-1]]

    @staticmethod
    def _winner(front: list[Attempt]) -> Attempt:
        """The quickest that is about as accurate as any."""
        return next(each for each in front if each.auc > front[-1].auc - AS_ACCURATE)


def _area(attempts: list[Attempt], horizon_ms: float, best_auc: float) -> float:
    """Under the best AUC within each time, over octaves of time. An AUC counts more, the higher it is."""
    ordered = sorted(attempts, key=lambda attempt: attempt.ms)
    octaves = np.diff(np.log2([*(max(attempt.ms, 0.01) for attempt in ordered), horizon_ms]))
    above = np.maximum.accumulate([max(0.0, attempt.auc - WORKING_AUC) for attempt in ordered])
    return float(octaves @ (above**2 / (2 * best_auc))) if ordered else 0.0
