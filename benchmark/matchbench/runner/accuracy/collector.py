"""Gathers one configuration's pairs, scores them as they come, and stores the finished units."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from typing import Self

from matchbench.geometry.arrays import Floats
from matchbench.geometry.frames import likely_mistake
from matchbench.geometry.scoring import PairScore
from matchbench.matchers.interface import same_points
from matchbench.reporter import Reporter
from matchbench.runner.accuracy.journal import Journal
from matchbench.runner.changes import match_again
from matchbench.runner.matching import THREADS, Matched, sample_of
from matchbench.runner.plan import AccuracyWork, Plan
from matchbench.runner.recorder import Recorder
from matchbench.study.points import read_points
from matchbench.study.schema import Matches, Scores
from matchbench.workers.failures import WorkerFailure

PAIRS_WAITING_A_CORE = 64
MAX_WAITING_BYTES = 64 << 20
SAMPLED_PAIRS = 12


class ScoringPool:
    """Threads are enough, as the estimators release the GIL. The queue is bounded, and so is its memory."""

    def __init__(self, cores: int) -> None:
        self._pool = ThreadPoolExecutor(cores)
        self._least_bytes = MAX_WAITING_BYTES // (PAIRS_WAITING_A_CORE * cores)  # that a pair counts as
        self._waiting_bytes, self._room = 0, threading.Condition()
        self._error: BaseException | None = None

    def submit(self, work: Callable[[], None], size_bytes: int) -> None:
        size_bytes = max(size_bytes, self._least_bytes)

        def guarded() -> None:
            try:
                if not self._error:
                    work()
            except Exception as error:
                self._error = error
            finally:
                with self._room:
                    self._waiting_bytes -= size_bytes
                    self._room.notify_all()

        with self._room:
            self._room.wait_for(lambda: self._waiting_bytes < MAX_WAITING_BYTES)
            self._waiting_bytes += size_bytes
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
class RunContext:
    """What all collectors of a run share."""

    plan: Plan
    journal: Journal
    pool: ScoringPool
    recorder: Recorder
    reporter: Reporter


class Collector:
    def __init__(self, work: AccuracyWork, context: RunContext) -> None:
        self.work = work
        self.failed = False
        self._context = context
        self._lock = threading.Lock()
        self._pairs = range(len(work.task.pairs))
        self._matches_key = work.blank.origin.key()
        self._scores_key = work.blank.key + ((work.stored and work.stored.points) or "")
        self._scores: dict[int, PairScore] = {}
        self._sampled_pairs = self._pairs[:: ceil(len(self._pairs) / SAMPLED_PAIRS)]
        self._samples: dict[int, Floats] = {}
        self._repeatable = True

    def resume(self) -> set[int]:
        """Scores what is already matched, and returns the pairs that are not."""
        journal, stored = self._context.journal, self.work.stored
        if stored and not stored.file:
            self._store(stored)
            return set()
        if not self._can_resume():
            journal.forget(self._matches_key, self._scores_key)
        matched = set(self._pairs) if stored else journal.matched_pairs(self._matches_key)
        scored = {pair: score for pair, score in journal.scores(self._scores_key).items() if pair in matched}
        for pair, score in scored.items():
            self._count(pair, score)
        unscored = sorted(matched - scored.keys())
        if stored and stored.file:
            for pair, points in read_points(self._context.plan.study.points_path(stored.file), unscored):
                self._score(pair, points)
        else:
            for pair in unscored:
                self._score(pair, journal.matched(self._matches_key, pair).points)
        return set(self._pairs) - matched

    def add(self, matched: Matched) -> None:
        assert self.work.matcher
        self._context.recorder.note_opened(self.work.matcher, matched.opened)
        if not matched.repeatable:
            self._repeatable = False
        if matched.sample is not None and matched.pair in self._sampled_pairs:
            self._samples[matched.pair] = matched.sample
        self._context.journal.add_matched(self._matches_key, matched)
        self._score(matched.pair, matched.points)

    def fail(self, failure: WorkerFailure) -> None:
        with self._lock:
            if self.failed:
                return
            self.failed = True
        origin = self.work.blank.origin
        fields = self._context.recorder.failed(origin, failure, self._context.plan.machines[0])
        self._context.reporter.advance(self.work.pair_s * (len(self._pairs) - len(self._scores)))
        self._store(Matches(origin=origin).model_copy(update=fields))

    def _can_resume(self) -> bool:
        """Whether what the journal holds came from the matcher as it is now."""
        plan, journal, matcher = self._context.plan, self._context.journal, self.work.matcher
        if plan.sweep.redo or self.work.blank.origin.matcher_identity in plan.changed:
            return False
        if not matcher or matcher.info.builtin or not (pairs := journal.matched_pairs(self._matches_key)):
            return True
        try:
            now = match_again(plan, plan.machines[0], matcher, self.work.blank.origin, min(pairs))
        except WorkerFailure:
            return False
        return same_points(now, journal.matched(self._matches_key, min(pairs)).points)

    def _likely_mistake(self) -> str | None:
        """Pairs from an interrupted run have lost their dropped rows."""
        if not self.work.matcher or self.work.matcher.info.builtin:
            return None
        for pair in set(self._sampled_pairs) - self._samples.keys():
            self._samples[pair] = sample_of(self._context.journal.matched(self._matches_key, pair).points)
        resolution = self.work.blank.origin.resolution
        return likely_mistake([(self.work.task.geometry(p, resolution), self._samples[p]) for p in self._sampled_pairs])

    def _score(self, pair: int, points: Floats) -> None:
        def score() -> None:
            blank = self.work.blank
            result = self.work.task.geometry(pair, blank.origin.resolution).score(points, blank.estimator)
            self._count(pair, result, journal=True)

        self._context.pool.submit(score, points.nbytes)

    def _count(self, pair: int, score: PairScore, journal: bool = False) -> None:
        with self._lock:
            if self.failed:
                return
            if journal:
                self._context.journal.add_score(self._scores_key, pair, score)
            self._scores[pair] = score
            complete = len(self._scores) == len(self._pairs)
        self._context.reporter.advance(self.work.pair_s)
        if complete and (mistake := self._likely_mistake()):
            reason = (
                f"The matcher seems to return {mistake}: read in that way, its points fit the reference poses. "
                "Return (x, y) in the pixels of the two images that it is given."
            )
            self.fail(WorkerFailure("failed", reason))
        elif complete:
            self._store(self.work.stored or self._packed())

    def _packed(self) -> Matches:
        """Moves the correspondences from the journal into the study, one pair at a time."""
        dropped: list[int] = []

        def points(pair: int) -> tuple[int, Floats]:
            matched = self._context.journal.matched(self._matches_key, pair)
            dropped.append(matched.dropped)
            return pair, matched.points

        file = self._context.plan.study.put_points(map(points, self._pairs), self.work.task.private)
        observed = self._context.journal.matched(self._matches_key, 0).observed
        origin = self.work.blank.origin
        return Matches(
            origin=origin,
            observed=observed,
            repeatable=self._repeatable,
            threads=THREADS,
            dropped=tuple(dropped),
            points=file,
            file=file,
        )

    def _store(self, matches: Matches) -> None:
        fields = {
            name: getattr(self.work.blank, name) for name in ("estimator", "estimator_version", "reference_digest")
        }
        shared = "origin", "status", "reason", "observed", "free_gib", "repeatable", "points", "dropped"
        fields |= {name: getattr(matches, name) for name in shared}
        if matches.status == "ok":
            columns = zip(*(self._scores[pair] for pair in self._pairs), strict=True)
            fields |= dict(zip(PairScore._fields, columns, strict=True))
        # In this order, a run that is killed between two steps finds in the journal all it needs to repeat them.
        self._context.recorder.store(Scores(**fields))
        if matches is not self.work.stored:
            self._context.recorder.store(matches)
        self._context.journal.forget(self._matches_key, self._scores_key)
        self._scores = {}
