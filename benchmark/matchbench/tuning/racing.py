"""Matches and scores attempts pair by pair on all cores, until each is complete or too far behind."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from math import floor

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import Estimator
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.meters import cuda
from matchbench.runner.machines import ACCURACY_ENVIRONMENT, accuracy_lock
from matchbench.runner.matching import MatchJob
from matchbench.runner.picture_cache import PictureCache
from matchbench.runner.trials import RunContext
from matchbench.runner.warm import WarmWorker
from matchbench.tasks.manifest import Task
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.space import Candidate
from matchbench.tuning.standings import Standings
from matchbench.workers.failures import WorkerFailure

KEPT_BYTES = 128 << 20  # of correspondences, on which more estimators can be tried

Course = Sequence[tuple[Task, int]]  # the search's pairs


@dataclass(eq=False)
class Race:
    """Attempts that find the same features, which are then extracted once."""

    attempts: list[Attempt]
    matchers: dict[Candidate, ResolvedMatcher]  # by `matching`
    order: list[int]  # places in the course
    spent_s: float = 0
    failure: WorkerFailure | None = None


@dataclass(eq=False)
class _Lane:
    worker: WarmWorker
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))  # its processes end with it
    running: tuple[Race, Iterator[None]] | None = None


def share(error: float, angle: float) -> float:
    """What a pair adds to the AUC, in points."""
    return 100 * max(0.0, 1 - error / angle)


class Racetrack:
    def __init__(
        self, context: RunContext, course: Course, angle: int, standings: Standings, pictures: PictureCache
    ) -> None:
        self._context, self._course, self._angle, self._standings = context, course, angle, standings
        self._pictures, self._device = pictures, context.machines[0].device
        environment = {**ACCURACY_ENVIRONMENT, **cuda.only_visible(self._device)}
        # Each process keeps its libraries loaded, and one more takes the timings.
        count = max(1, min(context.sweep.parallel, floor(context.machines[0].free_gib()["host"] / 1.5) - 1))
        self.lanes = [_Lane(WarmWorker(environment, context.sweep.timeout)) for _ in range(count)]
        self.waiting: list[Race] = []
        self._kept: dict[Candidate, dict[int, Floats]] = {}
        self._lock, self._pause = threading.Lock(), threading.Event()

    @property
    def races(self) -> list[Race]:
        return [*self.waiting, *(lane.running[0] for lane in self.lanes if lane.running)]

    def run(self, until_s: float) -> list[Race]:
        """Goes on until a lane has nothing to do. The others then pause, so that all cores are idle on return."""
        before = self.races
        self._pause.clear()
        with accuracy_lock(self._context.sweep, self._context.reporter.note):
            served = [lane.thread.submit(self._serve, lane, until_s) for lane in self.lanes]
            wait(served)
        for future in served:
            future.result()
        self._pictures.trim({race.attempts[0].candidate.resolution for race in self.races})
        while sum(points.nbytes for kept in self._kept.values() for points in kept.values()) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        return [race for race in before if race not in self.races]

    def close(self) -> None:
        self._pause.set()
        for lane in self.lanes:
            lane.worker.interrupt()
        for lane in self.lanes:
            lane.thread.shutdown()
            lane.worker.close()

    def _serve(self, lane: _Lane, until_s: float) -> None:
        worked = False
        while not (worked and (self._pause.is_set() or time.monotonic() > until_s)):
            if not lane.running and not self._take(lane):
                if worked and not self.waiting:
                    self._pause.set()
                return
            assert lane.running
            (race, steps), start_s, worked = lane.running, time.monotonic(), True
            try:
                next(steps)
            except StopIteration:
                lane.running = None
            except WorkerFailure as failure:
                lane.running, race.failure = None, failure
            race.spent_s += time.monotonic() - start_s

    def _take(self, lane: _Lane) -> bool:
        with self._lock:
            for race in self.waiting:
                if lane is self.lanes[0] or not any(matcher.gpu for matcher in race.matchers.values()):
                    self.waiting.remove(race)
                    lane.running = race, self._steps(race, lane.worker)
                    return True
        return False

    def _steps(self, race: Race, worker: WarmWorker) -> Iterator[None]:
        """One for each pair."""
        found: dict[Candidate, dict[int, Floats]] = {matching: {} for matching in race.matchers}
        for place, points in zip(race.order, self._correspondences(race, worker), strict=True):
            for matching, each in zip(found, points, strict=True):
                found[matching][place] = each
            task, pair = self._course[place]
            geometry = task.geometry(pair, race.attempts[0].candidate.resolution)
            for attempt in (each for each in race.attempts if each.state == "racing"):
                score = geometry.score(
                    found[attempt.candidate.matching][place], Estimator.read(attempt.candidate.estimator)
                )
                attempt.shares[place] = share(score.error, self._angle)
                self._standings.judge(attempt)
            if all(attempt.state != "racing" for attempt in race.attempts):
                break
            yield
        self._kept |= {matching: points for matching, points in found.items() if len(points) == len(self._course)}

    def _correspondences(self, race: Race, worker: WarmWorker) -> Iterator[Sequence[Floats]]:
        if race.matchers.keys() <= self._kept.keys():
            return iter([[self._kept[matching][place] for matching in race.matchers] for place in race.order])
        first = race.attempts[0].candidate
        files = tuple(self._pictures.files(*self._course[place], first.resolution) for place in race.order)
        job = MatchJob(tuple(race.matchers.values()), first.precision, self._device, files, audited=False)
        return ([matched.points for matched in found] for found in worker.match(job))


def course_of(searched: Sequence[tuple[Task, Sequence[int]]], most: int, random: np.random.Generator) -> Course:
    """At most so many of each task's pairs."""
    return [(task, int(pair)) for task, pairs in searched for pair in random.permutation(pairs)[:most]]
