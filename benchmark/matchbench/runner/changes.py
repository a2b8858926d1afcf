"""Notices that a user's matcher has changed although its code, settings and checkpoints look the same."""

import tempfile
from pathlib import Path

import numpy as np

from matchbench.files import has_hash
from matchbench.geometry.arrays import Floats
from matchbench.matchers.interface import ResolvedMatcher, same_points
from matchbench.runner.machines import Machine
from matchbench.runner.matching import MatchJob, PairFiles
from matchbench.runner.options import RESOLUTIONS
from matchbench.runner.plan import Plan
from matchbench.study.points import read_points
from matchbench.study.results import Results
from matchbench.study.schema import Matches, Origin
from matchbench.study.sealed import DamagedFile
from matchbench.tasks.images import decode, resize


def find_change(plan: Plan, results: Results, machine: Machine, matcher: ResolvedMatcher) -> str | None:
    """Says what has changed since the stored results were measured. It raises WorkerFailure if the matcher fails."""
    info = matcher.info
    units = [unit for unit in results.stored_units if unit.origin.matcher_identity == info.identity]
    if not units or not matcher.inputs:
        return None
    stored, known = results.matchers.get(info.name), plan.study.inputs(info)
    if stored and stored.identity == info.identity and not stored.is_same(info):
        return "its checkpoints have been exchanged"
    if known:
        files = known.changed_files() if known.file == matcher.inputs.file else []
        for name in (*files, *(f"the variable {name}" for name in known.changed_variables())):
            return f"it reads {name}, which has changed"
    # Compiled libraries, helper programs and files out of Python's sight show only in the results.
    here = machine.platform.identity, matcher.libraries
    comparable = [
        unit
        for unit in units
        if isinstance(unit, Matches) and unit.file and unit.whole
        if (unit.origin.platform_identity, unit.origin.libraries) == here and _has_pair(plan, unit.origin, 0)
    ]
    # The highest resolution is the likeliest to meet a changed limit; a sweep need not pay for one above its own.
    most = max(plan.sweep.resolutions or RESOLUTIONS)
    for unit in sorted(comparable, key=lambda u: (u.origin.resolution > most, abs(u.origin.resolution - most))):
        try:
            plan.study.check_points(unit)
            [(_, points)] = read_points(plan.study.points_path(str(unit.file)), [0])
        except DamagedFile:
            continue
        now = match_again(plan, machine, matcher, unit.origin, 0)
        # A matcher that never gives the same twice shows nothing in this way, and its rows say that it does not.
        if not same_points(now, points) and same_points(now, match_again(plan, machine, matcher, unit.origin, 0)):
            return "a stored pair now gives other correspondences"
        break
    return None


def match_again(plan: Plan, machine: Machine, matcher: ResolvedMatcher, origin: Origin, pair: int) -> Floats:
    """As the first pair of a fresh process. Hold `accuracy_lock`."""
    task, lane = plan.tasks[origin.task], machine.lanes()[0]
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for view in (task.pairs[pair].view0, task.pairs[pair].view1):
            files.append(Path(folder, f"{view}.npy"))
            picture = decode(Path(str(plan.images[task.name][view])), task.views[view].decoding)
            np.save(files[-1], resize(picture, origin.resolution))
        try:
            [matched] = lane.run(MatchJob(matcher, origin.precision, machine.device, (PairFiles(pair, *files),)))
        finally:
            lane.rest()
    return matched.points


def _has_pair(plan: Plan, origin: Origin, pair: int) -> bool:
    task = plan.tasks.get(origin.task)
    if not task or task.pairs_digest != origin.pairs_digest:
        return False
    paths = {view: plan.images[task.name][view] for view in (task.pairs[pair].view0, task.pairs[pair].view1)}
    return all(path and has_hash(path, task.views[view].sha256) for view, path in paths.items())
