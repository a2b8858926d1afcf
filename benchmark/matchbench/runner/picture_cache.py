"""Keeps some pairs' pictures on disk for a search, which comes back to the same few at many resolutions."""

import shutil
import threading
import time
from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image

from matchbench.files import slug
from matchbench.runner.matching import PairFiles
from matchbench.runner.trials import RunContext
from matchbench.tasks.images import decode
from matchbench.tasks.manifest import Task

MAX_BYTES = 1 << 30  # of the resized pictures
KEPT_PIXELS = 2048  # a larger picture is reduced once, which changes its resized copies by a grey level or two


class PictureCache:
    """Any thread may call `files`."""

    def __init__(self, context: RunContext) -> None:
        self._context, self._folder = context, context.results.study.work / "pictures" / ".search"
        self._bytes: dict[int, int] = {}  # for each resolution, the last used last
        self._lock = threading.Lock()
        self.decoding_s: list[float] = []  # of each image so far
        self.clear()

    def files(self, task: Task, pair: int, resolution: int) -> PairFiles:
        geometry, views = task.geometry(pair, resolution), task.pairs[pair]
        with self._lock:
            self._bytes[resolution] = self._bytes.pop(resolution, 0)
            return PairFiles(
                pair,
                self._resized(task, views.view0, resolution, (geometry.camera0.width, geometry.camera0.height)),
                self._resized(task, views.view1, resolution, (geometry.camera1.width, geometry.camera1.height)),
            )

    def trim(self, in_use: Collection[int]) -> None:
        for resolution in [each for each in self._bytes if each not in in_use]:
            if sum(self._bytes.values()) > MAX_BYTES:
                del self._bytes[resolution]
                shutil.rmtree(self._folder / str(resolution))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _resized(self, task: Task, view: int, resolution: int, size: tuple[int, int]) -> Path:
        path = self._folder / str(resolution) / f"{slug(task.name)}-{view}.npy"
        if not path.exists():
            picture = self._decoded(task, view, self._folder / path.name)
            path.parent.mkdir(exist_ok=True)
            np.save(path, np.asarray(picture.resize(size, Image.Resampling.BILINEAR)))
            self._bytes[resolution] += path.stat().st_size
        return path

    def _decoded(self, task: Task, view: int, kept: Path) -> Image.Image:
        if kept.exists():
            return Image.fromarray(np.load(kept))
        start_s = time.monotonic()
        picture = decode(Path(str(self._context.images[task.name][view])), task.views[view].decoding)
        picture.thumbnail((KEPT_PIXELS, KEPT_PIXELS), Image.Resampling.BILINEAR, None)
        self.decoding_s.append(time.monotonic() - start_s)
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, np.asarray(picture))
        return picture
