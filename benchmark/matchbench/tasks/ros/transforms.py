"""The tf tree, and topics of poses, as links between named frames."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse, rigid, rotations_of
from matchbench.tasks.ros.bag import stamp_ns
from matchbench.tasks.trajectories import Trajectory

POSE_TYPES = ("PoseStamped", "PoseWithCovarianceStamped", "Odometry", "TransformStamped")


@dataclass(eq=False)
class Link:
    """The poses of one frame in another."""

    where: str
    parent: str
    child: str  # empty where a message does not say what it is the pose of
    static: bool = False
    values: "array[float]" = field(default_factory=lambda: array("d"))  # stamp, position and quaternion, over and over

    @cached_property
    def table(self) -> Floats:
        """Without the empty poses that trackers publish before they start, or when they are lost."""
        table = np.frombuffer(self.values).reshape(-1, 8)
        valid = np.isfinite(table).all(1) & (np.abs(np.linalg.norm(table[:, 4:], axis=1) - 1) < 0.02)
        if not valid.any():
            raise UserError(f"{self.where}: no pose of {self.child or 'the body'} has a quaternion of length 1.")
        kept: Floats = table[valid]
        return kept

    @cached_property
    def moves(self) -> bool:
        """ROS 1 often repeats a fixed transform on /tf."""
        return not self.static and bool(np.ptp(self.table[:, 1:], axis=0).any())

    @property
    def fixed_pose(self) -> Floats:
        return rigid(rotations_of(self.table[-1, 4:]), self.table[-1, 1:4])

    @cached_property
    def trajectory(self) -> Trajectory:
        table = self.table[self.table[:, 0] != 0]
        if not len(table):
            raise UserError(f"{self.where} has no header stamps, and times of arrival are too late to give a pose.")
        return Trajectory.in_order(self.where, table[:, 0] / 1e9, table[:, 1:4], table[:, 4:])


class Step(NamedTuple):
    link: Link
    upwards: bool  # from the child to the parent


class Links:
    """What the messages of some topics say."""

    def __init__(self, where: str) -> None:
        self.where = where
        self._by_child: dict[str, dict[str, Link]] = defaultdict(dict)

    def add(self, message: Any, static: bool = False) -> None:
        parent, child = frame_name(message.header.frame_id), frame_name(getattr(message, "child_frame_id", ""))
        if parent not in (links := self._by_child[child]):
            links[parent] = Link(self.where, parent, child, static)
        if hasattr(message, "transform"):
            p, q = message.transform.translation, message.transform.rotation
        else:
            pose = getattr(message.pose, "pose", message.pose)
            p, q = pose.position, pose.orientation
        links[parent].values.extend((stamp_ns(message), p.x, p.y, p.z, q.x, q.y, q.z, q.w))

    @property
    def all(self) -> list[Link]:
        return [link for links in self._by_child.values() for link in links.values()]

    @property
    def frames(self) -> list[str]:
        return sorted({frame for link in self.all for frame in (link.parent, link.child)})

    def ancestry(self, frame: str) -> list[Link]:
        """The links from a frame up to the root of its tree."""
        links: list[Link] = []
        while parents := self._by_child.get(frame):
            link, *others = parents.values()
            if others or link in links:
                problem = f"has the parents {' and '.join(parents)}" if others else "is its own ancestor"
                raise UserError(f"{self.where}: the frame {frame} {problem}, so tf is not a tree.")
            links.append(link)
            frame = link.parent
        return links

    def rigid_with(self, frame: str) -> list[str]:
        """A frame and its ancestors, as far up as they move as one."""
        frames = [frame]
        for link in self.ancestry(frame):
            if link.moves:
                break
            frames.append(link.parent)
        return frames

    def path(self, start: str, end: str) -> list[Step] | None:
        up, down = self.ancestry(start), self.ancestry(end)
        if (up[-1].parent if up else start) != (down[-1].parent if down else end):
            return None
        return [Step(link, True) for link in up if link not in down] + [
            Step(link, False) for link in reversed(down) if link not in up
        ]


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")  # as tf2 reads it


def fixed_pose(steps: Sequence[Step]) -> Floats:
    """T_end_to_start, along links that do not move."""
    return reduce(np.matmul, (_directed(step.link.fixed_pose, step) for step in steps), np.eye(4))


def trajectory_and_mount(steps: Sequence[Step], max_gap_s: float | None) -> tuple[Trajectory, Floats]:
    """From the path from the world to a camera: the poses of the last frame that moves, and T_body_to_camera.

    Where several links move, the others are interpolated to the times of the one with the most poses.
    """
    last = max(index for index, step in enumerate(steps) if step.link.moves)
    mount, steps = inverse(fixed_pose(steps[last + 1 :])), steps[: last + 1]
    moving = [step.link.trajectory for step in steps if step.link.moves]
    if len(steps) == 1 and not steps[0].upwards:
        return moving[0], mount
    times = max((own.times_s for own in moving), key=len)
    for own in moving:
        times = times[own.covers(times, max_gap_s or 3 * float(np.median(np.diff(own.times_s))))[1]]
    if len(times) < 2:
        links = " and ".join(f"{step.link.parent} to {step.link.child}" for step in steps if step.link.moves)
        raise UserError(f"{steps[0].link.where}: the transforms {links} share no span of time. See --world-frame.")
    poses = (_directed(s.link.trajectory.at(times) if s.link.moves else s.link.fixed_pose, s) for s in steps)
    return Trajectory.of_matrices(steps[0].link.where, times, reduce(np.matmul, poses)), mount


def _directed(T_child_to_parent: Floats, step: Step) -> Floats:
    return inverse(T_child_to_parent) if step.upwards else T_child_to_parent
