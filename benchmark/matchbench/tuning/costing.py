"""Estimates what a candidate costs, with nothing else running. Only a finalist's own measurement is ever reported."""

from collections import defaultdict
from contextlib import closing
from statistics import fmean, median

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import Estimator
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.meters.lock import machine_lock
from matchbench.meters.runtime import timed
from matchbench.records.measurement import Figures, ProtocolName
from matchbench.runner.picture_cache import PictureCache
from matchbench.runner.plan import measures_energy
from matchbench.runner.resources import ResourceJob, ResourcePair, expected_seconds
from matchbench.runner.resources.supervisor import worker_environment
from matchbench.runner.trials import RunContext
from matchbench.runner.warm import Call, TimingJob, WarmWorker
from matchbench.study.costs import Costs
from matchbench.study.selection import Limits
from matchbench.tasks.manifest import Task
from matchbench.tuning.space import Candidate

FIRST_LOOK_S, SETTLING_S = 0.015, 0.25
KEPT_TIMINGS = 200
TORCH_START_S, NETWORK_START_S = 2.0, 0.8  # of each of a finalist's three processes
STORING_S = 0.5
OTHER_POSES_S = 0.025  # every installed estimator is timed too


class Costing:
    def __init__(self, context: RunContext, limits: Limits, pictures: PictureCache) -> None:
        self._context, self._machine, self._limits, self._pictures = context, context.machines[0], limits, pictures
        self._worker, self._fresh = self._new_worker(), set[Candidate]()
        tasks = context.tasks.values()
        # The pairs on which a finalist is measured. Only their times are looked at, so they may be held-out ones.
        self._pairs = [(task, task.resource_pairs[place]) for place in (1, 2, 0, 3) for task in tasks]
        self._resource_count = len(self._pairs)
        if limits.max_p95_ms is not None:
            self._pairs += [(task, pair) for task in tasks for pair in task.tail_pairs]
        self._calls: dict[Candidate, tuple[list[Call], bool]] = {}

    def times(self, candidate: Candidate, matcher: ResolvedMatcher, settled: bool) -> Costs:
        """A first look takes two calls of all but the quickest matchers. Estimators share a matcher's calls."""
        with machine_lock(True, self._context.reporter.note):
            calls, was_settled = self._calls.get(candidate.matching, ([], False))
            if not calls or settled > was_settled:
                calls = self._worker.time(self._timing_job(candidate, matcher, settled))
                self._calls[candidate.matching] = calls, settled
                if len(self._calls) > KEPT_TIMINGS:
                    self._fresh.discard(oldest := next(iter(self._calls)))
                    del self._calls[oldest]
            by_task: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
            for position in sorted({call.position for call in calls}):
                own, (task, pair) = [call for call in calls if call.position == position], self._pairs[position]
                geometry, estimator = task.geometry(pair, candidate.resolution), Estimator.read(candidate.estimator)
                pose_ms = timed(geometry.estimate, lambda: None, own[0].points, estimator)[1]
                by_task[task.name].append((median(c.ms for c in own), median(c.frame_ms for c in own), pose_ms))
        each = [_costs(np.array(pairs), self._resource_count // len(by_task)) for pairs in by_task.values()]
        return Costs(*(None if None in figures else max(figures) for figures in zip(*each, strict=True)))

    def fresh_times(self, candidate: Candidate, matcher: ResolvedMatcher) -> Costs:
        """A process that has matched larger images keeps their memory, which saves it up to a third of its time."""
        if candidate.matching not in self._fresh:
            self._fresh.add(candidate.matching)
            with closing(self._new_worker()) as worker, machine_lock(True, self._context.reporter.note):
                self._calls[candidate.matching] = worker.time(self._timing_job(candidate, matcher, True)), True
        return self.times(candidate, matcher, settled=True)

    def figures(self, candidate: Candidate, matcher: ResolvedMatcher, protocol: ProtocolName) -> list[Figures]:
        """For each task, from fresh processes, since only those show memory. Raises WorkerFailure."""
        tasks = {
            name: [self._files(task, pair, candidate) for pair in task.resource_pairs]
            for name, task in self._context.tasks.items()
        }
        timeout_s = self._context.sweep.timeout
        job = ResourceJob(matcher, candidate.precision, self._machine.device, protocol, tasks, None, timeout_s)
        outcomes = self._machine.measure(job, self._context.reporter.note)
        for outcome in outcomes:
            if outcome.failure:
                raise outcome.failure
        return [outcome.measurement.figures for outcome in outcomes]

    def finalist_s(self, matcher: ResolvedMatcher, runtime_ms: float, pose_ms: float = 0) -> float:
        """About how long all pairs and the resource protocol take."""
        sweep, tasks, call_s = self._context.sweep, self._context.tasks.values(), runtime_ms / 1000
        tail_pairs = 0 if sweep.quick else sum(len(task.tail_pairs) for task in tasks)
        energy = measures_energy(self._machine.platform)
        pairs, views = (sum(len(getattr(task, part)) for task in tasks) for part in ("pairs", "views"))
        calls = 0.25 * pairs + 0.4 * views if matcher.sparse else pairs  # features are extracted once
        return (
            expected_seconds(sweep.protocol, len(tasks), call_s, energy, tail_pairs, OTHER_POSES_S + pose_ms / 1000)
            + calls * call_s
            + (pairs * pose_ms / 1000 + views * fmean(self._pictures.decoding_s or [0])) / sweep.parallel
            + 3 * (TORCH_START_S if "torch" in matcher.libraries else NETWORK_START_S * bool(matcher.weights))
            + STORING_S
        )

    def close(self) -> None:
        """It starts its process again when it is next used."""
        self._worker.close()

    def _new_worker(self) -> WarmWorker:
        return WarmWorker(worker_environment(self._machine.device), self._context.sweep.timeout)

    def _timing_job(self, candidate: Candidate, matcher: ResolvedMatcher, settled: bool) -> TimingJob:
        pairs = self._pairs if settled else self._pairs[: self._resource_count]
        return TimingJob(
            matcher,
            candidate.precision,
            self._machine.device,
            [self._files(task, pair, candidate) for task, pair in pairs],
            rounds=3 if settled else 1,
            least_calls=len(pairs) if settled else len(self._context.tasks),
            enough_s=SETTLING_S if settled else FIRST_LOOK_S,
            frames=self._limits.max_frame_ms is not None,
        )

    def _files(self, task: Task, pair: int, candidate: Candidate) -> ResourcePair:
        return ResourcePair(*self._pictures.files(task, pair, candidate.resolution)[1:])


def _costs(pairs_ms: Floats, resource_pairs: int) -> Costs:
    """From each pair's time for matching, for matching a frame, and for the pose."""
    runtime_ms, frame_ms, pose_ms = np.median(pairs_ms[:resource_pairs], axis=0).tolist()
    p95_ms = float(np.percentile(pairs_ms[:, 0] + pairs_ms[:, 2], 95))
    return Costs(runtime_ms, pose_ms, runtime_ms + pose_ms, frame_ms + pose_ms, p95_ms)
