"""STheReO's recordings, as they are distributed."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse, rotations_of
from matchbench.tasks.calibration import read_calibration, read_transform
from matchbench.tasks.choice import angle_between
from matchbench.tasks.clocks import in_seconds
from matchbench.tasks.frame_lists import images_in, stamps_in
from matchbench.tasks.manifest import Bayer
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import PairSet
from matchbench.tasks.pose_tables import read_numbers
from matchbench.tasks.recordings import Recording, recorded_pair_set
from matchbench.tasks.trajectories import Trajectory

LIMITS = {"min_baseline": 2.0, "max_baseline": 15.0, "max_angle": 30.0, "max_gap": 1.0}
MOVING_M = 0.1  # between two poses
AHEAD = 30.0  # the most degrees between the optical axis and the direction of travel
ABOUT = {
    "private": True,  # the images are not ours to republish
    "credit": "STheReO: Yun, Jung, Kim, Jung, Cho, Jeon, Kim and Kim, IROS 2022.",
    "poses_from": "The data set's trajectory, interpolated to each frame, with the rig's calibration.",
}


class RigCamera(NamedTuple):
    images: str
    calibration: str
    chain: tuple[str, ...]  # the extrinsic files that lead from it to the left thermal camera
    bayer: Bayer | None


CAMERAS = {
    "visible-left": RigCamera("stereo_left", "left", ("rgb_left_2_thermal_left",), "BGGR"),
    "visible-right": RigCamera("stereo_right", "right", ("rgb_right_2_rgb_left", "rgb_left_2_thermal_left"), "BGGR"),
    "thermal-left": RigCamera("stereo_thermal_14_left", "thermal_14bit_left", (), None),
    "thermal-right": RigCamera(
        "stereo_thermal_14_right", "thermal_14bit_right", ("thermal_right_2_thermal_left",), None
    ),
}


class TaskSpec(NamedTuple):
    suffix: str
    title: str
    camera0: str
    camera1: str
    across: bool  # the second image comes from the second recording


STANDARD = (
    TaskSpec("-visible-thermal", "visible to thermal", "visible-left", "thermal-left", False),
    TaskSpec("-visible-day-night", "visible, day to night", "visible-left", "visible-left", True),
    TaskSpec("-thermal-day-night", "thermal, day to night", "thermal-left", "thermal-left", True),
)


def read(source: Path, options: Options) -> list[PairSet]:
    if options.bayer1 == "none":
        raise UserError("--bayer1 none does not apply to the sthereo format, which knows its cameras.")
    options = replace(options, **{name: value for name, value in LIMITS.items() if getattr(options, name) is None})  # type: ignore[arg-type]
    if options.camera or options.camera1:
        camera0 = options.camera or "visible-left"
        camera1 = options.camera1 or camera0
        specs = [TaskSpec("", f"{camera0} to {camera1}", camera0, camera1, options.source1 is not None)]
    else:
        specs = list(STANDARD) if options.source1 else [STANDARD[0]._replace(suffix="")]
    recording = cache(partial(_recording, alone=options.source1 is None))
    pair_sets = []
    for spec in specs:
        first, note0 = recording(source, spec.camera0, options.bayer_of(0))
        other = options.source1 if spec.across and options.source1 else source
        second, note1 = recording(other, spec.camera1, options.bayer_of(1))
        pair_set = recorded_pair_set(first, second, options, {})
        about = {**ABOUT, "title": f"STheReO, {spec.title}", "day_night": spec.across and spec in STANDARD}
        pair_sets.append(replace(pair_set, about=about, suffix=spec.suffix, notes=[note0, note1, *pair_set.notes]))
    return pair_sets


def _recording(root: Path, camera: str, bayer: Bayer | None, alone: bool) -> tuple[Recording, str]:
    if camera not in CAMERAS:
        raise UserError(f"STheReO's cameras are {', '.join(CAMERAS)}, and not {camera!r}.")
    sensor = CAMERAS[camera]
    folder, poses = root / "image" / sensor.images, root / "pose" / "global_pose.csv"
    if not folder.is_dir():
        raise UserError(f"{folder} is missing. Unpack the recording's image, pose and calibration archives in {root}.")
    if alone and not poses.exists() and poses.with_name("local_pose.csv").exists():
        poses = poses.with_name("local_pose.csv")
    names = images_in(folder)
    stamps_ns = stamps_in(names)
    if not names or stamps_ns is None:
        raise UserError(f"{folder} must hold images that are named by their time in nanoseconds.")
    table = read_numbers(poses, 7, "STheReO's have 7 (time, x, y, z, roll, pitch, yaw)")
    quaternions = Rotation.from_euler("xyz", table[:, 4:], degrees=True).as_quat()  # Rz(yaw) Ry(pitch) Rx(roll)
    trajectory = Trajectory.in_order(poses, in_seconds(table[:, 0]), table[:, 1:4], quaternions)

    lens = root / "calibration" / f"{sensor.calibration}.yaml"
    mount, *chain = (root / "calibration" / "extrinsic" / name for name in ("imu_2_thermal_left", *sensor.chain))
    T_body_to_camera, note = _body_to_thermal(mount, trajectory)
    for link in reversed(chain):
        T_body_to_camera = inverse(read_transform(link)) @ T_body_to_camera
    pattern = sensor.bayer and (bayer or sensor.bayer)
    calibrated, sources = read_calibration(lens).camera, [poses, lens, mount, *chain]
    return Recording(folder, names, stamps_ns / 1e9, trajectory, T_body_to_camera, calibrated, pattern, sources), note


def _body_to_thermal(path: Path, trajectory: Trajectory) -> tuple[Floats, str]:
    """Readers of this data set disagree on the file's direction. The right one has the camera look down the road."""
    steps = np.diff(trajectory.positions, axis=0)
    moving = np.linalg.norm(steps, axis=1) > MOVING_M
    if not moving.any():
        raise UserError(f"The vehicle never moves, so the direction of {path} cannot be told, nor pairs be chosen.")
    in_body = (rotations_of(trajectory.quaternions[:-1][moving]) * steps[moving, :, None]).sum(1)
    travel = in_body / np.linalg.norm(in_body, axis=1, keepdims=True)
    written = read_transform(path)
    readings = {"IMU to camera": written, "camera to IMU": inverse(written)}
    angles = {name: np.median(angle_between(travel, pose[2, :3])) for name, pose in readings.items()}
    for name, angle in angles.items():
        if angle <= AHEAD:
            return readings[
                name
            ], f"Read {path} as {name}: the camera looks {angle:.0f} degrees off the direction of travel."
    found = " and ".join(f"{angle:.0f} degrees read as {name}" for name, angle in angles.items())
    raise UserError(
        f"{path} fits the poses in neither direction: the camera should look along the direction of travel, and is off "
        f"by {found}. The poses may be another sensor's; `import trajectory` takes any --body-to-camera."
    )
