"""What a resource run is given and returns, and the two protocols."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matchbench.geometry.arrays import Floats
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.records.base import Status
from matchbench.records.inputs import OpenedFiles
from matchbench.records.matcher import Observed
from matchbench.records.measurement import Measurement, Procedure, ProtocolName
from matchbench.workers.failures import WorkerFailure

PAIRS_PER_TASK = 4
PROCESS_START_S = 0.5  # without a network to load
ESTIMATE_S = 0.1  # of one pose


@dataclass(frozen=True)
class ResourcePair:
    image0: Path  # a .npy file, already resized: H x W x 3 uint8
    image1: Path


@dataclass(frozen=True)
class ResourceJob:
    matcher: ResolvedMatcher
    precision: str
    device: str
    protocol: ProtocolName
    tasks: dict[str, list[ResourcePair]]
    max_ms: float | None
    timeout_s: float
    tails: dict[str, list[ResourcePair]] = field(default_factory=dict)  # more pairs of a task, for the 95th percentile

    @property
    def all_pairs(self) -> list[ResourcePair]:
        return [pair for pairs in (*self.tasks.values(), *self.tails.values()) for pair in pairs]

    @property
    def procedure(self) -> Procedure:
        return procedure(self.protocol, sum(map(len, self.tasks.values())))


@dataclass(frozen=True)
class ResourceOutcome:
    task: str
    measurement: Measurement = field(default_factory=Measurement)
    observed: Observed | None = None
    failure: WorkerFailure | None = None
    opened: OpenedFiles = field(default_factory=dict)  # by a user's matcher
    points: Sequence[Floats] = ()  # of each resource pair, and then of each pair of the tail
    tail_ms: tuple[float, ...] = ()

    @property
    def status(self) -> Status:
        return self.failure.status if self.failure else "ok"

    @property
    def reason(self) -> str:
        return self.failure.reason if self.failure else ""


@dataclass(frozen=True)
class Goals:
    """What one process measures."""

    runtime: bool = False
    host_memory: bool = False
    gpu_memory: bool = False
    audit: bool = False
    energy: tuple[str, ...] = ()  # the devices that have a power sensor


def procedure(protocol: ProtocolName, pairs: int) -> Procedure:
    """`quick` takes no energy: power sensors are too slow for a short window."""
    full = protocol == "full"
    first_calls, passes = (10, 2) if full else (2, 0)
    return Procedure(
        idle_s=3 if full else 0.2,  # the threads of a library that has just loaded spin for a moment
        first_calls=first_calls,
        warmup_passes=passes,
        warmup_calls=first_calls + passes * pairs,
        timed_calls=3 if full else 1,
        energy_min_s=6 if full else 0,
        energy_min_calls=5 if full else 0,
        sample_period_s=0.1,
    )


def expected_seconds(
    protocol: ProtocolName, tasks: int, call_s: float, energy: bool, tail_pairs: int = 0, pose_s: float = ESTIMATE_S
) -> float:
    """For one configuration whose calls take `call_s`, apart from loading its network."""
    pairs = tasks * PAIRS_PER_TASK
    steps = procedure(protocol, pairs)
    start_s = PROCESS_START_S + steps.idle_s + steps.warmup_calls * call_s
    calls = 1.5 * pairs * steps.timed_calls + 1 + tail_pairs  # a frame is about half a call
    total_s = start_s + calls * call_s
    total_s += PROCESS_START_S + (pairs * steps.timed_calls + tail_pairs) * pose_s
    if protocol == "full":
        total_s += start_s + pairs * call_s
    if energy and steps.energy_min_calls:
        total_s += pairs * (call_s + max(steps.energy_min_s, steps.energy_min_calls * call_s))
    return total_s
