"""Workers that stay loaded from one short job to the next, for a search. Nothing that they find is stored as a row."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeVar

from matchbench.geometry.arrays import Floats
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.matchers.loaded import load
from matchbench.matchers.parts import PartCache
from matchbench.meters import cpu, cuda
from matchbench.meters.runtime import timed
from matchbench.runner.matching import Matched, MatchJob, match_pairs
from matchbench.runner.resources import ResourcePair
from matchbench.runner.resources.call_images import CallImages
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker

LOADED_FAMILIES = 5
T = TypeVar("T")


@dataclass(frozen=True)
class TimingJob:
    """After one call to warm up, the pairs are timed in turn, for some rounds."""

    matcher: ResolvedMatcher
    precision: str
    device: str
    pairs: Sequence[ResourcePair]
    rounds: int
    least_calls: int
    enough_s: float  # after this long, `least_calls` will do
    frames: bool  # also time a call with the first image's features known


class Call(NamedTuple):
    position: int  # in the job's pairs
    ms: float
    frame_ms: float
    points: Floats


class WarmWorker:
    """One process for all built-in matchers, and one for each user's class. Use it from one thread."""

    def __init__(self, environment: Mapping[str, str | None], timeout_s: float) -> None:
        self._environment, self._timeout_s = environment, timeout_s
        self._workers: dict[str, Worker] = {}

    def match(self, job: MatchJob) -> Iterator[list[Matched]]:
        """A pair is matched only when it is asked for, so the caller may pause, or leave the rest and start anew."""
        self._ask(job.matchers[0], _begin, job)
        for _ in job.pairs:
            yield from self._ask(job.matchers[0], _advance)

    def time(self, job: TimingJob) -> list[Call]:
        return self._ask(job.matcher, _time, job)

    def interrupt(self) -> None:
        """Any thread may call this."""
        for worker in list(self._workers.values()):
            worker.kill()

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _ask(self, matcher: ResolvedMatcher, function: Callable[..., Iterator[T]], *arguments: object) -> list[T]:
        key = "" if matcher.info.builtin else matcher.spec
        if key not in self._workers:
            self._workers[key] = Worker(self._environment, self._timeout_s)
        try:
            return list(self._workers[key].stream(function, *arguments))
        except WorkerFailure:
            self._workers.pop(key).close()
            raise


# The rest runs in the worker.
_open: list[Iterator[list[Matched]]] = []


@lru_cache(LOADED_FAMILIES)
def _cache_of(family: str) -> PartCache:
    return PartCache()


def _parts(matcher: ResolvedMatcher) -> PartCache:
    """Families take turns, so each keeps the networks of its own last job."""
    return _cache_of(matcher.spec) if matcher.weights else PartCache()


def _begin(job: MatchJob) -> Iterator[None]:
    _open[:] = [match_pairs(job, _parts(job.matchers[0]))]
    yield None


def _advance() -> Iterator[list[Matched]]:
    yield next(_open[0])


def _time(job: TimingJob) -> Iterator[Call]:
    contexts, images = cuda.Contexts(), CallImages(distinct=not job.matcher.info.builtin)
    with (parts := _parts(job.matcher)).dropping_unused():
        loaded = load(job.matcher, job.device.partition(":")[0], job.precision, parts=parts)

    def call(position: int) -> Call:
        image0, image1 = images.load(job.pairs[position])
        loaded.prepare(image0.shape, image1.shape)
        cpu.confine_threads()
        loaded.seed(0)
        found, ms = timed(loaded.match_in_place, contexts.synchronise, image0, image1)
        frame_ms = ms
        if job.frames and job.matcher.sparse:
            image0, image1 = images.load(job.pairs[position])
            known = loaded.matcher.extract(image0), image0.shape
            frame_ms = timed(loaded.match_frame, contexts.synchronise, *known, image1)[1]
        return Call(position, ms, frame_ms, found.points)

    call(0)
    calls, end_s = list[Call](), time.monotonic() + job.enough_s
    for _, position in product(range(job.rounds), range(len(job.pairs))):
        if len(calls) >= job.least_calls and time.monotonic() > end_s:
            break
        calls.append(call(position))
    yield from calls  # only now, so that the parent sleeps meanwhile
