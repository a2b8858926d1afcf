"""The relative poses that a pair's matches allow, and how closely the matches determine them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import estimate_pose
from matchbench.geometry.poses import rigid

MIN_INLIERS = 30
MIN_INLIER_SHARE = 0.4
NEAR_PX = 3.0  # matches further from their epipolar lines take no part in a refinement
AS_GOOD = 0.9  # of the best pose's support
STRIPS = 8
STEPS = 10


class PoseFit(NamedTuple):
    poses: Floats  # N x 4 x 4, the best first, and another if it has nearly as much support, as in a flat scene
    scatter: float  # the standard error in degrees, of the rotation or the direction of travel, whichever is larger


def fit_pose(points0: Floats, points1: Floats, pixel: float, reference: Floats) -> PoseFit | None:
    """From N x 2 normalised coordinates, in which a pixel measures `pixel`. None if the matches are few or disagree.

    RANSAC's pose and the reference are both refined, so a reference is not blamed where RANSAC took the wrong of two.
    """
    if len(points0) < MIN_INLIERS:
        return None
    estimate, inliers, _ = estimate_pose(points0, points1, pixel)
    if estimate is None or inliers < max(MIN_INLIERS, MIN_INLIER_SHARE * len(points0)):
        return None
    rays0, rays1 = (np.column_stack([points, np.ones(len(points))]) for points in (points0, points1))
    matches = _Matches(rays0, rays1, pixel)
    poses = [matches.refine(start, loosest) for start, loosest in ((estimate, 1), (reference, 8))]
    best, other = sorted(poses, key=matches.support, reverse=True)
    kept = [best, other] if matches.support(other) >= AS_GOOD * matches.support(best) else [best]
    return PoseFit(np.array(kept), matches.scatter(best))


class _Matches(NamedTuple):
    rays0: Floats  # N x 3
    rays1: Floats
    pixel: float

    def residuals(self, pose: Floats) -> Floats:
        """Sampson's distances, signed and in pixels."""
        essential = np.cross(pose[:3, 3], pose[:3, :3].T).T
        lines1, lines0 = self.rays0 @ essential.T, self.rays1 @ essential
        gradient = np.sqrt((lines1[:, :2] ** 2 + lines0[:, :2] ** 2).sum(1)).clip(1e-12)
        distances: Floats = (self.rays1 * lines1).sum(1) / gradient / self.pixel
        return distances

    def support(self, pose: Floats) -> float:
        return float(_weights(self.residuals(pose), 1).sum())

    def refine(self, start: Floats, loosest: float) -> Floats:
        """Reweighted Gauss-Newton steps, while the tolerance shrinks from `loosest` times its final size."""
        pose = rigid(start[:3, :3], start[:3, 3] / np.linalg.norm(start[:3, 3]))
        for scale in np.maximum(loosest * 0.7 ** np.arange(STEPS), 1):
            pose = _moved(pose, _step(*self._linearised(pose, scale)))
        return self._facing_the_points(pose)

    def scatter(self, pose: Floats) -> float:
        """A jackknife over strips of the image, since neighbouring matches share errors such as a lens model's."""
        jacobian, residuals = self._linearised(pose, 1)
        used = np.flatnonzero(jacobian.any(1))
        strips = np.array_split(used[self.rays0[used, 0].argsort()], STRIPS)
        steps = np.array([_step(np.delete(jacobian, s, 0), np.delete(residuals, s)) for s in strips])
        variances = (STRIPS - 1) * steps.var(0)
        return float(np.degrees(np.sqrt(max(variances[:3].sum(), variances[3:].sum()))))

    def _linearised(self, pose: Floats, scale: float) -> tuple[Floats, Floats]:
        residuals = self.residuals(pose)
        jacobian = np.column_stack([self.residuals(_moved(pose, 1e-6 * axis)) - residuals for axis in np.eye(5)]) / 1e-6
        roots = np.sqrt(_weights(residuals, scale))
        return jacobian * roots[:, None], residuals * roots

    def _facing_the_points(self, pose: Floats) -> Floats:
        """Epipolar lines do not depend on the translation's sign. The right one puts the points in front."""
        turned = self.rays0 @ pose[:3, :3].T
        depths = -(np.cross(self.rays1, pose[:3, 3]) * np.cross(self.rays1, turned)).sum(1)
        ahead = depths @ _weights(self.residuals(pose), 1) >= 0
        return pose if ahead else rigid(pose[:3, :3], -pose[:3, 3])


def _weights(residuals: Floats, scale: float) -> Floats:
    """Tukey's."""
    weights: Floats = (1 - (residuals / (NEAR_PX * scale)) ** 2).clip(0) ** 2
    return weights


def _step(jacobian: Floats, residuals: Floats) -> Floats:
    step: Floats = np.linalg.lstsq(jacobian, -residuals, rcond=None)[0]
    return step


def _moved(pose: Floats, step: Floats) -> Floats:
    """Turns the rotation by three angles and the unit translation by two."""
    translation = pose[:3, 3] + step[3:] @ np.linalg.svd(pose[None, :3, 3])[2][1:]
    return rigid(Rotation.from_rotvec(step[:3]).as_matrix() @ pose[:3, :3], translation / np.linalg.norm(translation))
