"""A configuration's costs under one estimator, from what a resource run recorded."""

from statistics import median
from typing import NamedTuple

import numpy as np

from matchbench.study.schema import Resources
from matchbench.tasks.manifest import Task


class Costs(NamedTuple):
    """None where a figure was not measured."""

    runtime_ms: float | None = None  # matching only
    pose_ms: float | None = None
    total_ms: float | None = None
    frame_ms: float | None = None  # to a pose, with the first image's features already known
    p95_ms: float | None = None
    memory_gib: float | None = None
    total_memory_gib: float | None = None
    energy_j: float | None = None


def costs_of(unit: Resources | None, task: Task, estimator: str) -> Costs:
    if unit is None or unit.status != "ok":
        return Costs()
    measurement, figures = unit.measurement, unit.measurement.figures
    times, tail = measurement.pose_times.get(estimator), measurement.tail
    pose_ms = median(times.pairs_ms) if times else measurement.estimator_ms.get(estimator)
    p95_ms = None
    if times and times.tail_ms and tail and tail.digest == task.tail_digest:
        p95_ms = float(np.percentile(np.add(tail.calls_ms, times.tail_ms), 95))

    def with_pose(ms: float | None) -> float | None:
        return None if ms is None or pose_ms is None else ms + pose_ms

    return Costs(
        runtime_ms=figures.runtime_ms,
        pose_ms=pose_ms,
        total_ms=with_pose(figures.runtime_ms),
        frame_ms=with_pose(measurement.frame_match_ms),
        p95_ms=p95_ms,
        memory_gib=figures.memory_gib,
        total_memory_gib=figures.total_memory_gib,
        energy_j=figures.energy_j,
    )


def is_disturbed(unit: Resources | None, estimator: str) -> bool:
    times = unit and unit.measurement.pose_times.get(estimator)
    return bool(unit and (unit.disturbed or (times and times.disturbed)))
