"""Reads a study, and picks the units that are current."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self, TypeVar

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.records.configuration import Configuration
from matchbench.records.matcher import MatcherInfo
from matchbench.records.platform import Platform
from matchbench.study.points import read_points
from matchbench.study.precedence import prevailing
from matchbench.study.schema import Matches, Resources, Scores, Tuned, Unit
from matchbench.study.sealed import DamagedFile
from matchbench.study.store import NAMED_FOLDERS, StoredRecord, Study
from matchbench.tasks.manifest import Task

S = TypeVar("S", bound=StoredRecord)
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
    edited: dict[str, str] = field(default_factory=dict)  # by a matcher's identity, a file that changed since it ran
    stored_tuned: list[Tuned] = field(default_factory=list)

    @cached_property
    def scores(self) -> list[Scores]:
        """One for each row of the accuracy table."""
        return one_for_each_row(
            filter(self._current, self.stored_scores), lambda unit: (unit.origin.slot, unit.estimator.label)
        )

    @cached_property
    def resources(self) -> list[Resources]:
        """One for each row of the resources table."""
        return one_for_each_row(filter(self._current, self.stored_resources), lambda unit: (unit.origin.slot,))

    @cached_property
    def tuned(self) -> dict[tuple[str, Configuration, str], Tuned]:
        """By task, configuration and estimator's label: the rows that a search picked, on whatever platform."""
        rows = {(unit.origin.task, unit.origin.configuration, unit.estimator.label) for unit in self.scores}
        return {
            key: each
            for each in self.stored_tuned
            if (key := (each.task, each.configuration, each.estimator)) in rows
            if each.pairs_digest == self.tasks[each.task].pairs_digest
            if max(each.held_out) < len(self.tasks[each.task].pairs)
        }

    @property
    def rows(self) -> list[Scores | Resources]:
        return [*self.scores, *self.resources]

    @property
    def stored_units(self) -> list[Unit]:
        return [*self.matches.values(), *self.stored_scores, *self.stored_resources]

    @cached_property
    def units_by_identity(self) -> dict[str, list[Unit]]:
        """The stored units of each matcher that has any."""
        units: dict[str, list[Unit]] = {}
        for unit in self.stored_units:
            units.setdefault(unit.origin.matcher_identity, []).append(unit)
        return units

    def without(self, identities: Collection[str]) -> Self:
        """As if these matchers had never run."""
        return replace(
            self,
            matches={key: u for key, u in self.matches.items() if u.origin.matcher_identity not in identities},
            stored_scores=[u for u in self.stored_scores if u.origin.matcher_identity not in identities],
            stored_resources=[u for u in self.stored_resources if u.origin.matcher_identity not in identities],
        )

    def points(self, scores: Scores, pairs: Iterable[int]) -> Iterator[tuple[int, Floats]]:
        """The scored correspondences of those `pairs` that the study keeps: N x 4, at the evaluation resolution."""
        matches = self.matches.get(scores.origin.key())
        if matches and matches.file:
            yield from read_points(self.study.points_path(matches.file), pairs)

    def _current(self, unit: Scores | Resources) -> bool:
        origin, task = unit.origin, self.tasks.get(unit.origin.task)
        matcher, platform = self.matchers.get(origin.matcher), self.platforms.get(origin.platform)
        if not (task and matcher and platform) or matcher.identity in self.edited:
            return False
        if (origin.matcher_identity, origin.platform_identity) != (matcher.identity, platform.identity):
            return False
        if isinstance(unit, Resources):
            return origin.pairs_digest == task.resource_digest
        matches = self.matches.get(origin.key())
        if matches and matches.points != unit.points:  # they have been matched again since
            return False
        counted = unit.kind == task.kind and len(unit.matches) == (len(task.pairs) if unit.status == "ok" else 0)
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
    matchers = {matcher.name: matcher for matcher in read_all(study, MatcherInfo, damaged)}
    inputs = {matcher.identity: study.inputs(matcher) for matcher in matchers.values()}
    return Results(
        study=study,
        tasks={task.name: task for task in sorted(read_all(study, Task, damaged), key=lambda task: task.name)},
        matchers=matchers,
        platforms={platform.name: platform for platform in read_all(study, Platform, damaged)},
        matches={unit.key: unit for unit in read_all(study, Matches, damaged)},
        stored_scores=read_all(study, Scores, damaged),
        stored_resources=read_all(study, Resources, damaged),
        stored_tuned=read_all(study, Tuned, damaged),
        damaged=damaged,
        edited={identity: file for identity, read in inputs.items() if read for file in read.changed_files()},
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
    for kind, known in (("task", results.tasks), ("matcher", results.matchers), ("platform", results.platforms)):
        for name in sorted({getattr(unit.origin, kind) for unit in results.stored_units} - known.keys()):
            yield f"{results.study.name} has results for the {kind} {name!r}, but no record of it in {kind}s/."


def check_records(results: Results) -> None:
    for fault in lost_records(results):
        raise UserError(f"{fault} Copy the whole study, or run that work again.")


def one_for_each_row(units: Iterable[U], row: Callable[[U], tuple[Any, ...]]) -> list[U]:
    return [prevailing(rivals) for _, rivals in groupby(sorted(units, key=row), key=row)]
