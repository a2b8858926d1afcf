import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.geometry.metrics import auc
from matchbench.study.statistics import compare, margins, shares

ERRORS = st.lists(st.floats(0, 30) | st.sampled_from([np.inf, 5, 10, 0]), min_size=1, max_size=60)


def equals(random, configurations, pairs):
    """Configurations of one quality, on pairs of which some are hard for all."""
    return np.exp(random.normal(0, 1, pairs) + random.normal(1.5, 1, (configurations, pairs)))


@given(ERRORS, st.sampled_from([5, 10, 20]))
def test_the_resampled_statistic_is_the_protocols_auc(errors, angle):
    assert shares(np.array([errors]), angle).mean() == pytest.approx(auc(errors, angle), abs=1e-9)


@pytest.mark.parametrize("pairs", [5, 36, 100])
def test_one_of_twenty_equals_is_rarely_called_worse(pairs):
    random, trials = np.random.default_rng(pairs), 200
    simultaneous = plain = 0
    for _ in range(trials):
        errors = equals(random, 20, pairs)
        share = shares(errors, 10)
        best = share.mean(1).argmax()
        gaps = share[best] - share
        plain += (gaps.mean(1) > 1.96 * gaps.std(1, ddof=1) / pairs**0.5).any()
        simultaneous += compare(errors, 10).beats[best].any()
    assert plain / trials > 0.7
    assert simultaneous / trials <= 0.09  # 5%, and what 200 trials leave open


def test_a_real_gap_is_found_even_where_the_intervals_overlap():
    random = np.random.default_rng(0)
    errors = np.exp(random.normal(1, 1.5, 100) + random.normal(0, 0.1, (3, 100))) * [[1], [1], [1.5]]
    low, high, beats = compare(errors, 10)
    assert high[2] > low[0]
    assert beats.tolist() == [[False, False, True], [False, False, True], [False, False, False]]


def test_the_interval_of_a_paired_difference_covers_the_truth_about_95_times_in_100():
    random = np.random.default_rng(0)
    trials = [equals(random, 2, 60) for _ in range(400)]
    covered = [abs(auc(errors[0], 10) - auc(errors[1], 10)) <= margins(errors, 10)[0, 1] for errors in trials]
    assert 0.92 <= np.mean(covered) <= 0.98


def test_intervals_cover_the_truth_about_95_times_in_100():
    errors = np.exp(np.random.default_rng(0).normal(1.5, 1.4, (300, 100)))
    low, high, _ = compare(errors, 10)
    truth = auc(errors.ravel(), 10)
    assert 0.91 <= np.mean((low <= truth) & (truth <= high)) <= 0.98


@pytest.mark.parametrize("pairs", [1, 4])
def test_a_few_pairs_show_nothing(pairs):
    low, high, beats = compare(np.array([[0.1] * pairs, [np.inf] * pairs]), 10)
    assert not beats.any()
    assert (low.tolist(), high.tolist()) == ([0, 0], [100, 100])


def test_equals_stay_equal_beside_configurations_that_are_far_worse():
    random, called_worse = np.random.default_rng(0), []
    for _ in range(200):
        beats = compare(equals(random, 12, 100) * np.repeat([1, 8, 1000], 4)[:, None], 10).beats
        called_worse.append(beats[:4, :4].any())
        assert beats[:4, 4:].all()
    assert np.mean(called_worse) <= 0.09


def test_configurations_that_always_fail():
    low, high, beats = compare(np.array([[0.1] * 30, [np.inf] * 30, [np.inf] * 30]), 10)
    assert (low[1], high[1]) == pytest.approx((0, 11.57), abs=0.01)  # what 30 failures in 30 leave possible
    assert beats.tolist() == [[False, True, True], [False] * 3, [False] * 3]
