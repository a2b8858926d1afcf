"""Reads a study, and picks the units that are current."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.records.matcher import MatcherInfo
from matchbench.records.platform import Platform
from matchbench.study.points import read_points
from matchbench.study.schema import Matches, Resources, Scores, Unit
from matchbench.study.sealed import DamagedFile
from matchbench.study.store import NAMED_FOLDERS, Stored, Study
from matchbench.tasks.manifest import Task

S = TypeVar("S", bound=Stored)
U = TypeVar("U", bound=Unit)


@dataclass(frozen=True)
class Results:
    """What the tables and the site show. Every collection is in a fixed order."""

    study: Study
    tasks: dict[str, Task]
    matchers: dict[str, MatcherInfo]
    platforms: dict[str, Platform]
    matches: dict[str, Matches]  # by key, stale ones included
    stored_scores: list[Scores]  # stale ones included
    stored_resources: list[Resources]
    damaged: list[DamagedFile]

    @cached_property
    def scores(self) -> list[Scores]:
        """One for each row of the accuracy table."""
        return _best(filter(self._current, self.stored_scores), lambda unit: (unit.origin.slot, unit.estimator.label))

    @cached_property
    def resources(self) -> list[Resources]:
        """One for each row of the resources table."""
        return _best(filter(self._current, self.stored_resources), lambda unit: (unit.origin.slot,))

    @property
    def rows(self) -> list[Scores | Resources]:
        return [*self.scores, *self.resources]

    def points(self, scores: Scores, pairs: Iterable[int]) -> Iterator[tuple[int, Floats]]:
        """The scored correspondences of those `pairs` that the study keeps: N x 4, at the evaluation resolution."""
        matches = self.matches.get(scores.origin.key())
        if matches and matches.file:
            yield from read_points(self.study.points_path(matches.file), pairs)

    def _current(self, unit: Scores | Resources) -> bool:
        origin, task = unit.origin, self.tasks.get(unit.origin.task)
        matcher, platform = self.matchers.get(origin.matcher), self.platforms.get(origin.platform)
        if not (task and matcher and platform):
            return False
        if (origin.matcher_identity, origin.platform_identity) != (matcher.identity, platform.identity):
            return False
        if isinstance(unit, Resources):
            return origin.pairs_digest == task.resource_digest
        matches = self.matches.get(origin.key())
        if matches and matches.points != unit.points:  # they have been matched again since
            return False
        counted = len(unit.matches) == (len(task.pairs) if unit.status == "ok" else 0)
        return counted and (origin.pairs_digest, unit.reference_digest) == (task.pairs_digest, task.reference.digest)


def read_all(study: Study, kind: type[S], damaged: list[DamagedFile]) -> list[S]:
    """Every sound record of one kind. The others are added to `damaged`."""
    records: list[S] = []
    for path in sorted(study.root.glob(f"{kind.folder if issubclass(kind, Unit) else NAMED_FOLDERS[kind]}/[!.]*.json")):
        try:
            record = study.read(path, kind)
            if study.path_of(record) != path:
                raise DamagedFile(path, "its name does not match its content")
            records.append(record)
        except DamagedFile as error:
            damaged.append(error)
    return records


def load_results(study: Study) -> Results:
    damaged: list[DamagedFile] = []
    return Results(
        study=study,
        tasks={task.name: task for task in sorted(read_all(study, Task, damaged), key=lambda task: task.name)},
        matchers={matcher.name: matcher for matcher in read_all(study, MatcherInfo, damaged)},
        platforms={platform.name: platform for platform in read_all(study, Platform, damaged)},
        matches={unit.key: unit for unit in read_all(study, Matches, damaged)},
        stored_scores=read_all(study, Scores, damaged),
        stored_resources=read_all(study, Resources, damaged),
        damaged=damaged,
    )


def load_sound_results(study: Study) -> Results:
    """For a reader that would otherwise leave rows out in silence."""
    results = load_results(study)
    if results.damaged:
        raise results.damaged[0]
    check_records(results)
    return results


def lost_records(results: Results) -> Iterator[str]:
    """A sentence for each task, matcher or platform that a unit names and the study does not describe."""
    units: list[Unit] = [*results.matches.values(), *results.stored_scores, *results.stored_resources]
    for kind, known in (("task", results.tasks), ("matcher", results.matchers), ("platform", results.platforms)):
        for name in sorted({getattr(unit.origin, kind) for unit in units} - known.keys()):
            yield f"{results.study.name} has results for the {kind} {name!r}, but no record of it in {kind}s/."


def check_records(results: Results) -> None:
    for fault in lost_records(results):
        raise UserError(f"{fault} Copy the whole study, or run that work again.")


def standing(unit: Unit) -> tuple[bool, bool, float]:
    """Orders the units that compete for one row: a result before none, full before quick, then the newest."""
    quick = isinstance(unit, Resources) and unit.protocol == "quick"
    return unit.settled, not quick, unit.created.timestamp()


def _best(units: Iterable[U], row: Callable[[U], tuple[Hashable, ...]]) -> list[U]:
    return sorted({row(unit): unit for unit in sorted(units, key=standing)}.values(), key=row)
