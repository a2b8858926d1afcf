"""The robust estimators, and relative pose from correspondences in undistorted normalised coordinates."""

import re
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from typing import Literal, NamedTuple, Self, cast, get_args

import numpy as np

from matchbench.geometry.arrays import Floats

EstimatorName = Literal["opencv", "usac", "magsac", "poselib"]
OPENCV_METHODS = {"opencv": "RANSAC", "usac": "USAC_ACCURATE", "magsac": "USAC_MAGSAC"}
MINIMUM_MATCHES = 5
CONFIDENCE = 0.99999
MAX_ITERATIONS = 1000
RETRIES = 4


class Estimate(NamedTuple):
    T_0to1: Floats | None  # 3 x 4 with a translation of length 1; None where no pose was found
    inliers: int = 0
    retries: int = 0


@dataclass(frozen=True)
class Estimator:
    name: EstimatorName = "opencv"
    threshold_px: float | None = None  # at the evaluation resolution; by default, that of the kind of task

    @classmethod
    def read(cls, label: str, threshold_px: float | None = None) -> Self:
        """From a label such as "usac" or "poselib@0.5px". Raises ValueError with a message for users."""
        found = re.fullmatch(r"(\w+)(?:@(\d*\.?\d+(?:e-?\d{1,2})?) ?(?:px)?)?", label.strip().lower())
        threshold_px = float(found[2]) if found and found[2] else threshold_px
        if not found or found[1] not in get_args(EstimatorName) or not (threshold_px is None or threshold_px > 0):
            raise ValueError(
                f"{label!r} is none of {', '.join(get_args(EstimatorName))}, or one of them as usac@0.5px."
            )
        if found[1] not in installed_estimators():
            raise ValueError("poselib needs PoseLib: `pip install poselib`.")
        return cls(cast(EstimatorName, found[1]), threshold_px and float(threshold_px))

    @property
    def version(self) -> str:
        return _library_version(self.name == "poselib")

    @property
    def label(self) -> str:
        return self.name if self.threshold_px is None else f"{self.name}@{self.threshold_px:.12g}px"


def installed_estimators() -> list[EstimatorName]:
    return [name for name in get_args(EstimatorName) if name in OPENCV_METHODS or find_spec(name)]


def has_distinct(points: Floats, count: int) -> bool:
    """Whether at least so many rows differ."""
    distinct: set[bytes] = set()
    for row in points + 0.0:  # the sum turns -0 into 0
        distinct.add(row.tobytes())
        if len(distinct) == count:
            return True
    return False


def estimate_pose(points0: Floats, points1: Floats, threshold: float, name: EstimatorName = "opencv") -> Estimate:
    """The points are N x 2, and `threshold` is in their units."""
    if not has_distinct(np.hstack([points0, points1]), MINIMUM_MATCHES):
        return Estimate(None)
    return _poselib(points0, points1, threshold) if name == "poselib" else _opencv(points0, points1, threshold, name)


@cache
def _library_version(poselib: bool) -> str:
    if poselib:
        return metadata.version("poselib")
    import cv2  # it may be a build that has no package metadata

    return str(cv2.__version__)


def _opencv(points0: Floats, points1: Floats, threshold: float, name: EstimatorName) -> Estimate:
    import cv2

    # USAC has tolerances meant for pixels, so it gets a camera in which the threshold is one.
    focal, method = 1.0 if name == "opencv" else 1 / threshold, getattr(cv2, OPENCV_METHODS[name])
    camera = np.diag([focal, focal, 1])
    order = np.arange(len(points0))
    for retry in range(RETRIES + 1):
        ordered0, ordered1 = points0[order], points1[order]
        try:
            stacked, mask = cv2.findEssentialMat(
                ordered0 * focal, ordered1 * focal, camera, method, CONFIDENCE, threshold * focal, MAX_ITERATIONS
            )
        except cv2.error:  # OpenCV 5's polynomial solver raises on some samples; another order draws others
            order = np.random.default_rng(retry).permutation(len(points0))
            continue
        best = Estimate(None, 0, retry)
        if stacked is None:
            return best
        inliers = mask.ravel() > 0  # recoverPose triangulates all that it is given, masked or not
        for essential in stacked.reshape(-1, 3, 3):
            if np.isfinite(essential).all():
                count, rotation, translation, *_ = cv2.recoverPose(
                    essential, ordered0[inliers], ordered1[inliers], np.eye(3), distanceThresh=1e9
                )
                if count > best.inliers:
                    best = Estimate(np.hstack([rotation, translation]), count, retry)
        return best
    return Estimate(None, 0, RETRIES)


def _poselib(points0: Floats, points1: Floats, threshold: float) -> Estimate:
    import poselib

    # PoseLib's refinement has tolerances meant for pixels, so it gets a camera in which the threshold is one.
    focal = 1 / threshold
    camera = {"model": "SIMPLE_PINHOLE", "width": 0, "height": 0, "params": [focal, 0, 0]}
    options = {"max_epipolar_error": 1.0, "success_prob": CONFIDENCE, "max_iterations": MAX_ITERATIONS, "seed": 0}
    pose, info = poselib.estimate_relative_pose(points0 * focal, points1 * focal, camera, camera, options, {})
    length = np.linalg.norm(pose.t)
    if info["num_inliers"] < MINIMUM_MATCHES or not length > 0:
        return Estimate(None)
    return Estimate(np.column_stack([pose.R, pose.t / length]), info["num_inliers"])
