"""Checks reference homographies against SIFT's matches, and marked points against each other."""

from itertools import islice

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.scoring import HomographyGeometry, PointsGeometry
from matchbench.tasks.check import FAR_BETTER, FEWEST, FIRST_ENOUGH, FIRST_TRIED, RESOLUTION, sift_matcher
from matchbench.tasks.pair_set import PairSet, spread
from matchbench.tasks.prepare import Shots

MIN_INLIERS = 30
SPOILS_PX = 5  # of error in the reference, at which a perfect matcher's AUC@10 is 50
GROSS_PX = 10  # SIFT's own corner error reaches a few pixels on hard pairs
STOPPED = "Nothing was imported. If you are sure of them, add --no-check."


def check_homographies(pair_set: PairSet, shots: Shots, axes: str | None) -> list[str]:
    """Says what it found, or raises."""
    match, tried = sift_matcher(), spread(pair_set.pairs, FIRST_TRIED)

    def errors_of(index: int) -> dict[str, float]:
        """Under each reading of the file. Empty where SIFT finds no homography."""
        ready = shots.of_pair(tried[index])
        points, errors = np.hstack(match(ready)), {}
        for advice, matrix in {"": ready.reference, **tried[index].readings()}.items():
            geometry = HomographyGeometry(ready.shot0.camera, ready.shot1.camera, matrix).at_resolution(RESOLUTION)
            if (score := geometry.score(points, Estimator())).inliers >= MIN_INLIERS:
                errors[advice] = score.error
        return errors

    order = [*range(0, len(tried), 2), *range(1, len(tried), 2)]
    checked = list(islice(filter(None, map(errors_of, order)), FIRST_ENOUGH))
    if len(checked) < min(FEWEST, len(tried)):
        return ["Could not check the homographies: SIFT finds too few matches in these pairs."]
    medians = {advice: float(np.median([errors[advice] for errors in checked])) for advice in checked[0]}
    written, best = medians[""], min(medians, key=medians.__getitem__)
    measured = f"{written:.1f} px from SIFT's at the corners (median of {len(checked)} pairs)"
    if written > SPOILS_PX and FAR_BETTER * medians[best] < written:
        raise UserError(
            f"The homographies are {measured}, and {best} fit far better, at {medians[best]:.1f}. {STOPPED}"
        )
    if np.quantile([errors[""] for errors in checked], 0.25, method="lower") > GROSS_PX:
        raise UserError(f"The homographies are {measured}. Were the images resized or cropped afterwards? {STOPPED}")
    return [f"{'Checked' if written <= SPOILS_PX else 'Could not confirm'} the homographies: {measured}."]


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
        f"Checked the marked points: they lie a median of {np.median(residuals):.1f} px from their own epipolar "
        f"lines, and {max(residuals):.1f} px in the worst pair."
    ]
