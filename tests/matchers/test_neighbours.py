import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.matchers import ratio_test
from matchbench.matchers.catalogue import resolve
from matchbench.matchers.loaded import load
from matchbench.matchers.parts import Features
from matchbench.matchers.ratio_test import match_mutual


def brute_force(descriptors0, descriptors1):
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING if descriptors0.dtype == np.uint8 else cv2.NORM_L2)
    forward, backward = (
        {a.queryIdx: a.trainIdx for a, b in matcher.knnMatch(queries, candidates, k=2) if a.distance < 0.8 * b.distance}
        for queries, candidates in ((descriptors0, descriptors1), (descriptors1, descriptors0))
    )
    return [(row, column) for row, column in forward.items() if backward.get(column) == row]


def by_products(descriptors0, descriptors1):
    features = (Features(np.arange(len(d)), d) for d in (descriptors0, descriptors1))
    return list(zip(*match_mutual(*features, [0.95, 0.8])[1], strict=True))


@given(st.integers(0, 10**6), st.integers(2, 60), st.integers(2, 60), st.booleans(), st.sampled_from([50, 10**6]))
def test_crowded_descriptors_match_as_by_brute_force(seed, rows, columns, binary, block):
    random = np.random.default_rng(seed)
    if binary:  # few bits, so that ties and exact ratios of 0.8 are common
        both = random.integers(0, 256, (rows + columns, 2), np.uint8)
    else:
        both = random.integers(0, 6, (rows + columns, 4)).astype(np.float32) / 10
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ratio_test, "BLOCK_VALUES", block)
        assert by_products(both[:rows], both[rows:]) == brute_force(both[:rows], both[rows:])


def test_rounding_never_decides_a_ratio_at_the_threshold():
    random = np.random.default_rng(0)
    kept = 0
    for _ in range(200):
        query, *steps = (vector / np.linalg.norm(vector) for vector in random.normal(size=(3, 128)))
        queries = np.float32([0.9 * query, -0.9 * query])
        candidates = np.float32([0.9 * query + 0.08 * steps[0], 0.9 * query + 0.1 * steps[1]])
        expected = brute_force(queries, candidates)
        assert by_products(queries, candidates) == expected
        kept += len(expected)
    assert 20 < kept < 180


@pytest.mark.parametrize("name", ["orb", "sift"])
def test_orb_and_sift_equal_a_plain_opencv_script(name, photo):
    images = photo[:400, :500].copy(), cv2.resize(photo[30:, 50:], (480, 470))
    detector = cv2.ORB_create(2048) if name == "orb" else cv2.SIFT_create(4096, 4, 0.0067)
    keypoints, descriptors = zip(
        *(detector.detectAndCompute(cv2.cvtColor(i, cv2.COLOR_RGB2GRAY), None) for i in images), strict=True
    )
    if name == "sift":
        descriptors = [np.sqrt(d / d.sum(axis=1, keepdims=True)) for d in descriptors]
    expected = [keypoints[0][row].pt + keypoints[1][column].pt for row, column in brute_force(*descriptors)]
    assert len(expected) > 200
    np.testing.assert_array_equal(load(resolve(name), "cpu", "native").match(*images).points, expected)


def test_one_feature_has_no_runner_up_and_so_no_match():
    assert by_products(np.zeros((1, 32), np.uint8), np.zeros((5, 32), np.uint8)) == []
