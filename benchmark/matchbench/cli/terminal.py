"""Shows a sweep in the terminal: its progress, its plan and its results."""

import threading
import time
from itertools import product
from typing import Self

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from matchbench.cli import tables
from matchbench.cli.choice_view import show_choice
from matchbench.cli.formatting import counted, duration
from matchbench.errors import UserError
from matchbench.files import write_atomic
from matchbench.reporter import Reporter
from matchbench.runner.execute import Outcome
from matchbench.runner.plan import Plan
from matchbench.study.schema import Resources, Scores
from matchbench.study.selection import Limits, select

LOG_EVERY_S = 15  # where the output is not a terminal
ROWS_SHOWN = 16


class TerminalReporter(Reporter):
    def __init__(self) -> None:
        self._console = tables.console(stderr=True)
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
        self._lock, self._what = threading.Lock(), ""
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
        self._phase, self._total, self._done, self._what = phase, expected_s, 0.0, ""
        self._began = self._shown = time.monotonic()
        self._progress.reset(self._bar, description=phase, total=expected_s, left="", what="")
        if not self._console.is_terminal:
            self.note(f"{phase}: started")

    def working_on(self, what: str) -> None:
        self._what = what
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
                self.note(f"{self._phase}: {self._done / self._total:.0%}, {left}. {self._what}".strip())


def show_plan(plan: Plan) -> None:
    console, cores = tables.console(), plan.context.sweep.parallel
    if plan.is_empty:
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
    rows += [("time estimators", work.row.origin, work.row.origin.task, work.expected_s) for work in plan.poses]
    console.print(
        tables.table(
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
    """For each task and platform, the selection among all that the study has for it."""
    console, plan, results = tables.console(), outcome.plan, outcome.results
    if plan.is_empty:
        console.print("Nothing to do: these results are up to date.")
    platforms = {machine.platform.name for machine in plan.context.machines}
    platforms |= {work.origin.platform for work in plan.accuracy}
    for task, platform in product(plan.context.tasks, sorted(platforms)):
        if units := [unit for unit in results.rows if (unit.origin.task, unit.origin.platform) == (task, platform)]:
            console.print()
            choice = select(outcome.tables["configurations"], [task], platform, Limits())
            latest = max(unit.run for unit in units)
            show_choice(choice, ROWS_SHOWN, {unit.origin.configuration for unit in units if unit.run == latest})
            for remark in _remarks(units):
                console.print(remark, style="yellow", soft_wrap=True)
    console.print("AUC is accuracy up to that error, from 0 to 100.", style="dim")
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


def _remarks(units: list[Scores | Resources]) -> list[str]:
    """Why rows have no figures, and the first of the warnings, which tend to repeat."""
    reasons = [f"{unit.origin.configuration}, {unit.status}: {unit.reason}" for unit in units if unit.reason]
    doubts = {unit.origin.matcher: unit.warnings for unit in units if isinstance(unit, Scores) and unit.warnings}
    timed = sorted((unit for unit in units if isinstance(unit, Resources)), key=lambda unit: not unit.disturbed)
    warnings = [
        f"Warning: {text}{' The next run measures disturbed rows again.' * unit.disturbed}"
        for unit in timed
        if (text := unit.measurement.figures.warnings)
    ]
    return [*dict.fromkeys(reasons), *(f"{matcher}: {text}" for matcher, text in doubts.items()), *warnings[:1]]
