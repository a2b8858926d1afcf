"""Accuracy on some of a task's pairs: by group, and on those that a search held out."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from matchbench.records.configuration import Configuration
from matchbench.study.groups import group_table
from matchbench.study.results import Results
from matchbench.study.schema import Scores
from matchbench.study.tuned import held_out
from matchbench.tasks.manifest import Task

MAX_GROUPED = 300  # rows of a task; beyond that variants are left out, as each group takes a bootstrap of its own


def by_group(results: Results, task: Task, units: dict[int, Scores]) -> dict[str, Any]:
    """For each way to divide the task, its groups with their sizes, and each unit's AUCs with their intervals."""
    if len(units) > MAX_GROUPED:
        units = {index: unit for index, unit in units.items() if not results.matchers[unit.origin.matcher].variant_of}
    own, indices = replace(results, stored_scores=list(units.values())), list(units)
    groupings = {}
    for by, groups in task.groups.items():
        if len(groups) < 2:
            continue
        table = group_table(own, [task], by)
        figures: dict[int, dict[int, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
        for threshold in task.kind.thresholds:
            columns = table[[f"auc_{threshold}{end}" for end in ("", "_low", "_high")]]
            for place, row in zip(table.index, columns.round(3).to_numpy().tolist(), strict=True):
                figures[indices[place]][threshold].append(row)
        groupings[by] = {"groups": [[name, len(pairs)] for name, pairs in groups.items()], "scores": figures}
    return groupings


class HeldOutFigures:
    """What tuned rows are worth on the pairs that their search never saw."""

    def __init__(self, results: Results) -> None:
        self.tuned = results.tuned
        named = {(each.task, c) for each in self.tuned.values() for c in (each.configuration, each.reference)}
        units = [unit for unit in results.scores if (unit.origin.task, unit.origin.configuration) in named]
        self.results = replace(results, stored_scores=units)  # `held_out` searches them all for each row

    def of(
        self, task: str, configuration: Configuration, estimator: str, threshold: int, platform: str
    ) -> dict[str, Any] | None:
        tuned = self.tuned.get((task, configuration, estimator))
        if not tuned or not (figures := held_out(self.results, tuned, threshold, platform)):
            return None
        return figures._asdict() | {"reference": tuned.reference}
