"""Runs a sweep: `expand` gives its trials, `plan` the work that they need, and `execute` does it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from matchbench.errors import UserError
from matchbench.meters.cpu import confined
from matchbench.reporter import Reporter
from matchbench.runner.accuracy.phase import run_accuracy
from matchbench.runner.machines import LocalMachine, Machine
from matchbench.runner.pictures import find_image_folder
from matchbench.runner.plan import Plan, plan
from matchbench.runner.recorder import Failure, PartialScores, Recorder
from matchbench.runner.resource_phase import run_resources
from matchbench.runner.sweep import Sweep
from matchbench.runner.trials import RunContext, expand
from matchbench.study.results import Results, load_results
from matchbench.study.store import Study
from matchbench.study.tables import write_tables
from matchbench.study.upkeep import drop_unused_points, set_aside


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    results: Results
    tables: dict[str, pd.DataFrame]
    failures: list[Failure]  # matchers that crashed or hung; the rest of the sweep went on
    partial: PartialScores  # of trials on some of a task's pairs


def plan_sweep(study: str | Path, sweep: Sweep, reporter: Reporter | None = None) -> Plan:
    """What `run_sweep` would do."""
    results, reporter = load_results(Study(Path(study))), reporter or Reporter()
    for damaged in results.damaged:
        reporter.note(str(damaged))
    with open_run(results, sweep, reporter) as context:
        return plan(expand(context), context)


def run_sweep(study: str | Path, sweep: Sweep, reporter: Reporter | None = None) -> Outcome:
    """Measures what is missing or stale, and leaves the tables in the study."""
    with begin_run(study, sweep, reporter or Reporter()) as context:
        return execute(plan(expand(context), context))


@contextmanager
def begin_run(study: str | Path, sweep: Sweep, reporter: Reporter) -> Iterator[RunContext]:
    """Holds the study for writing, with its damaged files set aside."""
    store = Study(Path(study))
    with store.writing(reporter.note):
        results = load_results(store)
        for damaged in results.damaged:
            reporter.note(set_aside(store, damaged))
        with open_run(results, sweep, reporter) as context:
            yield context


@contextmanager
def open_run(results: Results, sweep: Sweep, reporter: Reporter) -> Iterator[RunContext]:
    study = results.study
    if not results.tasks:
        raise UserError(f"{study.root} has no task yet. `matchbench import` adds one.")
    for name in {*(sweep.tasks or ())} - results.tasks.keys():
        raise UserError(f"The study has no task {name!r}. It has {', '.join(map(repr, results.tasks))}.")
    tasks = {name: results.tasks[name] for name in sweep.tasks or results.tasks}
    found = {name: f for name, task in tasks.items() if sweep.images and (f := find_image_folder(task, sweep.images))}
    if sweep.images and not found:
        first = next(task.views_of(task.resource_pairs[0])[0].name for task in tasks.values())
        raise UserError(f"{sweep.images} holds none of these tasks' images, such as {first} as it was imported.")
    images = {name: study.image_paths(task, found.get(name)) for name, task in tasks.items()}
    with _machines(sweep) as machines, tempfile.TemporaryDirectory() as scratch:
        for platform in (machine.platform for machine in machines):
            if results.platforms.get(platform.name, platform).identity != platform.identity:
                raise UserError(
                    f"The study's platform {platform.name!r} has other hardware, cores or thread limits "
                    f"({', '.join(results.platforms[platform.name].hardware.values())}). "
                    "Give this machine a name of its own with --platform."
                )
        yield RunContext(results, sweep, machines, tasks, images, found, Path(scratch), reporter)


def execute(plan: Plan) -> Outcome:
    """Hold the study for writing."""
    study, recorder = plan.context.results.study, Recorder(plan)
    shutil.rmtree(study.work / "pictures", ignore_errors=True)
    try:
        recorder.begin()
        if plan.accuracy:
            run_accuracy(plan, recorder)
        if plan.resources or plan.poses:
            run_resources(plan, recorder)
    finally:
        results = load_results(study)
        tables = write_tables(results)
    drop_unused_points(results)
    shutil.rmtree(study.work / "pictures", ignore_errors=True)
    return Outcome(plan, results, tables, recorder.failures, recorder.partial)


@contextmanager
def _machines(sweep: Sweep) -> Iterator[list[Machine]]:
    if sweep.cluster:
        from matchbench.runner.cluster.client import cluster_machines

        with cluster_machines(sweep) as machines:
            yield machines
    else:
        with confined(sweep.cores):
            yield [LocalMachine(sweep)]
