"""Homographies and fundamental matrices. Correspondences are N x 4 (x0, y0, x1, y1), in pixels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import CONFIDENCE, OPENCV_METHODS, RETRIES, EstimatorName, has_distinct

HOMOGRAPHY_MATCHES, HOMOGRAPHY_CONFIDENCE, HOMOGRAPHY_ITERATIONS = 4, 0.995, 2000  # findHomography's defaults
FUNDAMENTAL_MATCHES = 8
FUNDAMENTAL_ITERATIONS = 10_000  # a sample has seven points, where a pose's has five


class MatrixEstimate(NamedTuple):
    matrix: Floats | None  # 3 x 3; None where none was found
    inliers: int = 0
    retries: int = 0


def transfer(H_0to1: Floats, points0: Floats) -> Floats:
    """Where N x 2 points of image 0 fall in image 1."""
    mapped = points0 @ H_0to1[:, :2].T + H_0to1[:, 2]
    with np.errstate(all="ignore"):
        points1: Floats = mapped[:, :2] / mapped[:, 2:]
    return points1


def line_distances(fundamental: Floats, points: Floats) -> Floats:
    """N x 2: how far each correspondence's point in image 0, and that in image 1, lies from its epipolar line."""
    rays0, rays1 = (np.column_stack([side, np.ones(len(points))]) for side in np.hsplit(points, 2))
    lines0, lines1 = rays1 @ fundamental, rays0 @ fundamental.T
    lengths = np.column_stack([np.hypot(*lines[:, :2].T) for lines in (lines0, lines1)])
    with np.errstate(all="ignore"):
        distances: Floats = np.abs((rays1 * lines1).sum(1, keepdims=True)) / lengths
    return distances


def fit_fundamental(points: Floats) -> Floats:
    """The normalised eight-point fit to all correspondences. Unlike OpenCV's, it also takes a flat scene."""
    rays, normalisers = [], []
    for side in np.hsplit(np.asarray(points, np.float64), 2):
        centre = side.mean(0)
        scale = np.sqrt(2) / max(np.hypot(*(side - centre).T).mean(), 1e-12)
        rays.append(np.column_stack([(side - centre) * scale, np.ones(len(side))]))
        normalisers.append(np.array([[scale, 0, -scale * centre[0]], [0, scale, -scale * centre[1]], [0, 0, 1]]))
    equations = (rays[1][:, :, None] * rays[0][:, None]).reshape(-1, 9)
    left, values, right = np.linalg.svd(np.linalg.eigh(equations.T @ equations)[1][:, 0].reshape(3, 3))
    fundamental: Floats = normalisers[1].T @ (left * (*values[:2], 0)) @ right @ normalisers[0]
    return fundamental


def estimate_homography(points: Floats, threshold_px: float, name: EstimatorName = "opencv") -> MatrixEstimate:
    def solve(points0: Floats, points1: Floats) -> Any:
        if name == "poselib":
            options = {"max_reproj_error": threshold_px, "max_iterations": HOMOGRAPHY_ITERATIONS}
            return _poselib("homography", points0, points1, options | {"success_prob": HOMOGRAPHY_CONFIDENCE})
        import cv2

        method = getattr(cv2, OPENCV_METHODS[name])
        return cv2.findHomography(
            points0, points1, method, threshold_px, maxIters=HOMOGRAPHY_ITERATIONS, confidence=HOMOGRAPHY_CONFIDENCE
        )

    return _estimate(solve, points, HOMOGRAPHY_MATCHES)


def estimate_fundamental(points: Floats, threshold_px: float, name: EstimatorName = "opencv") -> MatrixEstimate:
    def solve(points0: Floats, points1: Floats) -> Any:
        if name == "poselib":
            options = {"max_epipolar_error": threshold_px, "max_iterations": FUNDAMENTAL_ITERATIONS}
            return _poselib("fundamental", points0, points1, options | {"success_prob": CONFIDENCE})
        import cv2

        method = getattr(cv2, OPENCV_METHODS[name])
        matrix, mask = cv2.findFundamentalMat(
            points0, points1, method, threshold_px, CONFIDENCE, FUNDAMENTAL_ITERATIONS
        )
        if name == "opencv" and matrix is not None and np.count_nonzero(mask) >= FUNDAMENTAL_MATCHES:
            matrix = fit_fundamental(np.hstack([points0, points1])[mask.ravel() > 0])  # as findHomography refits
        return matrix, mask

    return _estimate(solve, points, FUNDAMENTAL_MATCHES)


def _estimate(solve: Callable[[Floats, Floats], Any], points: Floats, fewest: int) -> MatrixEstimate:
    """`solve` gives a matrix and the mask of its inliers."""
    import cv2

    points = np.asarray(points, np.float64)
    if not has_distinct(points, fewest):
        return MatrixEstimate(None)
    for retry in range(RETRIES + 1):
        try:
            matrix, mask = solve(points[:, :2].copy(), points[:, 2:].copy())
        except cv2.error:  # it raises on some degenerate samples; another order draws others
            points = np.random.default_rng(retry).permutation(points)
            continue
        found = np.shape(matrix) == (3, 3) and np.isfinite(matrix).all() and np.any(mask)
        return MatrixEstimate(matrix, int(np.count_nonzero(mask)), retry) if found else MatrixEstimate(None, 0, retry)
    return MatrixEstimate(None, 0, RETRIES)


def _poselib(model: str, points0: Floats, points1: Floats, options: dict[str, float]) -> tuple[Floats, list[bool]]:
    import poselib

    matrix, info = getattr(poselib, f"estimate_{model}")(points0, points1, options | {"seed": 0}, {})
    return matrix, info["inliers"]
