"""Presents a Dask cluster to the runner as one machine for each distinct platform."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from matchbench.errors import UserError
from matchbench.matchers.catalogue import needs_worker
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.records.measurement import PoseTimes
from matchbench.runner.machines import Lane, LaneLost, LocalMachine, Machine
from matchbench.runner.matching import Matched, MatchJob
from matchbench.runner.resources import ResourceJob, ResourceOutcome
from matchbench.runner.resources.poses import PoseJob
from matchbench.runner.sweep import Sweep

try:
    import dask
    from distributed import Client, KilledWorker

    from matchbench.runner.cluster import remote
except ModuleNotFoundError as error:
    raise UserError("--cluster needs Dask, here and on every worker: install matchbench's `cluster` extra.") from error

CONNECT_S = 15
PICTURE_BYTES = 2**27  # sent with one call
T = TypeVar("T")


@contextmanager
def cluster_machines(sweep: Sweep) -> Iterator[list[Machine]]:
    """The platform with the most worker threads comes first, and does the accuracy work."""
    # Pictures travel inside the calls, so that a lost worker holds nothing that another call needs.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
        try:
            client = Client(sweep.cluster, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"Cannot reach a Dask scheduler at {sweep.cluster}: {error}") from error
        with client:
            with suppress(TimeoutError):
                client.wait_for_workers(1, timeout=CONNECT_S)
            groups: dict[str, list[_Node]] = defaultdict(list)
            for address, threads in sorted(client.nthreads().items()):
                with suppress(LaneLost):
                    node = _Node(client, address, threads, sweep)
                    groups[node.probe.platform.identity].append(node)
            if not groups:
                raise UserError(f"The scheduler at {sweep.cluster} has no workers. Start some with `dask worker`.")
            if len({nodes[0].probe.platform.name for nodes in groups.values()}) < len(groups):
                raise UserError("The cluster's workers are unlike platforms, and one name cannot stand for them all.")
            yield [
                _Platform(nodes, sweep) for nodes in sorted(groups.values(), key=lambda g: -sum(n.threads for n in g))
            ]


class _Node:
    """One Dask worker."""

    def __init__(self, client: Client, address: str, threads: int, sweep: Sweep) -> None:
        self.client, self.address, self.threads = client, address, threads
        self._sweep = replace(
            sweep, matchers=None, weights=None, images=None
        )  # each worker has its own MATCHBENCH_WEIGHTS
        self.probe = self.call(remote.probe)

    def call(self, function: Callable[..., T], *arguments: object, given_up: Callable[[], bool] = lambda: False) -> T:
        # In a closure, so that Dask takes nothing in the arguments for a task of its own.
        sweep = self._sweep
        future = self.client.submit(lambda: function(sweep, *arguments), workers=[self.address], pure=False)
        try:
            while not given_up():
                with suppress(TimeoutError):
                    result: T = future.result(timeout=1)
                    return result
                if self.address not in self.client.nthreads():
                    break
        except KilledWorker:
            pass
        except UserError as error:
            raise UserError(f"On the worker {self.address}: {error}") from error
        except Exception as error:
            raise UserError(
                f"The call to the worker {self.address} failed ({type(error).__name__}: {error}). Check that the "
                "scheduler is running, and that every worker has this version of matchbench and of Python."
            ) from error
        finally:
            future.release()
        raise LaneLost(f"The worker {self.address} was lost.")


class _RemoteLane:
    def __init__(self, node: _Node, files_by_name: dict[str, remote.MatcherFiles]) -> None:
        self._node, self._files_by_name, self._interrupted = node, files_by_name, False
        self.host, self.memory_gib, self.gpu = node.probe.host, node.probe.free_gib["host"], node.probe.gpu

    def run(self, job: MatchJob) -> Iterator[list[Matched]]:
        pictures: dict[Path, bytes] = {}
        count = 0
        while count < len(job.pairs) and sum(map(len, pictures.values())) < PICTURE_BYTES:
            pictures |= {path: path.read_bytes() for path in job.pairs[count][1:] if path not in pictures}
            count += 1
        part = replace(job, pairs=job.pairs[:count])
        code = [self._files_by_name[matcher.info.name] for matcher in job.matchers]
        matched, failure = self._node.call(remote.match, code, pictures, part, given_up=lambda: self._interrupted)
        yield from matched
        if failure:
            raise failure

    def interrupt(self) -> None:
        self._interrupted = True

    def rest(self) -> None:
        """A remote call holds nothing once it returns."""


class _Platform:
    """Like workers."""

    def __init__(self, nodes: list[_Node], sweep: Sweep) -> None:
        self._nodes, self._here = nodes, LocalMachine(replace(sweep, device="cpu"))
        self._files_by_name: dict[str, remote.MatcherFiles] = {}
        self.platform, self.device = nodes[0].probe.platform, nodes[0].probe.device

    def survey(self) -> dict[str, str]:
        names = self._nodes[0].probe.needs
        return {name: max(node.probe.needs[name] for node in self._nodes) for name in names}

    def resolve(self, spec: str) -> ResolvedMatcher:
        code, local = remote.MatcherFiles(spec, {}), None
        if needs_worker(spec) and not spec.startswith("vismatch:"):
            local = self._here.resolve(spec)
            code = remote.MatcherFiles.of(local)
        first, *others = self._on_each(remote.resolve, code)
        for other in others:
            if (other.info.identity, other.libraries) != (first.info.identity, first.libraries):
                raise UserError(
                    f"The workers of {self.platform.name} differ in the checkpoints or libraries of {spec} "
                    f"({first.libraries} against {other.libraries}). Give them one environment."
                )
        self._files_by_name[first.info.name] = code
        return replace(first, inputs=local.inputs if local else None, constants=local.constants if local else {})

    def free_gib(self) -> dict[str, float]:
        """The least among the workers, when the run began."""
        free = [node.probe.free_gib for node in self._nodes]
        return {kind: min(gib[kind] for gib in free if kind in gib) for kind in set().union(*free)}

    def lanes(self) -> Sequence[Lane]:
        return [_RemoteLane(node, self._files_by_name) for node in self._nodes for _ in range(node.threads)]

    def measure(self, job: ResourceJob, notify: Callable[[str], None]) -> list[ResourceOutcome]:
        paths = {path for pair in job.all_pairs for path in (pair.image0, pair.image1)}
        pictures = {path: path.read_bytes() for path in paths}
        return next(self._on_each(remote.measure, self._files_by_name[job.matcher.info.name], pictures, job))

    def time_poses(self, jobs: list[PoseJob], notify: Callable[[str], None]) -> list[dict[str, PoseTimes]]:
        return next(self._on_each(remote.time_poses, jobs))

    def _on_each(self, function: Callable[..., T], *arguments: object) -> Iterator[T]:
        """Calls one worker after another, and forgets those that are lost."""
        for node in list(self._nodes):
            try:
                yield node.call(function, *arguments)
            except LaneLost:
                self._nodes.remove(node)
        if not self._nodes:
            raise UserError(f"Every worker of {self.platform.name} was lost. Finished work is kept; run again.")
