"""Reads poses: a table, a folder with a matrix for each frame, or nerfstudio's transforms.json."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.tasks.calibration import read_matrix
from matchbench.tasks.frame_lists import in_counting_order, series_of, stamps_in
from matchbench.tasks.options import Quaternion
from matchbench.tasks.pair_set import pose_from
from matchbench.tasks.pose_tables import PoseFile, read_pose_table
from matchbench.tasks.text import (
    is_image,
    read_lines,
    require_few,
)
from matchbench.tasks.trajectories import Trajectory

MAX_JSON_BYTES = 2**28


def read_poses(path: Path, order: Quaternion | None = None, usual: Quaternion | None = None) -> PoseFile:
    """`order` overrules a header. `usual` is the quaternions' order where the layout around the file defines one."""
    if path.is_dir():
        poses = _folder(path)
    elif path.suffix.lower() == ".json":
        poses = _transforms(path)
    else:
        poses = read_pose_table(path, order, usual)
    if order and not poses.order:
        raise UserError(f"--quaternion does not apply to {path}, which holds matrices.")
    return poses


def _folder(folder: Path) -> PoseFile:
    """A file for each frame, with the frame's number or time in its name, as in 7-Scenes and ScanNet."""
    series = defaultdict[str, list[str]](list)
    for path in folder.iterdir():
        if path.suffix.lower() in (".txt", ".pose") and not path.name.startswith("."):
            series[series_of(path.name)].append(path.name)
    several = {pattern[1:]: names for pattern, names in series.items() if len(names) > 1}
    chosen = [names for pattern, names in several.items() if len(several) == 1 or "pose" in pattern.lower()]
    if len(chosen) != 1 or (stamps := stamps_in(chosen[0])) is None:
        held = f"text files named {' and '.join(several)}" if several else "no numbered text files"
        raise UserError(
            f"{folder} is a folder with {held}, and a folder of poses has one file for each frame. Or name the file "
            "of poses, and give the images with --images."
        )
    require_few(len(stamps), folder)
    matrices = {index: read_matrix(folder / name) for index, name in enumerate(chosen[0])}
    poses = {
        i: pose_from(values, str(folder / chosen[0][i])) for i, values in matrices.items() if np.isfinite(values).all()
    }
    lost = len(matrices) - len(poses)  # ScanNet writes -inf where tracking failed
    notes = [f"Left out {lost:,} poses in {folder} that are not finite."] if lost else []
    trajectory = Trajectory.of_matrices(folder, stamps[list(poses)], np.reshape(list(poses.values()), (-1, 4, 4)))
    return PoseFile(trajectory, True, notes=notes)


def _transforms(path: Path) -> PoseFile:
    try:
        content = json.loads("".join(read_lines(path, MAX_JSON_BYTES, MAX_JSON_BYTES)), parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON: {error}.") from error
    try:
        frames = {str(frame["file_path"]): frame for frame in content["frames"]}
        names = in_counting_order(list(frames))
        matrices = [np.array(frames[name]["transform_matrix"], float).ravel().tolist() for name in names]
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} is JSON, and not a list of poses. The JSON that is read is nerfstudio's transforms.json, whose "
            "`frames` each have a file_path and a transform_matrix."
        ) from error
    poses = np.reshape([pose_from(m, f"{path}, {name}") for m, name in zip(matrices, names, strict=True)], (-1, 4, 4))
    common = {key: value for key, value in content.items() if key != "frames"}
    return PoseFile(
        Trajectory.of_matrices(path, np.arange(len(poses), dtype=float), poses),
        False,
        names=[name if is_image(name) else f"{name}.png" for name in names],  # NeRF's own files give no suffix
        axes="opengl",
        lenses=[common | frames[name] for name in names],
    )
