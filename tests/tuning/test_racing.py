"""The rules of a race, and of the verdict, on made-up figures."""

import numpy as np

from matchbench import Limits
from matchbench.study.costs import Costs
from matchbench.study.tuned import HeldOut
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.space import Candidate
from matchbench.tuning.standings import Standings
from matchbench.tuning.verdict import is_ahead

PAIRS = 60


def raced(standings, shares, ms=10):
    attempt = Attempt(Candidate("a", (), 128, "native", "usac"), costs=Costs(total_ms=ms))
    for place in standings.order(np.random.default_rng(0)):
        if attempt.state == "racing":
            attempt.shares[place] = shares[place]
            standings.judge(attempt)
    return attempt


def test_the_plainly_worse_are_dropped_early_and_the_better_seldom():
    random, worse, better = np.random.default_rng(0), [], []
    for _ in range(100):
        standings, hardness = Standings([0] * PAIRS, Limits(max_ms=50)), random.uniform(20, 70, PAIRS)
        standings.rank([raced(standings, hardness)], [])
        worse.append(raced(standings, hardness + random.normal(-15, 15, PAIRS)))
        better.append(raced(standings, hardness + random.normal(8, 15, PAIRS)))
    assert all(each.state == "behind" for each in worse) and np.mean([len(each.shares) for each in worse]) < 10
    assert sum(each.state == "complete" for each in better) >= 95


def test_without_a_limit_a_quicker_one_need_not_be_more_accurate():
    for limits, state in ((Limits(), "complete"), (Limits(max_ms=50), "behind")):
        standings = Standings([0] * PAIRS, limits)
        standings.rank([raced(standings, [80] * PAIRS, ms=20)], [])
        assert raced(standings, [50] * PAIRS, ms=5).state == state
        assert raced(standings, [50] * PAIRS, ms=30).state == "behind"


def test_of_several_tasks_the_worst_counts():
    standings = Standings([0, 1] * 30, Limits(max_ms=50))
    standings.rank([raced(standings, [60, 50] * 30)], [])
    assert standings.leader.auc == 50
    assert raced(standings, [100, 30] * 30).state == "behind"
    assert raced(standings, [55, 55] * 30).auc == 55


def test_a_gain_needs_an_interval_above_zero_on_the_worst_task():
    def task(auc, reference_auc, margin=3):
        gain = auc - reference_auc
        return HeldOut(30, False, auc, reference_auc, gain, gain - margin, gain + margin)

    assert is_ahead([task(60, 50)]) and is_ahead([task(60, 50), task(80, 85)])
    assert not is_ahead([task(52, 50)]) and not is_ahead([HeldOut(30, False, 60)])
    assert not is_ahead([task(51, 50), task(99, 70)]) and not is_ahead([task(60, 50), task(45, 70)])
