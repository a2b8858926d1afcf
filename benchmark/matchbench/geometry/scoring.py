"""The pose protocol for one pair."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.estimators import Estimator, estimate_pose
from matchbench.geometry.metrics import EPIPOLAR_THRESHOLD, epipolar_distances, pose_errors


class PairScore(NamedTuple):
    matches: int
    correct: int  # on their epipolar lines under the reference pose
    inliers: int
    retries: int
    rotation_error: float
    translation_error: float


@dataclass(frozen=True)
class PairGeometry:
    """Correspondences are N x 4 (x0, y0, x1, y1) in the pixels of these two cameras."""

    camera0: Camera
    camera1: Camera
    T_0to1: Floats  # 3 x 4 or 4 x 4

    def at_resolution(self, resolution: int) -> Self:
        return type(self)(self.camera0.at_resolution(resolution), self.camera1.at_resolution(resolution), self.T_0to1)

    def correct(self, points: Floats) -> NDArray[np.bool_]:
        """Which correspondences agree with the reference pose."""
        return self._correct(*self._normalised(points))

    def epipolar_distances_px(self, points: Floats) -> Floats:
        return np.sqrt(epipolar_distances(*self._normalised(points), self.T_0to1) / 2) * self._focal

    def score(self, points: Floats, estimator: Estimator) -> PairScore:
        points0, points1 = self._normalised(points)
        usable = np.isfinite(points0 + points1).all(1)
        estimate = estimate_pose(points0[usable], points1[usable], estimator.threshold_px / self._focal, estimator.name)
        errors = (inf, inf) if estimate.T_0to1 is None else pose_errors(estimate.T_0to1, self.T_0to1)
        correct = int(self._correct(points0, points1).sum())
        return PairScore(len(points), correct, estimate.inliers, estimate.retries, *errors)

    @property
    def _focal(self) -> float:
        return (self.camera0.fx + self.camera0.fy + self.camera1.fx + self.camera1.fy) / 4

    def _normalised(self, points: Floats) -> tuple[Floats, Floats]:
        return self.camera0.to_normalised(points[:, :2]), self.camera1.to_normalised(points[:, 2:])

    def _correct(self, points0: Floats, points1: Floats) -> NDArray[np.bool_]:
        return epipolar_distances(points0, points1, self.T_0to1) < EPIPOLAR_THRESHOLD
