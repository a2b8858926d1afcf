"""The pose protocol for one pair."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.estimators import Estimate, Estimator, estimate_pose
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
        return self._correct(*_normalised(self.camera0, self.camera1, points))

    def epipolar_distances_px(self, points: Floats) -> Floats:
        squared = epipolar_distances(*_normalised(self.camera0, self.camera1, points), self.T_0to1)
        return np.sqrt(squared / 2) * _mean_focal(self.camera0, self.camera1)

    def score(self, points: Floats, estimator: Estimator) -> PairScore:
        normalised = _normalised(self.camera0, self.camera1, points)
        estimate = _estimate(*normalised, _mean_focal(self.camera0, self.camera1), estimator)
        errors = (inf, inf) if estimate.T_0to1 is None else pose_errors(estimate.T_0to1, self.T_0to1)
        return PairScore(
            len(points), int(self._correct(*normalised).sum()), estimate.inliers, estimate.retries, *errors
        )

    def _correct(self, points0: Floats, points1: Floats) -> NDArray[np.bool_]:
        return epipolar_distances(points0, points1, self.T_0to1) < EPIPOLAR_THRESHOLD


def relative_pose(camera0: Camera, camera1: Camera, points: Floats, estimator: Estimator) -> Estimate:
    """From N x 4 correspondences in the pixels of these cameras."""
    return _estimate(*_normalised(camera0, camera1, points), _mean_focal(camera0, camera1), estimator)


def _estimate(points0: Floats, points1: Floats, focal: float, estimator: Estimator) -> Estimate:
    usable = np.isfinite(points0 + points1).all(1)
    return estimate_pose(points0[usable], points1[usable], estimator.threshold_px / focal, estimator.name)


def _normalised(camera0: Camera, camera1: Camera, points: Floats) -> tuple[Floats, Floats]:
    return camera0.to_normalised(points[:, :2]), camera1.to_normalised(points[:, 2:])


def _mean_focal(camera0: Camera, camera1: Camera) -> float:
    return (camera0.fx + camera0.fy + camera1.fx + camera1.fy) / 4
