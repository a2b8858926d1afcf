"""The part of an accuracy run that happens inside a worker process."""

import time
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matchbench.errors import TooSlow
from matchbench.geometry.arrays import Floats
from matchbench.matchers.catalogue import ResolvedMatcher
from matchbench.matchers.interface import Correspondences, same_points
from matchbench.matchers.loaded import LoadedMatcher, load
from matchbench.matchers.opened_files import watch_opened_files
from matchbench.meters.cpu import usable_cores
from matchbench.records.inputs import OpenedFiles
from matchbench.records.matcher import Observed
from matchbench.runner.resources.session import FAR_SLOWER

THREADS = 1  # of each matcher call: sums come out the same however many workers run
SAMPLE_ROWS = 100


class PairFiles(NamedTuple):
    pair: int
    image0: Path  # .npy, already resized
    image1: Path


class Matched(NamedTuple):
    pair: int
    points: Floats
    dropped: int
    observed: Observed | None  # with the first pair of a task
    # Only from a user's matcher:
    sample: Floats | None = None  # some of the rows as it returned them, dropped ones included
    repeatable: bool = True  # these two come with the last pair of a job
    opened: OpenedFiles | None = None


@dataclass(frozen=True)
class MatchJob:
    matcher: ResolvedMatcher
    precision: str
    device: str
    pairs: tuple[PairFiles, ...]
    max_ms: float | None = None

    @property
    def model(self) -> Hashable:
        """Jobs that agree in this can share a worker. A user's matcher may keep state, so its jobs never do."""
        return self.matcher.spec, self.precision, None if self.matcher.info.builtin else self.pairs


_loaded: dict[Hashable, LoadedMatcher] = {}


def match_pairs(job: MatchJob) -> Iterator[Matched]:
    checked = not job.matcher.info.builtin
    opened = watch_opened_files() if checked else {}
    if job.model not in _loaded:
        _loaded[job.model] = load(job.matcher, job.device.partition(":")[0], job.precision, THREADS)
    matcher = _loaded[job.model]
    for position, (pair, observed, found) in enumerate(_match(matcher, job)):
        sample = sample_of(found.returned) if checked else None
        matched = Matched(pair, found.points, found.dropped, observed, sample)
        if position == 0:
            first = found.points
        if checked and position == len(job.pairs) - 1:
            [(_, _, again)] = _match(matcher, replace(job, pairs=job.pairs[:1], max_ms=None))
            pictures = {str(path.absolute()) for _, *paths in job.pairs for path in paths}
            own = {path: stamp for path, stamp in opened.items() if path not in pictures}
            matched = matched._replace(repeatable=same_points(first, again.points), opened=own)
        yield matched


def sample_of(points: Floats) -> Floats:
    return points[:: 1 + len(points) // SAMPLE_ROWS].copy()


def _match(matcher: LoadedMatcher, job: MatchJob) -> Iterator[tuple[int, Observed | None, Correspondences]]:
    uses = Counter(path for _, *paths in job.pairs for path in paths)
    kept: dict[Path, Any] = {}

    def features(path: Path) -> Any:
        """Extracted at an image's first use, and let go at its last."""
        if path not in kept:
            matcher.seed(0)
            kept[path] = matcher.extract(np.load(path))
        uses[path] -= 1
        return kept[path] if uses[path] else kept.pop(path)

    for position, (pair, path0, path1) in enumerate(job.pairs):
        shape0, shape1 = np.load(path0, mmap_mode="r").shape, np.load(path1, mmap_mode="r").shape
        matcher.prepare(shape0, shape1)
        if position == 0 and job.max_ms:
            _refuse_if_slow(matcher, job.pairs[0], job.max_ms)
        observed = matcher.observe(np.load(path0), np.load(path1)) if pair == 0 else None
        if job.matcher.sparse:
            features0, features1 = features(path0), features(path1)
            matcher.seed(pair)
            found = matcher.match_features(features0, features1, shape0, shape1)
        else:
            matcher.seed(pair)
            found = matcher.match(np.load(path0), np.load(path1))
        if position == 0:  # a first call may import or read more
            job.matcher.require_unchanged()
        yield pair, observed, found


def _refuse_if_slow(matcher: LoadedMatcher, files: PairFiles, max_ms: float) -> None:
    """A second call gets a chance, as the first may include a GPU's start-up."""
    # This call has one thread, where a measured one may have every core.
    allowed_ms = FAR_SLOWER * max_ms * (usable_cores() if matcher.device == "cpu" else 1)
    for _ in range(2):
        images = np.load(files.image0), np.load(files.image1)
        start = time.perf_counter()
        matcher.match(*images)
        elapsed_ms = 1000 * (time.perf_counter() - start)
        if elapsed_ms <= allowed_ms:
            return
    raise TooSlow(f"A first call took {elapsed_ms:.0f} ms, far more than --max-ms {max_ms:g}.")
