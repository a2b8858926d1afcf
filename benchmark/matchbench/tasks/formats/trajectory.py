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
from matchbench.tasks.options import CAMERA_OPTIONS, CameraOptions, Options, Quaternion, on_both_sides
from matchbench.tasks.pair_set import PairSet, pose_from
from matchbench.tasks.posefiles import images_in, quaternion_trajectory, read_frame_list, read_numbers, stamps_in
from matchbench.tasks.recordings import CHOICE_OPTIONS, Recording, recorded_pair_set, rereadings
from matchbench.tasks.text import loose_numbers
from matchbench.tasks.trajectories import Trajectory, in_seconds

OPTIONS = (*CHOICE_OPTIONS, *on_both_sides(CAMERA_OPTIONS), "source1", "images1", "quaternion", "invert_poses")
FORMS = "a TUM row has 8 (time, position, quaternion) and a KITTI row 12 (a 3 x 4 matrix)"
FRAME_PERIOD_S = 0.1  # taken for poses that have no times
LARGEST_FRAME_NUMBER = 1e8
LONGEST_SPACING_S = 600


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
    if images.is_dir() and (images / "rgb.txt").is_file():  # a TUM recording
        images = images / "rgb.txt"
    folder, (names, stamps) = (
        (images, (images_in(images), None)) if images.is_dir() else (images.parent, read_frame_list(images))
    )
    if not names:
        raise UserError(f"{images} holds no images. {given.flag('images')} names their folder, or a list of them.")
    times_s, trajectory = _clocks(names, stamps, trajectory, order is not None, images)
    offset_s = given.time_offset
    if offset_s is None:
        offset_s = calibration.time_offset_s if given.body_to_camera == "calibration" else 0
    files = source, images, given.calibration, Path(given.body_to_camera or "")
    sources = [path for path in files if path and os.path.isfile(path)]  # noqa: PTH113  (typed numbers can be too long a name)
    camera = calibration.camera
    return Recording(
        folder, names, times_s + offset_s, trajectory, T_body_to_camera, camera, given.bayer, sources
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


def _clocks(
    names: list[str], stamps: Floats | None, trajectory: Trajectory, timed: bool, images: Path
) -> tuple[Floats, Trajectory]:
    """The frames' times and the trajectory, both in seconds."""
    times, listed = trajectory.times_s, stamps is not None
    stamps = stamps if listed else stamps_in(names)
    numbered = stamps is not None and _are_frame_numbers(stamps)
    if timed and stamps is not None and (not numbered or (listed and not _are_frame_numbers(times))):
        return in_seconds(stamps), replace(trajectory, times_s=_plausible_seconds(times))
    if timed and stamps is not None and _are_frame_numbers(times):
        if not listed and len(stamps) == len(times) and stamps.min() != times.min():
            raise UserError(
                f"The images in {images} are numbered from {stamps.min():.0f}, and as many poses from "
                f"{times.min():.0f}. Say which belong together: --images can be a list of pose numbers and names."
            )
        return stamps * FRAME_PERIOD_S, replace(trajectory, times_s=times * FRAME_PERIOD_S)
    if len(names) != len(times):
        why = "the images' names are not times" if timed else "KITTI poses have no times"
        raise UserError(
            f"There are {len(names):,} images in {images} and {len(times):,} poses. They are matched in order, since "
            f"{why}, so their numbers must agree. With TUM poses, --images can be a list of times and names."
        )
    seconds = _plausible_seconds(times) if timed and not _are_frame_numbers(times) else times * FRAME_PERIOD_S
    return seconds, replace(trajectory, times_s=seconds)


def _plausible_seconds(times: Floats) -> Floats:
    seconds = in_seconds(times)
    if (spacing_s := np.median(np.diff(seconds))) > LONGEST_SPACING_S:
        raise UserError(
            f"The poses seem to be {spacing_s:,.0f} s apart, so their unit of time is not one that can be told. Give "
            "the times of poses and images in seconds, or as Unix time in milli-, micro- or nanoseconds."
        )
    return seconds


def _are_frame_numbers(stamps: Floats) -> bool:
    return not (stamps % 1).any() and bool(stamps.max() < LARGEST_FRAME_NUMBER)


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
            if in_rig and given.camera == "cam0":  # the body of a chain that has no IMU
                return np.eye(4)
            raise UserError(f"{flag} calibration needs a calibration file with T_cam_imu, T_cn_cnm1 or T_BS.")
        return calibration.T_body_to_camera
    if os.path.isfile(told):  # noqa: PTH113
        return read_transform(Path(told))
    return pose_from(loose_numbers(told, f"{flag} names no file, and so it"), flag)
