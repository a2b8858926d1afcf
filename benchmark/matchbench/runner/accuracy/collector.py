"""Gathers one configuration's pairs, scores them as they come, and stores the finished units."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import Self

from matchbench.geometry.arrays import Floats
from matchbench.geometry.frames import likely_mistake
from matchbench.geometry.scoring import PairScore
from matchbench.matchers.interface import same_points
from matchbench.runner.accuracy.journal import Journal
from matchbench.runner.changes import match_again
from matchbench.runner.matching import THREADS, Matched, sample_of
from matchbench.runner.plan import AccuracyWork, Plan, blank_scores
from matchbench.runner.recorder import Recorder
from matchbench.study.points import read_points
from matchbench.study.schema import Matches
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


class Collector:
    def __init__(self, work: AccuracyWork, plan: Plan, journal: Journal, pool: ScoringPool, recorder: Recorder) -> None:
        self.work, self.failed = work, False
        self._plan, self._journal, self._pool, self._recorder = plan, journal, pool, recorder
        self._context, self._study, self._lock = plan.context, plan.context.results.study, threading.Lock()
        self._blanks = [blank_scores(work.task, work.origin, estimator) for estimator in work.estimators]
        self._matches_key = work.origin.key()
        self._scores_keys = [blank.key + ((work.stored and work.stored.points) or "") for blank in self._blanks]
        self._scores: dict[int, list[PairScore]] = {}  # for each pair, by each estimator
        self._sampled_pairs = work.pairs[:: ceil(len(work.pairs) / SAMPLED_PAIRS)]
        self._samples: dict[int, Floats] = {}
        self._repeatable = True

    def resume(self) -> set[int]:
        """Scores what is already matched, and returns the pairs that are not."""
        journal, stored, wanted = self._journal, self.work.stored, set(self.work.pairs)
        if stored and not stored.file:
            self._store(stored)
            return set()
        if not self._can_resume():
            journal.forget(self._matches_key, self._scores_keys)
        matched = wanted if stored else wanted & journal.matched_pairs(self._matches_key)
        journalled = [journal.scores(key) for key in self._scores_keys]
        scored = matched.intersection(*journalled)
        for pair in scored:
            self._count(pair, [scores[pair] for scores in journalled])
        unscored = sorted(matched - scored)
        if stored and stored.file:
            for pair, points in read_points(self._study.points_path(stored.file), unscored):
                self._score(pair, points)
        else:
            for pair in unscored:
                self._score(pair, journal.matched(self._matches_key, pair).points)
        return wanted - matched

    def add(self, matched: Matched) -> None:
        assert self.work.matcher
        self._recorder.note_opened(self.work.matcher, matched.opened)
        with self._lock:
            if self.failed:
                return
            self._repeatable &= matched.repeatable
            if matched.sample is not None and matched.pair in self._sampled_pairs:
                self._samples[matched.pair] = matched.sample
            self._journal.add_matched(self._matches_key, matched)
        self._score(matched.pair, matched.points)

    def fail(self, failure: WorkerFailure) -> None:
        with self._lock:
            if self.failed:
                return
            self.failed = True
        self._context.reporter.advance(self.work.pair_s * (len(self.work.pairs) - len(self._scores)))
        self._store(self._recorder.failed(Matches(origin=self.work.origin), failure, self._context.machines[0]))

    def _can_resume(self) -> bool:
        """Whether what the journal holds came from the matcher as it is now."""
        context, matcher, origin = self._context, self.work.matcher, self.work.origin
        if context.sweep.redo or origin.matcher_identity in self._plan.matchers.changed:
            return False
        if not matcher or matcher.info.builtin or not (pairs := self._journal.matched_pairs(self._matches_key)):
            return True
        try:
            now = match_again(context, context.machines[0], matcher, origin, min(pairs))
        except WorkerFailure:
            return False
        return same_points(now, self._journal.matched(self._matches_key, min(pairs)).points)

    def _score(self, pair: int, points: Floats) -> None:
        def score() -> None:
            geometry = self.work.task.geometry(pair, self.work.origin.resolution)
            self._count(pair, [geometry.score(points, estimator) for estimator in self.work.estimators], journal=True)

        self._pool.submit(score, points.nbytes)

    def _count(self, pair: int, scores: list[PairScore], journal: bool = False) -> None:
        with self._lock:
            if self.failed:
                return
            for key, score in zip(self._scores_keys, scores, strict=True) if journal else ():
                self._journal.add_score(key, pair, score)
            self._scores[pair] = scores
            complete = len(self._scores) == len(self.work.pairs)
        self._context.reporter.advance(self.work.pair_s)
        if complete and (mistake := self._likely_mistake()):
            reason = (
                f"The matcher seems to return {mistake}: read in that way, its points fit the reference. "
                "Return (x, y) in the pixels of the two images that it is given."
            )
            self.fail(WorkerFailure("failed", reason))
        elif complete and self._is_whole:
            self._store(self.work.stored or self._packed())
        elif complete:  # its pairs stay in the journal, where a later trial finds them
            for index, estimator in enumerate(self.work.estimators):
                by_pair = {pair: scores[index] for pair, scores in self._scores.items()}
                self._recorder.partial[self.work.origin.slot, estimator] = by_pair

    @property
    def _is_whole(self) -> bool:
        return len(self.work.pairs) == len(self.work.task.pairs)

    def _likely_mistake(self) -> str | None:
        if not self.work.matcher or self.work.matcher.info.builtin:
            return None
        for pair in set(self._sampled_pairs) - self._samples.keys():  # from an earlier run, without dropped rows
            self._samples[pair] = sample_of(self._journal.matched(self._matches_key, pair).points)
        resolution = self.work.origin.resolution
        return likely_mistake([(self.work.task.geometry(p, resolution), self._samples[p]) for p in self._sampled_pairs])

    def _packed(self) -> Matches:
        """Moves the correspondences from the journal into the study, one pair at a time."""
        dropped: list[int] = []

        def points(pair: int) -> tuple[int, Floats]:
            matched = self._journal.matched(self._matches_key, pair)
            dropped.append(matched.dropped)
            return pair, matched.points

        file = self._study.put_points(map(points, sorted(self.work.pairs)), self.work.task.private)
        return Matches(
            origin=self.work.origin,
            observed=self._journal.matched(self._matches_key, 0).observed,
            repeatable=self._repeatable,
            threads=THREADS,
            dropped=tuple(dropped),
            points=file,
            file=file,
        )

    def _store(self, matches: Matches) -> None:
        if not self._is_whole:
            return
        shared = "status", "reason", "observed", "free_gib", "repeatable", "points", "dropped"
        fields = {name: getattr(matches, name) for name in shared}
        # In this order, a run that is killed between two steps finds in the journal all it needs to repeat them.
        for index, blank in enumerate(self._blanks):
            if matches.status == "ok":
                *counts, errors = zip(*(self._scores[pair][index] for pair in sorted(self._scores)), strict=True)
                fields |= zip(PairScore._fields[:-1], counts, strict=True)
                fields |= zip(blank.kind.error_columns, zip(*errors, strict=True), strict=True)
            self._recorder.store(blank.model_copy(update=fields))
        if matches is not self.work.stored:
            self._recorder.store(matches)
        self._journal.forget(self._matches_key, self._scores_keys)
        self._scores = {}
