"""Where work runs: this machine, or a cluster's like workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Protocol

from matchbench.errors import UserError
from matchbench.matchers import catalogue
from matchbench.matchers.exported.cache import export_ahead
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.meters import builds, cuda
from matchbench.meters.free_memory import free_memory_gib
from matchbench.meters.hardware import Hardware
from matchbench.meters.lock import machine_lock
from matchbench.meters.platform import detect_platform
from matchbench.records.measurement import PoseTimes
from matchbench.records.platform import Platform
from matchbench.runner.matching import THREADS, Matched, MatchJob, match_pairs
from matchbench.runner.resources import ResourceJob, ResourceOutcome, measure
from matchbench.runner.resources.poses import PoseJob, time_poses
from matchbench.runner.sweep import Sweep
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker

ACCURACY_ENVIRONMENT = {
    **catalogue.ENVIRONMENT,
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), str(THREADS)
    ),
    # glibc keeps large blocks instead of faulting them in for each image, which halves a network's time on a CPU.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
}


class LaneLost(Exception):
    """The lane's machine is gone, through no fault of the job."""


class Lane(Protocol):
    """Runs one matching job at a time."""

    host: str  # lanes on one host share its memory
    memory_gib: float  # free on that host
    gpu: str  # the UUID of the GPU that its jobs use, or empty

    def run(self, job: MatchJob) -> Iterator[list[Matched]]:
        """Yields the job's pairs in order. It may stop early, and is then given the rest again."""

    def interrupt(self) -> None:
        """Called from another thread, to make `run` end soon."""

    def rest(self) -> None:
        """Frees what the lane holds. It can run again afterwards."""


class LocalLane:
    host = "local"

    def __init__(self, memory_gib: float, gpu: str, timeout_s: float) -> None:
        self.memory_gib, self.gpu = memory_gib, gpu
        self._timeout_s = timeout_s
        self._worker: Worker | None = None

    def run(self, job: MatchJob) -> Iterator[list[Matched]]:
        for matcher in job.matchers:
            export_ahead(matcher, job.device, job.precision)
        if not self._worker:
            self._worker = Worker({**ACCURACY_ENVIRONMENT, **cuda.only_visible(job.device)}, self._timeout_s)
        return self._worker.stream(match_pairs, job)

    def interrupt(self) -> None:
        if worker := self._worker:
            worker.kill()

    def rest(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()


class Machine(Protocol):
    platform: Platform
    device: str

    def survey(self) -> dict[str, str]:
        """For each built-in matcher, what it still needs here: nothing if it is ready."""

    def resolve(self, spec: str) -> ResolvedMatcher: ...

    def free_gib(self) -> dict[str, float]:
        """The "host" and "gpu" memory that is free now."""

    def lanes(self) -> Sequence[Lane]: ...

    def measure(self, job: ResourceJob, notify: Callable[[str], None]) -> list[ResourceOutcome]: ...

    def time_poses(self, jobs: list[PoseJob], notify: Callable[[str], None]) -> list[dict[str, PoseTimes]]: ...


class LocalMachine:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self.platform, self.device = detect_platform(sweep.device, sweep.platform)
        self._describe = cache(self._describe_in_worker)  # once for all variants

    def survey(self) -> dict[str, str]:
        return {entry.name: "" if entry.ready else entry.needs for entry in catalogue.survey(self._sweep.weights)}

    def resolve(self, spec: str) -> ResolvedMatcher:
        matcher = catalogue.resolve(spec, self._sweep.weights, self._describe)
        library = builds.LIBRARY_OF.get(matcher.spec)
        can_use_cuda = not library or self.platform.software.get(f"{library} build", "").endswith(builds.WITH_CUDA)
        return replace(matcher, gpu=matcher.gpu and can_use_cuda and self.device != "cpu")

    def free_gib(self) -> dict[str, float]:
        return free_memory_gib(Hardware(self.device))

    def lanes(self) -> Sequence[Lane]:
        free_gib, gpu = self.free_gib()["host"], cuda.find_gpu(self.device)
        return [LocalLane(free_gib, gpu.uuid if gpu else "", self._sweep.timeout) for _ in range(self._sweep.parallel)]

    def measure(self, job: ResourceJob, notify: Callable[[str], None]) -> list[ResourceOutcome]:
        return measure(job, notify)

    def time_poses(self, jobs: list[PoseJob], notify: Callable[[str], None]) -> list[dict[str, PoseTimes]]:
        return time_poses(jobs, self._sweep.timeout, notify)

    def _describe_in_worker(self, spec: str) -> ResolvedMatcher:
        try:
            with Worker(catalogue.ENVIRONMENT, self._sweep.timeout) as worker:
                [matcher] = worker.stream(_described, spec)
        except WorkerFailure as failure:
            raise UserError(f"Cannot use the matcher {spec}: {failure}") from failure
        # The matcher may have set some of them in the worker.
        return replace(matcher, inputs=matcher.inputs.with_current_variables() if matcher.inputs else None)


def accuracy_lock(sweep: Sweep, notify: Callable[[str], None]) -> AbstractContextManager[None]:
    """Keeps matching away from another run's timings. A cluster's workers take the lock themselves."""
    return nullcontext() if sweep.cluster else machine_lock(exclusive=False, notify=notify)


def _described(spec: str) -> Iterator[ResolvedMatcher]:
    yield catalogue.describe(spec)
