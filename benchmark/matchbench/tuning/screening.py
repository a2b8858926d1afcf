"""Decides which attempts meet the limits and the budget, with as few measurements as will settle it."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from matchbench.matchers.exported.backends import TORCH
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.records.configuration import Configuration
from matchbench.runner.trials import RunContext
from matchbench.study.costs import Costs
from matchbench.study.selection import Limits
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.costing import Costing
from matchbench.tuning.exports import Exports
from matchbench.tuning.space import RESOLUTION, Candidate, Space
from matchbench.workers.failures import WorkerFailure

FIRST_LOOK_SLACK = 1.2  # by this factor a first look may be too high
NEAR_A_LIMIT = 0.6  # above this share of it, a leader is timed in a fresh process
FINALIST_SHARE = 0.2  # of the budget, for the calls of one finalist
LOOKS = 4  # at others of an engine, after which their times stand for one of no more pixels
FAILURES = 3  # after which an engine that has never worked is given up
SMALL_PX = 128  # where the libraries take nearly all of the memory
MEMORY = ("memory_gib", "total_memory_gib")


class Screening:
    def __init__(
        self, spaces: Mapping[str, Space], limits: Limits, budget_s: float, costing: Costing, context: RunContext
    ) -> None:
        self._spaces, self._limits, self._budget_s = spaces, limits.by_cost(), budget_s
        self._costing, self._reporter, self.exports = costing, context.reporter, Exports(context, budget_s)
        self._asked_precisions = context.sweep.precisions or ()
        self._limits_memory = bool(self._limits.keys() & {*MEMORY})
        self._runtimes: dict[Candidate, list[tuple[int, float]]] = defaultdict(list)  # by engine, with resolutions
        self._memory: dict[Candidate, dict[str, float | None]] = {}  # by `matching`
        self._too_large: dict[Candidate, list[tuple[int, float]]] = defaultdict(list)  # like `_runtimes`
        self._small_enough: set[Candidate] = set()  # engines
        self._never_small_enough: set[tuple[str, str]] = set()  # families, each with a back end
        self._watts: dict[bool, float | None] = {}  # on the GPU, and off it
        self._failures: Counter[Candidate] = Counter()
        self.first_failures: dict[str, WorkerFailure] = {}  # by family

    def matcher(self, candidate: Candidate) -> ResolvedMatcher:
        matcher = self._spaces[candidate.family].resolve(candidate.settings)
        assert matcher
        return matcher

    def configuration(self, candidate: Candidate) -> Configuration:
        return Configuration(self.matcher(candidate).info.name, candidate.resolution, candidate.precision)

    def finalist_s(self, attempt: Attempt) -> float:
        matcher, costs = self.matcher(attempt.candidate), attempt.costs
        return 1.0 if attempt.stored else self._costing.finalist_s(matcher, costs.runtime_ms or 0, costs.pose_ms or 0)

    def is_over_budget(self, attempt: Attempt, slack: float = 1) -> bool:
        calls_s = self.finalist_s(attempt) - self._costing.finalist_s(self.matcher(attempt.candidate), 0)
        return calls_s > FINALIST_SHARE * self._budget_s * slack

    def excess(self, attempt: Attempt) -> float:
        """The factor by which it is over the limit that it misses most, as far as its costs are known."""
        known = {cost: figure for cost in self._limits if (figure := getattr(attempt.costs, cost)) is not None}
        return max((figure / (self._limits[cost] or 1e-9) for cost, figure in known.items()), default=0.0)

    def can_run(self, candidate: Candidate, promising: bool) -> bool:
        """Only a promising family's networks are exported, unless the options leave it no other back end.

        Quantising takes up to a minute more and seldom pays, so it is done only on request.
        """
        space, matcher = self._spaces[candidate.family], self.matcher(candidate)
        if self._is_given_up(space.engine(candidate)) or self._is_never_small_enough(candidate):
            return False
        if not self.exports.is_needed(matcher, candidate.precision):
            return True
        has_run = any(runtimes for engine, runtimes in self._runtimes.items() if engine.family == space.family)
        if not has_run and TORCH not in space.axes["backend"].values:
            return True
        worthwhile = promising and (candidate.precision != "int8" or "int8" in self._asked_precisions)
        return worthwhile and self.exports.has_time

    def admit(self, attempt: Attempt) -> None:
        """Takes a first look, unless similar ones show it to be far too slow, and ends it if it need not be raced."""
        candidate, matcher = attempt.candidate, self.matcher(attempt.candidate)
        engine = self._spaces[candidate.family].engine(candidate)
        runtimes = self._runtimes[engine]
        if self._is_given_up(engine):
            attempt.state = "failed"
            return
        if self._is_never_small_enough(candidate):
            attempt.state = "over a limit"
            return
        if runtimes and matcher.info.builtin:  # a guess that errs on the quick side
            ratios = ((candidate.resolution / resolution, ms) for resolution, ms in runtimes)
            least_ms = min(ms * min(ratio**1.5, ratio**2) for ratio, ms in ratios) / 1.5
            attempt.costs = attempt.costs._replace(runtime_ms=least_ms, total_ms=least_ms, p95_ms=least_ms)
            if self._ends(attempt) or self._needs_no_look(attempt, engine):
                return
        try:
            self.exports.make(matcher, candidate.precision)
            attempt.costs = self._costing.times(candidate, matcher, settled=False)
            runtimes.append((candidate.resolution, attempt.costs.runtime_ms or 0))
            if not self._ends(attempt, FIRST_LOOK_SLACK) and matcher.info.builtin and engine not in self._small_enough:
                self._weigh(attempt)
                self._ends(attempt, FIRST_LOOK_SLACK)
        except WorkerFailure as failure:
            self.fail(attempt, failure)

    def settle(self, attempt: Attempt) -> None:
        """Measures with more care one that would be a leader."""
        candidate, matcher = attempt.candidate, self.matcher(attempt.candidate)
        try:
            if not self._is_like_too_large(attempt):
                attempt.costs = self._costing.times(candidate, matcher, settled=True)
            if not self._ends(attempt) and self.excess(attempt) > NEAR_A_LIMIT:
                attempt.costs = self._costing.fresh_times(candidate, matcher)
            if not self._ends(attempt):
                if "energy_j" in self._limits and matcher.gpu not in self._watts:
                    figures = self._costing.figures(candidate, matcher, "full")[0]
                    self._watts[matcher.gpu] = figures.energy_j and 1000 * figures.energy_j / (figures.runtime_ms or 1)
                self._weigh(attempt)
                self._ends(attempt)
        except WorkerFailure as failure:
            self.fail(attempt, failure)
        attempt.settled = True
        if attempt.state == "complete" and any(getattr(attempt.costs, cost) is None for cost in self._limits):
            attempt.state = "over a limit"

    def fail(self, attempt: Attempt, failure: WorkerFailure) -> None:
        candidate, attempt.state = attempt.candidate, "failed"
        self._failures[self._spaces[candidate.family].engine(candidate)] += 1 + 2 * (failure.status == "unsupported")
        if failure.status != "unsupported" and self.first_failures.setdefault(candidate.family, failure) is failure:
            self._reporter.note(f"{self.configuration(candidate)} is left out of the search: {failure}")

    def _is_given_up(self, engine: Candidate) -> bool:
        return self._failures[engine] >= FAILURES and not self._runtimes[engine]

    def _needs_no_look(self, attempt: Attempt, engine: Candidate) -> bool:
        """Under limits only a leader's time matters, so one that is sure to be quick enough is raced at once."""
        resolution, runtimes = attempt.candidate.resolution, self._runtimes[engine]
        larger = [ms * resolution / other for other, ms in runtimes if other >= resolution]
        if not self._limits or len(larger) < LOOKS or (self._limits_memory and engine not in self._small_enough):
            return False
        most_ms = float(np.quantile(larger, 0.75))
        guess = Attempt(attempt.candidate, costs=Costs(most_ms, 0, most_ms, most_ms, most_ms))
        attempt.costs = guess.costs
        return not self._ends(guess, NEAR_A_LIMIT)

    def _ends(self, attempt: Attempt, slack: float = 1) -> bool:
        matcher, costs = self.matcher(attempt.candidate), attempt.costs
        if watts := self._watts.get(matcher.gpu):
            attempt.costs = costs._replace(energy_j=watts * (costs.runtime_ms or 0) / 1000)
        if self.excess(attempt) > slack or self._is_like_too_large(attempt):
            attempt.state = "over a limit"
        elif self.is_over_budget(attempt, max(slack, 1)):
            attempt.state = "over the budget"
        return attempt.state in ("over a limit", "over the budget")

    def _weigh(self, attempt: Attempt) -> None:
        """Finds its memory, if that is limited. Libraries that are too large by themselves rule out their back end."""
        if not self._limits_memory:
            return
        candidate, space = attempt.candidate, self._spaces[attempt.candidate.family]
        engine = space.engine(candidate)
        attempt.costs = attempt.costs._replace(**self._memory_of(candidate))
        if self._fits_memory(candidate):
            self._small_enough.add(engine)
        elif space.default.info.builtin:
            self._too_large[engine].append((candidate.resolution, attempt.costs.runtime_ms or 0))
            least = max(SMALL_PX, int(space.axes[RESOLUTION].values[0]))
            smallest = candidate._replace(resolution=min(candidate.resolution, least))
            if engine in self._small_enough or self._fits_memory(smallest):
                self._small_enough.add(engine)
            else:
                self._never_small_enough.add((candidate.family, self.matcher(candidate).backend))

    def _memory_of(self, candidate: Candidate) -> dict[str, float | None]:
        if candidate.matching not in self._memory:
            by_task = self._costing.figures(candidate, self.matcher(candidate), "quick")
            found = {cost: [getattr(figures, cost) for figures in by_task] for cost in MEMORY}
            self._memory[candidate.matching] = {cost: None if None in gib else max(gib) for cost, gib in found.items()}
        return self._memory[candidate.matching]

    def _fits_memory(self, candidate: Candidate) -> bool:
        limited = (
            (gib, self._limits[cost]) for cost, gib in self._memory_of(candidate).items() if cost in self._limits
        )
        return all(gib is not None and gib <= most for gib, most in limited)

    def _is_like_too_large(self, attempt: Attempt) -> bool:
        """Whether it has as many pixels and takes as long as one of its engine that needed too much memory."""
        candidate, own_ms = attempt.candidate, attempt.costs.runtime_ms or 0
        known = self._too_large[self._spaces[candidate.family].engine(candidate)]
        larger = any(resolution <= candidate.resolution and ms <= own_ms for resolution, ms in known)
        return larger or self._is_never_small_enough(candidate)

    def _is_never_small_enough(self, candidate: Candidate) -> bool:
        return (candidate.family, self.matcher(candidate).backend) in self._never_small_enough
