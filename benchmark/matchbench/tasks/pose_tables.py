"""Reads poses from a table: positions and quaternions, or matrices."""

import re
from array import array
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import is_rotation
from matchbench.tasks.clocks import joined_time, time_columns
from matchbench.tasks.options import Quaternion
from matchbench.tasks.pair_set import pose_from, require_unit
from matchbench.tasks.text import (
    SAMPLE_LINES,
    UNIT,
    Row,
    data_rows,
    header_key,
    is_image,
    is_number,
    read_rows,
    require_few,
)
from matchbench.tasks.trajectories import Trajectory

POSE_NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")
POSE_COLUMNS = (
    *(rf"(t|p|pos|prsr|.*position|.*translation)?{axis}m?" for axis in "xyz"),
    *(rf"(q|quat|qrs|rot|.*quaternion|.*orientation|.*rotation){term}" for term in ("x", "y", "z", "?w")),
)
ADD_HEADER = "Add a header that names the columns, such as: time x y z qx qy qz qw."


class PoseFile(NamedTuple):
    trajectory: Trajectory  # with the times as written, or else the rows' numbers
    timed: bool
    order: Quaternion | None = None  # in which its quaternions were read, if it has any
    notes: Sequence[str] = ()
    names: Sequence[str] = ()  # of each pose's image, where the file gives them
    axes: str | None = None  # where the format defines them
    lenses: Sequence[Mapping[str, Any]] = ()  # what the file says of each image's camera


class Columns(NamedTuple):
    time: list[int]  # none, one, or seconds and nanoseconds
    pose: list[int]  # x y z qx qy qz qw


def read_numbers(path: Path, width: int, expected: str) -> Floats:
    first = next(data_rows(path))
    if len(first.cells) != width:
        raise first.error(f"this row has {len(first.cells)} fields, and {expected}.")
    return _columns(path, range(width), width)[0]


def _columns(path: Path, columns: Sequence[int], width: int, ragged: bool = False) -> tuple[Floats, list[int]]:
    """Those columns as one array, and the line of each row. `ragged` rows may end anywhere after the last of them."""
    values, lines, least = array("d"), [], max(columns) + 1
    for row in data_rows(path):
        if len(row.cells) < least:
            raise row.error(f"this row has {len(row.cells)} fields, and a pose needs {least}.")
        if len(row.cells) != width and not ragged:
            raise row.error(f"this row has {len(row.cells)} fields, and the first has {width}.")
        values.extend(row.numbers(row.cells if len(columns) == width else [row.cells[index] for index in columns]))
        lines.append(row.line)
        require_few(len(lines), path)
    return np.frombuffer(values).reshape(-1, len(columns)), lines


def read_pose_table(path: Path, order: Quaternion | None, usual: Quaternion | None) -> PoseFile:
    sample, notes = list(islice(data_rows(path), SAMPLE_LINES)), []
    first, width = sample[0], len(sample[0].cells)
    if not (columns := _named_columns(path, first)):
        if width == 4 or (width == 3 and len(sample) > 4 and len(sample[1].cells) == 4):
            return _stacked_matrices(path)
        if width in (12, 13, 16, 17) and not _quaternion_follows_position(sample):
            return _matrix_rows(path, width)
        columns = _unnamed_columns(sample, order or usual)
        if not (order or usual):
            notes.append(f"{path} names no columns, so its quaternions are read as x y z w (--quaternion).")
    if order:
        x, y, z, w = sorted(columns.pose[3:])
        columns.pose[3:] = (x, y, z, w) if order == "xyzw" else (y, z, w, x)
    used = sorted({*columns.time, *columns.pose})
    table, lines = _columns(path, used, width, ragged=not first.spaced and width > len(used))
    times, values = (table[:, [used.index(column) for column in part]] for part in columns)
    worst = int(np.abs(np.linalg.norm(values[:, 3:], axis=1) - 1).argmax())
    require_unit(values[worst, 3:].tolist(), f"{path}, line {lines[worst]}")
    stamps = joined_time(*times.T) if columns.time else np.arange(len(table), dtype=float)
    names = []
    if (named := next((index for index, cell in enumerate(first.cells) if is_image(cell)), None)) is not None:
        listed = [row.cells[named] if named < len(row.cells) else "" for row in data_rows(path)]
        names = [listed[index] for index in np.unique(stamps, return_index=True)[1]]
    trajectory = Trajectory.in_order(path, stamps, values[:, :3], values[:, 3:])
    return PoseFile(
        trajectory, bool(columns.time), "wxyz" if columns.pose[6] < columns.pose[3] else "xyzw", notes, names
    )


def _named_columns(path: Path, first: Row) -> Columns | None:
    for row in read_rows(path, comments=True):
        if row.line >= first.line:
            break
        titles = row.cells if len(row.cells) > 6 else re.split(r"[\s,;]+", re.sub(UNIT, "", " ".join(row.cells)))
        keys = list(map(header_key, titles))
        found = [[i for i, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in POSE_COLUMNS]
        if not all(found[3:]) and not (all(found[:3]) and sum(map(bool, found[3:])) == 3):
            continue
        if all(found[3:]) and not any(found[:3]) and len(first.cells) == len(titles) in (7, 8):
            found[:3] = [[index] for index in range(len(titles)) if [index] not in found][
                -3:
            ]  # such as east, north, up
        if missing := [name for name, matches in zip(POSE_NAMES, found, strict=True) if not matches]:
            raise row.error(f"the header lacks {', '.join(missing)}. A pose's columns are {' '.join(POSE_NAMES)}.")
        width, pose, time = len(first.cells), [matches[0] for matches in found], time_columns(titles)
        if width > 8 and (twice := next((matches for matches in found if len(matches) > 1), None)):
            raise row.error(f"{titles[twice[0]]} and {titles[twice[1]]} name the same part of a pose. Keep one.")
        if len(titles) != width and width in (7, 8):  # a sentence, so only the order of the names counts
            ranks = sorted([*(time or [-1])[: width - 7], *pose])
            return Columns([ranks.index(i) for i in (time or [-1])[: width - 7]], [ranks.index(i) for i in pose])
        before = [index for index, cell in enumerate(first.cells[: min(pose)]) if is_number(cell)]
        if not time and len(before) > 1:
            raise row.error("the header does not say which column is the time. Call it `time`.")
        return Columns(time or before, pose)  # a time may have any name if it alone comes before the pose
    return None


def _unit_error(sample: list[Row], start: int) -> float:
    """How far four columns are from holding unit quaternions."""
    rows = [row for row in sample if len(row.cells) >= start + 4 and all(map(is_number, row.cells[start : start + 4]))]
    lengths = [np.linalg.norm(row.numbers(row.cells[start : start + 4])) for row in rows]
    return float(np.mean(np.abs(np.array(lengths) - 1))) if rows else np.inf


def _quaternion_follows_position(sample: list[Row]) -> bool:
    """After a time and a position, in rows that hold no rotation matrix."""
    cells = sample[0].cells
    if len(cells) in (12, 13, 16, 17) and all(map(is_number, cells)):
        matrix = np.reshape(sample[0].numbers(cells[len(cells) % 2 :]), (-1, 4))
        if is_rotation(matrix[:3, :3]):
            return False
    error = _unit_error(sample, 4)
    return error < 0.01 and error <= _unit_error(sample, 5) + 1e-3


def _unnamed_columns(sample: list[Row], order: Quaternion | None) -> Columns:
    first, width = sample[0], len(sample[0].cells)
    if width < 7 or (width > 8 and not _quaternion_follows_position(sample)):
        raise first.error(
            f"this row has {width} fields, and a pose is a position and a quaternion (7, or 8 after a time) or a "
            f"matrix (12 or 16). {ADD_HEADER}"
        )
    if width == 7 and _unit_error(sample, 3) > 0.01:
        raise first.error(
            "seven fields are a position and then a quaternion, but the last four are not of length 1. Euler angles "
            f"are not read, since their conventions differ. Are the columns in another order? {ADD_HEADER}"
        )
    if width > 8 and not order:
        raise first.error(
            "this seems to be a time, a position, a quaternion and further fields. Give the quaternion's order with "
            f"--quaternion xyzw or wxyz. Or: {ADD_HEADER}"
        )
    at = int(width > 7)
    time = [0] if at and not is_image(first.cells[0]) else []
    return Columns(time, [at + i for i in (0, 1, 2, *((4, 5, 6, 3) if order == "wxyz" else (3, 4, 5, 6)))])


def _from_matrices(path: Path, times: Floats, poses: Floats, places: Sequence[str]) -> Trajectory:
    """`poses` is N x 3 x 4 or N x 4 x 4, and `places` says where each was written."""
    if not is_rotation(poses[:, :3, :3]) or poses[:, 3:, :3].any() or (poses[:, 3:, 3] != 1).any():
        for pose, where in zip(poses, places, strict=True):
            pose_from(pose.ravel().tolist(), where)
    return Trajectory.of_matrices(path, times, poses)


def _matrix_rows(path: Path, width: int) -> PoseFile:
    table, lines = _columns(path, range(width), width)
    timed = width % 2 == 1
    times = table[:, 0] if timed else np.arange(len(table), dtype=float)
    places = [f"{path}, line {line} (read as a matrix, since no header names the columns)" for line in lines]
    return PoseFile(_from_matrices(path, times, table[:, int(timed) :].reshape(len(table), -1, 4), places), timed)


def _stacked_matrices(path: Path) -> PoseFile:
    """Three or four lines for each pose. In Open3D's logs, a line of three numbers comes before each."""
    rows = data_rows(path)
    first = next(rows)
    values, lines = array("d"), []
    for index, row in enumerate(chain([first], rows)):
        if len(row.cells) != (3 if len(first.cells) == 3 and index % 5 == 0 else 4):
            raise row.error(f"this row has {len(row.cells)} fields, and a row of a matrix has 4.")
        if len(row.cells) == 4:
            values.extend(row.numbers(row.cells))
            lines.append(row.line)
            require_few(len(lines), path)
    table = np.frombuffer(values).reshape(-1, 4)
    height = 4 if len(table) > 3 and np.allclose(table[3], (0, 0, 0, 1)) else 3
    if not is_rotation(np.resize(table, (3, 4))[:, :3]):
        raise first.error("these rows of four numbers are not a pose matrix. A pose needs a rotation and a position.")
    if len(table) % height:
        raise UserError(f"{path} ends inside a matrix: it has {len(table):,} rows, and each pose has {height}.")
    poses, places = table.reshape(-1, height, 4), [f"{path}, line {line}" for line in lines[::height]]
    return PoseFile(_from_matrices(path, np.arange(len(poses), dtype=float), poses, places), False)
