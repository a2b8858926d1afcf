"""Reduces a study to what an export holds of it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from matchbench.errors import UserError
from matchbench.files import has_hash
from matchbench.study.examples import preview_pair, shown_pairs
from matchbench.study.folder import Kind
from matchbench.study.points import read_points
from matchbench.study.previews import picture_paths, preview, put_preview, stored_pictures
from matchbench.study.results import Results, load_results
from matchbench.study.store import Study
from matchbench.study.upkeep import drop_unused_points
from matchbench.tasks.manifest import Task

STAGING_PREFIX = ".export-"


def private_tasks(studies: Iterable[Results]) -> set[str]:
    return {task.name for results in studies for task in results.tasks.values() if task.private}


def reduced_copy(
    results: Results, root: Path, kind: Kind, private: Collection[str], notify: Callable[[str], None]
) -> Results:
    """Writes a new export or bundle at `root`. `private` names the tasks to withhold."""
    copy = Study.create(root, kind)
    copy.name = results.study.name
    shown = _copy_results(results, copy, private) if kind == "export" else {}
    for task in results.tasks.values():
        copy.put(task.model_copy(update={"private": task.name in private}).published(with_names=kind == "bundle"))
        if task.name in private:
            continue
        pairs: Iterable[int] = {*task.resource_pairs, *task.tail_pairs}
        if kind == "export":
            card = preview_pair(task, [unit for unit in results.scores if unit.origin.task == task.name])
            # A rendered task goes whole, so that anyone can run on it: another machine may render other bytes.
            pairs = range(len(task.pairs)) if task.rendered else {card, *shown.get(task.name, ())}
        if absent := _copy_images(results.study, copy, task, pairs, reduce=kind == "export" and not task.rendered):
            notify(f"{results.study.name} does not hold {absent} of the images of {task.name}, so they are not copied.")
    return load_results(copy)


def withdraw_private(study: Study) -> None:
    """Removes from an export the pictures and correspondences of tasks that have become private or been replaced."""
    if study.kind == "working":
        return
    results = load_results(study.without_local())
    private = private_tasks([results])
    for matches in results.matches.values():
        if matches.file and matches.origin.task in private:
            study.put(matches.model_copy(update={"file": None}))
    drop_unused_points(load_results(results.study))
    public = {view for task in results.tasks.values() if not task.private for view in task.views}
    for path in set(stored_pictures(study)).difference(*picture_paths(study, public).values()):
        path.unlink()


def _copy_results(results: Results, copy: Study, private: Collection[str]) -> dict[str, set[int]]:
    """Returns for each task the pairs whose correspondences are kept."""
    for unit in results.rows:
        copy.put(unit)
    for tuned in results.tuned.values():
        copy.put(tuned)
    for name in {unit.origin.matcher for unit in results.rows}:
        copy.put(results.matchers[name])
    for name in {unit.origin.platform for unit in results.rows}:
        copy.put(results.platforms[name])
    by_matches, by_task = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for scores in results.scores:
        by_matches[scores.origin.key()].update(shown_pairs(scores))
    for key, pairs in by_matches.items():
        if matches := results.matches.get(key):
            file = None
            if matches.file and matches.origin.task not in private:
                results.study.check_points(matches)
                kept = dict(read_points(results.study.points_path(matches.file), sorted(pairs)))
                file = copy.put_points(kept.items())
                by_task[matches.origin.task].update(kept)
            copy.put(matches.model_copy(update={"file": file}))
    return by_task


def _copy_images(study: Study, copy: Study, task: Task, pairs: Iterable[int], reduce: bool) -> int:
    """Returns how many images the study has never held."""
    paths, absent = dict(zip(task.views, study.image_paths(task), strict=True)), 0
    for view in {view for pair in pairs for view in task.views_of(pair)}:
        path = paths[view]
        if reduce and (jpeg := preview(study, view, path)):
            put_preview(copy, view, jpeg)
        elif path is None:
            absent += 1
        elif has_hash(path, view.sha256):
            copy.bundle(view, path)
        else:
            raise UserError(f"{path} is missing or has changed. `matchbench run --images DIR` finds moved images.")
    return absent
