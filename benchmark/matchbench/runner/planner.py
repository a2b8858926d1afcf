"""Compares what a sweep asks for with what a study has. It writes nothing."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import product

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator
from matchbench.matchers.catalogue import ResolvedMatcher, precisions_for
from matchbench.reporter import Reporter
from matchbench.runner.changes import find_change
from matchbench.runner.choices import choose_matchers, choose_tasks
from matchbench.runner.costs import SCORE_S, guessed_call_s, has_energy_sensor, measured_call_s
from matchbench.runner.machines import Machine, accuracy_lock
from matchbench.runner.options import RESOLUTIONS, Sweep
from matchbench.runner.pictures import check_images, views_in
from matchbench.runner.plan import AccuracyWork, Plan, ResourceWork
from matchbench.runner.resources import expected_seconds
from matchbench.study.precedence import displaces, is_final, prevailing
from matchbench.study.results import Results, one_for_each_row
from matchbench.study.schema import Matches, Origin, Resources, Scores, Slot, Unit
from matchbench.study.sealed import DamagedFile
from matchbench.tasks.manifest import Reference, Task
from matchbench.workers.failures import WorkerFailure


def make_plan(results: Results, sweep: Sweep, machines: list[Machine], reporter: Reporter) -> Plan:
    plan = Plan(results.study, sweep, machines)
    choose_tasks(plan, results)
    only_scoring = sweep.pose_estimator != Estimator() and not sweep.matchers and bool(results.matches)
    matchers = {} if only_scoring else {m: choose_matchers(plan, results, m, reporter) for m in machines}
    plan.run = 1 + max((unit.run for unit in results.stored_units), default=0)
    plan.free_gib = {machine: machine.free_gib() for machine in machines}
    failing = _check_users_matchers(plan, results, matchers, reporter)
    redo = set(plan.matchers) if sweep.redo else failing
    edited = {name: results.edited.get(info.identity) for name, info in results.matchers.items()}
    for name, file in edited.items():
        if file and name not in plan.matchers:
            reporter.note(f"The rows of {name} are stale, and leave the tables: {file} has changed.")
    # A matcher of this sweep counts as it is now, so undoing an edit brings its earlier rows back.
    identities = {results.matchers[name].identity for name in edited if edited[name] and name not in plan.matchers}
    current = replace(results.without(plan.changed | identities), matchers=results.matchers | plan.matchers, edited={})
    return _Planner(current, plan, redo, reporter).make(matchers)


def _check_users_matchers(
    plan: Plan, results: Results, matchers: dict[Machine, list[ResolvedMatcher]], reporter: Reporter
) -> set[str]:
    """Notes in the plan which have changed. Returns those that now fail: another attempt will report why."""
    failing = set()
    for machine, matcher in ((each, matcher) for each, chosen in matchers.items() for matcher in chosen):
        if matcher.inputs and matcher.info.identity not in plan.changed:
            plan.inputs[matcher.info.name] = matcher.inputs
            try:
                with accuracy_lock(plan.sweep, reporter.note):
                    change = find_change(plan, results, machine, matcher)
            except WorkerFailure:
                failing.add(matcher.info.name)
                continue
            if change:
                plan.changed.add(matcher.info.identity)
                reporter.note(f"The earlier rows of {matcher.info.name} are stale: {change}.")
    return failing


class _Planner:
    def __init__(self, results: Results, plan: Plan, redo: set[str], reporter: Reporter) -> None:
        self.redo = redo  # names of matchers
        self.results, self.plan, self.sweep, self.reporter = results, plan, plan.sweep, reporter
        self.estimator = self.sweep.pose_estimator
        self.estimator_version = _estimator_version(self.estimator)
        self.scores = {unit.origin.slot: unit for unit in results.scores if unit.estimator == self.estimator}
        self.resources = {unit.origin.slot: unit for unit in results.resources}
        self.stored = {unit.key: unit for unit in (*results.stored_scores, *results.stored_resources)}
        self.needed_views: dict[str, set[int]] = {}
        self.passed_over: set[str] = set()
        self.up_to_date: set[Slot] = set()  # accuracy rows
        self.resources_up_to_date = False

    def make(self, matchers: dict[Machine, list[ResolvedMatcher]]) -> Plan:
        plan, sweep = self.plan, self.sweep
        for machine in matchers:
            for matcher, resolution, precision in self._configurations(machine, matchers[machine]):
                if sweep.only != "resources" and machine is plan.machines[0]:
                    self._plan_matching(machine, matcher, resolution, precision)
                if sweep.only != "accuracy":
                    self._plan_resources(machine, matcher, resolution, precision)
        if sweep.only != "resources":
            self._plan_scoring()
        for name, task in plan.tasks.items():
            check_images(task, plan.images[name], self.needed_views.get(name, set()))
        lack = (
            f"This study lacks the images, poses or correspondences for work on {', '.join(sorted(self.passed_over))}. "
            "Import the task again, or name the folder of its images with --images."
        )
        if not (plan.accuracy or plan.resources or self.up_to_date or self.resources_up_to_date):
            absent = "No stored correspondences fit these options. To make some, name the matchers with --matchers."
            raise UserError(f"Nothing was measured. {lack if self.passed_over else absent}")
        if self.passed_over:
            self.reporter.note(f"Some work is left out. {lack}")
        return plan

    def _configurations(
        self, machine: Machine, matchers: list[ResolvedMatcher]
    ) -> Iterator[tuple[ResolvedMatcher, int, str]]:
        resolutions = sorted(set(self.sweep.resolutions or RESOLUTIONS))
        for matcher in matchers:
            precisions = precisions_for(matcher, self.sweep.precisions, machine.device)
            yield from ((matcher, *setting) for setting in product(resolutions, precisions))

    def _plan_matching(self, machine: Machine, matcher: ResolvedMatcher, resolution: int, precision: str) -> None:
        for task in self.plan.tasks.values():
            blank = self._blank(task, _origin(task, task.pairs_digest, machine, matcher, resolution, precision))
            stored, row = self.results.matches.get(blank.origin.key()), self.scores.get(blank.origin.slot)
            if stored and self._is_done(stored, machine) and self._intact(stored):
                if self._stands(blank.key, row):
                    self.up_to_date.add(blank.origin.slot)
                    continue
                if stored.whole:
                    self._add_scoring(task, stored)
                    continue
            if self._has_poses(task) and self._has_images(task, views_in(task, range(len(task.pairs)))):
                pair_s = SCORE_S + self._call_s(machine, matcher, resolution)
                self.plan.accuracy.append(AccuracyWork(task, blank, matcher, None, pair_s))

    def _plan_scoring(self) -> None:
        """Stored matches of any platform and matcher that lack scores under this estimator or these poses."""
        sweep, known = self.sweep, self.results.matchers
        names = {*self.plan.matchers, *sweep.matchers} if sweep.matchers else known
        covered = {*self.up_to_date, *(work.blank.origin.slot for work in self.plan.accuracy)}

        def wanted(stored: Matches) -> bool:
            origin, task = stored.origin, self.plan.tasks.get(stored.origin.task)
            return (
                task is not None
                and origin.slot not in covered
                and origin.pairs_digest == task.pairs_digest
                and origin.matcher in names
                and origin.matcher_identity == known[origin.matcher].identity
                and origin.resolution in (sweep.resolutions or [origin.resolution])
                and origin.precision in ("native", *(sweep.precisions or [origin.precision]))
            )

        for stored in one_for_each_row(filter(wanted, self.results.matches.values()), lambda unit: unit.origin.slot):
            origin, row = stored.origin, self.scores.get(stored.origin.slot)
            if row and not sweep.redo and (row.origin == origin or prevailing([stored, row]) is row):
                self.up_to_date.add(origin.slot)
            elif not stored.whole:
                self.passed_over.add(origin.task)
            elif self._intact(stored):
                self._add_scoring(self.plan.tasks[origin.task], stored)

    def _add_scoring(self, task: Task, stored: Matches) -> None:
        if self._has_poses(task):
            self.plan.accuracy.append(AccuracyWork(task, self._blank(task, stored.origin), None, stored, SCORE_S))

    def _plan_resources(self, machine: Machine, matcher: ResolvedMatcher, resolution: int, precision: str) -> None:
        origins = []
        for task in self.plan.tasks.values():
            origin = _origin(task, task.resource_digest, machine, matcher, resolution, precision)
            row = self.resources.get(origin.slot)
            best_case = Resources(origin=origin, protocol=self.sweep.protocol)
            done = self._stands(best_case.key, row) and self._is_done(self.stored[best_case.key], machine)
            if done or not displaces(best_case, row):
                self.resources_up_to_date = True
                continue
            if self._has_images(task, views_in(task, task.resource_pairs)):
                origins.append(origin)
        if origins:
            call_s, energy = self._call_s(machine, matcher, resolution), has_energy_sensor(machine.platform)
            expected_s = expected_seconds(self.sweep.protocol, len(origins), call_s, energy)
            self.plan.resources.append(ResourceWork(machine, matcher, origins, expected_s))

    def _is_done(self, unit: Unit, machine: Machine) -> bool:
        return unit.origin.matcher not in self.redo and is_final(unit, self.plan.free_gib[machine])

    def _stands(self, key: str, row: Unit | None) -> bool:
        """Whether the unit with this key is the table's row, or has lost to a better one."""
        return key in self.stored and row is not None and (row.key == key or not displaces(self.stored[key], row))

    def _blank(self, task: Task, origin: Origin) -> Scores:
        return Scores(
            origin=origin,
            estimator=self.estimator,
            estimator_version=self.estimator_version,
            reference_digest=task.reference.digest,
        )

    def _intact(self, stored: Matches) -> bool:
        try:
            self.results.study.check_points(stored)
        except DamagedFile as damaged:
            self.reporter.note(str(damaged))
            return False
        return True

    def _has_poses(self, task: Task) -> bool:
        if not isinstance(task.reference, Reference):
            self._pass_over(task, "withholds the calibration and poses")
        return isinstance(task.reference, Reference)

    def _has_images(self, task: Task, views: set[int]) -> bool:
        if not all(self.plan.images[task.name][view] for view in views):
            self._pass_over(task, "does not hold the images")
            return False
        self.needed_views.setdefault(task.name, set()).update(views)
        return True

    def _pass_over(self, task: Task, lack: str) -> None:
        if self.sweep.tasks:
            raise UserError(
                f"This study {lack} of the task {task.name!r}. Import the task again, or name the folder of its "
                "images with --images DIR. A bundle for resource runs takes --only resources."
            )
        self.passed_over.add(task.name)

    def _call_s(self, machine: Machine, matcher: ResolvedMatcher, resolution: int) -> float:
        measured = measured_call_s(self.results, machine.platform.name, matcher.info.name, resolution)
        if measured is None:
            self.plan.guessed.add(matcher.info.name)
        return measured or guessed_call_s(matcher, resolution)


def _origin(
    task: Task, pairs_digest: str, machine: Machine, matcher: ResolvedMatcher, resolution: int, precision: str
) -> Origin:
    return Origin(
        task=task.name,
        matcher=matcher.info.name,
        resolution=resolution,
        precision=precision,
        platform=machine.platform.name,
        pairs_digest=pairs_digest,
        matcher_identity=matcher.info.identity,
        platform_identity=machine.platform.identity,
        libraries=matcher.libraries,
    )


def _estimator_version(estimator: Estimator) -> str:
    if estimator.name == "poselib":
        return version("poselib")
    import cv2  # several distributions provide it, and NVIDIA's is none

    return str(cv2.__version__)
