"""Joins accuracy to resources, for the site and the terminal alike."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from matchbench.records.configuration import Configuration
from matchbench.records.platform import Platform
from matchbench.study.results import Results

CANNOT_RUN = ("oom", "unsupported", "failed")


class Joined(NamedTuple):
    """One configuration as one platform sees it."""

    configuration: Configuration
    accuracy: int | None  # a row of each table
    resources: int | None
    status: str


def join(results: Results, estimators: Sequence[str]) -> dict[tuple[str, str, str], list[Joined]]:
    """For each task, platform and estimator, the configurations that it scored. A platform's own accuracy is preferred.

    A configuration that has only been timed is listed under the first estimator.
    """
    configurations: dict[str, set[Configuration]] = defaultdict(set)
    for unit in results.rows:
        configurations[unit.origin.task].add(unit.origin.configuration)
    scored: dict[tuple[str, Configuration, str], dict[str, int]] = defaultdict(dict)
    for index, unit in enumerate(results.scores):
        scored[unit.origin.task, unit.origin.configuration, unit.estimator.label][unit.origin.platform] = index
    timed = {tuple(unit.origin.slot): index for index, unit in enumerate(results.resources)}
    any_scores = {key[:2] for key in scored}
    platforms = [platform.name for platform in platforms_by_coverage(results)]
    return {
        (task, platform, estimator): [
            Joined(c, *_joined(results, platform, scored[task, c, estimator], timed.get((task, c, platform))))
            for c in sorted(configurations[task])
            if scored[task, c, estimator] or (estimator == estimators[0] and (task, c) not in any_scores)
        ]
        for task, platform, estimator in product(results.tasks, platforms, estimators)
    }


def estimator_labels(results: Results) -> list[str]:
    """The protocol's own comes first."""
    labels = {unit.estimator.label for unit in results.scores} or {"opencv"}
    return sorted(labels, key=lambda label: (label != "opencv", label))


def platforms_by_coverage(results: Results) -> list[Platform]:
    timed = [unit.origin.platform for unit in results.resources]
    used = {*timed, *(unit.origin.platform for unit in results.scores)}
    return [results.platforms[name] for name in sorted(used, key=lambda name: (-timed.count(name), name))]


def _joined(
    results: Results, platform: str, scored: dict[str, int], resources: int | None
) -> tuple[int | None, int | None, str]:
    own = scored.get(platform)
    good = [index for index in (own, *scored.values()) if index is not None and results.scores[index].status == "ok"]
    accuracy = good[0] if good else own
    timing = "not_measured" if resources is None else results.resources[resources].status
    if timing in CANNOT_RUN:
        return accuracy, resources, timing
    if own is not None and results.scores[own].status in CANNOT_RUN:
        return own, resources, results.scores[own].status
    return accuracy, resources, "ok" if good else timing
