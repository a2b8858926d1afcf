"""What runs in a measuring process: load, warm up, then each pair in turn."""

import sys
import time
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import psutil

from matchbench.geometry.arrays import Floats
from matchbench.matchers.opened_files import watch_opened_files
from matchbench.meters import cpu, cuda
from matchbench.meters.gpu_memory import GpuMemory
from matchbench.meters.host_memory import HostPeak
from matchbench.meters.runtime import is_far_slower, timed
from matchbench.records.inputs import OpenedFiles
from matchbench.runner.resources import events
from matchbench.runner.resources.call_images import CallImages
from matchbench.runner.resources.events import Event
from matchbench.runner.resources.job import Goals, ResourceJob, ResourcePair

HEARTBEAT_S = 1.0
CHILD_ENDED = "The matcher starts a process for each call, and that process's peak ends with it."
CHILD_ON_GPU = "The matcher works in another process, whose use of the GPU cannot be seen."


def run_session(job: ResourceJob, goals: Goals) -> Iterator[Event]:
    session = Session(job, goals)
    since_idle = cpu.OtherLoad()  # the calls of a quick matcher are too short for the kernel's ticks
    yield from session.idle()
    others = cpu.OtherLoad()
    if not (yield from session.warm_up()):
        return
    yield from session.measure_pairs()
    if goals.runtime:
        other_cores = max(others.cores(), since_idle.cores())
        yield from session.time_frames_and_tails()
        yield events.TimingEnded(session.contexts.used, _thread_count(), session.opened_files())
        yield events.OtherLoad(max(other_cores, others.cores()))
    if session.gpu_memory:
        session.gpu_memory.stop()
    if goals.audit and (device := (yield from session.observe())) in goals.energy:
        yield from session.repeat_pairs(device)


class Session:
    def __init__(self, job: ResourceJob, goals: Goals) -> None:
        self.job, self.goals, self.steps = job, goals, job.procedure
        self.contexts = cuda.Contexts()
        with_torch = "torch" in job.matcher.libraries
        self.gpu_memory = GpuMemory(self.contexts.synchronise, with_torch) if goals.gpu_memory else None

        from matchbench.matchers.loaded import load  # the parent needs no OpenCV, and CUPTI has to start first

        self._opened = {} if job.matcher.info.builtin else watch_opened_files()
        self._images = CallImages(distinct=not job.matcher.info.builtin)
        self.loaded = load(job.matcher, job.device.partition(":")[0], job.precision)
        self._task = ""
        self._spoke_s = time.monotonic()
        self._points: dict[tuple[str, int], Floats] = {}

    def opened_files(self) -> OpenedFiles:
        pictures = {str(path.absolute()) for pair in self.job.all_pairs for path in (pair.image0, pair.image1)}
        return {path: first for path, first in self._opened.items() if path not in pictures}

    def idle(self) -> Iterator[Event]:
        self.contexts.synchronise()
        end_s = time.monotonic() + self.steps.idle_s
        while (left_s := end_s - time.monotonic()) > 0:
            yield events.Alive()
            time.sleep(min(left_s, HEARTBEAT_S))

    def warm_up(self) -> Generator[Event, None, bool]:
        """False where the first task is far too slow. Tasks that are not then need a fresh process."""
        first, *rest = self.job.tasks
        if (yield from self._first_calls(first, self.steps.first_calls)):
            for task in rest:
                yield from self._first_calls(task, 1)
            return False
        for _ in range(self.steps.warmup_passes):
            for task, _index, pair in self._pairs():
                yield from self._turn_to(task, pair)
                yield from self._call(pair)
        return True

    def measure_pairs(self) -> Iterator[Event]:
        found: list[Event] = []  # sent at the end, so that the parent sleeps meanwhile
        for task, index, pair in self._pairs():
            yield from self._turn_to(task, pair)
            if self.gpu_memory:
                if index == 0:  # a task's figure must not include what the warm-up cached for other tasks
                    self.gpu_memory.empty_cache()
                    yield from self._call(pair)
                self.gpu_memory.start()
            host = HostPeak() if self.goals.host_memory else None
            calls_ms = []
            for _ in range(self.steps.timed_calls if self.goals.runtime else 1):
                points, ms = yield from self._call(pair)
                calls_ms.append(ms)
            readings: dict[str, Any] = {}
            if host:
                readings["host_bytes"] = host.stop()
                if readings["host_bytes"] is None:
                    found.append(events.Unmeasured("host", CHILD_ENDED))
            if self.gpu_memory:
                peak, reason, readings["torch_bytes"] = self.gpu_memory.read()
                if peak:
                    readings |= {"gpu_bytes": peak.total_bytes, "gpu_bytes_by_kind": peak.by_kind}
                    readings["pinned_bytes"] = peak.pinned_bytes
                else:
                    found.append(events.Unmeasured("gpu", reason))
            if self.goals.runtime:
                readings["calls_ms"], self._points[task, index] = calls_ms, points
            found.append(events.PairMeasured(task, index, readings))
        yield from found

    def observe(self) -> Generator[Event, None, str]:
        """The precision audit. It returns where the matcher ran: on the GPU only if it says so and has a context."""
        devices = set()
        for task, pairs in self.job.tasks.items():
            yield from self._turn_to(task, pairs[0])
            observed = self.loaded.observe(*self._images.load(pairs[0]))
            if observed.device == "cuda" and not self.contexts.used:
                if psutil.Process().children():
                    yield events.Unmeasured("gpu", CHILD_ON_GPU)
                else:
                    observed = observed.model_copy(update={"device": "cpu"})
            devices.add(observed.device)
            yield events.Audited(task, observed)
        return "cuda" if "cuda" in devices else "cpu"

    def repeat_pairs(self, device: str) -> Iterator[Event]:
        """The energy windows, which follow each other at once. The parent samples the power."""
        yield events.EnergyStarted(device)
        time.sleep(3 * self.steps.sample_period_s)  # for its first sample
        others, match, synchronise = cpu.OtherLoad(), self.loaded.match_in_place, self.contexts.synchronise
        for task, index, pair in self._pairs():
            yield from self._turn_to(task, pair)
            originals = self._images.originals(pair)
            self.loaded.seed(0)
            match(*self._images.varied(originals))  # this also raises the clocks before the window opens
            synchronise()
            calls, start_s = 0, time.monotonic()
            while calls < self.steps.energy_min_calls or time.monotonic() - start_s < self.steps.energy_min_s:
                match(*self._images.varied(originals))
                synchronise()
                calls += 1
                yield from self._heartbeat()
            yield events.WindowEnded(task, index, start_s, time.monotonic(), calls)
        yield events.OtherLoad(others.cores())

    def time_frames_and_tails(self) -> Iterator[Event]:
        """After the protocol's own calls, so that these change none of its figures."""
        found: list[Event] = []
        for task, pairs in self.job.tasks.items():
            for index, pair in enumerate(pairs if self.job.matcher.sparse else ()):
                yield from self._turn_to(task, pair)
                calls_ms = []
                for _ in range(self.steps.timed_calls):
                    image0, image1 = self._images.load(pair)
                    self.loaded.seed(0)
                    known = self.loaded.matcher.extract(image0), image0.shape  # anew, since matching may change it
                    calls_ms.append(timed(self.loaded.match_frame, self.contexts.synchronise, *known, image1)[1])
                    yield from self._heartbeat()
                found.append(events.PairMeasured(task, index, {"frame_calls_ms": calls_ms}))
            points, tail_ms = [self._points[task, index] for index in range(len(pairs))], []
            for pair in self.job.tails.get(task, ()):
                yield from self._turn_to(task, pair)
                correspondences, ms = yield from self._call(pair)
                points.append(correspondences)
                tail_ms.append(ms)
            found.append(events.TaskEnded(task, points, tuple(tail_ms)))
        yield from found

    def _first_calls(self, task: str, least: int) -> Generator[Event, None, bool]:
        """Whether the task is far slower than --max-ms. One call that is not settles the question."""
        max_ms = self.job.max_ms if self.goals.runtime else None
        pair, calls_ms = self.job.tasks[task][0], []
        yield from self._turn_to(task, pair)
        while True:
            calls_ms.append((yield from self._call(pair))[1])
            cpu.confine_threads()
            slow = max_ms is not None and is_far_slower(calls_ms, max_ms)
            if slow:
                yield events.FarSlower(task, calls_ms)
            if slow or (slow is not None and len(calls_ms) >= least):
                return slow

    def _pairs(self) -> Iterator[tuple[str, int, ResourcePair]]:
        return ((task, index, pair) for task, pairs in self.job.tasks.items() for index, pair in enumerate(pairs))

    def _turn_to(self, task: str, pair: ResourcePair) -> Iterator[Event]:
        if task != self._task:
            self._task = task
            yield events.TaskStarted(task)
        image0, image1 = np.load(pair.image0), np.load(pair.image1)
        self.loaded.prepare(image0.shape, image1.shape)
        cpu.confine_threads()

    def _call(self, pair: ResourcePair) -> Generator[Event, None, tuple[Floats, float]]:
        self.loaded.seed(0)
        result, ms = timed(self.loaded.match_in_place, self.contexts.synchronise, *self._images.load(pair))
        yield from self._heartbeat()
        return result.points, ms

    def _heartbeat(self) -> Iterator[Event]:
        if time.monotonic() - self._spoke_s > HEARTBEAT_S:
            self._spoke_s = time.monotonic()
            yield events.Alive()


def _thread_count() -> int:
    if torch := sys.modules.get("torch"):
        return int(torch.get_num_threads())
    return int(sys.modules["cv2"].getNumThreads())
