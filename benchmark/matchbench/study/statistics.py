"""How sure an AUC is, and which configurations are shown to be worse than which: a seeded, paired bootstrap."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchbench.geometry.arrays import Floats

RESAMPLES = 2000
LEVEL = 0.95
SEED = 0
MIN_PAIRS = 5  # fewer say nothing of how pairs vary
STEPS_DOWN = 2
CLOSE_POINTS = 5  # of AUC: how far below the best an alternative may be
WORKING_AUC = 10  # below this, a configuration is not recommended
BATCH = 100  # resamples at a time, which bounds the memory


class Comparison(NamedTuple):
    low: Floats  # of each configuration's own interval, in percent
    high: Floats
    beats: NDArray[np.bool_]  # [i, j]: j is shown to be worse than i


def shares(errors: Floats, angle: float) -> Floats:
    """What each pair adds to the AUC: configurations x pairs, with the AUC as the mean of a row."""
    within = errors < angle
    counted = np.where(within, errors, -1)
    share = np.where(within, 1 - counted / angle, 0)
    # The protocol's trapezoids add half of the largest counted error to the area under the steps.
    share[np.arange(len(errors)), counted.argmax(1)] += counted.max(1).clip(0) / (2 * angle)
    return 100 * share


def intervals(errors: Floats, angles: Sequence[float]) -> Floats:
    """Low and high x angles x configurations: each AUC's own interval, in percent."""
    share = np.vstack([shares(errors, angle) for angle in angles])
    if errors.shape[1] < MIN_PAIRS:
        return np.repeat([0.0, 100.0], len(share)).reshape(2, len(angles), -1)
    return _interval(share, _resampled_means(share)).reshape(2, len(angles), -1)


def compare(errors: Floats, angle: float) -> Comparison:
    """`errors` are configurations x pairs, in degrees.

    The best is picked from many, and from any subset that a reader's limits leave. So every two configurations are
    compared, against the largest standardised gap that a resample gives to any two. Gaps that are shown to be real
    leave that contest, and the others are tried again (Romano and Wolf's step-down).
    """
    from scipy.special import ndtri, stdtr  # slow to import, and a run does not need it

    share = shares(errors, angle)
    pairs, auc = share.shape[1], share.mean(1)
    if pairs < MIN_PAIRS:
        return Comparison(np.zeros_like(auc), np.full_like(auc, 100), np.zeros((len(auc), len(auc)), bool))
    resampled = _resampled_means(share)
    low, high = _interval(share, resampled)

    spread = _standard_errors(share)
    gaps = (auc[:, None] - auc) / spread
    # The spreads are estimates themselves, which matters with few pairs: allow for it as Student's t does.
    evidence = -ndtri(stdtr(pairs - 1, -np.abs(gaps) * np.sqrt(1 - 1 / pairs)))

    moved = (resampled - auc[:, None]).astype(np.float32)
    critical = -ndtri((1 - LEVEL) / gaps.size)  # Bonferroni's bound settles the wide gaps at no cost
    for _ in range(STEPS_DOWN):
        critical = min(critical, _critical_gap(moved, spread, evidence <= critical))
    return Comparison(low, high, (gaps > 0) & (evidence > critical))


def margins(errors: Floats, angle: float, level: float = LEVEL) -> Floats:
    """[i, j]: half the width of Student's interval for the paired difference in AUC, in points."""
    from scipy.special import stdtrit

    pairs = errors.shape[1]
    if pairs < MIN_PAIRS:
        return np.full((len(errors), len(errors)), 200.0)  # any difference at all
    half: Floats = (
        stdtrit(pairs - 1, (1 + level) / 2) * _standard_errors(shares(errors, angle)) / np.sqrt(1 - 1 / pairs)
    )
    return half


def _interval(share: Floats, resampled: Floats) -> Floats:
    ordered = np.sort(resampled)  # several times as fast as the selection within `quantile`
    low, high = np.quantile(ordered, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1, overwrite_input=True)
    # No resample can show a failure or a success that the pairs lack, so Clopper and Pearson's bound adds those.
    auc, unseen = share.mean(1), 1 - ((1 - LEVEL) / 2) ** (1 / share.shape[1])
    return np.array([np.minimum(low, auc * (1 - unseen)), np.maximum(high, auc + (100 - auc) * unseen)])


def _standard_errors(share: Floats) -> Floats:
    """Of the gap between every two configurations."""
    pairs, centred = share.shape[1], share - share.mean(1, keepdims=True)
    covariance = centred @ centred.T / pairs**2
    variance = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    # Where two configurations hardly vary, their gap is still no surer than what half a pair can change.
    spread: Floats = np.sqrt(np.maximum(variance, (50 / pairs) ** 2))
    return spread


def _critical_gap(moved: Floats, spread: Floats, undecided: NDArray[np.bool_]) -> float:
    """What the largest of the undecided gaps reaches by chance, and at least what a single one does."""
    largest = np.zeros(RESAMPLES, np.float32)
    for i in range(1, len(moved)):
        others = np.flatnonzero(undecided[i, :i])
        chance = np.abs(moved[others] - moved[i]) / spread[i, others, None].astype(np.float32)
        largest = np.maximum(largest, chance.max(0, initial=0))
    return max(float(np.quantile(largest, LEVEL)), NormalDist().inv_cdf((1 + LEVEL) / 2))


def _resampled_means(share: Floats) -> Floats:
    """Configurations x resamples. Every configuration gets the same draws of pairs."""
    random, pairs = np.random.default_rng(SEED), share.shape[1]
    means = []
    for _ in range(RESAMPLES // BATCH):
        draws = random.integers(pairs, size=(BATCH, pairs)) + pairs * np.arange(BATCH)[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        means.append(share @ counts.T.astype(np.float64) / pairs)
    return np.hstack(means)
