"""Compares the matchers of a run with those in the study, also where a user's code and settings look the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.files import has_hash
from matchbench.geometry.arrays import Floats
from matchbench.matchers.interface import ResolvedMatcher, same_points
from matchbench.runner.machines import Machine, accuracy_lock
from matchbench.runner.matching import MatchJob, PairFiles
from matchbench.runner.sweep import RESOLUTIONS
from matchbench.runner.trials import RunContext, Trial
from matchbench.study.points import read_points
from matchbench.study.schema import Matches, Origin
from matchbench.study.sealed import DamagedFile
from matchbench.tasks.images import decode, resize
from matchbench.workers.failures import WorkerFailure


@dataclass(frozen=True)
class MatcherChanges:
    by_name: dict[str, ResolvedMatcher]  # those of the run
    changed: set[str]  # identities under which one of them now behaves otherwise
    failing: set[str]  # names of those that fail on a stored pair; another attempt will report why
    edited: set[str]  # identities of other matchers, whose files have changed


def find_changes(trials: Sequence[Trial], context: RunContext) -> MatcherChanges:
    results, note = context.results, context.reporter.note
    found = MatcherChanges({}, set(), set(), set())
    for (machine, _), matcher in {(t.machine, t.matcher.info.identity): t.matcher for t in trials}.items():
        info = matcher.info
        if found.by_name.setdefault(info.name, matcher).info.identity != info.identity:
            raise UserError(
                f"Two different matchers are called {info.name!r}. Give each class a `name` of its own, and every "
                "machine the same checkpoints."
            )
        if info.name in results.matchers and results.matchers[info.name].identity != info.identity:
            _refuse_namesake(context, matcher)
            note(f"{info.name} has changed (its code, settings or checkpoints), so its earlier rows are stale.")
        try:
            if info.identity not in found.changed and (change := _hidden_change(context, machine, matcher)):
                found.changed.add(info.identity)
                note(f"The earlier rows of {info.name} are stale: {change}.")
        except WorkerFailure:
            found.failing.add(info.name)
    for name, info in results.matchers.items():
        if name not in found.by_name and info.identity in results.edited:
            found.edited.add(info.identity)
            note(f"The rows of {name} are stale, and leave the tables: {results.edited[info.identity]} has changed.")
    return found


def match_again(context: RunContext, machine: Machine, matcher: ResolvedMatcher, origin: Origin, pair: int) -> Floats:
    """As the first pair of a fresh process. Hold `accuracy_lock`."""
    task, lane, files = context.tasks[origin.task], machine.lanes()[0], []
    for view in (task.pairs[pair].view0, task.pairs[pair].view1):
        files.append(context.scratch / f"{view}.npy")
        picture = decode(Path(str(context.images[task.name][view])), task.views[view].decoding)
        np.save(files[-1], resize(picture, origin.resolution))
    try:
        [[matched]] = lane.run(MatchJob((matcher,), origin.precision, machine.device, (PairFiles(pair, *files),)))
    finally:
        lane.rest()
    return matched.points


def _refuse_namesake(context: RunContext, matcher: ResolvedMatcher) -> None:
    """Another class of the same name must not pass for an edit, which would make the first one's rows stale."""
    results, inputs = context.results, matcher.inputs
    stored = results.matchers[matcher.info.name]
    if not inputs or context.sweep.redo:
        return
    if known := results.study.inputs(stored):
        other = (known.file, known.class_name) != (inputs.file, inputs.class_name) and Path(known.file).exists()
    else:
        other = stored.spec != matcher.info.spec
    if other and any(unit.status == "ok" and unit.origin.matcher == stored.name for unit in results.stored_units):
        where = f"{known.file}:{known.class_name}" if known else stored.spec
        raise UserError(
            f"The study already has another matcher called {stored.name!r}, from {where}. To keep both, give "
            f'{inputs.class_name} a name of its own (name = "..."). To replace the earlier one, add --redo.'
        )


def _hidden_change(context: RunContext, machine: Machine, matcher: ResolvedMatcher) -> str | None:
    """What has changed for a user's matcher since results were stored under its identity."""
    results, info = context.results, matcher.info
    if not matcher.inputs:
        return None
    if not (units := [unit for unit in results.stored_units if unit.origin.matcher_identity == info.identity]):
        return None
    stored, known = results.matchers.get(info.name), results.study.inputs(info)
    if stored and stored.identity == info.identity and not stored.is_same(info):
        return "its checkpoints have been exchanged"
    if known:
        files = known.changed_files() if known.file == matcher.inputs.file else []
        for name in (*files, *(f"the variable {name}" for name in known.changed_variables())):
            return f"it reads {name}, which has changed"
    # Compiled libraries, helper programs and files that Python does not open show only in the results.
    comparable = [
        unit
        for unit in units
        if isinstance(unit, Matches) and unit.file and unit.whole and _has_first_pair(context, unit.origin)
        if (unit.origin.platform_identity, unit.origin.libraries) == (machine.platform.identity, matcher.libraries)
    ]
    # The sweep's highest resolution is the likeliest to show a changed limit on keypoints or matches.
    most = max(context.sweep.resolutions or RESOLUTIONS)
    for unit in sorted(comparable, key=lambda u: (u.origin.resolution > most, abs(u.origin.resolution - most))):
        try:
            results.study.check_points(unit)
            [(_, points)] = read_points(results.study.points_path(str(unit.file)), [0])
        except DamagedFile:
            continue
        with accuracy_lock(context.sweep, context.reporter.note):
            now = match_again(context, machine, matcher, unit.origin, 0)
            # A difference means nothing for a matcher that never gives the same result twice.
            if same_points(now, points) or not same_points(now, match_again(context, machine, matcher, unit.origin, 0)):
                return None
        return "a stored pair now gives other correspondences"
    return None


def _has_first_pair(context: RunContext, origin: Origin) -> bool:
    task = context.tasks.get(origin.task)
    if not task or task.pairs_digest != origin.pairs_digest:
        return False
    paths = {view: context.images[task.name][view] for view in (task.pairs[0].view0, task.pairs[0].view1)}
    return all(path and has_hash(path, task.views[view].sha256) for view, path in paths.items())
