"""What a study's folder is for, and which of its parts stay on this machine."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from matchbench.errors import UserError
from matchbench.files import slug, write_atomic
from matchbench.study.schema import FORMAT, Matches
from matchbench.study.sealed import DamagedFile, R, read_sealed
from matchbench.tasks.manifest import Task
from matchbench.tasks.references import Reference

Kind = Literal["working", "export", "bundle"]  # a bundle is an export for resource runs
MARKER = "study.json"
LOCAL_FOLDERS = ("local", "work", "damaged")
FOLDERS = (
    *("tasks", "matchers", "platforms", "matches", "points", "scores", "resources", "tables", "images", "previews"),
    *LOCAL_FOLDERS,
)


def read_kind(root: Path) -> Kind | None:
    """None for a study of matchbench 0.1, which did not record it. Refuses a folder that this version cannot read."""
    marker = root / MARKER
    if not marker.is_file():
        raise UserError(f"{root} is not a study. `matchbench import` or `matchbench demo` makes one.")
    try:
        content = json.loads(marker.read_bytes())
        version = int(content["format"])
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise DamagedFile(marker, f'it should read {{"format": {FORMAT}}}') from error
    if version != FORMAT:
        raise UserError(f"{root} has study format {version}, and this matchbench reads {FORMAT}. Upgrade it.")
    kind: Kind | None = content.get("kind")
    if kind not in (None, *get_args(Kind)):
        raise DamagedFile(marker, f"its kind should be one of {', '.join(get_args(Kind))}")
    return kind


def write_kind(root: Path, kind: Kind) -> None:
    """An export also tells git to ignore what a run or an import leaves in it."""
    if kind != "working":
        ignore = root / ".gitignore"
        lines = ignore.read_bytes().splitlines() if ignore.is_file() else []
        lines += [f"/{name}".encode() for name in (".lock", *LOCAL_FOLDERS)]
        write_atomic(ignore, b"".join(line + b"\n" for line in dict.fromkeys(lines)))
    write_atomic(root / MARKER, f"{json.dumps({'format': FORMAT, 'kind': kind})}\n".encode())


def infer_kind(root: Path) -> Kind:
    """An export lacks poses, images or correspondences, and no task was imported into it."""
    tasks = _sound(root / "tasks", Task)
    with_poses = [task for task in tasks if isinstance(task.reference, Reference)]
    if any(task.private or (root / "local" / f"{slug(task.name)}.json").exists() for task in with_poses):
        return "working"
    images = {path.name for path in root.glob("images/*")}
    all_images = all(view.sha256 in images for task in tasks for view in task.views)
    if all_images and all(matches.whole for matches in _sound(root / "matches", Matches)):
        return "working"
    return "export" if (root / "scores").exists() or (root / "previews").exists() else "bundle"


def check_outside_studies(path: Path) -> None:
    """Refuses an output folder among a study's own files, where whatever is written would count as damage."""
    resolved = path.resolve()
    for folder in (resolved, *resolved.parents):
        if folder.name in FOLDERS and (folder.parent / MARKER).is_file():
            raise UserError(f"{path} is among the files of the study {folder.parent}. Name a folder outside it.")


def _sound(folder: Path, kind: type[R]) -> list[R]:
    records = []
    for path in folder.glob("[!.]*.json"):
        with suppress(DamagedFile):
            records.append(read_sealed(path, kind))
    return records
