"""Times estimators on correspondences that are already known, in a fresh process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.scoring import PairGeometry
from matchbench.meters import cpu
from matchbench.meters.lock import machine_lock
from matchbench.meters.runtime import timed
from matchbench.records.measurement import PoseTimes
from matchbench.runner.resources import findings
from matchbench.runner.resources.supervisor import worker_environment
from matchbench.workers.process import Worker

Problem = tuple[PairGeometry, Floats]


@dataclass(frozen=True)
class PoseJob:
    """For one task and configuration."""

    estimators: tuple[Estimator, ...]
    pairs: list[Problem]  # the resource pairs
    tail: list[Problem]  # those of the 95th percentile, if the matcher was timed on them
    calls: int  # on each of `pairs`


def time_poses(jobs: list[PoseJob], timeout_s: float, notify: Callable[[str], None]) -> list[dict[str, PoseTimes]]:
    """For each job, the times by the estimator's label."""
    with machine_lock(True, notify), Worker(worker_environment("cpu"), timeout_s) as worker:
        return [
            {
                label: times.model_copy(update={"disturbed": findings.is_busy(other_cores)})
                for label, times, other_cores in worker.stream(_time, job)
            }
            for job in jobs
        ]


def _time(job: PoseJob) -> Iterator[tuple[str, PoseTimes, float]]:
    def pose_ms(problem: Problem, estimator: Estimator) -> float:
        geometry, points = problem
        return timed(geometry.estimate, lambda: None, points, estimator)[1]

    for estimator in job.estimators:
        others = cpu.OtherLoad()
        pose_ms(max(job.pairs, key=lambda problem: len(problem[1])), estimator)  # loads and warms the library
        pairs_ms = tuple(median(pose_ms(problem, estimator) for _ in range(job.calls)) for problem in job.pairs)
        tail_ms = tuple(pose_ms(problem, estimator) for problem in job.tail)
        yield estimator.label, PoseTimes(version=estimator.version, pairs_ms=pairs_ms, tail_ms=tail_ms), others.cores()
