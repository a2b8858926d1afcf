from math import inf

import cv2
import numpy as np
import pytest

from matchbench.geometry.camera import Camera, resized_size
from matchbench.geometry.estimators import Estimator, installed_estimators
from matchbench.geometry.kinds import HOMOGRAPHY, POSE
from matchbench.geometry.scoring import HomographyGeometry, PointsGeometry
from tasks.pixel_sources import SIZES, homography, in_space, on_plane, resized

CAMERAS = [Camera.uncalibrated(*size) for size in SIZES]


def plane(seed):
    return HomographyGeometry(*CAMERAS, homography(seed)), on_plane(seed)


def space(seed):
    return PointsGeometry(*CAMERAS, in_space(seed, count=20)), in_space(seed)


@pytest.mark.parametrize("name", installed_estimators())
@pytest.mark.parametrize("make", [plane, space])
def test_exact_correspondences_have_no_error_at_any_size(make, name):
    sizes = [(128, "longest"), (256, "longest"), (512, "longest"), (1024, "longest"), (480, "shortest")]
    for seed, size in enumerate([*sizes, (8192, "original")] * 2):
        stored, points = make(seed)
        geometry = stored.at_resolution(*size)
        score = geometry.score(resized(points, geometry).astype(np.float32), Estimator(name))
        assert score.error < 0.05 and score.correct == score.inliers == len(points), (seed, size)


@pytest.mark.parametrize("resolution", [128, 1024])
def test_corner_errors_are_in_the_second_image_at_a_shorter_side_of_480(resolution):
    stored, points = plane(0)
    geometry = stored.at_resolution(resolution)
    for shift, correct in ((0.3, len(points)), (1, 0)):  # 1.5 and 5 stored pixels
        score = geometry.score(resized(points + np.multiply(shift, (0, 0, 3, 4)), geometry), Estimator())
        assert (score.error, score.correct) == (pytest.approx(5 * shift * 480 / 333, abs=0.01), correct)


@pytest.mark.parametrize("resolution", [128, 1024])
def test_epipolar_errors_are_the_median_of_the_means_of_two_distances(resolution):
    rows = np.random.default_rng(0).uniform(20, 300, (60, 3))[:, [0, 1, 2, 1]]  # epipolar lines are the rows
    marked = rows[:9] + np.outer([0, 0, 1, 1, 2, 50, 50, 50, 50], (0, 0, 0, 1))
    geometry = PointsGeometry(*CAMERAS, marked).at_resolution(resolution)
    error = geometry.score(resized(rows, geometry), Estimator()).error
    assert error == pytest.approx(2 * (480 / 427 + 480 / 333) / 2, abs=0.01)
    off = rows[:2] + np.outer([3.8, 4], (0, 0, 0, 1))
    assert PointsGeometry(*CAMERAS, rows).correct(off).tolist() == [True, False]


@pytest.mark.parametrize("name", installed_estimators())
@pytest.mark.parametrize("make", [plane, space])
def test_degenerate_correspondences_fail_or_are_far_off(make, name):
    geometry, points = make(0)
    for few in (points[:0], points[:3], points[:1].repeat(30, 0)):
        assert geometry.score(few, Estimator(name)).error == inf
    for useless in (np.outer(np.arange(30.0), (1, 2, 3, 1)), points * (1, 1, 0, 0)):
        assert geometry.score(useless, Estimator(name)).error > 5


@pytest.mark.parametrize(("label", "threshold"), [("opencv", 3), ("opencv@1px", 1), ("opencv@0.5px", 0.5)])
def test_a_homography_is_opencvs_at_3_px_unless_the_label_says_otherwise(label, threshold):
    geometry, points = plane(0)
    points += np.random.default_rng(0).normal(0, 1.5, points.shape)
    expected, _ = cv2.findHomography(points[:, :2], points[:, 2:], cv2.RANSAC, threshold)
    assert np.array_equal(geometry.estimate(points, Estimator.read(label)).matrix, expected)


def test_a_label_leaves_out_the_kinds_own_threshold():
    estimators = [Estimator.read(label) for label in ("usac", "usac@1px", "usac@3px")]
    assert [each.label for each in POSE.distinct(estimators)] == ["usac", "usac@3px"]
    assert [each.label for each in HOMOGRAPHY.distinct(estimators)] == ["usac", "usac@1px"]


def test_sizing():
    assert resized_size(1000, 750, 480, "shortest") == (640, 480)
    assert resized_size(1000, 750, 2048, "original") == (1000, 750)
    assert resized_size(1000, 750, 500, "original") == resized_size(1000, 750, 500) == (500, 375)
