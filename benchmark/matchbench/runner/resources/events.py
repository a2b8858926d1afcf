"""What a measuring process tells its parent."""

from typing import Any, NamedTuple, TypeAlias

from matchbench.geometry.arrays import Floats
from matchbench.records.inputs import OpenedFiles
from matchbench.records.matcher import Observed


class Alive(NamedTuple):
    """Keeps a long spell of work from counting as a hang."""


class TaskStarted(NamedTuple):
    task: str


class FarSlower(NamedTuple):
    """Than --max-ms."""

    task: str
    calls_ms: list[float]


class PairMeasured(NamedTuple):
    task: str
    pair: int
    readings: dict[str, Any]  # fields of PairReadings


class Unmeasured(NamedTuple):
    what: str  # "host" or "gpu" memory
    reason: str


class TimingEnded(NamedTuple):
    used_gpu: bool
    threads: int
    opened: OpenedFiles


class OtherLoad(NamedTuple):
    cores: float


class Audited(NamedTuple):
    task: str
    observed: Observed


class EnergyStarted(NamedTuple):
    device: str


class WindowEnded(NamedTuple):
    task: str
    pair: int
    start_s: float
    end_s: float
    calls: int


class TaskEnded(NamedTuple):
    task: str
    points: list[Floats]  # of each resource pair, and then of each pair of the tail
    tail_ms: tuple[float, ...]


Event: TypeAlias = (
    Alive
    | TaskStarted
    | FarSlower
    | PairMeasured
    | Unmeasured
    | TimingEnded
    | OtherLoad
    | Audited
    | EnergyStarted
    | WindowEnded
    | TaskEnded
)
