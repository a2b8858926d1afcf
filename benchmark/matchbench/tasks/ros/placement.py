"""Where a bag's camera is: which topic gives the poses, which body they describe, and how tf leads to the camera."""

from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse
from matchbench.tasks.options import Options
from matchbench.tasks.ros.bag import Bag
from matchbench.tasks.ros.transforms import Link, Links, Step, fixed_pose, frame_name, trajectory_and_mount
from matchbench.tasks.trajectories import Trajectory


class Placement(NamedTuple):
    trajectory: Trajectory
    T_body_to_camera: Floats | None  # None where the bag does not say
    note: str
    other_bodies: Mapping[str, Floats] = {}  # T_body_to_camera, were the poses those of another frame


def place(bag: Bag, tf: Links, topics: Mapping[str, Links], camera: str, mounted: bool, options: Options) -> Placement:
    """`camera` is the optical frame. With `mounted`, the user gives the mount, and the poses end at the body."""
    moving_tf = [topic for topic in bag.topics("TFMessage") if not is_static(topic)][:1]
    carries = any(link.moves for link in (tf.ancestry(camera) if camera in tf.frames or topics else tf.all))
    choices = [*topics, *(moving_tf if carries or options.pose_topic else [])]
    topic = bag.pick(choices, options.pose_topic, "poses", "--pose-topic", "--poses FILE takes them from a file. ")
    body = options.body_frame and frame_name(options.body_frame)
    if topic in topics:
        link = _only_link(topics[topic], body, options)
        first, world, guessed = [Step(link, False)], link.parent, not (body or link.child)
        body = body or link.child or [camera, *takewhile(world.__ne__, tf.rigid_with(camera)[1:])][-1]
    else:
        body = body or _tf_body(tf, camera)
        world, guessed = frame_name(options.world_frame or [body, *(up.parent for up in tf.ancestry(body))][-1]), False
        first = _path(tf, world, body, "--world-frame and --body-frame name the ends.")
    if not any(step.link.moves for step in first):
        raise UserError(f"{bag.path}, {topic}: {body or 'the body'} never moves in {world}, so there are no pairs.")
    note = f"Poses from {topic}: {body or 'the camera'} in {world or 'the world'}"
    if mounted or (guessed and body == camera):
        trajectory, mount = trajectory_and_mount(first, options.max_gap)
        if len(first) > 1 and not first[-1].link.moves:  # the user's mount starts at the body, and not before it
            trajectory = Trajectory.of_matrices(
                tf.where, trajectory.times_s, trajectory.at(trajectory.times_s) @ inverse(mount)
            )
        taken = ", taken as the camera's own (--body-to-camera)." if not mounted else "."
        return Placement(trajectory, None, f"Poses from {topic}{taken}" if guessed else f"{note}.")
    advice = "Give the mount with --body-to-camera ('none' if the poses are the camera's own), or --camera-frame."
    trajectory, mount = trajectory_and_mount(first + _path(tf, body, camera, advice), options.max_gap)
    if not guessed:
        return Placement(trajectory, mount, note + ("." if body == camera else f", and from there by tf to {camera}."))
    note = f"{topic} does not say what it is the pose of. Took {body} (--body-frame), and from there tf to {camera}."
    return Placement(trajectory, mount, note, mounts_in(tf, camera))


def is_static(topic: str) -> bool:
    return topic.endswith("_static")


def mounts_in(tf: Links, camera: str) -> dict[str, Floats]:
    """T_body_to_camera for each frame that is fixed to the camera."""
    mounts: dict[str, Floats] = {camera: np.eye(4)}
    for frame in tf.frames:
        try:
            steps = tf.path(frame, camera)
        except UserError:  # a fault in another part of the tree
            continue
        if steps and not any(step.link.moves for step in steps):
            mounts[frame] = inverse(fixed_pose(steps))
    return mounts


def _only_link(links: Links, body: str | None, options: Options) -> Link:
    world = options.world_frame and frame_name(options.world_frame)
    found = [link for link in links.all if world in (None, link.parent)]
    if len(found) > 1:
        found = [link for link in found if link.child == body]
    if len(found) != 1:
        held = ", ".join(f"{link.child or 'a body'} in {link.parent}" for link in links.all)
        raise UserError(f"{links.where} has the poses of {held}. --body-frame and --world-frame pick one.")
    return found[0]


def _tf_body(tf: Links, camera: str) -> str:
    """The frame that carries the camera or, where tf does not know the camera, the only one that moves."""
    if camera in tf.frames:
        return tf.rigid_with(camera)[-1]
    moving = [link.child for link in tf.all if link.moves]
    if len(moving) != 1:
        raise UserError(
            f"{tf.where} has no frame {camera!r}, which the images name. Give the optical frame with --camera-frame, "
            f"or --body-frame and --body-to-camera. The frames are: {', '.join(tf.frames)}."
        )
    return moving[0]


def _path(tf: Links, start: str, end: str, advice: str) -> list[Step]:
    steps = tf.path(start, end)
    if steps is None:
        frames = ", ".join(tf.frames) or "none"
        raise UserError(f"{tf.where} does not lead from {start!r} to {end!r}. {advice} The frames are: {frames}.")
    return steps
