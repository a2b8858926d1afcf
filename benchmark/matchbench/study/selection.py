"""Which configurations meet a set of limits, and which of those is the most accurate."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator
from matchbench.records.configuration import Configuration
from matchbench.study.costs import Costs
from matchbench.study.join import estimator_labels, platforms_by_coverage
from matchbench.study.results import Results, load_sound_results
from matchbench.study.store import Study
from matchbench.study.tables import configurations_table
from matchbench.tasks.manifest import require_alike

Row: TypeAlias = dict[str, Any]  # None where a figure was not measured
KEY = [*Configuration._fields, "estimator"]
BYTES = {"mb": 10**6, "mib": 2**20, "gb": 10**9, "gib": 2**30}


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is inclusive, and is for one pair. A figure that was not measured meets no limit on it."""

    max_ms: float | None = None  # matching only
    max_total_ms: float | None = None
    max_frame_ms: float | None = None
    max_p95_ms: float | None = None
    max_gib: float | None = None
    max_total_gib: float | None = None  # CPU and GPU together, where they share one memory
    max_j: float | None = None

    COSTS = ("runtime_ms", "total_ms", "frame_ms", "p95_ms", "memory_gib", "total_memory_gib", "energy_j")

    def __post_init__(self) -> None:
        for name, most in vars(self).items():
            if most is not None and not 0 <= most < math.inf:
                raise UserError(f"--{name.replace('_', '-')} takes a number of zero or more, not {most}.")

    def by_cost(self) -> dict[str, float]:
        values = (getattr(self, field.name) for field in fields(self))
        return {cost: most for cost, most in zip(self.COSTS, values, strict=True) if most is not None}

    def missed(self, row: Row) -> list[str]:
        return [cost for cost, most in self.by_cost().items() if row[cost] is None or row[cost] > most]


@dataclass(frozen=True)
class Choice:
    """Rows are in the order of falling AUC, and then of rising time."""

    tasks: Sequence[str]
    platform: str
    angle: int
    rank_by: Literal["worst", "mean"]
    limits: Limits
    fits: list[Row]
    excluded: list[Row]  # they run, and miss a limit
    unit: str = "deg"  # of `angle`; "px" for tasks that are scored in pixels

    @property
    def best(self) -> Row | None:
        return self.fits[0] if self.fits and self.fits[0]["auc"] else None

    @property
    def best_reference(self) -> Row | None:
        return next((row for row in self.fits if row["reference"] and row["auc"] is not None), None)


def choose(
    study: str | Path,
    tasks: str | Sequence[str] | None = None,
    limits: Limits | None = None,
    *,
    platform: str | None = None,
    angle: int = 10,
    estimator: str | None = None,
    reference: bool = False,
    rank_by: Literal["worst", "mean"] = "worst",
) -> Choice:
    """Over several tasks a limit must hold on all of them. `tasks` may be left out where a study has only one."""
    results = load_sound_results(Study(Path(study)))
    if not results.rows:
        raise UserError(f"{study} has no current results. `matchbench run {study}` measures them.")
    names = task_names(results, tasks)
    platforms = [known.name for known in platforms_by_coverage(results)]
    platform, estimator = platform or platforms[0], estimator and _label(results, estimator)
    _require("platform", [platform], platforms)
    _require("angle", [angle], results.tasks[names[0]].kind.thresholds)
    _require("way to rank", [rank_by], ["worst", "mean"])
    _require("estimator", [estimator] if estimator else [], estimator_labels(results))
    table = configurations_table(results, names)
    table = table[table.estimator == estimator] if estimator else table
    return select(table[table.reference] if reference else table, names, platform, limits or Limits(), angle, rank_by)


def task_names(results: Results, tasks: str | Sequence[str] | None) -> list[str]:
    """The tasks to choose for, which may be left out where a study has only one."""
    names = list(dict.fromkeys([tasks] if isinstance(tasks, str) else tasks or results.tasks))
    if not tasks and len(names) > 1:
        raise UserError(f"Name one or more tasks with --task. The study has {', '.join(map(repr, names))}.")
    _require("task", names, list(results.tasks))
    require_alike(results.tasks[name] for name in names)
    return names


def select(
    configurations: pd.DataFrame,
    tasks: Sequence[str],
    platform: str,
    limits: Limits,
    angle: int = 10,
    rank_by: Literal["worst", "mean"] = "worst",
) -> Choice:
    """A configuration counts if it runs on every task. Its costs are the highest among them."""
    table = configurations[configurations.task.isin(tasks) & (configurations.platform == platform)]
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for record in table[table.status == "ok"].astype(object).to_dict("records"):
        row = {str(column): None if pd.isna(value) else value for column, value in record.items()}
        groups.setdefault(tuple(row[column] for column in KEY), []).append(row)
    rows = sorted((_combined(g, angle, rank_by) for g in groups.values() if len(g) == len(tasks)), key=_order)
    fits, excluded = ([row for row in rows if bool(limits.missed(row)) == misses] for misses in (False, True))
    return Choice(tasks, platform, angle, rank_by, limits, fits, excluded, next(iter(table.unit), "deg"))


def configuration_of(row: Row) -> Configuration:
    return Configuration(*(row[key] for key in Configuration._fields))


def memory_gib(text: str) -> float:
    """From a size such as "300MB" or "1.5 GiB"."""
    if not (found := re.fullmatch(r"\s*(\d*\.?\d+)\s*([mg]i?b)\s*", text.lower())):
        raise UserError(f"--max-memory takes a number with MB, MiB, GB or GiB, such as 300MB, not {text!r}.")
    return float(found[1]) * BYTES[found[2]] / BYTES["gib"]


def _combined(per_task: list[Row], angle: int, rank_by: str) -> Row:
    def over_tasks(column: str, combine: Any) -> Any:
        values = [row[column] for row in per_task]
        return None if None in values else combine(values)

    auc = f"auc_{angle}"
    row = {column: per_task[0][column] for column in (*KEY, "family", "reference", "memory_scope", "energy_scope")}
    combine: Any = min if rank_by == "worst" else lambda values: math.fsum(values) / len(values)
    row["auc"] = over_tasks(auc, combine)
    row |= {f"auc_{end}": per_task[0][f"{auc}_{end}"] if len(per_task) == 1 else None for end in ("low", "high")}
    row["auc_by_task"] = {each["task"]: each[auc] for each in per_task}
    # A task on which it was not tuned has no pairs that flatter it.
    honest = [each[f"held_out_{auc}" if each["tuned"] else auc] for each in per_task]
    row["tuned"] = any(each["tuned"] for each in per_task)
    row["held_out_auc"] = combine(honest) if row["tuned"] and None not in honest else None
    row |= {cost: over_tasks(cost, max) for cost in Costs._fields}
    row["accuracy_platforms"] = sorted({each["accuracy_platform"] for each in per_task} - {None})
    row["quick"] = any(each["protocol"] == "quick" for each in per_task)
    row["disturbed"] = any(each["disturbed"] for each in per_task)
    row["warnings"] = " ".join(dict.fromkeys(each["warnings"] for each in per_task if each["warnings"]))
    return row


def _order(row: Row) -> tuple[Any, ...]:
    times = (math.inf if row[cost] is None else row[cost] for cost in ("total_ms", "runtime_ms"))
    return 1 if row["auc"] is None else -row["auc"], *times, *(row[column] for column in KEY)


def _label(results: Results, typed: str) -> str:
    """A label of the study needs no library here."""
    try:
        return typed if typed in estimator_labels(results) else Estimator.read(typed).label
    except ValueError:
        return typed


def _require(kind: str, wanted: Sequence[object], known: Sequence[object]) -> None:
    for value in wanted:
        if value not in known:
            raise UserError(f"The study has no {kind} {value!r}. It has {', '.join(map(repr, known))}.")
