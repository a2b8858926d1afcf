"""Pose errors in degrees, and summaries of any errors in percent."""

import math

import numpy as np
from numpy.typing import ArrayLike

from matchbench.geometry.arrays import Floats

ANGLES = (5, 10, 20)
THRESHOLDS = (1, 3, *ANGLES)  # of every kind of task, in its own unit
EPIPOLAR_THRESHOLD = 5e-4  # squared symmetric distance in normalised coordinates


def pose_errors(estimated: Floats, reference: Floats) -> tuple[float, float]:
    """The rotation error, and the translation-direction error whatever its sign, of two 3 x 4 poses."""
    turn = estimated[:3, :3].T @ reference[:3, :3]
    rotation = np.arctan2(np.linalg.norm(turn - turn.T) / np.sqrt(2), np.trace(turn) - 1)
    t0, t1 = estimated[:3, 3], reference[:3, 3]
    translation = np.arctan2(np.linalg.norm(np.cross(t0, t1)), abs(t0 @ t1))
    return float(np.degrees(rotation)), float(np.degrees(translation))


def auc(errors: ArrayLike, threshold: float) -> float:
    """The area under recall against error up to `threshold`, over that threshold. A failed pair has infinite error."""
    ordered = np.sort(np.asarray(errors, np.float64))
    edges = np.concatenate(([0.0], ordered[: ordered.searchsorted(threshold)]))
    recall = np.arange(len(edges)) / len(ordered)
    # Trapezoids join the errors, and the last recall holds up to the threshold.
    parts = (edges[1:] - edges[:-1]) * (recall[1:] + recall[:-1]) / 2
    area = math.fsum(parts.tolist()) + (threshold - edges[-1]) * recall[-1]  # fsum: the same bits everywhere
    return float(100 * area / threshold)


def success(errors: ArrayLike, threshold: float) -> float:
    within = np.asarray(errors, np.float64) <= threshold
    return float(100 * (within.sum() / within.size))


def epipolar_distances(points0: Floats, points1: Floats, T_0to1: Floats) -> Floats:
    """The squared symmetric epipolar distance of each correspondence, in undistorted normalised coordinates."""
    essential = np.cross(T_0to1[:3, 3], T_0to1[:3, :3].T).T
    rays0, rays1 = (np.column_stack([points, np.ones(len(points))]) for points in (points0, points1))
    lines1, lines0 = rays0 @ essential.T, rays1 @ essential
    with np.errstate(all="ignore"):
        weights = 1 / (lines1[:, :2] ** 2).sum(1) + 1 / (lines0[:, :2] ** 2).sum(1)
        distances: Floats = (rays1 * lines1).sum(1) ** 2 * weights
    return distances
