"""The parent's side of a measuring process: it notes what the process reports, and samples the power."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matchbench.meters.energy import PowerSensor, Sampler
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.hardware import DisturbanceWatch, Hardware
from matchbench.records.inputs import OpenedFiles
from matchbench.records.matcher import Observed
from matchbench.runner.resources.job import Event, ResourceJob

NO_QUICK_ENERGY = "The quick protocol measures no energy."


class Findings:
    def __init__(self, job: ResourceJob, machine: Hardware) -> None:
        self.job, self.machine, self.watch = job, machine, DisturbanceWatch(machine)
        self.task = ""  # whose pairs are being matched
        self.too_slow: dict[str, float] = {}
        self.readings: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
        self.observed: dict[str, Observed] = {}
        self.estimator_ms: dict[str, dict[str, float]] = defaultdict(dict)
        self.opened: OpenedFiles = {}
        self.used_gpu = False
        self.threads: int | None = None
        self.other_cores = 0.0
        self.unmeasured: dict[str, str] = {}  # why, for "host" and "gpu" memory and for "cpu" and "cuda" energy
        self.sensors: dict[str, PowerSensor] = {}
        self.sampled = ""  # the device whose energy was measured
        self._sampler: Sampler | None = None
        self._windows: list[tuple[str, int, float, float, int]] = []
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

    def take(self, event: Event) -> None:
        match event:
            case "at", task, _:
                self.task = task
            case "too slow", task, ms:
                self.too_slow[task] = ms
            case "readings", task, (index, readings):
                self.readings[task, index] |= readings
            case "unmeasured", _, (what, reason):
                self.unmeasured.setdefault(what, reason)
            case "timed", _, (used_gpu, threads):
                self.used_gpu, self.threads = used_gpu, threads
                self.watch.check_clocks()
            case "opened", _, opened:
                self.opened = opened
            case "load", _, cores:
                self.other_cores = max(self.other_cores, cores)
            case "observed", task, observed:
                self.observed[task] = observed
            case "energy starts", _, device:
                self.sampled, self._sampler = device, Sampler(self.sensors[device], self.job.procedure.sample_period_s)
                self._sampler.mark()
            case "window", task, (index, start_s, end_s, calls) if self._sampler:
                self._sampler.mark()
                self._windows.append((task, index, start_s, end_s, calls))
                self.watch.check_clocks()
            case "estimator", task, (label, ms):
                self.estimator_ms[task][label] = ms

    def _finish_energy(self) -> None:
        if not self._sampler:
            return
        self._sampler.stop()
        for number, (task, index, start_s, end_s, calls) in enumerate(self._windows):
            try:
                self.readings[task, index]["energy"] = self._sampler.window(number, start_s, end_s, calls)
            except Unmeasurable as problem:
                self.unmeasured[self.sampled] = problem.reason
