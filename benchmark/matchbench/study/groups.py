"""Accuracy on whole tasks, or on each group of their pairs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from matchbench.geometry.metrics import THRESHOLDS, auc
from matchbench.records.configuration import Configuration
from matchbench.study.results import Results
from matchbench.study.statistics import intervals
from matchbench.tasks.manifest import Task

FIGURES = [f"auc_{threshold}{end}" for threshold in THRESHOLDS for end in ("", "_low", "_high")]
COLUMNS = ["task", "group", *Configuration._fields, "estimator", "platform", "unit", "pairs", *FIGURES]


def group_table(results: Results, tasks: Iterable[Task], by: str | None = None) -> pd.DataFrame:
    """A row for each group of `task.groups[by]` and each scored row of `accuracy`, whose place there is the index.

    Without `by`, a task is one group. For what may be published, give each task as `task.published()`.
    """
    found = [row for task in tasks for row in _rows(results, task, by)]
    table = pd.DataFrame([row for _, row in found], [index for index, _ in found], COLUMNS)
    texts = dict.fromkeys(("task", "group", "matcher", "precision", "estimator", "platform", "unit"), "string")
    return table.astype(texts | dict.fromkeys(FIGURES, "float64"))


def _rows(results: Results, task: Task, by: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    units = {i: unit for i, unit in enumerate(results.scores) if unit.origin.task == task.name and unit.status == "ok"}
    if not units:
        return
    errors, thresholds = np.array([unit.error for unit in units.values()]), task.kind.thresholds
    groups = task.groups.get(by, {}) if by else {"": list(range(len(task.pairs)))}
    for group, pairs in groups.items():
        own = errors[:, pairs]
        bounds = intervals(own, thresholds).round(2)
        for place, (index, unit) in enumerate(units.items()):
            row = {"task": task.name, "group": group, **unit.origin.configuration._asdict(), "pairs": len(pairs)}
            row |= {"estimator": unit.estimator.label, "platform": unit.origin.platform, "unit": task.kind.unit}
            for threshold, (low, high) in zip(thresholds, bounds[:, :, place].T, strict=True):
                name = f"auc_{threshold}"
                row |= {name: auc(own[place], threshold), f"{name}_low": low, f"{name}_high": high}
            yield index, row
