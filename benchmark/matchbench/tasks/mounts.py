"""Where a camera sits on the body that the poses describe."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse
from matchbench.tasks.calibration import Calibration, read_transform
from matchbench.tasks.options import CameraOptions, Options
from matchbench.tasks.pair_set import pose_from
from matchbench.tasks.recordings import Rereadings
from matchbench.tasks.text import loose_numbers


def given_mount(given: CameraOptions, calibration: Calibration, options: Options) -> Floats:
    """T_body_to_camera, from --body-to-camera."""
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
            if options.camera1 and calibration.first_of_rig:  # the body of a chain that has no IMU
                return np.eye(4)
            raise UserError(f"{flag} calibration needs a calibration file that places the camera, as T_cam_imu does.")
        return calibration.T_body_to_camera
    if os.path.isfile(told):  # noqa: PTH113  (typed numbers can be too long for a name)
        return read_transform(Path(told))
    return pose_from(loose_numbers(told, f"{flag} names no file, and so it"), flag)


def time_offset_s(given: CameraOptions, calibration: Calibration) -> float:
    """From the camera's clock to the body's."""
    if given.time_offset is not None:
        return given.time_offset
    return calibration.time_offset_s if given.body_to_camera == "calibration" else 0


def camera_files(given: CameraOptions) -> list[Path]:
    return [Path(name) for name in (given.calibration, given.body_to_camera) if name and os.path.isfile(name)]  # noqa: PTH113


def require_second_mount(options: Options, own_poses: bool) -> None:
    """Another camera does not sit where the first does, unless it has poses of its own or the user says so."""
    own_poses &= options.body_to_camera in (None, "none")
    if options.body_to_camera1 is None and not own_poses and options.body_to_camera != "calibration":
        raise UserError(
            "Say where the second camera sits with --body-to-camera1: the 3 x 4 transform into it from the frame that "
            "the poses describe, 'calibration' to take it from its calibration file, or 'none' for the same place."
        )


def mount_rereadings(options: Options) -> Rereadings:
    if options.body_to_camera in (None, "none"):
        return {}
    if options.body_to_camera == "calibration":
        advice = "the poses taken as the camera's own (--body-to-camera none)"
        return {advice: lambda recording: replace(recording, T_body_to_camera=np.eye(4))}
    advice = "the poses with the inverse of --body-to-camera (which maps body points into the camera)"
    return {advice: lambda recording: replace(recording, T_body_to_camera=inverse(recording.T_body_to_camera))}
