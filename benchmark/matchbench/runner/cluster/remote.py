"""What runs on a Dask worker. Each call brings its own files, and leaves nothing behind."""

import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from distributed import get_worker

from matchbench.errors import UserError
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.meters.cpu import confined
from matchbench.meters.lock import machine_lock
from matchbench.records.matcher import MatcherInfo
from matchbench.records.measurement import PoseTimes
from matchbench.records.platform import Platform
from matchbench.runner.machines import LocalMachine
from matchbench.runner.matching import Matched, MatchJob, PairFiles
from matchbench.runner.resources import ResourceJob, ResourceOutcome, ResourcePair
from matchbench.runner.resources.poses import PoseJob
from matchbench.runner.sweep import Sweep
from matchbench.workers.failures import WorkerFailure

SLICE_S = 30.0  # a matching call returns after this long, so that little is lost with a worker


@dataclass(frozen=True)
class MatcherFiles:
    """A matcher, with its code and checkpoints if it is a user's file."""

    spec: str  # relative to the files' folder, if there are any
    files: dict[str, bytes]
    variant: MatcherInfo | None = None  # of a user's class
    changes: dict[str, Any] = field(default_factory=dict)  # its settings, with a Path for each of `files`

    @classmethod
    def of(cls, matcher: ResolvedMatcher) -> Self:
        root, variant = matcher.root, matcher.info if matcher.changes else None
        if root is None:  # an installed package
            return cls(matcher.spec, {}, variant, matcher.changes)
        places = {str(path): path.relative_to(root) for path in matcher.files}
        files = {place.as_posix(): Path(path).read_bytes() for path, place in places.items()}
        changes = {key: places.get(str(value), value) for key, value in matcher.changes.items()}
        return cls(matcher.spec_below(Path()), files, variant, changes)

    def resolve(self, machine: LocalMachine, folder: Path) -> ResolvedMatcher:
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        matcher = machine.resolve(str(folder / self.spec) if self.files else self.spec)
        if not self.variant:
            return matcher
        if self.variant.revision != matcher.info.revision:
            raise UserError(f"{matcher.info.name} has other code here than where the command runs.")
        changes = {
            key: str(folder / value) if isinstance(value, Path) else value for key, value in self.changes.items()
        }
        return replace(matcher, info=self.variant, changes=changes)


class Probe(NamedTuple):
    platform: Platform
    device: str
    host: str
    free_gib: dict[str, float]
    gpu: str
    needs: dict[str, str]


def probe(sweep: Sweep) -> Probe:
    with confined(sweep.cores):
        machine = LocalMachine(sweep)
    gpu = machine.lanes()[0].gpu
    return Probe(machine.platform, machine.device, socket.gethostname(), machine.free_gib(), gpu, machine.survey())


def resolve(sweep: Sweep, code: MatcherFiles) -> ResolvedMatcher:
    with _unpacked(sweep, [code], {}) as (_, [matcher], _):
        return matcher


def match(
    sweep: Sweep, code: list[MatcherFiles], pictures: dict[Path, bytes], job: MatchJob
) -> tuple[list[list[Matched]], WorkerFailure | None]:
    matched: list[list[Matched]] = []
    with (
        _unpacked(sweep, code, pictures, job.matchers) as (machine, matchers, here),
        machine_lock(exclusive=False, notify=lambda message: None),
    ):
        pairs = tuple(PairFiles(pair, here[image0], here[image1]) for pair, image0, image1 in job.pairs)
        lane, deadline = machine.lanes()[0], time.monotonic() + SLICE_S
        try:
            for one in lane.run(replace(job, matchers=tuple(matchers), pairs=pairs)):
                matched.append(one)
                if time.monotonic() > deadline:
                    break
        except WorkerFailure as failure:
            return matched, failure
        finally:
            lane.rest()
    return matched, None


def measure(sweep: Sweep, code: MatcherFiles, pictures: dict[Path, bytes], job: ResourceJob) -> list[ResourceOutcome]:
    with _unpacked(sweep, [code], pictures, [job.matcher]) as (machine, [matcher], here):
        tasks, tails = (
            {name: [ResourcePair(here[pair.image0], here[pair.image1]) for pair in pairs] for name, pairs in by.items()}
            for by in (job.tasks, job.tails)
        )
        return machine.measure(replace(job, matcher=matcher, tasks=tasks, tails=tails), lambda message: None)


def time_poses(sweep: Sweep, jobs: list[PoseJob]) -> list[dict[str, PoseTimes]]:
    with confined(sweep.cores):
        return LocalMachine(sweep).time_poses(jobs, lambda message: None)


@contextmanager
def _unpacked(
    sweep: Sweep, code: list[MatcherFiles], pictures: dict[Path, bytes], expected: Sequence[ResolvedMatcher] = ()
) -> Iterator[tuple[LocalMachine, list[ResolvedMatcher], dict[Path, Path]]]:
    """This machine, the matchers on it, and where each of the client's pictures now lies."""
    with confined(sweep.cores), tempfile.TemporaryDirectory(dir=get_worker().local_directory) as name:
        here = {path: Path(name) / f"{index}.npy" for index, path in enumerate(pictures)}
        for path, data in pictures.items():
            here[path].write_bytes(data)
        machine = LocalMachine(sweep)
        matchers = [files.resolve(machine, Path(name) / "code") for files in code]
        for matcher, sent in zip(matchers, expected, strict=False):
            if (matcher.info.identity, matcher.libraries) != (sent.info.identity, sent.libraries):
                raise UserError(f"{matcher.info.name} or its libraries changed on a worker during the run.")
        yield machine, matchers, here
