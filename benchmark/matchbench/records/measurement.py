"""What a resource run reports for one task and configuration."""

from typing import Literal

from matchbench.records.base import Amount, Count, Record, Sha256

ProtocolName = Literal["full", "quick"]


class Figures(Record):
    """Each field is a column of the resources table. What was not measured is None, never 0."""

    valid_pairs: Count = 0
    runtime_ms: Amount | None = None
    memory_gib: Amount | None = None
    memory_scope: Literal["gpu", "host"] | None = None
    host_memory_gib: Amount | None = None
    energy_j: Amount | None = None
    energy_scope: str | None = None  # the power domain
    torch_memory_gib: Amount | None = None
    total_memory_gib: Amount | None = None  # only where CPU and GPU share one memory
    pinned_memory_gib: Amount | None = None  # host memory that CUDA has locked
    runtime_spread_ms: Amount | None = None  # between a pair's slowest and fastest call, median over the pairs
    threads: Count | None = None  # that the matcher's library could use
    memory_reason: str = ""  # why memory_gib is empty
    energy_reason: str = ""  # why energy_j is empty
    warnings: str = ""  # sentences on throttling, other processes, a busy CPU or a wide spread
    disturbed: bool = False  # by throttling or by other programs


class Procedure(Record):
    """The values with which the figures were taken, for the methodology page."""

    idle_s: Amount
    first_calls: Count
    warmup_passes: Count
    warmup_calls: Count  # in all
    timed_calls: Count  # for each pair
    energy_min_s: Amount
    energy_min_calls: Count
    sample_period_s: Amount


class EnergyWindow(Record):
    """One pair, repeated. Times count from the start of its first call."""

    calls: Count
    duration_s: Amount
    source: str  # the interface that was read
    times_s: tuple[float, ...]  # of the samples, from the last before the window to the first after it
    values: tuple[float, ...]
    unit: Literal["W", "J"]  # of the values: power, or an energy counter
    energy_j: Amount  # of the whole window
    largest_gap_s: Amount
    counter_ratio: Amount | None = None  # integrated power over the GPU's own energy counter


class PairReadings(Record):
    """What the figures are medians of."""

    calls_ms: tuple[Amount, ...] = ()
    frame_calls_ms: tuple[Amount, ...] = ()
    host_bytes: Count | None = None
    gpu_bytes: Count | None = None
    gpu_bytes_by_kind: dict[str, Count] = {}  # at the moment of the peak
    pinned_bytes: Count | None = None
    torch_bytes: Count | None = None  # of live tensors
    energy: EnergyWindow | None = None


class Tail(Record):
    """One call on each of twenty pairs, for the 95th percentile."""

    digest: Sha256  # of those pairs
    calls_ms: tuple[Amount, ...]


class PoseTimes(Record):
    """One estimator, on the matcher's correspondences."""

    version: str
    pairs_ms: tuple[Amount, ...]  # for each resource pair
    tail_ms: tuple[Amount, ...] = ()
    disturbed: bool = False


class Measurement(Record):
    figures: Figures = Figures()
    procedure: Procedure | None = None
    frame_match_ms: Amount | None = None  # the runtime with the first image's features already known
    tail: Tail | None = None
    pose_times: dict[str, PoseTimes] = {}  # by the estimator's label
    estimator_ms: dict[str, Amount] = {}  # matchbench 0.1 stored only their medians
    first_call_ms: Amount | None = None  # what --max-ms judged by
    pairs: tuple[PairReadings, ...] = ()
