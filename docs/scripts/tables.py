"""Writes the tables of the README and the docs that follow from the code or from data/. Run it after changing those."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matchbench.cli.choice_view import rounded_up
from matchbench.geometry.metrics import auc
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.parts import COLMAP, KORNIA, OPENCV, OWN_CHECKPOINT
from matchbench.meters.jetson import RAILS
from matchbench.records.configuration import Configuration
from matchbench.study.results import Results, load_sound_results
from matchbench.study.schema import Slot
from matchbench.study.store import Study
from matchbench.study.tables import configurations_table
from matchbench.tasks.datasets.entries import DATASETS

ROOT = Path(__file__).parents[2]
PLATFORM, BUDGET_MS = "Cloud VM, 2 AMD EPYC cores", 50  # the README states both
TUNED_TASKS = {"strecha": "Strecha", "euroc_v1_01": "EuRoC", "buddha": "Buddha", "sthereo_thermal14": "Thermal driving"}
HEADLINE_TASKS = {
    "strecha": "Strecha",
    "euroc_v1_01": "EuRoC",
    "buddha": "Buddha",
    "metu_vistir": "Visible to thermal",
    "rendered-day-night": "Day to night (rendered)",
}
Rows = Iterator[tuple[str, ...]]  # the first is the heading, by which a table is found in its page


def matchers() -> Rows:
    installs = ((OPENCV, "base"), (KORNIA, "`learned`"), (COLMAP, "`colmap`"))
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, family in BUILTINS.items():
        install = next((text for stack, text in installs if stack is family.stack), "`vismatch`")
        groups.setdefault((install, ", ".join(family.stack_for({}).precisions), family.licence), []).append(f"`{name}`")
    yield "Name", "Install", "Precisions", "Licence of code and weights"
    yield from ((", ".join(names), *shared) for shared, names in groups.items())


def settings() -> Rows:
    yield "Matcher", "Settings, with their defaults"
    for name, family in BUILTINS.items():
        defaults = {key: each.default for key, each in family.declared.items() if each is not OWN_CHECKPOINT}
        shown = (f"{key}={f'{value:.3g}' if isinstance(value, float) else value}" for key, value in defaults.items())
        yield f"`{name}`", ", ".join(f"`{text}`" for text in shown)


def backends() -> Rows:
    yield "`backend`", "On a CPU", "On an NVIDIA GPU"
    for name, backend in BACKENDS.items():
        yield f"`{name}`", *(", ".join(backend.precisions.get(device, ["none"])) for device in ("cpu", "cuda"))


def rails() -> Rows:
    yield "Board", "Matcher on the GPU", "Matcher on the CPU"
    for board, gpu, cpu in zip(("Orin Nano, Orin NX", "AGX Orin", "Thor"), RAILS["cuda"], RAILS["cpu"], strict=True):
        yield board, f"`{gpu}`", f"`{cpu}`"


def datasets() -> Rows:
    groups: dict[str, list[str]] = {}
    for entry in DATASETS.values():
        rule = "may be shown" if entry.public else "private" + ", and needs `--accept-terms`" * entry.needs_agreement
        groups.setdefault(rule, []).append(f"`{entry.name}`")
    yield "Data set", "By its licence"
    yield from ((", ".join(names), rule) for rule, names in groups.items())


@cache
def published() -> tuple[Results, pd.DataFrame]:
    results = load_sound_results(Study(ROOT / "data"))
    table = configurations_table(results, results.tasks)
    return results, table[(table.platform == PLATFORM) & (table.status == "ok")]


def gains() -> Rows:
    yield "Task", "Best reference row", "AUC", "ms", "Tuned pipeline", "AUC", "ms"
    table = published()[1]
    for task, title in TUNED_TASKS.items():
        fits = table[(table.task == task) & (table.total_ms <= BUDGET_MS)]
        yield title, *_judged(fits[fits.reference]), *_judged(fits[fits.tuned])


def _judged(rows: pd.DataFrame) -> tuple[str, ...]:
    """The best row on the pairs that the search saw, with its AUC on those that it held out."""
    results, task = published()[0], rows.task.iloc[0]
    [held_out] = {mark.held_out for mark in results.tuned.values() if mark.task == task}
    scores = {(unit.origin.slot, unit.estimator.label): unit.error for unit in results.scores}

    def errors(row: Any) -> Any:
        configuration = Configuration(row.matcher, row.resolution, row.precision)
        return scores[Slot(task, configuration, row.accuracy_platform), row.estimator]

    best = max(rows.itertuples(), key=lambda row: auc(np.delete(errors(row), held_out), 10))
    name = f"`{best.family}`{' variant' * (best.matcher != best.family)}, {best.resolution} px, `{best.estimator}`"
    return name, f"{auc(errors(best)[list(held_out)], 10):.0f}", rounded_up(best.total_ms)


def headline() -> Rows:
    results, table = published()
    rows = table[table.reference & (table.resolution == 512) & table.precision.isin(["fp32", "native"])]
    aucs = rows.pivot(index="matcher", columns="task", values="auc_10")[[*HEADLINE_TASKS]].dropna()
    yield "Matcher", *HEADLINE_TASKS.values(), "Matching", "Memory"
    for row in rows[(rows.task == "strecha") & rows.matcher.isin(aucs.index)].sort_values("runtime_ms").itertuples():
        costs = f"{row.runtime_ms:,.0f} ms", f"{row.memory_gib:.2f} GiB"
        yield results.matchers[row.matcher].title, *(f"{value:.0f}" for value in aucs.loc[row.matcher]), *costs


TABLES: dict[str, list[Callable[[], Rows]]] = {
    "docs/matchers.md": [matchers, settings],
    "docs/deploying.md": [backends],
    "docs/jetson.md": [rails],
    "docs/standard-tasks.md": [datasets],
    "README.md": [gains, headline],
}


def updated(path: str) -> str:
    page = (ROOT / path).read_text("utf-8")
    for rows in (list(table()) for table in TABLES[path]):
        head, *body = (f"| {' | '.join(row)} |\n" for row in rows)
        table = f"{head}{'|---' * len(rows[0])}|\n{''.join(body)}"
        page, count = re.subn(rf"{re.escape(head)}(\|.*\n)*", lambda _, table=table: table, page)
        assert count == 1, head
    return page


if __name__ == "__main__":
    for path in TABLES:
        (ROOT / path).write_text(updated(path), "utf-8")
