"""Compares trials with what a study has, and lists the work that is left. It writes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator, installed_estimators
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.records.configuration import Configuration
from matchbench.records.platform import Platform
from matchbench.runner.changes import MatcherChanges, find_changes
from matchbench.runner.machines import Machine
from matchbench.runner.pictures import check_images, views_in
from matchbench.runner.resources import expected_seconds
from matchbench.runner.trials import RunContext, Trial
from matchbench.study.precedence import displaces, is_final, prevailing
from matchbench.study.results import one_for_each_row
from matchbench.study.schema import Matches, Origin, Resources, Scores, Slot, Unit
from matchbench.study.sealed import DamagedFile
from matchbench.tasks.manifest import TAIL_PAIRS, Task
from matchbench.tasks.references import Reference

SCORE_S = {"opencv": 0.06, "poselib": 0.015, "usac": 0.004, "magsac": 0.004}  # over easy and hard pairs
GPU_SPEEDUP = 100  # over one CPU thread


@dataclass(frozen=True)
class AccuracyWork:
    """One task and configuration: either `matcher` is run, or the `stored` matches are scored."""

    task: Task
    origin: Origin
    pairs: Sequence[int]
    estimators: tuple[Estimator, ...]
    matcher: ResolvedMatcher | None = None
    stored: Matches | None = None
    call_s: float = 0  # a guess, as are the durations below

    @property
    def pair_s(self) -> float:
        return self.call_s + sum(SCORE_S[estimator.name] for estimator in self.estimators)

    @property
    def expected_s(self) -> float:
        return self.pair_s * len(self.pairs)


@dataclass(frozen=True)
class ResourceWork:
    """One configuration on one platform, for the tasks that lack it."""

    machine: Machine
    matcher: ResolvedMatcher
    origins: list[Origin]
    with_tail: set[str]  # the tasks that have the pairs and images for a 95th percentile
    estimators: tuple[Estimator, ...]
    expected_s: float


@dataclass(frozen=True)
class PoseWork:
    """Estimators to time for a row whose matcher has been timed already."""

    machine: Machine
    row: Resources
    estimators: tuple[Estimator, ...]
    source: Matches | ResolvedMatcher  # of the correspondences

    @property
    def expected_s(self) -> float:
        return 30 * sum(SCORE_S[estimator.name] for estimator in self.estimators)


@dataclass(frozen=True)
class Plan:
    context: RunContext
    matchers: MatcherChanges
    accuracy: list[AccuracyWork]
    resources: list[ResourceWork]
    poses: list[PoseWork]
    guessed: set[str]  # matchers whose durations rest on no measurement
    free_gib: dict[Machine, dict[str, float]]

    @property
    def is_empty(self) -> bool:
        return not (self.accuracy or self.resources or self.poses)


def plan(trials: Sequence[Trial], context: RunContext) -> Plan:
    matchers = find_changes(trials, context)
    planner, only = _Planner(context, matchers), context.sweep.only
    accuracy, resources, poses = list[AccuracyWork](), list[ResourceWork](), list[PoseWork]()
    if only != "resources":
        own = [trial for trial in trials if trial.machine is context.machines[0]]
        accuracy = list(filter(None, map(planner.matching, own)))
        accuracy += planner.scoring({trial.origin(trial.task.pairs_digest).slot for trial in own})
    if only != "accuracy":
        together: dict[tuple[Machine, Configuration], list[Trial]] = defaultdict(list)
        for trial in (trial for trial in trials if trial.pairs is None):
            together[trial.machine, trial.configuration].append(trial)
        resources = list(filter(None, map(planner.measuring, together.values())))
        poses = list(planner.timing_poses(trials, {origin.slot for work in resources for origin in work.origins}))
    planner.check(has_work=bool(accuracy or resources or poses))
    return Plan(context, matchers, accuracy, resources, poses, planner.guessed, planner.free_gib)


def blank_scores(task: Task, origin: Origin, estimator: Estimator) -> Scores:
    return Scores(
        origin=origin,
        kind_name=task.kind.name,
        estimator=estimator,
        estimator_version=estimator.version,
        reference_digest=task.reference.digest,
    )


def measures_energy(platform: Platform) -> bool:
    return any("not measured" not in found for label, found in platform.sensors.items() if label.endswith("energy"))


def timed_pairs(task: Task, row: Resources) -> list[int]:
    """The resource pairs, and then those of the 95th percentile if the row has it."""
    tail = row.measurement.tail
    return [*task.resource_pairs, *(task.tail_pairs if tail and tail.digest == task.tail_digest else ())]


class _Planner:
    def __init__(self, context: RunContext, matchers: MatcherChanges) -> None:
        self.context, self.sweep, self.matchers = context, context.sweep, matchers
        # A matcher of this run counts as it is now, so undoing an edit brings its earlier rows back.
        known = context.results.matchers | {name: matcher.info for name, matcher in matchers.by_name.items()}
        self.results = replace(context.results.without(matchers.changed | matchers.edited), matchers=known, edited={})
        self.scores = {(unit.origin.slot, unit.estimator): unit for unit in self.results.scores}
        self.scored_by: dict[tuple[str, Configuration], list[Estimator]] = defaultdict(list)
        for slot, estimator in self.scores:
            self.scored_by[slot.task, slot.configuration].append(estimator)
        self.installed = installed_estimators()
        self.resources = {unit.origin.slot: unit for unit in self.results.resources}
        self.stored = {unit.key: unit for unit in (*self.results.stored_scores, *self.results.stored_resources)}
        self.free_gib = {machine: machine.free_gib() for machine in context.machines}
        self.needed_views: dict[str, set[int]] = defaultdict(set)
        self.passed_over: set[str] = set()  # tasks
        self.guessed: set[str] = set()
        self.any_up_to_date = False

    def matching(self, trial: Trial) -> AccuracyWork | None:
        task, origin = trial.task, trial.origin(trial.task.pairs_digest)
        pairs, stored = trial.pairs or range(len(task.pairs)), self.results.matches.get(origin.key())
        estimators = task.kind.distinct(self.sweep.estimators)
        if stored and self._is_done(stored, trial.machine) and self._intact(stored):
            unscored = tuple(
                estimator
                for estimator in estimators
                if not self._stands(blank_scores(task, origin, estimator), self.scores.get((origin.slot, estimator)))
            )
            if not unscored:
                self.any_up_to_date = True
                return None
            if stored.whole:
                return AccuracyWork(task, origin, pairs, unscored, stored=stored) if self._has_poses(task) else None
        if self._has_poses(task) and self._has_images(task, views_in(task, pairs)):
            return AccuracyWork(task, origin, pairs, estimators, trial.matcher, call_s=self._call_s(trial))
        return None

    def scoring(self, covered: set[Slot]) -> Iterator[AccuracyWork]:
        """Stored matches of any platform and matcher that lack scores under these estimators or these poses."""
        sweep, known, tasks = self.sweep, self.results.matchers, self.context.tasks

        def wanted(stored: Matches) -> bool:
            origin = stored.origin
            return (
                self._is_in_sweep(origin)
                and origin.slot not in covered
                and origin.pairs_digest == tasks[origin.task].pairs_digest
                and origin.matcher in known
                and origin.matcher_identity == known[origin.matcher].identity
            )

        def is_scored(stored: Matches, estimator: Estimator) -> bool:
            row = self.scores.get((stored.origin.slot, estimator))
            return bool(row and not sweep.redo and (row.origin == stored.origin or prevailing([stored, row]) is row))

        for stored in one_for_each_row(filter(wanted, self.results.matches.values()), lambda unit: unit.origin.slot):
            task = tasks[stored.origin.task]
            estimators = task.kind.distinct(sweep.estimators)
            if not (unscored := tuple(each for each in estimators if not is_scored(stored, each))):
                self.any_up_to_date = True
            elif not stored.whole:
                self.passed_over.add(task.name)
            elif self._intact(stored) and self._has_poses(task):
                yield AccuracyWork(task, stored.origin, range(len(task.pairs)), unscored, stored=stored)

    def measuring(self, trials: list[Trial]) -> ResourceWork | None:
        """For the trials of one configuration on one machine."""
        origins, machine = [], trials[0].machine
        for trial in trials:
            best_case = Resources(origin=trial.origin(trial.task.resource_digest), protocol=self.sweep.protocol)
            row = self.resources.get(best_case.origin.slot)
            done = self._stands(best_case, row) and self._is_done(self.stored[best_case.key], machine)
            if done or not displaces(best_case, row):
                self.any_up_to_date = True
            elif self._has_images(trial.task, views_in(trial.task, trial.task.resource_pairs)):
                origins.append(best_case.origin)
        if not origins:
            return None
        energy = measures_energy(machine.platform)
        with_tail = {origin.task for origin in origins if self._has_tail(self.context.tasks[origin.task])}
        call_s, tail_pairs = self._call_s(trials[0]), TAIL_PAIRS * len(with_tail)
        expected_s = expected_seconds(self.sweep.protocol, len(origins), call_s, energy, tail_pairs)
        # Every estimator, since these rows may be merged with accuracy that was measured elsewhere.
        wanted = [each for origin in origins for each in self._estimators(origin)]
        estimators = tuple(dict.fromkeys([*wanted, *map(Estimator, installed_estimators())]))
        return ResourceWork(machine, trials[0].matcher, origins, with_tail, estimators, expected_s)

    def timing_poses(self, trials: Sequence[Trial], covered: set[Slot]) -> Iterator[PoseWork]:
        """Rows of these machines that lack the time of an estimator."""
        machines = {machine.platform.identity: machine for machine in self.context.machines}
        matchers = {trial.origin(trial.task.resource_digest).slot: trial.matcher for trial in trials}
        matches = {
            (unit.origin.task, unit.origin.configuration, unit.origin.matcher_identity, unit.origin.pairs_digest): unit
            for unit in self.results.matches.values()
            if unit.file and unit.whole
        }
        for slot, row in self.resources.items():
            origin, machine = row.origin, machines.get(row.origin.platform_identity)
            if not (machine and row.status == "ok" and slot not in covered and self._is_in_sweep(origin)):
                continue
            task, times = self.context.tasks[origin.task], row.measurement.pose_times
            untimed = tuple(
                estimator
                for estimator in self._estimators(origin)
                if estimator.label not in row.measurement.estimator_ms
                if not (known := times.get(estimator.label)) or known.disturbed or known.version != estimator.version
            )
            if not untimed or not isinstance(task.reference, Reference):
                continue
            stored = matches.get((origin.task, origin.configuration, origin.matcher_identity, task.pairs_digest))
            if stored and self._intact(stored):
                yield PoseWork(machine, row, untimed, stored)
            elif slot in matchers and self._has_images(task, views_in(task, timed_pairs(task, row))):
                yield PoseWork(machine, row, untimed, matchers[slot])

    def _estimators(self, origin: Origin) -> list[Estimator]:
        """Of the sweep's, those that have scored this configuration and a deployed folder's, the installed ones."""
        wanted = [*self.sweep.estimators, *self.scored_by.get((origin.task, origin.configuration), ())]
        matcher = self.matchers.by_name.get(origin.matcher)
        if matcher and matcher.deployed and matcher.deployed.estimator:
            wanted.append(Estimator.read(matcher.deployed.estimator))
        return [each for each in self.context.tasks[origin.task].kind.distinct(wanted) if each.name in self.installed]

    def _has_tail(self, task: Task) -> bool:
        paths, views = self.context.images[task.name], views_in(task, task.tail_pairs)
        if self.sweep.quick or not views or not all((path := paths[view]) and path.is_file() for view in views):
            return False
        self.needed_views[task.name] |= views
        return True

    def _is_in_sweep(self, origin: Origin) -> bool:
        sweep = self.sweep
        named = origin.matcher in self.matchers.by_name or origin.matcher in (sweep.matchers or ())
        return (
            origin.task in self.context.tasks
            and (named or not (sweep.matchers or sweep.set))
            and origin.resolution in (sweep.resolutions or [origin.resolution])
            and origin.precision in ("native", *(sweep.precisions or [origin.precision]))
        )

    def check(self, has_work: bool) -> None:
        for name, task in self.context.tasks.items():
            check_images(task, self.context.images[name], self.needed_views[name])
        lack = (
            f"This study lacks the images, poses or correspondences for work on {', '.join(sorted(self.passed_over))}. "
            "Import the task again, or name the folder of its images with --images."
        )
        if not (has_work or self.any_up_to_date):
            absent = "No stored correspondences fit these options. To make some, name the matchers with --matchers."
            raise UserError(f"Nothing was measured. {lack if self.passed_over else absent}")
        if self.passed_over:
            self.context.reporter.note(f"Some work is left out. {lack}")

    def _is_done(self, unit: Unit, machine: Machine) -> bool:
        redo = self.sweep.redo or unit.origin.matcher in self.matchers.failing
        return not redo and is_final(unit, self.free_gib[machine])

    def _stands(self, wanted: Unit, row: Unit | None) -> bool:
        """Whether a unit with that key is stored, and is the table's row or has lost to a better one."""
        stored = self.stored.get(wanted.key)
        return bool(stored and row and (row.key == stored.key or not displaces(stored, row)))

    def _intact(self, stored: Matches) -> bool:
        try:
            self.results.study.check_points(stored)
        except DamagedFile as damaged:
            self.context.reporter.note(str(damaged))
            return False
        return True

    def _has_poses(self, task: Task) -> bool:
        if not isinstance(task.reference, Reference):
            self._pass_over(task, "withholds the calibration and poses")
        return isinstance(task.reference, Reference)

    def _has_images(self, task: Task, views: set[int]) -> bool:
        if not all(self.context.images[task.name][view] for view in views):
            self._pass_over(task, "does not hold the images")
            return False
        self.needed_views[task.name] |= views
        return True

    def _pass_over(self, task: Task, lack: str) -> None:
        if self.sweep.tasks:
            raise UserError(
                f"This study {lack} of the task {task.name!r}. Import the task again, or name the folder of its "
                "images with --images DIR. A bundle for resource runs takes --only resources."
            )
        self.passed_over.add(task.name)

    def _call_s(self, trial: Trial) -> float:
        """From this platform's measurement at the nearest resolution, in proportion to the pixels, or else a guess."""
        matcher, resolution, _ = trial.configuration
        measured = {
            unit.origin.resolution: runtime_ms / 1000
            for unit in self.results.resources
            if (unit.origin.platform, unit.origin.matcher) == (trial.machine.platform.name, matcher)
            if (runtime_ms := unit.measurement.figures.runtime_ms)
        }
        if not measured:
            self.guessed.add(trial.matcher.info.family)
            measured = {1024: trial.matcher.call_s / (GPU_SPEEDUP if trial.matcher.gpu else 1)}
        nearest = min(measured, key=lambda other: abs(log(other / resolution)))
        return measured[nearest] * (resolution / nearest) ** 2
