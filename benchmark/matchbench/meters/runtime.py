"""The timed interval, and the rule for --max-ms."""

import time
from collections.abc import Callable
from typing import TypeVar

FAR_SLOWER = 2.0  # than --max-ms
JUDGED_CALLS = range(3, 11)  # the first call is cold, and a just-in-time compiler may spend the second
T = TypeVar("T")


def timed(function: Callable[..., T], synchronise: Callable[[], None], *arguments: object) -> tuple[T, float]:
    """The result, and the milliseconds until the GPU had finished too."""
    synchronise()
    start = time.perf_counter_ns()
    result = function(*arguments)
    synchronise()
    return result, (time.perf_counter_ns() - start) / 1e6


def is_far_slower(calls_ms: list[float], max_ms: float) -> bool | None:
    """One quick call clears a matcher. None asks for another call, while their times are still changing."""
    if calls_ms and min(calls_ms) <= FAR_SLOWER * max_ms:
        return False
    count = len(calls_ms)
    settled = count == JUDGED_CALLS[-1] or (count in JUDGED_CALLS and 0.7 < calls_ms[-1] / calls_ms[-2] < 1 / 0.7)
    return settled or None


def too_slow_reason(calls_ms: list[float], max_ms: float) -> str:
    return f"The quickest of its first calls took {min(calls_ms):,.1f} ms, far above the limit of {max_ms:g} ms."
