"""Measures this machine for a published study, one configuration at a time, until the time is up."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from matchbench.errors import UserError
from matchbench.files import slug
from matchbench.geometry.estimators import installed_estimators
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import precisions_for, usable_precisions
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.matchers.settings import join_variant, split_variant
from matchbench.records.configuration import Configuration
from matchbench.reporter import Reporter
from matchbench.runner.execute import begin_run, execute
from matchbench.runner.plan import Plan, plan
from matchbench.runner.recorder import Failure
from matchbench.runner.resources import expected_seconds
from matchbench.runner.sweep import RESOLUTIONS, Sweep
from matchbench.runner.trials import RunContext, Trial, check_precisions, variant_specs
from matchbench.study.contribution import new_rows, write_contribution
from matchbench.study.results import Results, load_sound_results
from matchbench.study.store import Study
from matchbench.tasks.manifest import TAIL_PAIRS, Task
from matchbench.tasks.references import Reference

# Configurations are taken in the order of their duration times these, so the most used come first.
RESOLUTION_WEIGHTS, OTHER_RESOLUTION, VARIANT_WEIGHT = {512: 1, 256: 2, 1024: 2}, 5, 1.5
EXPORT_S = 30  # of a pipeline's networks, for a back end other than torch


@dataclass(frozen=True)
class Contribution:
    file: Path
    results: Results  # the rows in the file
    left: list[Configuration]  # for which there was no time
    failures: list[Failure]


def contribute(
    study: str | Path = "data",
    out: str | Path = "matchbench-contribution",
    *,
    platform: str | None = None,
    minutes: float = 30,
    matchers: Sequence[str] | None = None,
    download: bool = False,
    tasks: Sequence[str] | None = None,
    resolutions: Sequence[int] | None = None,
    precisions: Sequence[str] | None = None,
    device: str | None = None,
    cores: int | None = None,
    weights: Path | None = None,
    reporter: Reporter | None = None,
) -> Contribution:
    """Measures resources, and accuracy where `study` has none, into `out`. The same call goes on; `study` is only read.

    With `download`, the study's built-in matchers fetch their checkpoints. The other options are as in a `Sweep`.
    """
    if not 0 < minutes < math.inf:
        raise UserError(f"--minutes takes a number above zero, not {minutes}.")
    end_s, reporter = time.monotonic() + 60 * minutes, reporter or Reporter()
    sweep = Sweep(
        tasks=tasks,
        matchers=matchers,
        resolutions=resolutions,
        precisions=precisions,
        estimator=installed_estimators(),
        device=device,
        cores=cores,
        platform=platform,
        weights=weights,
    )
    published, work = load_sound_results(Study(Path(study))), Path(out) / "study"
    if work.resolve() == published.study.root.resolve():
        raise UserError(f"The work would go into {study} itself. Name another folder with -o.")
    sweep = replace(sweep, tasks=_copy_tasks(published, tasks, work, reporter))
    with begin_run(work, sweep, reporter) as context:
        trials = [*_trials(context, [*_matchers(context, published, download)])]
        results, left, failures = _measure_until(end_s, trials, context, published)
        name = context.machines[0].platform.name
        new, file = new_rows(results, published, name), Path(out) / f"{slug(name)}.zip"
        if not new.rows:
            cause = "No configuration fits in this time. Give more --minutes." if left else f"{study} has these rows."
            raise UserError(
                f"There is nothing to send. {f'{failures[0].slot} failed: {failures[0].reason}' if failures else cause}"
            )
        write_contribution(new, file)
    return Contribution(file, new, left, failures)


def _copy_tasks(published: Results, named: Sequence[str] | None, root: Path, reporter: Reporter) -> list[str]:
    """The working study gets the tasks that can run here, and the platforms, whose names are taken."""
    source = published.study

    def can_run(task: Task) -> bool:
        return isinstance(task.reference, Reference) and all(p and p.is_file() for p in source.image_paths(task))

    usable = [name for name, task in published.tasks.items() if can_run(task)]
    if not usable or not {*(named or ())} <= {*usable}:
        raise UserError(
            f"{source.name} has the images and poses of {', '.join(usable) or 'no task'}. "
            "Importing a task's source into it adds those of that task."
        )
    work = Study.create(root)
    with work.writing(reporter.note):
        for task in (published.tasks[name] for name in named or usable):
            for view in task.views:
                if source.bundled_path(view).is_file():
                    work.bundle(view, source.bundled_path(view))
            if folder := source.image_folder(task.name):
                work.set_image_folder(task.name, folder)
            work.put(task)
        for platform in published.platforms.values():
            work.put(platform)
    return [*(named or usable)]


def _matchers(context: RunContext, published: Results, download: bool) -> Iterator[ResolvedMatcher]:
    """Those that are named or ready, each in every back end. A built-in one that cannot run is left out."""
    machine, note = context.machines[0], context.reporter.note
    specs = [*map(str, context.sweep.matchers or ())]
    if not specs and download:
        families = {info.family for info in published.matchers.values()}
        specs = [name for name, need in machine.survey().items() if not need or name in families]
    for spec in specs or variant_specs(context, machine):
        base, typed = split_variant(spec)
        try:
            matcher = machine.resolve(spec)
        except UserError as error:
            if spec not in BUILTINS:
                raise
            note(f"Not run: {error}")
            continue
        backends = BACKENDS if base in BUILTINS and BUILTINS[base].exported and "backend" not in typed else ()
        for each in (matcher, *(machine.resolve(join_variant(base, typed | {"backend": b})) for b in backends)):
            if each.info.is_same(published.matchers.get(each.info.name, each.info)):
                yield each
            else:
                note(f"Not run: {each.info.name}, which has other code or checkpoints in {published.study.name}.")


def _trials(context: RunContext, matchers: list[ResolvedMatcher]) -> Iterator[Trial]:
    sweep, machine = context.sweep, context.machines[0]
    if not matchers:
        raise UserError("None of these matchers can run here.")
    check_precisions(sweep, machine, matchers)
    for matcher in {matcher.info.identity: matcher for matcher in matchers}.values():
        usable = usable_precisions(matcher, machine.device)
        for precision in (p for p in precisions_for(matcher, sweep.precisions, machine.device) if p in usable):
            for resolution in sorted({*(sweep.resolutions or RESOLUTIONS)}):
                configuration = Configuration(matcher.info.name, resolution, precision)
                yield from (Trial(task, configuration, matcher, machine) for task in context.tasks.values())


def _measure_until(
    end_s: float, trials: list[Trial], context: RunContext, published: Results
) -> tuple[Results, list[Configuration], list[Failure]]:
    """Plans again after each configuration, since its runtime improves the estimates of the others."""
    tried, cut_short, failures = set[Configuration](), list[Configuration](), list[Failure]()
    took_s = expected_s = 30.0  # their ratio corrects the estimates
    while True:
        steps = {c: step for c, step in _steps(plan(trials, context), published).items() if c not in tried}
        start_s = time.monotonic()
        left_s = end_s - start_s
        fitting = [c for c, step in steps.items() if _seconds(step) * max(1, took_s / expected_s) < left_s]
        if not fitting:
            return context.results, [*cut_short, *steps], failures
        chosen = min(fitting, key=lambda c: _seconds(steps[c]) * _weight(c))
        context.reporter.note(f"{chosen}, with {left_s / 60:.0f} min left")
        outcome = execute(_limited(steps[chosen], left_s))
        tried.add(chosen)
        failures += outcome.failures
        context = replace(context, results=outcome.results)
        statuses = {unit.status for unit in outcome.results.rows if unit.origin.configuration == chosen}
        if "not_measured" in statuses:
            cut_short.append(chosen)
        elif statuses == {"ok"}:
            took_s, expected_s = took_s + time.monotonic() - start_s, expected_s + _seconds(steps[chosen])


def _steps(whole: Plan, published: Results) -> dict[Configuration, Plan]:
    """The work that the published study lacks, by configuration."""
    scored = {(unit.origin.task, unit.origin.configuration) for unit in published.scores if unit.status == "ok"}
    timed = {unit.origin.slot for unit in published.resources if unit.settled and not unit.disturbed}
    steps = defaultdict[Configuration, Plan](lambda: replace(whole, accuracy=[], resources=[], poses=[]))
    for accuracy in whole.accuracy:
        if (accuracy.task.name, accuracy.origin.configuration) not in scored:
            steps[accuracy.origin.configuration].accuracy.append(accuracy)
    for resources in whole.resources:
        if origins := [origin for origin in resources.origins if origin.slot not in timed]:
            with_tail = resources.with_tail & {origin.task for origin in origins}
            steps[origins[0].configuration].resources.append(replace(resources, origins=origins, with_tail=with_tail))
    for poses in whole.poses:
        steps[poses.row.origin.configuration].poses.append(poses)
    return steps


def _seconds(step: Plan) -> float:
    return (
        sum(work.expected_s for work in step.accuracy) / step.context.sweep.parallel
        + sum(work.expected_s + EXPORT_S * (work.matcher.backend in BACKENDS) for work in step.resources)
        + sum(work.expected_s for work in step.poses)
    )


def _weight(configuration: Configuration) -> float:
    weight = RESOLUTION_WEIGHTS.get(configuration.resolution, OTHER_RESOLUTION)
    return weight * VARIANT_WEIGHT if split_variant(configuration.matcher)[1] else weight


def _limited(step: Plan, left_s: float) -> Plan:
    """An estimate may be a guess, so the first calls stop a matcher whose calls would take more than `left_s`."""
    calls = 1.0 + sum(len(work.pairs) for work in step.accuracy)
    for work in step.resources:
        tasks, tail_pairs = len(work.origins), TAIL_PAIRS * len(work.with_tail)
        slow_s, instant_s = (expected_seconds("full", tasks, call_s, False, tail_pairs) for call_s in (1, 0))
        calls += slow_s - instant_s
    sweep = replace(step.context.sweep, max_ms=1000 * left_s / calls / 2)  # it stops at twice the limit
    return replace(step, context=replace(step.context, sweep=sweep))
