"""Peak resident memory of this process and its children, over an interval."""

import os
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from matchbench.meters.sysfs import field, read

SAMPLE_PERIOD_S = 0.001


def has_peak_counter() -> bool:
    """Linux keeps an exact peak that can be reset. Elsewhere memory is sampled, which can miss a short peak."""
    return os.access("/proc/self/clear_refs", os.W_OK) and bool(_high_water_bytes(os.getpid()))


class HostPeak:
    """The interval starts when this is made."""

    def __init__(self) -> None:
        self._own = psutil.Process()
        self._family = [self._own, *self._own.children(recursive=True)]
        self._zombies = _zombies(self._family)
        self._children_work = self._work_of_ended_children()
        self._sampled_bytes, self._done = 0, threading.Event()
        self._sampler = None if has_peak_counter() else threading.Thread(target=self._sample, daemon=True)
        if self._sampler:
            self._sampler.start()
        else:
            for process in self._family:
                with suppress(FileNotFoundError, PermissionError, ProcessLookupError):  # a child that has just ended
                    Path(f"/proc/{process.pid}/clear_refs").write_text("5")

    def stop(self) -> int | None:
        """In bytes. None where a child process worked and ended in the interval, since its peak went with it."""
        children = self._own.children(recursive=True)
        if self._sampler:
            self._done.set()
            self._sampler.join()
            peak = max(self._sampled_bytes, self._resident_bytes())
        else:
            peak = sum(_high_water_bytes(process.pid) for process in (self._own, *children))
        if children and psutil.LINUX:
            peak -= _counted_twice_bytes([self._own, *children])
        ended = self._work_of_ended_children() != self._children_work or _zombies(children) - self._zombies
        return None if ended else peak

    def _sample(self) -> None:
        while not self._done.wait(SAMPLE_PERIOD_S):
            self._sampled_bytes = max(self._sampled_bytes, self._resident_bytes())

    def _resident_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self._family if process.is_running())

    @staticmethod
    def _work_of_ended_children() -> str:
        """Their page faults, which unlike their time never round to nothing."""
        return str(read(Path("/proc/self/stat")).rpartition(")")[2].split()[8:9] or os.times()[2:4])


def _zombies(processes: list[psutil.Process]) -> set[int]:
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_ZOMBIE:
                found.add(process.pid)
    return found


def _counted_twice_bytes(processes: list[psutil.Process]) -> int:
    """By how much the sum of their resident sizes exceeds the memory that they hold, as they share pages."""
    surplus, largest = 0, Counter[str]()
    for process in processes:
        with suppress(psutil.Error):
            for region in process.memory_maps():
                if Path(region.path).is_file() and not region.path.startswith("/dev/shm/"):
                    # Other programs map the same libraries, so the proportional size would be too small.
                    surplus += region.rss - region.private_dirty
                    largest[region.path] = max(largest[region.path], region.rss - region.private_dirty)
                else:
                    surplus += region.rss - region.pss
    return surplus - largest.total()


def _high_water_bytes(pid: int) -> int:
    """With what is swapped out, so that a board short of memory does not make a matcher look small."""
    status = read(Path(f"/proc/{pid}/status"))
    return sum(int(field(status, name).removesuffix("kB") or 0) * 1024 for name in ("VmHWM", "VmSwap"))
