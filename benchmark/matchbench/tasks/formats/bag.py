"""ROS bags. One pass reads the stamps, calibration and poses, and only the chosen frames are read again."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.tasks.calibration import Calibration, given_calibration
from matchbench.tasks.clocks import Stamps, align
from matchbench.tasks.mounts import camera_files, given_mount, mount_rereadings, require_second_mount, time_offset_s
from matchbench.tasks.options import CameraOptions, Options, Quaternion
from matchbench.tasks.pair_set import PairSet
from matchbench.tasks.posefiles import read_poses
from matchbench.tasks.recordings import Recording, Rereadings, recorded_pair_set, rereadings
from matchbench.tasks.ros.bag import Bag
from matchbench.tasks.ros.cameras import ImageTopic, info_camera, info_fields, info_topic
from matchbench.tasks.ros.placement import Placement, is_static, mounts_in, place
from matchbench.tasks.ros.transforms import POSE_TYPES, Links, frame_name


@dataclass
class BagCamera:
    """The camera of the first or second image of each pair."""

    given: CameraOptions
    images: ImageTopic
    calibration: Calibration | None  # from the options
    info_topic: str | None
    frame: str  # the optical frame
    poses: Path | None
    info: dict[str, Any] = field(default_factory=dict)


class BagRecording(NamedTuple):
    recording: Recording
    order: Quaternion | None  # of the quaternions in a file of poses
    placed_by_tf: bool
    other_bodies: Rereadings


def read(source: Path, options: Options) -> list[PairSet]:
    if options.poses and options.pose_topic:
        raise UserError("Give either --poses or --pose-topic.")
    if not options.poses and (options.quaternion or options.time_unit):
        raise UserError("--quaternion and --time-unit describe a file of poses, which --poses names.")
    if options.has_second and not (options.source1 or options.image_topic1):
        raise UserError("A second recording or camera needs its bag (--source1) or its images (--image-topic1).")
    sides = [(options.source1 if side else None) or source for side in range(1 + options.has_second)]
    bags = {path: Bag(path) for path in sides}
    cameras = [_camera(bags[path], side, options) for side, path in enumerate(sides)]
    links = {
        path: _scan(bag, [camera for camera, own in zip(cameras, sides, strict=True) if own == path], options)
        for path, bag in bags.items()
    }
    made = [_recording(bags[path], camera, *links[path], options) for camera, path in zip(cameras, sides, strict=True)]
    first, second = made[0], made[-1]
    # Stereo drivers may give both cameras one frame, and then tf does not say where the second sits.
    if options.image_topic1 and (not second.placed_by_tf or cameras[0].frame == cameras[1].frame):
        require_second_mount(options, own_poses=bool(options.source1 or options.poses1))
    others = first.other_bodies if first is second else {}
    readings = {**others, **rereadings(options, first.order), **mount_rereadings(options)}
    return [recorded_pair_set(first.recording, second.recording, options, readings)]


def _camera(bag: Bag, side: int, options: Options) -> BagCamera:
    given, another = options.camera_of(side), side and options.image_topic1

    def own(name: str) -> Any:
        """Another camera inherits none of the first one's topics and frames."""
        return (side and getattr(options, f"{name}1")) or (None if another else getattr(options, name))

    if another and not options.has_second_camera:
        given = replace(given, calibration=None, intrinsics=None, distortion=None, camera=None, lens=options.lens1)
    images = ImageTopic(bag, own("image_topic"), given.flag("image_topic"))
    calibration = given_calibration(given if given.calibration or given.intrinsics else replace(given, lens=None))
    if calibration and own("info_topic"):
        raise UserError(f"Give either {given.flag('info_topic')} or a calibration.")
    topic = None if calibration else info_topic(bag, images, own("info_topic"), given)
    frame = own("camera_frame") or images.frame_id or (bag.first(topic).header.frame_id if topic else "")
    return BagCamera(given, images, calibration, topic, frame_name(frame), (side and options.poses1) or options.poses)


def _scan(bag: Bag, cameras: list[BagCamera], options: Options) -> tuple[Links, dict[str, Links]]:
    """Gives the cameras their stamps and CameraInfo. Returns the tf tree, and the topics of poses."""
    tf, tf_topics = Links(f"{bag.path}, tf"), bag.topics("TFMessage")
    candidates = [topic for topic in bag.topics(*POSE_TYPES) if bag.counts[topic] > 1 and not options.poses]
    asked = [
        topic for topic in (*candidates, *tf_topics) if topic.lstrip("/") == (options.pose_topic or "").lstrip("/")
    ]
    poses = {topic: Links(f"{bag.path}, {topic}") for topic in candidates if not asked or topic in asked}
    if asked and asked[0] in tf_topics:  # a bag may hold a tree for each of several robots
        tf_topics = [topic for topic in tf_topics if topic in asked or is_static(topic)]
    own = [topic for camera in cameras for topic in (camera.images.topic, camera.info_topic) if topic]
    for topic, arrival, message in bag.messages({*own, *poses, *tf_topics}):
        if topic in poses:
            poses[topic].add(message)
        elif topic in tf_topics:
            for transform in message.transforms:
                tf.add(transform, is_static(topic))
        for camera in cameras:
            if topic == camera.images.topic:
                camera.images.add(arrival, message)
            elif topic == camera.info_topic:
                fields = info_fields(message)
                if camera.info and camera.info != fields:
                    raise UserError(f"{bag.path}, {topic} changes during the recording. Add --calibration FILE.")
                camera.info = fields
    return tf, poses


def _recording(bag: Bag, camera: BagCamera, tf: Links, topics: dict[str, Links], options: Options) -> BagRecording:
    given, images, calibration = camera.given, camera.images, camera.calibration
    turn: Floats = np.eye(4)
    if calibration is None:
        lens, turn, note = info_camera(camera.info, f"{bag.path}, {camera.info_topic}", images, given.lens)
        calibration = Calibration(lens, notes=(note,))
    names, times_s = images.frames()
    order, mounted = None, given.body_to_camera is not None
    if camera.poses:
        poses = read_poses(camera.poses, options.quaternion)
        stamps = Stamps(bag.path, names, times_s, "clock")
        times_s, trajectory = align(stamps, poses.trajectory, poses.timed, options.time_unit)
        order, placed = poses.order, _on_body(Placement(trajectory, None, " ".join(poses.notes)), camera, tf, options)
    else:
        placed = place(bag, tf, topics, camera.frame, mounted, options)
    mount = given_mount(given, calibration, options) if placed.T_body_to_camera is None else placed.T_body_to_camera
    recording = Recording(
        bag.path / images.topic.strip("/"),
        names,
        times_s + time_offset_s(given, calibration),
        placed.trajectory.reread(invert=options.invert_poses),
        turn @ mount,
        calibration.camera,
        given.bayer or (None if given.side and options.bayer1 == "none" else images.bayer),
        [*bag.files, *([camera.poses] if camera.poses and camera.poses.is_file() else []), *camera_files(given)],
        notes=list(filter(None, [f"Images from {images.where}.", *calibration.notes, placed.note])),
        container=images,
    )
    others = {
        f"the poses taken as those of {body} (--body-frame {body})": partial(_remounted, turn @ other)
        for body, other in placed.other_bodies.items()
    }
    return BagRecording(recording, order, placed.T_body_to_camera is not None, others)


def _on_body(placed: Placement, camera: BagCamera, tf: Links, options: Options) -> Placement:
    """A file's poses are the camera's own, unless an option says otherwise."""
    if camera.given.body_to_camera is not None:
        return placed
    mounts = mounts_in(tf, camera.frame)
    if options.body_frame and frame_name(options.body_frame) not in mounts:
        raise UserError(f"{tf.where} fixes {camera.frame} to {', '.join(mounts)}, and not to {options.body_frame!r}.")
    mount = mounts[frame_name(options.body_frame)] if options.body_frame else None
    return placed._replace(T_body_to_camera=mount, other_bodies=mounts)


def _remounted(T_body_to_camera: Floats, recording: Recording) -> Recording:
    return replace(recording, T_body_to_camera=T_body_to_camera)
