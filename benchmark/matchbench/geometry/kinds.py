"""Kinds of task: what a pair's error is, and in which unit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from matchbench.geometry.estimators import Estimator
from matchbench.geometry.metrics import ANGLES, EPIPOLAR_THRESHOLD, THRESHOLDS

KindName = Literal["pose", "homography", "points"]
Unit = Literal["deg", "px"]
SYMBOLS = {"deg": "°", "px": " px"}  # to follow a number
SCORED_SIDE = 480  # errors in pixels are those of images with this shorter side
CORRECT_TRANSFER_PX = 3
CORRECT_EPIPOLAR_PX = 5  # marked points are themselves a pixel or two off


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: KindName
    unit: Unit
    thresholds: tuple[int, ...]  # of the AUCs, in that unit
    threshold_px: float  # of an estimator that names none
    error_columns: tuple[str, ...]  # a pair's error is the largest of these
    # Words for pages and messages:
    title: str
    result: str  # what the estimator finds
    error: str
    error_rule: str
    correct_rule: str  # completes "A correspondence is correct if"

    @property
    def symbol(self) -> str:
        return SYMBOLS[self.unit]

    def threshold_of(self, estimator: Estimator) -> float:
        return estimator.threshold_px or self.threshold_px

    def canonical(self, estimator: Estimator) -> Estimator:
        """The form in which it is stored and labelled, which leaves out this kind's own threshold."""
        return replace(estimator, threshold_px=None) if estimator.threshold_px == self.threshold_px else estimator

    def distinct(self, estimators: Iterable[Estimator]) -> tuple[Estimator, ...]:
        return tuple(dict.fromkeys(map(self.canonical, estimators)))


POSE = Kind(
    name="pose",
    unit="deg",
    thresholds=ANGLES,
    threshold_px=1.0,
    error_columns=("rotation_error", "translation_error"),
    title="relative pose",
    result="pose",
    error="pose error",
    error_rule="the larger of the rotation's error and the error of the translation's direction",
    correct_rule="its squared symmetric epipolar distance under the reference pose, in undistorted normalised "
    f"coordinates, is below {EPIPOLAR_THRESHOLD:g}",
)
HOMOGRAPHY = Kind(
    name="homography",
    unit="px",
    thresholds=THRESHOLDS,
    threshold_px=3.0,
    error_columns=("pixel_error",),
    title="homography",
    result="homography",
    error="corner error",
    error_rule="the mean distance between the first image's four corners as the estimated and the reference "
    f"homography map them, with the second image's shorter side scaled to {SCORED_SIDE} px",
    correct_rule=f"the reference homography maps its first point to within {CORRECT_TRANSFER_PX} px of its second, "
    f"with the shorter side scaled to {SCORED_SIDE} px",
)
POINTS = Kind(
    name="points",
    unit="px",
    thresholds=THRESHOLDS,
    threshold_px=1.0,
    error_columns=("pixel_error",),
    title="marked points",
    result="fundamental matrix",
    error="epipolar error",
    error_rule="the median, over the marked points, of the mean of a point's two distances to its estimated epipolar "
    f"lines, with each image's shorter side scaled to {SCORED_SIDE} px (this is matchbench's score, not WxBS's own)",
    correct_rule=f"it lies within {CORRECT_EPIPOLAR_PX} px of the epipolar lines that the marked points give, with "
    f"each image's shorter side scaled to {SCORED_SIDE} px",
)
KINDS = {kind.name: kind for kind in (POSE, HOMOGRAPHY, POINTS)}


def auc_name(threshold: int, unit: str) -> str:
    """Such as "AUC@10°" or "AUC@3 px"."""
    return f"AUC@{threshold}{SYMBOLS[unit]}"
