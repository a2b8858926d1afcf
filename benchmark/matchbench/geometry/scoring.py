"""Scores one pair's correspondences against its reference, for each kind of task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from matchbench.geometry import kinds
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera, Sizing
from matchbench.geometry.estimators import Estimate, Estimator, estimate_pose
from matchbench.geometry.metrics import EPIPOLAR_THRESHOLD, epipolar_distances, pose_errors
from matchbench.geometry.projective import (
    MatrixEstimate,
    estimate_fundamental,
    estimate_homography,
    fit_fundamental,
    line_distances,
    transfer,
)


class PairScore(NamedTuple):
    matches: int
    correct: int  # by the kind's rule
    inliers: int
    retries: int
    errors: tuple[float, ...]  # one for each of the kind's error columns

    @property
    def error(self) -> float:
        return max(self.errors)


@dataclass(frozen=True)
class PairGeometry(ABC):
    """Correspondences are N x 4 (x0, y0, x1, y1) in the pixels of these two cameras."""

    camera0: Camera
    camera1: Camera

    def at_resolution(self, resolution: int, sizing: Sizing = "longest") -> Self:
        camera0, camera1 = (camera.at_resolution(resolution, sizing) for camera in (self.camera0, self.camera1))
        return replace(self, camera0=camera0, camera1=camera1)

    @abstractmethod
    def correct(self, points: Floats) -> NDArray[np.bool_]:
        """Which correspondences agree with the reference."""

    @abstractmethod
    def distances_px(self, points: Floats) -> Floats:
        """How far each correspondence is from agreeing with the reference, in these cameras' pixels."""

    @abstractmethod
    def estimate(self, points: Floats, estimator: Estimator) -> Estimate | MatrixEstimate:
        """All that an application does with the correspondences, and so what `pose_ms` times."""

    @abstractmethod
    def score(self, points: Floats, estimator: Estimator) -> PairScore: ...


@dataclass(frozen=True)
class PoseGeometry(PairGeometry):
    T_0to1: Floats  # 3 x 4 or 4 x 4

    def correct(self, points: Floats) -> NDArray[np.bool_]:
        return self._correct(*_normalised(self.camera0, self.camera1, points))

    def distances_px(self, points: Floats) -> Floats:
        squared = epipolar_distances(*_normalised(self.camera0, self.camera1, points), self.T_0to1)
        return np.sqrt(squared / 2) * _mean_focal(self.camera0, self.camera1)

    def estimate(self, points: Floats, estimator: Estimator) -> Estimate:
        return relative_pose(self.camera0, self.camera1, points, estimator)

    def score(self, points: Floats, estimator: Estimator) -> PairScore:
        normalised = _normalised(self.camera0, self.camera1, points)
        pose, inliers, retries = _estimate_pose(*normalised, _mean_focal(self.camera0, self.camera1), estimator)
        errors = (inf, inf) if pose is None else pose_errors(pose, self.T_0to1)
        return PairScore(len(points), int(self._correct(*normalised).sum()), inliers, retries, errors)

    def _correct(self, points0: Floats, points1: Floats) -> NDArray[np.bool_]:
        return epipolar_distances(points0, points1, self.T_0to1) < EPIPOLAR_THRESHOLD


@dataclass(frozen=True)
class PixelGeometry(PairGeometry):
    """The cameras are uncalibrated, so their normalised coordinates are the pixels of the stored images."""

    def score(self, points: Floats, estimator: Estimator) -> PairScore:
        matrix, inliers, retries = self.estimate(points, estimator)
        error = inf if matrix is None else float(np.fmin(self._error(matrix), inf))  # also for NaN
        return PairScore(len(points), int(self.correct(points).sum()), inliers, retries, (error,))

    @abstractmethod
    def estimate(self, points: Floats, estimator: Estimator) -> MatrixEstimate: ...

    @abstractmethod
    def _error(self, matrix: Floats) -> float:
        """Of an estimate in these cameras' pixels."""

    def _stored(self, points: Floats) -> Floats:
        return np.hstack(_normalised(self.camera0, self.camera1, points))

    @cached_property
    def _stored_sizes(self) -> Floats:
        """The width and height of each image."""
        return np.array([(c.width / c.fx, c.height / c.fy) for c in (self.camera0, self.camera1)])

    @cached_property
    def _scored_scales(self) -> Floats:
        """For each image, from its stored pixels to those in which errors are measured."""
        return np.asarray(kinds.SCORED_SIDE / self._stored_sizes.min(1))


@dataclass(frozen=True)
class HomographyGeometry(PixelGeometry):
    H_0to1: Floats  # between the stored images

    def correct(self, points: Floats) -> NDArray[np.bool_]:
        return np.asarray(self._transfer_errors(points) * self._scored_scales[1] < kinds.CORRECT_TRANSFER_PX)

    def distances_px(self, points: Floats) -> Floats:
        return self._transfer_errors(points) * self.camera1.fx

    def estimate(self, points: Floats, estimator: Estimator) -> MatrixEstimate:
        return estimate_homography(points, kinds.HOMOGRAPHY.threshold_of(estimator), estimator.name)

    def _error(self, matrix: Floats) -> float:
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (self._stored_sizes[0] - 1)
        seen = self.camera0.to_pixels(corners)
        return float(self._transfer_errors(np.hstack([seen, transfer(matrix, seen)])).mean() * self._scored_scales[1])

    def _transfer_errors(self, points: Floats) -> Floats:
        points0, points1 = np.hsplit(self._stored(points), 2)
        return np.asarray(np.hypot(*(transfer(self.H_0to1, points0) - points1).T))


@dataclass(frozen=True)
class PointsGeometry(PixelGeometry):
    marked: Floats  # N x 4, in the stored images

    def correct(self, points: Floats) -> NDArray[np.bool_]:
        return np.asarray(self.scored_distances(points) < kinds.CORRECT_EPIPOLAR_PX)

    def distances_px(self, points: Floats) -> Floats:
        return np.asarray((self._line_distances(points) * (self.camera0.fx, self.camera1.fx)).mean(1))

    def scored_distances(self, points: Floats) -> Floats:
        """From the epipolar lines that the marked points give, in the pixels in which errors are measured."""
        return np.asarray((self._line_distances(points) * self._scored_scales).mean(1))

    def estimate(self, points: Floats, estimator: Estimator) -> MatrixEstimate:
        return estimate_fundamental(points, kinds.POINTS.threshold_of(estimator), estimator.name)

    def _error(self, matrix: Floats) -> float:
        K0, K1 = (np.array([[c.fx, 0, c.cx], [0, c.fy, c.cy], [0, 0, 1]]) for c in (self.camera0, self.camera1))
        distances = (line_distances(K1.T @ matrix @ K0, self.marked) * self._scored_scales).mean(1)
        return float(np.median(np.fmin(distances, inf)))

    def _line_distances(self, points: Floats) -> Floats:
        return line_distances(fit_fundamental(self.marked), self._stored(points))


def relative_pose(camera0: Camera, camera1: Camera, points: Floats, estimator: Estimator) -> Estimate:
    """From N x 4 correspondences in the pixels of these cameras."""
    return _estimate_pose(*_normalised(camera0, camera1, points), _mean_focal(camera0, camera1), estimator)


def _estimate_pose(points0: Floats, points1: Floats, focal: float, estimator: Estimator) -> Estimate:
    usable = np.isfinite(points0 + points1).all(1)
    return estimate_pose(points0[usable], points1[usable], kinds.POSE.threshold_of(estimator) / focal, estimator.name)


def _normalised(camera0: Camera, camera1: Camera, points: Floats) -> tuple[Floats, Floats]:
    return camera0.to_normalised(points[:, :2]), camera1.to_normalised(points[:, 2:])


def _mean_focal(camera0: Camera, camera1: Camera) -> float:
    return (camera0.fx + camera0.fy + camera1.fx + camera1.fy) / 4
