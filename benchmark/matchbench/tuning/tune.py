"""Runs a search and its finalists within a budget of time."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from matchbench.errors import UserError
from matchbench.matchers.settings import split_variant
from matchbench.reporter import Reporter
from matchbench.runner.execute import begin_run
from matchbench.runner.pictures import check_images
from matchbench.runner.plan import measures_energy
from matchbench.runner.sweep import Sweep
from matchbench.runner.trials import RunContext, check_precisions, variant_specs
from matchbench.study.selection import Limits, task_names
from matchbench.tuning.checkpoint import checkpoint_path, read_checkpoint, stored_attempts, write_checkpoint
from matchbench.tuning.finalists import Finals
from matchbench.tuning.racing import course_of
from matchbench.tuning.screening import FINALIST_SHARE
from matchbench.tuning.search import Search
from matchbench.tuning.space import Space
from matchbench.tuning.split import Split, split_pairs
from matchbench.tuning.verdict import Tuning, conclude, so_far, tuned_records

SEARCH_PAIRS, LEAST_OF_A_TASK = 128, 32  # the most that are raced, over all tasks
LEAST_SEARCH = 0.25  # of the budget
HUNG_SHARE, HUNG_S = 0.15, 10  # a matcher that is silent for the longer of these is left out
SAVE_EVERY_S = 5


class TuningInterrupted(KeyboardInterrupt):
    def __init__(self, so_far: Tuning) -> None:
        self.so_far = so_far


def tune(
    study: str | Path,
    tasks: str | Sequence[str] | None = None,
    limits: Limits | None = None,
    *,
    matchers: Sequence[str | type] | None = None,
    minutes: float = 10,
    angle: int = 10,
    seed: int = 0,
    set: Mapping[str, Sequence[Any]] | None = None,
    resolutions: Sequence[int] | None = None,
    precisions: Sequence[str] | None = None,
    estimators: Sequence[str] | None = None,
    quick: bool = False,
    device: str | None = None,
    cores: int | None = None,
    platform: str | None = None,
    images: Path | None = None,
    weights: Path | None = None,
    reporter: Reporter | None = None,
) -> Tuning:
    """Finds the most accurate pipeline within the limits on the worst of these tasks, or without any the whole front.

    `set`, `resolutions`, `precisions` and `estimators` keep the search to those values. The other options are as in a
    `Sweep`. Ctrl-C raises a KeyboardInterrupt whose `so_far` has the best so far, and the same call goes on.
    """
    start_s, limits = time.monotonic(), limits or Limits()
    if not 0 < minutes < math.inf:
        raise UserError(f"--minutes takes a number above zero, not {minutes}.")
    if seed < 0:
        raise UserError(f"--seed takes a whole number of zero or more, not {seed}.")
    if quick and (limits.max_j, limits.max_p95_ms) != (None, None):
        raise UserError("--quick measures neither energy nor the 95th percentile, so it cannot keep a limit on them.")
    sweep = Sweep(
        tasks=[tasks] if isinstance(tasks, str) else tasks or None,
        matchers=matchers,
        set=set,
        resolutions=resolutions,
        precisions=precisions,
        estimator="opencv" if estimators is None else estimators,
        quick=quick,
        device=device,
        cores=cores,
        platform=platform,
        images=images,
        weights=weights,
    )
    with begin_run(study, sweep, reporter or Reporter()) as context:
        names = task_names(context.results, sweep.tasks)
        context = replace(context, sweep=replace(sweep, tasks=names))
        first, machine = context.tasks[names[0]], context.machines[0]
        tuning = Tuning(names, machine.platform.name, machine.device, angle, first.kind.unit, first.sizing, limits, 0)
        splits = _checked_splits(context, angle)
        if limits.max_j is not None and not measures_energy(machine.platform):
            context.reporter.note("This machine has no energy sensor, so nothing can be shown to meet --max-j.")
            return tuning
        return _run(context, _spaces(context, estimators is not None), tuning, splits, start_s, 60 * minutes, seed)


def _checked_splits(context: RunContext, angle: int) -> dict[str, Split]:
    splits = {}
    for name, task in context.tasks.items():
        if angle not in task.kind.thresholds:
            raise UserError(f"--angle takes one of {', '.join(map(str, task.kind.thresholds))} here, not {angle}.")
        task.geometry(0, 128)  # refuses a task whose reference is withheld
        splits[name] = split_pairs(task)
        check_images(task, context.images[name], {*range(len(task.views))})
    return splits


def _spaces(context: RunContext, estimators_given: bool) -> dict[str, Space]:
    by_base: dict[str, list[str]] = defaultdict(list)
    for spec in variant_specs(context, context.machines[0]):
        by_base[split_variant(spec)[0]].append(spec)
    spaces: dict[str, Space] = {}
    for specs in by_base.values():
        space = Space(context, specs, context.sweep.estimators if estimators_given else None)
        if spaces.setdefault(space.family, space) is not space:
            raise UserError(f"Two different matchers are called {space.family!r}. Give each class a `name` of its own.")
    check_precisions(context.sweep, context.machines[0], [space.default for space in spaces.values()])
    if not spaces:
        raise UserError("There is no matcher to tune. Name your own by its code, as file.py:Class.")
    return spaces


def _run(
    context: RunContext,
    spaces: dict[str, Space],
    tuning: Tuning,
    splits: dict[str, Split],
    start_s: float,
    budget_s: float,
    seed: int,
) -> Tuning:
    reporter, limits, angle = context.reporter, tuning.limits, tuning.angle
    searched = [(task, splits[name].search) for name, task in context.tasks.items()]
    course = course_of(searched, max(LEAST_OF_A_TASK, SEARCH_PAIRS // len(splits)), np.random.default_rng(seed))
    path = checkpoint_path(context, spaces, limits.by_cost(), angle, seed)
    saved = read_checkpoint(path)
    if saved.attempts:
        reporter.note(f"Going on from {len(saved.attempts):,} candidates of an earlier search.")
    start_s -= saved.spent_s
    impatient = replace(context, sweep=replace(context.sweep, timeout=max(HUNG_S, HUNG_SHARE * budget_s)))
    search = Search(
        impatient, spaces, limits, course, angle, budget_s, np.random.default_rng([seed, len(saved.attempts)])
    )
    finals, end_s = Finals(context, search, limits, angle, budget_s), start_s + budget_s
    shown_s, saved_s = start_s, time.monotonic()

    def search_end_s() -> float:
        if not search.standings.leader and all(each.state == "racing" for each in search.attempts.values()):
            return end_s + budget_s  # rather late than without any answer
        return max(end_s - finals.reserve_s(), start_s + LEAST_SEARCH * budget_s)

    def show_progress(what: str = "") -> None:
        nonlocal shown_s, saved_s
        now_s, leader = time.monotonic(), search.standings.leader
        best = leader and f"Best so far: AUC {leader.auc:.1f} in {leader.ms:,.1f} ms, {search.name(leader)}"
        reporter.working_on(what or best or "")
        reporter.advance(min(now_s, end_s) - min(shown_s, end_s))
        shown_s = now_s
        if now_s > saved_s + SAVE_EVERY_S:
            write_checkpoint(path, search.attempts.values(), (saved_s := now_s) - start_s)

    reporter.start("Tuning", budget_s)
    try:
        stored = {each.candidate: each for each in stored_attempts(context, spaces, limits, course, angle)}
        known = {
            each.candidate: each
            for each in saved.attempts
            if spaces[each.candidate.family].resolve(each.candidate.settings)
        }
        search.restore((known | stored).values())
        search.run(search_end_s, show_progress)
        search.rest()
        while finalist := finals.next(end_s):
            show_progress(f"Measuring {search.name(finalist)}")
            if not finalist.reference:  # first, so that no row is ever without its mark
                candidate = finalist.candidate
                configuration = search.screening.configuration(candidate)
                for record in tuned_records(context, splits, configuration, candidate.estimator, None):
                    context.results.study.put(record)
            finals.measure(finalist)
        tuning = conclude(tuning, search, finals, splits)
    except KeyboardInterrupt as interrupt:
        search.rest()
        write_checkpoint(path, search.attempts.values(), time.monotonic() - start_s)
        raise TuningInterrupted(so_far(tuning, search)) from interrupt
    finally:
        search.rest()
    write_checkpoint(path, search.attempts.values(), 0)
    _require_a_result(search, tuning)
    return tuning


def _require_a_result(search: Search, tuning: Tuning) -> None:
    """Where nothing was measured for another reason than the limits."""
    attempts = search.attempts.values()
    if tuning.front or any(attempt.state == "over a limit" for attempt in attempts):
        return
    if slow := [search.screening.finalist_s(each) for each in attempts if each.state == "over the budget"]:
        needed = math.ceil(min(slow) / FINALIST_SHARE / 60)
        raise UserError(f"No candidate can be measured on all pairs in this time. Give --minutes {needed} or more.")
    for family, failure in search.screening.first_failures.items():
        raise UserError(f"No candidate ran. {family} failed: {failure}")
    raise UserError("The time was up before any candidate had been tried on all its pairs. Give more --minutes.")
