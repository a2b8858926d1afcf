"""Small copies of a study: one to publish, or one to carry to a board for resource runs."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from matchbench.errors import UserError
from matchbench.study.differences import difference
from matchbench.study.folder import MARKER, Kind, check_outside_studies
from matchbench.study.merge import merge_results
from matchbench.study.previews import picture_paths
from matchbench.study.reduction import STAGING_PREFIX, private_tasks, reduced_copy
from matchbench.study.results import Results, load_results, load_sound_results
from matchbench.study.staging import staging
from matchbench.study.store import Study
from matchbench.study.tables import write_tables
from matchbench.study.upkeep import drop_unused_points
from matchbench.tasks.manifest import Task

KINDS = {"working": "a study to work in", "export": "an export to publish", "bundle": "a bundle for resource runs"}
Notify = Callable[[str], None]


def export(
    study: str | Path, out: str | Path, for_resources: bool = False, notify: Notify = lambda message: None
) -> Results:
    """A new export appears whole or not at all. An existing one is updated, and keeps the rows that only it holds."""
    results, out = load_sound_results(Study(Path(study))), Path(os.path.abspath(out))  # noqa: PTH100 (links stay)
    kind: Kind = "bundle" if for_resources else "export"
    check_outside_studies(out)
    with staging(out.parent, STAGING_PREFIX) as folder:
        if (out / MARKER).exists():
            _update(results, Study(out).without_local(), kind, folder / "study", notify)
        elif out.is_file() or any(out.glob("*")):
            raise UserError(f"{out} is neither empty nor an export. Name a new folder.")
        else:
            write_tables(reduced_copy(results, folder / "study", kind, private_tasks([results]), notify))
            if out.exists():
                out.rmdir()
            (folder / "study").rename(out)
    exported = load_results(Study(out).without_local())
    for task in exported.tasks.values():
        notify(_contents(exported.study, task))
    return exported


def _update(results: Results, target: Study, kind: Kind, staged: Path, notify: Notify) -> None:
    if target.kind != kind:
        raise UserError(f"{target.root} is {KINDS[target.kind]}, and cannot become {KINDS[kind]}. Name a new folder.")
    with target.writing(notify):
        held = load_results(target)
        copy = reduced_copy(results, staged, kind, private_tasks([results, held]), notify)
        updated = _redefined(held, copy, results.study)
        merged = merge_results([copy, updated], target.root, target, True, notify)
        if stale := len(held.rows) - len(updated.rows):
            notify(f"{stale} of the export's rows are stale in {results.study.name}, so the export drops them too.")
        _drop_superseded(merged, results.study)


def _redefined(held: Results, copy: Results, source: Study) -> Results:
    """The export's results under the source's definitions. Refuses to make stale a row that the source never had."""
    updated = replace(
        held,
        tasks=held.tasks | copy.tasks,
        matchers=held.matchers | copy.matchers,
        platforms=held.platforms | copy.platforms,
    )
    kept = {unit.key for unit in updated.rows}
    for unit in held.rows:
        if unit.key not in kept and not source.path_of(unit).exists():
            origin = unit.origin
            unlike = (
                difference(held.tasks[origin.task], updated.tasks[origin.task])
                or difference(held.matchers[origin.matcher], updated.matchers[origin.matcher])
                or difference(held.platforms[origin.platform], updated.platforms[origin.platform])
            )
            raise UserError(
                f"Only {held.study.root} holds {origin.slot} ({origin.platform}), and the update would lose it: "
                f"{unlike} Nothing was changed. You can also export to a new folder."
            )
    return updated


def _drop_superseded(merged: Results, source: Study) -> None:
    """Removes the units that no row shows any more, if the source still has them."""
    shown = {unit.key for unit in merged.rows} | {unit.origin.key() for unit in merged.scores}
    for unit in (*merged.stored_scores, *merged.stored_resources, *merged.matches.values()):
        if unit.key not in shown and source.path_of(unit).exists():
            merged.study.path_of(unit).unlink()
    drop_unused_points(load_results(merged.study))


def _contents(study: Study, task: Task) -> str:
    """A sentence on which of a task's pictures the export holds."""
    if task.private:
        withheld = f"{task.name} is private, so its images, correspondences, calibration and poses stay behind."
        names = ", ".join(sorted({view.name for view in task.resource_views}))
        copy_them = f"\nCopy these yourself, and name their folder with --images: {names}"
        return withheld + copy_them * (study.kind == "bundle")
    held = [paths for paths in picture_paths(study, task.views).values() if paths]
    whole = sum(paths[0].parent.name == "images" for paths in held)
    form = "in full" if whole else "as reduced copies"
    return f"{task.name}: the export holds {whole or len(held)} of its {len(set(task.views))} pictures, {form}."
