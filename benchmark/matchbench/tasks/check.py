"""Compares reference poses with those that SIFT estimates, to catch a misread convention."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import estimate_pose
from matchbench.geometry.metrics import pose_errors
from matchbench.geometry.poses import turned
from matchbench.matchers.adapters.sift import Sift
from matchbench.matchers.neighbours import Features
from matchbench.tasks.assemble import Shot
from matchbench.tasks.images import decode, resize
from matchbench.tasks.pair_set import FramePair, PairSet, spread
from matchbench.tasks.prepare import Shots

RESOLUTION = 640
SIFT = {"features": 1500, "octave_layers": 3, "contrast_threshold": 0.02, "ratio": 0.8}
MOST_TRIED, ENOUGH, FEWEST = 12, 6, 2  # pairs
MIN_INLIERS = 30
MIN_INLIER_SHARE = 0.4
FITS = 15.0  # degrees
FAR_BETTER = 3  # times smaller an error
SAME = 0.3  # degrees between two readings that no score would tell apart
WRITTEN = ""


class CheckedPair(NamedTuple):
    estimate: Floats
    readings: dict[str, Floats]  # the reference pose as it was read, under WRITTEN, and under each other reading


def check_poses(pair_set: PairSet, shots: Shots) -> list[str]:
    """Says what it found, and raises if another reading of the source fits far better."""
    checked = _checked_pairs(pair_set.pairs, shots)
    if len(checked) >= min(FEWEST, len(pair_set.pairs)):
        return [_verdict(checked, "")]
    within = [_checked_pairs(probe(), shots) for probe in pair_set.probes]
    notes = [_verdict(seen, " within one camera") for seen in within if len(seen) >= FEWEST]
    if not notes:
        return ["Could not check the poses: SIFT finds too few matches in these pairs."]
    return [*notes, "SIFT finds too few matches across the two cameras to check the pose between them."]


def _checked_pairs(pairs: Sequence[FramePair], shots: Shots) -> list[CheckedPair]:
    """SIFT's poses for some of the pairs on which it is sure."""
    sift = Sift("cpu", "native", SIFT)

    @cache
    def features(shot: Shot) -> Features:
        return sift.extract(resize(decode(shot.path, shot.decoding), RESOLUTION))

    tried, checked = spread(pairs, MOST_TRIED), []
    for pair in tried[::2] + tried[1::2]:
        ready = shots.of_pair(pair)
        camera0, camera1 = (shot.camera.at_resolution(RESOLUTION) for shot in (ready.shot0, ready.shot1))
        pixels0, pixels1 = sift.match_features(features(ready.shot0), features(ready.shot1))
        points0, points1 = camera0.to_normalised(pixels0), camera1.to_normalised(pixels1)
        usable = np.isfinite(points0 + points1).all(1)
        if usable.sum() < MIN_INLIERS:
            continue
        pose, inliers, _ = estimate_pose(points0[usable], points1[usable], 2 / (camera0.fx + camera1.fx))
        if pose is not None and inliers >= max(MIN_INLIERS, MIN_INLIER_SHARE * usable.sum()):
            readings = {WRITTEN: pair.T_0to1, **pair.readings()}
            turns = pair.frame0.turns, pair.frame1.turns
            checked.append(CheckedPair(pose, {advice: turned(T, *turns) for advice, T in readings.items()}))
            if len(checked) == ENOUGH:
                break
    return checked


def _verdict(checked: list[CheckedPair], scope: str) -> str:
    common = [advice for advice in checked[0].readings if all(advice in seen.readings for seen in checked)]
    errors = {advice: np.array([_error(s.estimate, s.readings[advice]) for s in checked]) for advice in common}
    medians = {advice: float(np.median(errors[advice])) for advice in common}
    best = min(common, key=medians.__getitem__)
    measured = f"{medians[WRITTEN]:.1f} degrees from SIFT's (median of {len(checked)} pairs{scope})"
    if medians[best] < FITS and np.mean(FAR_BETTER * errors[best] < errors[WRITTEN]) > 0.6:
        difference = np.median([max(pose_errors(s.readings[best], s.readings[WRITTEN])) for s in checked])
        if difference < SAME:  # the translation's sign alone, which scores ignore
            return f"Checked the poses: {medians[best]:.1f} degrees from SIFT's, apart from the translation's sign."
        if medians[WRITTEN] > 3:
            raise UserError(
                f"The reference poses are {measured}, and {best} fit far better, at {medians[best]:.1f} degrees. "
                "Nothing was imported. If you are sure of the poses as they are, add --no-check."
            )
    if medians[WRITTEN] < FITS:
        return f"Checked the poses: {measured}."
    return (
        f"Warning: the poses are {measured}, and no usual misreading explains it. Scores mean nothing unless the "
        "calibration, the clocks and the camera's axes (x right, y down, z forward) are right."
    )


def _error(estimate: Floats, reference: Floats) -> float:
    """Unlike a score, this minds the translation's sign: little else tells a straight drive from its inverse."""
    rotation, translation = pose_errors(estimate, reference)
    return max(rotation, translation if estimate[:3, 3] @ reference[:3, 3] > 0 else 180 - translation)
