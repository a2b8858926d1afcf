"""The `configurations` table as the scripts load it: for each task and platform, a few files of columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from matchbench.study.join import Joined, estimator_labels, join
from matchbench.study.results import Results
from matchbench.study.schema import Unit
from matchbench.study.selection import KEY
from matchbench_site.comparisons import comparison
from matchbench_site.figures import round_up
from matchbench_site.output import DataFiles
from matchbench_site.subsets import HeldOutFigures

Columns: TypeAlias = dict[str, list[Any]]

# What every view needs. Figures that can decide a limit or a tie keep every digit, so the page agrees with the tables.
MAIN = [*KEY, "reference", "status", "disturbed", "runtime_ms", "pose_ms", "memory_gib", "total_memory_gib", "energy_j"]
MAIN_ACCURACY = ["status", "reason", "platform", "warnings"]
MAIN_RESOURCES = [
    *("status", "reason", "protocol", "device", "warnings", "disturbed"),
    *("memory_scope", "memory_reason", "energy_scope", "energy_reason"),
]
# What only a row's details and the rarer limits need.
MORE = ["frame_ms", "p95_ms"]
OBSERVED = ["device", "dtypes", "network_size", "half_share"]
ONLY_READ = ["host_memory_gib", "torch_memory_gib", "runtime_spread_ms"]


def views(files: DataFiles, results: Results, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """The list of views, and the comparisons to which they refer."""
    table = plain_columns(tables["configurations"])
    accuracy = _unit_columns(tables["accuracy"], results.scores)
    resources = _unit_columns(tables["resources"], results.resources)
    keys = zip(*(table[name] for name in ("task", "platform", *KEY)), strict=True)
    positions = {key: position for position, key in enumerate(keys)}

    grouped: dict[tuple[str, str], list[tuple[str, Joined]]] = defaultdict(list)
    for (task, platform, estimator), joined in join(results, estimator_labels(results)).items():
        grouped[task, platform] += [(estimator, row) for row in joined]

    held_out = HeldOutFigures(results)
    listed, compared = [], dict[tuple[int, ...], int]()  # platforms that borrow the same accuracy share a comparison
    for (task, platform), rows in grouped.items():
        rows.sort(key=lambda row: (row[1].configuration, row[0]))  # the order in which `choose` breaks ties
        own = [positions[task, platform, *row.configuration, estimator] for estimator, row in rows]
        scores, timings = [row.accuracy for _, row in rows], [row.resources for _, row in rows]
        scored = (index for index in scores if index is not None and accuracy["status"][index] == "ok")
        members = tuple(sorted(scored, key=lambda index: -accuracy["auc_10"][index]))
        places = {index: place for place, index in enumerate(members)}
        main = {
            "rows": _picked(table, MAIN, own) | {"member": [None if i is None else places.get(i) for i in scores]},
            "accuracy": _picked(accuracy, MAIN_ACCURACY, scores),
            "resources": _picked(resources, MAIN_RESOURCES, timings),
        }
        more = {
            "rows": _picked(table, MORE, own) | {"scores": scores},
            "accuracy": _picked(accuracy, ["pairs", "median_matches", *OBSERVED], scores),
            "resources": _picked(resources, ["threads", *OBSERVED, *ONLY_READ], timings),
        }
        at_angles = {
            angle: _at_angle(angle, table, own, accuracy, scores)
            | {"held_out": [held_out.of(task, row.configuration, label, angle, platform) for label, row in rows]}
            for angle in results.tasks[task].kind.thresholds
        }
        timed = {index for index in timings if index is not None and resources["status"][index] != "not_measured"}
        listed.append(
            {
                "task": task,
                "platform": platform,
                "configurations": len({row.configuration for _, row in rows}),
                "timed": len(timed),
                "main": files.add("views", main),
                "more": files.add("views", more),
                "angles": {angle: files.add("views", figures) for angle, figures in at_angles.items()},
                "comparison": compared.setdefault(members, len(compared)) if members else None,
            }
        )
    units = ([results.scores[index] for index in members] for members in compared)
    comparisons = [comparison(files, np.array([u.error for u in each]), each[0].kind.thresholds) for each in units]
    return {"views": listed, "comparisons": comparisons}


def _at_angle(angle: int, table: Columns, own: list[int], accuracy: Columns, scores: list[int | None]) -> Columns:
    figures = _picked(table, [f"auc_{angle}{end}" for end in ("", "_low", "_high")], own)
    figures |= _picked(accuracy, [f"success_{angle}"], scores)
    return dict(zip(("auc", "low", "high", "success"), figures.values(), strict=True))


def _picked(columns: Columns, names: Iterable[str], rows: Sequence[int | None]) -> Columns:
    return {name: [None if row is None else columns[name][row] for row in rows] for name in names}


def _unit_columns(table: pd.DataFrame, units: Sequence[Unit]) -> Columns:
    columns = plain_columns(table) | {"half_share": [unit.observed and unit.observed.half_share for unit in units]}
    for name in columns.keys() & {*ONLY_READ, "half_share"}:
        columns[name] = [value and round_up(value) for value in columns[name]]
    return columns


def plain_columns(table: pd.DataFrame) -> Columns:
    """With Python's own values, and None for what is missing."""
    return {str(name): column.astype(object).where(column.notna(), None).tolist() for name, column in table.items()}
