"""Poses over time, and the pose at any time between them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse, rigid, rotations_of

SAME_TIME_S = 1e-3
GAP_S = (0.1, 1.0)  # the least and most that the default longest gap can be


@dataclass(frozen=True)
class Trajectory:
    times_s: Floats  # increasing
    positions: Floats  # N x 3
    quaternions: Floats  # N x 4, scalar last
    inverted: bool = False  # the poses map the world into the body

    @classmethod
    def in_order(cls, source: Path | str, times_s: Floats, positions: Floats, quaternions: Floats) -> Self:
        times, first = np.unique(times_s, return_index=True)
        if len(times) < max(2, 0.75 * len(times_s)):
            raise UserError(
                f"{source} has {len(times_s):,} poses at only {len(times):,} different times. A trajectory needs two "
                "or more, each at its own time; a spreadsheet may have rounded them."
            )
        return cls(times, positions[first], quaternions[first])

    @classmethod
    def of_matrices(cls, source: Path | str, times_s: Floats, poses: Floats) -> Self:
        quaternions = Rotation.from_matrix(poses[:, :3, :3]).as_quat() if len(poses) else np.zeros((0, 4))
        return cls.in_order(source, times_s, poses[:, :3, 3], quaternions)

    def reread(self, invert: bool = False, shift: int = 0) -> Self:
        """The same numbers taken in the other direction, or with each quaternion's terms moved along."""
        return replace(self, inverted=self.inverted != invert, quaternions=np.roll(self.quaternions, shift, axis=1))

    def default_gap_s(self, frame_times_s: Floats) -> float:
        """The longest time between two poses that is bridged. Keyframes are too far apart to bridge at all."""
        if self._at_a_pose(frame_times_s).sum() >= 0.9 * len(self.times_s):
            return 0.0
        return float(f"{np.clip(3 * np.median(np.diff(self.times_s)), *GAP_S):.2g}")

    def covers(self, times_s: Floats, max_gap_s: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which times lie within the trajectory, and which of them have a pose that can be trusted."""
        before, after = self.times_s[self._neighbours(times_s)]
        exact = self._at_a_pose(times_s)
        within = exact | ((before <= times_s) & (times_s <= after))
        return within, exact | (within & (after - before <= max_gap_s + SAME_TIME_S))

    def at(self, times_s: Floats) -> Floats:
        """T_body_to_world, N x 4 x 4: linear in position, and along the shortest arc in rotation."""
        neighbours = self._neighbours(times_s)
        before, after = self.times_s[neighbours]
        share = ((times_s - before) / (after - before)).clip(0, 1)[:, None]
        poses = [rigid(rotations_of(self.quaternions[side]), self.positions[side]) for side in neighbours]
        start, end = map(inverse, poses) if self.inverted else poses
        turn = Rotation.from_matrix(start[:, :3, :3].swapaxes(1, 2) @ end[:, :3, :3]).as_rotvec()
        rotation = start[:, :3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        return rigid(rotation, start[:, :3, 3] + share * (end[:, :3, 3] - start[:, :3, 3]))

    def _neighbours(self, times_s: Floats) -> NDArray[np.intp]:
        after = self.times_s.searchsorted(times_s, side="right").clip(1, len(self.times_s) - 1)
        return np.stack([after - 1, after])

    def _at_a_pose(self, times_s: Floats) -> NDArray[np.bool_]:
        close: NDArray[np.bool_] = np.abs(self.times_s[self._neighbours(times_s)] - times_s).min(0) <= SAME_TIME_S
        return close
