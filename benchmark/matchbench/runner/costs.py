"""Guesses how long work will take, for --dry-run, for time left and to start the longest jobs first."""

from math import log

from matchbench.matchers.catalogue import ResolvedMatcher
from matchbench.records.platform import Platform
from matchbench.study.results import Results

SCORE_S = 0.06  # OpenCV's RANSAC, over easy and hard pairs
GPU_SPEEDUP = 100  # over one CPU thread


def measured_call_s(results: Results, platform: str, matcher: str, resolution: int) -> float | None:
    """From this platform's measurement at the nearest resolution, in proportion to the pixels."""
    measured = {
        unit.origin.resolution: runtime_ms
        for unit in results.resources
        if (unit.origin.platform, unit.origin.matcher) == (platform, matcher)
        if (runtime_ms := unit.measurement.figures.runtime_ms)
    }
    if not measured:
        return None
    nearest = min(measured, key=lambda other: abs(log(other / resolution)))
    return measured[nearest] / 1000 * (resolution / nearest) ** 2


def has_energy_sensor(platform: Platform) -> bool:
    return any("not measured" not in value for label, value in platform.sensors.items() if label.endswith("energy"))


def guessed_call_s(matcher: ResolvedMatcher, resolution: int) -> float:
    speedup = GPU_SPEEDUP if matcher.gpu else 1
    return matcher.call_s * (resolution / 1024) ** 2 / speedup
