"""Poses, with a folder, list or video of images and a calibration."""

from pathlib import Path, PureWindowsPath

from matchbench.errors import UserError
from matchbench.geometry.camera import Camera
from matchbench.tasks.calibration import Calibration, camera_of, given_calibration
from matchbench.tasks.calibration_keys import Entry
from matchbench.tasks.clocks import Stamps, align
from matchbench.tasks.frame_lists import FrameList, find_frames, stamps_in
from matchbench.tasks.mounts import camera_files, given_mount, mount_rereadings, require_second_mount, time_offset_s
from matchbench.tasks.options import CameraOptions, Options, Quaternion
from matchbench.tasks.pair_set import PairSet
from matchbench.tasks.pose_tables import PoseFile
from matchbench.tasks.posefiles import read_poses
from matchbench.tasks.recordings import Recording, recorded_pair_set, rereadings
from matchbench.tasks.text import header_key, image_path
from matchbench.tasks.video import Video, is_video


def read(source: Path, options: Options) -> list[PairSet]:
    first, order = _recording(source, options.images, options.camera_of(0), options)
    second = first
    if options.has_second:
        if not (options.source1 or options.images1):
            raise UserError("A second recording or camera needs its poses (--source1) or its images (--images1).")
        if options.has_second_camera:
            require_second_mount(options, own_poses=bool(options.source1))
        second, _ = _recording(options.source1 or source, options.images1, options.camera_of(1), options)
    return [recorded_pair_set(first, second, options, {**rereadings(options, order), **mount_rereadings(options)})]


def _recording(
    source: Path, images: Path | None, given: CameraOptions, options: Options
) -> tuple[Recording, Quaternion | None]:
    poses, calibration = read_poses(source, options.quaternion), given_calibration(given)
    images = images or (source if source.is_dir() else source.parent)
    video = Video(images) if is_video(images) else None
    if video:
        frames = FrameList(images, video.names, video.times_s, images)
    else:
        frames = _named_frames(poses, images) if poses.names else find_frames(images)
    if not frames.names:
        raise UserError(f"{images} holds no images. {given.flag('images')} names their folder, a list or a video.")
    cameras = {} if calibration or video else _own_cameras(poses, frames, source)
    if not calibration and not cameras:
        raise UserError("A trajectory needs a camera: add --calibration FILE, or --intrinsics FX,FY,CX,CY.")
    calibration = calibration or Calibration(cameras[frames.names[0]])
    if frames.stamps is not None:
        stamps = Stamps(images, frames.names, frames.stamps, "clock" if video else "list")
    else:
        stamps = Stamps(images, frames.names, None if poses.names else stamps_in(frames.names), "names")
    trajectory = poses.trajectory.reread(invert=options.invert_poses)
    times_s, trajectory = align(stamps, trajectory, poses.timed, options.time_unit)
    recording = Recording(
        frames.folder,
        frames.names,
        times_s + time_offset_s(given, calibration),
        trajectory,
        given_mount(given, calibration, options),
        calibration.camera,
        given.bayer,
        [*(path for path in (source, frames.file) if path and path.is_file()), *camera_files(given)],
        notes=[*poses.notes, *calibration.notes, *frames.notes],
        axes=poses.axes,
        container=video,
        cameras=cameras,
    )
    return recording, poses.order


def _named_frames(poses: PoseFile, folder: Path) -> FrameList:
    """The names start from the pose file's folder, so under --images they may have to lose their own folders."""
    if not folder.is_dir():
        raise UserError(f"The poses name their images, so --images must be a folder, and {folder} is not one.")
    bare = [PureWindowsPath(name).name for name in poses.names]
    moved = not image_path(folder, poses.names[0]).is_file() and (folder / bare[0]).is_file()
    return FrameList(folder, bare if moved and len(set(bare)) == len(bare) else list(poses.names))


def _own_cameras(poses: PoseFile, frames: FrameList, source: Path) -> dict[str, Camera]:
    """By each image's name, if the pose file calibrates them all."""
    entries = [
        Entry({"k1": "0"} | {header_key(key): value for key, value in fields.items()}, f"{source}, {name}")
        for name, fields in zip(frames.names, poses.lenses, strict=False)
    ]
    if not all(entry.has("fx") for entry in entries):
        return {}
    return {name: camera_of(entry) for name, entry in zip(frames.names, entries, strict=False)}
