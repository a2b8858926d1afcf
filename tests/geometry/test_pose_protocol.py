from math import inf

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from matchbench.geometry.camera import Camera
from matchbench.geometry.estimators import Estimator, estimate_pose
from matchbench.geometry.metrics import auc, epipolar_distances, pose_errors, success
from matchbench.geometry.scoring import PoseGeometry

CAMERA = Camera(640, 480, 500, 500, 319.5, 239.5)
seeds = st.integers(0, 2**31)


def scene(seed, count=100, depths=(4, 10)):
    """Exact normalised correspondences, and their pose with a baseline of 1."""
    rng = np.random.default_rng(seed)
    direction = rng.normal(size=3)
    rotation = Rotation.from_rotvec(rng.uniform(-0.1, 0.1, 3)).as_matrix()
    pose = np.column_stack([rotation, direction / np.linalg.norm(direction)])
    points0 = np.column_stack([rng.uniform(-0.4, 0.4, (count, 2)), np.ones(count)]) * rng.uniform(*depths, (count, 1))
    points1 = points0 @ rotation.T + pose[:, 3]
    return points0[:, :2] / points0[:, 2:], points1[:, :2] / points1[:, 2:], pose


def pixels(points0, points1):
    return np.hstack([CAMERA.to_pixels(points0), CAMERA.to_pixels(points1)])


def test_auc_of_the_protocols_example():
    assert [auc([1, 3, inf, inf], angle) for angle in (5, 10, 20)] == [37.5, 43.75, 46.875]
    assert (auc([inf, inf], 10), auc([0, 0], 10), success([1, 5, 5.01, inf], 5)) == (0, 100, 50)


@given(st.lists(st.floats(0, 40) | st.just(inf), min_size=1, max_size=30), st.sampled_from([5, 10, 20]))
def test_auc_lies_between_zero_and_success_and_ignores_order(errors, angle):
    assert 0 <= auc(errors, angle) <= success(errors, angle) + 1e-9
    assert auc(errors, angle) == auc(errors[::-1], angle)


@given(seeds, st.floats(0, 179.9), st.floats(0, 180))
def test_pose_errors_are_the_angles_applied(seed, turn, swing):
    pose = scene(seed)[2]
    axis = np.cross(pose[:, 3], [0.3, 0.5, 0.8])
    axis /= np.linalg.norm(axis)
    rotation = Rotation.from_rotvec(axis * turn, degrees=True).as_matrix() @ pose[:, :3]
    translation = 7 * Rotation.from_rotvec(axis * swing, degrees=True).apply(pose[:, 3])
    expected = turn, min(swing, 180 - swing)
    assert pose_errors(np.column_stack([rotation, translation]), pose) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["opencv", "poselib"])
@pytest.mark.parametrize("depths", [(4, 10), (60, 100)])
@given(seeds)
def test_exact_correspondences_give_the_pose_near_and_far(name, depths, seed):
    pytest.importorskip({"opencv": "cv2"}.get(name, name))
    points0, points1, pose = scene(seed, depths=depths)
    assert max(pose_errors(estimate_pose(points0, points1, 1e-6, name).T_0to1, pose)) < 0.05


@pytest.mark.parametrize("count", [0, 4])
def test_fewer_than_five_correspondences_fail_without_the_estimator(count, monkeypatch):
    monkeypatch.delattr(cv2, "findEssentialMat")
    points0, points1, pose = scene(0, count)
    score = PoseGeometry(CAMERA, CAMERA, pose).score(pixels(points0, points1), Estimator())
    assert (score.matches, *score.errors) == (count, inf, inf)


def test_each_candidate_of_exactly_five_correspondences_is_tried(monkeypatch):
    points0, points1, _ = scene(3, 5)
    stacked, _ = cv2.findEssentialMat(points0, points1, np.eye(3), cv2.RANSAC, 0.99999, 1e-3)
    tried, recover = [], cv2.recoverPose
    monkeypatch.setattr(cv2, "recoverPose", lambda E, *rest, **named: tried.append(E) or recover(E, *rest, **named))
    assert estimate_pose(points0, points1, 1e-3).inliers == 5
    assert len(tried) == len(stacked) // 3 > 1


def test_ten_copies_of_one_correspondence_fail():
    points0, points1, _ = scene(0, 1)
    assert estimate_pose(points0.repeat(10, 0), points1.repeat(10, 0), 1e-3).T_0to1 is None


def test_a_pair_survives_the_estimator_raising_and_says_so(monkeypatch):
    points0, points1, pose = scene(0)
    orders, find = [], cv2.findEssentialMat

    def raises_twice(first, *rest):
        orders.append(first.tobytes())
        if len(orders) % 3:
            raise cv2.error("solvePoly")
        return find(first, *rest)

    monkeypatch.setattr(cv2, "findEssentialMat", raises_twice)
    estimate, _ = (estimate_pose(points0, points1, 1e-6) for _ in range(2))
    assert estimate.retries == 2
    assert max(pose_errors(estimate.T_0to1, pose)) < 0.05
    assert orders[0] == points0.tobytes()
    assert len(set(orders)) == 3
    assert orders[:3] == orders[3:]


def test_the_real_matches_on_which_opencv_5_raises(shared_cases):
    points = np.loadtxt(shared_cases / "estimator_raises.csv", delimiter=",", skiprows=1)
    assert estimate_pose(points[:, :2], points[:, 2:], 1 / 1024).T_0to1 is not None


def test_the_threshold_uses_all_four_focal_lengths(monkeypatch):
    thresholds = []
    monkeypatch.setattr(cv2, "findEssentialMat", lambda *given: thresholds.append(given[5]) or (None, None))
    points0, points1, pose = scene(0)
    cameras = Camera(640, 480, 100, 200, 0, 0), Camera(640, 480, 400, 900, 0, 0)
    PoseGeometry(*cameras, pose).at_resolution(320).score(pixels(points0, points1), Estimator(threshold_px=2))
    assert thresholds == [pytest.approx(2 / 200)]


def test_the_epipolar_distance_is_squared_and_symmetric():
    sideways = np.column_stack([np.eye(3), [3, 0, 0]])  # epipolar lines are the rows
    points0, points1 = np.array([[0.1, 0.2], [0.1, 0.2]]), np.array([[0.3, 0.215], [0.3, 0.216]])
    assert epipolar_distances(points0, points1, sideways) == pytest.approx([2 * 0.015**2, 2 * 0.016**2])
    assert PoseGeometry(CAMERA, CAMERA, sideways).correct(pixels(points0, points1)).tolist() == [True, False]
