"""Joins studies. Every record is checked, and nothing is written until all of them agree."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from matchbench.errors import UserError
from matchbench.files import copy_atomic
from matchbench.records.matcher import MatcherInfo
from matchbench.records.platform import Platform
from matchbench.study.contribution import unpack_contribution
from matchbench.study.differences import N, difference
from matchbench.study.folder import MARKER
from matchbench.study.precedence import displaces
from matchbench.study.reduction import STAGING_PREFIX, private_tasks, reduced_copy, withdraw_private
from matchbench.study.repair import repaired, sound_copies
from matchbench.study.results import Results, load_results, load_sound_results
from matchbench.study.schema import Matches, Resources, Scores, Slot, Tuned, Unit
from matchbench.study.staging import staging
from matchbench.study.store import StoredRecord, Study
from matchbench.study.tables import write_tables
from matchbench.study.transfer import copy_pictures, copy_points, find_pictures, find_points
from matchbench.tasks.manifest import Task
from matchbench.tasks.references import Reference

Notify = Callable[[str], None]


@dataclass
class _Union:
    """Each record, with the study that it comes from."""

    tasks: dict[str, tuple[Task, Study]] = field(default_factory=dict)
    matchers: dict[str, tuple[MatcherInfo, Study]] = field(default_factory=dict)
    platforms: dict[str, tuple[Platform, Study]] = field(default_factory=dict)
    rows: dict[tuple[Slot, str], tuple[Scores | Resources, Study]] = field(default_factory=dict)
    matches: dict[str, tuple[Matches, Study]] = field(default_factory=dict)
    tuned: dict[str, tuple[Tuned, Study]] = field(default_factory=dict)


def merge(
    studies: Sequence[str | Path], out: str | Path, prefer_first: bool = False, notify: Notify = lambda message: None
) -> Results:
    """`out` may be new, or a study to add to, which counts as the first unless it is among `studies`.

    Two different measurements of one row are refused, unless `prefer_first` says to keep the earlier study's.
    An export gains only what exporting the others would give it. Any of `studies` may be a file from `contribute`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        ordered = {
            path.resolve(): unpack_contribution(path, Path(scratch, str(index))) if path.is_file() else Study(path)
            for index, path in enumerate(map(Path, studies))
        }
        return _merge_studies(ordered, Path(out), prefer_first, notify)


def _merge_studies(ordered: dict[Path, Study], root: Path, prefer_first: bool, notify: Notify) -> Results:
    if not (root / MARKER).exists():
        return merge_results(
            [load_sound_results(study) for study in ordered.values()], root, None, prefer_first, notify
        )
    place, target = root.resolve(), Study(root)
    with ExitStack() as stack:
        if exported := target.kind != "working":
            target, staged = target.without_local(), stack.enter_context(staging(place.parent, STAGING_PREFIX))
        stack.enter_context(target.writing(notify))
        ordered = ordered | {place: target} if place in ordered else {place: target} | ordered
        loaded = [load_results(study) if study is target else load_sound_results(study) for study in ordered.values()]
        if exported:
            private = private_tasks(loaded)
            for index, (path, results) in enumerate(zip(ordered, loaded, strict=True)):
                if results.study is not target:
                    absent = notify if path.is_dir() else lambda message: None  # a contribution has no pictures
                    loaded[index] = reduced_copy(results, staged / str(index), "export", private, absent)
        return merge_results(loaded, root, target, prefer_first, notify)


def merge_results(
    studies: Sequence[Results], root: Path, target: Study | None, prefer_first: bool, notify: Notify
) -> Results:
    """`target` is one of `studies`, and the caller holds it for writing. Without one, `root` becomes a new study."""
    sources = [results for results in studies if results.study is not target]
    union, repairs = _Union(), {}
    for results in studies:
        if results.study is target:
            repairs = sound_copies(results, sources)
            results = repaired(results, sources, notify)
        _add(union, results, prefer_first, notify)
    for source in sources:  # a repaired record needs its correspondences, whether or not a row is taken from there
        for key, matches in source.matches.items():
            if target and target.path_of(matches) in repairs:
                union.matches.setdefault(key, (matches, source.study))
    points = {key: find_points(matches, studies, target) for key, (matches, _) in union.matches.items()}
    pictures = find_pictures([results.study for results in sources])

    with ExitStack() as stack:
        if not target:
            target = Study.create(root)
            stack.enter_context(target.writing(notify))
        _write_tasks(union, [results.study for results in sources], target)
        copy_pictures(pictures, target)
        for damaged, copy in repairs.items():
            notify(f"{damaged} was damaged, and is replaced by a sound copy.")
            if damaged.parent.name != "tasks":  # those are written above
                copy_atomic(copy, damaged)
        _write_results(union, points, target)
        withdraw_private(target)
        merged = load_results(target)
        write_tables(merged)
    return merged


def _add(union: _Union, results: Results, prefer_first: bool, notify: Notify) -> None:
    study = results.study
    for task in results.tasks.values():
        held, holder = _agreed(union.tasks, task, study)
        fuller = task if isinstance(task.reference, Reference) > isinstance(held.reference, Reference) else held
        union.tasks[task.name] = fuller.model_copy(update={"private": held.private or task.private}), holder
    for matcher in results.matchers.values():
        _agreed(union.matchers, matcher, study)
    for platform in results.platforms.values():
        _agreed(union.platforms, platform, study)
    for tuned in results.tuned.values():
        union.tuned.setdefault(tuned.name, (tuned, study))
    for unit in results.rows:
        if rival := _take(union, results, unit):
            origin = unit.origin
            clash = f"{rival.name} and {study.name} hold different {unit.folder} for {origin.slot} ({origin.platform})"
            if not prefer_first:
                raise UserError(
                    f"{clash}. Nothing was merged. To keep both, measure under another --platform name; "
                    f"to keep those of {rival.name}, add --prefer-first."
                )
            notify(f"{clash}; those of {rival.name} are kept.")


def _take(union: _Union, results: Results, unit: Scores | Resources) -> Study | None:
    """Adds a row to the union, or returns the earlier study that has another result for it."""
    study, key = results.study, unit.origin.key()
    held, holder = union.rows.get(_row(unit), (None, None))
    wanted = not held or not displaces(held, unit)  # studies have no order in time, so only a better unit wins
    if held and not wanted and displaces(unit, held) and unit.settled and _figures(held) != _figures(unit):
        return holder
    if isinstance(unit, Scores) and (matches := results.matches.get(key)):
        rival, rival_holder = union.matches.get(key, (None, None))
        if rival and rival.points and matches.points != rival.points:  # scores must not outlive their matches
            return rival_holder if wanted and unit.status == "ok" else None
        if (not displaces(rival, matches) or (matches.file and matches.whole > rival.whole)) if rival else wanted:
            union.matches[key] = matches, study
    if isinstance(held, Resources) and isinstance(unit, Resources) and _figures(held) == _figures(unit):
        if (fuller := held.with_pose_times(unit.measurement.pose_times, replace=False)) != held:
            union.rows[_row(unit)] = fuller, study
    elif wanted:
        union.rows[_row(unit)] = unit, study
    return None


def _row(unit: Scores | Resources) -> tuple[Slot, str]:
    return unit.origin.slot, unit.estimator.label if isinstance(unit, Scores) else unit.protocol


def _agreed(held: dict[str, tuple[N, Study]], record: N, study: Study) -> tuple[N, Study]:
    first, holder = held.setdefault(record.name, (record, study))
    if unlike := difference(first, record):
        raise UserError(f"{holder.name} and {study.name} cannot be merged: {unlike}")
    return first, holder


def _figures(unit: Unit) -> object:
    if isinstance(unit, Resources):
        return unit.status, unit.measurement.model_copy(update={"pose_times": {}})  # more may be timed later
    return unit.model_dump(include={"status", *Scores.COLUMNS})


def _write_tasks(union: _Union, sources: list[Study], target: Study) -> None:
    for task, _ in union.tasks.values():
        target.put(task)
        folders = (study.image_folder(task.name) for study in (target, *sources) if target.kind == "working")
        if folder := next((folder for folder in folders if folder and folder.is_dir()), None):
            target.set_image_folder(task.name, folder)


def _write_results(union: _Union, points: dict[str, dict[str, Path]], target: Study) -> None:
    """What a record refers to is written before it, so that an interrupted merge leaves a study that opens."""
    records: list[tuple[StoredRecord, Study]] = [*union.matchers.values(), *union.platforms.values()]
    records += union.tuned.values()
    for record, study in records:
        if study is not target or not target.path_of(record).exists():
            target.put(record)
    for matcher, study in union.matchers.values():
        if target.kind == "working" and not target.inputs(matcher) and (inputs := study.inputs(matcher)):
            target.set_inputs(matcher, inputs)
    for key, (matches, study) in union.matches.items():
        copied = copy_points(matches, points[key], target)
        if study is not target or copied != matches:
            target.put(copied)
    for unit, study in union.rows.values():
        if study is not target or isinstance(unit, Resources):  # it may have gained the times of more estimators
            target.put(unit)
    for shown in load_results(target).rows:  # a newer row that lost by --prefer-first would hide the chosen one
        chosen, _ = union.rows.get(_row(shown), (shown, target))
        if shown.key != chosen.key and displaces(chosen, shown):
            target.path_of(shown).unlink()
