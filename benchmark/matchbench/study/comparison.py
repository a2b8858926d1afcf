"""Paired differences between two studies, or between each matcher and a baseline, and a gate on them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.metrics import THRESHOLDS, auc
from matchbench.records.configuration import Configuration
from matchbench.study.costs import Costs, costs_of
from matchbench.study.join import CANNOT_RUN, estimator_labels, join, platforms_by_coverage
from matchbench.study.results import Results, load_sound_results
from matchbench.study.schema import Resources, Scores
from matchbench.study.statistics import LEVEL, MIN_PAIRS, margins
from matchbench.study.store import Study

COMPARED_COSTS = ("runtime_ms", "total_ms", "memory_gib", "energy_j")


class _Side(NamedTuple):
    status: str
    scores: Scores | None
    resources: Resources | None
    costs: Costs


class _Key(NamedTuple):
    task: str
    configuration: Configuration
    estimator: str


@dataclass(frozen=True)
class Difference:
    """Of the new row, or of a matcher, from the old row or the baseline's. None where one of them lacks the figure."""

    task: str
    matcher: str
    resolution: int
    precision: str
    estimator: str
    unit: str  # of the AUC's threshold: "deg" or "px"
    status: str
    old_auc: float | None
    auc: float | None
    auc_change: float | None  # in points
    low: float | None  # of its 95% interval
    high: float | None
    won: int | None  # pairs with a smaller error, counting all errors beyond the angle as equal
    lost: int | None
    cost_change_percent: dict[str, float | None]
    broken: list[str]  # a sentence for each limit that it breaks


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not any(difference.broken for difference in self.differences)


def compare(
    old: str | Path,
    new: str | Path | None = None,
    *,
    baseline: str | None = None,
    max_auc_drop: float | None = None,
    max_slowdown: float | None = None,
    angle: int = 10,
    platform: str | None = None,
) -> Comparison:
    """Give two studies, or one with a `baseline`. `max_auc_drop` is in points, and `max_slowdown` in percent."""
    if (new is None) == (baseline is None):
        raise UserError("Name two studies, or one study and a matcher with --baseline.")
    if angle not in THRESHOLDS or not all(0 <= (limit or 0) < math.inf for limit in (max_auc_drop, max_slowdown)):
        raise UserError(
            f"The angle is one of {', '.join(map(str, THRESHOLDS))}, and a limit is a number of zero or more."
        )
    before, notes = load_sound_results(Study(Path(old))), list[str]()
    if new is not None:
        # The old study is a record of the matcher as it was, whatever has become of its files.
        after = replace(load_sound_results(Study(Path(new))), edited={})
        rivals = list(_between_studies(replace(before, edited={}), after, platform, notes))
    else:
        rivals = list(_against_baseline(before, str(baseline), platform))
    if not rivals:
        raise UserError("There is nothing to compare: no two rows share a task, a configuration and an estimator.")
    kinds = {key.task: before.tasks[key.task].kind for key, _, _ in rivals}
    if lacking := [task for task, kind in kinds.items() if angle not in kind.thresholds]:
        notes.append(f"An AUC at {angle} is for tasks that are scored in pixels, and not for {', '.join(lacking)}.")
        if not (rivals := [rival for rival in rivals if rival[0].task not in lacking]):
            raise UserError(notes[-1])
    gate = _Gate(angle, max_auc_drop, max_slowdown, len(rivals), notes)
    differences = [gate.difference(key, kinds[key.task].unit, base, side) for key, base, side in rivals]
    gate.require_evidence(differences)
    return Comparison(differences, list(dict.fromkeys(notes)))


def _sides(results: Results, platform: str | None) -> dict[_Key, _Side]:
    names = [known.name for known in platforms_by_coverage(results)]
    if not names or platform not in (None, *names):
        raise UserError(f"{results.study.root} has no current results{f' from {platform!r}' * bool(platform)}.")
    sides = {}
    for (task, measured_on, estimator), rows in join(results, estimator_labels(results)).items():
        for row in rows if measured_on == (platform or names[0]) else ():
            scores = None if row.accuracy is None else results.scores[row.accuracy]
            resources = None if row.resources is None else results.resources[row.resources]
            costs = costs_of(resources, results.tasks[task], estimator)
            sides[_Key(task, row.configuration, estimator)] = _Side(row.status, scores, resources, costs)
    return sides


def _between_studies(
    old: Results, new: Results, platform: str | None, notes: list[str]
) -> Iterator[tuple[_Key, _Side, _Side]]:
    shared = [p.name for p in platforms_by_coverage(new) if p.name in {q.name for q in platforms_by_coverage(old)}]
    platform = platform or next(iter(shared), None)
    before, after = _sides(old, platform), _sides(new, platform)
    for name in old.tasks.keys() & new.tasks.keys():
        if len({(r.tasks[name].pairs_digest, r.tasks[name].reference.digest) for r in (old, new)}) > 1:
            raise UserError(f"The task {name!r} has other pairs or another reference in the two studies.")
    if missing := [key for key in before if key not in after]:
        notes.append(f"{len(missing)} of the old rows are not in the new study, such as {missing[0].configuration}.")
    for key in (key for key in before if key in after):
        earlier, later = before[key], after[key]
        if earlier.resources and later.resources:
            hardware = [
                r.platforms[u.origin.platform].hardware for r, u in ((old, earlier.resources), (new, later.resources))
            ]
            if hardware[0] != hardware[1]:
                notes.append("Costs are not compared, since the two studies measured them on different hardware.")
                earlier = earlier._replace(resources=None, costs=Costs())
        yield key, earlier, later


def _against_baseline(results: Results, baseline: str, platform: str | None) -> Iterator[tuple[_Key, _Side, _Side]]:
    """At the same resolution, and in the same precision or else the baseline's fullest."""
    sides = _sides(results, platform)
    if baseline not in (known := sorted({key.configuration.matcher for key in sides})):
        raise UserError(f"The study has no matcher {baseline!r}. It has {', '.join(known)}.")
    for key, side in sides.items():
        matcher, resolution, precision = key.configuration
        for candidate in (precision, "fp32", "native") if matcher != baseline else ():
            if base := sides.get(key._replace(configuration=Configuration(baseline, resolution, candidate))):
                yield key, base, side
                break


@dataclass(frozen=True)
class _Gate:
    """A limit is broken by a change that is both beyond it and beyond noise."""

    angle: int
    max_auc_drop: float | None
    max_slowdown: float | None
    rows: int
    notes: list[str]

    def difference(self, key: _Key, unit: str, old: _Side, new: _Side) -> Difference:
        errors = [s.scores.error if s.scores and s.scores.status == "ok" else None for s in (old, new)]
        old_auc, new_auc = (None if each is None else auc(each, self.angle) for each in errors)
        change = low = high = won = lost = None
        broken = []
        if old_auc is not None and new_auc is not None:
            both, change = np.minimum(np.array(errors), self.angle), new_auc - old_auc
            margin = float(margins(both, self.angle)[0, 1])
            low, high = max(-100.0, change - margin), min(100.0, change + margin)
            won, lost = int((both[1] < both[0]).sum()), int((both[1] > both[0]).sum())
            if self.max_auc_drop is not None and both.shape[1] < MIN_PAIRS:
                raise UserError(f"--max-auc-drop needs at least {MIN_PAIRS} pairs, and {key.task!r} has fewer.")
            # Bonferroni's bound: noise trips the gate in at most 2.5% of runs, however many rows there are.
            noise = margins(both, self.angle, 1 - (1 - LEVEL) / self.rows)[0, 1]
            if self.max_auc_drop is not None and -change > max(self.max_auc_drop, noise):
                broken.append(f"Its AUC fell by {-change:.1f} points.")
            elif self.max_auc_drop is not None and -change > self.max_auc_drop:
                self.notes.append(
                    f"{key.configuration} fell by {-change:.1f} points, which these pairs cannot tell from noise."
                )
        costs = {cost: _percent(getattr(old.costs, cost), getattr(new.costs, cost)) for cost in COMPARED_COSTS}
        if old.resources and new.resources:
            for cost, scope in (("memory_gib", "memory_scope"), ("energy_j", "energy_scope")):
                if len({getattr(timed.measurement.figures, scope) for timed in (old.resources, new.resources)}) > 1:
                    costs[cost] = None
            if self._is_too_slow(key, old.resources, new.resources, costs["runtime_ms"]):
                broken.append(f"It takes {costs['runtime_ms']:.0f}% longer to match a pair.")
        if (self.max_auc_drop, self.max_slowdown) != (None, None) and old.status == "ok" and new.status in CANNOT_RUN:
            broken.append(f"Its status is {new.status}.")
        figures = old_auc, new_auc, change, low, high, won, lost
        matcher, resolution, precision = key.configuration
        return Difference(
            key.task, matcher, resolution, precision, key.estimator, unit, new.status, *figures, costs, broken
        )

    def require_evidence(self, differences: list[Difference]) -> None:
        """A gate that had nothing to judge must not pass."""
        if any(difference.broken for difference in differences):
            return
        if self.max_auc_drop is not None and all(d.auc_change is None for d in differences):
            raise UserError("--max-auc-drop needs a row with its accuracy on both sides, and there is none.")
        if self.max_slowdown is not None and all(d.cost_change_percent["runtime_ms"] is None for d in differences):
            raise UserError("--max-slowdown needs a row that was timed on the same hardware on both sides.")

    def _is_too_slow(self, key: _Key, old: Resources, new: Resources, percent: float | None) -> bool:
        if self.max_slowdown is None or percent is None or percent <= self.max_slowdown:
            return False
        pairs = zip(old.measurement.pairs, new.measurement.pairs, strict=True)
        clearly = [min(after.calls_ms) > max(before.calls_ms) for before, after in pairs]
        if not new.disturbed and sum(clearly) > len(clearly) / 2:
            return True
        cause = "its measurement was disturbed" if new.disturbed else "its calls overlap with the earlier ones"
        self.notes.append(f"{key.configuration} seems {percent:.0f}% slower, but {cause}. Measure it again.")
        return False


def _percent(old: float | None, new: float | None) -> float | None:
    return 100 * (new / old - 1) if old and new is not None else None
