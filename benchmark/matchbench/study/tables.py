"""The accuracy, pairs, resources and configurations tables."""

import io
from collections.abc import Collection, Iterable
from itertools import chain, repeat
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from matchbench.files import sha256_bytes, write_atomic
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.kinds import POSE
from matchbench.geometry.metrics import THRESHOLDS, auc, success
from matchbench.records.configuration import Configuration
from matchbench.records.measurement import Figures
from matchbench.study.costs import Costs, costs_of, is_disturbed
from matchbench.study.csv_text import csv_bytes
from matchbench.study.join import Joined, estimator_labels, join
from matchbench.study.results import Results, load_sound_results
from matchbench.study.schema import Resources, Scores, Unit
from matchbench.study.statistics import intervals
from matchbench.study.store import Study
from matchbench.tasks.manifest import Task

ACCURACY_KEY = ["task", *Configuration._fields, "estimator", "platform"]
RESOURCES_KEY = ["platform", "task", *Configuration._fields]
AUCS = [f"auc_{threshold}" for threshold in THRESHOLDS]
SUMMARIES = [*AUCS, *(f"success_{threshold}" for threshold in THRESHOLDS)]
INTERVALS = [f"{name}_{end}" for end in ("low", "high") for name in AUCS]
HELD_OUT = [f"held_out_{name}" for name in AUCS]
PROVENANCE = ["reason", "dtypes", "network_size", "checkpoints", "libraries"]
COUNTS = {"resolution", "pairs", "held_out_pairs", "valid_pairs", "threads"}
MAX_EXPORTED_CSV = 5_000_000  # bytes; an export is kept in git, and Parquet holds the same in a quarter of that


def configurations_table(results: Results, tasks: Collection[str]) -> pd.DataFrame:
    """The join that the selection uses: each configuration as each platform sees it, under each estimator."""
    accuracy: dict[int, dict[str, Any]] = {}
    for task in tasks:
        scored = {i: u.error for i, u in enumerate(results.scores) if u.origin.task == task and u.status == "ok"}
        if not scored:
            continue
        thresholds = results.tasks[task].kind.thresholds
        names = [f"auc_{threshold}_{end}" for end in ("low", "high") for threshold in thresholds]
        ends = intervals(np.array([*scored.values()]), thresholds).round(2).reshape(len(names), -1)
        for (index, errors), bounds in zip(scored.items(), np.transpose(ends), strict=True):
            accuracy[index] = {"accuracy_platform": results.scores[index].origin.platform, "pairs": len(errors)}
            accuracy[index] |= {f"auc_{threshold}": auc(errors, threshold) for threshold in THRESHOLDS}
            accuracy[index] |= zip(names, bounds, strict=True)

    def row(task: str, platform: str, estimator: str, joined: Joined) -> dict[str, Any]:
        matcher = results.matchers[joined.configuration.matcher]
        timed = None if joined.resources is None else results.resources[joined.resources]
        figures = timed.measurement.figures if timed else Figures()
        doubts = "" if joined.accuracy is None else results.scores[joined.accuracy].warnings
        tuned, held_out = results.tuned.get((task, joined.configuration, estimator)), {}
        if tuned and joined.accuracy in accuracy:
            errors = results.scores[joined.accuracy].error[list(tuned.held_out)]
            held_out = {"held_out_pairs": len(errors)} | {f"held_out_auc_{t}": auc(errors, t) for t in THRESHOLDS}
        return {
            "task": task,
            "platform": platform,
            **joined.configuration._asdict(),
            "estimator": estimator,
            "family": matcher.family,
            "reference": not matcher.variant_of and estimator == Estimator().label,
            "status": joined.status,
            "unit": results.tasks[task].kind.unit,
            **({} if joined.accuracy is None else accuracy.get(joined.accuracy, {})),
            **costs_of(timed, results.tasks[task], estimator)._asdict(),
            "memory_scope": figures.memory_scope,
            "energy_scope": figures.energy_scope,
            "protocol": timed and timed.protocol,
            "disturbed": is_disturbed(timed, estimator),
            "warnings": f"{doubts} {figures.warnings}".strip(),
            "tuned": bool(tuned),
            **held_out,
        }

    views = join(results, estimator_labels(results))
    return _frame(
        (row(*view, joined) for view, rows in views.items() if view[0] in tasks for joined in rows),
        [
            *("task", "platform", *Configuration._fields, "estimator", "family", "reference", "status"),
            *("accuracy_platform", "pairs", "unit", *AUCS, *INTERVALS, *Costs._fields),
            *(
                "memory_scope",
                "energy_scope",
                "protocol",
                "disturbed",
                "warnings",
                "tuned",
                "held_out_pairs",
                *HELD_OUT,
            ),
        ],
    )


def build_tables(results: Results, private: bool = False) -> dict[str, pd.DataFrame]:
    """The rows of `accuracy` and `resources` follow `results.scores` and `results.resources`.

    With `private`, `pairs` has the labels of private tasks too.
    """
    accuracy = _frame(
        (_accuracy_row(results, unit) for unit in results.scores),
        [
            *ACCURACY_KEY,
            "family",
            "status",
            "pairs",
            "unit",
            *SUMMARIES,
            "median_matches",
            "device",
            "threads",
            "warnings",
            *PROVENANCE,
        ],
    )
    resources = _frame(
        (_resources_row(results, unit) for unit in results.resources),
        [
            *RESOURCES_KEY,
            "family",
            "status",
            "protocol",
            "device",
            *Figures.model_fields,
            "estimator_ms",
            "first_call_ms",
            *PROVENANCE,
            "conditions",
        ],
    )
    tasks = {name: task if private else task.published() for name, task in results.tasks.items()}
    pairs, configurations = _pairs(results.scores, tasks, accuracy), configurations_table(results, results.tasks)
    return {"accuracy": accuracy, "pairs": pairs, "resources": resources, "configurations": configurations}


def read_tables(study: str | Path) -> dict[str, pd.DataFrame]:
    """The `accuracy`, `pairs`, `resources` and `configurations` tables of a study."""
    return build_tables(load_sound_results(Study(Path(study))), private=True)


def table_files(tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    """Each table as CSV and as Parquet, by file name."""
    files = {}
    for name, table in tables.items():
        parquet = io.BytesIO()
        table.to_parquet(parquet, index=False)
        files[f"{name}.csv"] = csv_bytes(table)
        files[f"{name}.parquet"] = parquet.getvalue()
    return files


def checksum_list(files: dict[str, bytes]) -> bytes:
    """The text of a SHA256SUMS file."""
    return "".join(f"{sha256_bytes(data)}  {name}\n" for name, data in sorted(files.items())).encode()


def write_tables(results: Results) -> dict[str, pd.DataFrame]:
    files = table_files(tables := build_tables(results, private=results.study.kind == "working"))
    if results.study.kind == "export":
        for name in [name for name, data in files.items() if name.endswith(".csv") and len(data) > MAX_EXPORTED_CSV]:
            del files[name]
            (results.study.root / "tables" / name).unlink(missing_ok=True)
    for name, data in {**files, "SHA256SUMS": checksum_list(files)}.items():
        path = results.study.root / "tables" / name
        if not path.is_file() or path.read_bytes() != data:
            write_atomic(path, data)
    return tables


def _common(results: Results, unit: Unit) -> dict[str, Any]:
    observed, matcher = unit.observed, results.matchers[unit.origin.matcher]
    return {
        **{name: getattr(unit.origin, name) for name in RESOURCES_KEY},
        "family": matcher.family,
        "status": unit.status,
        "reason": unit.reason,
        "device": observed and observed.device,
        "dtypes": observed and " ".join(observed.dtypes or ["declared"]),
        "network_size": observed and observed.network_size and "{}x{}".format(*observed.network_size),
        "checkpoints": " ".join(checkpoint.sha256 for checkpoint in matcher.checkpoints),
        "libraries": " ".join(f"{name}=={version}" for name, version in sorted(unit.origin.libraries.items())),
    }


def _accuracy_row(results: Results, unit: Scores) -> dict[str, Any]:
    row = _common(results, unit) | {
        "estimator": unit.estimator.label,
        "unit": unit.kind.unit,
        "warnings": unit.warnings,
    }
    if unit.status == "ok":
        errors, matches = unit.error, results.matches.get(unit.origin.key())
        row |= {"pairs": len(errors), "threads": matches and matches.threads, "median_matches": median(unit.matches)}
        for threshold in THRESHOLDS:
            row |= {f"auc_{threshold}": auc(errors, threshold), f"success_{threshold}": success(errors, threshold)}
    return row


def _resources_row(results: Results, unit: Resources) -> dict[str, Any]:
    extra = {
        "protocol": unit.protocol,
        "first_call_ms": unit.measurement.first_call_ms,
        "estimator_ms": costs_of(unit, results.tasks[unit.origin.task], Estimator().label).pose_ms,
        "conditions": "; ".join(f"{label}: {value}" for label, value in unit.conditions.items()),
    }
    return _common(results, unit) | unit.measurement.figures.model_dump() | extra


def _pairs(scores: list[Scores], tasks: dict[str, Task], accuracy: pd.DataFrame) -> pd.DataFrame:
    counts = [len(unit.matches) for unit in scores]
    table = accuracy[ACCURACY_KEY].iloc[np.repeat(np.arange(len(scores)), counts)].reset_index(drop=True)
    table["pair"] = np.fromiter(chain.from_iterable(map(range, counts)), np.int64, len(table))
    labels = {name: [pair.label for pair in task.pairs] for name, task in tasks.items()}
    table["label"] = pd.array([*chain.from_iterable(labels[u.origin.task] for u in scores if u.matches)], "string")
    for column in (*Scores.COUNTS, *POSE.error_columns):
        values = chain.from_iterable(getattr(unit, column) or repeat(np.nan, len(unit.matches)) for unit in scores)
        table[column] = np.fromiter(values, np.int64 if column in Scores.COUNTS else np.float64, len(table))
    table["pose_error"] = np.maximum(table["rotation_error"], table["translation_error"])
    table["error"] = np.concatenate([[], *(unit.error for unit in scores)])
    return table


def _frame(rows: Iterable[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    """A column keeps its type even where nothing in it was measured."""

    def dtype(column: str) -> str:
        if column in COUNTS:
            return "Int64"
        if column in ("disturbed", "reference", "tuned"):
            return "bool"
        return (
            "float64"
            if column in (*SUMMARIES, *INTERVALS, *HELD_OUT) or column.endswith(("_ms", "_gib", "_j", "_matches"))
            else "string"
        )

    return pd.DataFrame(list(rows), columns=columns).astype({column: dtype(column) for column in columns})
