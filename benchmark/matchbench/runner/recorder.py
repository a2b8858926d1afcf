"""Stores what a run finds, and gathers its failures."""

import threading
from typing import NamedTuple

from matchbench.matchers.interface import ResolvedMatcher
from matchbench.records.inputs import OpenedFiles
from matchbench.reporter import Reporter
from matchbench.runner.machines import Machine
from matchbench.runner.plan import Plan
from matchbench.study.schema import Matches, Origin, Resources, Slot, Unit
from matchbench.workers.failures import WorkerFailure


class Failure(NamedTuple):
    """For the terminal only: it may hold local paths and secrets."""

    slot: Slot
    reason: str
    details: str


class Recorder:
    """Any thread may call its methods."""

    def __init__(self, plan: Plan, reporter: Reporter) -> None:
        self._plan, self._reporter = plan, reporter
        self._lock = threading.Lock()
        self.failures: list[Failure] = []

    def store(self, unit: Unit) -> None:
        if self._plan.study.put_unit(unit.model_copy(update={"run": self._plan.run})) or isinstance(unit, Matches):
            return
        why = f"gave none. {unit.reason}"
        if isinstance(unit, Resources) and unit.disturbed:
            why = f"was disturbed. {unit.measurement.figures.warnings}"
        self._reporter.note(f"{unit.origin.slot}: the earlier result is kept, since this attempt {why}")

    def failed(self, origin: Origin, failure: WorkerFailure, machine: Machine) -> dict[str, object]:
        """Notes the failure, and returns the fields that describe it in a unit."""
        fields: dict[str, object] = {"status": failure.status, "reason": failure.reason}
        if failure.status == "failed":
            self.failures.append(Failure(origin.slot, str(failure), failure.details))
        elif str(failure) != failure.reason:
            self._reporter.note(f"{origin.slot}: {failure}")
        if failure.status == "oom":
            before = self._plan.free_gib[machine]
            fields["free_gib"] = {kind: min(gib, before.get(kind, gib)) for kind, gib in machine.free_gib().items()}
        return fields

    def note_opened(self, matcher: ResolvedMatcher, opened: OpenedFiles | None) -> None:
        """The files on a cluster's workers are copies, and say nothing of those here."""
        if opened and not self._plan.sweep.cluster:
            with self._lock:
                known = self._plan.study.inputs(matcher.info)
                if known and (more := known.with_opened(opened)) != known:
                    self._plan.study.set_inputs(matcher.info, more)
