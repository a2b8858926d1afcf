"""A folder or list of images, with poses in TUM or KITTI form and a calibration."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse, is_rotation
from matchbench.tasks.calibration import Calibration, given_calibration, read_transform
from matchbench.tasks.clocks import Stamps, align
from matchbench.tasks.frame_lists import find_frames, stamps_in
from matchbench.tasks.options import CAMERA_OPTIONS, CameraOptions, Options, Quaternion, on_both_sides
from matchbench.tasks.pair_set import PairSet, pose_from
from matchbench.tasks.posefiles import quaternion_trajectory, read_numbers
from matchbench.tasks.recordings import CHOICE_OPTIONS, Recording, recorded_pair_set, rereadings
from matchbench.tasks.text import loose_numbers
from matchbench.tasks.trajectories import Trajectory

OPTIONS = (
    *CHOICE_OPTIONS,
    *on_both_sides(CAMERA_OPTIONS),
    "source1",
    "images1",
    "quaternion",
    "invert_poses",
    "time_unit",
)
FORMS = "a TUM row has 8 (time, position, quaternion) and a KITTI row 12 (a 3 x 4 matrix)"


def read(source: Path, options: Options) -> list[PairSet]:
    first, order = _recording(source, options.images, options.camera_of(0), options)
    second = first
    if options.has_second:
        if not (options.source1 or options.images1):
            raise UserError("A second recording or camera needs its poses (--source1) or its images (--images1).")
        if options.has_second_camera and options.body_to_camera1 is None:
            _require_own_mount(options)
        second, _ = _recording(options.source1 or source, options.images1, options.camera_of(1), options)
    readings = rereadings(options, order)
    if options.body_to_camera not in (None, "none", "calibration"):
        advice = "the poses with the inverse of --body-to-camera (which maps body points into the camera)"
        readings[advice] = lambda recording: replace(recording, T_body_to_camera=inverse(recording.T_body_to_camera))
    elif options.body_to_camera == "calibration":
        advice = "the poses taken as the camera's own (--body-to-camera none)"
        readings[advice] = lambda recording: replace(recording, T_body_to_camera=np.eye(4))
    return [recorded_pair_set(first, second, options, readings)]


def _require_own_mount(options: Options) -> None:
    """Another camera does not sit where the first does, unless it has poses of its own or the user says so."""
    own_poses = options.source1 and options.body_to_camera in (None, "none")
    if not own_poses and options.body_to_camera != "calibration":
        raise UserError(
            "Say where the second camera sits with --body-to-camera1: the 3 x 4 transform into it from the frame that "
            "the poses describe, 'calibration' to take it from a Kalibr or EuRoC file, or 'none' for the same place."
        )


def _recording(
    source: Path, images: Path | None, given: CameraOptions, options: Options
) -> tuple[Recording, Quaternion | None]:
    if source.is_dir():
        raise UserError(f"{source} is a folder. Name the file of poses, and give the images with --images.")
    calibration = given_calibration(given)
    if calibration is None:
        raise UserError("A trajectory needs a camera: add --calibration FILE, or --intrinsics FX,FY,CX,CY.")
    T_body_to_camera = _mount(given, calibration, in_rig=bool(options.camera and options.camera1))
    trajectory, order = _trajectory(source, options)
    images = images or source.parent
    frames = find_frames(images)
    if not frames.names:
        raise UserError(f"{images} holds no images. {given.flag('images')} names their folder, or a list of them.")
    listed = frames.stamps is not None
    stamps = Stamps(images, frames.names, frames.stamps if listed else stamps_in(frames.names), listed)
    times_s, trajectory = align(stamps, trajectory, order is not None, options.time_unit)
    offset_s = given.time_offset
    if offset_s is None:
        offset_s = calibration.time_offset_s if given.body_to_camera == "calibration" else 0
    files = source, frames.file, given.calibration, Path(given.body_to_camera or "")
    sources = [path for path in files if path and os.path.isfile(path)]  # noqa: PTH113  (typed numbers can be too long a name)
    camera = calibration.camera
    return Recording(
        frames.folder,
        frames.names,
        times_s + offset_s,
        trajectory,
        T_body_to_camera,
        camera,
        given.bayer,
        sources,
        [*calibration.notes, *frames.notes],
    ), order


def _trajectory(source: Path, options: Options) -> tuple[Trajectory, Quaternion | None]:
    """KITTI's poses have no quaternions, and their line numbers stand for times."""
    table, lines = read_numbers(source, (8, 12, 16), FORMS)
    order = None
    if table.shape[1] == 8:
        trajectory, order = quaternion_trajectory(source, table, lines, "xyzw", options.quaternion)
    else:
        if options.quaternion:
            raise UserError(f"--quaternion does not apply to {source}, which holds matrices.")
        poses = table.reshape(len(table), -1, 4)
        if not is_rotation(poses[:, :3, :3]) or poses[:, 3:, :3].any():
            for values, line in zip(table, lines, strict=True):
                pose_from(values.tolist(), f"{source}, line {line}")
        quaternions = Rotation.from_matrix(poses[:, :3, :3]).as_quat()
        trajectory = Trajectory.in_order(source, np.arange(len(poses), dtype=float), poses[:, :3, 3], quaternions)
    return trajectory.reread(invert=options.invert_poses), order


def _mount(given: CameraOptions, calibration: Calibration, in_rig: bool) -> Floats:
    """T_body_to_camera, where the body is whatever the poses describe."""
    flag, told = given.flag("body_to_camera"), given.body_to_camera
    if told is None and calibration.T_body_to_camera is not None:
        raise UserError(
            f"{given.calibration} places the camera on a body (an IMU, or the first camera of a rig). Add {flag} "
            f"calibration if the poses are that body's, or {flag} none if they are this camera's own."
        )
    if told is None or told == "none":
        return np.eye(4)
    if told == "calibration":
        if calibration.T_body_to_camera is None:
            if in_rig and calibration.first_of_rig:  # the body of a chain that has no IMU
                return np.eye(4)
            raise UserError(f"{flag} calibration needs a calibration file that places the camera, as T_cam_imu does.")
        return calibration.T_body_to_camera
    if os.path.isfile(told):  # noqa: PTH113
        return read_transform(Path(told))
    return pose_from(loose_numbers(told, f"{flag} names no file, and so it"), flag)
