"""Where work runs: this machine, or a cluster's like workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from matchbench.errors import UserError
from matchbench.matchers import catalogue
from matchbench.matchers.catalogue import ResolvedMatcher
from matchbench.meters import builds, cuda
from matchbench.meters.free_memory import free_memory_gib
from matchbench.meters.hardware import Hardware
from matchbench.meters.lock import machine_lock
from matchbench.meters.platform import detect_platform
from matchbench.records.platform import Platform
from matchbench.runner.accuracy.dispatcher import Lane, LocalLane
from matchbench.runner.options import Sweep
from matchbench.runner.resources import ResourceJob, ResourceOutcome, measure
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker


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


class LocalMachine:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self.platform, self.device = detect_platform(sweep.device, sweep.platform)

    def survey(self) -> dict[str, str]:
        return {entry.name: "" if entry.ready else entry.needs for entry in catalogue.survey(self._sweep.weights)}

    def resolve(self, spec: str) -> ResolvedMatcher:
        ready = self._resolve(spec)
        library = builds.LIBRARY_OF.get(ready.info.name)
        can_use_cuda = not library or self.platform.software.get(f"{library} build", "").endswith(builds.WITH_CUDA)
        return replace(ready, gpu=ready.gpu and can_use_cuda and self.device != "cpu")

    def _resolve(self, spec: str) -> ResolvedMatcher:
        if not catalogue.needs_worker(spec):
            return catalogue.resolve(spec, self._sweep.weights)
        try:
            with Worker(catalogue.ENVIRONMENT, self._sweep.timeout) as worker:
                [ready] = worker.stream(_resolved, spec, self._sweep.weights)
        except WorkerFailure as failure:
            raise UserError(f"Cannot use the matcher {spec}: {failure}") from failure
        return ready

    def free_gib(self) -> dict[str, float]:
        return free_memory_gib(Hardware(self.device))

    def lanes(self) -> Sequence[Lane]:
        free_gib, gpu = self.free_gib()["host"], cuda.find_gpu(self.device)
        return [LocalLane(free_gib, gpu.uuid if gpu else "", self._sweep.timeout) for _ in range(self._sweep.parallel)]

    def measure(self, job: ResourceJob, notify: Callable[[str], None]) -> list[ResourceOutcome]:
        return measure(job, notify)


def accuracy_lock(sweep: Sweep, notify: Callable[[str], None]) -> AbstractContextManager[None]:
    """Keeps matching away from another run's timings. A cluster's workers take the lock themselves."""
    return nullcontext() if sweep.cluster else machine_lock(exclusive=False, notify=notify)


def _resolved(spec: str, weights: Path | None) -> Iterator[ResolvedMatcher]:
    yield catalogue.resolve(spec, weights)
