"""Recordings in EuRoC's folder layout."""

from dataclasses import replace
from pathlib import Path

from matchbench.errors import UserError
from matchbench.tasks.calibration import read_calibration
from matchbench.tasks.frame_lists import read_frame_list
from matchbench.tasks.options import CameraOptions, Options, Quaternion
from matchbench.tasks.pair_set import PairSet
from matchbench.tasks.posefiles import quaternion_trajectory, read_numbers
from matchbench.tasks.recordings import CHOICE_OPTIONS, Recording, recorded_pair_set, rereadings

OPTIONS = (*CHOICE_OPTIONS, "camera", "camera1", "source1", "time_offset", "time_offset1", "quaternion", "invert_poses")


def read(source: Path, options: Options) -> list[PairSet]:
    if options.images and options.camera1:
        raise UserError("--images names one camera's folder, and so it cannot go with --camera1.")
    first, order = _recording(source, options.images, options.camera_of(0), options)
    second = first
    if options.has_second:
        images = None if options.source1 else options.images
        second, _ = _recording(options.source1 or source, images, options.camera_of(1), options)
    return [recorded_pair_set(first, second, options, rereadings(options, order))]


def _recording(
    source: Path, images: Path | None, given: CameraOptions, options: Options
) -> tuple[Recording, Quaternion]:
    root = source / "mav0" if (source / "mav0").is_dir() else source
    sensor = root / (given.camera or "cam0")
    if not sensor.is_dir():
        raise UserError(f"{source} has no {sensor.name}. Name the folder that holds mav0, and a camera in that.")
    poses, frames = root / "state_groundtruth_estimate0" / "data.csv", sensor / "data.csv"
    calibration = read_calibration(sensor / "sensor.yaml")
    if calibration.T_body_to_camera is None:
        raise UserError(f"{sensor / 'sensor.yaml'} has no T_BS, the camera's pose on the body.")
    _, names, stamps_ns, *_ = read_frame_list(frames, images or sensor / "data")
    if stamps_ns is None:
        raise UserError(f"{frames} must give a time in nanoseconds before each name.")
    table, lines = read_numbers(poses, tuple(range(8, 33)), "EuRoC's have a time, a position and a quaternion first")
    trajectory, order = quaternion_trajectory(poses, table, lines, "wxyz", options.quaternion)
    recording = Recording(
        images or sensor / "data",
        names,
        stamps_ns / 1e9 + (given.time_offset or 0),
        replace(trajectory, times_s=trajectory.times_s / 1e9, inverted=options.invert_poses),
        calibration.T_body_to_camera,
        calibration.camera,
        given.bayer,
        [poses, frames, sensor / "sensor.yaml"],
    )
    return recording, order
