"""Finds another reading of a source's poses that fits the matches: direction, quaternion order, axes or a mount."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from matchbench.geometry.arrays import Floats
from matchbench.geometry.metrics import pose_errors
from matchbench.geometry.poses import inverse, rigid
from matchbench.tasks.axes import CONVENTIONS, axes_advice, axes_matrix, in_our_axes
from matchbench.tasks.two_view import PoseFit

STANDARD_ERRORS = 3
LEAST_EXPLAINED = 0.3  # degrees, for errors that all matches share and their scatter cannot show
FEWEST_FOR_MOUNT = 4  # pairs, each of which gives five numbers for the mount's six


class CheckedPair(NamedTuple):
    fit: PoseFit
    T_0to1: Floats
    readings: dict[str, Floats]  # the pose under other readings of the source, by the advice that would select each


class Reading(NamedTuple):
    advice: str
    poses: Floats  # N x 4 x 4
    errors: Floats  # in degrees from the matches' poses
    explained: Floats  # the most error that each pair's scatter accounts for

    @property
    def median(self) -> float:
        return float(np.median(self.errors))

    @property
    def agrees(self) -> bool:
        return bool(np.median(self.errors / self.explained) <= 1)

    def difference_from(self, other: "Reading") -> float:
        """In degrees, as a score measures it."""
        return float(np.median([max(pose_errors(a, b)) for a, b in zip(self.poses, other.poses, strict=True)]))


def as_written(checked: Sequence[CheckedPair]) -> Reading:
    return _reading(checked, "the poses", np.array([pair.T_0to1 for pair in checked]))


def best_alternative(checked: Sequence[CheckedPair], axes: str | None) -> Reading:
    """Simple motions fit several readings equally, and then the likeliest mistake is named."""
    common = [advice for advice in checked[0].readings if all(advice in pair.readings for pair in checked)]
    written = as_written(checked)
    others = [_reading(checked, advice, np.array([pair.readings[advice] for pair in checked])) for advice in common]
    undone = axes_matrix(axes).T
    candidates = others + [
        _reading(checked, f"{base.advice} with {axes_advice(letters)}", in_our_axes(base.poses, matrix @ undone))
        for base in (written, *others)
        for letters, matrix in CONVENTIONS.items()
    ]
    best = _first_of_the_best(candidates)
    if best.agrees or len(checked) < FEWEST_FOR_MOUNT:
        return best
    mounted = _first_of_the_best([_with_fitted_mount(checked, base) for base in (written, *others)])
    return mounted if 2 * mounted.median < best.median else best


def _first_of_the_best(readings: list[Reading]) -> Reading:
    least = min(reading.median for reading in readings)
    return next(reading for reading in readings if reading.median <= 1.5 * least + 0.1)


def _reading(checked: Sequence[CheckedPair], advice: str, poses: Floats) -> Reading:
    errors = [min(_error(own, pose) for own in pair.fit.poses) for pair, pose in zip(checked, poses, strict=True)]
    scatters = np.array([pair.fit.scatter for pair in checked])
    return Reading(advice, poses, np.array(errors), STANDARD_ERRORS * scatters + LEAST_EXPLAINED)


def _error(estimate: Floats, reference: Floats) -> float:
    """Unlike a score, this counts the translation's sign: little else tells a straight drive from its inverse."""
    rotation, translation = pose_errors(estimate, reference)
    return max(rotation, translation if estimate[:3, 3] @ reference[:3, 3] > 0 else 180 - translation)


def _with_fitted_mount(checked: Sequence[CheckedPair], base: Reading) -> Reading:
    """Hand-eye calibration: takes the poses to be a body's, and fits the camera's place on that body."""
    from scipy.optimize import least_squares

    seen = np.array([pair.fit.poses[0] for pair in checked])
    baseline = np.median(np.linalg.norm(base.poses[:, :3, 3], axis=1))

    def motions(poses: Floats) -> Floats:
        directions = poses[:, :3, 3] / np.linalg.norm(poses[:, :3, 3], axis=1, keepdims=True).clip(1e-12)
        return np.vstack([Rotation.from_matrix(poses[:, :3, :3]).as_rotvec(), directions])

    def mounted(values: Floats) -> Floats:
        mount = rigid(Rotation.from_rotvec(values[:3]).as_matrix(), baseline * values[3:])
        poses: Floats = mount @ base.poses @ inverse(mount)
        return poses

    def residuals(values: Floats) -> Floats:  # the second part keeps an offset that the motion does not show at zero
        return np.append(motions(mounted(values)) - target, 1e-3 * values[3:])

    target = motions(seen)
    left, _, right = np.linalg.svd(target.T @ motions(base.poses) + 1e-6 * np.eye(3))
    start = Rotation.from_matrix(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right).as_rotvec()
    values = least_squares(residuals, np.append(start, np.zeros(3)), loss="soft_l1", f_scale=0.01, max_nfev=30).x
    turn, offset = np.degrees(Rotation.from_rotvec(values[:3]).magnitude()), baseline * np.linalg.norm(values[3:])
    advice = (
        f"{base.advice} of a body on which the camera is turned by about {turn:.0f} degrees and offset by "
        f"{offset:.2f} (give its mount with --body-to-camera; a wrong principal point also looks like a turn)"
    )
    return _reading(checked, advice, mounted(values))
