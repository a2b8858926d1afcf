"""Samples a sensor from outside the measured process, and integrates its trace over a window."""

import threading
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from matchbench.meters.errors import Unmeasurable
from matchbench.records.measurement import EnergyWindow

Unit = Literal["W", "J"]
MAX_GAP_S = 1.0


@dataclass(frozen=True)
class PowerSensor:
    domain: str  # what it covers, named beside the figure
    source: str  # the interface
    unit: Unit  # of `read`: power now, or energy so far
    read: Callable[[], float]
    counter_j: Callable[[], float] | None = None  # a second opinion


def integrate(times_s: Sequence[float], values: Sequence[float], unit: Unit, start_s: float, end_s: float) -> float:
    """Joules between two moments, with straight lines between the samples."""
    if not len(times_s) or start_s < times_s[0] or end_s > times_s[-1]:
        raise Unmeasurable("The power samples do not cover the whole window.")
    knots_s = np.array([start_s, *(t for t in times_s if start_s < t < end_s), end_s])
    heights = np.interp(knots_s, times_s, values)
    if unit == "J":
        return float(heights[-1] - heights[0])
    return float(np.diff(knots_s) @ (heights[1:] + heights[:-1]) / 2)


class Sampler:
    """Samples until `stop`. Times are those of `time.monotonic`, which all processes of a machine share."""

    def __init__(self, sensor: PowerSensor, period_s: float) -> None:
        self.sensor = sensor
        self.times_s: list[float] = []
        self.values: list[float] = []
        self._marks: list[tuple[float, float] | None] = []
        self._problem = ""
        self._done = threading.Event()
        self._sample()
        self._thread = threading.Thread(target=self._run, args=(period_s,), daemon=True)
        self._thread.start()

    def mark(self) -> None:
        """Reads the counter. Call it before the first window and after each."""
        try:
            self._marks.append((time.monotonic(), self.sensor.counter_j()) if self.sensor.counter_j else None)
        except Exception:  # the cross-check is lost, and not the figure
            self._marks.append(None)

    def stop(self) -> None:
        self._done.set()
        self._thread.join()
        self._sample()

    def window(self, number: int, start_s: float, end_s: float, calls: int) -> EnergyWindow:
        """After `stop`. Windows are numbered from 0, in the order of the marks."""
        if self._problem:
            raise Unmeasurable(self._problem)
        energy_j = integrate(self.times_s, self.values, self.sensor.unit, start_s, end_s)
        inside = slice(bisect_right(self.times_s, start_s) - 1, bisect_left(self.times_s, end_s) + 1)
        gap_s = max(later - earlier for earlier, later in pairwise(self.times_s[inside]))
        if gap_s > MAX_GAP_S:
            raise Unmeasurable(f"The power sensor went unread for {gap_s:.1f} s.")
        if not energy_j > 0:
            raise Unmeasurable(f"The power sensor ({self.sensor.source}) reads nothing.")
        return EnergyWindow(
            calls=calls,
            duration_s=end_s - start_s,
            source=self.sensor.source,
            times_s=tuple(round(t - start_s, 4) for t in self.times_s[inside]),
            values=tuple(round(value, 4) for value in self.values[inside]),
            unit=self.sensor.unit,
            energy_j=energy_j,
            largest_gap_s=gap_s,
            counter_ratio=self._counter_ratio(number),
        )

    def _counter_ratio(self, number: int) -> float | None:
        before, after = self._marks[number : number + 2]
        if not before or not after or after[1] <= before[1]:
            return None
        return integrate(self.times_s, self.values, self.sensor.unit, before[0], after[0]) / (after[1] - before[1])

    def _run(self, period_s: float) -> None:
        origin_s = time.monotonic()
        while not self._done.wait(period_s - (time.monotonic() - origin_s) % period_s):
            self._sample()

    def _sample(self) -> None:
        before_s = time.monotonic()
        try:
            value = self.sensor.read()
        except Exception as error:  # whatever a driver raises costs this figure alone
            self._problem = f"The power sensor ({self.sensor.source}) failed with {type(error).__name__}."
            return
        self.times_s.append((before_s + time.monotonic()) / 2)
        self.values.append(value)
