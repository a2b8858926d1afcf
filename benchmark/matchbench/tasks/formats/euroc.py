"""Recordings in EuRoC's folder layout, which TUM-VI also has."""

from dataclasses import replace
from pathlib import Path

from matchbench.errors import UserError
from matchbench.tasks.calibration import Calibration, given_calibration
from matchbench.tasks.frame_lists import read_frame_list
from matchbench.tasks.mounts import camera_files, given_mount, mount_rereadings, require_second_mount, time_offset_s
from matchbench.tasks.options import CameraOptions, Options, Quaternion
from matchbench.tasks.pair_set import PairSet
from matchbench.tasks.posefiles import read_poses
from matchbench.tasks.recordings import Recording, recorded_pair_set, rereadings

POSE_FOLDERS = ("state_groundtruth_estimate0", "mocap0")  # both describe the IMU


def read(source: Path, options: Options) -> list[PairSet]:
    if options.images and options.camera1:
        raise UserError("--images names one camera's folder, and so it cannot go with --camera1.")
    first, order = _recording(source, options.images, options.camera_of(0), options)
    second = first
    if options.has_second:
        images = None if options.source1 else options.images
        second, _ = _recording(options.source1 or source, images, options.camera_of(1), options)
        if options.has_second_camera and (first.T_body_to_camera == second.T_body_to_camera).all():
            require_second_mount(options, own_poses=bool(options.source1))
    return [recorded_pair_set(first, second, options, {**rereadings(options, order), **mount_rereadings(options)})]


def _recording(
    source: Path, images: Path | None, given: CameraOptions, options: Options
) -> tuple[Recording, Quaternion | None]:
    root = source / "mav0" if (source / "mav0").is_dir() else source
    sensor = root / (given.camera or (given.side and options.camera) or "cam0")
    if not sensor.is_dir():
        raise UserError(f"{source} has no {sensor.name}. Name the folder that holds mav0, and a camera in that.")
    path = next((file for name in POSE_FOLDERS if (file := root / name / "data.csv").is_file()), None)
    if path is None:
        raise UserError(
            f"{root} has no data.csv in {' or '.join(POSE_FOLDERS)}. For other poses, use `import trajectory` with "
            f"--images {sensor / 'data.csv'}."
        )
    calibration, given = _calibration(sensor, given)
    frames = read_frame_list(sensor / "data.csv", images or sensor / "data")
    if frames.stamps is None:
        raise UserError(f"{frames.file} must give a time in nanoseconds before each name.")
    poses = read_poses(path, options.quaternion, "wxyz")
    recording = Recording(
        frames.folder,
        frames.names,
        frames.stamps / 1e9 + time_offset_s(given, calibration),
        replace(poses.trajectory, times_s=poses.trajectory.times_s / 1e9, inverted=options.invert_poses),
        given_mount(given, calibration, options),
        calibration.camera,
        given.bayer,
        [path, sensor / "data.csv", *camera_files(given)],
        notes=[*calibration.notes, *frames.notes],
    )
    return recording, poses.order


def _calibration(sensor: Path, given: CameraOptions) -> tuple[Calibration, CameraOptions]:
    """Also gives the options that this layout implies: the poses are the body's, so a file's mount applies."""
    if not (given.calibration or given.intrinsics):
        files = sensor / "sensor.yaml", sensor.absolute().parents[1] / "dso" / "camchain.yaml"
        given = replace(given, calibration=next(filter(Path.is_file, files), None))
        if given.calibration is None:
            raise UserError(
                f"{files[0]} does not exist, nor TUM-VI's dso/camchain.yaml. Add --calibration FILE or --intrinsics "
                "FX,FY,CX,CY, as for `import trajectory`."
            )
    calibration = given_calibration(replace(given, camera=None), preferred=sensor.name)
    assert calibration
    if given.body_to_camera is None and calibration.T_body_to_camera is not None:
        return calibration, replace(given, body_to_camera="calibration")
    if given.body_to_camera is None and given.calibration == sensor / "sensor.yaml":
        raise UserError(f"{given.calibration} has no T_BS, the camera's pose on the body. Add --body-to-camera.")
    note = f"Nothing says where {sensor.name} sits on the body, so the poses are taken as its own (--body-to-camera)."
    return (calibration if given.body_to_camera else replace(calibration, notes=(*calibration.notes, note))), given
