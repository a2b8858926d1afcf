"""Stores what a run finds, and gathers its failures."""

import threading
from typing import NamedTuple, TypeAlias, TypeVar

from matchbench.geometry.estimators import Estimator
from matchbench.geometry.scoring import PairScore
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.records.inputs import OpenedFiles
from matchbench.runner.machines import Machine
from matchbench.runner.plan import Plan
from matchbench.study.schema import Matches, Resources, Slot, Unit
from matchbench.study.upkeep import retire
from matchbench.workers.failures import WorkerFailure

PartialScores: TypeAlias = dict[tuple[Slot, Estimator], dict[int, PairScore]]
U = TypeVar("U", bound=Unit)


class Failure(NamedTuple):
    """For the terminal only: it may hold local paths and secrets."""

    slot: Slot
    reason: str
    details: str


class Recorder:
    """Any thread may call its methods."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._results, self._note = plan, plan.context.results, plan.context.reporter.note
        self._study, self._lock = self._results.study, threading.Lock()
        self._run = 1 + max((unit.run for unit in self._results.stored_units), default=0)
        self.failures: list[Failure] = []
        self.partial: PartialScores = {}

    def begin(self) -> None:
        """Records the image folders, matchers and platforms to which the run's units will refer."""
        plan, study = self._plan, self._study
        for identity in plan.matchers.changed:
            self._note(f"The stale results are kept in {retire(self._results, identity)}.")
        for name, folder in plan.context.found_folders.items():
            study.set_image_folder(name, folder)
        for name, matcher in plan.matchers.by_name.items():
            if self._results.matchers.get(name) != matcher.info:
                study.put(matcher.info)
            if inputs := matcher.inputs:
                known, unchanged = study.inputs(matcher.info), matcher.info.identity not in plan.matchers.changed
                if known and known.file == inputs.file and unchanged and not known.changed_files():
                    inputs = inputs.model_copy(update={"files": known.files | inputs.files})
                if inputs != known:
                    study.set_inputs(matcher.info, inputs)
        measured = [work.machine for work in plan.resources]  # the record describes a platform's latest measurement
        for machine in plan.context.machines:
            if machine in measured or (plan.matchers.by_name and machine.platform.name not in self._results.platforms):
                study.put(machine.platform)

    def store(self, unit: U) -> U | None:
        """The unit as it was stored, or None where an earlier one is better."""
        if self._study.put_unit(numbered := unit.model_copy(update={"run": self._run})):
            return numbered
        if isinstance(unit, Matches):
            return None
        why = f"gave none. {unit.reason}"
        if isinstance(unit, Resources) and unit.disturbed:
            why = f"was disturbed. {unit.measurement.figures.warnings}"
        self._note(f"{unit.origin.slot}: the earlier result is kept, since this attempt {why}")
        return None

    def failed(self, unit: U, failure: WorkerFailure, machine: Machine) -> U:
        """Notes the failure, and returns the unit that records it."""
        fields: dict[str, object] = {"status": failure.status, "reason": failure.reason}
        if failure.status == "failed":
            self.failures.append(Failure(unit.origin.slot, str(failure), failure.details))
        elif str(failure) != failure.reason:
            self._note(f"{unit.origin.slot}: {failure}")
        if failure.status == "oom":
            before = self._plan.free_gib[machine]
            fields["free_gib"] = {kind: min(gib, before.get(kind, gib)) for kind, gib in machine.free_gib().items()}
        return unit.model_copy(update=fields)

    def note_opened(self, matcher: ResolvedMatcher, opened: OpenedFiles | None) -> None:
        """The files on a cluster's workers are copies, and say nothing of those here."""
        if opened and not self._plan.context.sweep.cluster:
            with self._lock:
                known = self._study.inputs(matcher.info)
                if known and (more := known.with_opened(opened)) != known:
                    self._study.set_inputs(matcher.info, more)
