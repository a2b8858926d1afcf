"""Gathers one configuration's pairs, scores them as they come, and stores the finished units."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

from matchbench.geometry.arrays import Floats
from matchbench.geometry.scoring import PairScore
from matchbench.runner.accuracy.journal import Journal
from matchbench.runner.accuracy.matching import THREADS, Matched
from matchbench.runner.plan import AccuracyWork, Failure, kept_earlier
from matchbench.runner.process import WorkerFailure
from matchbench.runner.reporter import Reporter
from matchbench.study.points import read_points
from matchbench.study.schema import Matches, Scores
from matchbench.study.store import Study

PAIRS_WAITING_A_CORE = 64


class ScoringPool:
    """Threads are enough, as the estimators release the GIL. The queue is bounded, and so is its memory."""

    def __init__(self, cores: int) -> None:
        self._pool = ThreadPoolExecutor(cores)
        self._room = threading.Semaphore(PAIRS_WAITING_A_CORE * cores)
        self._error: BaseException | None = None

    def submit(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                if not self._error:
                    work()
            except Exception as error:
                self._error = error
            finally:
                self._room.release()

        self._room.acquire()
        self._pool.submit(guarded)
        if self._error:
            raise self._error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._error = self._error or error
        try:
            self._pool.shutdown()
        except KeyboardInterrupt as interrupt:
            self._error = interrupt
            self._pool.shutdown()
        if self._error and not error:
            raise self._error


@dataclass(frozen=True)
class Workshop:
    """What all collectors of a run share."""

    study: Study
    journal: Journal
    pool: ScoringPool
    reporter: Reporter
    failures: list[Failure]


class Collector:
    def __init__(self, work: AccuracyWork, workshop: Workshop) -> None:
        self.work = work
        self.failed = False
        self._shop = workshop
        self._lock = threading.Lock()
        self._pairs = range(len(work.task.pairs))
        self._matches_key = work.blank.origin.key()
        self._scores_key = work.blank.key + ((work.stored and work.stored.points) or "")
        self._scores: dict[int, PairScore] = {}

    def resume(self) -> set[int]:
        """Scores what is already matched, and returns the pairs that are not."""
        journal, stored = self._shop.journal, self.work.stored
        if stored and not stored.file:
            self._store(stored)
            return set()
        matched = set(self._pairs) if stored else journal.matched_pairs(self._matches_key)
        scored = {pair: score for pair, score in journal.scores(self._scores_key).items() if pair in matched}
        for pair, score in scored.items():
            self._count(pair, score)
        unscored = sorted(matched - scored.keys())
        if stored and stored.file:
            for pair, points in read_points(self._shop.study.points_path(stored.file), unscored):
                self._score(pair, points)
        else:
            for pair in unscored:
                self._score(pair, journal.matched(self._matches_key, pair).points)
        return set(self._pairs) - matched

    def add(self, matched: Matched) -> None:
        self._shop.journal.add_matched(self._matches_key, matched)
        self._score(matched.pair, matched.points)

    def fail(self, failure: WorkerFailure) -> None:
        with self._lock:
            if self.failed:
                return
            self.failed = True
        origin = self.work.blank.origin
        if failure.status == "failed":
            self._shop.failures.append(Failure(origin.slot, failure.reason, failure.details))
        self._shop.reporter.advance(self.work.pair_s * (len(self._pairs) - len(self._scores)))
        self._store(Matches(origin=origin, status=failure.status, reason=failure.reason))

    def _score(self, pair: int, points: Floats) -> None:
        def score() -> None:
            blank = self.work.blank
            result = self.work.task.geometry(pair, blank.origin.resolution).score(points, blank.estimator)
            self._count(pair, result, journal=True)

        self._shop.pool.submit(score)

    def _count(self, pair: int, score: PairScore, journal: bool = False) -> None:
        with self._lock:
            if self.failed:
                return
            if journal:
                self._shop.journal.add_score(self._scores_key, pair, score)
            self._scores[pair] = score
            complete = len(self._scores) == len(self._pairs)
        self._shop.reporter.advance(self.work.pair_s)
        if complete:
            self._store(self.work.stored or self._packed())

    def _packed(self) -> Matches:
        """Moves the correspondences from the journal into the study, one pair at a time."""
        dropped: list[int] = []

        def points(pair: int) -> tuple[int, Floats]:
            matched = self._shop.journal.matched(self._matches_key, pair)
            dropped.append(matched.dropped)
            return pair, matched.points

        file = self._shop.study.put_points(map(points, self._pairs), self.work.task.private)
        observed = self._shop.journal.matched(self._matches_key, 0).observed
        origin = self.work.blank.origin
        return Matches(
            origin=origin, observed=observed, threads=THREADS, dropped=tuple(dropped), points=file, file=file
        )

    def _store(self, matches: Matches) -> None:
        fields = {
            name: getattr(self.work.blank, name) for name in ("estimator", "estimator_version", "reference_digest")
        }
        fields |= {
            name: getattr(matches, name) for name in ("origin", "status", "reason", "observed", "points", "dropped")
        }
        if matches.status == "ok":
            columns = zip(*(self._scores[pair] for pair in self._pairs), strict=True)
            fields |= dict(zip(PairScore._fields, columns, strict=True))
        # In this order, a run that is killed between two steps finds in the journal all it needs to repeat them.
        if not self._shop.study.put_unit(Scores(**fields)):
            self._shop.reporter.note(kept_earlier(matches))
        if matches is not self.work.stored:
            self._shop.study.put_unit(matches)
        self._shop.journal.forget(self._matches_key, self._scores_key)
        self._scores = {}
