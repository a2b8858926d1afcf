"""Runs a sweep from its plan to its tables."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from matchbench.reporter import Reporter
from matchbench.runner.accuracy.phase import run_accuracy
from matchbench.runner.machines import LocalMachine, Machine
from matchbench.runner.options import Sweep
from matchbench.runner.plan import Plan
from matchbench.runner.planner import make_plan
from matchbench.runner.recorder import Failure, Recorder
from matchbench.runner.resource_phase import run_resources
from matchbench.study.results import Results, load_results
from matchbench.study.store import Study
from matchbench.study.tables import write_tables
from matchbench.study.upkeep import drop_unused_points, retire, set_aside


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    results: Results
    failures: list[Failure]  # matchers that crashed or hung; the rest of the sweep went on


def plan_sweep(study: str | Path, sweep: Sweep, reporter: Reporter | None = None) -> Plan:
    """What `run_sweep` would do."""
    results, reporter = load_results(Study(Path(study))), reporter or Reporter()
    for damaged in results.damaged:
        reporter.note(str(damaged))
    with _machines(sweep) as machines:
        return make_plan(results, sweep, machines, reporter)


def run_sweep(study: str | Path, sweep: Sweep, reporter: Reporter | None = None) -> Outcome:
    """Measures what is missing or stale, and leaves the tables in the study."""
    store, reporter = Study(Path(study)), reporter or Reporter()
    with store.writing(reporter.note), _machines(sweep) as machines:
        results = load_results(store)
        for damaged in results.damaged:
            reporter.note(set_aside(store, damaged))
        plan = make_plan(results, sweep, machines, reporter)
        for identity in plan.changed:
            reporter.note(f"The stale results are kept in {retire(results, identity)}.")
        _record_participants(plan, results)
        shutil.rmtree(store.work / "pictures", ignore_errors=True)
        recorder = Recorder(plan, reporter)
        try:
            if plan.accuracy:
                run_accuracy(plan, recorder, reporter)
            if plan.resources:
                run_resources(plan, recorder, reporter)
        finally:
            results = load_results(store)
            write_tables(results)
        drop_unused_points(results)
        shutil.rmtree(store.work / "pictures", ignore_errors=True)
    return Outcome(plan, results, recorder.failures)


@contextmanager
def _machines(sweep: Sweep) -> Iterator[list[Machine]]:
    if sweep.cluster:
        from matchbench.runner.cluster.client import cluster_machines

        with cluster_machines(sweep) as machines:
            yield machines
    else:
        yield [LocalMachine(sweep)]


def _record_participants(plan: Plan, results: Results) -> None:
    for name, folder in plan.found_folders.items():
        plan.study.set_image_folder(name, folder)
    for matcher in plan.matchers.values():
        if results.matchers.get(matcher.name) != matcher:
            plan.study.put(matcher)
    for name, inputs in plan.inputs.items():
        matcher, known = plan.matchers[name], plan.study.inputs(plan.matchers[name])
        if known and known.file == inputs.file and matcher.identity not in plan.changed and not known.changed_files():
            inputs = inputs.model_copy(update={"files": known.files | inputs.files})
        if inputs != known:
            plan.study.set_inputs(matcher, inputs)
    measured = [work.machine for work in plan.resources]  # the record describes a platform's latest measurement
    for machine in plan.machines:
        if machine in measured or (plan.matchers and machine.platform.name not in results.platforms):
            plan.study.put(machine.platform)
