"""Shows a sweep in the terminal: its progress, its plan and its results. Users' text is never read as markup."""

import threading
import time
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column, Table

from matchbench.cli.formatting import counted, duration
from matchbench.errors import UserError
from matchbench.files import write_atomic
from matchbench.geometry.metrics import ANGLES, auc
from matchbench.records.configuration import Configuration
from matchbench.reporter import Reporter
from matchbench.runner.execute import Outcome
from matchbench.runner.plan import Plan
from matchbench.study.join import Joined, join
from matchbench.study.results import Results
from matchbench.study.schema import Resources, Scores

LOG_EVERY_S = 15  # where the output is not a terminal
STATES = {"oom": "out of memory", "not_measured": "not measured"}
Row = tuple[Configuration, Scores | None, Resources | None]


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


class TerminalReporter(Reporter):
    def __init__(self) -> None:
        self._console = _console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}  {task.fields[what]}", markup=False),
            console=self._console,
            auto_refresh=False,  # nothing of ours may run during a measurement
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._bar = self._progress.add_task("Preparing", total=None, left="", what="")
        self._lock = threading.Lock()
        self._phase, self._total, self._done, self._began, self._shown = "", 1.0, 0.0, 0.0, 0.0

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._console.is_terminal:
            self._progress.stop()
        if isinstance(error, KeyboardInterrupt):
            self.note("Stopped. Finished work is kept, and the next run does what is still missing.")

    def note(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def start(self, phase: str, expected_s: float) -> None:
        self._phase, self._total, self._done = phase, expected_s, 0.0
        self._began = self._shown = time.monotonic()
        self._progress.reset(self._bar, description=phase, total=expected_s, left="", what="")
        if not self._console.is_terminal:
            self.note(f"{phase}: started")

    def working_on(self, what: str) -> None:
        self._progress.update(self._bar, what=what, refresh=True)

    def advance(self, expected_s: float) -> None:
        with self._lock:
            self._done += expected_s
            now = time.monotonic()
            if not self._done or now - self._shown < (0.2 if self._console.is_terminal else LOG_EVERY_S):
                return
            self._shown = now
            left = f"about {duration((now - self._began) * (self._total / self._done - 1))} left"
            self._progress.update(self._bar, completed=self._done, left=left, refresh=True)
            if not self._console.is_terminal:
                self.note(f"{self._phase}: {self._done / self._total:.0%}, {left}")


def show_plan(plan: Plan) -> None:
    console, cores = _console(), plan.context.sweep.parallel
    if not plan.accuracy and not plan.resources:
        console.print("Nothing to do: these results are up to date.")
        return
    rows = [
        ("match and score" if work.matcher else "score", work.origin, work.task.name, work.expected_s / cores)
        for work in plan.accuracy
    ] + [
        (
            f"{plan.context.sweep.protocol} resources",
            work.origins[0],
            ", ".join(o.task for o in work.origins),
            work.expected_s,
        )
        for work in plan.resources
    ]
    console.print(
        _table(
            ["Work", "Matcher", "Pixels>", "Precision", "Tasks", "Platform", "About>"],
            [(w, *map(str, o.configuration), t, o.platform, duration(s)) for w, o, t, s in rows],
        )
    )
    console.print(f"{counted(len(rows), 'job')}, estimated at about {duration(sum(row[3] for row in rows))} in all.")
    if plan.guessed:
        console.print(
            f"The estimates for {', '.join(sorted(plan.guessed))} are rough guesses. "
            "After a run with --quick --only resources they rest on this platform's own measurements.",
            soft_wrap=True,
        )


def show_outcome(outcome: Outcome) -> None:
    """One table for each task and platform, with all that the study has for it."""
    console, plan, results = _console(), outcome.plan, outcome.results
    if not plan.accuracy and not plan.resources:
        console.print("Nothing to do: these results are up to date.")
    platforms = {machine.platform.name for machine in plan.context.machines}
    platforms |= {work.origin.platform for work in plan.accuracy}
    views = join(results, [estimator.label for estimator in plan.context.sweep.estimators])
    for task, platform, estimator in product(
        plan.context.tasks.values(), sorted(platforms), plan.context.sweep.estimators
    ):
        rows = [_row(results, row) for row in views.get((task.name, platform, estimator.label), [])]
        if rows := [row for row in rows if any(unit and unit.origin.platform == platform for unit in row[1:])]:
            pairs = counted(len(task.pairs), "rendered pair" if task.rendered else "pair")
            console.print(f"\n{task.name} ({pairs}) on {platform}, poses by {estimator.label}", style="bold")
            console.print(_results_table(rows, platform))
            for remark in _remarks(rows):
                console.print(remark, style="yellow", soft_wrap=True)
    console.print("AUC is pose accuracy up to that angle, from 0 to 100. Runtime is matching only.", style="dim")
    if any(unit.protocol == "quick" for unit in results.resources if unit.origin.platform in platforms):
        console.print("Quick rows are for trying things out. A run without --quick replaces them.", style="dim")


def raise_failures(outcome: Outcome) -> None:
    if not outcome.failures:
        return
    log = outcome.results.study.work / "failures.log"
    write_atomic(log, "".join(f"== {f.slot}: {f.reason}\n{f.details}\n" for f in outcome.failures).encode())
    first, more = outcome.failures[0], len(outcome.failures) - 1
    others = f" {counted(more, 'other row')} failed too." if more else ""
    raise UserError(
        f"{first.slot} failed: {first.reason.rstrip('.')}.{others} The rest of the sweep is done, and the "
        f"next run tries the failed rows again. The matcher's own output is in {log}."
    )


def _row(results: Results, joined: Joined) -> Row:
    scores = None if joined.accuracy is None else results.scores[joined.accuracy]
    resources = None if joined.resources is None else results.resources[joined.resources]
    return joined.configuration, scores, resources


def _remarks(rows: list[Row]) -> list[str]:
    """Why rows have no figures, and the first of the warnings, which tend to repeat."""
    units = [unit for row in rows for unit in row[1:] if unit]
    reasons = [f"{unit.origin.matcher}: {unit.reason}" for unit in units if unit.reason]
    doubts = {unit.origin.matcher: unit.warnings for unit in units if isinstance(unit, Scores) and unit.warnings}
    timed = sorted((unit for unit in units if isinstance(unit, Resources)), key=lambda unit: not unit.disturbed)
    warnings = [
        f"Warning: {text}{' The next run measures disturbed rows again.' * unit.disturbed}"
        for unit in timed
        if (text := unit.measurement.figures.warnings)
    ]
    return [*dict.fromkeys(reasons), *(f"{matcher}: {text}" for matcher, text in doubts.items()), *warnings[:1]]


def _results_table(rows: list[Row], platform: str) -> Table:
    cells = []
    for configuration, scores, resources in rows:
        aucs = [f"{auc(scores.pose_error, a):.1f}" if scores and scores.status == "ok" else "" for a in ANGLES]
        figures = resources and resources.measurement.figures
        costs = (figures.runtime_ms, figures.memory_gib, figures.energy_j) if figures else (None, None, None)
        notes = [STATES.get(unit.status, unit.status) for unit in (scores, resources) if unit and unit.status != "ok"]
        notes += ["quick"] * bool(resources and resources.protocol == "quick")
        if (figures and figures.warnings) or (scores and scores.warnings):
            notes.append("disturbed" if figures and figures.disturbed else "warning")
        if scores and scores.origin.platform != platform:
            notes.append(f"AUC from {scores.origin.platform}")
        shown = ["" if value is None else f"{value:.{places}f}" for value, places in zip(costs, (1, 2, 2), strict=True)]
        cells.append((*map(str, configuration), *aucs, *shown, ", ".join(dict.fromkeys(notes))))
    return _table(
        ["Matcher", "Pixels>", "Precision", *(f"AUC@{a}>" for a in ANGLES), "ms>", "GiB>", "J>", "Note"], cells
    )


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A header that ends in > is set to the right. Empty columns are left out."""
    filled = [column for column in zip(headers, *rows, strict=True) if any(column[1:])]
    columns = [
        Column(c[0].rstrip(">"), justify="right" if c[0].endswith(">") else "left", overflow="fold") for c in filled
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in zip(*(column[1:] for column in filled), strict=True):
        table.add_row(*row)
    return table
