"""A contribution: new rows for a published study, as one zip file that holds a study without pictures or poses."""

import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from matchbench.archives import unpack
from matchbench.errors import UserError
from matchbench.files import replacing
from matchbench.study.folder import LOCAL_FOLDERS, MARKER
from matchbench.study.precedence import displaces
from matchbench.study.previews import picture_paths
from matchbench.study.reduction import private_tasks, reduced_copy
from matchbench.study.results import Results
from matchbench.study.store import Study
from matchbench.tasks.manifest import Task
from matchbench.tasks.references import Withheld

SENT = ("ok", "oom")  # other rows say more about an installation or the time allowed than about the platform


def new_rows(results: Results, published: Results, platform: str) -> Results:
    """Those that `published` lacks or has a worse one of, such as a disturbed timing."""
    known = {unit.key: unit for unit in published.rows}
    sent = [unit for unit in results.rows if unit.origin.platform == platform and unit.status in SENT]
    new = {unit.key for unit in sent if unit.key not in known or not displaces(known[unit.key], unit)}
    tasks = {unit.origin.task for unit in results.rows if unit.key in new}
    return replace(
        results,
        tasks={name: task for name, task in results.tasks.items() if name in tasks},
        stored_scores=[unit for unit in results.scores if unit.key in new],
        stored_resources=[unit for unit in results.resources if unit.key in new],
    )


def write_contribution(results: Results, file: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        copy = reduced_copy(results, root, "export", private_tasks([results]), lambda message: None)
        drop_sources(copy.study, copy.tasks.values())
        with replacing(file) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted([root / MARKER, *root.glob("*/*")]):
                archive.write(path, path.relative_to(root))


def drop_sources(export: Study, tasks: Iterable[Task]) -> None:
    """Removes these tasks' pictures and references, and keeps their correspondences. An import restores them."""
    for task in tasks:
        reference = Withheld(digest=task.reference.digest, kind=task.reference.kind)
        export.put(task.model_copy(update={"reference": reference}))
        for path in set[Path]().union(*picture_paths(export, task.views).values()):
            path.unlink()


def unpack_contribution(file: Path, folder: Path) -> Study:
    unpack(file, folder, LOCAL_FOLDERS)
    if not (folder / MARKER).is_file():
        raise UserError(
            f"{file} has no {MARKER} at its top, so `matchbench contribute` did not write it. "
            "If it holds such a file or a study, unpack it first."
        )
    study = Study(folder)
    study.name = str(file)
    return study
