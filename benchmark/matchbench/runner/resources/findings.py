"""The parent's side of a measuring process: it notes what that reports, samples the power, and makes the rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

from matchbench.meters.cpu import allowed_cores
from matchbench.meters.energy import PowerSensor, Sampler
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.hardware import DisturbanceWatch, Hardware
from matchbench.meters.runtime import too_slow_reason
from matchbench.records.inputs import OpenedFiles
from matchbench.records.matcher import Observed
from matchbench.records.measurement import Figures, Measurement, PairReadings
from matchbench.runner.resources import events
from matchbench.runner.resources.job import ResourceJob, ResourceOutcome
from matchbench.workers.failures import WorkerFailure

GIB = 2**30
WIDE_SPREAD = 0.2  # of the runtime
NOTABLE_MS = 0.5  # below this a spread is the scheduler's ordinary jitter
BUSY_CORES, BUSY_SHARE = 0.25, 0.1  # other programs may take the larger of these
COUNTER_TOLERANCE = 0.05
NOTHING_ON_GPU = "The matcher started CUDA but held no GPU memory, so it is not known where it ran."
TWO_DEVICES = "The matcher worked on both the CPU and the GPU, and no meter covers both."
NO_QUICK_ENERGY = "The quick protocol measures no energy."


class Findings:
    def __init__(self, job: ResourceJob, machine: Hardware) -> None:
        self.job, self.machine, self.watch = job, machine, DisturbanceWatch(machine)
        self.task = ""  # whose pairs are being matched
        self.too_slow: dict[str, list[float]] = {}
        self.readings: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
        self.observed: dict[str, Observed] = {}
        self.ended: dict[str, events.TaskEnded] = {}
        self.opened: OpenedFiles = {}
        self.used_gpu = False
        self.threads: int | None = None
        self.other_cores = 0.0
        self.unmeasured: dict[str, str] = {}  # why, for "host" and "gpu" memory and for "cpu" and "cuda" energy
        self.sensors: dict[str, PowerSensor] = {}
        self.sampled = ""  # the device whose energy was measured
        self._sampler: Sampler | None = None
        self._windows: list[events.WindowEnded] = []
        for device in machine.domains:
            try:
                if not job.procedure.energy_min_calls:
                    raise Unmeasurable(NO_QUICK_ENERGY)
                self.sensors[device] = machine.sensor(device)
            except Unmeasurable as problem:
                self.unmeasured[device] = problem.reason

    @contextmanager
    def listening(self) -> Iterator[None]:
        """For the life of one process."""
        self.task, self._sampler, self._windows = "", None, []
        self.watch.check_neighbours()
        try:
            yield
        finally:
            self._finish_energy()
        self.watch.check_neighbours()

    def take(self, event: events.Event) -> None:
        match event:
            case events.TaskStarted(task):
                self.task = task
            case events.FarSlower(task, calls_ms):
                self.too_slow[task] = calls_ms
            case events.PairMeasured(task, pair, readings):
                self.readings[task, pair] |= readings
            case events.Unmeasured(what, reason):
                self.unmeasured.setdefault(what, reason)
            case events.TimingEnded(used_gpu, threads, opened):
                self.used_gpu, self.threads, self.opened = used_gpu, threads, opened
                self.watch.check_clocks()
            case events.OtherLoad(cores):
                self.other_cores = max(self.other_cores, cores)
            case events.Audited(task, observed):
                self.observed[task] = observed
            case events.EnergyStarted(device):
                self.sampled, self._sampler = device, Sampler(self.sensors[device], self.job.procedure.sample_period_s)
                self._sampler.mark()
            case events.WindowEnded() if self._sampler:
                self._sampler.mark()
                self._windows.append(event)
                self.watch.check_clocks()
            case events.TaskEnded(task):
                self.ended[task] = event

    def _finish_energy(self) -> None:
        if not self._sampler:
            return
        self._sampler.stop()
        for number, (task, index, start_s, end_s, calls) in enumerate(self._windows):
            try:
                self.readings[task, index]["energy"] = self._sampler.window(number, start_s, end_s, calls)
            except Unmeasurable as problem:
                self.unmeasured[self.sampled] = problem.reason


def outcomes_of(findings: Findings) -> list[ResourceOutcome]:
    """Of the tasks that were too slow, if there are any, and otherwise of all."""
    skipped = [_skipped(task, ms, findings.job.max_ms or 0) for task, ms in findings.too_slow.items()]
    return skipped or [_measured(task, findings) for task in findings.job.tasks]


def is_busy(other_cores: float) -> bool:
    return other_cores > max(BUSY_CORES, BUSY_SHARE * len(allowed_cores()))


def _skipped(task: str, calls_ms: list[float], max_ms: float) -> ResourceOutcome:
    failure = WorkerFailure("not_measured", too_slow_reason(calls_ms, max_ms))
    return ResourceOutcome(task, Measurement(first_call_ms=min(calls_ms)), failure=failure)


def _measured(task: str, findings: Findings) -> ResourceOutcome:
    job, observed = findings.job, findings.observed[task]
    pairs = tuple(PairReadings(**findings.readings[task, index]) for index in range(len(job.tasks[task])))
    runtime_ms = median(median(pair.calls_ms) for pair in pairs)
    spread_ms = _median(max(p.calls_ms) - min(p.calls_ms) if len(p.calls_ms) > 1 else None for p in pairs)
    figures = Figures(
        valid_pairs=len(pairs),
        runtime_ms=runtime_ms,
        runtime_spread_ms=spread_ms,
        threads=findings.threads,
        warnings=" ".join(_warnings(pairs, findings, runtime_ms, spread_ms)),
        disturbed=is_busy(findings.other_cores) or bool(findings.watch.disturbed_devices & {"cpu", observed.device}),
        **_memory(pairs, findings, observed.device),
        **_energy(pairs, findings, observed.device),
    )
    frame_ms = median(median(pair.frame_calls_ms or pair.calls_ms) for pair in pairs)
    measurement = Measurement(figures=figures, procedure=job.procedure, frame_match_ms=frame_ms, pairs=pairs)
    _, points, tail_ms = findings.ended[task]
    return ResourceOutcome(task, measurement, observed, opened=findings.opened, points=points, tail_ms=tail_ms)


def _memory(pairs: tuple[PairReadings, ...], findings: Findings, device: str) -> dict[str, Any]:
    """`memory_gib` is of the device that did the work, so that no matcher looks small because it ran elsewhere."""
    scope = "gpu" if device == "cuda" else "host"
    host_gib = _median((pair.host_bytes for pair in pairs), GIB)
    gib = (
        host_gib
        if scope == "host"
        else _median((None if _holds_nothing(pair) else pair.gpu_bytes for pair in pairs), GIB)
    )
    found = {"host_memory_gib": host_gib, "torch_memory_gib": _median((pair.torch_bytes for pair in pairs), GIB)}
    if _is_split(pairs, findings, device):
        return found | {"memory_reason": TWO_DEVICES}
    if gib is None:
        return found | {"memory_reason": findings.unmeasured.get(scope, NOTHING_ON_GPU)}
    if findings.machine.shared_memory and host_gib is not None:
        found["total_memory_gib"] = _median(((pair.host_bytes or 0) + (pair.gpu_bytes or 0) for pair in pairs), GIB)
    pinned_gib = _median((pair.pinned_bytes for pair in pairs), GIB)
    return found | {"memory_gib": gib, "memory_scope": scope, "pinned_memory_gib": pinned_gib}


def _energy(pairs: tuple[PairReadings, ...], findings: Findings, device: str) -> dict[str, Any]:
    if _is_split(pairs, findings, device):
        return {"energy_reason": TWO_DEVICES}
    if device == "cuda" and any(map(_holds_nothing, pairs)):
        return {"energy_reason": NOTHING_ON_GPU}
    if device == "cuda" and not findings.used_gpu:
        return {"energy_reason": findings.unmeasured.get("gpu", NOTHING_ON_GPU)}
    joules = _median(pair.energy.energy_j / pair.energy.calls if pair.energy else None for pair in pairs)
    if joules is None or device != findings.sampled:
        return {"energy_reason": findings.unmeasured.get(device, TWO_DEVICES)}
    return {"energy_j": joules, "energy_scope": findings.sensors[device].domain}


def _holds_nothing(pair: PairReadings) -> bool:
    """Whether CUPTI saw at most the static variables that come with loading a CUDA library."""
    return pair.gpu_bytes is not None and all(kind.endswith("static") for kind in pair.gpu_bytes_by_kind)


def _is_split(pairs: tuple[PairReadings, ...], findings: Findings, device: str) -> bool:
    """Whether a matcher that seems to run on the CPU may also work on the GPU."""
    return device == "cpu" and findings.used_gpu and not all(map(_holds_nothing, pairs))


def _warnings(
    pairs: tuple[PairReadings, ...], findings: Findings, runtime_ms: float, spread_ms: float | None
) -> Iterator[str]:
    yield from sorted(findings.watch.warnings)
    if is_busy(findings.other_cores):
        yield f"The CPU was busy: other programs took {findings.other_cores:.1f} cores."
    if spread_ms and spread_ms > max(WIDE_SPREAD * runtime_ms, NOTABLE_MS):
        yield f"The timings spread widely: calls on one pair differed by {spread_ms / runtime_ms:.0%} of the runtime."
    ratio = _median(pair.energy.counter_ratio if pair.energy else None for pair in pairs)
    if ratio and abs(ratio - 1) > COUNTER_TOLERANCE:
        yield f"The integrated power is {ratio:.0%} of what the GPU's energy counter gives."


def _median(values: Iterable[float | None], unit: float = 1) -> float | None:
    """None unless every pair has a value."""
    values = list(values)
    known = [value for value in values if value is not None]
    return median(known) / unit if len(known) == len(values) else None
