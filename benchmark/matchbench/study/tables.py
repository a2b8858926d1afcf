"""The accuracy, pairs, resources and configurations tables."""

import io
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from matchbench.files import sha256_bytes, write_atomic
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.metrics import ANGLES, auc, success
from matchbench.records.configuration import Configuration
from matchbench.records.measurement import Figures
from matchbench.study.costs import Costs, costs_of, is_disturbed
from matchbench.study.csv_text import csv_bytes
from matchbench.study.join import Joined, estimator_labels, join
from matchbench.study.results import Results, load_sound_results
from matchbench.study.schema import Resources, Scores, Unit
from matchbench.study.statistics import intervals
from matchbench.study.store import Study

ACCURACY_KEY = ["task", *Configuration._fields, "estimator", "platform"]
RESOURCES_KEY = ["platform", "task", *Configuration._fields]
SUMMARIES = [f"{measure}_{angle}" for measure in ("auc", "success") for angle in ANGLES]
INTERVALS = [f"auc_{angle}_{end}" for end in ("low", "high") for angle in ANGLES]
PROVENANCE = ["reason", "dtypes", "network_size", "checkpoints", "libraries"]
COUNTS = {"resolution", "pairs", "valid_pairs", "threads"}


def configurations_table(results: Results, tasks: Collection[str]) -> pd.DataFrame:
    """The join that the selection uses: each configuration as each platform sees it, under each estimator."""
    accuracy: dict[int, dict[str, Any]] = {}
    for task in tasks:
        scored = {i: u.pose_error for i, u in enumerate(results.scores) if u.origin.task == task and u.status == "ok"}
        if not scored:
            continue
        ends = intervals(np.array([*scored.values()]), ANGLES).round(2).reshape(2 * len(ANGLES), -1)
        for (index, errors), bounds in zip(scored.items(), np.transpose(ends), strict=True):
            accuracy[index] = {"accuracy_platform": results.scores[index].origin.platform, "pairs": len(errors)}
            accuracy[index] |= {f"auc_{angle}": auc(errors, angle) for angle in ANGLES}
            accuracy[index] |= zip(INTERVALS, bounds, strict=True)

    def row(task: str, platform: str, estimator: str, joined: Joined) -> dict[str, Any]:
        matcher = results.matchers[joined.configuration.matcher]
        timed = None if joined.resources is None else results.resources[joined.resources]
        figures = timed.measurement.figures if timed else Figures()
        doubts = "" if joined.accuracy is None else results.scores[joined.accuracy].warnings
        return {
            "task": task,
            "platform": platform,
            **joined.configuration._asdict(),
            "estimator": estimator,
            "family": matcher.family,
            "reference": not matcher.variant_of and estimator == Estimator().label,
            "status": joined.status,
            **({} if joined.accuracy is None else accuracy.get(joined.accuracy, {})),
            **costs_of(timed, results.tasks[task], estimator)._asdict(),
            "memory_scope": figures.memory_scope,
            "energy_scope": figures.energy_scope,
            "protocol": timed and timed.protocol,
            "disturbed": is_disturbed(timed, estimator),
            "warnings": f"{doubts} {figures.warnings}".strip(),
        }

    views = join(results, estimator_labels(results))
    return _frame(
        (row(*view, joined) for view, rows in views.items() if view[0] in tasks for joined in rows),
        [
            *("task", "platform", *Configuration._fields, "estimator", "family", "reference", "status"),
            *("accuracy_platform", "pairs", *(f"auc_{angle}" for angle in ANGLES), *INTERVALS, *Costs._fields),
            *("memory_scope", "energy_scope", "protocol", "disturbed", "warnings"),
        ],
    )


def build_tables(results: Results) -> dict[str, pd.DataFrame]:
    """The rows of `accuracy` and `resources` follow `results.scores` and `results.resources`."""
    accuracy = _frame(
        (_accuracy_row(results, unit) for unit in results.scores),
        [
            *ACCURACY_KEY,
            "family",
            "status",
            "pairs",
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
    pairs, configurations = _pairs(results.scores, accuracy), configurations_table(results, results.tasks)
    return {"accuracy": accuracy, "pairs": pairs, "resources": resources, "configurations": configurations}


def read_tables(study: str | Path) -> dict[str, pd.DataFrame]:
    """The `accuracy`, `pairs`, `resources` and `configurations` tables of a study."""
    return build_tables(load_sound_results(Study(Path(study))))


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
    files = table_files(tables := build_tables(results))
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
    row = _common(results, unit) | {"estimator": unit.estimator.label, "warnings": unit.warnings}
    if unit.status == "ok":
        errors, matches = unit.pose_error, results.matches.get(unit.origin.key())
        row |= {"pairs": len(errors), "threads": matches and matches.threads, "median_matches": median(unit.matches)}
        for angle in ANGLES:
            row |= {f"auc_{angle}": auc(errors, angle), f"success_{angle}": success(errors, angle)}
    return row


def _resources_row(results: Results, unit: Resources) -> dict[str, Any]:
    extra = {
        "protocol": unit.protocol,
        "first_call_ms": unit.measurement.first_call_ms,
        "estimator_ms": costs_of(unit, results.tasks[unit.origin.task], Estimator().label).pose_ms,
        "conditions": "; ".join(f"{label}: {value}" for label, value in unit.conditions.items()),
    }
    return _common(results, unit) | unit.measurement.figures.model_dump() | extra


def _pairs(scores: list[Scores], accuracy: pd.DataFrame) -> pd.DataFrame:
    counts = [len(unit.matches) for unit in scores]
    table = accuracy[ACCURACY_KEY].iloc[np.repeat(np.arange(len(scores)), counts)].reset_index(drop=True)
    table["pair"] = np.fromiter(chain.from_iterable(map(range, counts)), np.int64, len(table))
    for column in Scores.COLUMNS:
        values = chain.from_iterable(getattr(unit, column) for unit in scores)
        table[column] = np.fromiter(values, np.float64 if column.endswith("_error") else np.int64, len(table))
    table["pose_error"] = np.maximum(table["rotation_error"], table["translation_error"])
    return table


def _frame(rows: Iterable[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    """A column keeps its type even where nothing in it was measured."""

    def dtype(column: str) -> str:
        if column in COUNTS:
            return "Int64"
        if column in ("disturbed", "reference"):
            return "bool"
        return (
            "float64"
            if column in (*SUMMARIES, *INTERVALS) or column.endswith(("_ms", "_gib", "_j", "_matches"))
            else "string"
        )

    return pd.DataFrame(list(rows), columns=columns).astype({column: dtype(column) for column in columns})
