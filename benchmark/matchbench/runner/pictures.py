"""Finds a task's image files, checks them, and resizes each once for all matchers."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np

from matchbench.errors import UserError
from matchbench.files import has_hash, slug
from matchbench.study.store import Study
from matchbench.tasks.images import decode, resize
from matchbench.tasks.manifest import Pair, Task


def views_in(task: Task, pairs: Iterable[int]) -> set[int]:
    return {view for pair in pairs for view in (task.pairs[pair].view0, task.pairs[pair].view1)}


def find_image_folder(task: Task, under: Path) -> Path | None:
    """The folder, at or below `under`, in which an image that every run needs has its name and its hash."""
    view, _ = task.views_of(task.resource_pairs[0])
    for path in chain([under / view.name], under.rglob(glob.escape(view.name))):
        if has_hash(path, view.sha256):
            return path.parents[len(PurePosixPath(view.name).parts) - 1]
    return None


def check_images(task: Task, paths: list[Path | None], needed: set[int]) -> None:
    """Refuses a file that has changed since the import, and the absence of one that is `needed`."""

    def fault(view: int) -> str | None:
        path = paths[view]
        if path and path.is_file():
            return None if has_hash(path, task.views[view].sha256) else f"{path} has changed since the import"
        return f"{path or task.views[view].name} is missing" if view in needed else None

    with ThreadPoolExecutor() as pool:
        faults = list(dict.fromkeys(filter(None, pool.map(fault, range(len(paths))))))
    if faults:
        more = f"; and so on for {len(faults) - 3} more" if len(faults) > 3 else ""
        raise UserError(
            f"In the task {task.name!r}, {'; '.join(faults[:3])}{more}. If the images have moved, name their folder "
            "with --images DIR. To use changed images, import the task again with --replace."
        )


@dataclass(frozen=True)
class Pictures:
    folder: Path

    def path(self, view: int, resolution: int) -> Path:
        return self.folder / f"{view}-{resolution}.npy"

    def of_pair(self, pair: Pair, resolution: int) -> tuple[Path, Path]:
        return self.path(pair.view0, resolution), self.path(pair.view1, resolution)


@contextmanager
def resized_pictures(
    study: Study, task: Task, paths: list[Path | None], wanted: Mapping[int, Iterable[int]], mosaic: bool = False
) -> Iterator[Pictures]:
    """Keeps the `wanted` resolutions of each view on disk, where any worker can read them."""
    pictures = Pictures(study.work / "pictures" / slug(task.name))
    pictures.folder.mkdir(parents=True, exist_ok=True)

    def write(view: int) -> None:
        path = paths[view]
        assert path
        picture = decode(path, task.views[view].decoding, mosaic)
        if picture.size != task.views[view].size:
            raise UserError(f"{path} does not have the size that the task {task.name!r} lists for it.")
        for resolution in wanted[view]:
            np.save(pictures.path(view, resolution), resize(picture, resolution, task.sizing))

    try:
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # a 100-megapixel picture takes 400 MB
            list(pool.map(write, wanted))
        yield pictures
    finally:
        shutil.rmtree(pictures.folder, ignore_errors=True)
