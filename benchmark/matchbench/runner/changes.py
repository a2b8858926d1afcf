"""Compares the matchers of a run with those in the study, also where a user's code and settings look the same."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.files import has_hash
from matchbench.geometry.arrays import Floats
from matchbench.matchers.interface import ResolvedMatcher, same_points
from matchbench.matchers.settings import split_variant
from matchbench.records.matcher import MatcherInfo
from matchbench.runner.machines import Machine, accuracy_lock
from matchbench.runner.matching import MatchJob, PairFiles, sample_of
from matchbench.runner.sweep import RESOLUTIONS
from matchbench.runner.trials import RunContext, Trial
from matchbench.study.points import read_points
from matchbench.study.schema import KnownPair, Matches, Origin, Unit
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
    found, named, checked = MatcherChanges({}, set(), set(), set()), set[tuple[str, str]](), set[str]()
    for (machine, _), matcher in {(t.machine, t.matcher.info.identity): t.matcher for t in trials}.items():
        info = matcher.info
        if found.by_name.setdefault(info.name, matcher).info.identity != info.identity:
            raise UserError(
                f"Two different matchers are called {info.name!r}. Give each class a `name` of its own, and every "
                "machine the same checkpoints."
            )
        if (source := (info.family, matcher.spec)) not in named:
            named.add(source)
            _refuse_namesake(context, matcher)
        if info.name in results.matchers and results.matchers[info.name].identity != info.identity:
            note(f"{info.name} has changed (its code, settings or checkpoints), so its earlier rows are stale.")
        if info.identity in found.changed:
            continue
        first_of_family = info.family not in checked
        checked.add(info.family)
        try:
            if change := _hidden_change(context, machine, matcher, first_of_family):
                cause, identities = change
                if identities == {info.identity} and first_of_family:
                    checked.remove(info.family)  # it was found before the rest of the family was looked at
                found.changed.update(identities)
                which = info.name if identities == {info.identity} else f"{info.family} and its variants"
                note(f"The earlier rows of {which} are stale: {cause}.")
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
        np.save(files[-1], resize(picture, origin.resolution, task.sizing))
    try:
        [[matched]] = lane.run(MatchJob((matcher,), origin.precision, machine.device, (PairFiles(pair, *files),)))
    finally:
        lane.rest()
    return matched.points


def remember_pair(context: RunContext, machine: Machine, matcher: ResolvedMatcher, origin: Origin) -> None:
    """Keeps a sample of one pair's correspondences, by which a later run notices a change in the matcher."""
    study, task = context.results.study, context.tasks[origin.task]
    origin, pair = origin.model_copy(update={"pairs_digest": task.pairs_digest}), task.resource_pairs[0]
    known = study.known_pair(origin.matcher_identity)
    # The plan has checked the hash of every image that is here.
    if matcher.info.builtin or (known and _files_to_repeat(context, machine, matcher, known.origin, known.pair)):
        return
    with suppress(WorkerFailure), accuracy_lock(context.sweep, context.reporter.note):
        points = match_again(context, machine, matcher, origin, pair)
        study.set_known_pair(KnownPair(origin=origin, pair=pair, count=len(points), sample=sample_of(points).tolist()))


def _refuse_namesake(context: RunContext, matcher: ResolvedMatcher) -> None:
    """Another class of the same name must not pass for an edit, which would make the first one's rows stale."""
    results, inputs = context.results, matcher.inputs
    if not inputs or matcher.info.builtin or context.sweep.redo:
        return
    for stored in _family(context, matcher):
        if stored.revision == matcher.info.revision and stored.name != matcher.info.name:
            continue
        if known := results.study.inputs(stored):
            other = (known.file, known.class_name) != (inputs.file, inputs.class_name) and Path(known.file).exists()
        else:
            other = split_variant(stored.spec)[0] != split_variant(matcher.info.spec)[0]
        if (
            other
            and stored.identity != matcher.info.identity
            and any(u.status == "ok" for u in _units(context, stored))
        ):
            where = f"{known.file}:{known.class_name}" if known else stored.spec
            raise UserError(
                f"The study already has another matcher called {stored.family!r}, from {where}. To keep both, give "
                f'{inputs.class_name} a name of its own (name = "..."). To replace the earlier one, add --redo.'
            )


def _family(context: RunContext, matcher: ResolvedMatcher) -> list[MatcherInfo]:
    return [stored for stored in context.results.matchers.values() if stored.family == matcher.info.family]


def _units(context: RunContext, info: MatcherInfo) -> list[Unit]:
    return context.results.units_by_identity.get(info.identity, [])


def _hidden_change(
    context: RunContext, machine: Machine, matcher: ResolvedMatcher, first_of_family: bool
) -> tuple[str, set[str]] | None:
    """What has changed for a user's matcher since results were stored, and for which identities."""
    results, info = context.results, matcher.info
    if not matcher.inputs or info.builtin:
        return None
    if has_units := bool(_units(context, info)):
        stored, known = results.matchers.get(info.name), results.study.inputs(info)
        if stored and stored.identity == info.identity and not stored.is_same(info):
            return "its checkpoints have been exchanged", {info.identity}
        for file in known.changed_files() if known and known.file == matcher.inputs.file else ():
            return f"it reads {file}, which has changed", {info.identity}

    @cache
    def variants() -> list[MatcherInfo]:
        same_code = [v for v in _family(context, matcher) if v.revision == info.revision and _units(context, v)]
        return same_code + [info] * has_units

    # The cause of what follows cannot be tied to one variant.
    measured = matcher if has_units else None
    if first_of_family:
        for known in filter(None, map(results.study.inputs, variants())):
            for name in known.changed_variables():
                return f"it reads the variable {name}, which has changed", {v.identity for v in variants()}
        measured = measured or next(_resolved(machine, matcher, variants()), None)
    if measured and _gives_other_points(context, machine, measured):
        return "a stored pair now gives other correspondences", {v.identity for v in variants()}
    return None


def _resolved(machine: Machine, matcher: ResolvedMatcher, variants: list[MatcherInfo]) -> Iterator[ResolvedMatcher]:
    """Those of its stored variants that can be run from their names."""
    for stored in variants:
        with suppress(UserError):
            variant = machine.resolve(matcher.spec + stored.name.removeprefix(stored.family))
            if variant.info.identity == stored.identity:
                yield variant


def _gives_other_points(context: RunContext, machine: Machine, matcher: ResolvedMatcher) -> bool:
    """Compiled libraries, helper programs and files that Python does not open show only in the results."""
    for origin, pair, count, sample in _known_pairs(context, machine, matcher):
        with accuracy_lock(context.sweep, context.reporter.note):
            now = match_again(context, machine, matcher, origin, pair)
            if len(now) == count and same_points(sample_of(now), sample):
                return False
            # A difference means nothing for a matcher that never gives the same result twice.
            return same_points(now, match_again(context, machine, matcher, origin, pair))
    return False


def _known_pairs(
    context: RunContext, machine: Machine, matcher: ResolvedMatcher
) -> Iterator[tuple[Origin, int, int, Floats]]:
    """Each with the number and a sample of its correspondences."""
    study = context.results.study
    stored = [unit for unit in _units(context, matcher.info) if isinstance(unit, Matches) and unit.file and unit.whole]
    # The sweep's highest resolution is the likeliest to show a changed limit on keypoints or matches.
    most = max(context.sweep.resolutions or RESOLUTIONS)
    for unit in sorted(stored, key=lambda u: (u.origin.resolution > most, abs(u.origin.resolution - most))):
        if _is_comparable(context, machine, matcher, unit.origin, 0):
            with suppress(DamagedFile):
                study.check_points(unit)
                [(_, points)] = read_points(study.points_path(str(unit.file)), [0])
                yield unit.origin, 0, len(points), sample_of(points)
    known = study.known_pair(matcher.info.identity)
    if known and _is_comparable(context, machine, matcher, known.origin, known.pair):
        yield known.origin, known.pair, known.count, np.reshape(known.sample, (-1, 4))


def _is_comparable(context: RunContext, machine: Machine, matcher: ResolvedMatcher, origin: Origin, pair: int) -> bool:
    """Whether this pair can be matched again as it was."""
    files = _files_to_repeat(context, machine, matcher, origin, pair)
    return bool(files) and all(has_hash(path, sha256) for path, sha256 in files.items())


def _files_to_repeat(
    context: RunContext, machine: Machine, matcher: ResolvedMatcher, origin: Origin, pair: int
) -> dict[Path, str]:
    """The pair's images, with the hashes that they should have. Empty if one is absent, or all else is not equal."""
    task = context.tasks.get(origin.task)
    if (origin.platform_identity, origin.libraries) != (machine.platform.identity, matcher.libraries):
        return {}
    if not task or origin.pairs_digest != task.pairs_digest:
        return {}
    paths = {view: context.images[task.name][view] for view in (task.pairs[pair].view0, task.pairs[pair].view1)}
    files = {view: path for view, path in paths.items() if path and path.is_file()}
    return {path: task.views[view].sha256 for view, path in files.items()} if files.keys() == paths.keys() else {}
