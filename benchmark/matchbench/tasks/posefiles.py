"""Reads lists of poses and of frames."""

import re
from array import array
from itertools import chain, islice
from pathlib import Path

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.tasks.options import Quaternion
from matchbench.tasks.pair_set import require_unit
from matchbench.tasks.text import SAMPLE_LINES, data_rows, header_key, read_rows, require_few
from matchbench.tasks.trajectories import Trajectory

POSE_COLUMNS = (
    r"(t|ts|time|timestamp|stamp)(s|ns|us|ms|sec)?",
    *(rf"(t|p|pos|position|prsr)?{axis}m?" for axis in "xyz"),
    *(rf"(q|quat|orientation|qrs){term}" for term in "xyzw"),
)


def read_numbers(path: Path, widths: tuple[int, ...], expected: str) -> tuple[Floats, list[int]]:
    """A file's rows as one array, and the line of each. Every row has the first one's width, one of `widths`."""
    rows = data_rows(path)
    first = next(rows)
    width = len(first.cells)
    if width not in widths:
        raise first.error(f"this row has {width} fields, and {expected}.")
    values, lines = array("d"), []
    for row in chain([first], rows):
        if len(row.cells) != width:
            raise row.error(f"this row has {len(row.cells)} fields, and the first has {width}.")
        values.extend(row.numbers(row.cells))
        lines.append(row.line)
        require_few(len(lines), path)
    return np.frombuffer(values).reshape(-1, width), lines


def quaternion_trajectory(
    path: Path, table: Floats, lines: list[int], usual: Quaternion, order: Quaternion | None
) -> tuple[Trajectory, Quaternion]:
    """From rows of time, position and quaternion, with the times as written. Also tells the order that was used.

    A header that names the columns places them. Otherwise the quaternion's order is `usual`. `order` overrules.
    """
    columns = _named_columns(path) or [0, 1, 2, 3, *((4, 5, 6, 7) if usual == "xyzw" else (5, 6, 7, 4))]
    if order:
        x, y, z, w = sorted(columns[4:])
        columns[4:] = (x, y, z, w) if order == "xyzw" else (y, z, w, x)
    if max(columns) >= table.shape[1]:  # the header is a sentence, so only the order of the names counts
        columns = [sorted(columns).index(column) for column in columns]
    quaternions = table[:, columns[4:]]
    worst = int(np.abs(np.linalg.norm(quaternions, axis=1) - 1).argmax())
    require_unit(quaternions[worst].tolist(), f"{path}, line {lines[worst]}")
    trajectory = Trajectory.in_order(path, table[:, columns[0]], table[:, columns[1:4]], quaternions)
    return trajectory, "wxyz" if columns[7] < columns[4] else "xyzw"


def _named_columns(path: Path) -> list[int] | None:
    for row in islice(read_rows(path, comments=True), SAMPLE_LINES):
        keys = list(map(header_key, row.cells))
        found = [[i for i, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in POSE_COLUMNS]
        if all(found[1:]):
            named = [matches[0] for matches in found[1:]]
            if found[0] or min(named) > 0:  # a time column may have any name if it comes first
                return [*(found[0] or [0])[:1], *named]
    return None
