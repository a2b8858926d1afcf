"""The poses of a COLMAP model. From version 3.12, COLMAP takes them from frames and rigs, and not from images."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import rigid, rotations_of
from matchbench.tasks.colmap_model import Binary, Registered, model_rows
from matchbench.tasks.pair_set import pose_from, require_unit
from matchbench.tasks.text import Row

SENSOR_TYPES = {"INVALID": "-1", "CAMERA": "0", "IMU": "1"}
CAMERA = 0
SAME = 1e-5  # poses that differ by less differ only by rounding
Take = Callable[[str], Sequence[float]]  # the next fields of a record, by their letters in `struct`


def world_to_cameras(images: Sequence[Registered], path: Path) -> tuple[Floats, list[Path], list[str]]:
    """N x 4 x 4 for the images of the file `path`, with the further files that they come from, and notes."""
    poses = np.array([_pose(image.pose, f"{path}, {image.name}") for image in images])
    rigs, frames = path.with_stem("rigs"), path.with_stem("frames")
    if not frames.is_file():
        return poses, [], []
    if not rigs.is_file():
        raise UserError(f"The COLMAP model in {path.parent} has {frames.name}, but lacks {rigs.name} (the rigs).")
    current, stale = dict(_image_poses(frames, dict(_mounts(rigs)))), []
    for index, image in enumerate(images):
        if image.id not in current:
            raise UserError(f"{frames} and {rigs.name} give no pose for {image.name}, which {path.name} lists.")
        if not np.allclose(current[image.id], poses[index], rtol=SAME, atol=SAME):
            poses[index] = current[image.id]
            stale.append(image.name)
    notes = [
        f"{path.name} disagrees with {frames.name} and {rigs.name} on the poses of {len(stale):,} images, such as "
        f"{name}. As in COLMAP, the frames and rigs count; delete those two files to use {path.name}."
        for name in stale[:1]
    ]
    return poses, [rigs, frames] if stale else [], notes


def _pose(values: Sequence[float], where: str) -> Floats:
    """From qw qx qy qz tx ty tz."""
    quaternion = np.roll(require_unit(values[:4], where), -1)
    return pose_from(rigid(rotations_of(quaternion), values[4:]).ravel().tolist(), where)


def _records(path: Path) -> Iterator[Take]:
    if path.suffix == ".bin":
        file = Binary(path)
        return (lambda layout: file.take(f"<{layout}") for _ in file.records)
    return map(_fields_of, model_rows(path, 2))


def _fields_of(row: Row) -> Take:
    values = row.numbers([SENSOR_TYPES.get(cell, cell) for cell in row.cells])

    def take(layout: str) -> list[float]:
        if len(values) < len(layout):
            raise row.error("the line ends early.")
        return [values.pop(0) for _ in layout]

    return take


def _mounts(path: Path) -> Iterator[tuple[tuple[float, float], Floats]]:
    """T_rig_to_camera, by rig and camera."""
    for take in _records(path):
        rig, count = take("II")
        for position in range(int(count)):
            kind, sensor = take("iI")
            if position == 0 or take("B")[0]:  # the first sensor defines the rig's frame, and others may lack a pose
                pose = _pose(take("d" * 7), f"{path}, rig {rig:.0f}") if position else np.eye(4)
                if kind == CAMERA:
                    yield (rig, sensor), pose


def _image_poses(path: Path, mounts: dict[tuple[float, float], Floats]) -> Iterator[tuple[float, Floats]]:
    for take in _records(path):
        frame, rig, *values, count = take("II" + "d" * 7 + "I")
        T_world_to_rig = _pose(values, f"{path}, frame {frame:.0f}")
        for _ in range(int(count)):
            kind, sensor, image = take("iIQ")
            if kind == CAMERA and (rig, sensor) in mounts:
                yield image, mounts[rig, sensor] @ T_world_to_rig
