"""Rations the exporting of networks, which happens once on a machine and can take a minute for each."""

import time

from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.exported.cache import export_ahead, locations
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.runner.trials import RunContext

SHARE = 0.15  # of the budget
LATEST = 0.4  # of the budget; after that there is too little time to gain from one
USUAL_S = 20


class Exports:
    def __init__(self, context: RunContext, budget_s: float) -> None:
        self._context, self._budget_s = context, budget_s
        self._start_s, self._took_s = time.monotonic(), list[float]()
        self._done: set[tuple[object, ...]] = set()

    @property
    def spent_s(self) -> float:
        return sum(self._took_s)

    @property
    def has_time(self) -> bool:
        expected_s, early = max([USUAL_S, *self._took_s]), time.monotonic() < self._start_s + LATEST * self._budget_s
        return early and self.spent_s + expected_s <= SHARE * self._budget_s

    def is_needed(self, matcher: ResolvedMatcher, precision: str) -> bool:
        key = matcher.spec, matcher.backend, matcher.info.checkpoints, precision
        if matcher.backend not in BACKENDS or key in self._done:
            return False
        if all(folder.is_dir() for folder in locations(matcher, precision)):
            self._done.add(key)
        return key not in self._done

    def make(self, matcher: ResolvedMatcher, precision: str) -> None:
        """Raises WorkerFailure."""
        if self.is_needed(matcher, precision):
            self._context.reporter.working_on(f"Exporting {matcher.spec} for {matcher.backend}, once")
            start_s = time.monotonic()
            try:
                export_ahead(matcher, self._context.machines[0].device, precision)
            finally:
                self._took_s.append(time.monotonic() - start_s)
