"""Checks reference homographies and marked points against SIFT's matches."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.scoring import HomographyGeometry, PointsGeometry
from matchbench.tasks.assemble import ShotPair
from matchbench.tasks.check import FAR_BETTER, FEWEST, FIRST_ENOUGH, FIRST_TRIED, RESOLUTION, sift_matcher
from matchbench.tasks.pair_set import PairSet, spread
from matchbench.tasks.prepare import Shots

MIN_INLIERS = 30
SPOILS_PX = 5  # of error in the reference, at which a perfect matcher's AUC@10 is 50
GROSS_PX = 10  # SIFT's own corner error reaches a few pixels on hard pairs
STOPPED = "Nothing was imported. If you are sure of them, add --no-check."
ErrorOf = Callable[[ShotPair, Floats, Floats], float | None]  # of a reference, against matches that may be too few


def check_homographies(pair_set: PairSet, shots: Shots, axes: str | None) -> list[str]:
    """Says what it found, or raises."""
    return [_against_sift(pair_set, shots, "homographies", "SIFT's at the corners", _corner_error)]


def check_marked_points(pair_set: PairSet, shots: Shots, axes: str | None) -> list[str]:
    """Points of a still scene fit one fundamental matrix, so what that leaves is the least error of any matcher."""
    residuals = []
    for pair in pair_set.pairs:
        geometry = PointsGeometry(pair.frame0.camera, pair.frame1.camera, pair.reference)
        residuals.append(float(np.median(geometry.scored_distances(pair.reference))))
        if residuals[-1] > SPOILS_PX:
            raise UserError(
                f"{pair.where}: the marked points lie a median of {residuals[-1]:.1f} px from their own epipolar "
                f"lines. Some are wrong or on moving things, or the lens distorts strongly. {STOPPED}"
            )
    return [
        f"The marked points lie a median of {np.median(residuals):.1f} px from their own epipolar "
        f"lines, and {max(residuals):.1f} px in the worst pair.",
        _against_sift(pair_set, shots, "marked points", "SIFT's epipolar lines", _epipolar_error),
    ]


def _against_sift(pair_set: PairSet, shots: Shots, subject: str, measure: str, error_of: ErrorOf) -> str:
    match, tried = sift_matcher(), spread(pair_set.pairs, FIRST_TRIED)

    def errors_of(index: int) -> dict[str, float]:
        """Under each reading of the file. Empty where SIFT cannot match the pair."""
        ready = shots.of_pair(tried[index])
        points, readings = np.hstack(match(ready)), {"": ready.reference, **tried[index].readings()}
        if len(points) < MIN_INLIERS:
            return {}
        errors = {advice: error_of(ready, reference, points) for advice, reference in readings.items()}
        return {advice: error for advice, error in errors.items() if error is not None}

    order = [*range(0, len(tried), 2), *range(1, len(tried), 2)]
    checked = list(islice(filter(None, map(errors_of, order)), FIRST_ENOUGH))
    if len(checked) < min(FEWEST, len(tried)):
        return f"Could not check the {subject} against the images: SIFT finds too few matches in these pairs."
    medians = {advice: float(np.median([errors[advice] for errors in checked])) for advice in checked[0]}
    written, best = medians[""], min(medians, key=medians.__getitem__)
    measured = f"{written:.1f} px from {measure} (median of {len(checked)} pairs)"
    if written > SPOILS_PX and FAR_BETTER * medians[best] < written and medians[best] < GROSS_PX:
        raise UserError(f"The {subject} are {measured}, and {best} fit far better, at {medians[best]:.1f}. {STOPPED}")
    if np.quantile([errors[""] for errors in checked], 0.25, method="lower") > GROSS_PX:
        raise UserError(f"The {subject} are {measured}. Were the images resized or cropped afterwards? {STOPPED}")
    return f"{'Checked' if written <= SPOILS_PX else 'Could not confirm'} the {subject}: {measured}."


def _corner_error(pair: ShotPair, matrix: Floats, points: Floats) -> float | None:
    geometry = HomographyGeometry(pair.shot0.camera, pair.shot1.camera, matrix).at_resolution(RESOLUTION)
    score = geometry.score(points, Estimator())
    return score.error if score.inliers >= MIN_INLIERS else None


def _epipolar_error(pair: ShotPair, marked: Floats, points: Floats) -> float | None:
    """The lesser of each set's distance from the other's lines, since points on one plane do not fix their own."""
    geometry = PointsGeometry(pair.shot0.camera, pair.shot1.camera, marked).at_resolution(RESOLUTION)
    score = geometry.score(points, Estimator("magsac"))
    if score.inliers < max(MIN_INLIERS, len(points) / 2):
        return None
    return min(score.error, float(np.median(geometry.scored_distances(points))))
