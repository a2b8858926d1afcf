"""What runs on a Dask worker. Each call brings its own files, and leaves nothing behind."""

import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from distributed import get_worker

from matchbench.errors import UserError
from matchbench.matchers.catalogue import ResolvedMatcher
from matchbench.meters.lock import machine_lock
from matchbench.records.platform import Platform
from matchbench.runner.machines import LocalMachine
from matchbench.runner.matching import Matched, MatchJob, PairFiles
from matchbench.runner.options import Sweep
from matchbench.runner.resources import ResourceJob, ResourceOutcome, ResourcePair
from matchbench.workers.failures import WorkerFailure

SLICE_S = 30.0  # a matching call returns after this long, so that little is lost with a worker


@dataclass(frozen=True)
class MatcherFiles:
    """A matcher, with its code and checkpoints if it is a user's file."""

    spec: str  # relative to the files' folder, if there are any
    files: dict[str, bytes]

    @classmethod
    def of(cls, matcher: ResolvedMatcher) -> Self:
        if matcher.root is None:  # an installed package
            return cls(matcher.spec, {})
        files = {path.relative_to(matcher.root).as_posix(): path.read_bytes() for path in matcher.files}
        return cls(matcher.spec_below(Path()), files)


class Probe(NamedTuple):
    platform: Platform
    device: str
    host: str
    free_gib: dict[str, float]
    gpu: str
    needs: dict[str, str]


def probe(sweep: Sweep) -> Probe:
    machine = LocalMachine(sweep)
    gpu = machine.lanes()[0].gpu
    return Probe(machine.platform, machine.device, socket.gethostname(), machine.free_gib(), gpu, machine.survey())


def resolve(sweep: Sweep, code: MatcherFiles) -> ResolvedMatcher:
    with _unpacked(sweep, code, {}) as (_, matcher, _):
        return matcher


def match(
    sweep: Sweep, code: MatcherFiles, pictures: dict[Path, bytes], job: MatchJob
) -> tuple[list[Matched], WorkerFailure | None]:
    matched: list[Matched] = []
    with (
        _unpacked(sweep, code, pictures, job.matcher) as (machine, matcher, here),
        machine_lock(exclusive=False, notify=lambda message: None),
    ):
        pairs = tuple(PairFiles(pair, here[image0], here[image1]) for pair, image0, image1 in job.pairs)
        lane, deadline = machine.lanes()[0], time.monotonic() + SLICE_S
        try:
            for one in lane.run(replace(job, matcher=matcher, pairs=pairs)):
                matched.append(one)
                if time.monotonic() > deadline:
                    break
        except WorkerFailure as failure:
            return matched, failure
        finally:
            lane.rest()
    return matched, None


def measure(sweep: Sweep, code: MatcherFiles, pictures: dict[Path, bytes], job: ResourceJob) -> list[ResourceOutcome]:
    with _unpacked(sweep, code, pictures, job.matcher) as (machine, matcher, here):
        tasks = {
            name: [ResourcePair(here[pair.image0], here[pair.image1], pair.geometry) for pair in pairs]
            for name, pairs in job.tasks.items()
        }
        return machine.measure(replace(job, matcher=matcher, tasks=tasks), lambda message: None)


@contextmanager
def _unpacked(
    sweep: Sweep, code: MatcherFiles, pictures: dict[Path, bytes], expected: ResolvedMatcher | None = None
) -> Iterator[tuple[LocalMachine, ResolvedMatcher, dict[Path, Path]]]:
    """This machine, the matcher on it, and where each of the client's pictures now lies."""
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as name:
        folder = Path(name) / "code"
        here = {path: Path(name) / f"{index}.npy" for index, path in enumerate(pictures)}
        for path, data in (
            *((folder / f, data) for f, data in code.files.items()),
            *zip(here.values(), pictures.values(), strict=True),
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        machine = LocalMachine(sweep)
        matcher = machine.resolve(str(folder / code.spec) if code.files else code.spec)
        if expected and (matcher.info.identity, matcher.libraries) != (expected.info.identity, expected.libraries):
            raise UserError(f"{matcher.info.name} or its libraries changed on a worker during the run.")
        yield machine, matcher, here
