"""The part of an accuracy run that happens inside a worker process."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matchbench.errors import TooSlow
from matchbench.geometry.arrays import Floats
from matchbench.matchers.interface import Correspondences, ResolvedMatcher, same_points
from matchbench.matchers.loaded import LoadedMatcher, load, match_features_of_all
from matchbench.matchers.opened_files import watch_opened_files
from matchbench.matchers.parts import PartCache
from matchbench.meters.cpu import confine_threads, usable_cores
from matchbench.meters.runtime import is_far_slower, timed, too_slow_reason
from matchbench.records.inputs import OpenedFiles
from matchbench.records.matcher import Observed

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
    matchers: tuple[ResolvedMatcher, ...]  # several only if they share an extractor
    precision: str
    device: str
    pairs: tuple[PairFiles, ...]
    max_ms: float | None = None
    audited: bool = True  # a search leaves out the checks that a stored row needs

    @property
    def process_key(self) -> Hashable:
        """Jobs that agree in this can follow each other in one worker. A user's matcher may keep state."""
        first = self.matchers[0]
        if first.extractor:
            return tuple(first.libraries), self.precision
        return first.info.identity, self.precision, None if first.info.builtin else self.pairs


_parts = PartCache()


def match_pairs(job: MatchJob, parts: PartCache = _parts) -> Iterator[list[Matched]]:
    """For each pair, what each of the job's matchers found."""
    users = job.audited and not job.matchers[0].info.builtin
    opened = watch_opened_files() if users else {}
    with parts.dropping_unused():
        matchers = [load(m, job.device.partition(":")[0], job.precision, THREADS, parts) for m in job.matchers]
    confine_threads()
    for position, (pair, observed, found) in enumerate(_match(matchers, job)):
        matched = [Matched(pair, each.points, each.dropped, seen) for each, seen in zip(found, observed, strict=True)]
        if position == 0:
            first = found[0].points
        if users:
            matched = [matched[0]._replace(sample=sample_of(found[0].returned))]
        if users and position == len(job.pairs) - 1:
            [(_, _, [again])] = _match(matchers, replace(job, pairs=job.pairs[:1], max_ms=None))
            pictures = {str(path.absolute()) for _, *paths in job.pairs for path in paths}
            own = {path: stamp for path, stamp in opened.items() if path not in pictures}
            matched = [matched[0]._replace(repeatable=same_points(first, again.points), opened=own)]
        yield matched


def sample_of(points: Floats) -> Floats:
    return points[:: 1 + len(points) // SAMPLE_ROWS].copy()


def _match(
    matchers: list[LoadedMatcher], job: MatchJob
) -> Iterator[tuple[int, list[Observed | None], list[Correspondences]]]:
    first, uses = matchers[0], Counter(path for _, *paths in job.pairs for path in paths)
    shapes = {path: np.load(path, mmap_mode="r").shape for path in uses}
    kept: dict[Path, Any] = {}

    def features(path: Path) -> Any:
        """Extracted at an image's first use, and dropped at its last."""
        if path not in kept:
            first.seed(0)
            kept[path] = first.extract(np.load(path))
        uses[path] -= 1
        return kept[path] if uses[path] else kept.pop(path)

    for position, (pair, path0, path1) in enumerate(job.pairs):
        for matcher in matchers:
            matcher.prepare(shapes[path0], shapes[path1])
            if position == 0 and job.max_ms:
                _refuse_if_slow(matcher, job.pairs[0], job.max_ms)
        audit = job.audited and pair == 0
        observed = [matcher.observe(np.load(path0), np.load(path1)) if audit else None for matcher in matchers]
        if first.resolved.sparse:
            features0, features1 = features(path0), features(path1)
            first.seed(pair)
            found = match_features_of_all(matchers, features0, features1, shapes[path0], shapes[path1])
        else:
            first.seed(pair)
            found = [first.match(np.load(path0), np.load(path1))]
        if position == 0:  # a first call may import or read more
            first.resolved.require_unchanged()
        yield pair, observed, found


def _refuse_if_slow(matcher: LoadedMatcher, files: PairFiles, max_ms: float) -> None:
    # These calls have one thread, where a measured one may have every core.
    allowed_ms, calls_ms = max_ms * (usable_cores() if matcher.device == "cpu" else 1), list[float]()
    while (slow := is_far_slower(calls_ms, allowed_ms)) is None:
        calls_ms.append(timed(matcher.match, lambda: None, np.load(files.image0), np.load(files.image1))[1])
    if slow:
        raise TooSlow(too_slow_reason(calls_ms, max_ms))
